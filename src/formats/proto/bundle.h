// SPDX-License-Identifier: Apache-2.0
// bundle.h - our private field of profile.proto that holds source files and machine code.
// docs/saved-profiles.md has its layout.
#pragma once

#include "binaries/bundle.h"
#include "formats/format.h"
#include "formats/proto/reader.h"

enum { TP_BUNDLE_VERSION = 1 };

// The fields of the bundle that follow its head. All are repeated.
enum {
    TP_BUNDLE_STRING = 3,
    TP_BUNDLE_SOURCE,
    TP_BUNDLE_BINARY,
    TP_BUNDLE_FRAME,
    TP_BUNDLE_EXCERPT,
    TP_BUNDLE_SITE,
    TP_BUNDLE_FIELD_COUNT,
};

// The fields of a source and of an excerpt that follow their integers.
enum { TP_SOURCE_TEXT = 4 };
enum { TP_EXCERPT_CODE = 5, TP_EXCERPT_ALIASES, TP_EXCERPT_MARKS, TP_EXCERPT_TARGETS, TP_EXCERPT_ROWS };

// Messages of integers, as in wire.h. Strings and records count from 1, and 0 is none.
typedef struct {
    uint64_t version, location_count;
} tp_wire_bundle_head;

typedef struct {
    uint64_t path, remark, is_verified;
} tp_wire_source;

typedef struct {
    uint64_t path, identity, machine, machine_flags, word_size, big_endian, is_relocatable, unproven;
} tp_wire_binary;

typedef struct {
    uint64_t name, short_name, file, line, start_line, caller;
} tp_wire_frame;

typedef struct {
    uint64_t binary, address, name, is_thumb; // without a binary, it is a part of the function before it
} tp_wire_excerpt;

typedef struct {
    uint64_t function, offset, problem, address_kind;
} tp_wire_site;

// Appends the field.
TP_MUST_USE tp_error *tp_proto_put_bundle(const tp_profile *profile, const tp_bundle *bundle, tp_buffer *out);

// Reads the field's content, and hands it to the context's binaries. The locations must have been read.
TP_MUST_USE tp_error *tp_proto_read_bundle(const tp_proto_reader *reader, const tp_read_context *context,
                                           tp_bytes message);
