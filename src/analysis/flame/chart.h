// SPDX-License-Identifier: Apache-2.0
// chart.h - a flame chart: the stacks of one thread in order of time. A box is a stretch in which a frame stayed on the
// stack, running or waiting. It borrows the view. Once built it never changes, so threads may share it.
#pragma once

#include "analysis/activities.h"
#include "analysis/flame/layout.h"
#include "analysis/flame/search.h"

typedef struct {
    size_t first; // in the chart's references, root first
    uint32_t depth;
    int64_t value; // of the view's column, in all of the thread's events
} tp_chart_stack;

// The stretch of time that one event stands for. Slices do not overlap, so one may be shorter than its amount.
typedef struct {
    uint64_t start, end; // from the start of the chart's range
    int64_t amount;      // in its activity's measure
    uint32_t stack;
    // How many frames from the root go on from the slice before: as the same variants, and as the same merged frames.
    uint16_t same_variants, same_frames;
    uint8_t activity;
    bool lasts;
} tp_chart_slice;

typedef struct {
    const tp_flame *flame;
    tp_time_range range; // as -time counts
    tp_activity_measure measures[TP_TRACKED_ACTIVITIES];
    uint32_t thread;               // in the profile, or TP_NONE; others with the same id are charted with it
    TP_VEC(tp_chart_slice) slices; // none if no thread of the view has an event that counts
    int64_t unsampled;             // running that has no slice, since it is too short to have a stack
    TP_VEC(tp_chart_stack) stacks;
    tp_u32_vec references;
} tp_chart;

// Charts the thread whose id is `wanted`, or if the view has no events of that one, its busiest. Fills `flame` with
// frames and totals, but no tree. Free both whatever the outcome; freeing a zeroed chart is safe.
TP_MUST_USE tp_error *tp_chart_build(tp_chart *chart, tp_flame *flame, const tp_view *view, const char *wanted);
void tp_chart_free(tp_chart *chart);

// As tp_flame_count_matches, within the chart's thread.
TP_MUST_USE tp_error *tp_chart_count_matches(const tp_chart *chart, const bool *selected, tp_flame_matches *matches);

typedef struct {
    int64_t of[TP_TRACKED_ACTIVITIES]; // by tp_activity, in the chart's measures
} tp_chart_amounts;

typedef struct {
    uint64_t start, end;
    tp_activity activity;
    uint32_t depth; // of its stack
} tp_chart_wait;

// Places and widths are nanoseconds. Row 0 is the whole range. A group is widened until it can be seen.
typedef struct {
    tp_flame_layout flame;
    TP_VEC(tp_chart_amounts) amounts; // for each box
    TP_VEC(tp_chart_wait) waits;      // those that are wide enough to see
} tp_chart_layout;

#define TP_AUTO_CHART_LAYOUT TP_CLEANUP(tp_chart_layout_free) tp_chart_layout

// Takes no pivots, and is never inverted. Free the layout whatever the outcome.
TP_MUST_USE tp_error *tp_chart_lay_out(const tp_chart *chart, const tp_context *context, tp_flame_options options,
                                       tp_chart_layout *layout);
void tp_chart_layout_free(tp_chart_layout *layout);
