// SPDX-License-Identifier: Apache-2.0
// binaries.h - the cache of open binaries and their debug files. Every function is thread-safe.
// All that is borrowed from the cache lives as long as it does. It looks at each path once.
#pragma once

#include "binaries/miss.h"
#include "object/symbols.h"

typedef struct tp_binaries tp_binaries;

typedef enum { TP_FETCH_EXECUTABLE, TP_FETCH_DEBUG_INFO, TP_FETCH_SOURCE } tp_fetch_kind;

// Gets a file from a server. *path is a local copy's, from malloc. `source` is for TP_FETCH_SOURCE, else NULL.
// A file that no server has gives TP_ERR_NOT_FOUND.
typedef tp_error *tp_fetch(const tp_context *context, tp_fetch_kind kind, const char *build_id, const char *source,
                           char **path);

// Strings are copied, and may be NULL or empty. The cache reads no environment variable.
typedef struct {
    const char *search_path; // folders joined by colons: PPROF_BINARY_PATH, or else $HOME/pprof/binaries
    const char *debug_path;  // more folders, for debug files only; /usr/lib/debug always follows them
    const char *perf_cache;  // perf's build-id cache: $PERF_BUILDID_DIR, or else $HOME/.debug
    const char *kallsyms;    // -kallsyms
    bool trust_binary;       // -trust_binary
    tp_fetch *fetch;         // tp_debuginfod_fetcher(), or NULL
} tp_binaries_options;

// `options` may be NULL. A kallsyms file that cannot be read is an error.
TP_MUST_USE tp_error *tp_binaries_new(const tp_context *context, const tp_binaries_options *options, tp_binaries **out);
void tp_binaries_free(tp_binaries *binaries); // accepts NULL

// The folders of the search path that exist, ended by NULL.
const char *const *tp_binaries_search_path(const tp_binaries *binaries);

// Whether -trust_binary was given.
bool tp_binaries_trust_all(const tp_binaries *binaries);

// Calls the options' fetch; without one, the result is TP_ERR_NOT_FOUND.
TP_MUST_USE tp_error *tp_binaries_fetch(const tp_binaries *binaries, const tp_context *context, tp_fetch_kind kind,
                                        const char *build_id, const char *source, char **path);

// One build of a program, a library, a kernel or a module. Read-only for its users.
typedef struct {
    uint32_t number; // from 1, as in tp_placement. It depends on the order of threads, so never sort by it.
    const char *path;
    // Has the code, unless debug_only. NULL for a kernel that is known only through kallsyms.
    const tp_object *object;
    const tp_symbols *kallsyms;     // if there is no object
    const char *const *search_path; // as tp_binaries_search_path gives it
} tp_binary;

// NULL for 0.
const tp_binary *tp_binaries_get(tp_binaries *binaries, uint32_t number);

// Opens a file that the user named. `slice` may be NULL. Errors start with the path.
TP_MUST_USE tp_error *tp_binaries_open(tp_binaries *binaries, const tp_context *context, const char *path,
                                       const tp_slice_choice *slice, const tp_binary **out);

// Opens the debug file or else the binary that has a build id: from the .build-id trees for debug files, or a server.
TP_MUST_USE tp_error *tp_binaries_open_by_id(tp_binaries *binaries, const tp_context *context, const char *build_id,
                                             const tp_binary **out);

// Where a binary's debug information lies. A member is NULL if there is no such file.
typedef struct {
    const tp_object *separate;      // by build id, debug link, .dSYM or debuginfod; only if the binary has no DWARF
    const tp_object *supplementary; // dwz's shared file
    const tp_object *package;       // the .dwp
} tp_debug_files;

// Searches on the first call, and checks build ids and the debug link's CRC. Finding nothing is no error.
TP_MUST_USE tp_error *tp_binary_debug_files(const tp_binary *binary, const tp_context *context, tp_debug_files *out);

// One path that was looked at.
typedef struct {
    const char *path;
    tp_miss miss;       // why it was passed over; TP_MISS_NONE for a file that was taken
    const char *detail; // the evidence, or NULL
} tp_attempt;

typedef struct {
    tp_debug_files files;
    const tp_attempt *attempts; // for the separate file
    size_t attempt_count;
} tp_debug_search;

// The same search, with the paths that it tried.
TP_MUST_USE tp_error *tp_binary_debug_search(const tp_binary *binary, const tp_context *context, tp_debug_search *out);

// A place for what a higher layer builds once for a binary, such as its resolver.
typedef enum { TP_SLOT_RESOLVER, TP_SLOT_COUNT } tp_binary_slot;

typedef struct {
    tp_binary_slot slot;
    tp_error *(*make)(const tp_binary *binary, const tp_context *context, void **out);
    void (*free)(void *made); // called by tp_binaries_free, while the files are still open
} tp_binary_part;

// Makes the part under a lock of its own, unless it is there. A failure is not remembered.
TP_MUST_USE tp_error *tp_binary_get_part(const tp_binary *binary, const tp_context *context, const tp_binary_part *part,
                                         void **out);
