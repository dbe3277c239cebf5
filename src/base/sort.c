// SPDX-License-Identifier: Apache-2.0
// sort.c - sorts by comparison or by a 64-bit key.
#include "base/sort.h"

#include "base/vec.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

void tp_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *, void *), void *shared)
{
    if (count > 1)
        qsort_r(items, count, size, compare, shared);
}

static inline uint64_t key_at(const char *items, size_t index, size_t size)
{
    uint64_t key;
    memcpy(&key, items + index * size, sizeof key);
    return key;
}

// Inlined with a constant size, so that the copies become plain moves.
__attribute__((always_inline)) static inline void distribute(const char *from, char *to, size_t count, size_t size,
                                                             unsigned shift)
{
    size_t next[DIGITS] = {0};
    for (size_t i = 0; i < count; i++)
        next[key_at(from, i, size) >> shift & (DIGITS - 1)]++;
    for (size_t digit = 0, start = 0; digit < DIGITS; digit++) {
        size_t members = next[digit];
        next[digit] = start;
        start += members;
    }
    for (size_t i = 0; i < count; i++)
        memcpy(to + next[key_at(from, i, size) >> shift & (DIGITS - 1)]++ * size, from + i * size, size);
}

static void sort_by_digit(const char *from, char *to, size_t count, size_t size, unsigned shift)
{
    switch (size) {
    case 8:
        distribute(from, to, count, 8, shift);
        break;
    case 16:
        distribute(from, to, count, 16, shift);
        break;
    case 24:
        distribute(from, to, count, 24, shift);
        break;
    default:
        distribute(from, to, count, size, shift);
    }
}

bool tp_sort_by_key(void *items, size_t count, size_t size)
{
    uint64_t varying = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        uint64_t previous = key_at(items, i - 1, size), key = key_at(items, i, size);
        varying |= previous ^ key;
        sorted &= previous <= key;
    }
    if (sorted)
        return true;
    TP_AUTO_FREE char *spare = tp_alloc_large(count, size);
    if (!spare)
        return false;
    char *from = items, *to = spare;
    while (varying) {
        unsigned shift = (unsigned)__builtin_ctzll(varying);
        sort_by_digit(from, to, count, size, shift);
        varying &= ~((uint64_t)(DIGITS - 1) << shift);
        char *filled = to;
        to = from;
        from = filled;
    }
    if (from != items)
        memcpy(items, from, count * size);
    return true;
}
