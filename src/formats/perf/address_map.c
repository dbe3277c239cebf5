// SPDX-License-Identifier: Apache-2.0
// address_map.c - a treap whose shared nodes are copied before they change.
#include "formats/perf/address_map.h"

#include "base/hash.h"

typedef struct tp_address_map_node {
    tp_mapped_range range;
    struct tp_address_map_node *below, *above;
    uint64_t owner;
    uint64_t priority; // no child has a higher one
} node;

typedef struct {
    tp_address_map_pool *pool;
    uint64_t owner;
    bool failed;
} edit;

static node *copy_node(edit *e, const node *original)
{
    node *copy = tp_arena_copy(&e->pool->arena, original, 1, sizeof *copy);
    if (copy)
        copy->owner = e->owner;
    e->failed |= !copy;
    return copy;
}

// A node that may be changed, or NULL.
static node *own(edit *e, node *original)
{
    return !original || original->owner == e->owner ? original : copy_node(e, original);
}

static node *new_node(edit *e, tp_mapped_range range)
{
    return copy_node(e, &(node){.range = range, .priority = tp_hash_mix(tp_hash_mix(0, ++e->pool->last_stamp), 0)});
}

// All of `low` must lie below all of `high`.
static node *join(edit *e, node *low, node *high)
{
    node *root = NULL, **link = &root;
    while (low && high) {
        bool low_on_top = low->priority > high->priority;
        node *top = *link = own(e, low_on_top ? low : high);
        if (!top)
            return NULL;
        link = low_on_top ? &top->above : &top->below;
        *(low_on_top ? &low : &high) = *link;
    }
    *link = low ? low : high;
    return root;
}

// Returns what lies below the address, and leaves the rest in *tree. A range across it is cut in two.
static node *split(edit *e, node **tree, uint64_t address)
{
    node *low = NULL, **low_link = &low, **high_link = tree;
    tp_mapped_range cut_off = {0};
    for (node *at = own(e, *tree); at;) {
        if (at->range.start >= address) {
            *high_link = at;
            high_link = &at->below;
            at = own(e, at->below);
            continue;
        }
        if (at->range.limit > address) {
            cut_off = at->range;
            cut_off.offset += address - cut_off.start;
            cut_off.start = at->range.limit = address;
        }
        *low_link = at;
        low_link = &at->above;
        at = own(e, at->above);
    }
    *low_link = *high_link = NULL;
    if (cut_off.limit)
        *tree = join(e, new_node(e, cut_off), *tree);
    return low;
}

bool tp_address_map_put(tp_address_map_pool *pool, tp_address_map *map, tp_mapped_range range)
{
    if (range.start >= range.limit)
        return true;
    map->version = ++pool->last_stamp;
    if (!map->owner)
        map->owner = map->version;
    edit e = {pool, map->owner, false};
    node *high = map->root, *low = split(&e, &high, range.start);
    split(&e, &high, range.limit);
    low = join(&e, low, new_node(&e, range));
    map->root = join(&e, low, high);
    return !e.failed;
}

tp_address_map tp_address_map_copy(tp_address_map *map)
{
    map->owner = 0;
    return *map;
}

const tp_mapped_range *tp_address_map_find(const tp_address_map *map, uint64_t address)
{
    const node *at = map->root;
    while (at && (address < at->range.start || address >= at->range.limit))
        at = address < at->range.start ? at->below : at->above;
    return at ? &at->range : NULL;
}
