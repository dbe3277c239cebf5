// SPDX-License-Identifier: Apache-2.0
// order.c - the order of nodes and edges. Where pprof leaves a tie to chance, it is broken here.
#include <math.h>

#include "analysis/graph/draft.h"
#include "base/sort.h"

typedef struct {
    int64_t first, second; // compared before and after the name, the larger first
    size_t place;          // before this sort, which settles the last ties
    tp_node node;
} ranked_node;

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

static int compare_nodes(const void *left, const void *right, void *graph)
{
    const ranked_node *a = left, *b = right;
    int order = TP_COMPARE(b->first, a->first);
    order = order ? order : tp_str_compare(a->node.name, b->node.name);
    order = order ? order : TP_COMPARE(b->second, a->second);
    order = order ? order : compare_frames(tp_node_frame(graph, &a->node), tp_node_frame(graph, &b->node));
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
    for (size_t i = 0; i < graph->count; i++) {
        const tp_node *node = &graph->nodes.items[i];
        int64_t first = visual ? interest(node, spreads[i]) : by_flat ? node->flat.sum : node->cum.sum;
        ranked[i] = (ranked_node){rank_of(first), rank_of(by_flat ? node->cum.sum : node->flat.sum), i, *node};
    }
    tp_sort(ranked, graph->count, sizeof *ranked, compare_nodes, graph);
    for (uint32_t i = 0; i < graph->count; i++) {
        graph->nodes.items[i] = ranked[i].node;
        draft->node_of[ranked[i].node.origin] = i;
    }
    return tp_check_cancelled(draft->view->context);
}

static int compare_edges(const void *left, const void *right, void *shared)
{
    const tp_edge *a = left, *b = right;
    const tp_node *nodes = shared;
    int order = TP_COMPARE(tp_magnitude(b->weight.sum), tp_magnitude(a->weight.sum));
    order = order ? order : tp_str_compare(nodes[a->from].name, nodes[b->from].name);
    order = order ? order : tp_str_compare(nodes[a->to].name, nodes[b->to].name);
    order = order ? order : TP_COMPARE(a->from, b->from);
    return order ? order : TP_COMPARE(a->to, b->to);
}

void tp_graph_sort_edges(tp_graph *graph)
{
    tp_sort(graph->edges.items, graph->edges.count, sizeof *graph->edges.items, compare_edges, graph->nodes.items);
}
