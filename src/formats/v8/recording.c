// SPDX-License-Identifier: Apache-2.0
// recording.c - gives each of V8's samples its time, and the line that it was probably on.
#include "formats/v8/recording.h"

#include "base/sort.h"
#include "formats/json/document.h"

enum { WRAPPERS = 2, BATCH = 32 };

// Deals a node's samples out to its lines. "positionTicks" tells how many each line had but not which, so the n-th
// sample takes tick n * stride, counted round: every tick is taken once, and any stretch of time has its share of each.
typedef struct {
    uint32_t ticks, stride, next;
} line_dealer;

// All that counting a sample needs of its node, so that it waits for memory only once.
typedef struct {
    line_dealer dealer;
    uint32_t line, sample; // the last line that a sample was on, and its sample; TP_NONE before the first
    bool has_lines, is_idle;
} node_state;

typedef struct {
    TP_VEC(node_state) states;
    tp_map samples; // by node and line
    tp_v8_recording *recording;
    tp_v8_tree *tree;
    tp_sample_clock *clock;
    uint32_t labels;
    tp_string_id idle_name;
    int64_t from_nanos, now_nanos;
} counter;

static void free_counter(counter *self)
{
    tp_vec_free(&self->states);
    tp_map_free(&self->samples);
}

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
static tp_error *find_leaf(counter *self, uint32_t node, uint32_t line, uint32_t *found)
{
    tp_call_tree *tree = &self->tree->tree;
    const tp_profile *profile = tree->builder->profile;
    TP_TRY(tp_v8_leaf_node(self->tree, node, found));
    tp_call_node leaf = tree->nodes.items[*found];
    tp_line own = {.function = profile->lines.items[profile->locations.items[leaf.location].first_line].function,
                   .line = line};
    const tp_function *function = &profile->functions.items[own.function];
    self->states.items[node].is_idle = function->name == self->idle_name;
    // V8 gives a built-in function the lines of its caller.
    if (!function->file || line <= function->start_line)
        return NULL;
    uint32_t location;
    TP_TRY(tp_json_frames_location(self->tree->frames, &own, 1, TP_NONE, &location));
    return tp_call_tree_add(tree, leaf.parent, location, found);
}

// Leaves the sample in the node's state.
static tp_error *find_sample(counter *self, uint32_t node, uint32_t line)
{
    node_state *state = &self->states.items[node];
    if (state->sample != TP_NONE) {
        if (state->line == line)
            return NULL;
        TP_TRY_ALLOC(tp_map_put(&self->samples, (uint64_t)node << 32 | state->line, state->sample));
        state->sample = tp_map_get(&self->samples, (uint64_t)node << 32 | line);
    }
    state->line = line;
    if (state->sample != TP_NONE)
        return NULL;
    uint32_t leaf;
    TP_TRY(find_leaf(self, node, line, &leaf));
    return tp_call_tree_sample(&self->tree->tree, leaf, self->labels, &state->sample);
}

static tp_error *count_untimed(counter *self, uint32_t node, uint32_t line, int64_t count, double nanos_each)
{
    TP_TRY(find_sample(self, node, line));
    int64_t *values =
        &self->clock->builder->profile->values.items[(size_t)self->states.items[node].sample * TP_CLOCK_COLUMNS];
    if (__builtin_add_overflow(values[TP_SAMPLES_COLUMN], count, &values[TP_SAMPLES_COLUMN]) ||
        __builtin_add_overflow(values[TP_TIME_COLUMN], (int64_t)((double)count * nanos_each), &values[TP_TIME_COLUMN]))
        return tp_error_new(TP_ERR_LIMIT, "the sum of one stack's samples does not fit in 64 bits");
    return NULL;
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

// Reads the next entries of "samples", and asks for their nodes' states. Without asking, a Chrome trace of 1.5
// million samples takes 6 to 10% longer.
static tp_error *read_nodes(counter *self, tp_json_reader *samples, uint32_t nodes[BATCH], size_t *count)
{
    for (*count = 0; *count < BATCH && tp_json_next_item(samples); ++*count) {
        tp_error *error = tp_v8_find_node(self->tree, tp_json_read_number(samples), "samples", &nodes[*count]);
        if (error)
            return tp_json_locate(samples, error);
        __builtin_prefetch(&self->states.items[nodes[*count]]);
    }
    return NULL;
}

// The next entry of "lines" if it has one more, and else a line of "positionTicks".
static uint32_t next_line(counter *self, tp_json_reader *lines, uint32_t node)
{
    if (lines->text.size && tp_json_next_item(lines))
        return tp_document_read_position(lines);
    lines->text.size = 0;
    node_state *state = &self->states.items[node];
    return state->has_lines ? deal_line(self->tree, &self->tree->nodes.items[node], &state->dealer) : 0;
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

static tp_error *count_timed(counter *self, uint32_t node, uint32_t line, tp_json_reader *times)
{
    TP_TRY(read_time(self, times));
    if (self->now_nanos < self->from_nanos)
        return NULL;
    TP_TRY(find_sample(self, node, line));
    const node_state *state = &self->states.items[node];
    tp_clocked_sample sample = {.time_nanos = self->now_nanos, .sample = state->sample, .is_idle = state->is_idle};
    return tp_sample_clock_add(self->clock, sample);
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
    uint32_t nodes[BATCH];
    for (size_t count = BATCH; count == BATCH;) {
        TP_TRY(read_nodes(self, &samples, nodes, &count));
        for (size_t i = 0; i < count; i++) {
            uint32_t line = next_line(self, &lines, nodes[i]);
            TP_TRY(has_times ? count_timed(self, nodes[i], line, &times)
                             : count_untimed(self, nodes[i], line, 1, nanos_each));
        }
    }
    TP_TRY(tp_json_reader_check(&samples));
    return tp_json_reader_check(&lines);
}

tp_error *tp_v8_recording_count(tp_v8_recording *recording, int64_t from_nanos, uint32_t labels, tp_sample_clock *clock)
{
    tp_v8_tree *tree = &recording->tree;
    TP_CLEANUP(free_counter)
    counter self = {
        .recording = recording,
        .tree = tree,
        .clock = clock,
        .labels = labels,
        .idle_name = tp_strings_find(&tree->tree.builder->profile->strings, TP_STR("(idle)")),
        .from_nanos = from_nanos,
        .now_nanos = recording->start_nanos,
    };
    TP_TRY(tp_v8_link_nodes(tree));
    for (size_t i = 0; i < tree->nodes.count; i++)
        TP_TRY_ALLOC(
            tp_vec_push(&self.states, (node_state){.sample = TP_NONE, .has_lines = tree->nodes.items[i].line_count}));
    if (!tp_v8_recording_has_samples(recording))
        return count_hits(&self);
    for (size_t i = 0; i < recording->lists.count; i++)
        TP_TRY(count_list(&self, recording->lists.items[i]));
    // Some writers of the nested layout round the end to whole seconds.
    bool ends_with_samples = recording->has_end && !recording->is_nested;
    return tp_sample_clock_stop(clock, ends_with_samples ? recording->end_nanos : INT64_MIN);
}
