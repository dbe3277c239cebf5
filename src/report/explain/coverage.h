// SPDX-License-Identifier: Apache-2.0
// coverage.h - how much of a symbolized profile lies in each file, and how much of that has no name.
#pragma once

#include "binaries/miss.h"
#include "profile/profile.h"

// Shares run from 0 to 1, and are of the samples with such a frame anywhere in their stack.
typedef struct {
    uint32_t location; // a location that stands for the file
    uint32_t binary;   // its binary, or 0
    uint32_t locations, unnamed_locations;
    double share, leaf_share, unnamed_share;
    uint32_t misses[TP_MISS_COUNT]; // the number of unnamed locations for each reason
    bool is_main, is_named;         // it is the main binary; it was named on the command line
    bool is_sampled, has_unnamed_leaf;
} tp_file_coverage;

// A zeroed coverage is empty.
typedef struct {
    TP_VEC(tp_file_coverage) files; // in order of their first locations
    tp_u32_vec file_of;             // for each location
} tp_coverage;

#define TP_AUTO_COVERAGE TP_CLEANUP(tp_coverage_free) tp_coverage
void tp_coverage_free(tp_coverage *coverage);

// With `only_misses`, locations that have a name or no miss are left out: their file is TP_NONE.
TP_MUST_USE tp_error *tp_measure_coverage(const tp_profile *profile, uint32_t column, bool only_misses,
                                          tp_coverage *out);

bool tp_location_has_name(const tp_profile *profile, const tp_location *location);

// The commonest miss.
tp_miss tp_main_miss(const tp_file_coverage *file);

// The path of a location's file as it was recorded, or words that stand in for one.
const char *tp_recorded_path(const tp_profile *profile, const tp_location *location);

// The part of a column, from 0 to 1, that is in samples whose leaf has a name. 1 if the column is all zero.
double tp_named_share(const tp_profile *profile, uint32_t column);
