// SPDX-License-Identifier: Apache-2.0
// binaries.h - the cache of open binaries, their debug files and the searches for them.
//
// This folder turns a runtime address into a file and an address in that file, or into the reason for having none.
// - A *region* (profile.h) is one entry of a process's memory map. A *binary* is one open file.
// - A *module* (module.h) is the record of the search for the file behind some regions: every path that was tried, the
//   evidence about each, and the verdict. It is made once, when an address first needs it. Regions keep its number
//   through merging, so warnings and -explain tell of the search that really happened.
// - locate.h is the step of loading. It marks the main binary, applies the command line, and places each location.
// - translator.h groups regions by process and file, and has finder.h make each group's module. The finder tries the
//   paths of candidates.c in order. A matching build id settles the matter. Without one, a file must fit the regions
//   (biases.h) and the sampled code (evidence.h), and must not have been replaced since it ran (history.h).
// - biases.h then gives the distance from each runtime address to its address in the file.
// - debug_files.c finds a binary's debug information when the resolver first asks for it.
// A new place to look goes in candidates.c, a new test of a file in evidence.c, and a new way to load one in biases.c.
//
// Every function here is thread-safe. The cache looks at each path once, and all that is borrowed from it lives as
// long as it does.
#pragma once

#include "binaries/miss.h"
#include "object/symbols.h"

typedef struct tp_binaries tp_binaries;

typedef enum { TP_FETCH_EXECUTABLE, TP_FETCH_DEBUG_INFO, TP_FETCH_SOURCE } tp_fetch_kind;

typedef struct {
    tp_fetch_kind kind;
    const char *build_id;
    const char *name; // the source file's path for TP_FETCH_SOURCE; else the binary's, for messages
    // Shared by all requests of one cache. The fetcher sets it when a server does not answer.
    atomic_bool *has_dead_server;
} tp_fetch_request;

// Gets a file from a server. *path is the path of a local copy, from malloc. A file that no server has gives
// TP_ERR_NOT_FOUND.
typedef tp_error *tp_fetch(const tp_context *context, const tp_fetch_request *request, char **path);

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
TP_MUST_USE tp_error *tp_binaries_fetch(tp_binaries *binaries, const tp_context *context, tp_fetch_kind kind,
                                        const char *build_id, const char *source, char **path);

// One build of a program, a library, a kernel or a module. Read-only for its users.
typedef struct {
    uint32_t number; // from 1, as in tp_placement. It depends on the order of threads, so never sort by it.
    const char *path;
    // The file with the code, unless it is debug_only. NULL for a kernel that is known only through kallsyms.
    const tp_object *object;
    const tp_symbols *kallsyms;     // the kernel's symbols, if there is no object
    const char *const *search_path; // the folders that tp_binaries_search_path gives
} tp_binary;

// NULL for 0.
const tp_binary *tp_binaries_get(tp_binaries *binaries, uint32_t number);

// Fails if a file in the cache has been written to since it was opened: its mapped bytes are then of two builds.
// Replacing a file by renaming or deleting it does no harm.
TP_MUST_USE tp_error *tp_binaries_check_unchanged(tp_binaries *binaries);

// Opens a file that the user named. `slice` may be NULL. Errors start with the path.
TP_MUST_USE tp_error *tp_binaries_open(tp_binaries *binaries, const tp_context *context, const char *path,
                                       const tp_slice_choice *slice, const tp_binary **out);

// For a recorder, which holds the very file that a process has mapped at `path`. Takes over `contents` and empties it.
// A region whose `module` is *module is of that file, with no search and no test. A file that is no binary is no error.
TP_MUST_USE tp_error *tp_binaries_adopt(tp_binaries *binaries, const tp_context *context, const char *path,
                                        tp_blob *contents, uint32_t *module);
// A module without a binary, to take the place of an adopted one whose contents have changed since.
TP_MUST_USE tp_error *tp_binaries_add_overwritten(tp_binaries *binaries, const char *path, uint32_t *module);

// Opens the debug file or else the binary that has a build id: from the .build-id trees for debug files, or a server.
TP_MUST_USE tp_error *tp_binaries_open_by_id(tp_binaries *binaries, const tp_context *context, const char *build_id,
                                             const tp_binary **out);

// Where a binary's debug information lies. A member is NULL if there is no such file.
typedef struct {
    const tp_object *separate;      // by build id, debug link, .dSYM or debuginfod; only if the binary has no DWARF
    const tp_object *supplementary; // dwz's shared file
    const tp_object *package;       // the .dwp
    // An address in the binary less the same code's address in `separate`. It is not 0 if the binary was prelinked.
    uint64_t shift;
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
    const tp_attempt *attempts; // the paths tried for the separate file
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
