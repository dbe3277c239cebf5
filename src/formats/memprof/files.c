// SPDX-License-Identifier: Apache-2.0
// files.c - finds the files of a MemProf profile's segments: the named binary, what it needs, then any by build id.
#include "formats/memprof/files.h"

#include "base/path.h"
#include "binaries/binaries.h"
#include "binaries/evidence.h"
#include "binaries/paths.h"

typedef struct {
    const tp_read_context *source;
    tp_builder *into;
    const char *binary_folder; // or NULL
    tp_evidence evidence;
    tp_paths needed;
    tp_arena arena;
} file_search;

static void file_search_free(file_search *search)
{
    tp_evidence_free(&search->evidence);
    tp_paths_free(&search->needed);
    tp_arena_release(&search->arena);
}

// Small files often have segments of one place and size, but only in the right one are the frames at calls.
static tp_error *has_calls_at_frames(file_search *search, uint32_t region, const tp_object *object, uint64_t bias,
                                     bool *out)
{
    const uint32_t *frames;
    size_t count, misses = 0;
    TP_TRY(tp_evidence_locations(&search->evidence, region, &frames, &count));
    const tp_location *locations = search->into->profile->locations.items;
    bool tests = tp_can_test_calls(object) && !tp_binaries_trust_all(search->source->binaries);
    for (size_t i = 0; tests && i < count; i++)
        misses += !tp_follows_call(object, locations[frames[i]].origin.address - bias + 1);
    *out = misses <= count / 4;
    return NULL;
}

// Without build ids, a library may have a segment of the same shape: the first match in a process settles the bias.
// *first is the first region that the object was given, or TP_NONE.
static tp_error *name_regions_of(file_search *search, const tp_object *object, const char *path, uint32_t *first)
{
    tp_profile *profile = search->into->profile;
    const tp_region *settled = NULL;
    *first = TP_NONE;
    for (uint32_t i = 0; i < profile->regions.count; i++) {
        tp_region *region = &profile->regions.items[i];
        uint64_t bias;
        bool fits = !region->path && tp_memprof_match(profile, i, object, &bias) &&
                    (region->build_id || !settled || settled->space != region->space || settled->bias == bias);
        if (fits && !region->build_id)
            TP_TRY(has_calls_at_frames(search, i, object, bias, &fits));
        if (!fits)
            continue;
        TP_TRY(tp_builder_string(search->into, tp_str_of(path), &region->path));
        region->bias = bias;
        region->has_bias = true;
        *first = settled ? *first : i;
        settled = region;
    }
    return NULL;
}

// The system's folders are those of the CPUs that MemProf supports.
static void add_places_of_library(file_search *search, tp_str name)
{
    const char *const folders[] = {search->binary_folder,
                                   search->source->folder,
                                   "/usr/lib/x86_64-linux-gnu",
                                   "/usr/lib/aarch64-linux-gnu",
                                   "/usr/lib64",
                                   "/usr/lib",
                                   "/usr/local/lib"};
    for (const char *const *folder = tp_binaries_search_path(search->source->binaries); *folder; folder++)
        tp_paths_add(&search->needed, "%s/%.*s", *folder, TP_STR_ARGS(tp_path_base(name)));
    if (tp_str_starts_with(name, "/"))
        tp_paths_add_as_is(&search->needed, name);
    for (size_t i = 0; i < TP_COUNT_OF(folders); i++)
        if (folders[i])
            tp_paths_add(&search->needed, "%s/%.*s", folders[i], TP_STR_ARGS(tp_path_base(name)));
}

static tp_error *add_needed_libraries(file_search *search, const tp_object *object)
{
    enum { MAX_NEEDED = 1024 };
    const tp_section *dynamic = tp_object_section(object, ".dynamic"), *names = tp_object_section(object, ".dynstr");
    if (!dynamic || !names)
        return NULL;
    tp_cursor entries = tp_cursor_of(dynamic->stored, object->big_endian);
    for (size_t i = 0; i < MAX_NEEDED && tp_cursor_left(&entries); i++) {
        uint64_t tag = tp_cursor_uint(&entries, object->word_size);
        tp_cursor at = tp_cursor_at(names->stored, tp_cursor_uint(&entries, object->word_size), false);
        tp_str name = tag == DT_NEEDED ? tp_cursor_string(&at) : TP_STR("");
        if (name.size)
            add_places_of_library(search, name);
    }
    return tp_paths_finish(&search->needed);
}

// *object stays NULL for a file that is missing or is no object.
static tp_error *open_candidate(const tp_context *context, const char *path, tp_object **object)
{
    TP_TRY(tp_check_cancelled(context));
    return tp_file_is_object(path) ? tp_error_keep_fatal(tp_object_open(context, path, NULL, object)) : NULL;
}

