// SPDX-License-Identifier: Apache-2.0
// flame.h - the stacks of a view, merged so that flame graphs of them can be laid out quickly.
// It borrows the view. Once built it never changes, so threads may share it.
#pragma once

#include "analysis/flame/tree.h"

typedef struct {
    tp_str name;      // in full: a function or a file, perhaps with line and address, or "[libfoo.so]"
    size_t stem_size; // of the name without line and address
    tp_str function, file, object;
    // An instantiation is a frame of its own. This is the frame that merges it with its siblings; for all
    // other frames, their own index.
    uint32_t merged;
    uint32_t instantiations; // how many this frame merges; 0 if it cannot be opened
} tp_flame_frame;

typedef struct {
    const tp_view *view;
    tp_totals totals;
    // Frame 0 stands for the whole profile, frame i of the view is frame i + 1, and instantiations follow.
    TP_VEC(tp_flame_frame) frames;
    tp_flame_tree tree;
    tp_arena arena;
} tp_flame;

#define TP_AUTO_FLAME TP_CLEANUP(tp_flame_free) tp_flame

// Free the flame whatever the outcome; freeing a zeroed one is safe.
TP_MUST_USE tp_error *tp_flame_build(tp_flame *flame, const tp_view *view);
void tp_flame_free(tp_flame *flame);

// Sets a flag for each frame whose name, or with `files_too` whose file, the pattern selects. Instantiations
// are also selected with the frame that merges them.
TP_MUST_USE tp_error *tp_flame_select(const tp_flame *flame, const tp_context *context, const char *pattern,
                                      bool files_too, bool *selected);

typedef struct {
    tp_balance cost;    // of the stacks that hold a selected frame, each counted once
    size_t frame_count; // selected frames that are in some stack, instantiations counting as one
} tp_flame_matches;

TP_MUST_USE tp_error *tp_flame_count_matches(const tp_flame *flame, const bool *selected, tp_flame_matches *matches);
