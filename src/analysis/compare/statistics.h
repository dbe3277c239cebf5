// SPDX-License-Identifier: Apache-2.0
// statistics.h - the standard error of a change in cost, and the intervals around it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum { TP_FILTERED_TOTAL, TP_UNFILTERED_TOTAL, TP_TOTAL_KINDS } tp_total_kind;

// One cost over the runs of one side. Runs in which it is zero add nothing.
typedef struct {
    double sum, sum_of_squares;
    double sum_times_total[TP_TOTAL_KINDS]; // each run's cost times its total
    double sampling_variance;               // summed likewise
} tp_moments;

typedef struct {
    size_t runs;
    double sample_weight; // sampling variance over cost, for the side as a whole
} tp_side_scale;

// What all the costs of a comparison have in common.
typedef struct {
    tp_side_scale sides[2];
    tp_moments total[2];
    size_t freedom;         // the degrees of freedom that the runs give
    double shared_error;    // of the total's change, beyond sampling error: mostly the machine's speed. May be 0.
    double scatter;         // how much a usual cost varies by itself beyond that: its variance over its squared mean
    double evident_scatter; // the part of it that is more than sampling may give by chance
    double scatter_costs;   // how many costs, in effect, the scatter rests on
} tp_run_variation;

tp_run_variation tp_variation_of_runs(const tp_moments total[2], const tp_side_scale sides[2]);

// Learns the scatter from `count` costs that lie `stride` apart and add up to the total. False if memory ran out.
bool tp_variation_find_scatter(tp_run_variation *variation, tp_moments (*costs)[2], size_t count, size_t stride);

// Of the difference between the sides' means, in two independent parts.
typedef struct {
    double own;
    double freedom;       // of `own`; infinite for lone runs
    double shared;        // the part that follows the total from run to run
    double usual;         // what `own` would be for a cost that varies no more than most evidently do
    double usual_freedom; // of `usual`
} tp_standard_error;

// The standard error of the change that sampling alone gives.
double tp_sampling_error_of_change(const tp_side_scale sides[2], const tp_moments moments[2]);

// The standard deviation of a cost over one side's runs; 0 for a lone run.
double tp_deviation_of_runs(tp_moments cost, size_t runs);
// Likewise, once each run is scaled so that the rest of this total, without the cost, is the same in all.
double tp_deviation_beside_rest(tp_moments cost, tp_moments total, tp_total_kind kind, size_t runs);

tp_standard_error tp_standard_error_of_change(const tp_run_variation *variation, const tp_moments moments[2]);

enum { TP_MOST_FREEDOM = 200 };

// Start with only `risk` set: the chance that one interval misses, on either side.
typedef struct {
    double risk;
    double known[TP_MOST_FREEDOM + 1]; // by degrees of freedom; the normal distribution's is first
} tp_critical_values;

// How many standard errors an interval reaches each way, by Student's t distribution.
double tp_critical_value(tp_critical_values *values, double freedom);
