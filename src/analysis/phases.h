// SPDX-License-Identifier: Apache-2.0
// phases.h - cuts a recording into stretches that differ from their neighbours: in which functions have the cost, or
// severalfold in how much cost there is. Work that alternates many times is one phase.
// docs/statistics.md has the rules.
#pragma once

#include "analysis/owners.h"

#define TP_MOST_PHASES 12
#define TP_PHASE_LEADERS 3

typedef struct {
    tp_time_range range;                 // as -time counts; its ends are round numbers
    double cost;                         // in the view's column
    tp_ranked leaders[TP_PHASE_LEADERS]; // the tasks with most of it: see tp_find_tasks
    size_t leader_count;
    bool is_idle;  // it has too little work to have leaders
    double excess; // the part of the cost that its tasks would not have at their rates in the rest of the recording
    // In a lull, the task whose blocked time most exceeds its rate in the rest, with that excess; else TP_NONE.
    tp_ranked wait;
} tp_phase;

typedef struct {
    tp_phase items[TP_MOST_PHASES]; // in order of time, without gaps
    size_t count;                   // 0 if the view's column has no times
    uint64_t step_nanos;            // every range starts and ends at a multiple of this, but for the view's own ends
} tp_phases;

TP_MUST_USE tp_error *tp_find_phases(const tp_owners *owners, tp_phases *phases);
