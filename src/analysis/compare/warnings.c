// SPDX-License-Identifier: Apache-2.0
// warnings.c - tells what makes a comparison less sure than its intervals say.
#include <inttypes.h>

#include "analysis/compare.h"

enum { ENOUGH_RUNS = 5 };

// Durations that differ by less than this pass without a warning.
static const double duration_tolerance = 0.1;

static void warn_of_unequal_sides(const tp_comparison *comparison, const tp_view *view)
{
    const tp_query *query = &view->query;
    tp_side_summary before = comparison->sides[TP_BEFORE], after = comparison->sides[TP_AFTER];
    bool is_rescaled = query->normalize || query->per_second || *query->per;
    double shorter = fmin(before.duration_nanos, after.duration_nanos);
    if (!is_rescaled && shorter > 0 &&
        fabs(after.duration_nanos - before.duration_nanos) > duration_tolerance * shorter)
        tp_warn(view->context,
                "the durations differ: %.4gs before and %.4gs after. Unless both sides did the same work, use "
                "-per_second, -per=OLD:NEW or -normalize",
                before.duration_nanos / 1e9, after.duration_nanos / 1e9);
    if (before.period != after.period)
        tp_warn(view->context,
                "the sampling rates differ: the period is %" PRId64 " before and %" PRId64
                " after. Time and bytes still compare, but counts of samples need -normalize",
                before.period, after.period);
    else if (before.has_mixed_periods || after.has_mixed_periods)
        tp_warn(view->context, "the sampling rates differ among the runs of one side");
    tp_change total = comparison->total;
    if (total.before == 0 || total.after == 0)
        tp_warn(view->context, "%s samples to compare",
                total.before != 0  ? "the new side has no"
                : total.after != 0 ? "the base has no"
                                   : "neither side has");
}

tp_error *tp_comparison_warn(tp_comparison *comparison, const tp_view *view)
{
    warn_of_unequal_sides(comparison, view);
    if (!tp_comparison_has_lone_runs(comparison) &&
        comparison->sides[TP_BEFORE].runs + comparison->sides[TP_AFTER].runs < ENOUGH_RUNS)
        tp_warn(view->context, "so few runs tell their variation poorly, and noise may pass for a change. "
                               "Give three a side, or better five");
    return NULL;
}
