// SPDX-License-Identifier: Apache-2.0
// generated.c - decides which of a runtime's functions each sampled address was in.
#include "formats/perf/generated.h"

#include <stdio.h>

#include "base/sort.h"
#include "formats/perf/jit_code.h"
#include "formats/perf/jit_files.h"
#include "formats/perf/naming.h"

enum { POLL_STEP = 256 }; // sites

// A process that generates code.
typedef struct tp_perf_runtime {
    uint32_t pid;
    bool is_running;
    tp_jit_file map_file, dump_file;

    bool has_read_dump;
    tp_blob dump_blob;
    tp_jit_list dump;
    tp_address_map loaded; // the first loaded_count entries of the dump
    size_t loaded_count;
} runtime;

typedef struct tp_perf_site {
    uint32_t location, runtime;
    uint32_t code;     // in the list that is being consulted, or TP_NONE
    bool is_settled;   // `code` is the dump's answer at the time of each of its samples
    bool is_ambiguous; // it has several names
    uint64_t first_time, last_time;
} site;

static tp_profile *profile_of(const tp_perf_generated *g)
{
    return g->tasks->builder->profile;
}

static uint64_t address_of(const tp_perf_generated *g, const site *at)
{
    return profile_of(g)->locations.items[at->location].address;
}

static tp_error *add_runtime(tp_perf_generated *g, const tp_perf_file *file, uint64_t address)
{
    runtime added = {.pid = file->pid};
    TP_TRY_ALLOC(added.map_file.path = tp_arena_string(&g->pool.arena, tp_profile_string(profile_of(g), file->path)));
    uint32_t inner_pid;
    TP_TRY(tp_jit_find_process(g->reader->context, file->pid, address, &inner_pid));
    added.is_running = inner_pid != 0;
    if (added.is_running && g->tasks->header->is_live)
        TP_TRY(tp_jit_process_start(g->reader->context, file->pid, &added.map_file.not_before));
    TP_TRY_ALLOC(tp_vec_push(&g->runtimes, added));
    char inner_path[32];
    snprintf(inner_path, sizeof inner_path, TP_PERF_MAP_PATH, inner_pid);
    tp_jit_file *map_file = &g->runtimes.items[g->runtimes.count - 1].map_file;
    return inner_pid ? tp_jit_file_look_inside(map_file, &g->pool.arena, file->pid, inner_path) : NULL;
}

static tp_error *add_site(tp_perf_generated *g, site added)
{
    tp_u32_vec *by_location = &g->site_plus_one_by_location;
    TP_TRY_ALLOC(tp_vec_append(by_location, NULL, added.location + 1 - by_location->count) &&
                 tp_vec_push(&g->sites, added));
    by_location->items[added.location] = (uint32_t)g->sites.count;
    return NULL;
}

tp_error *tp_perf_generated_add(tp_perf_generated *g, uint32_t file, uint32_t location)
{
    site added = {.location = location, .runtime = tp_map_get(&g->runtime_by_file, file), .code = TP_NONE};
    if (added.runtime == TP_NONE) {
        added.runtime = (uint32_t)g->runtimes.count;
        TP_TRY(add_runtime(g, &g->tasks->files.items[file], address_of(g, &added)));
        TP_TRY_ALLOC(tp_map_put(&g->runtime_by_file, file, added.runtime));
    }
    return add_site(g, added);
}

// Takes in what the recording has told of the runtime's files by now.
static tp_error *update_files(tp_perf_generated *g, runtime *r)
{
    const tp_perf_jit_paths *paths = tp_perf_tasks_jit_paths(g->tasks, r->pid);
    if (!paths)
        return NULL;
    if (paths->recorded_dump && !r->dump_file.path) {
        r->dump_file.path = paths->recorded_dump;
        if (r->is_running)
            TP_TRY(tp_jit_file_look_inside(&r->dump_file, &g->pool.arena, r->pid, paths->recorded_dump));
    }
    r->map_file.inner_path = paths->map ? paths->map : r->map_file.inner_path;
    r->dump_file.inner_path = paths->dump ? paths->dump : r->dump_file.inner_path;
    return NULL;
}

