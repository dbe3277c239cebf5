// SPDX-License-Identifier: Apache-2.0
// drift.c - how much the machine's speed may differ between two lone runs, which do not measure that themselves.
#include "analysis/compare/steps.h"
#include "profile/units.h"

// On a shared host, one pair of short runs in a hundred differs by this much. Longer runs average the drift out.
static const double short_run_drift = 0.25, short_run_seconds = 10;
static const double usual_samples_per_second = 100;

static double seconds_of_base(const tp_comparer *comparer)
{
    const tp_view *view = comparer->view;
    const tp_compared_run *run = &comparer->runs[view->selection.runs[0].side == TP_BEFORE ? 0 : 1];
    const tp_side_summary *side = &comparer->result->sides[TP_BEFORE];
    const char *unused;
    if (tp_units_compatible(view->unit, "seconds"))
        return fabs(run->total) * tp_unit_scale(1, view->unit, "seconds", &unused);
    return side->duration_nanos > 0 ? side->duration_nanos / 1e9 : side->samples / usual_samples_per_second;
}

void tp_compare_allow_for_drift(tp_comparer *comparer)
{
    tp_comparison *result = comparer->result;
    if (!tp_comparison_has_lone_runs(result))
        return;
    double usual = short_run_drift / sqrt(fmax(seconds_of_base(comparer) / short_run_seconds, 1));
    if (comparer->options.knows_drift)
        result->drift = comparer->options.drift;
    else if (result->sampling == TP_SAMPLED_EVENTS && !comparer->view->query.normalize)
        result->drift = usual;
}
