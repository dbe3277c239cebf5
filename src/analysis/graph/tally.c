// SPDX-License-Identifier: Apache-2.0
// tally.c - sums the flat and cumulative cost of every frame: the main loop of most reports.
#include "analysis/graph/builder.h"
#include "base/parallel.h"
#include "base/sort.h"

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

// Stacks are read some dozens at a time. One by one, each step would wait for its own cache misses.
enum { BATCH_SAMPLES = 32 };

typedef struct {
    struct {
        uint64_t stamp;
        int64_t value;
        size_t end; // of its rows
    } samples[BATCH_SAMPLES];
    size_t count;
    tp_u32_vec rows, scratch;
} batch;

static void batch_free(batch *stacks)
{
    tp_vec_free(&stacks->rows);
    tp_vec_free(&stacks->scratch);
}

static tp_error *fetch_batch(const tally_job *job, size_t first, size_t end, batch *stacks)
{
    const tp_view *view = job->view;
    stacks->count = stacks->rows.count = 0;
    for (size_t i = first; i < end; i++) {
        tp_view_sample sample = tp_view_sample_at(view, i);
        tp_weight weight = tp_view_weight(view, sample);
        if (tp_weight_is_zero(weight) || sample.depth == 0)
            continue;
        const uint32_t *stack = tp_view_whole_stack(view, sample, &stacks->scratch);
        TP_TRY_ALLOC(stack && tp_vec_reserve(&stacks->rows, sample.depth));
        const uint32_t *table = view->stacks.rows.items + tp_view_first_row(view, sample);
        uint32_t *restrict rows = stacks->rows.items + stacks->rows.count;
        for (size_t j = 0; j < sample.depth; j++)
            rows[j] = table[stack[j]];
        stacks->rows.count += sample.depth;
        stacks->samples[stacks->count].stamp = i + 1;
        stacks->samples[stacks->count].value = job->of_divisors ? weight.divisor : weight.sum;
        stacks->samples[stacks->count++].end = stacks->rows.count;
    }
    return NULL;
}

static inline void add_once(frame_sum *sum, uint64_t stamp, int64_t value)
{
    sum->cum += value & -(int64_t)(sum->last_sample != stamp); // a branch would be mispredicted
    sum->last_sample = stamp;
}

static void add_cumulative(const batch *stacks, tp_stack_table table, frame_sum *sums)
{
    const uint32_t *rows = stacks->rows.items;
    for (size_t i = 0, at = 0; i < stacks->count; i++) {
        uint64_t stamp = stacks->samples[i].stamp;
        int64_t value = stacks->samples[i].value;
        for (size_t end = stacks->samples[i].end; at < end; at++) {
            if (__builtin_expect(rows[at] < TP_ROW_EMPTY, 1)) {
                add_once(&sums[tp_ref_frame(rows[at])], stamp, value);
                continue;
            }
            size_t count;
            const uint32_t *references = tp_row_entries(&table, &rows[at], &count);
            for (size_t j = 0; j < count; j++)
                add_once(&sums[tp_ref_frame(references[j])], stamp, value);
        }
    }
}

static void add_flat(const batch *stacks, const tp_stack_table *table, int64_t *flats)
{
    const uint32_t *rows = stacks->rows.items;
    for (size_t i = 0, at = 0; i < stacks->count; at = stacks->samples[i++].end) {
        while (at < stacks->samples[i].end && rows[at] == TP_ROW_EMPTY)
            at++;
        size_t count;
        if (at < stacks->samples[i].end)
            flats[tp_ref_frame(*tp_row_entries(table, &rows[at], &count))] += stacks->samples[i].value;
    }
}

static tp_error *tally_range(void *data, size_t task, unsigned worker)
{
    const tally_job *job = data;
    TP_CLEANUP(batch_free) batch stacks = {0};
    size_t end = tp_sample_task_end(task, job->view->sample_count);
    for (size_t first = task * TP_SAMPLES_PER_TASK; first < end; first += BATCH_SAMPLES) {
        TP_TRY(fetch_batch(job, first, TP_MIN(first + BATCH_SAMPLES, end), &stacks));
        add_cumulative(&stacks, job->view->stacks, job->workers[worker].sums);
        add_flat(&stacks, &job->view->stacks, job->workers[worker].flats);
    }
    return NULL;
}

static tp_error *tally_column(tp_graph_builder *builder, bool of_divisors)
{
    const tp_view *view = builder->view;
    size_t tasks = tp_sample_task_count(view->sample_count), frames = view->frames.count;
    unsigned workers = tp_worker_count(view->context, tasks);
    TP_AUTO_ARENA scratch = {0};
    tally_job job = {.view = view, .of_divisors = of_divisors, .workers = TP_NEW(&scratch, worker_sums, workers)};
    TP_TRY_ALLOC(job.workers);
    for (unsigned i = 0; i < workers; i++) {
        job.workers[i] = (worker_sums){TP_NEW(&scratch, frame_sum, frames), TP_NEW(&scratch, int64_t, frames)};
        TP_TRY_ALLOC(job.workers[i].sums && job.workers[i].flats);
    }
    TP_TRY(tp_parallel_for(view->context, tasks, tally_range, &job));

    for (unsigned i = 0; i < workers; i++) {
        for (size_t frame = 0; frame < frames; frame++) {
            tp_tally *tally = &builder->tallies.items[frame];
            *(of_divisors ? &tally->flat.divisor : &tally->flat.sum) += job.workers[i].flats[frame];
            *(of_divisors ? &tally->cum.divisor : &tally->cum.sum) += job.workers[i].sums[frame].cum;
            tally->reached |= job.workers[i].sums[frame].last_sample != 0;
        }
    }
    return NULL;
}

tp_error *tp_graph_tally_frames(tp_graph_builder *builder)
{
    TP_TRY_ALLOC(tp_vec_reserve(&builder->tallies, builder->view->frames.count));
    for (uint32_t frame = 0; frame < builder->view->frames.count; frame++)
        builder->tallies.items[builder->tallies.count++] = (tp_tally){.frame = frame, .caller = TP_NONE};
    TP_TRY(tally_column(builder, false));
    return builder->view->query.mean ? tally_column(builder, true) : NULL;
}
