// SPDX-License-Identifier: Apache-2.0
// search.h - finds the frames of a flame that a pattern selects, and what they cost. Flags have one for each frame.
#pragma once

#include "analysis/flame/flame.h"

// Flags the frames of the tree that -focus would select. A bad pattern gives TP_ERR_USAGE.
TP_MUST_USE tp_error *tp_flame_select(const tp_flame *flame, const tp_context *context, const char *pattern,
                                      bool *selected, bool *any);

// Flags them by the names on their boxes, such as "parse:12" and "[libc.so.6]", as the anchored pivots of pprof's links
// do.
TP_MUST_USE tp_error *tp_flame_select_by_name(const tp_flame *flame, const tp_context *context, const char *pattern,
                                              bool *selected);

typedef struct {
    tp_balance cost;    // of the stacks that hold a selected frame, each counted once
    size_t frame_count; // of the merged frames that are selected in them
    bool *frames;       // flags those; from malloc
} tp_flame_matches;

// With `pivots`, counts only the stacks that hold one. Free the matches' frames whatever the outcome.
TP_MUST_USE tp_error *tp_flame_count_matches(const tp_flame *flame, const bool *selected, const bool *pivots,
                                             tp_flame_matches *matches);
