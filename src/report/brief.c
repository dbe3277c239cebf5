// SPDX-License-Identifier: Apache-2.0
// brief.c - says where a recording's time went.
#include "report/brief.h"

#include "base/escape.h"
#include "profile/units.h"
#include "report/common.h"

enum { MOST_ROWS = 5, LONGEST_NAME = 80, VALUE_WIDTH = 10 };

static tp_error *put_costliest(const tp_report_request *request, bool of_waiting, tp_buffer *out)
{
    tp_query query = *request->query;
    query.sample_index = of_waiting ? "off_cpu" : "cpu";
    query.own_code = of_waiting; // every wait ends in the same few functions of the kernel or the C library
    query.hide = of_waiting ? "^\\[(kernel\\.|truncated\\])" : "";
    query.trim = false;
    TP_AUTO_VIEW view = {0};
    TP_AUTO_GRAPH graph = {0};
    TP_TRY(tp_report_open_graph(request, &query, (tp_graph_options){.edges = TP_EDGES_NONE}, &view, &graph));
    for (size_t i = 0; i < graph.count && i < MOST_ROWS; i++) {
        const tp_node *node = &graph.nodes.items[i];
        int64_t flat = tp_weight_value(node->flat);
        if (flat <= view.total / 100)
            break;
        if (i == 0)
            tp_puts(out, of_waiting ? "Waiting in:\n" : "On a CPU in:\n");
        tp_put_scaled(out, tp_view_scale(&view), flat, VALUE_WIDTH);
        tp_put_char(out, ' ');
        tp_put_percentage(out, flat, view.total);
        tp_puts(out, "  ");
        tp_put_printable(out, tp_str_head(node->name, LONGEST_NAME));
        tp_puts(out, node->name.size > LONGEST_NAME ? "...\n" : "\n");
    }
    return NULL;
}

static tp_error *sum_of(const tp_profile *profile, const char *type, int64_t *sum)
{
    uint32_t column;
    TP_TRY(tp_profile_find_column(profile, type, &column));
    for (size_t i = 0; i < profile->samples.count; i++)
        *sum += tp_sample_values(profile, i)[column];
    return NULL;
}

tp_error *tp_put_brief(const tp_report_request *request, tp_buffer *out)
{
    const tp_profile *profile = request->profile;
    int64_t cpu = 0, waiting = 0;
    TP_TRY(sum_of(profile, "cpu", &cpu));
    TP_TRY(sum_of(profile, "off_cpu", &waiting));
    tp_put_value(out, profile->duration_nanos, "nanoseconds", "auto");
    tp_puts(out, " of wall time: ");
    tp_put_value(out, cpu, "nanoseconds", "auto");
    tp_puts(out, " on a CPU and ");
    tp_put_value(out, waiting, "nanoseconds", "auto");
    tp_printf(out, " waiting, in %zu thread%s.\n", profile->threads.count, profile->threads.count == 1 ? "" : "s");
    TP_TRY(put_costliest(request, false, out));
    return waiting > cpu / 20 ? put_costliest(request, true, out) : NULL;
}
