// SPDX-License-Identifier: Apache-2.0
// importer.h - copies the samples of other profiles, and what they refer to, into one profile.
// Equal records become one, by pprof's rules, and are numbered by first use.
// Start with (tp_importer){.builder = {...}} on an empty profile.
#pragma once

#include "profile/builder.h"

typedef struct {
    tp_builder builder;
    bool has_header;
    tp_index mappings, locations, spaces;
    tp_map comments;
    // Scratch memory, kept from one input to the next.
    tp_u32_vec renumbering, stacks;
    TP_VEC(uint32_t *) unknown; // entries of `stacks` that still hold the input's number
    TP_VEC(tp_line) lines;
    TP_VEC(tp_label) labels;
} tp_importer;

// The input must have the sample types of those before it: see tp_profiles_reconcile.
TP_MUST_USE tp_error *tp_import_profile(tp_importer *importer, const tp_profile *input);
// Likewise into a profile that is still empty, which takes over the input's strings instead of copying them.
TP_MUST_USE tp_error *tp_import_first_profile(tp_importer *importer, tp_profile *input);
void tp_importer_free(tp_importer *importer); // leaves the profile
