// SPDX-License-Identifier: Apache-2.0
// measure.c - adds up each run's costs.
#include "analysis/compare/margins.h"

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
    sparse_sums stacks, costs;
    partial unfiltered;
    tp_cost_moments all;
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

static void read_row(measurer *self, size_t run_index, size_t index)
{
    const tp_comparer *comparer = self->comparer;
    const tp_view *view = comparer->view;
    const tp_run *run = &view->selection.runs[run_index];
    uint32_t stack = comparer->stack_of_sample[tp_run_sample(run, index)];
    if (stack == TP_IDLE_SAMPLE)
        return;
    const int64_t *row = run->rows + index * view->profile.sample_types.count;
    tp_sampling_error error = tp_compare_error_of_row(comparer, run_index, index);
    double factor = comparer->runs[run_index].factor;
    partial part = {.cost = (double)row[view->column] * factor, .variance = error.variance * factor * factor};
    self->unfiltered.cost += fabs(part.cost);
    self->unfiltered.variance += part.variance;
    if (stack != TP_FILTERED_SAMPLE)
        add_to(&self->stacks, stack, part);
}

// Empties the cost for the next run.
static void add_to_moments(tp_moments *moments, partial *cost, const double totals[TP_TOTAL_KINDS])
{
    moments->sum += cost->cost;
    moments->sum_of_squares += cost->cost * cost->cost;
    for (size_t kind = 0; kind < TP_TOTAL_KINDS; kind++)
        moments->sum_times_total[kind] += cost->cost * totals[kind];
    moments->sampling_variance += cost->variance;
    *cost = (partial){0};
}

static void finish_run(measurer *self, tp_side side)
{
    tp_comparer *comparer = self->comparer;
    for (size_t i = 0; i < self->stacks.touched_count; i++) {
        const tp_compared_stack *stack = &comparer->stacks[self->stacks.touched[i]];
        partial part = self->stacks.sums[self->stacks.touched[i]];
        self->stacks.sums[self->stacks.touched[i]] = (partial){0};
        add_to(&self->costs, self->all.total, part);
        if (!stack->count)
            continue;
        const uint32_t *members = comparer->members.items + stack->first;
        add_to(&self->costs, members[0] * TP_COST_KINDS + TP_COST_FLAT, part);
        add_to(&self->costs, stack->owner * TP_COST_KINDS + TP_COST_OWN, part);
        for (uint32_t j = 0; j < stack->count; j++)
            add_to(&self->costs, members[j] * TP_COST_KINDS + TP_COST_CUM, part);
    }
    double totals[] = {
        [TP_FILTERED_TOTAL] = self->costs.sums[self->all.total].cost, [TP_UNFILTERED_TOTAL] = self->unfiltered.cost};
    for (size_t i = 0; i < self->costs.touched_count; i++) {
        uint32_t cost = self->costs.touched[i];
        add_to_moments(&self->all.costs[cost][side], &self->costs.sums[cost], totals);
    }
    add_to_moments(&self->all.unfiltered[side], &self->unfiltered, totals);
    self->stacks.touched_count = self->costs.touched_count = 0;
}

tp_error *tp_compare_measure(tp_comparer *comparer)
{
    const tp_view *view = comparer->view;
    TP_AUTO_ARENA arena = {0};
    uint32_t total = (uint32_t)comparer->result->entries.count * TP_COST_KINDS;
    measurer self = {.comparer = comparer,
                     .all = {.costs = tp_arena_alloc(&arena, total + 1, sizeof *self.all.costs), .total = total}};
    TP_TRY_ALLOC(self.all.costs && make_sums(&arena, view->sample_count, &self.stacks) &&
                 make_sums(&arena, total + 1, &self.costs));
    for (size_t i = 0; i < view->selection.run_count; i++) {
        for (size_t row = 0; row < view->selection.runs[i].count; row++)
            read_row(&self, i, row);
        finish_run(&self, view->selection.runs[i].side);
        TP_TRY(tp_check_cancelled(view->context));
    }
    TP_TRY(tp_compare_set_margins(comparer, &self.all));
    if (view->query.relative_percentages)
        comparer->result->reference = comparer->result->total.before;
    return NULL;
}
