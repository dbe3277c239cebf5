// SPDX-License-Identifier: Apache-2.0
// margins.c - gives every change its interval.
// With a few runs, Student's t alone makes intervals so wide that a doubling lies within them. So a margin is at most
// what the gate would allow two lone runs, unless the runs themselves lie further apart than that.
#include "analysis/compare/margins.h"

enum { FEW_DEGREES_OF_FREEDOM = 2, LEAST_USUAL_FREEDOM = 15 };

static const double rescaling_error = 1e-9; // relative, at most, in a sum of ten million values
// A change must exceed the sum of the sides' standard deviations: once with three or four runs, else this many times.
static const double deviations_apart = 1.5;
// The scatter of its parts adds at most this fraction to the total's margin, since few runs may overstate it greatly.
static const double most_total_scatter = 0.1;

typedef struct {
    tp_comparison *result;
    const tp_cost_moments *all;
    tp_run_variation variation;
    tp_change totals[TP_TOTAL_KINDS]; // each margin is the standard error of sampling
    tp_critical_values reach;         // for one cost's own error
    double shared_reach;
} margin_setter;

static tp_change *change_of(const margin_setter *self, uint32_t cost)
{
    return cost == self->all->total ? &self->result->total
                                    : &self->result->entries.items[cost / TP_COST_KINDS].costs[cost % TP_COST_KINDS];
}

// Whether the cost adds a chance of a false alarm. It adds none if it is too small ever to stand out (Tarone's rule),
// or if it repeats the entry's previous cost.
static bool is_a_test(const margin_setter *self, uint32_t cost, double least_margin)
{
    const tp_change *change = change_of(self, cost);
    bool repeats = cost % TP_COST_KINDS && change->before == change[-1].before && change->after == change[-1].after;
    return !repeats && fabs(change->before) + fabs(change->after) > least_margin;
}

static tp_change means_of(const tp_side_scale sides[2], const tp_moments moments[2])
{
    return (tp_change){.before = moments[TP_BEFORE].sum / (double)sides[TP_BEFORE].runs,
                       .after = moments[TP_AFTER].sum / (double)sides[TP_AFTER].runs};
}

// Sums of rescaled values are rounded at every step, which alone must not show as a change.
static tp_change without_rounding(const tp_query *query, tp_change change)
{
    bool is_rescaled = query->normalize || query->per_second || *query->per;
    if (is_rescaled && fabs(tp_change_amount(change)) <= rescaling_error * fabs(change.before))
        change.after = change.before;
    return change;
}

static tp_change reversed(tp_change change)
{
    return (tp_change){.before = change.after, .after = change.before, .margin = change.margin};
}

static double required_distance(const margin_setter *self, double deviations)
{
    return deviations * (self->variation.freedom <= FEW_DEGREES_OF_FREEDOM ? 1 : deviations_apart);
}

// Allows for as much drift as there may be.
static double margin_with_drift(const margin_setter *self, uint32_t cost, double usual_margin)
{
    tp_change change = *change_of(self, cost);
    double drift = self->result->drift * fmin(fabs(change.before), fabs(change.after)), deviations = 0;
    for (size_t side = 0; side < 2; side++)
        deviations += tp_deviation_of_runs(self->all->costs[cost][side], self->variation.sides[side].runs);
    double allowed =
        cost == self->all->total ? fmax(drift, usual_margin) : hypot(TP_DRIFT_EXPONENT * drift, usual_margin);
    return fmax(allowed, required_distance(self, deviations));
}

// Allows for the drift that the rest of a total shows.
static double margin_beside_rest(const margin_setter *self, uint32_t cost, double usual_margin, tp_total_kind kind)
{
    const tp_moments *total = kind == TP_FILTERED_TOTAL ? self->variation.total : self->all->unfiltered;
    tp_change change = *change_of(self, cost), whole = self->totals[kind];
    double deviations = 0;
    for (size_t side = 0; side < 2; side++)
        deviations +=
            tp_deviation_beside_rest(self->all->costs[cost][side], total[side], kind, self->variation.sides[side].runs);
    bool grew = tp_change_amount(change) > 0;
    return tp_growth_from_drift(self->result->drift, grew ? whole : reversed(whole), grew ? change : reversed(change)) +
           fmax(usual_margin, required_distance(self, deviations));
}

