// SPDX-License-Identifier: Apache-2.0
// cache.c - opens each file once, however many paths, profiles and threads lead to it.
#include "binaries/cache.h"

#include "base/texts.h"
#include "binaries/archive.h"
#include "binaries/build_id.h"

// A file as it was just read, before the cache owns it.
typedef struct {
    const char *path;
    tp_object *object;
    tp_symbols *kallsyms;
    tp_error *problem;
} reading;

static void free_reading(reading *read)
{
    tp_object_close(read->object);
    tp_symbols_free(read->kallsyms);
    tp_error_free(read->problem);
}

static bool is_same_file(const tp_object *a, const tp_object *b)
{
    return a->identity.inode && memcmp(&a->identity, &b->identity, sizeof a->identity) == 0 &&
           a->machine == b->machine && strcmp(a->build_id, b->build_id) == 0;
}

static tp_error *add_binary(tp_binaries *cache, reading *read, const char *path, const tp_binary **out)
{
    uint64_t hash = read->object ? tp_hash_mix(0, read->object->identity.inode) : 0;
    tp_probe probe = tp_index_probe(&cache->by_identity, hash);
    for (uint32_t at; read->object && (at = tp_probe_next(&probe)) != TP_NONE;) {
        const tp_binary *known = &cache->binaries.items[at]->binary;
        if (known->object && is_same_file(known->object, read->object)) {
            *out = known;
            return NULL;
        }
    }
    uint32_t index = (uint32_t)cache->binaries.count;
    tp_cached_binary *entry = TP_NEW(&cache->arena, tp_cached_binary, 1);
    TP_TRY_ALLOC(entry && tp_vec_reserve(&cache->binaries, 1) && tp_index_add(&cache->by_identity, hash, index));
    entry->binary = (tp_binary){.number = index + 1,
                                .path = path,
                                .object = read->object,
                                .kallsyms = read->kallsyms,
                                .search_path = cache->search_path};
    entry->cache = cache;
    pthread_mutex_init(&entry->debug_lock, NULL);
    for (size_t slot = 0; slot < TP_SLOT_COUNT; slot++)
        pthread_mutex_init(&entry->parts[slot].lock, NULL);
    cache->binaries.items[cache->binaries.count++] = entry;
    read->object = NULL;
    read->kallsyms = NULL;
    *out = &entry->binary;
    return NULL;
}

static bool find_locked(const tp_binaries *cache, tp_str key, tp_opened *out)
{
    tp_string_id id = tp_strings_find(&cache->keys, key);
    if (id != TP_NONE)
        *out = cache->opened.items[id - 1];
    return id != TP_NONE;
}

static tp_error *keep_locked(tp_binaries *cache, reading *read, tp_opened *out)
{
    *out = (tp_opened){.path = tp_arena_string(&cache->arena, tp_str_of(read->path))};
    TP_TRY_ALLOC(out->path);
    if (!read->problem)
        return read->object || read->kallsyms ? add_binary(cache, read, out->path, &out->binary) : NULL;
    tp_str cause = tp_str_of(read->problem->message);
    if (tp_str_eat(&cause, read->path))
        tp_str_eat(&cause, ": ");
    TP_TRY_ALLOC(out->problem = tp_arena_string(&cache->arena, cause));
    return NULL;
}

// Files are read outside the lock, so another thread may have been first.
static tp_error *remember(tp_binaries *cache, tp_str key, reading *read, tp_opened *out)
{
    TP_HOLD(&cache->lock);
    if (find_locked(cache, key, out))
        return NULL;
    tp_opened opened;
    TP_TRY_ALLOC(tp_vec_reserve(&cache->opened, 1));
    TP_TRY(keep_locked(cache, read, &opened));
    tp_string_id id;
    TP_TRY(tp_strings_intern(&cache->keys, key, &id));
    *out = cache->opened.items[cache->opened.count++] = opened;
    return NULL;
}

typedef struct {
    enum { READ_OBJECT, READ_KALLSYMS, READ_MEMORY, READ_FETCHED } how;
    const char *path;
    tp_slice_choice slice;
    tp_bytes image;
    tp_fetch_kind kind;
    const char *name; // of the binary that is fetched
} request;

static tp_error *read_kallsyms(const tp_context *context, const char *path, tp_symbols **out)
{
    TP_AUTO_BLOB text = {0};
    TP_TRY(tp_file_read(context, path, &text));
    TP_TRY(tp_decompress_fully(context, &text));
    return tp_symbols_from_kallsyms(context, tp_bytes_as_str(text.bytes), out);
}

static tp_error *read_fetched(tp_binaries *cache, const tp_context *context, const request *wanted, tp_object **out)
{
    TP_AUTO_FREE char *copy = NULL;
    tp_error *error = tp_binaries_fetch(cache, context, wanted->kind, wanted->slice.build_id, wanted->name, &copy);
    if (error && error->kind == TP_ERR_NOT_FOUND) {
        tp_error_free(error);
        return NULL;
    }
    return error ? error : tp_object_open(context, copy, &wanted->slice, out);
}

