// SPDX-License-Identifier: Apache-2.0
// structured.h - the parts that the JSON and CSV forms of reports share. docs/json.md has the schemas.
#pragma once

#include "analysis/graph.h"
#include "base/json.h"

// Goes up when a member is removed or changes its meaning.
#define TP_SCHEMA_VERSION 1

// Opens the top object, with the members that every report has: schema_version, report, sample_type, unit, total...
void tp_json_begin_report(tp_json *json, const char *report, const tp_view *view);
// Closes it and ends the line.
// Adds `warnings`, with those that the context has logged, and closes the object.
void tp_json_end_report(tp_json *json, const tp_context *context);

// Adds the members that describe a frame to the open object. `name` is the frame as reports print it.
void tp_json_frame_members(tp_json *json, const tp_frame *frame, tp_str name);
// Only `file`, `line`, `column` and `address`, where the frame has them.
void tp_json_place_members(tp_json *json, const tp_frame *frame);

// Adds a label's `text`, or its `number` and `unit`, to the open object.
void tp_json_label_members(tp_json *json, const tp_view *view, const tp_label *label);
// A numeric label's own unit, if it has one; else its key's.
const char *tp_stated_label_unit(const tp_view *view, const tp_label *label);

// Each writes a cell and the comma after it. tp_csv_end_row writes the last cell of every row, the unit.
void tp_csv_text(tp_buffer *out, tp_str text);
void tp_csv_int(tp_buffer *out, int64_t value);
void tp_csv_end_row(tp_buffer *out, const tp_view *view);

#define TP_CSV_FRAME_COLUMNS "name,function,file,line,column,address,"
void tp_csv_frame(tp_buffer *out, const tp_frame *frame, tp_str name);

// For the reports on a graph. tp_json_begin_nodes opens the top object and its array of nodes.
void tp_json_begin_nodes(tp_json *json, const char *report, const tp_graph *graph);
// Likewise, for a report that leaves out more nodes than trimming did.
void tp_json_begin_some_nodes(tp_json *json, const char *report, const tp_graph *graph, size_t left_out);
void tp_json_node_members(tp_json *json, const tp_graph *graph, const tp_node *node);
#define TP_CSV_NODE_COLUMNS TP_CSV_FRAME_COLUMNS "flat,cum,"
void tp_csv_node(tp_buffer *out, const tp_graph *graph, const tp_node *node);

// "none", "partial-inline" or "inline".
const char *tp_inlining_name(tp_inlining inlining);
