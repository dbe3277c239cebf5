// SPDX-License-Identifier: Apache-2.0
// dhat.c - reads the JSON of Valgrind's DHAT and of dhat-rs.
// "pps" holds a program point for each stack: its counts, and in "fs" its frames, leaf first, as indexes into "ftbl".
#include <inttypes.h>

#include "base/json_reader.h"
#include "formats/drop_frames.h"
#include "formats/format.h"
#include "formats/valgrind/frame.h"

enum { FILE_VERSION = 2, MOST_COLUMNS = 8 };

typedef struct {
    const char *member, *type, *unit;
} column;

// dhat-rs does not count reads and writes, which come last.
static const column heap_columns[] = {
    {"tb", "alloc_space", "bytes"},   {"tbk", "alloc_objects", "count"}, {"gb", "peak_space", "bytes"},
    {"gbk", "peak_objects", "count"}, {"eb", "inuse_space", "bytes"},    {"ebk", "inuse_objects", "count"},
    {"rb", "read_bytes", "bytes"},    {"wb", "written_bytes", "bytes"},
};
static const column copy_columns[] = {{"tb", "copied_bytes", "bytes"}, {"tbk", "copies", "count"}};
static const column ad_hoc_columns[] = {{"tb", "units", "count"}, {"tbk", "events", "count"}};

static const struct {
    const char *name;
    const column *columns;
    size_t column_count;
} modes[] = {
    {"heap", heap_columns, 8},     {"rust-heap", heap_columns, 6},     {"copy", copy_columns, 2},
    {"ad-hoc", ad_hoc_columns, 2}, {"rust-ad-hoc", ad_hoc_columns, 2},
};

typedef struct {
    tp_builder *into;
    tp_named_frames frames;
    tp_u32_vec locations; // for each entry of "ftbl"
    tp_u32_vec stack;
    const column *columns;
    int64_t version;
    tp_str mode;
    tp_json_reader points; // stands before "pps"; zeroed if there is none
} dhat_reader;

static void dhat_reader_free(dhat_reader *reader)
{
    tp_named_frames_free(&reader->frames);
    tp_vec_free(&reader->locations);
    tp_vec_free(&reader->stack);
}

static tp_error *read_frame_table(dhat_reader *reader, tp_json_reader *json)
{
    TP_AUTO_BUFFER text = {0};
    for (bool is_array = tp_json_enter(json, '['); is_array && tp_json_next_item(json);) {
        uint32_t location = TP_NONE;
        text.size = 0;
        tp_json_unescape(&text, tp_json_read_string(json));
        TP_TRY(tp_buffer_finish(&text));
        if (!tp_str_is(tp_buffer_str(&text), "[root]"))
            TP_TRY(tp_valgrind_locate(&reader->frames, tp_buffer_str(&text), &location));
        TP_TRY_ALLOC(tp_vec_push(&reader->locations, location));
    }
    return NULL;
}

static tp_error *read_document(dhat_reader *reader, tp_json_reader *json)
{
    tp_str key;
    for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key);) {
        if (tp_str_is(key, "dhatFileVersion")) {
            reader->version = tp_json_read_number(json).integer;
        } else if (tp_str_is(key, "mode")) {
            reader->mode = tp_json_read_string(json);
        } else if (tp_str_is(key, "ftbl")) {
            TP_TRY(read_frame_table(reader, json));
        } else {
            if (tp_str_is(key, "pps"))
                reader->points = *json;
            tp_json_skip(json);
        }
    }
    TP_TRY(tp_json_reader_check(json));
    if (!tp_json_at_end(json))
        return tp_error_new(TP_ERR_MALFORMED,
                            "offset %zu: more follows the JSON document: name each profile in a "
                            "file of its own",
                            json->at);
    if (reader->version != FILE_VERSION)
        return tp_error_new(TP_ERR_UNSUPPORTED,
                            "version %" PRId64 " of DHAT's format is not supported, only 2, which "
                            "Valgrind 3.17 and later write",
                            reader->version);
    return NULL;
}

