// SPDX-License-Identifier: Apache-2.0
// view_events.c - prepares a walk, by numbering the samples that a view keeps.
#include "analysis/view_events.h"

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

void tp_event_walk_free(tp_event_walk *walk)
{
    free(walk->index_of_sample);
    walk->index_of_sample = NULL;
}
