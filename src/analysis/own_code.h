// SPDX-License-Identifier: Apache-2.0
// own_code.h - tells standard libraries and language runtimes from the user's code, for -own_code.
// Third-party libraries count as the user's. docs/reports.md has the rules.
#pragma once

#include "profile/profile.h"

// By the function's name and its source file, which may be empty.
bool tp_is_library_function(tp_str name, tp_str file);

// By a mapping's file. All code in such a binary is library code, whatever it is called.
// Any program may be called node, so that name counts only in a profile that `has_v8` functions.
bool tp_is_library_binary(tp_str path, bool has_v8);

typedef enum {
    TP_V8_NONE,
    TP_V8_NATIVE,  // the profile has V8's C++ functions
    TP_V8_SCRIPTS, // it is from V8's own profiler, and has JavaScript alone
} tp_v8_use;

tp_v8_use tp_find_v8_use(const tp_profile *profile);

// As tp_is_library_function, with what only the whole profile tells.
bool tp_is_library_function_of(const tp_profile *profile, tp_v8_use v8, const tp_function *function);
