// SPDX-License-Identifier: Apache-2.0
// traces.c - -traces: every sample with its labels and its stack, in the profile's order.
#include "analysis/view_events.h"
#include "base/escape.h"
#include "base/texts.h"
#include "profile/units.h"
#include "report/common.h"
#include "report/folded.h"
#include "report/sample_labels.h"
#include "report/structured.h"

#define SEPARATOR "-----------+-------------------------------------------------------\n"

// A stack's lines repeat endlessly, so the text of each frame reference is made once.
typedef struct {
    const tp_view *view;
    tp_output_format format;
    tp_label_printer labels;
    tp_str *text_of; // by frame reference
    tp_u32_vec stack;
    tp_buffer name, text;
    tp_arena arena;
} trace_writer;

static void trace_writer_free(trace_writer *writer)
{
    tp_label_printer_free(&writer->labels);
    tp_vec_free(&writer->stack);
    tp_buffer_free(&writer->name);
    tp_buffer_free(&writer->text);
    tp_arena_release(&writer->arena);
}

static tp_error *print_reference(trace_writer *writer, uint32_t reference)
{
    const tp_frame *frame = &writer->view->frames.items[tp_ref_frame(reference)];
    writer->name.size = 0;
    tp_put_frame_name(&writer->name, frame);
    TP_TRY(tp_buffer_finish(&writer->name));
    tp_str name = tp_buffer_str(&writer->name);
    if (writer->format == TP_FORMAT_JSON) {
        tp_json json = {.out = &writer->text};
        tp_json_begin_object(&json, NULL);
        tp_json_frame_members(&json, frame, name);
        tp_json_bool(&json, "inlined", tp_ref_is_inlined(reference));
        tp_json_end_object(&json);
    } else if (writer->format == TP_FORMAT_CSV) {
        tp_put_folded_name(&writer->text, name);
    } else {
        tp_puts(&writer->text, "   ");
        tp_put_printable(&writer->text, name);
        tp_puts(&writer->text, tp_ref_is_inlined(reference) ? " (inline)\n" : "\n");
    }
    return tp_buffer_take(&writer->text, &writer->arena, &writer->text_of[reference]);
}

// Reads the sample's stack, and sees that each of its references has its text.
static tp_error *load_stack(trace_writer *writer, tp_view_sample sample)
{
    TP_TRY(tp_check_cancelled(writer->view->context));
    TP_TRY_ALLOC(tp_view_stack(writer->view, sample, &writer->stack));
    for (size_t i = 0; i < writer->stack.count; i++)
        if (!writer->text_of[writer->stack.items[i]].data)
            TP_TRY(print_reference(writer, writer->stack.items[i]));
    return NULL;
}

static tp_error *labels_of(trace_writer *writer, tp_view_sample sample, tp_str *text)
{
    return tp_label_printer_text(&writer->labels, writer->view->profile.samples.items[sample.sample].labels, text);
}

static void put_label_line(tp_buffer *out, const tp_view *view, const tp_label *labels, size_t count)
{
    tp_put_padded(out, tp_profile_string(&view->profile, labels->key), 10);
    tp_puts(out, ": ");
    for (size_t i = 0; i < count; i++) {
        tp_put_char(out, ' ');
        if (labels[i].text)
            tp_put_printable(out, tp_profile_string(&view->profile, labels[i].text));
        else
            tp_put_value(out, labels[i].number, tp_view_label_unit(view, labels->key), "auto");
    }
    tp_put_char(out, '\n');
}

static tp_error *put_text(tp_buffer *out, trace_writer *writer)
{
    const tp_view *view = writer->view;
    tp_scale scale = tp_view_scale(view);
    TP_AUTO_LEGEND legend = {0};
    TP_TRY(tp_legend_add_profile(&legend, view, scale));
    tp_put_legend(out, &legend);
    writer->labels = (tp_label_printer){view, put_label_line, "", "", ""};
    for (size_t i = 0; i < view->sample_count && !out->error; i++) {
        tp_view_sample sample = tp_view_sample_at(view, i);
        tp_str labels;
        TP_TRY(load_stack(writer, sample));
        TP_TRY(labels_of(writer, sample, &labels));
        if (writer->stack.count == 0)
            continue;
        tp_puts(out, SEPARATOR);
        tp_put(out, labels);
        tp_put_scaled(out, scale, tp_weight_value(tp_view_weight(view, sample)), 10);
        for (size_t j = 0; j < writer->stack.count; j++) {
            if (j > 0)
                tp_puts(out, "          ");
            tp_put(out, writer->text_of[writer->stack.items[j]]);
        }
    }
    tp_puts(out, SEPARATOR);
    return NULL;
}

