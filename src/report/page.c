// SPDX-License-Identifier: Apache-2.0
// page.c - the markup around a page's data, and the header that every view shows.
#include "report/page.h"

#include <math.h>

#include "base/escape.h"
#include "base/warning_log.h"
#include "profile/units.h"
#include "report/common.h"
#include "report/structured.h"

void tp_put_page_start(tp_buffer *out, tp_str title, bool standalone)
{
    tp_puts(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                 "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n");
    if (standalone) {
        tp_printf(out,
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; base-uri 'none'; "
                  "form-action 'none'; img-src data:; script-src 'sha256-%s'; style-src 'sha256-%s'\">\n"
                  "<link rel=\"icon\" href=\"data:,\">\n<style>",
                  tp_asset_standalone_js.sha256, tp_asset_style_css.sha256);
        tp_put(out, tp_asset_style_css.text);
        tp_puts(out, "</style>\n");
    } else {
        tp_puts(out,
                "<link rel=\"icon\" href=\"assets/icon.svg\">\n<link rel=\"stylesheet\" href=\"assets/style.css\">\n"
                "<script type=\"module\" src=\"assets/app.js\"></script>\n");
    }
    tp_puts(out, "<title>");
    tp_put_html(out, title);
    tp_puts(out, "</title>\n</head>\n<body>\n<noscript>This page needs JavaScript.</noscript>\n"
                 "<script type=\"application/json\" id=\"data\">");
}

void tp_put_page_end(tp_buffer *out, bool standalone)
{
    tp_puts(out, "</script>\n");
    if (standalone) {
        tp_puts(out, "<script type=\"module\">");
        tp_put(out, tp_asset_standalone_js.text);
        tp_puts(out, "</script>\n");
    }
    tp_puts(out, "</body>\n</html>\n");
}

void tp_put_page_title(tp_buffer *out, const tp_profile *profile, const char *type)
{
    tp_str program = tp_program_name(profile);
    tp_put(out, program.size ? program : TP_STR("profile"));
    if (*type)
        tp_printf(out, " %s", type);
}

static void put_change(tp_buffer *out, tp_scale scale, int64_t change)
{
    tp_puts(out, change > 0 ? "+" : "");
    tp_put_scaled(out, scale, change, 0);
}

void tp_put_balance(tp_buffer *out, const tp_view *view, tp_comparison_kind comparison, tp_balance balance)
{
    tp_scale scale = tp_view_scale(view);
    int64_t change = balance.after - balance.before;
    if (comparison == TP_COMPARISON_NONE) {
        tp_put_scaled(out, scale, change, 0);
    } else if (comparison == TP_COMPARISON_NET) {
        put_change(out, scale, change);
        tp_puts(out, " (grew ");
        tp_put_scaled(out, scale, balance.after, 0);
        tp_puts(out, ", shrank ");
        tp_put_scaled(out, scale, balance.before, 0);
        tp_puts(out, ")");
    } else {
        tp_put_scaled(out, scale, balance.before, 0);
        tp_puts(out, " → ");
        tp_put_scaled(out, scale, balance.after, 0);
        double percent = balance.before ? 100 * (double)change / (double)balance.before : 0;
        if (change == 0 || balance.before == 0)
            tp_puts(out, change ? " (new)" : " (no change)");
        else
            tp_printf(out, " (%+.*f%%)", fabs(percent) < 10, percent);
    }
}

void tp_json_balance_members(tp_json *json, tp_balance balance)
{
    tp_json_int(json, "after", balance.after);
    tp_json_int(json, "before", balance.before);
}

void tp_json_frame_fields(tp_json *json, const tp_frame *frame, tp_fields fields)
{
    if (frame->name.size)
        tp_json_str(json, "function", frame->name);
    tp_json_place_members(json, frame);
    if (frame->object.size && (tp_has_field(fields, TP_FIELD_FUNCTION) ? frame->name : frame->file).size == 0)
        tp_json_str(json, "binary", frame->object);
}

void tp_json_field_names(tp_json *json, tp_fields fields)
{
    tp_json_begin_array(json, "fields");
    for (tp_field field = 0; field < TP_FIELD_COUNT; field++)
        if (tp_has_field(fields, field))
            tp_json_string(json, NULL, tp_field_names[field]);
    tp_json_end_array(json);
}

