// SPDX-License-Identifier: Apache-2.0
// nodes.h - reads the call tree of a V8 profile, in either layout, and finds a node by its id.
// In the flat layout a list of nodes names children or parents by id. In the nested one a node holds its children.
#pragma once

#include "base/json_reader.h"
#include "formats/json/frames.h"
#include "profile/call_tree.h"

// An entry of "positionTicks".
typedef struct {
    uint32_t line;
    uint32_t ticks_up_to; // its ticks and those of the node's entries before it
} tp_v8_line_ticks;

// What V8 records of a node besides its frame.
typedef struct {
    int64_t cost;                    // "hitCount", or in a heap profile "selfSize"
    uint32_t first_line, line_count; // in `line_ticks`
} tp_v8_node;

// A node names another as its child or its parent, perhaps before that one is read.
typedef struct {
    int64_t id;
    uint32_t node;
    bool is_parent;
} tp_v8_reference;

// Start with `frames` and `tree.builder` set.
typedef struct {
    tp_json_frames *frames;
    tp_call_tree tree;        // its first nodes are numbered like `nodes`
    TP_VEC(tp_v8_node) nodes; // in the order of the file
    TP_VEC(tp_v8_line_ticks) line_ticks;
    TP_VEC(tp_v8_reference) references;
    // V8 numbers its nodes as it lists them. The first `in_order` count up from `first_id`; the others are in `by_id`.
    uint64_t first_id;
    size_t in_order;
    tp_map by_id;
    // A trace may have lost some chunks. If the caller allows that, one last node stands for all that are missing.
    bool may_lack_nodes, lacks_nodes;
} tp_v8_tree;

void tp_v8_tree_free(tp_v8_tree *tree); // leaves the frames

// Consume the value of "nodes", of which there may be several, and of "head".
TP_MUST_USE tp_error *tp_v8_read_node_list(tp_v8_tree *tree, tp_json_reader *json);
TP_MUST_USE tp_error *tp_v8_read_nested_nodes(tp_v8_tree *tree, tp_json_reader *json);
// Gives each node its parent, once all are read. The parents may form a cycle.
TP_MUST_USE tp_error *tp_v8_link_nodes(tp_v8_tree *tree);

// The node with an id that was found in the member called `list`.
TP_MUST_USE tp_error *tp_v8_find_node(tp_v8_tree *tree, tp_json_number id, const char *list, uint32_t *node);
// For a node that has a cost of its own. (root) is no frame, unless it has one.
TP_MUST_USE tp_error *tp_v8_leaf_node(tp_v8_tree *tree, uint32_t node, uint32_t *leaf);
