// SPDX-License-Identifier: Apache-2.0
// paths.c - -paths: the call tree as indented text.
#include "analysis/paths.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/sort.h"
#include "base/utf8.h"
#include "profile/units.h"
#include "report/common.h"
#include "report/structured.h"

enum {
    COST_COLUMNS = 30,
    LINE_COLUMNS = 120, // a chain that passes this goes on in the next line
    DEEPEST_INDENT = 40,
};

static tp_error *put_heading(tp_buffer *out, const tp_view *view, const tp_call_paths *tree)
{
    tp_scale scale = tp_view_scale(view);
    TP_AUTO_LEGEND legend = {0};
    if (!view->query.compact_labels)
        TP_TRY(tp_legend_add_profile(&legend, view, scale));
    TP_TRY(tp_legend_add_filters(&legend, view));
    if (legend.lines.count)
        tp_put_legend(out, &legend);
    tp_printf(out, "Showing %zu path%s of ", tree->paths.count, tree->paths.count == 1 ? "" : "s");
    tp_put_scaled(out, scale, view->summed_total, 0);
    tp_puts(out, " total");
    if (view->summed_total != view->total) {
        tp_puts(out, ", whose mean is ");
        tp_put_scaled(out, scale, view->total, 0);
    }
    if (tree->dropped) {
        tp_printf(out, "\nDropped %zu branch%s (cum <= ", tree->dropped, tree->dropped == 1 ? "" : "es");
        tp_put_scaled(out, scale, (int64_t)TP_MIN(tree->most_dropped_cum, (uint64_t)INT64_MAX), 0);
        tp_put_char(out, ')');
    }
    tp_puts(out, "\n       cum   cum%       flat\n");
    return NULL;
}

static const tp_frame *frame_of(const tp_view *view, const tp_call_paths *tree, const tp_call_path *path, size_t at)
{
    return &view->frames.items[tree->frames.items[path->first_frame + at]];
}

// `name` is scratch space.
static void put_chain(tp_buffer *out, const tp_view *view, const tp_call_paths *tree, const tp_call_path *path,
                      tp_buffer *name)
{
    size_t indent = 2 * (size_t)TP_MIN(path->depth, DEEPEST_INDENT), column = COST_COLUMNS + indent;
    tp_put_repeated(out, ' ', indent);
    if (path->depth > DEEPEST_INDENT)
        tp_printf(out, "(depth %" PRIu32 ") ", path->depth);
    for (size_t first = 0, end = 0; first < path->frame_count; first = end) {
        const tp_frame *frame = frame_of(view, tree, path, first);
        while (end < path->frame_count && frame_of(view, tree, path, end) == frame)
            end++;
        name->size = 0;
        tp_puts(name, first ? " > " : "");
        tp_put_frame_name(name, frame);
        if (end - first > 1)
            tp_printf(name, " (%zu times)", end - first);
        size_t columns = tp_utf8_count(tp_buffer_str(name));
        if (first && column + columns > LINE_COLUMNS) {
            tp_put_char(out, '\n');
            tp_put_repeated(out, ' ', column = COST_COLUMNS + indent - 1);
        }
        tp_put_printable(out, tp_buffer_str(name));
        column += columns;
    }
    tp_put_char(out, '\n');
}

static tp_error *put_text(tp_buffer *out, const tp_view *view, const tp_call_paths *tree)
{
    tp_scale scale = tp_view_scale(view);
    TP_TRY(put_heading(out, view, tree));
    TP_AUTO_BUFFER name = {0};
    for (size_t i = 0; i < tree->paths.count; i++) {
        TP_TRY(tp_check_cancelled(view->context));
        const tp_call_path *path = &tree->paths.items[i];
        tp_put_scaled(out, scale, tp_weight_value(path->cum), 10);
        tp_put_char(out, ' ');
        tp_put_percentage(out, tp_weight_value(path->cum), view->total);
        tp_put_char(out, ' ');
        tp_put_scaled(out, scale, tp_weight_value(path->flat), 10);
        tp_puts(out, "  ");
        put_chain(out, view, tree, path, &name);
    }
    return tp_buffer_finish(&name);
}

static tp_error *put_json(tp_buffer *out, const tp_view *view, const tp_call_paths *tree)
{
    TP_AUTO_BUFFER name = {0};
    tp_json json = {.out = out};
    tp_json_begin_report(&json, "paths", view);
    tp_json_uint(&json, "dropped_branches", tree->dropped);
    tp_json_begin_array(&json, "paths");
    for (size_t i = 0; i < tree->paths.count; i++) {
        TP_TRY(tp_check_cancelled(view->context));
        const tp_call_path *path = &tree->paths.items[i];
        tp_json_begin_object(&json, NULL);
        if (path->parent == TP_NONE)
            tp_json_null(&json, "parent");
        else
            tp_json_uint(&json, "parent", path->parent);
        tp_json_uint(&json, "depth", path->depth);
        tp_json_int(&json, "flat", tp_weight_value(path->flat));
        tp_json_int(&json, "cum", tp_weight_value(path->cum));
        tp_json_begin_array(&json, "frames");
        for (size_t j = 0; j < path->frame_count; j++) {
            name.size = 0;
            tp_put_frame_name(&name, frame_of(view, tree, path, j));
            tp_json_begin_object(&json, NULL);
            tp_json_frame_members(&json, frame_of(view, tree, path, j), tp_buffer_str(&name));
            tp_json_end_object(&json);
        }
        tp_json_end_array(&json);
        tp_json_end_object(&json);
    }
    tp_json_end_array(&json);
    tp_json_end_report(&json, view->context);
    return tp_buffer_finish(&name);
}

tp_error *tp_report_paths(const tp_report_request *request, tp_buffer *out)
{
    tp_query query = *request->query;
    if (query.nodecount == -1)
        query.nodecount = TP_DEFAULT_NODE_COUNT;
    TP_AUTO_VIEW view = {0};
    TP_AUTO_CALL_PATHS tree = {0};
    TP_TRY(tp_report_open_view(request, &query, (tp_view_options){0}, &view));
    TP_TRY(tp_call_paths_build(&tree, &view));
    return request->format == TP_FORMAT_JSON ? put_json(out, &view, &tree) : put_text(out, &view, &tree);
}
