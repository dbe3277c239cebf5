// SPDX-License-Identifier: Apache-2.0
// flamegraph.h - flame graphs as data for a page, and as a picture.
#pragma once

#include "analysis/flame/layout.h"
#include "base/json.h"
#include "report/report.h"

// Opens the request's view as flame graphs see it. Close it whatever the outcome.
TP_MUST_USE tp_error *tp_flamegraph_open_view(const tp_report_request *request, tp_view *view);
// Also merges its stacks. Free the flame whatever the outcome.
TP_MUST_USE tp_error *tp_flamegraph_build(const tp_report_request *request, tp_view *view, tp_flame *flame);

// Adds a layout to the open object, with the frames that it shows.
TP_MUST_USE tp_error *tp_json_flame_layout(tp_json *json, const tp_flame *flame, const tp_flame_layout *layout);

// Adds all frames, what a search tries of them, and all stacks to the open object.
TP_MUST_USE tp_error *tp_json_flame_stacks(tp_json *json, const tp_flame *flame);

TP_MUST_USE tp_error *tp_put_flame_svg(tp_buffer *out, const tp_flame *flame);
