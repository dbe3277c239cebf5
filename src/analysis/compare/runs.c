// SPDX-License-Identifier: Apache-2.0
// runs.c - describes the two sides, and puts the values of their runs on one basis.
#include "analysis/compare/steps.h"
#include "analysis/idle.h"

static double total_of_run(const tp_comparer *self, const tp_run *run)
{
    const tp_view *view = self->view;
    double total = 0;
    for (size_t i = 0; i < run->count; i++)
        if (self->stack_of_sample[tp_run_sample(run, i)] != TP_IDLE_SAMPLE)
            total += (double)run->rows[i * view->profile.sample_types.count + view->column];
    return total;
}

static void summarize_side(tp_comparer *self, tp_side side)
{
    const tp_selection *selection = &self->view->selection;
    tp_side_summary *summary = &self->result->sides[side];
    bool knows_durations = true;
    summary->empty_input = TP_NONE;
    for (const tp_run *run = selection->runs; run < selection->runs + selection->run_count; run++) {
        if (run->side != side)
            continue;
        int64_t period = self->view->profile.inputs.items[run->input].period;
        if (summary->runs++ == 0)
            summary->period = period;
        summary->has_mixed_periods |= period != summary->period;
        summary->duration_nanos += (double)run->duration_nanos;
        knows_durations &= run->duration_nanos > 0;
    }
    summary->duration_nanos = knows_durations && summary->runs ? summary->duration_nanos / (double)summary->runs : 0;
}

static tp_error *parse_per(const char *text, double requests[2])
{
    char *end;
    requests[TP_BEFORE] = strtod(text, &end);
    requests[TP_AFTER] = *end == ':' ? strtod(end + 1, &end) : 0;
    for (size_t side = 0; side < 2; side++)
        if (*end || !(requests[side] >= 1e-18 && requests[side] <= 1e18))
            return tp_error_new(TP_ERR_USAGE,
                                "invalid value \"%s\" for per: expected OLD:NEW, the positive numbers of requests "
                                "that the two sides served, such as 1000:1200",
                                text);
    return NULL;
}

static tp_error *apply_basis(tp_comparer *self)
{
    const tp_profile *profile = &self->view->profile;
    const tp_query *query = &self->view->query;
    double requests[2] = {0};
    if (*query->per && query->per_second)
        return tp_error_new(TP_ERR_USAGE, "-per and -per_second are two bases for a comparison: give one of them");
    if (*query->per)
        TP_TRY(parse_per(query->per, requests));
    for (size_t i = 0; i < self->view->selection.run_count; i++) {
        const tp_run *run = &self->view->selection.runs[i];
        if (query->per_second && run->duration_nanos <= 0)
            return tp_error_new(
                TP_ERR_USAGE, "-per_second: %s does not record its duration; -per=OLD:NEW can give each side's seconds",
                tp_profile_string(profile, profile->inputs.items[run->input].name).data);
        self->runs[i].factor = query->per_second ? 1e9 / (double)run->duration_nanos
                               : *query->per     ? (double)self->result->sides[run->side].runs / requests[run->side]
                                                 : 1;
    }
    return NULL;
}

static tp_error *number_stacks(tp_comparer *self)
{
    const tp_view *view = self->view;
    self->stacks = TP_NEW(&self->arena, tp_compared_stack, view->sample_count);
    self->stack_of_sample = TP_NEW(&self->arena, uint32_t, view->profile.samples.count);
    TP_TRY_ALLOC(self->stacks && self->stack_of_sample);
    for (size_t i = 0; i < view->profile.samples.count; i++)
        self->stack_of_sample[i] = TP_FILTERED_SAMPLE;
    for (size_t i = 0; i < view->sample_count; i++)
        self->stack_of_sample[tp_view_sample_at(view, i).sample] = (uint32_t)i;
    const bool *is_idle;
    TP_TRY(tp_find_idle_samples(view->loaded, &self->arena, &is_idle));
    for (size_t i = 0; is_idle && i < view->loaded->samples.count; i++)
        if (is_idle[i])
            self->stack_of_sample[i] = TP_IDLE_SAMPLE;
    return NULL;
}

