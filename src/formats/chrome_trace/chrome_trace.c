// SPDX-License-Identifier: Apache-2.0
// chrome_trace.c - walks a trace's events, and keeps its spans, its names of threads and the pieces of V8's profiles.
#include "base/sort.h"
#include "formats/chrome_trace/trace.h"
#include "formats/lines.h"

typedef struct {
    tp_str phase, name, id;
    tp_json_id pid, tid;
    int64_t time, duration, thread_duration;
    bool has_time, has_duration;
    // From "args".
    tp_str given_name, detail;
    size_t data;
    bool has_average;
} trace_event;

static void read_arguments(tp_json_reader *json, trace_event *event)
{
    tp_str key;
    for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key);) {
        if (tp_str_is(key, "name")) {
            event->given_name = tp_json_read_string(json);
        } else if (tp_str_is(key, "detail")) {
            event->detail = tp_json_read_string(json);
        } else if (tp_str_is(key, "data")) {
            event->data = tp_json_defer(json).at;
        } else {
            event->has_average |= tp_str_is(key, "avg ms");
            tp_json_defer(json);
        }
    }
}

// The id as it is written, whatever its type.
static tp_str read_raw(tp_json_reader *json)
{
    size_t start = tp_json_defer(json).at;
    return tp_str_skip(tp_str_head(json->text, json->at), start);
}

static void read_event(tp_json_reader *json, trace_event *event)
{
    tp_str key;
    for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key);) {
        if (tp_str_is(key, "ph"))
            event->phase = tp_json_read_string(json);
        else if (tp_str_is(key, "ts"))
            event->has_time = tp_document_read_time(json, TP_MICROSECONDS, &event->time);
        else if (tp_str_is(key, "pid"))
            event->pid = tp_json_read_id(json);
        else if (tp_str_is(key, "tid"))
            event->tid = tp_json_read_id(json);
        else if (tp_str_is(key, "name"))
            event->name = tp_json_read_string(json);
        else if (tp_str_is(key, "dur"))
            event->has_duration = tp_document_read_time(json, TP_MICROSECONDS, &event->duration);
        else if (tp_str_is(key, "tdur"))
            tp_document_read_time(json, TP_MICROSECONDS, &event->thread_duration);
        else if (tp_str_is(key, "args"))
            read_arguments(json, event);
        else if (tp_str_is(key, "id") || tp_str_is(key, "id2"))
            event->id = read_raw(json);
        else
            tp_json_skip(json);
    }
}

static tp_error *keep_span(tp_trace *trace, const trace_event *event, tp_span_kind kind)
{
    if (!event->has_time)
        return tp_error_new(TP_ERR_MALFORMED, "a span's \"ts\" is missing, no number, or out of range");
    // clang adds up the spans of each name, and writes each sum as a span on a thread of its own.
    if (event->has_average && tp_str_starts_with(event->name, "Total "))
        return NULL;
    if (trace->spans.count == TP_MOST_SPANS)
        return tp_error_new(TP_ERR_LIMIT, "the trace has more than a billion spans");
    tp_span span = {
        .start = event->time, .end = event->time, .order = trace->spans.count & TP_MOST_SPANS, .kind = kind};
    int64_t duration = event->has_duration ? event->duration : event->thread_duration;
    if (kind == TP_SPAN_COMPLETE && !tp_document_add_time(&span.end, TP_MAX(duration, 0)))
        return tp_error_new(TP_ERR_MALFORMED, "a span's end is out of range");
    TP_TRY(tp_trace_find_thread(trace, event->pid, event->tid, &span.thread));
    TP_TRY(tp_strings_intern(&trace->names, event->name, &span.name));
    if (event->detail.size)
        TP_TRY(tp_strings_intern(&trace->names, event->detail, &span.detail));
    return tp_vec_push(&trace->spans, span) ? NULL : tp_error_nomem();
}

static tp_error *keep_name(tp_trace *trace, const trace_event *event)
{
    bool is_of_process = tp_str_is(event->name, "process_name");
    if (!is_of_process && !tp_str_is(event->name, "thread_name"))
        return NULL;
    uint32_t thread;
    TP_TRY(tp_trace_find_thread(trace, event->pid, event->tid, &thread));
    trace->threads.items[is_of_process ? trace->threads.items[thread].process : thread].name = event->given_name;
    return NULL;
}

static tp_error *keep_piece(tp_trace *trace, const trace_event *event, tp_piece_kind kind)
{
    tp_trace_piece piece = {.kind = kind, .id = event->id, .time = event->time, .data = event->data};
    TP_TRY(tp_trace_find_thread(trace, event->pid, event->tid, &piece.thread));
    piece.process = trace->threads.items[piece.thread].process;
    return tp_vec_push(&trace->pieces, piece) ? NULL : tp_error_nomem();
}

