// SPDX-License-Identifier: Apache-2.0
// legend.c - the lines above a report: what the profile is, which filters are on, and what was trimmed.
#include <math.h>

#include "base/path.h"
#include "base/texts.h"
#include "profile/units.h"
#include "report/common.h"
#include "report/times.h"

enum { LONGEST_FILTER = 80 };

tp_str tp_program_name(const tp_profile *profile)
{
    tp_string_id file = profile->mappings.count > 0 ? profile->mappings.items[0].file : 0;
    return file ? tp_last_component(tp_profile_string(profile, file)) : TP_STR("");
}

void tp_legend_free(tp_legend *legend)
{
    tp_vec_free(&legend->lines);
    tp_arena_release(&legend->arena);
}

// Moves the text of `line` into the legend.
static tp_error *add_line(tp_legend *legend, tp_buffer *line)
{
    tp_str text;
    TP_TRY(tp_buffer_take(line, &legend->arena, &text));
    TP_TRY_ALLOC(tp_vec_push(&legend->lines, text));
    return NULL;
}

// Adds nothing if the text is empty.
static tp_error *add_field(tp_legend *legend, const char *title, tp_str text)
{
    if (text.size == 0)
        return NULL;
    TP_AUTO_BUFFER line = {0};
    tp_puts(&line, title);
    tp_put(&line, text);
    return add_line(legend, &line);
}

static void put_duration_line(tp_buffer *line, const tp_view *view, tp_scale scale)
{
    tp_puts(line, "Duration: ");
    tp_put_value(line, view->profile.duration_nanos, "nanoseconds", "auto");
    tp_puts(line, ", Total samples = ");
    tp_put_scaled(line, scale, view->summed_total, 0);
    tp_put_char(line, ' '); // pprof: even if nothing follows
    const char *unit;
    double nanos = tp_unit_scale(view->summed_total, view->unit, "nanoseconds", &unit);
    if (strcmp(unit, "ns") == 0 && nanos != 0 && fabs(nanos) < 0x1p63) {
        tp_put_char(line, '(');
        tp_put_percentage(line, (int64_t)nanos, view->profile.duration_nanos);
        tp_put_char(line, ')');
    }
}

tp_error *tp_legend_add_profile(tp_legend *legend, const tp_view *view, tp_scale scale)
{
    const tp_profile *profile = &view->profile;
    TP_AUTO_BUFFER line = {0};
    TP_TRY(add_field(legend, "File: ", tp_program_name(profile)));
    if (profile->mappings.count > 0)
        TP_TRY(add_field(legend, "Build ID: ", tp_profile_string(profile, profile->mappings.items[0].build_id)));
    for (size_t i = 0; i < profile->comments.count; i++) {
        tp_str comment = tp_profile_string(profile, profile->comments.items[i]);
        if (!tp_str_starts_with(comment, "#"))
            TP_TRY_ALLOC(tp_vec_push(&legend->lines, comment));
    }
    TP_TRY(add_field(legend, "Type: ", tp_str_of(view->type)));
    TP_TRY(add_field(legend, "Doc: ", tp_profile_string(profile, profile->doc_url)));
    if (profile->time_nanos) {
        tp_puts(&line, "Time: ");
        tp_put_date(&line, profile->time_nanos, false);
        TP_TRY(add_line(legend, &line));
    }
    if (profile->duration_nanos) {
        put_duration_line(&line, view, scale);
        TP_TRY(add_line(legend, &line));
    }
    if (view->selection.is_averaged) {
        const size_t *counts = view->selection.input_counts;
        tp_printf(&line, "Means of %zu before and %zu after", counts[TP_BEFORE], counts[TP_AFTER]);
        TP_TRY(add_line(legend, &line));
    }
    return NULL;
}

