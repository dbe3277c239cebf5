// SPDX-License-Identifier: Apache-2.0
// changed_frames.c - makes the comparison that -compare would, and asks it about each frame.
#include "analysis/changed_frames.h"

#include "analysis/compare.h"

static tp_error *keep_frame(tp_changed_frames *changed, tp_frame frame)
{
    tp_str *texts[] = {&frame.name, &frame.file, &frame.object};
    for (size_t i = 0; i < TP_COUNT_OF(texts); i++) {
        tp_string_id id;
        TP_TRY(tp_strings_intern(&changed->texts, *texts[i], &id));
        *texts[i] = tp_strings_get(&changed->texts, id);
    }
    TP_TRY_ALLOC(tp_vec_push(&changed->frames, frame));
    return NULL;
}

tp_error *tp_changed_frames_find(const tp_view *view, tp_granularity granularity, tp_changed_frames *changed)
{
    if (view->selection.base != TP_BASE_COMPARED)
        return NULL;
    tp_query query = view->query;
    query.granularity = granularity == TP_GRANULARITY_ADDRESSES ? TP_GRANULARITY_LINES : granularity;
    tp_context quiet = tp_quiet_context(view->context);
    TP_AUTO_VIEW sides = {0};
    // Lines are matched across builds from the start of their function, which frames know only with their objects.
    TP_TRY(tp_comparison_open_view(&sides, &quiet, view->loaded, &query, query.granularity == TP_GRANULARITY_LINES));
    TP_AUTO_COMPARISON comparison = {0};
    tp_error *error = tp_comparison_build(&comparison, &sides, (tp_compare_options){.granularity = query.granularity});
    if (error)
        return tp_error_keep_fatal(error);
    sides.context = view->context;
    TP_TRY(tp_comparison_warn(&comparison, &sides));

    for (uint32_t frame = 0; frame < sides.frames.count; frame++)
        if (!tp_frame_is_within_noise(&comparison, frame))
            TP_TRY(keep_frame(changed, sides.frames.items[frame]));
    changed->fields = tp_frame_fields(&query);
    changed->is_known = true;
    return NULL;
}

void tp_changed_frames_free(tp_changed_frames *changed)
{
    tp_vec_free(&changed->frames);
    tp_strings_free(&changed->texts);
}
