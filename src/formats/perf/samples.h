// SPDX-License-Identifier: Apache-2.0
// samples.h - turns the sample records of perf.data into samples of the profile.
#pragma once

#include "formats/perf/tally.h"
#include "formats/perf/user_stack.h"

// Start with the first four members set, and `tally` started.
typedef struct {
    tp_perf_events *events;
    tp_perf_tasks *tasks;
    tp_perf_user_stacks *user_stacks;
    tp_perf_tally tally;

    size_t settled_events; // how many there were when the columns were laid out
    uint64_t strays;       // samples of no known event

    tp_map counter_by_key; // see count_group
    tp_u64_vec counter_totals;

    TP_VEC(struct tp_perf_unfinished) unfinished; // samples that wait for the user's part of their chains
    tp_map last_unfinished_by_cookie;
    tp_arena unfinished_memory;
} tp_perf_samples;

TP_MUST_USE tp_error *tp_perf_samples_add(tp_perf_samples *samples, const tp_perf_record *record);
TP_MUST_USE tp_error *tp_perf_samples_add_deferred_chain(tp_perf_samples *samples, const tp_perf_record *record);

// Adds the samples that still wait, and names the columns for good. There must be an event.
TP_MUST_USE tp_error *tp_perf_samples_finish(tp_perf_samples *samples);
void tp_perf_samples_free(tp_perf_samples *samples);
