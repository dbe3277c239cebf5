// SPDX-License-Identifier: Apache-2.0
// measure.c - adds up each run's costs, and gives every change its interval.
#include "analysis/compare/sampling.h"
#include "analysis/compare/statistics.h"
#include "analysis/compare/steps.h"

enum { LEAD = 16 }; // how far ahead memory is asked for

static const double rescaling_error = 1e-9; // relative, at most, in a sum of ten million values

// A cost within the run that is being read.
typedef struct {
    double cost, variance;
    bool is_listed;
} partial;

// A sum for each of many things, few of which one run may touch.
typedef struct {
    partial *sums;
    uint32_t *touched;
    size_t touched_count;
} sparse_sums;

typedef struct {
    tp_comparer *comparer;
    tp_sampling sampling;
    uint32_t *stack_of_sample; // plus one; 0 for a sample that the filters leave out
    sparse_sums stacks, costs;
    tp_moments (*moments)[2]; // by cost, then side
    uint32_t total;           // the number of the total, which follows the entries' costs
    tp_moments unfiltered[2];
} measurer;

static bool make_sums(tp_arena *arena, size_t count, sparse_sums *sums)
{
    *sums = (sparse_sums){TP_NEW(arena, partial, count), TP_NEW(arena, uint32_t, count)};
    return sums->sums && sums->touched;
}

static inline void add_to(sparse_sums *sums, uint32_t index, partial more)
{
    partial *sum = &sums->sums[index];
    if (!sum->is_listed)
        sums->touched[sums->touched_count++] = index;
    *sum = (partial){sum->cost + more.cost, sum->variance + more.variance, true};
}

static void read_row(measurer *self, const tp_run *run, double factor, size_t index)
{
    const tp_view *view = self->comparer->view;
    const int64_t *row = run->rows + index * view->profile.sample_types.count;
    tp_sampling_error error =
        tp_sampling_error_of_row(&self->sampling, row, view->profile.inputs.items[run->input].period);
    partial part = {(double)row[view->column] * factor, error.variance * factor * factor};
    self->unfiltered[run->side].sum += fabs(part.cost);
    self->unfiltered[run->side].sampling_variance += part.variance;
    uint32_t stack = self->stack_of_sample[tp_run_sample(run, index)];
    if (stack) {
        self->comparer->result->sides[run->side].samples += error.samples;
        add_to(&self->stacks, stack - 1, part);
    }
}

static void finish_run(measurer *self, tp_side side)
{
    tp_comparer *comparer = self->comparer;
    for (size_t i = 0; i < self->stacks.touched_count; i++) {
        tp_compared_stack *stack = &comparer->stacks[self->stacks.touched[i]];
        partial part = self->stacks.sums[self->stacks.touched[i]];
        self->stacks.sums[self->stacks.touched[i]] = (partial){0};
        stack->costs[side] += part.cost / (double)comparer->result->sides[side].runs;
        add_to(&self->costs, self->total, part);
        if (!stack->count)
            continue;
        const uint32_t *members = comparer->members.items + stack->first;
        add_to(&self->costs, members[0] * TP_COST_KINDS + TP_COST_FLAT, part);
        add_to(&self->costs, stack->owner * TP_COST_KINDS + TP_COST_OWN, part);
        for (uint32_t j = 0; j < stack->count; j++)
            add_to(&self->costs, members[j] * TP_COST_KINDS + TP_COST_CUM, part);
    }
    double total = self->costs.sums[self->total].cost;
    for (size_t i = 0; i < self->costs.touched_count; i++) {
        if (i + LEAD < self->costs.touched_count) {
            __builtin_prefetch(&self->costs.sums[self->costs.touched[i + LEAD]]);
            __builtin_prefetch(&self->moments[self->costs.touched[i + LEAD]][side]);
        }
        partial *part = &self->costs.sums[self->costs.touched[i]];
        tp_moments *moments = &self->moments[self->costs.touched[i]][side];
        moments->sum += part->cost;
        moments->sum_of_squares += part->cost * part->cost;
        moments->sum_times_total += part->cost * total;
        moments->sampling_variance += part->variance;
        *part = (partial){0};
    }
    self->stacks.touched_count = self->costs.touched_count = 0;
}

static tp_error *read_runs(measurer *self)
{
    const tp_view *view = self->comparer->view;
    for (size_t i = 0; i < view->sample_count; i++)
        self->stack_of_sample[tp_view_sample_at(view, i).sample] = (uint32_t)i + 1;
    for (size_t i = 0; i < view->selection.run_count; i++) {
        const tp_run *run = &view->selection.runs[i];
        for (size_t row = 0; row < run->count; row++)
            read_row(self, run, self->comparer->runs[i].factor, row);
        finish_run(self, run->side);
        TP_TRY(tp_check_cancelled(view->context));
    }
    return NULL;
}

