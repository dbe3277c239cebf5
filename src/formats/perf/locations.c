// SPDX-License-Identifier: Apache-2.0
// locations.c - turns addresses of processes into the profile's locations, mappings and regions.
#include "formats/perf/locations.h"

#include "base/path.h"
#include "base/sort.h"
#include "binaries/kernel.h"
#include "formats/perf/naming.h"

enum {
    MOST_NEIGHBOURS = 8, // on each side
    OVERWHELMING = 10,   // how many times more samples make a program the main one in place of the command
};

typedef struct tp_perf_shown {
    tp_mapped_range range;
    uint32_t region;
    uint32_t first_block;
} shown;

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

// With --buildid-mmap the vDSO gets no build id, since it has no file. The kernel's can vouch for it.
static tp_error *identify_vdso(const tp_perf_locations *locations, tp_region *region)
{
    const tp_read_context *reader = locations->reader;
    tp_builder *builder = locations->tasks->builder;
    if (region->build_id || !reader->binaries ||
        !tp_str_is(tp_profile_string(builder->profile, region->path), "[vdso]"))
        return NULL;
    const char *id, *kernel_id = tp_profile_string(builder->profile, locations->tasks->kernel_build_id).data;
    TP_TRY(tp_vouched_vdso_id(reader->binaries, reader->context, kernel_id, region->start, region->limit, &id));
    return tp_builder_string(builder, tp_str_of(id), &region->build_id);
}

