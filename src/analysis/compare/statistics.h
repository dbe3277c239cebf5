// SPDX-License-Identifier: Apache-2.0
// statistics.h - the standard error of a change in cost, and the intervals around it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// One cost over the runs of one side. Runs in which it is zero add nothing.
typedef struct {
    double sum, sum_of_squares;
    double sum_times_total;   // each run's cost times its total
    double sampling_variance; // summed likewise
} tp_moments;

typedef struct {
    size_t runs;
    double sample_weight; // sampling variance over cost, for the side as a whole
} tp_side_scale;

// What all the costs of a comparison have in common.
typedef struct {
    tp_side_scale sides[2];
    tp_moments total[2];
    size_t freedom;      // the degrees of freedom that the runs give
    double shared_error; // of the total's change, beyond sampling error: mostly the machine's speed. May be 0.
    double scatter;      // how much a usual cost varies by itself beyond that: its variance over its squared mean
    double witnesses;    // how many costs, in effect, the scatter rests on
} tp_noise;

tp_noise tp_noise_of_runs(const tp_moments total[2], const tp_side_scale sides[2]);

// Learns the scatter from `count` costs that lie `stride` apart and add up to the total. False if memory ran out.
bool tp_noise_find_scatter(tp_noise *noise, tp_moments (*costs)[2], size_t count, size_t stride);

// Of the difference between the sides' means, in two independent parts.
typedef struct {
    double own;
    double freedom; // of `own`; infinite for lone runs
    double shared;  // the part that follows the total from run to run
} tp_standard_error;

tp_standard_error tp_standard_error_of_change(const tp_noise *noise, const tp_moments moments[2]);

enum { TP_MOST_FREEDOM = 200 };

// Start with only `risk` set: the chance that one interval misses, on either side.
typedef struct {
    double risk;
    double known[TP_MOST_FREEDOM + 1]; // by degrees of freedom; the normal distribution's is first
} tp_critical_values;

// How many standard errors an interval reaches each way, by Student's t distribution.
double tp_critical_value(tp_critical_values *values, double freedom);
