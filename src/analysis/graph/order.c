// SPDX-License-Identifier: Apache-2.0
// order.c - the order of nodes and edges. Where pprof leaves a tie to chance, it is broken here.
#include <math.h>

#include "analysis/graph/builder.h"
#include "base/sort.h"

// The magnitude as pprof takes it, which leaves the least integer negative.
static int64_t rank_of(int64_t value)
{
    return (int64_t)tp_magnitude(value);
}

static int compare_frames(const tp_frame *a, const tp_frame *b)
{
    int order = tp_str_compare(a->name, b->name);
    order = order ? order : TP_COMPARE(a->start_line, b->start_line);
    order = order ? order : TP_COMPARE(a->column, b->column);
    return order ? order : tp_str_compare(a->object, b->object);
}

static bool sorts_by_flat(const tp_graph_builder *builder)
{
    return !builder->options.visual && builder->view->query.sort == TP_SORT_FLAT;
}

// For nodes of one score and name. Their places before this sort settle the last ties.
static int compare_namesakes(const void *left, const void *right, void *shared)
{
    const tp_graph_builder *builder = shared;
    const tp_graph *graph = builder->graph;
    const tp_node *a = &graph->nodes.items[((const tp_keyed *)left)->index];
    const tp_node *b = &graph->nodes.items[((const tp_keyed *)right)->index];
    int order = sorts_by_flat(builder) ? TP_COMPARE(rank_of(b->cum.sum), rank_of(a->cum.sum))
                                       : TP_COMPARE(rank_of(b->flat.sum), rank_of(a->flat.sum));
    order = order || a->frame == b->frame ? order : compare_frames(tp_node_frame(graph, a), tp_node_frame(graph, b));
    return order ? order : TP_COMPARE(a, b);
}

// How evenly a node's cost is spread over its callers, or over its callees and itself.
typedef struct {
    bool has_edges;
    double total, bits;
} spread;

typedef struct {
    spread in, out;
} node_spreads;

static void add_branch(spread *side, int64_t weight)
{
    if (side->total == 0)
        return;
    // The logarithm is put together as Go does, since the last bit can decide a tie.
    int exponent;
    double share = (double)tp_magnitude(weight) / side->total, mantissa = frexp(share, &exponent);
    side->bits -= share * (mantissa == 0.5 ? exponent - 1 : exponent + log(mantissa) * M_LOG2E);
}

// pprof: only positive weights add to a side's total, so the shares in a diff need not sum to 1.
static void find_spreads(const tp_graph_builder *builder, node_spreads *spreads)
{
    const tp_graph *graph = builder->graph;
    for (size_t i = 0; i < graph->nodes.count; i++)
        spreads[i] = (node_spreads){.out.total = (double)graph->nodes.items[i].flat.sum};
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < graph->edges.count; i++) {
            const tp_edge *edge = &graph->edges.items[i];
            spread *sides[] = {&spreads[builder->node_of[edge->from]].out, &spreads[builder->node_of[edge->to]].in};
            for (size_t j = 0; j < TP_COUNT_OF(sides); j++) {
                sides[j]->has_edges = true;
                if (pass == 0)
                    sides[j]->total += (double)TP_MAX(edge->weight.sum, 0);
                else
                    add_branch(sides[j], edge->weight.sum);
            }
        }
    }
}

// A node that only passes its cost on is of little interest; roots, leaves and forks are of much.
static int64_t interest(const tp_node *node, node_spreads spreads)
{
    if (node->flat.sum > 0)
        add_branch(&spreads.out, node->flat.sum);
    double bits = (spreads.in.has_edges ? spreads.in.bits : 1) + (spreads.out.has_edges ? spreads.out.bits : 1);
    double score = bits * (double)node->cum.sum;
    // pprof: an edge of no weight makes the score NaN, which on x86-64 converts to the least integer.
    int64_t whole = fabs(score) < 0x1p63 ? (int64_t)score : INT64_MIN;
    return (int64_t)((uint64_t)whole + (uint64_t)node->flat.sum);
}

