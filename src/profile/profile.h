// SPDX-License-Identifier: Apache-2.0
// profile.h - the data model: flat arrays whose records refer to each other by 32-bit index.
// Readers fill a profile through a builder. Once loaded it never changes, and any thread may read it.
//
// The first part is pprof's model. A sample is a stack of locations, a set of labels, and a row of values with one
// column for each sample type. A location is an address with its lines, one for each inlined function.
// The second part tells where an address came from, so that it can be translated: regions, origins and placements.
// The third part tells how the values came about:
//   an input is one profile that was read, with all that is known about its recording;
//   a thread belongs to one input;
//   an event is the part of a sample that arose on one thread at one time;
//   a subtotal is the part of a sample that one input gave.
// Events and subtotals are as they were recorded: they are never negated, averaged or normalized. Only the samples'
// values keep a base as pprof does, subtracted and under -diff_base labelled. Loading keeps events and subtotals only
// if it is asked to, and analysis/selection.h works out from them the values that a query asks about.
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

// Which file lay behind a path when a process mapped it. What the format does not record is zero.
typedef struct {
    uint64_t inode;
    uint32_t device;     // as TP_DEVICE gives it
    uint32_t generation; // tells apart the files that had one inode number in turn
} tp_recorded_inode;

#define TP_DEVICE(major, minor) ((uint32_t)(major) << 20 | (uint32_t)(minor))

// One entry of a process's memory map, as it was recorded.
typedef struct {
    uint64_t start, limit, offset;
    uint64_t bias;               // runtime address less file address, if has_bias
    tp_string_id path, build_id; // the id is lower-case hex
    // The file that loading settled on for the path, such as the binary on the command line; else 0.
    tp_string_id chosen_file;
    uint32_t space; // the regions of one process's map share a number and lie together
    tp_recorded_inode file;
    uint32_t pid;    // of a process that had this map, as the recorder saw it; or 0
    uint32_t module; // the search for its file, as numbered by the binary cache; 0 if no search was needed yet
    bool executable, has_bias;
    bool is_deleted; // the path had ceased to name the mapped file
    bool is_main;    // it maps the main binary; set by loading
} tp_region;

typedef enum {
    TP_ADDRESS_UNKNOWN, // the format does not tell, as with profile.proto
    TP_ADDRESS_EXACT,   // an instruction that was running
    TP_ADDRESS_RETURN,  // one less than a recorded return address
} tp_address_kind;

// Where a location came from. Merging never rewrites its address.
typedef struct {
    uint64_t address;          // the runtime address to look up
    uint32_t region;           // the region that holds it, or TP_NONE
    uint8_t kind;              // a tp_address_kind
    uint32_t bundle_site : 24; // if it was read from a bundle, its number in the binary cache; else 0
} tp_origin;

#define TP_MOST_BUNDLE_SITES 0xffffff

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

typedef enum {
    TP_ROLE_PROFILE,   // named as a plain argument
    TP_ROLE_DIFF_BASE, // named by -diff_base
    TP_ROLE_BASE,      // named by -base
} tp_input_role;

// The name of the clock that gives the time of day, in nanoseconds since 1970.
#define TP_WALL_CLOCK "wall"

// One profile that was read. A reader states the facts that its format tells; all others stay zero.
typedef struct {
    tp_string_id name; // the file or URL
    tp_input_role role;
    int64_t time_nanos; // its start on the wall clock
    int64_t duration_nanos, period;

    // A heap dump is a state of a process, not a stretch of its work, so dumps of one process do not add up.
    tp_string_id process;      // any text that only the states of one process share; 0 if the input is not a state
    int64_t state_number;      // a later state has a greater one; among equals the order of loading decides
    bool is_peak;              // this state, not the last, stands for its process
    bool is_process_uncertain; // a state that may be of one process with others, although nothing shows it

    // What is known to be wrong with it.
    bool is_cut_short;
    uint64_t lost_samples;
    uint64_t stack_count, broken_stack_count; // a reader sets them only if enough are broken to mislead
    tp_string_id broken_stack_remedy;         // how to record whole stacks, as a phrase in the imperative

    // The clock of its events: TP_WALL_CLOCK, or a name that inputs share if they may be from one boot of one
    // machine, such as "perf HOST". With 0 the times only count from the input's own start.
    tp_string_id clock;
    bool has_times;                              // true even if loading did not keep the events
    int64_t first_event_nanos, last_event_nanos; // the start of the earliest event, and the end of the latest
    size_t first_event, event_count;             // in `events`

    bool has_subtotals;                    // the only input of a profile needs none, since all samples are its own
    size_t first_subtotal, subtotal_count; // in `subtotal_samples` and the rows of `subtotal_values`
} tp_input;

// A thread of one input. What the format does not tell is zero.
typedef struct {
    int64_t pid, tid;
    tp_string_id process_name, name;
    uint32_t input;
} tp_thread;

typedef enum {
    TP_ACTIVITY_RUNNING,
    TP_ACTIVITY_BLOCKED,
    TP_ACTIVITY_RUNNABLE, // ready, but waiting for a processor
    TP_ACTIVITY_OTHER,    // says nothing of how the thread spent its time, as with an allocation
} tp_activity;

// What an event adds to the values of its sample. A column that is not used is TP_NONE.
typedef struct {
    uint32_t value_column; // gains the event's value
    uint32_t sum_column;   // gains it too, as `wall` does for both `cpu` and `off_cpu`
    uint32_t count_column; // gains 1
    tp_activity activity;
    // The value is also the event's duration in nanoseconds, as for a wait or a span. A range of time takes its part
    // of such an event, and takes any other event whole or not at all.
    bool lasts;
} tp_event_kind;

// Something that happened at a known time. The events of an input lie together, in the order in which its reader
// met them, which need not be the order of time. The struct is packed because a recording may have many millions.
typedef struct __attribute__((packed, aligned(4))) {
    int64_t time_nanos; // of its start, on its input's clock
    int64_t value;
    uint32_t sample;
    uint32_t thread; // or TP_NONE
    uint32_t kind;
} tp_event;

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

    TP_VEC(tp_input) inputs; // in the order of loading
    TP_VEC(tp_thread) threads;
    TP_VEC(tp_event_kind) event_kinds;
    TP_VEC(tp_event) events;
    // A subtotal is one input's part of a sample, as it was recorded.
    tp_u32_vec subtotal_samples;
    tp_i64_vec subtotal_values; // a row for each subtotal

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

// The event's start, or if it lasts, the time at which it is over.
static inline int64_t tp_event_end(const tp_profile *profile, const tp_event *event)
{
    int64_t end;
    if (!profile->event_kinds.items[event->kind].lasts || event->value <= 0)
        return event->time_nanos;
    return __builtin_add_overflow(event->time_nanos, event->value, &end) ? INT64_MAX : end;
}

// The column that -sample_index selects: a number, a type's name, or if empty the default.
TP_MUST_USE tp_error *tp_profile_find_column(const tp_profile *profile, const char *sample_index, uint32_t *column);
