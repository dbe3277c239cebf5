// SPDX-License-Identifier: Apache-2.0
// unit.h - the units of .debug_info. Each is opened on first use, and kept.
#pragma once

#include "object/dwarf/abbreviations.h"

#define TP_NO_OFFSET UINT64_MAX

typedef struct {
    tp_bytes bytes; // the whole unit, with its header
    size_t root;    // the offset in it of the first entry
    tp_dwarf_encoding encoding;
    uint8_t type; // DW_UT_*
    uint64_t abbreviations_offset, dwo_id;
} tp_dwarf_unit_header;

typedef struct tp_dwarf_unit {
    tp_dwarf_once opened;
    bool usable;
    atomic_bool damaged; // something in it could not be read
    tp_dwarf_file *file;
    uint64_t offset;
    tp_dwarf_unit_header header;
    const tp_abbreviations *abbreviations;

    // The unit in the binary: this one, or the skeleton of a split unit. It has the addresses and the lines.
    struct tp_dwarf_unit *home;
    uint64_t base_address, addr_base, str_offsets_base, ranges_base;
    uint8_t str_offset_size;       // of the items of .debug_str_offsets
    uint64_t line_offset;          // or TP_NO_OFFSET
    const char *folder, *dwo_name; // "" if absent

    tp_dwarf_once split_found;
    struct tp_dwarf_unit *split;
    tp_dwarf_file *split_file;
    tp_object *split_object;

    tp_dwarf_lazy_spans outer_functions, all_functions;

    tp_dwarf_once lines_found;
    const struct tp_line_table *lines;
    _Atomic(const char *) *paths; // for each of its files
} tp_dwarf_unit;

// Fills the file's unit_offsets. After a damaged header it goes on at the next sound one.
TP_MUST_USE tp_error *tp_dwarf_list_units(tp_dwarf_file *file);

// These give NULL for a damaged unit. `skeleton` is for a unit of a .dwo or .dwp file, else NULL.
TP_MUST_USE tp_error *tp_dwarf_unit_at(tp_dwarf_file *file, uint64_t offset, tp_dwarf_unit *skeleton,
                                       tp_dwarf_unit **out);
TP_MUST_USE tp_error *tp_dwarf_unit_around(tp_dwarf_file *file, uint64_t offset, tp_dwarf_unit *skeleton,
                                           tp_dwarf_unit **out);

// Reads only the first entries of units, for a quick pass over all of them. A zeroed one is ready.
typedef struct {
    tp_dwarf_unit unit;
    tp_abbreviations root_shape;
    size_t bytes_searched;
} tp_dwarf_root_reader;

// Gives a unit of which only the first entry may be read, and only until the next call; NULL if it is damaged.
TP_MUST_USE tp_error *tp_dwarf_root_reader_open(tp_dwarf_root_reader *reader, tp_dwarf_file *file, uint64_t offset,
                                                tp_dwarf_unit **out);

static inline void tp_dwarf_root_reader_free(tp_dwarf_root_reader *reader)
{
    tp_abbreviations_release(&reader->root_shape);
}

// The unit with the entries: for a skeleton its split unit, if that can be found; else the unit itself.
TP_MUST_USE tp_error *tp_dwarf_unit_body(const tp_context *context, tp_dwarf_unit *unit, tp_dwarf_unit **out);

// As tp_dwarf_note_damage.
TP_MUST_USE tp_error *tp_dwarf_unit_note_damage(tp_dwarf_unit *unit, tp_error *error);

void tp_dwarf_unit_release(void *record); // of the cache
void tp_dwarf_unit_close_split(tp_dwarf_unit *unit);

static inline bool tp_dwarf_is_padding(tp_bytes bytes)
{
    return !bytes.size || (!bytes.data[0] && memcmp(bytes.data, bytes.data + 1, bytes.size - 1) == 0);
}

// A cursor at an offset in the unit.
static inline tp_cursor tp_dwarf_unit_cursor(const tp_dwarf_unit *unit, uint64_t offset)
{
    return tp_cursor_at(unit->header.bytes, offset, unit->file->big_endian);
}

static inline uint64_t tp_dwarf_unit_position(const tp_dwarf_unit *unit, const tp_cursor *c)
{
    return (uint64_t)(c->pos - unit->header.bytes.data);
}
