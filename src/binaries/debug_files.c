// SPDX-License-Identifier: Apache-2.0
// debug_files.c - finds and checks the files that hold a binary's debug information.
#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "base/path.h"
#include "binaries/archive.h"
#include "binaries/build_id.h"
#include "binaries/cache.h"

typedef struct {
    tp_binaries *cache;
    const tp_context *context;
    const tp_object *object;
    const char *name, *recorded_path;
    const tp_object *known_debug_file;
    char real_path[PATH_MAX];
    tp_paths homes;   // the binary's folder, as named and with links resolved
    tp_paths folders; // those, then the search path, the folders of the profiles, and the folders for debug files
    tp_arena arena;
    TP_VEC(tp_attempt) attempts;
    tp_debug_files files;
} search;

static void free_search(search *s)
{
    tp_paths_free(&s->homes);
    tp_paths_free(&s->folders);
    tp_arena_release(&s->arena);
    tp_vec_free(&s->attempts);
}

// A path that cannot be resolved becomes empty.
static tp_error *resolve_links(const char *path, char resolved[PATH_MAX])
{
    if (realpath(path, resolved))
        return NULL;
    resolved[0] = '\0';
    return errno == ENOMEM ? tp_error_nomem() : NULL;
}

static tp_error *list_folders(search *s)
{
    TP_TRY(resolve_links(s->object->path, s->real_path));
    if (s->real_path[0]) {
        tp_paths_add_as_is(&s->homes, tp_path_folder(tp_str_of(s->object->path)));
        tp_paths_add_as_is(&s->homes, tp_path_folder(tp_str_of(s->real_path)));
    }
    TP_TRY(tp_paths_finish(&s->homes));
    for (size_t i = 0; i < tp_paths_count(&s->homes); i++)
        tp_paths_add_as_is(&s->folders, tp_str_of(tp_paths_get(&s->homes, i)));
    for (const char *const *folder = s->cache->search_path; *folder; folder++)
        tp_paths_add_as_is(&s->folders, tp_str_of(*folder));
    TP_TRY(tp_cache_list_folders(s->cache, &s->folders));
    for (const char *const *folder = s->cache->debug_path; *folder; folder++)
        tp_paths_add_as_is(&s->folders, tp_str_of(*folder));
    // A binary in a container has its debug package there too.
    tp_str rest = tp_str_of(s->object->path);
    uint64_t pid;
    if (tp_str_eat(&rest, "/proc/") && tp_str_eat_uint(&rest, 10, &pid) && tp_str_starts_with(rest, "/"))
        tp_paths_add(&s->folders, "/proc/%" PRIu64 "/root" TP_SYSTEM_DEBUG_FOLDER, pid);
    return tp_paths_finish(&s->folders);
}

static void list_linked(const search *s, const char *link, tp_paths *list)
{
    for (size_t i = 0; i < tp_paths_count(&s->folders); i++) {
        tp_paths_add(list, "%s/%s", tp_paths_get(&s->folders, i), link);
        tp_paths_add(list, "%s/.debug/%s", tp_paths_get(&s->folders, i), link);
    }
    const char *places[] = {s->real_path, s->recorded_path};
    for (size_t i = 0; i < TP_COUNT_OF(places); i++) {
        tp_str place = tp_path_folder(tp_str_of(places[i]));
        if (places[i][0] != '/')
            continue;
        for (const char *const *root = s->cache->debug_path; *root; root++)
            tp_paths_add(list, "%s/%.*s/%s", *root, TP_STR_ARGS(place), link);
        for (const char *const *root = s->cache->search_path; *root; root++)
            tp_paths_add(list, "%s" TP_SYSTEM_DEBUG_FOLDER "/%.*s/%s", *root, TP_STR_ARGS(place), link);
    }
}

