// SPDX-License-Identifier: Apache-2.0
// tally.h - sums perf's samples into the profile, and keeps track of their times.
// Start with (tp_perf_tally){.builder = b, .wants_shares = w}.
#pragma once

#include "formats/perf/naming.h"

typedef struct {
    tp_builder *builder;
    bool wants_shares;
    uint64_t wall_clock; // added to a sample's time, it gives the time of day; 0 if that is unknown
    tp_u32_vec stack;    // of the next sample, leaf first
    tp_i64_vec values;   // of the next sample
    uint64_t first_time, last_time;
} tp_perf_tally;

// Names the columns, as tp_perf_name_columns does. The number of events must not change once there are samples.
TP_MUST_USE tp_error *tp_perf_tally_set_events(tp_perf_tally *tally, const tp_str *events, size_t count);

// Counts the next sample for an event, by its place among those that were set.
TP_MUST_USE tp_error *tp_perf_tally_count(tp_perf_tally *tally, size_t event, uint64_t period);

// Adds the next sample to the profile, and empties it. A time of 0 is none.
TP_MUST_USE tp_error *tp_perf_tally_add(tp_perf_tally *tally, uint32_t labels, uint64_t time);

// Sets the profile's time and duration.
void tp_perf_tally_finish(const tp_perf_tally *tally);
void tp_perf_tally_free(tp_perf_tally *tally);
