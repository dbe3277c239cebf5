// SPDX-License-Identifier: Apache-2.0
// wire.h - the protobuf wire format, and the field numbers of profile.proto.
#pragma once

#include <endian.h>

#include "base/cursor.h"
#include "formats/septets.h"

enum { TP_WIRE_VARINT = 0, TP_WIRE_FIXED64 = 1, TP_WIRE_BYTES = 2, TP_WIRE_FIXED32 = 5 };

enum {
    TP_PROTO_SAMPLE_TYPE = 1,
    TP_PROTO_SAMPLE,
    TP_PROTO_MAPPING,
    TP_PROTO_LOCATION,
    TP_PROTO_FUNCTION,
    TP_PROTO_STRING,
    TP_PROTO_DROP_FRAMES,
    TP_PROTO_KEEP_FRAMES,
    TP_PROTO_TIME,
    TP_PROTO_DURATION,
    TP_PROTO_PERIOD_TYPE,
    TP_PROTO_PERIOD,
    TP_PROTO_COMMENT,
    TP_PROTO_DEFAULT_TYPE,
    TP_PROTO_DOC_URL,
    TP_PROTO_FIELD_COUNT,
    // Ours alone: a region in a profile, an origin in a location. docs/saved-profiles.md has the layout.
    TP_PROTO_PRIVATE = 1978,
    TP_PROTO_EVENTS = 1979, // ours too: see events.h
    TP_PROTO_BUNDLE = 1980, // and this: see bundle.h
};

enum { TP_SAMPLE_LOCATION = 1, TP_SAMPLE_VALUE, TP_SAMPLE_LABEL };
enum { TP_LOCATION_ID = 1, TP_LOCATION_MAPPING, TP_LOCATION_ADDRESS, TP_LOCATION_LINE, TP_LOCATION_FOLDED };

// Messages of integers only. Each member is the field whose number is its position, from 1.
enum { TP_WIRE_MOST_INTEGERS = 11 };

typedef struct {
    uint64_t type, unit;
} tp_wire_value_type;

typedef struct {
    uint64_t key, text, number, unit;
} tp_wire_label;

typedef struct {
    uint64_t id, start, limit, offset, file, build_id, has_functions, has_filenames, has_line_numbers,
        has_inline_frames;
} tp_wire_mapping;

typedef struct {
    uint64_t function, line, column;
} tp_wire_line;

typedef struct {
    uint64_t id, name, system_name, file, start_line;
} tp_wire_function;

typedef struct {
    uint64_t start, limit, offset, path, build_id, starts_space, executable, has_bias, bias, chosen_file, is_deleted;
} tp_wire_region;

typedef struct {
    uint64_t address, region, kind; // regions count from 1
} tp_wire_origin;

typedef struct {
    uint64_t number;
    unsigned type;
    uint64_t value; // of a varint
    tp_bytes bytes; // of the other types
} tp_wire_field;

// False at the end of the message, or on a fault, which fails the cursor.
__attribute__((always_inline)) static inline bool tp_wire_next(tp_cursor *message, tp_wire_field *field)
{
    if (message->pos == message->end)
        return false;
    uint64_t key = tp_cursor_varint(message);
    field->number = key >> 3;
    field->type = key & 7;
    if (field->type == TP_WIRE_VARINT) {
        field->value = tp_cursor_varint(message);
        return !message->failed;
    }
    uint64_t size = field->type == TP_WIRE_BYTES     ? tp_cursor_varint(message)
                    : field->type == TP_WIRE_FIXED64 ? 8
                    : field->type == TP_WIRE_FIXED32 ? 4
                                                     : UINT64_MAX;
    field->bytes = (tp_bytes){message->pos, size};
    return tp_cursor_skip(message, size) && !message->failed;
}

// A shortcut for fields that come in order: takes the next one if it is this varint, of up to eight bytes, with no
// branch on its size. Otherwise it gives 0 and takes nothing. It may look past the message, up to `readable_end`.
static inline uint64_t tp_wire_take_expected(tp_cursor *message, unsigned number, const uint8_t *readable_end)
{
    uint64_t word;
    if (message->pos == message->end || *message->pos != number << 3 || readable_end - message->pos <= 8)
        return 0;
    memcpy(&word, message->pos + 1, sizeof word);
    word = le64toh(word);
    uint64_t ends = ~word & 0x8080808080808080U;
    size_t size = ends ? 2 + (size_t)__builtin_ctzll(ends) / 8 : SIZE_MAX;
    if (size > tp_cursor_left(message))
        return 0;
    message->pos += size;
    return tp_join_septets(word & (ends ^ (ends - 1)));
}

// Sets the integer of each field's number, from 1, and skips other fields. False if the message is malformed.
static inline bool tp_wire_read_in_any_order(tp_cursor message, uint64_t *integers, size_t count)
{
    for (tp_wire_field field = {0}; tp_wire_next(&message, &field);) {
        if (field.number - 1 >= count)
            continue;
        if (field.type != TP_WIRE_VARINT)
            return false;
        integers[field.number - 1] = field.value;
    }
    return !message.failed;
}

// Fills one of the structs above from `bytes`, which lie within `input`. False if the message is malformed.
__attribute__((always_inline)) static inline bool tp_wire_read_integers(tp_bytes input, tp_bytes bytes, void *members,
                                                                        size_t size)
{
    tp_cursor message = tp_cursor_of(bytes, false);
#pragma GCC unroll 5
    for (unsigned i = 0; i < size / sizeof(uint64_t); i++) {
        uint64_t value = tp_wire_take_expected(&message, i + 1, input.data + input.size);
        memcpy((char *)members + i * sizeof value, &value, sizeof value);
    }
    if (__builtin_expect(message.pos == message.end, 1))
        return true;
    // On a copy, so that the members can stay in registers.
    uint64_t integers[TP_WIRE_MOST_INTEGERS];
    memcpy(integers, members, size);
    bool is_valid = tp_wire_read_in_any_order(message, integers, size / sizeof *integers);
    memcpy(members, integers, size);
    return is_valid;
}
