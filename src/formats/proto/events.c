// SPDX-License-Identifier: Apache-2.0
// events.c - writes and reads the field with an input's facts, threads and events.
// Events are stored as columns of varints, and times and values as differences, which gzip then shrinks well.
#include "formats/proto/events.h"

#include <inttypes.h>

#include "base/sort.h"
#include "formats/proto/encode.h"
#include "profile/expansion.h"

enum { VERSION = 1 };

enum { FIELD_VERSION = 1, FIELD_SAMPLE_COUNT, FIELD_INPUT, FIELD_THREAD, FIELD_KIND, FIELD_FIRST_COLUMN };
enum { COLUMN_KIND, COLUMN_TIME, COLUMN_VALUE, COLUMN_SAMPLE, COLUMN_THREAD, COLUMN_COUNT };

// In each of these, a member is the field whose number is its position, from 1.
typedef struct {
    uint64_t clock, first_event_nanos, last_event_nanos, process, state_number, is_cut_short, lost_samples, stack_count,
        broken_stack_count, broken_stack_remedy;
} wire_input;

typedef struct {
    uint64_t pid, tid, process_name, name;
} wire_thread;

typedef struct {
    uint64_t value_column, sum_column, count_column, activity, lasts; // columns count from 1, and 0 is none
} wire_kind;

static uint64_t zigzag_difference(int64_t value, int64_t previous)
{
    uint64_t difference = (uint64_t)value - (uint64_t)previous;
    return difference << 1 ^ -(difference >> 63);
}

static int64_t add_zigzag(int64_t previous, uint64_t zigzag)
{
    return (int64_t)((uint64_t)previous + (zigzag >> 1 ^ -(zigzag & 1)));
}

static void put_input(tp_buffer *out, const tp_input *input, tp_string_numbering strings)
{
    wire_input wire = {.first_event_nanos = (uint64_t)input->first_event_nanos,
                       .last_event_nanos = (uint64_t)input->last_event_nanos,
                       .state_number = (uint64_t)input->state_number,
                       .is_cut_short = input->is_cut_short,
                       .lost_samples = input->lost_samples,
                       .stack_count = input->stack_count,
                       .broken_stack_count = input->broken_stack_count};
    wire.clock = strings.number_of(strings.writer, input->clock);
    wire.process = strings.number_of(strings.writer, input->process);
    wire.broken_stack_remedy = strings.number_of(strings.writer, input->broken_stack_remedy);
    TP_WIRE_PUT_INTEGERS(out, FIELD_INPUT, wire);
}

static void put_threads_and_kinds(tp_buffer *out, const tp_profile *profile, tp_string_numbering strings)
{
    for (size_t i = 0; i < profile->threads.count; i++) {
        const tp_thread *thread = &profile->threads.items[i];
        wire_thread wire = {.pid = (uint64_t)thread->pid, .tid = (uint64_t)thread->tid};
        wire.process_name = strings.number_of(strings.writer, thread->process_name);
        wire.name = strings.number_of(strings.writer, thread->name);
        TP_WIRE_PUT_INTEGERS(out, FIELD_THREAD, wire);
    }
    for (size_t i = 0; i < profile->event_kinds.count; i++) {
        const tp_event_kind *kind = &profile->event_kinds.items[i];
        wire_kind wire = {.value_column = (uint32_t)(kind->value_column + 1),
                          .sum_column = (uint32_t)(kind->sum_column + 1),
                          .count_column = (uint32_t)(kind->count_column + 1),
                          .activity = kind->activity,
                          .lasts = kind->lasts};
        TP_WIRE_PUT_INTEGERS(out, FIELD_KIND, wire);
    }
}

static tp_error *put_columns(tp_buffer *out, const tp_profile *profile)
{
    TP_AUTO_FREE int64_t *last_values = calloc(profile->event_kinds.count + 1, sizeof *last_values); // by kind
    TP_TRY_ALLOC(last_values);
    int64_t last_time = profile->inputs.items[0].first_event_nanos;
    tp_buffer columns[COLUMN_COUNT] = {0};
    for (size_t i = 0; i < profile->events.count; i++) {
        tp_event event = profile->events.items[i];
        tp_wire_put_varint(&columns[COLUMN_KIND], event.kind);
        tp_wire_put_varint(&columns[COLUMN_TIME], zigzag_difference(event.time_nanos, last_time));
        tp_wire_put_varint(&columns[COLUMN_VALUE], zigzag_difference(event.value, last_values[event.kind]));
        tp_wire_put_varint(&columns[COLUMN_SAMPLE], event.sample);
        tp_wire_put_varint(&columns[COLUMN_THREAD], (uint32_t)(event.thread + 1));
        last_time = event.time_nanos;
        last_values[event.kind] = event.value;
    }
    for (unsigned i = 0; i < COLUMN_COUNT; i++) {
        tp_buffer_fail(out, tp_buffer_finish(&columns[i]));
        tp_wire_put_bytes(out, FIELD_FIRST_COLUMN + i, tp_buffer_str(&columns[i]));
        tp_buffer_free(&columns[i]);
    }
    return NULL;
}

