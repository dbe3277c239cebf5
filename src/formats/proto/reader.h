// SPDX-License-Identifier: Apache-2.0
// reader.h - what the parts of the profile.proto reader share: the ids that read.c finds, and the samples'
// bytes.
#pragma once

#include "formats/proto/wire.h"
#include "profile/builder.h"

// From the ids in the file to indexes.
typedef struct {
    size_t in_order; // ids 1 to in_order came first and in order, as most writers give them
    tp_map others;
} tp_id_table;

// TP_NONE for an unknown id.
static inline uint32_t tp_id_table_find(const tp_id_table *table, uint64_t id)
{
    return id - 1 < table->in_order ? (uint32_t)(id - 1) : tp_map_get(&table->others, id);
}

// A stretch of the file with whole top-level fields, among them `count` samples.
typedef struct {
    tp_bytes bytes;
    size_t first, count;
    unsigned worker; // which decoded it
} tp_sample_batch;

typedef struct {
    tp_builder *builder;
    tp_bytes input;
    tp_u32_vec strings; // from the file's table to the profile's
    tp_id_table mappings, functions, locations;
    TP_VEC(tp_sample_batch) batches;
    size_t sample_count, sample_bytes;
    tp_bytes events, bundle; // the contents of those fields, if the file has them
} tp_proto_reader;

__attribute__((returns_nonnull, cold)) tp_error *tp_proto_malformed(const tp_proto_reader *reader, const char *what,
                                                                    tp_bytes where);
__attribute__((returns_nonnull, cold)) tp_error *tp_proto_unknown_string(const tp_proto_reader *reader,
                                                                         uint64_t number);

static inline tp_error *tp_proto_string(const tp_proto_reader *reader, uint64_t number, tp_string_id *id)
{
    if (number >= reader->strings.count)
        return tp_proto_unknown_string(reader, number);
    *id = reader->strings.items[number];
    return NULL;
}

// Needs all the other tables.
TP_MUST_USE tp_error *tp_proto_read_samples(tp_proto_reader *reader);
