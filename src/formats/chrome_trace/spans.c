// SPDX-License-Identifier: Apache-2.0
// spans.c - pairs the beginnings and ends of a thread's spans, nests the spans by time, and gives each its own time.
#include "base/sort.h"
#include "formats/chrome_trace/trace.h"
#include "profile/call_tree.h"

// An "E" event with a name ends the innermost span of that name among this many.
enum { SEARCHED_SPANS = 64 };

typedef struct {
    int64_t end;
    uint32_t node;
    tp_string_id detail;
} open_span;

typedef struct {
    tp_trace *trace;
    tp_call_tree tree;
    tp_u32_vec locations; // one more than the location of each of the trace's names, or 0
    uint32_t event_kind;
    bool children_come_first;
    size_t stray_ends;
    double total_nanos, misfit_nanos;

    // Of the thread that is being counted.
    tp_labelled_thread thread;
    tp_u32_vec begun;
    TP_VEC(open_span) open;
    int64_t counted_until;
} span_counter;

static void free_counter(span_counter *self)
{
    tp_call_tree_free(&self->tree);
    tp_vec_free(&self->locations);
    tp_vec_free(&self->begun);
    tp_vec_free(&self->open);
}

static bool is_around(const tp_span *outer, const tp_span *inner)
{
    return outer->start <= inner->start && inner->end <= outer->end &&
           (outer->start != inner->start || outer->end != inner->end);
}

// Of two spans with the same start and end, only their order tells which is the parent. Some writers, such as clang,
// write a span when it ends, and others when it begins; the spans that differ show which kind this one is.
static bool writes_children_first(const tp_trace *trace)
{
    int64_t votes = 0;
    for (size_t i = 1; i < trace->spans.count; i++) {
        const tp_span *earlier = &trace->spans.items[i - 1], *later = &trace->spans.items[i];
        if (earlier->thread == later->thread && earlier->kind == TP_SPAN_COMPLETE && later->kind == TP_SPAN_COMPLETE &&
            earlier->end > earlier->start && later->end > later->start)
            votes += is_around(later, earlier) - is_around(earlier, later);
    }
    return votes > 0;
}

// Both keep the order of the file among equals.
static tp_error *sort_by_thread(tp_trace *trace)
{
    TP_AUTO_FREE size_t *next = calloc(trace->threads.count + 1, sizeof *next);
    TP_TRY_ALLOC(next);
    tp_span *sorted = tp_alloc_large(trace->spans.count, sizeof *sorted);
    TP_TRY_ALLOC(sorted);
    for (size_t i = 0; i < trace->spans.count; i++)
        next[trace->spans.items[i].thread + 1]++;
    for (size_t thread = 1; thread < trace->threads.count; thread++)
        next[thread] += next[thread - 1];
    for (size_t i = 0; i < trace->spans.count; i++)
        sorted[next[trace->spans.items[i].thread]++] = trace->spans.items[i];
    free(trace->spans.items);
    trace->spans.items = sorted;
    trace->spans.capacity = trace->spans.count;
    return NULL;
}

static bool sort_by_start(tp_span *spans, size_t count)
{
    for (size_t i = 0; i < count; i++)
        spans[i].start += TP_DOCUMENT_LATEST_TIME; // a key has no sign
    bool is_sorted = tp_sort_by_key(spans, count, sizeof *spans);
    for (size_t i = 0; i < count; i++)
        spans[i].start -= TP_DOCUMENT_LATEST_TIME;
    return is_sorted;
}

static int compare_parents_first(const void *left, const void *right, void *shared)
{
    const tp_span *a = left, *b = right;
    const span_counter *self = shared;
    if (a->end != b->end)
        return TP_COMPARE(b->end, a->end);
    if (a->kind != b->kind)
        return TP_COMPARE((int)a->kind, (int)b->kind);
    int order = TP_COMPARE((int)a->order, (int)b->order);
    return a->kind == TP_SPAN_COMPLETE && self->children_come_first ? -order : order;
}

static bool end_a_span(span_counter *self, tp_span *spans, const tp_span *end)
{
    tp_u32_vec *begun = &self->begun;
    for (size_t at = begun->count; at-- && begun->count - at <= SEARCHED_SPANS;) {
        tp_span *span = &spans[begun->items[at]];
        if (end->name && end->name != span->name)
            continue;
        span->end = end->start;
        memmove(&begun->items[at], &begun->items[at + 1], (--begun->count - at) * sizeof *begun->items);
        return true;
    }
    return false;
}

// A span that never ends lasts as long as its thread has events.
static tp_error *pair_spans(span_counter *self, tp_span *spans, size_t count)
{
    const tp_span *stray = NULL;
    int64_t last = INT64_MIN;
    for (uint32_t i = 0; i < count; i++) {
        const tp_span *span = &spans[i];
        if (span->kind == TP_SPAN_END && !end_a_span(self, spans, span)) {
            stray = span;
            self->stray_ends++;
            continue;
        }
        last = TP_MAX(last, span->end);
        if (span->kind != TP_SPAN_PAIRED)
            continue;
        // A span of no length may have its end written first.
        if (stray && stray->start == span->start && stray->name == span->name) {
            stray = NULL;
            self->stray_ends--;
        } else {
            TP_TRY_ALLOC(tp_vec_push(&self->begun, i));
        }
    }
    while (self->begun.count)
        spans[self->begun.items[--self->begun.count]].end = last;
    return NULL;
}

