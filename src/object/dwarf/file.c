// SPDX-License-Identifier: Apache-2.0
// file.c - opens and closes the DWARF of a binary, and loads its sections.
#include "object/dwarf/file.h"

#include <stdio.h>

#include "base/parallel.h"
#include "base/sort.h"
#include "object/dwarf/lines.h"
#include "object/dwarf/problems.h"
#include "object/dwarf/unit.h"

enum {
    THREADED_INFLATION = 64 << 10, // compressed bytes that repay starting threads
    MOST_REREADS = 16,
};

const char *tp_debug_section_name(tp_debug_section section)
{
    static const char *const names[TP_DEBUG_COUNT] = {
        [TP_DEBUG_INFO] = ".debug_info",
        [TP_DEBUG_STR] = ".debug_str",
        [TP_DEBUG_LINE] = ".debug_line",
        [TP_DEBUG_RNGLISTS] = ".debug_rnglists",
        [TP_DEBUG_RANGES] = ".debug_ranges",
        [TP_DEBUG_ABBREV] = ".debug_abbrev",
        [TP_DEBUG_STR_OFFSETS] = ".debug_str_offsets",
        [TP_DEBUG_ADDR] = ".debug_addr",
        [TP_DEBUG_LINE_STR] = ".debug_line_str",
        [TP_DEBUG_ARANGES] = ".debug_aranges",
    };
    return names[section];
}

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

bool tp_dwarf_cache_spend(tp_dwarf_cache *cache, tp_bytes section, size_t size)
{
    return atomic_fetch_add_explicit(&cache->bytes_read, size, memory_order_relaxed) / MOST_REREADS <= section.size;
}

typedef struct {
    tp_dwarf_file *file;
    tp_debug_section kind;
    const tp_section *section;
} section_job;

static tp_error *load_section(const tp_context *context, section_job job)
{
    tp_bytes bytes = {0};
    tp_error *error = tp_object_read(context, job.file->object, job.section, &bytes);
    if (error)
        return tp_dwarf_note_damage(job.file, job.kind, 0, error);
    if (job.kind == TP_DEBUG_STR || job.kind == TP_DEBUG_LINE_STR)
        while (bytes.size && bytes.data[bytes.size - 1])
            bytes.size--;
    job.file->sections[job.kind] = bytes;
    return NULL;
}

static const tp_section *find_section(const tp_object *object, tp_debug_section kind, const char *suffix)
{
    char name[32];
    snprintf(name, sizeof name, "%s%s", tp_debug_section_name(kind), suffix);
    return tp_object_section(object, name);
}

tp_error *tp_dwarf_file_load_split(const tp_context *context, tp_dwarf_file *file, const tp_section *info)
{
    for (tp_debug_section kind = 0; kind < TP_DEBUG_COUNT; kind++) {
        const tp_section *section = kind == TP_DEBUG_INFO ? info : find_section(file->object, kind, ".dwo");
        TP_TRY(load_section(context, (section_job){file, kind, section}));
    }
    return NULL;
}

typedef struct {
    const tp_context *context;
    section_job jobs[3 * TP_DEBUG_COUNT];
    size_t count, compressed_size;
} section_jobs;

static void add_jobs(section_jobs *all, tp_dwarf_file *file, const char *suffix)
{
    for (tp_debug_section kind = 0; file->object && kind < TP_DEBUG_COUNT; kind++) {
        const tp_section *section = find_section(file->object, kind, suffix);
        if (!section)
            continue;
        all->jobs[all->count++] = (section_job){file, kind, section};
        if (section->compression != TP_UNCOMPRESSED)
            all->compressed_size += section->stored.size;
    }
}

static tp_error *run_job(void *shared, size_t index, unsigned worker)
{
    (void)worker;
    const section_jobs *all = shared;
    return load_section(all->context, all->jobs[index]);
}

static tp_error *load_all(const tp_context *context, tp_dwarf *dwarf)
{
    section_jobs all = {.context = context};
    add_jobs(&all, &dwarf->main, "");
    add_jobs(&all, &dwarf->supplementary, "");
    add_jobs(&all, &dwarf->package, ".dwo");
    tp_context inflating = *context;
    if (all.compressed_size < THREADED_INFLATION)
        inflating.threads = 1;
    TP_TRY(tp_parallel_for(&inflating, all.count, run_job, &all));

    const tp_object *package = dwarf->package.object;
    if (package) {
        const tp_section *index = tp_object_section(package, ".debug_cu_index");
        tp_error *error = tp_object_read(context, package, index, &dwarf->package_index);
        TP_TRY(tp_dwarf_note_damage(&dwarf->package, TP_DEBUG_INFO, 0, error));
    }
    if (dwarf->main.object->alt_link.name && !dwarf->supplementary.object)
        tp_dwarf_note_missing(dwarf, dwarf->main.object->alt_link.name);
    return NULL;
}

tp_error *tp_dwarf_load(const tp_context *context, tp_dwarf *dwarf)
{
    return tp_dwarf_once_begin(&dwarf->loaded) ? tp_dwarf_once_end(&dwarf->loaded, load_all(context, dwarf)) : NULL;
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
