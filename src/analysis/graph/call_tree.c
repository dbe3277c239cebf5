// SPDX-License-Identifier: Apache-2.0
// call_tree.c - the nodes and edges of -call_tree, which has a node for each path from a root.
#include "analysis/graph/builder.h"

static tp_error *find_path(tp_graph_builder *builder, tp_map *paths, uint32_t caller, uint32_t frame, uint32_t *path)
{
    uint64_t key = (uint64_t)caller << 32 | frame;
    *path = tp_map_get(paths, key);
    if (*path != TP_NONE)
        return NULL;
    *path = (uint32_t)builder->tallies.count;
    tp_tally added = {.frame = frame, .caller = caller, .reached = true, .inlined = true};
    TP_TRY_ALLOC(*path != TP_NONE && tp_vec_push(&builder->tallies, added) && tp_map_put(paths, key, *path));
    return NULL;
}

tp_error *tp_graph_tally_paths(tp_graph_builder *builder)
{
    const tp_view *view = builder->view;
    TP_AUTO_FREE tp_map paths = {0};
    TP_AUTO_FREE tp_u32_vec stack = {0};
    TP_TRY_ALLOC(builder->leaf_of = calloc(view->sample_count + 1, sizeof *builder->leaf_of));
    for (size_t i = 0; i < view->sample_count; i++) {
        TP_TRY(tp_check_cancelled(view->context));
        tp_view_sample sample = tp_view_sample_at(view, i);
        tp_weight weight = tp_view_weight(view, sample);
        TP_TRY_ALLOC(tp_view_stack(view, sample, &stack));
        uint32_t path = TP_NONE;
        for (size_t at = tp_weight_is_zero(weight) ? 0 : stack.count; at-- > 0;) {
            TP_TRY(find_path(builder, &paths, path, tp_ref_frame(stack.items[at]), &path));
            tp_weight_add(&builder->tallies.items[path].cum, weight);
            builder->tallies.items[path].inlined &= tp_ref_is_inlined(stack.items[at]);
        }
        if (path != TP_NONE)
            tp_weight_add(&builder->tallies.items[path].flat, weight);
        builder->leaf_of[i] = path;
    }
    return NULL;
}

tp_error *tp_graph_link_paths(tp_graph_builder *builder)
{
    for (uint32_t path = 0; path < builder->tallies.count; path++) {
        const tp_tally *tally = &builder->tallies.items[path];
        tp_edge edge = {.from = tally->caller, .to = path, .weight = tally->cum, .inlined = tally->inlined};
        if (tally->caller != TP_NONE)
            TP_TRY_ALLOC(tp_vec_push(&builder->graph->edges, edge));
    }
    return tp_graph_bridge_paths(builder);
}

// A caller's edge comes before its callees', so each edge needs to look only one step up.
tp_error *tp_graph_bridge_paths(tp_graph_builder *builder)
{
    tp_edge *edges = builder->graph->edges.items;
    size_t count = builder->graph->edges.count, kept = 0;
    TP_AUTO_FREE uint32_t *edge_into = calloc(builder->tallies.count + 1, sizeof *edge_into); // plus one
    TP_TRY_ALLOC(edge_into);
    for (size_t i = 0; i < count; i++) {
        tp_edge *edge = &edges[i];
        if (builder->node_of[edge->from] == TP_NONE && edge_into[edge->from]) {
            const tp_edge *above = &edges[edge_into[edge->from] - 1];
            edge->from = above->from;
            edge->inlined &= above->inlined;
            edge->residual = true;
        }
        edge_into[edge->to] = (uint32_t)i + 1;
    }
    for (size_t i = 0; i < count; i++)
        if (builder->node_of[edges[i].from] != TP_NONE && builder->node_of[edges[i].to] != TP_NONE)
            edges[kept++] = edges[i];
    builder->graph->edges.count = kept;
    return NULL;
}
