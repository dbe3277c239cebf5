// SPDX-License-Identifier: Apache-2.0
// paths.h - the places where a binary may lie, in the order in which they are tried.
#pragma once

#include "base/buffer.h"
#include "base/strings.h"

// A list of distinct paths. A zeroed list is empty. Failure latches: check tp_paths_finish before using it.
typedef struct {
    tp_strings paths;
    tp_buffer raw, clean;
} tp_paths;

#define TP_AUTO_PATHS TP_CLEANUP(tp_paths_free) tp_paths
void tp_paths_free(tp_paths *list);
TP_MUST_USE tp_error *tp_paths_finish(tp_paths *list);

static inline size_t tp_paths_count(const tp_paths *list)
{
    return list->paths.texts.count;
}

static inline const char *tp_paths_get(const tp_paths *list, size_t index)
{
    return list->paths.texts.items[index].data;
}

void tp_paths_add_as_is(tp_paths *list, tp_str path); // ignores an empty one
// Adds the shortest form of the path.
void tp_paths_add(tp_paths *list, const char *format, ...) TP_PRINTF(2, 3);
// Adds what `folder`/`subfolder` holds, in order of name.
void tp_paths_add_contents(tp_paths *list, const char *folder, const char *subfolder);
// Adds `folder`/.build-id/xx/rest`suffix`, if the id is hex.
void tp_paths_add_by_id(tp_paths *list, const char *folder, const char *build_id, const char *suffix);

// The places under one folder of PPROF_BINARY_PATH where pprof looks for a mapping's file.
void tp_paths_add_like_pprof(tp_paths *list, const char *folder, const char *path, const char *build_id);
