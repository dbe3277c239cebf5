// SPDX-License-Identifier: Apache-2.0
// coverage.c - groups a profile's locations by file, and sums the samples that pass through each.
#include "report/explain/coverage.h"

#include <math.h>

#include "profile/placeholder.h"

void tp_coverage_free(tp_coverage *coverage)
{
    tp_vec_free(&coverage->files);
    tp_vec_free(&coverage->file_of);
}

bool tp_location_has_name(const tp_profile *profile, const tp_location *location)
{
    for (uint32_t i = 0; i < location->line_count; i++) {
        const tp_function *function =
            &profile->functions.items[profile->lines.items[location->first_line + i].function];
        if ((function->name || function->system_name) && !tp_function_has_placeholder(profile, function, NULL))
            return true;
    }
    return false;
}

tp_miss tp_main_miss(const tp_file_coverage *file)
{
    tp_miss commonest = TP_MISS_NONE;
    for (tp_miss miss = TP_MISS_NONE; miss < TP_MISS_COUNT; miss++)
        if (file->misses[miss] > file->misses[commonest])
            commonest = miss;
    return commonest;
}

const char *tp_recorded_path(const tp_profile *profile, const tp_location *location)
{
    if (location->origin.region == TP_NONE) {
        tp_string_id file = location->mapping == TP_NONE ? 0 : profile->mappings.items[location->mapping].file;
        return file && !location->placement.miss ? tp_profile_string(profile, file).data : "[no mapping]";
    }
    const tp_region *region = &profile->regions.items[location->origin.region];
    tp_string_id name = region->path ? region->path : region->chosen_file ? region->chosen_file : region->build_id;
    return name ? tp_profile_string(profile, name).data : "[unnamed mapping]";
}

typedef struct {
    uint32_t binary, path, build_id, chosen_file, miss;
} file_key;

// `binary_of` gives, for each region, a binary in which it has placed locations, or 0.
static file_key key_of(const tp_profile *profile, const uint32_t *binary_of, const tp_location *location)
{
    uint32_t binary = location->placement.binary, miss = location->placement.miss;
    if ((miss == TP_MISS_OUTSIDE || miss == TP_MISS_AMBIGUOUS) && location->origin.region != TP_NONE)
        binary = binary_of[location->origin.region];
    if (binary)
        return (file_key){.binary = binary};
    if (location->origin.region != TP_NONE) {
        const tp_region *region = &profile->regions.items[location->origin.region];
        return (file_key){.path = region->path,
                          .build_id = region->build_id,
                          .chosen_file = region->chosen_file,
                          .miss = tp_miss_is_of_file(miss) ? miss : TP_MISS_NONE};
    }
    bool has_mapping = location->mapping != TP_NONE && !location->placement.miss;
    return (file_key){.path = has_mapping ? profile->mappings.items[location->mapping].file : 0, .build_id = TP_NONE};
}

static tp_error *find_file(const tp_profile *profile, const uint32_t *binary_of, uint32_t location, tp_index *index,
                           tp_coverage *coverage, uint32_t *out)
{
    file_key key = key_of(profile, binary_of, &profile->locations.items[location]);
    uint64_t hash = tp_hash_bytes(&key, sizeof key, 0);
    tp_probe probe = tp_index_probe(index, hash);
    while ((*out = tp_probe_next(&probe)) != TP_NONE) {
        file_key known = key_of(profile, binary_of, &profile->locations.items[coverage->files.items[*out].location]);
        if (memcmp(&known, &key, sizeof key) == 0)
            return NULL;
    }
    *out = (uint32_t)coverage->files.count;
    TP_TRY_ALLOC(tp_vec_push(&coverage->files, (tp_file_coverage){.location = location, .binary = key.binary}));
    TP_TRY_ALLOC(tp_index_add(index, hash, *out));
    return NULL;
}

// How well a location stands for its file: best if it is placed, and in one of the file's own regions.
static int merit(const tp_profile *profile, const tp_location *location)
{
    bool has_path = location->origin.region != TP_NONE && profile->regions.items[location->origin.region].path;
    return 2 * (location->placement.binary != 0) + has_path;
}

