// SPDX-License-Identifier: Apache-2.0
// metadata.h - the types that a chunk of JFR declares for its events and constants.
// Ids and the order of fields differ between writers and versions, so types and fields are known only by name.
#pragma once

#include "base/context.h"
#include "base/strings.h"
#include "formats/jfr/encoding.h"

// What a field means to the reader. A type has at most one field for each role.
typedef enum {
    TP_JFR_UNUSED,
    TP_JFR_START_TIME,
    TP_JFR_DURATION,
    TP_JFR_THREAD,
    TP_JFR_STACK,
    TP_JFR_STATE,
    TP_JFR_CLASS,
    TP_JFR_AMOUNT, // bytes or samples
    TP_JFR_TLAB_SIZE,
    TP_JFR_ID,
    TP_JFR_NAME,
    TP_JFR_JAVA_NAME,
    TP_JFR_VALUE,
    TP_JFR_TRUNCATED,
    TP_JFR_FRAMES,
    TP_JFR_METHOD,
    TP_JFR_LINE,
    TP_JFR_DESCRIPTOR,
    TP_JFR_MODIFIERS,
    TP_JFR_ROLE_COUNT,
} tp_jfr_role;

// The events that are read.
typedef enum {
    TP_JFR_OTHER_EVENT,
    TP_JFR_EXECUTION_SAMPLE,
    TP_JFR_CPU_TIME_SAMPLE,
    TP_JFR_WALL_SAMPLE,
    TP_JFR_ALLOCATION_SAMPLE,
    TP_JFR_TLAB_ALLOCATION, // in a new thread-local allocation buffer, or outside of one
    TP_JFR_LIVE_OBJECT,
    TP_JFR_MALLOC,
    TP_JFR_MONITOR_ENTER,
    TP_JFR_PARK,
    TP_JFR_NATIVE_LOCK,
    TP_JFR_SETTING,
    TP_JFR_JVM_INFORMATION,
    TP_JFR_SAMPLES_LOST,
    TP_JFR_DATA_LOSS,
    TP_JFR_EVENT_COUNT,
} tp_jfr_event;

// How one value is written.
typedef enum {
    TP_JFR_INTEGER,
    TP_JFR_KEY, // an integer that names a constant
    TP_JFR_BYTE,
    TP_JFR_FLOAT,
    TP_JFR_DOUBLE,
    TP_JFR_STRING,
    TP_JFR_STRUCT,
} tp_jfr_form;

typedef struct {
    uint64_t type_id;
    uint32_t type;           // in `types`
    uint32_t nanos_per_unit; // of a span of time; 0 for the chunk's ticks
    tp_jfr_form form;
    tp_jfr_role role;
    bool is_array;
} tp_jfr_field;

typedef struct {
    uint32_t first_field, field_count; // in `fields`
    tp_jfr_form form;
    tp_jfr_event event;
    bool has_only_integers;                         // a struct whose fields are all single integers or keys
    const tp_jfr_field *by_role[TP_JFR_ROLE_COUNT]; // NULL for a role that no field has
} tp_jfr_type;

enum { TP_JFR_SMALL_IDS = 512 }; // the JDK numbers its own events below this

// Zeroed metadata is empty.
typedef struct {
    tp_bytes declaration; // what it was parsed from
    TP_VEC(tp_jfr_type) types;
    TP_VEC(tp_jfr_field) fields;
    tp_map types_by_id;
    const tp_jfr_type *types_by_small_id[TP_JFR_SMALL_IDS]; // the same, without hashing
    uint32_t string_type;                                   // or TP_NONE
} tp_jfr_metadata;

void tp_jfr_metadata_free(tp_jfr_metadata *metadata);

// Replaces the metadata by what the fields of a metadata event declare. The same declaration is not parsed again.
TP_MUST_USE tp_error *tp_jfr_metadata_parse(const tp_context *context, tp_cursor event, tp_jfr_metadata *metadata);

// NULL if no type has the id.
static inline const tp_jfr_type *tp_jfr_find_type(const tp_jfr_metadata *metadata, uint64_t id)
{
    if (id < TP_JFR_SMALL_IDS)
        return metadata->types_by_small_id[id];
    uint32_t index = tp_map_get(&metadata->types_by_id, id);
    return index == TP_NONE ? NULL : &metadata->types.items[index];
}
