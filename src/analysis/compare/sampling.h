// SPDX-License-Identifier: Apache-2.0
// sampling.h - how a column's values were sampled, and so how far they may be off.
#pragma once

#include "analysis/compare.h"

typedef struct {
    tp_sampling_kind kind;
    uint32_t column;
    uint32_t counts;        // the column that counts events or objects, or TP_NONE
    uint32_t bytes;         // the column with the size of those objects, or TP_NONE
    bool counts_are_scaled; // they were multiplied by the period
    double period_ratio;    // without counts: from the period's unit to the column's
} tp_sampling;

typedef struct {
    double samples, variance;
} tp_sampling_error;

tp_sampling tp_sampling_of_column(const tp_profile *profile, uint32_t column);

// For a row of values that was recorded with this period.
tp_sampling_error tp_sampling_error_of_row(const tp_sampling *sampling, const int64_t *row, int64_t period);
