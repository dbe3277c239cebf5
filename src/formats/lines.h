// SPDX-License-Identifier: Apache-2.0
// lines.h - walks the lines of a text profile, whatever their line ends, and says where a fault is.
#pragma once

#include "formats/format.h"

typedef struct {
    tp_str line;   // the current line, trimmed; empty before the first and after the last
    size_t number; // of the current line, from 1
    size_t indent; // the bytes of white space that were trimmed from its start
    bool unended;  // the input ends within the current line
    tp_str rest;   // what follows the current line
    char line_end;
} tp_lines;

tp_lines tp_lines_of(tp_bytes input);

// Moves to the next line that is not blank. False at the end.
bool tp_lines_next(tp_lines *lines);

// "line N: expected EXPECTED, found ...".
TP_MUST_USE tp_error *tp_lines_unexpected(const tp_lines *lines, const char *expected);

// Consumes an error and puts the line's number before it. NULL stays NULL.
TP_MUST_USE tp_error *tp_lines_locate(const tp_lines *lines, tp_error *error);

// States that the input is cut short, and warns "NAME: MESSAGE", which under -strict is an error.
TP_MUST_USE tp_error *tp_note_cut_short(const tp_read_context *reader, tp_builder *into, const char *format, ...)
    TP_PRINTF(3, 4);

// The same, for an input that ends within the current line.
TP_MUST_USE tp_error *tp_lines_cut_short(const tp_lines *lines, const tp_read_context *reader, tp_builder *into);

static inline bool tp_is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline void tp_eat_blanks(tp_str *text)
{
    while (text->size && tp_is_blank(text->data[0]))
        *text = (tp_str){text->data + 1, text->size - 1};
}

// Consumes blanks, and then the token if it is there.
static inline bool tp_eat_token(tp_str *text, const char *token)
{
    tp_eat_blanks(text);
    return tp_str_eat(text, token);
}

// Whether the text is not empty, and has only those characters.
static inline bool tp_consists_of(tp_str text, const char *characters)
{
    for (size_t i = 0; i < text.size; i++)
        if (!tp_is_one_of(text.data[i], characters))
            return false;
    return text.size > 0;
}
