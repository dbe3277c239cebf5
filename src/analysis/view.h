// SPDX-License-Identifier: Apache-2.0
// view.h - what a query sees of a profile: the column, the selected values, the samples that pass the filters, and
// their frames.
// A view borrows the profile and copies no stack. Once open it never changes, so threads may share it.
#pragma once

#include "analysis/identity.h"
#include "analysis/selection.h"
#include "analysis/stack_table.h"
#include "base/buffer.h"
#include "base/context.h"
#include "profile/profile.h"

// A place in the code at the query's granularity; what that leaves out is zero or empty. Equal frames are one frame.
typedef struct {
    uint64_t address;
    int64_t line, column;
    int64_t start_line; // only with keep_objects, or without a name
    tp_str name, file;  // each is followed by a NUL; the file is trimmed and cleaned
    tp_str object;      // the mapping's file; only with keep_objects, or without a name
    uint32_t location;  // the first location with this frame
    uint32_t function;  // the first function with this frame, or TP_NONE if the location has no lines
    bool is_binary;     // it stands for all the code of `object`
} tp_frame;

// A sample that passed the filters.
typedef struct {
    uint32_t sample;       // in the profile
    uint32_t first, depth; // the part of its stack that is left, counting the frames made from labels
    bool library_only;     // -own_code found none of the user's code in it, and so leaves it whole
} tp_view_sample;

// A sum, and under -mean what to divide it by.
typedef struct {
    int64_t sum, divisor;
} tp_weight;

typedef struct {
    bool without_selection; // every sample stays, with the profile's own values, and `selection` is empty
    bool keeps_sides_apart; // as in tp_sum_options
    bool without_scaling;   // likewise
    bool follows_builds;    // each input may be a later build than the one before, whose anonymous functions have moved
    bool keep_objects;      // frames of different binaries or start lines stay apart
    bool keep_paths;        // -trim_path and -source_path do not shorten file names
    bool without_frames;    // for reports that show none: `frames` and `stacks` stay empty
    bool without_sums;      // for reports that add nothing up: an overflow only sets `overflowed`
    tp_identities *instances; // if set, each instantiation that these pick is a frame of its own, under its full name
} tp_view_options;

// For reports that copy records out.
#define TP_VIEW_OF_RECORDS ((tp_view_options){.without_frames = true, .without_sums = true})

typedef struct {
    const tp_context *context;
    tp_query query;
    const tp_profile *loaded; // the profile that the view was opened on
    tp_selection selection;
    // The profile with the selection's values, time and duration, less the lines and labels that filters remove, plus a
    // location for each frame made from labels. Indexes are the original's. Its samples still have their whole stacks.
    // Never free it.
    tp_profile profile;

    uint32_t column;
    const char *type, *unit; // "cpu" ("mean_cpu" under -mean) and "nanoseconds"; printable
    int64_t total;           // what percentages refer to
    int64_t summed_total;    // the same, but under -mean not divided
    bool overflowed;         // otherwise no sum over distinct samples can overflow

    size_t sample_count;
    TP_VEC(tp_frame) frames; // of all locations, whether or not a sample is left that has them
    tp_stack_table stacks;   // from locations to frame references

    // The rest is private to analysis/.
    tp_view_options options;
    bool has_empty_rows;      // the selection left some samples without any value, so they are left out
    bool has_idle_filter;     // one that matches nothing, of which the user was told
    tp_view_sample *selected; // NULL if all samples are there, and whole
    uint8_t *marks;           // what the filters say of each location; NULL without filters
    struct {
        uint32_t leaves, roots;
        const uint32_t *locations; // a row for each label set, then one for samples without labels
    } tag_frames;
    tp_map label_units;
    tp_arena arena;
} tp_view;

#define TP_AUTO_VIEW TP_CLEANUP(tp_view_close) tp_view

// Warns of filters that match nothing. Close the view whatever the outcome; closing a zeroed view is safe.
TP_MUST_USE tp_error *tp_view_open(tp_view *view, const tp_context *context, const tp_profile *profile,
                                   const tp_query *query, tp_view_options options);
void tp_view_close(tp_view *view);

// `index` is below sample_count. Samples keep the profile's order.
static inline tp_view_sample tp_view_sample_at(const tp_view *view, size_t index)
{
    if (view->selected)
        return view->selected[index];
    uint32_t depth = view->profile.samples.items[index].depth + view->tag_frames.leaves + view->tag_frames.roots;
    return (tp_view_sample){.sample = (uint32_t)index, .depth = depth};
}

// All columns of the sample.
static inline const int64_t *tp_view_values(const tp_view *view, tp_view_sample sample)
{
    return tp_sample_values(&view->profile, sample.sample);
}

