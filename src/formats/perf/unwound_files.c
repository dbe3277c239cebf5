// SPDX-License-Identifier: Apache-2.0
// unwound_files.c - compares the files that unwinding used with the modules' verdicts.
#include "formats/perf/unwound_files.h"

#include "binaries/locate.h"

static bool has_stack_copies(const tp_perf_events *events)
{
    for (size_t i = 0; i < events->all.count; i++)
        if (events->all.items[i].sample_type & PERF_SAMPLE_STACK_USER)
            return true;
    return false;
}

tp_error *tp_perf_list_unwound_files(tp_perf_user_stacks *stacks, tp_perf_unwound_files *out)
{
    const tp_perf_tasks *tasks = stacks->locations->tasks;
    const tp_profile *profile = tasks->builder->profile;
    if (!has_stack_copies(&tasks->header->events))
        return NULL;
    TP_AUTO_FREE bool *is_done = calloc(profile->regions.count + 1, sizeof *is_done);
    TP_TRY_ALLOC(is_done);
    for (uint32_t i = 0; i < profile->locations.count; i++) {
        uint32_t region = profile->locations.items[i].origin.region;
        if (region == TP_NONE || is_done[region])
            continue;
        tp_perf_function function = {0};
        bool is_file = tp_classify_region(&profile->strings, &profile->regions.items[region]) == TP_MEMORY_FILE;
        if (is_file)
            TP_TRY(tp_perf_find_function(stacks, i, &function));
        is_done[region] = !is_file || function.object;
        if (function.object)
            TP_TRY_ALLOC(tp_vec_push(out, (tp_perf_unwound_file){i, function.object}));
    }
    return NULL;
}

// Sets for each region whose file was wrong the reason, a tp_miss.
static tp_error *find_refused_regions(const tp_read_context *reader, tp_profile *profile,
                                      const tp_perf_unwound_files *files, tp_map *out)
{
    TP_AUTO_TRANSLATOR *translator = NULL;
    tp_search search = {
        .binary = reader->binary, .folder = reader->folder, .profile_path = reader->folder ? reader->name : NULL};
    TP_TRY(tp_locate_early(reader->binaries, reader->context, &search, profile, &translator));
    for (size_t i = 0; i < files->count; i++) {
        tp_origin origin = profile->locations.items[files->items[i].location].origin;
        tp_translation translation;
        TP_TRY(tp_translate_in_detail(translator, origin.region, origin.address, false, &translation));
        const tp_object *used = files->items[i].object;
        const tp_module *module = translation.module;
        const tp_object *taken = module && module->binary ? module->binary->object : NULL;
        bool is_same_build = taken == used || (taken && *taken->build_id && !strcmp(taken->build_id, used->build_id));
        if (!is_same_build)
            TP_TRY_ALLOC(tp_map_put(out, origin.region, module && !taken ? module->failure.miss : TP_MISS_CODE));
    }
    return NULL;
}

static void cut_stack(tp_perf_user_stacks *stacks, const tp_profile *profile, const tp_map *refused, tp_sample *sample)
{
    for (uint32_t level = 0; level + 1 < sample->depth; level++) {
        uint32_t region = profile->locations.items[tp_sample_stack(profile, sample)[level]].origin.region;
        uint32_t miss = region == TP_NONE ? TP_NONE : tp_map_get(refused, region);
        if (miss == TP_NONE)
            continue;
        sample->depth = level + 1;
        if (stacks->stopped++ == 0) {
            stacks->missing_path = profile->regions.items[region].path;
            stacks->missing_reason = (tp_miss)miss;
        }
    }
}

tp_error *tp_perf_cut_at_refused_files(tp_perf_user_stacks *stacks, const tp_perf_unwound_files *files)
{
    tp_profile *profile = stacks->locations->tasks->builder->profile;
    TP_AUTO_FREE tp_map refused = {0};
    if (files->count)
        TP_TRY(find_refused_regions(stacks->locations->reader, profile, files, &refused));
    for (size_t i = 0; refused.count && i < profile->samples.count; i++)
        cut_stack(stacks, profile, &refused, &profile->samples.items[i]);
    return NULL;
}
