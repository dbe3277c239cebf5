// SPDX-License-Identifier: Apache-2.0
// causes.c - picks the few entries that explain the change. Each takes the samples that it explains from the rest.
#include "analysis/compare/steps.h"
#include "base/sort.h"

enum { MOST_CANDIDATES = 32, MOST_DIFFUSE_CAUSES = 8 };

// A caller takes a candidate's place if it holds most of the candidate's change, changed by nearly as large a fraction,
// and tells the changed samples from the others clearly better.
static const double most_of_it = 0.8, nearly = 0.85, clearly = 1.25;
// An entry with this much of both totals is the program itself, and explains nothing by its callees.
static const double whole_program = 0.9;
// Library code that runs by itself, such as a garbage collector, mostly follows the user's code, and so ranks lower.
static const double library_rank = 0.25;

// What no cause explains yet of an entry's cumulative cost.
typedef struct {
    tp_change change;
    double of_candidate; // the part of the present candidate's change that lies under the entry, or that it owns
    double height;       // its distance from the leaves, weighted by cost
} remainder_of_entry;

typedef struct {
    tp_comparer *comparer;
    const tp_compared *entries;
    size_t entry_count;
    remainder_of_entry *left;
    bool *is_explained; // by stack
} cause_finder;

// From 0 for no change to 1 for a cost that appeared or vanished.
static double relative_change(tp_change change)
{
    double size = fabs(change.before) + fabs(change.after);
    return size > 0 ? fabs(tp_change_amount(change)) / size : 0;
}

// In proportion to the square of the change in standard errors.
static double squared_score(tp_change change)
{
    return relative_change(change) * fabs(tp_change_amount(change));
}

static void add_stack(cause_finder *self, const tp_compared_stack *stack, double sign)
{
    for (uint32_t i = 0; i < stack->count; i++) {
        remainder_of_entry *left = &self->left[self->comparer->members.items[stack->first + i]];
        left->change.before += sign * stack->costs[TP_BEFORE];
        left->change.after += sign * stack->costs[TP_AFTER];
        left->height += sign * i * (fabs(stack->costs[TP_BEFORE]) + fabs(stack->costs[TP_AFTER]));
    }
}

static tp_cause whole_cost(const cause_finder *self, uint32_t entry, tp_cost_kind kind)
{
    return (tp_cause){.entry = entry, .kind = kind, .callee = TP_NONE, .change = self->entries[entry].costs[kind]};
}

static tp_error *add_cause(cause_finder *self, tp_cause cause)
{
    tp_comparer *comparer = self->comparer;
    for (size_t i = 0; i < comparer->view->sample_count; i++) {
        const tp_compared_stack *stack = &comparer->stacks[i];
        if (self->is_explained[i] || !tp_cause_covers(comparer, cause, stack))
            continue;
        self->is_explained[i] = true;
        add_stack(self, stack, -1);
    }
    __auto_type causes = &comparer->result->causes;
    for (size_t i = 0; i < causes->count; i++)
        if (causes->items[i].entry == cause.entry) {
            if (cause.kind > causes->items[i].kind)
                causes->items[i] = cause;
            return NULL;
        }
    TP_TRY_ALLOC(tp_vec_push(causes, cause));
    return tp_check_cancelled(comparer->view->context);
}

static bool may_explain_by_callees(const cause_finder *self, uint32_t entry)
{
    tp_change cum = self->entries[entry].costs[TP_COST_CUM], total = self->comparer->result->total;
    bool is_program = cum.before >= whole_program * total.before && cum.after >= whole_program * total.after;
    return !is_program && tp_change_stands_out(cum) && tp_change_stands_out(self->left[entry].change) &&
           tp_change_amount(cum) * tp_change_amount(self->left[entry].change) > 0;
}

static double mean_height(const remainder_of_entry *left)
{
    return left->height / (fabs(left->change.before) + fabs(left->change.after));
}

// Of the eligible entries with nearly the highest score, the one nearest to the leaves. TP_NONE if there is none.
static uint32_t choose_deepest(const cause_finder *self, const bool *is_eligible)
{
    double most = 0;
    uint32_t best = TP_NONE;
    for (uint32_t i = 0; i < self->entry_count; i++)
        if (is_eligible[i])
            most = fmax(most, squared_score(self->left[i].change));
    for (uint32_t i = 0; i < self->entry_count; i++)
        if (is_eligible[i] && squared_score(self->left[i].change) * clearly >= most &&
            (best == TP_NONE || mean_height(&self->left[i]) < mean_height(&self->left[best])))
            best = i;
    return best;
}

