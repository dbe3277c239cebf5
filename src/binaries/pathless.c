// SPDX-License-Identifier: Apache-2.0
// pathless.c - matches regions without a path to the files near by.
#include "binaries/pathless.h"

#include "base/path.h"
#include "binaries/cache.h"
#include "binaries/dynamic.h"

enum { PAGE = 4096 }; // the runtimes that state no bias exist only for x86-64

typedef struct {
    tp_binaries *cache;
    const tp_context *context;
    tp_profile *profile;
    tp_stack_facts stacks;
    tp_paths folders; // those of the named binary and of the profile
    tp_paths needed;
} guesser;

static void free_guesser(guesser *g)
{
    tp_stack_facts_free(&g->stacks);
    tp_paths_free(&g->folders);
    tp_paths_free(&g->needed);
}

// A region with a bias is a program header, and one without is a line of /proc/self/maps.
static bool is_made_from(const tp_region *region, const tp_segment *segment, uint64_t *bias)
{
    uint64_t size = region->limit - region->start, lead = segment->address % PAGE;
    if (region->has_bias) {
        *bias = region->bias;
        return region->start - *bias == segment->address && size == segment->memory_size;
    }
    *bias = region->start + lead - segment->address;
    return region->offset + lead == segment->offset && size == (lead + segment->file_size + PAGE - 1) / PAGE * PAGE;
}

bool tp_region_is_segment_of(const tp_profile *profile, const tp_region *region, const tp_object *object,
                             uint64_t *bias)
{
    if (region->has_bias && (region->build_id || *object->build_id)) {
        *bias = region->bias;
        return tp_str_is(tp_profile_string(profile, region->build_id), object->build_id);
    }
    for (size_t i = 0; i < object->segment_count; i++)
        if (object->segments[i].executable && is_made_from(region, &object->segments[i], bias) &&
            (object->type != TP_OBJECT_FIXED || *bias == 0))
            return true;
    return false;
}

// Small files often have segments of one place and size, but only in the right one are the frames at calls.
static tp_error *has_calls_at_frames(guesser *g, uint32_t region, const tp_object *object, uint64_t bias, bool *out)
{
    const uint32_t *frames;
    size_t count, misses = 0;
    TP_TRY(tp_locations_in_region(&g->stacks, region, &frames, &count));
    for (size_t i = 0; tp_can_test_calls(object) && !g->cache->trust_binary && i < count; i++)
        misses += !tp_follows_call(object, g->profile->locations.items[frames[i]].origin.address - bias + 1);
    *out = misses <= count / 4;
    return NULL;
}

// Without build ids, a library may have a segment of the same shape: the first match in a process settles the bias.
// *first is the first region that the file was given, or TP_NONE.
static tp_error *give_path(guesser *g, const tp_opened *file, uint32_t *first)
{
    tp_profile *profile = g->profile;
    uint32_t settled_space = TP_NONE;
    uint64_t bias, settled_bias = 0;
    *first = TP_NONE;
    for (uint32_t i = 0; i < profile->regions.count; i++) {
        tp_region *region = &profile->regions.items[i];
        bool fits = !region->path && tp_region_is_segment_of(profile, region, file->binary->object, &bias) &&
                    (region->build_id || settled_space != region->space || settled_bias == bias);
        if (fits && !region->build_id)
            TP_TRY(has_calls_at_frames(g, i, file->binary->object, bias, &fits));
        if (!fits)
            continue;
        TP_TRY(tp_strings_intern(&profile->strings, tp_str_of(file->path), &region->path));
        *first = *first == TP_NONE ? i : *first;
        settled_space = region->space;
        settled_bias = bias;
    }
    return NULL;
}

// The system's folders are those of the CPUs that MemProf supports.
static tp_error *list_needed_libraries(guesser *g, const tp_object *object)
{
    static const char *const system[] = {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64",
                                         "/usr/lib", "/usr/local/lib"};
    TP_AUTO_FREE tp_dynamic_facts dynamic = {0};
    TP_TRY(tp_read_dynamic_facts(object, &dynamic));
    for (size_t at = 0; at < dynamic.needed.count; at++) {
        tp_str path = dynamic.needed.items[at], name = tp_path_base(path);
        for (const char *const *folder = g->cache->search_path; *folder; folder++)
            tp_paths_add(&g->needed, "%s/%.*s", *folder, TP_STR_ARGS(name));
        if (tp_str_starts_with(path, "/"))
            tp_paths_add_as_is(&g->needed, path);
        for (size_t i = 0; i < tp_paths_count(&g->folders); i++)
            tp_paths_add(&g->needed, "%s/%.*s", tp_paths_get(&g->folders, i), TP_STR_ARGS(name));
        for (size_t i = 0; i < TP_COUNT_OF(system); i++)
            tp_paths_add(&g->needed, "%s/%.*s", system[i], TP_STR_ARGS(name));
    }
    return tp_paths_finish(&g->needed);
}

