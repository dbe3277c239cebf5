// SPDX-License-Identifier: Apache-2.0
// jit_files.h - finds the perf-PID.map and the jitdump of a process, which may be in a container.
#pragma once

#include "formats/format.h"

// Where a process writes one of them. Start with (tp_jit_file){.path = p}.
typedef struct {
    const char *path;       // as perf would look for it, or NULL if the process is not known to have one
    const char *inner_path; // a way to it through the process's own root, or NULL
    int folder_plus_one;    // a descriptor that keeps that way open after the process has ended
    int64_t not_before;     // in seconds since 1970: an older file is of an earlier process with the same id
} tp_jit_file;

// Sets *inner_pid to the id that the process has in its own namespace. That is 0 unless it is running here and has
// memory at the address, which tells it from another process with its id.
TP_MUST_USE tp_error *tp_jit_find_process(const tp_context *context, uint32_t pid, uint64_t address,
                                          uint32_t *inner_pid);

// When a running process started, in whole seconds since 1970 and never too late; or 0.
TP_MUST_USE tp_error *tp_jit_process_start(const tp_context *context, uint32_t pid, int64_t *out);

// Notes that the file is at `path` within the root of a running process, unless that is where perf would look anyway.
TP_MUST_USE tp_error *tp_jit_file_look_inside(tp_jit_file *file, tp_arena *arena, uint32_t pid, const char *path);

// Looks within the process's root, beside the profile, on the binary search path, and at the file's own path.
// Finding none, or only empty files, leaves *out empty.
TP_MUST_USE tp_error *tp_jit_file_map(const tp_jit_file *file, const tp_read_context *reader, tp_blob *out);

void tp_jit_file_close(tp_jit_file *file);
