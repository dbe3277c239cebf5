// SPDX-License-Identifier: Apache-2.0
// jfr.c - reads Java Flight Recorder files, from the JDK and from async-profiler: sums the events into samples.
// Of all else that a recording holds, such as the environment and the system properties, nothing is copied.
#include <inttypes.h>

#include "base/sort.h"
#include "formats/format.h"
#include "formats/jfr/backlog.h"
#include "formats/jfr/constants.h"
#include "formats/jfr/survey.h"
#include "profile/expansion.h"
#include "profile/overloads.h"

typedef enum { SAMPLES, CPU, WALL, ALLOC_SPACE, DELAY, LIVE_SAMPLES, MALLOC_SPACE, MEASURE_COUNT } measure;

static const struct {
    const char *type, *unit;
} sample_types[MEASURE_COUNT] = {
    [SAMPLES] = {"samples", "count"},           [CPU] = {"cpu", "nanoseconds"},
    [WALL] = {"wall", "nanoseconds"},           [ALLOC_SPACE] = {"alloc_space", "bytes"},
    [DELAY] = {"delay", "nanoseconds"},         [LIVE_SAMPLES] = {"live_samples", "count"},
    [MALLOC_SPACE] = {"malloc_space", "bytes"},
};

enum { MISLEADING_TRUNCATION = 20 }; // one stack in so many

// What an event's thread was doing, as async-profiler tells it for samples of the wall clock.
typedef enum { STATE_UNTOLD, STATE_RUNNING, STATE_SLEEPING } thread_state;

// Events that agree in all of this count toward the same sample.
typedef struct {
    uint64_t stack, thread, class, state, event;
} event_key;

typedef struct {
    event_key key;
    uint32_t sample, thread;
    thread_state state;
    bool is_truncated;
} event_group;

typedef struct {
    const tp_read_context *input;
    tp_builder *into;
    tp_jfr_chunk chunk;
    tp_jfr_survey survey;
    const tp_jfr_chunk_survey *current;
    tp_jfr_resolver resolver;
    TP_VEC(event_group) groups; // of the current chunk
    tp_index group_index;
    uint32_t columns[MEASURE_COUNT];                         // TP_NONE for what was not recorded
    uint32_t kinds[MEASURE_COUNT][TP_ACTIVITY_OTHER + 1][2]; // plus one; last by whether a sample is counted too
    uint64_t stack_count, truncated_count;
    tp_jfr_backlog backlog;
} jfr_reader;

static void jfr_reader_free(jfr_reader *reader)
{
    tp_jfr_chunk_free(&reader->chunk);
    tp_jfr_survey_free(&reader->survey);
    tp_jfr_resolver_free(&reader->resolver);
    tp_vec_free(&reader->groups);
    tp_index_free(&reader->group_index);
    tp_jfr_backlog_free(&reader->backlog);
}

static tp_error *add_sample_types(jfr_reader *reader)
{
    // The first three are always there, so that any two recordings can be merged and compared.
    bool recorded[MEASURE_COUNT] = {[SAMPLES] = true, [ALLOC_SPACE] = true, [DELAY] = true};
    for (size_t i = 0; i < reader->survey.chunks.count; i++) {
        const tp_jfr_chunk_survey *chunk = &reader->survey.chunks.items[i];
        recorded[CPU] |= chunk->sampling.cpu_interval || chunk->has[TP_JFR_CPU_TIME_SAMPLE];
        recorded[WALL] |= chunk->sampling.wall_interval != 0;
        recorded[LIVE_SAMPLES] |= chunk->has[TP_JFR_LIVE_OBJECT];
        recorded[MALLOC_SPACE] |= chunk->has[TP_JFR_MALLOC];
    }
    for (measure m = 0; m < MEASURE_COUNT; m++) {
        reader->columns[m] = recorded[m] ? (uint32_t)reader->into->profile->sample_types.count : TP_NONE;
        if (recorded[m])
            TP_TRY(tp_builder_add_sample_type(reader->into, sample_types[m].type, sample_types[m].unit));
    }
    reader->into->profile->period = 1;
    return tp_builder_value_type(reader->into, "samples", "count", &reader->into->profile->period_type);
}

typedef struct {
    tp_label items[3];
    size_t count;
} label_list;

static tp_error *add_label(tp_builder *into, label_list *labels, const char *key, tp_string_id text)
{
    if (!text)
        return NULL;
    tp_label *label = &labels->items[labels->count++];
    label->text = text;
    return tp_builder_string(into, tp_str_of(key), &label->key);
}