// What is left of the candidate's own cost. Notes how much of its change lies under each entry.
static tp_change spread_candidate(cause_finder *self, uint32_t candidate)
{
    const tp_comparer *comparer = self->comparer;
    tp_change own = {.margin = self->entries[candidate].costs[TP_COST_OWN].margin};
    for (size_t i = 0; i < self->entry_count; i++)
        self->left[i].of_candidate = 0;
    for (size_t i = 0; i < comparer->view->sample_count; i++) {
        const tp_compared_stack *stack = &comparer->stacks[i];
        if (stack->owner != candidate || self->is_explained[i])
            continue;
        own.before += stack->costs[TP_BEFORE];
        own.after += stack->costs[TP_AFTER];
        for (uint32_t j = 0; j < stack->count; j++)
            self->left[comparer->members.items[stack->first + j]].of_candidate +=
                stack->costs[TP_AFTER] - stack->costs[TP_BEFORE];
    }
    return own;
}

// A candidate is an entry whose own cost changed. It is a cause, unless a caller merely asks more or less of it.
static tp_error *try_candidate(cause_finder *self, uint32_t candidate, bool *is_eligible)
{
    tp_change own = spread_candidate(self, candidate);
    double amount = tp_change_amount(own);
    if (!tp_change_stands_out(own) || amount * tp_change_amount(self->entries[candidate].costs[TP_COST_OWN]) < 0)
        return NULL;
    for (uint32_t i = 0; i < self->entry_count; i++) {
        tp_change change = self->left[i].change;
        is_eligible[i] = self->left[i].of_candidate / amount >= most_of_it && tp_change_amount(change) * amount > 0 &&
                         self->entries[i].is_library == self->entries[candidate].is_library &&
                         relative_change(change) >= nearly * relative_change(own) &&
                         squared_score(change) > clearly * squared_score(own) && may_explain_by_callees(self, i);
    }
    uint32_t caller = choose_deepest(self, is_eligible);
    return add_cause(self, caller == TP_NONE ? whole_cost(self, candidate, TP_COST_OWN)
                                             : whole_cost(self, caller, TP_COST_CUM));
}

typedef struct {
    const tp_compared *entries;
    double (*score)(tp_change);
} candidate_order;

static double size_of_change(tp_change change)
{
    return fabs(tp_change_amount(change));
}

static int compare_candidates(const void *left, const void *right, void *shared)
{
    const candidate_order *order = shared;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    double first = order->score(order->entries[a].costs[TP_COST_OWN]);
    double second = order->score(order->entries[b].costs[TP_COST_OWN]);
    return first != second ? TP_COMPARE(second, first) : TP_COMPARE(a, b);
}

// The largest relative changes go first, so that they do not make their callers look like the cause of the smaller
// ones.
static tp_error *try_candidates(cause_finder *self, bool *is_eligible)
{
    TP_AUTO_FREE tp_u32_vec candidates = {0};
    for (uint32_t i = 0; i < self->entry_count; i++)
        if (tp_change_stands_out(self->entries[i].costs[TP_COST_OWN]))
            TP_TRY_ALLOC(tp_vec_push(&candidates, i));
    size_t count = TP_MIN(candidates.count, MOST_CANDIDATES);
    tp_sort(candidates.items, candidates.count, sizeof(uint32_t), compare_candidates,
            &(candidate_order){self->entries, size_of_change});
    tp_sort(candidates.items, count, sizeof(uint32_t), compare_candidates,
            &(candidate_order){self->entries, relative_change});
    for (size_t i = 0; i < count; i++)
        TP_TRY(try_candidate(self, candidates.items[i], is_eligible));
    return NULL;
}

// A library call may stand out although the rest of its caller's cost hides it. The cause is still the caller.
static tp_cause find_caller_of_library(cause_finder *self, uint32_t callee)
{
    const tp_comparer *comparer = self->comparer;
    tp_cause library = whole_cost(self, callee, TP_COST_CUM);
    tp_cause caller = {.entry = callee, .kind = TP_COST_OWN, .callee = callee, .change.margin = library.change.margin};
    const tp_compared_stack *stacks = comparer->stacks, *end = stacks + comparer->view->sample_count;
    for (size_t i = 0; i < self->entry_count; i++)
        self->left[i].of_candidate = 0;
    for (const tp_compared_stack *stack = stacks; stack < end; stack++)
        if (tp_cause_covers(comparer, library, stack))
            self->left[stack->owner].of_candidate +=
                (stack->costs[TP_AFTER] - stack->costs[TP_BEFORE]) / tp_change_amount(library.change);
    for (uint32_t i = 0; i < self->entry_count; i++)
        if (self->left[i].of_candidate > self->left[caller.entry].of_candidate)
            caller.entry = i;
    for (const tp_compared_stack *stack = stacks; stack < end; stack++)
        if (tp_cause_covers(comparer, caller, stack)) {
            caller.change.before += stack->costs[TP_BEFORE];
            caller.change.after += stack->costs[TP_AFTER];
        }
    bool holds_change = !self->entries[caller.entry].is_library && self->left[caller.entry].of_candidate >= most_of_it;
    return holds_change && tp_change_stands_out(caller.change) ? caller : library;
}

