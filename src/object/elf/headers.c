// SPDX-License-Identifier: Apache-2.0
// headers.c - ELF's file, program and section headers.
#include "object/elf/elf.h"

enum { COMPRESSED_BY_ZSTD = 2 }; // missing from older <elf.h>

typedef struct {
    uint64_t offset, count;
    uint16_t entry_size;
} header_table;

typedef struct {
    header_table programs, sections;
    uint32_t names_index;
} file_header;

typedef struct {
    tp_segment segment;
    uint32_t type;
} program_header;

typedef struct {
    tp_section section;
    uint32_t name;
    uint64_t flags;
} section_header;

bool tp_elf_has_magic(tp_bytes start)
{
    return tp_str_starts_with(tp_bytes_as_str(start), ELFMAG);
}

static tp_error *read_type(tp_object *object, uint16_t type)
{
    if (type == ET_CORE)
        return tp_error_new(TP_ERR_UNSUPPORTED, "a core dump, not a program or library");
    if (type != ET_EXEC && type != ET_DYN && type != ET_REL && type != ET_NONE)
        return tp_error_new(TP_ERR_UNSUPPORTED, "unknown ELF file type %u", type);
    // Some tools write ET_NONE in files that hold only debug information.
    object->type = type == ET_EXEC ? TP_OBJECT_FIXED : type == ET_DYN ? TP_OBJECT_MOVABLE : TP_OBJECT_RELOCATABLE;
    return NULL;
}

static tp_error *read_file_header(tp_object *object, file_header *header)
{
    tp_cursor c = tp_cursor_at(object->bytes, EI_CLASS, false);
    uint8_t class = tp_cursor_u8(&c), order = tp_cursor_u8(&c);
    if (!c.failed && ((class != ELFCLASS32 && class != ELFCLASS64) || (order != ELFDATA2LSB && order != ELFDATA2MSB)))
        return tp_error_new(TP_ERR_MALFORMED, "ELF header: unknown class %u or byte order %u", class, order);
    object->word_size = class == ELFCLASS64 ? 8 : 4;
    object->big_endian = order == ELFDATA2MSB;

    c = tp_cursor_at(object->bytes, EI_NIDENT, object->big_endian);
    uint16_t type = tp_cursor_u16(&c);
    object->machine = tp_cursor_u16(&c);
    tp_cursor_skip(&c, 4U + object->word_size); // version, and entry point
    header->programs.offset = tp_cursor_uint(&c, object->word_size);
    header->sections.offset = tp_cursor_uint(&c, object->word_size);
    object->machine_flags = tp_cursor_u32(&c);
    tp_cursor_skip(&c, 2); // the header's own size
    header->programs.entry_size = tp_cursor_u16(&c);
    header->programs.count = tp_cursor_u16(&c);
    header->sections.entry_size = tp_cursor_u16(&c);
    header->sections.count = tp_cursor_u16(&c);
    header->names_index = tp_cursor_u16(&c);
    if (c.failed)
        return tp_error_new(TP_ERR_MALFORMED, "ELF header: the file is cut short");
    return read_type(object, type);
}

static tp_cursor table_entry(const tp_object *object, const header_table *table, uint64_t index)
{
    tp_cursor c = tp_cursor_at(object->bytes, table->offset, object->big_endian);
    tp_cursor_skip(&c, index * table->entry_size);
    return c;
}

static bool table_fits(const tp_object *object, const header_table *table)
{
    return table->count == 0 || table->count <= tp_bytes_from(object->bytes, table->offset).size / table->entry_size;
}

static program_header read_program_header(const tp_object *object, const file_header *file, uint64_t index)
{
    tp_cursor c = table_entry(object, &file->programs, index);
    unsigned word = object->word_size;
    program_header header = {.type = tp_cursor_u32(&c)};
    uint32_t flags = word == 8 ? tp_cursor_u32(&c) : 0;
    header.segment.offset = tp_cursor_uint(&c, word);
    header.segment.address = tp_cursor_uint(&c, word);
    tp_cursor_skip(&c, word); // physical address
    header.segment.file_size = tp_cursor_uint(&c, word);
    header.segment.memory_size = tp_cursor_uint(&c, word);
    if (word == 4)
        flags = tp_cursor_u32(&c);
    header.segment.alignment = tp_cursor_uint(&c, word);
    header.segment.readable = flags & PF_R;
    header.segment.writable = flags & PF_W;
    header.segment.executable = flags & PF_X;
    return header;
}

static section_header read_section_header(const tp_object *object, const file_header *file, uint64_t index)
{
    tp_cursor c = table_entry(object, &file->sections, index);
    unsigned word = object->word_size;
    section_header header = {.name = tp_cursor_u32(&c)};
    tp_section *section = &header.section;
    section->type = tp_cursor_u32(&c);
    header.flags = tp_cursor_uint(&c, word);
    section->address = tp_cursor_uint(&c, word);
    section->offset = tp_cursor_uint(&c, word);
    section->size = tp_cursor_uint(&c, word);
    section->link = tp_cursor_u32(&c);
    section->info = tp_cursor_u32(&c);
    section->alignment = tp_cursor_uint(&c, word);
    // .tbss shares its addresses with the sections that follow it.
    section->loaded = (header.flags & SHF_ALLOC) && !((header.flags & SHF_TLS) && section->type == SHT_NOBITS);
    section->code = section->loaded && (header.flags & SHF_EXECINSTR);
    section->writable = header.flags & SHF_WRITE;
    return header;
}

