// SPDX-License-Identifier: Apache-2.0
// json_reader.c - scans JSON's strings, numbers and brackets without recursion.
#include "base/json_reader.h"

#include <endian.h>
#include <math.h>

#include "base/vec.h"

static const char escape_letters[] = "\"\\/bfnrt", escaped_bytes[] = "\"\\/\b\f\n\r\t";

static bool fail(tp_json_reader *reader)
{
    if (reader->state == TP_JSON_SOUND)
        reader->state = TP_JSON_MALFORMED;
    return false;
}

static inline char peek(tp_json_reader *reader)
{
    if (reader->state != TP_JSON_SOUND)
        return '\0';
    for (; reader->at < reader->text.size; reader->at++) {
        char c = reader->text.data[reader->at];
        if (c > ' ' || (c != ' ' && c != '\n' && c != '\r' && c != '\t'))
            return c;
    }
    return '\0';
}

char tp_json_peek(tp_json_reader *reader)
{
    return peek(reader);
}

static inline bool eat(tp_json_reader *reader, char c)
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

// The offset of the next quote, backslash or control character, or the size of the text. It tests eight bytes at once.
static inline size_t end_of_plain_bytes(tp_str text, size_t at)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    for (uint64_t word; text.size - at >= sizeof word; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        word = le64toh(word);
        uint64_t below = ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) | (word - ones * ' ');
        uint64_t found = below & ~word & ones * 0x80;
        if (found)
            return at + (size_t)__builtin_ctzll(found) / 8;
    }
    while (at < text.size && text.data[at] != '"' && text.data[at] != '\\' && (uint8_t)text.data[at] >= ' ')
        at++;
    return at;
}

static tp_str take_string(tp_json_reader *reader)
{
    if (!eat(reader, '"') && !fail(reader))
        return TP_STR("");
    tp_str text = reader->text;
    size_t start = reader->at, at = start;
    for (size_t step = 1; step; at += step) {
        at = end_of_plain_bytes(text, at);
        if (at < text.size && text.data[at] == '"') {
            reader->at = at + 1;
            return (tp_str){text.data + start, at - start};
        }
        step = at < text.size && text.data[at] == '\\' ? escape_size(tp_str_skip(text, at)) : 0;
    }
    reader->at = at;
    fail(reader);
    return TP_STR("");
}

static bool starts_number(char c)
{
    return c == '-' || tp_is_digit(c);
}

// A number's first 19 digits, and the power of ten that they are multiplied by.
typedef struct {
    uint64_t digits;
    int64_t exponent;
    bool is_negative;
} decimal;

enum { LARGEST_POWER = 19, LARGEST_EXPONENT = 9999 };

static const uint64_t powers_of_ten[LARGEST_POWER + 1] = {
    1U,
    10U,
    100U,
    1000U,
    10000U,
    100000U,
    1000000U,
    10000000U,
    100000000U,
    1000000000U,
    10000000000U,
    100000000000U,
    1000000000000U,
    10000000000000U,
    100000000000000U,
    1000000000000000U,
    10000000000000000U,
    100000000000000000U,
    1000000000000000000U,
    10000000000000000000U,
};

// False if there is no digit.
static inline bool scan_digits(tp_str text, size_t *position, bool is_fraction, decimal *number)
{
    size_t first = *position, at = first;
    uint64_t digits = number->digits;
    for (; at < text.size && tp_is_digit(text.data[at]) && digits < powers_of_ten[LARGEST_POWER - 1]; at++)
        digits = digits * 10 + (uint64_t)(text.data[at] - '0');
    number->digits = digits;
    number->exponent -= is_fraction ? (int64_t)(at - first) : 0;
    for (; at < text.size && tp_is_digit(text.data[at]); at++)
        number->exponent += !is_fraction;
    *position = at;
    return at > first;
}

static bool scan_exponent(tp_str text, size_t *at, decimal *number)
{
    bool is_negative = *at < text.size && text.data[*at] == '-';
    *at += is_negative || (*at < text.size && text.data[*at] == '+');
    decimal written = {0};
    bool found = scan_digits(text, at, false, &written);
    int64_t size = written.digits < LARGEST_EXPONENT ? (int64_t)written.digits : LARGEST_EXPONENT;
    number->exponent += is_negative ? -size : size;
    return found;
}