// Gives each listed node a key that falls as its score rises.
static tp_error *score_nodes(const tp_graph_builder *builder, uint64_t *keys)
{
    const tp_graph *graph = builder->graph;
    bool visual = builder->options.visual, by_flat = sorts_by_flat(builder);
    TP_AUTO_FREE node_spreads *spreads = tp_alloc_large(visual ? graph->nodes.count : 0, sizeof *spreads);
    TP_TRY_ALLOC(spreads);
    if (visual)
        find_spreads(builder, spreads);
    for (size_t i = 0; i < graph->count; i++) {
        const tp_node *node = &graph->nodes.items[i];
        int64_t score = visual ? interest(node, spreads[i]) : by_flat ? node->flat.sum : node->cum.sum;
        keys[i] = INT64_MAX - (uint64_t)rank_of(score);
    }
    return NULL;
}

// By score, then by name: stable radix sorts, the last criterion first. What is still tied is compared.
static tp_error *order_nodes(tp_graph_builder *builder, tp_keyed *order)
{
    const tp_graph *graph = builder->graph;
    TP_AUTO_FREE uint64_t *scores = tp_alloc_large(graph->count, sizeof *scores);
    TP_TRY_ALLOC(scores);
    TP_TRY(score_nodes(builder, scores));
    for (uint32_t i = 0; i < graph->count; i++)
        order[i] = (tp_keyed){graph->nodes.items[i].name_rank, i};
    TP_TRY_ALLOC(tp_sort_by_key(order, graph->count, sizeof *order));
    for (size_t i = 0; i < graph->count; i++)
        order[i].key = scores[order[i].index];
    TP_TRY_ALLOC(tp_sort_by_key(order, graph->count, sizeof *order));

    const tp_node *nodes = graph->nodes.items;
    for (size_t first = 0, end = 0; first < graph->count; first = end) {
        do
            end++;
        while (end < graph->count && order[end].key == order[first].key &&
               nodes[order[end].index].name_rank == nodes[order[first].index].name_rank);
        tp_sort(order + first, end - first, sizeof *order, compare_namesakes, builder);
    }
    return NULL;
}

tp_error *tp_graph_sort_nodes(tp_graph_builder *builder)
{
    tp_graph *graph = builder->graph;
    TP_AUTO_FREE tp_keyed *order = tp_alloc_large(graph->count, sizeof *order);
    TP_AUTO_FREE tp_node *sorted = tp_alloc_large(graph->count, sizeof *sorted);
    TP_TRY_ALLOC(order && sorted);
    TP_TRY(order_nodes(builder, order));
    for (uint32_t i = 0; i < graph->count; i++)
        sorted[i] = graph->nodes.items[order[i].index];
    for (uint32_t i = 0; i < graph->count; i++) {
        graph->nodes.items[i] = sorted[i];
        builder->node_of[sorted[i].tally_id] = i;
    }
    return tp_check_cancelled(builder->view->context);
}

// By weight, then by the names of the ends, then by their indexes, likewise.
tp_error *tp_graph_sort_edges(tp_graph *graph)
{
    enum { BY_ENDS, BY_NAMES, BY_WEIGHT };
    size_t count = graph->edges.count;
    if (count < 2)
        return NULL;
    TP_AUTO_FREE uint32_t *ranks = tp_alloc_large(graph->nodes.count, sizeof *ranks);
    TP_AUTO_FREE uint64_t *keys = tp_alloc_large(count, sizeof *keys);
    TP_AUTO_FREE tp_keyed *order = tp_alloc_large(count, sizeof *order);
    TP_AUTO_FREE tp_edge *sorted = tp_alloc_large(count, sizeof *sorted);
    TP_TRY_ALLOC(ranks && keys && order && sorted);
    for (size_t i = 0; i < graph->nodes.count; i++)
        ranks[i] = graph->nodes.items[i].name_rank;
    for (uint32_t i = 0; i < count; i++)
        order[i].index = i;
    for (int pass = BY_ENDS; pass <= BY_WEIGHT; pass++) {
        for (size_t i = 0; i < count; i++) {
            const tp_edge *edge = &graph->edges.items[i];
            keys[i] = pass == BY_ENDS    ? (uint64_t)edge->from << 32 | edge->to
                      : pass == BY_NAMES ? (uint64_t)ranks[edge->from] << 32 | ranks[edge->to]
                                         : ~tp_magnitude(edge->weight.sum);
        }
        for (size_t i = 0; i < count; i++)
            order[i].key = keys[order[i].index];
        TP_TRY_ALLOC(tp_sort_by_key(order, count, sizeof *order));
    }
    for (size_t i = 0; i < count; i++)
        sorted[i] = graph->edges.items[order[i].index];
    memcpy(graph->edges.items, sorted, count * sizeof *sorted);
    return NULL;
}
