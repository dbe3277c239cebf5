// SPDX-License-Identifier: Apache-2.0
// recorded_names.h - chooses between a binary and the names that an input itself prints.
#pragma once

#include "binaries/binaries.h"
#include "profile/profile.h"

// For one input whose locations have been placed, before merging. Its recorded names, if it has any, are used unless a
// binary was found that agrees with all of them. A binary that contradicts them draws a warning, or under -strict an
// error.
TP_MUST_USE tp_error *tp_weigh_recorded_names(tp_binaries *binaries, const tp_context *context, const char *input_name,
                                              tp_profile *profile);
