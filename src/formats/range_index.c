// SPDX-License-Identifier: Apache-2.0
// range_index.c - finds the address range that holds an address.
#include "formats/range_index.h"

#include "base/hash.h"
#include "base/sort.h"

tp_error *tp_range_index_add(tp_range_index *ranges, uint64_t start, uint64_t limit, uint32_t id)
{
    TP_TRY_ALLOC(tp_vec_push(ranges, (tp_indexed_range){.start = start, .limit = limit, .id = id}));
    return NULL;
}

static int by_start_then_falling_id(const void *left, const void *right, void *unused)
{
    (void)unused;
    const tp_indexed_range *a = left, *b = right;
    return a->start != b->start ? TP_COMPARE(a->start, b->start) : TP_COMPARE(b->id, a->id);
}

void tp_range_index_sort(tp_range_index *ranges)
{
    tp_sort(ranges->items, ranges->count, sizeof *ranges->items, by_start_then_falling_id, NULL);
    for (uint32_t i = 0, farthest = 0; i < ranges->count; i++) {
        if (ranges->items[i].limit >= ranges->items[farthest].limit)
            farthest = i;
        ranges->items[i].farthest = farthest;
    }
}

uint32_t tp_range_index_find(const tp_range_index *ranges, uint64_t address)
{
    size_t count = tp_count_keys_up_to(ranges->items, ranges->count, sizeof *ranges->items, address);
    if (count == 0)
        return TP_NONE;
    const tp_indexed_range *range = &ranges->items[count - 1];
    if (address >= range->limit)
        range = &ranges->items[range->farthest];
    return address < range->limit ? range->id : TP_NONE;
}