static tp_error *read_dump(tp_perf_generated *g, runtime *r)
{
    if (r->has_read_dump)
        return NULL;
    r->has_read_dump = true;
    TP_TRY(tp_jit_file_map(&r->dump_file, g->reader, &r->dump_blob));
    TP_TRY(tp_jitdump_read(r->dump_blob.bytes, &r->dump));
    r->dump.has_times &= g->tasks->header->is_live || tp_perf_events_use_monotonic_clock(&g->tasks->header->events);
    return NULL;
}

static tp_error *find_code_at(tp_perf_generated *g, runtime *r, uint64_t address, uint64_t time, uint32_t *code)
{
    for (; r->loaded_count < r->dump.codes.count && r->dump.codes.items[r->loaded_count].time <= time;
         r->loaded_count++) {
        const tp_jit_code *next = &r->dump.codes.items[r->loaded_count];
        tp_mapped_range range = {.start = next->start, .limit = next->limit, .value = (uint32_t)r->loaded_count};
        TP_TRY_ALLOC(tp_address_map_put(&g->pool, &r->loaded, range));
    }
    const tp_mapped_range *range = tp_address_map_find(&r->loaded, address);
    *code = range ? range->value : TP_NONE;
    return NULL;
}

// Finds or adds the location of a site's address while that holds other code.
static tp_error *find_other_location(tp_perf_generated *g, uint32_t index, uint32_t code, uint32_t *out)
{
    uint64_t key = (uint64_t)index << 32 | code;
    *out = tp_map_get(&g->location_by_site_and_code, key);
    if (*out != TP_NONE)
        return NULL;
    site added = g->sites.items[index];
    tp_location location = profile_of(g)->locations.items[added.location];
    location.id = 0;
    TP_TRY(tp_builder_add_location(g->tasks->builder, location, NULL, 0, out));
    TP_TRY_ALLOC(tp_map_put(&g->location_by_site_and_code, key, *out));
    added.location = *out;
    added.code = code;
    return add_site(g, added);
}

static tp_error *visit_site(tp_perf_generated *g, uint32_t index, uint64_t time, uint32_t *location)
{
    site *at = &g->sites.items[index];
    runtime *r = &g->runtimes.items[at->runtime];
    at->first_time = at->first_time ? TP_MIN(at->first_time, time) : time;
    at->last_time = TP_MAX(at->last_time, time);
    if (!r->dump_file.path)
        TP_TRY(update_files(g, r));
    const tp_perf_header *header = g->tasks->header;
    if (!r->dump_file.path || header->is_live || (header->is_streamed && r->is_running))
        return NULL;
    TP_TRY(read_dump(g, r));
    if (!r->dump.has_times)
        return NULL;
    uint32_t code;
    TP_TRY(find_code_at(g, r, address_of(g, at), time, &code));
    if (at->is_settled && code != at->code)
        return find_other_location(g, index, code, location);
    at->is_settled = true;
    at->code = code;
    return NULL;
}

tp_error *tp_perf_generated_visit(tp_perf_generated *g, uint32_t *stack, size_t depth, uint64_t time)
{
    if (!g->sites.count || !g->tasks->jit_paths.count || !time)
        return NULL;
    const tp_u32_vec *by_location = &g->site_plus_one_by_location;
    for (size_t i = 0; i < depth; i++)
        if (stack[i] < by_location->count && by_location->items[stack[i]])
            TP_TRY(visit_site(g, by_location->items[stack[i]] - 1, time, &stack[i]));
    return NULL;
}

// The sites of one runtime, in the order of their addresses.
typedef struct {
    const tp_keyed *items;
    size_t count;
} site_run;