static tp_error *keep_event(tp_trace *trace, const trace_event *event)
{
    if (tp_str_is(event->phase, "X"))
        return keep_span(trace, event, TP_SPAN_COMPLETE);
    if (tp_str_is(event->phase, "B"))
        return keep_span(trace, event, TP_SPAN_PAIRED);
    if (tp_str_is(event->phase, "E"))
        return keep_span(trace, event, TP_SPAN_END);
    if (tp_str_is(event->phase, "M"))
        return keep_name(trace, event);
    if (event->data && tp_str_is(event->name, "Profile"))
        return keep_piece(trace, event, TP_PIECE_START);
    if (event->data && tp_str_is(event->name, "ProfileChunk"))
        return keep_piece(trace, event, TP_PIECE_CHUNK);
    if (event->data && tp_str_is(event->name, "CpuProfile"))
        return keep_piece(trace, event, TP_PIECE_WHOLE);
    return NULL;
}

static tp_error *read_events(tp_trace *trace, const tp_read_context *reader)
{
    enum { EVENTS_PER_STEP = 1 << 14 };
    tp_json_reader *json = &trace->document;
    size_t count = 0, dropped = json->at;
    for (bool is_list = tp_json_enter(json, '['); is_list && tp_json_next_item(json);) {
        // A writer that puts a comma after each event may put one after the last.
        if (tp_json_peek(json) == ']') {
            json->at++;
            break;
        }
        trace_event event = {0};
        read_event(json, &event);
        if (json->state == TP_JSON_SOUND)
            TP_TRY(keep_event(trace, &event));
        if (++count % EVENTS_PER_STEP)
            continue;
        TP_TRY(tp_check_cancelled(json->context));
        tp_blob_drop_pages(reader->blob, tp_str_as_bytes(tp_str_skip(tp_str_head(json->text, json->at), dropped)));
        dropped = json->at;
    }
    return NULL;
}

// The format lets a bare list stay open, so that a program which never exits normally still leaves a trace.
static tp_error *read_bare_list(tp_trace *trace, const tp_read_context *reader)
{
    tp_json_reader *json = &trace->document;
    TP_TRY(read_events(trace, reader));
    if (json->state == TP_JSON_MALFORMED && !tp_str_trim(tp_str_skip(json->text, json->at)).size) {
        json->state = TP_JSON_SOUND;
        return tp_note_cut_short(reader, trace->into,
                                 "the list of events is not closed, so the trace may be cut short (truncated); if it "
                                 "is whole, add a \"]\" at its end");
    }
    return NULL;
}

static tp_error *read_members(tp_trace *trace, const tp_read_context *reader)
{
    tp_json_reader *json = &trace->document;
    if (tp_json_peek(json) == '[')
        return read_bare_list(trace, reader);
    tp_str key;
    for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key);) {
        if (tp_str_is(key, "traceEvents"))
            TP_TRY(read_events(trace, reader));
        else if (tp_str_is(key, "samples"))
            trace->samples = tp_json_defer(json).at;
        else if (tp_str_is(key, "stackFrames"))
            trace->stack_frames = tp_json_defer(json).at;
        else if (tp_str_is(key, "beginningOfTime"))
            tp_document_read_time(json, TP_MICROSECONDS, &trace->into->profile->time_nanos);
        else
            tp_json_defer(json);
    }
    return NULL;
}

static tp_error *read_chrome_trace(const tp_read_context *reader, tp_bytes input, tp_builder *into)
{
    TP_CLEANUP(tp_trace_free)
    tp_trace trace = {.into = into, .document = tp_document_open(reader, input), .frames.builder = into};
    TP_TRY(tp_json_locate(&trace.document, read_members(&trace, reader)));
    TP_TRY(tp_document_close(reader, &trace.document));
    TP_TRY(tp_trace_count_samples(&trace, reader));
    const tp_input *facts = tp_builder_input(into);
    if (!into->profile->sample_types.count && !trace.spans.count)
        return tp_error_new(TP_ERR_MALFORMED,
                            "this Chrome trace %shas no stack samples and no spans of a thread (\"B\", \"E\" or \"X\" "
                            "events); Perfetto shows its other events",
                            facts->is_cut_short ? "is cut short, and " : "");
    if (!into->profile->sample_types.count)
        TP_TRY(tp_trace_count_spans(&trace, reader));
    into->profile->duration_nanos = facts->last_event_nanos - facts->first_event_nanos;
    return tp_name_anonymous_functions(into->profile);
}

static tp_match sniff(tp_bytes input)
{
    return tp_document_sniff(input, TP_DOCUMENT_CHROME_TRACE);
}

const tp_format tp_format_chrome_trace = {
    .name = "chrome_trace", .is_text = true, .sniff = sniff, .read = read_chrome_trace};
