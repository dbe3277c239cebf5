// SPDX-License-Identifier: Apache-2.0
// speedscope.c - reads speedscope's own format: a table of frames, and for each thread a list of weighted stacks or
// of the moments at which frames open and close.
#include "base/sort.h"
#include "formats/json/document.h"
#include "formats/json/measures.h"
#include "formats/json/threads.h"
#include "profile/call_tree.h"

typedef struct {
    const char *name;
    tp_measure measure;
    unsigned decimals;
} unit;

static const unit units[] = {
    {.name = "none", .measure = TP_MEASURE_COUNT},
    {.name = "bytes", .measure = TP_MEASURE_SPACE},
    {.name = "nanoseconds", .measure = TP_MEASURE_TIME},
    {.name = "microseconds", .measure = TP_MEASURE_TIME, .decimals = TP_MICROSECONDS},
    {.name = "milliseconds", .measure = TP_MEASURE_TIME, .decimals = TP_MILLISECONDS},
    {.name = "seconds", .measure = TP_MEASURE_TIME, .decimals = TP_SECONDS},
};

// An entry of "profiles". Its lists are read last, since the frames and the unit may follow them.
typedef struct {
    tp_str name;
    const unit *unit;
    bool is_evented;
    size_t start, end, samples, weights, events; // where the values stand in the document, or 0
} thread_profile;

typedef struct {
    uint32_t frame, node;
} open_frame;

typedef struct {
    tp_builder *into;
    tp_json_reader document;
    tp_json_frames frames;
    tp_u32_vec locations; // for each of the shared frames; TP_NONE for one that is no function
    TP_VEC(thread_profile) profiles;
    uint32_t active_profile;
    bool omits_idle_samples;
    size_t count_digits; // the longest fraction in the profiles without a unit
    tp_measures measures;

    // Of the profile whose lists are being read.
    tp_labelled_thread thread;
    uint32_t column, event_kind; // the kind is TP_NONE if the weights tell no times
    unsigned decimals;
    tp_u32_vec stack;
    TP_VEC(open_frame) open;
    tp_call_tree tree;
} speedscope_reader;

static void free_reader(speedscope_reader *self)
{
    tp_json_frames_free(&self->frames);
    tp_vec_free(&self->locations);
    tp_vec_free(&self->profiles);
    tp_vec_free(&self->stack);
    tp_vec_free(&self->open);
    tp_call_tree_free(&self->tree);
}

static tp_error *read_frame(speedscope_reader *self, tp_json_reader *json)
{
    tp_json_function frame = {0};
    tp_str key;
    for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key);) {
        if (tp_str_is(key, "name"))
            frame.name = tp_json_read_string(json);
        else if (tp_str_is(key, "file"))
            frame.url = tp_json_read_string(json);
        else if (tp_str_is(key, "line"))
            frame.line = tp_document_read_position(json);
        else if (tp_str_is(key, "col"))
            frame.column = tp_document_read_position(json);
        else
            tp_json_skip(json);
    }
    // dotnet-trace and pyinstrument put a function's own time into such a child.
    uint32_t location = TP_NONE;
    if (frame.url.size || !(tp_str_is(frame.name, "CPU_TIME") || tp_str_is(frame.name, "[self]")))
        TP_TRY(tp_json_frames_line(&self->frames, frame, &location));
    return tp_vec_push(&self->locations, location) ? NULL : tp_error_nomem();
}

static tp_error *read_shared(speedscope_reader *self, tp_json_reader *json)
{
    tp_str key;
    for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key);) {
        if (!tp_str_is(key, "frames"))
            tp_json_skip(json);
        else if (tp_json_enter(json, '['))
            while (tp_json_next_item(json))
                TP_TRY(read_frame(self, json));
    }
    return NULL;
}

// The most digits that any number in the text has after its point, up to the last one that is not 0.
static size_t longest_fraction(tp_str text)
{
    size_t longest = tp_str_contains(text, "e-") || tp_str_contains(text, "E-") ? SIZE_MAX : 0;
    for (tp_str before; tp_str_cut(text, ".", &before, &text);)
        for (size_t i = 0; i < text.size && tp_is_digit(text.data[i]); i++)
            longest = text.data[i] == '0' ? longest : TP_MAX(longest, i + 1);
    return longest;
}

