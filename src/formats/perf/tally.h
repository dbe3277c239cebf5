// SPDX-License-Identifier: Apache-2.0
// tally.h - sums perf's samples into the profile, and keeps track of their times.
// Start with (tp_perf_tally){.builder = b, .wants_shares = w}.
#pragma once

#include "formats/perf/naming.h"

// Samples are summed some at a time, so that the waits for memory overlap.
#define TP_PERF_BATCH 32

typedef struct {
    uint64_t hash;
    int64_t time_nanos;
    size_t depth;
    uint32_t labels;
} tp_perf_batched_sample;

typedef struct {
    tp_builder *builder;
    bool wants_shares;
    uint64_t wall_clock; // added to a sample's time, it gives the time of day; 0 if that is unknown
    tp_u32_vec stack;    // of the next sample, leaf first
    tp_i64_vec values;   // of the next sample
    uint64_t first_time, last_time;

    tp_perf_batched_sample batch[TP_PERF_BATCH];
    size_t batch_size;
    tp_u32_vec batch_frames;
    tp_i64_vec batch_values;
} tp_perf_tally;

// Names the columns, as tp_perf_name_columns does. The number of events must not change once there are samples.
TP_MUST_USE tp_error *tp_perf_tally_set_events(tp_perf_tally *tally, const tp_str *events, size_t count);

// Counts the next sample for an event, by its place among those that were set.
TP_MUST_USE tp_error *tp_perf_tally_count(tp_perf_tally *tally, size_t event, uint64_t period);

// Takes the next sample, and clears it. A time of 0 is none.
TP_MUST_USE tp_error *tp_perf_tally_add(tp_perf_tally *tally, uint32_t labels, uint64_t time);

// Forgets the next sample.
void tp_perf_tally_clear(tp_perf_tally *tally);

// Completes the profile's samples, and sets its time and duration.
TP_MUST_USE tp_error *tp_perf_tally_finish(tp_perf_tally *tally);
void tp_perf_tally_free(tp_perf_tally *tally);
