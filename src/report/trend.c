// SPDX-License-Identifier: Apache-2.0
// trend.c - -trend: the functions that grow over a series of inputs, as text, JSON or CSV.
#include "report/trend.h"

#include <math.h>

#include "base/compare.h"
#include "base/escape.h"
#include "profile/units.h"
#include "report/owner_forms.h"
#include "report/structured.h"
#include "report/times.h"

enum { DEFAULT_ROW_COUNT = 20, VALUE_WIDTH = 10, RATE_WIDTH = 14, SHAPE_WIDTH = 8, MOST_BARS = 16, PATH_WIDTH = 96 };

static int64_t last_value(const tp_trend *trend, const tp_trend_row *row)
{
    return row->values[trend->point_count - 1];
}

void tp_put_trend_rate(tp_buffer *out, const tp_trend *trend, double rate)
{
    static const struct {
        double seconds;
        const char *suffix;
    } units[] = {{86400, "/day"}, {3600, "/h"}, {60, "/min"}, {1, "/s"}};
    // The longest unit that the series lasts, so that the rate claims no more than was seen.
    size_t unit = 0;
    while (unit + 1 < TP_COUNT_OF(units) && trend->points[trend->point_count - 1].position < units[unit].seconds)
        unit++;
    tp_scale scale = tp_view_scale(&trend->owners.view);
    double amount = fabs(rate) * (trend->has_times ? units[unit].seconds : 1) * (scale.ratio > 0 ? scale.ratio : 1);
    // A rate need not be whole: its whole part chooses the unit.
    int64_t whole = tp_whole_cost(fmax(amount, 1));
    const char *name;
    double shown = tp_unit_scale(whole, scale.from, scale.to, &name) / (double)whole * amount;
    tp_printf(out, "%s%.*g", rate < 0 ? "-" : "+", shown < 1 ? 2 : 15, shown < 1 ? shown : round(shown * 100) / 100);
    tp_printf(out, "%s%s", name, trend->has_times ? units[unit].suffix : "");
}

// From the row's least value to its greatest. A bar for several points shows their mean.
static void put_sparkline(tp_buffer *out, const tp_trend *trend, const tp_trend_row *row, size_t width)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t count = TP_MIN(trend->point_count, MOST_BARS), highest = TP_COUNT_OF(bars) - 1;
    double means[MOST_BARS] = {0}, least = INFINITY, most = -INFINITY;
    for (size_t bar = 0; bar < count; bar++) {
        size_t first = bar * trend->point_count / count, end = (bar + 1) * trend->point_count / count;
        for (size_t i = first; i < end; i++)
            means[bar] += (double)row->values[i];
        means[bar] /= (double)(end - first);
        least = fmin(least, means[bar]);
        most = fmax(most, means[bar]);
    }
    for (size_t bar = 0; bar < count; bar++)
        tp_puts(out, bars[most > least ? lround((means[bar] - least) / (most - least) * (double)highest) : 0]);
    tp_put_repeated(out, ' ', width - count);
}

static size_t sparkline_width(const tp_trend *trend)
{
    return TP_MAX(TP_MIN(trend->point_count, MOST_BARS), strlen("series"));
}

// All but the name.
static void put_cells(tp_buffer *out, const tp_trend *trend, const tp_trend_row *row)
{
    tp_scale scale = tp_view_scale(&trend->owners.view);
    TP_AUTO_BUFFER rate = {0};
    if (row->shape == TP_TREND_GROWS || (row->shape == TP_TREND_SHRINKS && row->rate < 0))
        tp_put_trend_rate(&rate, trend, row->rate);
    tp_buffer_fail(out, tp_buffer_finish(&rate));
    tp_printf(out, "%-*s ", SHAPE_WIDTH, tp_trend_shape_name(row->shape));
    tp_put_padded(out, rate.size ? tp_buffer_str(&rate) : TP_STR("-"), RATE_WIDTH);
    tp_put_char(out, ' ');
    tp_put_scaled(out, scale, row->values[0], VALUE_WIDTH);
    tp_put_char(out, ' ');
    tp_put_scaled(out, scale, last_value(trend, row), VALUE_WIDTH);
    tp_puts(out, "  ");
    put_sparkline(out, trend, row, sparkline_width(trend));
    tp_puts(out, "  ");
}

static void put_row(tp_buffer *out, const tp_trend *trend, const tp_trend_row *row)
{
    const tp_owners *owners = &trend->owners;
    const tp_owner *owner = &owners->items.items[row->trace.owner];
    put_cells(out, trend, row);
    TP_AUTO_BUFFER text = {0};
    tp_put(&text, owner->name);
    if (!owner->frame.file.size && tp_trace_place(owners, &row->trace)->file.size) {
        tp_puts(&text, " at ");
        tp_put_short_place(&text, tp_trace_place(owners, &row->trace));
    }
    tp_buffer_fail(out, tp_buffer_finish(&text));
    tp_put_printable(out, tp_buffer_str(&text));
    tp_put_char(out, '\n');
    if (row->shape <= TP_TREND_LEVELLED && row->trace.path.length > 1) {
        tp_puts(out, "    ");
        tp_put_owner_path(out, owners, &row->trace.path, PATH_WIDTH);
        tp_put_char(out, '\n');
    }
}

static tp_str name_of_point(const tp_trend *trend, size_t point)
{
    return tp_profile_string(&trend->series, trend->series.inputs.items[trend->points[point].input].name);
}

