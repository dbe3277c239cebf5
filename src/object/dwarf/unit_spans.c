// SPDX-License-Identifier: Apache-2.0
// unit_spans.c - maps addresses to units.
#include "object/dwarf/entry.h"
#include "object/dwarf/lines.h"
#include "object/dwarf/problems.h"
#include "object/dwarf/spans.h"

static tp_error *read_arange_set(const tp_dwarf *dwarf, tp_cursor *section, tp_dwarf_span_vec *out)
{
    const uint8_t *start = section->pos;
    uint8_t offset_size;
    tp_cursor c = tp_dwarf_take_table(section, &offset_size);
    uint16_t version = tp_cursor_u16(&c);
    uint64_t unit = tp_cursor_uint(&c, offset_size);
    uint8_t size = tp_cursor_u8(&c), segment_size = tp_cursor_u8(&c);
    if (c.failed || version != 2 || segment_size || (size != 4 && size != 8))
        return NULL; // the scan makes up for it
    tp_cursor_skip(&c, -(size_t)(c.pos - start) & (2U * size - 1));
    while (tp_cursor_left(&c) >= 2U * size) {
        uint64_t low = tp_cursor_uint(&c, size), high = low + tp_cursor_uint(&c, size);
        if (low < high && !tp_dwarf_is_discarded(dwarf, low, size))
            TP_TRY_ALLOC(tp_vec_push(out, (tp_dwarf_span){.start = low, .end = high, .offset = unit}));
    }
    return NULL;
}

static tp_error *read_aranges(const tp_dwarf *dwarf, tp_dwarf_span_vec *out)
{
    for (tp_cursor c = tp_dwarf_cursor(&dwarf->main, TP_DEBUG_ARANGES, 0); tp_cursor_left(&c);)
        TP_TRY(read_arange_set(dwarf, &c, out));
    return NULL;
}

// A unit that states no ranges, as old compilers write one with several sections, covers what its lines cover.
static tp_error *read_unit_ranges(tp_dwarf_unit *unit, tp_address_range_vec *out)
{
    tp_dwarf_entry root;
    if (!tp_dwarf_entry_at(unit, unit->header.root, &root))
        return NULL;
    if (tp_abbreviation_has_code(root.shape))
        return tp_dwarf_ranges(unit, &root, out);
    bool may_have_code = root.shape->tag == DW_TAG_compile_unit || root.shape->tag == DW_TAG_skeleton_unit;
    if (!may_have_code || unit->line_offset == TP_NO_OFFSET)
        return NULL;
    const tp_line_table *lines;
    TP_TRY(tp_line_table_at(unit->file, unit->line_offset, &lines));
    for (size_t i = 0; i < lines->sequences.count; i++) {
        const tp_line_sequence *sequence = &lines->sequences.items[i];
        TP_TRY_ALLOC(tp_vec_push(out, (tp_address_range){sequence->start, sequence->end}));
    }
    return NULL;
}

static tp_error *scan_units(const tp_context *context, tp_dwarf_file *file, tp_dwarf_span_vec *out)
{
    TP_TRY(tp_dwarf_list_units(file));
    size_t count = file->unit_offsets.count;
    size_t most_spans = count;
    for (tp_debug_section kind = TP_DEBUG_LINE; kind <= TP_DEBUG_RANGES; kind++)
        most_spans += file->sections[kind].size;
    TP_AUTO_FREE tp_address_range_vec ranges = {0};
    TP_CLEANUP(tp_dwarf_root_reader_free) tp_dwarf_root_reader reader = {0};
    for (size_t i = 0; i < count; i++) {
        tp_dwarf_unit *unit;
        TP_TRY(tp_check_cancelled(context));
        TP_TRY(tp_dwarf_root_reader_open(&reader, file, file->unit_offsets.items[i], &unit));
        if (!unit)
            continue;
        if (out->count > most_spans)
            return tp_dwarf_unit_note_damage(unit, tp_dwarf_malformed("too many units claim the same code"));
        ranges.count = 0;
        TP_TRY(tp_dwarf_unit_note_damage(unit, read_unit_ranges(unit, &ranges)));
        for (size_t j = 0; j < ranges.count; j++)
            TP_TRY_ALLOC(tp_vec_push(
                out,
                (tp_dwarf_span){.start = ranges.items[j].start, .end = ranges.items[j].end, .offset = unit->offset}));
    }
    return NULL;
}

// A heap of the spans that have begun, with the earliest unit's longest on top.
static bool ranks_higher(const tp_dwarf_span *a, const tp_dwarf_span *b)
{
    return a->offset != b->offset ? a->offset < b->offset : a->end > b->end;
}

static void heap_push(tp_dwarf_span_vec *heap, tp_dwarf_span span)
{
    size_t at = heap->count++;
    for (; at > 0 && ranks_higher(&span, &heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = span;
}

static tp_dwarf_span heap_pop(tp_dwarf_span_vec *heap)
{
    tp_dwarf_span top = heap->items[0], last = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && ranks_higher(&heap->items[child + 1], &heap->items[child]);
        if (!ranks_higher(&heap->items[child], &last))
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
    return top;
}

// Every unit with a copy of an inline function may claim the one that the linker kept. As in llvm-symbolizer, a
// unit keeps a run of addresses for as long as it claims them without a gap, and then the earliest claimant follows.
static tp_error *settle_claims(tp_dwarf_span_vec *claims, tp_dwarf_span_vec *out)
{
    TP_AUTO_FREE tp_dwarf_span_vec heap = {0};
    TP_TRY_ALLOC(tp_sort_by_key(claims->items, claims->count, sizeof *claims->items));
    TP_TRY_ALLOC(tp_vec_reserve(&heap, claims->count) && tp_vec_reserve(out, claims->count));
    uint64_t settled = 0;
    for (size_t next = 0; next < claims->count || heap.count;) {
        if (!heap.count)
            settled = TP_MAX(settled, claims->items[next].start);
        while (next < claims->count && claims->items[next].start <= settled)
            heap_push(&heap, claims->items[next++]);
        tp_dwarf_span run = heap_pop(&heap);
        if (run.end <= settled)
            continue;
        for (; next < claims->count && claims->items[next].start <= run.end; next++) {
            if (claims->items[next].offset == run.offset)
                run.end = TP_MAX(run.end, claims->items[next].end);
            else
                heap_push(&heap, claims->items[next]);
        }
        out->items[out->count++] = (tp_dwarf_span){.start = settled, .end = run.end, .offset = run.offset};
        settled = run.end;
    }
    return NULL;
}

static tp_error *build(const tp_context *context, tp_dwarf *dwarf, tp_dwarf_unit_map map, tp_dwarf_span_vec *out)
{
    TP_AUTO_FREE tp_dwarf_span_vec claims = {0};
    TP_TRY(map == TP_UNITS_DECLARED ? read_aranges(dwarf, &claims) : scan_units(context, &dwarf->main, &claims));
    return settle_claims(&claims, out);
}

tp_error *tp_dwarf_unit_spans(const tp_context *context, tp_dwarf *dwarf, tp_dwarf_unit_map map,
                              const tp_dwarf_span_vec **out)
{
    tp_dwarf_lazy_spans *lazy = map == TP_UNITS_DECLARED ? &dwarf->declared_units : &dwarf->scanned_units;
    *out = &lazy->spans;
    if (!tp_dwarf_once_begin(&lazy->built))
        return NULL;
    return tp_dwarf_once_end(&lazy->built, build(context, dwarf, map, &lazy->spans));
}