// Files that no link names can be checked by their build id alone.
static void list_unlinked(const search *s, tp_paths *list)
{
    const char *id = s->object->build_id, *path = *s->recorded_path ? s->recorded_path : s->name;
    for (size_t i = 0; i < tp_paths_count(&s->folders); i++)
        tp_paths_add(list, "%s/%s.debug", tp_paths_get(&s->folders, i), s->name);
    // The library in an APK is stripped, and the build keeps a full copy under the same name.
    for (size_t i = 0; tp_is_member_path(s->object->path) && i < tp_paths_count(&s->folders); i++)
        tp_paths_add(list, "%s/%s", tp_paths_get(&s->folders, i), s->name);
    for (const char *const *folder = s->cache->search_path; *folder; folder++) {
        tp_paths_add_like_pprof(list, *folder, path, id);
        tp_paths_add(list, "%s" TP_SYSTEM_DEBUG_FOLDER "/%s", *folder, path);
    }
    if (*s->cache->perf_cache)
        tp_paths_add_by_id(list, s->cache->perf_cache, id, "/debug");
    if (*path == '/') {
        tp_paths_add(list, TP_SYSTEM_DEBUG_FOLDER "/%s", path); // as packages of kernel modules have them
        tp_paths_add_as_is(list, tp_str_of(path));
    }
}

static void list_dsym_bundles(const search *s, tp_paths *list)
{
    static const char inside[] = "dSYM/Contents/Resources/DWARF";
    for (size_t i = 0; i < tp_paths_count(&s->folders); i++)
        tp_paths_add(list, "%s/%s.%s/%s", tp_paths_get(&s->folders, i), s->name, inside, s->name);
    // The symbols of a program in a bundle lie beside the bundle.
    static const char *const bundles[] = {".app/", ".framework/"};
    tp_str path = tp_str_of(s->real_path);
    for (size_t i = 0; i < TP_COUNT_OF(bundles); i++) {
        size_t at = tp_str_find(path, tp_str_of(bundles[i]));
        if (at < path.size)
            tp_paths_add(list, "%.*s.%s/%s", (int)(at + strlen(bundles[i]) - 1), path.data, inside, s->name);
    }
}

static tp_error *list_separate_files(const search *s, tp_paths *list)
{
    const tp_object *object = s->object;
    for (size_t i = 0; i < tp_paths_count(&s->folders); i++)
        tp_paths_add_by_id(list, tp_paths_get(&s->folders, i), object->build_id, ".debug");
    if (object->debug_link.name)
        list_linked(s, object->debug_link.name, list);
    if (*object->build_id && object->format == TP_OBJECT_MACHO)
        list_dsym_bundles(s, list);
    if (*object->build_id)
        list_unlinked(s, list);
    return tp_paths_finish(list);
}

// Equal build ids settle it: dwz and compression change a debug file's CRC, but not what it says.
static tp_error *check_separate_file(search *s, const tp_object *file, tp_attempt *attempt)
{
    const tp_object *object = s->object;
    if (*object->build_id && (*file->build_id || !object->debug_link.name)) {
        if (strcmp(object->build_id, file->build_id) == 0)
            return NULL;
        attempt->detail = tp_describe_other_id(&s->arena, file->build_id, object->build_id);
    } else {
        uint32_t crc = tp_crc32(file->bytes);
        if (crc == object->debug_link.crc)
            return NULL;
        attempt->detail = tp_arena_printf(&s->arena, "it has CRC %08x, not %08x", crc, object->debug_link.crc);
    }
    attempt->miss = TP_MISS_BUILD_ID;
    TP_TRY_ALLOC(attempt->detail);
    return NULL;
}

// Prelinking moves a binary as a whole, and leaves its build id and its debug file as they were. False if the two
// files' code differs in more than that.
static bool find_shift(const tp_object *binary, const tp_object *debug_file, uint64_t *shift)
{
    static const char *const names[] = {".text", ".init", ".plt", ".fini"};
    bool is_known = false;
    *shift = 0;
    for (size_t i = 0; binary->type != TP_OBJECT_RELOCATABLE && i < TP_COUNT_OF(names); i++) {
        const tp_section *ours = tp_object_section(binary, names[i]), *theirs = tp_object_section(debug_file, names[i]);
        if (!ours || !theirs)
            continue;
        if (is_known ? ours->address - theirs->address != *shift
                     : ours->address != theirs->address && ours->size != theirs->size)
            return false;
        *shift = ours->address - theirs->address;
        is_known = true;
    }
    return true;
}

static bool is_complete(const search *s)
{
    return s->files.separate && tp_object_has_dwarf(s->files.separate);
}

