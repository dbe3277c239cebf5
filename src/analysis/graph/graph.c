// SPDX-License-Identifier: Apache-2.0
// graph.c - builds and trims a graph. A node's cost does not depend on which others are kept,
// so nodes are summed once and edges are only built among the survivors.
#include <math.h>

#include "analysis/graph/builder.h"
#include "base/sort.h"
#include "base/texts.h"

static void builder_free(tp_graph_builder *builder)
{
    tp_vec_free(&builder->tallies);
    free(builder->node_of);
    free(builder->leaf_of);
}

static bool is_listed(const tp_graph_builder *builder, const tp_tally *tally)
{
    int64_t sign = tally->flat.sum ? tally->flat.sum : tally->cum.sum;
    return sign > 0 || (sign < 0 && !builder->view->query.drop_negative);
}

static uint64_t cutoff(int64_t total, double fraction)
{
    double magnitude = fabs((double)total * fraction);
    return magnitude < 0x1p64 ? (uint64_t)magnitude : isnan(magnitude) ? 0 : UINT64_MAX;
}

// pprof: the fractions are of the signed sum of the nodes' flat costs, not of the report's total.
static void find_cutoffs(tp_graph_builder *builder)
{
    const tp_query *query = &builder->view->query;
    int64_t total = 0;
    for (size_t i = 0; i < builder->tallies.count; i++)
        total += is_listed(builder, &builder->tallies.items[i]) ? builder->tallies.items[i].flat.sum : 0;
    builder->node_cutoff = query->trim ? cutoff(total, query->nodefraction) : 0;
    builder->edge_cutoff = query->trim ? cutoff(total, query->edgefraction) : 0;
}

static tp_error *add_node(tp_graph_builder *builder, uint32_t tally_id)
{
    const tp_tally *tally = &builder->tallies.items[tally_id];
    tp_node node = {
        .frame = tally->frame, .flat = tally->flat, .cum = tally->cum, .tally_id = tally_id, .context = tally->caller};
    builder->node_of[tally_id] = (uint32_t)builder->graph->nodes.count;
    TP_TRY_ALLOC(tp_vec_push(&builder->graph->nodes, node));
    return NULL;
}

static tp_error *name_nodes(tp_graph *graph)
{
    TP_AUTO_BUFFER text = {0};
    TP_AUTO_FREE TP_VEC(tp_str) names = {0};
    TP_AUTO_FREE uint32_t *name_of = calloc(graph->view->frames.count + 1, sizeof *name_of); // by frame, plus one
    TP_TRY_ALLOC(name_of);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        tp_node *node = &graph->nodes.items[i];
        if (!name_of[node->frame]) {
            tp_put_frame_name(&text, tp_node_frame(graph, node));
            TP_TRY(tp_buffer_take(&text, &graph->arena, &node->name));
            TP_TRY_ALLOC(tp_vec_push(&names, node->name));
            name_of[node->frame] = (uint32_t)names.count;
        }
    }
    TP_AUTO_FREE uint32_t *ranks = tp_alloc_large(names.count, sizeof *ranks);
    TP_TRY_ALLOC(ranks && tp_rank_texts(names.items, (uint32_t)names.count, ranks));
    for (size_t i = 0; i < graph->nodes.count; i++) {
        tp_node *node = &graph->nodes.items[i];
        node->name = names.items[name_of[node->frame] - 1];
        node->name_rank = ranks[name_of[node->frame] - 1];
    }
    return NULL;
}

// pprof: edges still reach the nodes that are not listed, until trimming drops a node that is; in a tree, always.
static bool keeps_unlisted(const tp_graph_builder *builder, bool has_dropped)
{
    return builder->options.call_tree || !has_dropped;
}

