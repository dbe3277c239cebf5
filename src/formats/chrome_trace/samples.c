// SPDX-License-Identifier: Apache-2.0
// samples.c - counts the stack samples of a trace: those of V8's profiler, and those in its own list "samples".
#include "base/sort.h"
#include "formats/chrome_trace/trace.h"
#include "formats/named_frames.h"
#include "formats/v8/recording.h"

static tp_error *start_clock(tp_trace *trace, uint32_t thread, tp_sample_clock *clock, uint32_t *labels)
{
    tp_labelled_thread labelled;
    if (!trace->into->profile->sample_types.count)
        TP_TRY(tp_sample_clock_add_types(trace->into, "samples"));
    TP_TRY(tp_trace_add_thread(trace, thread, &labelled));
    *clock = (tp_sample_clock){.builder = trace->into, .thread = labelled.index};
    *labels = labelled.label_set;
    return NULL;
}

// The pieces of one run of V8's profiler.
typedef struct {
    size_t first, count;
    const tp_trace_piece *start;
} run;

typedef TP_VEC(run) run_vec;

static int compare_profiles(const tp_trace_piece *a, const tp_trace_piece *b)
{
    if ((a->kind == TP_PIECE_WHOLE) != (b->kind == TP_PIECE_WHOLE))
        return TP_COMPARE(a->kind, b->kind);
    return a->process != b->process ? TP_COMPARE(a->process, b->process) : tp_str_compare(a->id, b->id);
}

static int compare_times(const tp_trace_piece *a, const tp_trace_piece *b)
{
    return a->time != b->time ? TP_COMPARE(a->time, b->time) : TP_COMPARE(a->data, b->data);
}

static int compare_pieces(const void *left, const void *right, void *shared)
{
    (void)shared;
    int order = compare_profiles(left, right);
    return order ? order : compare_times(left, right);
}

static int compare_runs(const void *left, const void *right, void *shared)
{
    (void)shared;
    return compare_times(((const run *)left)->start, ((const run *)right)->start);
}

// An id may be used again once its run is over. Chunks without a start name nodes that the trace has lost.
static tp_error *find_runs(tp_trace *trace, run_vec *runs, size_t *orphans)
{
    const tp_trace_piece *pieces = trace->pieces.items;
    tp_sort(trace->pieces.items, trace->pieces.count, sizeof *pieces, compare_pieces, NULL);
    for (size_t next = 0; next < trace->pieces.count;) {
        run found = {.first = next};
        for (; next < trace->pieces.count && !compare_profiles(&pieces[found.first], &pieces[next]); next++) {
            if (pieces[next].kind != TP_PIECE_CHUNK && found.start)
                break;
            found.start = pieces[next].kind != TP_PIECE_CHUNK ? &pieces[next] : found.start;
            found.count++;
        }
        if (found.start)
            TP_TRY_ALLOC(tp_vec_push(runs, found));
        else
            *orphans += found.count;
    }
    tp_sort(runs->items, runs->count, sizeof *runs->items, compare_runs, NULL);
    return NULL;
}

// Two profilers may sample one thread at once, as DevTools' and the page's own do. Its time counts for the earlier.
static tp_error *count_run(tp_trace *trace, run found, bool *lacks_nodes)
{
    TP_CLEANUP(tp_v8_recording_free)
    tp_v8_recording recording = {
        .tree = {.frames = &trace->frames, .tree.builder = trace->into, .may_lack_nodes = true}};
    for (size_t i = found.first; i < found.first + found.count; i++) {
        tp_json_reader json = tp_document_at(&trace->document, trace->pieces.items[i].data);
        TP_TRY(tp_json_locate(&json, tp_v8_recording_read(&recording, &json)));
    }
    if (!tp_v8_recording_has_samples(&recording))
        return NULL;
    tp_sample_clock clock = {0};
    uint32_t labels = TP_NONE;
    int64_t *counted_until = &trace->threads.items[found.start->thread].counted_until;
    TP_TRY(start_clock(trace, found.start->thread, &clock, &labels));
    TP_TRY(tp_v8_recording_count(&recording, *counted_until, labels, &clock));
    *lacks_nodes |= recording.tree.lacks_nodes;
    *counted_until = clock.counted ? clock.end_nanos : *counted_until;
    return tp_builder_string(trace->into, TP_STR(TP_V8_CLOCK), &tp_builder_input(trace->into)->clock);
}

static tp_error *count_v8_samples(tp_trace *trace, const tp_read_context *reader)
{
    TP_AUTO_FREE run_vec runs = {0};
    size_t orphans = 0;
    bool lacks_nodes = false;
    TP_TRY(find_runs(trace, &runs, &orphans));
    for (size_t i = 0; i < runs.count; i++)
        TP_TRY(count_run(trace, runs.items[i], &lacks_nodes));
    if (orphans)
        tp_warn(reader->context,
                "%s: %zu \"ProfileChunk\" event%s left out, of a profile whose start is not in the trace", reader->name,
                orphans, orphans == 1 ? " is" : "s are");
    if (!lacks_nodes)
        return NULL;
    return tp_warn_or_fail(reader->context,
                           "%s: the trace has lost parts of a profile, so some stacks start at " TP_TRUNCATED_FRAME
                           "; record with a larger buffer",
                           reader->name);
}

typedef struct {
    int64_t time;
    uint32_t thread, node;
} listed_sample;

// The members "stackFrames" and "samples", as Hermes writes them.
typedef struct {
    tp_trace *trace;
    tp_strings ids; // numbered like the tree's nodes, after the empty string
    tp_call_tree tree;
    TP_VEC(listed_sample) samples;
} sample_list;

