// SPDX-License-Identifier: Apache-2.0
// statistics.c - standard errors and intervals of changes in cost.
#include "analysis/compare/statistics.h"

#include <math.h>

#include "base/sort.h"
#include "base/vec.h"

enum { LEAST_FREEDOM_TO_FIT = 3 }; // fitting a slope uses one degree, and a single one bounds next to nothing

// About two standard errors of the median of variances, relative to it, for one degree of freedom in all.
static const double median_errors = 4;

// What one sample adds to the cost. A side that never saw the cost is judged by the other.
static double sample_weight(const tp_moments moments[2], const tp_side_scale sides[2], size_t side)
{
    if (moments[side].sum != 0)
        return moments[side].sampling_variance / fabs(moments[side].sum);
    size_t other = !side;
    if (moments[other].sum == 0 || sides[other].sample_weight == 0)
        return sides[side].sample_weight;
    double ratio = sides[side].sample_weight > 0 ? sides[side].sample_weight / sides[other].sample_weight : 1;
    return moments[other].sampling_variance / fabs(moments[other].sum) * ratio;
}

// The larger of two estimates: from each side's own count, and from the pooled count as if nothing had changed.
// The first alone trusts a count of zero, which misleads when the sides have unequal numbers of samples.
static double sampling_variance(const tp_moments moments[2], const tp_side_scale sides[2])
{
    double separate = 0, pooled = 0;
    for (size_t side = 0; side < 2; side++) {
        double runs = (double)sides[side].runs;
        separate += moments[side].sampling_variance / (runs * runs);
        pooled += fabs(moments[side].sum) / runs * sample_weight(moments, sides, !side) / (double)sides[!side].runs;
    }
    return fmax(separate, pooled);
}

// The sum of squared deviations from the side's mean.
static double spread_of(tp_moments moments, size_t runs)
{
    double spread = moments.sum_of_squares - moments.sum * moments.sum / (double)runs;
    return spread < 1e-15 * moments.sum_of_squares ? 0 : spread; // lost in rounding
}

// Likewise, for the deviations from the cost's mean share of each run's total.
static double spread_beside_total(tp_moments cost, tp_moments total, tp_total_kind kind)
{
    double share = total.sum != 0 ? cost.sum / total.sum : 0;
    double spread = cost.sum_of_squares - share * (2 * cost.sum_times_total[kind] - share * total.sum_of_squares);
    return spread < 1e-14 * cost.sum_of_squares ? 0 : spread;
}

double tp_sampling_error_of_change(const tp_side_scale sides[2], const tp_moments moments[2])
{
    return sqrt(sampling_variance(moments, sides));
}

double tp_deviation_of_runs(tp_moments cost, size_t runs)
{
    return runs > 1 ? sqrt(spread_of(cost, runs) / (double)(runs - 1)) : 0;
}

double tp_deviation_beside_rest(tp_moments cost, tp_moments total, tp_total_kind kind, size_t runs)
{
    if (runs == 1)
        return 0;
    double rest = total.sum != 0 ? 1 - cost.sum / total.sum : 0;
    return rest > 0 ? sqrt(spread_beside_total(cost, total, kind) / (double)(runs - 1)) / rest : INFINITY;
}

static size_t freedom_of_runs(const tp_side_scale sides[2])
{
    return sides[0].runs + sides[1].runs - 2;
}

// The variance of a change, as the spreads of the runs show it. Again the larger of two estimates: the pooled one
// lends a lone run the other side's variation, but would let many steady runs hide the variation of a few unsteady
// ones.
static double observed_variance(const double spreads[2], const tp_side_scale sides[2], double freedom)
{
    double separate = 0, pooled = 0;
    for (size_t side = 0; side < 2; side++) {
        double runs = (double)sides[side].runs;
        separate += runs > 1 ? spreads[side] / (runs - 1) / runs * (double)freedom_of_runs(sides) : 0;
        pooled += (spreads[0] + spreads[1]) / runs;
    }
    return fmax(separate, pooled) / freedom;
}

