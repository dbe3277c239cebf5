// SPDX-License-Identifier: Apache-2.0
// java.c - reads the Java agent's heapz and contentionz profiles, and its table of names.
#include "formats/legacy/java.h"

#include "base/path.h"
#include "formats/drop_frames.h"
#include "formats/legacy/attributes.h"
#include "formats/legacy/counters.h"
#include "formats/legacy/memory_map.h"

enum { HEAP_SAMPLING_RATE = 512 << 10 };

typedef struct {
    tp_string_id name, file;
    int64_t line;
    bool is_listed;
} java_frame;

// "NAME (FILE:LINE)", "NAME (LIBRARY PATH)" or "NAME".
static tp_error *parse_frame(tp_builder *into, tp_str text, java_frame *frame)
{
    *frame = (java_frame){.is_listed = true};
    tp_str name = text, file = TP_STR("");
    size_t open = tp_str_ends_with(text, ")") ? text.size - 1 : 0;
    while (open > 0 && !(text.data[open] == '(' && tp_is_blank(text.data[open - 1])))
        open--;
    if (open > 0) {
        name = tp_str_head(text, open - 1);
        tp_str place = tp_str_skip(tp_str_head(text, text.size - 1), open + 1);
        size_t colon = tp_str_find_last_byte(place, ':');
        tp_str number = tp_str_skip(place, colon + 1);
        int64_t line;
        bool has_line = colon > 0 && tp_str_eat_int(&number, &line) && number.size == 0;
        file = has_line ? tp_str_head(place, colon) : tp_path_base(place);
        frame->line = has_line && line > 0 ? line : 0;
    } else if (tp_str_contains(text, "generated stub/JIT")) {
        name = TP_STR("STUB");
    }
    TP_TRY(tp_builder_string(into, name, &frame->name));
    return tp_builder_string(into, file, &frame->file);
}

// Fills the frame of each location that the table lists. pprof: a name keeps the first file that it is seen with.
static tp_error *parse_table(tp_legacy *reader, java_frame *frames)
{
    TP_AUTO_FREE tp_map files = {0};
    for (tp_lines *lines = &reader->lines; lines->line.size; tp_lines_next(lines)) {
        tp_str text = lines->line;
        uint64_t key;
        if (!tp_str_eat(&text, "0x") || !tp_str_eat_uint(&text, 16, &key) || !text.size || !tp_is_blank(text.data[0])) {
            TP_TRY(tp_refuse_second_profile(lines));
            continue;
        }
        uint32_t location = tp_map_get(&reader->locations, key);
        if (location == TP_NONE)
            continue;
        java_frame *frame = &frames[location];
        TP_TRY(tp_lines_locate(lines, parse_frame(reader->into, tp_str_trim(text), frame)));
        if (tp_map_get(&files, frame->name) == TP_NONE)
            TP_TRY_ALLOC(tp_map_put(&files, frame->name, frame->file));
        frame->file = tp_map_get(&files, frame->name);
    }
    return NULL;
}

tp_error *tp_java_read_names(tp_legacy *reader)
{
    tp_builder *into = reader->into;
    tp_profile *profile = into->profile;
    TP_AUTO_FREE java_frame *frames = calloc(profile->locations.count + 1, sizeof *frames);
    TP_TRY_ALLOC(frames);
    TP_TRY(parse_table(reader, frames));
    size_t unlisted = 0;
    for (uint32_t i = 0; i < profile->locations.count; i++) {
        unlisted += !frames[i].is_listed;
        if (!frames[i].is_listed)
            continue;
        tp_line line = {.line = frames[i].line};
        tp_function function = {.name = frames[i].name, .system_name = frames[i].name, .file = frames[i].file};
        TP_TRY(tp_builder_function(into, function, &line.function));
        TP_TRY(tp_builder_set_lines(into, i, &line, 1));
        profile->locations.items[i].address = 0;
    }
    TP_TRY(tp_mappings_from_regions(into)); // pprof: what is not listed gets the catch-all mapping
    for (size_t i = 0; i < profile->locations.count; i++) {
        profile->locations.items[i].address = 0;
        profile->locations.items[i].origin = (tp_origin){.region = TP_NONE};
    }
    if (unlisted == 0 || tp_builder_input(into)->is_cut_short)
        return NULL;
    return tp_note_cut_short(reader->reading, into,
                             "the profile seems cut short (truncated): its table of names lacks %zu of %zu frames",
                             unlisted, profile->locations.count);
}

