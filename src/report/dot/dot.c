// SPDX-License-Identifier: Apache-2.0
// dot.c - -dot: the call graph for Graphviz. Type grows with flat cost, and colour and width with cumulative cost.
#include "report/dot.h"

#include <math.h>

#include "base/sort.h"
#include "report/dot/text.h"

typedef struct {
    double saturation, brightness;
} shade;

static const shade ink = {1, 0.7}, fill = {0.1, 0.93};

static unsigned color_byte(double level)
{
    return isnan(level) ? 0 : (unsigned)(level * 255);
}

// Red for a cost and green for a saving, fading to grey below a fifth of the total.
static void put_color(tp_buffer *out, const char *attribute, shade tone, int64_t value, int64_t total)
{
    double share = (double)value / (double)tp_magnitude(total);
    double size = fabs(share) > 1 ? 1 : fabs(share);
    double saturation = size < 0.2 ? tone.saturation * (size / 0.2) : tone.saturation;
    unsigned full = color_byte(tone.brightness);
    unsigned reduced = color_byte(tone.brightness * (1 - saturation * pow(size, 0.3)));
    tp_printf(out, " %s=\"#%02x%02x%02x\"", attribute, share < 0 ? reduced : full, share < 0 ? full : reduced,
              color_byte(tone.brightness * (1 - saturation)));
}

static void put_value_and_share(tp_buffer *out, tp_scale scale, int64_t value, int64_t total)
{
    tp_put_dot_value(out, scale, value);
    tp_puts(out, " (");
    tp_put_share(out, value, total);
    tp_put_char(out, ')');
}

static void put_node(tp_buffer *out, const tp_graph *graph, tp_scale scale, size_t index, uint64_t most_flat)
{
    const tp_node *node = &graph->nodes.items[index];
    int64_t flat = tp_weight_value(node->flat), cum = tp_weight_value(node->cum), total = graph->view->total;
    tp_printf(out, "N%zu [label=\"", index + 1);
    tp_put_dot_frame(out, tp_node_frame(graph, node));
    tp_puts(out, flat ? "\\n" : "\\n0");
    if (flat)
        put_value_and_share(out, scale, flat, total);
    if (cum != flat) {
        tp_puts(out, flat ? "\\nof " : " of ");
        put_value_and_share(out, scale, cum, total);
    }
    int growth = flat ? (int)ceil(16 * sqrt((double)tp_magnitude(flat) / (double)most_flat)) : 0;
    tp_printf(out, "\" id=\"node%zu\" fontsize=%d shape=box tooltip=\"", index + 1, 8 + growth);
    tp_put_dot_text(out, node->name, "\\l");
    tp_puts(out, " (");
    tp_put_dot_value(out, scale, cum);
    tp_puts(out, ")\"");
    put_color(out, "color", ink, cum, total);
    put_color(out, "fillcolor", fill, cum, total);
    tp_puts(out, "]\n");
}

// One more than the number of whole steps, of `steps` to the total, that the value makes; 1 goes without saying.
static void put_steps(tp_buffer *out, const char *attribute, unsigned steps, int64_t value, int64_t total)
{
    __uint128_t made = (__uint128_t)tp_magnitude(value) * steps / tp_magnitude(total);
    if (made > 0)
        tp_printf(out, " %s=%u", attribute, 1 + (unsigned)TP_MIN(made, steps));
}

static void put_edge_tooltip(tp_buffer *out, const char *attribute, const tp_graph *graph, tp_scale scale,
                             const tp_edge *edge)
{
    tp_printf(out, " %s=\"", attribute);
    tp_put_dot_text(out, graph->nodes.items[edge->from].name, "\\l");
    tp_puts(out, edge->residual ? " ... " : " -> ");
    tp_put_dot_text(out, graph->nodes.items[edge->to].name, "\\l");
    tp_puts(out, " (");
    tp_put_dot_value(out, scale, tp_weight_value(edge->weight));
    tp_puts(out, ")\"");
}

