// SPDX-License-Identifier: Apache-2.0
// events.h - our private field of profile.proto that holds an input's facts, threads and events.
// docs/saved-profiles.md has its layout.
#pragma once

#include "base/buffer.h"
#include "formats/proto/reader.h"

// Gives a string of the profile its number in the file.
typedef struct {
    uint64_t (*number_of)(void *writer, tp_string_id id);
    void *writer;
} tp_string_numbering;

// Appends the field for a profile of one input, unless the input has nothing to say beyond pprof's own fields.
TP_MUST_USE tp_error *tp_proto_write_events(const tp_profile *profile, tp_string_numbering strings, tp_buffer *out);

// Reads the field's content into the builder's input. The samples must have been read. `name` is for warnings.
TP_MUST_USE tp_error *tp_proto_read_events(const tp_proto_reader *reader, tp_bytes message, const char *name);
