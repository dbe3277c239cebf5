// SPDX-License-Identifier: Apache-2.0
// timeline.h - what each thread was doing over time: running, blocked, or waiting for a processor.
// Time is cut into equal steps, and a track has a cell for each. It shows the new side of the view, within its range
// of time, and only the events whose samples pass its filters.
#pragma once

#include "analysis/activities.h"

typedef struct {
    double amounts[TP_TRACKED_ACTIVITIES]; // by tp_activity, in the timeline's measures
} tp_timeline_cell;

// One thread, or several whose names differ at most in a final number.
typedef struct {
    tp_str name;         // the thread's, or else its process's or its input's; may be empty
    bool is_stem;        // the threads' names go on with different numbers
    tp_str process_name; // of the first thread
    int64_t pid, tid;    // likewise; 0 if not known
    uint32_t input;      // as in tp_thread_id; TP_NONE if threads are folded
    size_t thread_count;
    tp_timeline_cell total;
    tp_timeline_cell *cells;
    tp_timeline_cell full; // what fills a cell: one thread's whole step, or the track's peak if that is more
} tp_track;

typedef struct {
    tp_time_range range; // as -time counts
    double step_nanos;
    size_t cell_count;
    tp_activity_measure measures[TP_TRACKED_ACTIVITIES];
    TP_VEC(tp_track) tracks; // the busiest first
    size_t dropped_tracks;
    size_t thread_count, process_count; // of all tracks, dropped ones too
    tp_arena arena;
} tp_timeline;

typedef struct {
    size_t most_cells;  // there are fewer if a step would be shorter than a sample; 0 gives only the totals
    size_t most_tracks; // 0 for no limit
    bool folds_threads; // many threads of one name share a track
} tp_timeline_options;

#define TP_AUTO_TIMELINE TP_CLEANUP(tp_timeline_free) tp_timeline

// Whether the new side of the view has events.
bool tp_view_has_times(const tp_view *view);
// The time that those cover, within the view's range. It is at least a nanosecond long.
tp_time_range tp_view_times(const tp_view *view);

// The thread's own name, or else its process's, or else that of the input that tells it apart. `index` may be TP_NONE.
tp_str tp_thread_name(const tp_profile *profile, uint32_t index);

// The view needs no frames. Fails with TP_ERR_USAGE if it has no times. The timeline borrows names from the profile;
// free it whatever the outcome.
TP_MUST_USE tp_error *tp_timeline_build(tp_timeline *timeline, const tp_view *view, tp_timeline_options options);
void tp_timeline_free(tp_timeline *timeline);
