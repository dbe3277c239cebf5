// SPDX-License-Identifier: Apache-2.0
// margins.h - turns the sums over all runs into changes with intervals.
#pragma once

#include "analysis/compare/statistics.h"
#include "analysis/compare/steps.h"

typedef struct {
    tp_moments (*costs)[2]; // by cost, then side. Each entry has TP_COST_KINDS costs.
    uint32_t total;         // the number of the total, which follows the entries' costs
    tp_moments unfiltered[2];
} tp_cost_moments;

// Fills in the costs of all entries, the totals and the number of tests.
TP_MUST_USE tp_error *tp_compare_set_margins(tp_comparer *comparer, const tp_cost_moments *moments);