tp_sampling_error tp_compare_error_of_row(const tp_comparer *comparer, size_t run_index, size_t row_index)
{
    const tp_view *view = comparer->view;
    const tp_run *run = &view->selection.runs[run_index];
    const int64_t *row = run->rows + row_index * view->profile.sample_types.count;
    tp_sampling_error error = tp_sampling_error_of_row(&comparer->sampling, &comparer->run_samplings[run_index], row);
    error.variance += tp_variance_of_preemption(&comparer->sampling, view->loaded, tp_run_sample(run, row_index), row);
    return error;
}

// Adds a run to the mean costs of its side's stacks, and to what is known of the side's sampling.
static void add_run(tp_comparer *self, size_t index, double magnitudes[2])
{
    const tp_view *view = self->view;
    const tp_run *run = &view->selection.runs[index];
    tp_side_summary *side = &self->result->sides[run->side];
    double factor = self->runs[index].factor / (double)side->runs;
    bool has_cost = false;
    for (size_t i = 0; i < run->count; i++) {
        const int64_t *row = run->rows + i * view->profile.sample_types.count;
        uint32_t stack = self->stack_of_sample[tp_run_sample(run, i)];
        double cost = (double)row[view->column] * factor;
        side->idle += stack == TP_IDLE_SAMPLE ? cost : 0;
        has_cost |= stack != TP_IDLE_SAMPLE && row[view->column] != 0;
        if (stack == TP_IDLE_SAMPLE || stack == TP_FILTERED_SAMPLE)
            continue;
        tp_sampling_error error = tp_compare_error_of_row(self, index, i);
        self->stacks[stack].costs[run->side] += cost;
        side->samples += error.samples;
        self->result->has_measured_values |= error.is_measured;
        self->variance_per_cost[run->side] += error.variance * factor * factor;
        magnitudes[run->side] += fabs(cost);
    }
    self->result->has_estimated_samples |= self->run_samplings[index].is_estimated;
    if (!has_cost && side->empty_input == TP_NONE)
        side->empty_input = run->input;
}

static tp_error *add_runs(tp_comparer *self)
{
    const tp_view *view = self->view;
    tp_comparison *result = self->result;
    self->sampling = tp_sampling_of_column(&view->profile, view->column);
    TP_TRY_ALLOC(self->run_samplings = TP_NEW(&self->arena, tp_run_sampling, view->selection.run_count));
    tp_sampling_of_runs(&self->sampling, view, self->run_samplings);
    double magnitudes[2] = {0};
    for (size_t i = 0; i < view->selection.run_count; i++) {
        add_run(self, i, magnitudes);
        TP_TRY(tp_check_cancelled(view->context));
    }
    for (size_t side = 0; side < 2; side++)
        self->variance_per_cost[side] /= magnitudes[side] > 0 ? magnitudes[side] : 1;
    bool has_samples = result->sides[TP_BEFORE].samples > 0 || result->sides[TP_AFTER].samples > 0;
    result->sampling = result->has_measured_values && !has_samples ? TP_MEASURED_VALUES : self->sampling.kind;
    return NULL;
}

tp_error *tp_compare_weigh_runs(tp_comparer *comparer)
{
    const tp_selection *selection = &comparer->view->selection;
    tp_comparison *result = comparer->result;
    if (selection->runs) {
        summarize_side(comparer, TP_BEFORE);
        summarize_side(comparer, TP_AFTER);
    }
    if (!result->sides[TP_BEFORE].runs || !result->sides[TP_AFTER].runs)
        return tp_error_new(TP_ERR_USAGE, "a comparison needs a profile and a base: give -diff_base=OLD, "
                                          "or -time=A-B to compare that range with the rest");
    tp_compared_run *runs = comparer->runs = TP_NEW(&comparer->arena, tp_compared_run, selection->run_count);
    TP_TRY_ALLOC(runs);
    TP_TRY(apply_basis(comparer));
    TP_TRY(number_stacks(comparer));
    for (size_t i = 0; i < selection->run_count; i++) {
        runs[i].total = total_of_run(comparer, &selection->runs[i]);
        if (selection->runs[i].side == TP_BEFORE)
            result->reference += runs[i].total * runs[i].factor / (double)result->sides[TP_BEFORE].runs;
    }
    for (size_t i = 0; comparer->view->query.normalize && i < selection->run_count; i++)
        if (runs[i].total != 0)
            runs[i].factor = result->reference / runs[i].total;
    return add_runs(comparer);
}
