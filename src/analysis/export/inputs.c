// SPDX-License-Identifier: Apache-2.0
// inputs.c - joins the facts of the chosen inputs, and puts their events on one clock.
#include "analysis/export/inputs.h"

#include "analysis/view_events.h"
#include "base/sort.h"

static void join_facts(const tp_view *view, tp_input *joined)
{
    const tp_selection *selection = &view->selection;
    for (size_t i = 0; i < view->profile.inputs.count; i++) {
        const tp_input *input = &view->profile.inputs.items[i];
        if (!tp_selection_has_input(selection, i))
            continue;
        joined->is_cut_short |= input->is_cut_short;
        joined->lost_samples += input->lost_samples;
        joined->stack_count += input->stack_count;
        joined->broken_stack_count += input->broken_stack_count;
        if (!joined->broken_stack_remedy)
            joined->broken_stack_remedy = input->broken_stack_remedy;
        if (selection->input_counts[TP_AFTER] == 1 && !selection->base) {
            joined->process = input->process;
            joined->state_number = input->state_number;
        }
    }
}

// The joined input takes the first origin. It keeps the name of the clock only if every input has that origin on it.
static int64_t join_clocks(const tp_view *view, tp_input *joined)
{
    const tp_selection *selection = &view->selection;
    int64_t origin = 0;
    uint64_t end = 0;
    for (uint32_t i = 0; i < view->profile.inputs.count; i++) {
        const tp_input *input = &view->profile.inputs.items[i];
        if (!tp_selection_has_input(selection, i) || !input->event_count)
            continue;
        if (!joined->has_times) {
            origin = selection->inputs[i].origin_nanos;
            joined->clock = input->clock;
        } else if (joined->clock != input->clock || origin != selection->inputs[i].origin_nanos) {
            joined->clock = 0;
        }
        joined->has_times = true;
        end = TP_MAX(end, (uint64_t)input->last_event_nanos - (uint64_t)selection->inputs[i].origin_nanos);
    }
    end = TP_MIN(end, selection->range.end);
    joined->first_event_nanos = (int64_t)((uint64_t)origin + TP_MIN(selection->range.start, end));
    joined->last_event_nanos = (int64_t)((uint64_t)origin + end);
    return origin;
}

// A range keeps the end of an event that began before it, but not its count. Each kind gets a twin for such ends.
static tp_error *add_uncounted_kinds(tp_arena *arena, tp_profile *profile)
{
    size_t count = profile->event_kinds.count;
    tp_event_kind *kinds = TP_NEW(arena, tp_event_kind, 2 * count);
    TP_TRY_ALLOC(kinds);
    for (size_t i = 0; i < count; i++) {
        kinds[i] = kinds[count + i] = profile->event_kinds.items[i];
        kinds[count + i].count_column = TP_NONE;
    }
    profile->event_kinds.items = kinds;
    profile->event_kinds.count = 2 * count;
    return NULL;
}

// Only the threads of the events that stay are kept.
static tp_error *export_events(const tp_view *view, tp_arena *arena, tp_profile *profile)
{
    const tp_profile *from = &view->profile;
    int64_t origin = join_clocks(view, profile->inputs.items);
    TP_AUTO_EVENT_WALK walk = {0};
    TP_TRY(tp_event_walk_start(&walk, view));
    uint32_t *thread_numbers = TP_NEW(arena, uint32_t, from->threads.count); // plus one
    profile->threads.items = TP_NEW(arena, tp_thread, from->threads.count);
    profile->events.items = tp_arena_alloc_raw(arena, from->events.count, sizeof(tp_event));
    TP_TRY_ALLOC(thread_numbers && profile->threads.items && profile->events.items);
    if (view->selection.has_range)
        TP_TRY(add_uncounted_kinds(arena, profile));
    for (tp_view_event kept; tp_event_walk_next(&walk, &kept);) {
        uint32_t thread = kept.event->thread;
        if (thread != TP_NONE && !thread_numbers[thread]) {
            profile->threads.items[profile->threads.count] = from->threads.items[thread];
            profile->threads.items[profile->threads.count].input = 0;
            thread_numbers[thread] = (uint32_t)++profile->threads.count;
        }
        profile->events.items[profile->events.count++] = (tp_event){
            .time_nanos = (int64_t)((uint64_t)origin + kept.times.start),
            .value = kept.part.value,
            .sample = (uint32_t)kept.sample_index,
            .thread = thread == TP_NONE ? TP_NONE : thread_numbers[thread] - 1,
            .kind = kept.event->kind + (kept.part.is_counted ? 0 : (uint32_t)from->event_kinds.count),
        };
    }
    profile->inputs.items->event_count = profile->events.count;
    return NULL;
}

tp_error *tp_export_inputs(const tp_view *view, tp_arena *arena, tp_profile *profile)
{
    TP_TRY_ALLOC(profile->inputs.items = TP_NEW(arena, tp_input, 1));
    profile->inputs.count = 1;
    profile->threads.count = profile->events.count = 0;
    profile->subtotal_samples.count = profile->subtotal_values.count = 0;
    join_facts(view, profile->inputs.items);
    const tp_selection *selection = &view->selection;
    bool keeps_events = view->profile.events.count && !selection->base &&
                        selection->input_counts[TP_AFTER] <= TP_MOST_INPUTS_WITH_SAVED_EVENTS;
    return keeps_events ? export_events(view, arena, profile) : NULL;
}
