// SPDX-License-Identifier: Apache-2.0
// top.c - -top and -text: a row for each node, the costliest first.
#include "base/escape.h"
#include "report/common.h"
#include "report/structured.h"

static tp_error *put_text(tp_buffer *out, const tp_graph *graph)
{
    tp_scale scale = tp_graph_scale(graph, false);
    TP_TRY(tp_put_graph_legend(out, graph, scale));
    tp_puts(out, "      flat  flat%   sum%        cum   cum%\n");
    int64_t flat_so_far = 0;
    for (size_t i = 0; i < graph->count; i++) {
        const tp_node *node = &graph->nodes.items[i];
        flat_so_far += node->flat.sum;
        tp_put_node_columns(out, graph, scale, node, flat_so_far);
        tp_puts(out, "  ");
        tp_put_printable(out, node->name);
        tp_inlining inlining = tp_node_inlining(graph, node);
        tp_puts(out, inlining == TP_INLINED          ? " (inline)\n"
                     : inlining == TP_PARTLY_INLINED ? " (partial-inline)\n"
                                                     : "\n");
    }
    return NULL;
}

static void put_json(tp_buffer *out, const tp_graph *graph)
{
    tp_json json = {.out = out};
    tp_json_begin_nodes(&json, "top", graph);
    for (size_t i = 0; i < graph->count; i++) {
        tp_json_begin_object(&json, NULL);
        tp_json_node_members(&json, graph, &graph->nodes.items[i]);
        tp_json_end_object(&json);
    }
    tp_json_end_array(&json);
    tp_json_end_report(&json, graph->view->context);
}

static void put_csv(tp_buffer *out, const tp_graph *graph)
{
    tp_puts(out, TP_CSV_NODE_COLUMNS "inlining,unit\n");
    for (size_t i = 0; i < graph->count; i++) {
        const tp_node *node = &graph->nodes.items[i];
        tp_csv_node(out, graph, node);
        tp_csv_text(out, tp_str_of(tp_inlining_name(tp_node_inlining(graph, node))));
        tp_csv_end_row(out, graph->view);
    }
}

tp_error *tp_report_top(const tp_report_request *request, tp_buffer *out)
{
    TP_AUTO_VIEW view = {0};
    TP_AUTO_GRAPH graph = {0};
    TP_TRY(tp_report_open_graph(request, request->query, (tp_graph_options){.edges = TP_EDGES_FOR_INLINING}, &view,
                                &graph));
    if (request->format == TP_FORMAT_JSON)
        put_json(out, &graph);
    else if (request->format == TP_FORMAT_CSV)
        put_csv(out, &graph);
    else
        return put_text(out, &graph);
    return NULL;
}
