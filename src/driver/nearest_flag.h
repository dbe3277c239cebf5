// SPDX-License-Identifier: Apache-2.0
// nearest_flag.h - finds what a user may have meant by an unknown flag or command.
#pragma once

#include "base/str.h"

// The command or option that `name` is likeliest a slip for, or NULL. With `in_shell`, one that the shell has.
const char *tp_nearest_flag(tp_str name, bool in_shell);