static tp_change *change_of(const measurer *self, uint32_t cost)
{
    tp_comparison *result = self->comparer->result;
    return cost == self->total ? &result->total
                               : &result->entries.items[cost / TP_COST_KINDS].costs[cost % TP_COST_KINDS];
}

// Whether the cost adds a chance of a false alarm. It adds none if it is too small ever to stand out (Tarone's rule),
// or if it repeats the entry's previous cost.
static bool is_a_test(const measurer *self, uint32_t cost, double least_margin)
{
    const tp_change *change = change_of(self, cost);
    bool repeats = cost % TP_COST_KINDS && change->before == change[-1].before && change->after == change[-1].after;
    return !repeats && fabs(change->before) + fabs(change->after) > least_margin;
}

// Sums of rescaled values are rounded at every step, which alone must not show as a change.
static tp_change without_rounding(const tp_query *query, tp_change change)
{
    bool is_rescaled = query->normalize || query->per_second || *query->per;
    if (is_rescaled && fabs(tp_change_amount(change)) <= rescaling_error * fabs(change.before))
        change.after = change.before;
    return change;
}

// The shared error is one draw for all costs, so it takes half of the risk once. They divide the rest (Bonferroni).
static void set_margins(measurer *self, const tp_noise *noise)
{
    double risk = (1 - TP_CONFIDENCE) / (noise->shared_error > 0 ? 2 : 1);
    double shared_reach = tp_critical_value(&(tp_critical_values){risk}, (double)noise->freedom);
    tp_critical_values reach = {risk / fmax((double)self->comparer->result->tests, 1)};
    for (uint32_t cost = 0; cost <= self->total; cost++) {
        tp_standard_error error = tp_standard_error_of_change(noise, self->moments[cost]);
        change_of(self, cost)->margin =
            hypot(error.own * tp_critical_value(&reach, error.freedom), error.shared * shared_reach);
    }
}

static tp_error *set_intervals(measurer *self)
{
    tp_comparison *result = self->comparer->result;
    tp_side_scale sides[2];
    for (size_t side = 0; side < 2; side++) {
        tp_moments all = self->unfiltered[side];
        sides[side] = (tp_side_scale){result->sides[side].runs, all.sum > 0 ? all.sampling_variance / all.sum : 0};
    }
    tp_noise noise = tp_noise_of_runs(self->moments[self->total], sides);
    result->unfiltered = (tp_change){self->unfiltered[TP_BEFORE].sum / (double)sides[TP_BEFORE].runs,
                                     self->unfiltered[TP_AFTER].sum / (double)sides[TP_AFTER].runs};
    TP_TRY_ALLOC(tp_noise_find_scatter(&noise, self->moments + TP_COST_OWN, result->entries.count, TP_COST_KINDS));
    double least_reach = tp_critical_value(&(tp_critical_values){1 - TP_CONFIDENCE}, INFINITY);
    for (uint32_t cost = 0; cost <= self->total; cost++) {
        const tp_moments *moments = self->moments[cost];
        tp_change means = {moments[TP_BEFORE].sum / (double)sides[TP_BEFORE].runs,
                           moments[TP_AFTER].sum / (double)sides[TP_AFTER].runs};
        *change_of(self, cost) = without_rounding(&self->comparer->view->query, means);
        tp_standard_error error = tp_standard_error_of_change(&noise, moments);
        result->tests += is_a_test(self, cost, least_reach * hypot(error.own, error.shared));
    }
    set_margins(self, &noise);
    return NULL;
}

tp_error *tp_compare_measure(tp_comparer *comparer)
{
    const tp_view *view = comparer->view;
    tp_comparison *result = comparer->result;
    TP_AUTO_ARENA arena = {0};
    uint32_t total = (uint32_t)result->entries.count * TP_COST_KINDS;
    measurer self = {
        .comparer = comparer,
        .sampling = tp_sampling_of_column(&view->profile, view->column),
        .stack_of_sample = TP_NEW(&arena, uint32_t, view->profile.samples.count),
        .moments = tp_arena_alloc(&arena, total + 1, sizeof *self.moments),
        .total = total,
    };
    TP_TRY_ALLOC(self.stack_of_sample && self.moments && make_sums(&arena, view->sample_count, &self.stacks) &&
                 make_sums(&arena, total + 1, &self.costs));
    TP_TRY(read_runs(&self));
    TP_TRY(set_intervals(&self));
    result->sampling = self.sampling.kind;
    if (view->query.relative_percentages)
        result->reference = result->total.before;
    return NULL;
}
