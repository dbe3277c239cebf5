// SPDX-License-Identifier: Apache-2.0
// files_read.h - remembers every file that the program has read, so that no output replaces one.
// The record is global because any code may read a file, on any thread. The library keeps none.
#pragma once

#include <stdint.h>

#include "base/error.h"

// The same for every name of a file, and for no other file, even one that reuses its inode. The path is followed
// from the open folder `fd`, or AT_FDCWD; an empty path is the open file `fd` itself. 0 unless it is a regular file.
uint64_t tp_file_key(int fd, const char *path);

// Files are recorded between these two calls, which the main thread makes while no other runs.
void tp_files_read_start(void);
void tp_files_read_stop(void);

TP_MUST_USE tp_error *tp_files_read_add(int fd);
bool tp_files_read_has(uint64_t key);

// Notes that a file is a term of the run's sum of profiles, from which nothing is subtracted.
TP_MUST_USE tp_error *tp_files_read_mark_summed(const char *path);
bool tp_files_read_is_summed(uint64_t key);
