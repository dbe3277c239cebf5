// SPDX-License-Identifier: Apache-2.0
// statistics.c - standard errors and intervals of changes in cost.
#include "analysis/compare/statistics.h"

#include <math.h>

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

// How much more the runs of a side vary than sampling explains.
static double excess_variance(tp_moments moments, double runs)
{
    double spread = moments.sum_of_squares - moments.sum * moments.sum / runs;
    if (spread < 1e-15 * moments.sum_of_squares) // lost in rounding
        return 0;
    return fmax(spread / (runs - 1) - moments.sampling_variance / runs, 0);
}

tp_standard_error tp_standard_error_of_change(const tp_moments moments[2], const tp_side_scale sides[2])
{
    double variance = sampling_variance(moments, sides), doubt = 0;
    for (size_t side = 0; side < 2; side++) {
        double runs = (double)sides[side].runs;
        if (runs < 2)
            continue;
        // A lone run on the other side is taken to vary as these do.
        double part = excess_variance(moments[side], runs) * (1 / runs + (sides[!side].runs == 1));
        variance += part;
        doubt += part * part / (runs - 1);
    }
    // Welch and Satterthwaite's formula, in which the sampling error counts as known.
    return (tp_standard_error){sqrt(variance), doubt > 0 ? variance * variance / doubt : INFINITY};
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
