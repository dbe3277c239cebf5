// SPDX-License-Identifier: Apache-2.0
// owner_paths.h - where an owner's cost arises, and the paths through the user's code that most of a cost takes.
// The caller weighs the view's samples: by their cost, their growth or their waiting. Only positive weights count.
#pragma once

#include "analysis/owners.h"

// Owners, outermost first. Library frames are left out unless a stack has no others, and direct recursion counts once.
typedef struct {
    const uint32_t *owners;
    size_t length;
    double weight; // of the samples that take all of it
    bool is_cut;   // it has further callers, of which none stands out
} tp_owner_path;

typedef struct {
    uint32_t owner;  // set by the caller
    double weight;   // of the samples that it owns
    uint32_t place;  // the frame of its heaviest line, or TP_NONE
    uint32_t callee; // the owner that stands for a library function with most of that line's weight, or TP_NONE
    size_t sample;   // the view's heaviest sample at that line
    tp_owner_path path;
} tp_owner_trace;

// Fills in the traces, whose owners all differ. Paths are allocated in the arena.
TP_MUST_USE tp_error *tp_trace_owners(const tp_owners *owners, const double *weights, tp_owner_trace *traces,
                                      size_t count, tp_arena *arena);

#define TP_MOST_HOT_PATHS 10

typedef struct {
    tp_owner_path paths[TP_MOST_HOT_PATHS]; // the heaviest first
    size_t count;
} tp_hot_paths;

// The paths from a root that have a tenth of the weight, and that no call extends without falling below that.
TP_MUST_USE tp_error *tp_find_hot_paths(const tp_owners *owners, const double *weights, tp_arena *arena,
                                        tp_hot_paths *hot);

// Gives each sample the owner that best names the work it is part of. That is its own, unless its own is a helper with
// several callers, or too small to matter: then it is the nearest caller that is neither.
TP_MUST_USE tp_error *tp_find_tasks(const tp_owners *owners, const double *weights, uint32_t *task_of_sample);
