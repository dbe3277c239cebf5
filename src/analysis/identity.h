// SPDX-License-Identifier: Apache-2.0
// identity.h - picks frames by what they are, where a regexp on their names would also pick others.
//
// An identity lists fields that must all be equal: {function="parse",file="shop.c",line=12}. A pattern on frames may
// end with any number of them, each after a "|". ui/lib/identity.js writes them.
#pragma once

#include "analysis/query.h"
#include "base/buffer.h"
#include "base/context.h"
#include "profile/profile.h"

typedef enum {
    TP_FIELD_FUNCTION,
    TP_FIELD_FILE, // as reports show it
    TP_FIELD_LINE,
    TP_FIELD_COLUMN,
    TP_FIELD_ADDRESS,
    TP_FIELD_BINARY,
    TP_FIELD_INSTANCE, // the function's name with its template arguments
    TP_FIELD_SYMBOL,   // its system name
    TP_FIELD_COUNT,
} tp_field;

extern const char *const tp_field_names[TP_FIELD_COUNT];

// A set of fields has the bit 1 << field for each.
typedef unsigned tp_fields;

#define TP_POSITION_FIELDS ((tp_fields)(1 << TP_FIELD_LINE | 1 << TP_FIELD_COLUMN | 1 << TP_FIELD_ADDRESS))

static inline bool tp_has_field(tp_fields fields, tp_field field)
{
    return fields >> field & 1;
}

// What tells the query's frames apart. Frames in which the first of these is empty also differ by their binary.
tp_fields tp_frame_fields(const tp_query *query);

typedef struct {
    tp_fields fields;
    tp_str texts[TP_FIELD_COUNT];
    uint64_t numbers[TP_FIELD_COUNT]; // of the position fields
} tp_identity;

typedef struct {
    const char *regexp; // what the pattern has before its identities; NULL if it starts with one
    TP_VEC(tp_identity) list;
    const tp_query *query;
    tp_buffer scratch; // a failure while matching latches here
    tp_arena arena;
} tp_identities;

#define TP_AUTO_IDENTITIES TP_CLEANUP(tp_identities_free) tp_identities

// Borrows the pattern and the query. `ignored` fields are left out, for a caller whose frames are coarser.
// Free the identities whatever the outcome; freeing zeroed ones is safe.
TP_MUST_USE tp_error *tp_identities_parse(tp_identities *identities, const char *pattern, const tp_query *query,
                                          tp_fields ignored);
void tp_identities_free(tp_identities *identities);

// Whether one of them is that of a location's line, counted from the innermost. A location without lines has line 0.
// Under -noinlines the outermost line stands for all. Call tp_identities_finish after the last call.
bool tp_identities_match(tp_identities *identities, const tp_profile *profile, uint32_t location, uint32_t line);
TP_MUST_USE tp_error *tp_identities_finish(tp_identities *identities);

// Appends a function's name with its template arguments.
void tp_put_instance_name(tp_buffer *out, const tp_profile *profile, const tp_function *function);

// Appends the identity that has only one field.
void tp_put_identity(tp_buffer *out, tp_field field, tp_str text);
