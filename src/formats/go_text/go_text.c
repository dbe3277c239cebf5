// SPDX-License-Identifier: Apache-2.0
// go_text.c - reads the profiles that Go writes with debug=1.
// Those of the heap and of contention have the rows of Google's older formats. The rest, such as goroutine, are counts.
#include "formats/drop_frames.h"
#include "formats/go_text/names.h"
#include "formats/legacy/counters.h"
#include "formats/process_state.h"

// "NAME profile: total N"
static tp_error *read_header(tp_legacy *reader, int64_t *total)
{
    tp_builder *into = reader->into;
    tp_str name, text;
    if (!tp_str_cut(reader->lines.line, " profile: total ", &name, &text) || !tp_eat_counter(&text, total))
        return tp_lines_unexpected(&reader->lines, "\"NAME profile: total N\"");
    tp_string_id id;
    TP_TRY(tp_builder_string(into, name, &id));
    const char *type = tp_profile_string(into->profile, id).data;
    into->profile->period = 1;
    TP_TRY(tp_builder_value_type(into, type, "count", &into->profile->period_type));
    TP_TRY(tp_builder_add_sample_type(into, type, "count"));
    return tp_set_drop_frames(into, TP_DROP_PROFILER);
}

static tp_error *read_row(tp_legacy *reader, int64_t *sum)
{
    tp_str text = reader->lines.line;
    int64_t count;
    bool valid = tp_eat_counter(&text, &count) && tp_eat_token(&text, "@");
    if (valid)
        TP_TRY(tp_legacy_parse_addresses(reader, text, &valid));
    if (!valid)
        return tp_legacy_bad_row(reader, "a row \"COUNT @ ADDRESSES\"");
    count = tp_unwrap_counter(reader, count, 0);
    *sum = tp_add_saturating(*sum, count);
    return tp_lines_locate(&reader->lines, tp_legacy_add_sample(reader, TP_STACK_RETURNS, &count, TP_NONE));
}

static tp_error *read_counts(const tp_read_context *reading, tp_bytes input, tp_builder *into)
{
    TP_AUTO_LEGACY reader = tp_legacy_at_header(reading, input, into);
    int64_t total = 0, sum = 0;
    TP_TRY(read_header(&reader, &total));
    while (tp_legacy_next_line(&reader) && !tp_legacy_rows_ended(&reader))
        TP_TRY(read_row(&reader, &sum));
    TP_TRY(tp_legacy_check_total(&reader, "stacks", sum, total));
    return tp_legacy_finish(&reader);
}

static tp_error *read_go_text(const tp_read_context *reading, tp_bytes input, tp_builder *into)
{
    tp_lines lines = tp_lines_of(input);
    tp_legacy_header header = tp_legacy_header_find(&lines);
    if (header == TP_LEGACY_HEAP)
        TP_TRY(tp_format_legacy_heap.read(reading, input, into));
    else if (header == TP_LEGACY_CONTENTION)
        TP_TRY(tp_format_contention.read(reading, input, into));
    else
        TP_TRY(read_counts(reading, input, into));
    TP_TRY(tp_note_go_text_state(lines, into));
    return tp_go_read_names(lines, into);
}

static tp_match sniff_go_text(tp_bytes input)
{
    tp_lines lines = tp_legacy_header_window(input);
    tp_legacy_header header = tp_legacy_header_find(&lines);
    bool is_go = header == TP_LEGACY_GO_COUNT || (header == TP_LEGACY_HEAP && tp_str_contains(lines.line, "@ heap/")) ||
                 (header == TP_LEGACY_CONTENTION && !tp_str_starts_with(lines.line, "--- contentionz"));
    return is_go ? TP_MATCH_SURE : TP_MATCH_NONE;
}

const tp_format tp_format_go_text = {.name = "go_text", .is_text = true, .sniff = sniff_go_text, .read = read_go_text};
