// SPDX-License-Identifier: Apache-2.0
// unit.c - finds and opens the units of .debug_info.
#include "object/dwarf/unit.h"

#include "base/sort.h"
#include "object/dwarf/entry.h"
#include "object/dwarf/problems.h"

// False unless the bytes at the offset make a plausible header, of a unit that ends within `info`.
static bool read_header_in(const tp_dwarf_file *file, tp_bytes info, uint64_t offset, tp_dwarf_unit_header *out)
{
    tp_cursor section = tp_cursor_at(info, offset, file->big_endian);
    const uint8_t *start = section.pos;
    tp_dwarf_unit_header header = {.type = DW_UT_compile};
    tp_dwarf_encoding *encoding = &header.encoding;
    tp_cursor c = tp_dwarf_take_table(&section, &encoding->offset_size);
    uint16_t version = tp_cursor_u16(&c);
    if (version < 2 || version > 5)
        return false;
    encoding->version = version;
    if (version == 5) {
        header.type = tp_cursor_u8(&c);
        encoding->address_size = tp_cursor_u8(&c);
    }
    header.abbreviations_offset = tp_cursor_uint(&c, encoding->offset_size);
    if (version < 5)
        encoding->address_size = tp_cursor_u8(&c);
    if (header.type == DW_UT_skeleton || header.type == DW_UT_split_compile)
        header.dwo_id = tp_cursor_u64(&c);
    else if (header.type == DW_UT_type || header.type == DW_UT_split_type)
        tp_cursor_skip(&c, 8 + encoding->offset_size);

    bool known_size = encoding->address_size == 8 || encoding->address_size == 4 || encoding->address_size == 2;
    if (c.failed || !known_size || header.type < DW_UT_compile || header.type > DW_UT_split_type ||
        header.abbreviations_offset >= file->sections[TP_DEBUG_ABBREV].size)
        return false;
    header.bytes = (tp_bytes){start, (size_t)(c.end - start)};
    header.root = (size_t)(c.pos - start);
    *out = header;
    return true;
}

static bool read_header(const tp_dwarf_file *file, uint64_t offset, tp_dwarf_unit_header *out)
{
    return read_header_in(file, file->sections[TP_DEBUG_INFO], offset, out);
}

// Whether a unit starts here, judged by its header and by what follows it.
static bool starts_sound_unit(const tp_dwarf_file *file, uint64_t offset)
{
    tp_dwarf_unit_header header, next;
    if (!read_header(file, offset, &header) || header.root == header.bytes.size)
        return false;
    offset += header.bytes.size;
    return offset == file->sections[TP_DEBUG_INFO].size || read_header(file, offset, &next);
}

static tp_error *list_units(tp_dwarf_file *file)
{
    TP_TRY(tp_dwarf_complete_info(file));
    tp_bytes section = file->sections[TP_DEBUG_INFO];
    file->unit_offsets.count = 0;
    uint64_t unsearched = 0;
    for (uint64_t offset = 0; offset < section.size;) {
        tp_dwarf_unit_header header;
        if (read_header(file, offset, &header)) {
            TP_TRY_ALLOC(tp_vec_push(&file->unit_offsets, offset));
            unsearched = offset + header.root;
            offset += header.bytes.size;
            continue;
        }
        // The fault may be in the length of the unit before, so the search starts inside that one.
        while (unsearched < section.size && !starts_sound_unit(file, unsearched))
            unsearched++;
        if (unsearched < offset || !tp_dwarf_is_padding((tp_bytes){section.data + offset, unsearched - offset}))
            TP_TRY(tp_dwarf_note_damage(file, TP_DEBUG_INFO, offset, tp_dwarf_malformed("no valid unit header")));
        offset = unsearched;
    }
    return NULL;
}

tp_error *tp_dwarf_list_units(tp_dwarf_file *file)
{
    return tp_dwarf_once_begin(&file->listed) ? tp_dwarf_once_end(&file->listed, list_units(file)) : NULL;
}

// A split unit does not state where its strings and ranges start: that is just after their tables' headers.
static void take_bases_of_split(tp_dwarf_unit *unit)
{
    tp_dwarf_encoding encoding = unit->header.encoding;
    unsigned length_size = encoding.offset_size == 8 ? 12 : 4;
    unit->base_address = unit->home->base_address;
    unit->ranges_base = encoding.version == 5 ? length_size + 8 : unit->home->ranges_base;
    if (encoding.version < 5)
        return;
    // Once a package's strings pass 4 GB, llvm-dwp widens their offsets but not the units.
    tp_cursor offsets = tp_dwarf_cursor(unit->file, TP_DEBUG_STR_OFFSETS, 0);
    tp_dwarf_take_table(&offsets, &unit->str_offset_size);
    unit->str_offsets_base = unit->str_offset_size == 8 ? 16 : 8;
}

