// SPDX-License-Identifier: Apache-2.0
// timeline.h - a profile's shares by source and by time. Times count from the first event of each source.
#pragma once

#include "analysis/view.h"

typedef struct {
    const bool *sources; // a flag for each source: its shares count
    // If set, a flag for each source: it is the base. All shares are then read as positive, even those that
    // loading subtracted.
    const bool *bases;
    uint64_t from, to; // in nanoseconds, `to` excluded; 0 and UINT64_MAX keep all
} tp_slice;

// Sums the slice's shares into a row for each sample, as a report's window takes them. *base_values is NULL unless
// some source is flagged as the base.
TP_MUST_USE tp_error *tp_slice_sum(const tp_profile *profile, tp_slice slice, tp_arena *arena, const int64_t **values,
                                   const int64_t **base_values);

typedef struct {
    double all, shown; // the magnitudes of all shares, and of those whose samples pass the view's filters
} tp_timeline_bar;

typedef struct {
    uint64_t step; // nanoseconds in a bar; 0 if each bar is a source
    size_t count;
    tp_timeline_bar *bars;
} tp_timeline;

// A bar for each source; or, if the profile has event times, at most `most_bars` of equal length over the
// flagged sources. The view must be of the whole profile.
TP_MUST_USE tp_error *tp_timeline_build(const tp_view *view, const bool *sources, size_t most_bars, tp_arena *arena,
                                        tp_timeline *timeline);
