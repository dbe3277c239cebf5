// SPDX-License-Identifier: Apache-2.0
// entry.c - reads entries, and follows their attributes into other sections and units.
#include "object/dwarf/entry.h"

#include "object/dwarf/problems.h"

enum { LONGEST_ORIGIN_CHAIN = 16 }; // real ones have three or four links

void tp_dwarf_read_entry(const tp_dwarf_unit *unit, tp_cursor *cursor, const tp_abbreviation *shape,
                         tp_dwarf_entry *out)
{
    tp_cursor c = *cursor;
    const tp_attribute_step *steps = unit->abbreviations->steps.items;
    for (size_t i = shape->first_step, end = i + shape->step_count; i < end; i++) {
        tp_attribute_step step = steps[i];
        tp_cursor_skip(&c, step.skip);
        if (__builtin_expect(step.form.layout == TP_LAYOUT_INDIRECT, 0))
            step.form = tp_dwarf_form_of(unit->header.encoding, tp_cursor_varint(&c));
        tp_dwarf_read_value(&c, step.form, step.implicit, &out->values[step.attribute]);
    }
    tp_cursor_skip(&c, shape->final_skip);
    out->shape = shape;
    *cursor = c;
}

bool tp_dwarf_entry_at(const tp_dwarf_unit *unit, uint64_t offset, tp_dwarf_entry *out)
{
    tp_cursor c = tp_dwarf_unit_cursor(unit, offset);
    const tp_abbreviation *shape = offset < unit->header.root ? NULL : tp_dwarf_next_shape(unit, &c);
    if (shape)
        tp_dwarf_read_entry(unit, &c, shape, out);
    return shape && !c.failed;
}

bool tp_dwarf_jump_to_sibling(const tp_dwarf_unit *unit, tp_cursor *c, const tp_dwarf_entry *entry)
{
    const tp_dwarf_value *sibling = tp_dwarf_value_of(entry, TP_AT_SIBLING);
    return sibling && sibling->meaning == TP_VALUE_UNIT_REFERENCE && tp_dwarf_jump(unit, c, sibling->number);
}

void tp_dwarf_skip_children(const tp_dwarf_unit *unit, tp_cursor *cursor)
{
    tp_cursor c = *cursor;
    for (size_t depth = 1; depth && tp_cursor_left(&c);) {
        const tp_abbreviation *shape = tp_dwarf_next_shape(unit, &c);
        if (shape)
            depth += tp_dwarf_skip_entry(unit, &c, shape, true);
        else
            depth--;
    }
    *cursor = c;
}

// Reads item `index` of an array that starts at `base`.
static bool read_indexed(const tp_dwarf_file *file, tp_debug_section section, uint64_t base, uint64_t index,
                         uint8_t size, uint64_t *out)
{
    tp_cursor c = tp_dwarf_cursor(file, section, base);
    if (index >= tp_cursor_left(&c) || !tp_cursor_skip(&c, index * size))
        return false;
    *out = tp_cursor_uint(&c, size);
    return !c.failed;
}

const char *tp_dwarf_unindexed_string(const tp_dwarf_file *file, const tp_dwarf_value *value)
{
    switch (value->meaning) {
    case TP_VALUE_STRING:
        return (const char *)value->data;
    case TP_VALUE_STRING_OFFSET:
        return tp_dwarf_string_at(file, TP_DEBUG_STR, value->number);
    case TP_VALUE_LINE_STRING:
        return tp_dwarf_string_at(file, TP_DEBUG_LINE_STR, value->number);
    case TP_VALUE_SUPPLEMENTARY_STRING:
        return tp_dwarf_string_at(&file->dwarf->supplementary, TP_DEBUG_STR, value->number);
    default:
        return NULL;
    }
}

// In a package with over 4 GB of strings, a 32-bit offset that lands inside a string has lost its upper half.
static bool has_wrapped(const tp_dwarf_unit *unit, uint64_t offset)
{
    tp_bytes strings = unit->file->sections[TP_DEBUG_STR];
    return strings.size > UINT32_MAX && unit->str_offset_size == 4 && unit->home != unit && offset &&
           strings.data[offset - 1];
}

const char *tp_dwarf_string(const tp_dwarf_unit *unit, const tp_dwarf_entry *entry, tp_dwarf_attribute attribute)
{
    const tp_dwarf_value *value = tp_dwarf_value_of(entry, attribute);
    if (!value)
        return NULL;
    if (value->meaning != TP_VALUE_STRING_INDEX)
        return tp_dwarf_unindexed_string(unit->file, value);
    uint64_t offset;
    bool found = read_indexed(unit->file, TP_DEBUG_STR_OFFSETS, unit->str_offsets_base, value->number,
                              unit->str_offset_size, &offset);
    return found && !has_wrapped(unit, offset) ? tp_dwarf_string_at(unit->file, TP_DEBUG_STR, offset) : NULL;
}

bool tp_dwarf_indexed_address(const tp_dwarf_unit *unit, uint64_t index, uint64_t *out)
{
    const tp_dwarf_unit *home = unit->home;
    return read_indexed(home->file, TP_DEBUG_ADDR, home->addr_base, index, home->header.encoding.address_size, out);
}

