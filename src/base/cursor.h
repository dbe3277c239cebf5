// SPDX-License-Identifier: Apache-2.0
// cursor.h - bounds-checked reading of untrusted bytes.
// Failure latches and empties the cursor, so loops end, and a record needs one check before its values are used.
#pragma once

#include "base/str.h"

typedef struct {
    const uint8_t *pos, *end;
    bool failed;
    bool big_endian;
} tp_cursor;

static inline tp_cursor tp_cursor_of(tp_bytes bytes, bool big_endian)
{
    return (tp_cursor){
        .pos = bytes.data,
        .end = bytes.size ? bytes.data + bytes.size : bytes.data,
        .failed = false,
        .big_endian = big_endian,
    };
}

static inline size_t tp_cursor_left(const tp_cursor *c)
{
    return (size_t)(c->end - c->pos);
}

static inline tp_bytes tp_cursor_rest(const tp_cursor *c)
{
    return (tp_bytes){c->pos, tp_cursor_left(c)};
}

static inline void tp_cursor_fail(tp_cursor *c)
{
    c->pos = c->end;
    c->failed = true;
}

// Compares sizes, never pointers: pos + size could wrap.
static inline bool tp_cursor_skip(tp_cursor *c, uint64_t size)
{
    if (__builtin_expect(size > tp_cursor_left(c), 0)) {
        tp_cursor_fail(c);
        return false;
    }
    if (size)
        c->pos += size;
    return true;
}

// Splits off the next `size` bytes.
static inline tp_cursor tp_cursor_take(tp_cursor *c, uint64_t size)
{
    const uint8_t *start = c->pos;
    if (!tp_cursor_skip(c, size))
        return *c;
    return (tp_cursor){.pos = start, .end = c->pos, .failed = c->failed, .big_endian = c->big_endian};
}

// A cursor over `bytes` from `offset` on; failed if that is past the end.
static inline tp_cursor tp_cursor_at(tp_bytes bytes, uint64_t offset, bool big_endian)
{
    tp_cursor c = tp_cursor_of(bytes, big_endian);
    tp_cursor_skip(&c, offset);
    return c;
}

static inline uint8_t tp_cursor_u8(tp_cursor *c)
{
    if (__builtin_expect(c->pos != c->end, 1))
        return *c->pos++;
    c->failed = true;
    return 0;
}

#define TP_CURSOR_FIXED(bits)                                                                                    \
    static inline uint##bits##_t tp_cursor_u##bits(tp_cursor *c)                                                 \
    {                                                                                                            \
        uint##bits##_t value = 0;                                                                                \
        const uint8_t *start = c->pos;                                                                           \
        if (tp_cursor_skip(c, sizeof value))                                                                     \
            memcpy(&value, start, sizeof value);                                                                 \
        return c->big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) ? value : __builtin_bswap##bits(value); \
    }
TP_CURSOR_FIXED(16)
TP_CURSOR_FIXED(32)
TP_CURSOR_FIXED(64)
#undef TP_CURSOR_FIXED

// An integer of 1, 2, 4 or 8 bytes; any other size fails.
static inline uint64_t tp_cursor_uint(tp_cursor *c, unsigned size)
{
    switch (size) {
    case 8:
        return tp_cursor_u64(c);
    case 4:
        return tp_cursor_u32(c);
    case 2:
        return tp_cursor_u16(c);
    case 1:
        return tp_cursor_u8(c);
    default:
        tp_cursor_fail(c);
        return 0;
    }
}

// A protobuf varint, or ULEB128, of at most ten bytes.
static inline uint64_t tp_cursor_varint(tp_cursor *c)
{
    if (__builtin_expect(c->pos != c->end && *c->pos < 0x80, 1))
        return *c->pos++;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && c->pos != c->end; shift += 7) {
        uint8_t byte = *c->pos++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    tp_cursor_fail(c);
    return 0;
}

static inline int64_t tp_cursor_sleb(tp_cursor *c)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && c->pos != c->end; shift += 7) {
        uint8_t byte = *c->pos++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return (int64_t)(shift < 57 && (byte & 0x40) ? value | UINT64_MAX << (shift + 7) : value);
    }
    tp_cursor_fail(c);
    return 0;
}

// Widens the two's complement number in the lowest `bits` bits, of which there are 1 to 64.
static inline uint64_t tp_sign_extend(uint64_t value, unsigned bits)
{
    return (uint64_t)((int64_t)(value << (64 - bits)) >> (64 - bits));
}

// Text up to a NUL, which is consumed; the result is followed by it.
static inline tp_str tp_cursor_string(tp_cursor *c)
{
    const uint8_t *start = c->pos, *nul = start == c->end ? NULL : memchr(start, 0, tp_cursor_left(c));
    if (!nul) {
        tp_cursor_fail(c);
        return TP_STR("");
    }
    c->pos = nul + 1;
    return (tp_str){(const char *)start, (size_t)(nul - start)};
}
