// SPDX-License-Identifier: Apache-2.0
// not_a_profile.h - names the files that people mistake for profiles.
#pragma once

#include "base/error.h"
#include "base/str.h"

#define TP_JOINED_PROFILES                                                                                        \
    "a second profile starts here: two profiles were joined (concatenated) into one file; keep them in separate " \
    "files and name both to merge them"

// An error that says what the (decompressed) input is and what to do next, or NULL if it is not recognized.
TP_MUST_USE tp_error *tp_explain_not_a_profile(tp_bytes input);

// Whether tp_explain_not_a_profile recognizes the input. Allocates nothing.
bool tp_is_known_non_profile(tp_bytes input);
