// SPDX-License-Identifier: Apache-2.0
// common.c - opens a request's view, and prints its values.
#include "report/common.h"

#include <math.h>

#include "base/escape.h"
#include "base/utf8.h"
#include "profile/units.h"

tp_error *tp_report_open_view(const tp_report_request *request, const tp_query *query, tp_view_options options,
                              tp_view *view)
{
    return tp_view_open(view, request->context, request->profile, query, options);
}

tp_error *tp_report_open_graph(const tp_report_request *request, const tp_query *query, tp_graph_options options,
                               tp_view *view, tp_graph *graph)
{
    TP_TRY(tp_report_open_view(request, query, (tp_view_options){0}, view));
    return tp_graph_build(graph, view, options);
}

tp_scale tp_view_scale(const tp_view *view)
{
    return (tp_scale){view->unit, view->query.unit, 1 / view->query.divide_by};
}

int64_t tp_scale_divide(tp_scale scale, int64_t value)
{
    // pprof: a negative divisor is ignored.
    if (!(scale.ratio > 0) || scale.ratio == 1)
        return value;
    double divided = (double)value * scale.ratio;
    return fabs(divided) < 0x1p63 ? (int64_t)divided : value < 0 ? -INT64_MAX : INT64_MAX;
}

static const char *unit_that_suits(tp_scale scale, int64_t value)
{
    const char *unit;
    tp_unit_scale(value, scale.from, "minimum", &unit);
    return unit;
}

tp_scale tp_graph_scale(const tp_graph *graph, bool whole_numbers)
{
    tp_scale scale = tp_view_scale(graph->view);
    if (strcmp(scale.to, "minimum") != 0 || graph->count == 0)
        return scale;
    int64_t least = 0, most = graph->view->total;
    for (size_t i = 0; i < graph->count; i++) {
        int64_t flat = tp_weight_value(graph->nodes.items[i].flat);
        int64_t value = (int64_t)tp_magnitude(flat ? flat : tp_weight_value(graph->nodes.items[i].cum));
        least = value > 0 && (least == 0 || value < least) ? value : least;
    }
    least = tp_scale_divide(scale, least ? least : most);
    most = tp_scale_divide(scale, most);

    // Two decimals can show a value that is a hundredth of the unit.
    const char *unit = unit_that_suits(scale, least);
    int64_t hundredfold;
    if (!whole_numbers && strcmp(unit, unit_that_suits(scale, most)) != 0 &&
        !__builtin_mul_overflow(least, 100, &hundredfold) && hundredfold < most)
        unit = unit_that_suits(scale, hundredfold);
    bool is_count = !whole_numbers && tp_units_compatible(scale.from, "count");
    scale.to = *unit ? unit : is_count ? "count" : scale.from;
    return scale;
}

tp_error *tp_scale_convert(tp_scale scale, int64_t value, int64_t *converted)
{
    const char *unit;
    double scaled = tp_unit_scale(value, scale.from, scale.to, &unit);
    // Past 2^53 a double would round a value that needs no conversion.
    bool is_same = scaled == (double)value;
    if (!is_same && !(fabs(scaled) < 0x1p63))
        return tp_error_new(TP_ERR_LIMIT, "a value in %s overflows 64 bits; choose a larger -unit", unit);
    *converted = is_same ? value : (int64_t)scaled;
    return NULL;
}

// Reserves enough that the buffer does not stream before end_field, and returns where the field starts.
static size_t begin_field(tp_buffer *out, size_t most_bytes)
{
    tp_buffer_room(out, most_bytes + 128);
    return out->size;
}

// Pads what was written since begin_field on the left.
static void end_field(tp_buffer *out, size_t start, size_t width)
{
    if (out->error)
        return;
    size_t size = out->size - start, columns = tp_utf8_count((tp_str){out->data + start, size});
    if (columns >= width)
        return;
    memmove(out->data + start + width - columns, out->data + start, size);
    memset(out->data + start, ' ', width - columns);
    out->size += width - columns;
}

void tp_put_scaled(tp_buffer *out, tp_scale scale, int64_t value, size_t width)
{
    size_t start = begin_field(out, width + strlen(scale.to));
    tp_put_value(out, tp_scale_divide(scale, value), scale.from, scale.to);
    end_field(out, start, width);
}

void tp_put_padded(tp_buffer *out, tp_str text, size_t width)
{
    size_t start = begin_field(out, width + text.size * strlen("\\xNN"));
    tp_put_printable(out, text);
    end_field(out, start, width);
}

void tp_put_share(tp_buffer *out, int64_t value, int64_t total)
{
    size_t start = begin_field(out, 0);
    tp_put_percentage(out, value, total);
    if (out->error)
        return;
    tp_str share = tp_str_trim(tp_str_skip(tp_buffer_str(out), start));
    memmove(out->data + start, share.data, share.size);
    out->size = start + share.size;
}

void tp_put_node_columns(tp_buffer *out, const tp_graph *graph, tp_scale scale, const tp_node *node,
                         int64_t flat_so_far)
{
    int64_t flat = tp_weight_value(node->flat), cum = tp_weight_value(node->cum), total = graph->view->total;
    tp_put_scaled(out, scale, flat, 10);
    tp_put_char(out, ' ');
    tp_put_percentage(out, flat, total);
    tp_put_char(out, ' ');
    tp_put_percentage(out, flat_so_far, graph->view->summed_total);
    tp_put_char(out, ' ');
    tp_put_scaled(out, scale, cum, 10);
    tp_put_char(out, ' ');
    tp_put_percentage(out, cum, total);
}

void tp_put_printable_lines(tp_buffer *out, tp_str text)
{
    for (bool more = true; more;) {
        tp_str line;
        more = tp_str_cut(text, "\n", &line, &text);
        tp_put_printable(out, line);
        tp_puts(out, more ? "\n" : "");
    }
}