// Moves *at past the number, or to the byte at which it is malformed.
static inline bool scan_decimal(tp_str text, size_t *at, decimal *number)
{
    *number = (decimal){.is_negative = *at < text.size && text.data[*at] == '-'};
    *at += number->is_negative;
    if (!scan_digits(text, at, false, number))
        return false;
    if (*at < text.size && text.data[*at] == '.') {
        ++*at;
        if (!scan_digits(text, at, true, number))
            return false;
    }
    if (*at == text.size || (text.data[*at] | 0x20) != 'e')
        return true;
    ++*at;
    return scan_exponent(text, at, number);
}

static inline bool take_decimal(tp_json_reader *reader, decimal *number)
{
    size_t at = reader->at;
    bool is_sound = scan_decimal(reader->text, &at, number);
    reader->at = at;
    return is_sound || fail(reader);
}

// Rounds half away from zero. False if the result does not fit.
static inline bool scale(decimal number, int64_t decimals, int64_t *out)
{
    int64_t exponent = number.digits ? number.exponent + decimals : 0;
    uint64_t size = number.digits;
    if (exponent < -LARGEST_POWER)
        size = 0;
    else if (exponent < 0)
        size = (size + powers_of_ten[-exponent] / 2) / powers_of_ten[-exponent];
    else if (exponent > LARGEST_POWER || __builtin_mul_overflow(size, powers_of_ten[exponent], &size))
        return false;
    if (size > INT64_MAX)
        return false;
    *out = number.is_negative ? -(int64_t)size : (int64_t)size;
    return true;
}

// The value of the digits that start eight bytes. *count gets their number.
static inline uint64_t leading_digits(const char *bytes, size_t *count)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    word = le64toh(word) ^ ones * '0';
    uint64_t others = ((word + ones * (0x80 - 10)) | word) & ones * 0x80;
    *count = others ? (size_t)__builtin_ctzll(others) / 8 : 8;
    word = *count ? word << (64 - 8 * *count) : 0;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    return (word * 10000 + (word >> 32)) & 0xffffffff;
}

// Most of a profile is numbers with at most seven digits on each side of the point. This takes one without a branch
// for each digit, if it has no more decimals than are asked for. Otherwise it consumes nothing.
static inline bool take_short_number(tp_json_reader *reader, unsigned decimals, int64_t *out)
{
    if (reader->state != TP_JSON_SOUND || reader->text.size - reader->at < 16 || decimals > 9)
        return false;
    const char *start = reader->text.data + reader->at;
    size_t size, places;
    uint64_t value = leading_digits(start, &size) * powers_of_ten[decimals];
    if (size == 0 || size == 8)
        return false;
    if (start[size] == '.') {
        uint64_t fraction = leading_digits(start + size + 1, &places);
        if (places == 0 || places == 8 || places > decimals)
            return false;
        value += fraction * powers_of_ten[decimals - places];
        size += 1 + places;
    }
    if ((start[size] | 0x20) == 'e')
        return false;
    reader->at += size;
    *out = (int64_t)value;
    return true;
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
    decimal number;
    // Python writes NaN and Infinity, though JSON has neither.
    if (first == 'N' || first == 'I' ||
        (first == '-' && tp_str_starts_with(tp_str_skip(reader->text, reader->at), "-I")))
        take_word(reader, first == 'N' ? "NaN" : first == 'I' ? "Infinity" : "-Infinity");
    else if (starts_number(first))
        take_decimal(reader, &number);
    else if (first == 't' || first == 'f' || first == 'n')
        take_word(reader, first == 't' ? "true" : first == 'f' ? "false" : "null");
    else
        take_string(reader);
}

