// SPDX-License-Identifier: Apache-2.0
// call_tree.h - turns a call tree, which many formats hold in place of stacks, into a builder's samples.
// Start with (tp_call_tree){.builder = b}. A node's stack is its location and those of its ancestors.
#pragma once

#include "profile/builder.h"

typedef struct {
    uint32_t parent;   // or TP_NONE
    uint32_t location; // TP_NONE for a node that is no frame, such as V8's (root)
    uint32_t sample;   // the sample that was last found for the node, or TP_NONE
} tp_call_node;

typedef struct {
    tp_builder *builder;
    bool root_is_leaf; // a node's children are its callers, as in Massif's trees
    // A reader may set a node's parent and location until it asks for the first sample. A cycle is then an error.
    TP_VEC(tp_call_node) nodes;
    tp_index children;    // the nodes of tp_call_tree_child, by parent and location
    tp_map other_samples; // by node and labels, for the nodes that have samples with different labels
    tp_u32_vec stack;
    tp_i64_vec zeros;
    uint64_t walked; // the nodes on all the stacks so far
} tp_call_tree;

#define TP_AUTO_CALL_TREE TP_CLEANUP(tp_call_tree_free) tp_call_tree
void tp_call_tree_free(tp_call_tree *tree); // leaves the builder

// Always adds a node. Nodes are numbered from 0 in the order of adding. `node` may be NULL.
TP_MUST_USE tp_error *tp_call_tree_add(tp_call_tree *tree, uint32_t parent, uint32_t location, uint32_t *node);
// Finds the node that this function gave before for the same parent and location, or else adds one.
TP_MUST_USE tp_error *tp_call_tree_child(tp_call_tree *tree, uint32_t parent, uint32_t location, uint32_t *node);

// Finds the sample with a node's stack and these labels (a label set, or TP_NONE), or adds it with values of zero.
// Only the first call for a node and labels walks the stack. Checks the limits on stack depth and expansion.
TP_MUST_USE tp_error *tp_call_tree_sample(tp_call_tree *tree, uint32_t node, uint32_t labels, uint32_t *sample);
// Also adds `values`, one for each sample type, to that sample. Overflow is an error. `sample` may be NULL.
TP_MUST_USE tp_error *tp_call_tree_sum(tp_call_tree *tree, uint32_t node, uint32_t labels, const int64_t *values,
                                       uint32_t *sample);