// Takes the first file with DWARF, or failing that the first with a symbol table.
static tp_error *consider(search *s, const tp_opened *opened)
{
    const tp_object *file = opened->binary ? opened->binary->object : NULL;
    if (file == s->object)
        return NULL;
    tp_attempt attempt = {.path = opened->path, .detail = opened->problem};
    if (!file)
        attempt.miss = opened->problem ? TP_MISS_UNREADABLE : TP_MISS_NOT_FOUND;
    else
        TP_TRY(check_separate_file(s, file, &attempt));
    uint64_t shift;
    if (file && !attempt.miss) {
        if (!find_shift(s->object, file, &shift))
            attempt = (tp_attempt){.path = opened->path,
                                   .miss = TP_MISS_BUILD_ID,
                                   .detail = "its sections of code lie otherwise than the binary's"};
        else if (tp_object_has_dwarf(file) || (!s->files.separate && tp_object_section(file, ".symtab")))
            s->files.separate = file;
        else if (file->cut_short)
            attempt = (tp_attempt){.path = opened->path, .miss = TP_MISS_UNREADABLE, .detail = "it is cut short"};
        else
            attempt =
                (tp_attempt){.path = opened->path, .miss = TP_MISS_NO_SYMBOL, .detail = "it has no debug information"};
    }
    TP_TRY_ALLOC(tp_vec_push(&s->attempts, attempt));
    return NULL;
}

static tp_error *find_separate_file(search *s)
{
    uint64_t shift;
    if (s->known_debug_file && find_shift(s->object, s->known_debug_file, &shift))
        s->files.separate = s->known_debug_file;
    if (is_complete(s))
        return NULL;
    TP_AUTO_PATHS list = {0};
    TP_TRY(list_separate_files(s, &list));
    tp_slice_choice slice = {.build_id = s->object->build_id};
    tp_opened opened;
    for (size_t i = 0; i < tp_paths_count(&list) && !is_complete(s); i++) {
        TP_TRY(tp_cache_open(s->cache, s->context, tp_paths_get(&list, i), &slice, &opened));
        TP_TRY(consider(s, &opened));
    }
    if (is_complete(s))
        return NULL;
    TP_TRY(tp_cache_fetch(s->cache, s->context, TP_FETCH_DEBUG_INFO, s->object->build_id, s->object->path, &opened));
    return opened.path ? consider(s, &opened) : NULL;
}

// Without a symbol table, the warning about missing names will say this.
static void warn_of_lost_lines(const search *s)
{
    for (size_t i = 0; i < s->attempts.count && !is_complete(s) && tp_object_section(s->object, ".symtab"); i++) {
        tp_attempt attempt = s->attempts.items[i];
        if (attempt.miss == TP_MISS_UNREADABLE) {
            tp_warn(s->context, "%s: no lines or inlined calls: %s cannot be read (%s)", s->object->path, attempt.path,
                    attempt.detail);
            return;
        }
    }
}

static tp_error *list_supplementary_files(const search *s, const tp_object *owner, tp_paths *list)
{
    const char *link = owner->alt_link.name;
    if (*link == '/') {
        tp_paths_add_as_is(list, tp_str_of(link));
    } else {
        char real_path[PATH_MAX];
        TP_TRY(resolve_links(owner->path, real_path));
        tp_paths_add(list, "%.*s/%s", TP_STR_ARGS(tp_path_folder(tp_str_of(real_path))), link);
        tp_paths_add(list, "%.*s/%s", TP_STR_ARGS(tp_path_folder(tp_str_of(owner->path))), link);
    }
    for (size_t i = 0; i < tp_paths_count(&s->folders); i++) {
        const char *folder = tp_paths_get(&s->folders, i);
        tp_paths_add_by_id(list, folder, tp_str_of(owner->alt_link.build_id).data, ".debug");
        tp_paths_add(list, "%s/%s", folder, link);
        tp_paths_add(list, "%s/%s", folder, tp_path_base(tp_str_of(link)).data);
    }
    return tp_paths_finish(list);
}

static bool is_supplement_of(const tp_object *owner, const tp_opened *opened)
{
    const tp_object *file = opened->binary ? opened->binary->object : NULL;
    const char *wanted = tp_str_of(owner->alt_link.build_id).data;
    if (!file || file == owner)
        return false;
    // A DWARF 5 supplementary file has its id in a .debug_sup section of its own.
    return strcmp(wanted, file->build_id) == 0 || tp_str_is(tp_str_of(file->alt_link.build_id), wanted) ||
           (!*file->build_id && !file->alt_link.build_id && tp_object_section(file, ".debug_sup"));
}

