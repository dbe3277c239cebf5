// SPDX-License-Identifier: Apache-2.0
// binaries.c - the life of the cache, and what it offers to other folders.
#include <sys/stat.h>

#include "binaries/build_id.h"
#include "binaries/cache.h"

// The folders of a list that exist, and then `last` unless that is NULL.
static tp_error *split_folders(tp_arena *arena, const char *list, const char *last, const char *const **out)
{
    tp_str rest = tp_str_of(list);
    const char **folders = TP_NEW(arena, const char *, rest.size + 3);
    TP_TRY_ALLOC(folders);
    size_t count = 0;
    for (bool more = rest.size > 0; more;) {
        tp_str item;
        more = tp_str_cut(rest, ":", &item, &rest);
        const char *folder = item.size ? tp_arena_string(arena, item) : ".";
        TP_TRY_ALLOC(folder);
        if (tp_file_is_folder(folder))
            folders[count++] = folder;
    }
    folders[count] = last;
    *out = folders;
    return NULL;
}

static tp_error *configure(tp_binaries *cache, const tp_context *context, const tp_binaries_options *options)
{
    cache->trust_binary = options->trust_binary;
    cache->fetch = options->fetch;
    cache->perf_cache = tp_arena_string(&cache->arena, tp_str_of(options->perf_cache));
    TP_TRY_ALLOC(cache->perf_cache);
    TP_TRY(split_folders(&cache->arena, options->search_path, NULL, &cache->search_path));
    TP_TRY(split_folders(&cache->arena, options->debug_path, TP_SYSTEM_DEBUG_FOLDER, &cache->debug_path));
    if (!options->kallsyms || !*options->kallsyms)
        return NULL;
    TP_TRY(tp_cache_open_kallsyms(cache, context, options->kallsyms, &cache->kallsyms));
    if (cache->kallsyms.problem)
        return tp_error_new(TP_ERR_IO, "-kallsyms=%s: %s", options->kallsyms, cache->kallsyms.problem);
    return NULL;
}

tp_error *tp_binaries_new(const tp_context *context, const tp_binaries_options *options, tp_binaries **out)
{
    tp_binaries *cache = calloc(1, sizeof *cache);
    TP_TRY_ALLOC(cache);
    pthread_mutex_init(&cache->lock, NULL);
    tp_error *error = configure(cache, context, options ? options : &(tp_binaries_options){0});
    if (error)
        tp_binaries_free(cache);
    else
        *out = cache;
    return error;
}

void tp_binaries_free(tp_binaries *binaries)
{
    if (!binaries)
        return;
    // A part may borrow from any file, so all parts go first.
    for (size_t i = 0; i < binaries->binaries.count; i++) {
        tp_cached_binary *entry = binaries->binaries.items[i];
        for (size_t slot = 0; slot < TP_SLOT_COUNT; slot++) {
            if (entry->parts[slot].made)
                entry->parts[slot].free(entry->parts[slot].made);
            pthread_mutex_destroy(&entry->parts[slot].lock);
        }
    }
    for (size_t i = 0; i < binaries->binaries.count; i++) {
        tp_cached_binary *entry = binaries->binaries.items[i];
        tp_object_close((tp_object *)entry->binary.object);
        tp_symbols_free((tp_symbols *)entry->binary.kallsyms);
        pthread_mutex_destroy(&entry->debug_lock);
    }
    tp_vec_free(&binaries->binaries);
    tp_vec_free(&binaries->opened);
    tp_vec_free(&binaries->modules);
    tp_vec_free(&binaries->sites);
    tp_strings_free(&binaries->module_keys);
    tp_strings_free(&binaries->texts);
    tp_index_free(&binaries->by_identity);
    tp_strings_free(&binaries->keys);
    tp_strings_free(&binaries->folders);
    tp_strings_free(&binaries->warnings);
    tp_arena_release(&binaries->arena);
    pthread_mutex_destroy(&binaries->lock);
    free(binaries);
}

const char *const *tp_binaries_search_path(const tp_binaries *binaries)
{
    return binaries->search_path;
}

bool tp_binaries_trust_all(const tp_binaries *binaries)
{
    return binaries->trust_binary;
}

tp_error *tp_binaries_fetch(tp_binaries *binaries, const tp_context *context, tp_fetch_kind kind, const char *build_id,
                            const char *source, char **path)
{
    if (!binaries->fetch)
        return tp_error_new(TP_ERR_NOT_FOUND, "DEBUGINFOD_URLS is not set");
    tp_fetch_request request = {
        .kind = kind, .build_id = build_id, .name = source, .has_dead_server = &binaries->has_dead_server};
    return binaries->fetch(context, &request, path);
}

const tp_binary *tp_binaries_get(tp_binaries *binaries, uint32_t number)
{
    TP_HOLD(&binaries->lock);
    return number && number <= binaries->binaries.count ? &binaries->binaries.items[number - 1]->binary : NULL;
}

