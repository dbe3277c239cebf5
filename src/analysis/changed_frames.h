// SPDX-License-Identifier: Apache-2.0
// changed_frames.h - which frames of a comparison changed by more than noise, so that a page can grey out the others.
#pragma once

#include "analysis/identity.h"
#include "analysis/view.h"

// A zeroed one is not known.
typedef struct {
    bool is_known;
    tp_fields fields; // that tell the frames apart
    TP_VEC(tp_frame) frames;
    tp_strings texts;
} tp_changed_frames;

#define TP_AUTO_CHANGED_FRAMES TP_CLEANUP(tp_changed_frames_free) tp_changed_frames

// Judges as -compare does at that granularity, and gives its warnings. Leaves the frames unknown if the view compares
// nothing, or if its noise cannot be judged. Free them whatever the outcome.
TP_MUST_USE tp_error *tp_changed_frames_find(const tp_view *view, tp_granularity granularity,
                                             tp_changed_frames *changed);
void tp_changed_frames_free(tp_changed_frames *changed);
