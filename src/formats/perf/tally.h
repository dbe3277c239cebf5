// SPDX-License-Identifier: Apache-2.0
// tally.h - sums perf's samples into the profile, and adds the profile's events.
// Start with (tp_perf_tally){.builder = b}, and lay out `columns`. Then for each sample fill `stack`, count what it
// adds, and call tp_perf_tally_add.
#pragma once

#include "formats/perf/columns.h"

// Samples are summed some at a time, so that the waits for memory overlap.
#define TP_PERF_BATCH 32

// What a sample adds through one kind of event.
typedef struct {
    int64_t value;
    uint32_t kind;
} tp_perf_amount;

// Whose a sample is, and when it was taken.
typedef struct {
    uint64_t time;        // 0 if it is unknown; for a wait, its start
    uint32_t labels;      // of the thread, or TP_NONE
    uint32_t thread, cpu; // or TP_NONE
} tp_perf_occasion;

typedef struct {
    uint64_t hash;
    tp_perf_occasion occasion;
    size_t depth, amount_count;
} tp_perf_batched_sample;

typedef struct {
    tp_builder *builder;
    tp_perf_columns columns;
    uint64_t wall_clock;           // added to a sample's time, it gives the time of day; 0 if that is unknown
    uint64_t start_time, end_time; // of the recording; see tp_perf_tally_note_time

    // The next sample.
    tp_u32_vec stack; // leaf first
    TP_VEC(tp_perf_amount) amounts;

    tp_map label_sets_with_cpu, label_sets_with_kind;
    tp_perf_batched_sample batch[TP_PERF_BATCH];
    size_t batch_size;
    tp_u32_vec batch_frames;
    TP_VEC(tp_perf_amount) batch_amounts;
    tp_i64_vec values;
} tp_perf_tally;

// Counts the next sample for a perf event, by its place among those of the columns.
TP_MUST_USE tp_error *tp_perf_tally_count(tp_perf_tally *tally, size_t event, uint64_t period);
// Adds nanoseconds to the next sample, through the columns' blocked_kind, runnable_kind or running_kind.
TP_MUST_USE tp_error *tp_perf_tally_count_time(tp_perf_tally *tally, uint32_t kind, uint64_t nanos);

// Takes the next sample, which must have been counted, and clears it. It gains the labels cpu, core and state, where
// they apply.
TP_MUST_USE tp_error *tp_perf_tally_add(tp_perf_tally *tally, tp_perf_occasion occasion);

// Forgets the next sample.
static inline void tp_perf_tally_clear(tp_perf_tally *tally)
{
    tally->stack.count = tally->amounts.count = 0;
}

// perf record --off-cpu gives its sums the last times there are, so that they are sorted last.
static inline bool tp_perf_is_time(uint64_t time)
{
    return time && time <= INT64_MAX;
}

// Says that the recording was under way at this time.
static inline void tp_perf_tally_note_time(tp_perf_tally *tally, uint64_t time)
{
    if (!tp_perf_is_time(time))
        return;
    tally->start_time = tally->start_time && tally->start_time < time ? tally->start_time : time;
    tally->end_time = tally->end_time > time ? tally->end_time : time;
}

// Completes the profile's samples, and sets its time, its duration and its input's clock. `host` may be empty.
TP_MUST_USE tp_error *tp_perf_tally_finish(tp_perf_tally *tally, tp_str host);
void tp_perf_tally_free(tp_perf_tally *tally);
