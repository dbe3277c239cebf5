// SPDX-License-Identifier: Apache-2.0
// json_reader.c - scans JSON's strings, numbers and brackets without recursion.
#include "base/json_reader.h"

#include "base/vec.h"

static const char escape_letters[] = "\"\\/bfnrt", escaped_bytes[] = "\"\\/\b\f\n\r\t";

static bool fail(tp_json_reader *reader)
{
    if (reader->state == TP_JSON_SOUND)
        reader->state = TP_JSON_MALFORMED;
    return false;
}

// The next byte that is not white space; NUL at the end and after a failure.
static char peek(tp_json_reader *reader)
{
    for (; reader->state == TP_JSON_SOUND && reader->at < reader->text.size; reader->at++) {
        char c = reader->text.data[reader->at];
        if (c != ' ' && c != '\n' && c != '\r' && c != '\t')
            return c;
    }
    return '\0';
}

static bool eat(tp_json_reader *reader, char c)
{
    bool found = peek(reader) == c;
    reader->at += found;
    return found;
}

static bool eat_code_unit(tp_str *text, uint64_t *unit)
{
    tp_str digits = tp_str_head(tp_str_skip(*text, 2), 4);
    if (!tp_str_starts_with(*text, "\\u") || digits.size < 4 || !tp_parse_uint(digits, 16, unit))
        return false;
    *text = tp_str_skip(*text, 6);
    return true;
}

// The size of the escape that starts the text, or 0 if it is invalid. One that the end cuts short takes the rest.
static size_t escape_size(tp_str text)
{
    uint64_t unit;
    if (text.size < 2 || (text.data[1] == 'u' && text.size < 6))
        return text.size;
    return memchr(escape_letters, text.data[1], sizeof escape_letters - 1) ? 2 : eat_code_unit(&text, &unit) ? 6 : 0;
}

static tp_str take_string(tp_json_reader *reader)
{
    if (!eat(reader, '"') && !fail(reader))
        return TP_STR("");
    tp_str rest = tp_str_skip(reader->text, reader->at);
    size_t size = 0;
    for (size_t step = 1; step && size < rest.size && rest.data[size] != '"'; size += step)
        step = rest.data[size] == '\\' ? escape_size(tp_str_skip(rest, size)) : (uint8_t)rest.data[size] >= ' ';
    reader->at += size;
    if (size == rest.size || rest.data[size] != '"') {
        fail(reader);
        return TP_STR("");
    }
    reader->at++;
    return tp_str_head(rest, size);
}

static bool starts_number(char c)
{
    return c == '-' || tp_is_digit(c);
}

static bool continues_number(char c)
{
    return starts_number(c) || c == '.' || c == '+' || c == 'e' || c == 'E';
}

static tp_json_number take_number(tp_json_reader *reader)
{
    tp_str rest = tp_str_skip(reader->text, reader->at), after = rest;
    int64_t integer;
    if (tp_str_eat_int(&after, &integer) && !(after.size && continues_number(after.data[0]))) {
        reader->at += rest.size - after.size;
        return (tp_json_number){(double)integer, integer, true};
    }
    char digits[128], *end;
    size_t size = 0;
    for (; size < rest.size && size + 1 < sizeof digits && continues_number(rest.data[size]); size++)
        digits[size] = rest.data[size];
    digits[size] = '\0';
    tp_json_number number = {.value = strtod(digits, &end)};
    reader->at += size;
    if (*end)
        fail(reader);
    return number;
}

static void take_word(tp_json_reader *reader, const char *word)
{
    for (; *word && reader->at < reader->text.size && reader->text.data[reader->at] == *word; word++)
        reader->at++;
    if (*word)
        fail(reader);
}

static void skip_scalar(tp_json_reader *reader)
{
    char first = peek(reader);
    if (starts_number(first))
        take_number(reader);
    else if (first == 't' || first == 'f' || first == 'n')
        take_word(reader, first == 't' ? "true" : first == 'f' ? "false" : "null");
    else
        take_string(reader);
}

static bool next_value(tp_json_reader *reader, char closing)
{
    bool is_first = reader->just_entered;
    reader->just_entered = false;
    if (reader->state != TP_JSON_SOUND || eat(reader, closing))
        return false;
    return is_first || eat(reader, ',') || fail(reader);
}

