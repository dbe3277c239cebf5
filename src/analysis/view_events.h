// SPDX-License-Identifier: Apache-2.0
// view_events.h - walks over the events that a view keeps: those of its chosen inputs and threads that lie in its range
// of time and whose samples pass its filters. They come input by input, each in the order in which they were read.
#pragma once

#include "analysis/view.h"
#include "base/compare.h"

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
void tp_event_walk_free(tp_event_walk *walk);

// False at the end, after which the walk starts again from the first event. A call would cost as much as most callers
// spend on an event.
__attribute__((always_inline)) static inline bool tp_event_walk_next(tp_event_walk *walk, tp_view_event *out)
{
    const tp_profile *profile = &walk->view->profile;
    const tp_selection *selection = &walk->view->selection;
    for (; walk->input < profile->inputs.count; walk->input++, walk->next = 0) {
        const tp_input *input = &profile->inputs.items[walk->input];
        int64_t origin = selection->inputs[walk->input].origin_nanos;
        while (walk->next < input->event_count && tp_selection_has_input(selection, walk->input)) {
            const tp_event *event = &profile->events.items[input->first_event + walk->next++];
            if (!tp_selection_has_thread(selection, event->thread))
                continue;
            tp_event_part part = selection->has_range ? tp_event_part_in(profile, event, origin, selection->range)
                                                      : (tp_event_part){event->value, true};
            if (!walk->index_of_sample[event->sample] || (!part.value && !part.is_counted))
                continue;
            tp_time_range times = tp_event_times(profile, event, origin);
            *out = (tp_view_event){
                .event = event,
                .kind = &profile->event_kinds.items[event->kind],
                .input = walk->input,
                .sample_index = walk->index_of_sample[event->sample] - 1,
                .times = {TP_MAX(times.start, selection->range.start), TP_MIN(times.end, selection->range.end)},
                .part = part,
            };
            return true;
        }
    }
    walk->input = 0;
    return false;
}
