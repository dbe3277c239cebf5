// SPDX-License-Identifier: Apache-2.0
// spans.h - which unit and which function hold an address.
#pragma once

#include "base/sort.h"
#include "object/dwarf/unit.h"

// Among sorted spans that do not overlap; NULL if none holds the address.
static inline const tp_dwarf_span *tp_dwarf_span_at(const tp_dwarf_span_vec *spans, uint64_t address)
{
    size_t before = tp_count_keys_up_to(spans->items, spans->count, sizeof *spans->items, address);
    return before && address < spans->items[before - 1].end ? &spans->items[before - 1] : NULL;
}

// .debug_aranges is quick to read, but may be absent or incomplete. What it lacks is sought in the units themselves.
typedef enum { TP_UNITS_DECLARED, TP_UNITS_SCANNED } tp_dwarf_unit_map;

// Spans whose offsets are those of the main file's units.
TP_MUST_USE tp_error *tp_dwarf_unit_spans(const tp_context *context, tp_dwarf *dwarf, tp_dwarf_unit_map map,
                                          const tp_dwarf_span_vec **out);

// The offset in the unit of the function's entry, or TP_NO_OFFSET.
TP_MUST_USE tp_error *tp_dwarf_function_at(tp_dwarf_unit *unit, uint64_t address, uint64_t *out);
