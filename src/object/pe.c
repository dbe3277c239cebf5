// SPDX-License-Identifier: Apache-2.0
// pe.c - Windows programs and libraries: their headers.
#include "base/sort.h"
#include "object/elf/elf.h"

#define SECTION_CODE 0x20000020U // holds code, or may be executed
#define SECTION_READABLE 0x40000000U
#define SECTION_WRITABLE 0x80000000U

enum { SIGNATURE_POINTER = 0x3c, SIGNATURE = 0x4550, MAGIC_32 = 0x10b, MAGIC_64 = 0x20b };
enum { SECTION_HEADER_SIZE = 40 };
enum { EXPORT_DIRECTORY = 0, EXCEPTION_DIRECTORY = 3, DEBUG_DIRECTORY = 6 };
enum { DEBUG_ENTRY_SIZE = 28, DEBUG_CODEVIEW = 2, CODEVIEW_RSDS = 0x53445352 };

// Positioned after the signature; failed if there is none.
static tp_cursor coff_header(tp_bytes bytes)
{
    tp_cursor pointer = tp_cursor_at(bytes, SIGNATURE_POINTER, false);
    tp_cursor c = tp_cursor_at(bytes, tp_cursor_u32(&pointer), false);
    if (!tp_str_starts_with(tp_bytes_as_str(bytes), "MZ") || tp_cursor_u32(&c) != SIGNATURE)
        tp_cursor_fail(&c);
    return c;
}

bool tp_pe_has_magic(tp_bytes start)
{
    return !coff_header(start).failed;
}

static uint16_t elf_machine(uint16_t machine)
{
    switch (machine) {
    case 0x8664:
        return EM_X86_64;
    case 0x14c:
        return EM_386;
    case 0xaa64:
        return EM_AARCH64;
    case 0x1c0:
    case 0x1c4:
        return EM_ARM;
    default:
        return EM_NONE;
    }
}

// The strings follow the symbols, and start with their own size.
static void locate_symbols(tp_object *object, uint32_t offset, uint32_t count)
{
    if (offset == 0)
        return;
    uint64_t size = (uint64_t)count * TP_COFF_SYMBOL_SIZE;
    tp_cursor c = tp_cursor_at(object->bytes, offset + size, false);
    tp_bytes strings = tp_bytes_part(object->bytes, offset + size, tp_cursor_u32(&c));
    object->cut_short |= c.failed;
    object->state->raw_symbols = (tp_raw_symbols){tp_bytes_part(object->bytes, offset, size), tp_string_table(strings)};
}

// A name of more than 8 bytes is written as a slash and its offset among the strings.
static const char *section_name(tp_object *object, tp_cursor field)
{
    tp_str name = tp_bytes_as_str(tp_cursor_rest(&field));
    name = tp_str_head(name, tp_str_find_byte(name, '\0'));
    tp_str digits = name;
    uint64_t offset;
    if (tp_str_eat(&digits, "/") && tp_str_eat_uint(&digits, 10, &offset))
        return tp_string_at(object->state->raw_symbols.strings, offset);
    // Without the strings, as in a stripped file, a long name is cut.
    return tp_str_is(name, ".eh_fram") ? ".eh_frame" : tp_arena_string(&object->state->arena, name);
}

static tp_error *read_section(tp_object *object, tp_cursor c, uint32_t alignment, tp_section *out, tp_segment *segment)
{
    TP_TRY_ALLOC(out->name = section_name(object, tp_cursor_take(&c, 8)));
    uint32_t memory_size = tp_cursor_u32(&c);
    out->address = object->image_base + tp_cursor_u32(&c);
    uint32_t padded_size = tp_cursor_u32(&c);
    out->size = memory_size ? memory_size : padded_size;
    out->offset = tp_cursor_u32(&c);
    tp_cursor_skip(&c, 12); // relocations and line numbers
    uint32_t flags = tp_cursor_u32(&c);
    out->alignment = alignment;
    out->code = flags & SECTION_CODE;
    out->writable = flags & SECTION_WRITABLE;
    uint64_t file_size = out->offset ? TP_MIN(out->size, padded_size) : 0;
    *segment = (tp_segment){
        .address = out->address,
        .memory_size = out->size,
        .offset = out->offset,
        .file_size = file_size,
        .alignment = alignment,
        .readable = flags & SECTION_READABLE,
        .writable = out->writable,
        .executable = out->code,
    };
    tp_section_locate(object, out, file_size);
    TP_TRY(tp_section_unwrap_zdebug(object, out));
    out->loaded = strncmp(out->name, ".debug_", strlen(".debug_")) != 0;
    return NULL;
}

