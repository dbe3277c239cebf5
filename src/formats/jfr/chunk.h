// SPDX-License-Identifier: Apache-2.0
// chunk.h - the values in one chunk of JFR.
// A recording is a run of chunks, each of which stands alone: a header, and then events. One event holds the metadata,
// and checkpoint events hold the constants (stacks, methods, threads and so on) that other values name by key. A key
// means nothing outside of its chunk.
#pragma once

#include "formats/jfr/metadata.h"

enum { TP_JFR_HEADER_SIZE = 68, TP_JFR_METADATA_ID = 0, TP_JFR_CHECKPOINT_ID = 1 };

typedef struct {
    tp_bytes bytes; // the whole chunk; empty if the input ends within it, or if its writer never completed it
    size_t offset;  // of the chunk in the input
    uint64_t metadata_offset, start_ticks;
    int64_t start_nanos, duration_nanos;
    double nanos_per_tick;
    bool is_unfinished; // the JVM was still adding to it; what it has so far is sound
} tp_jfr_header;

TP_MUST_USE tp_error *tp_jfr_read_header(tp_bytes input, size_t offset, tp_jfr_header *out);

typedef struct {
    uint64_t key;
    size_t offset; // of its value in the chunk
    uint32_t type;
    uint32_t result; // what the reader made of it, or TP_NONE until then
} tp_jfr_constant;

// A zeroed chunk is empty.
typedef struct {
    tp_jfr_header header;
    tp_jfr_metadata metadata;
    TP_VEC(tp_jfr_constant) constants;
    tp_index constant_index;
    uint64_t decoded; // the bytes of all the values that were looked up so far, in any chunk
} tp_jfr_chunk;

// The fields of a struct, by role: an integer, a key, or for any other value its offset in the chunk.
typedef struct {
    const tp_jfr_type *type;
    uint64_t values[TP_JFR_ROLE_COUNT];
} tp_jfr_record;

void tp_jfr_chunk_free(tp_jfr_chunk *chunk);

// Moves on to the chunk with this header: parses its metadata, and forgets all constants.
TP_MUST_USE tp_error *tp_jfr_chunk_open(const tp_context *context, tp_jfr_chunk *chunk, const tp_jfr_header *header);
// Indexes the constants in the fields of a checkpoint event. Adding may move earlier constants.
TP_MUST_USE tp_error *tp_jfr_add_constants(tp_jfr_chunk *chunk, tp_cursor checkpoint);

static inline tp_cursor tp_jfr_events(const tp_jfr_chunk *chunk)
{
    return tp_cursor_at(chunk->header.bytes, TP_JFR_HEADER_SIZE, true);
}

// Consumes a struct. Only the roles that its type has are set.
void tp_jfr_read_record(const tp_jfr_chunk *chunk, const tp_jfr_type *type, tp_cursor *c, tp_jfr_record *out);

// Each of the following gives zero or nothing for a role that the record lacks, or that has another form.
static inline uint64_t tp_jfr_number(const tp_jfr_record *record, tp_jfr_role role)
{
    const tp_jfr_field *field = record->type->by_role[role];
    return field && field->form <= TP_JFR_BYTE && !field->is_array ? record->values[role] : 0;
}

// NULL also for Java's null, which is a key that no constant has.
tp_jfr_constant *tp_jfr_constant_of(const tp_jfr_chunk *chunk, const tp_jfr_record *record, tp_jfr_role role);
void tp_jfr_read_constant(tp_jfr_chunk *chunk, const tp_jfr_constant *constant, tp_jfr_record *out);
// Appends a string, or the name of a constant such as a symbol or a class.
void tp_jfr_put_text(tp_jfr_chunk *chunk, const tp_jfr_record *record, tp_jfr_role role, tp_buffer *out);

int64_t tp_jfr_start_nanos(const tp_jfr_chunk *chunk, const tp_jfr_record *event); // on the wall clock
int64_t tp_jfr_duration_nanos(const tp_jfr_chunk *chunk, const tp_jfr_record *event);
