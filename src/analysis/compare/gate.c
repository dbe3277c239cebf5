// SPDX-License-Identifier: Apache-2.0
// gate.c - decides whether a comparison fails a build, and names the cause.
#include "analysis/compare/steps.h"

typedef struct {
    tp_comparison *result;
    double limit; // on the comparison's basis
    double drift; // 0 with several runs, whose margins hold it already
} gate_rules;

// Whether a slower machine would explain the growth. What the filters leave out shows the machine's speed too.
static bool is_drift(const gate_rules *self, tp_change change)
{
    const tp_comparison *result = self->result;
    tp_change total = {result->total.before, result->total.after, result->total_sampling_error};
    double explained = fmin(tp_growth_from_drift(self->drift, total, change),
                            tp_growth_from_drift(self->drift, result->unfiltered, change));
    return self->drift > 0 && tp_change_amount(change) - explained <= fmax(change.margin, self->limit);
}

static bool cost_fails(const gate_rules *self, tp_change change)
{
    if (!tp_change_stands_out(change) || tp_change_amount(change) <= self->limit)
        return false;
    bool may_be_drift = is_drift(self, change);
    self->result->gate.within_drift |= may_be_drift;
    return !may_be_drift;
}

static bool total_fails(const gate_rules *self)
{
    tp_comparison *result = self->result;
    double amount = tp_change_amount(result->total);
    if (amount - fmin(result->total.margin, result->total_sampling_margin) <= self->limit)
        return false;
    if (!tp_change_stands_out(result->total)) {
        result->gate.within_drift |= amount <= result->drift * result->total.before;
        return false;
    }
    bool may_be_drift = amount <= self->drift * result->total.before && is_drift(self, result->total);
    result->gate.within_drift |= may_be_drift;
    return !may_be_drift;
}

// Of the costs that fail, the smallest, which says best where the growth is. Its entry is TP_NONE if none fails.
static tp_cause find_failing_cost(const gate_rules *self)
{
    tp_cause smallest = {.entry = TP_NONE, .callee = TP_NONE, .change.after = INFINITY};
    for (uint32_t i = 0; i < self->result->entries.count; i++)
        for (tp_cost_kind kind = 0; kind < TP_COST_KINDS; kind++) {
            tp_change change = self->result->entries.items[i].costs[kind];
            if (cost_fails(self, change) && change.after < smallest.change.after)
                smallest = (tp_cause){.entry = i, .kind = kind, .callee = TP_NONE, .change = change};
        }
    return smallest;
}

// The growing cause that holds most of the entry's growth, or TP_NONE.
static uint32_t find_largest_part(const tp_comparer *comparer, uint32_t entry)
{
    uint32_t largest = TP_NONE;
    double most = 0;
    for (size_t i = 0; i < comparer->result->causes.count; i++) {
        tp_cause cause = comparer->result->causes.items[i];
        double growth = 0;
        for (const tp_compared_stack *stack = comparer->stacks;
             tp_change_amount(cause.change) > 0 && stack < comparer->stacks + comparer->view->sample_count; stack++)
            if (tp_cause_covers(comparer, cause, stack) && tp_stack_has(comparer, stack, entry))
                growth += stack->costs[TP_AFTER] - stack->costs[TP_BEFORE];
        if (growth > most) {
            most = growth;
            largest = cause.entry;
        }
    }
    return largest;
}

// The failing cost is no cause's, so the gate names a cause within it. Without one, it becomes a cause itself.
static tp_error *name_cause_of(tp_comparer *comparer, tp_cause failing)
{
    tp_comparison *result = comparer->result;
    uint32_t part = find_largest_part(comparer, failing.entry);
    result->gate = (tp_gate){.failed = true, .entry = failing.entry, .enclosing = TP_NONE};
    if (part != TP_NONE && part != failing.entry) {
        result->gate.entry = part;
        result->gate.enclosing = failing.entry;
    }
    if (part != TP_NONE || tp_is_cause(result, failing.entry) || tp_is_negligible(result, failing.change))
        return NULL;
    if (failing.kind == TP_COST_FLAT) { // a cause is an own or a cumulative cost
        failing.kind = TP_COST_CUM;
        failing.change = result->entries.items[failing.entry].costs[TP_COST_CUM];
    }
    TP_TRY(tp_compare_trace_cause(comparer, &failing));
    result->causes.count -= result->causes.count == TP_MOST_CAUSES;
    return tp_vec_push(&result->causes, failing) ? NULL : tp_error_nomem();
}

tp_error *tp_compare_decide_gate(tp_comparer *comparer)
{
    tp_comparison *result = comparer->result;
    gate_rules self = {
        .result = result,
        .limit = comparer->options.limit * fabs(result->reference) * (1 + 1e-12), // exactly the limit passes
        .drift = tp_comparison_has_lone_runs(result) ? result->drift : 0,
    };
    tp_gate failure = {.failed = true, .entry = TP_NONE, .enclosing = TP_NONE};
    result->gate = (tp_gate){.entry = TP_NONE, .enclosing = TP_NONE};
    for (size_t i = 0; i < result->causes.count && failure.entry == TP_NONE; i++)
        if (cost_fails(&self, result->causes.items[i].change))
            failure.entry = result->causes.items[i].entry;
    bool total_failed = total_fails(&self);
    // Where everything grew, which cause outgrew the rest is chance, and the first one says more.
    if (failure.entry != TP_NONE && total_failed && tp_change_amount(result->causes.items[0].change) > self.limit)
        failure.entry = result->causes.items[0].entry;
    if (failure.entry != TP_NONE || total_failed) {
        result->gate = failure;
        return NULL;
    }
    tp_cause failing = find_failing_cost(&self);
    return failing.entry == TP_NONE ? NULL : name_cause_of(comparer, failing);
}
