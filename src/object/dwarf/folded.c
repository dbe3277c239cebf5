// SPDX-License-Identifier: Apache-2.0
// folded.c - finds the code that a linker gave to several functions.
// lld drops the entries of all but one of them, but every linker keeps the line sequences of all.
#include "base/path.h"
#include "object/dwarf/lines.h"
#include "object/dwarf/spans.h"

// Equal for the copies that several units have of one inline function.
static uint64_t identify_opening(const tp_line_table *table, const tp_line_sequence *sequence)
{
    const tp_line_row *row = tp_line_table_opening(table, sequence);
    tp_str name = tp_path_base(tp_str_of(row->file < table->files.count ? table->files.items[row->file].name : NULL));
    return tp_hash_bytes(name.data, name.size, row->line);
}

static tp_error *collect_sequences(const tp_context *context, tp_dwarf_file *file, tp_dwarf_span_vec *out)
{
    for (uint64_t offset = 0;;) {
        const tp_line_table *table;
        TP_TRY(tp_check_cancelled(context));
        TP_TRY(tp_line_table_next(file, &offset, &table));
        if (!table)
            return NULL;
        for (size_t i = 0; i < table->sequences.count; i++) {
            const tp_line_sequence *one = &table->sequences.items[i];
            TP_TRY_ALLOC(tp_vec_push(
                out, (tp_dwarf_span){.start = one->start, .end = one->end, .offset = identify_opening(table, one)}));
        }
    }
}

static tp_error *find_folded(const tp_context *context, tp_dwarf *dwarf, tp_dwarf_span_vec *out)
{
    TP_AUTO_FREE tp_dwarf_span_vec all = {0};
    TP_TRY(collect_sequences(context, &dwarf->main, &all));
    TP_TRY_ALLOC(tp_sort_by_key(all.items, all.count, sizeof *all.items));
    out->count = 0;
    for (size_t i = 1; i < all.count; i++)
        if (all.items[i].start == all.items[i - 1].start && all.items[i].offset != all.items[i - 1].offset)
            TP_TRY_ALLOC(tp_vec_push(out, all.items[i]));
    return NULL;
}

tp_error *tp_dwarf_is_folded(const tp_context *context, tp_dwarf *dwarf, uint64_t address, bool *out)
{
    tp_dwarf_lazy_spans *lazy = &dwarf->folded_code;
    TP_TRY(tp_dwarf_load(context, dwarf, NULL, 0));
    if (tp_dwarf_once_begin(&lazy->built))
        TP_TRY(tp_dwarf_once_end(&lazy->built, find_folded(context, dwarf, &lazy->spans)));
    *out = tp_dwarf_span_at(&lazy->spans, address) != NULL;
    return NULL;
}
