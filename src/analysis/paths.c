// SPDX-License-Identifier: Apache-2.0
// paths.c - grows the call tree one level at a time, so that a branch that trimming will drop is never followed.
#include "analysis/paths.h"

#include <math.h>

#include "base/hash.h"
#include "base/sort.h"

typedef struct {
    uint32_t parent, frame;
    uint32_t sample_count;
    uint32_t next_in_chain; // the callee that has all its samples, or 0
    uint32_t first_callee;  // in `order`, if it has callees that are shown
    bool is_shown;
    uint64_t width;      // the sum of its samples' magnitudes, which no cost at or under it can pass
    uint64_t importance; // the greatest magnitude of a cum cost at or under it
    tp_weight flat, cum;
} node;

// A sample on its way down from the root.
typedef struct {
    size_t stack;  // in `stacks`
    uint32_t left; // frames that it has not passed yet
    uint32_t node;
    tp_weight weight;
} walker;

typedef struct {
    const tp_view *view;
    tp_call_paths *result;
    tp_u32_vec stacks; // frames, leaf first
    TP_VEC(walker) walkers;
    TP_VEC(node) nodes; // node 0 is the root, and a caller comes before its callees
    uint64_t least;     // of the magnitude of a cost that is shown
    tp_u32_vec order;   // the nodes that start a path
} tree;

static void free_tree(tree *self)
{
    tp_vec_free(&self->stacks);
    tp_vec_free(&self->walkers);
    tp_vec_free(&self->nodes);
    tp_vec_free(&self->order);
}

static tp_error *start_walkers(tree *self)
{
    const tp_view *view = self->view;
    // A call within one file or binary is no step from one entry to another.
    bool skips_repeats =
        view->query.granularity == TP_GRANULARITY_FILES || view->query.granularity == TP_GRANULARITY_BINARIES;
    TP_AUTO_FREE tp_u32_vec references = {0};
    TP_TRY_ALLOC(tp_vec_push(&self->nodes, (node){0}) && tp_vec_reserve(&self->walkers, view->sample_count) &&
                 tp_vec_reserve(&self->stacks, view->profile.frames.count));
    for (size_t i = 0; i < view->sample_count; i++) {
        if (i % TP_SAMPLES_PER_TASK == 0)
            TP_TRY(tp_check_cancelled(view->context));
        tp_view_sample sample = tp_view_sample_at(view, i);
        walker started = {.stack = self->stacks.count, .weight = tp_view_weight(view, sample)};
        if (tp_weight_is_zero(started.weight))
            continue;
        self->nodes.items[0].width += tp_magnitude(started.weight.sum);
        TP_TRY_ALLOC(tp_view_stack(view, sample, &references) && tp_vec_reserve(&self->stacks, references.count));
        for (size_t j = 0; j < references.count; j++) {
            uint32_t frame = tp_ref_frame(references.items[j]);
            if (!skips_repeats || !j || frame != tp_ref_frame(references.items[j - 1]))
                self->stacks.items[started.stack + started.left++] = frame;
        }
        self->stacks.count += started.left;
        if (started.left)
            self->walkers.items[self->walkers.count++] = started;
    }
    return NULL;
}

// A comparison's width has both its sides, and its total only the base.
static uint64_t least_shown(const tree *self)
{
    const tp_view *view = self->view;
    uint64_t width = self->nodes.items[0].width, total = tp_magnitude(view->summed_total);
    double least =
        view->query.trim ? fabs((double)(total ? TP_MIN(width, total) : width) * view->query.nodefraction) : 0;
    return least < 0x1p63 ? (uint64_t)least : INT64_MAX;
}

// Moves each walker down by a frame, unless its node is too light to have a callee that is shown.
static tp_error *add_level(tree *self)
{
    enum { PREFETCH_DISTANCE = 16 }; // without prefetching, -paths on 100,000 samples takes 9% longer
    TP_AUTO_FREE tp_map callees = {0};
    size_t kept = 0, count = self->walkers.count;
    walker *walkers = self->walkers.items;
    for (size_t i = 0; i < count; i++) {
        const walker *later = &walkers[TP_MIN(i + PREFETCH_DISTANCE, count - 1)];
        __builtin_prefetch(&self->stacks.items[later->stack + later->left - 1]);
        walker moved = walkers[i];
        if (self->nodes.items[moved.node].width < self->least)
            continue;
        uint32_t frame = self->stacks.items[moved.stack + --moved.left];
        uint64_t key = (uint64_t)moved.node << 32 | frame;
        uint32_t callee = tp_map_get(&callees, key);
        if (callee == TP_NONE) {
            callee = (uint32_t)self->nodes.count;
            TP_TRY_ALLOC(callee < TP_NONE && tp_map_put(&callees, key, callee) &&
                         tp_vec_push(&self->nodes, (node){.parent = moved.node, .frame = frame}));
        }
        node *reached = &self->nodes.items[moved.node = callee];
        reached->sample_count++;
        reached->width += tp_magnitude(moved.weight.sum);
        tp_weight_add(&reached->cum, moved.weight);
        if (moved.left)
            walkers[kept++] = moved;
        else
            tp_weight_add(&reached->flat, moved.weight);
    }
    self->walkers.count = kept;
    return tp_check_cancelled(self->view->context);
}

