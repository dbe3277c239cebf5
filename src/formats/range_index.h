// SPDX-License-Identifier: Apache-2.0
// range_index.h - finds the address range that holds an address. A zeroed table is empty.
#pragma once

#include "base/vec.h"

typedef struct {
    uint64_t start, limit;
    uint32_t id;
    uint32_t farthest; // of the ranges up to this one, the one that ends last
} tp_indexed_range;

typedef TP_VEC(tp_indexed_range) tp_range_index;

TP_MUST_USE tp_error *tp_range_index_add(tp_range_index *ranges, uint64_t start, uint64_t limit, uint32_t id);
// Call it after the last range is added and before the first search.
void tp_range_index_sort(tp_range_index *ranges);
// The id of a range that holds the address, or TP_NONE. Of equal ranges the lowest id wins.
uint32_t tp_range_index_find(const tp_range_index *ranges, uint64_t address);