// Reads nothing, without an error, if there is no such file.
static tp_error *read_file(tp_binaries *cache, const tp_context *context, const request *wanted, reading *out)
{
    tp_blob image = {.bytes = wanted->image};
    switch (wanted->how) {
    case READ_KALLSYMS:
        return read_kallsyms(context, wanted->path, &out->kallsyms);
    case READ_MEMORY:
        return tp_object_open_blob(context, wanted->path, &image, NULL, &out->object);
    case READ_FETCHED:
        return read_fetched(cache, context, wanted, &out->object);
    default:
        if (!tp_file_is_regular(wanted->path))
            return tp_archive_open_member(context, wanted->path, &out->object);
        return tp_object_open(context, wanted->path, &wanted->slice, &out->object);
    }
}

static tp_error *open_once(tp_binaries *cache, const tp_context *context, const request *wanted, tp_opened *out)
{
    TP_AUTO_BUFFER key = {0};
    const char *parts[] = {wanted->path, wanted->slice.build_id, wanted->slice.arch};
    tp_put_char(&key, (char)wanted->how);
    for (size_t i = 0; i < TP_COUNT_OF(parts); i++) {
        tp_puts(&key, parts[i]);
        tp_put_char(&key, '\0');
    }
    TP_TRY(tp_buffer_finish(&key));
    {
        TP_HOLD(&cache->lock);
        if (find_locked(cache, tp_buffer_str(&key), out))
            return NULL;
    }
    TP_CLEANUP(free_reading) reading read = {.path = wanted->path};
    tp_error *problem = read_file(cache, context, wanted, &read);
    if (tp_error_is_fatal(problem))
        return problem;
    read.problem = problem;
    if (read.object)
        read.path = read.object->path;
    return remember(cache, tp_buffer_str(&key), &read, out);
}

tp_error *tp_cache_open(tp_binaries *cache, const tp_context *context, const char *path, const tp_slice_choice *slice,
                        tp_opened *out)
{
    request wanted = {.how = READ_OBJECT, .path = path, .slice = slice ? *slice : (tp_slice_choice){0}};
    return open_once(cache, context, &wanted, out);
}

tp_error *tp_cache_open_kallsyms(tp_binaries *cache, const tp_context *context, const char *path, tp_opened *out)
{
    return open_once(cache, context, &(request){.how = READ_KALLSYMS, .path = path}, out);
}

tp_error *tp_cache_open_memory(tp_binaries *cache, const tp_context *context, const char *name, tp_bytes image,
                               tp_opened *out)
{
    return open_once(cache, context, &(request){.how = READ_MEMORY, .path = name, .image = image}, out);
}

tp_error *tp_cache_open_blob(tp_binaries *cache, const tp_context *context, const char *name, tp_blob *blob,
                             tp_opened *out)
{
    TP_CLEANUP(free_reading) reading read = {.path = name};
    tp_error *problem = tp_object_open_blob(context, name, blob, NULL, &read.object);
    if (tp_error_is_fatal(problem))
        return problem;
    read.problem = problem;
    TP_HOLD(&cache->lock);
    return keep_locked(cache, &read, out);
}

tp_error *tp_cache_fetch(tp_binaries *cache, const tp_context *context, tp_fetch_kind kind, const char *build_id,
                         const char *name, tp_opened *out)
{
    *out = (tp_opened){0};
    if (!cache->fetch || !tp_build_id_is_hex(build_id))
        return NULL;
    const char *path = kind == TP_FETCH_EXECUTABLE ? "debuginfod (executable)" : "debuginfod (debuginfo)";
    request wanted = {.how = READ_FETCHED, .path = path, .slice.build_id = build_id, .kind = kind, .name = name};
    return open_once(cache, context, &wanted, out);
}

tp_error *tp_cache_note_use(const tp_binary *binary, const char *recorded_path, const tp_object *debug_file)
{
    tp_cached_binary *entry = (tp_cached_binary *)binary;
    TP_HOLD(&entry->cache->lock);
    if (!entry->known_debug_file)
        entry->known_debug_file = debug_file;
    if (!entry->recorded_path)
        entry->recorded_path = tp_arena_string(&entry->cache->arena, tp_str_of(recorded_path));
    TP_TRY_ALLOC(entry->recorded_path);
    return NULL;
}

tp_error *tp_cache_add_folder(tp_binaries *cache, tp_str folder)
{
    TP_HOLD(&cache->lock);
    tp_string_id id;
    return tp_strings_intern(&cache->folders, folder, &id);
}

tp_error *tp_cache_list_folders(tp_binaries *cache, tp_paths *out)
{
    TP_HOLD(&cache->lock);
    TP_AUTO_FREE TP_VEC(tp_str) sorted = {0};
    TP_TRY_ALLOC(tp_vec_append(&sorted, cache->folders.texts.items, cache->folders.texts.count));
    tp_sort_texts(sorted.items, sorted.count);
    for (size_t i = 0; i < sorted.count; i++)
        tp_paths_add_as_is(out, sorted.items[i]);
    return tp_paths_finish(out);
}

tp_error *tp_cache_warn_once(tp_binaries *cache, const tp_context *context, tp_buffer *message)
{
    const char *text = tp_buffer_cstring(message);
    TP_TRY(tp_buffer_finish(message));
    if (!context->strict) {
        TP_HOLD(&cache->lock);
        if (tp_strings_find(&cache->warnings, tp_str_of(text)) != TP_NONE)
            return NULL;
        tp_string_id id;
        TP_TRY(tp_strings_intern(&cache->warnings, tp_str_of(text), &id));
    }
    return tp_warn_or_fail(context, "%s", text);
}
