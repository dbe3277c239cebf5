// SPDX-License-Identifier: Apache-2.0
// sort.h - sorting and searching.
#pragma once

#include <stdint.h>

#include "base/compare.h"
#include "base/error.h"

// qsort_r that accepts an empty NULL array. Not stable: make the order total.
void tp_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *, void *), void *shared);

// Stands for a record while it is sorted by a key.
typedef struct {
    uint64_t key;
    uint32_t index;
} tp_keyed;

// A stable radix sort of records that start with a uint64_t key. False without memory.
TP_MUST_USE bool tp_sort_by_key(void *items, size_t count, size_t size);

// In a sorted array, the end of the run of equal keys that starts at `first`.
static inline size_t tp_keyed_run_end(const tp_keyed *items, size_t count, size_t first)
{
    size_t end = first + 1;
    while (end < count && items[end].key == items[first].key)
        end++;
    return end;
}

// Among records sorted by a leading uint64_t key, the number whose key is at most `key`.
static inline size_t tp_count_keys_up_to(const void *items, size_t count, size_t size, uint64_t key)
{
    size_t low = 0;
    while (count > 0) {
        size_t half = count / 2;
        uint64_t middle;
        __builtin_memcpy(&middle, (const char *)items + (low + half) * size, sizeof middle);
        low = middle <= key ? low + count - half : low;
        count = half;
    }
    return low;
}
