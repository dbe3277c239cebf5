// SPDX-License-Identifier: Apache-2.0
// section.c - a section's bytes: where they lie, and inflating and relocating them on first use.
#include "base/compare.h"
#include "object/elf/elf.h"
#include "object/section_store.h"

static const tp_section_store *section_store;

void tp_section_locate(tp_object *object, tp_section *section, uint64_t file_size)
{
    section->stored = tp_bytes_part(object->bytes, section->offset, file_size);
    section->cut_short = section->stored.size != file_size;
    object->cut_short |= section->cut_short;
}

tp_error *tp_section_unwrap_zdebug(tp_object *object, tp_section *section)
{
    if (strncmp(section->name, ".zdebug_", strlen(".zdebug_")) != 0)
        return NULL;
    TP_TRY_ALLOC(section->name = tp_arena_printf(&object->state->arena, ".%.64s", section->name + 2));

    tp_cursor header = tp_cursor_of(section->stored, true);
    bool has_magic = tp_cursor_u32(&header) == 0x5a4c4942; // "ZLIB"
    uint64_t size = tp_cursor_u64(&header);
    if (has_magic && !header.failed) {
        section->compression = TP_ZLIB;
        section->size = size;
        section->stored = tp_cursor_rest(&header);
    }
    return NULL;
}

static bool needs_relocation(const tp_object *object, const tp_section *section)
{
    if (object->format != TP_OBJECT_ELF || object->type != TP_OBJECT_RELOCATABLE)
        return false;
    tp_str name = tp_str_of(section->name);
    return (tp_str_starts_with(name, ".debug_") && !tp_str_ends_with(name, ".dwo")) || tp_str_is(name, ".eh_frame") ||
           tp_str_is(name, ".opd");
}

int64_t tp_section_size_limit(const tp_context *context)
{
    const tp_limits usual = TP_DEFAULT_LIMITS;
    const int64_t reach_of_dwarf32 = (int64_t)4 << 30, limit = context->limits.decompressed_size;
    return limit < usual.decompressed_size ? limit : TP_MAX(limit, reach_of_dwarf32);
}

void tp_set_section_store(const tp_section_store *store)
{
    section_store = store;
}

tp_bytes tp_section_newly_inflated(const tp_object *object, const tp_section *section)
{
    if (!section->compression || needs_relocation(object, section))
        return (tp_bytes){0};
    const tp_blob *contents = &object->state->contents[section - object->sections].blob;
    return contents->kind == TP_BLOB_HEAP ? contents->bytes : (tp_bytes){0};
}

tp_bytes tp_section_stored_index(const tp_object *object, const tp_section *section)
{
    tp_bytes all = object->state->contents[section - object->sections].blob.bytes;
    return section->compression ? tp_bytes_part(all, section->size, all.size - section->size) : (tp_bytes){0};
}

void tp_object_offer_sections(const tp_object *object)
{
    if (section_store && object->state->contents)
        section_store->keep(object);
}

static tp_error *find_or_inflate(const tp_context *context, const tp_object *object, const tp_section *section,
                                 tp_blob *out)
{
    tp_context widened = *context;
    widened.limits.decompressed_size = tp_section_size_limit(context);
    bool is_within_limit = section->size <= (uint64_t)widened.limits.decompressed_size;
    if (section_store && is_within_limit && !needs_relocation(object, section))
        TP_TRY(section_store->find(context, object, section, out));
    if (!out->bytes.data)
        TP_TRY(tp_decompress_exact(&widened, section->compression, section->stored, section->size, out));
    tp_object_drop_pages(object, section->stored);
    return NULL;
}

static tp_error *make_contents(const tp_context *context, const tp_object *object, const tp_section *section,
                               tp_blob *out)
{
    TP_AUTO_BLOB contents = {.bytes = section->stored, .kind = TP_BLOB_BORROWED};
    if (section->compression) {
        contents = (tp_blob){0};
        TP_TRY(find_or_inflate(context, object, section, &contents));
    }
    if (needs_relocation(object, section))
        TP_TRY(tp_elf_relocate(context, object, section, &contents));
    *out = contents;
    contents = (tp_blob){0};
    return NULL;
}

tp_error *tp_object_read(const tp_context *context, const tp_object *object, const tp_section *section, tp_bytes *out)
{
    *out = (tp_bytes){0};
    if (!section)
        return NULL;
    if (section->cut_short)
        return tp_error_new(TP_ERR_MALFORMED, "section %s: the file is cut short", section->name);
    if (section->unknown_compression)
        return tp_error_new(TP_ERR_UNSUPPORTED, "section %s: compressed by neither zlib nor zstd", section->name);
    if (section->stored.size == 0)
        return NULL;

    tp_section_contents *contents = &object->state->contents[section - object->sections];
    pthread_mutex_lock(&contents->lock);
    tp_error *error = contents->ready ? NULL : make_contents(context, object, section, &contents->blob);
    contents->ready = !error;
    *out = contents->blob.bytes;
    if (section->compression && !error)
        out->size = section->size; // without the store's index
    pthread_mutex_unlock(&contents->lock);
    return tp_error_wrap(error, "section %s", section->name);
}
