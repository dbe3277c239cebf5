// SPDX-License-Identifier: Apache-2.0
// events.h - the events of a recording, whose attributes give the layout of its records.
#pragma once

#include <inttypes.h>

#include "base/arena.h"
#include "base/cursor.h"
#include "base/hash.h"
#include "base/vec.h"
#include "formats/perf/abi.h"

typedef enum {
    TP_PERF_PLAIN_EVENT,
    TP_PERF_SWITCH_COUNTER, // context-switches
    TP_PERF_SCHED_SWITCH,   // the tracepoint, which also tells the thread's state and its successor
    TP_PERF_OFF_CPU,        // of perf record --off-cpu
} tp_perf_event_role;

typedef struct {
    uint32_t type;
    uint64_t config;
    uint64_t period; // or the frequency
    uint64_t sample_type, read_format, branch_sample_type, user_registers;
    uint16_t max_stack; // the most addresses in a chain
    bool by_frequency, inherit, exclude_user, exclude_kernel, sample_id_all, enable_on_exec;
    bool records_switches, uses_monotonic_clock;
    tp_str name;             // as perf shows it
    tp_perf_event_role role; // by its name, once it has columns
    uint32_t place;          // among the events that have columns, or TP_NONE
} tp_perf_event;

// A zeroed list is empty.
typedef struct {
    TP_VEC(tp_perf_event) all;
    tp_map by_id;
    tp_arena names;
} tp_perf_events;

typedef struct {
    uint32_t type;
    uint16_t misc;
    tp_cursor body;
    uint32_t event; // whose layout it has, or TP_NONE if its id is of no event
    uint64_t time;  // 0 if the record has none
} tp_perf_record;

// Splits off a record, and returns its stated size. The cursor fails if that is too small, or more than is left.
static inline size_t tp_perf_take_record(tp_cursor *c, tp_perf_record *out)
{
    out->type = tp_cursor_u32(c);
    out->misc = tp_cursor_u16(c);
    size_t size = tp_cursor_u16(c);
    size = c->failed ? PERF_RECORD_HEADER_SIZE : size;
    out->body = tp_cursor_take(c, (uint64_t)size - PERF_RECORD_HEADER_SIZE);
    return size;
}

// One of the 64-bit words that a cursor has left. The caller checks the index, so that a loop checks only its end.
static inline uint64_t tp_perf_word_at(const tp_cursor *words, size_t index)
{
    uint64_t word;
    memcpy(&word, words->pos + index * sizeof word, sizeof word);
    return __builtin_expect(words->big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__), 1) ? word
                                                                                              : __builtin_bswap64(word);
}

// Puts a record's offset before the error's message. NULL stays NULL.
static inline tp_error *tp_perf_error_at(tp_error *error, uint64_t offset)
{
    return error ? tp_error_wrap(error, "offset %" PRIu64, offset) : NULL;
}

// Adds an event from a perf_event_attr and its list of ids. It gets the usual name of its type.
TP_MUST_USE tp_error *tp_perf_events_add(tp_perf_events *events, tp_cursor attribute, tp_cursor ids);
// Ignores an event that does not exist, and an empty name.
TP_MUST_USE tp_error *tp_perf_events_rename(tp_perf_events *events, size_t event, tp_str name);
void tp_perf_events_free(tp_perf_events *events);

// Splits off an attribute, which states its own size.
tp_cursor tp_perf_take_attribute(tp_cursor *c);
// Splits off a field of `size` bytes, and returns its text up to the first NUL.
tp_str tp_perf_take_text(tp_cursor *c, uint64_t size);

// Sets the event and the time of one of the kernel's records.
void tp_perf_identify(const tp_perf_events *events, tp_perf_record *record);

// The thread and the CPU of a record that is not a sample. Each is UINT32_MAX if it was not recorded.
void tp_perf_read_task(const tp_perf_event *event, const tp_perf_record *record, uint32_t *pid, uint32_t *tid,
                       uint32_t *cpu);

// perf adds such an event only to hear of mappings and threads.
static inline bool tp_perf_is_dummy(const tp_perf_event *event)
{
    return event->type == PERF_TYPE_SOFTWARE && event->config == PERF_SOFTWARE_DUMMY;
}

// Whether the times of records are those of CLOCK_MONOTONIC, as with perf record -k mono.
bool tp_perf_events_use_monotonic_clock(const tp_perf_events *events);
// Whether perf followed its command for a while before it took samples, as with perf record --delay.
bool tp_perf_events_start_late(const tp_perf_events *events);

// The number of events between samples, or 0 if that varies.
uint64_t tp_perf_nominal_period(const tp_perf_event *event);

// A field that the event does not record is empty.
typedef struct {
    unsigned mode; // a PERF_MODE_*
    bool has_ip;
    uint64_t ip, time, period;
    uint32_t pid, tid, cpu; // UINT32_MAX if they are not recorded
    tp_cursor counters;     // for tp_perf_next_counter
    tp_cursor chain, raw, branches, registers;
    uint64_t register_abi;
    tp_bytes stack;
} tp_perf_sample;

// It is an error if the record is too short for its fields, or has one that is unknown, since that may lie anywhere.
TP_MUST_USE tp_error *tp_perf_parse_sample(const tp_perf_event *event, const tp_perf_record *record,
                                           tp_perf_sample *out);

// Steps through the running totals that a sample has of each event in its group.
bool tp_perf_next_counter(const tp_perf_event *event, tp_cursor *counters, uint64_t *id, uint64_t *total);
