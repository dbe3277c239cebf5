// SPDX-License-Identifier: Apache-2.0
// sample_fields.c - splits a record into the fields that its event asked for.
#include "base/sort.h"
#include "formats/perf/events.h"

enum { WORD = sizeof(uint64_t) };

// The size of the chosen fields, of one word each.
static size_t size_of_fields(uint64_t present, uint64_t chosen)
{
    size_t size = 0;
    for (uint64_t bits = present & chosen; bits; bits &= bits - 1)
        size += WORD;
    return size;
}

// A sample starts with the fields that identify it. Other records end with them, in another order.
static uint64_t read_identity(const tp_perf_record *record, uint64_t present, uint64_t before_in_sample,
                              uint64_t after_in_others)
{
    tp_cursor c = record->body;
    if (record->type == PERF_RECORD_SAMPLE)
        tp_cursor_skip(&c, size_of_fields(present, before_in_sample));
    else
        tp_cursor_skip(&c, tp_cursor_left(&c) - size_of_fields(present, after_in_others) - WORD);
    return tp_cursor_u64(&c);
}

// perf makes all events agree on where the id is.
static uint32_t find_event(const tp_perf_events *events, const tp_perf_record *record)
{
    const tp_perf_event *first = &events->all.items[0];
    uint64_t present = first->sample_type, id = 0;
    if (events->all.count == 1 || (record->type != PERF_RECORD_SAMPLE && !first->sample_id_all))
        return 0;
    if (present & PERF_SAMPLE_IDENTIFIER)
        id = read_identity(record, present, 0, 0);
    else if (present & PERF_SAMPLE_ID)
        id = read_identity(record, present, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
                           PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
    uint32_t event = tp_map_get(&events->by_id, id);
    return event == TP_NONE && id == 0 ? 0 : event; // the records that perf makes up have no id
}

void tp_perf_identify(const tp_perf_events *events, tp_perf_record *record)
{
    record->event = events->all.count ? find_event(events, record) : TP_NONE;
    if (record->event == TP_NONE)
        return;
    const tp_perf_event *event = &events->all.items[record->event];
    if (!(event->sample_type & PERF_SAMPLE_TIME) || (record->type != PERF_RECORD_SAMPLE && !event->sample_id_all))
        return;
    record->time = read_identity(record, event->sample_type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
                                 PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
}

static tp_cursor take_array(tp_cursor *c, uint64_t count, size_t item_size)
{
    return tp_cursor_take(c, TP_MIN(count, (uint64_t)UINT32_MAX) * item_size);
}

static size_t size_of_times(uint64_t read_format)
{
    return size_of_fields(read_format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
}

// A group states its times once, before its counters. A lone counter has them after its total.
static tp_cursor take_counters(tp_cursor *c, uint64_t read_format)
{
    size_t counter_size = WORD + size_of_fields(read_format, PERF_FORMAT_ID | PERF_FORMAT_LOST);
    if (!(read_format & PERF_FORMAT_GROUP))
        return tp_cursor_take(c, counter_size + size_of_times(read_format));
    uint64_t count = tp_cursor_u64(c);
    tp_cursor_skip(c, size_of_times(read_format));
    return take_array(c, count, counter_size);
}

bool tp_perf_next_counter(const tp_perf_event *event, tp_cursor *counters, uint64_t *id, uint64_t *total)
{
    *total = tp_cursor_u64(counters);
    if (!(event->read_format & PERF_FORMAT_GROUP))
        tp_cursor_skip(counters, size_of_times(event->read_format));
    *id = event->read_format & PERF_FORMAT_ID ? tp_cursor_u64(counters) : 0;
    tp_cursor_skip(counters, size_of_fields(event->read_format, PERF_FORMAT_LOST));
    return !counters->failed;
}

static tp_cursor take_branches(tp_cursor *c, uint64_t branch_sample_type)
{
    uint64_t count = tp_cursor_u64(c);
    tp_cursor_skip(c, size_of_fields(branch_sample_type, PERF_BRANCH_HW_INDEX));
    tp_cursor branches = take_array(c, count, PERF_BRANCH_ENTRY_SIZE);
    take_array(c, count, size_of_fields(branch_sample_type, PERF_BRANCH_COUNTERS));
    return branches;
}

// The kernel reserves a fixed size, and then says how much of it it could fill.
static tp_bytes take_stack(tp_cursor *c)
{
    uint64_t reserved = tp_cursor_u64(c);
    tp_cursor copy = tp_cursor_take(c, reserved);
    uint64_t filled = reserved ? tp_cursor_u64(c) : 0;
    return (tp_bytes){copy.pos, TP_MIN(filled, tp_cursor_left(&copy))};
}

bool tp_perf_parse_sample(const tp_perf_event *event, const tp_perf_record *record, tp_perf_sample *out)
{
    tp_cursor c = record->body;
    uint64_t present = event->sample_type;
    *out = (tp_perf_sample){.mode = record->misc & PERF_MODE_MASK, .has_ip = present & PERF_SAMPLE_IP};
    tp_cursor_skip(&c, size_of_fields(present, PERF_SAMPLE_IDENTIFIER));
    out->ip = present & PERF_SAMPLE_IP ? tp_cursor_u64(&c) : 0;
    out->pid = present & PERF_SAMPLE_TID ? tp_cursor_u32(&c) : UINT32_MAX;
    out->tid = present & PERF_SAMPLE_TID ? tp_cursor_u32(&c) : UINT32_MAX;
    out->time = present & PERF_SAMPLE_TIME ? tp_cursor_u64(&c) : 0;
    tp_cursor_skip(
        &c, size_of_fields(present, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
    if (present & PERF_SAMPLE_PERIOD) {
        out->period = tp_cursor_u64(&c);
    } else {
        uint64_t nominal = tp_perf_nominal_period(event);
        out->period = TP_MAX(nominal, 1);
    }
    if (present & PERF_SAMPLE_READ)
        out->counters = take_counters(&c, event->read_format);
    if (present & PERF_SAMPLE_CALLCHAIN)
        out->chain = take_array(&c, tp_cursor_u64(&c), WORD);
    if (present & PERF_SAMPLE_RAW)
        tp_cursor_skip(&c, tp_cursor_u32(&c));
    if (present & PERF_SAMPLE_BRANCH_STACK)
        out->branches = take_branches(&c, event->branch_sample_type);
    if (present & PERF_SAMPLE_REGS_USER) {
        out->register_abi = tp_cursor_u64(&c); // 0 in a kernel thread, which has none
        out->registers = tp_cursor_take(&c, out->register_abi ? size_of_fields(event->user_registers, UINT64_MAX) : 0);
    }
    if (present & PERF_SAMPLE_STACK_USER)
        out->stack = take_stack(&c);
    return !c.failed;
}
