// SPDX-License-Identifier: Apache-2.0
// file.h - whole files in memory.
#pragma once

#include "base/context.h"
#include "base/str.h"

// Bytes with their owner. A zeroed blob is empty.
typedef struct {
    tp_bytes bytes;
    enum { TP_BLOB_BORROWED, TP_BLOB_HEAP, TP_BLOB_MAPPED } kind;
    int rest_plus_one; // a descriptor, if the bytes are only the start of a pipe; see tp_file_read_start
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

struct stat;
tp_file_identity tp_file_identity_of(const struct stat *status);

// Maps a regular file and refuses all else without waiting, so it suits paths named by a profile.
// `identity` may be NULL. Errors start with the path.
TP_MUST_USE tp_error *tp_file_map(const char *path, tp_blob *out, tp_file_identity *identity);
// Likewise, but the file does not count as read (see files_read.h), so an output may still replace it.
TP_MUST_USE tp_error *tp_file_map_unrecorded(const char *path, tp_blob *out);

// Reads a path that the user named: a file, a pipe or a device, or standard input for "-".
// Errors do not name the path.
TP_MUST_USE tp_error *tp_file_read(const tp_context *context, const char *path, tp_blob *out);

// Likewise, but of a long pipe it reads only the first megabytes, and leaves the rest for one of these two or for
// tp_pieces. The first keeps all in memory, within the limit on decompressed size. The second maps a temporary file
// that has no name, if one can be made.
TP_MUST_USE tp_error *tp_file_read_start(const tp_context *context, const char *path, tp_blob *out);
TP_MUST_USE tp_error *tp_blob_read_rest(const tp_context *context, tp_blob *blob);
TP_MUST_USE tp_error *tp_blob_spool(const tp_context *context, const tp_blob *start, tp_blob *out);

// Goes through a blob and the rest of its pipe in little memory. Start with the first two members set.
typedef struct {
    const tp_context *context;
    const tp_blob *blob;
    uint64_t size; // of the pieces so far
    size_t last_size;
    uint8_t *buffer;
} tp_pieces;

// The piece is valid until the next call, and empty at the end.
TP_MUST_USE tp_error *tp_pieces_next(tp_pieces *pieces, tp_bytes *out);
void tp_pieces_free(tp_pieces *pieces);

bool tp_file_is_regular(const char *path);
bool tp_file_is_folder(const char *path);
