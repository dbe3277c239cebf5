// SPDX-License-Identifier: Apache-2.0
// file.c - opens and closes the DWARF of a binary, and keeps what has been parsed.
#include "object/dwarf/file.h"

#include "base/sort.h"
#include "object/dwarf/lines.h"
#include "object/dwarf/unit.h"

enum { MOST_REREADS = 16 };

void tp_dwarf_file_init(tp_dwarf_file *file, tp_dwarf *dwarf, const tp_object *object)
{
    *file = (tp_dwarf_file){
        .dwarf = dwarf,
        .object = object,
        .big_endian = object && object->big_endian,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
}

static void release_cache(tp_dwarf_cache *cache, void (*release)(void *record))
{
    for (size_t i = 0; i < cache->records.count; i++)
        release(cache->records.items[i]);
    tp_vec_free(&cache->records);
    tp_map_free(&cache->ids);
}

void tp_dwarf_file_release(tp_dwarf_file *file)
{
    release_cache(&file->units, tp_dwarf_unit_release);
    release_cache(&file->abbreviations, tp_abbreviations_release);
    release_cache(&file->line_tables, tp_line_table_release);
    tp_vec_free(&file->unit_offsets);
    tp_blob_free(&file->info_head);
    tp_arena_release(&file->arena);
}

static void *find_or_add(tp_dwarf_file *file, tp_dwarf_cache *cache, uint64_t key, size_t size)
{
    uint32_t id = tp_map_get(&cache->ids, key);
    if (id != TP_NONE)
        return cache->records.items[id];
    void *record = tp_arena_alloc(&file->arena, 1, size);
    if (!record || !tp_vec_reserve(&cache->records, 1) || !tp_map_put(&cache->ids, key, cache->records.count))
        return NULL;
    return cache->records.items[cache->records.count++] = record;
}

void *tp_dwarf_cache_get(tp_dwarf_file *file, tp_dwarf_cache *cache, uint64_t key, size_t size)
{
    pthread_mutex_lock(&file->lock);
    void *record = find_or_add(file, cache, key, size);
    pthread_mutex_unlock(&file->lock);
    return record;
}

bool tp_dwarf_cache_has(tp_dwarf_file *file, const tp_dwarf_cache *cache, uint64_t key)
{
    pthread_mutex_lock(&file->lock);
    bool has = tp_map_get(&cache->ids, key) != TP_NONE;
    pthread_mutex_unlock(&file->lock);
    return has;
}

bool tp_dwarf_cache_spend(tp_dwarf_cache *cache, tp_bytes section, size_t size)
{
    return atomic_fetch_add_explicit(&cache->bytes_read, size, memory_order_relaxed) / MOST_REREADS <= section.size;
}

static uint64_t lowest_code_address(const tp_object *object)
{
    uint64_t lowest = UINT64_MAX;
    for (size_t i = 0; i < object->section_count; i++)
        if (object->sections[i].code && object->sections[i].size)
            lowest = TP_MIN(lowest, object->sections[i].address);
    return lowest == UINT64_MAX ? 2 : lowest;
}

tp_error *tp_dwarf_new(const tp_object *object, const tp_object *binary, const tp_dwarf_companions *companions,
                       tp_dwarf **out)
{
    tp_dwarf *dwarf = malloc(sizeof *dwarf);
    TP_TRY_ALLOC(dwarf);
    *dwarf = (tp_dwarf){
        .binary = binary,
        .folders = companions->folders,
        .lowest_code = lowest_code_address(object),
        .problems_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    tp_dwarf_file_init(&dwarf->main, dwarf, object);
    tp_dwarf_file_init(&dwarf->supplementary, dwarf, companions->supplementary);
    tp_dwarf_file_init(&dwarf->package, dwarf, companions->package);
    *out = dwarf;
    return NULL;
}

void tp_dwarf_free(tp_dwarf *dwarf)
{
    if (!dwarf)
        return;
    tp_dwarf_file_release(&dwarf->main);
    tp_dwarf_file_release(&dwarf->supplementary);
    tp_dwarf_file_release(&dwarf->package);
    tp_vec_free(&dwarf->declared_units.spans);
    tp_vec_free(&dwarf->scanned_units.spans);
    tp_vec_free(&dwarf->folded_code.spans);
    tp_vec_free(&dwarf->variables);
    tp_map_free(&dwarf->damaged);
    tp_arena_release(&dwarf->problem_texts);
    free(dwarf);
}
