// SPDX-License-Identifier: Apache-2.0
// steps.h - the steps that open a view, in the order in which they run.
// A step that edits the view's profile gives it new arrays in the view's arena.
#pragma once

#include "analysis/view.h"

// The bits of view->marks. A hidden location has only the first two.
enum {
    TP_MARK_FOCUS = 1,
    TP_MARK_IGNORE = 2,
    TP_MARK_VISIBLE = 4,
    TP_MARK_SHOW_FROM = 8,
    TP_MARK_PRUNE_FROM = 16,
    TP_MARK_OWN_CODE = 32,
};

// Tables by label set have one more row, for samples without labels.
static inline size_t tp_label_row(const tp_profile *profile, uint32_t sample)
{
    uint32_t set = profile->samples.items[sample].labels;
    return set == TP_NONE ? profile->label_sets.count : set;
}

// Whether the selection leaves the sample no value in any column, on either side.
static inline bool tp_view_row_is_empty(const tp_view *view, uint32_t sample)
{
    const int64_t *base = tp_view_base_values(view, (tp_view_sample){.sample = sample});
    for (size_t i = 0; base && i < view->profile.sample_types.count; i++)
        if (base[i])
            return false;
    return tp_sample_is_zero(&view->profile, sample);
}

// Renames the anonymous functions of a chosen base, or under `follows_builds` of each run, after the later ones.
TP_MUST_USE tp_error *tp_view_follow_moved_functions(tp_view *view);

// Under `keeps_sides_apart`, gives one name to a Rust function that each side has in another mangling. Where one
// mangling tells apart what the other does not, as v0 does with closures, all take the coarser name.
TP_MUST_USE tp_error *tp_view_join_rust_manglings(tp_view *view);
// -tagroot and -tagleaf.
TP_MUST_USE tp_error *tp_view_add_tag_frames(tp_view *view);
// The filters on names, and -own_code: sets view->marks and removes lines.
TP_MUST_USE tp_error *tp_view_mark_locations(tp_view *view);
// -labels, -tagfocus and -tagignore: whether each label row passes. *passes stays NULL without those filters.
TP_MUST_USE tp_error *tp_view_match_labels(tp_view *view, const bool **passes);
// The part of that for -labels: clears the flags of the rows that fail.
TP_MUST_USE tp_error *tp_view_match_exact_labels(tp_view *view, bool *passes);
// Sets view->selected and view->sample_count.
TP_MUST_USE tp_error *tp_view_filter_samples(tp_view *view, const bool *labels_pass);
// -tagshow and -taghide.
TP_MUST_USE tp_error *tp_view_hide_labels(tp_view *view);
// Sets view->frames and view->stacks. Under -own_code a second row for each location serves library_only samples.
TP_MUST_USE tp_error *tp_view_make_frames(tp_view *view);