static tp_error *read_state(jfr_reader *reader, const tp_jfr_record *event, thread_state *state)
{
    *state = STATE_UNTOLD;
    if (!reader->current->sampling.wall_interval)
        return NULL;
    TP_AUTO_BUFFER name = {0};
    tp_jfr_put_text(&reader->chunk, event, TP_JFR_STATE, &name);
    if (name.size && !tp_str_is(tp_buffer_str(&name), "STATE_DEFAULT"))
        *state = tp_str_is(tp_buffer_str(&name), "STATE_RUNNABLE") ? STATE_RUNNING : STATE_SLEEPING;
    return tp_buffer_finish(&name);
}

static tp_error *find_labels(jfr_reader *reader, const tp_jfr_record *event, event_group *group, uint32_t *set)
{
    static const char *const waits[TP_JFR_EVENT_COUNT] = {
        [TP_JFR_MONITOR_ENTER] = "monitor", [TP_JFR_PARK] = "park", [TP_JFR_NATIVE_LOCK] = "native_lock"};
    static const char *const states[] = {[STATE_RUNNING] = "running", [STATE_SLEEPING] = "sleeping"};
    label_list labels = {0};
    tp_jfr_thread thread;
    tp_string_id class, detail;
    TP_TRY(tp_jfr_resolve_thread(&reader->resolver, event, reader->current->pid, &thread));
    TP_TRY(tp_jfr_resolve_class(&reader->resolver, event, &class));
    TP_TRY(read_state(reader, event, &group->state));
    const char *wait = waits[event->type->event];
    TP_TRY(tp_builder_string(reader->into, tp_str_of(wait ? wait : states[group->state]), &detail));
    TP_TRY(add_label(reader->into, &labels, "thread", thread.name));
    TP_TRY(add_label(reader->into, &labels, "class", class));
    TP_TRY(add_label(reader->into, &labels, wait ? "wait" : "state", detail));
    group->thread = thread.index;
    return tp_builder_label_set(reader->into, labels.items, labels.count, set);
}

static tp_error *add_group(jfr_reader *reader, const tp_jfr_record *event, event_key key, uint64_t hash)
{
    static const int64_t zeros[MEASURE_COUNT];
    const tp_context *context = reader->input->context;
    event_group group = {.key = key};
    tp_new_sample sample = {.values = zeros};
    tp_jfr_stack stack;
    TP_TRY(tp_check_cancelled(context));
    TP_TRY(find_labels(reader, event, &group, &sample.labels));
    TP_TRY(tp_jfr_resolve_stack(&reader->resolver, event, &stack));
    reader->chunk.decoded += stack.depth * sizeof(uint32_t);
    TP_TRY(tp_check_expansion_in_memory(context, reader->into->profile, reader->chunk.decoded));
    sample.stack = stack.depth ? reader->resolver.locations.items + stack.first : NULL;
    sample.depth = stack.depth;
    group.is_truncated = stack.is_truncated;
    TP_TRY(tp_builder_sum_sample(reader->into, sample, &group.sample));
    TP_TRY_ALLOC(tp_index_add(&reader->group_index, hash, (uint32_t)reader->groups.count));
    TP_TRY_ALLOC(tp_vec_push(&reader->groups, group));
    return NULL;
}

static tp_error *find_group(jfr_reader *reader, const tp_jfr_record *event, event_group *out)
{
    event_key key = {.stack = tp_jfr_number(event, TP_JFR_STACK),
                     .thread = tp_jfr_number(event, TP_JFR_THREAD),
                     .class = tp_jfr_number(event, TP_JFR_CLASS),
                     .state = tp_jfr_number(event, TP_JFR_STATE),
                     .event = event->type->event};
    uint64_t hash = tp_hash_mix(tp_hash_mix(tp_hash_mix(key.event << 56, key.stack), key.thread),
                                tp_hash_mix(key.state << 56, key.class));
    tp_probe probe = tp_index_probe(&reader->group_index, hash);
    uint32_t at = tp_probe_next(&probe);
    while (at != TP_NONE && memcmp(&reader->groups.items[at].key, &key, sizeof key) != 0)
        at = tp_probe_next(&probe);
    if (at == TP_NONE) {
        at = (uint32_t)reader->groups.count;
        TP_TRY(add_group(reader, event, key, hash));
    }
    *out = reader->groups.items[at];
    return NULL;
}

// What an event adds to its sample.
typedef struct {
    measure measure;
    uint64_t value;
    tp_activity activity;
    bool is_sample; // `samples` gains 1 as well
} cost;