static tp_error *put_text(tp_buffer *out, const tp_trend *trend)
{
    const tp_view *view = &trend->owners.view;
    tp_printf(out, "Trend of %s%s over %zu profiles", view->type, view->query.per_second ? " per second" : "",
              trend->point_count);
    if (trend->has_times) {
        double seconds = trend->points[trend->point_count - 1].position;
        tp_puts(out, " in ");
        tp_put_duration(out, tp_whole_cost(seconds < 60 ? round(seconds * 1e3) * 1e6 : round(seconds) * 1e9));
    }
    tp_puts(out, ", from ");
    tp_put_printable(out, name_of_point(trend, 0));
    tp_puts(out, " to ");
    tp_put_printable(out, name_of_point(trend, trend->point_count - 1));
    tp_put_char(out, '\n');
    TP_AUTO_LEGEND legend = {0};
    TP_TRY(tp_legend_add_filters(&legend, view));
    if (legend.lines.count)
        tp_put_legend(out, &legend);
    if (trend->rows.count == 0 || trend->rows.items[0].shape != TP_TREND_GROWS)
        tp_puts(out, "No function grows steadily.\n");
    if (trend->dropped_rows)
        tp_printf(out, "Showing %zu entries out of %zu\n", trend->rows.count, trend->rows.count + trend->dropped_rows);
    tp_printf(out, "%-*s %*s %*s %*s  %-*s  name\n", SHAPE_WIDTH, "trend", RATE_WIDTH,
              trend->has_times ? "rate" : "per profile", VALUE_WIDTH, "first", VALUE_WIDTH, "last",
              (int)sparkline_width(trend), "series");
    for (size_t i = 0; i < trend->rows.count; i++)
        put_row(out, trend, &trend->rows.items[i]);
    put_cells(out, trend, &trend->total);
    tp_puts(out, "(total)\n");
    return NULL;
}

static const char *rate_basis(const tp_trend *trend)
{
    return trend->has_times ? "second" : "input";
}

static void write_course(tp_json *json, const tp_trend *trend, const tp_trend_row *row)
{
    tp_json_string(json, "trend", tp_trend_shape_name(row->shape));
    tp_json_double(json, "rate", row->rate);
    tp_json_begin_array(json, "values");
    for (size_t i = 0; i < trend->point_count; i++)
        tp_json_int(json, NULL, row->values[i]);
    tp_json_end_array(json);
}

void tp_json_trend_members(tp_json *json, const tp_trend *trend)
{
    tp_json_string(json, "rate_per", rate_basis(trend));
    tp_json_begin_array(json, "points");
    for (size_t i = 0; i < trend->point_count; i++) {
        tp_json_begin_object(json, NULL);
        tp_json_uint(json, "input", trend->points[i].input);
        tp_json_str(json, "name", name_of_point(trend, i));
        tp_json_double(json, "position", trend->points[i].position);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    tp_json_begin_object(json, "overall");
    write_course(json, trend, &trend->total);
    tp_json_end_object(json);
    tp_json_uint(json, "dropped_rows", trend->dropped_rows);
    tp_json_begin_array(json, "rows");
    for (size_t i = 0; i < trend->rows.count; i++) {
        const tp_trend_row *row = &trend->rows.items[i];
        tp_json_begin_object(json, NULL);
        tp_json_trace_members(json, &trend->owners, &row->trace);
        write_course(json, trend, row);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

static void put_json(tp_buffer *out, const tp_trend *trend)
{
    // The view's total is the sum of the series, which means nothing for states.
    tp_view of_last = trend->owners.view;
    of_last.total = last_value(trend, &trend->total);
    tp_json json = {.out = out};
    tp_json_begin_report(&json, "trend", &of_last);
    tp_json_trend_members(&json, trend);
    tp_json_end_report(&json, of_last.context);
}

static void put_csv(tp_buffer *out, const tp_trend *trend)
{
    const tp_owners *owners = &trend->owners;
    tp_puts(out, TP_CSV_FRAME_COLUMNS "trend,rate,rate_per,first,last,values,path,unit\n");
    TP_AUTO_BUFFER path = {0};
    for (size_t i = 0; i < trend->rows.count; i++) {
        const tp_trend_row *row = &trend->rows.items[i];
        const tp_owner *owner = &owners->items.items[row->trace.owner];
        tp_frame frame = owner->frame;
        frame.file = tp_trace_place(owners, &row->trace)->file;
        frame.line = tp_trace_place(owners, &row->trace)->line;
        tp_csv_frame(out, &frame, owner->name);
        tp_printf(out, "%s,%.15g,%s,", tp_trend_shape_name(row->shape), row->rate, rate_basis(trend));
        tp_csv_int(out, row->values[0]);
        tp_csv_int(out, last_value(trend, row));
        for (size_t point = 0; point < trend->point_count; point++) {
            tp_put_int(out, row->values[point]);
            tp_put_char(out, point + 1 < trend->point_count ? ';' : ',');
        }
        path.size = 0;
        for (size_t step = 0; step < row->trace.path.length; step++) {
            tp_puts(&path, step ? " > " : "");
            tp_put(&path, owners->items.items[row->trace.path.owners[step]].name);
        }
        tp_buffer_fail(out, tp_buffer_finish(&path));
        tp_csv_text(out, tp_buffer_str(&path));
        tp_csv_end_row(out, &owners->view);
    }
}

tp_error *tp_report_trend(const tp_report_request *request, tp_buffer *out)
{
    const tp_query *query = request->query;
    int64_t most = query->nodecount < 0 && request->format == TP_FORMAT_TEXT ? DEFAULT_ROW_COUNT : query->nodecount;
    TP_AUTO_TREND trend = {0};
    TP_TRY(
        tp_trend_build(&trend, request->context, request->profile, query, query->trim && most > 0 ? (size_t)most : 0));
    if (request->format == TP_FORMAT_JSON)
        put_json(out, &trend);
    else if (request->format == TP_FORMAT_CSV)
        put_csv(out, &trend);
    else
        return put_text(out, &trend);
    return NULL;
}
