// SPDX-License-Identifier: Apache-2.0
// hash.h - hash functions and the two hash tables. Zeroed tables are empty.
// Neither can be iterated, so that no output depends on hash order.
#pragma once

#include <stdint.h>

#include "base/error.h"

#define TP_NONE UINT32_MAX // the index of no record

// For a function that only prefetches. GCC sees no effect in one, and drops a call that it has not inlined.
#define TP_PREFETCHER __attribute__((always_inline)) static inline

uint64_t tp_hash_bytes(const void *data, size_t size, uint64_t seed);

// Asks for all the cache lines of a small record.
TP_PREFETCHER void tp_prefetch_record(const void *record, size_t size)
{
    for (size_t byte = 0; byte < size; byte += 64)
        __builtin_prefetch((const char *)record + byte);
    __builtin_prefetch((const char *)record + size - 1);
}

// Chain it for several integers: tp_hash_mix(tp_hash_mix(0, a), b).
static inline uint64_t tp_hash_mix(uint64_t hash, uint64_t value)
{
    __uint128_t product = (__uint128_t)(hash ^ value ^ 0x2d358dccaa6c78a5U) * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

// An index finds records, which the caller keeps in an array, by their hash:
//     tp_probe probe = tp_index_probe(&index, hash);
//     for (uint32_t id; (id = tp_probe_next(&probe)) != TP_NONE;)
//         if (same(&records[id], &wanted))
//             return id;
//     TP_TRY_ALLOC(tp_index_add(&index, hash, new_id));
typedef struct {
    uint32_t hash, id_plus_one;
} tp_index_slot;

typedef struct {
    tp_index_slot *slots; // first, so that TP_AUTO_FREE frees an index
    size_t mask, count;
} tp_index;

typedef struct {
    const tp_index *index;
    size_t at;
    uint32_t hash;
} tp_probe;

static inline tp_probe tp_index_probe(const tp_index *index, uint64_t hash)
{
    return (tp_probe){.index = index, .at = (uint32_t)hash & index->mask, .hash = (uint32_t)hash};
}

// The next record that may have the hash, or TP_NONE.
static inline uint32_t tp_probe_next(tp_probe *probe)
{
    const tp_index_slot *slots = probe->index->slots;
    while (slots && slots[probe->at].id_plus_one) {
        tp_index_slot slot = slots[probe->at];
        probe->at = (probe->at + 1) & probe->index->mask;
        if (slot.hash == probe->hash)
            return slot.id_plus_one - 1;
    }
    return TP_NONE;
}

TP_PREFETCHER void tp_index_prefetch(const tp_index *index, uint64_t hash)
{
    if (index->slots)
        __builtin_prefetch(&index->slots[(uint32_t)hash & index->mask]);
}

TP_MUST_USE bool tp_index_reserve(tp_index *index, size_t extra);
TP_MUST_USE bool tp_index_add(tp_index *index, uint64_t hash, uint32_t id);
void tp_index_free(tp_index *index);

// A map from any 64-bit key to a 32-bit value other than TP_NONE.
typedef struct {
    uint64_t key;
    uint32_t value_plus_one;
} tp_map_slot;

typedef struct {
    tp_map_slot *slots; // first, so that TP_AUTO_FREE frees a map
    size_t mask, count;
} tp_map;

// The key's value, or TP_NONE.
static inline uint32_t tp_map_get(const tp_map *map, uint64_t key)
{
    if (!map->slots)
        return TP_NONE;
    size_t at = tp_hash_mix(0, key) & map->mask;
    while (map->slots[at].value_plus_one && map->slots[at].key != key)
        at = (at + 1) & map->mask;
    return map->slots[at].value_plus_one - 1;
}

TP_PREFETCHER void tp_map_prefetch(const tp_map *map, uint64_t key)
{
    if (map->slots)
        __builtin_prefetch(&map->slots[tp_hash_mix(0, key) & map->mask]);
}

// Adds the key or replaces its value.
TP_MUST_USE bool tp_map_put(tp_map *map, uint64_t key, uint32_t value);
void tp_map_free(tp_map *map);
