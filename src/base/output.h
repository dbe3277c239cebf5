// SPDX-License-Identifier: Apache-2.0
// output.h - an output file that appears whole or not at all.
// A regular file is written without a name, and gets its name on commit, so that not even a killed
// process leaves a part of it. Standard output, devices and pipes are written straight.
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/context.h"
#include "base/leftovers.h"

typedef struct {
    tp_buffer buffer;          // write here
    const tp_context *context; // if set, its cancellation fails the next write
    int fd;
    bool owns_fd, unnamed;
    char *path, *temporary_path;
    tp_leftover temporary;
    size_t number_at; // where the path has its number, or 0
} tp_output;

#define TP_AUTO_OUTPUT TP_CLEANUP(tp_output_close) tp_output

// A NULL path means standard output. `mode` is for a new file, before the umask. *output must not move.
TP_MUST_USE tp_error *tp_output_open(tp_output *output, const char *path, mode_t mode);
// For a new file FOLDER/STEMnnn.EXTENSION. Committing gives `path` the first free number from 001 to 9999.
// A NULL folder is the working directory.
TP_MUST_USE tp_error *tp_output_open_numbered(tp_output *output, const char *folder, const char *stem,
                                              const char *extension, mode_t mode);
TP_MUST_USE tp_error *tp_output_commit(tp_output *output);
// Discards what was not committed. Safe on a zeroed output.
void tp_output_close(tp_output *output);

// Whether the path, such as /dev/stdout, stands for an open file. An output appends to that and never replaces it.
bool tp_output_names_descriptor(const char *path);

// Errors give the cause alone.
TP_MUST_USE tp_error *tp_write_all(int fd, tp_bytes bytes);
