// SPDX-License-Identifier: Apache-2.0
// order.c - the order of nodes and edges. Where pprof leaves a tie to chance, it is broken here.
#include <math.h>

#include "analysis/graph/draft.h"
#include "base/sort.h"

// Small, and enough for most comparisons, so that a large sort stays in the cache.
typedef struct {
    int64_t first, second; // compared before and after the name, the larger first
    uint64_t name_prefix;
    uint32_t frame;
    uint32_t place; // before this sort, which settles the last ties
} ranked_node;

// Where two of these differ, they are in the order of the names.
static uint64_t name_prefix(tp_str name)
{
    uint64_t prefix = 0;
    for (size_t i = 0; i < sizeof prefix; i++)
        prefix = prefix << 8 | (i < name.size ? (uint8_t)name.data[i] : 0);
    return prefix;
}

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

static int compare_nodes(const void *left, const void *right, void *shared)
{
    const ranked_node *a = left, *b = right;
    const tp_graph *graph = shared;
    const tp_node *a_node = &graph->nodes.items[a->place], *b_node = &graph->nodes.items[b->place];
    bool same_frame = a->frame == b->frame;
    int order = TP_COMPARE(b->first, a->first);
    order = order ? order : TP_COMPARE(a->name_prefix, b->name_prefix);
    order = order || same_frame ? order : tp_str_compare(a_node->name, b_node->name);
    order = order ? order : TP_COMPARE(b->second, a->second);
    order = order || same_frame ? order : compare_frames(tp_node_frame(graph, a_node), tp_node_frame(graph, b_node));
    return order ? order : TP_COMPARE(a->place, b->place);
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
static void find_spreads(const tp_draft *draft, node_spreads *spreads)
{
    const tp_graph *graph = draft->graph;
    for (size_t i = 0; i < graph->nodes.count; i++)
        spreads[i].out.total = (double)graph->nodes.items[i].flat.sum;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < graph->edges.count; i++) {
            const tp_edge *edge = &graph->edges.items[i];
            spread *sides[] = {&spreads[draft->node_of[edge->from]].out, &spreads[draft->node_of[edge->to]].in};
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

tp_error *tp_draft_sort_nodes(tp_draft *draft)
{
    tp_graph *graph = draft->graph;
    bool visual = draft->options.visual, by_flat = !visual && draft->view->query.sort == TP_SORT_FLAT;
    TP_AUTO_FREE ranked_node *ranked = calloc(graph->count + 1, sizeof *ranked);
    TP_AUTO_FREE node_spreads *spreads = calloc(visual ? graph->nodes.count + 1 : 1, sizeof *spreads);
    TP_TRY_ALLOC(ranked && spreads);
    if (visual)
        find_spreads(draft, spreads);
    for (uint32_t i = 0; i < graph->count; i++) {
        const tp_node *node = &graph->nodes.items[i];
        int64_t first = visual ? interest(node, spreads[i]) : by_flat ? node->flat.sum : node->cum.sum;
        ranked[i] = (ranked_node){rank_of(first), rank_of(by_flat ? node->cum.sum : node->flat.sum),
                                  name_prefix(node->name), node->frame, i};
    }
    tp_sort(ranked, graph->count, sizeof *ranked, compare_nodes, graph);
    TP_AUTO_FREE tp_node *sorted = tp_alloc_large(graph->count + 1, sizeof *sorted);
    TP_TRY_ALLOC(sorted);
    for (uint32_t i = 0; i < graph->count; i++)
        sorted[i] = graph->nodes.items[ranked[i].place];
    for (uint32_t i = 0; i < graph->count; i++) {
        graph->nodes.items[i] = sorted[i];
        draft->node_of[sorted[i].origin] = i;
    }
    return tp_check_cancelled(draft->view->context);
}

// A node or an edge, by its index, with the key that it is being sorted by.
typedef struct {
    uint64_t key;
    uint32_t index;
} keyed;

static int compare_keyed_names(const void *left, const void *right, void *shared)
{
    const keyed *a = left, *b = right;
    const tp_node *nodes = shared;
    return a->key != b->key ? TP_COMPARE(a->key, b->key) : tp_str_compare(nodes[a->index].name, nodes[b->index].name);
}

// Numbers the nodes that have edges in the order of their names; equal names get one number. `ranks` starts zeroed.
static tp_error *rank_names(const tp_graph *graph, uint32_t *ranks)
{
    tp_node *nodes = graph->nodes.items;
    for (size_t i = 0; i < graph->edges.count; i++)
        ranks[graph->edges.items[i].from] = ranks[graph->edges.items[i].to] = 1;
    TP_AUTO_FREE TP_VEC(keyed) named = {0};
    for (uint32_t i = 0; i < graph->nodes.count; i++)
        TP_TRY_ALLOC(!ranks[i] || tp_vec_push(&named, (keyed){name_prefix(nodes[i].name), i}));
    tp_sort(named.items, named.count, sizeof *named.items, compare_keyed_names, nodes);
    for (uint32_t i = 0, rank = 0; i < named.count; i++) {
        rank += i > 0 && compare_keyed_names(&named.items[i - 1], &named.items[i], nodes) != 0;
        ranks[named.items[i].index] = rank;
    }
    return NULL;
}

// By weight, then by the names of the ends, then by their indexes: stable radix sorts, the last criterion first.
tp_error *tp_graph_sort_edges(tp_graph *graph)
{
    enum { BY_ENDS, BY_NAMES, BY_WEIGHT };
    size_t count = graph->edges.count;
    if (count < 2)
        return NULL;
    TP_AUTO_FREE uint32_t *ranks = calloc(graph->nodes.count, sizeof *ranks);
    TP_AUTO_FREE keyed *order = tp_alloc_large(count, sizeof *order);
    TP_AUTO_FREE tp_edge *unsorted = tp_alloc_large(count, sizeof *unsorted);
    TP_TRY_ALLOC(ranks && order && unsorted);
    TP_TRY(rank_names(graph, ranks));
    memcpy(unsorted, graph->edges.items, count * sizeof *unsorted);
    for (int pass = BY_ENDS; pass <= BY_WEIGHT; pass++) {
        for (uint32_t i = 0; i < count; i++) {
            uint32_t index = pass == BY_ENDS ? i : order[i].index;
            const tp_edge *edge = &unsorted[index];
            uint64_t key = pass == BY_ENDS    ? (uint64_t)edge->from << 32 | edge->to
                           : pass == BY_NAMES ? (uint64_t)ranks[edge->from] << 32 | ranks[edge->to]
                                              : ~tp_magnitude(edge->weight.sum);
            order[i] = (keyed){key, index};
        }
        TP_TRY_ALLOC(tp_sort_by_key(order, count, sizeof *order));
    }
    for (size_t i = 0; i < count; i++)
        graph->edges.items[i] = unsorted[order[i].index];
    return NULL;
}
