// SPDX-License-Identifier: Apache-2.0
// cost_bars.h - a profile's cost as a row of bars, over time or by input.
#pragma once

#include "analysis/view.h"

typedef struct {
    double all, shown; // the magnitude of all costs, and of those on the query's threads that pass its filters
} tp_cost_bar;

typedef struct {
    uint64_t step; // nanoseconds in a bar; 0 if each bar is an input
    size_t count;
    tp_cost_bar *items;
} tp_cost_bars;

// If some chosen input has times, at most `most_bars` of equal length over the chosen inputs, whatever the query's
// range of time. Otherwise a bar for each input, chosen or not.
TP_MUST_USE tp_error *tp_cost_bars_build(const tp_context *context, const tp_profile *profile, const tp_query *query,
                                         size_t most_bars, tp_arena *arena, tp_cost_bars *bars);
