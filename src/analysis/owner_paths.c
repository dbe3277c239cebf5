// SPDX-License-Identifier: Apache-2.0
// owner_paths.c - narrows a set of stacks one frame at a time: outwards from an owner, or inwards from the roots.
#include "analysis/owner_paths.h"

#include "base/sort.h"

// A trace follows the callers while they hold this much of the owner's weight.
static const double least_share_of_trace = 0.25;

// A sample's path, innermost first, in the walker's `steps`.
typedef struct {
    uint64_t key; // for sorting
    size_t first;
    uint32_t length, sample;
} stack;

typedef struct {
    const tp_owners *owners;
    const double *weights;
    TP_VEC(stack) stacks;
    tp_u32_vec steps, references;
    double *tally; // by frame or by owner; all zero between uses
} walker;

static void free_walker(walker *self)
{
    tp_vec_free(&self->stacks);
    tp_vec_free(&self->steps);
    tp_vec_free(&self->references);
    free(self->tally);
}

static tp_error *start_walker(walker *self, const tp_owners *owners, const double *weights)
{
    *self = (walker){.owners = owners, .weights = weights};
    TP_TRY_ALLOC(self->tally = calloc(owners->view.frames.count + 2, sizeof *self->tally));
    return NULL;
}

static tp_error *add_stack(walker *self, uint32_t sample, uint64_t key)
{
    const tp_owners *owners = self->owners;
    if (self->stacks.count % TP_SAMPLES_PER_TASK == 0)
        TP_TRY(tp_check_cancelled(owners->view.context));
    TP_TRY_ALLOC(tp_view_stack(&owners->view, tp_view_sample_at(&owners->view, sample), &self->references) &&
                 tp_vec_reserve(&self->steps, self->references.count + 1));
    uint32_t place = owners->charges[sample].place, *steps = self->steps.items + self->steps.count, length = 0;
    for (size_t i = 0; i < self->references.count; i++) {
        uint32_t frame = tp_ref_frame(self->references.items[i]), owner = owners->owner_of_frame[frame];
        if (owners->kind_of_frame[frame] == owners->kind_of_frame[place] && (!length || steps[length - 1] != owner))
            steps[length++] = owner;
    }
    stack added = {.key = key, .first = self->steps.count, .length = length, .sample = sample};
    self->steps.count += length;
    TP_TRY_ALLOC(tp_vec_push(&self->stacks, added));
    return NULL;
}

// What a stack has at some point: a frame or an owner, or TP_NONE.
typedef uint32_t feature(const walker *self, const stack *of, size_t depth);

static uint32_t place_of(const walker *self, const stack *of, size_t depth)
{
    (void)depth;
    return self->owners->charges[of->sample].place;
}

static uint32_t callee_of(const walker *self, const stack *of, size_t depth)
{
    (void)depth;
    uint32_t frame = self->owners->charges[of->sample].callee;
    return frame == TP_NONE ? TP_NONE : self->owners->owner_of_frame[frame];
}

static uint32_t step_from_leaf(const walker *self, const stack *of, size_t depth)
{
    return depth < of->length ? self->steps.items[of->first + depth] : TP_NONE;
}

static uint32_t step_from_root(const walker *self, const stack *of, size_t depth)
{
    return depth < of->length ? self->steps.items[of->first + of->length - 1 - depth] : TP_NONE;
}

// Finds the value of the feature that has most weight, and moves the stacks with it to the front. *count becomes their
// number. With `skips_ends`, TP_NONE wins only if no stack has anything else.
static tp_ranked keep_heaviest(walker *self, stack *stacks, size_t *count, feature *get, size_t depth, bool skips_ends)
{
    tp_ranked best = {TP_NONE, 0};
    for (size_t i = 0; i < *count; i++) {
        uint32_t value = get(self, &stacks[i], depth);
        double sum = self->tally[value + 1] += self->weights[stacks[i].sample];
        if (sum > best.cost && (value != TP_NONE || !skips_ends))
            best = (tp_ranked){value, sum};
    }
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        stack moved = stacks[i];
        uint32_t value = get(self, &moved, depth);
        self->tally[value + 1] = 0;
        if (value == best.index) {
            stacks[i] = stacks[kept];
            stacks[kept++] = moved;
        }
    }
    *count = kept;
    return best;
}

// The innermost `length` steps of the stack, or the outermost.
static tp_error *copy_path(const walker *self, const stack *of, bool is_innermost, tp_arena *arena, tp_owner_path *path)
{
    uint32_t *owners = TP_NEW(arena, uint32_t, path->length);
    TP_TRY_ALLOC(path->owners = owners);
    for (size_t i = 0; i < path->length; i++)
        owners[i] = is_innermost ? step_from_leaf(self, of, path->length - 1 - i) : step_from_root(self, of, i);
    return NULL;
}

