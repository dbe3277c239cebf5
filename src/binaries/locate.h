// SPDX-License-Identifier: Apache-2.0
// locate.h - the step of loading that settles which binaries one source is of.
#pragma once

#include "binaries/binaries.h"
#include "profile/profile.h"

typedef enum {
    TP_TRANSLATE_NOTHING, // -symbolize=none or remote
    TP_TRANSLATE_UNNAMED, // locations whose mapping is not marked as symbolized
    TP_TRANSLATE_ALL,     // force
} tp_translate_scope;

// Strings may be NULL or empty.
typedef struct {
    const char *binary;   // named on the command line
    const char *build_id; // -buildid
    const char *folder;   // of the profile
    tp_translate_scope translate;
} tp_locate_options;

// Call it once for each source, before merging; several may run at once. It renames mappings as pprof does, gives a
// profile without mappings an empty one, sets regions' chosen_file and fills in placements. A missing or wrong file
// is no error here: tp_symbolize_profile reports it.
TP_MUST_USE tp_error *tp_locate_binaries(tp_binaries *binaries, const tp_context *context,
                                         const tp_locate_options *options, tp_profile *profile);
