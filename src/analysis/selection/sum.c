// SPDX-License-Identifier: Apache-2.0
// sum.c - combines the chosen inputs into one row of values for each sample.
#include <math.h>

#include "analysis/selection/steps.h"
#include "base/sort.h"
#include "profile/columns.h"

// -normalize rounds each value to the nearest, as pprof does, unless that misses the total by more than this fraction.
static const double tolerated_rounding = 0.01;

// The one place that says how the inputs on a side combine, once each process is down to one state: what the sum of
// the side's runs is multiplied by. They add up, unless a compared side would be larger only for having more of them.
static double weight_of_side(const tp_selection *self, tp_side side)
{
    if (self->base_is_rest) // the rest is scaled to the length of the range
        return (double)self->runs[TP_AFTER].duration_nanos / (double)self->runs[side].duration_nanos;
    return self->is_averaged ? 1 / (double)self->input_counts[side] : 1;
}

// False on overflow.
static bool add_run(int64_t *sums, size_t columns, const tp_run *run, bool subtracts)
{
    bool overflowed = false;
    for (size_t i = 0; i < run->count; i++) {
        int64_t *sum = sums + tp_run_sample(run, i) * columns;
        for (size_t j = 0; j < columns; j++)
            overflowed |= subtracts ? __builtin_sub_overflow(sum[j], run->rows[i * columns + j], &sum[j])
                                    : __builtin_add_overflow(sum[j], run->rows[i * columns + j], &sum[j]);
    }
    return !overflowed;
}

static double column_total(const tp_profile *profile, const int64_t *rows, size_t column)
{
    __int128 total = 0;
    for (size_t at = column; at < profile->values.count; at += profile->sample_types.count)
        total += rows[at];
    return (double)total;
}

// pprof rounds the samples of a lone profile before it merges the equal ones, so a lone run is scaled row by row.
static tp_run rows_to_round(const tp_selection *self, const tp_profile *profile, const int64_t *rows)
{
    for (size_t i = 0; i < self->run_count && self->input_counts[TP_AFTER] == 1; i++)
        if (self->runs[i].side == TP_AFTER)
            return self->runs[i];
    return (tp_run){.count = profile->samples.count, .rows = rows};
}

static tp_error *normalize_column(const tp_selection *self, const tp_profile *profile, int64_t *rows, size_t column,
                                  double wanted_total)
{
    size_t columns = profile->sample_types.count;
    double total = column_total(profile, rows, column), factor = total == 0 ? 0 : wanted_total / total, rounded = 0;
    tp_run run = rows_to_round(self, profile, rows);
    for (size_t i = 0; i < run.count; i++)
        rounded += round((double)run.rows[i * columns + column] * factor);
    if (total != 0 && fabs(rounded - wanted_total) > tolerated_rounding * fabs(wanted_total))
        return tp_scale_column_evenly(profile, rows, column, factor);
    for (size_t i = 0; i < run.count; i++) {
        int64_t value = run.rows[i * columns + column], scaled = value;
        int64_t *sum = &rows[tp_run_sample(&run, i) * columns + column];
        TP_TRY(tp_scale_value(&scaled, factor));
        if (__builtin_add_overflow(*sum, (__int128)scaled - value, sum))
            return tp_selection_overflow();
    }
    return NULL;
}

static tp_error *scale_sides(const tp_selection *self, const tp_profile *profile, bool normalize, int64_t *sides[2])
{
    for (size_t column = 0; column < profile->sample_types.count; column++) {
        for (tp_side side = TP_BEFORE; side <= TP_AFTER; side++) {
            if (side == TP_AFTER && normalize)
                TP_TRY(normalize_column(self, profile, sides[side], column,
                                        column_total(profile, sides[TP_BEFORE], column)));
            else if (weight_of_side(self, side) != 1)
                TP_TRY(tp_scale_column_evenly(profile, sides[side], column, weight_of_side(self, side)));
        }
    }
    return NULL;
}

// Turns the sides' own values into the selection's: the new side less the base.
static tp_error *subtract_sides(tp_selection *self, const tp_profile *profile, tp_sum_options options,
                                int64_t *sides[2])
{
    if (!options.without_scaling)
        TP_TRY(scale_sides(self, profile, options.normalize, sides));
    for (size_t i = 0; i < profile->values.count; i++)
        if (__builtin_sub_overflow(sides[TP_AFTER][i], sides[TP_BEFORE][i], &sides[TP_AFTER][i]))
            return tp_selection_overflow();
    if (options.keeps_sides_apart)
        self->base = TP_BASE_COMPARED;
    self->values = sides[TP_AFTER];
    self->base_values = self->base == TP_BASE_COMPARED ? sides[TP_BEFORE] : NULL;
    return NULL;
}

static tp_error *sum_runs(tp_selection *self, const tp_profile *profile, tp_sum_options options, tp_arena *arena)
{
    size_t count = profile->values.count;
    int64_t *sides[2] = {TP_NEW(arena, int64_t, self->base ? count : 0), TP_NEW(arena, int64_t, count)};
    TP_TRY_ALLOC(sides[TP_BEFORE] && sides[TP_AFTER]);
    for (const tp_run *run = self->runs; run < self->runs + self->run_count; run++)
        if (!add_run(sides[run->side], profile->sample_types.count, run, false))
            return tp_selection_overflow();
    self->values = sides[TP_AFTER];
    return self->base ? subtract_sides(self, profile, options, sides) : NULL;
}

