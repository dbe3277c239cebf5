// SPDX-License-Identifier: Apache-2.0
// builder.h - a graph while it is built. Nodes are still being dropped and sorted, so edges and tags
// refer to them by tally id rather than by index.
#pragma once

#include "analysis/graph.h"

// What the samples give one frame, or in a call tree one path. Its index is its tally id.
typedef struct {
    tp_weight flat, cum;
    uint32_t frame;
    uint32_t caller; // in a call tree; else, and at a root, TP_NONE
    bool reached;    // by a sample with a value
    bool inlined;    // in a call tree: into its caller, in every sample
} tp_tally;

typedef struct {
    tp_graph *graph;
    const tp_view *view;
    tp_graph_options options;
    TP_VEC(tp_tally) tallies; // by tally id
    uint32_t *node_of;        // by tally id; TP_NONE for those that are out
    uint32_t *leaf_of;        // in a call tree, the tally where each sample ends, or TP_NONE
    uint64_t node_cutoff, edge_cutoff;
} tp_graph_builder;

// Each fills the tallies: one for each frame, or one for each path, callers first.
TP_MUST_USE tp_error *tp_graph_tally_frames(tp_graph_builder *builder);
TP_MUST_USE tp_error *tp_graph_tally_paths(tp_graph_builder *builder);

// Replaces the edges with those that the samples give among the present nodes.
TP_MUST_USE tp_error *tp_graph_link_frames(tp_graph_builder *builder);
// For a call tree: makes an edge into each path, and bridges the nodes that are out.
TP_MUST_USE tp_error *tp_graph_link_paths(tp_graph_builder *builder);
TP_MUST_USE tp_error *tp_graph_bridge_paths(tp_graph_builder *builder);

// Finds the tags of the present nodes that reach the node cutoff.
TP_MUST_USE tp_error *tp_graph_find_tags(tp_graph_builder *builder);

// Sorts the listed nodes. For a drawing the order depends on the edges.
TP_MUST_USE tp_error *tp_graph_sort_nodes(tp_graph_builder *builder);

// These two work on a graph whose edges refer to nodes by index.
TP_MUST_USE tp_error *tp_graph_sort_edges(tp_graph *graph);
// Removes residual edges whose ends another path joins. The nodes' runs are out of date afterwards.
TP_MUST_USE tp_error *tp_graph_remove_redundant_edges(tp_graph *graph);