static void write_inputs(tp_json *json, const char *key, const tp_view *view, tp_side side)
{
    tp_json_begin_array(json, key);
    for (size_t i = 0; i < view->profile.inputs.count; i++)
        if (view->selection.inputs[i].is_on[side])
            tp_json_uint(json, NULL, i);
    tp_json_end_array(json);
}

// The units that values of growing size are printed in, so that the page needs no table of its own.
static void write_units(tp_json *json, tp_scale scale)
{
    tp_json_begin_array(json, "units");
    const char *previous = NULL;
    for (unsigned bits = 0; bits < 63; bits++) {
        const char *name;
        int64_t value = (int64_t)1 << bits;
        double scaled = tp_unit_scale(value, scale.from, scale.to, &name);
        if (previous && strcmp(previous, name) == 0)
            continue;
        tp_json_begin_object(json, NULL);
        tp_json_string(json, "name", previous = name);
        tp_json_double(json, "size", (double)value / scaled / fabs(scale.ratio));
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

static tp_error *write_header(tp_json *json, const tp_view *view, const tp_totals *totals)
{
    static const char *const comparisons[] = {"none", "net", "totals"};
    tp_scale scale = tp_view_scale(view);
    TP_AUTO_LEGEND legend = {0};
    TP_TRY(tp_legend_add_profile(&legend, view, scale));
    TP_TRY(tp_legend_add_filters(&legend, view));
    if (tp_units_compatible(scale.from, scale.from) && tp_units_compatible(scale.to, scale.to) &&
        !tp_units_compatible(scale.from, scale.to))
        tp_warn(view->context, "unit=%s has no effect, since %s is in %s", scale.to, view->type, scale.from);
    TP_AUTO_BUFFER title = {0};
    tp_put_page_title(&title, &view->profile, "");
    TP_TRY(tp_buffer_finish(&title));

    tp_json_begin_object(json, "header");
    tp_json_str(json, "program", tp_buffer_str(&title));
    tp_json_string(json, "type", view->type);
    tp_json_uint(json, "column", view->column);
    tp_json_str(json, "doc", tp_profile_string(&view->profile, view->profile.doc_url));
    tp_json_begin_array(json, "lines");
    for (size_t i = 0; i < legend.lines.count; i++)
        tp_json_str(json, NULL, legend.lines.items[i]);
    tp_json_end_array(json);
    write_units(json, scale);
    tp_json_field_names(json, tp_frame_fields(&view->query));
    write_inputs(json, "inputs", view, TP_AFTER);
    write_inputs(json, "base_inputs", view, TP_BEFORE);
    tp_json_int(json, "total", view->total);
    tp_json_string(json, "comparison", comparisons[totals->comparison]);
    tp_json_balance_members(json, totals->shown);
    if (tp_balance_width(totals->sides)) {
        tp_json_begin_object(json, "sides");
        tp_json_balance_members(json, totals->sides);
        tp_json_end_object(json);
    }
    tp_json_int(json, "unnamed_leaf", totals->unnamed_leaf);
    tp_json_int(json, "unnamed_any", totals->unnamed_any);
    tp_json_end_object(json);
    return NULL;
}

tp_error *tp_json_page_header(tp_json *json, const tp_view *view, const tp_totals *totals,
                              const tp_changed_frames *changed)
{
    TP_TRY(write_header(json, view, totals));
    if (changed->is_known) {
        tp_json_begin_object(json, "standing_out");
        tp_json_field_names(json, changed->fields);
        tp_json_begin_array(json, "frames");
        for (size_t i = 0; i < changed->frames.count; i++) {
            tp_json_begin_object(json, NULL);
            tp_json_frame_fields(json, &changed->frames.items[i], changed->fields);
            tp_json_end_object(json);
        }
        tp_json_end_array(json);
        tp_json_end_object(json);
    }
    tp_json_warnings(json, view->context->log);
    return NULL;
}

tp_error *tp_json_page_header_of_view(tp_json *json, const tp_view *view)
{
    tp_totals totals;
    TP_TRY(tp_view_totals(view, &totals));
    TP_AUTO_CHANGED_FRAMES changed = {0};
    TP_TRY(tp_changed_frames_find(view, view->query.granularity, &changed));
    return tp_json_page_header(json, view, &totals, &changed);
}

tp_error *tp_json_page_header_of_request(tp_json *json, const tp_report_request *request)
{
    TP_AUTO_VIEW view = {0};
    TP_TRY(tp_report_open_view(request, request->query, (tp_view_options){.without_frames = true}, &view));
    return tp_json_page_header_of_view(json, &view);
}
