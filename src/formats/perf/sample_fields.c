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

void tp_perf_read_task(const tp_perf_event *event, const tp_perf_record *record, uint32_t *pid, uint32_t *tid,
                       uint32_t *cpu)
{
    const uint64_t between = PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID;
    uint64_t present = event->sample_id_all ? event->sample_type : 0;
    tp_cursor c = record->body;
    tp_cursor_skip(&c, tp_cursor_left(&c) - size_of_fields(present, PERF_SAMPLE_TID | between | PERF_SAMPLE_CPU |
                                                                        PERF_SAMPLE_IDENTIFIER));
    present = c.failed ? 0 : present;
    *pid = present & PERF_SAMPLE_TID ? tp_cursor_u32(&c) : UINT32_MAX;
    *tid = present & PERF_SAMPLE_TID ? tp_cursor_u32(&c) : UINT32_MAX;
    tp_cursor_skip(&c, size_of_fields(present, between));
    *cpu = present & PERF_SAMPLE_CPU ? tp_cursor_u32(&c) : UINT32_MAX;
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

// Vector registers, and then predicate registers, each given by their number and their size in words.
static void skip_simd_registers(tp_cursor *c)
{
    uint64_t vectors = tp_cursor_u64(c), vector_words = tp_cursor_u64(c);
    uint64_t predicates = tp_cursor_u64(c), predicate_words = tp_cursor_u64(c);
    take_array(c, vectors, TP_MIN(vector_words, (uint64_t)UINT16_MAX) * WORD);
    take_array(c, predicates, TP_MIN(predicate_words, (uint64_t)UINT16_MAX) * WORD);
}

// Since Linux 6.16, the sample is taken in the thread that the CPU leaves, and a BPF program writes the wait of the one
// that it enters.
static bool read_embedded_wait(tp_perf_sample *sample)
{
    tp_cursor c = sample->raw;
    sample->pid = tp_cursor_u32(&c);
    sample->tid = tp_cursor_u32(&c);
    sample->period = tp_cursor_u64(&c);
    sample->chain = take_array(&c, tp_cursor_u64(&c), WORD);
    sample->mode = PERF_MODE_USER;
    sample->has_ip = false;
    sample->register_abi = 0;
    return !c.failed;
}

static inline tp_error *check_bits(const tp_perf_event *event, const char *field, uint64_t bits, unsigned known)
{
    if (!(bits >> known))
        return NULL;
    return tp_error_new(TP_ERR_UNSUPPORTED,
                        "the samples of %s have a field that trueprof does not know (bit %u of %s); record without it, "
                        "or read the output of perf script",
                        event->name.data, known + (unsigned)__builtin_ctzll(bits >> known), field);
}

tp_error *tp_perf_parse_sample(const tp_perf_event *event, const tp_perf_record *record, tp_perf_sample *out)
{
    tp_cursor c = record->body;
    uint64_t present = event->sample_type;
    TP_TRY(check_bits(event, "sample_type", present, PERF_SAMPLE_KNOWN_BITS));
    *out = (tp_perf_sample){.mode = record->misc & PERF_MODE_MASK, .has_ip = present & PERF_SAMPLE_IP};
    tp_cursor_skip(&c, size_of_fields(present, PERF_SAMPLE_IDENTIFIER));
    out->ip = present & PERF_SAMPLE_IP ? tp_cursor_u64(&c) : 0;
    out->pid = present & PERF_SAMPLE_TID ? tp_cursor_u32(&c) : UINT32_MAX;
    out->tid = present & PERF_SAMPLE_TID ? tp_cursor_u32(&c) : UINT32_MAX;
    out->time = present & PERF_SAMPLE_TIME ? tp_cursor_u64(&c) : 0;
    tp_cursor_skip(&c, size_of_fields(present, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
    tp_cursor cpu = tp_cursor_take(&c, size_of_fields(present, PERF_SAMPLE_CPU));
    out->cpu = present & PERF_SAMPLE_CPU ? tp_cursor_u32(&cpu) : UINT32_MAX;
    if (present & PERF_SAMPLE_PERIOD) {
        out->period = tp_cursor_u64(&c);
    } else {
        uint64_t nominal = tp_perf_nominal_period(event);
        out->period = TP_MAX(nominal, 1);
    }
    if (present & PERF_SAMPLE_READ) {
        TP_TRY(check_bits(event, "read_format", event->read_format, PERF_FORMAT_KNOWN_BITS));
        out->counters = take_counters(&c, event->read_format);
    }
    if (present & PERF_SAMPLE_CALLCHAIN)
        out->chain = take_array(&c, tp_cursor_u64(&c), WORD);
    if (present & PERF_SAMPLE_RAW)
        out->raw = tp_cursor_take(&c, tp_cursor_u32(&c));
    if (present & PERF_SAMPLE_BRANCH_STACK) {
        TP_TRY(check_bits(event, "branch_sample_type", event->branch_sample_type, PERF_BRANCH_KNOWN_BITS));
        out->branches = take_branches(&c, event->branch_sample_type);
    }
    if (present & PERF_SAMPLE_REGS_USER) {
        uint64_t abi = tp_cursor_u64(&c); // 0 in a kernel thread, which has none
        TP_TRY(check_bits(event, "the registers' ABI", abi, PERF_REGS_ABI_KNOWN_BITS));
        out->register_abi = abi & ~(uint64_t)PERF_REGS_ABI_SIMD;
        out->registers = tp_cursor_take(&c, abi ? size_of_fields(event->user_registers, UINT64_MAX) : 0);
        if (abi & PERF_REGS_ABI_SIMD)
            skip_simd_registers(&c);
    }
    if (present & PERF_SAMPLE_STACK_USER)
        out->stack = take_stack(&c);
    if (c.failed || (event->role == TP_PERF_OFF_CPU && (present & PERF_SAMPLE_RAW) && !read_embedded_wait(out)))
        return tp_error_new(TP_ERR_MALFORMED, "a sample of %s is too short for its fields", event->name.data);
    return NULL;
}