// In a comparison a caller's changes may cancel, and it is still shown for its callees' sake.
static tp_error *find_paths(tree *self)
{
    node *nodes = self->nodes.items;
    for (uint32_t i = (uint32_t)self->nodes.count - 1; i > 0; i--) {
        node *caller = &nodes[nodes[i].parent];
        if (nodes[i].cum.sum > 0 || !self->view->query.drop_negative)
            nodes[i].importance = TP_MAX(nodes[i].importance, tp_magnitude(nodes[i].cum.sum));
        caller->importance = TP_MAX(caller->importance, nodes[i].importance);
        if (caller->sample_count == nodes[i].sample_count)
            caller->next_in_chain = i;
        else if (nodes[i].importance)
            TP_TRY_ALLOC(tp_vec_push(&self->order, i));
    }
    return NULL;
}

// A caller comes before its callees.
static int compare_importance(const void *left, const void *right, void *shared)
{
    const node *nodes = shared;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = TP_COMPARE(nodes[b].importance, nodes[a].importance);
    return order ? order : TP_COMPARE(a, b);
}

static uint32_t end_of_chain(const node *nodes, uint32_t at)
{
    while (nodes[at].next_in_chain)
        at = nodes[at].next_in_chain;
    return at;
}

static void trim(tree *self)
{
    const tp_query *query = &self->view->query;
    node *nodes = self->nodes.items;
    tp_sort(self->order.items, self->order.count, sizeof *self->order.items, compare_importance, nodes);
    size_t most = query->trim && query->nodecount > 0 ? (size_t)query->nodecount : SIZE_MAX, kept = 0;
    nodes[0].is_shown = true;
    for (size_t i = 0; i < self->order.count; i++) {
        uint32_t first = self->order.items[i];
        if (kept < most && nodes[first].importance >= self->least) {
            nodes[end_of_chain(nodes, first)].is_shown = true;
            kept++;
        } else if (nodes[nodes[first].parent].is_shown) {
            self->result->dropped++;
            self->result->most_dropped_cum = TP_MAX(self->result->most_dropped_cum, nodes[first].importance);
        }
    }
    self->order.count = kept;
}

static int compare_siblings(const void *left, const void *right, void *shared)
{
    const tree *self = shared;
    const node *a = &self->nodes.items[*(const uint32_t *)left], *b = &self->nodes.items[*(const uint32_t *)right];
    const tp_frame *x = &self->view->frames.items[a->frame], *y = &self->view->frames.items[b->frame];
    int order = TP_COMPARE(a->parent, b->parent);
    if (!order)
        order = TP_COMPARE(tp_magnitude(tp_weight_value(b->cum)), tp_magnitude(tp_weight_value(a->cum)));
    order = order ? order : tp_str_compare(x->name, y->name);
    return order ? order : TP_COMPARE(a->frame, b->frame);
}

// A path that is still to be listed.
typedef struct {
    uint32_t node, parent, depth;
} pending_path;

typedef TP_VEC(pending_path) pending_vec;

// Pushes the paths that a node calls, the costliest last. Each is `model` with its own node.
static tp_error *push_callees(const tree *self, uint32_t caller, pending_path model, pending_vec *pending)
{
    const node *nodes = self->nodes.items;
    size_t first = nodes[caller].first_callee, end = first;
    while (end < self->order.count && nodes[self->order.items[end]].parent == caller)
        end++;
    while (end > first) {
        model.node = self->order.items[--end];
        TP_TRY_ALLOC(tp_vec_push(pending, model));
    }
    return NULL;
}

static tp_error *list_paths(tree *self)
{
    tp_call_paths *result = self->result;
    node *nodes = self->nodes.items;
    tp_sort(self->order.items, self->order.count, sizeof *self->order.items, compare_siblings, self);
    for (uint32_t i = (uint32_t)self->order.count; i-- > 0;)
        nodes[nodes[self->order.items[i]].parent].first_callee = i;
    TP_AUTO_FREE pending_vec pending = {0};
    TP_TRY(push_callees(self, 0, (pending_path){.parent = TP_NONE}, &pending));
    while (pending.count) {
        pending_path next = pending.items[--pending.count];
        uint32_t last = end_of_chain(nodes, next.node);
        tp_call_path path = {.parent = next.parent,
                             .depth = next.depth,
                             .first_frame = (uint32_t)result->frames.count,
                             .flat = nodes[last].flat,
                             .cum = nodes[last].cum};
        for (uint32_t at = next.node; at; at = nodes[at].next_in_chain, path.frame_count++)
            TP_TRY_ALLOC(tp_vec_push(&result->frames, nodes[at].frame));
        pending_path callee = {.parent = (uint32_t)result->paths.count, .depth = next.depth + 1};
        TP_TRY_ALLOC(tp_vec_push(&result->paths, path));
        TP_TRY(push_callees(self, last, callee, &pending));
    }
    return NULL;
}

tp_error *tp_call_paths_build(tp_call_paths *paths, const tp_view *view)
{
    *paths = (tp_call_paths){0};
    TP_CLEANUP(free_tree) tree self = {.view = view, .result = paths};
    TP_TRY(start_walkers(&self));
    self.least = least_shown(&self);
    while (self.walkers.count)
        TP_TRY(add_level(&self));
    TP_TRY(find_paths(&self));
    trim(&self);
    return list_paths(&self);
}

void tp_call_paths_free(tp_call_paths *paths)
{
    tp_vec_free(&paths->paths);
    tp_vec_free(&paths->frames);
}
