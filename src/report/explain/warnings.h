// SPDX-License-Identifier: Apache-2.0
// warnings.h - tells of the files of a symbolized profile whose addresses have no names.
#pragma once

#include "binaries/binaries.h"
#include "profile/profile.h"

// One warning for each file with locations that have no name, with the cause and the share of `column`. Files whose
// cost is under 0.1% share one warning. Under -strict, a main or named binary that is missing or wrong is an error.
TP_MUST_USE tp_error *tp_warn_of_unnamed(tp_binaries *binaries, const tp_context *context, const tp_profile *profile,
                                         uint32_t column);

// An error, with the cause and the remedy, if some input's main binary is missing, cut short or of another build, and
// samples of `column` lack names for that reason. A stripped binary is no error, nor is one that no address needs.
TP_MUST_USE tp_error *tp_require_main_binary(tp_binaries *binaries, const tp_context *context,
                                             const tp_profile *profile, uint32_t column);
