// SPDX-License-Identifier: Apache-2.0
// tree.c - -tree and -peek: each node between its callers and its callees.
#include "report/tree.h"

#include "analysis/identity.h"
#include "analysis/pattern.h"
#include "base/escape.h"
#include "base/texts.h"
#include "profile/units.h"
#include "report/common.h"
#include "report/structured.h"

#define SEPARATOR "----------------------------------------------------------+-------------\n"

typedef struct {
    const tp_graph *graph;
    const bool *shown; // by frame; NULL for all
    size_t left_out;   // matches that there was no room for
} tree;

static bool is_shown(tree report, const tp_node *node)
{
    return !report.shown || report.shown[node->frame];
}

static const tp_node *far_end(const tp_graph *graph, const tp_edge *edge, tp_edge_side side)
{
    return &graph->nodes.items[tp_edge_far_end(edge, side)];
}

// Under -mean an edge shows its mean, and its share of the node's summed cost.
static void put_text_edges(tp_buffer *out, const tp_graph *graph, tp_scale scale, const tp_node *node,
                           tp_edge_side side)
{
    for (uint32_t i = 0; i < tp_node_edge_count(node, side); i++) {
        const tp_edge *edge = tp_graph_walk_edge(graph, node, side, i);
        tp_put_scaled(out, scale, tp_weight_value(edge->weight), 50);
        tp_put_char(out, ' ');
        tp_put_percentage(out, edge->weight.sum, node->cum.sum);
        tp_puts(out, " |   ");
        tp_put_printable(out, far_end(graph, edge, side)->name);
        tp_puts(out, edge->inlined ? " (inline)\n" : "\n");
    }
}

static tp_error *put_text(tp_buffer *out, tree report)
{
    const tp_graph *graph = report.graph;
    tp_scale scale = tp_graph_scale(graph, false);
    TP_TRY(tp_put_graph_legend(out, graph, scale));
    tp_puts(out, SEPARATOR "      flat  flat%   sum%        cum   cum%   calls calls% + context \t \t \n");
    int64_t flat_so_far = 0;
    for (size_t i = 0; i < graph->count; i++) {
        const tp_node *node = tp_graph_walk_node(graph, i);
        if (!is_shown(report, node))
            continue;
        flat_so_far += node->flat.sum;
        tp_puts(out, SEPARATOR);
        put_text_edges(out, graph, scale, node, TP_CALLERS);
        tp_put_node_columns(out, graph, scale, node, flat_so_far);
        tp_puts(out, "                | ");
        tp_put_printable(out, node->name);
        tp_put_char(out, '\n');
        put_text_edges(out, graph, scale, node, TP_CALLEES);
    }
    tp_puts(out, graph->count > 0 ? SEPARATOR : "");
    return NULL;
}

