// SPDX-License-Identifier: Apache-2.0
// encode.h - appends fields in the protobuf wire format.
#pragma once

#include "base/buffer.h"
#include "formats/proto/wire.h"

enum { TP_WIRE_MAX_VARINT = 10, TP_WIRE_MAX_FIELD = 2 * TP_WIRE_MAX_VARINT };

static inline char *tp_wire_encode_varint(char *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    return at;
}

// A key and the varint after it: a value, or the size of the bytes that follow.
static inline char *tp_wire_encode_key(char *at, unsigned field, unsigned type, uint64_t value)
{
    return tp_wire_encode_varint(tp_wire_encode_varint(at, field << 3 | type), value);
}

static inline void tp_wire_put_varint(tp_buffer *out, uint64_t value)
{
    char *room = tp_buffer_room(out, TP_WIRE_MAX_VARINT);
    if (room)
        out->size += (size_t)(tp_wire_encode_varint(room, value) - room);
}

static inline void tp_wire_put_key(tp_buffer *out, unsigned field, unsigned type, uint64_t value)
{
    char *room = tp_buffer_room(out, TP_WIRE_MAX_FIELD);
    if (room)
        out->size += (size_t)(tp_wire_encode_key(room, field, type, value) - room);
}

static inline void tp_wire_put_unless_zero(tp_buffer *out, unsigned field, uint64_t value)
{
    if (value)
        tp_wire_put_key(out, field, TP_WIRE_VARINT, value);
}

static inline void tp_wire_put_bytes(tp_buffer *out, unsigned field, tp_str bytes)
{
    tp_wire_put_key(out, field, TP_WIRE_BYTES, bytes.size);
    tp_put(out, bytes);
}

static inline void tp_wire_put_integers(tp_buffer *out, unsigned field, const void *members, size_t size)
{
    uint64_t values[TP_WIRE_MOST_INTEGERS];
    char message[TP_WIRE_MOST_INTEGERS * TP_WIRE_MAX_FIELD], *end = message;
    memcpy(values, members, size);
    for (unsigned i = 0; i < size / sizeof *values; i++)
        if (values[i])
            end = tp_wire_encode_key(end, i + 1, TP_WIRE_VARINT, values[i]);
    tp_wire_put_bytes(out, field, (tp_str){message, (size_t)(end - message)});
}

// `message` is a struct of integers only, as those of wire.h are.
#define TP_WIRE_PUT_INTEGERS(out, field, message)                                                               \
    do {                                                                                                        \
        _Static_assert(sizeof(message) <= TP_WIRE_MOST_INTEGERS * sizeof(uint64_t), "the message is too long"); \
        tp_wire_put_integers((out), (field), &(message), sizeof(message));                                      \
    } while (0)
