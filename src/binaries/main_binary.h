// SPDX-License-Identifier: Apache-2.0
// main_binary.h - which regions map the main binary, and which the binary on the command line stands for.
#pragma once

#include "binaries/module.h"

// Sets is_main on the regions of the file behind the first mapping, unless some region has it already.
void tp_mark_main_binary(tp_profile *profile);

// The first region with is_main, or NULL.
const tp_region *tp_main_region(const tp_profile *profile);

// Sets the chosen_file of every region of the model's file.
void tp_choose_file(tp_profile *profile, const tp_region *model, tp_string_id file);

// *out is the region that a named binary stands for. It is NULL only for a library that the profile does not map, and
// for a profile without a main binary.
TP_MUST_USE tp_error *tp_find_named_region(tp_binaries *binaries, const tp_context *context, const tp_profile *profile,
                                           const char *binary, const tp_region **out);
