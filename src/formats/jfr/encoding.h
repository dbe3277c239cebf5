// SPDX-License-Identifier: Apache-2.0
// encoding.h - JFR's integers, strings and the frame around each event.
#pragma once

#include <endian.h>

#include "base/buffer.h"
#include "base/cursor.h"

// Like a varint of protobuf, except that the ninth byte is the last and all its bits count.
static inline uint64_t tp_jfr_integer(tp_cursor *c)
{
    const uint8_t *at = c->pos, *end = c->end;
    uint64_t value = 0;
    for (unsigned shift = 0; at < end; shift += 7) {
        uint64_t byte = *at++;
        if (byte < 0x80 || shift == 56) {
            c->pos = at;
            return value | byte << shift;
        }
        value |= (byte & 0x7f) << shift;
    }
    tp_cursor_fail(c);
    return 0;
}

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
