// SPDX-License-Identifier: Apache-2.0
// file.h - whole files in memory.
#pragma once

#include "base/context.h"
#include "base/str.h"

// Bytes with their owner. A zeroed blob is empty.
typedef struct {
    tp_bytes bytes;
    enum { TP_BLOB_BORROWED, TP_BLOB_HEAP, TP_BLOB_MAPPED } kind;
} tp_blob;

#define TP_AUTO_BLOB TP_CLEANUP(tp_blob_free) tp_blob
void tp_blob_free(tp_blob *blob);

// Lets the system take back the pages of a part of a mapped file. They are read again if touched.
void tp_blob_drop_pages(const tp_blob *blob, tp_bytes part);

// Equal for two paths to the same, unchanged file.
typedef struct {
    uint64_t device, inode, size;
    int64_t modified_nanos;
} tp_file_identity;

// Maps a regular file and refuses all else without waiting, so it suits paths named by a profile.
// `identity` may be NULL. Errors start with the path.
TP_MUST_USE tp_error *tp_file_map(const char *path, tp_blob *out, tp_file_identity *identity);
// Likewise, but the file does not count as read (see files_read.h), so an output may still replace it.
TP_MUST_USE tp_error *tp_file_map_unrecorded(const char *path, tp_blob *out);

// Reads a path that the user named: a file, a pipe or a device, or standard input for "-".
// Errors do not name the path.
TP_MUST_USE tp_error *tp_file_read(const tp_context *context, const char *path, tp_blob *out);

bool tp_file_is_regular(const char *path);
bool tp_file_is_folder(const char *path);
