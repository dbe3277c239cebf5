// SPDX-License-Identifier: Apache-2.0
// str.c - searches, splits and parses borrowed text.
#include "base/str.h"

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
}

bool tp_str_eat_suffix(tp_str *text, const char *suffix)
{
    if (!tp_str_ends_with(*text, suffix))
        return false;
    text->size -= strlen(suffix);
    return true;
}

bool tp_str_is_ignoring_case(tp_str text, const char *other)
{
    for (size_t i = 0; i < text.size; i++)
        if (!other[i] || lower(text.data[i]) != lower(other[i]))
            return false;
    return !other[text.size];
}

static size_t offset_or_end(tp_str text, const char *found)
{
    return found ? (size_t)(found - text.data) : text.size;
}

size_t tp_str_find(tp_str text, tp_str needle)
{
    if (!text.size || !needle.size)
        return 0;
    return offset_or_end(text, memmem(text.data, text.size, needle.data, needle.size));
}

size_t tp_str_find_byte(tp_str text, char byte)
{
    return text.size ? offset_or_end(text, memchr(text.data, byte, text.size)) : 0;
}

size_t tp_str_find_last_byte(tp_str text, char byte)
{
    return text.size ? offset_or_end(text, memrchr(text.data, byte, text.size)) : 0;
}

bool tp_str_contains(tp_str text, const char *needle)
{
    return !*needle || tp_str_find(text, tp_str_of(needle)) < text.size;
}

bool tp_str_is_any(tp_str text, const char *const *others)
{
    while (*others && !tp_str_is(text, *others))
        others++;
    return *others;
}

bool tp_str_starts_with_any(tp_str text, const char *const *prefixes)
{
    while (*prefixes && !tp_str_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
}

bool tp_str_ends_with_any(tp_str text, const char *const *suffixes)
{
    while (*suffixes && !tp_str_ends_with(text, *suffixes))
        suffixes++;
    return *suffixes;
}

bool tp_str_cut(tp_str text, const char *separator, tp_str *before, tp_str *after)
{
    size_t at = tp_str_find(text, tp_str_of(separator));
    *before = tp_str_head(text, at);
    *after = tp_str_skip(text, at + strlen(separator));
    return at < text.size;
}

static bool next_piece(tp_str *rest, char separator, tp_str *piece)
{
    if (!rest->size)
        return false;
    *piece = tp_str_head(*rest, tp_str_find_byte(*rest, separator));
    *rest = tp_str_skip(*rest, piece->size + 1);
    return true;
}

bool tp_str_next_item(tp_str *rest, char separator, tp_str *item)
{
    while (next_piece(rest, separator, item))
        if (item->size)
            return true;
    return false;
}

bool tp_str_next_word(tp_str *rest, tp_str *word)
{
    size_t start = 0;
    while (start < rest->size && is_space(rest->data[start]))
        start++;
    size_t end = start;
    while (end < rest->size && !is_space(rest->data[end]))
        end++;
    *word = tp_str_skip(tp_str_head(*rest, end), start);
    *rest = tp_str_skip(*rest, end);
    return end > start;
}

bool tp_str_next_line(tp_str *rest, tp_str *line)
{
    if (!next_piece(rest, '\n', line))
        return false;
    while (line->size && line->data[line->size - 1] == '\r')
        line->size--;
    return true;
}

tp_str tp_str_trim(tp_str text)
{
    while (text.size && is_space(text.data[0]))
        text = (tp_str){text.data + 1, text.size - 1};
    while (text.size && is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

tp_str tp_str_without_final_digits(tp_str text)
{
    while (text.size && tp_is_digit(text.data[text.size - 1]))
        text.size--;
    return text;
}

// UINT_MAX for what is no digit. A table, since a branch between digits and letters cannot be predicted.
static unsigned digit_value(char c)
{
    static const uint8_t values_plus_one[UINT8_MAX + 1] = {
        ['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['A'] = 11, 12, 13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
    return values_plus_one[(uint8_t)c] - 1U;
}

bool tp_str_eat_uint(tp_str *text, unsigned base, uint64_t *value)
{
    uint64_t sum = 0;
    size_t at = 0;
    for (unsigned digit; at < text->size && (digit = digit_value(text->data[at])) < base; at++)
        if (__builtin_mul_overflow(sum, base, &sum) || __builtin_add_overflow(sum, digit, &sum))
            return false;
    if (!at)
        return false;
    *text = tp_str_skip(*text, at);
    *value = sum;
    return true;
}

bool tp_str_eat_int(tp_str *text, int64_t *value)
{
    tp_str rest = *text;
    bool negative = tp_str_eat(&rest, "-");
    if (!negative)
        tp_str_eat(&rest, "+");
    uint64_t magnitude;
    if (!tp_str_eat_uint(&rest, 10, &magnitude) || magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *value = (int64_t)(negative ? 0 - magnitude : magnitude);
    *text = rest;
    return true;
}
