// SPDX-License-Identifier: Apache-2.0
// activities.h - which events of a view tell how a thread spent its time, and in what measure.
#pragma once

#include "analysis/view_events.h"

// The activities before TP_ACTIVITY_OTHER.
#define TP_TRACKED_ACTIVITIES 3

// What the amounts of an activity are.
typedef struct {
    uint32_t column; // that they come from; TP_NONE if the profile does not record the activity
    bool is_time;    // they are nanoseconds; otherwise they are in the column's unit, such as cycles
} tp_activity_measure;

// How the events of a kind count.
typedef struct {
    tp_activity activity; // TP_ACTIVITY_OTHER if they do not
    double factor;        // from their value to the activity's measure
} tp_kind_use;

// Fills a measure for each tracked activity, and a use for each of the profile's kinds of event.
void tp_choose_activity_measures(const tp_view *view, tp_activity_measure *measures, tp_kind_use *uses);

// The use of an event that counts and is on the view's new side; else NULL.
static inline const tp_kind_use *tp_use_of_event(const tp_view *view, const tp_kind_use *uses,
                                                 const tp_view_event *event)
{
    const tp_kind_use *use = &uses[event->event->kind];
    bool counts = use->activity != TP_ACTIVITY_OTHER && event->part.value > 0 &&
                  view->selection.inputs[event->input].is_on[TP_AFTER];
    return counts ? use : NULL;
}
