// SPDX-License-Identifier: Apache-2.0
// samples.h - turns the records of samples and of switches into samples of the profile.
#pragma once

#include "formats/perf/user_stack.h"
#include "formats/perf/waits.h"

// Start with the first three members set, and `tally` started.
typedef struct {
    tp_perf_events *events;
    tp_perf_tasks *tasks;
    tp_perf_user_stacks *user_stacks;
    tp_perf_tally tally;
    tp_perf_stack_check stack_check;

    size_t settled_events; // how many there were when the columns were laid out
    uint64_t strays;       // samples of no known event

    tp_perf_waits waits;
    enum { TP_PERF_NO_SWITCHES, TP_PERF_SWITCH_RECORDS, TP_PERF_SWITCH_TRACEPOINT } switches; // what times the waits
    uint32_t no_stack_plus_one; // the location of waits whose stacks were not recorded
    double wait_nanos, stackless_wait_nanos;
    bool shows_switch_counts; // the default sample type counts switches, for want of their times

    tp_map counter_by_key; // see count_group
    tp_u64_vec counter_totals;

    TP_VEC(struct tp_perf_unfinished) unfinished; // samples that wait for the user's part of their chains
    tp_map last_unfinished_by_cookie;
    tp_arena unfinished_memory;
} tp_perf_samples;

TP_MUST_USE tp_error *tp_perf_samples_add(tp_perf_samples *samples, const tp_perf_record *record);
TP_MUST_USE tp_error *tp_perf_samples_add_deferred_chain(tp_perf_samples *samples, const tp_perf_record *record);
TP_MUST_USE tp_error *tp_perf_samples_add_switch(tp_perf_samples *samples, const tp_perf_record *record);
// Takes in a FORK, COMM or EXIT record, after tp_perf_tasks_update has.
TP_MUST_USE tp_error *tp_perf_samples_follow_thread(tp_perf_samples *samples, const tp_perf_record *record);

// Ends the waits that still last, adds the samples that lack part of their chains, and names the columns for good.
// There must be an event.
TP_MUST_USE tp_error *tp_perf_samples_finish(tp_perf_samples *samples);
void tp_perf_samples_free(tp_perf_samples *samples);
