// SPDX-License-Identifier: Apache-2.0
// object.c - opens an object of any format, and finds its sections and segments.
#include <fcntl.h>
#include <unistd.h>

#include "base/sort.h"
#include "object/internal.h"

bool tp_object_has_magic(tp_bytes start)
{
    return tp_elf_has_magic(start) || tp_macho_has_magic(start) || tp_pe_has_magic(start);
}

bool tp_is_module_name(tp_str path)
{
    static const char *const suffixes[] = {".ko", ".ko.xz", ".ko.zst", ".ko.gz", NULL};
    return tp_str_ends_with_any(path, suffixes);
}

bool tp_file_is_object(const char *path)
{
    if (!tp_file_is_regular(path))
        return false;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    uint8_t first[1024];
    ssize_t size = read(file, first, sizeof first);
    close(file);
    tp_bytes start = {first, size > 0 ? (size_t)size : 0};
    return tp_object_has_magic(start) ||
           (tp_is_module_name(tp_str_of(path)) && tp_compression_of(start) != TP_UNCOMPRESSED);
}

static tp_error *parse(tp_object *object, const tp_slice_choice *slice)
{
    if (tp_elf_has_magic(object->bytes))
        return tp_elf_parse(object);
    if (tp_macho_has_magic(object->bytes))
        return tp_macho_parse(object, slice ? slice : &(tp_slice_choice){0});
    if (tp_pe_has_magic(object->bytes))
        return tp_pe_parse(object);
    return tp_error_new(TP_ERR_UNSUPPORTED, object->bytes.size ? "not an ELF, Mach-O or PE file" : "the file is empty");
}

static tp_error *index_sections(tp_object *object)
{
    struct tp_object_state *state = object->state;
    TP_TRY_ALLOC(state->contents = TP_NEW(&state->arena, tp_section_contents, object->section_count));
    for (size_t i = 0; i < object->section_count; i++)
        pthread_mutex_init(&state->contents[i].lock, NULL);

    TP_TRY_ALLOC(state->starts = TP_NEW(&state->arena, tp_section_start, object->section_count));
    for (size_t i = 0; i < object->section_count; i++) {
        const tp_section *section = &object->sections[i];
        if (section->loaded && section->size > 0)
            state->starts[state->start_count++] = (tp_section_start){section->address, section};
    }
    TP_TRY_ALLOC(tp_sort_by_key(state->starts, state->start_count, sizeof *state->starts));
    return NULL;
}

static tp_error *load(const tp_context *context, tp_object *object, const char *name, const tp_slice_choice *slice)
{
    struct tp_object_state *state = object->state;
    TP_TRY_ALLOC(object->path = tp_arena_string(&state->arena, tp_str_of(name)));
    TP_TRY(tp_decompress_fully(context, &state->file));
    object->bytes = state->file.bytes;
    TP_TRY(parse(object, slice));
    return index_sections(object);
}

tp_error *tp_object_open_blob(const tp_context *context, const char *name, tp_blob *blob, const tp_slice_choice *slice,
                              tp_object **out)
{
    *out = NULL;
    tp_blob file = *blob;
    *blob = (tp_blob){0};
    struct tp_object_state *state = calloc(1, sizeof *state);
    if (!state) {
        tp_blob_free(&file);
        return tp_error_nomem();
    }
    state->file = file;
    state->object = (tp_object){.build_id = "", .go_build_id = "", .state = state};
    pthread_mutex_init(&state->symbols_lock, NULL);
    pthread_mutex_init(&state->bounds_lock, NULL);
    pthread_mutex_init(&state->go_lock, NULL);

    tp_error *error = load(context, &state->object, name, slice);
    if (error) {
        tp_object_close(&state->object);
        return tp_error_wrap(error, "%s", name);
    }
    *out = &state->object;
    return NULL;
}

tp_error *tp_object_open(const tp_context *context, const char *path, const tp_slice_choice *slice, tp_object **out)
{
    *out = NULL;
    tp_blob file = {0};
    tp_file_identity identity;
    TP_TRY(tp_file_map(path, &file, &identity));
    TP_TRY(tp_object_open_blob(context, path, &file, slice, out));
    (*out)->identity = identity;
    return NULL;
}