static tp_error *describe(const tp_attributes *attributes, bool is_heap, tp_builder *into)
{
    tp_profile *profile = into->profile;
    tp_string_id unit;
    TP_TRY(tp_builder_string(into, attributes->resolution, &unit));
    TP_TRY(tp_builder_add_sample_type(into, is_heap ? "inuse_objects" : "contentions", "count"));
    TP_TRY(tp_builder_add_sample_type(into, is_heap ? "inuse_space" : "delay", tp_profile_string(profile, unit).data));
    profile->duration_nanos = attributes->duration_nanos;
    if (!is_heap && attributes->has_period) {
        profile->period = attributes->period;
        TP_TRY(tp_builder_value_type(into, "contentions", "count", &profile->period_type));
    }
    return tp_set_drop_frames(into, is_heap ? TP_DROP_ALLOCATOR : TP_DROP_LOCKS);
}

static tp_error *add_row(tp_legacy *reader, bool is_heap, int64_t amount, int64_t count)
{
    uint32_t labels = TP_NONE;
    int64_t period = reader->into->profile->period, values[2] = {count, amount};
    if (is_heap) {
        tp_heap_usage usage = {count, amount};
        if (count == 0)
            return tp_error_new(TP_ERR_MALFORMED, "the row has no objects");
        TP_TRY(tp_object_size_label(reader->into, usage, &labels));
        TP_TRY(tp_unsample_heap(&usage, HEAP_SAMPLING_RATE));
        values[0] = usage.objects;
        values[1] = usage.bytes;
    } else if (period != 0) {
        TP_TRY(tp_multiply_counter(&values[0], period));
        TP_TRY(tp_multiply_counter(&values[1], period));
    }
    return tp_legacy_add_sample(reader, TP_STACK_IDS, values, labels);
}

static tp_error *read_java(const tp_read_context *reading, tp_bytes input, tp_builder *into)
{
    TP_AUTO_LEGACY reader = tp_legacy_at_header(reading, input, into);
    bool is_heap = tp_str_contains(reader.lines.line, "heapz");
    tp_attributes attributes;
    if (!tp_attributes_parse(&reader, &attributes))
        return tp_lines_unexpected(&reader.lines, "a known attribute, such as \"sampling period = N\"");
    if (attributes.resolution.size == 0)
        return tp_lines_unexpected(&reader.lines, "\"resolution = UNIT\"");
    TP_TRY(describe(&attributes, is_heap, into));
    for (; !tp_legacy_rows_ended(&reader) && !tp_str_starts_with(reader.lines.line, "0x");
         tp_legacy_next_line(&reader)) {
        int64_t amount, count;
        bool valid;
        TP_TRY(tp_parse_amount_row(&reader, &amount, &count, &valid));
        TP_TRY(valid ? tp_lines_locate(&reader.lines, add_row(&reader, is_heap, amount, count))
                     : tp_legacy_bad_row(&reader, "a row \"AMOUNT COUNT @ FRAMES\""));
    }
    TP_TRY(tp_legacy_check_wraps(&reader));
    return tp_java_read_names(&reader);
}

static tp_match sniff(tp_bytes input)
{
    return tp_has_java_attributes(input) ? TP_MATCH_SURE : TP_MATCH_NONE;
}

const tp_format tp_format_java = {.name = "java", .is_text = true, .sniff = sniff, .read = read_java};
