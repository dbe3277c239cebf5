// SPDX-License-Identifier: Apache-2.0
// lines.c - walks the lines of a text profile.
#include "formats/lines.h"

#include <stdarg.h>
#include <stdio.h>

enum { QUOTED_SIZE = 60, LINE_END_WINDOW = 1 << 20 };

tp_lines tp_lines_of(tp_bytes input)
{
    tp_str text = tp_bytes_as_str(input), head = tp_str_head(text, LINE_END_WINDOW);
    bool only_returns = !tp_str_has_byte(head, '\n') && tp_str_has_byte(head, '\r');
    return (tp_lines){.line = TP_STR(""), .rest = text, .line_end = only_returns ? '\r' : '\n'};
}

bool tp_lines_next(tp_lines *lines)
{
    while (lines->rest.size) {
        size_t size = tp_str_find_byte(lines->rest, lines->line_end);
        lines->line = tp_str_trim(tp_str_head(lines->rest, size));
        lines->indent = (size_t)(lines->line.data - lines->rest.data);
        lines->unended = size == lines->rest.size;
        lines->rest = tp_str_skip(lines->rest, size + 1);
        lines->number++;
        if (lines->line.size)
            return true;
    }
    lines->line = TP_STR("");
    return false;
}

tp_error *tp_lines_unexpected(const tp_lines *lines, const char *expected)
{
    if (lines->line.size == 0)
        return tp_error_new(TP_ERR_MALFORMED, "line %zu: the file is cut short: expected %s", lines->number, expected);
    tp_str quoted = tp_str_head(lines->line, QUOTED_SIZE);
    return tp_error_new(TP_ERR_MALFORMED, "line %zu: expected %s, found \"%.*s%s\"", lines->number, expected,
                        TP_STR_ARGS(quoted), quoted.size < lines->line.size ? "..." : "");
}

tp_error *tp_lines_locate(const tp_lines *lines, tp_error *error)
{
    return error ? tp_error_wrap(error, "line %zu", lines->number) : NULL;
}

tp_error *tp_note_cut_short(const tp_read_context *reader, tp_builder *into, const char *format, ...)
{
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    tp_builder_input(into)->is_cut_short = true;
    return tp_warn_or_fail(reader->context, "%s: %s", reader->name, message);
}

tp_error *tp_lines_cut_short(const tp_lines *lines, const tp_read_context *reader, tp_builder *into)
{
    return tp_note_cut_short(reader, into, "the profile is cut short (truncated) within line %zu", lines->number);
}
