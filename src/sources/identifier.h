// SPDX-License-Identifier: Apache-2.0
// identifier.h - the part of a function's name that stays the same however tools spell the rest.
#pragma once

#include "base/str.h"

// The identifier that the function's definition and its symbol must hold: "Post" of "main.(*Book).Post.func1".
// Empty if there is none, as in a mangled name.
tp_str tp_function_identifier(const char *function);
