// SPDX-License-Identifier: Apache-2.0
// profile.h - the data model: flat arrays whose records refer to each other by 32-bit index.
// Readers fill a profile through a builder. Once loaded it never changes, and any thread may read it.
#pragma once

#include "base/strings.h"

typedef struct {
    tp_string_id type, unit;
} tp_value_type;

typedef struct {
    uint64_t id; // as in the input; only writers use it
    tp_string_id name, system_name, file;
    int64_t start_line;
} tp_function;

typedef struct {
    uint32_t function;
    int64_t line, column;
} tp_line;

// A mapping as reports show it. Addresses are translated from regions, never from these.
typedef struct {
    uint64_t id;
    uint64_t start, limit, offset;
    tp_string_id file, build_id;
    bool has_functions, has_filenames, has_line_numbers, has_inline_frames;
} tp_mapping;

// One entry of a process's memory map, as it was recorded.
typedef struct {
    uint64_t start, limit, offset;
    uint64_t bias;               // runtime address less file address, if has_bias
    tp_string_id path, build_id; // the id is lower-case hex
    // The file that loading settled on for the path, such as the binary on the command line; else 0.
    tp_string_id chosen_file;
    uint32_t space; // the regions of one process's map share a number and lie together
    bool executable, has_bias;
} tp_region;

typedef enum {
    TP_ADDRESS_UNKNOWN, // the format does not tell, as with profile.proto
    TP_ADDRESS_EXACT,   // an instruction that was running
    TP_ADDRESS_RETURN,  // one less than a recorded return address
} tp_address_kind;

// Where a location came from. Merging never rewrites its address.
typedef struct {
    uint64_t address; // the runtime address to look up
    uint32_t region;  // the region that holds it, or TP_NONE
    uint8_t kind;     // a tp_address_kind
} tp_origin;

// What translating an origin gave. Zeroed until then. Locations with different placements never merge.
typedef struct {
    uint64_t address; // in the file
    uint32_t binary;  // a number from the binary cache; 0 for none
    uint32_t miss;    // why there is no file or no name, a tp_miss; 0 for no fault
} tp_placement;

typedef struct {
    uint64_t id;
    uint64_t address;
    uint32_t mapping;                // or TP_NONE
    uint32_t first_line, line_count; // in `lines`, innermost first
    bool is_folded;
    tp_origin origin;
    tp_placement placement;
} tp_location;

// A label has text, or else a number and perhaps a unit.
typedef struct {
    tp_string_id key, text, unit;
    int64_t number;
} tp_label;

// A run of `labels`: those with text first, each kind sorted by key, one key's values in their given order.
typedef struct {
    uint32_t first, count;
} tp_label_set;

typedef struct {
    uint32_t first_frame, depth; // in `frames`, leaf first. Samples may share frames.
    uint32_t labels;             // in `label_sets`, or TP_NONE
} tp_sample;

// One of the inputs that were merged.
typedef struct {
    tp_string_id name;
    bool is_base;
    int64_t time_nanos, duration_nanos, period;
} tp_source;

// The part of a sample that came from one source at one time. If a profile has shares, each sample is the
// sum of its shares. A base's shares are negative like its samples, and are scaled like them by -normalize.
typedef struct {
    int64_t time_nanos; // the event's own time if has_event_times, else the source's
    uint32_t sample;
    uint32_t source; // 0 in a profile that was not merged
} tp_share;

// Data of one format that cannot be summed, such as memprof's blocks. It does not survive a merge.
typedef struct {
    const char *kind;
    void *data;
    void (*free)(void *data);
} tp_attachment;

// A zeroed profile is empty.
typedef struct {
    tp_strings strings;
    TP_VEC(tp_value_type) sample_types;
    TP_VEC(tp_sample) samples;
    tp_i64_vec values; // a row for each sample, a column for each sample type
    tp_u32_vec frames; // locations
    TP_VEC(tp_label_set) label_sets;
    TP_VEC(tp_label) labels;
    TP_VEC(tp_location) locations;
    TP_VEC(tp_line) lines;
    TP_VEC(tp_function) functions;
    TP_VEC(tp_mapping) mappings; // the first is the main binary
    TP_VEC(tp_region) regions;

    TP_VEC(tp_source) sources; // empty unless loading was asked to keep shares
    TP_VEC(tp_share) shares;   // likewise
    tp_i64_vec share_values;   // a row for each share
    bool has_event_times;

    tp_u32_vec comments; // strings
    tp_string_id drop_frames, keep_frames, default_sample_type, doc_url;
    tp_value_type period_type; // zeroed if there is none
    int64_t period, time_nanos, duration_nanos;
    uint64_t input_size; // of all that it was read from, before decompression; 0 if it was not read
    tp_attachment attachment;
} tp_profile;

#define TP_AUTO_PROFILE TP_CLEANUP(tp_profile_free) tp_profile
void tp_profile_free(tp_profile *profile);

// The label that -diff_base puts on the base's samples, with the text "true".
#define TP_BASE_LABEL "pprof::base"

// The text is followed by a NUL.
static inline tp_str tp_profile_string(const tp_profile *profile, tp_string_id id)
{
    return tp_strings_get(&profile->strings, id);
}

static inline const int64_t *tp_sample_values(const tp_profile *profile, size_t sample)
{
    return profile->values.items + sample * profile->sample_types.count;
}

static inline bool tp_sample_is_zero(const tp_profile *profile, size_t sample)
{
    for (size_t i = 0; i < profile->sample_types.count; i++)
        if (tp_sample_values(profile, sample)[i])
            return false;
    return true;
}

// Never NULL, even for an empty stack.
static inline const uint32_t *tp_sample_stack(const tp_profile *profile, const tp_sample *sample)
{
    static const uint32_t empty[1];
    return sample->depth ? profile->frames.items + sample->first_frame : empty;
}

static inline tp_label_set tp_sample_labels(const tp_profile *profile, const tp_sample *sample)
{
    return sample->labels == TP_NONE ? (tp_label_set){0} : profile->label_sets.items[sample->labels];
}

// The column that -sample_index selects: a number, a type's name, or if empty the default.
TP_MUST_USE tp_error *tp_profile_find_column(const tp_profile *profile, const char *sample_index, uint32_t *column);
