// SPDX-License-Identifier: Apache-2.0
// buffer.c - grows a buffer, drains it to its sink, and writes numbers.
#include "base/buffer.h"

#include <stdio.h>

#include "base/sort.h"
#include "base/vec.h"

enum { FIRST_CAPACITY = 256, STREAMING_CAPACITY = 64 << 10 };

static const char hex_digits[] = "0123456789abcdef";

static void release_memory(tp_buffer *buffer)
{
    free(buffer->data);
    buffer->data = NULL;
    buffer->size = buffer->capacity = 0;
}

// Dropping the memory sends every later write to tp_buffer_grow_, which refuses it.
void tp_buffer_fail(tp_buffer *buffer, tp_error *error)
{
    if (buffer->error) {
        tp_error_free(error);
    } else if (error) {
        buffer->error = error;
        release_memory(buffer);
    }
}

static void drain(tp_buffer *buffer)
{
    if (!buffer->sink || !buffer->size)
        return;
    tp_error *error = buffer->sink(buffer->target, tp_str_as_bytes(tp_buffer_str(buffer)));
    buffer->size = 0;
    tp_buffer_fail(buffer, error);
}

char *tp_buffer_grow_(tp_buffer *buffer, size_t extra)
{
    drain(buffer);
    if (buffer->error)
        return NULL;
    size_t least = buffer->sink ? STREAMING_CAPACITY : FIRST_CAPACITY;
    if (buffer->capacity - buffer->size <= extra &&
        (extra == SIZE_MAX ||
         !tp_vec_grow_(&buffer->data, &buffer->capacity, buffer->size, TP_MAX(extra + 1, least), 1))) {
        tp_buffer_fail(buffer, tp_error_nomem());
        return NULL;
    }
    return buffer->data + buffer->size;
}

void tp_put_repeated(tp_buffer *buffer, char c, size_t count)
{
    char *room = tp_buffer_room(buffer, count);
    if (room) {
        memset(room, c, count);
        buffer->size += count;
    }
}

void tp_put_uint(tp_buffer *buffer, uint64_t value)
{
    char digits[20];
    size_t at = sizeof digits;
    do
        digits[--at] = (char)('0' + value % 10);
    while (value /= 10);
    tp_put(buffer, (tp_str){digits + at, sizeof digits - at});
}

void tp_put_int(tp_buffer *buffer, int64_t value)
{
    if (value < 0)
        tp_put_char(buffer, '-');
    tp_put_uint(buffer, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

void tp_put_hex(tp_buffer *buffer, uint64_t value, unsigned min_digits)
{
    size_t count = TP_MAX((size_t)(67 - __builtin_clzll(value | 1)) / 4, min_digits);
    char *room = tp_buffer_room(buffer, count);
    if (!room)
        return;
    for (size_t at = count; at-- > 0; value >>= 4)
        room[at] = hex_digits[value & 15];
    buffer->size += count;
}

void tp_put_hex_bytes(tp_buffer *buffer, tp_bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        tp_put_hex(buffer, bytes.data[i], 2);
}

void tp_vprintf(tp_buffer *buffer, const char *format, va_list arguments)
{
    for (size_t wanted = 64; tp_buffer_room(buffer, wanted);) {
        size_t left = buffer->capacity - buffer->size;
        va_list copy;
        va_copy(copy, arguments);
        int length = vsnprintf(buffer->data + buffer->size, left, format, copy);
        va_end(copy);
        if (length < 0) {
            tp_buffer_fail(buffer, tp_error_nomem());
        } else if ((size_t)length < left) {
            buffer->size += (size_t)length;
            return;
        }
        wanted = (size_t)length;
    }
}

void tp_printf(tp_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tp_vprintf(buffer, format, arguments);
    va_end(arguments);
}

const char *tp_buffer_cstring(tp_buffer *buffer)
{
    char *end = tp_buffer_room(buffer, 0);
    if (!end)
        return "";
    *end = '\0';
    return buffer->data;
}

tp_error *tp_buffer_finish(tp_buffer *buffer)
{
    drain(buffer);
    tp_error *error = buffer->error;
    buffer->error = NULL;
    return error;
}

void tp_buffer_free(tp_buffer *buffer)
{
    release_memory(buffer);
    tp_error_free(buffer->error);
    buffer->error = NULL;
}
