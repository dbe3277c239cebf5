// SPDX-License-Identifier: Apache-2.0
// measures.h - the sample types of a format in which each thread says what its weights measure.
#pragma once

#include "profile/builder.h"

typedef enum { TP_MEASURE_COUNT, TP_MEASURE_TIME, TP_MEASURE_SPACE, TP_MEASURES } tp_measure;

typedef struct {
    bool is_used[TP_MEASURES];
    tp_measure shown;              // the default; it counts as used
    const char *count_unit;        // NULL for "count"
    uint32_t columns[TP_MEASURES]; // the result, for those that are used
} tp_measures;

// Adds `samples`, `time` and `space`, as far as they are used.
TP_MUST_USE tp_error *tp_measures_add_types(tp_measures *measures, tp_builder *builder);
