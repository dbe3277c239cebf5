// SPDX-License-Identifier: Apache-2.0
// view_events.h - walks over the events that a view keeps: those of its chosen inputs and threads that lie in its range
// of time and whose samples pass its filters. They come input by input, each in the order in which they were read.
#pragma once

#include "analysis/view.h"

typedef struct {
    const tp_event *event;
    const tp_event_kind *kind;
    uint32_t input;
    size_t sample_index; // for tp_view_sample_at
    tp_time_range times; // from the input's origin, cut to the range
    tp_event_part part;  // what it adds within the range, as recorded
} tp_view_event;

typedef struct {
    const tp_view *view;
    uint32_t *index_of_sample; // in the view, plus one; 0 for a sample that is left out
    uint32_t input;
    size_t next; // within the input
} tp_event_walk;

#define TP_AUTO_EVENT_WALK TP_CLEANUP(tp_event_walk_free) tp_event_walk

// Free the walk whatever the outcome; freeing a zeroed one is safe.
TP_MUST_USE tp_error *tp_event_walk_start(tp_event_walk *walk, const tp_view *view);
// False at the end, after which the walk starts again from the first event.
bool tp_event_walk_next(tp_event_walk *walk, tp_view_event *event);
void tp_event_walk_free(tp_event_walk *walk);
