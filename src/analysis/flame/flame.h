// SPDX-License-Identifier: Apache-2.0
// flame.h - the stacks of a view, merged so that flame graphs of them can be laid out quickly.
// It borrows the view. Once built it never changes, so threads may share it.
#pragma once

#include "analysis/flame/tree.h"

typedef struct {
    tp_str name;      // in full: a function or a file, perhaps with line and address, or "[libfoo.so]"
    size_t stem_size; // of the name without line and address
    tp_str function, file, object;
    const tp_frame *view_frame; // all empty for the root
    // A frame of the view may merge several functions or binaries, such as the instantiations of a template. The tree
    // then holds a variant for each, so that a pattern selects a frame of the tree either wholly or not at all.
    uint32_t merged;         // the frame that is shown for this one; its own index, unless it is a variant
    uint32_t opened;         // likewise, while the template is open
    uint32_t instantiations; // how many this frame merges; 0 if it cannot be opened
    uint32_t location, line; // one that has this frame in the tree; the location is TP_NONE if there is none
} tp_flame_frame;

typedef struct {
    const tp_view *view;
    tp_totals totals;
    // Frame 0 stands for the whole profile, frame i of the view is frame i + 1, and variants follow.
    TP_VEC(tp_flame_frame) frames;
    tp_flame_tree tree;
    tp_arena arena;
} tp_flame;

#define TP_AUTO_FLAME TP_CLEANUP(tp_flame_free) tp_flame

// Free the flame whatever the outcome; freeing a zeroed one is safe.
TP_MUST_USE tp_error *tp_flame_build(tp_flame *flame, const tp_view *view);
void tp_flame_free(tp_flame *flame);
