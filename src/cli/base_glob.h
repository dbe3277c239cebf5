// SPDX-License-Identifier: Apache-2.0
// base_glob.h - notices `-diff_base old/* new/*`, where the shell gives the flag only the first of the old files.
#pragma once

#include "base/error.h"

#include <stddef.h>

// `base` was the word after the flag, and operands[first] the word after that. An error if that operand's name is more
// like the base's than like those of the other operands.
TP_MUST_USE tp_error *tp_refuse_base_glob(const char *flag, const char *base, const char *const *operands, size_t count,
                                          size_t first);