static tp_error *add_to_column(jfr_reader *reader, uint32_t sample, measure m, uint64_t value)
{
    tp_profile *profile = reader->into->profile;
    int64_t *sum = &profile->values.items[sample * profile->sample_types.count + reader->columns[m]];
    if (__builtin_add_overflow(*sum, value, sum))
        return tp_error_new(TP_ERR_LIMIT, "the sum of one stack's %s does not fit in 64 bits", sample_types[m].type);
    return NULL;
}

static tp_error *charge(jfr_reader *reader, tp_event at, cost paid)
{
    uint32_t *kind_plus_one = &reader->kinds[paid.measure][paid.activity][paid.is_sample];
    if (!*kind_plus_one) {
        tp_event_kind kind = {.value_column = reader->columns[paid.measure],
                              .sum_column = TP_NONE,
                              .count_column = paid.is_sample ? reader->columns[SAMPLES] : TP_NONE,
                              .activity = paid.activity,
                              .lasts = paid.measure == DELAY || paid.measure == WALL};
        TP_TRY(tp_builder_event_kind(reader->into, kind, kind_plus_one));
        ++*kind_plus_one;
    }
    TP_TRY(add_to_column(reader, at.sample, paid.measure, paid.value));
    if (paid.is_sample)
        TP_TRY(add_to_column(reader, at.sample, SAMPLES, 1));
    at.kind = *kind_plus_one - 1;
    at.value = (int64_t)paid.value;
    return tp_builder_add_event(reader->into, at);
}

// Beside samples of CPU time, those of the wall clock stay out of `samples`, so that it counts one thing.
static tp_error *charge_wall_samples(jfr_reader *reader, tp_event at, thread_state state, uint32_t count)
{
    tp_jfr_sampling sampling = reader->current->sampling;
    cost wall = {.measure = WALL, .activity = state == STATE_SLEEPING ? TP_ACTIVITY_BLOCKED : TP_ACTIVITY_RUNNING};
    if (sampling.is_wall_only)
        TP_TRY(charge(reader, at, (cost){.measure = SAMPLES, .value = count, .activity = wall.activity}));
    if (__builtin_mul_overflow(sampling.wall_interval, count, &wall.value))
        return tp_error_new(TP_ERR_LIMIT, "a sample's time does not fit in 64 bits");
    return sampling.wall_interval ? charge(reader, at, wall) : NULL;
}

static tp_error *charge_execution_sample(jfr_reader *reader, tp_event at, thread_state state)
{
    tp_jfr_sampling sampling = reader->current->sampling;
    if (sampling.is_wall_only || state != STATE_UNTOLD)
        return charge_wall_samples(reader, at, state, 1);
    // The JDK samples only a few threads in each period, so its samples stand for no known time.
    if (!sampling.cpu_interval)
        return charge(reader, at, (cost){.measure = SAMPLES, .value = 1});
    return charge(reader, at, (cost){.measure = CPU, .value = (uint64_t)sampling.cpu_interval, .is_sample = true});
}

static tp_error *charge_allocation(jfr_reader *reader, tp_event at)
{
    return charge(reader, at,
                  (cost){.measure = ALLOC_SPACE, .value = (uint64_t)at.value, .activity = TP_ACTIVITY_OTHER});
}

static tp_error *offer_allocation_sample(jfr_reader *reader, tp_event at)
{
    bool is_due = true;
    if (tp_jfr_may_have_backlog(&reader->survey.chunks.items[0].header))
        TP_TRY(tp_jfr_backlog_offer(&reader->backlog, &at, &is_due));
    return is_due ? charge_allocation(reader, at) : NULL;
}

// Neither the stack nor the class of such a sample says anything of its bytes.
static tp_error *find_backlog_sample(jfr_reader *reader, tp_event at, uint32_t *index)
{
    static const int64_t zeros[MEASURE_COUNT];
    uint32_t location;
    label_list labels = {0};
    tp_new_sample sample = {.stack = &location, .depth = 1, .values = zeros};
    TP_TRY(
        tp_named_frames_verbatim(&reader->resolver.frames, TP_STR("[before the recording]"), TP_STR(""), 0, &location));
    if (at.thread != TP_NONE)
        TP_TRY(add_label(reader->into, &labels, "thread", reader->into->profile->threads.items[at.thread].name));
    TP_TRY(tp_builder_label_set(reader->into, labels.items, labels.count, &sample.labels));
    return tp_builder_sum_sample(reader->into, sample, index);
}