static tp_error *add_sample_types(dhat_reader *reader)
{
    tp_builder *into = reader->into;
    size_t mode = 0;
    while (mode < TP_COUNT_OF(modes) && !tp_str_is(reader->mode, modes[mode].name))
        mode++;
    if (mode == TP_COUNT_OF(modes))
        return tp_error_new(TP_ERR_UNSUPPORTED, "DHAT's mode \"%.*s\" is not supported",
                            TP_STR_ARGS(tp_str_head(reader->mode, 60)));
    reader->columns = modes[mode].columns;
    for (size_t i = 0; i < modes[mode].column_count; i++)
        TP_TRY(tp_builder_add_sample_type(into, reader->columns[i].type, reader->columns[i].unit));
    into->profile->default_sample_type = into->profile->sample_types.items[0].type;
    into->profile->period = 1;
    if (reader->columns != heap_columns) {
        into->profile->period_type = into->profile->sample_types.items[0];
        return NULL;
    }
    TP_TRY(tp_builder_value_type(into, "space", "bytes", &into->profile->period_type));
    return tp_set_drop_frames(into, TP_DROP_ENTRY_POINTS);
}

static tp_error *read_stack(dhat_reader *reader, tp_json_reader *json)
{
    for (bool is_array = tp_json_enter(json, '['); is_array && tp_json_next_item(json);) {
        tp_json_number index = tp_json_read_number(json);
        if (!index.is_integer || (uint64_t)index.integer >= reader->locations.count)
            return tp_error_new(TP_ERR_MALFORMED, "a stack has a frame that \"ftbl\" lacks");
        if (reader->locations.items[index.integer] != TP_NONE)
            TP_TRY_ALLOC(tp_vec_push(&reader->stack, reader->locations.items[index.integer]));
    }
    return NULL;
}

static tp_error *read_member(dhat_reader *reader, tp_json_reader *json, tp_str key, int64_t *values)
{
    if (tp_str_is(key, "fs"))
        return read_stack(reader, json);
    tp_json_number number = tp_json_read_number(json);
    for (size_t i = 0; i < reader->into->profile->sample_types.count; i++) {
        if (!tp_str_is(key, reader->columns[i].member))
            continue;
        if (!number.is_integer || number.integer < 0)
            return tp_error_new(TP_ERR_MALFORMED, "\"%s\" is not a count", reader->columns[i].member);
        values[i] = number.integer;
    }
    return NULL;
}

static tp_error *read_point(dhat_reader *reader, tp_json_reader *json)
{
    int64_t values[MOST_COLUMNS] = {0};
    reader->stack.count = 0;
    if (!tp_json_enter(json, '{'))
        return tp_error_new(TP_ERR_MALFORMED, "a program point is not an object");
    for (tp_str key; tp_json_next_member(json, &key);)
        TP_TRY(read_member(reader, json, key, values));
    TP_TRY(tp_check_cancelled(reader->into->context));
    tp_new_sample sample = {
        .stack = reader->stack.items, .depth = reader->stack.count, .labels = TP_NONE, .values = values};
    return tp_builder_sum_sample(reader->into, sample, NULL);
}

static tp_error *read_dhat(const tp_read_context *input, tp_bytes bytes, tp_builder *into)
{
    TP_CLEANUP(dhat_reader_free) dhat_reader reader = {.into = into, .frames.into = into};
    tp_json_reader json = {.context = input->context, .text = tp_bytes_as_str(bytes)};
    TP_TRY(read_document(&reader, &json));
    TP_TRY(add_sample_types(&reader));
    if (!reader.points.context || !tp_json_enter(&reader.points, '['))
        return tp_error_new(TP_ERR_MALFORMED, "DHAT's JSON lacks the array \"pps\"");
    while (tp_json_next_item(&reader.points)) {
        size_t offset = reader.points.at;
        TP_TRY(tp_error_wrap(read_point(&reader, &reader.points), "offset %zu", offset));
    }
    return tp_json_reader_check(&reader.points);
}

// Both writers put the version first. It stays near the start if a tool sorts the members.
static tp_match sniff_dhat(tp_bytes input)
{
    enum { WINDOW = 4096 };
    tp_str start = tp_str_trim(tp_str_head(tp_bytes_as_str(input), WINDOW)), before, after;
    bool fits = tp_str_starts_with(start, "{") && tp_str_cut(start, "\"dhatFileVersion\"", &before, &after) &&
                tp_str_starts_with(tp_str_trim(after), ":");
    return fits ? TP_MATCH_SURE : TP_MATCH_NONE;
}

const tp_format tp_format_dhat = {.name = "dhat", .is_text = true, .sniff = sniff_dhat, .read = read_dhat};
