// SPDX-License-Identifier: Apache-2.0
// page.h - what the web UI's pages and -flamegraph's file share. ui/types.d.ts describes the data in a page.
#pragma once

#include "analysis/changed_frames.h"
#include "analysis/totals.h"
#include "base/json.h"
#include "report/report.h"

// The front end, which cmake/assets.cmake compiles in from ui/.
typedef struct {
    tp_str text;
    const char *sha256; // in base64, as a content security policy wants it
} tp_asset;

extern const tp_asset tp_asset_app_js, tp_asset_standalone_js, tp_asset_style_css, tp_asset_icon_svg;

// Writes a page up to its data, which is one JSON value, and then the rest. A standalone page holds its script and
// style; any other fetches them from the server.
void tp_put_page_start(tp_buffer *out, tp_str title, bool standalone);
void tp_put_page_end(tp_buffer *out, bool standalone);

// "ledger cpu": the program and the sample type.
void tp_put_page_title(tp_buffer *out, const tp_profile *profile, const char *type);

// "3.90s", "2.15s → 3.90s (+81%)", or "+1.75s (grew 2s, shrank 250ms)".
void tp_put_balance(tp_buffer *out, const tp_view *view, tp_comparison_kind comparison, tp_balance balance);

// Adds `after` and `before` to the open object.
void tp_json_balance_members(tp_json *json, tp_balance balance);

// Adds those of the fields that are not empty or 0, with the binary where tp_frame_fields says that it counts.
void tp_json_frame_fields(tp_json *json, const tp_frame *frame, tp_fields fields);
// Adds `fields`, the list of their names.
void tp_json_field_names(tp_json *json, tp_fields fields);

// Adds the members `header`, `warnings` and, if the changed frames are known, `standing_out`. Call it once the result
// is written, so that the warnings are complete.
TP_MUST_USE tp_error *tp_json_page_header(tp_json *json, const tp_view *view, const tp_totals *totals,
                                          const tp_changed_frames *changed);
// The same, for a caller that has only the view, or only the request.
TP_MUST_USE tp_error *tp_json_page_header_of_view(tp_json *json, const tp_view *view);
TP_MUST_USE tp_error *tp_json_page_header_of_request(tp_json *json, const tp_report_request *request);