// All columns of what a compared base had in the sample, already subtracted from its values. NULL without such a base.
static inline const int64_t *tp_view_base_values(const tp_view *view, tp_view_sample sample)
{
    const int64_t *rows = view->selection.base_values;
    return rows ? rows + (size_t)sample.sample * view->profile.sample_types.count : NULL;
}

static inline tp_weight tp_view_weight(const tp_view *view, tp_view_sample sample)
{
    const int64_t *values = tp_view_values(view, sample);
    return (tp_weight){values[view->column], view->query.mean ? values[0] : 0};
}

// A run of view->profile.labels.
static inline tp_label_set tp_view_labels(const tp_view *view, tp_view_sample sample)
{
    return tp_sample_labels(&view->profile, &view->profile.samples.items[sample.sample]);
}

static inline void tp_weight_add(tp_weight *weight, tp_weight more)
{
    weight->sum += more.sum;
    weight->divisor += more.divisor;
}

static inline bool tp_weight_is_zero(tp_weight weight)
{
    return weight.sum == 0 && weight.divisor == 0;
}

// What reports print: the sum, or under -mean the mean.
static inline int64_t tp_weight_value(tp_weight weight)
{
    bool divides = weight.divisor != 0 && (weight.divisor != -1 || weight.sum != INT64_MIN);
    return divides ? weight.sum / weight.divisor : weight.sum;
}

static inline uint64_t tp_magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

// Frames are numbered below this, which leaves room for flags.
#define TP_MAX_FRAMES (1U << 27)

// A frame reference tells a frame, and whether it was inlined into the next one.
static inline uint32_t tp_ref_frame(uint32_t reference)
{
    return reference >> 1;
}

static inline bool tp_ref_is_inlined(uint32_t reference)
{
    return reference & 1;
}

// Replaces the contents of `references` with the sample's frames, leaf first. Reuse the vector. False without memory.
TP_MUST_USE bool tp_view_stack(const tp_view *view, tp_view_sample sample, tp_u32_vec *references);

// Likewise, with the sample's locations in view->profile, less those that are hidden.
TP_MUST_USE bool tp_view_locations(const tp_view *view, tp_view_sample sample, tp_u32_vec *locations);

const uint32_t *tp_view_join_tag_frames(const tp_view *view, tp_view_sample sample, tp_u32_vec *scratch);

// For the loops that matter most: the sample's `depth` locations, hidden ones included, whose frames are in the rows
// of view->stacks from tp_view_first_row on. Only frames made from labels need `scratch`. NULL without memory.
static inline const uint32_t *tp_view_whole_stack(const tp_view *view, tp_view_sample sample, tp_u32_vec *scratch)
{
    if (view->tag_frames.locations)
        return tp_view_join_tag_frames(view, sample, scratch);
    return tp_sample_stack(&view->profile, &view->profile.samples.items[sample.sample]) + sample.first;
}

static inline size_t tp_view_first_row(const tp_view *view, tp_view_sample sample)
{
    return sample.library_only ? view->profile.locations.count : 0;
}

// The frames of a location, whatever -own_code says. The first is that of its line tp_view_first_line, and the others
// follow its lines.
static inline const uint32_t *tp_view_location_frames(const tp_view *view, uint32_t location, size_t *count)
{
    return tp_stack_table_row(&view->stacks, (view->query.own_code ? view->profile.locations.count : 0) + location,
                              count);
}

static inline uint32_t tp_view_first_line(const tp_view *view, uint32_t location)
{
    uint32_t count = view->profile.locations.items[location].line_count;
    return view->query.noinlines && count ? count - 1 : 0;
}

// The unit of a numeric label: the first one given for its key, else one that the key implies.
const char *tp_view_label_unit(const tp_view *view, tp_string_id key);

// The frame as reports print it, not yet escaped: "00000000004005d0 main main.c:12", "[libc.so.6]", "<unknown>".
void tp_put_frame_name(tp_buffer *out, const tp_frame *frame);
// Likewise, with another separator in place of the blanks.
void tp_put_frame_parts(tp_buffer *out, const tp_frame *frame, const char *separator);

// For threads: the samples fall into ranges of this many, so that a small profile is one task.
#define TP_SAMPLES_PER_TASK 16384

static inline size_t tp_sample_task_count(size_t sample_count)
{
    return (sample_count + TP_SAMPLES_PER_TASK - 1) / TP_SAMPLES_PER_TASK;
}

// One past the last sample of a task, which starts at task * TP_SAMPLES_PER_TASK.
static inline size_t tp_sample_task_end(size_t task, size_t sample_count)
{
    size_t end = (task + 1) * TP_SAMPLES_PER_TASK;
    return end < sample_count ? end : sample_count;
}
