// SPDX-License-Identifier: Apache-2.0
// tree.h - stacks merged from their roots. Each node is followed by all that lie under it.
#pragma once

#include "analysis/totals.h"

typedef struct {
    uint32_t parent;
    uint32_t end;          // the first node that is not under this one: its next sibling, if it has one
    uint32_t ended_before; // how many distinct stacks end in earlier nodes
} tp_flame_node;

typedef struct {
    uint32_t count;       // node 0 is the root, whose reference is 0
    uint32_t *references; // each node's frame, as in view.h; apart from the rest, since searches read nothing else
    tp_flame_node *nodes; // one more than `count`
    tp_balance *sums;     // sums[i] is the cost of the first i distinct stacks
} tp_flame_tree;

// Leaves out the samples that cost nothing. tp_view_totals must have succeeded on the view.
// Free the tree whatever the outcome.
TP_MUST_USE tp_error *tp_flame_tree_build(tp_flame_tree *tree, const tp_view *view);
void tp_flame_tree_free(tp_flame_tree *tree);

static inline tp_balance tp_cost_of_nodes(const tp_flame_tree *tree, uint32_t first, uint32_t end)
{
    tp_balance low = tree->sums[tree->nodes[first].ended_before], high = tree->sums[tree->nodes[end].ended_before];
    return (tp_balance){high.after - low.after, high.before - low.before};
}

// Of the stacks that pass through the node.
static inline tp_balance tp_flame_node_cost(const tp_flame_tree *tree, uint32_t node)
{
    return tp_cost_of_nodes(tree, node, tree->nodes[node].end);
}

// Of the stacks that end in the node.
static inline tp_balance tp_flame_node_self(const tp_flame_tree *tree, uint32_t node)
{
    return tp_cost_of_nodes(tree, node, node + 1);
}

// The first node, from `node` on, whose frame is flagged, or tree->count.
static inline uint32_t tp_flame_next_flagged(const tp_flame_tree *tree, const bool *flags, uint32_t node)
{
    while (node < tree->count && !flags[tp_ref_frame(tree->references[node])])
        node++;
    return node;
}