static tp_error *read_profile_members(speedscope_reader *self, tp_json_reader *json)
{
    thread_profile profile = {0};
    tp_str key, type = TP_STR(""), unit_name = TP_STR("none"), numbers = TP_STR("");
    for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key);) {
        tp_json_reader value = tp_json_defer(json);
        if (tp_str_is(key, "type"))
            type = tp_json_read_string(&value);
        else if (tp_str_is(key, "name"))
            profile.name = tp_json_read_string(&value);
        else if (tp_str_is(key, "unit"))
            unit_name = tp_json_read_string(&value);
        else if (tp_str_is(key, "startValue"))
            profile.start = value.at;
        else if (tp_str_is(key, "endValue"))
            profile.end = value.at;
        else if (tp_str_is(key, "samples"))
            profile.samples = value.at;
        else if (tp_str_is(key, "weights") || tp_str_is(key, "events")) {
            *(key.data[0] == 'w' ? &profile.weights : &profile.events) = value.at;
            numbers = tp_str_skip(tp_str_head(json->text, json->at), value.at);
        }
    }
    profile.is_evented = tp_str_is(type, "evented");
    if (!profile.is_evented && !tp_str_is(type, "sampled"))
        return tp_error_new(TP_ERR_MALFORMED, "a profile has the type \"%.*s\", not \"sampled\" or \"evented\"",
                            TP_STR_ARGS(tp_str_head(type, 40)));
    for (size_t i = 0; i < TP_COUNT_OF(units); i++)
        profile.unit = tp_str_is(unit_name, units[i].name) ? &units[i] : profile.unit;
    if (!profile.unit)
        return tp_error_new(TP_ERR_MALFORMED, "a profile has the unknown unit \"%.*s\"",
                            TP_STR_ARGS(tp_str_head(unit_name, 40)));
    if (profile.unit->measure == TP_MEASURE_COUNT) {
        size_t digits = longest_fraction(numbers);
        self->count_digits = TP_MAX(self->count_digits, digits);
    }
    self->measures.is_used[profile.unit->measure] = true;
    return tp_vec_push(&self->profiles, profile) ? NULL : tp_error_nomem();
}

static tp_error *read_members(speedscope_reader *self, tp_json_reader *json)
{
    static const char *const omitters[] = {"py-spy", "rbspy", NULL};
    tp_str key;
    for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key);) {
        if (tp_str_is(key, "shared"))
            TP_TRY(read_shared(self, json));
        else if (tp_str_is(key, "activeProfileIndex"))
            self->active_profile = tp_document_read_index(json);
        else if (tp_str_is(key, "exporter"))
            self->omits_idle_samples = tp_str_starts_with_any(tp_json_read_string(json), omitters);
        else if (!tp_str_is(key, "profiles"))
            tp_json_skip(json);
        else if (tp_json_enter(json, '['))
            while (tp_json_next_item(json))
                TP_TRY(read_profile_members(self, json));
    }
    return NULL;
}

static tp_error *check_frame(const speedscope_reader *self, uint32_t frame)
{
    if (frame < self->locations.count)
        return NULL;
    return tp_error_new(TP_ERR_MALFORMED, "a stack names a frame that is not among the %zu shared frames",
                        self->locations.count);
}

static tp_error *add_event(speedscope_reader *self, uint32_t sample, int64_t start, int64_t weight)
{
    tp_event event = {
        .time_nanos = start, .value = weight, .sample = sample, .thread = self->thread.index, .kind = self->event_kind};
    return self->event_kind == TP_NONE ? NULL : tp_builder_add_event(self->into, event);
}

static tp_error *read_stack(speedscope_reader *self, tp_json_reader *json)
{
    tp_u32_vec *stack = &self->stack;
    stack->count = 0;
    if (!tp_json_enter(json, '['))
        return tp_error_new(TP_ERR_MALFORMED, "a sample is not a list of frames");
    while (tp_json_next_item(json)) {
        uint32_t frame = tp_document_read_index(json);
        TP_TRY(check_frame(self, frame));
        if (self->locations.items[frame] != TP_NONE)
            TP_TRY_ALLOC(tp_vec_push(stack, self->locations.items[frame]));
    }
    for (size_t low = 0, high = stack->count; low + 1 < high; low++, high--) {
        uint32_t root = stack->items[low];
        stack->items[low] = stack->items[high - 1];
        stack->items[high - 1] = root;
    }
    return NULL;
}