// Follows the libraries that the binary needs, and those that they need.
static tp_error *name_needed_regions(file_search *search, const tp_object *binary)
{
    TP_TRY(add_needed_libraries(search, binary));
    for (size_t i = 0; i < tp_paths_count(&search->needed); i++) {
        const char *path = tp_paths_get(&search->needed, i);
        TP_AUTO_OBJECT *library = NULL;
        uint32_t first = TP_NONE;
        TP_TRY(open_candidate(search->source->context, path, &library));
        if (library && !library->debug_only)
            TP_TRY(name_regions_of(search, library, path, &first));
        if (first != TP_NONE)
            TP_TRY(add_needed_libraries(search, library));
    }
    return NULL;
}

static tp_error *list_candidates(const file_search *search, tp_paths *candidates)
{
    for (const char *const *folder = tp_binaries_search_path(search->source->binaries); *folder; folder++)
        tp_paths_add_contents(candidates, *folder, ".");
    if (search->binary_folder)
        tp_paths_add_contents(candidates, search->binary_folder, ".");
    if (search->source->folder)
        tp_paths_add_contents(candidates, search->source->folder, ".");
    return tp_paths_finish(candidates);
}

// Records the file's path under its build id, if that is still wanted. A debug file is left to the usual search.
static tp_error *try_candidate(const char *path, tp_builder *into, tp_map *paths, size_t *missing)
{
    TP_AUTO_OBJECT *object = NULL;
    TP_TRY(open_candidate(into->context, path, &object));
    if (!object)
        return NULL;
    tp_string_id build_id = tp_strings_find(&into->profile->strings, tp_str_of(object->build_id)), name;
    if (object->debug_only || tp_map_get(paths, build_id) != 0)
        return NULL;
    TP_TRY(tp_builder_string(into, tp_str_of(path), &name));
    TP_TRY_ALLOC(tp_map_put(paths, build_id, name));
    --*missing;
    return NULL;
}

static tp_error *name_other_regions(const file_search *search)
{
    tp_profile *profile = search->into->profile;
    TP_AUTO_FREE tp_map paths = {0}; // by build id; 0 while wanted
    for (size_t i = 0; i < profile->locations.count; i++) {
        uint32_t region = profile->locations.items[i].origin.region;
        if (region != TP_NONE && profile->regions.items[region].build_id && !profile->regions.items[region].path)
            TP_TRY_ALLOC(tp_map_put(&paths, profile->regions.items[region].build_id, 0));
    }
    size_t missing = paths.count;
    TP_AUTO_PATHS candidates = {0};
    if (missing)
        TP_TRY(list_candidates(search, &candidates));
    for (size_t i = 0; i < tp_paths_count(&candidates) && missing; i++)
        TP_TRY(try_candidate(tp_paths_get(&candidates, i), search->into, &paths, &missing));
    for (size_t i = 0; i < profile->regions.count; i++) {
        tp_region *region = &profile->regions.items[i];
        if (!region->path && tp_map_get(&paths, region->build_id) != TP_NONE)
            region->path = tp_map_get(&paths, region->build_id);
    }
    return NULL;
}

static tp_error *name_regions_from_binary(file_search *search, const tp_binary *binary, uint32_t *main_region)
{
    uint32_t first;
    TP_TRY_ALLOC(search->binary_folder = tp_arena_string(&search->arena, tp_path_folder(tp_str_of(binary->path))));
    TP_TRY(name_regions_of(search, binary->object, binary->path, &first));
    // With build ids, symbolizing tells of a mismatch. Without them it would take any binary of the right size.
    if (first == TP_NONE && tp_memprof_of(search->into->profile)->version < 3 &&
        !tp_binaries_trust_all(search->source->binaries))
        return tp_error_new(TP_ERR_NOT_FOUND,
                            "%s matches none of its segments, which have no build ids and are matched by address, size "
                            "and calls; use the build that ran",
                            binary->path);
    *main_region = first == TP_NONE ? 0 : first;
    return name_needed_regions(search, binary->object);
}

tp_error *tp_memprof_find_files(const tp_read_context *source, tp_builder *into, uint32_t *main_region)
{
    const tp_binary *binary = NULL;
    *main_region = 0;
    if (!source->binaries)
        return NULL;
    // Symbolizing reports a binary that cannot be read.
    if (source->binary)
        TP_TRY(tp_error_keep_fatal(tp_binaries_open(source->binaries, source->context, source->binary, NULL, &binary)));
    TP_CLEANUP(file_search_free) file_search search = {source, into, .evidence.profile = into->profile};
    if (binary)
        TP_TRY(name_regions_from_binary(&search, binary, main_region));
    return name_other_regions(&search);
}