static tp_error *labels_with_detail(span_counter *self, tp_string_id detail, uint32_t *labels)
{
    tp_trace *trace = self->trace;
    tp_label all[TP_THREAD_LABELS + 1] = {{0}};
    TP_TRY(tp_builder_string(trace->into, TP_STR("detail"), &all[0].key));
    TP_TRY(tp_json_frames_string(&trace->frames, tp_strings_get(&trace->names, detail), &all[0].text));
    memcpy(all + 1, self->thread.labels, sizeof self->thread.labels);
    return tp_builder_label_set(trace->into, all, self->thread.label_count + 1, labels);
}

// Gives the innermost open span the time up to `until`.
static tp_error *count_until(span_counter *self, int64_t until)
{
    if (!self->open.count || until <= self->counted_until)
        return NULL;
    open_span top = self->open.items[self->open.count - 1];
    int64_t start = self->counted_until, nanos = until - start;
    uint32_t labels = self->thread.label_set, sample;
    self->counted_until = until;
    self->total_nanos += (double)nanos;
    if (top.detail)
        TP_TRY(labels_with_detail(self, top.detail, &labels));
    TP_TRY(tp_call_tree_sum(&self->tree, top.node, labels, &nanos, &sample));
    tp_event event = {
        .time_nanos = start, .value = nanos, .sample = sample, .thread = self->thread.index, .kind = self->event_kind};
    return tp_builder_add_event(self->trace->into, event);
}

// Closes the open spans that are not around this one. Rounded times make spans overlap a little, so one that lies
// partly in another is its child if at least half of it does.
static tp_error *close_spans_before(span_counter *self, int64_t start, int64_t end)
{
    for (; self->open.count; self->open.count--) {
        int64_t top_end = self->open.items[self->open.count - 1].end;
        int64_t inside = top_end - start, outside = end - top_end;
        if (inside > 0 && outside > 0)
            self->misfit_nanos += (double)TP_MIN(inside, outside);
        if (inside > 0 && inside >= outside)
            break;
        TP_TRY(count_until(self, TP_MIN(top_end, start)));
    }
    return NULL;
}

static tp_error *locate(span_counter *self, tp_string_id name, uint32_t *location)
{
    uint32_t *known = &self->locations.items[name];
    *location = *known - 1;
    if (*known)
        return NULL;
    tp_str text = name ? tp_strings_get(&self->trace->names, name) : TP_STR("(unnamed)");
    TP_TRY(tp_json_frames_start(&self->trace->frames, tp_json_split_position(text), location));
    *known = *location + 1;
    return NULL;
}

static tp_error *enter_span(span_counter *self, const tp_span *span)
{
    TP_TRY(close_spans_before(self, span->start, span->end));
    TP_TRY(count_until(self, span->start));
    self->counted_until = span->start;
    open_span entered = {.end = span->end, .detail = span->detail};
    uint32_t parent = self->open.count ? self->open.items[self->open.count - 1].node : TP_NONE, location;
    TP_TRY(locate(self, span->name, &location));
    TP_TRY(tp_call_tree_child(&self->tree, parent, location, &entered.node));
    return tp_vec_push(&self->open, entered) ? NULL : tp_error_nomem();
}

static tp_error *count_thread(span_counter *self, tp_span *spans, size_t count)
{
    TP_TRY_ALLOC(sort_by_start(spans, count));
    TP_TRY(pair_spans(self, spans, count));
    TP_TRY(tp_trace_add_thread(self->trace, spans[0].thread, &self->thread));
    for (size_t first = 0, next = 0; first < count;) {
        while (next < count && spans[next].start == spans[first].start)
            next++;
        if (next - first > 1)
            tp_sort(spans + first, next - first, sizeof *spans, compare_parents_first, self);
        for (; first < next; first++)
            if (spans[first].end > spans[first].start)
                TP_TRY(enter_span(self, &spans[first]));
    }
    return close_spans_before(self, TP_DOCUMENT_LATEST_TIME, TP_DOCUMENT_LATEST_TIME);
}

static void warn_of_misfits(const span_counter *self, const tp_read_context *reader)
{
    if (self->stray_ends)
        tp_warn(reader->context, "%s: %zu \"E\" event%s no span that has begun, and %s left out", reader->name,
                self->stray_ends, self->stray_ends == 1 ? " ends" : "s end", self->stray_ends == 1 ? "is" : "are");
    if (self->misfit_nanos > self->total_nanos / 100)
        tp_warn(reader->context,
                "%s: spans of one thread overlap without nesting; the time that they share counts for the later one",
                reader->name);
}

tp_error *tp_trace_count_spans(tp_trace *trace, const tp_read_context *reader)
{
    TP_CLEANUP(free_counter)
    span_counter self = {
        .trace = trace, .tree.builder = trace->into, .children_come_first = writes_children_first(trace)};
    tp_event_kind kind = {.value_column = 0, .sum_column = TP_NONE, .count_column = TP_NONE, .lasts = true};
    TP_TRY(tp_builder_add_sample_type(trace->into, "wall", "nanoseconds"));
    TP_TRY(tp_builder_event_kind(trace->into, kind, &self.event_kind));
    TP_TRY_ALLOC(tp_vec_append(&self.locations, NULL, trace->names.texts.count + 1));
    TP_TRY(sort_by_thread(trace));
    tp_span *spans = trace->spans.items;
    for (size_t first = 0, next = 0; first < trace->spans.count; first = next) {
        while (next < trace->spans.count && spans[next].thread == spans[first].thread)
            next++;
        TP_TRY(count_thread(&self, spans + first, next - first));
    }
    warn_of_misfits(&self, reader);
    return NULL;
}