static tp_error *add_region(tp_perf_locations *locations, const tp_mapped_range *range, const tp_perf_file *code,
                            uint32_t *index)
{
    tp_region region = {range->start,
                        range->limit,
                        range->offset,
                        .path = code->path,
                        .build_id = code->build_id,
                        .file = code->inode,
                        .pid = code->pid == UINT32_MAX ? 0 : code->pid,
                        .module = code->module,
                        .is_deleted = code->is_deleted,
                        .space = (uint32_t)locations->shown.count,
                        .executable = file_of(locations, range)->kind != TP_PERF_DATA};
    if (code->kind == TP_PERF_GENERATED || code->kind == TP_PERF_KERNEL_SYMBOL)
        TP_TRY(tp_builder_string(locations->tasks->builder, TP_STR("//anon"), &region.path));
    TP_TRY(identify_vdso(locations, &region));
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

static tp_error *add_block(tp_perf_locations *locations, uint64_t block, uint32_t *number)
{
    *number = (uint32_t)locations->blocks.count;
    TP_TRY_ALLOC(*number <= INT32_MAX && tp_vec_push(&locations->blocks, block));
    return NULL;
}

// `map` holds the range, or is NULL.
static tp_error *add_mapping(tp_perf_locations *locations, const tp_address_map *map, const tp_mapped_range *range)
{
    const tp_perf_file *file = file_of(locations, range);
    tp_builder *builder = locations->tasks->builder;
    shown added = {.range = *range};
    tp_mapping mapping = {0, range->start, range->limit, range->offset, file->path, file->build_id};
    if (file->kind == TP_PERF_KERNEL_SYMBOL) {
        TP_TRY(tp_builder_string(builder, TP_STR("[kernel.generated]"), &mapping.file));
        mapping.has_functions = true;
    }
    TP_TRY(add_space(locations, map, range, &added.region));
    TP_TRY(add_block(locations, (uint64_t)locations->shown.count << 32, &added.first_block));
    TP_TRY_ALLOC(tp_vec_push(&locations->shown, added));
    return tp_builder_add_mapping(builder, mapping, NULL);
}

static uint64_t hash_of(const tp_mapped_range *range)
{
    return tp_hash_mix(tp_hash_mix(tp_hash_mix(0, range->value), range->offset), range->limit - range->start);
}

static tp_error *find_mapping(tp_perf_locations *locations, const tp_address_map *map, const tp_mapped_range *range,
                              uint32_t *index)
{
    uint64_t size = range->limit - range->start, hash = hash_of(range);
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

static tp_error *add_location(tp_perf_locations *locations, uint64_t key, uint32_t *out)
{
    uint64_t block = locations->blocks.items[key >> 33];
    tp_location location = {.address = block << 32 | (uint32_t)(key >> 1),
                            .mapping = (uint32_t)(block >> 32),
                            .origin = {.region = TP_NONE, .kind = key & 1 ? TP_ADDRESS_RETURN : TP_ADDRESS_EXACT}};
    if (location.mapping != TP_NONE) {
        location.address += locations->shown.items[location.mapping].range.start;
        location.origin.region = locations->shown.items[location.mapping].region;
    }
    location.origin.address = location.address;

    tp_builder *builder = locations->tasks->builder;
    const tp_mapped_range *range = location.mapping == TP_NONE ? NULL : &locations->shown.items[location.mapping].range;
    const tp_perf_file *file = range ? file_of(locations, range) : NULL;
    bool is_named = file && file->kind == TP_PERF_KERNEL_SYMBOL && file->path;
    tp_line line = {0};
    if (is_named)
        TP_TRY(tp_perf_jit_function(builder, tp_profile_string(builder->profile, file->path), &line.function));
    TP_TRY(tp_builder_add_location(builder, location, &line, is_named, out));
    TP_TRY_ALLOC(tp_map_put(&locations->location_by_key, key, *out));
    if (!file || file->kind != TP_PERF_GENERATED)
        return NULL;
    locations->generated.reader = locations->reader;
    locations->generated.tasks = locations->tasks;
    return tp_perf_generated_add(&locations->generated, range->value, *out);
}

static tp_error *key_of_offset(tp_perf_locations *locations, uint32_t mapping, uint64_t offset, uint64_t *key)
{
    uint64_t block = (uint64_t)mapping << 32 | offset >> 32;
    uint32_t number = mapping != TP_NONE && offset <= UINT32_MAX ? locations->shown.items[mapping].first_block
                                                                 : tp_map_get(&locations->block_numbers, block);
    if (number == TP_NONE) {
        TP_TRY(add_block(locations, block, &number));
        TP_TRY_ALLOC(tp_map_put(&locations->block_numbers, block, number));
    }
    *key = (uint64_t)number << 33 | (offset & UINT32_MAX) << 1;
    return NULL;
}

// `range` is the one that holds the address, or NULL.
static tp_error *open_window(tp_perf_locations *locations, const tp_address_map *map, const tp_mapped_range *range,
                             uint64_t address, tp_perf_window *out)
{
    const tp_mapped_range *whole = range;
    const tp_perf_file *file = range ? file_of(locations, range) : NULL;
    if (!file || file->kind == TP_PERF_DATA) {
        *out = (tp_perf_window){map->version, address, 1};
        return key_of_offset(locations, TP_NONE, address, &out->first_key);
    }
    // Old files let the kernel's range run over its modules. What is left of it keeps the offset of the whole.
    if (file->kind == TP_PERF_KERNEL_IMAGE && range->start >= file->first_range.start &&
        range->limit <= file->first_range.limit)
        whole = &file->first_range;
    uint32_t mapping;
    TP_TRY(find_mapping(locations, map, whole, &mapping));

    uint64_t into_block = (address - whole->start) & UINT32_MAX;
    uint64_t before = TP_MIN(address - range->start, into_block);
    uint64_t from_here = TP_MIN(range->limit - address, UINT32_MAX - into_block + 1);
    *out = (tp_perf_window){map->version, address - before, before + from_here};
    return key_of_offset(locations, mapping, out->start - whole->start, &out->first_key);
}

// An address as it is shown, which for a return address is one less.
typedef struct {
    uint64_t address;
    bool is_return;
} place;

static inline place place_of(uint64_t address, bool is_return)
{
    is_return &= address != 0;
    return (place){address - is_return, is_return};
}

static inline tp_perf_window *window_for(tp_perf_locations *locations, const tp_address_map *map, uint64_t address)
{
    return &locations->windows[((address >> 16) + map->version * 97) % TP_PERF_WINDOWS];
}

static inline bool shows(const tp_perf_window *window, const tp_address_map *map, uint64_t address)
{
    return window->version == map->version && address - window->start < window->size;
}

static inline uint64_t key_in(const tp_perf_window *window, place at)
{
    return window->first_key + (at.address - window->start) * 2 + at.is_return;
}

static inline tp_error *find_location(tp_perf_locations *locations, uint64_t key, uint32_t *out)
{
    *out = tp_map_get(&locations->location_by_key, key);
    return *out == TP_NONE ? add_location(locations, key, out) : NULL;
}

tp_error *tp_perf_locate(tp_perf_locations *locations, const tp_address_map *map, uint64_t address, bool is_return,
                         uint32_t *out)
{
    place at = place_of(address, is_return);
    tp_perf_window *window = window_for(locations, map, at.address);
    if (!shows(window, map, at.address))
        TP_TRY(open_window(locations, map, tp_address_map_find(map, at.address), at.address, window));
    return find_location(locations, key_in(window, at), out);
}

static inline tp_perf_caller *recent_caller(tp_perf_locations *locations, uint64_t address)
{
    return &locations->callers[tp_hash_mix(0, address) % TP_PERF_CALLERS];
}

// A frame of a chain that is not a recent caller.
typedef struct {
    place at;
    uint64_t key;
    size_t index; // in the stack
} wanted_frame;

// Finds the keys of frames that no window shows. Each step is taken for all, so that the waits for memory overlap.
// Without the prefetching here and in tp_perf_locate_chain, a recording with 50,000 mappings takes 5% longer.
static tp_error *open_windows(tp_perf_locations *locations, const tp_address_map *map, wanted_frame *const *frames,
                              size_t count)
{
    uint64_t addresses[TP_ADDRESSES_AT_ONCE];
    const tp_mapped_range *ranges[TP_ADDRESSES_AT_ONCE];
    for (size_t i = 0; i < count; i++)
        addresses[i] = frames[i]->at.address;
    tp_address_map_find_many(map, addresses, count, ranges);
    for (size_t i = 0; i < count; i++) {
        if (ranges[i]) {
            __builtin_prefetch(file_of(locations, ranges[i]));
            tp_index_prefetch(&locations->shown_index, hash_of(ranges[i]));
        }
    }
    for (size_t i = 0; i < count; i++) {
        tp_probe probe = tp_index_probe(&locations->shown_index, ranges[i] ? hash_of(ranges[i]) : 0);
        uint32_t likely = tp_probe_next(&probe);
        if (likely != TP_NONE)
            tp_prefetch_record(&locations->shown.items[likely], sizeof(shown));
    }
    for (size_t i = 0; i < count; i++) {
        tp_perf_window *window = window_for(locations, map, addresses[i]);
        TP_TRY(open_window(locations, map, ranges[i], addresses[i], window));
        frames[i]->key = key_in(window, frames[i]->at);
        tp_map_prefetch(&locations->location_by_key, frames[i]->key);
    }
    return NULL;
}

tp_error *tp_perf_locate_chain(tp_perf_locations *locations, const tp_address_map *map, tp_cursor addresses,
                               tp_u32_vec *out, bool *met_stray)
{
    const size_t leaf = out->count;
    if (met_stray)
        *met_stray = false;
    const size_t end = leaf + tp_cursor_left(&addresses) / sizeof(uint64_t);
    const uint64_t version = map->version;
    TP_TRY_ALLOC(tp_vec_reserve(out, end - leaf + 1));
    uint32_t *stack = out->items;
    while (out->count < end) {
        // All keys come first, so that the waits for memory overlap.
        wanted_frame wanted[TP_ADDRESSES_AT_ONCE], *unseen[TP_ADDRESSES_AT_ONCE];
        size_t count = 0, unseen_count = 0, at = out->count;
        for (; count < TP_ADDRESSES_AT_ONCE && at < end; at++) {
            uint64_t address = tp_perf_word_at(&addresses, at - leaf);
            const tp_perf_caller *recent = recent_caller(locations, address);
            stack[at] = recent->location;
            if (recent->address == address && recent->version == version && at != leaf && address) // 0: unused
                continue;
            wanted_frame *frame = &wanted[count++];
            *frame = (wanted_frame){.at = place_of(address, at != leaf), .index = at};
            const tp_perf_window *window = window_for(locations, map, frame->at.address);
            if (shows(window, map, frame->at.address))
                tp_map_prefetch(&locations->location_by_key, frame->key = key_in(window, frame->at));
            else
                unseen[unseen_count++] = frame;
        }
        if (unseen_count)
            TP_TRY(open_windows(locations, map, unseen, unseen_count));
        for (const wanted_frame *frame = wanted; frame < wanted + count; frame++) {
            bool is_code = locations->blocks.items[frame->key >> 33] >> 32 != TP_NONE;
            if (!is_code && met_stray) {
                *met_stray = true;
                out->count = frame->index;
                return NULL;
            }
            uint32_t *location = &stack[frame->index];
            TP_TRY(find_location(locations, frame->key, location));
            uint64_t address = frame->at.address + frame->at.is_return;
            if (frame->index != leaf && is_code)
                *recent_caller(locations, address) = (tp_perf_caller){address, map->version, *location};
        }
        out->count = at;
    }
    return NULL;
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

tp_error *tp_perf_locations_finish(tp_perf_locations *locations)
{
    TP_TRY(tp_perf_generated_finish(&locations->generated));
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
    tp_map_free(&locations->location_by_key);
    tp_vec_free(&locations->blocks);
    tp_map_free(&locations->block_numbers);
    tp_vec_free(&locations->shown);
    tp_index_free(&locations->shown_index);
    tp_perf_generated_free(&locations->generated);
}
