// SPDX-License-Identifier: Apache-2.0
// contention.c - reads text contention profiles: C++ contentionz, and Go's mutex and block with debug=1.
#include "formats/drop_frames.h"
#include "formats/legacy/attributes.h"
#include "formats/legacy/counters.h"

static tp_error *describe(const tp_attributes *attributes, tp_builder *into)
{
    into->profile->period = attributes->has_period ? attributes->period : 1;
    into->profile->duration_nanos = attributes->duration_nanos;
    TP_TRY(tp_builder_value_type(into, "contentions", "count", &into->profile->period_type));
    TP_TRY(tp_builder_add_sample_type(into, "contentions", "count"));
    TP_TRY(tp_builder_add_sample_type(into, "delay", "nanoseconds"));
    return tp_set_drop_frames(into, TP_DROP_LOCKS);
}

static tp_error *add_row(tp_legacy *reader, int64_t cycles_per_second, int64_t cycles, int64_t count)
{
    int64_t period = reader->into->profile->period, values[2] = {count, cycles};
    // pprof: without a period and a clock rate, the delay stays in cycles.
    if (period > 0 && cycles_per_second > 0)
        TP_TRY(tp_truncate_counter((double)cycles * (double)period / ((double)cycles_per_second / 1e9), &values[1]));
    if (period > 0)
        TP_TRY(tp_multiply_counter(&values[0], period));
    return tp_legacy_add_sample(reader, TP_STACK_RETURNS, values, TP_NONE);
}

static tp_error *read_contention(const tp_read_context *reading, tp_bytes input, tp_builder *into)
{
    TP_AUTO_LEGACY reader = tp_legacy_at_header(reading, input, into);
    tp_attributes attributes;
    if (!tp_attributes_parse(&reader, &attributes))
        return tp_lines_unexpected(&reader.lines, "a known attribute, such as \"sampling period = N\"");
    TP_TRY(describe(&attributes, into));
    for (; !tp_legacy_rows_ended(&reader); tp_legacy_next_line(&reader)) {
        int64_t cycles, count;
        bool valid;
        TP_TRY(tp_parse_amount_row(&reader, &cycles, &count, &valid));
        TP_TRY(valid ? tp_lines_locate(&reader.lines, add_row(&reader, attributes.cycles_per_second, cycles, count))
                     : tp_legacy_bad_row(&reader, "a row \"CYCLES COUNT @ ADDRESSES\""));
    }
    return tp_legacy_finish(&reader);
}

static tp_match sniff_contention(tp_bytes input)
{
    return tp_legacy_header_of_input(input) == TP_LEGACY_CONTENTION && !tp_has_java_attributes(input) ? TP_MATCH_SURE
                                                                                                      : TP_MATCH_NONE;
}

const tp_format tp_format_contention = {
    .name = "contention", .is_text = true, .sniff = sniff_contention, .read = read_contention};
