// SPDX-License-Identifier: Apache-2.0
// hash.c - hashes bytes, and grows the hash tables.
#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/vec.h"

uint64_t tp_hash_bytes(const void *data, size_t size, uint64_t seed)
{
    // XXH3's own seeding rebuilds its secret for every long input.
    return tp_hash_mix(XXH3_64bits(data, size), seed);
}

// The number of slots that keeps `count` entries at most half full, or 0 if ids cannot number them.
static size_t slots_for(size_t count)
{
    if (count >= (size_t)1 << 31)
        return 0;
    size_t slots = 16;
    while (slots < count * 2)
        slots *= 2;
    return slots;
}

static void *zeroed_slots(size_t count, size_t size)
{
    void *slots = count ? tp_alloc_large(count, size) : NULL;
    return slots ? memset(slots, 0, count * size) : NULL;
}

static void place(tp_index *index, tp_index_slot slot)
{
    size_t at = slot.hash & index->mask;
    while (index->slots[at].id_plus_one)
        at = (at + 1) & index->mask;
    index->slots[at] = slot;
}

bool tp_index_reserve(tp_index *index, size_t extra)
{
    if (index->slots && index->count + extra <= (index->mask + 1) / 2)
        return true;
    size_t size = slots_for(index->count + extra);
    tp_index grown = {.slots = zeroed_slots(size, sizeof(tp_index_slot)), .mask = size - 1, .count = index->count};
    if (!grown.slots)
        return false;
    for (size_t i = 0; index->slots && i <= index->mask; i++)
        if (index->slots[i].id_plus_one)
            place(&grown, index->slots[i]);
    free(index->slots);
    *index = grown;
    return true;
}

bool tp_index_add(tp_index *index, uint64_t hash, uint32_t id)
{
    if (!tp_index_reserve(index, 1))
        return false;
    place(index, (tp_index_slot){(uint32_t)hash, id + 1});
    index->count++;
    return true;
}

void tp_index_free(tp_index *index)
{
    free(index->slots);
    *index = (tp_index){0};
}

static tp_map_slot *slot_of(const tp_map *map, uint64_t key)
{
    size_t at = tp_hash_mix(0, key) & map->mask;
    while (map->slots[at].value_plus_one && map->slots[at].key != key)
        at = (at + 1) & map->mask;
    return &map->slots[at];
}

static bool grow_map(tp_map *map)
{
    size_t size = slots_for(map->count + 1);
    tp_map grown = {.slots = zeroed_slots(size, sizeof(tp_map_slot)), .mask = size - 1, .count = map->count};
    if (!grown.slots)
        return false;
    for (size_t i = 0; map->slots && i <= map->mask; i++)
        if (map->slots[i].value_plus_one)
            *slot_of(&grown, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = grown;
    return true;
}

bool tp_map_put(tp_map *map, uint64_t key, uint32_t value)
{
    if ((!map->slots || map->count >= (map->mask + 1) / 2) && !grow_map(map))
        return false;
    tp_map_slot *slot = slot_of(map, key);
    map->count += !slot->value_plus_one;
    *slot = (tp_map_slot){key, value + 1};
    return true;
}

void tp_map_free(tp_map *map)
{
    free(map->slots);
    *map = (tp_map){0};
}
