// SPDX-License-Identifier: Apache-2.0
// sampling.h - how a column's values were sampled, and so how far they may be off.
#pragma once

#include "analysis/compare.h"

typedef struct {
    tp_sampling_kind kind;
    uint32_t column;
    uint32_t counts;          // the column that counts events or objects, or TP_NONE
    uint32_t bytes;           // the column with the size of those objects, or TP_NONE
    uint32_t waits;           // the column with the part of the value that is a measured wait, or TP_NONE
    bool counts_are_scaled;   // they were multiplied by the period
    double period_ratio;      // without counts: from the period's unit to the column's
    double millisecond;       // in the column's unit; 0 unless that is a time
    bool has_measured_values; // a value that no count accounts for was measured, as a wait or a span is
    bool may_be_multiples;    // values without a count may be multiples of a period that the profile does not state
    bool has_unknown_weights; // the values are sums of sampled weights, and nothing counts the samples
} tp_sampling;

// What one run's values show of its sampling.
typedef struct {
    int64_t period;     // as its input states it
    double weight;      // of one sample in the values that have no count; 0 if they have none
    bool is_estimated;  // the weight is an estimate, and no common divisor
    double resolution;  // measured values have the error of samples of this weight
    double mean_length; // of the counted samples, if they are times
} tp_run_sampling;

typedef struct {
    double samples, variance;
    bool is_measured; // wholly or in part
} tp_sampling_error;

tp_sampling tp_sampling_of_column(const tp_profile *profile, uint32_t column);

tp_run_sampling tp_sampling_of_run(const tp_sampling *sampling, const tp_profile *profile, const tp_run *run);
// Likewise for each run of the view's selection, with what the runs show together.
void tp_sampling_of_runs(const tp_sampling *sampling, const tp_view *view, tp_run_sampling *runs);

tp_sampling_error tp_sampling_error_of_row(const tp_sampling *sampling, const tp_run_sampling *run, const int64_t *row);

// What a sample's wait adds to the variance if it was for a processor. Such waits fall on whichever code happened to
// run.
double tp_variance_of_preemption(const tp_sampling *sampling, const tp_profile *profile, uint32_t sample,
                                 const int64_t *row);

// The part of a row's value that no column counts the samples of.
uint64_t tp_uncounted_value(const tp_sampling *sampling, const int64_t *row);