// Consults a dump that could only be read at the end, at the first and the last sample of each site.
static tp_error *choose_by_times(tp_perf_generated *g, runtime *r, site_run run)
{
    TP_AUTO_FREE TP_VEC(tp_keyed) moments = {0};
    for (size_t i = 0; i < run.count; i++) {
        const site *at = &g->sites.items[run.items[i].index];
        if (!at->is_settled && at->first_time)
            TP_TRY_ALLOC(tp_vec_push(&moments, (tp_keyed){at->first_time, run.items[i].index}) &&
                         tp_vec_push(&moments, (tp_keyed){at->last_time, run.items[i].index}));
    }
    TP_TRY_ALLOC(tp_sort_by_key(moments.items, moments.count, sizeof *moments.items));
    r->loaded = (tp_address_map){0};
    r->loaded_count = 0;
    const tp_jit_code *codes = r->dump.codes.items;
    for (size_t i = 0; i < moments.count; i++) {
        site *at = &g->sites.items[moments.items[i].index];
        uint32_t code;
        TP_TRY(find_code_at(g, r, address_of(g, at), moments.items[i].key, &code));
        at->is_ambiguous = at->code != TP_NONE && !tp_str_equal(codes[at->code].name, codes[code].name);
        at->code = at->is_ambiguous ? TP_NONE : code;
    }
    return NULL;
}

static bool is_named(const tp_perf_generated *g, const site *at)
{
    return profile_of(g)->locations.items[at->location].line_count > 0;
}

// Goes up through the addresses. Of the entries that start below one, it is enough to know the one that reaches
// farthest, and the farthest with another name.
static tp_error *choose_without_times(tp_perf_generated *g, const tp_jit_list *list, site_run run)
{
    const tp_jit_code *codes = list->codes.items;
    TP_AUTO_FREE TP_VEC(tp_keyed) by_start = {0};
    for (size_t i = 0; i < list->codes.count; i++)
        TP_TRY_ALLOC(tp_vec_push(&by_start, (tp_keyed){codes[i].start, (uint32_t)i}));
    TP_TRY_ALLOC(tp_sort_by_key(by_start.items, by_start.count, sizeof *by_start.items));
    const tp_jit_code *farthest = NULL;
    uint64_t rival_limit = 0;
    for (size_t i = 0, next = 0; i < run.count; i++) {
        uint64_t address = run.items[i].key;
        for (; next < by_start.count && by_start.items[next].key <= address; next++) {
            const tp_jit_code *code = &codes[by_start.items[next].index];
            if (farthest && !tp_str_equal(code->name, farthest->name))
                rival_limit = TP_MAX(rival_limit, TP_MIN(code->limit, farthest->limit));
            if (!farthest || code->limit >= farthest->limit)
                farthest = code;
        }
        site *at = &g->sites.items[run.items[i].index];
        if (is_named(g, at) || at->is_ambiguous || !farthest || address >= farthest->limit)
            continue;
        at->is_ambiguous = address < rival_limit;
        at->code = at->is_ambiguous ? TP_NONE : (uint32_t)(farthest - codes);
    }
    return NULL;
}

static tp_error *name_sites(tp_perf_generated *g, const tp_jit_list *list, site_run run)
{
    tp_builder *builder = g->tasks->builder;
    for (size_t i = 0; i < run.count; i++) {
        if (i % POLL_STEP == 0)
            TP_TRY(tp_check_cancelled(g->reader->context));
        site *at = &g->sites.items[run.items[i].index];
        tp_mapping *mapping =
            &builder->profile->mappings.items[builder->profile->locations.items[at->location].mapping];
        mapping->has_functions |= list->codes.count > 0;
        if (at->code == TP_NONE)
            continue;
        const tp_jit_code *code = &list->codes.items[at->code];
        at->code = TP_NONE;
        tp_line line = {0};
        tp_str file;
        if (tp_jit_code_find_line(list, code, run.items[i].key, &file, &line.line)) {
            mapping->has_filenames = mapping->has_line_numbers = true;
        } else {
            file = TP_STR("");
            line.line = 0;
        }
        TP_TRY(tp_perf_jit_function_in_file(builder, code->name, file, &line.function));
        TP_TRY(tp_builder_set_lines(builder, at->location, &line, code->name.size > 0));
    }
    return NULL;
}

static tp_error *name_runtime(tp_perf_generated *g, runtime *r, site_run run)
{
    TP_TRY(update_files(g, r));
    TP_TRY(read_dump(g, r));
    TP_TRY(r->dump.has_times ? choose_by_times(g, r, run) : choose_without_times(g, &r->dump, run));
    TP_TRY(name_sites(g, &r->dump, run));

    TP_AUTO_BLOB blob = {0};
    TP_AUTO_FREE tp_jit_list map = {0};
    TP_TRY(tp_jit_file_map(&r->map_file, g->reader, &blob));
    TP_TRY(tp_jit_map_read(blob.bytes, &map));
    TP_TRY(choose_without_times(g, &map, run));
    return name_sites(g, &map, run);
}