bool tp_json_next_item(tp_json_reader *reader)
{
    return next_value(reader, ']');
}

bool tp_json_next_member(tp_json_reader *reader, tp_str *key)
{
    if (!next_value(reader, '}'))
        return false;
    *key = take_string(reader);
    return eat(reader, ':') || fail(reader);
}

void tp_json_skip(tp_json_reader *reader)
{
    TP_AUTO_FREE TP_VEC(char) open = {0};
    do {
        char first = peek(reader);
        if (first != '{' && first != '[')
            skip_scalar(reader);
        else if ((int64_t)open.count >= reader->context->limits.nesting)
            reader->state = TP_JSON_TOO_DEEP;
        else if (!tp_vec_push(&open, first))
            reader->state = TP_JSON_NO_MEMORY;
        else
            reader->just_entered = eat(reader, first);
        tp_str key;
        while (open.count &&
               !(open.items[open.count - 1] == '{' ? tp_json_next_member(reader, &key) : tp_json_next_item(reader)))
            open.count--;
    } while (open.count);
}

bool tp_json_enter(tp_json_reader *reader, char bracket)
{
    bool entered = eat(reader, bracket);
    if (!entered)
        tp_json_skip(reader);
    return reader->just_entered = entered;
}

tp_str tp_json_read_string(tp_json_reader *reader)
{
    if (peek(reader) == '"')
        return take_string(reader);
    tp_json_skip(reader);
    return TP_STR("");
}

tp_json_number tp_json_read_number(tp_json_reader *reader)
{
    if (starts_number(peek(reader)))
        return take_number(reader);
    tp_json_skip(reader);
    return (tp_json_number){0};
}

bool tp_json_at_end(tp_json_reader *reader)
{
    peek(reader);
    return reader->at == reader->text.size;
}

tp_error *tp_json_reader_check(const tp_json_reader *reader)
{
    if (reader->state == TP_JSON_SOUND)
        return NULL;
    if (reader->state == TP_JSON_NO_MEMORY)
        return tp_error_nomem();
    if (reader->state == TP_JSON_TOO_DEEP)
        return tp_error_wrap(tp_error_limit("nesting", reader->context->limits.nesting), "offset %zu", reader->at);
    tp_str rest = tp_str_trim(tp_str_skip(reader->text, reader->at));
    if (!rest.size)
        return tp_error_new(TP_ERR_MALFORMED, "offset %zu: the file is cut short (truncated)", reader->at);
    return tp_error_new(TP_ERR_MALFORMED, "offset %zu: malformed JSON at \"%.*s\"", reader->at,
                        TP_STR_ARGS(tp_str_head(rest, tp_str_find_byte(tp_str_head(rest, 20), '\n'))));
}

static void put_utf8(tp_buffer *out, uint64_t code)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    tp_put_char(out, (char)(leads[more] | code >> 6 * more));
    while (more--)
        tp_put_char(out, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

// Consumes the second half of a surrogate pair, if `unit` is the first.
static uint64_t complete_code_point(uint64_t unit, tp_str *rest)
{
    if (unit < 0xd800 || unit > 0xdfff)
        return unit;
    uint64_t low;
    tp_str after = *rest;
    if (unit >= 0xdc00 || !eat_code_unit(&after, &low) || low < 0xdc00 || low > 0xdfff)
        return 0xfffd;
    *rest = after;
    return 0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00);
}

void tp_json_unescape(tp_buffer *out, tp_str escaped)
{
    for (size_t plain; (plain = tp_str_find_byte(escaped, '\\')) < escaped.size;) {
        tp_put(out, tp_str_head(escaped, plain));
        escaped = tp_str_skip(escaped, plain);
        uint64_t unit;
        if (eat_code_unit(&escaped, &unit)) {
            put_utf8(out, complete_code_point(unit, &escaped));
        } else {
            tp_put_char(out, escaped_bytes[strchr(escape_letters, escaped.data[1]) - escape_letters]);
            escaped = tp_str_skip(escaped, 2);
        }
    }
    tp_put(out, escaped);
}