static tp_error *charge_first_allocations(jfr_reader *reader)
{
    for (size_t i = 0; i < reader->backlog.firsts.count; i++) {
        tp_event first = reader->backlog.firsts.items[i];
        uint32_t sample = first.sample;
        if (tp_jfr_is_backlog(&reader->backlog, &first))
            TP_TRY(find_backlog_sample(reader, first, &sample));
        first.sample = sample;
        TP_TRY(charge_allocation(reader, first));
    }
    return NULL;
}

static tp_error *count_event(jfr_reader *reader, const tp_jfr_record *event)
{
    event_group group;
    TP_TRY(find_group(reader, event, &group));
    reader->stack_count++;
    reader->truncated_count += group.is_truncated;
    tp_event at = {
        .time_nanos = tp_jfr_start_nanos(&reader->chunk, event), .sample = group.sample, .thread = group.thread};
    uint64_t amount = tp_jfr_number(event, TP_JFR_AMOUNT), tlab_size = tp_jfr_number(event, TP_JFR_TLAB_SIZE);
    uint64_t duration = (uint64_t)tp_jfr_duration_nanos(&reader->chunk, event);
    cost paid = {.activity = TP_ACTIVITY_OTHER};
    switch (event->type->event) {
    case TP_JFR_EXECUTION_SAMPLE:
        return charge_execution_sample(reader, at, group.state);
    case TP_JFR_WALL_SAMPLE:
        return charge_wall_samples(reader, at, group.state, (uint32_t)amount);
    case TP_JFR_CPU_TIME_SAMPLE:
        paid = (cost){.measure = CPU, .value = duration, .is_sample = !reader->current->has[TP_JFR_EXECUTION_SAMPLE]};
        break;
    case TP_JFR_ALLOCATION_SAMPLE:
        at.value = TP_MAX((int64_t)amount, 0);
        return offer_allocation_sample(reader, at);
    case TP_JFR_TLAB_ALLOCATION:
        // The object that needed a new buffer stands for all of that buffer.
        paid.measure = ALLOC_SPACE;
        paid.value = tlab_size ? tlab_size : (uint64_t)TP_MAX((int64_t)amount, 0);
        break;
    case TP_JFR_LIVE_OBJECT:
        paid.measure = LIVE_SAMPLES;
        paid.value = 1;
        break;
    case TP_JFR_MALLOC:
        paid.measure = MALLOC_SPACE;
        paid.value = amount;
        break;
    default:
        paid = (cost){.measure = DELAY, .value = duration, .activity = TP_ACTIVITY_BLOCKED};
    }
    return charge(reader, at, paid);
}

static bool is_counted(const jfr_reader *reader, tp_jfr_event event)
{
    // Both kinds of allocation event estimate all the bytes, so adding them would count each byte twice.
    if (event == TP_JFR_TLAB_ALLOCATION)
        return !reader->current->has[TP_JFR_ALLOCATION_SAMPLE];
    return event != TP_JFR_OTHER_EVENT && event < TP_JFR_SETTING;
}

static tp_error *read_event(jfr_reader *reader, tp_cursor *events)
{
    uint64_t type_id;
    tp_cursor fields = tp_jfr_next_event(events, &type_id);
    const tp_jfr_type *type =
        type_id > TP_JFR_CHECKPOINT_ID ? tp_jfr_find_type(&reader->chunk.metadata, type_id) : NULL;
    if (!type || !is_counted(reader, type->event))
        return NULL;
    tp_jfr_record event;
    tp_jfr_read_record(&reader->chunk, type, &fields, &event);
    if (fields.failed)
        return tp_error_new(TP_ERR_MALFORMED, "an event does not agree with the metadata");
    return count_event(reader, &event);
}

static tp_error *read_chunk(jfr_reader *reader, tp_bytes input, const tp_jfr_chunk_survey *surveyed)
{
    reader->current = surveyed;
    reader->groups.count = 0;
    tp_index_free(&reader->group_index);
    tp_jfr_resolver_reset(&reader->resolver);
    TP_TRY(tp_jfr_chunk_open(reader->input->context, &reader->chunk, &surveyed->header));
    for (size_t i = 0; i < surveyed->checkpoint_count; i++) {
        tp_cursor checkpoint = reader->survey.checkpoints.items[surveyed->first_checkpoint + i];
        TP_TRY(tp_error_wrap(tp_jfr_add_constants(&reader->chunk, checkpoint), "offset %zu",
                             (size_t)(checkpoint.pos - input.data)));
    }
    for (size_t i = 0; i < surveyed->stretch_count; i++) {
        tp_cursor events = tp_cursor_of(reader->survey.stretches.items[surveyed->first_stretch + i], true);
        while (tp_cursor_left(&events)) {
            size_t offset = (size_t)(events.pos - input.data);
            tp_error *error = read_event(reader, &events);
            if (error)
                return tp_error_wrap(error, "offset %zu", offset);
        }
    }
    if (reader->input->blob)
        tp_blob_drop_pages(reader->input->blob, surveyed->header.bytes);
    return NULL;
}