// A change may be spread so thinly over an entry's callees that only their sum stands out.
static tp_error *find_diffuse_causes(cause_finder *self, bool *is_eligible, bool in_library)
{
    for (size_t round = 0; round < MOST_DIFFUSE_CAUSES; round++) {
        for (uint32_t i = 0; i < self->entry_count; i++)
            is_eligible[i] = self->entries[i].is_library == in_library && may_explain_by_callees(self, i);
        uint32_t entry = choose_deepest(self, is_eligible);
        if (entry == TP_NONE)
            break;
        TP_TRY(
            add_cause(self, in_library ? find_caller_of_library(self, entry) : whole_cost(self, entry, TP_COST_CUM)));
    }
    return NULL;
}

// How much slower the machine ran for the new side, judged by the cost that no cause explains.
static double estimate_slowness(const cause_finder *self)
{
    const tp_comparison *result = self->comparer->result;
    double costs[2] = {0};
    for (size_t i = 0; i < self->comparer->view->sample_count; i++)
        for (size_t side = 0; side < 2 && !self->is_explained[i]; side++)
            costs[side] += self->comparer->stacks[i].costs[side];
    if (costs[TP_BEFORE] <= fabs(result->total.before) * (1 - most_of_it))
        return 1;
    return fmin(fmax(costs[TP_AFTER] / costs[TP_BEFORE], 1 / (1 + result->drift)), 1 + result->drift);
}

typedef struct {
    const tp_comparison *comparison;
    double slowness;
} cause_order;

static tp_change at_equal_speed(const cause_order *order, tp_change change)
{
    change.before *= order->slowness;
    return change;
}

static double rank_of(const cause_order *order, const tp_cause *cause, bool *leads)
{
    tp_change total = at_equal_speed(order, order->comparison->total);
    bool total_fell = tp_change_stands_out(total) && tp_change_amount(total) < 0;
    bool fell = tp_change_amount(cause->change) < 0;
    *leads = fell == total_fell;
    return (fell ? -1 : 1) * tp_change_amount(at_equal_speed(order, cause->change)) *
           (order->comparison->entries.items[cause->entry].is_library ? library_rank : 1);
}

// Growth comes first, unless the total fell.
static int compare_causes(const void *left, const void *right, void *order)
{
    const tp_cause *a = left, *b = right;
    bool a_leads, b_leads;
    double first = rank_of(order, a, &a_leads), second = rank_of(order, b, &b_leads);
    if (a_leads != b_leads)
        return b_leads - a_leads;
    return first != second ? TP_COMPARE(second, first) : TP_COMPARE(a->entry, b->entry);
}

tp_error *tp_compare_find_causes(tp_comparer *comparer)
{
    tp_comparison *result = comparer->result;
    cause_finder self = {
        .comparer = comparer,
        .entries = result->entries.items,
        .entry_count = result->entries.count,
        .left = TP_NEW(&comparer->arena, remainder_of_entry, result->entries.count),
        .is_explained = TP_NEW(&comparer->arena, bool, comparer->view->sample_count),
    };
    bool *is_eligible = TP_NEW(&comparer->arena, bool, self.entry_count);
    TP_TRY_ALLOC(self.left && self.is_explained && is_eligible);
    for (size_t i = 0; i < self.entry_count; i++) // the floor keeps what rounding leaves from standing out
        self.left[i].change.margin = fmax(self.entries[i].costs[TP_COST_CUM].margin,
                                          1e-9 * size_of_change(self.entries[i].costs[TP_COST_CUM]) +
                                              1e-12 * fabs(self.entries[i].costs[TP_COST_CUM].before));
    for (size_t i = 0; i < comparer->view->sample_count; i++)
        add_stack(&self, &comparer->stacks[i], 1);
    TP_TRY(try_candidates(&self, is_eligible));
    TP_TRY(find_diffuse_causes(&self, is_eligible, false));
    if (!result->causes.count)
        TP_TRY(find_diffuse_causes(&self, is_eligible, true));
    size_t kept = 0;
    for (size_t i = 0; i < result->causes.count; i++)
        if (!tp_is_negligible(result, result->causes.items[i].change))
            result->causes.items[kept++] = result->causes.items[i];
    result->causes.count = kept;
    tp_sort(result->causes.items, result->causes.count, sizeof(tp_cause), compare_causes,
            &(cause_order){result, estimate_slowness(&self)});
    result->causes.count = TP_MIN(result->causes.count, TP_MOST_CAUSES);
    for (size_t i = 0; i < result->causes.count; i++)
        TP_TRY(tp_compare_trace_cause(comparer, &result->causes.items[i]));
    return NULL;
}