static void put_json_edges(tp_json *json, const tp_graph *graph, const tp_node *node, tp_edge_side side)
{
    tp_json_begin_array(json, side == TP_CALLERS ? "callers" : "callees");
    for (uint32_t i = 0; i < tp_node_edge_count(node, side); i++) {
        const tp_edge *edge = tp_graph_walk_edge(graph, node, side, i);
        const tp_node *other = far_end(graph, edge, side);
        tp_json_begin_object(json, NULL);
        tp_json_frame_members(json, tp_node_frame(graph, other), other->name);
        tp_json_int(json, "value", tp_weight_value(edge->weight));
        tp_json_bool(json, "inlined", edge->inlined);
        tp_json_bool(json, "indirect", edge->residual);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

static void put_json(tp_buffer *out, tree report)
{
    const tp_graph *graph = report.graph;
    tp_json json = {.out = out};
    tp_json_begin_some_nodes(&json, report.shown ? "peek" : "tree", graph, report.left_out);
    for (size_t i = 0; i < graph->count; i++) {
        const tp_node *node = tp_graph_walk_node(graph, i);
        if (!is_shown(report, node))
            continue;
        tp_json_begin_object(&json, NULL);
        tp_json_node_members(&json, graph, node);
        put_json_edges(&json, graph, node, TP_CALLERS);
        put_json_edges(&json, graph, node, TP_CALLEES);
        tp_json_end_object(&json);
    }
    tp_json_end_array(&json);
    tp_json_end_report(&json, graph->view->context);
}

static void put_csv_edges(tp_buffer *out, const tp_graph *graph, const tp_node *node, tp_edge_side side)
{
    for (uint32_t i = 0; i < tp_node_edge_count(node, side); i++) {
        const tp_edge *edge = tp_graph_walk_edge(graph, node, side, i);
        tp_csv_node(out, graph, node);
        tp_puts(out, side == TP_CALLERS ? "caller," : "callee,");
        tp_csv_text(out, far_end(graph, edge, side)->name);
        tp_csv_int(out, tp_weight_value(edge->weight));
        tp_csv_text(out, tp_str_of(tp_inlining_name(edge->inlined ? TP_INLINED : TP_NOT_INLINED)));
        tp_csv_end_row(out, graph->view);
    }
}

static void put_csv(tp_buffer *out, tree report)
{
    const tp_graph *graph = report.graph;
    tp_puts(out, TP_CSV_NODE_COLUMNS "relation,other,value,inlining,unit\n");
    for (size_t i = 0; i < graph->count; i++) {
        const tp_node *node = tp_graph_walk_node(graph, i);
        if (!is_shown(report, node))
            continue;
        put_csv_edges(out, graph, node, TP_CALLERS);
        tp_csv_node(out, graph, node);
        tp_puts(out, "self,,");
        tp_csv_int(out, tp_weight_value(node->flat));
        tp_csv_text(out, tp_str_of(tp_inlining_name(tp_node_inlining(graph, node))));
        tp_csv_end_row(out, graph->view);
        put_csv_edges(out, graph, node, TP_CALLEES);
    }
}

static tp_error *put_tree(tp_buffer *out, tp_output_format format, tree report)
{
    if (format == TP_FORMAT_JSON)
        put_json(out, report);
    else if (format == TP_FORMAT_CSV)
        put_csv(out, report);
    else
        return put_text(out, report);
    return NULL;
}

tp_error *tp_report_tree(const tp_report_request *request, tp_buffer *out)
{
    tp_query query = *request->query;
    query.nodecount = query.nodecount == -1 ? TP_DEFAULT_NODE_COUNT : query.nodecount;
    TP_AUTO_VIEW view = {0};
    TP_AUTO_GRAPH graph = {0};
    TP_TRY(tp_report_open_graph(request, &query, (tp_graph_options){.edges = TP_EDGES_ALL}, &view, &graph));
    return put_tree(out, request->format, (tree){.graph = &graph});
}

// The regexp sees each frame as it is printed.
static tp_error *list_frames(const tp_view *view, tp_arena *arena, tp_str **texts, tp_str **names)
{
    TP_AUTO_BUFFER text = {0};
    *texts = TP_NEW(arena, tp_str, view->frames.count);
    *names = TP_NEW(arena, tp_str, view->frames.count);
    TP_TRY_ALLOC(*texts && *names);
    for (size_t i = 0; i < view->frames.count; i++) {
        tp_put_frame_name(&text, &view->frames.items[i]);
        TP_TRY(tp_buffer_take(&text, arena, &(*texts)[i]));
        (*names)[i] = view->frames.items[i].name.size ? view->frames.items[i].name : (*texts)[i];
    }
    return NULL;
}

static tp_error *flag_identified_frames(const tp_view *view, tp_identities *identities, bool *flags)
{
    for (uint32_t location = 0; identities->list.count && location < view->profile.locations.count; location++) {
        TP_TRY(tp_check_cancelled(view->context));
        size_t count;
        const uint32_t *references = tp_view_location_frames(view, location, &count);
        for (uint32_t i = 0; i < count; i++)
            flags[tp_ref_frame(references[i])] |=
                tp_identities_match(identities, &view->profile, location, tp_view_first_line(view, location) + i);
    }
    return tp_identities_finish(identities);
}

// Keeps the identities that name one instantiation, which a row would otherwise merge with the others.
static tp_error *parse_instances(tp_identities *instances, const char *pattern, const tp_query *query)
{
    TP_TRY(tp_identities_parse(instances, pattern, query, TP_POSITION_FIELDS));
    size_t kept = 0;
    for (size_t i = 0; i < instances->list.count; i++)
        if (tp_has_field(instances->list.items[i].fields, TP_FIELD_INSTANCE))
            instances->list.items[kept++] = instances->list.items[i];
    instances->list.count = kept;
    return NULL;
}

// `most` is 0 for all matches.
static tp_error *peek(const tp_report_request *request, tp_output_format format, size_t most, tp_buffer *out)
{
    tp_query query = *request->query;
    query.trim = false;
    TP_AUTO_IDENTITIES instances = {0};
    TP_TRY(parse_instances(&instances, request->argument, &query));
    TP_AUTO_VIEW view = {0};
    TP_TRY(tp_report_open_view(request, &query, (tp_view_options){.instances = &instances}, &view));
    TP_TRY(tp_identities_finish(&instances));

    TP_AUTO_ARENA arena = {0};
    tp_str *texts, *names;
    TP_TRY(list_frames(&view, &arena, &texts, &names));
    bool any, *shown = TP_NEW(&arena, bool, view.frames.count);
    TP_TRY_ALLOC(shown);
    TP_AUTO_IDENTITIES identities = {0};
    TP_TRY(tp_identities_parse(&identities, request->argument, &query, 0));
    TP_TRY(tp_pattern_select(view.context, (tp_pattern){"argument", identities.regexp, query.literal},
                             (tp_candidates){texts, names, view.frames.count}, shown, &any));
    TP_TRY(flag_identified_frames(&view, &identities, shown));

    TP_AUTO_GRAPH graph = {0};
    tp_graph_options options = {.edges = TP_EDGES_ALL, .around = shown, .most_around = most};
    TP_TRY(tp_graph_build(&graph, &view, options));
    size_t matches = 0, left_out = 0;
    for (size_t i = 0; i < graph.count; i++) {
        const tp_node *node = &graph.nodes.items[i];
        if (shown[node->frame] && ++matches > most && most > 0) {
            shown[node->frame] = false;
            left_out++;
        }
        names[i] = tp_node_frame(&graph, node)->name;
    }
    if (matches == 0)
        return tp_pattern_no_match(request->argument, (tp_candidates){.texts = names, .count = graph.count});
    return put_tree(out, format, (tree){.graph = &graph, .shown = shown, .left_out = left_out});
}

tp_error *tp_report_peek(const tp_report_request *request, tp_buffer *out)
{
    return peek(request, request->format, 0, out);
}

tp_error *tp_peek_write_json(const tp_report_request *request, size_t most, tp_buffer *out)
{
    return peek(request, TP_FORMAT_JSON, most, out);
}
