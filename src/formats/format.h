// SPDX-License-Identifier: Apache-2.0
// format.h - what a reader of a profile format is given and must provide.
#pragma once

#include "base/file.h"
#include "profile/builder.h"

typedef struct tp_binaries tp_binaries;
typedef struct tp_format tp_format;

typedef struct {
    const tp_context *context;
    tp_binaries *binaries;   // the cache, for readers that need code, as unwinding does. May be NULL.
    const char *name;        // the input as the user named it, for warnings. Errors get it from the caller.
    const char *folder;      // the folder of the input, or NULL for a URL or a pipe
    const char *binary;      // the binary named on the command line for this input, or NULL
    const tp_blob *blob;     // holds the input, for tp_blob_drop_pages. May be NULL.
    const tp_format *format; // chosen by -input_format, or NULL to tell the format by content
    bool keeps_events;       // passed on to the builder; it changes nothing that a reader does
} tp_read_context;

// How sure a format is that an input is its own. The surest format reads the input.
typedef enum {
    TP_MATCH_NONE,
    TP_MATCH_GUESS,  // the lines have a shape that other text may have too
    TP_MATCH_LIKELY, // the structure is particular to the format, though nothing in the input names the format
    TP_MATCH_SURE,   // the input starts with the format's magic number or header
} tp_match;

struct tp_format {
    const char *name; // as -input_format takes it
    // The input is already decompressed. A text format gets it without a byte order mark.
    bool is_text;
    tp_match (*sniff)(tp_bytes input); // cheap, allocates nothing; the input is not empty
    // Fills an empty profile, regions and origins included. Several reads may run at once.
    // Errors give the place (a line or an offset) and the cause. Under -input_format, the input may be one that
    // sniff refuses.
    tp_error *(*read)(const tp_read_context *reader, tp_bytes input, tp_builder *into);
};

// Finds the format of this name. The error lists the names.
TP_MUST_USE tp_error *tp_format_find(const char *name, const tp_format **out);

// The format that is surest of these decompressed bytes, or NULL if none takes them. `how_sure` may be NULL.
const tp_format *tp_format_of(tp_bytes bytes, tp_match *how_sure);

// Decompresses the blob in place, tells its format by content, and reads it into the empty *out.
TP_MUST_USE tp_error *tp_profile_read(const tp_read_context *reader, tp_blob *blob, tp_profile *out);
