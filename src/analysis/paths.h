// SPDX-License-Identifier: Apache-2.0
// paths.h - the call tree of a view, trimmed as its query says, with each chain of single calls joined into one path.
#pragma once

#include "analysis/view.h"

// A chain of frames that the same samples pass through.
typedef struct {
    uint32_t parent;                   // the path that calls it, or TP_NONE
    uint32_t depth;                    // how many paths lie above it
    uint32_t first_frame, frame_count; // in `frames`, the caller first
    tp_weight flat;                    // of the samples that end in its last frame
    tp_weight cum;
} tp_call_path;

typedef struct {
    TP_VEC(tp_call_path) paths; // each is followed by all that lie under it; siblings come costliest first
    tp_u32_vec frames;          // of the view
    size_t dropped;             // branches that were trimmed, not counting what lies under them
    uint64_t most_dropped_cum;  // the greatest magnitude among them
} tp_call_paths;

#define TP_AUTO_CALL_PATHS TP_CLEANUP(tp_call_paths_free) tp_call_paths

// A nodecount below 1 sets no limit. Free the paths whatever the outcome; freeing zeroed ones is safe.
TP_MUST_USE tp_error *tp_call_paths_build(tp_call_paths *paths, const tp_view *view);
void tp_call_paths_free(tp_call_paths *paths);
