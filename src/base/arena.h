// SPDX-License-Identifier: Apache-2.0
// arena.h - memory that is freed all at once. A zeroed arena is empty; one thread uses it at a time.
#pragma once

#include <stdarg.h>

#include "base/error.h"
#include "base/str.h"

typedef struct {
    struct tp_arena_block *blocks;
    char *next, *end;
    size_t block_size;
} tp_arena;

#define TP_AUTO_ARENA TP_CLEANUP(tp_arena_release) tp_arena

// Each returns NULL only on overflow or lack of memory, even for a count of 0.
void *tp_arena_alloc(tp_arena *arena, size_t count, size_t size);     // zeroed, aligned to 16
void *tp_arena_alloc_raw(tp_arena *arena, size_t count, size_t size); // not zeroed
void *tp_arena_copy(tp_arena *arena, const void *items, size_t count, size_t size);
char *tp_arena_string(tp_arena *arena, tp_str text); // adds a NUL
char *tp_arena_printf(tp_arena *arena, const char *format, ...) TP_PRINTF(2, 3);

#define TP_NEW(arena, type, count) ((type *)tp_arena_alloc((arena), (count), sizeof(type)))

// Moves all of `other`'s memory into `arena`, and leaves `other` empty.
void tp_arena_adopt(tp_arena *arena, tp_arena *other);
void tp_arena_release(tp_arena *arena);
