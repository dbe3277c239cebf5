// SPDX-License-Identifier: Apache-2.0
// columns.h - the sample types of a profile from perf, and the kinds of event that add to them.
// Each perf event has two columns. Two more follow for each event that a hybrid CPU counts once for every kind of
// core, and hold the sums. The last are off_cpu and wall, if the recording times its waits.
#pragma once

#include "formats/perf/naming.h"

// The members named kind are indexes into the profile's event_kinds, or TP_NONE.
typedef struct {
    uint32_t kind;
    uint32_t sum_kind;       // adds to the columns of all kinds of core
    uint32_t sum_of;         // the first perf event of that sum, or TP_NONE
    tp_string_id core;       // the kind of core, such as cpu_atom, if there is a sum
    bool takes_running_time; // it is no clock, so its samples add the thread's time on a CPU to wall
} tp_perf_event_columns;

typedef enum {
    TP_PERF_WAITS_UNTIMED,
    TP_PERF_WAITS_SAMPLED,  // by perf record --off-cpu
    TP_PERF_WAITS_SWITCHED, // by each switch off and onto a CPU, which also times the running
} tp_perf_wait_timing;

// Zeroed columns are empty.
typedef struct {
    TP_VEC(tp_perf_event_columns) events;
    uint32_t off_cpu, wall; // or TP_NONE
    uint32_t blocked_kind, runnable_kind, running_kind;
} tp_perf_columns;

// Sets the profile's sample types and kinds of event, for at least one perf event named as perf names it.
TP_MUST_USE tp_error *tp_perf_columns_lay_out(tp_perf_columns *columns, tp_builder *builder, const tp_str *events,
                                              size_t count, tp_perf_wait_timing timing);
// Gives the same events the names that they have turned out to have.
TP_MUST_USE tp_error *tp_perf_columns_rename(const tp_perf_columns *columns, tp_builder *builder, const tp_str *events);

// Makes the first event that has samples the default, or off_cpu in place of one that counts switches or waits.
// Returns that event.
size_t tp_perf_columns_choose_default(const tp_perf_columns *columns, tp_profile *profile, const tp_str *events);

void tp_perf_columns_free(tp_perf_columns *columns);
