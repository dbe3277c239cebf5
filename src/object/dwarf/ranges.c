// SPDX-License-Identifier: Apache-2.0
// ranges.c - the addresses of an entry's code: a pair of attributes, .debug_ranges or .debug_rnglists.
#include "object/dwarf/entry.h"
#include "object/dwarf/problems.h"

static bool is_discarded(const tp_dwarf_unit *unit, uint64_t start)
{
    return tp_dwarf_is_discarded(unit->file->dwarf, start, unit->header.encoding.address_size);
}

static inline bool add_range(const tp_dwarf_unit *unit, uint64_t start, uint64_t end, tp_address_range_vec *out)
{
    return start >= end || is_discarded(unit, start) || tp_vec_push(out, (tp_address_range){start, end});
}

// DWARF 2 to 4. A split unit's lists are in the binary, counted from its skeleton's base.
static tp_error *read_old_list(const tp_dwarf_unit *unit, uint64_t offset, tp_address_range_vec *out)
{
    uint8_t size = unit->header.encoding.address_size;
    uint64_t largest = tp_dwarf_largest_address(size), base = unit->base_address;
    tp_cursor c = tp_dwarf_cursor(unit->home->file, TP_DEBUG_RANGES, unit->home == unit ? 0 : unit->ranges_base);
    tp_cursor_skip(&c, offset);
    for (;;) {
        uint64_t start = tp_cursor_uint(&c, size), end = tp_cursor_uint(&c, size);
        if (c.failed)
            return tp_dwarf_malformed("a range list runs past the end of .debug_ranges");
        if (!start && !end)
            return NULL;
        if (start == largest)
            base = end;
        else if (!base || !is_discarded(unit, base))
            TP_TRY_ALLOC(add_range(unit, base + start, base + end, out));
    }
}

static uint64_t read_indexed_address(const tp_dwarf_unit *unit, tp_cursor *c)
{
    uint64_t address = 0;
    if (!tp_dwarf_indexed_address(unit, tp_cursor_varint(c), &address))
        tp_cursor_fail(c);
    return address;
}

static tp_error *read_list(const tp_dwarf_unit *unit, tp_cursor c, tp_address_range_vec *out)
{
    uint8_t size = unit->header.encoding.address_size;
    uint64_t base = unit->base_address;
    bool base_discarded = base && is_discarded(unit, base);
    for (uint8_t kind; (kind = tp_cursor_u8(&c)) != DW_RLE_end_of_list;) {
        uint64_t start = 0, end = 0;
        if (kind == DW_RLE_offset_pair) {
            start = base + tp_cursor_varint(&c);
            end = base + tp_cursor_varint(&c);
            end = base_discarded ? start : end;
        } else if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx) {
            base = kind == DW_RLE_base_address ? tp_cursor_uint(&c, size) : read_indexed_address(unit, &c);
            base_discarded = is_discarded(unit, base);
        } else if (kind == DW_RLE_start_length || kind == DW_RLE_start_end) {
            start = tp_cursor_uint(&c, size);
            end = kind == DW_RLE_start_end ? tp_cursor_uint(&c, size) : start + tp_cursor_varint(&c);
        } else if (kind == DW_RLE_startx_length || kind == DW_RLE_startx_endx) {
            start = read_indexed_address(unit, &c);
            end = kind == DW_RLE_startx_endx ? read_indexed_address(unit, &c) : start + tp_cursor_varint(&c);
        } else {
            tp_cursor_fail(&c);
        }
        TP_TRY_ALLOC(add_range(unit, start, end, out));
    }
    return c.failed ? tp_dwarf_malformed("a range list in .debug_rnglists cannot be read") : NULL;
}

static tp_cursor find_list(const tp_dwarf_unit *unit, const tp_dwarf_value *value)
{
    if (value->meaning == TP_VALUE_NUMBER)
        return tp_dwarf_cursor(unit->file, TP_DEBUG_RNGLISTS, value->number);
    uint8_t size = unit->header.encoding.offset_size;
    tp_cursor list = tp_dwarf_cursor(unit->file, TP_DEBUG_RNGLISTS, unit->ranges_base), offsets = list;
    if (value->number >= tp_cursor_left(&offsets) / size) {
        tp_cursor_fail(&list);
        return list;
    }
    tp_cursor_skip(&offsets, value->number * size);
    tp_cursor_skip(&list, tp_cursor_uint(&offsets, size));
    return list;
}

tp_error *tp_dwarf_ranges(const tp_dwarf_unit *unit, const tp_dwarf_entry *entry, tp_address_range_vec *out)
{
    const tp_dwarf_value *list = tp_dwarf_value_of(entry, TP_AT_RANGES);
    if (list) {
        if (list->meaning != TP_VALUE_NUMBER && list->meaning != TP_VALUE_RANGES_INDEX)
            return tp_dwarf_malformed("DW_AT_ranges has a wrong form");
        if (unit->header.encoding.version < 5)
            return read_old_list(unit, list->number, out);
        return read_list(unit, find_list(unit, list), out);
    }

    const tp_dwarf_value *high = tp_dwarf_value_of(entry, TP_AT_HIGH_PC);
    if (!high || !tp_abbreviation_has(entry->shape, TP_AT_LOW_PC))
        return NULL;
    uint64_t start, end = high->number;
    bool is_size = high->meaning == TP_VALUE_NUMBER;
    if (!tp_dwarf_address(unit, entry, TP_AT_LOW_PC, &start) ||
        (!is_size && !tp_dwarf_address(unit, entry, TP_AT_HIGH_PC, &end)))
        return tp_dwarf_malformed("an entry's address cannot be read");
    TP_TRY_ALLOC(add_range(unit, start, is_size ? start + end : end, out));
    return NULL;
}

size_t tp_dwarf_most_ranges(const tp_dwarf_unit *unit)
{
    return unit->header.bytes.size + unit->file->sections[TP_DEBUG_RNGLISTS].size +
           unit->home->file->sections[TP_DEBUG_RANGES].size;
}
