// SPDX-License-Identifier: Apache-2.0
// files.c - finds the files of a MemProf profile's segments: the named binary, then others by build id.
#include "formats/memprof/files.h"

#include "binaries/binaries.h"
#include "binaries/paths.h"

// Without build ids, a library may have a segment of the same shape: the first match in a process settles the bias.
static tp_error *name_binary_regions(const tp_binary *binary, tp_builder *into, uint32_t *main_region)
{
    const tp_region *settled = NULL;
    for (uint32_t i = 0; i < into->profile->regions.count; i++) {
        tp_region *region = &into->profile->regions.items[i];
        uint64_t bias;
        if (!tp_memprof_match(into->profile, i, binary->object, &bias) ||
            (!region->build_id && settled && settled->space == region->space && settled->bias != bias))
            continue;
        TP_TRY(tp_builder_string(into, tp_str_of(binary->path), &region->path));
        region->bias = bias;
        region->has_bias = true;
        if (!settled)
            *main_region = i;
        settled = region;
    }
    return NULL;
}

// The libraries that the object needs, in the system's folders for the CPUs that MemProf supports.
static void add_needed_libraries(tp_paths *candidates, const tp_object *object)
{
    static const char *const folders[] = {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64",
                                          "/usr/lib", "/usr/local/lib"};
    enum { MAX_NEEDED = 1024 };
    const tp_section *dynamic = tp_object_section(object, ".dynamic"), *names = tp_object_section(object, ".dynstr");
    if (!dynamic || !names)
        return;
    tp_cursor entries = tp_cursor_of(dynamic->stored, object->big_endian);
    for (size_t i = 0; i < MAX_NEEDED && tp_cursor_left(&entries); i++) {
        uint64_t tag = tp_cursor_uint(&entries, object->word_size);
        tp_cursor at = tp_cursor_at(names->stored, tp_cursor_uint(&entries, object->word_size), false);
        tp_str name = tag == DT_NEEDED ? tp_cursor_string(&at) : TP_STR("");
        for (size_t j = 0; j < TP_COUNT_OF(folders) && name.size; j++)
            tp_paths_add(candidates, "%s/%.*s", folders[j], TP_STR_ARGS(name));
    }
}

static tp_error *list_candidates(const tp_read_context *source, const tp_binary *binary, tp_paths *candidates)
{
    for (const char *const *folder = tp_binaries_search_path(source->binaries); *folder; folder++)
        tp_paths_add_contents(candidates, *folder, ".");
    if (binary) {
        add_needed_libraries(candidates, binary->object);
        tp_str folder = tp_path_folder(tp_str_of(binary->path));
        TP_AUTO_FREE char *copy = strndup(folder.data, folder.size);
        TP_TRY_ALLOC(copy);
        tp_paths_add_contents(candidates, copy, ".");
    }
    if (source->folder)
        tp_paths_add_contents(candidates, source->folder, ".");
    return tp_paths_finish(candidates);
}

// Records the file's path under its build id, if that is still wanted. A debug file is left to the usual search.
static tp_error *try_candidate(const char *path, tp_builder *into, tp_map *paths, size_t *missing)
{
    TP_AUTO_OBJECT *object = NULL;
    if (!tp_file_is_object(path))
        return NULL;
    tp_error *error = tp_object_open(into->context, path, NULL, &object);
    if (error)
        return tp_error_keep_fatal(error);
    tp_string_id build_id = tp_strings_find(&into->profile->strings, tp_str_of(object->build_id)), name;
    if (object->debug_only || tp_map_get(paths, build_id) != 0)
        return NULL;
    TP_TRY(tp_builder_string(into, tp_str_of(path), &name));
    TP_TRY_ALLOC(tp_map_put(paths, build_id, name));
    --*missing;
    return NULL;
}

static tp_error *name_other_regions(const tp_read_context *source, const tp_binary *binary, tp_builder *into)
{
    tp_profile *profile = into->profile;
    TP_AUTO_FREE tp_map paths = {0}; // by build id; 0 while wanted
    for (size_t i = 0; i < profile->locations.count; i++) {
        uint32_t region = profile->locations.items[i].origin.region;
        if (region != TP_NONE && profile->regions.items[region].build_id && !profile->regions.items[region].path)
            TP_TRY_ALLOC(tp_map_put(&paths, profile->regions.items[region].build_id, 0));
    }
    size_t missing = paths.count;
    TP_AUTO_PATHS candidates = {0};
    if (missing)
        TP_TRY(list_candidates(source, binary, &candidates));
    for (size_t i = 0; i < tp_paths_count(&candidates) && missing; i++) {
        TP_TRY(tp_check_cancelled(source->context));
        TP_TRY(try_candidate(tp_paths_get(&candidates, i), into, &paths, &missing));
    }
    for (size_t i = 0; i < profile->regions.count; i++) {
        tp_region *region = &profile->regions.items[i];
        if (!region->path && tp_map_get(&paths, region->build_id) != TP_NONE)
            region->path = tp_map_get(&paths, region->build_id);
    }
    return NULL;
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
    if (binary)
        TP_TRY(name_binary_regions(binary, into, main_region));
    return name_other_regions(source, binary, into);
}
