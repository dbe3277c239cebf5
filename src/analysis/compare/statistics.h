// SPDX-License-Identifier: Apache-2.0
// statistics.h - the standard error of a change in cost, and the intervals around it.
#pragma once

#include <stddef.h>

// One cost over the runs of one side. Runs in which it is zero add nothing.
typedef struct {
    double sum, sum_of_squares;
    double sampling_variance; // summed likewise
} tp_moments;

typedef struct {
    size_t runs;
    double sample_weight; // sampling variance over cost, for the side as a whole
} tp_side_scale;

typedef struct {
    double error;   // of the difference between the sides' means
    double freedom; // degrees of freedom; infinite if it is all sampling error
} tp_standard_error;

tp_standard_error tp_standard_error_of_change(const tp_moments moments[2], const tp_side_scale sides[2]);

enum { TP_MOST_FREEDOM = 200 };

// Start with only `risk` set: the chance that one interval misses, on either side.
typedef struct {
    double risk;
    double known[TP_MOST_FREEDOM + 1]; // by degrees of freedom; the normal distribution's is first
} tp_critical_values;

// How many standard errors an interval reaches each way, by Student's t distribution.
double tp_critical_value(tp_critical_values *values, double freedom);
