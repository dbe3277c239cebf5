// SPDX-License-Identifier: Apache-2.0
// locations.c - turns addresses of processes into the profile's locations, mappings and regions.
#include "formats/perf/locations.h"

#include "binaries/binaries.h"
#include "formats/perf/naming.h"

enum {
    FEWEST_RECENT = 1 << 10,
    MOST_RECENT = 1 << 16,
    INPUT_PER_RECENT = 256,
    MOST_NEIGHBOURS = 8, // on each side
    OVERWHELMING = 10,   // how many times more samples make a program the main one in place of the command
};

typedef struct tp_perf_shown {
    tp_mapped_range range;
    uint32_t region;
    uint32_t jit_map; // or TP_NONE
} shown;

tp_error *tp_perf_locations_start(tp_perf_locations *locations, size_t input_size)
{
    size_t count = FEWEST_RECENT;
    while (count < MOST_RECENT && count < input_size / INPUT_PER_RECENT)
        count *= 2;
    locations->recent = calloc(count, sizeof *locations->recent);
    locations->recent_mask = count - 1;
    TP_TRY_ALLOC(locations->recent);
    return NULL;
}

static const tp_perf_file *file_of(const tp_perf_locations *locations, const tp_mapped_range *range)
{
    return &locations->tasks->files.items[range->value];
}

// The range that holds the address, if it maps the same file as `range`.
static const tp_mapped_range *neighbour(const tp_perf_locations *locations, const tp_address_map *map,
                                        const tp_mapped_range *range, uint64_t address)
{
    const tp_mapped_range *found = tp_address_map_find(map, address);
    return found && file_of(locations, found)->path == file_of(locations, range)->path ? found : NULL;
}

static tp_error *add_region(tp_perf_locations *locations, const tp_mapped_range *range, const tp_perf_file *code,
                            uint32_t *index)
{
    tp_region region = {range->start,
                        range->limit,
                        range->offset,
                        .path = code->path,
                        .build_id = code->build_id,
                        .space = (uint32_t)locations->shown.count,
                        .executable = file_of(locations, range)->kind != TP_PERF_DATA};
    if (code->kind == TP_PERF_GENERATED || code->kind == TP_PERF_KERNEL_SYMBOL)
        TP_TRY(tp_builder_string(locations->tasks->builder, TP_STR("//anon"), &region.path));
    return tp_builder_add_region(locations->tasks->builder, region, index);
}

// A space has what translation needs of the process's map: the code, and the parts of its file that lie around it.
static tp_error *add_space(tp_perf_locations *locations, const tp_address_map *map, const tp_mapped_range *range,
                           uint32_t *index)
{
    const tp_perf_file *file = file_of(locations, range);
    if (file->kind != TP_PERF_BINARY || !map)
        return add_region(locations, range, file, index);
    const tp_mapped_range *at = range, *below;
    for (size_t i = 0; i < MOST_NEIGHBOURS && (below = neighbour(locations, map, range, at->start - 1)); i++)
        at = below;
    for (size_t i = 0; at && i <= 2 * MOST_NEIGHBOURS; i++, at = neighbour(locations, map, range, at->limit))
        TP_TRY(add_region(locations, at, file, at == range ? index : NULL));
    return NULL;
}

static tp_error *find_jit_map(tp_perf_locations *locations, const tp_mapped_range *range, uint32_t *index)
{
    *index = tp_map_get(&locations->jit_map_by_file, range->value);
    if (*index != TP_NONE)
        return NULL;
    *index = (uint32_t)locations->jit_maps.count;
    TP_TRY_ALLOC(tp_vec_append(&locations->jit_maps, NULL, 1));
    TP_TRY_ALLOC(tp_map_put(&locations->jit_map_by_file, range->value, *index));
    tp_str path = tp_profile_string(locations->tasks->builder->profile, file_of(locations, range)->path);
    return tp_jit_map_load(locations->reader, path.data, &locations->jit_maps.items[*index]);
}

