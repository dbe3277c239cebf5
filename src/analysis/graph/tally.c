// SPDX-License-Identifier: Apache-2.0
// tally.c - sums the flat and cumulative cost of every frame: the main loop of most reports.
#include "analysis/graph/draft.h"
#include "analysis/stack_batch.h"
#include "base/parallel.h"

typedef struct {
    int64_t cum;
    uint64_t last_sample; // plus one; it lets a frame count once in a recursive stack
} frame_sum;

typedef struct {
    frame_sum *sums;
    int64_t *flats;
} worker_sums;

typedef struct {
    const tp_view *view;
    bool of_divisors;
    worker_sums *workers;
} tally_job;

static void tally_batch(const tp_stack_batch *batch, worker_sums into, bool of_divisors)
{
    for (size_t i = 0; i < batch->entries.count; i++)
        __builtin_prefetch(&into.sums[tp_ref_frame(batch->entries.items[i])], 1);
    for (size_t i = 0; i < batch->count; i++) {
        tp_batched_stack stack = batch->stacks[i];
        if (stack.depth > 0)
            into.flats[tp_ref_frame(stack.entries[0])] += of_divisors ? stack.weight.divisor : stack.weight.sum;
    }
    for (size_t i = 0; i < batch->count; i++) {
        tp_batched_stack stack = batch->stacks[i];
        int64_t value = of_divisors ? stack.weight.divisor : stack.weight.sum;
        for (size_t at = 0; at < stack.depth; at++) {
            frame_sum *sum = &into.sums[tp_ref_frame(stack.entries[at])];
            sum->cum += value & -(int64_t)(sum->last_sample != stack.sample + 1); // a branch would be mispredicted
            sum->last_sample = stack.sample + 1;
        }
    }
}

static tp_error *tally_range(void *data, size_t task, unsigned worker)
{
    const tally_job *job = data;
    TP_AUTO_STACK_BATCH batch = tp_stack_batch_of_task(job->view, &job->view->stacks, task);
    while (tp_stack_batch_has_more(&batch)) {
        TP_TRY_ALLOC(tp_stack_batch_read(&batch));
        tally_batch(&batch, job->workers[worker], job->of_divisors);
    }
    return NULL;
}

static tp_error *tally_column(tp_draft *draft, bool of_divisors)
{
    const tp_view *view = draft->view;
    size_t tasks = tp_sample_task_count(view->sample_count), frames = view->frames.count;
    unsigned workers = tp_worker_count(view->context, tasks);
    TP_AUTO_ARENA scratch = {0};
    tally_job job = {view, of_divisors, TP_NEW(&scratch, worker_sums, workers)};
    TP_TRY_ALLOC(job.workers);
    for (unsigned i = 0; i < workers; i++) {
        job.workers[i] = (worker_sums){TP_NEW(&scratch, frame_sum, frames), TP_NEW(&scratch, int64_t, frames)};
        TP_TRY_ALLOC(job.workers[i].sums && job.workers[i].flats);
    }
    TP_TRY(tp_parallel_for(view->context, tasks, tally_range, &job));

    for (unsigned i = 0; i < workers; i++) {
        for (size_t frame = 0; frame < frames; frame++) {
            tp_tally *tally = &draft->tallies.items[frame];
            *(of_divisors ? &tally->flat.divisor : &tally->flat.sum) += job.workers[i].flats[frame];
            *(of_divisors ? &tally->cum.divisor : &tally->cum.sum) += job.workers[i].sums[frame].cum;
            tally->reached |= job.workers[i].sums[frame].last_sample != 0;
        }
    }
    return NULL;
}

tp_error *tp_draft_tally_frames(tp_draft *draft)
{
    TP_TRY_ALLOC(tp_vec_reserve(&draft->tallies, draft->view->frames.count));
    for (uint32_t frame = 0; frame < draft->view->frames.count; frame++)
        draft->tallies.items[draft->tallies.count++] = (tp_tally){.frame = frame, .caller = TP_NONE};
    TP_TRY(tally_column(draft, false));
    return draft->view->query.mean ? tally_column(draft, true) : NULL;
}
