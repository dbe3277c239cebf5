// SPDX-License-Identifier: Apache-2.0
// runs.c - finds the costs of each chosen input: its subtotals, or the sums of its chosen events.
#include "analysis/selection/steps.h"
#include "base/sort.h"

// Sums events into a row for each sample that they belong to.
typedef struct {
    const tp_profile *profile;
    const tp_selection *selection;
    uint32_t *row_of_sample; // plus one; 0 if the sample has no row yet
    tp_u32_vec samples;
    tp_i64_vec rows;
} event_sums;

static void free_event_sums(event_sums *self)
{
    free(self->row_of_sample);
    tp_vec_free(&self->samples);
    tp_vec_free(&self->rows);
}

static bool add_to_column(int64_t *row, uint32_t column, int64_t value)
{
    return column == TP_NONE || !__builtin_add_overflow(row[column], value, &row[column]);
}

static tp_error *add_events(event_sums *self, uint32_t input_index, bool outside_range)
{
    const tp_profile *profile = self->profile;
    const tp_input *input = &profile->inputs.items[input_index];
    size_t columns = profile->sample_types.count;
    int64_t origin = self->selection->inputs[input_index].origin_nanos;
    for (size_t i = 0; i < input->event_count; i++) {
        const tp_event *event = &profile->events.items[input->first_event + i];
        if (!tp_selection_has_thread(self->selection, event->thread))
            continue;
        tp_event_part part = tp_event_part_in(profile, event, origin, self->selection->range);
        if (outside_range)
            part = (tp_event_part){event->value - part.value, !part.is_counted};
        if (!part.value && !part.is_counted)
            continue;
        uint32_t *place = &self->row_of_sample[event->sample];
        if (!*place) {
            TP_TRY_ALLOC(tp_vec_push(&self->samples, event->sample) && tp_vec_append(&self->rows, NULL, columns));
            *place = (uint32_t)self->samples.count;
        }
        int64_t *row = self->rows.items + (*place - 1) * columns;
        const tp_event_kind *kind = &profile->event_kinds.items[event->kind];
        if (!add_to_column(row, kind->value_column, part.value) || !add_to_column(row, kind->sum_column, part.value) ||
            !add_to_column(row, kind->count_column, part.is_counted))
            return tp_selection_overflow();
    }
    return NULL;
}

// Moves the sums into the run, and starts anew.
static tp_error *take_sums(event_sums *self, tp_arena *arena, tp_run *run)
{
    run->count = self->samples.count;
    run->samples = tp_arena_copy(arena, self->samples.items, self->samples.count, sizeof *run->samples);
    run->rows = tp_arena_copy(arena, self->rows.items, self->rows.count, sizeof *run->rows);
    for (size_t i = 0; i < self->samples.count; i++)
        self->row_of_sample[self->samples.items[i]] = 0;
    self->samples.count = self->rows.count = 0;
    return run->samples && run->rows ? NULL : tp_error_nomem();
}

tp_time_range tp_selection_input_times(const tp_selection *selection, const tp_profile *profile, uint32_t index)
{
    const tp_input *input = &profile->inputs.items[index];
    uint64_t origin = (uint64_t)selection->inputs[index].origin_nanos;
    uint64_t start = (uint64_t)input->first_event_nanos - origin, end;
    if (__builtin_add_overflow(start, (uint64_t)TP_MAX(input->duration_nanos, 0), &end))
        end = UINT64_MAX;
    return (tp_time_range){start, TP_MAX(end, (uint64_t)input->last_event_nanos - origin)};
}

static int64_t overlap_nanos(tp_time_range a, tp_time_range b)
{
    uint64_t start = TP_MAX(a.start, b.start), end = TP_MIN(a.end, b.end);
    return start < end ? (int64_t)TP_MIN(end - start, INT64_MAX) : 0;
}

// All inputs together are one run within the range, and one outside it.
static tp_error *make_range_and_rest(tp_selection *selection, event_sums *sums, tp_arena *arena)
{
    const tp_profile *profile = sums->profile;
    for (tp_side side = TP_BEFORE; side <= TP_AFTER; side++) {
        tp_run *run = &selection->runs[selection->run_count++];
        tp_time_range all = {0};
        for (uint32_t i = 0; i < profile->inputs.count; i++) {
            if (!selection->inputs[i].is_on[TP_AFTER])
                continue;
            all.end = TP_MAX(all.end, tp_selection_input_times(selection, profile, i).end);
            run->input = i;
            TP_TRY(add_events(sums, i, side == TP_BEFORE));
        }
        int64_t within = overlap_nanos(all, selection->range);
        run->side = side;
        run->duration_nanos = side == TP_AFTER ? within : overlap_nanos(all, TP_ALL_TIME) - within;
        if (run->duration_nanos == 0)
            return tp_error_new(TP_ERR_USAGE,
                                "the range of time holds %s of the recording, which lasts %.6g s, so "
                                "there is nothing to compare",
                                side == TP_AFTER ? "none" : "all", (double)all.end / 1e9);
        TP_TRY(take_sums(sums, arena, run));
    }
    return NULL;
}

tp_run tp_run_of_input(const tp_profile *profile, uint32_t index)
{
    const tp_input *input = &profile->inputs.items[index];
    tp_run run = {.input = index, .side = TP_AFTER, .duration_nanos = input->duration_nanos};
    if (!input->has_subtotals) {
        run.count = profile->samples.count;
        run.rows = profile->values.items;
    } else if (input->subtotal_count) {
        run.count = input->subtotal_count;
        run.samples = profile->subtotal_samples.items + input->first_subtotal;
        run.rows = profile->subtotal_values.items + input->first_subtotal * profile->sample_types.count;
    }
    return run;
}

tp_error *tp_selection_make_runs(tp_selection *selection, const tp_context *context, const tp_profile *profile,
                                 tp_arena *arena)
{
    bool is_of_events = tp_selection_is_of_events(selection);
    for (size_t i = 0; !is_of_events && profile->inputs.count > 1 && i < profile->inputs.count; i++)
        if (!profile->inputs.items[i].has_subtotals)
            return NULL;
    TP_TRY_ALLOC(selection->runs = TP_NEW(arena, tp_run, selection->input_counts[0] + selection->input_counts[1] + 1));
    TP_CLEANUP(free_event_sums) event_sums sums = {.profile = profile, .selection = selection};
    if (is_of_events)
        TP_TRY_ALLOC(sums.row_of_sample = calloc(profile->samples.count + 1, sizeof *sums.row_of_sample));
    if (selection->base_is_rest)
        return make_range_and_rest(selection, &sums, arena);
    for (uint32_t i = 0; i < profile->inputs.count; i++) {
        for (tp_side side = TP_BEFORE; side <= TP_AFTER; side++) {
            if (!selection->inputs[i].is_on[side])
                continue;
            tp_run *run = &selection->runs[selection->run_count++];
            *run = is_of_events ? (tp_run){.input = i} : tp_run_of_input(profile, i);
            run->side = side;
            if (!is_of_events)
                continue;
            run->duration_nanos = selection->has_range
                                      ? overlap_nanos(tp_selection_input_times(selection, profile, i), selection->range)
                                      : profile->inputs.items[i].duration_nanos;
            TP_TRY(add_events(&sums, i, false));
            TP_TRY(take_sums(&sums, arena, run));
            TP_TRY(tp_check_cancelled(context));
        }
    }
    return NULL;
}
