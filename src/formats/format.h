// SPDX-License-Identifier: Apache-2.0
// format.h - what a reader of a profile format is given and must provide.
#pragma once

#include "base/file.h"
#include "profile/builder.h"

typedef struct tp_binaries tp_binaries;

typedef struct {
    const tp_context *context;
    tp_binaries *binaries; // the cache, for readers that need code, as unwinding does. May be NULL.
    const char *name;      // the source as the user named it, for warnings. Errors get it from the caller.
    const char *folder;    // the folder of the source, or NULL for a URL or a pipe
    const char *binary;    // the binary named on the command line for this source, or NULL
    const tp_blob *blob;   // holds the input, for tp_blob_drop_pages. May be NULL.
    bool wants_shares;     // formats that time their samples then add a share for each
    // That of the one report which will be made. NULL if any sample type may be shown, as in the shell.
    const char *sample_index;
} tp_read_context;

typedef struct {
    // The input is already decompressed. A text format gets it without a byte order mark.
    bool is_text;
    bool (*sniff)(tp_bytes input); // cheap, allocates nothing
    // Fills an empty profile, regions and origins included. Several reads may run at once.
    // Errors give the place (a line or an offset) and the cause.
    tp_error *(*read)(const tp_read_context *reader, tp_bytes input, tp_builder *into);
} tp_format;

// Decompresses the blob in place, tells its format by content, and reads it into the empty *out.
TP_MUST_USE tp_error *tp_profile_read(const tp_read_context *reader, tp_blob *blob, tp_profile *out);