tp_error *tp_proto_write_events(const tp_profile *profile, tp_string_numbering strings, tp_buffer *out)
{
    const tp_input *input = profile->inputs.items;
    if (profile->inputs.count != 1 || !(profile->events.count || input->process || input->is_cut_short ||
                                        input->lost_samples || input->broken_stack_count))
        return NULL;
    TP_AUTO_BUFFER message = {0};
    tp_wire_put_key(&message, FIELD_VERSION, TP_WIRE_VARINT, VERSION);
    tp_wire_put_unless_zero(&message, FIELD_SAMPLE_COUNT, profile->samples.count);
    put_input(&message, input, strings);
    if (profile->events.count) {
        put_threads_and_kinds(&message, profile, strings);
        TP_TRY(put_columns(&message, profile));
    }
    TP_TRY(tp_buffer_finish(&message));
    tp_wire_put_bytes(out, TP_PROTO_EVENTS, tp_buffer_str(&message));
    return NULL;
}

static tp_error *read_input(const tp_proto_reader *reader, tp_bytes bytes, wire_input *wire)
{
    tp_input *input = tp_builder_input(reader->builder);
    if (!tp_wire_read_integers(reader->input, bytes, wire, sizeof *wire))
        return tp_proto_malformed(reader, "description of the input", bytes);
    input->state_number = (int64_t)wire->state_number;
    input->is_cut_short = wire->is_cut_short;
    input->lost_samples = wire->lost_samples;
    input->stack_count = wire->stack_count;
    input->broken_stack_count = wire->broken_stack_count;
    TP_TRY(tp_proto_string(reader, wire->clock, &input->clock));
    TP_TRY(tp_proto_string(reader, wire->process, &input->process));
    return tp_proto_string(reader, wire->broken_stack_remedy, &input->broken_stack_remedy);
}

// Threads of different inputs may have had the same ids, so each stays a record of its own.
static tp_error *read_thread(const tp_proto_reader *reader, tp_bytes bytes)
{
    tp_profile *profile = reader->builder->profile;
    wire_thread wire = {0};
    if (!tp_wire_read_integers(reader->input, bytes, &wire, sizeof wire) || profile->threads.count + 1 >= TP_NONE)
        return tp_proto_malformed(reader, "thread", bytes);
    tp_thread thread = {.pid = (int64_t)wire.pid, .tid = (int64_t)wire.tid};
    TP_TRY(tp_proto_string(reader, wire.process_name, &thread.process_name));
    TP_TRY(tp_proto_string(reader, wire.name, &thread.name));
    return tp_vec_push(&profile->threads, thread) ? NULL : tp_error_nomem();
}

static bool repeats_column(const wire_kind *kind)
{
    return (kind->value_column &&
            (kind->value_column == kind->sum_column || kind->value_column == kind->count_column)) ||
           (kind->sum_column && kind->sum_column == kind->count_column);
}

static tp_error *read_kind(const tp_proto_reader *reader, tp_bytes bytes, tp_u32_vec *kinds)
{
    wire_kind wire = {0};
    uint64_t columns = reader->builder->profile->sample_types.count;
    if (!tp_wire_read_integers(reader->input, bytes, &wire, sizeof wire) || wire.value_column > columns ||
        wire.sum_column > columns || wire.count_column > columns || wire.activity > TP_ACTIVITY_OTHER ||
        repeats_column(&wire))
        return tp_proto_malformed(reader, "kind of event", bytes);
    tp_event_kind kind = {.value_column = (uint32_t)wire.value_column - 1,
                          .sum_column = (uint32_t)wire.sum_column - 1,
                          .count_column = (uint32_t)wire.count_column - 1,
                          .activity = (tp_activity)wire.activity,
                          .lasts = wire.lasts};
    TP_TRY_ALLOC(tp_vec_append(kinds, NULL, 1));
    return tp_builder_event_kind(reader->builder, kind, &kinds->items[kinds->count - 1]);
}

