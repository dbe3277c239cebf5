// SPDX-License-Identifier: Apache-2.0
// common.h - what reports share: opening the view, printing values, and the lines above a report.
#pragma once

#include "analysis/graph.h"
#include "report/report.h"

// `query` is the request's, or a copy with the report's overrides.
TP_MUST_USE tp_error *tp_report_open_view(const tp_report_request *request, const tp_query *query,
                                          tp_view_options options, tp_view *view);

// Opens the view and builds its graph. Close the one and free the other whatever the outcome.
TP_MUST_USE tp_error *tp_report_open_graph(const tp_report_request *request, const tp_query *query,
                                           tp_graph_options options, tp_view *view, tp_graph *graph);

// What -nodecount means for -tree and drawings when it is not given.
#define TP_DEFAULT_NODE_COUNT 80

// How the values of a view are printed: -divide_by, then the unit.
typedef struct {
    const char *from, *to;
    double ratio;
} tp_scale;

// With the default -unit, each value gets the unit that suits it, as in listings and traces.
tp_scale tp_view_scale(const tp_view *view);
// With the default -unit, one unit is chosen for all nodes. `whole_numbers` keeps the smallest value at 1 or more.
tp_scale tp_graph_scale(const tp_graph *graph, bool whole_numbers);

int64_t tp_scale_divide(tp_scale scale, int64_t value); // applies -divide_by alone

// The value in the scale's unit, truncated, for formats that hold whole numbers. -divide_by is not applied.
TP_MUST_USE tp_error *tp_scale_convert(tp_scale scale, int64_t value, int64_t *converted);

// "1.50MB", right-aligned in `width` columns, which may be 0.
void tp_put_scaled(tp_buffer *out, tp_scale scale, int64_t value, size_t width);

// The columns that -top and -tree share: flat, flat%, sum%, cum and cum%. `flat_so_far` includes the node's.
void tp_put_node_columns(tp_buffer *out, const tp_graph *graph, tp_scale scale, const tp_node *node,
                         int64_t flat_so_far);

// A percentage without its padding: "5.50%".
void tp_put_share(tp_buffer *out, int64_t value, int64_t total);

// The main binary's file without its folder; empty if it is not known.
tp_str tp_program_name(const tp_profile *profile);

// The lines above a report, not yet escaped. A comment may hold line breaks. A zeroed legend is empty.
typedef struct {
    TP_VEC(tp_str) lines;
    tp_arena arena;
} tp_legend;

#define TP_AUTO_LEGEND TP_CLEANUP(tp_legend_free) tp_legend
void tp_legend_free(tp_legend *legend);

// File, Build ID, comments, Type, Doc, Time and Duration.
TP_MUST_USE tp_error *tp_legend_add_profile(tp_legend *legend, const tp_view *view, tp_scale scale);
// "Active filters:" and a line for each, if there are any.
TP_MUST_USE tp_error *tp_legend_add_filters(tp_legend *legend, const tp_view *view);
// The Showing and Dropped lines. Only drawings count the dropped edges.
TP_MUST_USE tp_error *tp_legend_add_graph(tp_legend *legend, const tp_graph *graph, tp_scale scale, bool with_edges);

// Writes the lines for a terminal.
void tp_put_legend(tp_buffer *out, const tp_legend *legend);
// All three parts, as -top and -tree start; -compact_labels leaves out the first.
TP_MUST_USE tp_error *tp_put_graph_legend(tp_buffer *out, const tp_graph *graph, tp_scale scale);

// Printable, and right-aligned in `width` columns.
void tp_put_padded(tp_buffer *out, tp_str text, size_t width);
// Like tp_put_printable, but line breaks stay.
void tp_put_printable_lines(tp_buffer *out, tp_str text);