static tp_error *read_weight(const speedscope_reader *self, tp_json_reader *weights, int64_t *weight)
{
    if (!tp_json_next_item(weights))
        return tp_error_new(TP_ERR_MALFORMED, "there are fewer weights than samples");
    if (!tp_document_read_time(weights, self->decimals, weight) || *weight < 0)
        return tp_error_new(TP_ERR_MALFORMED, "a weight is no number, negative, or out of range");
    return NULL;
}

// An empty stack is a gap between samples.
static tp_error *read_samples(speedscope_reader *self, tp_json_reader *samples, tp_json_reader *weights, int64_t now)
{
    for (size_t count = 0; tp_json_next_item(samples); count++) {
        int64_t values[TP_MEASURES] = {0}, *weight = &values[self->column], start = now;
        if (count % 4096 == 0)
            TP_TRY(tp_check_cancelled(samples->context));
        TP_TRY(read_stack(self, samples));
        TP_TRY(read_weight(self, weights, weight));
        if (!tp_document_add_time(&now, *weight))
            return tp_error_new(TP_ERR_MALFORMED, "the sum of the weights is out of range");
        if (!self->stack.count || !*weight)
            continue;
        uint32_t index;
        tp_new_sample sample = {
            .stack = self->stack.items, .depth = self->stack.count, .labels = self->thread.label_set, .values = values};
        TP_TRY(tp_builder_sum_sample(self->into, sample, &index));
        TP_TRY(add_event(self, index, start, *weight));
    }
    return tp_json_next_item(weights) ? tp_error_new(TP_ERR_MALFORMED, "there are more weights than samples") : NULL;
}

typedef struct {
    bool opens;
    uint32_t frame;
    int64_t at;
} frame_event;

static tp_error *read_frame_event(const speedscope_reader *self, tp_json_reader *json, frame_event *event)
{
    tp_str key, type = TP_STR("");
    bool has_time = false;
    event->frame = TP_NONE;
    for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key);) {
        if (tp_str_is(key, "type"))
            type = tp_json_read_string(json);
        else if (tp_str_is(key, "frame"))
            event->frame = tp_document_read_index(json);
        else if (tp_str_is(key, "at"))
            has_time = tp_document_read_time(json, self->decimals, &event->at);
        else
            tp_json_skip(json);
    }
    event->opens = tp_str_is(type, "O");
    if (!has_time || !(event->opens || tp_str_is(type, "C")))
        return tp_error_new(TP_ERR_MALFORMED, "an event needs the type \"O\" or \"C\", and a number in \"at\"");
    return check_frame(self, event->frame);
}

static tp_error *count_stretch(speedscope_reader *self, uint32_t node, int64_t start, int64_t end)
{
    int64_t values[TP_MEASURES] = {0};
    uint32_t sample;
    values[self->column] = end - start;
    TP_TRY(tp_call_tree_sum(&self->tree, node, self->thread.label_set, values, &sample));
    return add_event(self, sample, start, end - start);
}

static tp_error *read_events(speedscope_reader *self, tp_json_reader *json)
{
    for (int64_t now = INT64_MIN; tp_json_next_item(json);) {
        frame_event event = {0};
        TP_TRY(read_frame_event(self, json, &event));
        if (event.at < now)
            return tp_error_new(TP_ERR_MALFORMED, "an event is earlier than the one before it");
        open_frame top = self->open.count ? self->open.items[self->open.count - 1] : (open_frame){TP_NONE, TP_NONE};
        if (self->open.count && event.at > now)
            TP_TRY(count_stretch(self, top.node, now, event.at));
        now = event.at;
        if (event.opens) {
            TP_TRY(tp_call_tree_child(&self->tree, top.node, self->locations.items[event.frame], &top.node));
            TP_TRY_ALLOC(tp_vec_push(&self->open, (open_frame){event.frame, top.node}));
        } else if (event.frame == top.frame) {
            self->open.count--;
        } else {
            return tp_error_new(TP_ERR_MALFORMED, "an event closes frame %u, which is not the innermost open one",
                                event.frame);
        }
    }
    if (self->open.count)
        return tp_error_new(TP_ERR_MALFORMED, "frame %u is never closed, so the profile is cut short",
                            self->open.items[self->open.count - 1].frame);
    return NULL;
}