// An expression that is an address, perhaps plus a constant, and nothing else.
static bool evaluate_fixed_address(const tp_dwarf_unit *unit, tp_bytes expression, uint64_t *out)
{
    tp_cursor c = tp_cursor_of(expression, unit->file->big_endian);
    uint8_t operation = tp_cursor_u8(&c);
    uint64_t address;
    if (operation == DW_OP_addr)
        address = tp_cursor_uint(&c, unit->header.encoding.address_size);
    else if ((operation != DW_OP_addrx && operation != DW_OP_GNU_addr_index) ||
             !tp_dwarf_indexed_address(unit, tp_cursor_varint(&c), &address))
        return false;
    if (tp_cursor_left(&c)) {
        operation = tp_cursor_u8(&c);
        address += operation == DW_OP_const4u ? tp_cursor_u32(&c) : tp_cursor_varint(&c);
        if (operation != DW_OP_plus_uconst && (operation != DW_OP_const4u || tp_cursor_u8(&c) != DW_OP_plus))
            return false;
    }
    if (c.failed || tp_cursor_left(&c))
        return false;
    *out = address;
    return true;
}

bool tp_dwarf_address(const tp_dwarf_unit *unit, const tp_dwarf_entry *entry, tp_dwarf_attribute attribute,
                      uint64_t *out)
{
    const tp_dwarf_value *value = tp_dwarf_value_of(entry, attribute);
    switch (value ? value->meaning : TP_VALUE_OTHER) {
    case TP_VALUE_ADDRESS:
        *out = value->number;
        return true;
    case TP_VALUE_ADDRESS_INDEX:
        return tp_dwarf_indexed_address(unit, value->number, out);
    case TP_VALUE_ADDRESS_INDEX_AND_OFFSET:
        if (!tp_dwarf_indexed_address(unit, value->number, out))
            return false;
        *out += value->offset;
        return true;
    case TP_VALUE_BLOCK:
        return evaluate_fixed_address(unit, (tp_bytes){value->data, value->size}, out);
    default:
        return false;
    }
}

// Moves *unit and *entry to what a reference points at. *unit becomes NULL if that is in a file that we lack.
static tp_error *follow(tp_dwarf_value reference, tp_dwarf_unit **unit, tp_dwarf_entry *entry)
{
    tp_dwarf_unit *from = *unit, *skeleton = from->home == from ? NULL : from->home;
    tp_dwarf_file *file = from->file;
    uint64_t offset = reference.number;
    if (reference.meaning == TP_VALUE_SUPPLEMENTARY_REFERENCE) {
        file = &file->dwarf->supplementary;
        skeleton = NULL;
    } else if (reference.meaning == TP_VALUE_UNIT_REFERENCE) {
        offset += from->offset;
    } else if (reference.meaning != TP_VALUE_SECTION_REFERENCE) {
        file = NULL;
    }
    if (!file || !file->object) {
        *unit = NULL;
        return NULL;
    }
    if (file != from->file || offset - from->offset >= from->header.bytes.size)
        TP_TRY(tp_dwarf_unit_around(file, offset, skeleton, unit));
    if (!*unit || !tp_dwarf_entry_at(*unit, offset - (*unit)->offset, entry))
        return tp_dwarf_malformed("a reference points at no entry");
    return NULL;
}

// False if the attribute is there but unreadable, unless that is for lack of the dwz file.
static bool take_string(const tp_dwarf_unit *unit, const tp_dwarf_entry *entry, tp_dwarf_attribute attribute,
                        const char **out)
{
    const tp_dwarf_value *value = tp_dwarf_value_of(entry, attribute);
    if (*out || !value)
        return true;
    *out = tp_dwarf_string(unit, entry, attribute);
    return *out || (value->meaning == TP_VALUE_SUPPLEMENTARY_STRING && !unit->file->dwarf->supplementary.object);
}

tp_error *tp_dwarf_declaration_of(tp_dwarf_unit *unit, tp_dwarf_entry *entry, tp_dwarf_declaration *out)
{
    *out = (tp_dwarf_declaration){0};
    bool has_line = false;
    for (int links = 0; unit; links++) {
        if (!take_string(unit, entry, TP_AT_LINKAGE_NAME, &out->linkage_name) ||
            !take_string(unit, entry, TP_AT_NAME, &out->name))
            return tp_dwarf_malformed("a name lies outside the string section");
        if (!has_line && (has_line = tp_abbreviation_has(entry->shape, TP_AT_DECL_LINE)))
            out->line = (uint32_t)tp_dwarf_number(entry, TP_AT_DECL_LINE, 0);
        if (!out->file_unit && tp_abbreviation_has(entry->shape, TP_AT_DECL_FILE)) {
            out->file_unit = unit->home;
            out->file = tp_dwarf_number(entry, TP_AT_DECL_FILE, UINT64_MAX);
        }

        const tp_dwarf_value *next = tp_dwarf_value_of(entry, TP_AT_ORIGIN);
        next = next ? next : tp_dwarf_value_of(entry, TP_AT_SPECIFICATION);
        if (!next || (out->linkage_name && out->name && has_line && out->file_unit))
            break;
        if (links == LONGEST_ORIGIN_CHAIN)
            return tp_dwarf_malformed("entries refer to each other in a circle");
        TP_TRY(follow(*next, &unit, entry));
    }
    return NULL;
}