static tp_error *trace_owner(walker *self, stack *stacks, size_t count, tp_arena *arena, tp_owner_trace *trace)
{
    for (size_t i = 0; i < count; i++)
        trace->weight += self->weights[stacks[i].sample];
    size_t at_place = count;
    trace->place = keep_heaviest(self, stacks, &at_place, place_of, 0, false).index;
    trace->callee = keep_heaviest(self, stacks, &at_place, callee_of, 0, false).index;
    trace->sample = stacks[0].sample;
    for (size_t i = 1; i < at_place; i++)
        if (self->weights[stacks[i].sample] > self->weights[trace->sample])
            trace->sample = stacks[i].sample;

    for (tp_owner_path *path = &trace->path;; path->length++) {
        tp_ranked next = keep_heaviest(self, stacks, &count, step_from_leaf, path->length, false);
        if (next.index == TP_NONE || next.cost < least_share_of_trace * trace->weight) {
            path->is_cut = next.index != TP_NONE;
            return copy_path(self, stacks, true, arena, path);
        }
        path->weight = next.cost;
    }
}

tp_error *tp_trace_owners(const tp_owners *owners, const double *weights, tp_owner_trace *traces, size_t count,
                          tp_arena *arena)
{
    TP_CLEANUP(free_walker) walker self = {0};
    TP_TRY(start_walker(&self, owners, weights));
    TP_AUTO_FREE uint32_t *trace_of_owner = calloc(owners->items.count, sizeof *trace_of_owner); // plus one
    TP_TRY_ALLOC(trace_of_owner);
    for (uint32_t i = 0; i < count; i++) {
        traces[i] = (tp_owner_trace){.owner = traces[i].owner, .place = TP_NONE, .callee = TP_NONE};
        trace_of_owner[traces[i].owner] = i + 1;
    }
    for (uint32_t i = 0; i < owners->view.sample_count; i++)
        if (weights[i] > 0 && trace_of_owner[owners->charges[i].owner])
            TP_TRY(add_stack(&self, i, trace_of_owner[owners->charges[i].owner] - 1));
    stack *stacks = self.stacks.items;
    TP_TRY_ALLOC(tp_sort_by_key(stacks, self.stacks.count, sizeof *stacks));
    for (size_t first = 0, end = 0; first < self.stacks.count; first = end) {
        while (end < self.stacks.count && stacks[end].key == stacks[first].key)
            end++;
        TP_TRY(trace_owner(&self, stacks + first, end - first, arena, &traces[stacks[first].key]));
    }
    return NULL;
}

// Stacks that share their outermost `depth` steps.
typedef struct {
    size_t first, count, depth;
    double weight;
} branch;

static int compare_paths(const void *left, const void *right, void *unused)
{
    (void)unused;
    const tp_owner_path *a = left, *b = right;
    if (a->weight != b->weight)
        return TP_COMPARE(b->weight, a->weight);
    size_t at = 0;
    while (at + 1 < a->length && at + 1 < b->length && a->owners[at] == b->owners[at])
        at++;
    return TP_COMPARE(a->owners[at], b->owners[at]);
}

static tp_error *follow_branches(walker *self, double total, tp_arena *arena, tp_hot_paths *hot)
{
    double least = total / TP_MOST_HOT_PATHS;
    TP_AUTO_FREE TP_VEC(branch) open = {0};
    TP_TRY_ALLOC(tp_vec_push(&open, (branch){.count = self->stacks.count}));
    while (open.count) {
        branch parent = open.items[--open.count];
        size_t taken = 0;
        while (taken < parent.count) {
            branch child = {.first = parent.first + taken, .count = parent.count - taken, .depth = parent.depth + 1};
            child.weight =
                keep_heaviest(self, self->stacks.items + child.first, &child.count, step_from_root, parent.depth, true)
                    .cost;
            if (child.weight < least)
                break;
            TP_TRY_ALLOC(tp_vec_push(&open, child));
            taken += child.count;
        }
        if (taken || parent.depth == 0 || hot->count == TP_MOST_HOT_PATHS)
            continue;
        tp_owner_path *path = &hot->paths[hot->count++];
        *path = (tp_owner_path){.length = parent.depth, .weight = parent.weight};
        TP_TRY(copy_path(self, &self->stacks.items[parent.first], false, arena, path));
    }
    tp_sort(hot->paths, hot->count, sizeof *hot->paths, compare_paths, NULL);
    return NULL;
}

tp_error *tp_find_hot_paths(const tp_owners *owners, const double *weights, tp_arena *arena, tp_hot_paths *hot)
{
    TP_CLEANUP(free_walker) walker self = {0};
    TP_TRY(start_walker(&self, owners, weights));
    double total = 0;
    for (uint32_t i = 0; i < owners->view.sample_count; i++) {
        if (!(weights[i] > 0))
            continue;
        TP_TRY(add_stack(&self, i, 0));
        total += weights[i];
    }
    hot->count = 0;
    return follow_branches(&self, total, arena, hot);
}