// Settles the size of both tables. Section headers come last in a file and a program runs without them,
// so their loss is no error.
static tp_error *check_tables(tp_object *object, file_header *file)
{
    bool wide = object->word_size == 8;
    if (file->sections.offset == 0 || file->sections.entry_size < (wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr))) {
        file->sections.count = 0;
    } else {
        // Numbers too large for the file header are kept in section 0.
        if (file->sections.count == 0)
            file->sections.count = read_section_header(object, file, 0).section.size;
        if (file->names_index == SHN_XINDEX)
            file->names_index = read_section_header(object, file, 0).section.link;
        if (file->programs.count == PN_XNUM)
            file->programs.count = read_section_header(object, file, 0).section.info;
    }
    if (!table_fits(object, &file->sections)) {
        object->cut_short = true;
        file->sections.count = 0;
    }
    if (file->programs.count > 0 && file->programs.entry_size < (wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)))
        return tp_error_new(TP_ERR_MALFORMED, "ELF header: program headers of %u bytes", file->programs.entry_size);
    if (!table_fits(object, &file->programs))
        return tp_error_new(TP_ERR_MALFORMED, "ELF program headers: the file is cut short");
    if (object->cut_short && file->programs.count == 0)
        return tp_error_new(TP_ERR_MALFORMED, "ELF section headers: the file is cut short");
    return NULL;
}

static void read_compression_header(const tp_object *object, tp_section *section)
{
    tp_cursor c = tp_object_cursor(object, section->stored);
    uint32_t method = tp_cursor_u32(&c);
    tp_cursor_skip(&c, object->word_size - 4U); // padding
    section->size = tp_cursor_uint(&c, object->word_size);
    section->alignment = tp_cursor_uint(&c, object->word_size);
    section->unknown_compression = c.failed || (method != ELFCOMPRESS_ZLIB && method != COMPRESSED_BY_ZSTD);
    section->compression = method == ELFCOMPRESS_ZLIB ? TP_ZLIB : TP_ZSTD;
    section->stored = section->unknown_compression ? (tp_bytes){0} : tp_cursor_rest(&c);
}

static tp_error *read_sections(tp_object *object, const file_header *file)
{
    size_t count = file->sections.count;
    tp_section *sections = TP_NEW(&object->state->arena, tp_section, count);
    TP_TRY_ALLOC(sections);
    tp_bytes names = {0};
    if (file->names_index != SHN_UNDEF && file->names_index < count) {
        tp_section table = read_section_header(object, file, file->names_index).section;
        names = tp_string_table(tp_bytes_part(object->bytes, table.offset, table.size));
    }
    for (size_t i = 0; i < count; i++) {
        section_header header = i ? read_section_header(object, file, i) : (section_header){0};
        tp_section *section = &sections[i];
        *section = header.section;
        section->name = tp_string_at(names, header.name);
        if (section->type == SHT_NOBITS || section->type == SHT_NULL)
            continue;
        tp_section_locate(object, section, section->size);
        if ((header.flags & SHF_COMPRESSED) && section->stored.size > 0)
            read_compression_header(object, section);
        else
            TP_TRY(tp_section_unwrap_zdebug(object, section));
    }
    if (object->type == TP_OBJECT_RELOCATABLE)
        tp_elf_lay_out(sections, count);
    object->sections = sections;
    object->section_count = count;
    return NULL;
}

static bool code_was_left_out(const tp_object *object)
{
    bool left_out = false;
    for (size_t i = 0; i < object->section_count; i++) {
        const tp_section *section = &object->sections[i];
        if (!section->code || section->size == 0)
            continue;
        if (section->type != SHT_NOBITS)
            return false;
        left_out = true;
    }
    return left_out;
}

static tp_error *read_segments(tp_object *object, const file_header *file)
{
    tp_segment *segments = TP_NEW(&object->state->arena, tp_segment, file->programs.count);
    TP_TRY_ALLOC(segments);
    object->segments = segments;
    for (uint64_t i = 0; i < file->programs.count; i++) {
        program_header header = read_program_header(object, file, i);
        if (header.type == PT_LOAD)
            segments[object->segment_count++] = header.segment;
        if (object->debug_only) // its offsets are those of the original
            continue;
        tp_bytes stored = tp_bytes_part(object->bytes, header.segment.offset, header.segment.file_size);
        if (header.type == PT_LOAD)
            object->cut_short |= stored.size != header.segment.file_size;
        if (header.type == PT_GNU_EH_FRAME)
            object->eh_frame_header = header.segment.address;
        if (header.type == PT_DYNAMIC)
            object->state->dynamic = stored;
        if (header.type == PT_NOTE)
            TP_TRY(tp_elf_read_notes(object, stored, header.segment.alignment));
    }
    if (object->segment_count > 0)
        object->image_base = segments[0].address - segments[0].offset;
    return NULL;
}

const tp_section *tp_elf_section_of_type(const tp_object *object, uint32_t type)
{
    for (size_t i = 0; i < object->section_count; i++)
        if (object->sections[i].type == type)
            return &object->sections[i];
    return NULL;
}

tp_error *tp_elf_parse(tp_object *object)
{
    object->format = TP_OBJECT_ELF;
    file_header file = {0};
    TP_TRY(read_file_header(object, &file));
    TP_TRY(check_tables(object, &file));
    TP_TRY(read_sections(object, &file));
    object->debug_only = code_was_left_out(object);
    for (size_t i = 0; i < object->section_count; i++)
        if (object->sections[i].type == SHT_NOTE)
            TP_TRY(tp_elf_read_notes(object, object->sections[i].stored, object->sections[i].alignment));
    TP_TRY(read_segments(object, &file));
    return tp_elf_read_links(object);
}
