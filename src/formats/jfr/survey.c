// SPDX-License-Identifier: Apache-2.0
// survey.c - finds a recording's chunks, and in each the kinds of event, the settings and the losses.
#include "formats/jfr/survey.h"

enum { DEFAULT_CPU_INTERVAL = 10000000, DEFAULT_WALL_INTERVAL = 50000000 }; // async-profiler's, for an interval of 0

// async-profiler's settings, as it writes them. The JDK has none of these names.
typedef struct {
    enum { EVENT_OTHER, EVENT_CPU, EVENT_WALL } event;
    bool has_wall;
    int64_t interval, wall;
} settings;

typedef struct {
    tp_jfr_chunk *chunk;
    tp_jfr_survey *survey;
    tp_jfr_chunk_survey current;
    settings settings;
} surveyor;

void tp_jfr_survey_free(tp_jfr_survey *survey)
{
    tp_vec_free(&survey->chunks);
    tp_vec_free(&survey->checkpoints);
    tp_vec_free(&survey->stretches);
}

static void apply_setting(settings *to, tp_str name, tp_str value, bool is_for_samples)
{
    static const char *const cpu_events[] = {"cpu", "itimer", "ctimer", "cpu-clock", NULL};
    int64_t number = 0;
    if (tp_str_is(name, "event")) {
        to->event = tp_str_is(value, "wall") ? EVENT_WALL : tp_str_is_any(value, cpu_events) ? EVENT_CPU : EVENT_OTHER;
    } else if (is_for_samples && tp_str_eat_int(&value, &number) && number >= 0) {
        if (tp_str_is(name, "interval"))
            to->interval = number;
        if (tp_str_is(name, "wall")) {
            to->wall = number;
            to->has_wall = true;
        }
    }
}

static tp_error *read_setting(surveyor *s, const tp_jfr_record *event)
{
    TP_AUTO_BUFFER text = {0};
    tp_jfr_put_text(s->chunk, event, TP_JFR_NAME, &text);
    size_t name_size = text.size;
    tp_jfr_put_text(s->chunk, event, TP_JFR_VALUE, &text);
    TP_TRY(tp_buffer_finish(&text));
    // async-profiler writes its settings only into its first chunk, so they hold until a chunk has its own.
    if (!s->current.has[TP_JFR_SETTING])
        s->settings = (settings){0};
    const tp_jfr_type *subject = tp_jfr_find_type(&s->chunk->metadata, tp_jfr_number(event, TP_JFR_ID));
    apply_setting(&s->settings, tp_str_head(tp_buffer_str(&text), name_size),
                  tp_str_skip(tp_buffer_str(&text), name_size), subject && subject->event == TP_JFR_EXECUTION_SAMPLE);
    return NULL;
}

static tp_jfr_sampling sampling_of(settings given, const bool *has)
{
    // `--wall` without an event leaves the event's name empty.
    bool has_only_wall_samples = has[TP_JFR_WALL_SAMPLE] && !has[TP_JFR_EXECUTION_SAMPLE] && given.event != EVENT_CPU;
    tp_jfr_sampling sampling = {.is_wall_only = given.event == EVENT_WALL || has_only_wall_samples};
    if (given.event == EVENT_CPU)
        sampling.cpu_interval = given.interval ? given.interval : DEFAULT_CPU_INTERVAL;
    if (given.has_wall || given.event == EVENT_WALL) {
        int64_t interval = given.has_wall ? given.wall : given.interval;
        sampling.wall_interval = interval ? interval : DEFAULT_WALL_INTERVAL;
    }
    return sampling;
}

