// SPDX-License-Identifier: Apache-2.0
// steps.h - the stages of a comparison, and what they hand to each other.
#pragma once

#include "analysis/compare.h"

// What a comparison adds to each run of the view's selection.
typedef struct {
    double factor; // from its values to the comparison's basis
    double total;  // of all its values, as recorded
} tp_compared_run;

// One of the view's samples.
typedef struct {
    size_t first;    // in `members`: its distinct entries, leaf first
    uint32_t count;  // 0 if it has no frames
    uint32_t owner;  // the innermost entry that is not library code, or else the leaf
    double costs[2]; // in a mean run of each side
} tp_compared_stack;

typedef struct {
    const tp_view *view;
    tp_compare_options options;
    tp_comparison *result;
    tp_arena arena;
    tp_compared_run *runs;
    tp_compared_stack *stacks;
    tp_u32_vec members;
} tp_comparer;

// In this order, each fills in: the runs and the sides' summaries; the entries and stacks; all costs; the drift;
// the causes.
TP_MUST_USE tp_error *tp_compare_weigh_runs(tp_comparer *comparer);
TP_MUST_USE tp_error *tp_compare_match_frames(tp_comparer *comparer);
TP_MUST_USE tp_error *tp_compare_measure(tp_comparer *comparer);
void tp_compare_allow_for_drift(tp_comparer *comparer);
TP_MUST_USE tp_error *tp_compare_find_causes(tp_comparer *comparer);

// Fills in the place and the path of a cause.
TP_MUST_USE tp_error *tp_compare_trace_cause(tp_comparer *comparer, tp_cause *cause);

static inline bool tp_stack_has(const tp_comparer *comparer, const tp_compared_stack *stack, uint32_t entry)
{
    for (uint32_t i = 0; i < stack->count; i++)
        if (comparer->members.items[stack->first + i] == entry)
            return true;
    return false;
}

// Whether the stack's cost is part of the cause's.
static inline bool tp_cause_covers(const tp_comparer *comparer, tp_cause cause, const tp_compared_stack *stack)
{
    if (cause.kind == TP_COST_CUM)
        return tp_stack_has(comparer, stack, cause.entry);
    return stack->owner == cause.entry && (cause.callee == TP_NONE || tp_stack_has(comparer, stack, cause.callee));
}