static void put_json_labels(tp_json *json, const tp_view *view, tp_label_set set)
{
    tp_json_begin_array(json, "labels");
    for (uint32_t i = 0; i < set.count; i++) {
        const tp_label *label = &view->profile.labels.items[set.first + i];
        tp_json_begin_object(json, NULL);
        tp_json_str(json, "key", tp_profile_string(&view->profile, label->key));
        tp_json_label_members(json, view, label);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

// The view's events, grouped by sample.
typedef struct {
    tp_view_event *events;
    size_t *ends; // for each of the view's samples: one past its last event. NULL if the profile has no events.
} sample_events;

static tp_error *group_events(const tp_view *view, tp_arena *arena, sample_events *groups)
{
    if (!view->profile.events.count)
        return NULL;
    TP_AUTO_EVENT_WALK walk = {0};
    TP_TRY(tp_event_walk_start(&walk, view));
    size_t *next = groups->ends = TP_NEW(arena, size_t, view->sample_count + 1);
    TP_TRY_ALLOC(next);
    tp_view_event event;
    while (tp_event_walk_next(&walk, &event))
        next[event.sample_index + 1]++;
    for (size_t i = 0; i < view->sample_count; i++)
        next[i + 1] += next[i];
    TP_TRY_ALLOC(groups->events = tp_arena_alloc_raw(arena, next[view->sample_count], sizeof event));
    while (tp_event_walk_next(&walk, &event))
        groups->events[next[event.sample_index]++] = event;
    return NULL;
}

static void put_json_events(tp_json *json, const tp_view *view, sample_events groups, size_t sample_index)
{
    tp_json_begin_array(json, "events");
    for (size_t i = sample_index ? groups.ends[sample_index - 1] : 0; i < groups.ends[sample_index]; i++) {
        const tp_view_event *event = &groups.events[i];
        int64_t value = tp_event_part_value(event->kind, event->part, view->column);
        if (!value)
            continue;
        tp_json_begin_object(json, NULL);
        tp_json_uint(json, "time_nanos", event->times.start);
        tp_json_int(json, "value", value);
        if (event->kind->lasts)
            tp_json_uint(json, "duration_nanos", event->times.end - event->times.start);
        if (event->event->thread != TP_NONE) {
            tp_json_int(json, "pid", view->profile.threads.items[event->event->thread].pid);
            tp_json_int(json, "tid", view->profile.threads.items[event->event->thread].tid);
        }
        if (view->profile.inputs.count > 1)
            tp_json_uint(json, "input", event->input);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

static tp_error *put_json(tp_buffer *out, trace_writer *writer)
{
    const tp_view *view = writer->view;
    tp_json json = {.out = out};
    sample_events groups = {0};
    TP_TRY(group_events(view, &writer->arena, &groups));
    tp_json_begin_report(&json, "traces", view);
    tp_json_begin_array(&json, "samples");
    for (size_t i = 0; i < view->sample_count && !out->error; i++) {
        tp_view_sample sample = tp_view_sample_at(view, i);
        TP_TRY(load_stack(writer, sample));
        tp_json_begin_object(&json, NULL);
        tp_json_int(&json, "value", tp_weight_value(tp_view_weight(view, sample)));
        put_json_labels(&json, view, tp_view_labels(view, sample));
        if (groups.ends)
            put_json_events(&json, view, groups, i);
        tp_json_begin_array(&json, "stack");
        for (size_t j = 0; j < writer->stack.count; j++) {
            if (j > 0)
                tp_put_char(out, ',');
            tp_put(out, writer->text_of[writer->stack.items[j]]);
        }
        tp_json_end_array(&json);
        tp_json_end_object(&json);
    }
    tp_json_end_array(&json);
    tp_json_end_report(&json, view->context);
    return NULL;
}

static void put_label_pairs(tp_buffer *out, const tp_view *view, const tp_label *labels, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        tp_put_char(out, ';');
        tp_put_folded_name(out, tp_profile_string(&view->profile, labels->key));
        tp_put_char(out, '=');
        if (labels[i].text)
            tp_put_folded_name(out, tp_profile_string(&view->profile, labels[i].text));
        else
            tp_put_int(out, labels[i].number);
    }
}

static tp_error *put_csv(tp_buffer *out, trace_writer *writer)
{
    const tp_view *view = writer->view;
    writer->labels = (tp_label_printer){view, put_label_pairs, "", "", ""};
    TP_AUTO_BUFFER stack = {0};
    tp_puts(out, "stack,labels,value,unit\n");
    for (size_t i = 0; i < view->sample_count && !out->error; i++) {
        tp_view_sample sample = tp_view_sample_at(view, i);
        tp_str labels;
        TP_TRY(load_stack(writer, sample));
        TP_TRY(labels_of(writer, sample, &labels));
        stack.size = 0;
        for (size_t j = writer->stack.count; j-- > 0;) {
            tp_put(&stack, writer->text_of[writer->stack.items[j]]);
            tp_puts(&stack, j > 0 ? ";" : "");
        }
        TP_TRY(tp_buffer_finish(&stack));
        tp_csv_text(out, tp_buffer_str(&stack));
        tp_csv_text(out, tp_str_skip(labels, 1));
        tp_csv_int(out, tp_weight_value(tp_view_weight(view, sample)));
        tp_csv_end_row(out, view);
    }
    return NULL;
}

tp_error *tp_report_traces(const tp_report_request *request, tp_buffer *out)
{
    tp_output_format format = request->format;
    bool shows_total = format == TP_FORMAT_JSON || request->profile->duration_nanos || request->query->divide_by < 1;
    TP_AUTO_VIEW view = {0};
    // pprof: unlike the reports on a graph, this one does not trim paths.
    TP_TRY(tp_report_open_view(request, request->query,
                               (tp_view_options){.keep_paths = true, .without_sums = !shows_total}, &view));
    TP_CLEANUP(trace_writer_free) trace_writer writer = {.view = &view, .format = format};
    TP_TRY_ALLOC(writer.text_of = TP_NEW(&writer.arena, tp_str, 2 * view.frames.count));
    if (format == TP_FORMAT_JSON)
        return put_json(out, &writer);
    return format == TP_FORMAT_CSV ? put_csv(out, &writer) : put_text(out, &writer);
}
