// SPDX-License-Identifier: Apache-2.0
// encoding.h - JFR's integers, strings and the frame around each event.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

// Like a varint of protobuf, except that the ninth byte is the last and all its bits count.
static inline uint64_t tp_jfr_integer(tp_cursor *c)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 56; shift += 7) {
        uint8_t byte = tp_cursor_u8(c);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return value | (uint64_t)tp_cursor_u8(c) << 56;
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
