// SPDX-License-Identifier: Apache-2.0
// abbreviations.h - the shapes of a unit's entries, compiled into steps that read what we use and skip the rest.
#pragma once

#include "object/dwarf/file.h"
#include "object/dwarf/form.h"

// The attributes that we use.
typedef enum {
    TP_AT_IGNORED,
    TP_AT_SIBLING,
    TP_AT_NAME,
    TP_AT_LINKAGE_NAME,
    TP_AT_LOW_PC,
    TP_AT_HIGH_PC,
    TP_AT_RANGES,
    TP_AT_ORIGIN,
    TP_AT_SPECIFICATION,
    TP_AT_DECL_FILE,
    TP_AT_DECL_LINE,
    TP_AT_CALL_FILE,
    TP_AT_CALL_LINE,
    TP_AT_CALL_COLUMN,
    TP_AT_DISCRIMINATOR,
    TP_AT_LOCATION, // of variables only
    TP_AT_LINE_TABLE,
    TP_AT_FOLDER,
    TP_AT_ADDR_BASE,
    TP_AT_STR_OFFSETS_BASE,
    TP_AT_RANGES_BASE,
    TP_AT_DWO_NAME,
    TP_AT_DWO_ID,
    TP_AT_COUNT,
} tp_dwarf_attribute;

// Skips some bytes, then reads one value.
typedef struct {
    uint8_t skip, attribute;
    tp_dwarf_form form;
    uint32_t implicit;
} tp_attribute_step;

#define TP_SIZE_VARIES UINT16_MAX

typedef struct {
    uint32_t first_step;
    uint32_t attributes; // a bit for each tp_dwarf_attribute
    uint16_t tag;
    uint16_t size; // of all values, or TP_SIZE_VARIES
    uint8_t step_count;
    uint8_t final_skip;
    bool has_children;
    bool ends_with_sibling; // a four-byte one, as GCC writes it
} tp_abbreviation;

typedef struct {
    tp_dwarf_once compiled;
    TP_VEC(tp_abbreviation) shapes;
    TP_VEC(tp_attribute_step) steps;
    size_t in_order;    // so many have the codes 1, 2, 3 and so on
    tp_map other_codes; // to the index of the shape
} tp_abbreviations;

// The table at an offset, which units may share. It ends where it is damaged.
TP_MUST_USE tp_error *tp_abbreviations_at(tp_dwarf_file *file, uint64_t offset, tp_dwarf_encoding encoding,
                                          const tp_abbreviations **out);
void tp_abbreviations_release(void *record); // of the cache

// Runs through the table at the cursor as far as one code, and leaves that shape alone in the caller's table.
TP_MUST_USE tp_error *tp_abbreviations_pick(tp_cursor *c, tp_dwarf_encoding encoding, uint64_t wanted,
                                            tp_abbreviations *table);

// NULL for an unknown code, and for 0.
static inline const tp_abbreviation *tp_abbreviations_find(const tp_abbreviations *table, uint64_t code)
{
    if (__builtin_expect(code - 1 < table->in_order, 1))
        return &table->shapes.items[code - 1];
    uint32_t index = tp_map_get(&table->other_codes, code);
    return index == TP_NONE ? NULL : &table->shapes.items[index];
}

static inline bool tp_abbreviation_has(const tp_abbreviation *shape, tp_dwarf_attribute attribute)
{
    return shape->attributes >> attribute & 1;
}

static inline bool tp_abbreviation_has_code(const tp_abbreviation *shape)
{
    return shape->attributes & (1U << TP_AT_HIGH_PC | 1U << TP_AT_RANGES);
}
