// SPDX-License-Identifier: Apache-2.0
// strings.c - interns strings.
#include "base/strings.h"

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

void tp_strings_find_all(const tp_strings *table, const tp_strings *others, tp_string_id *ids)
{
    const tp_index *index = &others->index;
    for (size_t i = 0; index->slots && i <= index->mask; i++)
        ids[index->slots[i].id_plus_one] = index->slots[i].hash;
    ids[0] = 0;
    for (size_t i = 0; i < others->texts.count; i++)
        ids[i + 1] = find(table, others->texts.items[i], ids[i + 1]);
}

tp_error *tp_strings_intern(tp_strings *table, tp_str text, tp_string_id *id)
{
    uint32_t hash = hash_of(text);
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
