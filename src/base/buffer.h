// SPDX-License-Identifier: Apache-2.0
// buffer.h - builds text or bytes, in memory or streamed to a sink. A zeroed buffer is empty.
// Failure latches and later writes do nothing, so a writer checks once, with tp_buffer_finish.
#pragma once

#include <stdarg.h>

#include "base/error.h"
#include "base/str.h"

typedef tp_error *tp_sink(void *target, tp_bytes bytes);

typedef struct {
    char *data;
    size_t size, capacity;
    tp_error *error;
    tp_sink *sink; // if set, receives the bytes whenever enough have gathered; `data` holds only the rest
    void *target;
} tp_buffer;

#define TP_AUTO_BUFFER TP_CLEANUP(tp_buffer_free) tp_buffer

char *tp_buffer_grow_(tp_buffer *buffer, size_t extra);

// Room for `extra` bytes at the end, or NULL. The caller adds what it wrote to `size`.
static inline char *tp_buffer_room(tp_buffer *buffer, size_t extra)
{
    return buffer->capacity - buffer->size > extra ? buffer->data + buffer->size : tp_buffer_grow_(buffer, extra);
}

static inline void tp_put(tp_buffer *buffer, tp_str text)
{
    char *room = text.size ? tp_buffer_room(buffer, text.size) : NULL;
    if (room) {
        memcpy(room, text.data, text.size);
        buffer->size += text.size;
    }
}

static inline void tp_puts(tp_buffer *buffer, const char *text)
{
    tp_put(buffer, tp_str_of(text));
}

static inline void tp_put_char(tp_buffer *buffer, char c)
{
    tp_put(buffer, (tp_str){&c, 1});
}

void tp_put_repeated(tp_buffer *buffer, char c, size_t count);
void tp_put_uint(tp_buffer *buffer, uint64_t value);
void tp_put_int(tp_buffer *buffer, int64_t value);
void tp_put_hex(tp_buffer *buffer, uint64_t value, unsigned min_digits); // lower case, no prefix
void tp_put_hex_bytes(tp_buffer *buffer, tp_bytes bytes);
void tp_printf(tp_buffer *buffer, const char *format, ...) TP_PRINTF(2, 3);
void tp_vprintf(tp_buffer *buffer, const char *format, va_list arguments) TP_PRINTF(2, 0);

static inline tp_str tp_buffer_str(const tp_buffer *buffer)
{
    return buffer->data ? (tp_str){buffer->data, buffer->size} : TP_STR("");
}

// The contents followed by a NUL; empty after a failure.
const char *tp_buffer_cstring(tp_buffer *buffer);

// Latches an error, which it consumes. NULL does nothing.
void tp_buffer_fail(tp_buffer *buffer, tp_error *error);
// Hands the rest to the sink, if there is one, and returns the first failure. The buffer can be used again.
TP_MUST_USE tp_error *tp_buffer_finish(tp_buffer *buffer);
void tp_buffer_free(tp_buffer *buffer);
