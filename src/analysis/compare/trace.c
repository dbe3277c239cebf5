// SPDX-License-Identifier: Apache-2.0
// trace.c - finds the call path and the source line under which a cause changed most.
#include "analysis/compare/steps.h"

// The samples that share a path or a line.
typedef struct {
    double change;   // positive in the cause's direction
    double heaviest; // the change of the example
    size_t example;  // a sample of the view
    size_t position; // of the cause in the example's stack
} group;

typedef struct {
    tp_map numbers;
    TP_VEC(group) all;
} groups;

static void free_groups(groups *self)
{
    tp_map_free(&self->numbers);
    tp_vec_free(&self->all);
}

static bool join_group(groups *self, uint64_t key, group sample)
{
    uint32_t number = tp_map_get(&self->numbers, key);
    if (number == TP_NONE)
        return tp_map_put(&self->numbers, key, (uint32_t)self->all.count) && tp_vec_push(&self->all, sample);
    group *known = &self->all.items[number];
    sample.change += known->change;
    if (sample.heaviest > known->heaviest)
        *known = sample;
    known->change = sample.change;
    return true;
}

static group most_changed(const groups *self)
{
    group best = {.change = -INFINITY};
    for (size_t i = 0; i < self->all.count; i++)
        if (self->all.items[i].change > best.change)
            best = self->all.items[i];
    return best;
}

// The line is that of the cause's innermost frame, and the path ends at its outermost.
static bool add_sample(const tp_comparer *comparer, uint32_t entry, const tp_u32_vec *stack, group sample,
                       groups *lines, groups *paths)
{
    uint64_t path = 0;
    size_t innermost = SIZE_MAX, outermost = 0;
    for (size_t i = 0; i < stack->count; i++) {
        uint32_t member = comparer->result->entry_of_frame[tp_ref_frame(stack->items[i])];
        path = member == entry ? 0 : tp_hash_mix(path, member);
        outermost = member == entry ? i : outermost;
        innermost = member == entry && innermost == SIZE_MAX ? i : innermost;
    }
    const tp_frame *frame = &comparer->view->frames.items[tp_ref_frame(stack->items[innermost])];
    group for_line = sample, for_path = sample;
    for_line.position = innermost;
    for_path.position = outermost;
    return join_group(lines, (uint64_t)frame->line - (uint64_t)frame->start_line, for_line) &&
           join_group(paths, path, for_path);
}

tp_error *tp_compare_trace_cause(tp_comparer *comparer, tp_cause *cause)
{
    const tp_view *view = comparer->view;
    TP_CLEANUP(free_groups) groups lines = {0};
    TP_CLEANUP(free_groups) groups paths = {0};
    TP_AUTO_FREE tp_u32_vec frames = {0};
    double sign = copysign(1, tp_change_amount(cause->change));
    for (size_t i = 0; i < view->sample_count; i++) {
        const tp_compared_stack *stack = &comparer->stacks[i];
        if (!tp_cause_covers(comparer, *cause, stack))
            continue;
        double change = sign * (stack->costs[TP_AFTER] - stack->costs[TP_BEFORE]);
        TP_TRY_ALLOC(tp_view_stack(view, tp_view_sample_at(view, i), &frames) &&
                     add_sample(comparer, cause->entry, &frames, (group){change, change, i}, &lines, &paths));
    }
    group line = most_changed(&lines), path = most_changed(&paths);
    TP_TRY_ALLOC(tp_view_stack(view, tp_view_sample_at(view, line.example), &frames));
    cause->place = tp_ref_frame(frames.items[line.position]);
    TP_TRY_ALLOC(tp_view_stack(view, tp_view_sample_at(view, path.example), &frames));
    cause->path_length = frames.count - path.position - 1;
    TP_TRY_ALLOC(cause->path = TP_NEW(&comparer->result->arena, uint32_t, cause->path_length));
    for (size_t i = 0; i < cause->path_length; i++)
        cause->path[i] = tp_ref_frame(frames.items[frames.count - 1 - i]);
    return tp_check_cancelled(view->context);
}