// For the events that tell of the recording and have no cost.
static tp_error *read_fact(surveyor *s, const tp_jfr_type *type, tp_cursor fields)
{
    tp_jfr_record event;
    tp_jfr_read_record(s->chunk, type, &fields, &event);
    if (fields.failed)
        return tp_error_new(TP_ERR_MALFORMED, "an event does not agree with the metadata");
    if (type->event == TP_JFR_SETTING)
        return read_setting(s, &event);
    if (type->event == TP_JFR_JVM_INFORMATION)
        s->current.pid = (int64_t)tp_jfr_number(&event, TP_JFR_ID);
    else if (type->event == TP_JFR_SAMPLES_LOST)
        s->survey->lost_samples += (uint32_t)tp_jfr_number(&event, TP_JFR_AMOUNT);
    else
        s->survey->lost_bytes += tp_jfr_number(&event, TP_JFR_AMOUNT);
    return NULL;
}

// A stretch goes on over a short gap, so that the list stays far smaller than the file.
static tp_error *add_to_stretch(surveyor *s, const uint8_t *start, const uint8_t *end)
{
    enum { LONGEST_GAP = 128 };
    tp_bytes *last = s->current.stretch_count ? &s->survey->stretches.items[s->survey->stretches.count - 1] : NULL;
    if (last && start - (last->data + last->size) <= LONGEST_GAP) {
        last->size = (size_t)(end - last->data);
        return NULL;
    }
    s->current.stretch_count++;
    return tp_vec_push(&s->survey->stretches, (tp_bytes){start, (size_t)(end - start)}) ? NULL : tp_error_nomem();
}

static tp_error *survey_event(surveyor *s, tp_cursor *events)
{
    uint64_t type_id;
    const uint8_t *start = events->pos;
    tp_cursor fields = tp_jfr_next_event(events, &type_id);
    if (events->failed)
        return tp_error_new(TP_ERR_MALFORMED, "an event's size does not fit its chunk");
    if (type_id == TP_JFR_CHECKPOINT_ID) {
        TP_TRY_ALLOC(tp_vec_push(&s->survey->checkpoints, fields));
        s->current.checkpoint_count++;
        return NULL;
    }
    const tp_jfr_type *type = tp_jfr_find_type(&s->chunk->metadata, type_id);
    if (!type || type->event == TP_JFR_OTHER_EVENT)
        return NULL;
    if (type->event >= TP_JFR_SETTING)
        TP_TRY(read_fact(s, type, fields));
    else
        TP_TRY(add_to_stretch(s, start, events->pos));
    s->current.has[type->event] = true;
    return NULL;
}

static tp_error *survey_chunk(surveyor *s, const tp_jfr_header *header)
{
    s->current = (tp_jfr_chunk_survey){.header = *header,
                                       .pid = s->current.pid,
                                       .first_checkpoint = s->survey->checkpoints.count,
                                       .first_stretch = s->survey->stretches.count};
    for (tp_cursor events = tp_jfr_events(s->chunk); tp_cursor_left(&events);) {
        size_t offset = header->offset + header->bytes.size - tp_cursor_left(&events);
        tp_error *error = survey_event(s, &events);
        if (error)
            return tp_error_wrap(error, "offset %zu", offset);
    }
    s->current.sampling = sampling_of(s->settings, s->current.has);
    TP_TRY_ALLOC(tp_vec_push(&s->survey->chunks, s->current));
    return NULL;
}

tp_error *tp_jfr_take_survey(const tp_context *context, tp_bytes input, tp_jfr_chunk *chunk, tp_jfr_survey *out)
{
    surveyor s = {.chunk = chunk, .survey = out};
    for (tp_jfr_header header = {0}; out->sound_size < input.size; out->sound_size += header.bytes.size) {
        // After the last flush of an unfinished chunk come events whose constants were never written.
        tp_str rest = tp_str_skip(tp_bytes_as_str(input), out->sound_size);
        if (header.is_unfinished && !tp_str_starts_with(rest, "FLR"))
            break;
        TP_TRY(tp_check_cancelled(context));
        TP_TRY(tp_error_wrap(tp_jfr_read_header(input, out->sound_size, &header), "offset %zu", out->sound_size));
        out->is_cut_short |= header.is_unfinished || !header.bytes.size;
        if (!header.bytes.size)
            break;
        TP_TRY(tp_jfr_chunk_open(context, chunk, &header));
        TP_TRY(survey_chunk(&s, &header));
    }
    return NULL;
}
