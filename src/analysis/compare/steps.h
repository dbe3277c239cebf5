// SPDX-License-Identifier: Apache-2.0
// steps.h - the stages of a comparison, and what they hand to each other.
#pragma once

#include "analysis/compare.h"
#include "analysis/compare/sampling.h"
#include "sources/sources.h"

// What a comparison adds to each run of the view's selection.
typedef struct {
    double factor; // from its values to the comparison's basis
    double total;  // of its values as recorded, without idle time
} tp_compared_run;

// One of the view's samples.
typedef struct {
    size_t first;    // in `members`: its distinct entries, leaf first
    uint32_t count;  // 0 if it has no frames, or is idle
    uint32_t owner;  // the innermost entry that is not library code, or else the leaf
    double costs[2]; // in a mean run of each side
} tp_compared_stack;

// In `stack_of_sample`.
#define TP_FILTERED_SAMPLE TP_NONE
#define TP_IDLE_SAMPLE (TP_NONE - 1)

typedef struct {
    const tp_view *view;
    tp_compare_options options;
    tp_comparison *result;
    tp_arena arena;
    tp_compared_run *runs;
    tp_sampling sampling;
    tp_run_sampling *run_samplings;
    double variance_per_cost[2]; // of sampling, in the mean run of each side
    uint32_t *stack_of_sample;   // for each of the profile's samples
    tp_compared_stack *stacks;
    tp_u32_vec members;
    tp_sources *sources; // NULL until a source file is needed
} tp_comparer;

// In this order, each fills in: the runs, the sides' summaries and the stacks' costs; the drift; the entries and the
// stacks' members; all costs; the causes; the gate.
TP_MUST_USE tp_error *tp_compare_weigh_runs(tp_comparer *comparer);
void tp_compare_find_drift(tp_comparer *comparer);
TP_MUST_USE tp_error *tp_compare_match_frames(tp_comparer *comparer);
TP_MUST_USE tp_error *tp_compare_measure(tp_comparer *comparer);
TP_MUST_USE tp_error *tp_compare_find_causes(tp_comparer *comparer);
TP_MUST_USE tp_error *tp_compare_decide_gate(tp_comparer *comparer);

// For a row of one of the selection's runs, as recorded.
tp_sampling_error tp_compare_error_of_row(const tp_comparer *comparer, size_t run_index, size_t row_index);

// Fills in the place and the path of a cause.
TP_MUST_USE tp_error *tp_compare_trace_cause(tp_comparer *comparer, tp_cause *cause);

// A busy machine slows some code more than other: a cost may follow the rest of the program to this power.
#define TP_DRIFT_EXPONENT 1.5

// How much of a cost's growth a slower machine explains, judged by the rest of `whole`, which holds the cost and whose
// margin is its sampling error. Infinite if there is too little rest to judge by.
double tp_growth_from_drift(double drift, tp_change whole, tp_change cost);

// The cost of one of the view's frames, which has a line.
typedef struct {
    uint32_t frame;
    double costs[2];
    // tp_compare_match_lines fills in the rest.
    uint32_t function; // the same number for the lines of one function
    uint32_t shown; // a frame that stands for all that are the same line; TP_NONE if the function's cannot be matched
    int64_t key;    // private
} tp_line_cost;

// Tells which lines of the base are which of the new side. Sorts them by function, and then by matched line.
TP_MUST_USE tp_error *tp_compare_match_lines(tp_comparer *comparer, tp_line_cost *lines, size_t count);

// What a function matches by across builds.
void tp_put_function_key(tp_buffer *key, const tp_view *view, const tp_frame *frame);

// A change that shows as 0.00% of the base is no cause.
static inline bool tp_is_negligible(const tp_comparison *comparison, tp_change change)
{
    return fabs(tp_change_amount(change)) < 0.00005 * fabs(comparison->reference);
}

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
