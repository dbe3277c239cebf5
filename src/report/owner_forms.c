// SPDX-License-Identifier: Apache-2.0
// owner_forms.c - writes the places, paths and costs of owners as text and as JSON.
#include "report/owner_forms.h"

#include <math.h>

#include "base/compare.h"
#include "base/path.h"
#include "profile/units.h"
#include "report/fit.h"
#include "report/structured.h"

void tp_put_short_place(tp_buffer *out, const tp_frame *frame)
{
    if (frame->file.size)
        tp_put_frame_name(out, &(tp_frame){.file = tp_last_component(frame->file), .line = frame->line});
    else if (frame->line > 0)
        tp_printf(out, "line %lld", (long long)frame->line);
}

const tp_frame *tp_trace_place(const tp_owners *owners, const tp_owner_trace *trace)
{
    return trace->place == TP_NONE ? &owners->items.items[TP_STACKLESS_OWNER].frame
                                   : &owners->view.frames.items[trace->place];
}

void tp_put_owner_path(tp_buffer *out, const tp_owners *owners, const tp_owner_path *path, size_t columns)
{
    enum { SEPARATOR = 3, ELISION = 4 };
    size_t first = path->length, used = 0, longest_name = columns / 2;
    for (; first > 0; first--) {
        size_t name = tp_fitted_columns(out, owners->items.items[path->owners[first - 1]].name);
        used += TP_MIN(name, longest_name) + (first < path->length ? SEPARATOR : 0);
        if (first < path->length && used + (first > 1 || path->is_cut ? ELISION : 0) > columns)
            break;
    }
    tp_puts(out, first || path->is_cut ? "… > " : "");
    for (size_t i = first; i < path->length; i++) {
        tp_puts(out, i > first ? " > " : "");
        tp_put_fitted(out, owners->items.items[path->owners[i]].name, longest_name);
    }
}

int64_t tp_whole_cost(double cost)
{
    return fabs(cost) < 0x1p63 ? llround(cost) : cost < 0 ? -INT64_MAX : INT64_MAX;
}

void tp_put_cost(tp_buffer *out, tp_scale scale, double cost, size_t width)
{
    tp_put_scaled(out, scale, tp_whole_cost(cost), width);
}

tp_scale tp_column_scale(const tp_view *view, uint32_t column)
{
    tp_scale scale = tp_view_scale(view);
    const char *unit = tp_profile_string(&view->profile, view->profile.sample_types.items[column].unit).data;
    if (column == view->column)
        return scale;
    if (tp_units_compatible(unit, view->unit))
        return (tp_scale){.from = unit, .to = scale.to, .ratio = scale.ratio};
    return (tp_scale){.from = unit, .to = "minimum", .ratio = 1};
}

void tp_json_owner_members(tp_json *json, const tp_owners *owners, uint32_t owner)
{
    tp_json_frame_members(json, &owners->items.items[owner].frame, owners->items.items[owner].name);
}

void tp_json_owner_path(tp_json *json, const tp_owners *owners, const tp_owner_path *path)
{
    tp_json_begin_array(json, "path");
    for (size_t i = 0; i < path->length; i++)
        tp_json_str(json, NULL, owners->items.items[path->owners[i]].name);
    tp_json_end_array(json);
}

void tp_json_trace_members(tp_json *json, const tp_owners *owners, const tp_owner_trace *trace)
{
    tp_json_owner_members(json, owners, trace->owner);
    const tp_frame *place = tp_trace_place(owners, trace);
    if (place->file.size) {
        tp_json_begin_object(json, "place");
        tp_json_str(json, "file", place->file);
        tp_json_int(json, "line", place->line);
        tp_json_end_object(json);
    }
    if (trace->callee != TP_NONE)
        tp_json_str(json, "callee", owners->items.items[trace->callee].name);
    tp_json_owner_path(json, owners, &trace->path);
    tp_json_bool(json, "path_is_cut", trace->path.is_cut);
}
