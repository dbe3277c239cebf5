// SPDX-License-Identifier: Apache-2.0
// sources.h - turns what the user named into a list of single profiles.
#pragma once

#include "base/arena.h"
#include "base/context.h"
#include "base/vec.h"

typedef struct {
    const char *name;
    bool is_url, is_base;
} tp_source_name;

typedef TP_VEC(tp_source_name) tp_source_list;

// Appends one argument: a file, "-", a URL, every file under a folder in order of name, or every line of @FILE.
// New names live in `arena`. A folder or a list with nothing in it is an error.
TP_MUST_USE tp_error *tp_sources_add(const tp_context *context, tp_arena *arena, const char *argument, bool is_base,
                                     tp_source_list *list);

// Whether the path is a regular file that starts as ELF, Mach-O or PE does.
TP_MUST_USE tp_error *tp_is_binary_file(const char *path, bool *is_binary);
