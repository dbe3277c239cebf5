// SPDX-License-Identifier: Apache-2.0
// symbolize.h - names the locations of a profile, after merging. Call these in their order.
#pragma once

#include "binaries/binaries.h"
#include "object/demangle.h"
#include "profile/profile.h"

// Gives lines to each location that tp_locate_binaries placed, or else sets its placement's miss.
// `symbols_only` is -symbolize=fastlocal. Each binary is resolved once.
TP_MUST_USE tp_error *tp_symbolize_profile(tp_binaries *binaries, const tp_context *context, bool symbols_only,
                                           tp_profile *profile);

// Demangles names that are empty or equal to the system name; with `force`, all.
TP_MUST_USE tp_error *tp_demangle_profile(const tp_context *context, tp_demangle_mode mode, bool force,
                                          tp_profile *profile);

// A placeholder means one function only within one build. Where the profile has unnamed code from several builds of a
// file, this empties the names of that file's placeholders, so that reports show them as one row: "[xz]".
// It is needed even if nothing was symbolized, since saved profiles hold placeholders.
TP_MUST_USE tp_error *tp_hide_placeholders_of_mixed_builds(tp_profile *profile);