static double margin_of(margin_setter *self, uint32_t cost)
{
    tp_standard_error error = tp_standard_error_of_change(&self->variation, self->all->costs[cost]);
    double margin =
        hypot(error.own * tp_critical_value(&self->reach, error.freedom), error.shared * self->shared_reach);
    if (self->variation.freedom == 0)
        return margin;
    double usual_margin = error.usual * tp_critical_value(&self->reach, fmax(error.usual_freedom, LEAST_USUAL_FREEDOM));
    double size = fabs(tp_change_amount(*change_of(self, cost)));
    if (cost == self->all->total)
        usual_margin = fmin(usual_margin, self->result->total_sampling_margin +
                                              most_total_scatter * fabs(self->result->total.before));
    margin = fmin(margin, margin_with_drift(self, cost, usual_margin));
    // The rest tells whether a change is real, but not how large it is, so it narrows no interval that holds zero.
    for (tp_total_kind kind = 0; kind < TP_TOTAL_KINDS && size <= margin && size > usual_margin; kind++) {
        double beside_rest = margin_beside_rest(self, cost, usual_margin, kind);
        margin = beside_rest < size ? beside_rest : margin;
    }
    return margin;
}

static void set_totals(margin_setter *self)
{
    const tp_moments *totals[] = {
        [TP_FILTERED_TOTAL] = self->variation.total, [TP_UNFILTERED_TOTAL] = self->all->unfiltered};
    for (size_t kind = 0; kind < TP_TOTAL_KINDS; kind++) {
        self->totals[kind] = means_of(self->variation.sides, totals[kind]);
        self->totals[kind].margin = tp_sampling_error_of_change(self->variation.sides, totals[kind]);
    }
    self->result->unfiltered = self->totals[TP_UNFILTERED_TOTAL];
    self->result->total_sampling_error = self->totals[TP_FILTERED_TOTAL].margin;
    self->result->total_sampling_margin =
        self->result->total_sampling_error * tp_critical_value(&self->reach, INFINITY);
}

tp_error *tp_compare_set_margins(tp_comparer *comparer, const tp_cost_moments *moments)
{
    tp_comparison *result = comparer->result;
    tp_side_scale sides[2];
    for (size_t side = 0; side < 2; side++) {
        tp_moments all = moments->unfiltered[side];
        sides[side] = (tp_side_scale){result->sides[side].runs, all.sum > 0 ? all.sampling_variance / all.sum : 0};
    }
    margin_setter self = {
        .result = result, .all = moments, .variation = tp_variation_of_runs(moments->costs[moments->total], sides)};
    TP_TRY_ALLOC(
        tp_variation_find_scatter(&self.variation, moments->costs + TP_COST_OWN, result->entries.count, TP_COST_KINDS));
    double least_reach = tp_critical_value(&(tp_critical_values){.risk = 1 - TP_CONFIDENCE}, INFINITY);
    for (uint32_t cost = 0; cost <= moments->total; cost++) {
        *change_of(&self, cost) = without_rounding(&comparer->view->query, means_of(sides, moments->costs[cost]));
        tp_standard_error error = tp_standard_error_of_change(&self.variation, moments->costs[cost]);
        result->tests += is_a_test(&self, cost, least_reach * error.usual);
    }
    // The shared error is one draw for all costs, so it takes half of the risk once. They divide the rest (Bonferroni).
    double risk = (1 - TP_CONFIDENCE) / (self.variation.shared_error > 0 ? 2 : 1);
    self.shared_reach = tp_critical_value(&(tp_critical_values){.risk = risk}, (double)self.variation.freedom);
    self.reach.risk = risk / fmax((double)result->tests, 1);
    set_totals(&self);
    for (uint32_t cost = 0; cost <= moments->total; cost++)
        change_of(&self, cost)->margin = margin_of(&self, cost);
    return NULL;
}