// out->binary stays NULL for a file that is missing or has no code. A debug file is left to the usual search.
static tp_error *open_code(const guesser *g, const char *path, tp_opened *out)
{
    *out = (tp_opened){0};
    TP_TRY(tp_check_cancelled(g->context));
    if (tp_file_is_object(path))
        TP_TRY(tp_cache_open(g->cache, g->context, path, NULL, out));
    if (out->binary && out->binary->object->debug_only)
        out->binary = NULL;
    return NULL;
}

// Follows the libraries that the binary needs, and those that they need.
static tp_error *try_needed_libraries(guesser *g, const tp_object *binary)
{
    TP_TRY(list_needed_libraries(g, binary));
    for (size_t i = 0; i < tp_paths_count(&g->needed); i++) {
        tp_opened library;
        uint32_t first = TP_NONE;
        TP_TRY(open_code(g, tp_paths_get(&g->needed, i), &library));
        if (library.binary)
            TP_TRY(give_path(g, &library, &first));
        if (first != TP_NONE)
            TP_TRY(list_needed_libraries(g, library.binary->object));
    }
    return NULL;
}

static tp_error *list_files_near_by(const guesser *g, tp_paths *out)
{
    for (const char *const *folder = g->cache->search_path; *folder; folder++)
        tp_paths_add_contents(out, *folder, ".");
    for (size_t i = 0; i < tp_paths_count(&g->folders); i++)
        tp_paths_add_contents(out, tp_paths_get(&g->folders, i), ".");
    return tp_paths_finish(out);
}

static tp_error *try_by_build_id(const guesser *g)
{
    tp_profile *profile = g->profile;
    TP_AUTO_FREE tp_map paths = {0}; // by build id; 0 while wanted
    for (size_t i = 0; i < profile->locations.count; i++) {
        uint32_t region = profile->locations.items[i].origin.region;
        if (region != TP_NONE && profile->regions.items[region].build_id && !profile->regions.items[region].path)
            TP_TRY_ALLOC(tp_map_put(&paths, profile->regions.items[region].build_id, 0));
    }
    size_t missing = paths.count;
    TP_AUTO_PATHS candidates = {0};
    if (missing)
        TP_TRY(list_files_near_by(g, &candidates));
    for (size_t i = 0; i < tp_paths_count(&candidates) && missing; i++) {
        tp_opened file;
        TP_TRY(open_code(g, tp_paths_get(&candidates, i), &file));
        tp_string_id path,
            id = file.binary ? tp_strings_find(&profile->strings, tp_str_of(file.binary->object->build_id)) : 0;
        if (tp_map_get(&paths, id) != 0)
            continue;
        TP_TRY(tp_strings_intern(&profile->strings, tp_str_of(file.path), &path));
        TP_TRY_ALLOC(tp_map_put(&paths, id, path));
        missing--;
    }
    for (size_t i = 0; i < profile->regions.count; i++) {
        tp_region *region = &profile->regions.items[i];
        if (!region->path && tp_map_get(&paths, region->build_id) != TP_NONE)
            region->path = tp_map_get(&paths, region->build_id);
    }
    return NULL;
}

tp_error *tp_guess_region_paths(tp_binaries *binaries, const tp_context *context, const tp_search *search,
                                tp_profile *profile, uint32_t *first_named)
{
    TP_CLEANUP(free_guesser)
    guesser g = {.cache = binaries, .context = context, .profile = profile, .stacks.profile = profile};
    tp_opened named = {0};
    if (search->binary)
        TP_TRY(tp_cache_open(binaries, context, search->binary, NULL, &named));
    if (named.binary)
        tp_paths_add_as_is(&g.folders, tp_path_folder(tp_str_of(named.path)));
    tp_paths_add_as_is(&g.folders, tp_str_of(search->folder));
    TP_TRY(tp_paths_finish(&g.folders));
    *first_named = TP_NONE;
    if (named.binary) {
        TP_TRY(give_path(&g, &named, first_named));
        TP_TRY(try_needed_libraries(&g, named.binary->object));
    }
    return try_by_build_id(&g);
}
