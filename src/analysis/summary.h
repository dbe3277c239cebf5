// SPDX-License-Identifier: Apache-2.0
// summary.h - the few facts about a profile that a newcomer needs: how its cost splits, which of the user's functions
// have it, where threads wait, what happened when, and what grew or changed.
// With a base, all but the comparison is of the new side.
#pragma once

#include "analysis/compare.h"
#include "analysis/phases.h"
#include "analysis/timeline.h"
#include "analysis/trend.h"

#define TP_SUMMARY_ROWS 8

typedef struct {
    double total;
    tp_owner_trace rows[TP_SUMMARY_ROWS]; // the costliest first
    tp_str threads[TP_SUMMARY_ROWS];      // the name of the threads that have nearly all of a row's cost, or empty
    size_t count;
    tp_hot_paths hot;
} tp_ranking;

typedef struct {
    tp_str name; // the file's last component, or "kernel"; empty for code in no known file
    double cost; // of the samples whose leaf is in it
} tp_binary_cost;

// Costs are of the samples that pass the filters, and unless they say otherwise in the view's column.
typedef struct {
    tp_owners owners;
    double reference; // what shares refer to
    double samples;   // behind the cost; 0 for exact counts
    tp_sampling_kind sampling;

    double user, kernel;         // by the leaf; neither has the time of waits, or what is idle or unsampled
    double idle;                 // part of the total, but of no row
    double unnamed;              // with a leaf that has no name
    uint32_t unnamed_frame;      // the costliest such leaf, or TP_NONE
    double truncated, unsampled; // under the recorder's frames of those names
    double negative;             // the magnitude of negative values, which all else leaves out
    tp_binary_cost binaries[TP_SUMMARY_ROWS];
    size_t binary_count;

    tp_ranking costs;

    uint32_t wait_column; // TP_NONE if the profile does not record waits; else the next two are in it
    double runnable;
    tp_ranking blocked; // has no rows if the view's column holds the waits too
    // The blocked time of threads that did nothing but wait in one place, as the helpers of a server do. It has no rows
    // among `blocked`, unless there is hardly any other.
    double parked;
    bool omits_parked;

    tp_timeline threads; // without cells; zeroed if the profile has no times
    tp_phases phases;

    tp_trend trend; // zeroed unless the inputs are a series of states

    tp_view compared_view;
    tp_comparison comparison;
    bool is_compared;       // the comparison was made; a saved difference lacks the runs that it takes
    tp_change total_change; // with any base
    // In place of a comparison's causes: the owners that changed most, whether or not beyond noise.
    struct {
        uint32_t owner;
        tp_change change;
    } changes[TP_SUMMARY_ROWS];
    size_t change_count;
    tp_arena arena;
} tp_summary;

#define TP_AUTO_SUMMARY TP_CLEANUP(tp_summary_free) tp_summary

// A summary must not move. Free it whatever the outcome; freeing a zeroed one is safe.
TP_MUST_USE tp_error *tp_summary_build(tp_summary *summary, const tp_context *context, const tp_profile *profile,
                                       const tp_query *query);
void tp_summary_free(tp_summary *summary);

// Whether so much blocked time deserves a mention, beside the length of the recording.
static inline bool tp_is_notable_wait(const tp_summary *summary, double nanos)
{
    return nanos >= (double)summary->owners.view.profile.duration_nanos / 20;
}

// Whether the cost is memory that was in use at some moment.
bool tp_summary_is_of_held_memory(const tp_summary *summary);

// Whether the trace's time goes to waiting for another thread or process to end, whose work is the real cause.
bool tp_summary_is_join(const tp_summary *summary, const tp_owner_trace *trace);

// The short phase that stands out most from the rest of the recording, or NULL.
const tp_phase *tp_summary_spike(const tp_summary *summary);
