// SPDX-License-Identifier: Apache-2.0
// whole_units.c - steps down through the units until the values survive truncation.
#include "report/whole_units.h"

#include "profile/units.h"

// How many of the profile's unit make one of the scale's. 1 if the scale's is no larger, or of another kind.
static uint64_t size_of_unit(tp_scale scale)
{
    const char *name;
    double size = tp_units_compatible(scale.from, scale.to) ? tp_unit_scale(1, scale.to, scale.from, &name) : 1;
    return size > 1 && size < 0x1p63 ? (uint64_t)(size + 0.5) : 1;
}

static bool loses_more(tp_scale scale, uint64_t unit_size, tp_weight weight, double most_loss)
{
    uint64_t value = tp_magnitude(tp_scale_divide(scale, tp_weight_value(weight)));
    return (double)(value % unit_size) > (double)value * most_loss;
}

static bool is_too_coarse(const tp_graph *graph, tp_scale scale, double most_loss)
{
    uint64_t size = size_of_unit(scale);
    for (size_t i = 0; size > 1 && i < graph->count; i++)
        if (loses_more(scale, size, graph->nodes.items[i].flat, most_loss) ||
            loses_more(scale, size, graph->nodes.items[i].cum, most_loss))
            return true;
    for (size_t i = 0; size > 1 && i < graph->edges.count; i++)
        if (loses_more(scale, size, graph->edges.items[i].weight, most_loss))
            return true;
    return false;
}

tp_scale tp_whole_scale(const tp_graph *graph, double most_loss)
{
    tp_scale scale = tp_graph_scale(graph, false);
    const char *asked = graph->view->query.unit;
    if (strcmp(asked, "minimum") != 0 && strcmp(asked, "auto") != 0) {
        if (is_too_coarse(graph, scale, 0.01))
            tp_warn(graph->view->context, "this format holds whole numbers, so -unit=%s truncates its values", asked);
        return scale;
    }
    if (strcmp(asked, "auto") == 0)
        tp_unit_scale(graph->view->total, scale.from, "auto", &scale.to);
    while (is_too_coarse(graph, scale, most_loss))
        tp_unit_scale((int64_t)size_of_unit(scale) - 1, scale.from, "minimum", &scale.to);
    if (graph->count > 0 && !tp_units_compatible(scale.from, scale.to))
        scale.to = scale.from;
    return scale;
}

tp_error *tp_whole_value(tp_scale scale, tp_weight weight, int64_t *value)
{
    return tp_scale_convert(scale, tp_scale_divide(scale, tp_weight_value(weight)), value);
}
