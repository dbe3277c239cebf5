// SPDX-License-Identifier: Apache-2.0
// walk.c - hands out a graph's nodes and edges, and fetches ahead. An edge leads to a node, that to a frame and that
// to its texts, so each link of the chain is asked for some steps before the next. Without that, -callgrind on
// 50,000 functions takes 25% longer, and -tree as JSON 55%.
#include <stddef.h>

#include "analysis/graph.h"

enum { LEAD = 6 }; // the steps between two links

TP_PREFETCHER void prefetch_frame(const tp_graph *graph, const tp_node *node)
{
    tp_prefetch_record(tp_node_frame(graph, node), sizeof(tp_frame));
    __builtin_prefetch(node->name.data);
}

TP_PREFETCHER void prefetch_texts(const tp_graph *graph, const tp_node *node)
{
    const tp_frame *frame = tp_node_frame(graph, node);
    __builtin_prefetch(frame->name.data);
    __builtin_prefetch(frame->file.data);
    __builtin_prefetch(frame->object.data);
}

const tp_node *tp_graph_walk_node(const tp_graph *graph, size_t index)
{
    const tp_node *node = &graph->nodes.items[index];
    if (index + 2 * LEAD < graph->count) {
        prefetch_frame(graph, &node[2 * LEAD]);
        prefetch_texts(graph, &node[LEAD]);
    }
    return node;
}

const tp_edge *tp_graph_walk_edge(const tp_graph *graph, const tp_node *node, tp_edge_side side, uint32_t index)
{
    // The runs of consecutive nodes follow each other.
    size_t at = (size_t)index + (side == TP_CALLERS ? node->in.first : node->out.first);
    const uint32_t *next = (side == TP_CALLERS ? graph->in : graph->out) + at;
    const tp_edge *edges = graph->edges.items;
    const tp_node *nodes = graph->nodes.items;
    if (at + 4 * LEAD < graph->edges.count) {
        tp_prefetch_record(&edges[next[4 * LEAD]], sizeof *edges);
        tp_prefetch_record(&nodes[tp_edge_far_end(&edges[next[3 * LEAD]], side)], offsetof(tp_node, flat));
        prefetch_frame(graph, &nodes[tp_edge_far_end(&edges[next[2 * LEAD]], side)]);
        prefetch_texts(graph, &nodes[tp_edge_far_end(&edges[next[LEAD]], side)]);
    }
    return &edges[*next];
}
