// SPDX-License-Identifier: Apache-2.0
// sources.h - finds the source files that a profile names. docs/listings.md has the rules.
// One report owns a finder, so that each sees the files as they are now.
#pragma once

#include "binaries/bundle.h"

enum { TP_LARGEST_SOURCE = 64 << 20 };

typedef struct tp_sources tp_sources;

// The source file to find.
typedef struct {
    const char *recorded; // the path as the profile or the debug information has it
    const char *shown;    // as reports show it, after -trim_path
    // What is known of the contents. Each may be zero, but no string is NULL.
    const char *function;          // a function that the file defines
    int64_t start_line, last_line; // where that function starts, and a line that the file must have
    tp_source_info debug;
    const char *build_id;
    // If the function came from a bundle, so does its file. One that the bundle lacks is looked for only if there is
    // a -source_path, and then as if the finder were confined. May be NULL.
    const tp_bundle *bundle;
} tp_source_request;

typedef struct {
    const char *path; // where the text came from; NULL if there is none
    tp_str text;
    bool is_verified; // the text has the checksum that the compiler recorded
    const tp_str *lines;
    size_t line_count;
    const char *error; // without a text: why, in pprof's words
    const char *note;  // for the user: where the search went, or a doubt about its result. May be NULL.
} tp_source_file;

typedef struct {
    const char *source_path, *trim_path; // the flags of those names; they must outlive the finder
    tp_binaries *binaries;               // fetches sources from debuginfod; may be NULL
    // For a profile that is not trusted: a file is read only if, with links resolved, it lies under the working tree,
    // -source_path or a toolchain's sources, and not in a hidden folder there.
    bool confined;
    // Its functions show whether a Go file is of the right version. May be NULL.
    const tp_profile *profile;
    bool has_base;   // so some of those functions are of an older build, and their lines may differ
    bool only_files; // takes no text from debug information or debuginfod
} tp_source_options;

TP_MUST_USE tp_error *tp_sources_new(const tp_context *context, tp_source_options options, tp_sources **out);
void tp_sources_free(tp_sources *sources); // accepts NULL

// What tells recorded paths apart: Go's debug information has a "./" that its profiles lack.
tp_str tp_source_key(const char *recorded);

// The outcome of an earlier search for the path, or NULL.
const tp_source_file *tp_sources_known(const tp_sources *sources, const char *recorded);

// Searches once for each recorded path. Finding nothing is no error. *out lives as long as the finder.
TP_MUST_USE tp_error *tp_sources_find(tp_sources *sources, const tp_source_request *request,
                                      const tp_source_file **out);

// False if the file, which may be NULL, has no such line.
static inline bool tp_source_line(const tp_source_file *file, int64_t number, tp_str *text)
{
    if (!file || number < 1 || (uint64_t)number > file->line_count)
        return false;
    *text = file->lines[number - 1];
    return true;
}
