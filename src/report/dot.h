// SPDX-License-Identifier: Apache-2.0
// dot.h - the call graph in Graphviz's language, and pictures of it.
#pragma once

#include "report/common.h"

// The graph that -dot draws. Close the view and free the graph whatever the outcome.
TP_MUST_USE tp_error *tp_dot_build(const tp_report_request *request, tp_view *view, tp_graph *graph);

// Node i of the graph gets the id "node<i + 1>". `legend` may be NULL.
TP_MUST_USE tp_error *tp_put_dot(tp_buffer *out, const tp_graph *graph, const tp_legend *legend);

// Runs Graphviz's `dot -T<format>`. If it is missing, the error is a TP_ERR_NOT_FOUND that names the package.
TP_MUST_USE tp_error *tp_dot_render(const tp_context *context, tp_str source, const char *format, tp_buffer *out);
