// SPDX-License-Identifier: Apache-2.0
// load.c - reads the debug sections. Inflating .debug_info takes longer than all else and cannot be shared, so the
// other threads inflate the rest and then get ahead with the line tables.
#include <stdio.h>

#include "base/parallel.h"
#include "object/dwarf/lines.h"
#include "object/dwarf/problems.h"
#include "object/dwarf/spans.h"
#include "object/section_store.h"

enum { THREADED_INFLATION = 64 << 10 }; // compressed bytes that repay starting threads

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

typedef struct {
    tp_dwarf_file *file;
    tp_debug_section kind;
    const tp_section *section;
} section_job;

static tp_error *load_section(const tp_context *context, section_job job)
{
    tp_bytes bytes = {0};
    tp_error *error = tp_object_read(context, job.file->object, job.section, &bytes);
    if (error && error->kind == TP_ERR_LIMIT)
        error->kind = TP_ERR_UNSUPPORTED; // like damage, it costs only what is in this section
    if (error)
        return tp_dwarf_note_damage(job.file, job.kind, TP_WHOLE_SECTION, error);
    if (job.kind == TP_DEBUG_STR || job.kind == TP_DEBUG_LINE_STR)
        while (bytes.size && bytes.data[bytes.size - 1])
            bytes.size--;
    job.file->sections[job.kind] = bytes;
    if (job.kind == TP_DEBUG_INFO && bytes.size)
        job.file->function_index = tp_section_stored_index(job.file->object, job.section);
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
        TP_TRY(load_section(context, (section_job){.file = file, .kind = kind, .section = section}));
    }
    return NULL;
}

tp_error *tp_dwarf_complete_info(tp_dwarf_file *file)
{
    if (!file->info_head.bytes.size || !tp_dwarf_once_begin(&file->info_completed))
        return NULL;
    section_job job = {.file = file, .kind = TP_DEBUG_INFO, .section = find_section(file->object, TP_DEBUG_INFO, "")};
    return tp_dwarf_once_end(&file->info_completed, load_section(&file->completion, job));
}

typedef struct {
    tp_context context;
    tp_dwarf *dwarf;
    const tp_dwarf_query *queries;
    size_t query_count;
    section_job jobs[3 * TP_DEBUG_COUNT]; // the first is the main file's .debug_info
    size_t job_count, compressed_size;
    atomic_bool info_loaded;
} loading;

static void add_jobs(loading *work, tp_dwarf_file *file, const char *suffix)
{
    for (tp_debug_section kind = 0; file->object && kind < TP_DEBUG_COUNT; kind++) {
        const tp_section *section = find_section(file->object, kind, suffix);
        work->jobs[work->job_count++] = (section_job){.file = file, .kind = kind, .section = section};
        if (section && section->compression != TP_UNCOMPRESSED)
            work->compressed_size += section->stored.size;
    }
}

// Whether the queries fall in so many units that indexing every line table wastes little.
static tp_error *hits_most_units(const loading *work, bool *out)
{
    const tp_dwarf_span_vec *spans;
    TP_TRY(tp_dwarf_unit_spans(&work->context, work->dwarf, TP_UNITS_DECLARED, &spans));
    TP_AUTO_FREE tp_map all = {0};
    TP_AUTO_FREE tp_map hit = {0};
    for (size_t i = 0; i < spans->count; i++) {
        const tp_dwarf_span *span = &spans->items[i];
        size_t below = tp_count_keys_up_to(work->queries, work->query_count, sizeof *work->queries, span->end - 1);
        TP_TRY_ALLOC(tp_map_put(&all, span->offset, 0));
        if (below && work->queries[below - 1].address >= span->start)
            TP_TRY_ALLOC(tp_map_put(&hit, span->offset, 0));
    }
    *out = hit.count > all.count / 4 * 3;
    return NULL;
}

static tp_error *index_lines_meanwhile(loading *work)
{
    bool worthwhile = false;
    if (work->query_count > 1 && !work->info_loaded)
        TP_TRY(hits_most_units(work, &worthwhile));
    for (uint64_t offset = 0; worthwhile && !work->info_loaded;) {
        const tp_line_table *table;
        TP_TRY(tp_line_table_next(&work->dwarf->main, &offset, &table));
        worthwhile = table != NULL;
    }
    return NULL;
}

static tp_error *load_other(void *shared, size_t index, unsigned worker)
{
    (void)worker;
    const loading *work = shared;
    return load_section(&work->context, work->jobs[index + 1]);
}

static tp_error *load_info_or_others(void *shared, size_t index, unsigned worker)
{
    (void)worker;
    loading *work = shared;
    if (index == 0) {
        tp_error *error = load_section(&work->context, work->jobs[0]);
        work->info_loaded = true;
        return error;
    }
    tp_context others = work->context;
    others.threads = TP_MAX(tp_worker_count(&others, work->job_count), 2) - 1;
    TP_TRY(tp_parallel_for(&others, work->job_count - 1, load_other, work));
    return index_lines_meanwhile(work);
}

// Settles the job of .debug_info, if its head will do.
static tp_error *try_head(loading *work)
{
    tp_dwarf_file *file = &work->dwarf->main;
    section_job *info = &work->jobs[TP_DEBUG_INFO];
    if (!work->query_count || !tp_dwarf_may_load_head(file, info->section))
        return NULL;
    TP_TRY(load_section(&work->context, work->jobs[TP_DEBUG_ARANGES]));
    TP_TRY(tp_dwarf_load_head(&work->context, file, info->section, work->queries, work->query_count));
    file->completion = (tp_context){.limits = work->context.limits, .threads = work->context.threads};
    if (file->info_head.bytes.size)
        info->section = NULL;
    return NULL;
}

static tp_error *load_all(const tp_context *context, tp_dwarf *dwarf, const tp_dwarf_query *queries, size_t count)
{
    loading work = {.context = *context, .dwarf = dwarf, .queries = queries, .query_count = count};
    add_jobs(&work, &dwarf->main, "");
    add_jobs(&work, &dwarf->supplementary, "");
    add_jobs(&work, &dwarf->package, ".dwo");
    TP_TRY(try_head(&work));
    if (work.compressed_size < THREADED_INFLATION)
        work.context.threads = 1;
    TP_TRY(tp_parallel_for(&work.context, 2, load_info_or_others, &work));

    const tp_object *package = dwarf->package.object;
    if (package) {
        const tp_section *index = tp_object_section(package, ".debug_cu_index");
        tp_error *error = tp_object_read(context, package, index, &dwarf->package_index);
        TP_TRY(tp_dwarf_note_damage(&dwarf->package, TP_DEBUG_INFO, TP_WHOLE_SECTION, error));
    }
    if (dwarf->main.object->alt_link.name && !dwarf->supplementary.object)
        tp_dwarf_note_missing(dwarf, dwarf->main.object->alt_link.name);
    return NULL;
}

tp_error *tp_dwarf_load(const tp_context *context, tp_dwarf *dwarf, const tp_dwarf_query *queries, size_t count)
{
    if (!tp_dwarf_once_begin(&dwarf->loaded))
        return NULL;
    return tp_dwarf_once_end(&dwarf->loaded, load_all(context, dwarf, queries, count));
}
