// SPDX-License-Identifier: Apache-2.0
// trace.c - finds the call path and the source line under which a cause changed most.
#include "analysis/compare/steps.h"

// The samples that reach the cause by one path.
typedef struct {
    double change;   // positive in the cause's direction
    double heaviest; // the change of the example
    size_t example;  // a sample of the view
    size_t position; // of the cause in the example's stack
} call_path;

typedef struct {
    tp_comparer *comparer;
    tp_cause *cause;
    double sign; // of the cause's change
    tp_u32_vec frames;
    tp_map path_numbers, line_numbers;
    TP_VEC(call_path) paths;
    TP_VEC(tp_line_cost) lines;
} tracer;

static void free_tracer(tracer *self)
{
    tp_vec_free(&self->frames);
    tp_map_free(&self->path_numbers);
    tp_map_free(&self->line_numbers);
    tp_vec_free(&self->paths);
    tp_vec_free(&self->lines);
}

static bool add_to_path(tracer *self, uint64_t key, call_path sample)
{
    uint32_t number = tp_map_get(&self->path_numbers, key);
    if (number == TP_NONE)
        return tp_map_put(&self->path_numbers, key, (uint32_t)self->paths.count) && tp_vec_push(&self->paths, sample);
    call_path *known = &self->paths.items[number];
    sample.change += known->change;
    if (sample.heaviest > known->heaviest)
        *known = sample;
    known->change = sample.change;
    return true;
}

static bool add_to_line(tracer *self, uint32_t frame, const double costs[2])
{
    uint32_t number = tp_map_get(&self->line_numbers, frame);
    if (number == TP_NONE) {
        number = (uint32_t)self->lines.count;
        if (!tp_map_put(&self->line_numbers, frame, number) ||
            !tp_vec_push(&self->lines, (tp_line_cost){.frame = frame}))
            return false;
    }
    for (size_t side = 0; side < 2; side++)
        self->lines.items[number].costs[side] += fabs(costs[side]);
    return true;
}

// The line is that of the cause's innermost frame, and the path ends at its outermost.
static bool add_sample(tracer *self, size_t index)
{
    const tp_view *view = self->comparer->view;
    const double *costs = self->comparer->stacks[index].costs;
    if (!tp_view_stack(view, tp_view_sample_at(view, index), &self->frames))
        return false;
    uint64_t key = 0;
    uint32_t innermost = TP_NONE;
    double change = self->sign * (costs[TP_AFTER] - costs[TP_BEFORE]);
    call_path path = {.change = change, .heaviest = change, .example = index};
    for (size_t i = 0; i < self->frames.count; i++) {
        uint32_t frame = tp_ref_frame(self->frames.items[i]), entry = self->comparer->result->entry_of_frame[frame];
        bool is_cause = entry == self->cause->entry;
        key = is_cause ? 0 : tp_hash_mix(key, entry);
        path.position = is_cause ? i : path.position;
        innermost = is_cause && innermost == TP_NONE ? frame : innermost;
    }
    bool has_line = view->frames.items[innermost].line && (costs[TP_BEFORE] != 0 || costs[TP_AFTER] != 0);
    return add_to_path(self, key, path) && (!has_line || add_to_line(self, innermost, costs));
}

// Among lines that match, or where a function's do not, among those that outgrew every line of the other side.
static void choose_line(tracer *self)
{
    tp_side larger = self->sign > 0 ? TP_AFTER : TP_BEFORE;
    const tp_line_cost *end = self->lines.items + self->lines.count;
    double most = 0;
    for (const tp_line_cost *first = self->lines.items, *next = first; first < end; first = next) {
        const tp_line_cost *heaviest = first;
        double change = 0, heaviest_other = 0;
        for (; next < end && next->function == first->function && next->shown == first->shown; next++) {
            change += next->costs[larger] - next->costs[!larger];
            heaviest = next->costs[larger] > heaviest->costs[larger] ? next : heaviest;
            heaviest_other = fmax(heaviest_other, next->costs[!larger]);
        }
        if (first->shown == TP_NONE) {
            double error = sqrt(heaviest->costs[larger] * self->comparer->variance_per_cost[larger] +
                                heaviest_other * self->comparer->variance_per_cost[!larger]);
            change = heaviest->costs[larger] - heaviest_other - 2 * error;
        }
        if (change <= most)
            continue;
        most = change;
        self->cause->place = first->shown == TP_NONE ? heaviest->frame : first->shown;
        self->cause->knows_line = true;
    }
}

static tp_error *choose_path(tracer *self)
{
    const tp_view *view = self->comparer->view;
    tp_cause *cause = self->cause;
    call_path best = {.change = -INFINITY};
    for (size_t i = 0; i < self->paths.count; i++)
        if (self->paths.items[i].change > best.change)
            best = self->paths.items[i];
    TP_TRY_ALLOC(tp_view_stack(view, tp_view_sample_at(view, best.example), &self->frames));
    cause->place = tp_ref_frame(self->frames.items[best.position]);
    cause->path_length = self->frames.count - best.position - 1;
    TP_TRY_ALLOC(cause->path = TP_NEW(&self->comparer->result->arena, uint32_t, cause->path_length));
    for (size_t i = 0; i < cause->path_length; i++)
        cause->path[i] = tp_ref_frame(self->frames.items[self->frames.count - 1 - i]);
    return NULL;
}

tp_error *tp_compare_trace_cause(tp_comparer *comparer, tp_cause *cause)
{
    TP_CLEANUP(free_tracer)
    tracer self = {.comparer = comparer, .cause = cause, .sign = copysign(1, tp_change_amount(cause->change))};
    for (size_t i = 0; i < comparer->view->sample_count; i++)
        if (tp_cause_covers(comparer, *cause, &comparer->stacks[i]))
            TP_TRY_ALLOC(add_sample(&self, i));
    TP_TRY(choose_path(&self));
    if (self.lines.count && !comparer->result->entries.items[cause->entry].frame.line) {
        TP_TRY(tp_compare_match_lines(comparer, self.lines.items, self.lines.count));
        choose_line(&self);
    }
    return tp_check_cancelled(comparer->view->context);
}
