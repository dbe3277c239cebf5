// SPDX-License-Identifier: Apache-2.0
// page.h - what the web UI's pages and -flamegraph's file share. ui/types.d.ts describes the data in a page.
#pragma once

#include "analysis/summary.h"
#include "base/json.h"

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

// Adds the member `header`.
TP_MUST_USE tp_error *tp_json_header(tp_json *json, const tp_view *view, const tp_summary *summary);
