// SPDX-License-Identifier: Apache-2.0
// proto.c - -proto writes the filtered profile, and -topproto the rows of -top as a profile.
#include "report/proto.h"

#include <math.h>

#include "formats/proto.h"
#include "profile/builder.h"
#include "report/whole_units.h"

static tp_error *divide_values(tp_profile *profile, tp_scale scale, tp_arena *arena)
{
    if (!(scale.ratio > 0) || scale.ratio == 1)
        return NULL;
    int64_t *values = tp_arena_alloc_raw(arena, profile->values.count, sizeof *values);
    TP_TRY_ALLOC(values);
    for (size_t i = 0; i < profile->values.count; i++) {
        if (!(fabs((double)profile->values.items[i] * scale.ratio) < 0x1p63))
            return tp_error_new(TP_ERR_LIMIT, "a value overflows 64 bits under -divide_by");
        values[i] = tp_scale_divide(scale, profile->values.items[i]);
    }
    profile->values.items = values;
    profile->events.count = 0; // they would not add up to the rounded values
    return NULL;
}

tp_error *tp_report_export(const tp_report_request *request, tp_view *view, tp_export *export)
{
    TP_TRY(tp_report_open_view(request, request->query, TP_VIEW_OF_RECORDS, view));
    TP_TRY(tp_view_export(view, export));
    return divide_values(&export->profile, tp_view_scale(view), &export->arena);
}

tp_error *tp_report_proto(const tp_report_request *request, tp_buffer *out)
{
    TP_AUTO_VIEW view = {0};
    TP_AUTO_EXPORT export = {0};
    TP_TRY(tp_report_export(request, &view, &export));
    return tp_proto_write(view.context, &export.profile, out);
}

static tp_error *copy_header(tp_builder *builder, const tp_profile *from, const char *unit)
{
    tp_profile *profile = builder->profile;
    profile->time_nanos = from->time_nanos;
    profile->duration_nanos = from->duration_nanos;
    profile->period = from->period;
    TP_TRY(tp_builder_add_sample_type(builder, "cum", unit));
    TP_TRY(tp_builder_add_sample_type(builder, "flat", unit));
    return tp_builder_value_type(builder, tp_profile_string(from, from->period_type.type).data,
                                 tp_profile_string(from, from->period_type.unit).data, &profile->period_type);
}

static tp_error *add_node(tp_builder *builder, const tp_graph *graph, const tp_node *node, tp_scale scale)
{
    const tp_frame *frame = tp_node_frame(graph, node);
    tp_function function = {.start_line = frame->start_line};
    tp_line line = {.line = frame->line, .column = frame->column};
    tp_location location = {.address = frame->address, .mapping = TP_NONE, .origin.region = TP_NONE};
    uint32_t stack;
    int64_t values[2];
    bool is_binary = graph->view->query.granularity == TP_GRANULARITY_BINARIES;
    TP_TRY(tp_builder_string(builder, is_binary ? node->name : frame->name, &function.name));
    TP_TRY(tp_builder_string(builder, frame->file, &function.file));
    TP_TRY(tp_builder_function(builder, function, &line.function));
    TP_TRY(tp_builder_add_location(builder, location, &line, 1, &stack));
    TP_TRY(tp_whole_value(scale, node->cum, &values[0]));
    TP_TRY(tp_whole_value(scale, node->flat, &values[1]));
    return tp_builder_add_sample(builder, (tp_new_sample){&stack, 1, TP_NONE, values}, NULL);
}

tp_error *tp_report_topproto(const tp_report_request *request, tp_buffer *out)
{
    TP_AUTO_VIEW view = {0};
    TP_AUTO_GRAPH graph = {0};
    TP_TRY(tp_report_open_graph(request, request->query, (tp_graph_options){.edges = TP_EDGES_NONE}, &view, &graph));
    tp_scale scale = tp_whole_scale(&graph, 0.01);

    TP_AUTO_PROFILE profile = {0};
    TP_AUTO_BUILDER builder = {.profile = &profile, .context = view.context};
    TP_TRY(copy_header(&builder, &view.profile, scale.to));
    for (size_t i = 0; i < graph.count; i++)
        TP_TRY(add_node(&builder, &graph, &graph.nodes.items[i], scale));
    return tp_proto_write(view.context, &profile, out);
}
