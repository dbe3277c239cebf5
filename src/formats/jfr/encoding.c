// SPDX-License-Identifier: Apache-2.0
// encoding.c - decodes JFR's strings, and skips runs of its integers.
#include "formats/jfr/encoding.h"

enum { STRING_NULL, STRING_EMPTY, STRING_CONSTANT, STRING_UTF8, STRING_UTF16, STRING_LATIN1 };

uint64_t tp_jfr_integer_bytewise(tp_cursor *c)
{
    uint64_t value = 0;
    for (unsigned shift = 0; c->pos < c->end; shift += 7) {
        uint64_t byte = *c->pos++;
        if (byte < 0x80 || shift == 56)
            return value | byte << shift;
        value |= (byte & 0x7f) << shift;
    }
    tp_cursor_fail(c);
    return 0;
}

// Skips whole words while they cannot hold more than the integers that are left, and hold none of nine bytes.
static uint64_t skip_words(tp_cursor *c, uint64_t count)
{
    const uint8_t *at = c->pos;
    unsigned open_bits = 0; // of the integer that the last word ended within
    for (size_t words = tp_cursor_left(c) / 8; words && count >= 8; words--, at += 8) {
        uint64_t last_bytes = tp_jfr_last_bytes(tp_jfr_word(at));
        if (!last_bytes || open_bits + (unsigned)__builtin_ctzll(last_bytes) > 64)
            break;
        count -= (last_bytes >> 7) * 0x0101010101010101U >> 56;
        open_bits = (unsigned)__builtin_clzll(last_bytes);
    }
    c->pos = at - open_bits / 8;
    return count;
}

// Stacks are most of a recording, so their integers are counted eight bytes at a time.
void tp_jfr_skip_integers(tp_cursor *c, uint64_t count)
{
    for (; count && !c->failed; count--) {
        count = count >= 8 ? skip_words(c, count) : count;
        if (!count)
            break;
        tp_jfr_integer(c);
    }
}

static void put_character(tp_buffer *out, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    tp_put_char(out, (char)(leads[following] | code >> 6 * following));
    while (following--)
        tp_put_char(out, (char)(0x80 | (code >> 6 * following & 0x3f)));
}

// Each unit of UTF-16 is an integer. Half a surrogate pair becomes U+FFFD.
static void put_utf16(tp_cursor *c, size_t count, tp_buffer *out)
{
    size_t ascii = 0;
    while (ascii < count && c->pos[ascii] < 0x80)
        ascii++;
    tp_put(out, (tp_str){(const char *)c->pos, ascii});
    c->pos += ascii;
    for (size_t i = ascii; i < count; i++) {
        uint32_t code = (uint16_t)tp_jfr_integer(c);
        tp_cursor ahead = *c;
        uint32_t next = i + 1 < count ? (uint16_t)tp_jfr_integer(&ahead) : 0;
        if ((code & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
            *c = ahead;
            i++;
        }
        put_character(out, code >= 0xd800 && code < 0xe000 ? 0xfffd : code);
    }
}

bool tp_jfr_string(tp_cursor *c, tp_buffer *out, uint64_t *key)
{
    uint8_t encoding = tp_cursor_u8(c);
    if (encoding == STRING_CONSTANT) {
        *key = tp_jfr_integer(c);
        return false;
    }
    size_t count = encoding > STRING_EMPTY ? tp_jfr_count(c) : 0;
    if (encoding > STRING_LATIN1) {
        tp_cursor_fail(c);
    } else if (encoding == STRING_UTF16) {
        if (out)
            put_utf16(c, count, out);
        else
            tp_jfr_skip_integers(c, count);
    } else {
        tp_cursor bytes = tp_cursor_take(c, count);
        if (out && encoding == STRING_UTF8)
            tp_put(out, tp_bytes_as_str(tp_cursor_rest(&bytes)));
        while (out && encoding == STRING_LATIN1 && tp_cursor_left(&bytes))
            put_character(out, tp_cursor_u8(&bytes));
    }
    return true;
}