// Applies -nodefraction.
static tp_error *choose_nodes(tp_graph_builder *builder)
{
    tp_graph *graph = builder->graph;
    TP_TRY_ALLOC(builder->node_of = calloc(builder->tallies.count + 1, sizeof *builder->node_of));
    for (uint32_t tally_id = 0; tally_id < builder->tallies.count; tally_id++) {
        const tp_tally *tally = &builder->tallies.items[tally_id];
        builder->node_of[tally_id] = TP_NONE;
        if (is_listed(builder, tally) && tp_magnitude(tally->cum.sum) >= builder->node_cutoff) {
            TP_TRY(add_node(builder, tally_id));
        } else if (is_listed(builder, tally)) {
            graph->dropped_nodes++;
            graph->most_dropped_cum = TP_MAX(graph->most_dropped_cum, tp_magnitude(tp_weight_value(tally->cum)));
        }
    }
    graph->count = graph->count_before_limit = graph->nodes.count;
    if (keeps_unlisted(builder, graph->dropped_nodes > 0))
        for (uint32_t tally_id = 0; tally_id < builder->tallies.count; tally_id++)
            if (builder->tallies.items[tally_id].reached && !is_listed(builder, &builder->tallies.items[tally_id]))
                TP_TRY(add_node(builder, tally_id));
    return name_nodes(graph);
}

// Drops the listed nodes after the first `count`.
static void keep_first_nodes(tp_graph_builder *builder, size_t count)
{
    tp_graph *graph = builder->graph;
    size_t kept = count;
    for (size_t i = count; i < graph->nodes.count; i++) {
        tp_node node = graph->nodes.items[i];
        bool stays = i >= graph->count && keeps_unlisted(builder, true);
        builder->node_of[node.tally_id] = stays ? (uint32_t)kept : TP_NONE;
        if (stays)
            graph->nodes.items[kept++] = node;
    }
    graph->nodes.count = kept;
    graph->count = count;
}

// Applies -edgefraction, and returns how many edges went. pprof: edges into unlisted nodes stay.
static size_t drop_light_edges(tp_graph_builder *builder)
{
    tp_graph *graph = builder->graph;
    size_t kept = 0, before = graph->edges.count;
    for (size_t i = 0; i < before; i++) {
        tp_edge edge = graph->edges.items[i];
        if (tp_magnitude(edge.weight.sum) >= builder->edge_cutoff || builder->node_of[edge.to] >= graph->count)
            graph->edges.items[kept++] = edge;
        else
            graph->most_dropped_weight = TP_MAX(graph->most_dropped_weight, tp_magnitude(tp_weight_value(edge.weight)));
    }
    graph->edges.count = kept;
    return before - kept;
}

static tp_error *link_nodes(tp_graph_builder *builder)
{
    if (builder->options.edges == TP_EDGES_NONE)
        return NULL;
    return builder->options.call_tree ? tp_graph_link_paths(builder) : tp_graph_link_frames(builder);
}

// 0 for none.
static uint64_t node_limit(const tp_graph_builder *builder)
{
    const tp_query *query = &builder->view->query;
    return query->trim && query->nodecount > 0 ? (uint64_t)query->nodecount : 0;
}

static tp_error *shape_for_text(tp_graph_builder *builder)
{
    TP_TRY(tp_graph_sort_nodes(builder));
    if (node_limit(builder) > 0 && node_limit(builder) < builder->graph->count)
        keep_first_nodes(builder, node_limit(builder));
    return link_nodes(builder);
}

// How many nodes fit in -nodecount, if each one's tags take room too.
static tp_error *count_nodes_to_draw(const tp_graph_builder *builder, size_t *count)
{
    const tp_graph *graph = builder->graph;
    TP_AUTO_FREE uint8_t *tags = calloc(graph->nodes.count + 1, sizeof *tags);
    TP_TRY_ALLOC(tags);
    for (size_t i = 0; i < graph->tags.count; i++) {
        uint8_t *drawn = &tags[builder->node_of[graph->tags.items[i].node]];
        *drawn += graph->tags.items[i].flat.sum != 0 && *drawn < TP_MOST_TAGS_DRAWN;
    }
    *count = 0;
    for (uint64_t boxes = 0; boxes < node_limit(builder) && *count < graph->count; ++*count)
        boxes += 1U + tags[*count];
    return NULL;
}

static tp_error *shape_for_drawing(tp_graph_builder *builder)
{
    TP_TRY(link_nodes(builder));
    TP_TRY(tp_graph_find_tags(builder));
    TP_TRY(tp_graph_sort_nodes(builder));
    if (node_limit(builder) == 0)
        return NULL;
    // pprof: the edges that go here are not counted as dropped.
    drop_light_edges(builder);
    size_t count;
    TP_TRY(count_nodes_to_draw(builder, &count));
    if (count == builder->graph->count)
        return NULL;
    keep_first_nodes(builder, count);
    TP_TRY(builder->options.call_tree ? tp_graph_bridge_paths(builder) : tp_graph_link_frames(builder));
    return tp_graph_sort_nodes(builder);
}

