// SPDX-License-Identifier: Apache-2.0
// json_reader.h - walks a JSON text in place, for documents too large to build a tree of.
// Start with (tp_json_reader){.context = c, .text = t, .at = offset}; a copy resumes where it was made.
// Failure latches and ends every loop, so the caller checks once, with tp_json_reader_check.
#pragma once

#include "base/buffer.h"
#include "base/context.h"

typedef struct {
    const tp_context *context;
    tp_str text;
    size_t at;
    bool just_entered;
    enum { TP_JSON_SOUND, TP_JSON_MALFORMED, TP_JSON_TOO_DEEP, TP_JSON_NO_MEMORY } state;
} tp_json_reader;

typedef struct {
    double value;
    int64_t integer; // 0 unless is_integer
    bool is_integer;
} tp_json_number;

// Each of these consumes a value. One of another type is skipped, and gives false, an empty text or zero.
bool tp_json_enter(tp_json_reader *reader, char bracket); // consumes only the '{' or '[' that it asks for
tp_str tp_json_read_string(tp_json_reader *reader);       // still escaped
tp_json_number tp_json_read_number(tp_json_reader *reader);
// The number times 10 to the power of `decimals`, rounded once, so that microseconds since 1970 keep their
// nanoseconds. The number may be in quotes. False, with *out unchanged, also if the result does not fit.
bool tp_json_read_scaled(tp_json_reader *reader, unsigned decimals, int64_t *out);
void tp_json_skip(tp_json_reader *reader); // honours the limit on nesting, and allocates nothing up to a depth of 64
// Skips a value faster, and returns a reader that stands before it. Only that reader finds most faults in the value.
tp_json_reader tp_json_defer(tp_json_reader *reader);

// The first byte of the next value, which is not consumed; NUL at the end and after a failure.
char tp_json_peek(tp_json_reader *reader);

// Move to the next value, which the caller must consume. False once the closing bracket is consumed.
bool tp_json_next_item(tp_json_reader *reader);
bool tp_json_next_member(tp_json_reader *reader, tp_str *key);

// Whether nothing but white space is left.
bool tp_json_at_end(tp_json_reader *reader);
TP_MUST_USE tp_error *tp_json_reader_check(const tp_json_reader *reader);

// For a reader's error, which may only follow from damage to the JSON: consumes it, and returns that damage if there
// is any. Otherwise the error gains the reader's offset. NULL stays NULL if there is no damage.
TP_MUST_USE tp_error *tp_json_locate(const tp_json_reader *reader, tp_error *error);

// For a text from tp_json_read_string. Half a surrogate pair becomes U+FFFD.
void tp_json_unescape(tp_buffer *out, tp_str escaped);
