// SPDX-License-Identifier: Apache-2.0
// function_spans.c - maps the addresses of a unit to the entries of its functions.
#include "object/dwarf/entry.h"
#include "object/dwarf/function_entries.h"
#include "object/dwarf/problems.h"
#include "object/dwarf/spans.h"

static tp_error *collect(const tp_dwarf_unit *unit, bool thorough, tp_dwarf_span_vec *out)
{
    TP_AUTO_FREE tp_u64_vec offsets = {0};
    TP_TRY(tp_dwarf_function_entries(unit, thorough, &offsets));
    TP_AUTO_FREE tp_address_range_vec ranges = {0};
    size_t most_ranges = tp_dwarf_most_ranges(unit);
    for (size_t i = 0; i < offsets.count; i++) {
        tp_dwarf_entry entry;
        if (!tp_dwarf_entry_at(unit, offsets.items[i], &entry))
            return tp_dwarf_malformed("an entry cannot be read");
        ranges.count = 0;
        TP_TRY(tp_dwarf_ranges(unit, &entry, &ranges));
        if (out->count > most_ranges)
            return tp_dwarf_malformed("too many functions share their ranges");
        for (size_t j = 0; j < ranges.count; j++) {
            tp_address_range range = ranges.items[j];
            TP_TRY_ALLOC(
                tp_vec_push(out, (tp_dwarf_span){.start = range.start, .end = range.end, .offset = offsets.items[i]}));
        }
    }
    return NULL;
}

// Of spans that overlap, the one that starts later wins, and of those that start together, the later entry.
static tp_error *flatten(tp_dwarf_span_vec *spans, tp_dwarf_span_vec *out)
{
    TP_TRY_ALLOC(tp_sort_by_key(spans->items, spans->count, sizeof *spans->items));
    TP_TRY_ALLOC(tp_vec_reserve(out, spans->count));
    size_t open = 0; // a stack in the part of `spans` that has been read
    uint64_t settled = 0;
    for (size_t next = 0; next <= spans->count; next++) {
        uint64_t limit = next < spans->count ? spans->items[next].start : UINT64_MAX;
        while (open && settled < limit) {
            tp_dwarf_span top = spans->items[open - 1];
            uint64_t end = TP_MIN(top.end, limit);
            if (settled < end)
                TP_TRY_ALLOC(tp_vec_push(out, (tp_dwarf_span){.start = settled, .end = end, .offset = top.offset}));
            settled = TP_MAX(settled, end);
            open -= top.end <= limit;
        }
        if (next < spans->count)
            spans->items[open++] = spans->items[next];
        settled = limit;
    }
    return NULL;
}

static tp_error *build(const tp_dwarf_unit *unit, bool thorough, tp_dwarf_span_vec *out)
{
    TP_AUTO_FREE tp_dwarf_span_vec spans = {0};
    out->count = 0;
    TP_TRY(collect(unit, thorough, &spans));
    return flatten(&spans, out);
}

// Functions inside others, such as lambdas, are sought only for an address that the quick index lacks.
tp_error *tp_dwarf_function_at(tp_dwarf_unit *unit, uint64_t address, uint64_t *out)
{
    const tp_dwarf_span *span = NULL;
    for (int thorough = false; thorough <= true && !span; thorough++) {
        tp_dwarf_lazy_spans *lazy = thorough ? &unit->all_functions : &unit->outer_functions;
        if (tp_dwarf_once_begin(&lazy->built)) {
            tp_error *error = tp_dwarf_unit_note_damage(unit, build(unit, thorough, &lazy->spans));
            TP_TRY(tp_dwarf_once_end(&lazy->built, error));
        }
        span = tp_dwarf_span_at(&lazy->spans, address);
    }
    *out = span ? span->offset : TP_NO_OFFSET;
    return NULL;
}
