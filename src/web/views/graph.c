// SPDX-License-Identifier: Apache-2.0
// graph.c - the graph view: Graphviz's picture, and what each of its nodes stands for.
#include "web/views/views.h"

#include "report/dot.h"
#include "report/structured.h"

// Graphviz measures the text, so the page's font must be chosen before the layout.
#define PAGE_STYLE "bgcolor=transparent ranksep=0.3\nnode [fontname=Helvetica]\nedge [fontname=Helvetica fontsize=11]\n"

// Graphviz's time grows faster than the square of these.
enum { MOST_NODES = 600, MOST_EDGES = 1500 };

static tp_error *draw(const tp_graph *graph, tp_buffer *svg)
{
    TP_AUTO_BUFFER plain = {0};
    TP_TRY(tp_put_dot(&plain, graph, NULL));
    TP_TRY(tp_buffer_finish(&plain));
    tp_str text = tp_buffer_str(&plain);
    size_t body = tp_str_find_byte(text, '\n') + 1;
    TP_AUTO_BUFFER styled = {0};
    tp_put(&styled, tp_str_head(text, body));
    tp_puts(&styled, PAGE_STYLE);
    tp_put(&styled, tp_str_skip(text, body));
    TP_TRY(tp_buffer_finish(&styled));
    TP_TRY(tp_dot_render(graph->view->context, tp_buffer_str(&styled), "svg", svg));
    return tp_buffer_finish(svg);
}

tp_error *tp_web_graph(tp_exchange *exchange, tp_json *json)
{
    TP_AUTO_JOB job = {0};
    TP_TRY(tp_job_start_from_url(&job, exchange));
    TP_AUTO_VIEW view = {0};
    TP_AUTO_GRAPH graph = {0};
    TP_TRY(tp_dot_build(&job.request, &view, &graph));
    if (graph.count > MOST_NODES || graph.edges.count > MOST_EDGES)
        return tp_error_new(
            TP_ERR_LIMIT,
            "a graph of %zu nodes and %zu edges is too large to lay out; the limits are %d and %d. Trim it "
            "with trim=t and a smaller nodecount, such as n=80, or focus on a function",
            graph.count, graph.edges.count, MOST_NODES, MOST_EDGES);
    TP_AUTO_BUFFER svg = {0};
    tp_error *error = draw(&graph, &svg);
    if (error && !tp_error_is_fatal(error))
        exchange->status = TP_STATUS_NOT_IMPLEMENTED;
    TP_TRY(tp_error_wrap(error, "Could not execute dot"));

    tp_json_key(json, TP_STR("result"));
    tp_json_begin_nodes(json, "graph", &graph);
    for (size_t i = 0; i < graph.count; i++) {
        tp_json_begin_object(json, NULL);
        tp_json_node_members(json, &graph, &graph.nodes.items[i]);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    tp_json_str(json, "svg", tp_buffer_str(&svg));
    tp_json_end_object(json);
    return tp_json_page_header_of_view(json, &view);
}
