// SPDX-License-Identifier: Apache-2.0
// text.c - writes names and values into DOT's quoted strings.
#include "report/dot/text.h"

#include "analysis/names.h"
#include "base/escape.h"
#include "base/path.h"
#include "base/utf8.h"

// Graphviz refuses a longer run without a backslash, but joins lines that end in one.
enum { LONGEST_RUN = 16000 };

bool tp_starts_with_xml_entity(tp_str text)
{
    return tp_str_starts_with(text, "&amp;") || tp_str_starts_with(text, "&lt;") || tp_str_starts_with(text, "&gt;") ||
           tp_str_starts_with(text, "&quot;") || tp_str_starts_with(text, "&apos;");
}

static void put_quoted(tp_buffer *out, tp_str text)
{
    for (size_t i = 0, run = 0; i < text.size; i++, run++) {
        char c = text.data[i];
        if (c == '"' || c == '\\' || (run >= LONGEST_RUN && (c & 0xc0) != 0x80)) {
            tp_puts(out, c == '"' || c == '\\' ? "\\" : "\\\n");
            run = 0;
        }
        // Graphviz would copy U+FFFE and U+FFFF into SVG, where XML forbids them; they become U+FFFD.
        bool is_forbidden = i >= 2 && (c == '\xbe' || c == '\xbf') && memcmp(text.data + i - 2, "\xef\xbf", 2) == 0;
        tp_put_char(out, is_forbidden ? '\xbd' : c);
        // Graphviz would draw the character that these stand for, even a control character.
        if (c == '&' &&
            (tp_str_starts_with(tp_str_skip(text, i), "&#") || tp_starts_with_xml_entity(tp_str_skip(text, i))))
            tp_puts(out, "amp;");
    }
}

// One byte that is not UTF-8 would make Graphviz read the whole graph as Latin-1, so such bytes become \xNN too.
static void put_printable_utf8(tp_buffer *out, tp_str text)
{
    while (text.size > 0) {
        size_t valid = 0;
        for (size_t size; valid < text.size && (size = tp_utf8_size(tp_str_skip(text, valid)));)
            valid += size;
        tp_put_printable(out, tp_str_head(text, valid));
        if (valid < text.size)
            tp_printf(out, "\\x%02x", (unsigned)(uint8_t)text.data[valid]);
        text = tp_str_skip(text, valid + (valid < text.size));
    }
}

void tp_put_dot_text(tp_buffer *out, tp_str text, const char *line_break)
{
    TP_AUTO_BUFFER printable = {0};
    for (bool more = true; more;) {
        tp_str line;
        more = tp_str_cut(text, "\n", &line, &text);
        printable.size = 0;
        put_printable_utf8(&printable, line);
        put_quoted(out, tp_buffer_str(&printable));
        tp_puts(out, more ? line_break : "");
    }
    tp_buffer_fail(out, tp_buffer_finish(&printable));
}

void tp_put_dot_value(tp_buffer *out, tp_scale scale, int64_t value)
{
    TP_AUTO_BUFFER text = {0};
    tp_put_scaled(&text, scale, value, 0);
    tp_put_dot_text(out, tp_buffer_str(&text), "\\n");
    tp_buffer_fail(out, tp_buffer_finish(&text));
}

static void put_name_in_lines(tp_buffer *out, tp_str name)
{
    TP_AUTO_BUFFER shortened = {0};
    TP_AUTO_BUFFER escaped = {0};
    tp_put_short_name(&shortened, name);
    tp_put_dot_text(&escaped, tp_buffer_str(&shortened), "\\l");
    for (tp_str rest = tp_buffer_str(&escaped); rest.size > 0;) {
        if (tp_str_eat(&rest, "[...]")) { // Go's type arguments
            tp_puts(out, "[…]");
        } else if (tp_str_eat(&rest, "::") || tp_str_eat(&rest, ".")) {
            tp_puts(out, "\\n");
        } else {
            tp_put_char(out, rest.data[0]);
            rest = tp_str_skip(rest, 1);
        }
    }
    tp_buffer_fail(out, tp_buffer_finish(&shortened));
    tp_buffer_fail(out, tp_buffer_finish(&escaped));
}

void tp_put_dot_frame(tp_buffer *out, const tp_frame *frame)
{
    TP_AUTO_BUFFER parts = {0};
    put_name_in_lines(&parts, frame->name);
    size_t name_end = parts.size;
    tp_put_dot_text(&parts, frame->file.size ? tp_last_component(frame->file) : frame->file, "\\l");
    size_t file_end = parts.size;
    tp_put_dot_text(&parts, frame->object, "\\l");

    tp_frame escaped = *frame;
    escaped.name = tp_str_head(tp_buffer_str(&parts), name_end);
    escaped.file = tp_str_skip(tp_str_head(tp_buffer_str(&parts), file_end), name_end);
    escaped.object = tp_str_skip(tp_buffer_str(&parts), file_end);
    tp_put_frame_parts(out, &escaped, "\\n");
    tp_buffer_fail(out, tp_buffer_finish(&parts));
}
