// SPDX-License-Identifier: Apache-2.0
// own_code.h - tells standard libraries and language runtimes from the user's code, for -own_code.
// Third-party libraries count as the user's. docs/reports.md has the rules.
#pragma once

#include "base/str.h"

// By the function's name and its source file, which may be empty.
bool tp_is_library_function(tp_str name, tp_str file);

// By a mapping's file. All code in such a binary is library code, whatever it is called.
// Any program may be called node, so that name counts only in a profile that `has_v8` functions.
bool tp_is_library_binary(tp_str path, bool has_v8);
