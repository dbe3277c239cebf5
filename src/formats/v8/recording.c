// SPDX-License-Identifier: Apache-2.0
// recording.c - gives each of V8's samples its time, and the line that it was probably on.
#include "formats/v8/recording.h"

#include "base/sort.h"
#include "formats/json/document.h"

enum { WRAPPERS = 2 };

// Deals a node's samples out to its lines. "positionTicks" tells how many each line had but not which, so the n-th
// sample takes tick n * stride, counted round: every tick is taken once, and any stretch of time has its share of each.
typedef struct {
    uint32_t ticks, stride, next;
} line_dealer;

typedef struct {
    TP_VEC(line_dealer) dealers; // first, so that TP_AUTO_FREE frees it; one for each node
    tp_v8_recording *recording;
    tp_v8_tree *tree;
    tp_sample_clock *clock;
    tp_string_id idle_name;
    int64_t from_nanos, now_nanos;
} counter;

void tp_v8_recording_free(tp_v8_recording *recording)
{
    tp_v8_tree_free(&recording->tree);
    tp_vec_free(&recording->lists);
}

typedef struct {
    tp_v8_sample_lists lists;
    size_t start_time, end_time; // where they stand, since their unit depends on the layout
} object_members;

static tp_error *read_member(tp_v8_recording *recording, tp_json_reader *json, tp_str key, object_members *members)
{
    if (tp_str_is(key, "nodes") && !recording->is_nested) {
        recording->has_tree |= tp_json_peek(json) == '[';
        return tp_v8_read_node_list(&recording->tree, json);
    }
    if (tp_str_is(key, "head") && !recording->has_tree) {
        recording->has_tree = recording->is_nested = true;
        return tp_v8_read_nested_nodes(&recording->tree, json);
    }
    bool is_list = tp_json_peek(json) == '[';
    if (is_list && tp_str_is(key, "samples"))
        members->lists.samples = tp_json_defer(json).at;
    else if (is_list && (tp_str_is(key, "timeDeltas") || tp_str_is(key, "timestamps")))
        members->lists.times = tp_json_defer(json).at;
    else if (is_list && tp_str_is(key, "lines"))
        members->lists.lines = tp_json_defer(json).at;
    else if (tp_str_is(key, "startTime"))
        members->start_time = tp_json_defer(json).at;
    else if (tp_str_is(key, "endTime"))
        members->end_time = tp_json_defer(json).at;
    else
        tp_json_skip(json);
    return NULL;
}

static bool read_time_at(const tp_v8_recording *recording, size_t offset, int64_t *nanos)
{
    tp_json_reader json = tp_document_at(&recording->document, offset);
    return offset && tp_document_read_time(&json, recording->is_nested ? TP_SECONDS : TP_MICROSECONDS, nanos);
}

// The inspector's reply to Profiler.stop wraps the profile in "result" and "profile", and a trace in "cpuProfile".
tp_error *tp_v8_recording_read(tp_v8_recording *recording, tp_json_reader *json)
{
    static const char *const wrappers[] = {"result", "profile", "cpuProfile", NULL};
    object_members members = {0};
    recording->document = *json;
    for (size_t depth = tp_json_enter(json, '{'); depth;) {
        tp_str key;
        if (!tp_json_next_member(json, &key))
            depth--;
        else if (depth <= WRAPPERS && tp_str_is_any(key, wrappers))
            depth += tp_json_enter(json, '{');
        else
            TP_TRY(read_member(recording, json, key, &members));
    }
    read_time_at(recording, members.start_time, &recording->start_nanos);
    recording->has_end |= read_time_at(recording, members.end_time, &recording->end_nanos);
    return !members.lists.samples || tp_vec_push(&recording->lists, members.lists) ? NULL : tp_error_nomem();
}

static bool has_items(const tp_v8_recording *recording, size_t offset)
{
    tp_json_reader json = tp_document_list_at(&recording->document, offset);
    return tp_json_next_item(&json);
}

bool tp_v8_recording_has_samples(const tp_v8_recording *recording)
{
    for (size_t i = 0; i < recording->lists.count; i++)
        if (has_items(recording, recording->lists.items[i].samples))
            return true;
    return false;
}