static tp_error *group_locations(const tp_profile *profile, bool only_misses, bool *unnamed, tp_coverage *coverage)
{
    TP_AUTO_FREE tp_index index = {0};
    TP_AUTO_FREE tp_u32_vec binary_of = {0};
    TP_TRY_ALLOC(tp_vec_append(&binary_of, NULL, profile->regions.count));
    for (size_t i = 0; i < profile->locations.count; i++) {
        const tp_location *location = &profile->locations.items[i];
        if (location->placement.binary && location->origin.region != TP_NONE)
            binary_of.items[location->origin.region] = location->placement.binary;
    }
    TP_AUTO_FREE TP_VEC(bool) is_in_stack = {0};
    TP_TRY_ALLOC(tp_vec_append(&is_in_stack, NULL, profile->locations.count));
    for (size_t i = 0; !only_misses && i < profile->samples.count; i++)
        for (uint32_t depth = 0; depth < profile->samples.items[i].depth; depth++)
            is_in_stack.items[tp_sample_stack(profile, &profile->samples.items[i])[depth]] = true;
    for (uint32_t i = 0; i < profile->locations.count; i++) {
        const tp_location *location = &profile->locations.items[i];
        coverage->file_of.items[i] = TP_NONE;
        if (only_misses && !location->placement.miss)
            continue;
        unnamed[i] = !tp_location_has_name(profile, location);
        // Go's text profiles hide the frames that they do not name, and nothing looks those up.
        bool is_hidden = unnamed[i] && !location->placement.miss && !is_in_stack.items[i];
        if (only_misses ? !unnamed[i] : is_hidden)
            continue;
        TP_TRY(find_file(profile, binary_of.items, i, &index, coverage, &coverage->file_of.items[i]));
        tp_file_coverage *file = &coverage->files.items[coverage->file_of.items[i]];
        if (merit(profile, location) > merit(profile, &profile->locations.items[file->location]))
            file->location = i;
        const tp_region *region =
            location->origin.region == TP_NONE ? NULL : &profile->regions.items[location->origin.region];
        file->locations++;
        file->unnamed_locations += unnamed[i];
        file->misses[location->placement.miss ? location->placement.miss : TP_MISS_NOT_LOOKED_UP] += unnamed[i];
        file->is_main |= region && region->is_main;
        file->is_named |= region && region->chosen_file;
    }
    return NULL;
}

static double weight_of(const tp_profile *profile, size_t sample, uint32_t column)
{
    return column < profile->sample_types.count ? fabs((double)tp_sample_values(profile, sample)[column]) : 1;
}

// `stamps` has two for each file: the last sample that counted for it, and for its unnamed locations.
static void sum_samples(const tp_profile *profile, uint32_t column, const bool *unnamed, size_t *stamps,
                        tp_coverage *coverage)
{
    double total = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const tp_sample *sample = &profile->samples.items[i];
        const uint32_t *stack = tp_sample_stack(profile, sample);
        double weight = weight_of(profile, i, column);
        total += weight;
        for (uint32_t depth = 0; depth < sample->depth; depth++) {
            uint32_t at = coverage->file_of.items[stack[depth]];
            if (at == TP_NONE)
                continue;
            tp_file_coverage *file = &coverage->files.items[at];
            file->is_sampled |= weight > 0;
            file->leaf_share += depth ? 0 : weight;
            file->share += stamps[2 * at] > i ? 0 : weight;
            stamps[2 * at] = i + 1;
            if (!unnamed[stack[depth]])
                continue;
            file->has_unnamed_leaf |= !depth;
            file->unnamed_share += stamps[2 * at + 1] > i ? 0 : weight;
            stamps[2 * at + 1] = i + 1;
        }
    }
    for (size_t i = 0; total > 0 && i < coverage->files.count; i++) {
        coverage->files.items[i].share /= total;
        coverage->files.items[i].leaf_share /= total;
        coverage->files.items[i].unnamed_share /= total;
    }
}

tp_error *tp_measure_coverage(const tp_profile *profile, uint32_t column, bool only_misses, tp_coverage *out)
{
    TP_AUTO_ARENA scratch = {0};
    bool *unnamed = TP_NEW(&scratch, bool, profile->locations.count);
    TP_TRY_ALLOC(unnamed && tp_vec_append(&out->file_of, NULL, profile->locations.count));
    TP_TRY(group_locations(profile, only_misses, unnamed, out));
    size_t *stamps = TP_NEW(&scratch, size_t, 2 * out->files.count);
    TP_TRY_ALLOC(stamps);
    if (out->files.count)
        sum_samples(profile, column, unnamed, stamps, out);
    return NULL;
}

double tp_named_share(const tp_profile *profile, uint32_t column)
{
    double total = 0, named = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const tp_sample *sample = &profile->samples.items[i];
        double weight = weight_of(profile, i, column);
        total += weight;
        if (sample->depth &&
            tp_location_has_name(profile, &profile->locations.items[*tp_sample_stack(profile, sample)]))
            named += weight;
    }
    return total > 0 ? named / total : 1;
}
