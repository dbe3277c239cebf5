// SPDX-License-Identifier: Apache-2.0
// locate.h - the step of loading that settles which binaries one input is of.
#pragma once

#include "binaries/translator.h"

typedef enum {
    TP_TRANSLATE_NOTHING, // -symbolize=none or remote
    TP_TRANSLATE_UNNAMED, // locations whose mapping is not marked as symbolized
    TP_TRANSLATE_ALL,     // force
} tp_translate_scope;

// Strings may be NULL or empty.
typedef struct {
    const char *binary;       // the binary named on the command line
    const char *build_id;     // -buildid
    const char *folder;       // the folder of the profile
    const char *profile_path; // the profile's own file
    tp_translate_scope translate;
} tp_locate_options;

// Call it once for each input, before merging; several may run at once. It renames mappings as pprof does, gives a
// profile without mappings an empty one, sets regions' is_main, chosen_file and module, and fills in placements.
// A missing or wrong file is no error here: tp_warn_of_unnamed reports it.
TP_MUST_USE tp_error *tp_locate_binaries(tp_binaries *binaries, const tp_context *context,
                                         const tp_locate_options *options, tp_profile *profile);

// For a reader that needs a binary once its mappings and locations are complete. tp_locate_binaries keeps the modules
// that this translator makes.
TP_MUST_USE tp_error *tp_locate_early(tp_binaries *binaries, const tp_context *context, const tp_search *search,
                                      tp_profile *profile, tp_translator **out);
