// SPDX-License-Identifier: Apache-2.0
// str.h - borrowed runs of text or bytes. They need not end in NUL.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *data;
    size_t size;
} tp_str;

typedef struct {
    const uint8_t *data;
    size_t size;
} tp_bytes;

#define TP_STR(literal) ((tp_str){"" literal, sizeof(literal) - 1})
// The two arguments of "%.*s".
#define TP_STR_ARGS(s) (int)((s).size > 65536 ? 65536 : (s).size), ((s).data ? (s).data : "")

// Unlike those of <ctype.h>, these know only ASCII, whatever the locale.
static inline bool tp_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool tp_is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool tp_is_alphanumeric(char c)
{
    return tp_is_digit(c) || tp_is_letter(c);
}

static inline bool tp_is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static inline tp_str tp_str_of(const char *text)
{
    return text ? (tp_str){text, strlen(text)} : TP_STR("");
}

static inline tp_str tp_bytes_as_str(tp_bytes bytes)
{
    return (tp_str){(const char *)bytes.data, bytes.size};
}

static inline tp_bytes tp_str_as_bytes(tp_str text)
{
    return (tp_bytes){(const uint8_t *)text.data, text.size};
}

static inline bool tp_str_equal(tp_str a, tp_str b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool tp_str_is(tp_str text, const char *other)
{
    return tp_str_equal(text, tp_str_of(other));
}

// Bytewise order.
static inline int tp_str_compare(tp_str a, tp_str b)
{
    size_t common = a.size < b.size ? a.size : b.size;
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

// The first `size` bytes, or all if there are fewer.
static inline tp_str tp_str_head(tp_str text, size_t size)
{
    return (tp_str){text.data, size < text.size ? size : text.size};
}

// What follows the first `size` bytes.
static inline tp_str tp_str_skip(tp_str text, size_t size)
{
    size = size < text.size ? size : text.size;
    return size ? (tp_str){text.data + size, text.size - size} : text;
}

static inline bool tp_str_starts_with(tp_str text, const char *prefix)
{
    return tp_str_is(tp_str_head(text, strlen(prefix)), prefix);
}

static inline bool tp_str_ends_with(tp_str text, const char *suffix)
{
    size_t size = strlen(suffix);
    return text.size >= size && tp_str_is(tp_str_skip(text, text.size - size), suffix);
}

// Removes the prefix if it is there, and says whether it was.
static inline bool tp_str_eat(tp_str *text, const char *prefix)
{
    if (!tp_str_starts_with(*text, prefix))
        return false;
    *text = tp_str_skip(*text, strlen(prefix));
    return true;
}

// Removes UTF-8's byte order mark, which some editors put before a text.
static inline void tp_str_eat_bom(tp_str *text)
{
    tp_str_eat(text, "\xef\xbb\xbf");
}

bool tp_str_eat_suffix(tp_str *text, const char *suffix);
bool tp_str_is_ignoring_case(tp_str text, const char *other); // ASCII letters only

// The offset of the first or last occurrence, or text.size if there is none.
size_t tp_str_find(tp_str text, tp_str needle);
size_t tp_str_find_byte(tp_str text, char byte);
size_t tp_str_find_last_byte(tp_str text, char byte);
bool tp_str_contains(tp_str text, const char *needle);

static inline bool tp_str_has_byte(tp_str text, char byte)
{
    return tp_str_find_byte(text, byte) < text.size;
}

// Each list ends with NULL.
bool tp_str_is_any(tp_str text, const char *const *others);
bool tp_str_starts_with_any(tp_str text, const char *const *prefixes);
bool tp_str_ends_with_any(tp_str text, const char *const *suffixes);

// Splits at the first separator. Without one, *before is all of the text and the result is false.
bool tp_str_cut(tp_str text, const char *separator, tp_str *before, tp_str *after);

// Iterators that consume *rest and return false at its end.
bool tp_str_next_item(tp_str *rest, char separator, tp_str *item); // skips empty items
bool tp_str_next_word(tp_str *rest, tp_str *word);                 // split at white space
bool tp_str_next_line(tp_str *rest, tp_str *line);                 // without its LF or CRLF

tp_str tp_str_trim(tp_str text); // ASCII white space, on both sides
tp_str tp_str_without_final_digits(tp_str text);

// Consumes the digits of a base up to 16 (no prefix, no sign). False if there are none or on overflow.
bool tp_str_eat_uint(tp_str *text, unsigned base, uint64_t *value);
// Consumes a decimal number with an optional sign.
bool tp_str_eat_int(tp_str *text, int64_t *value);

// Whether all of the text is one number of that base.
static inline bool tp_parse_uint(tp_str text, unsigned base, uint64_t *value)
{
    return tp_str_eat_uint(&text, base, value) && text.size == 0;
}
