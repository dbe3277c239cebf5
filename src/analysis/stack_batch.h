// SPDX-License-Identifier: Apache-2.0
// stack_batch.h - reads the stacks of a view some dozens at a time, for loops over millions of samples.
// One stack at a time, each step waits for its own cache misses; in a batch they overlap.
#pragma once

#include "analysis/view.h"

typedef struct {
    size_t sample; // its index in the view
    tp_weight weight;
    const uint32_t *entries; // leaf first
    size_t depth;
} tp_batched_stack;

typedef struct {
    tp_batched_stack stacks[32];
    size_t count;
    tp_u32_vec entries; // of all the stacks

    const tp_view *view;
    const tp_stack_table *table;
    size_t next, end;
    tp_u32_vec rows;
} tp_stack_batch;

#define TP_AUTO_STACK_BATCH TP_CLEANUP(tp_stack_batch_free) tp_stack_batch
void tp_stack_batch_free(tp_stack_batch *batch);

// For the samples of one task. `table` is view->stacks, or another with the same rows.
static inline tp_stack_batch tp_stack_batch_of_task(const tp_view *view, const tp_stack_table *table, size_t task)
{
    return (tp_stack_batch){.view = view,
                            .table = table,
                            .next = task * TP_SAMPLES_PER_TASK,
                            .end = tp_sample_task_end(task, view->sample_count)};
}

static inline bool tp_stack_batch_has_more(const tp_stack_batch *batch)
{
    return batch->next < batch->end;
}

// Reads the next stacks, leaving out samples without a weight. False without memory.
TP_MUST_USE bool tp_stack_batch_read(tp_stack_batch *batch);
