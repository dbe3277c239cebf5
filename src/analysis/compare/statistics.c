// SPDX-License-Identifier: Apache-2.0
// statistics.c - standard errors and intervals of changes in cost.
#include "analysis/compare/statistics.h"

#include <math.h>

#include "base/sort.h"
#include "base/vec.h"

enum { LEAST_FREEDOM_TO_FIT = 3 }; // fitting a slope uses one degree, and a single one bounds next to nothing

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

static size_t freedom_of_runs(const tp_side_scale sides[2])
{
    return sides[0].runs + sides[1].runs - 2;
}

// The variance of a change, as the spreads of the runs show it. Again the larger of two estimates: the pooled one
// lends a lone run the other side's variation, but would let many calm runs vouch for a few wild ones.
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
static double follow_total(const tp_noise *noise, const tp_moments moments[2], double spreads[2])
{
    double joint[2], of_total[2];
    for (size_t side = 0; side < 2; side++) {
        size_t runs = noise->sides[side].runs;
        of_total[side] = spread_of(noise->total[side], runs);
        joint[side] = moments[side].sum_times_total - moments[side].sum * noise->total[side].sum / (double)runs;
        if (spreads[side] == 0 || of_total[side] == 0)
            joint[side] = 0;
    }
    double slope = (joint[0] + joint[1]) / (of_total[0] + of_total[1]);
    for (size_t side = 0; side < 2; side++)
        spreads[side] = fmax(spreads[side] - slope * (2 * joint[side] - slope * of_total[side]), 0);
    return slope;
}

tp_noise tp_noise_of_runs(const tp_moments total[2], const tp_side_scale sides[2])
{
    tp_noise noise = {{sides[0], sides[1]}, {total[0], total[1]}, freedom_of_runs(sides), .witnesses = 1};
    if (noise.freedom >= LEAST_FREEDOM_TO_FIT) {
        double spreads[2] = {spread_of(total[0], sides[0].runs), spread_of(total[1], sides[1].runs)};
        double excess = observed_variance(spreads, sides, (double)noise.freedom) - sampling_variance(total, sides);
        noise.shared_error = sqrt(fmax(excess, 0));
    }
    return noise;
}

// What one cost's runs show, apart from the other costs.
typedef struct {
    double sampling, observed; // variances of its change; the second without what follows the total
    double size;               // that variance, if each run's standard deviation were its mean
    double freedom, slope;
} variation;

static variation variation_of(const tp_noise *noise, const tp_moments moments[2])
{
    const tp_side_scale *sides = noise->sides;
    bool is_fitted = noise->shared_error > 0;
    variation result = {.sampling = sampling_variance(moments, sides), .freedom = (double)(noise->freedom - is_fitted)};
    double spreads[2];
    for (size_t side = 0; side < 2; side++) {
        double runs = (double)sides[side].runs, mean = moments[side].sum / runs;
        spreads[side] = spread_of(moments[side], sides[side].runs);
        result.size += mean * mean / runs;
    }
    result.slope = is_fitted ? follow_total(noise, moments, spreads) : 0;
    result.observed = observed_variance(spreads, sides, result.freedom);
    return result;
}

typedef struct {
    double scatter, weight;
} vote;

static int compare_votes(const void *left, const void *right, void *unused)
{
    (void)unused;
    return TP_COMPARE(((const vote *)left)->scatter, ((const vote *)right)->scatter);
}

// A median weighted by cost, so that one wild function does not widen the intervals of all.
bool tp_noise_find_scatter(tp_noise *noise, tp_moments (*costs)[2], size_t count, size_t stride)
{
    TP_AUTO_FREE TP_VEC(vote) votes = {0};
    double weight = 0, squares = 0;
    for (size_t i = 0; i < count && noise->freedom > 0; i++) {
        variation own = variation_of(noise, costs[i * stride]);
        double median_of_mean = pow(1 - 2 / (9 * own.freedom), 3); // of an observed variance (Wilson and Hilferty)
        if (own.size == 0)
            continue;
        if (!tp_vec_push(&votes, ((vote){(own.observed / median_of_mean - own.sampling) / own.size, sqrt(own.size)})))
            return false;
        weight += sqrt(own.size);
        squares += own.size;
    }
    tp_sort(votes.items, votes.count, sizeof(vote), compare_votes, NULL);
    double below = 0;
    for (size_t i = 0; i < votes.count && below < weight / 2; i++) {
        noise->scatter = fmax(votes.items[i].scatter, 0);
        below += votes.items[i].weight;
    }
    if (votes.count)
        noise->witnesses = fmax(weight * weight / squares / 2, 1); // a median wastes about half of them
    return true;
}

tp_standard_error tp_standard_error_of_change(const tp_noise *noise, const tp_moments moments[2])
{
    if (noise->freedom == 0)
        return (tp_standard_error){sqrt(sampling_variance(moments, noise->sides)), INFINITY};
    variation own = variation_of(noise, moments);
    bool is_total = moments[0].sum == noise->total[0].sum && moments[1].sum == noise->total[1].sum;
    double usual = is_total ? 0 : noise->scatter * own.size;
    double variance = fmax(own.observed, own.sampling + usual), unusual = variance - own.sampling - usual;
    // Satterthwaite's formula, in which the sampling error counts as known. Few runs may look calm by chance, so half
    // of the variance stays in doubt.
    double doubt =
        fmax(usual * usual / noise->witnesses + unusual * unusual, variance * variance / 4 / noise->witnesses);
    return (tp_standard_error){sqrt(variance), doubt > 0 ? own.freedom * variance * variance / doubt : INFINITY,
                               fabs(own.slope) * noise->shared_error};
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