void tp_object_close(tp_object *object)
{
    if (!object)
        return;
    tp_object_offer_sections(object);
    struct tp_object_state *state = object->state;
    for (size_t i = 0; state->contents && i < object->section_count; i++) {
        tp_blob_free(&state->contents[i].blob);
        pthread_mutex_destroy(&state->contents[i].lock);
    }
    for (size_t i = 0; i < TP_COUNT_OF(state->symbols); i++)
        tp_symbols_free(state->symbols[i]);
    tp_function_bounds_free(state->bounds);
    tp_go_table_free(state->go_table);
    pthread_mutex_destroy(&state->symbols_lock);
    pthread_mutex_destroy(&state->bounds_lock);
    pthread_mutex_destroy(&state->go_lock);
    tp_arena_release(&state->arena);
    tp_blob_free(&state->file);
    free(state);
}

tp_error *tp_object_hex(tp_object *object, tp_bytes bytes, const char **out)
{
    TP_AUTO_BUFFER hex = {0};
    tp_put_hex_bytes(&hex, bytes);
    TP_TRY(tp_buffer_finish(&hex));
    TP_TRY_ALLOC(*out = tp_arena_string(&object->state->arena, tp_buffer_str(&hex)));
    return NULL;
}

tp_error *tp_object_read_go_build_id(tp_object *object)
{
    const tp_section *code = tp_object_section(object, ".text");
    tp_str start = tp_str_head(code ? tp_bytes_as_str(code->stored) : TP_STR(""), 32 << 10);
    tp_str before, id, after;
    if (tp_str_cut(start, "\xff Go build ID: \"", &before, &start) && tp_str_cut(start, "\"\n \xff", &id, &after))
        TP_TRY_ALLOC(object->go_build_id = tp_arena_string(&object->state->arena, id));
    return NULL;
}

const char *tp_object_arch(const tp_object *object)
{
    bool wide = object->word_size == 8;
    switch (object->machine) {
    case EM_X86_64:
        return "x86_64";
    case EM_386:
        return "i386";
    case EM_AARCH64:
        return "aarch64";
    case EM_ARM:
        return "arm";
    case EM_PPC:
        return "ppc";
    case EM_PPC64:
        return object->big_endian ? "ppc64" : "ppc64le";
    case EM_RISCV:
        return wide ? "riscv64" : "riscv32";
    case EM_S390:
        return wide ? "s390x" : "s390";
    case EM_MIPS:
        return wide ? "mips64" : "mips";
    case EM_LOONGARCH:
        return wide ? "loongarch64" : "loongarch32";
    default:
        return "unknown";
    }
}

const tp_section *tp_object_section(const tp_object *object, const char *name)
{
    for (size_t i = 0; i < object->section_count; i++)
        if (strcmp(object->sections[i].name, name) == 0)
            return &object->sections[i];
    return NULL;
}

const tp_section *tp_object_section_at(const tp_object *object, uint64_t address)
{
    const struct tp_object_state *state = object->state;
    size_t count = tp_count_keys_up_to(state->starts, state->start_count, sizeof *state->starts, address);
    const tp_section *section = count ? state->starts[count - 1].section : NULL;
    return section && address - section->address < section->size ? section : NULL;
}

const tp_segment *tp_object_segment_at(const tp_object *object, uint64_t address)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const tp_segment *segment = &object->segments[i];
        if (address >= segment->address && address - segment->address < segment->memory_size)
            return segment;
    }
    return NULL;
}

bool tp_object_is_code(const tp_object *object, uint64_t address)
{
    if (object->state->start_count > 0) {
        const tp_section *section = tp_object_section_at(object, address);
        return section && section->code;
    }
    const tp_segment *segment = tp_object_segment_at(object, address);
    return segment && segment->executable;
}

bool tp_object_has_dwarf(const tp_object *object)
{
    const tp_section *info = tp_object_section(object, ".debug_info");
    return info && info->stored.size > 0;
}

tp_bytes tp_object_bytes_at(const tp_object *object, uint64_t address)
{
    const tp_section *section = tp_object_section_at(object, address);
    if (section)
        return section->compression ? (tp_bytes){0} : tp_bytes_from(section->stored, address - section->address);
    // A debug-only file keeps the offsets that its segments had in the original.
    const tp_segment *segment = object->debug_only ? NULL : tp_object_segment_at(object, address);
    if (!segment)
        return (tp_bytes){0};
    tp_bytes stored = tp_bytes_from(object->bytes, segment->offset);
    stored.size = TP_MIN(stored.size, segment->file_size);
    return tp_bytes_from(stored, address - segment->address);
}

void tp_object_drop_pages(const tp_object *object, tp_bytes part)
{
    tp_blob_drop_pages(&object->state->file, part);
}
