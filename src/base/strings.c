// SPDX-License-Identifier: Apache-2.0
// strings.c - interns strings.
#include "base/strings.h"

#include "base/sort.h"

enum { BLOCK = 32, CACHED_SLOTS = 1 << 14 };

static inline uint32_t hash_of(tp_str text)
{
    return text.size ? (uint32_t)tp_hash_bytes(text.data, text.size, 0) : 0;
}

static inline tp_string_id find(const tp_strings *table, tp_str text, uint64_t hash)
{
    if (!text.size)
        return 0;
    tp_probe probe = tp_index_probe(&table->index, hash);
    for (uint32_t at; (at = tp_probe_next(&probe)) != TP_NONE;)
        if (tp_str_equal(table->texts.items[at], text))
            return at + 1;
    return TP_NONE;
}

tp_string_id tp_strings_find(const tp_strings *table, tp_str text)
{
    return find(table, text, hash_of(text));
}

// Asks for the memory that at most BLOCK lookups will read, one step for all at a time.
TP_PREFETCHER void prefetch_block(const tp_strings *table, const uint32_t *hashes, size_t count)
{
    uint32_t likely[BLOCK];
    for (size_t i = 0; i < count; i++)
        tp_index_prefetch(&table->index, hashes[i]);
    for (size_t i = 0; i < count; i++) {
        tp_probe probe = tp_index_probe(&table->index, hashes[i]);
        if ((likely[i] = tp_probe_next(&probe)) != TP_NONE)
            __builtin_prefetch(&table->texts.items[likely[i]]);
    }
    for (size_t i = 0; i < count; i++) {
        tp_str known = tp_strings_get(table, likely[i] + 1);
        __builtin_prefetch(known.data);
        __builtin_prefetch(known.data + known.size);
    }
}

// Replaces the texts' hashes by their ids.
static void find_hashed(const tp_strings *table, const tp_str *texts, size_t count, uint32_t *hashes)
{
    for (size_t first = 0; first < count; first += BLOCK) {
        size_t size = TP_MIN(BLOCK, count - first);
        prefetch_block(table, hashes + first, size);
        for (size_t i = first; i < first + size; i++)
            hashes[i] = find(table, texts[i], hashes[i]);
    }
}

void tp_strings_find_many(const tp_strings *table, const tp_str *texts, size_t count, tp_string_id *ids)
{
    for (size_t i = 0; i < count; i++)
        ids[i] = hash_of(texts[i]);
    find_hashed(table, texts, count, ids);
}

void tp_strings_find_all(const tp_strings *table, const tp_strings *others, tp_string_id *ids)
{
    const tp_index *index = &others->index;
    for (size_t i = 0; index->slots && i <= index->mask; i++)
        ids[index->slots[i].id_plus_one] = index->slots[i].hash;
    ids[0] = 0;
    find_hashed(table, others->texts.items, others->texts.count, ids + 1);
}

static inline tp_error *intern(tp_strings *table, tp_str text, uint64_t hash, tp_string_id *id)
{
    tp_string_id found = find(table, text, hash);
    if (found == TP_NONE) {
        const char *copy = tp_arena_string(&table->arena, text);
        TP_TRY_ALLOC(copy && tp_vec_reserve(&table->texts, 1) &&
                     tp_index_add(&table->index, hash, (uint32_t)table->texts.count));
        table->texts.items[table->texts.count++] = (tp_str){copy, text.size};
        found = (tp_string_id)table->texts.count;
    }
    *id = found;
    return NULL;
}

tp_error *tp_strings_intern(tp_strings *table, tp_str text, tp_string_id *id)
{
    return intern(table, text, hash_of(text), id);
}

tp_error *tp_strings_intern_many(tp_strings *table, const tp_str *texts, size_t count, tp_string_id *ids)
{
    for (size_t first = 0; first < count; first += BLOCK) {
        size_t size = TP_MIN(BLOCK, count - first);
        uint32_t hashes[BLOCK];
        for (size_t i = 0; i < size; i++)
            hashes[i] = hash_of(texts[first + i]);
        if (table->index.mask >= CACHED_SLOTS)
            prefetch_block(table, hashes, size);
        for (size_t i = 0; i < size; i++)
            TP_TRY(intern(table, texts[first + i], hashes[i], &ids[first + i]));
    }
    return NULL;
}

bool tp_strings_reserve(tp_strings *table, size_t extra)
{
    return tp_vec_reserve(&table->texts, extra) && tp_index_reserve(&table->index, extra);
}

void tp_strings_free(tp_strings *table)
{
    tp_vec_free(&table->texts);
    tp_index_free(&table->index);
    tp_arena_release(&table->arena);
}