// py-spy names a profile `Thread 12 "name"` or `Process 11 Thread 12 "name"`, and dotnet-trace `Thread (12)`.
static tp_json_id id_after(tp_str name, const char *word)
{
    tp_json_id id = {0};
    tp_str before, rest;
    if (!tp_str_cut(name, word, &before, &rest))
        return id;
    tp_str_eat(&rest, "(");
    id.has_number = tp_str_eat_int(&rest, &id.number) && (!rest.size || tp_is_one_of(rest.data[0], " )"));
    return id.has_number ? id : (tp_json_id){0};
}

static tp_error *start_profile(speedscope_reader *self, const thread_profile *profile)
{
    tp_json_thread thread = {
        .pid = id_after(profile->name, "Process "), .tid = id_after(profile->name, "Thread "), .name = profile->name};
    tp_measure measure = profile->unit->measure;
    TP_TRY(tp_json_add_thread(&self->frames, thread, &self->thread));
    self->column = self->measures.columns[measure];
    self->decimals = profile->unit->decimals;
    if (measure == TP_MEASURE_COUNT && self->count_digits)
        self->decimals = self->count_digits <= 3 ? 3 : 6;
    self->event_kind = TP_NONE;
    if (measure != TP_MEASURE_TIME || self->omits_idle_samples)
        return NULL;
    tp_event_kind kind = {.value_column = self->column, .sum_column = TP_NONE, .count_column = TP_NONE, .lasts = true};
    return tp_builder_event_kind(self->into, kind, &self->event_kind);
}

static int64_t value_at(const speedscope_reader *self, size_t offset)
{
    tp_json_reader json = tp_document_at(&self->document, offset);
    int64_t value = 0;
    return offset && tp_document_read_time(&json, self->decimals, &value) ? value : 0;
}

static tp_error *read_lists(speedscope_reader *self, const thread_profile *profile)
{
    TP_TRY(start_profile(self, profile));
    int64_t start = value_at(self, profile->start), *duration = &self->into->profile->duration_nanos;
    if (self->event_kind != TP_NONE)
        *duration = TP_MAX(*duration, value_at(self, profile->end) - start);
    tp_json_reader list =
        tp_document_list_at(&self->document, profile->is_evented ? profile->events : profile->samples);
    if (profile->is_evented)
        return tp_json_locate(&list, read_events(self, &list));
    tp_json_reader weights = tp_document_list_at(&self->document, profile->weights);
    tp_error *error = read_samples(self, &list, &weights, start);
    return tp_json_locate(weights.state == TP_JSON_SOUND ? &list : &weights, error);
}

static tp_error *read_speedscope(const tp_read_context *reader, tp_bytes input, tp_builder *into)
{
    TP_CLEANUP(free_reader)
    speedscope_reader self = {
        .into = into, .document = tp_document_open(reader, input), .frames.builder = into, .tree.builder = into};
    TP_TRY(tp_json_locate(&self.document, read_members(&self, &self.document)));
    TP_TRY(tp_document_close(reader, &self.document));
    if (!self.profiles.count)
        return tp_error_new(TP_ERR_MALFORMED, "this speedscope file has no entry in \"profiles\"");

    size_t active = self.active_profile < self.profiles.count ? self.active_profile : 0;
    self.measures.shown = self.profiles.items[active].unit->measure;
    self.measures.count_unit = !self.count_digits ? "count" : self.count_digits <= 3 ? "millicount" : "microcount";
    TP_TRY(tp_measures_add_types(&self.measures, into));
    for (size_t i = 0; i < self.profiles.count; i++)
        TP_TRY(read_lists(&self, &self.profiles.items[i]));
    return tp_name_anonymous_functions(into->profile);
}

static tp_match sniff(tp_bytes input)
{
    return tp_document_sniff(input, TP_DOCUMENT_SPEEDSCOPE);
}

const tp_format tp_format_speedscope = {.name = "speedscope", .is_text = true, .sniff = sniff, .read = read_speedscope};
