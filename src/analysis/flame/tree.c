// SPDX-License-Identifier: Apache-2.0
// tree.c - merges stacks in the order of their arrival, then renumbers the nodes depth first.
#include "analysis/flame/tree.h"

#include "base/hash.h"

typedef struct {
    uint32_t parent, reference;
} unsorted_node;

typedef struct {
    uint32_t node;
    tp_balance cost;
} ending;

// A stack on its way down from the root.
typedef struct {
    tp_u32_vec rest; // the frames below `node`, leaf first
    uint32_t node;
    tp_balance cost;
} walker;

// The new part of a stack becomes a chain of neighbours, so only the start of a chain needs the map.
typedef struct {
    TP_VEC(unsorted_node) nodes; // a parent comes before its children
    tp_map chains;               // by parent and reference
    TP_VEC(ending) endings;      // one for each sample
    walker walker;
} tree_builder;

static void free_tree_builder(tree_builder *b)
{
    tp_vec_free(&b->nodes);
    tp_map_free(&b->chains);
    tp_vec_free(&b->endings);
    tp_vec_free(&b->walker.rest);
}

// Of the chain that the walker needs next.
static uint64_t chain_key(const walker *w)
{
    return (uint64_t)w->node << 32 | w->rest.items[w->rest.count - 1];
}

// Goes on for as long as the chain has the walker's frames. False if none are left.
static bool follow_chain(const tree_builder *b, walker *w)
{
    uint32_t node = w->node;
    size_t left = w->rest.count;
    for (; left && node + 1 < b->nodes.count; left--, node++) {
        unsorted_node next = b->nodes.items[node + 1];
        if (next.parent != node || next.reference != w->rest.items[left - 1])
            break;
    }
    w->node = node;
    w->rest.count = left;
    return left > 0;
}

// False if no chain starts with the walker's next frame.
static bool change_chain(const tree_builder *b, walker *w)
{
    uint32_t start = tp_map_get(&b->chains, chain_key(w));
    if (start == TP_NONE)
        return false;
    w->node = start;
    w->rest.count--;
    return true;
}

static tp_error *add_stack(tree_builder *b, walker *w)
{
    while (follow_chain(b, w) && change_chain(b, w))
        ;
    if (b->nodes.count + w->rest.count >= TP_NONE)
        return tp_error_new(TP_ERR_LIMIT, "too many frames for a flame graph; narrow it with a filter");
    TP_TRY_ALLOC(tp_vec_reserve(&b->nodes, w->rest.count));
    if (w->rest.count)
        TP_TRY_ALLOC(tp_map_put(&b->chains, chain_key(w), (uint32_t)b->nodes.count));
    while (w->rest.count) {
        b->nodes.items[b->nodes.count] = (unsorted_node){w->node, w->rest.items[--w->rest.count]};
        w->node = (uint32_t)b->nodes.count++;
    }
    TP_TRY_ALLOC(tp_vec_push(&b->endings, (ending){w->node, w->cost}));
    return NULL;
}

static tp_error *add_samples(tree_builder *b, const tp_view *view)
{
    TP_TRY_ALLOC(tp_vec_push(&b->nodes, (unsorted_node){0}) && tp_vec_reserve(&b->endings, view->sample_count));
    for (size_t i = 0; i < view->sample_count; i++) {
        if (i % TP_SAMPLES_PER_TASK == 0)
            TP_TRY(tp_check_cancelled(view->context));
        tp_view_sample sample = tp_view_sample_at(view, i);
        tp_balance cost = tp_sample_balance(view, sample);
        if (tp_balance_width(cost) == 0)
            continue;
        walker *w = &b->walker;
        w->node = 0;
        w->cost = cost;
        TP_TRY_ALLOC(tp_view_stack(view, sample, &w->rest));
        TP_TRY(add_stack(b, w));
    }
    return NULL;
}

// Copies the nodes to the tree, and gives the endings their new numbers.
static tp_error *renumber(tree_builder *b, tp_flame_tree *tree)
{
    const unsorted_node *old = b->nodes.items;
    tree->count = (uint32_t)b->nodes.count;
    tree->references = tp_alloc_large(tree->count, sizeof *tree->references);
    tree->nodes = tp_alloc_large(b->nodes.count + 1, sizeof *tree->nodes);
    TP_AUTO_FREE uint32_t *numbers = calloc(tree->count, sizeof *numbers); // until then, how many lie under each
    TP_TRY_ALLOC(tree->references && tree->nodes && numbers);
    for (uint32_t i = tree->count - 1; i > 0; i--)
        numbers[old[i].parent] += numbers[i] + 1;

    numbers[0] = tree->references[0] = 0;
    tree->nodes[0] = tree->nodes[tree->count] = (tp_flame_node){.end = 1};
    for (uint32_t i = 1; i < tree->count; i++) {
        uint32_t parent = numbers[old[i].parent], node = tree->nodes[parent].end;
        tree->nodes[parent].end += numbers[i] + 1;
        tree->nodes[node] = (tp_flame_node){.parent = parent, .end = node + 1};
        tree->references[node] = old[i].reference;
        numbers[i] = node;
    }
    for (size_t i = 0; i < b->endings.count; i++)
        b->endings.items[i].node = numbers[b->endings.items[i].node];
    return NULL;
}

static tp_error *sum_costs(const tree_builder *b, tp_flame_tree *tree)
{
    const ending *endings = b->endings.items;
    for (size_t i = 0; i < b->endings.count; i++)
        tree->nodes[endings[i].node + 1].ended_before = 1;
    for (uint32_t node = 0; node < tree->count; node++)
        tree->nodes[node + 1].ended_before += tree->nodes[node].ended_before;

    size_t stack_count = tree->nodes[tree->count].ended_before;
    tree->sums = calloc(stack_count + 1, sizeof *tree->sums);
    TP_TRY_ALLOC(tree->sums);
    for (size_t i = 0; i < b->endings.count; i++)
        tp_balance_add(&tree->sums[tree->nodes[endings[i].node].ended_before + 1], endings[i].cost);
    for (size_t i = 0; i < stack_count; i++)
        tp_balance_add(&tree->sums[i + 1], tree->sums[i]);
    return NULL;
}

tp_error *tp_flame_tree_build(tp_flame_tree *tree, const tp_view *view)
{
    *tree = (tp_flame_tree){0};
    TP_CLEANUP(free_tree_builder) tree_builder b = {0};
    TP_TRY(add_samples(&b, view));
    TP_TRY(renumber(&b, tree));
    return sum_costs(&b, tree);
}

void tp_flame_tree_free(tp_flame_tree *tree)
{
    free(tree->references);
    free(tree->nodes);
    free(tree->sums);
    *tree = (tp_flame_tree){0};
}
