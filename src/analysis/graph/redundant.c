// SPDX-License-Identifier: Apache-2.0
// redundant.c - unclutters a drawing by removing residual edges that connect nothing new.
#include "analysis/graph/builder.h"

typedef struct {
    const tp_graph *graph;
    bool *removed;     // by edge
    uint32_t *seen_by; // by node: the edge, plus one, whose search last reached it
    uint32_t *queue;
} path_search;

// Searches back from the edge's callee for another way to its caller.
static bool has_other_path(const path_search *search, uint32_t edge)
{
    const tp_graph *graph = search->graph;
    uint32_t goal = graph->edges.items[edge].from, start = graph->edges.items[edge].to;
    size_t count = 0;
    search->queue[count++] = start;
    search->seen_by[start] = edge + 1;
    for (size_t next = 0; next < count; next++) {
        const tp_node *node = &graph->nodes.items[search->queue[next]];
        for (uint32_t i = 0; i < node->in.count; i++) {
            uint32_t step = tp_node_callers(graph, node)[i], caller = graph->edges.items[step].from;
            if (step == edge || search->removed[step] || search->seen_by[caller] == edge + 1)
                continue;
            if (caller == goal)
                return true;
            search->seen_by[caller] = edge + 1;
            search->queue[count++] = caller;
        }
    }
    return false;
}

tp_error *tp_graph_remove_redundant_edges(tp_graph *graph)
{
    TP_AUTO_ARENA scratch = {0};
    path_search search = {graph, TP_NEW(&scratch, bool, graph->edges.count),
                          TP_NEW(&scratch, uint32_t, graph->nodes.count),
                          TP_NEW(&scratch, uint32_t, graph->nodes.count)};
    TP_TRY_ALLOC(search.removed && search.seen_by && search.queue);
    // The least interesting node and its lightest edge go first. No edge goes that outweighs a direct call.
    for (size_t i = graph->count; i-- > 0;) {
        const tp_node *node = &graph->nodes.items[i];
        for (uint32_t j = node->in.count; j-- > 0;) {
            uint32_t edge = tp_node_callers(graph, node)[j];
            if (!graph->edges.items[edge].residual)
                break;
            TP_TRY(tp_check_cancelled(graph->view->context));
            search.removed[edge] = has_other_path(&search, edge);
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < graph->edges.count; i++)
        if (!search.removed[i])
            graph->edges.items[kept++] = graph->edges.items[i];
    graph->edges.count = kept;
    return NULL;
}
