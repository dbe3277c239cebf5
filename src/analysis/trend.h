// SPDX-License-Identifier: Apache-2.0
// trend.h - how the cost of each function of the user's own code moves over a series of inputs, such as the heap dumps
// of a process. What grows steadily comes first. docs/time.md and docs/statistics.md have the rules.
//
// The stages are in trend/: series.c puts the inputs in order, shape.c judges one row of values, and trend.c adds up
// the rows and ranks them.
#pragma once

#include "analysis/owner_paths.h"

#define TP_LEAST_TREND_POINTS 3

// In the order of the ranking.
typedef enum {
    TP_TREND_GROWS,    // steadily, and to the end, as a leak does
    TP_TREND_JUMPED,   // in one step, in the later half
    TP_TREND_LEVELLED, // it grew and then stopped, as a cache does
    TP_TREND_VARIES,
    TP_TREND_SHRINKS,
    TP_TREND_CONSTANT,
} tp_trend_shape;

typedef struct {
    const int64_t *values; // for each point
    tp_trend_shape shape;
    double rate;          // per unit of the points' positions; of the later half, unless that is like the whole
    tp_owner_trace trace; // where it grew, or if it did not, where its cost lies; unset for the total
} tp_trend_row;

typedef struct {
    uint32_t input;
    double position; // seconds from the first point, or if the trend has no times, the point's number
} tp_trend_point;

// A trend must not move, since its view refers to `series`.
typedef struct {
    tp_profile series; // borrowed from the profile, but no input is marked as a state, so that a view keeps them all
    tp_owners owners;
    tp_trend_point *points;
    size_t point_count;
    bool has_times;
    tp_trend_row total;
    TP_VEC(tp_trend_row) rows; // by shape; those that grow by their rate, and the others by the size of their change
    size_t dropped_rows;
    tp_arena arena;
} tp_trend;

#define TP_AUTO_TREND TP_CLEANUP(tp_trend_free) tp_trend

// The profile must have its subtotals. `most_rows` is 0 for no limit. The query's -nodefraction trims only what does
// not grow. Fails with TP_ERR_USAGE if the series is too short. Free the trend whatever the outcome.
TP_MUST_USE tp_error *tp_trend_build(tp_trend *trend, const tp_context *context, const tp_profile *profile,
                                     const tp_query *query, size_t most_rows);
void tp_trend_free(tp_trend *trend);

// "grows", "jumped", "levelled", "varies", "shrinks" or "constant".
const char *tp_trend_shape_name(tp_trend_shape shape);
