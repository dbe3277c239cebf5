// SPDX-License-Identifier: Apache-2.0
// frame.c - splits a frame's text into its function and its place, both of which may hold blanks and parentheses.
#include "formats/valgrind/frame.h"

typedef struct {
    tp_str name, file, module;
    uint64_t line;
} frame_text;

// The offset of the parenthesis that the text's last character closes, or the text's size.
static size_t last_group_start(tp_str text)
{
    if (!tp_str_ends_with(text, ")"))
        return text.size;
    for (size_t depth = 0, i = text.size; i-- > 0;) {
        depth += text.data[i] == ')';
        if (text.data[i] == '(' && --depth == 0)
            return i;
    }
    return text.size;
}

static bool eat_final_number(tp_str *place, uint64_t *number)
{
    tp_str before = tp_str_without_final_digits(*place);
    if (!tp_str_ends_with(before, ":") || !tp_parse_uint(tp_str_skip(*place, before.size), 10, number))
        return false;
    *place = tp_str_head(before, before.size - 1);
    return true;
}

static frame_text parse_frame(tp_str text)
{
    uint64_t address;
    tp_str rest = text;
    if (tp_str_eat(&rest, "0x") && tp_str_eat_uint(&rest, 16, &address) && tp_str_eat(&rest, ":"))
        text = tp_str_trim(rest);
    size_t start = last_group_start(text);
    if (start == text.size || (start && text.data[start - 1] != ' '))
        return (frame_text){.name = text};
    frame_text frame = {.name = tp_str_trim(tp_str_head(text, start))};
    tp_str place = tp_str_skip(tp_str_head(text, text.size - 1), start + 1);
    if (eat_final_number(&place, &frame.line)) {
        eat_final_number(&place, &frame.line); // if there are two, the last was a column
        frame.file = tp_str_is(place, "???") ? TP_STR("") : place;
    } else if (tp_str_eat(&place, "in ") || tp_str_eat(&place, "within ") || tp_str_starts_with(place, "/")) {
        frame.module = place;
    } else if (!tp_str_is(place, "???")) {
        frame.name = text; // such as "(below main)"
    }
    return frame;
}

tp_error *tp_valgrind_locate(tp_named_frames *frames, tp_str text, uint32_t *location)
{
    frame_text frame = parse_frame(text);
    uint32_t function;
    if (!frame.name.size || tp_str_is(frame.name, "???")) {
        TP_TRY(tp_unnamed_function(frames->into, frame.module, &function));
        return tp_named_frames_locate(frames, function, 0, location);
    }
    tp_string_id name, file;
    TP_TRY(tp_builder_string(frames->into, frame.name, &name));
    TP_TRY(tp_builder_string(frames->into, frame.file, &file));
    TP_TRY(tp_native_function(frames->into, name, file, &function));
    return tp_named_frames_locate(frames, function, frame.line, location);
}
