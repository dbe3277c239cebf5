// SPDX-License-Identifier: Apache-2.0
// bundle.h - the source files and machine code that travel with a profile, and stand in for all files that it names.
//
// analysis/listing/bundling.c collects a bundle, and formats/proto/bundle.c writes and reads it. A bundle that was read
// lives in the cache of binaries and never changes. Each location of its profile has a *site* there, whose number is in
// the location's origin and so survives merging. Strings are not NULL, unless they say so.
#pragma once

#include "binaries/binaries.h"
#include "object/dwarf/dwarf.h"
#include "profile/profile.h"

// An address that an instruction refers to, with the symbol that holds it.
typedef struct {
    uint64_t address; // first, as the key of a search
    uint64_t symbol_address;
    const char *name;
} tp_excerpt_target;

// The frames of the instructions from an address up to that of the next row.
typedef struct {
    uint64_t address;              // first, as the key of a search
    const tp_source_frame *frames; // innermost first; each has only its names, file, line and start line
    uint32_t frame_count;
} tp_excerpt_row;

// The code of one symbol, with all that a listing needs of the rest of its file. Each array is sorted by address.
typedef struct {
    uint64_t address;
    const char *name; // mangled, or a placeholder
    tp_bytes bytes;
    bool is_thumb;             // at its start
    const tp_code_mark *marks; // past its first byte
    size_t mark_count;
    const tp_excerpt_target *targets; // an address within the excerpt is missing if it goes by the excerpt's name
    size_t target_count;
    const tp_excerpt_row *rows;
    size_t row_count;
} tp_excerpt;

typedef struct {
    tp_object header;     // has only the path, the type and the members that tell the CPU
    const char *identity; // equal for one build: its build id, or else the file's size and checksum
    bool unproven;        // no build id tied the file to the names that came with the profile
} tp_bundled_binary;

typedef struct {
    const tp_bundled_binary *binary;
    const tp_excerpt *excerpts; // that of its own symbol, and then the parts that the compiler split off
    size_t excerpt_count;
    const char *const *aliases;
    size_t alias_count;
} tp_bundled_function;

typedef struct {
    const char *path; // as tp_source_key gives it
    bool has_text;
    bool is_verified; // the text has the checksum that the compiler recorded
    tp_str text;
    const char *read_from; // where the text came from; not saved, and so NULL in a bundle that was read
    const char *remark;    // a doubt about the text, or why there is none; may be empty
} tp_bundled_source;

typedef struct tp_bundle tp_bundle;

typedef struct {
    const tp_bundle *bundle;             // set by tp_binaries_adopt_bundle
    const tp_bundled_function *function; // or NULL
    uint64_t address;                    // in that function's file
    const char *problem;                 // why there is no function; empty for a location without a cost
} tp_bundle_site;

struct tp_bundle {
    tp_bundled_source *sources; // sorted by path
    tp_bundled_binary *binaries;
    tp_bundled_function *functions;
    tp_bundle_site *sites; // one for each location of the profile
    size_t source_count, binary_count, function_count;
};

void tp_bundle_sort_sources(tp_bundle *bundle);
// NULL if the bundle does not know the path.
const tp_bundled_source *tp_bundle_find_source(const tp_bundle *bundle, tp_str path);

// Takes over and empties the arena, in which the bundle lies, and gives the profile's locations their sites. Unless
// `may_search`, the profile's regions get a module that says so, and no file is ever looked for on their behalf.
TP_MUST_USE tp_error *tp_binaries_adopt_bundle(tp_binaries *binaries, tp_arena *arena, tp_bundle *bundle,
                                               bool may_search, tp_profile *profile);

// NULL unless the location came from a bundle. `binaries` may be NULL.
const tp_bundle_site *tp_binaries_site(tp_binaries *binaries, const tp_location *location);