// Lists the edges node by node, in the graph's order, and fills the nodes' runs for that side.
static tp_error *index_side(tp_graph *graph, tp_edge_side side, uint32_t **list)
{
    const tp_edge *edges = graph->edges.items;
    tp_edge_side other = side == TP_CALLERS ? TP_CALLEES : TP_CALLERS;
    TP_AUTO_FREE uint32_t *next = calloc(graph->nodes.count + 1, sizeof *next); // by node
    TP_TRY_ALLOC(next && (*list = TP_NEW(&graph->arena, uint32_t, graph->edges.count)));
    for (size_t i = 0; i < graph->edges.count; i++)
        next[tp_edge_far_end(&edges[i], other)]++;
    for (uint32_t i = 0, first = 0; i < graph->nodes.count; i++) {
        tp_index_range run = {first, next[i]};
        *(side == TP_CALLERS ? &graph->nodes.items[i].in : &graph->nodes.items[i].out) = run;
        next[i] = first;
        first += run.count;
    }
    for (uint32_t i = 0; i < graph->edges.count; i++)
        (*list)[next[tp_edge_far_end(&edges[i], other)]++] = i;
    return NULL;
}

static tp_error *index_edges(tp_graph *graph)
{
    TP_TRY(index_side(graph, TP_CALLERS, &graph->in));
    return index_side(graph, TP_CALLEES, &graph->out);
}

static tp_error *finish_edges(tp_graph_builder *builder)
{
    tp_graph *graph = builder->graph;
    graph->dropped_edges = drop_light_edges(builder);
    for (size_t i = 0; i < graph->edges.count; i++) {
        tp_edge *edge = &graph->edges.items[i];
        edge->from = builder->node_of[edge->from];
        edge->to = builder->node_of[edge->to];
    }
    TP_TRY(tp_graph_sort_edges(graph));
    TP_TRY(index_edges(graph));
    if (!builder->options.visual || builder->options.call_tree)
        return NULL;
    TP_TRY(tp_graph_remove_redundant_edges(graph));
    return index_edges(graph);
}

static tp_error *finish_tags(tp_graph_builder *builder)
{
    tp_graph *graph = builder->graph;
    size_t kept = 0;
    for (size_t i = 0; i < graph->tags.count; i++) {
        tp_node_tag tag = graph->tags.items[i];
        tag.node = builder->node_of[tag.node];
        if (tag.node != TP_NONE)
            graph->tags.items[kept++] = tag;
    }
    graph->tags.count = kept;
    TP_TRY_ALLOC(tp_sort_by_key(graph->tags.items, kept, sizeof *graph->tags.items));
    for (uint32_t i = (uint32_t)kept; i-- > 0;) {
        tp_index_range *run = &graph->nodes.items[graph->tags.items[i].node].tags;
        *run = (tp_index_range){i, run->count + 1};
    }
    return NULL;
}

tp_error *tp_graph_build(tp_graph *graph, const tp_view *view, tp_graph_options options)
{
    *graph = (tp_graph){.view = view};
    TP_CLEANUP(builder_free) tp_graph_builder builder = {.graph = graph, .view = view, .options = options};
    TP_TRY(options.call_tree ? tp_graph_tally_paths(&builder) : tp_graph_tally_frames(&builder));
    find_cutoffs(&builder);
    TP_TRY(choose_nodes(&builder));
    TP_TRY(options.visual ? shape_for_drawing(&builder) : shape_for_text(&builder));
    TP_TRY(finish_edges(&builder));
    return finish_tags(&builder);
}

void tp_graph_free(tp_graph *graph)
{
    tp_vec_free(&graph->nodes);
    tp_vec_free(&graph->edges);
    tp_vec_free(&graph->tags);
    tp_arena_release(&graph->arena);
    *graph = (tp_graph){0};
}

tp_inlining tp_node_inlining(const tp_graph *graph, const tp_node *node)
{
    uint32_t inlined = 0;
    for (uint32_t i = 0; i < node->in.count; i++)
        inlined += tp_graph_walk_edge(graph, node, TP_CALLERS, i)->inlined;
    return inlined == 0 ? TP_NOT_INLINED : inlined < node->in.count ? TP_PARTLY_INLINED : TP_INLINED;
}
