// SPDX-License-Identifier: Apache-2.0
// threads.c - reads a threadz dump: the stack of each thread.
#include "formats/drop_frames.h"
#include "formats/legacy/reader.h"

// pprof: every hex number of a line counts as a frame, those of the thread's creator too.
static tp_error *collect_addresses(tp_legacy *reader)
{
    tp_str text = reader->lines.line;
    for (tp_str before, after; tp_str_cut(text, "0x", &before, &after); text = after) {
        uint64_t address;
        if (tp_str_eat_uint(&after, 16, &address))
            TP_TRY_ALLOC(tp_vec_push(&reader->addresses, address));
        else if (after.size && strchr("0123456789abcdef", after.data[0]))
            return tp_lines_unexpected(&reader->lines, "addresses of at most 64 bits");
    }
    return NULL;
}

// Reads the lines under a thread's heading, and stops at the one after them.
static tp_error *read_thread(tp_legacy *reader)
{
    bool repeats = false;
    reader->addresses.count = 0;
    while (tp_legacy_next_line(reader) && !tp_legacy_rows_ended(reader)) {
        TP_TRY(tp_refuse_second_profile(&reader->lines));
        repeats |= tp_str_contains(reader->lines.line, "same as previous thread");
        TP_TRY(collect_addresses(reader));
    }
    const int64_t one = 1;
    if (!repeats && reader->addresses.count)
        return tp_lines_locate(&reader->lines, tp_legacy_add_sample(reader, TP_STACK_LEAF_RUNNING, &one, TP_NONE));
    tp_i64_vec *counts = &reader->into->profile->values;
    if (counts->count)
        counts->items[counts->count - 1]++;
    return NULL;
}

static tp_error *read_threads(const tp_read_context *reading, tp_bytes input, tp_builder *into)
{
    into->profile->period = 1;
    TP_TRY(tp_builder_value_type(into, "thread", "count", &into->profile->period_type));
    TP_TRY(tp_builder_add_sample_type(into, "thread", "count"));
    TP_TRY(tp_set_drop_frames(into, TP_DROP_PROFILER));

    TP_AUTO_LEGACY reader = tp_legacy_at_header(reading, input, into);
    if (!tp_legacy_header_is_thread(reader.lines.line))
        while (tp_legacy_next_line(&reader) && !tp_legacy_rows_ended(&reader))
            TP_TRY(tp_refuse_second_profile(&reader.lines));
    while (tp_legacy_header_is_thread(reader.lines.line))
        TP_TRY(read_thread(&reader));
    TP_TRY(tp_legacy_expect_map(&reader));
    return tp_legacy_finish(&reader);
}

static tp_match sniff_threads(tp_bytes input)
{
    return tp_legacy_header_of_input(input) == TP_LEGACY_THREADS ? TP_MATCH_SURE : TP_MATCH_NONE;
}

const tp_format tp_format_threads = {.name = "threadz", .is_text = true, .sniff = sniff_threads, .read = read_threads};
