// SPDX-License-Identifier: Apache-2.0
// owner_forms.h - how the reports that rank owners write their lines, paths and costs.
#pragma once

#include "analysis/owner_paths.h"
#include "base/json.h"
#include "report/common.h"

// "app.c:12", with the file's last component; without a file, "line 12" or nothing.
void tp_put_short_place(tp_buffer *out, const tp_frame *frame);

// The trace's heaviest line, or a frame without a file.
const tp_frame *tp_trace_place(const tp_owners *owners, const tp_owner_trace *trace);

// "main > serve > parse", not yet escaped. To fit the columns it loses its outer callers to "…".
void tp_put_owner_path(tp_buffer *out, const tp_owners *owners, const tp_owner_path *path, size_t columns);

// As tp_put_scaled, for a sum that was kept as a double.
void tp_put_cost(tp_buffer *out, tp_scale scale, double cost, size_t width);
int64_t tp_whole_cost(double cost);

// The scale of any column. -unit and -divide_by apply if it measures what the view's does.
tp_scale tp_column_scale(const tp_view *view, uint32_t column);

// Adds those of the owner's frame to the open object.
void tp_json_owner_members(tp_json *json, const tp_owners *owners, uint32_t owner);
// Adds those, and `place`, `callee`, `path` and `path_is_cut`.
void tp_json_trace_members(tp_json *json, const tp_owners *owners, const tp_owner_trace *trace);
// The array `path`, of names.
void tp_json_owner_path(tp_json *json, const tp_owners *owners, const tp_owner_path *path);