static uint32_t greatest_common_divisor(uint32_t a, uint32_t b)
{
    while (b) {
        uint32_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

// The hits that no line has stay on the function's first.
static uint32_t count_ticks(const tp_v8_tree *tree, const tp_v8_node *node)
{
    uint32_t on_lines =
        node->line_count ? tree->line_ticks.items[node->first_line + node->line_count - 1].ticks_up_to : 0;
    return node->cost > on_lines && node->cost <= UINT32_MAX ? (uint32_t)node->cost : on_lines;
}

// 0 for a tick without a line.
static uint32_t deal_line(const tp_v8_tree *tree, const tp_v8_node *node, line_dealer *dealer)
{
    const double golden_section = 0.618034; // spreads the multiples most evenly
    if (!dealer->ticks) {
        dealer->ticks = count_ticks(tree, node);
        dealer->stride = (uint32_t)(dealer->ticks * golden_section);
        while (greatest_common_divisor(dealer->ticks, dealer->stride) != 1)
            dealer->stride++;
    }
    uint32_t tick = dealer->next, low = 0;
    dealer->next = (uint32_t)(((uint64_t)tick + dealer->stride) % dealer->ticks);
    const tp_v8_line_ticks *lines = tree->line_ticks.items + node->first_line;
    for (uint32_t high = node->line_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (lines[middle].ticks_up_to <= tick)
            low = middle + 1;
        else
            high = middle;
    }
    return low < node->line_count ? lines[low].line : 0;
}

// The node itself stands for its function's first line; a sibling stands for any other line.
static tp_error *find_leaf(counter *self, uint32_t node, uint32_t line, tp_clocked_sample *sample)
{
    tp_call_tree *tree = &self->tree->tree;
    const tp_profile *profile = tree->builder->profile;
    TP_TRY(tp_v8_leaf_node(self->tree, node, &sample->node));
    tp_call_node leaf = tree->nodes.items[sample->node];
    tp_line own = {.function = profile->lines.items[profile->locations.items[leaf.location].first_line].function,
                   .line = line};
    const tp_function *function = &profile->functions.items[own.function];
    sample->is_idle = function->name == self->idle_name;
    // V8 gives a built-in function the lines of its caller.
    if (!function->file || line <= function->start_line)
        return NULL;
    uint32_t location;
    TP_TRY(tp_json_frames_location(self->tree->frames, &own, 1, TP_NONE, &location));
    return tp_call_tree_child(tree, leaf.parent, location, &sample->node);
}

static tp_error *count_untimed(counter *self, uint32_t node, uint32_t line, int64_t count, double nanos_each)
{
    tp_clocked_sample sample;
    TP_TRY(find_leaf(self, node, line, &sample));
    const int64_t values[] = {[TP_SAMPLES_COLUMN] = count, [TP_TIME_COLUMN] = (int64_t)((double)count * nanos_each)};
    return tp_call_tree_sum(&self->tree->tree, sample.node, self->clock->labels, values, NULL);
}

// Without times of their own, samples share the recording's duration equally.
static double nanos_of_each(const tp_v8_recording *recording, double count)
{
    int64_t duration = recording->has_end ? recording->end_nanos - recording->start_nanos : 0;
    return duration > 0 && count > 0 ? (double)TP_MIN(duration, TP_DOCUMENT_LATEST_TIME) / count : 0;
}

// For a profile that was recorded without its list of samples.
static tp_error *count_hits(counter *self)
{
    const tp_v8_tree *tree = self->tree;
    double total = 0;
    for (size_t i = 0; i < tree->nodes.count; i++)
        total += (double)TP_MAX(tree->nodes.items[i].cost, count_ticks(tree, &tree->nodes.items[i]));
    double nanos_each = nanos_of_each(self->recording, total);
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        tp_v8_node node = tree->nodes.items[i];
        uint32_t counted = 0;
        for (uint32_t j = 0; j < node.line_count; j++) {
            tp_v8_line_ticks line = tree->line_ticks.items[node.first_line + j];
            TP_TRY(count_untimed(self, i, line.line, line.ticks_up_to - counted, nanos_each));
            counted = line.ticks_up_to;
        }
        if (node.cost > counted)
            TP_TRY(count_untimed(self, i, 0, node.cost - counted, nanos_each));
    }
    return NULL;
}

// Reads the next entry of "samples", and of "lines" if it has one more.
static tp_error *read_sample(counter *self, tp_json_reader *samples, tp_json_reader *lines, uint32_t *node,
                             uint32_t *line)
{
    tp_error *error = tp_v8_find_node(self->tree, tp_json_read_number(samples), "samples", node);
    if (error)
        return tp_json_locate(samples, error);
    const tp_v8_node *recorded = &self->tree->nodes.items[*node];
    if (lines->text.size && tp_json_next_item(lines)) {
        *line = tp_document_read_position(lines);
        return NULL;
    }
    lines->text.size = 0;
    *line = recorded->line_count ? deal_line(self->tree, recorded, &self->dealers.items[*node]) : 0;
    return NULL;
}

static tp_error *read_time(counter *self, tp_json_reader *times)
{
    int64_t nanos;
    if (self->recording->is_nested)
        self->now_nanos = 0;
    if (!tp_json_next_item(times))
        return tp_json_locate(times, tp_error_new(TP_ERR_MALFORMED, "there are fewer times than samples"));
    if (!tp_document_read_time(times, TP_MICROSECONDS, &nanos) || !tp_document_add_time(&self->now_nanos, nanos))
        return tp_json_locate(times, tp_error_new(TP_ERR_MALFORMED, "a sample's time is no number, or out of range"));
    return NULL;
}

static size_t count_items(tp_json_reader list)
{
    size_t count = 0;
    for (; tp_json_next_item(&list); count++)
        tp_json_skip(&list);
    return count;
}

static tp_error *count_list(counter *self, tp_v8_sample_lists lists)
{
    const tp_v8_recording *recording = self->recording;
    tp_json_reader samples = tp_document_list_at(&recording->document, lists.samples),
                   times = tp_document_list_at(&recording->document, lists.times),
                   lines = tp_document_list_at(&recording->document, lists.lines);
    bool has_times = has_items(recording, lists.times);
    double nanos_each =
        has_times || recording->lists.count > 1 ? 0 : nanos_of_each(recording, (double)count_items(samples));
    for (uint32_t node = 0, line = 0; tp_json_next_item(&samples);) {
        TP_TRY(read_sample(self, &samples, &lines, &node, &line));
        if (!has_times) {
            TP_TRY(count_untimed(self, node, line, 1, nanos_each));
            continue;
        }
        TP_TRY(read_time(self, &times));
        tp_clocked_sample sample = {.time_nanos = self->now_nanos};
        if (sample.time_nanos < self->from_nanos)
            continue;
        TP_TRY(find_leaf(self, node, line, &sample));
        TP_TRY(tp_sample_clock_add(self->clock, sample));
    }
    TP_TRY(tp_json_reader_check(&samples));
    return tp_json_reader_check(&lines);
}

tp_error *tp_v8_recording_count(tp_v8_recording *recording, int64_t from_nanos, tp_sample_clock *clock)
{
    tp_v8_tree *tree = &recording->tree;
    TP_AUTO_FREE counter self = {
        .recording = recording,
        .tree = tree,
        .clock = clock,
        .idle_name = tp_strings_find(&tree->tree.builder->profile->strings, TP_STR("(idle)")),
        .from_nanos = from_nanos,
        .now_nanos = recording->start_nanos,
    };
    clock->tree = &tree->tree;
    TP_TRY(tp_v8_link_nodes(tree));
    if (!tp_v8_recording_has_samples(recording))
        return count_hits(&self);
    TP_TRY_ALLOC(tp_vec_append(&self.dealers, NULL, tree->nodes.count));
    for (size_t i = 0; i < recording->lists.count; i++)
        TP_TRY(count_list(&self, recording->lists.items[i]));
    // Some writers of the nested layout round the end to whole seconds.
    bool ends_with_samples = recording->has_end && !recording->is_nested;
    return tp_sample_clock_stop(clock, ends_with_samples ? recording->end_nanos : INT64_MIN);
}
