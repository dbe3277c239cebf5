// SPDX-License-Identifier: Apache-2.0
// cost_bars.c - sums events into stretches of time, or subtotals by input.
#include "analysis/cost_bars.h"

#include <math.h>

#include "base/sort.h"

typedef struct {
    const tp_view *view; // of the whole profile
    tp_selection selection;
    bool *passes; // for each sample
    tp_cost_bars *bars;
} bars_builder;

static bool is_chosen_and_timed(const bars_builder *self, size_t input)
{
    return self->view->profile.inputs.items[input].event_count && tp_selection_has_input(&self->selection, input);
}

// Bars start at round times: a step is 1, 2 or 5 times a power of ten. None is so short that most bars are empty.
static void choose_step(const bars_builder *self, size_t most_bars)
{
    const tp_profile *profile = &self->view->profile;
    uint64_t last = 0;
    size_t events = 0;
    for (size_t i = 0; i < profile->inputs.count; i++) {
        const tp_input *input = &profile->inputs.items[i];
        if (is_chosen_and_timed(self, i)) {
            last = TP_MAX(last, (uint64_t)input->last_event_nanos - (uint64_t)self->selection.inputs[i].origin_nanos);
            events += input->event_count;
        }
    }
    bool events_last = false;
    for (size_t i = 0; i < profile->event_kinds.count; i++)
        events_last |= profile->event_kinds.items[i].lasts;
    last -= events_last && last; // the end of an event is not part of it
    most_bars = TP_MIN(most_bars, TP_MAX(events / 4, 20));
    uint64_t step = 1;
    for (unsigned i = 0; last / step >= most_bars && step < UINT64_MAX / 3; i++)
        step = i % 3 == 1 ? step / 2 * 5 : step * 2;
    *self->bars = events ? (tp_cost_bars){.step = step, .count = last / step + 1}
                         : (tp_cost_bars){.count = profile->inputs.count};
}

static void add_to_bar(const bars_builder *self, size_t bar, bool is_shown, int64_t value)
{
    self->bars->items[bar].all += fabs((double)value);
    self->bars->items[bar].shown += is_shown ? fabs((double)value) : 0;
}

static void add_events(const bars_builder *self, uint32_t index)
{
    const tp_profile *profile = &self->view->profile;
    const tp_input *input = &profile->inputs.items[index];
    uint64_t step = self->bars->step;
    int64_t origin = self->selection.inputs[index].origin_nanos;
    for (size_t i = 0; i < input->event_count; i++) {
        const tp_event *event = &profile->events.items[input->first_event + i];
        tp_time_range times = tp_event_times(profile, event, origin);
        bool is_shown = self->passes[event->sample] && tp_selection_has_thread(&self->selection, event->thread);
        uint64_t last = TP_MIN(times.end / step, self->bars->count - 1);
        for (uint64_t bar = TP_MIN(times.start / step, last); bar <= last; bar++) {
            tp_time_range range = {bar * step, bar + 1 < self->bars->count ? (bar + 1) * step : UINT64_MAX};
            add_to_bar(self, bar, is_shown,
                       tp_event_part_value(&profile->event_kinds.items[event->kind],
                                           tp_event_part_in(profile, event, origin, range), self->view->column));
        }
    }
}

static void add_subtotals(const bars_builder *self, uint32_t input)
{
    const tp_profile *profile = &self->view->profile;
    tp_run run = tp_run_of_input(profile, input);
    for (size_t i = 0; i < run.count; i++)
        add_to_bar(self, input, self->passes[tp_run_sample(&run, i)],
                   run.rows[i * profile->sample_types.count + self->view->column]);
}

tp_error *tp_cost_bars_build(const tp_context *context, const tp_profile *profile, const tp_query *query,
                             size_t most_bars, tp_arena *arena, tp_cost_bars *bars)
{
    TP_AUTO_VIEW view = {0};
    tp_view_options options = {.without_frames = true, .without_sums = true, .without_selection = true};
    TP_TRY(tp_view_open(&view, context, profile, query, options));
    bars_builder self = {.view = &view, .bars = bars};
    tp_query whole = *query; // the bars show the range and the rest alike
    whole.base_inputs = strcmp(query->base_inputs, "rest") == 0 ? "none" : query->base_inputs;
    TP_TRY(tp_selection_choose(&self.selection, profile, &whole, view.column, arena));
    TP_TRY_ALLOC(self.passes = TP_NEW(arena, bool, profile->samples.count));
    for (size_t i = 0; i < view.sample_count; i++)
        self.passes[tp_view_sample_at(&view, i).sample] = true;

    choose_step(&self, most_bars);
    TP_TRY_ALLOC(bars->items = TP_NEW(arena, tp_cost_bar, bars->count));
    for (uint32_t i = 0; i < profile->inputs.count; i++) {
        if (!bars->step)
            add_subtotals(&self, i);
        else if (is_chosen_and_timed(&self, i))
            add_events(&self, i);
    }
    return NULL;
}
