// SPDX-License-Identifier: Apache-2.0
// search.h - the state of the search for one source file, and its steps. Private to this folder.
#pragma once

#include "base/folders.h"
#include "base/strings.h"
#include "sources/sources.h"

// Folders that exist, most likely first. Their texts live in the finder's arena.
typedef struct {
    bool ready;
    tp_path_vec go_sources;   // GOROOT/src
    tp_path_vec go_modules;   // module caches
    tp_path_vec crates;       // each holds folders named CRATE-VERSION
    tp_path_vec crate_clones; // Cargo's git/checkouts
    tp_path_vec rust_sources; // each holds the folder `library`
} tp_toolchains;

// The files under the roots, sorted by the hash of their names.
typedef struct {
    bool ready;
    bool incomplete; // there were too many files to list them all
    TP_VEC(struct tp_tree_file) files;
} tp_source_tree;

struct tp_sources {
    const tp_context *context;
    tp_binaries *binaries;
    const tp_profile *profile;
    bool confined, only_files, has_base;
    bool has_source_path;
    const char *trim_path;
    const char *search_path; // -source_path, or else the current folder
    tp_path_vec roots;       // -source_path's folders and the working tree, with links resolved
    tp_toolchains toolchains;
    tp_source_tree tree;
    tp_map go_releases; // whether a library is of another release, by the hash of it and its recorded folder

    tp_strings asked;                       // recorded paths
    TP_VEC(const tp_source_file *) answers; // by id in `asked`
    TP_VEC(tp_blob) texts;
    tp_arena arena;
};

// How well a file's path matches the recorded one, and so what else the file must prove.
typedef enum {
    TP_PATH_EXACT,         // the path says that this is the file
    TP_PATH_LIKELY,        // much of the path matches: taken, with a note if it lacks the function
    TP_PATH_NAME_ONLY,     // taken only if it has the function, and enough lines
    TP_PATH_OTHER_VERSION, // perhaps another version: taken only if the function starts where it should
    TP_PATH_UNRELATED,     // taken only for its checksum
} tp_path_match;

typedef struct {
    tp_sources *sources;
    const tp_source_request *request;
    tp_str path; // the recorded one, cleaned
    tp_arena scratch;
    tp_path_vec places; // where the search has been, for the user

    const char *found; // the path of the file that was taken; its contents are `text`
    tp_blob text;
    bool is_verified;
    const char *doubt;   // why `found` may be the wrong file, or NULL
    const char *changed; // the first file that the path led to, but with another checksum
    const char *refusal; // the first reason for passing over a file that is there
    const char *rivals;  // equally good files, which end all guessing
} tp_file_search;

static inline bool tp_search_is_open(const tp_file_search *search)
{
    return !search->found && !search->rivals;
}

// candidates.c. Each does nothing once the search has ended.
TP_MUST_USE tp_error *tp_search_offer(tp_file_search *search, const char *path, tp_path_match match);
TP_MUST_USE tp_error *tp_search_offer_under(tp_file_search *search, const char *folder, tp_str rest,
                                            tp_path_match match);
// Takes the only one that is acceptable, or the first with the right checksum.
TP_MUST_USE tp_error *tp_search_offer_equals(tp_file_search *search, const tp_path_vec *paths, tp_path_match match);
TP_MUST_USE tp_error *tp_search_note_places(tp_file_search *search, const tp_path_vec *places);
// Why a file that is taken may be the wrong one, or NULL.
const char *tp_doubt_about(const tp_source_request *request, tp_str text, tp_path_match match);
// Reads a regular file of a source's size, without asking where it lies.
TP_MUST_USE tp_error *tp_source_read(const char *path, tp_blob *out);

// go_versions.c. Both say no if the finder has no profile.
// Whether any function that the profile has in the wanted file does not start at its line in `text`.
bool tp_has_moved_go_function(const tp_file_search *search, tp_str text);
// Whether the file lies in Go's library, and that is of another release than the profile's.
TP_MUST_USE tp_error *tp_is_in_other_go_release(tp_file_search *search, const char *path, bool *is_other);

// toolchains.c
TP_MUST_USE tp_error *tp_toolchains_find(tp_sources *sources);
void tp_toolchains_free(tp_toolchains *toolchains);
// Adds the folder with its links resolved, unless it is missing or there already.
TP_MUST_USE tp_error *tp_add_folder(tp_arena *arena, tp_path_vec *folders, const char *path);

// packages.c
// The component that names a dependency or a standard library, such as "yaml.v3@v3.0.1"; empty if there is none.
tp_str tp_package_component(tp_str path);
// Without the "@v1.2.3" of a Go module or the "-1.2.3" of a crate.
tp_str tp_without_version(tp_str component);
TP_MUST_USE tp_error *tp_search_packages(tp_file_search *search);
TP_MUST_USE tp_error *tp_search_go_library(tp_file_search *search);

// tree.c
TP_MUST_USE tp_error *tp_search_by_checksum(tp_file_search *search);
// Takes only matches that go beyond the file's own name, and leaves the rest to the next.
TP_MUST_USE tp_error *tp_search_by_suffix(tp_file_search *search);
TP_MUST_USE tp_error *tp_search_by_name(tp_file_search *search);
void tp_source_tree_free(tp_source_tree *tree);
