// SPDX-License-Identifier: Apache-2.0
// address_map.h - disjoint ranges of addresses, where a new range replaces whatever it overlaps.
// Copies share their nodes, so that a fork costs nothing however large its parent's map is.
#pragma once

#include "base/arena.h"

typedef struct {
    uint64_t start, limit;
    uint64_t offset; // of `start`; it follows when the range is cut
    uint32_t value;
} tp_mapped_range;

// The memory of any number of maps. A zeroed pool is empty.
typedef struct {
    tp_arena arena;
    uint64_t last_stamp;
} tp_address_map_pool;

// A zeroed map is empty.
typedef struct {
    struct tp_address_map_node *root;
    uint64_t version; // maps of one pool with the same version have the same content
    uint64_t owner;   // the mark of the nodes that no other map shares, or 0
} tp_address_map;

// An empty range is ignored. False without memory, which spoils the map.
TP_MUST_USE bool tp_address_map_put(tp_address_map_pool *pool, tp_address_map *map, tp_mapped_range range);
tp_address_map tp_address_map_copy(tp_address_map *map);

// The range that holds the address, or NULL. It is valid until the map changes.
const tp_mapped_range *tp_address_map_find(const tp_address_map *map, uint64_t address);

// The same for up to this many addresses, whose cache misses overlap. Without its prefetching, a recording with 50,000
// mappings takes 8% longer.
#define TP_ADDRESSES_AT_ONCE 64
void tp_address_map_find_many(const tp_address_map *map, const uint64_t *addresses, size_t count,
                              const tp_mapped_range **ranges);
