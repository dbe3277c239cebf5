// SPDX-License-Identifier: Apache-2.0
// compare.h - what changed between two sets of runs, whether it stands out from noise, and what caused it.
// docs/statistics.md has the statistics.
//
// A run is one chosen input of the view's selection, or for a range of time against the rest, one of those two parts.
// An entry is a function, line or file, matched across builds by a name without clone suffixes or hashes.
// The stages are in compare/, in this order:
//   runs.c     puts every run on one basis: as recorded, per second, per unit of work, or normalized. It leaves out
//              idle time (idle.c), and finds the error of sampling (sampling.c, sample_weight.c).
//   drift.c    says how much the machine's speed may differ between the sides, which few runs cannot show.
//   matching.c turns the view's frames into entries, and its samples into stacks of entries; lines.c matches lines.
//   measure.c  adds up each entry's flat, own and cumulative cost in each run.
//   margins.c  gives each change an interval, from the error of sampling and the variation between runs (statistics.c).
//   causes.c   picks the few entries that explain the change, and trace.c finds the line and the callers of each.
//   gate.c     decides -fail_above.
#pragma once

#include <math.h>

#include "analysis/view.h"

// All intervals of a comparison hold at once with this probability.
#define TP_CONFIDENCE 0.98
#define TP_MOST_CAUSES 10

typedef enum {
    TP_COST_FLAT,
    TP_COST_OWN, // flat, plus the standard library and runtime below it
    TP_COST_CUM,
    TP_COST_KINDS,
} tp_cost_kind;

// The mean cost of a run on each side, on the comparison's basis. The change is known to within `margin`.
typedef struct {
    double before, after, margin;
} tp_change;

static inline double tp_change_amount(tp_change change)
{
    return change.after - change.before;
}

static inline bool tp_change_stands_out(tp_change change)
{
    double rounding = 1e-13 * (fabs(change.before) + fabs(change.after));
    return fabs(tp_change_amount(change)) > change.margin + rounding;
}

// A function, line or file, matched across builds.
typedef struct {
    tp_frame frame; // as the new side has it, if it does; the name has no clone suffix or hash
    tp_str name;    // as reports print the frame
    bool is_library;
    tp_change costs[TP_COST_KINDS];
} tp_compared;

typedef struct {
    uint32_t entry;
    tp_cost_kind kind; // the cost that explains the change: own or cum
    uint32_t callee;   // unless TP_NONE, only the part of the own cost that lies under this library entry
    tp_change change;  // of that cost
    uint32_t place;    // the view's frame for the entry's line that changed most
    bool knows_line;   // otherwise only the file of that frame is known
    uint32_t *path;    // the view's frames for the callers under which it changed most, outermost first
    size_t path_length;
} tp_cause;

typedef enum {
    TP_EXACT_COUNTS,
    TP_SAMPLED_EVENTS,
    TP_SAMPLED_ALLOCATIONS,
    TP_MEASURED_VALUES, // such as waits and spans
} tp_sampling_kind;

typedef struct {
    size_t runs;
    double samples;        // behind the costs of all its runs; 0 for exact counts and measured values
    double duration_nanos; // of a mean run; 0 unless every run tells its own
    int64_t period;        // of its first run
    bool has_mixed_periods;
    double idle;          // in a mean run; it is part of no cost
    uint32_t empty_input; // that of a run without any cost, or TP_NONE
} tp_side_summary;

typedef struct {
    bool failed;
    uint32_t entry;     // the cause that failed it, or TP_NONE for the total
    uint32_t enclosing; // unless TP_NONE, this entry is what passed the limit, and the cause is its largest part
    bool within_drift;  // it passed only because a slower machine would explain the growth
} tp_gate;

typedef struct {
    tp_side_summary sides[2];
    tp_sampling_kind sampling;
    bool has_measured_values, has_estimated_samples;
    tp_change total; // of the samples that pass the filters
    double total_sampling_error,
        total_sampling_margin; // of its change: the standard error, and what it adds to margins
    tp_change unfiltered;      // of all samples; its margin is the standard error of sampling
    double reference;          // what shares refer to: the base's total, filtered only under -relative_percentages
    size_t tests;              // how many costs the intervals are corrected for
    double drift;              // the fraction by which the machine's speed may differ between the sides' mean runs
    TP_VEC(tp_compared) entries;
    uint32_t *entry_of_frame; // for each of the view's frames
    TP_VEC(tp_cause) causes;  // the most important first
    tp_gate gate;             // if the options ask for one
    tp_arena arena;
} tp_comparison;

typedef struct {
    tp_granularity granularity; // of the entries: the view's, or a coarser one
    bool finds_causes;
    bool knows_drift; // otherwise the length of the base gives it
    double drift;     // between two lone runs
    bool has_gate;    // needs finds_causes
    double limit;     // the gate's, as a fraction of the reference
} tp_compare_options;

#define TP_AUTO_COMPARISON TP_CLEANUP(tp_comparison_free) tp_comparison

// Opens the view that a comparison needs, with the sides apart and as recorded. A range of time without a base is
// compared with the rest of the recording, per second unless the query gives another basis.
// With `keep_objects`, the frames of different builds and checkouts stay apart.
TP_MUST_USE tp_error *tp_comparison_open_view(tp_view *view, const tp_context *context, const tp_profile *profile,
                                              const tp_query *query, bool keep_objects);

// The view is from tp_comparison_open_view; its query gives -normalize, -per and -per_second.
// Fails with TP_ERR_USAGE if a side has no run. Free the comparison whatever the outcome; it borrows from the view.
TP_MUST_USE tp_error *tp_comparison_build(tp_comparison *comparison, const tp_view *view, tp_compare_options options);
void tp_comparison_free(tp_comparison *comparison);

// Warns of unequal sides and of too few runs, through the view's context.
TP_MUST_USE tp_error *tp_comparison_warn(tp_comparison *comparison, const tp_view *view);

bool tp_is_cause(const tp_comparison *comparison, uint32_t entry);

static inline bool tp_comparison_has_lone_runs(const tp_comparison *comparison)
{
    return comparison->sides[TP_BEFORE].runs == 1 && comparison->sides[TP_AFTER].runs == 1;
}

static inline bool tp_compared_stands_out(const tp_compared *entry)
{
    return tp_change_stands_out(entry->costs[TP_COST_FLAT]) || tp_change_stands_out(entry->costs[TP_COST_OWN]) ||
           tp_change_stands_out(entry->costs[TP_COST_CUM]);
}

// Whether no cost of the view's frame changed by more than noise.
static inline bool tp_frame_is_within_noise(const tp_comparison *comparison, uint32_t frame)
{
    return !tp_compared_stands_out(&comparison->entries.items[comparison->entry_of_frame[frame]]);
}