// For a profile of which only the states have subtotals: takes those that were left out back from the summed values.
static tp_error *undo_earlier_states(tp_selection *self, const tp_profile *profile, tp_arena *arena)
{
    size_t columns = profile->sample_types.count;
    int64_t *values = tp_arena_copy(arena, profile->values.items, profile->values.count, sizeof *values);
    TP_TRY_ALLOC(self->values = values);
    for (uint32_t i = 0; i < profile->inputs.count; i++) {
        if (tp_selection_has_input(self, i))
            continue;
        tp_run run = tp_run_of_input(profile, i);
        if (!add_run(values, columns, &run, profile->inputs.items[i].role == TP_ROLE_PROFILE))
            return tp_selection_overflow();
    }
    return NULL;
}

// The summed values keep a base as pprof does, and so does a saved comparison: negated, in samples with a label.
static tp_error *find_labelled_base(tp_selection *self, const tp_profile *profile, tp_sum_options options,
                                    tp_arena *arena)
{
    tp_string_id key = tp_strings_find(&profile->strings, TP_STR(TP_BASE_LABEL));
    size_t columns = profile->sample_types.count;
    int64_t *rows = NULL;
    for (size_t i = 0; key != TP_NONE && i < profile->samples.count; i++) {
        tp_label_set set = tp_sample_labels(profile, &profile->samples.items[i]);
        for (size_t at = set.first; at < set.first + set.count; at++) {
            const tp_label *label = &profile->labels.items[at];
            if (label->key != key || !tp_str_is(tp_profile_string(profile, label->text), "true"))
                continue;
            TP_TRY_ALLOC(rows || (rows = TP_NEW(arena, int64_t, profile->values.count)));
            for (size_t j = i * columns; j < (i + 1) * columns; j++)
                rows[j] = -TP_MAX(self->values[j], -INT64_MAX);
        }
    }
    self->base_values = rows;
    self->base = rows ? TP_BASE_COMPARED : self->base == TP_BASE_SUBTRACTED ? TP_BASE_SUBTRACTED : TP_BASE_NONE;
    if (!rows || !(options.normalize || self->is_averaged))
        return NULL;
    int64_t *sides[2] = {rows, TP_NEW(arena, int64_t, profile->values.count)};
    TP_TRY_ALLOC(sides[TP_AFTER]);
    for (size_t i = 0; i < profile->values.count; i++)
        sides[TP_AFTER][i] = self->values[i] + rows[i];
    return subtract_sides(self, profile, options, sides);
}

static void add_time_and_duration(tp_selection *self, const tp_profile *profile, tp_run run, double *duration)
{
    int64_t start = profile->inputs.items[run.input].time_nanos;
    if (self->time_nanos == 0 || (start && start < self->time_nanos))
        self->time_nanos = start;
    *duration += (double)run.duration_nanos * weight_of_side(self, run.side);
}

static void find_time_and_duration(tp_selection *self, const tp_profile *profile)
{
    double duration = 0;
    self->time_nanos = 0;
    for (size_t i = 0; i < self->run_count; i++)
        add_time_and_duration(self, profile, self->runs[i], &duration);
    for (uint32_t i = 0; !self->runs && i < profile->inputs.count; i++) {
        tp_run run = {.input = i,
                      .side = self->inputs[i].is_on[TP_AFTER] ? TP_AFTER : TP_BEFORE,
                      .duration_nanos = profile->inputs.items[i].duration_nanos};
        if (tp_selection_has_input(self, i))
            add_time_and_duration(self, profile, run, &duration);
    }
    self->duration_nanos = fabs(duration) < 0x1p63 ? llround(duration) : INT64_MAX;
}

// Whether the samples' own values are the sum of what was chosen.
static bool is_as_loaded(const tp_selection *self, const tp_profile *profile)
{
    for (size_t i = 0; i < profile->inputs.count; i++) {
        bool is_base = profile->inputs.items[i].role != TP_ROLE_PROFILE;
        if (self->inputs[i].is_on[TP_BEFORE] != is_base || self->inputs[i].is_on[TP_AFTER] == is_base)
            return false;
    }
    return !tp_selection_is_of_events(self);
}

tp_error *tp_selection_sum(tp_selection *selection, const tp_context *context, const tp_profile *profile,
                           tp_sum_options options, tp_arena *arena)
{
    selection->values = profile->values.items;
    selection->time_nanos = profile->time_nanos;
    selection->duration_nanos = profile->duration_nanos;
    TP_TRY(tp_selection_make_runs(selection, context, profile, arena));
    const size_t *counts = selection->input_counts;
    selection->is_averaged = selection->base == TP_BASE_COMPARED && !options.without_scaling && counts[TP_BEFORE] &&
                             counts[TP_AFTER] && counts[TP_BEFORE] != counts[TP_AFTER];
    bool as_loaded = is_as_loaded(selection, profile);
    if (!as_loaded || selection->is_averaged)
        find_time_and_duration(selection, profile);
    // The label tells the sides of -diff_base apart without subtotals, but those of -base have no label.
    bool needs_sides = selection->base && (selection->replaces_base || options.normalize || options.keeps_sides_apart);
    if (selection->runs && (!as_loaded || needs_sides)) {
        TP_TRY(sum_runs(selection, profile, options, arena));
        if (selection->base)
            return NULL;
    } else if (!as_loaded) {
        TP_TRY(undo_earlier_states(selection, profile, arena));
    }
    return selection->replaces_base ? NULL : find_labelled_base(selection, profile, options, arena);
}