tp_error *tp_binaries_check_unchanged(tp_binaries *binaries)
{
    TP_HOLD(&binaries->lock);
    for (size_t i = 0; i < binaries->binaries.count; i++) {
        const tp_object *object = binaries->binaries.items[i]->binary.object;
        struct stat status;
        if (!object || !object->identity.inode || stat(object->path, &status))
            continue;
        tp_file_identity then = object->identity, now = tp_file_identity_of(&status);
        if (now.device == then.device && now.inode == then.inode && memcmp(&now, &then, sizeof now) != 0)
            return tp_error_new(TP_ERR_IO, "%s: the file was overwritten while it was in use; start trueprof again",
                                object->path);
    }
    return NULL;
}

tp_error *tp_binaries_open(tp_binaries *binaries, const tp_context *context, const char *path,
                           const tp_slice_choice *slice, const tp_binary **out)
{
    tp_opened opened;
    TP_TRY(tp_cache_open(binaries, context, path, slice, &opened));
    if (opened.binary) {
        *out = opened.binary;
        return NULL;
    }
    // The cache keeps only a failure's text. The caller also needs its kind, and the system's word on a missing file.
    TP_AUTO_OBJECT *object = NULL;
    TP_TRY(tp_object_open(context, path, slice, &object));
    return tp_error_new(TP_ERR_IO, "%s: the file has changed since it was first looked at", path);
}

tp_error *tp_binaries_adopt(tp_binaries *binaries, const tp_context *context, const char *path, tp_blob *contents,
                            uint32_t *module)
{
    tp_opened opened;
    TP_TRY(tp_cache_open_blob(binaries, context, path, contents, &opened));
    tp_attempt attempt = {.path = opened.path, .miss = TP_MISS_UNREADABLE, .detail = opened.problem};
    tp_module adopted = {.kind = TP_MEMORY_FILE, .attempts = &attempt, .attempt_count = 1};
    if (opened.binary) {
        attempt = (tp_attempt){.path = opened.path, .detail = "taken from the process when it was mapped"};
        adopted.binary = opened.binary;
        adopted.path = opened.path;
        adopted.is_from_process = true;
        TP_TRY(tp_cache_note_use(opened.binary, path, NULL));
    } else {
        adopted.failure = attempt;
    }
    return tp_cache_add_module(binaries, &adopted, module);
}

tp_error *tp_binaries_add_overwritten(tp_binaries *binaries, const char *path, uint32_t *module)
{
    tp_attempt attempt = {.path = path, .miss = TP_MISS_REPLACED, .detail = "it was overwritten during the recording"};
    tp_module lost = {.kind = TP_MEMORY_FILE, .attempts = &attempt, .attempt_count = 1, .failure = attempt};
    return tp_cache_add_module(binaries, &lost, module);
}

static bool has_build_id(const tp_opened *opened, const char *build_id)
{
    return opened->binary && tp_build_id_matches(build_id, opened->binary->object->build_id);
}

tp_error *tp_binaries_open_by_id(tp_binaries *binaries, const tp_context *context, const char *build_id,
                                 const tp_binary **out)
{
    TP_AUTO_BUFFER lower_case = {0};
    for (const char *digit = build_id; *digit; digit++)
        tp_put_char(&lower_case, (char)(*digit | 0x20));
    const char *id = tp_buffer_cstring(&lower_case);
    TP_TRY(tp_buffer_finish(&lower_case));
    TP_AUTO_PATHS list = {0};
    for (const char *const *folder = binaries->debug_path; *folder; folder++) {
        tp_paths_add_by_id(&list, *folder, id, ".debug");
        tp_paths_add_by_id(&list, *folder, id, "");
    }
    TP_TRY(tp_paths_finish(&list));
    tp_opened opened = {0};
    for (size_t i = 0; i < tp_paths_count(&list) && !has_build_id(&opened, id); i++)
        TP_TRY(tp_cache_open(binaries, context, tp_paths_get(&list, i), &(tp_slice_choice){id}, &opened));
    if (!has_build_id(&opened, id))
        TP_TRY(tp_cache_fetch(binaries, context, TP_FETCH_DEBUG_INFO, id, id, &opened));
    if (!has_build_id(&opened, id))
        return tp_error_new(TP_ERR_NOT_FOUND, "no file with the build id %s was found", build_id);
    *out = opened.binary;
    return NULL;
}

tp_error *tp_binary_get_part(const tp_binary *binary, const tp_context *context, const tp_binary_part *part, void **out)
{
    tp_cached_binary *entry = (tp_cached_binary *)binary;
    TP_HOLD(&entry->parts[part->slot].lock);
    if (!entry->parts[part->slot].made) {
        void *made = NULL;
        TP_TRY(part->make(binary, context, &made));
        entry->parts[part->slot].made = made;
        entry->parts[part->slot].free = part->free;
    }
    *out = entry->parts[part->slot].made;
    return NULL;
}