static tp_error *find_supplementary_file(search *s, const tp_object *owner)
{
    TP_AUTO_PATHS list = {0};
    TP_TRY(list_supplementary_files(s, owner, &list));
    tp_opened opened = {0};
    for (size_t i = 0; i < tp_paths_count(&list) && !is_supplement_of(owner, &opened); i++)
        TP_TRY(tp_cache_open(s->cache, s->context, tp_paths_get(&list, i), NULL, &opened));
    const char *id = tp_str_of(owner->alt_link.build_id).data;
    if (!is_supplement_of(owner, &opened))
        TP_TRY(tp_cache_fetch(s->cache, s->context, TP_FETCH_DEBUG_INFO, id, owner->alt_link.name, &opened));
    if (is_supplement_of(owner, &opened))
        s->files.supplementary = opened.binary->object;
    return NULL;
}

// A package needs no check here: each of its units is found by an id that the binary holds.
static tp_error *find_package(search *s, const tp_object *owner)
{
    TP_AUTO_PATHS list = {0};
    tp_str stem = tp_str_of(owner->path), name = tp_str_of(s->name);
    tp_str_eat_suffix(&stem, ".debug");
    tp_str_eat_suffix(&name, ".debug");
    tp_paths_add(&list, "%s.dwp", s->object->path);
    tp_paths_add(&list, "%s.dwp", owner->path);
    tp_paths_add(&list, "%.*s.dwp", TP_STR_ARGS(stem));
    for (size_t i = 0; i < tp_paths_count(&s->folders); i++)
        tp_paths_add(&list, "%s/%.*s.dwp", tp_paths_get(&s->folders, i), TP_STR_ARGS(name));
    TP_TRY(tp_paths_finish(&list));
    for (size_t i = 0; i < tp_paths_count(&list) && !s->files.package; i++) {
        tp_opened opened;
        TP_TRY(tp_cache_open(s->cache, s->context, tp_paths_get(&list, i), NULL, &opened));
        s->files.package = opened.binary ? opened.binary->object : NULL;
    }
    return NULL;
}

static tp_error *search_once(tp_cached_binary *entry, const tp_context *context)
{
    TP_CLEANUP(free_search) search s = {.cache = entry->cache, .context = context, .object = entry->binary.object};
    s.name = tp_path_base(tp_str_of(s.object->path)).data;
    {
        TP_HOLD(&s.cache->lock);
        s.recorded_path = tp_str_of(entry->recorded_path).data;
        s.known_debug_file = entry->known_debug_file;
    }
    TP_TRY(list_folders(&s));
    if (!tp_object_has_dwarf(s.object))
        TP_TRY(find_separate_file(&s));
    warn_of_lost_lines(&s);
    if (s.files.separate)
        find_shift(s.object, s.files.separate, &s.files.shift);
    if (s.files.separate && s.files.separate->debug_only && s.object->type != TP_OBJECT_RELOCATABLE)
        tp_object_set_image(s.files.separate, s.object);
    const tp_object *owner = s.files.separate ? s.files.separate : s.object;
    if (owner->alt_link.name)
        TP_TRY(find_supplementary_file(&s, owner));
    if (tp_object_section(owner, ".debug_addr")) // every split unit has addresses there
        TP_TRY(find_package(&s, owner));

    const tp_attempt *attempts = tp_arena_copy(&s.arena, s.attempts.items, s.attempts.count, sizeof *attempts);
    TP_TRY_ALLOC(attempts);
    entry->debug = (tp_debug_search){.files = s.files, .attempts = attempts, .attempt_count = s.attempts.count};
    TP_HOLD(&s.cache->lock);
    tp_arena_adopt(&s.cache->arena, &s.arena);
    return NULL;
}

tp_error *tp_binary_debug_search(const tp_binary *binary, const tp_context *context, tp_debug_search *out)
{
    tp_cached_binary *entry = (tp_cached_binary *)binary;
    TP_HOLD(&entry->debug_lock);
    if (!entry->searched && binary->object)
        TP_TRY(search_once(entry, context));
    entry->searched = true;
    *out = entry->debug;
    return NULL;
}

tp_error *tp_binary_debug_files(const tp_binary *binary, const tp_context *context, tp_debug_files *out)
{
    tp_debug_search found;
    TP_TRY(tp_binary_debug_search(binary, context, &found));
    *out = found.files;
    return NULL;
}