tp_error *tp_legend_add_filters(tp_legend *legend, const tp_view *view)
{
    const tp_query *query = &view->query;
    // pprof: prune_from is not listed.
    const char *const filters[][2] = {
        {"focus", query->focus},
        {"ignore", query->ignore},
        {"hide", query->hide},
        {"show", query->show},
        {"show_from", query->show_from},
        {"labels", query->labels},
        {"tagfocus", query->tagfocus},
        {"tagignore", query->tagignore},
        {"tagshow", query->tagshow},
        {"taghide", query->taghide},
        {"own_code", query->own_code ? "true" : ""},
        {"time", query->time},
        {"tid", query->tid},
        {"inputs", query->inputs},
        {"base_inputs", query->base_inputs},
    };
    TP_AUTO_BUFFER line = {0};
    bool any = false;
    for (size_t i = 0; i < TP_COUNT_OF(filters); i++) {
        tp_str value = tp_str_of(filters[i][1]);
        if (value.size == 0)
            continue;
        if (!any)
            TP_TRY_ALLOC(tp_vec_push(&legend->lines, TP_STR("Active filters:")));
        any = true;
        size_t room = LONGEST_FILTER - strlen(filters[i][0]) - 1;
        tp_printf(&line, "   %s=%.*s%s", filters[i][0], TP_STR_ARGS(tp_str_head(value, room)),
                  value.size > room ? "…" : "");
        TP_TRY(add_line(legend, &line));
    }
    return NULL;
}

// pprof: the limit shown is a fraction of the report's total, though the cut was made on the filtered sum. It is raised
// where that would be false, as it can be with a base or under -mean.
static void put_dropped_line(tp_buffer *line, const tp_graph *graph, tp_scale scale, bool of_edges)
{
    const tp_view *view = graph->view;
    size_t count = of_edges ? graph->dropped_edges : graph->dropped_nodes;
    double limit = fabs((double)view->total * (of_edges ? view->query.edgefraction : view->query.nodefraction));
    limit = fmax(limit, (double)(of_edges ? graph->most_dropped_weight : graph->most_dropped_cum));
    tp_printf(line, "Dropped %zu %s%s (%s <= ", count, of_edges ? "edge" : "node", count > 1 ? "s" : "",
              of_edges ? "freq" : "cum");
    tp_put_scaled(line, scale, limit < 0x1p63 ? (int64_t)limit : INT64_MAX, 0);
    tp_put_char(line, ')');
}

tp_error *tp_legend_add_graph(tp_legend *legend, const tp_graph *graph, tp_scale scale, bool with_edges)
{
    const tp_view *view = graph->view;
    int64_t shown = 0; // means do not add up, so under -mean too this line is about sums
    for (size_t i = 0; i < graph->count; i++)
        shown += graph->nodes.items[i].flat.sum;
    TP_AUTO_BUFFER line = {0};
    tp_puts(&line, "Showing nodes accounting for ");
    tp_put_scaled(&line, scale, shown, 0);
    tp_puts(&line, ", ");
    tp_put_share(&line, shown, view->summed_total);
    tp_puts(&line, " of ");
    tp_put_scaled(&line, scale, view->summed_total, 0);
    tp_puts(&line, " total");
    if (view->summed_total != view->total) {
        tp_puts(&line, ", whose mean is ");
        tp_put_scaled(&line, scale, view->total, 0);
    }
    TP_TRY(add_line(legend, &line));
    if (view->total == 0)
        return NULL;
    if (graph->dropped_nodes > 0) {
        put_dropped_line(&line, graph, scale, false);
        TP_TRY(add_line(legend, &line));
    }
    if (with_edges && graph->dropped_edges > 0) {
        put_dropped_line(&line, graph, scale, true);
        TP_TRY(add_line(legend, &line));
    }
    if (graph->count > 0 && graph->count < graph->count_before_limit) {
        tp_printf(&line, "Showing top %zu nodes out of %zu", graph->count, graph->count_before_limit);
        TP_TRY(add_line(legend, &line));
    }
    return NULL;
}

void tp_put_legend(tp_buffer *out, const tp_legend *legend)
{
    for (size_t i = 0; i < legend->lines.count; i++) {
        tp_put_printable_lines(out, legend->lines.items[i]);
        tp_put_char(out, '\n');
    }
    tp_puts(out, legend->lines.count ? "" : "\n");
}

tp_error *tp_put_graph_legend(tp_buffer *out, const tp_graph *graph, tp_scale scale)
{
    TP_AUTO_LEGEND legend = {0};
    if (!graph->view->query.compact_labels)
        TP_TRY(tp_legend_add_profile(&legend, graph->view, scale));
    TP_TRY(tp_legend_add_filters(&legend, graph->view));
    TP_TRY(tp_legend_add_graph(&legend, graph, scale, false));
    tp_put_legend(out, &legend);
    return NULL;
}
