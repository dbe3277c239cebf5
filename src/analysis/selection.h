// SPDX-License-Identifier: Apache-2.0
// selection.h - the part of what was recorded that a query asks about: which inputs, on which side of a comparison,
// on which threads, within which range of time, and on what scale.
//
// Loading records facts and never scales them. Every view starts by making a selection from the query's `inputs`,
// `base_inputs`, `tid`, `time` and `normalize`, so flags, the shell and URLs get the same figures. There are two steps:
//   tp_selection_choose puts each input on a side or leaves it out, and lines up the inputs' clocks.
//   tp_selection_sum adds up the chosen subtotals or events into a row of values for each sample.
// Filters on names and labels come afterwards, in the view.
#pragma once

#include "analysis/query.h"
#include "base/buffer.h"
#include "base/context.h"
#include "profile/profile.h"

typedef enum { TP_BEFORE, TP_AFTER } tp_side; // without a base, all inputs are on the side TP_AFTER

typedef enum {
    TP_BASE_NONE,
    TP_BASE_SUBTRACTED, // as with -base: only the differences are shown
    TP_BASE_COMPARED,   // as with -diff_base: each side keeps its own costs, and percentages are of the base
} tp_base_kind;

// Nanoseconds from an input's origin. The end is excluded, unless it is UINT64_MAX.
typedef struct {
    uint64_t start, end;
} tp_time_range;

#define TP_ALL_TIME ((tp_time_range){0, UINT64_MAX})

typedef struct {
    bool is_on[2];        // by side; an input may be on both
    int64_t origin_nanos; // on the input's clock: the time from which a range counts
} tp_input_choice;

// The costs of one chosen input within the range, as recorded. A sample may have several rows.
typedef struct {
    uint32_t input;
    tp_side side;
    int64_t duration_nanos; // 0 if it is not known
    size_t count;
    const uint32_t *samples; // of each row; NULL if row i is sample i
    const int64_t *rows;
} tp_run;

typedef struct {
    tp_base_kind base;
    bool replaces_base; // the sides are not the ones that were loaded, so the label of -diff_base is out of date
    bool base_is_rest;  // the base is the time outside the range
    bool has_range;
    tp_time_range range;
    const bool *threads;   // NULL for all; else one for the events without a thread, then one for each of the profile's
    tp_str unknown_thread; // the first item of the query's list that names no thread
    bool base_has_thread;
    tp_input_choice *inputs; // for each of the profile's
    size_t input_counts[2];  // by side
    size_t earlier_states;   // how many inputs were left out for another state of their process
    double untimed_share;    // of the other inputs' cost: what no event accounts for, and so is left out too
    size_t untimed_inputs;   // how many were left out of the range or the threads because they have no events

    // tp_selection_sum fills in the rest.
    tp_run *runs; // none if loading kept only the sum of several inputs
    size_t run_count;
    bool is_averaged;                   // each side is the mean of its inputs
    const int64_t *values;              // a row for each sample: the new side less the base
    const int64_t *base_values;         // likewise: the base's own values; NULL unless `base` is TP_BASE_COMPARED
    int64_t time_nanos, duration_nanos; // as in the profile, but of what was chosen
} tp_selection;

// Whether the query needs the inputs' subtotals, or their events, to be kept while loading.
bool tp_query_needs_subtotals(const tp_query *query);
bool tp_query_needs_events(const tp_query *query);

// `column` is the sample type that will be shown. The selection's memory comes from the arena.
TP_MUST_USE tp_error *tp_selection_choose(tp_selection *selection, const tp_profile *profile, const tp_query *query,
                                          uint32_t column, tp_arena *arena);

typedef struct {
    bool normalize;         // scales the new side to the total of the base
    bool keeps_sides_apart; // treats a subtracted base as a compared one
    bool without_scaling;   // the caller weighs the runs itself
} tp_sum_options;

TP_MUST_USE tp_error *tp_selection_sum(tp_selection *selection, const tp_context *context, const tp_profile *profile,
                                       tp_sum_options options, tp_arena *arena);

// Tells the user of inputs that were left out, averaged, or recorded with broken stacks.
TP_MUST_USE tp_error *tp_selection_warn(const tp_selection *selection, const tp_context *context,
                                        const tp_profile *profile);

// From the input's first event to the end of its recording, counted from its origin.
tp_time_range tp_selection_input_times(const tp_selection *selection, const tp_profile *profile, uint32_t index);

// All of an input's costs. It must have subtotals, or be the profile's only input.
tp_run tp_run_of_input(const tp_profile *profile, uint32_t index);

static inline bool tp_selection_has_input(const tp_selection *selection, size_t input)
{
    return selection->inputs[input].is_on[TP_BEFORE] || selection->inputs[input].is_on[TP_AFTER];
}

// Whether the costs are sums of chosen events, rather than whole inputs.
static inline bool tp_selection_is_of_events(const tp_selection *selection)
{
    return selection->has_range || selection->threads;
}

// `thread` is an event's, and so may be TP_NONE.
static inline bool tp_selection_has_thread(const tp_selection *selection, uint32_t thread)
{
    return !selection->threads || selection->threads[thread + 1];
}

// A thread as the query's `tid` names it. Several inputs may have the same thread, unless its number is made up.
typedef struct {
    int64_t pid, tid;
    uint32_t input; // TP_NONE if the ids are enough
} tp_thread_id;

// `index` is in the profile's threads, or TP_NONE.
tp_thread_id tp_thread_id_of(const tp_profile *profile, uint32_t index);
int tp_thread_id_compare(tp_thread_id a, tp_thread_id b);
// "PID:TID" or "PID:TID@INPUT".
void tp_put_thread_id(tp_buffer *out, tp_thread_id id);

// Reads "A-B" in seconds, where either end may be left out.
TP_MUST_USE tp_error *tp_time_range_parse(const char *text, tp_time_range *range);

// The times of an event, counted from an origin that is not after it.
static inline tp_time_range tp_event_times(const tp_profile *profile, const tp_event *event, int64_t origin_nanos)
{
    return (tp_time_range){(uint64_t)event->time_nanos - (uint64_t)origin_nanos,
                           (uint64_t)tp_event_end(profile, event) - (uint64_t)origin_nanos};
}

// What an event adds to its kind's columns within a range.
typedef struct {
    int64_t value;
    bool is_counted; // it starts within the range
} tp_event_part;

tp_event_part tp_event_part_in(const tp_profile *profile, const tp_event *event, int64_t origin_nanos,
                               tp_time_range range);

static inline int64_t tp_event_part_value(const tp_event_kind *kind, tp_event_part part, uint32_t column)
{
    if (kind->value_column == column || kind->sum_column == column)
        return part.value;
    return kind->count_column == column && part.is_counted;
}

static inline uint32_t tp_run_sample(const tp_run *run, size_t row)
{
    return run->samples ? run->samples[row] : (uint32_t)row;
}
