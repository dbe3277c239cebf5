// SPDX-License-Identifier: Apache-2.0
// address_map.c - a B-tree whose shared nodes are copied before they change.
// Nodes that shrink are not merged: the height still grows only with the logarithm of the ranges ever put.
#include "formats/perf/address_map.h"

#include "base/hash.h"
#include "base/sort.h"

enum { FANOUT = 16 };

typedef struct tp_address_map_node {
    uint64_t owner;
    size_t count; // never 0 in a finished tree
    bool is_leaf;
    uint64_t starts[FANOUT]; // the lowest start under each item, rising
    void *items[FANOUT];     // nodes, or in a leaf ranges, which never change
} node;

typedef struct {
    tp_arena *arena;
    uint64_t owner;
} edit;

static size_t count_up_to(const node *at, uint64_t address)
{
    return tp_count_keys_up_to(at->starts, at->count, sizeof *at->starts, address);
}

// The last range that starts at or below the address, or NULL.
static const tp_mapped_range *last_up_to(const node *at, uint64_t address)
{
    if (!at || address < at->starts[0])
        return NULL;
    while (!at->is_leaf)
        at = at->items[count_up_to(at, address) - 1];
    return at->items[count_up_to(at, address) - 1];
}

// These two return a node that may be changed, or NULL without memory.
static node *new_node(edit e, bool is_leaf)
{
    return tp_arena_copy(e.arena, &(node){.owner = e.owner, .is_leaf = is_leaf}, 1, sizeof(node));
}

static node *own(edit e, node *original)
{
    node *owned = original->owner == e.owner ? original : tp_arena_copy(e.arena, original, 1, sizeof *owned);
    if (owned)
        owned->owner = e.owner;
    return owned;
}

// Ends `to` with the items of `from` from `first` on, which go to `place` and after.
static void move_tail(node *to, size_t place, const node *from, size_t first)
{
    size_t count = from->count - first;
    memmove(to->starts + place, from->starts + first, count * sizeof *to->starts);
    memmove(to->items + place, from->items + first, count * sizeof *to->items);
    to->count = place + count;
}

static void insert_item(node *at, size_t place, uint64_t start, void *item)
{
    move_tail(at, place + 1, at, place);
    at->starts[place] = start;
    at->items[place] = item;
}

// Makes the child ready to take an item: owned, and split in two if it is full.
static bool prepare_child(edit e, node *parent, size_t place)
{
    node *child = parent->items[place] = own(e, parent->items[place]);
    if (!child || child->count < FANOUT)
        return child != NULL;
    node *upper = new_node(e, child->is_leaf);
    if (!upper)
        return false;
    move_tail(upper, 0, child, FANOUT / 2);
    child->count = FANOUT / 2;
    insert_item(parent, place + 1, upper->starts[0], upper);
    return true;
}

static node *prepare_root(edit e, node *root)
{
    if (root && root->count < FANOUT)
        return own(e, root);
    node *above = new_node(e, !root);
    if (above && root)
        insert_item(above, 0, root->starts[0], root);
    return above;
}

// No range may have the same start.
static bool insert(edit e, node **root, tp_mapped_range range)
{
    tp_mapped_range *kept = tp_arena_copy(e.arena, &range, 1, sizeof range);
    node *at = *root = prepare_root(e, *root);
    if (!kept || !at)
        return false;
    while (!at->is_leaf) {
        at->starts[0] = TP_MIN(at->starts[0], range.start);
        if (!prepare_child(e, at, count_up_to(at, range.start) - 1))
            return false;
        at = at->items[count_up_to(at, range.start) - 1];
    }
    insert_item(at, count_up_to(at, range.start), range.start, kept);
    return true;
}

// Removes the ranges that start from `low` to `high`, both included. Returns what is left, which may have no items,
// or NULL without memory.
static node *erase(edit e, node *original, uint64_t low, uint64_t high)
{
    node *at = own(e, original);
    if (!at)
        return NULL;
    size_t first = low ? count_up_to(at, low - 1) : 0, end = count_up_to(at, high);
    if (!at->is_leaf && first > 0 && !(at->items[first - 1] = erase(e, at->items[first - 1], low, high)))
        return NULL;
    if (!at->is_leaf && first < end) {
        node *last = erase(e, at->items[end - 1], low, high);
        if (!last)
            return NULL;
        if (last->count) {
            at->starts[--end] = last->starts[0];
            at->items[end] = last;
        }
    }
    move_tail(at, first, at, end);
    return at;
}

// Unmaps the addresses of `range`. Of a range that reaches beyond them, the rest stays.
static bool clear(edit e, node **root, tp_mapped_range range)
{
    const tp_mapped_range *last = last_up_to(*root, range.limit - 1);
    if (!last || last->limit <= range.start)
        return true;
    const tp_mapped_range *first = last_up_to(*root, range.start);
    bool cuts_first = first && first->start < range.start && first->limit > range.start;
    node *left = erase(e, *root, cuts_first ? first->start : range.start, range.limit - 1);
    if (!left)
        return false;
    *root = left->count ? left : NULL;
    if (cuts_first && !insert(e, root, (tp_mapped_range){first->start, range.start, first->offset, first->value}))
        return false;
    tp_mapped_range rest = {range.limit, last->limit, last->offset + (range.limit - last->start), last->value};
    return rest.start >= rest.limit || insert(e, root, rest);
}

bool tp_address_map_put(tp_address_map_pool *pool, tp_address_map *map, tp_mapped_range range)
{
    if (range.start >= range.limit)
        return true;
    map->version = ++pool->last_stamp;
    if (!map->owner)
        map->owner = map->version;
    edit e = {&pool->arena, map->owner};
    return clear(e, &map->root, range) && insert(e, &map->root, range);
}

tp_address_map tp_address_map_copy(tp_address_map *map)
{
    map->owner = 0;
    return *map;
}

const tp_mapped_range *tp_address_map_find(const tp_address_map *map, uint64_t address)
{
    const tp_mapped_range *range = last_up_to(map->root, address);
    return range && address < range->limit ? range : NULL;
}

void tp_address_map_find_many(const tp_address_map *map, const uint64_t *addresses, size_t count,
                              const tp_mapped_range **ranges)
{
    const void *items[TP_ADDRESSES_AT_ONCE];
    for (size_t i = 0; i < count; i++)
        items[i] = map->root && addresses[i] >= map->root->starts[0] ? map->root : NULL;
    // All leaves lie at one depth.
    for (const node *level = map->root; level; level = level->is_leaf ? NULL : level->items[0]) {
        for (size_t i = 0; i < count; i++) {
            const node *at = items[i];
            if (!at)
                continue;
            items[i] = at->items[count_up_to(at, addresses[i]) - 1];
            tp_prefetch_record(items[i], level->is_leaf ? sizeof **ranges : sizeof *at);
        }
    }
    for (size_t i = 0; i < count; i++) {
        const tp_mapped_range *range = items[i];
        ranges[i] = range && addresses[i] < range->limit ? range : NULL;
    }
}
