// SPDX-License-Identifier: Apache-2.0
// frames.h - turns the frames that a JSON document names into functions and locations.
// Start with (tp_json_frames){.builder = b}, and end with tp_name_anonymous_functions.
// Every text is given still escaped.
#pragma once

#include "base/buffer.h"
#include "profile/anonymous.h"

typedef struct {
    tp_builder *builder;
    tp_index locations; // those of tp_json_frames_location
    tp_str last_url;    // and the file that it became
    tp_string_id last_file;
    tp_buffer text, path;
} tp_json_frames;

void tp_json_frames_free(tp_json_frames *frames); // leaves the builder

TP_MUST_USE tp_error *tp_json_frames_string(tp_json_frames *frames, tp_str escaped, tp_string_id *id);

typedef struct {
    tp_str name;           // empty for an anonymous function
    tp_str url;            // or a path; it must outlive `frames`
    uint32_t line, column; // where the function starts, from 1; 0 if unknown
} tp_json_function;

static inline bool tp_json_is_anonymous(tp_str name)
{
    return !name.size || tp_str_is(name, "(anonymous)") || tp_str_is(name, "<anonymous>");
}

// Splits "name (FILE:LINE)" and "name (FILE:LINE:COLUMN)". Any other text is all name.
tp_json_function tp_json_split_position(tp_str text);
// Takes ":LINE" or ":LINE:COLUMN" off the end of the function's url. False if there is neither.
bool tp_json_take_position(tp_json_function *function);

TP_MUST_USE tp_error *tp_json_frames_function(tp_json_frames *frames, tp_json_function function, uint32_t *index);

// Finds the location without an address that has these lines, innermost first, or adds one. `mapping` may be TP_NONE.
TP_MUST_USE tp_error *tp_json_frames_location(tp_json_frames *frames, const tp_line *lines, size_t count,
                                              uint32_t mapping, uint32_t *index);
// The location of the place where a function starts.
TP_MUST_USE tp_error *tp_json_frames_start(tp_json_frames *frames, tp_json_function function, uint32_t *index);

// The location of a line that ran, in a function whose start is not known. Only an anonymous function needs a start
// to be told apart, and takes that line for it.
TP_MUST_USE tp_error *tp_json_frames_line(tp_json_frames *frames, tp_json_function place, uint32_t *index);
