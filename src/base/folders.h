// SPDX-License-Identifier: Apache-2.0
// folders.h - finds, makes and lists folders.
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/vec.h"

typedef TP_VEC(const char *) tp_path_vec;

// Makes the folder and any missing parents.
TP_MUST_USE tp_error *tp_make_folders(const char *path, mode_t mode);
const char *tp_temporary_folder(void);

// The variable's value, or else a folder under the home directory, or else "". NULL without memory.
const char *tp_folder_from_environment(tp_arena *arena, const char *variable, const char *under_home);

// NULL without memory.
const char *tp_path_in(tp_arena *arena, const char *folder, const char *name);

// Fills the empty `paths` with the folder's entries that are not hidden, in order of name. Numbers in names go by
// their value, so 2 comes before 10.
TP_MUST_USE tp_error *tp_list_folder(tp_arena *arena, const char *folder, tp_path_vec *paths);

// Appends the paths that `base` and then `pattern` spell, in order of name. The pattern is empty or starts with a
// slash. A part of it with a * stands for the entries that match; the other parts need not exist.
TP_MUST_USE tp_error *tp_match_paths(tp_arena *arena, tp_str base, const char *pattern, tp_path_vec *paths);