static tp_error *read_columns(const tp_proto_reader *reader, tp_bytes message, tp_cursor *columns,
                              const tp_u32_vec *kinds, int64_t time)
{
    const tp_profile *profile = reader->builder->profile;
    TP_AUTO_FREE int64_t *last_values = calloc(kinds->count + 1, sizeof *last_values);
    TP_TRY_ALLOC(last_values);
    // An event takes at least a byte in each column.
    size_t most = reader->builder->keeps_events ? SIZE_MAX : 0;
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        most = TP_MIN(most, tp_cursor_left(&columns[i]));
    TP_TRY(tp_check_expansion_in_memory(reader->builder->context, profile, most * sizeof(tp_event)));
    TP_TRY_ALLOC(tp_vec_reserve(&reader->builder->profile->events, most));
    while (tp_cursor_left(&columns[COLUMN_KIND])) {
        uint64_t cells[COLUMN_COUNT];
        bool failed = false;
        for (size_t i = 0; i < COLUMN_COUNT; i++) {
            cells[i] = tp_cursor_varint(&columns[i]);
            failed |= columns[i].failed;
        }
        uint64_t kind = cells[COLUMN_KIND];
        if (failed || kind >= kinds->count || cells[COLUMN_SAMPLE] >= profile->samples.count ||
            cells[COLUMN_THREAD] > profile->threads.count)
            return tp_proto_malformed(reader, "list of events", message);
        time = add_zigzag(time, cells[COLUMN_TIME]);
        last_values[kind] = add_zigzag(last_values[kind], cells[COLUMN_VALUE]);
        TP_TRY(tp_builder_add_event(reader->builder, (tp_event){.time_nanos = time,
                                                                .value = last_values[kind],
                                                                .sample = (uint32_t)cells[COLUMN_SAMPLE],
                                                                .thread = (uint32_t)cells[COLUMN_THREAD] - 1,
                                                                .kind = kinds->items[kind]}));
    }
    return NULL;
}

static tp_error *read_fields(const tp_proto_reader *reader, tp_bytes message)
{
    TP_AUTO_FREE tp_u32_vec kinds = {0}; // from the file's numbers to the profile's
    wire_input wire = {0};
    tp_cursor fields = tp_cursor_of(message, false), columns[COLUMN_COUNT];
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        columns[i] = tp_cursor_of((tp_bytes){message.data, 0}, false);
    for (tp_wire_field field = {0}; tp_wire_next(&fields, &field);) {
        if (field.type != TP_WIRE_BYTES)
            continue;
        if (field.number == FIELD_INPUT)
            TP_TRY(read_input(reader, field.bytes, &wire));
        else if (field.number == FIELD_THREAD)
            TP_TRY(read_thread(reader, field.bytes));
        else if (field.number == FIELD_KIND)
            TP_TRY(read_kind(reader, field.bytes, &kinds));
        else if (field.number - FIELD_FIRST_COLUMN < COLUMN_COUNT)
            columns[field.number - FIELD_FIRST_COLUMN] = tp_cursor_of(field.bytes, false);
    }
    if (fields.failed)
        return tp_proto_malformed(reader, "list of events", message);
    TP_TRY(read_columns(reader, message, columns, &kinds, (int64_t)wire.first_event_nanos));
    // Filters may have removed the first and the last events, yet the others keep their times.
    tp_input *input = tp_builder_input(reader->builder);
    input->first_event_nanos = TP_MIN(input->first_event_nanos, (int64_t)wire.first_event_nanos);
    input->last_event_nanos = TP_MAX(input->last_event_nanos, (int64_t)wire.last_event_nanos);
    return NULL;
}

tp_error *tp_proto_read_events(const tp_proto_reader *reader, tp_bytes message, const char *name)
{
    const tp_context *context = reader->builder->context;
    struct {
        uint64_t version, sample_count;
    } head = {0};
    if (!tp_wire_read_integers(reader->input, message, &head, sizeof head))
        return tp_proto_malformed(reader, "list of events", message);
    if (head.version != VERSION)
        return tp_warn_or_fail(context,
                               "%s: its times are left out: they are in version %" PRIu64
                               " of their format, which a newer trueprof reads",
                               name, head.version);
    if (head.sample_count != reader->builder->profile->samples.count)
        return tp_warn_or_fail(context, "%s: its times are left out: another tool has changed its samples", name);
    TP_TRY(read_fields(reader, message));
    const tp_input *input = tp_builder_input(reader->builder);
    if (input->lost_samples)
        tp_warn(context, "%s: %" PRIu64 " samples were lost while it was recorded", name, input->lost_samples);
    return input->is_cut_short ? tp_warn_or_fail(context, "%s was saved from a recording that is cut short", name)
                               : NULL;
}
