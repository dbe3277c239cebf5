// SPDX-License-Identifier: Apache-2.0
// graph.h - the call graph of a view, trimmed and sorted as its query says.
// A sample counts once for each node and edge, however often its stack passes through.
#pragma once

#include "analysis/view.h"

typedef struct {
    uint32_t from, to; // nodes: the caller and the callee
    tp_weight weight;
    bool inlined;  // in every sample
    bool residual; // in some sample it passes over nodes that were trimmed
} tp_edge;

// The part of a node's cost that carries certain labels.
typedef struct {
    uint64_t node;
    tp_str labels; // the text labels, a "key:value" to a line; may be empty if is_size
    tp_str name;   // what ties sort by; if is_size, the size as printed
    bool is_size;  // it stands for one value of the numeric label "bytes" among those samples
    int64_t size;
    tp_weight flat, cum;
} tp_node_tag;

// The most tags of one kind that a drawing shows for a node.
#define TP_MOST_TAGS_DRAWN 4

typedef struct {
    uint32_t first, count;
} tp_index_range;

typedef struct {
    uint32_t frame;     // in the view
    uint32_t name_rank; // in the order of the names; equal names have one rank
    tp_str name;        // as tp_put_frame_name gives it, followed by a NUL
    tp_weight flat, cum;
    tp_index_range in, out; // in the graph's `in` and `out`, heaviest first
    tp_index_range tags;
    uint32_t tally_id; // the frame, or in a call tree a number for the path that ends here
    uint32_t context;  // in a call tree, the tally id of its caller before trimming; else TP_NONE
} tp_node;

typedef enum {
    TP_EDGES_NONE,
    TP_EDGES_FOR_INLINING, // only enough for tp_node_inlining
    TP_EDGES_ALL,
} tp_edge_choice;

typedef struct {
    tp_edge_choice edges;
    const bool *around; // if set, a flag for each frame: only edges that touch a flagged one are built
    size_t most_around; // unless 0, only so many flagged nodes count, the first in order
    bool call_tree;     // a node for each path
    bool visual;        // for drawing: nodes get tags and sort by interest, and redundant edges go
} tp_graph_options;

typedef struct {
    const tp_view *view;
    // The first `count` nodes are the report, in its order. pprof: edges may lead to further ones, which
    // are not listed because their values cancel out or are negative under -drop_negative.
    TP_VEC(tp_node) nodes;
    size_t count;
    TP_VEC(tp_edge) edges; // heaviest first
    uint32_t *in, *out;    // edges
    TP_VEC(tp_node_tag) tags;

    size_t dropped_nodes, dropped_edges;            // by -nodefraction and -edgefraction
    uint64_t most_dropped_cum, most_dropped_weight; // the magnitudes of their greatest values
    size_t count_before_limit;                      // of -nodecount
    tp_arena arena;
} tp_graph;

#define TP_AUTO_GRAPH TP_CLEANUP(tp_graph_free) tp_graph

// Trims by the view's query, unless its `trim` is off; a nodecount below 1 sets no limit.
// Free the graph whatever the outcome; freeing a zeroed graph is safe.
TP_MUST_USE tp_error *tp_graph_build(tp_graph *graph, const tp_view *view, tp_graph_options options);
void tp_graph_free(tp_graph *graph);

static inline const tp_frame *tp_node_frame(const tp_graph *graph, const tp_node *node)
{
    return &graph->view->frames.items[node->frame];
}

// The indexes of the edges that lead to a node, in.count of them.
static inline const uint32_t *tp_node_callers(const tp_graph *graph, const tp_node *node)
{
    return graph->in + node->in.first;
}

typedef enum { TP_CALLERS, TP_CALLEES } tp_edge_side;

static inline uint32_t tp_node_edge_count(const tp_node *node, tp_edge_side side)
{
    return side == TP_CALLERS ? node->in.count : node->out.count;
}

static inline uint32_t tp_edge_far_end(const tp_edge *edge, tp_edge_side side)
{
    return side == TP_CALLERS ? edge->from : edge->to;
}

// For a walk in the report's order. Each also asks for the memory that the next steps will read, far ends and their
// frames included, which in a large graph would take longer to arrive than to print.
const tp_node *tp_graph_walk_node(const tp_graph *graph, size_t index);
const tp_edge *tp_graph_walk_edge(const tp_graph *graph, const tp_node *node, tp_edge_side side, uint32_t index);

typedef enum { TP_NOT_INLINED, TP_PARTLY_INLINED, TP_INLINED } tp_inlining;

// Judged by the edges that lead to the node and survived trimming.
tp_inlining tp_node_inlining(const tp_graph *graph, const tp_node *node);