// The default is `samples`, or in a recording without any, the first sample type that has a value.
static void choose_default_type(tp_profile *profile)
{
    size_t columns = profile->sample_types.count, first = columns;
    for (size_t i = 0; i < profile->values.count && first; i++)
        if (profile->values.items[i])
            first = TP_MIN(first, i % columns);
    profile->default_sample_type = profile->sample_types.items[first < columns ? first : 0].type;
}

static tp_error *describe_input(jfr_reader *reader)
{
    tp_profile *profile = reader->into->profile;
    int64_t start = INT64_MAX, end = 0;
    for (size_t i = 0; i < reader->survey.chunks.count; i++) {
        const tp_jfr_header *header = &reader->survey.chunks.items[i].header;
        start = TP_MIN(start, header->start_nanos);
        end = TP_MAX(end, header->start_nanos + header->duration_nanos);
    }
    profile->time_nanos = start;
    profile->duration_nanos = end - start;
    tp_input *input = tp_builder_input(reader->into);
    input->is_cut_short = reader->survey.is_cut_short;
    input->lost_samples = reader->survey.lost_samples;
    TP_TRY(tp_builder_string(reader->into, TP_STR(TP_WALL_CLOCK), &input->clock));
    if (reader->truncated_count <= reader->stack_count / MISLEADING_TRUNCATION)
        return NULL;
    input->stack_count = reader->stack_count;
    input->broken_stack_count = reader->truncated_count;
    return tp_builder_string(reader->into, TP_STR("start Java with -XX:FlightRecorderOptions:stackdepth=1024"),
                             &input->broken_stack_remedy);
}

static tp_error *warn_of_losses(const jfr_reader *reader)
{
    const tp_context *context = reader->input->context;
    const char *name = reader->input->name;
    const tp_jfr_survey *survey = &reader->survey;
    if (survey->is_cut_short)
        TP_TRY(tp_warn_or_fail(context,
                               "%s: the recording is cut short (truncated) or unfinished: it is read up to offset %zu",
                               name, survey->sound_size));
    if (survey->lost_bytes)
        TP_TRY(tp_warn_or_fail(context,
                               "%s: the JVM lost %" PRIu64 " bytes of events: record with a greater "
                               "-XX:FlightRecorderOptions:memorysize",
                               name, survey->lost_bytes));
    if (survey->lost_samples)
        TP_TRY(
            tp_warn_or_fail(context, "%s: the JVM lost %" PRIu64 " samples of CPU time", name, survey->lost_samples));
    if (!reader->stack_count)
        tp_warn(context, "%s: the recording has no samples, allocations or waits: record with settings=profile", name);
    return NULL;
}

static tp_error *read_jfr(const tp_read_context *input, tp_bytes bytes, tp_builder *into)
{
    TP_CLEANUP(jfr_reader_free) jfr_reader reader = {.input = input, .into = into, .resolver.frames.into = into};
    reader.resolver.chunk = &reader.chunk;
    TP_TRY(tp_jfr_take_survey(input->context, bytes, &reader.chunk, &reader.survey));
    if (!reader.survey.chunks.count)
        return tp_error_new(TP_ERR_MALFORMED,
                            "offset %zu: the JFR recording is cut short (truncated) within its first "
                            "chunk: stop or dump the recording, and copy all of the file",
                            bytes.size);
    TP_TRY(add_sample_types(&reader));
    for (size_t i = 0; i < reader.survey.chunks.count; i++)
        TP_TRY(read_chunk(&reader, bytes, &reader.survey.chunks.items[i]));
    TP_TRY(charge_first_allocations(&reader));
    TP_TRY(tp_name_overloads(into->profile));
    choose_default_type(into->profile);
    TP_TRY(describe_input(&reader));
    return warn_of_losses(&reader);
}

static tp_match sniff_jfr(tp_bytes input)
{
    return input.size >= 4 && memcmp(input.data, "FLR", 4) == 0 ? TP_MATCH_SURE : TP_MATCH_NONE;
}

const tp_format tp_format_jfr = {.name = "jfr", .sniff = sniff_jfr, .read = read_jfr};