static const site *find_ambiguous_site(const tp_perf_generated *g, const tp_sample *sample)
{
    const tp_u32_vec *by_location = &g->site_plus_one_by_location;
    const uint32_t *stack = tp_sample_stack(profile_of(g), sample);
    for (size_t i = 0; i < sample->depth; i++)
        if (stack[i] < by_location->count && by_location->items[stack[i]] &&
            g->sites.items[by_location->items[stack[i]] - 1].is_ambiguous)
            return &g->sites.items[by_location->items[stack[i]] - 1];
    return NULL;
}

static tp_error *warn_of_ambiguous_sites(const tp_perf_generated *g)
{
    bool has_any = false;
    for (size_t i = 0; i < g->sites.count; i++)
        has_any |= g->sites.items[i].is_ambiguous;
    if (!has_any)
        return NULL;
    const tp_profile *profile = profile_of(g);
    uint32_t column;
    TP_TRY(tp_profile_find_column(profile, "", &column));
    double total = 0, affected = 0;
    const site *example = NULL;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const site *found = find_ambiguous_site(g, &profile->samples.items[i]);
        example = example ? example : found;
        total += (double)tp_sample_values(profile, i)[column];
        affected += found ? (double)tp_sample_values(profile, i)[column] : 0;
    }
    if (!example || affected * 1000 <= total)
        return NULL;
    const runtime *r = &g->runtimes.items[example->runtime];
    bool has_dump = r->dump.codes.count > 0 && r->dump_file.path;
    const char *remedy = !has_dump ? "record a jitdump, which has times: perf record -k mono, with node --perf-prof, "
                                     "python -X perf_jit or java -agentpath:libperf-jvmti.so"
                         : r->dump.has_times ? "record to a file with perf record -k mono"
                                             : "record with perf record -k mono, so that its times can be used";
    tp_warn(
        g->reader->context,
        "%s: %.1f%% of samples have generated code without a name, since %s has several names for its addresses; %s",
        g->reader->name, affected * 100 / total, has_dump ? r->dump_file.path : r->map_file.path, remedy);
    return NULL;
}

tp_error *tp_perf_generated_finish(tp_perf_generated *g)
{
    // Two stable sorts bring each runtime's sites together, in the order of their addresses.
    TP_AUTO_FREE TP_VEC(tp_keyed) order = {0};
    for (size_t i = 0; i < g->sites.count; i++)
        TP_TRY_ALLOC(tp_vec_push(&order, (tp_keyed){address_of(g, &g->sites.items[i]), (uint32_t)i}));
    TP_TRY_ALLOC(tp_sort_by_key(order.items, order.count, sizeof *order.items));
    for (size_t i = 0; i < order.count; i++)
        order.items[i].key = g->sites.items[order.items[i].index].runtime;
    TP_TRY_ALLOC(tp_sort_by_key(order.items, order.count, sizeof *order.items));

    for (size_t first = 0, end; first < order.count; first = end) {
        end = tp_keyed_run_end(order.items, order.count, first);
        runtime *r = &g->runtimes.items[order.items[first].key];
        for (size_t i = first; i < end; i++)
            order.items[i].key = address_of(g, &g->sites.items[order.items[i].index]);
        TP_TRY(name_runtime(g, r, (site_run){order.items + first, end - first}));
    }
    return warn_of_ambiguous_sites(g);
}

void tp_perf_generated_free(tp_perf_generated *g)
{
    for (runtime *r = g->runtimes.items; r && r < g->runtimes.items + g->runtimes.count; r++) {
        tp_jit_file_close(&r->map_file);
        tp_jit_file_close(&r->dump_file);
        tp_blob_free(&r->dump_blob);
        tp_vec_free(&r->dump.codes);
    }
    tp_vec_free(&g->runtimes);
    tp_map_free(&g->runtime_by_file);
    tp_vec_free(&g->sites);
    tp_vec_free(&g->site_plus_one_by_location);
    tp_map_free(&g->location_by_site_and_code);
    tp_arena_release(&g->pool.arena);
}
