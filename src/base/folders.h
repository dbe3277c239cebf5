// SPDX-License-Identifier: Apache-2.0
// folders.h - the folders that belong to the user.
#pragma once

#include <sys/types.h>

#include "base/arena.h"

// Makes the folder and any missing parents.
TP_MUST_USE tp_error *tp_make_folders(const char *path, mode_t mode);
const char *tp_temporary_folder(void);

// The variable's value, or else a folder under the home directory, or else "". NULL without memory.
const char *tp_folder_from_environment(tp_arena *arena, const char *variable, const char *under_home);
