// SPDX-License-Identifier: Apache-2.0
// function_spans.c - maps the addresses of a unit to the entries of its functions.
#include "object/dwarf/entry.h"
#include "object/dwarf/problems.h"
#include "object/dwarf/spans.h"

static bool is_namespace(const tp_abbreviation *shape)
{
    return shape->tag == DW_TAG_namespace || shape->tag == DW_TAG_module;
}

// Assemblers align a unit's end, and Zig leaves room there to grow. But zeros in place of all entries are damage.
static bool may_end_unit(tp_bytes rest, size_t entry_count)
{
    enum { LONGEST_ALIGNMENT = 16 };
    return rest.size <= LONGEST_ALIGNMENT || (entry_count > 1 && tp_dwarf_is_padding(rest));
}

// Unless `thorough`, it jumps over the children of types and functions wherever the compiler lets it.
static tp_error *collect(const tp_dwarf_unit *unit, bool thorough, tp_dwarf_span_vec *out)
{
    TP_AUTO_FREE tp_address_range_vec ranges = {0};
    size_t most_ranges = tp_dwarf_most_ranges(unit);
    tp_cursor c = tp_dwarf_unit_cursor(unit, unit->header.root);
    size_t entry_count = 0;
    for (size_t depth = 0; tp_cursor_left(&c);) {
        uint64_t offset = tp_dwarf_unit_position(unit, &c);
        __builtin_prefetch((const void *)((uintptr_t)c.pos + 1024));
        const tp_abbreviation *shape = tp_dwarf_next_shape(unit, &c);
        entry_count += shape != NULL;
        if (!shape) {
            depth--;
        } else if (shape->tag != DW_TAG_subprogram || !tp_abbreviation_has_code(shape)) {
            depth += tp_dwarf_skip_entry(unit, &c, shape, !thorough && depth && !is_namespace(shape));
        } else {
            tp_dwarf_entry entry;
            tp_cursor after = c;
            tp_dwarf_read_entry(unit, &after, shape, &entry);
            ranges.count = 0;
            TP_TRY(after.failed ? NULL : tp_dwarf_ranges(unit, &entry, &ranges));
            if (out->count > most_ranges)
                return tp_dwarf_malformed("too many functions share their ranges");
            for (size_t i = 0; i < ranges.count; i++)
                TP_TRY_ALLOC(tp_vec_push(
                    out,
                    (tp_dwarf_span){.start = ranges.items[i].start, .end = ranges.items[i].end, .offset = offset}));
            depth += shape->has_children && (thorough || !tp_dwarf_jump_to_sibling(unit, &after, &entry));
            c = after;
        }
        if (!depth)
            break;
    }
    if (c.failed || !may_end_unit(tp_cursor_rest(&c), entry_count))
        return tp_dwarf_malformed("an entry cannot be read");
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