static tp_error *read_root(tp_dwarf_unit *unit)
{
    tp_dwarf_unit_header *header = &unit->header;
    if (tp_dwarf_is_padding((tp_bytes){header->bytes.data + header->root, header->bytes.size - header->root}))
        return NULL; // empty
    tp_dwarf_entry root;
    if (!tp_dwarf_entry_at(unit, header->root, &root))
        return tp_dwarf_malformed("the unit's first entry cannot be read");

    unit->str_offset_size = header->encoding.offset_size;
    if (unit->home != unit) {
        take_bases_of_split(unit);
    } else {
        unit->addr_base = tp_dwarf_number(&root, TP_AT_ADDR_BASE, 0);
        unit->str_offsets_base = tp_dwarf_number(&root, TP_AT_STR_OFFSETS_BASE, 0);
        unit->ranges_base = tp_dwarf_number(&root, TP_AT_RANGES_BASE, 0);
        tp_dwarf_address(unit, &root, TP_AT_LOW_PC, &unit->base_address);
    }
    header->dwo_id = tp_dwarf_number(&root, TP_AT_DWO_ID, header->dwo_id);
    unit->line_offset = tp_dwarf_number(&root, TP_AT_LINE_TABLE, TP_NO_OFFSET);
    const char *folder = tp_dwarf_string(unit, &root, TP_AT_FOLDER);
    const char *dwo_name = tp_dwarf_string(unit, &root, TP_AT_DWO_NAME);
    unit->folder = folder ? folder : "";
    unit->dwo_name = dwo_name ? dwo_name : "";
    unit->usable = true;
    return NULL;
}

static tp_error *open_unit(tp_dwarf_unit *unit)
{
    tp_dwarf_unit_header *header = &unit->header;
    if (!read_header_in(unit->file, unit->file->info_head.bytes, unit->offset, header)) {
        TP_TRY(tp_dwarf_complete_info(unit->file));
        if (!read_header(unit->file, unit->offset, header))
            return tp_dwarf_malformed("no valid unit header");
    }
    TP_TRY(tp_abbreviations_at(unit->file, header->abbreviations_offset, header->encoding, &unit->abbreviations));
    return read_root(unit);
}

tp_error *tp_dwarf_root_reader_open(tp_dwarf_root_reader *reader, tp_dwarf_file *file, uint64_t offset,
                                    tp_dwarf_unit **out)
{
    tp_dwarf_unit *unit = &reader->unit;
    *unit = (tp_dwarf_unit){.file = file, .offset = offset, .abbreviations = &reader->root_shape, .home = unit};
    // Where units share their abbreviations, compiling those once is quicker than searching them again and again.
    if (reader->bytes_searched > file->sections[TP_DEBUG_ABBREV].size ||
        tp_dwarf_cache_has(file, &file->units, offset) || !read_header(file, offset, &unit->header))
        return tp_dwarf_unit_at(file, offset, NULL, out);
    tp_cursor root = tp_dwarf_unit_cursor(unit, unit->header.root);
    tp_cursor c = tp_dwarf_cursor(file, TP_DEBUG_ABBREV, unit->header.abbreviations_offset);
    size_t available = tp_cursor_left(&c);
    TP_TRY(tp_abbreviations_pick(&c, unit->header.encoding, tp_cursor_varint(&root), &reader->root_shape));
    reader->bytes_searched += available - tp_cursor_left(&c);
    TP_TRY(tp_dwarf_unit_note_damage(unit, read_root(unit)));
    *out = unit->usable ? unit : NULL;
    return NULL;
}

tp_error *tp_dwarf_unit_at(tp_dwarf_file *file, uint64_t offset, tp_dwarf_unit *skeleton, tp_dwarf_unit **out)
{
    tp_dwarf_unit *unit = tp_dwarf_cache_get(file, &file->units, offset, sizeof *unit);
    TP_TRY_ALLOC(unit);
    if (tp_dwarf_once_begin(&unit->opened)) {
        unit->file = file;
        unit->offset = offset;
        unit->home = skeleton ? skeleton : unit;
        TP_TRY(tp_dwarf_once_end(&unit->opened, tp_dwarf_unit_note_damage(unit, open_unit(unit))));
    }
    *out = unit->usable ? unit : NULL;
    return NULL;
}

tp_error *tp_dwarf_unit_around(tp_dwarf_file *file, uint64_t offset, tp_dwarf_unit *skeleton, tp_dwarf_unit **out)
{
    *out = NULL;
    TP_TRY(tp_dwarf_list_units(file));
    size_t before = tp_count_keys_up_to(file->unit_offsets.items, file->unit_offsets.count, sizeof(uint64_t), offset);
    if (before)
        TP_TRY(tp_dwarf_unit_at(file, file->unit_offsets.items[before - 1], skeleton, out));
    if (*out && offset - (*out)->offset >= (*out)->header.bytes.size)
        *out = NULL;
    return NULL;
}

tp_error *tp_dwarf_unit_note_damage(tp_dwarf_unit *unit, tp_error *error)
{
    if (error && !tp_error_is_fatal(error))
        unit->home->damaged = true;
    return tp_dwarf_note_damage(unit->file, TP_DEBUG_INFO, unit->offset, error);
}

void tp_dwarf_unit_release(void *record)
{
    tp_dwarf_unit *unit = record;
    tp_dwarf_unit_close_split(unit);
    tp_vec_free(&unit->outer_functions.spans);
    tp_vec_free(&unit->all_functions.spans);
    free(unit->paths);
}