// Fits the cost to the total within each side. Returns the slope, and takes what that explains from the spreads.
static double follow_total(const tp_run_variation *variation, const tp_moments moments[2], double spreads[2])
{
    double joint[2], of_total[2];
    for (size_t side = 0; side < 2; side++) {
        size_t runs = variation->sides[side].runs;
        of_total[side] = spread_of(variation->total[side], runs);
        joint[side] = moments[side].sum_times_total[TP_FILTERED_TOTAL] -
                      moments[side].sum * variation->total[side].sum / (double)runs;
        if (spreads[side] == 0 || of_total[side] == 0)
            joint[side] = 0;
    }
    double slope = (joint[0] + joint[1]) / (of_total[0] + of_total[1]);
    for (size_t side = 0; side < 2; side++)
        spreads[side] = fmax(spreads[side] - slope * (2 * joint[side] - slope * of_total[side]), 0);
    return slope;
}

// With too few runs to fit a slope, a cost is taken to follow the total in proportion.
static double follow_total_in_proportion(const tp_run_variation *variation, const tp_moments moments[2],
                                         double spreads[2])
{
    for (size_t side = 0; side < 2; side++)
        spreads[side] = spread_beside_total(moments[side], variation->total[side], TP_FILTERED_TOTAL);
    double total = variation->total[0].sum + variation->total[1].sum;
    return total != 0 ? (moments[0].sum + moments[1].sum) / total : 0;
}

tp_run_variation tp_variation_of_runs(const tp_moments total[2], const tp_side_scale sides[2])
{
    tp_run_variation variation = {.sides = {sides[0], sides[1]},
                                  .total = {total[0], total[1]},
                                  .freedom = freedom_of_runs(sides),
                                  .scatter_costs = 1};
    if (variation.freedom == 0)
        return variation;
    double spreads[2] = {spread_of(total[0], sides[0].runs), spread_of(total[1], sides[1].runs)};
    double observed = observed_variance(spreads, sides, (double)variation.freedom),
           sampling = sampling_variance(total, sides);
    // Three or four runs may well agree by chance, so they never show that the machine was steady.
    variation.shared_error =
        sqrt(variation.freedom < LEAST_FREEDOM_TO_FIT ? fmax(observed, sampling) : fmax(observed - sampling, 0));
    return variation;
}

// What one cost's runs show, apart from the other costs.
typedef struct {
    double sampling, observed; // variances of its change; the second without what follows the total
    double size;               // that variance, if each run's standard deviation were its mean
    double freedom, slope;
} cost_variation;

static cost_variation variation_of(const tp_run_variation *variation, const tp_moments moments[2])
{
    const tp_side_scale *sides = variation->sides;
    bool is_fitted = variation->shared_error > 0 && variation->freedom >= LEAST_FREEDOM_TO_FIT;
    cost_variation result = {.sampling = sampling_variance(moments, sides),
                             .freedom = (double)(variation->freedom - is_fitted)};
    double spreads[2];
    for (size_t side = 0; side < 2; side++) {
        double runs = (double)sides[side].runs, mean = moments[side].sum / runs;
        spreads[side] = spread_of(moments[side], sides[side].runs);
        result.size += mean * mean / runs;
    }
    if (variation->shared_error > 0)
        result.slope = is_fitted ? follow_total(variation, moments, spreads)
                                 : follow_total_in_proportion(variation, moments, spreads);
    result.observed = observed_variance(spreads, sides, result.freedom);
    return result;
}

// One cost's variances, over its squared mean.
typedef struct {
    double observed, sampling, weight;
} weighted_scatter;

typedef TP_VEC(weighted_scatter) scatter_list;

static double excess_of(const weighted_scatter *cost, double sampling_factor)
{
    return cost->observed - sampling_factor * cost->sampling;
}

static int compare_scatters(const void *left, const void *right, void *sampling_factor)
{
    return TP_COMPARE(excess_of(left, *(double *)sampling_factor), excess_of(right, *(double *)sampling_factor));
}

// Weighted by cost. A median, so that one unsteady function does not widen the intervals of all.
static double median_excess(scatter_list *costs, double weight, double sampling_factor)
{
    tp_sort(costs->items, costs->count, sizeof *costs->items, compare_scatters, &sampling_factor);
    double below = 0, median = 0;
    for (size_t i = 0; i < costs->count && below < weight / 2; i++) {
        median = excess_of(&costs->items[i], sampling_factor);
        below += costs->items[i].weight;
    }
    return fmax(median, 0);
}