// `map` holds the range, or is NULL.
static tp_error *add_mapping(tp_perf_locations *locations, const tp_address_map *map, const tp_mapped_range *range)
{
    const tp_perf_file *file = file_of(locations, range);
    tp_builder *builder = locations->tasks->builder;
    shown added = {.range = *range, .jit_map = TP_NONE};
    tp_mapping mapping = {0, range->start, range->limit, range->offset, file->path, file->build_id};
    if (file->kind == TP_PERF_GENERATED) {
        TP_TRY(find_jit_map(locations, range, &added.jit_map));
        mapping.has_functions = locations->jit_maps.items[added.jit_map].was_found;
    } else if (file->kind == TP_PERF_KERNEL_SYMBOL) {
        TP_TRY(tp_builder_string(builder, TP_STR("[kernel.generated]"), &mapping.file));
        mapping.has_functions = true;
    }
    TP_TRY(add_space(locations, map, range, &added.region));
    TP_TRY_ALLOC(tp_vec_push(&locations->shown, added));
    return tp_builder_add_mapping(builder, mapping, NULL);
}

static tp_error *find_mapping(tp_perf_locations *locations, const tp_address_map *map, const tp_mapped_range *range,
                              uint32_t *index)
{
    uint64_t size = range->limit - range->start;
    uint64_t hash = tp_hash_mix(tp_hash_mix(tp_hash_mix(0, range->value), range->offset), size);
    tp_probe probe = tp_index_probe(&locations->shown_index, hash);
    while ((*index = tp_probe_next(&probe)) != TP_NONE) {
        const tp_mapped_range *known = &locations->shown.items[*index].range;
        if (known->value == range->value && known->offset == range->offset && known->limit - known->start == size)
            return NULL;
    }
    *index = (uint32_t)locations->shown.count;
    TP_TRY(add_mapping(locations, map, range));
    TP_TRY_ALLOC(tp_index_add(&locations->shown_index, hash, *index));
    return NULL;
}

// The name of code that no binary holds, or nothing.
static tp_str generated_name(const tp_perf_locations *locations, const tp_location *location)
{
    if (location->mapping == TP_NONE)
        return TP_STR("");
    const shown *in = &locations->shown.items[location->mapping];
    if (in->jit_map != TP_NONE)
        return tp_jit_map_find(&locations->jit_maps.items[in->jit_map], location->address);
    const tp_perf_file *file = file_of(locations, &in->range);
    return tp_profile_string(locations->tasks->builder->profile, file->kind == TP_PERF_KERNEL_SYMBOL ? file->path : 0);
}

static tp_error *find_location(tp_perf_locations *locations, tp_location wanted, uint32_t *index)
{
    tp_builder *builder = locations->tasks->builder;
    uint64_t hash = tp_hash_mix(tp_hash_mix(wanted.origin.kind, wanted.address), wanted.mapping);
    tp_probe probe = tp_index_probe(&locations->location_index, hash);
    while ((*index = tp_probe_next(&probe)) != TP_NONE) {
        const tp_location *known = &builder->profile->locations.items[*index];
        if (known->address == wanted.address && known->mapping == wanted.mapping &&
            known->origin.kind == wanted.origin.kind)
            return NULL;
    }
    tp_str name = generated_name(locations, &wanted);
    tp_line line = {0};
    if (name.size)
        TP_TRY(tp_perf_jit_function(builder, name, &line.function));
    TP_TRY(tp_builder_add_location(builder, wanted, &line, name.size != 0, index));
    TP_TRY_ALLOC(tp_index_add(&locations->location_index, hash, *index));
    return NULL;
}

tp_error *tp_perf_locate_anew_(tp_perf_locations *locations, const tp_address_map *map, uint64_t address,
                               bool is_return, uint32_t *out)
{
    is_return &= address != 0;
    tp_location wanted = {.address = address - is_return,
                          .mapping = TP_NONE,
                          .origin = {.region = TP_NONE, .kind = is_return ? TP_ADDRESS_RETURN : TP_ADDRESS_EXACT}};
    const tp_mapped_range *range = tp_address_map_find(map, wanted.address);
    const tp_perf_file *file = range ? file_of(locations, range) : NULL;
    // Old files let the kernel's range run over its modules. What is left of it keeps the offset of the whole.
    if (file && file->kind == TP_PERF_KERNEL_IMAGE && wanted.address >= file->first_range.start &&
        wanted.address < file->first_range.limit)
        range = &file->first_range;
    if (file && file->kind != TP_PERF_DATA) {
        TP_TRY(find_mapping(locations, map, range, &wanted.mapping));
        const shown *in = &locations->shown.items[wanted.mapping];
        wanted.address += in->range.start - range->start;
        wanted.origin.region = in->region;
    }
    wanted.origin.address = wanted.address;
    return find_location(locations, wanted, out);
}

