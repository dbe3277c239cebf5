// SPDX-License-Identifier: Apache-2.0
// structured.c - the members and cells that all JSON and CSV reports have.
#include "report/structured.h"

#include "base/escape.h"
#include "base/warning_log.h"

void tp_json_begin_report(tp_json *json, const char *report, const tp_view *view)
{
    tp_json_begin_object(json, NULL);
    tp_json_int(json, "schema_version", TP_SCHEMA_VERSION);
    tp_json_string(json, "report", report);
    tp_json_string(json, "sample_type", view->type);
    tp_json_string(json, "unit", view->unit);
    tp_json_int(json, "total", view->total);
    tp_json_int(json, "duration_nanos", view->profile.duration_nanos);
}

void tp_json_end_report(tp_json *json, const tp_context *context)
{
    tp_json_warnings(json, context->log);
    tp_json_end_object(json);
    tp_put_char(json->out, '\n');
}

void tp_json_place_members(tp_json *json, const tp_frame *frame)
{
    if (frame->file.size > 0)
        tp_json_str(json, "file", frame->file);
    if (frame->line)
        tp_json_int(json, "line", frame->line);
    if (frame->column)
        tp_json_int(json, "column", frame->column);
    if (frame->address)
        tp_json_address(json, "address", frame->address);
}

void tp_json_frame_members(tp_json *json, const tp_frame *frame, tp_str name)
{
    tp_json_str(json, "name", name);
    tp_json_str(json, "function", frame->name);
    tp_json_place_members(json, frame);
    if (frame->object.size > 0)
        tp_json_str(json, "binary", frame->object);
}

void tp_json_label_members(tp_json *json, const tp_view *view, const tp_label *label)
{
    if (label->text) {
        tp_json_str(json, "text", tp_profile_string(&view->profile, label->text));
        return;
    }
    tp_json_int(json, "number", label->number);
    tp_json_string(json, "unit", tp_stated_label_unit(view, label));
}

const char *tp_stated_label_unit(const tp_view *view, const tp_label *label)
{
    return label->unit ? tp_profile_string(&view->profile, label->unit).data : tp_view_label_unit(view, label->key);
}

void tp_json_begin_nodes(tp_json *json, const char *report, const tp_graph *graph)
{
    tp_json_begin_some_nodes(json, report, graph, 0);
}

void tp_json_begin_some_nodes(tp_json *json, const char *report, const tp_graph *graph, size_t left_out)
{
    tp_json_begin_report(json, report, graph->view);
    tp_json_uint(json, "dropped_nodes", graph->dropped_nodes + graph->count_before_limit - graph->count + left_out);
    tp_json_begin_array(json, "nodes");
}

void tp_json_node_members(tp_json *json, const tp_graph *graph, const tp_node *node)
{
    tp_json_frame_members(json, tp_node_frame(graph, node), node->name);
    tp_json_int(json, "flat", tp_weight_value(node->flat));
    tp_json_int(json, "cum", tp_weight_value(node->cum));
    tp_json_string(json, "inlining", tp_inlining_name(tp_node_inlining(graph, node)));
}

const char *tp_inlining_name(tp_inlining inlining)
{
    return inlining == TP_INLINED ? "inline" : inlining == TP_PARTLY_INLINED ? "partial-inline" : "none";
}

void tp_csv_text(tp_buffer *out, tp_str text)
{
    tp_put_csv_cell(out, text);
    tp_put_char(out, ',');
}

void tp_csv_int(tp_buffer *out, int64_t value)
{
    tp_put_int(out, value);
    tp_put_char(out, ',');
}

void tp_csv_end_row(tp_buffer *out, const tp_view *view)
{
    tp_put_csv_cell(out, tp_str_of(view->unit));
    tp_put_char(out, '\n');
}

static void put_unless_zero(tp_buffer *out, int64_t value)
{
    if (value)
        tp_put_int(out, value);
    tp_put_char(out, ',');
}

void tp_csv_frame(tp_buffer *out, const tp_frame *frame, tp_str name)
{
    tp_csv_text(out, name);
    tp_csv_text(out, frame->name);
    tp_csv_text(out, frame->file);
    put_unless_zero(out, frame->line);
    put_unless_zero(out, frame->column);
    if (frame->address) {
        tp_puts(out, "0x");
        tp_put_hex(out, frame->address, 1);
    }
    tp_put_char(out, ',');
}

void tp_csv_node(tp_buffer *out, const tp_graph *graph, const tp_node *node)
{
    tp_csv_frame(out, tp_node_frame(graph, node), node->name);
    tp_csv_int(out, tp_weight_value(node->flat));
    tp_csv_int(out, tp_weight_value(node->cum));
}
