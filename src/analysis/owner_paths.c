// SPDX-License-Identifier: Apache-2.0
// owner_paths.c - narrows a set of stacks one frame at a time: outwards from an owner, or inwards from the roots.
#include "analysis/owner_paths.h"

#include "base/sort.h"

// A trace follows the callers while they hold this much of the owner's weight.
static const double least_share_of_trace = 0.25;
// A path with less of the weight is too small to be a task.
static const double least_share_of_task = 0.002;
// A function is a helper unless one caller gives it this much of its weight.
static const double most_share_of_one_caller = 0.9;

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
// number.
static tp_ranked keep_heaviest(walker *self, stack *stacks, size_t *count, feature *get, size_t depth)
{
    tp_ranked best = {TP_NONE, 0};
    for (size_t i = 0; i < *count; i++) {
        uint32_t value = get(self, &stacks[i], depth);
        double sum = self->tally[value + 1] += self->weights[stacks[i].sample];
        if (sum > best.cost)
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
    trace->place = keep_heaviest(self, stacks, &at_place, place_of, 0).index;
    trace->callee = keep_heaviest(self, stacks, &at_place, callee_of, 0).index;
    trace->sample = stacks[0].sample;
    for (size_t i = 1; i < at_place; i++)
        if (self->weights[stacks[i].sample] > self->weights[trace->sample])
            trace->sample = stacks[i].sample;

    for (tp_owner_path *path = &trace->path;; path->length++) {
        tp_ranked next = keep_heaviest(self, stacks, &count, step_from_leaf, path->length);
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

// A node of the call tree: the stacks that share their outermost `depth` steps.
typedef struct {
    size_t first, count, depth;
    size_t in_children; // how many of its stacks, the first ones, go on into a node
    uint32_t owner, parent;
    double weight;
} node;

// A parent comes before its children. The root has no owner.
typedef TP_VEC(node) call_tree;

static tp_error *add_children(walker *self, call_tree *tree, uint32_t parent_index, double least_weight)
{
    node parent = tree->items[parent_index];
    stack *stacks = self->stacks.items + parent.first;
    for (size_t i = 0; i < parent.count; i++) {
        stacks[i].key = step_from_root(self, &stacks[i], parent.depth);
        self->tally[(uint32_t)stacks[i].key + 1] += self->weights[stacks[i].sample];
    }
    bool is_sorted = true;
    for (size_t i = 0; i < parent.count; i++) {
        double *tally = &self->tally[(uint32_t)stacks[i].key + 1];
        if (*tally < least_weight) {
            *tally = 0;
            stacks[i].key = TP_NONE;
        }
        is_sorted &= i == 0 || stacks[i - 1].key <= stacks[i].key;
    }
    self->tally[0] = 0;
    TP_TRY_ALLOC(is_sorted || tp_sort_by_key(stacks, parent.count, sizeof *stacks));
    for (size_t first = 0, end = 0; first < parent.count && stacks[first].key != TP_NONE; first = end) {
        uint32_t owner = (uint32_t)stacks[first].key;
        while (end < parent.count && stacks[end].key == owner)
            end++;
        node child = {.first = parent.first + first,
                      .count = end - first,
                      .depth = parent.depth + 1,
                      .owner = owner,
                      .parent = parent_index,
                      .weight = self->tally[owner + 1]};
        self->tally[owner + 1] = 0;
        tree->items[parent_index].in_children = end;
        TP_TRY_ALLOC(tree->count < TP_NONE && tp_vec_push(tree, child));
    }
    return NULL;
}

// Of all samples with a weight, down to the nodes that have `least_share` of it.
static tp_error *grow_tree(walker *self, double least_share, call_tree *tree)
{
    node root = {.owner = TP_NONE};
    for (uint32_t i = 0; i < self->owners->view.sample_count; i++) {
        if (self->weights[i] > 0) {
            TP_TRY(add_stack(self, i, 0));
            root.weight += self->weights[i];
        }
    }
    root.count = self->stacks.count;
    TP_TRY_ALLOC(root.count == 0 || tp_vec_push(tree, root));
    for (uint32_t i = 0; i < tree->count; i++) {
        TP_TRY(tp_check_cancelled(self->owners->view.context));
        TP_TRY(add_children(self, tree, i, least_share * root.weight));
    }
    return NULL;
}

tp_error *tp_find_hot_paths(const tp_owners *owners, const double *weights, tp_arena *arena, tp_hot_paths *hot)
{
    TP_CLEANUP(free_walker) walker self = {0};
    TP_AUTO_FREE call_tree tree = {0};
    TP_TRY(start_walker(&self, owners, weights));
    TP_TRY(grow_tree(&self, 1.0 / TP_MOST_HOT_PATHS, &tree));
    TP_AUTO_FREE double *of_leaf = calloc(tree.count + 1, sizeof *of_leaf);
    TP_TRY_ALLOC(of_leaf);
    for (size_t i = 1; i < tree.count; i++)
        of_leaf[i] = tree.items[i].in_children ? 0 : tree.items[i].weight;
    tp_ranked ranks[TP_MOST_HOT_PATHS];
    hot->count = tree.count ? tp_rank_costs(of_leaf, tree.count, ranks, TP_MOST_HOT_PATHS) : 0;
    for (size_t i = 0; i < hot->count; i++) {
        const node *leaf = &tree.items[ranks[i].index];
        hot->paths[i] = (tp_owner_path){.length = leaf->depth, .weight = leaf->weight};
        TP_TRY(copy_path(&self, &self.stacks.items[leaf->first], false, arena, &hot->paths[i]));
    }
    return NULL;
}

// An owner's weight in all its nodes, and the most that one caller gives it.
typedef struct {
    double all, of_main_caller;
} callers;

static tp_error *weigh_callers(const call_tree *tree, callers *of_owner)
{
    TP_AUTO_FREE tp_map first_node_of_call = {0};
    TP_AUTO_FREE double *of_call = calloc(tree->count + 1, sizeof *of_call);
    TP_TRY_ALLOC(of_call);
    for (uint32_t i = 1; i < tree->count; i++) {
        const node *callee = &tree->items[i];
        uint64_t call = (uint64_t)tree->items[callee->parent].owner << 32 | callee->owner;
        if (tp_map_get(&first_node_of_call, call) == TP_NONE)
            TP_TRY_ALLOC(tp_map_put(&first_node_of_call, call, i));
        double sum = of_call[tp_map_get(&first_node_of_call, call)] += callee->weight;
        of_owner[callee->owner].all += callee->weight;
        of_owner[callee->owner].of_main_caller = TP_MAX(of_owner[callee->owner].of_main_caller, sum);
    }
    return NULL;
}

tp_error *tp_find_tasks(const tp_owners *owners, const double *weights, uint32_t *task_of_sample)
{
    TP_CLEANUP(free_walker) walker self = {0};
    TP_AUTO_FREE call_tree tree = {0};
    TP_TRY(start_walker(&self, owners, weights));
    TP_TRY(grow_tree(&self, least_share_of_task, &tree));
    TP_AUTO_FREE callers *of_owner = calloc(owners->items.count, sizeof *of_owner);
    TP_AUTO_FREE uint32_t *task_of_node = calloc(tree.count + 1, sizeof *task_of_node);
    TP_TRY_ALLOC(of_owner && task_of_node);
    TP_TRY(weigh_callers(&tree, of_owner));
    for (size_t i = 0; i < owners->view.sample_count; i++)
        task_of_sample[i] = owners->charges[i].owner;
    for (size_t i = 1; i < tree.count; i++) {
        const node *at = &tree.items[i];
        bool is_helper = of_owner[at->owner].of_main_caller < most_share_of_one_caller * of_owner[at->owner].all;
        task_of_node[i] = is_helper && at->parent ? task_of_node[at->parent] : at->owner;
        for (size_t j = at->in_children; j < at->count; j++)
            task_of_sample[self.stacks.items[at->first + j].sample] = task_of_node[i];
    }
    return NULL;
}