// The file that the binary on the command line stands for, by its build id or else its name; or TP_NONE.
static tp_error *find_named_file(const tp_perf_locations *locations, uint32_t *out)
{
    const tp_read_context *reader = locations->reader;
    const tp_binary *binary = NULL;
    if (reader->binaries)
        TP_TRY(tp_error_keep_fatal(tp_binaries_open(reader->binaries, reader->context, reader->binary, NULL, &binary)));
    const char *build_id = binary && binary->object ? binary->object->build_id : "";
    const tp_profile *profile = locations->tasks->builder->profile;
    for (size_t i = 0; i < locations->tasks->files.count; i++) {
        const tp_perf_file *file = &locations->tasks->files.items[i];
        tp_str name = tp_path_base(tp_profile_string(profile, file->path));
        bool is_same_build = *build_id && tp_str_is(tp_profile_string(profile, file->build_id), build_id);
        bool is_namesake = *out == TP_NONE && tp_str_equal(name, tp_path_base(tp_str_of(reader->binary)));
        if (file->kind != TP_PERF_DATA && (is_same_build || is_namesake))
            *out = (uint32_t)i;
    }
    return NULL;
}

// The command that perf ran, unless that only started the real work, as a shell or `sleep` does.
static uint32_t choose_program(const tp_perf_tasks *tasks)
{
    uint32_t chosen = tasks->command;
    uint64_t to_beat = chosen == TP_NONE ? 0 : tasks->files.items[chosen].samples * OVERWHELMING;
    for (size_t i = 0; i < tasks->files.count; i++) {
        if (tasks->files.items[i].samples > to_beat) {
            to_beat = tasks->files.items[i].samples;
            chosen = (uint32_t)i;
        }
    }
    return chosen;
}

static void warn_of_missing_jit_maps(const tp_perf_locations *locations)
{
    for (size_t i = 0; i < locations->shown.count; i++) {
        const shown *in = &locations->shown.items[i];
        if (in->jit_map == TP_NONE || locations->jit_maps.items[in->jit_map].was_found)
            continue;
        tp_str path = tp_profile_string(locations->tasks->builder->profile, file_of(locations, &in->range)->path);
        tp_warn(locations->reader->context,
                "%s: generated code has no names: there is no %s beside the profile, on the binary search path or in "
                "/tmp",
                locations->reader->name, tp_path_base(path).data);
        return;
    }
}

tp_error *tp_perf_locations_finish(tp_perf_locations *locations)
{
    warn_of_missing_jit_maps(locations);
    uint32_t file = TP_NONE, mapping = 0;
    if (locations->reader->binary && *locations->reader->binary)
        TP_TRY(find_named_file(locations, &file));
    if (file == TP_NONE)
        file = choose_program(locations->tasks);
    if (file == TP_NONE)
        return NULL;
    while (mapping < locations->shown.count && locations->shown.items[mapping].range.value != file)
        mapping++;
    if (mapping == locations->shown.count)
        TP_TRY(add_mapping(locations, NULL, &locations->tasks->files.items[file].first_range));
    tp_perf_move_mapping_first(locations->tasks->builder->profile, mapping);
    return NULL;
}

void tp_perf_locations_free(tp_perf_locations *locations)
{
    free(locations->recent);
    tp_vec_free(&locations->shown);
    tp_index_free(&locations->shown_index);
    tp_index_free(&locations->location_index);
    for (size_t i = 0; i < locations->jit_maps.count; i++)
        tp_jit_map_free(&locations->jit_maps.items[i]);
    tp_vec_free(&locations->jit_maps);
    tp_map_free(&locations->jit_map_by_file);
}
