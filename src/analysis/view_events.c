// SPDX-License-Identifier: Apache-2.0
// view_events.c - skips the events that a view's selection or filters leave out.
#include "analysis/view_events.h"

#include "base/sort.h"

tp_error *tp_event_walk_start(tp_event_walk *walk, const tp_view *view)
{
    *walk = (tp_event_walk){.view = view};
    if (!view->profile.events.count)
        return NULL;
    TP_TRY_ALLOC(walk->index_of_sample = calloc(view->profile.samples.count + 1, sizeof *walk->index_of_sample));
    for (size_t i = 0; i < view->sample_count; i++)
        walk->index_of_sample[tp_view_sample_at(view, i).sample] = (uint32_t)i + 1;
    return NULL;
}

bool tp_event_walk_next(tp_event_walk *walk, tp_view_event *out)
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
            tp_event_part part = tp_event_part_in(profile, event, origin, selection->range);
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

void tp_event_walk_free(tp_event_walk *walk)
{
    free(walk->index_of_sample);
    walk->index_of_sample = NULL;
}