static inline bool next_value(tp_json_reader *reader, char closing)
{
    bool is_first = reader->just_entered;
    reader->just_entered = false;
    char next = peek(reader);
    if (next == closing || (next == ',' && !is_first)) {
        reader->at++;
        return next == ',';
    }
    return (is_first && reader->state == TP_JSON_SOUND) || fail(reader);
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

// Which of the open brackets are braces, the innermost in the lowest bit. Only past 64 of them is memory needed.
typedef struct {
    uint64_t braces;
    size_t depth;
    tp_u64_vec outer;
} bracket_stack;

static bool push_bracket(bracket_stack *open, bool is_brace)
{
    if (open->depth && open->depth % 64 == 0 && !tp_vec_push(&open->outer, open->braces))
        return false;
    open->braces = open->braces << 1 | is_brace;
    open->depth++;
    return true;
}

static void pop_bracket(bracket_stack *open)
{
    open->depth--;
    open->braces =
        open->outer.count && open->depth % 64 == 0 ? open->outer.items[--open->outer.count] : open->braces >> 1;
}

static void skip_nested(tp_json_reader *reader)
{
    bracket_stack open = {0};
    do {
        char first = peek(reader);
        if (first != '{' && first != '[')
            skip_scalar(reader);
        else if ((int64_t)open.depth >= reader->context->limits.nesting)
            reader->state = TP_JSON_TOO_DEEP;
        else if (!push_bracket(&open, first == '{'))
            reader->state = TP_JSON_NO_MEMORY;
        else
            reader->just_entered = eat(reader, first);
        tp_str key;
        while (open.depth && !(open.braces & 1 ? tp_json_next_member(reader, &key) : next_value(reader, ']')))
            pop_bracket(&open);
    } while (open.depth);
    tp_vec_free(&open.outer);
}

void tp_json_skip(tp_json_reader *reader)
{
    char first = peek(reader);
    if (first == '{' || first == '[')
        skip_nested(reader);
    else
        skip_scalar(reader);
}

// The offset of the next quote or bracket, or the size of the text. It passes eight bytes of numbers at once.
static inline size_t next_structure(tp_str text, size_t at)
{
    static const bool is_structure[256] = {['"'] = true, ['['] = true, [']'] = true, ['{'] = true, ['}'] = true};
    const uint64_t ones = UINT64_MAX / 0xff;
    for (uint64_t word; text.size - at >= sizeof word;) {
        memcpy(&word, text.data + at, sizeof word);
        word = le64toh(word);
        uint64_t suspects = (word << 1 | ((word ^ ones * '"') - ones)) & ones * 0x80; // brackets have the bit 0x40
        at += suspects ? (size_t)__builtin_ctzll(suspects) / 8 : sizeof word;
        if (suspects && is_structure[(uint8_t)text.data[at]])
            return at;
        at += suspects != 0;
    }
    while (at < text.size && !is_structure[(uint8_t)text.data[at]])
        at++;
    return at;
}

static void match_brackets(tp_json_reader *reader)
{
    tp_str text = reader->text;
    int64_t depth = 0;
    do {
        size_t at = reader->at = next_structure(text, reader->at);
        if (at == text.size) {
            fail(reader);
        } else if (text.data[at] == '"') {
            take_string(reader);
        } else if ((depth += text.data[at] == '[' || text.data[at] == '{' ? 1 : -1) > reader->context->limits.nesting) {
            reader->state = TP_JSON_TOO_DEEP;
        } else {
            reader->at++;
        }
    } while (depth && reader->state == TP_JSON_SOUND);
}

tp_json_reader tp_json_defer(tp_json_reader *reader)
{
    char first = peek(reader);
    tp_json_reader value = *reader;
    if (first == '{' || first == '[')
        match_brackets(reader);
    else
        skip_scalar(reader);
    return value;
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

static bool is_whole(decimal number)
{
    return number.exponent >= 0 ||
           (number.exponent >= -LARGEST_POWER && number.digits % powers_of_ten[-number.exponent] == 0);
}

static double value_of(decimal number)
{
    double size = (double)number.digits, power = pow(10, fabs((double)number.exponent));
    size = !number.digits ? 0 : number.exponent < 0 ? size / power : size * power;
    return number.is_negative ? -size : size;
}

tp_json_number tp_json_read_number(tp_json_reader *reader)
{
    decimal number;
    int64_t integer;
    if (take_short_number(reader, 0, &integer))
        return (tp_json_number){.value = (double)integer, .integer = integer, .is_integer = true};
    if (!starts_number(peek(reader)))
        tp_json_skip(reader);
    else if (!take_decimal(reader, &number))
        return (tp_json_number){0};
    else if (is_whole(number) && scale(number, 0, &integer))
        return (tp_json_number){.value = (double)integer, .integer = integer, .is_integer = true};
    else
        return (tp_json_number){.value = value_of(number)};
    return (tp_json_number){0};
}

bool tp_json_read_scaled(tp_json_reader *reader, unsigned decimals, int64_t *out)
{
    decimal number;
    if (take_short_number(reader, decimals, out))
        return true;
    if (starts_number(peek(reader)))
        return take_decimal(reader, &number) && scale(number, decimals, out);
    size_t at = 0;
    tp_str text = tp_json_read_string(reader);
    return scan_decimal(text, &at, &number) && at == text.size && scale(number, decimals, out);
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

tp_error *tp_json_locate(const tp_json_reader *reader, tp_error *error)
{
    if (reader->state == TP_JSON_SOUND || tp_error_is_fatal(error))
        return tp_error_wrap(error, "offset %zu", reader->at);
    tp_error_free(error);
    return tp_json_reader_check(reader);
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