static tp_error *read_sections(tp_object *object, tp_cursor c, uint16_t count, uint32_t alignment)
{
    if (tp_cursor_left(&c) / SECTION_HEADER_SIZE < count)
        return tp_error_new(TP_ERR_MALFORMED, "PE section headers: the file is cut short");
    tp_section *sections = TP_NEW(&object->state->arena, tp_section, count);
    tp_segment *segments = TP_NEW(&object->state->arena, tp_segment, count);
    TP_TRY_ALLOC(sections && segments);
    bool has_code = false, has_code_bytes = false;
    for (size_t i = 0; i < count; i++) {
        tp_section *section = &sections[i];
        TP_TRY(read_section(object, tp_cursor_take(&c, SECTION_HEADER_SIZE), alignment, section,
                            &segments[object->segment_count]));
        object->segment_count += section->loaded;
        has_code |= section->code;
        has_code_bytes |= section->code && (section->stored.size > 0 || section->cut_short);
    }
    object->debug_only = has_code && !has_code_bytes;
    object->sections = sections;
    object->section_count = count;
    object->segments = segments;
    return NULL;
}

static tp_bytes read_directory(const tp_object *object, tp_cursor directories, unsigned index)
{
    tp_cursor_skip(&directories, index * 8U);
    uint32_t address = tp_cursor_u32(&directories), size = tp_cursor_u32(&directories);
    return tp_bytes_part(tp_object_bytes_at(object, object->image_base + address), 0, size);
}

// The GUID and age of the CodeView record, written as symbol servers write them.
static tp_error *read_build_id(tp_object *object, tp_bytes debug_directory)
{
    for (size_t at = 0; at + DEBUG_ENTRY_SIZE <= debug_directory.size && !*object->build_id; at += DEBUG_ENTRY_SIZE) {
        tp_cursor entry = tp_cursor_at(debug_directory, at + 12, false);
        uint32_t type = tp_cursor_u32(&entry);
        tp_cursor_skip(&entry, 8); // size and address
        tp_cursor c = tp_cursor_at(object->bytes, tp_cursor_u32(&entry), false);
        if (type != DEBUG_CODEVIEW || tp_cursor_u32(&c) != CODEVIEW_RSDS)
            continue;
        unsigned first = tp_cursor_u32(&c), second = tp_cursor_u16(&c), third = tp_cursor_u16(&c);
        unsigned long long rest = __builtin_bswap64(tp_cursor_u64(&c));
        unsigned age = tp_cursor_u32(&c);
        if (!c.failed)
            TP_TRY_ALLOC(object->build_id = tp_arena_printf(&object->state->arena, "%08x%04x%04x%016llx%x", first,
                                                            second, third, rest, age));
    }
    return NULL;
}

tp_error *tp_pe_parse(tp_object *object)
{
    object->format = TP_OBJECT_PE;
    object->type = TP_OBJECT_MOVABLE;
    tp_cursor c = coff_header(object->bytes);
    object->machine = elf_machine(tp_cursor_u16(&c));
    uint16_t section_count = tp_cursor_u16(&c);
    tp_cursor_skip(&c, 4); // time stamp
    uint32_t symbols_offset = tp_cursor_u32(&c), symbol_count = tp_cursor_u32(&c);
    uint16_t optional_size = tp_cursor_u16(&c);
    tp_cursor_skip(&c, 2); // flags

    tp_cursor optional = tp_cursor_take(&c, optional_size);
    uint16_t magic = tp_cursor_u16(&optional);
    object->word_size = magic == MAGIC_64 ? 8 : 4;
    tp_cursor_skip(&optional, 18);                      // the linker's version, sizes, and the entry point
    tp_cursor_skip(&optional, 12U - object->word_size); // where code and data start
    object->image_base = tp_cursor_uint(&optional, object->word_size);
    uint32_t alignment = tp_cursor_u32(&optional);
    tp_cursor_skip(&optional, 44U + 4U * object->word_size); // on to the directories
    if (optional.failed || (magic != MAGIC_32 && magic != MAGIC_64))
        return tp_error_new(TP_ERR_MALFORMED, "PE optional header: it is cut short, or of an unknown kind");

    locate_symbols(object, symbols_offset, symbol_count);
    TP_TRY(read_sections(object, c, section_count, alignment));
    object->state->exports = read_directory(object, optional, EXPORT_DIRECTORY);
    object->state->function_starts = read_directory(object, optional, EXCEPTION_DIRECTORY);
    TP_TRY(read_build_id(object, read_directory(object, optional, DEBUG_DIRECTORY)));
    TP_TRY(tp_elf_read_links(object)); // MinGW's tools write them too
    return tp_object_read_go_build_id(object);
}