static void put_edge(tp_buffer *out, const tp_graph *graph, tp_scale scale, const tp_edge *edge, bool passes_tags)
{
    int64_t value = tp_weight_value(edge->weight), total = graph->view->total;
    tp_printf(out, "N%u -> N%u [label=\" ", edge->from + 1, edge->to + 1);
    tp_put_dot_value(out, scale, value);
    tp_puts(out, edge->inlined ? "\\n (inline)\"" : "\"");
    if (total != 0) {
        put_steps(out, "weight", 100, value, total);
        put_steps(out, "penwidth", 5, value, total);
        put_color(out, "color", ink, value, total);
    }
    put_edge_tooltip(out, "tooltip", graph, scale, edge);
    put_edge_tooltip(out, "labeltooltip", graph, scale, edge);
    tp_puts(out, edge->residual ? " style=\"dotted\"" : "");
    tp_puts(out, passes_tags ? " minlen=2]\n" : "]\n");
}

static void put_legend(tp_buffer *out, const tp_legend *legend, tp_str title)
{
    tp_puts(out, "subgraph cluster_L { \"");
    tp_put_dot_text(out, legend->lines.items[0], "\\l");
    tp_puts(out, "\" [shape=box fontsize=16 label=\"");
    for (size_t i = 0; i < legend->lines.count; i++) {
        tp_put_dot_text(out, legend->lines.items[i], "\\l");
        tp_puts(out, "\\l");
    }
    if (title.size > 0) {
        tp_puts(out, "\" tooltip=\"");
        tp_put_dot_text(out, title, "\\l");
    }
    tp_puts(out, "\"] }\n");
}

tp_error *tp_put_dot(tp_buffer *out, const tp_graph *graph, const tp_legend *legend)
{
    TP_AUTO_FREE bool *has_tags = calloc(graph->count + 1, sizeof *has_tags);
    TP_TRY_ALLOC(has_tags);
    tp_scale scale = tp_graph_scale(graph, false);
    tp_str title = tp_program_name(&graph->view->profile);
    tp_puts(out, "digraph \"");
    tp_put_dot_text(out, title.size > 0 ? title : TP_STR("unnamed"), "\\l");
    tp_puts(out, "\" {\nnode [style=filled fillcolor=\"#f8f8f8\"]\n");
    if (legend && legend->lines.count > 0)
        put_legend(out, legend, title);

    uint64_t most_flat = 0;
    for (size_t i = 0; i < graph->count; i++)
        most_flat = TP_MAX(most_flat, tp_magnitude(tp_weight_value(graph->nodes.items[i].flat)));
    for (size_t i = 0; i < graph->count; i++) {
        TP_TRY(tp_check_cancelled(graph->view->context));
        put_node(out, graph, scale, i, most_flat);
        TP_TRY(tp_put_dot_tags(out, graph, scale, i, &has_tags[i]));
    }
    for (size_t i = 0; i < graph->edges.count; i++) {
        const tp_edge *edge = &graph->edges.items[i];
        TP_TRY(tp_check_cancelled(graph->view->context));
        if (edge->from < graph->count && edge->to < graph->count)
            put_edge(out, graph, scale, edge, has_tags[edge->from]);
    }
    tp_puts(out, "}\n");
    return NULL;
}

tp_error *tp_dot_build(const tp_report_request *request, tp_view *view, tp_graph *graph)
{
    tp_query query = *request->query;
    query.nodecount = query.nodecount == -1 ? TP_DEFAULT_NODE_COUNT : query.nodecount;
    tp_graph_options options = {.edges = TP_EDGES_ALL, .call_tree = query.call_tree, .visual = true};
    return tp_report_open_graph(request, &query, options, view, graph);
}

tp_error *tp_report_dot(const tp_report_request *request, tp_buffer *out)
{
    TP_AUTO_VIEW view = {0};
    TP_AUTO_GRAPH graph = {0};
    TP_AUTO_LEGEND legend = {0};
    TP_TRY(tp_dot_build(request, &view, &graph));
    tp_scale scale = tp_graph_scale(&graph, false);
    TP_TRY(tp_legend_add_profile(&legend, &view, scale));
    TP_TRY(tp_legend_add_filters(&legend, &view));
    TP_TRY(tp_legend_add_graph(&legend, &graph, scale, true));
    TP_TRY_ALLOC(tp_vec_push(&legend.lines, TP_STR("\nSee https://git.io/JfYMW for how to read the graph")));
    return tp_put_dot(out, &graph, &legend);
}
