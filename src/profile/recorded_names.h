// SPDX-License-Identifier: Apache-2.0
// recorded_names.h - names that an input prints beside its addresses, as Go's text profiles do.
// They are kept apart from the locations, because a binary names more frames and -symbolize=none asks for no names.
// They are evidence for or against a binary, and stand in for one that is missing or wrong. They do not survive a
// merge.
#pragma once

#include "profile/builder.h"

typedef struct {
    uint32_t location;
    tp_string_id function, file;
    int64_t line;
    uint64_t offset; // of the address from the function's entry
} tp_recorded_name;

// How many frames at each end of a sample's stack the input leaves out when it prints names.
typedef struct {
    uint32_t sample, at_leaf, at_root;
} tp_hidden_frames;

typedef struct {
    TP_VEC(tp_recorded_name) names; // those of one location lie together, the innermost first
    TP_VEC(tp_hidden_frames) hidden;
} tp_recorded_names;

// Gives the profile an empty set of names, which the profile owns.
TP_MUST_USE tp_error *tp_attach_recorded_names(tp_profile *profile, tp_recorded_names **out);

// NULL if the profile has none.
const tp_recorded_names *tp_profile_recorded_names(const tp_profile *profile);

// Names the locations and shortens the stacks as the input printed them, and clears every location's placement.
// Does nothing to a profile without recorded names.
TP_MUST_USE tp_error *tp_use_recorded_names(const tp_context *context, tp_profile *profile);
