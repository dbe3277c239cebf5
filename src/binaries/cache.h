// SPDX-License-Identifier: Apache-2.0
// cache.h - the inside of tp_binaries, for this folder alone.
#pragma once

#include <pthread.h>

#include "binaries/bundle.h"
#include "binaries/module.h"
#include "binaries/paths.h"

#define TP_SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

typedef struct {
    tp_binary binary; // first, so that a tp_binary leads back here
    tp_binaries *cache;
    // Under the cache's lock: a debug file that was met while looking for this one, and its path in a profile.
    const tp_object *known_debug_file;
    const char *recorded_path;

    pthread_mutex_t debug_lock;
    bool searched;
    tp_debug_search debug;

    struct {
        pthread_mutex_t lock;
        void *made;
        void (*free)(void *made);
    } parts[TP_SLOT_COUNT];
} tp_cached_binary;

// What lies at a path, as it was when first looked at.
typedef struct {
    const char *path;
    const tp_binary *binary; // or NULL
    const char *problem;     // why a file that is there cannot be used, or NULL
} tp_opened;

struct tp_binaries {
    const char *const *search_path, *const *debug_path;
    const char *perf_cache;
    tp_opened kallsyms; // of -kallsyms
    bool trust_binary;
    tp_fetch *fetch;
    atomic_bool has_dead_server;

    pthread_mutex_t lock; // guards all below
    tp_arena arena;
    tp_strings keys;
    TP_VEC(tp_opened) opened;            // by key - 1
    TP_VEC(tp_cached_binary *) binaries; // by number - 1
    tp_index by_identity;
    TP_VEC(const tp_module *) modules; // by number - 1
    tp_strings module_keys;            // the same numbers, by all that a module holds
    tp_strings texts;                  // of modules
    tp_strings folders;                // of the binaries that were named, and of the profiles
    tp_strings warnings;
    TP_VEC(const tp_bundle_site *) sites; // by number - 1
};

// These fail only fatally. A path may be that of a member of an archive: see archive.h.
TP_MUST_USE tp_error *tp_cache_open(tp_binaries *cache, const tp_context *context, const char *path,
                                    const tp_slice_choice *slice, tp_opened *out);
TP_MUST_USE tp_error *tp_cache_open_kallsyms(tp_binaries *cache, const tp_context *context, const char *path,
                                             tp_opened *out);
// `image` must last as long as the process.
TP_MUST_USE tp_error *tp_cache_open_memory(tp_binaries *cache, const tp_context *context, const char *name,
                                           tp_bytes image, tp_opened *out);
// Takes over the blob. Each call gives a binary of its own.
TP_MUST_USE tp_error *tp_cache_open_blob(tp_binaries *cache, const tp_context *context, const char *name, tp_blob *blob,
                                         tp_opened *out);
// Asks the servers once for each id. `name` is the binary's, for messages. Without servers, out->path is NULL.
TP_MUST_USE tp_error *tp_cache_fetch(tp_binaries *cache, const tp_context *context, tp_fetch_kind kind,
                                     const char *build_id, const char *name, tp_opened *out);

// Copies the module and its texts, unless the cache has an equal one.
TP_MUST_USE tp_error *tp_cache_add_module(tp_binaries *cache, const tp_module *module, uint32_t *number);

// Keeps hints for the search for debug files. `debug_file` may be NULL.
TP_MUST_USE tp_error *tp_cache_note_use(const tp_binary *binary, const char *recorded_path,
                                        const tp_object *debug_file);

TP_MUST_USE tp_error *tp_cache_add_folder(tp_binaries *cache, tp_str folder);
// Adds the folders to a list, in order of name.
TP_MUST_USE tp_error *tp_cache_list_folders(tp_binaries *cache, tp_paths *out);

// Like tp_warn_or_fail, but gives each warning once, however many inputs have its cause.
TP_MUST_USE tp_error *tp_cache_warn_once(tp_binaries *cache, const tp_context *context, tp_buffer *message);

static inline void tp_unlock_held(pthread_mutex_t **lock)
{
    pthread_mutex_unlock(*lock);
}

// Holds a mutex until the end of the scope.
#define TP_HOLD(mutex) \
    TP_CLEANUP(tp_unlock_held) __attribute__((unused)) pthread_mutex_t *held_ = (pthread_mutex_lock(mutex), (mutex))
