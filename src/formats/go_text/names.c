// SPDX-License-Identifier: Apache-2.0
// names.c - reads the lines "# ADDRESS FUNCTION+OFFSET FILE:LINE" below each row of Go's text profiles.
// Go prints no such line for the runtime's frames at the leaf of a stack, nor for runtime.goexit at its root.
#include "formats/go_text/names.h"

#include "base/sort.h"
#include "formats/legacy/header.h"
#include "profile/recorded_names.h"

// Between two frames that it names, Go leaves out at most this many.
enum { MAX_GAP = 4 };

typedef struct {
    tp_map named; // the locations that have their names. First, so that TP_AUTO_FREE frees it.
    tp_builder *into;
    tp_recorded_names *recorded;
    uint32_t sample;      // of the current row, or TP_NONE
    uint32_t first, next; // the span of its stack that has had lines; next is 0 before the first line
    bool is_naming;       // the frame before `next` got its first name in this row
} name_reader;

// "FUNCTION+OFFSET FILE:LINE". The function and the file may both hold blanks.
static tp_error *add_name(name_reader *reader, uint32_t location, tp_str text)
{
    tp_recorded_name name = {.location = location};
    tp_str function, place;
    if (!tp_str_cut(text, "+0x", &function, &place) || !tp_str_eat_uint(&place, 16, &name.offset))
        return NULL;
    size_t colon = tp_str_find_last_byte(place, ':');
    uint64_t line;
    if (!tp_parse_uint(tp_str_skip(place, colon + 1), 10, &line) || line > INT32_MAX)
        return NULL;
    name.line = (int64_t)line;
    TP_TRY(tp_builder_string(reader->into, tp_str_trim(function), &name.function));
    TP_TRY(tp_builder_string(reader->into, tp_str_trim(tp_str_head(place, colon)), &name.file));
    TP_TRY_ALLOC(tp_vec_push(&reader->recorded->names, name) && tp_map_put(&reader->named, location, 1));
    return NULL;
}

static tp_error *read_frame(name_reader *reader, uint64_t address, tp_str text)
{
    const tp_profile *profile = reader->into->profile;
    const tp_sample *sample = &profile->samples.items[reader->sample];
    const uint32_t *stack = tp_sample_stack(profile, sample);
    uint32_t at = reader->next, end = at ? TP_MIN(sample->depth, at + MAX_GAP + 1) : sample->depth;
    // A location's address is one less than the row's. Go prints either, depending on its version and the frame.
    while (at < end && address - profile->locations.items[stack[at]].address > 1)
        at++;
    if (at < end) {
        reader->first = reader->next ? reader->first : at;
        reader->next = at + 1;
        reader->is_naming = tp_map_get(&reader->named, stack[at]) == TP_NONE;
    } else if (reader->next == 0) {
        reader->sample = TP_NONE; // these lines are not about this row
        return NULL;
    }
    // A line without an address of its own in the row names the function into which the one before was inlined.
    return reader->is_naming ? add_name(reader, stack[reader->next - 1], text) : NULL;
}

static tp_error *end_row(name_reader *reader)
{
    if (reader->sample != TP_NONE && reader->next) {
        bool ends_in_goexit = reader->next + 1 == reader->into->profile->samples.items[reader->sample].depth;
        tp_hidden_frames hidden = {.sample = reader->sample, .at_leaf = reader->first, .at_root = ends_in_goexit};
        TP_TRY_ALLOC(tp_vec_push(&reader->recorded->hidden, hidden));
    }
    reader->next = 0;
    return NULL;
}

tp_error *tp_go_read_names(tp_lines lines, tp_builder *into)
{
    TP_AUTO_FREE name_reader reader = {.into = into, .sample = TP_NONE};
    TP_TRY(tp_attach_recorded_names(into->profile, &reader.recorded));
    for (uint32_t rows = 0; tp_lines_next(&lines);) {
        tp_str text = lines.line.data[0] == '#' ? lines.line : tp_without_log_prefix(lines.line);
        uint64_t address;
        if (tp_str_eat(&text, "#")) {
            if (reader.sample != TP_NONE && tp_eat_token(&text, "0x") && tp_str_eat_uint(&text, 16, &address))
                TP_TRY(tp_lines_locate(&lines, read_frame(&reader, address, text)));
        } else if (tp_str_has_byte(text, '@')) {
            TP_TRY(tp_check_cancelled(into->context));
            TP_TRY(end_row(&reader));
            reader.sample = rows < into->profile->samples.count ? rows++ : TP_NONE;
        }
    }
    return end_row(&reader);
}
