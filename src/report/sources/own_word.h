// SPDX-License-Identifier: Apache-2.0
// own_word.h - the part of a function's name that stays the same however tools spell the rest.
#pragma once

#include "base/str.h"

// The word that the function's definition and its symbol must hold: "Post" of "main.(*Book).Post.func1".
// Empty if there is none, as in a mangled name.
tp_str tp_own_word(const char *function);