bool tp_variation_find_scatter(tp_run_variation *variation, tp_moments (*costs)[2], size_t count, size_t stride)
{
    TP_AUTO_FREE scatter_list scatters = {0};
    double weight = 0, squares = 0;
    for (size_t i = 0; i < count && variation->freedom > 0; i++) {
        cost_variation own = variation_of(variation, costs[i * stride]);
        double median_of_mean = pow(1 - 2 / (9 * own.freedom), 3); // of an observed variance (Wilson and Hilferty)
        if (own.size == 0)
            continue;
        weighted_scatter cost = {.observed = own.observed / median_of_mean / own.size,
                                 .sampling = own.sampling / own.size,
                                 .weight = sqrt(own.size)};
        if (!tp_vec_push(&scatters, cost))
            return false;
        weight += cost.weight;
        squares += own.size;
    }
    if (!scatters.count)
        return true;
    variation->scatter_costs = fmax(weight * weight / squares / 2, 1); // a median wastes about half of them
    variation->scatter = median_excess(&scatters, weight, 1);
    double by_chance = 1 + median_errors / sqrt((double)variation->freedom * variation->scatter_costs);
    variation->evident_scatter = median_excess(&scatters, weight, by_chance);
    return true;
}

tp_standard_error tp_standard_error_of_change(const tp_run_variation *variation, const tp_moments moments[2])
{
    if (variation->freedom == 0) {
        double sampling = tp_sampling_error_of_change(variation->sides, moments);
        return (tp_standard_error){.own = sampling, .freedom = INFINITY, .usual = sampling, .usual_freedom = INFINITY};
    }
    cost_variation own = variation_of(variation, moments);
    bool is_total = moments[0].sum == variation->total[0].sum && moments[1].sum == variation->total[1].sum;
    double usual = is_total ? 0 : variation->scatter * own.size;
    double variance = fmax(own.observed, own.sampling + usual), unusual = variance - own.sampling - usual;
    // Satterthwaite's formula, in which the sampling error counts as known. Few runs may agree by chance, so half
    // of the variance counts as uncertain.
    double uncertain = fmax(usual * usual / variation->scatter_costs + unusual * unusual,
                            variance * variance / 4 / variation->scatter_costs);
    // The total adds up the independent scatter of its parts.
    double evident = variation->evident_scatter * own.size / (is_total ? 2 * variation->scatter_costs : 1);
    return (tp_standard_error){.own = sqrt(variance),
                               .freedom = uncertain > 0 ? own.freedom * variance * variance / uncertain : INFINITY,
                               .shared = fabs(own.slope) * variation->shared_error,
                               .usual = sqrt(own.sampling + evident),
                               .usual_freedom = evident > 0 ? own.freedom * variation->scatter_costs *
                                                                  pow(1 + own.sampling / evident, 2)
                                                            : INFINITY};
}

// The chance of a magnitude above t: a finite series for whole degrees of freedom. 0 of them means the normal.
static double two_sided_tail(double t, unsigned freedom)
{
    if (freedom == 0)
        return erfc(t / M_SQRT2);
    unsigned odd = freedom % 2;
    double angle = atan(t / sqrt(freedom)), cosine = cos(angle), term = odd ? cosine : 1, sum = 0;
    for (unsigned power = odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return 1 - (odd ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum);
}

double tp_critical_value(tp_critical_values *values, double freedom)
{
    // Rounding down widens the interval.
    unsigned whole = freedom < 10 * TP_MOST_FREEDOM ? (unsigned)fmin(fmax(freedom + 1e-9, 1), TP_MOST_FREEDOM) : 0;
    if (values->known[whole] > 0)
        return values->known[whole];
    double low = 1e-3, high = 1e15;
    while (high > low * (1 + 1e-12)) {
        double middle = sqrt(low * high);
        *(two_sided_tail(middle, whole) > values->risk ? &low : &high) = middle;
    }
    return values->known[whole] = high;
}
