// SPDX-License-Identifier: Apache-2.0
// entry.h - reads and skips the entries of a unit, and gives meaning to their attributes.
#pragma once

#include "object/dwarf/unit.h"

typedef struct {
    const tp_abbreviation *shape;
    tp_dwarf_value values[TP_AT_COUNT]; // only those that the shape has
} tp_dwarf_entry;

// Starts on the next entry. NULL at the end of a list of children, and with a failed cursor for an unknown code.
static inline const tp_abbreviation *tp_dwarf_next_shape(const tp_dwarf_unit *unit, tp_cursor *c)
{
    uint64_t code = tp_cursor_varint(c);
    if (!code)
        return NULL;
    const tp_abbreviation *shape = tp_abbreviations_find(unit->abbreviations, code);
    if (!shape)
        tp_cursor_fail(c);
    return shape;
}

// Reads the rest of the entry. If the cursor fails, the values are unusable.
void tp_dwarf_read_entry(const tp_dwarf_unit *unit, tp_cursor *c, const tp_abbreviation *shape, tp_dwarf_entry *out);

// False if no entry can be read at that offset in the unit.
bool tp_dwarf_entry_at(const tp_dwarf_unit *unit, uint64_t offset, tp_dwarf_entry *out);

// After an entry was read: moves past its children, if it says where they end.
bool tp_dwarf_jump_to_sibling(const tp_dwarf_unit *unit, tp_cursor *c, const tp_dwarf_entry *entry);

static inline bool tp_dwarf_jump(const tp_dwarf_unit *unit, tp_cursor *c, uint64_t offset)
{
    uint64_t position = tp_dwarf_unit_position(unit, c);
    return offset >= position && tp_cursor_skip(c, offset - position);
}

// Skips the rest of the entry, and with `children_too` its children if that takes no walk.
// True if the cursor is now at its first child.
__attribute__((always_inline)) static inline bool tp_dwarf_skip_entry(const tp_dwarf_unit *unit, tp_cursor *c,
                                                                      const tp_abbreviation *shape, bool children_too)
{
    bool jumps = children_too && tp_abbreviation_has(shape, TP_AT_SIBLING);
    if (shape->size != TP_SIZE_VARIES && !jumps) {
        tp_cursor_skip(c, shape->size);
        return shape->has_children;
    }
    if (shape->size != TP_SIZE_VARIES && shape->ends_with_sibling) {
        tp_cursor_skip(c, shape->size - 4U);
        return !tp_dwarf_jump(unit, c, tp_cursor_u32(c)) && shape->has_children;
    }
    tp_dwarf_entry entry;
    tp_cursor copy = *c; // so that the caller's cursor can stay in registers
    tp_dwarf_read_entry(unit, &copy, shape, &entry);
    bool jumped = jumps && tp_dwarf_jump_to_sibling(unit, &copy, &entry);
    *c = copy;
    return !jumped && shape->has_children;
}

// With the cursor at an entry's first child: moves past the last.
void tp_dwarf_skip_children(const tp_dwarf_unit *unit, tp_cursor *c);

static inline const tp_dwarf_value *tp_dwarf_value_of(const tp_dwarf_entry *entry, tp_dwarf_attribute attribute)
{
    return tp_abbreviation_has(entry->shape, attribute) ? &entry->values[attribute] : NULL;
}

static inline uint64_t tp_dwarf_number(const tp_dwarf_entry *entry, tp_dwarf_attribute attribute, uint64_t otherwise)
{
    const tp_dwarf_value *value = tp_dwarf_value_of(entry, attribute);
    return value && value->meaning == TP_VALUE_NUMBER ? value->number : otherwise;
}

// These give NULL or false for a value that is absent or points nowhere.
const char *tp_dwarf_string(const tp_dwarf_unit *unit, const tp_dwarf_entry *entry, tp_dwarf_attribute attribute);
const char *tp_dwarf_unindexed_string(const tp_dwarf_file *file, const tp_dwarf_value *value);
bool tp_dwarf_address(const tp_dwarf_unit *unit, const tp_dwarf_entry *entry, tp_dwarf_attribute attribute,
                      uint64_t *out);
bool tp_dwarf_indexed_address(const tp_dwarf_unit *unit, uint64_t index, uint64_t *out);

// Appends the ranges of the entry's code, but for empty and discarded ones. Damage is returned as an error.
TP_MUST_USE tp_error *tp_dwarf_ranges(const tp_dwarf_unit *unit, const tp_dwarf_entry *entry,
                                      tp_address_range_vec *out);

// More ranges than this in one walk of the unit mean that entries share lists, and would take quadratic time.
size_t tp_dwarf_most_ranges(const tp_dwarf_unit *unit);

// What an entry says of itself, or through its abstract origin and its specification.
typedef struct {
    const char *name, *linkage_name; // NULL if absent
    uint32_t line;
    tp_dwarf_unit *file_unit; // whose line table `file` refers to; NULL if absent
    uint64_t file;
} tp_dwarf_declaration;

// Overwrites the entry.
TP_MUST_USE tp_error *tp_dwarf_declaration_of(tp_dwarf_unit *unit, tp_dwarf_entry *entry, tp_dwarf_declaration *out);
