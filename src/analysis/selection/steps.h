// SPDX-License-Identifier: Apache-2.0
// steps.h - the parts of tp_selection_choose and tp_selection_sum.
#pragma once

#include "analysis/selection.h"

// Sets the selection's threads from the query's list, once its inputs are chosen.
TP_MUST_USE tp_error *tp_selection_choose_threads(tp_selection *selection, const tp_profile *profile, const char *list,
                                                  tp_arena *arena);

// Sets the selection's runs, from events if it has a range or threads, and otherwise from subtotals.
TP_MUST_USE tp_error *tp_selection_make_runs(tp_selection *selection, const tp_context *context,
                                             const tp_profile *profile, tp_arena *arena);

// Multiplies a column of `rows`, which has a row for each sample, and rounds the products so that the errors cancel
// within the total and within each function. Rounding each to the nearest would turn a third of 1 into 0 every time.
TP_MUST_USE tp_error *tp_scale_column_evenly(const tp_profile *profile, int64_t *rows, size_t column, double factor);

static inline tp_error *tp_selection_overflow(void)
{
    return tp_error_new(TP_ERR_LIMIT, "the chosen samples add up to more than 64 bits hold");
}
