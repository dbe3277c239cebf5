// SPDX-License-Identifier: Apache-2.0
// escape.c - the rules of terminals, HTML, JSON, CSV and the shell.
#include "base/escape.h"

#include "base/utf8.h"

// Splits off one character, or one invalid byte.
static tp_str next_character(tp_str *rest)
{
    size_t size = tp_utf8_size(*rest);
    tp_str character = tp_str_head(*rest, size ? size : 1);
    *rest = tp_str_skip(*rest, character.size);
    return character;
}

static bool is_invalid(tp_str character)
{
    return character.size == 1 && (uint8_t)character.data[0] >= 0x80;
}

static bool is_control(tp_str character)
{
    uint8_t first = (uint8_t)character.data[0];
    if (character.size == 1)
        return first < 0x20 || (first >= 0x7f && first < 0xa0);
    return first == 0xc2 && (uint8_t)character.data[1] < 0xa0;
}

static inline bool is_plain(char c)
{
    return c >= 0x20 && c < 0x7f;
}

// Copies the leading printable ASCII that is not in `special`. Returns whether anything is left.
static inline bool copy_plain_run(tp_buffer *out, tp_str *rest, bool (*special)(char))
{
    size_t size = 0;
    while (size < rest->size && is_plain(rest->data[size]) && !special(rest->data[size]))
        size++;
    tp_put(out, tp_str_head(*rest, size));
    *rest = tp_str_skip(*rest, size);
    return rest->size > 0;
}

// Eight bytes at a time, since nearly every name passes.
static bool is_all_plain(tp_str text)
{
    const uint64_t ones = 0x0101010101010101U;
    uint64_t faults = 0, word;
    size_t at = 0;
    for (; at + sizeof word <= text.size; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        faults |= word | (word - 0x20 * ones) | (word + ones);
    }
    while (at < text.size && is_plain(text.data[at]))
        at++;
    return at == text.size && !(faults & 0x80 * ones);
}

void tp_put_printable(tp_buffer *out, tp_str text)
{
    if (is_all_plain(text)) {
        tp_put(out, text);
        return;
    }
    while (text.size) {
        tp_str character = next_character(&text);
        if (!is_control(character) || character.data[0] == '\t') {
            tp_put(out, character);
            continue;
        }
        tp_puts(out, "\\x");
        tp_put_hex(out, (uint8_t)character.data[character.size - 1], 2);
    }
}

static bool is_html_special(char c)
{
    return c == '&' || c == '<' || c == '>' || c == '"' || c == '\'';
}

void tp_put_html(tp_buffer *out, tp_str text)
{
    while (copy_plain_run(out, &text, is_html_special)) {
        tp_str character = next_character(&text);
        char c = character.data[0];
        bool forbidden = is_invalid(character) || (is_control(character) && c != '\t' && c != '\n' && c != '\r') ||
                         tp_str_is(character, "\xef\xbf\xbe") || tp_str_is(character, "\xef\xbf\xbf");
        if (c == '&' || c == '<' || c == '>')
            tp_puts(out, c == '&' ? "&amp;" : c == '<' ? "&lt;" : "&gt;");
        else if (c == '"' || c == '\'' || c == '\r')
            tp_printf(out, "&#%d;", c);
        else
            tp_put(out, forbidden ? TP_STR(TP_REPLACEMENT_CHARACTER) : character);
    }
}

static bool is_json_special(char c)
{
    return c == '"' || c == '\\' || c == '<';
}

void tp_put_json_string(tp_buffer *out, tp_str text)
{
    tp_put_char(out, '"');
    while (copy_plain_run(out, &text, is_json_special)) {
        tp_str character = next_character(&text);
        char c = character.data[0];
        if (c == '"' || c == '\\') {
            tp_put_char(out, '\\');
            tp_put_char(out, c);
        } else if (is_invalid(character)) {
            tp_puts(out, TP_REPLACEMENT_CHARACTER);
        } else if (c == '<' || is_control(character)) {
            tp_puts(out, "\\u");
            tp_put_hex(out, (uint8_t)character.data[character.size - 1], 4);
        } else {
            tp_put(out, character);
        }
    }
    tp_put_char(out, '"');
}

static bool holds_any(tp_str text, const char *set)
{
    for (size_t i = 0; i < text.size; i++)
        if (tp_is_one_of(text.data[i], set))
            return true;
    return false;
}

// Writes the text, printable, with each `quote` replaced.
static void put_replacing(tp_buffer *out, tp_str text, char quote, const char *replacement)
{
    for (size_t at; (at = tp_str_find_byte(text, quote)) < text.size; text = tp_str_skip(text, at + 1)) {
        tp_put_printable(out, tp_str_head(text, at));
        tp_puts(out, replacement);
    }
    tp_put_printable(out, text);
}

void tp_put_csv_cell(tp_buffer *out, tp_str text)
{
    // Some spreadsheets skip leading blanks, and some split at semicolons or tabs.
    tp_str trimmed = tp_str_trim(text);
    bool formula = trimmed.size && (tp_is_one_of(trimmed.data[0], "=+-@") || text.data[0] == '\t');
    const char *quote = holds_any(text, ",\";\t") ? "\"" : "";
    tp_puts(out, quote);
    if (formula)
        tp_put_char(out, '\'');
    put_replacing(out, text, '"', "\"\"");
    tp_puts(out, quote);
}

void tp_put_shell_word(tp_buffer *out, tp_str text)
{
    bool bare = text.size && is_all_plain(text) && !holds_any(text, " !\"#$&'()*;<>?[\\]^`{|}~");
    tp_puts(out, bare ? "" : "'");
    put_replacing(out, text, '\'', "'\\''");
    tp_puts(out, bare ? "" : "'");
}
