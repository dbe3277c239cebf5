// SPDX-License-Identifier: Apache-2.0
// encoding.h - JFR's integers, strings and the frame around each event.
#pragma once

#include <endian.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "formats/septets.h"

// Eight bytes, the first one lowest.
static inline uint64_t tp_jfr_word(const uint8_t *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

// The top bit of each byte that ends an integer of up to eight bytes.
static inline uint64_t tp_jfr_last_bytes(uint64_t word)
{
    return ~word & 0x8080808080808080U;
}

// The slow part of tp_jfr_integer, which takes any integer.
uint64_t tp_jfr_integer_bytewise(tp_cursor *c);

// Like a varint of protobuf, except that the ninth byte is the last and all its bits count.
static inline uint64_t tp_jfr_integer(tp_cursor *c)
{
    if (c->pos < c->end && *c->pos < 0x80)
        return *c->pos++;
    uint64_t word = tp_cursor_left(c) >= sizeof word ? tp_jfr_word(c->pos) : UINT64_MAX;
    uint64_t last_bytes = tp_jfr_last_bytes(word);
    if (!last_bytes) {
        tp_cursor copy = *c; // so that the caller's cursor can stay in registers
        uint64_t value = tp_jfr_integer_bytewise(&copy);
        *c = copy;
        return value;
    }
    c->pos += __builtin_ctzll(last_bytes) / 8 + 1;
    return tp_join_septets(word & (last_bytes ^ (last_bytes - 1)));
}

// The number of items that follow, each of at least one byte.
static inline size_t tp_jfr_count(tp_cursor *c)
{
    uint64_t count = tp_jfr_integer(c);
    if (count <= tp_cursor_left(c))
        return count;
    tp_cursor_fail(c);
    return 0;
}

void tp_jfr_skip_integers(tp_cursor *c, uint64_t count);

// Consumes a string and appends it as UTF-8 to `out`, which may be NULL. If the string is a reference to a constant
// instead, this appends nothing, sets *key and returns false.
bool tp_jfr_string(tp_cursor *c, tp_buffer *out, uint64_t *key);

// Splits off the next event's fields, and gives its type. Fails `c` if the event's size is impossible.
static inline tp_cursor tp_jfr_next_event(tp_cursor *c, uint64_t *type_id)
{
    size_t left = tp_cursor_left(c), short_size = left >= 2 ? c->pos[0] : 0;
    if (short_size >= 2 && short_size <= left && (short_size | c->pos[1]) < 0x80) {
        *type_id = c->pos[1];
        tp_cursor event = {.pos = c->pos + 2, .end = c->pos + short_size, .big_endian = c->big_endian};
        c->pos = event.end;
        return event;
    }
    tp_cursor sized = *c;
    uint64_t size = tp_jfr_integer(&sized); // counts its own bytes too
    size_t size_bytes = (size_t)(sized.pos - c->pos);
    tp_cursor event = tp_cursor_take(c, size);
    tp_cursor_skip(&event, size_bytes);
    *type_id = tp_jfr_integer(&event);
    if (event.failed)
        tp_cursor_fail(c);
    return event;
}
