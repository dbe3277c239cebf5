// SPDX-License-Identifier: Apache-2.0
// drift.c - how much the machine's speed may differ between the sides, and how much growth that explains.
#include "analysis/compare/steps.h"

// On a shared host, one pair of short runs in a hundred differs by this much. Longer runs average the drift out.
static const double short_run_drift = 0.25, short_run_seconds = 10;
static const double usual_samples_per_second = 100;

// As fractions of a cost: a rest below the first says nothing of the machine, and one below the second has so few
// samples that their error counts, with this many standard errors.
static const double least_rest = 0.1, ample_rest = 0.25, small_rest_errors = 2;

// Of a mean run.
static double seconds_of_base(const tp_comparer *comparer)
{
    const tp_selection *selection = &comparer->view->selection;
    const tp_side_summary *side = &comparer->result->sides[TP_BEFORE];
    if (comparer->sampling.millisecond == 0)
        return side->duration_nanos > 0 ? side->duration_nanos / 1e9
                                        : side->samples / (double)side->runs / usual_samples_per_second;
    double total = 0;
    for (size_t i = 0; i < selection->run_count; i++)
        total += selection->runs[i].side == TP_BEFORE ? fabs(comparer->runs[i].total) : 0;
    double seconds = total / (double)side->runs / comparer->sampling.millisecond / 1000;
    // The waits of many threads add up to more than the time over which the machine's speed averages out.
    return comparer->sampling.waits != TP_NONE && side->duration_nanos > 0 ? fmin(seconds, side->duration_nanos / 1e9)
                                                                           : seconds;
}

void tp_compare_find_drift(tp_comparer *comparer)
{
    tp_comparison *result = comparer->result;
    const tp_view *view = comparer->view;
    bool depends_on_speed = result->sampling == TP_SAMPLED_EVENTS || result->sampling == TP_MEASURED_VALUES;
    if (comparer->options.knows_drift)
        result->drift = comparer->options.drift;
    else if (depends_on_speed && !view->query.normalize && !view->selection.base_is_rest)
        result->drift = short_run_drift / sqrt(fmax(seconds_of_base(comparer) / short_run_seconds, 1));
    result->drift *= sqrt((1 / (double)result->sides[TP_BEFORE].runs + 1 / (double)result->sides[TP_AFTER].runs) / 2);
}

double tp_growth_from_drift(double drift, tp_change whole, tp_change cost)
{
    double rest_before = whole.before - cost.before, rest_after = whole.after - cost.after;
    if (!(rest_before > 0) || rest_before < cost.before * least_rest)
        return INFINITY;
    if (rest_before < cost.before * ample_rest)
        rest_after += small_rest_errors * whole.margin * sqrt(rest_before / fabs(whole.before));
    double slowness = fmax(rest_after / rest_before, 1);
    return cost.before * (slowness * pow(fmin(slowness, 1 + drift), TP_DRIFT_EXPONENT - 1) - 1);
}
