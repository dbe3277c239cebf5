// SPDX-License-Identifier: Apache-2.0
// changed_frames.c - makes the comparison that -compare would, and asks it about each frame.
#include "analysis/changed_frames.h"

#include "analysis/compare.h"
#include "analysis/flame/frames.h"

tp_error *tp_changed_frames_find(const tp_view *view, tp_changed_frames *changed)
{
    if (view->selection.base != TP_BASE_COMPARED)
        return NULL;
    tp_context quiet = tp_quiet_context(view->context);
    TP_AUTO_VIEW sides = {0};
    TP_TRY(tp_comparison_open_view(&sides, &quiet, view->loaded, &view->query, false));
    bool by_file = view->query.granularity == TP_GRANULARITY_FILES;
    tp_compare_options options = {.granularity = by_file ? TP_GRANULARITY_FILES : TP_GRANULARITY_FUNCTIONS};
    TP_AUTO_COMPARISON comparison = {0};
    tp_error *error = tp_comparison_build(&comparison, &sides, options);
    if (error)
        return tp_error_keep_fatal(error);

    TP_AUTO_BUFFER name = {0};
    for (uint32_t frame = 0; frame < sides.frames.count; frame++) {
        if (tp_frame_is_within_noise(&comparison, frame))
            continue;
        name.size = 0;
        tp_put_frame_stem(&name, &sides.frames.items[frame]);
        TP_TRY(tp_buffer_finish(&name));
        tp_string_id id;
        TP_TRY(tp_strings_intern(&changed->names, tp_buffer_str(&name), &id));
    }
    changed->is_known = true;
    return NULL;
}

void tp_changed_frames_free(tp_changed_frames *changed)
{
    tp_strings_free(&changed->names);
}