static void free_list(sample_list *list)
{
    tp_strings_free(&list->ids);
    tp_call_tree_free(&list->tree);
    tp_vec_free(&list->samples);
}

// A node that is not defined yet has no location.
static tp_error *node_with_id(sample_list *list, tp_str id, uint32_t *node)
{
    TP_TRY(tp_strings_intern(&list->ids, id, node));
    return --*node == list->tree.nodes.count ? tp_call_tree_add(&list->tree, TP_NONE, TP_NONE, NULL) : NULL;
}

// An id is a number or a text; any other value gives TP_NONE.
static tp_error *read_node_id(sample_list *list, tp_json_reader *json, uint32_t *node)
{
    tp_json_reader value = tp_json_defer(json);
    tp_str written = tp_str_skip(tp_str_head(json->text, json->at), value.at);
    bool is_number = written.size && tp_is_digit(written.data[0]);
    return node_with_id(list, is_number ? written : tp_json_read_string(&value), node);
}

static tp_error *read_stack_frames(sample_list *list, tp_json_reader *json)
{
    tp_str id, key;
    for (bool is_table = tp_json_enter(json, '{'); is_table && tp_json_next_member(json, &id);) {
        tp_call_node read = {.parent = TP_NONE, .sample = TP_NONE};
        tp_str name = TP_STR("");
        for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key);) {
            if (tp_str_is(key, "name"))
                name = tp_json_read_string(json);
            else if (tp_str_is(key, "parent"))
                TP_TRY(read_node_id(list, json, &read.parent));
            else
                tp_json_skip(json);
        }
        uint32_t node;
        TP_TRY(tp_json_frames_line(&list->trace->frames, tp_json_split_position(name), &read.location));
        TP_TRY(node_with_id(list, id, &node));
        if (node != TP_NONE)
            list->tree.nodes.items[node] = read;
    }
    return NULL;
}

static tp_error *read_listed_sample(sample_list *list, tp_json_reader *json)
{
    listed_sample sample = {.node = TP_NONE};
    tp_json_id pid = {0}, tid = {0};
    bool has_time = false;
    tp_str key;
    for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key);) {
        if (tp_str_is(key, "ts"))
            has_time = tp_document_read_time(json, TP_MICROSECONDS, &sample.time);
        else if (tp_str_is(key, "pid"))
            pid = tp_json_read_id(json);
        else if (tp_str_is(key, "tid"))
            tid = tp_json_read_id(json);
        else if (tp_str_is(key, "sf"))
            TP_TRY(read_node_id(list, json, &sample.node));
        else
            tp_json_skip(json);
    }
    if (!has_time || sample.node == TP_NONE)
        return tp_error_new(TP_ERR_MALFORMED, "a sample needs a time in \"ts\" and a frame in \"sf\"");
    TP_TRY(tp_trace_find_thread(list->trace, pid, tid, &sample.thread));
    return tp_vec_push(&list->samples, sample) ? NULL : tp_error_nomem();
}

static int compare_samples(const void *left, const void *right, void *shared)
{
    (void)shared;
    const listed_sample *a = left, *b = right;
    if (a->thread != b->thread)
        return TP_COMPARE(a->thread, b->thread);
    return a->time != b->time ? TP_COMPARE(a->time, b->time) : TP_COMPARE(a->node, b->node);
}

static tp_error *read_list(sample_list *list)
{
    const tp_trace *trace = list->trace;
    tp_json_reader json = tp_document_list_at(&trace->document, trace->stack_frames ? trace->samples : 0);
    while (tp_json_next_item(&json))
        TP_TRY(tp_json_locate(&json, read_listed_sample(list, &json)));
    TP_TRY(tp_json_reader_check(&json));
    json = tp_document_at(&trace->document, trace->stack_frames);
    if (list->samples.count)
        TP_TRY(tp_json_locate(&json, read_stack_frames(list, &json)));
    for (uint32_t node = 0; node < list->tree.nodes.count; node++)
        if (list->tree.nodes.items[node].location == TP_NONE)
            return tp_error_new(TP_ERR_MALFORMED, "\"stackFrames\" lacks the frame %.*s",
                                TP_STR_ARGS(tp_str_head(tp_strings_get(&list->ids, node + 1), 40)));
    return NULL;
}

static tp_error *count_listed_samples(tp_trace *trace)
{
    TP_CLEANUP(free_list) sample_list list = {.trace = trace, .tree.builder = trace->into};
    TP_TRY(read_list(&list));
    const listed_sample *samples = list.samples.items;
    tp_sort(list.samples.items, list.samples.count, sizeof *samples, compare_samples, NULL);
    for (size_t i = 0; i < list.samples.count;) {
        uint32_t thread = samples[i].thread, labels = TP_NONE;
        tp_sample_clock clock = {0};
        TP_TRY(start_clock(trace, thread, &clock, &labels));
        for (; i < list.samples.count && samples[i].thread == thread; i++) {
            tp_clocked_sample sample = {.time_nanos = samples[i].time};
            TP_TRY(tp_call_tree_sample(&list.tree, samples[i].node, labels, &sample.sample));
            TP_TRY(tp_sample_clock_add(&clock, sample));
        }
        TP_TRY(tp_sample_clock_stop(&clock, INT64_MIN));
    }
    return NULL;
}

tp_error *tp_trace_count_samples(tp_trace *trace, const tp_read_context *reader)
{
    TP_TRY(count_v8_samples(trace, reader));
    return trace->into->profile->sample_types.count ? NULL : count_listed_samples(trace);
}
