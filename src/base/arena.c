// SPDX-License-Identifier: Apache-2.0
// arena.c - hands out memory from blocks that are freed together.
#include "base/arena.h"

#include <stdio.h>

#include "base/sort.h"
#include "base/vec.h"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

enum { ALIGNMENT = 16, FIRST_BLOCK = 4096, LARGEST_BLOCK = 1 << 20 };

struct tp_arena_block {
    struct tp_arena_block *older;
    _Alignas(ALIGNMENT) char data[];
};

static char *add_block(tp_arena *arena, size_t size)
{
    struct tp_arena_block *block = size < PTRDIFF_MAX / 2 ? tp_alloc_large(1, sizeof *block + size) : NULL;
    if (!block)
        return NULL;
    block->older = arena->blocks;
    arena->blocks = block;
    return block->data;
}

static void *take(tp_arena *arena, size_t size, size_t alignment)
{
    size_t padding = -(uintptr_t)arena->next & (alignment - 1), left = (size_t)(arena->end - arena->next);
    if (size >= left || padding > left - size) {
        size_t block_size = TP_MIN(TP_MAX(arena->block_size * 2, FIRST_BLOCK), LARGEST_BLOCK);
        if (size > block_size / 2)
            return add_block(arena, size); // the current block goes on serving small requests
        char *data = add_block(arena, block_size);
        if (!data)
            return NULL;
        ASAN_POISON_MEMORY_REGION(data, block_size);
        *arena = (tp_arena){.blocks = arena->blocks, .next = data, .end = data + block_size, .block_size = block_size};
        padding = 0;
    }
    char *start = arena->next + padding;
    arena->next = start + size;
    ASAN_UNPOISON_MEMORY_REGION(start, size);
    return start;
}

void *tp_arena_alloc_raw(tp_arena *arena, size_t count, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? NULL : take(arena, total, ALIGNMENT);
}

void *tp_arena_alloc(tp_arena *arena, size_t count, size_t size)
{
    void *items = tp_arena_alloc_raw(arena, count, size);
    return items ? memset(items, 0, count * size) : NULL;
}

void *tp_arena_copy(tp_arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = tp_arena_alloc_raw(arena, count, size);
    return copy && count && size ? memcpy(copy, items, count * size) : copy;
}

char *tp_arena_string(tp_arena *arena, tp_str text)
{
    char *copy = take(arena, text.size + 1, 1);
    if (!copy)
        return NULL;
    if (text.size)
        memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return copy;
}

char *tp_arena_printf(tp_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : take(arena, (size_t)length + 1, 1);
    if (!text)
        return NULL;
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

void tp_arena_adopt(tp_arena *arena, tp_arena *other)
{
    struct tp_arena_block **oldest = &other->blocks;
    while (*oldest)
        oldest = &(*oldest)->older;
    *oldest = arena->blocks;
    arena->blocks = other->blocks;
    *other = (tp_arena){0};
}

void tp_arena_release(tp_arena *arena)
{
    for (struct tp_arena_block *block = arena->blocks, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    *arena = (tp_arena){0};
}
