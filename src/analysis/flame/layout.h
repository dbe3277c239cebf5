// SPDX-License-Identifier: Apache-2.0
// layout.h - the boxes of a flame graph. Neighbours that are too narrow to see become one box, a group.
// ui/flame/local.js does the same for files that have no server behind them.
#pragma once

#include "analysis/flame/flame.h"

#define TP_FLAME_MAX_BOXES 12000 // beyond it, the narrowest go
#define TP_FLAME_MAX_ROWS 2000   // on each side of row 0

typedef struct {
    uint32_t frame; // 0 for a group
    int32_t row;    // row 0 holds the root or the pivots; negative rows lie above it
    int64_t left;   // in the units of widths
    tp_balance cost;
    tp_balance self;  // the part of the cost whose stacks end here; zero for callers
    bool inlined;     // in all of its stacks
    bool matches;     // it holds a flagged frame; for a group, also further from row 0
    uint32_t members; // of a group; otherwise 0
    int64_t widest_member;
} tp_flame_box;

typedef struct {
    // If set, a flag for each frame. Row 0 then holds the flagged frames, each stack counting for the one
    // nearest its root, with their callees below and their callers above.
    const bool *pivots;
    const bool *opened;  // if set, a flag for each frame: it is shown as its instantiations
    const bool *matches; // if set, a flag for each frame that a search found
    bool inverted;       // callers go below: without pivots, the leaves are in row 1
    double resolution;   // how many of the narrowest boxes fill the picture
    double from, to;     // the part of the width, within 0 to 1, that is magnified to fill the picture
} tp_flame_options;

typedef struct {
    TP_VEC(tp_flame_box) boxes; // siblings are ordered by width, but an opened template stays in its place
    tp_balance cost;            // of row 0
    bool too_deep;              // rows past TP_FLAME_MAX_ROWS are left out
} tp_flame_layout;

// The boxes come first, so that TP_AUTO_FREE frees a layout. Free it whatever the outcome.
TP_MUST_USE tp_error *tp_flame_lay_out(const tp_flame *flame, const tp_context *context, tp_flame_options options,
                                       tp_flame_layout *layout);
