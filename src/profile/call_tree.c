// SPDX-License-Identifier: Apache-2.0
// call_tree.c - walks from a node to its root, once, and remembers the sample that the stack became.
#include "profile/call_tree.h"

#include "profile/expansion.h"

void tp_call_tree_free(tp_call_tree *tree)
{
    tp_vec_free(&tree->nodes);
    tp_index_free(&tree->children);
    tp_map_free(&tree->other_samples);
    tp_vec_free(&tree->stack);
    tp_vec_free(&tree->zeros);
}

tp_error *tp_call_tree_add(tp_call_tree *tree, uint32_t parent, uint32_t location, uint32_t *node)
{
    if (tree->nodes.count >= TP_NONE - 1)
        return tp_error_new(TP_ERR_LIMIT, "the call tree has more than 4 billion nodes");
    TP_TRY_ALLOC(tp_vec_push(&tree->nodes, (tp_call_node){.parent = parent, .location = location, .sample = TP_NONE}));
    if (node)
        *node = (uint32_t)tree->nodes.count - 1;
    return NULL;
}

tp_error *tp_call_tree_child(tp_call_tree *tree, uint32_t parent, uint32_t location, uint32_t *node)
{
    uint64_t hash = tp_hash_mix(0, (uint64_t)parent << 32 | location);
    tp_probe probe = tp_index_probe(&tree->children, hash);
    while ((*node = tp_probe_next(&probe)) != TP_NONE)
        if (tree->nodes.items[*node].parent == parent && tree->nodes.items[*node].location == location)
            return NULL;
    TP_TRY(tp_call_tree_add(tree, parent, location, node));
    TP_TRY_ALLOC(tp_index_add(&tree->children, hash, *node));
    return NULL;
}

static void reverse(tp_u32_vec *stack)
{
    for (size_t low = 0, high = stack->count; low + 1 < high; low++, high--) {
        uint32_t kept = stack->items[low];
        stack->items[low] = stack->items[high - 1];
        stack->items[high - 1] = kept;
    }
}

static tp_error *walk_stack(tp_call_tree *tree, uint32_t node)
{
    const tp_call_node *nodes = tree->nodes.items;
    size_t steps = 0;
    tree->stack.count = 0;
    for (uint32_t at = node; at != TP_NONE; at = nodes[at].parent) {
        if (++steps > tree->nodes.count)
            return tp_error_new(TP_ERR_MALFORMED, "the nodes form a cycle, not a tree");
        if (nodes[at].location != TP_NONE)
            TP_TRY_ALLOC(tp_vec_push(&tree->stack, nodes[at].location));
    }
    if (tree->root_is_leaf)
        reverse(&tree->stack);
    // A tree's stacks can be far larger than the tree. Those that repeat an earlier one cost as much time.
    tree->walked += steps;
    return tp_check_expansion_in_memory(tree->builder->context, tree->builder->profile,
                                        tree->walked * sizeof(uint32_t));
}

static tp_error *add_empty_sample(tp_call_tree *tree, uint32_t node, uint32_t labels, uint32_t *sample)
{
    size_t columns = tree->builder->profile->sample_types.count;
    TP_TRY(tp_check_cancelled(tree->builder->context));
    TP_TRY(walk_stack(tree, node));
    if (tree->zeros.count < columns)
        TP_TRY_ALLOC(tp_vec_append(&tree->zeros, NULL, columns - tree->zeros.count));
    tp_new_sample empty = {
        .stack = tree->stack.items, .depth = tree->stack.count, .labels = labels, .values = tree->zeros.items};
    return tp_builder_sum_sample(tree->builder, empty, sample);
}

tp_error *tp_call_tree_sample(tp_call_tree *tree, uint32_t node, uint32_t labels, uint32_t *sample)
{
    uint32_t *last = &tree->nodes.items[node].sample;
    *sample = *last;
    if (*last != TP_NONE) {
        uint32_t last_labels = tree->builder->profile->samples.items[*last].labels;
        if (last_labels == labels)
            return NULL;
        TP_TRY_ALLOC(tp_map_put(&tree->other_samples, (uint64_t)node << 32 | last_labels, *last));
        *sample = tp_map_get(&tree->other_samples, (uint64_t)node << 32 | labels);
    }
    if (*sample == TP_NONE)
        TP_TRY(add_empty_sample(tree, node, labels, sample));
    *last = *sample;
    return NULL;
}

tp_error *tp_call_tree_sum(tp_call_tree *tree, uint32_t node, uint32_t labels, const int64_t *values, uint32_t *sample)
{
    uint32_t found;
    TP_TRY(tp_call_tree_sample(tree, node, labels, &found));
    tp_profile *profile = tree->builder->profile;
    int64_t *sums = profile->values.items + found * profile->sample_types.count;
    for (size_t i = 0; i < profile->sample_types.count; i++)
        if (__builtin_add_overflow(sums[i], values[i], &sums[i]))
            return tp_error_new(TP_ERR_LIMIT, "the sum of one stack's %s does not fit in 64 bits",
                                tp_profile_string(profile, profile->sample_types.items[i].type).data);
    if (sample)
        *sample = found;
    return NULL;
}
