// SPDX-License-Identifier: Apache-2.0
// stack_batch.c - fetches the rows of many stacks, and only then expands them.
#include "analysis/stack_batch.h"

#include "analysis/view/steps.h"

void tp_stack_batch_free(tp_stack_batch *batch)
{
    tp_vec_free(&batch->entries);
    tp_vec_free(&batch->rows);
}

static bool fetch_rows(tp_stack_batch *batch, tp_view_sample sample)
{
    if (!tp_vec_reserve(&batch->rows, (size_t)sample.depth + 1))
        return false;
    tp_stack_pieces stack = tp_view_pieces(batch->view, sample);
    for (size_t i = 0; i < stack.count; i++) {
        tp_stack_table_fetch(batch->table, tp_first_row(batch->view, sample), stack.pieces[i].locations,
                             stack.pieces[i].count, batch->rows.items + batch->rows.count);
        batch->rows.count += stack.pieces[i].count;
    }
    return true;
}

bool tp_stack_batch_read(tp_stack_batch *batch)
{
    batch->count = batch->rows.count = batch->entries.count = 0;
    for (; batch->next < batch->end && batch->count < TP_COUNT_OF(batch->stacks); batch->next++) {
        tp_view_sample sample = tp_view_sample_at(batch->view, batch->next);
        tp_weight weight = tp_view_weight(batch->view, sample);
        if (tp_weight_is_zero(weight) || sample.depth == 0)
            continue;
        if (!fetch_rows(batch, sample))
            return false;
        batch->stacks[batch->count++] = (tp_batched_stack){batch->next, weight, .depth = sample.depth};
    }
    tp_stack_table_prefetch_lists(batch->table, batch->rows.items, batch->rows.count);

    for (size_t i = 0, row = 0; i < batch->count; i++) {
        size_t before = batch->entries.count;
        if (!tp_stack_table_append(batch->table, batch->rows.items + row, batch->stacks[i].depth, &batch->entries))
            return false;
        row += batch->stacks[i].depth;
        batch->stacks[i].depth = batch->entries.count - before;
    }
    for (size_t i = 0, first = 0; i < batch->count; first += batch->stacks[i++].depth)
        batch->stacks[i].entries = batch->entries.items + first;
    return true;
}
