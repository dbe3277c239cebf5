// SPDX-License-Identifier: Apache-2.0
// noise.c - asks the comparison about each frame of a view.
#include "web/noise.h"

#include "analysis/compare.h"
#include "analysis/flame/frames.h"

bool tp_noise_applies(const tp_inquiry *inquiry)
{
    return inquiry->slice.bases ? inquiry->request.window.base_values != NULL : *inquiry->settings.load.diff_base;
}

tp_error *tp_noise_find(const tp_inquiry *inquiry, const tp_view *view, tp_noise *noise)
{
    if (!tp_noise_applies(inquiry))
        return NULL;
    bool by_file = view->query.granularity == TP_GRANULARITY_FILES;
    tp_compare_options options = {&inquiry->slice, by_file ? TP_GRANULARITY_FILES : TP_GRANULARITY_FUNCTIONS};
    TP_AUTO_COMPARISON comparison = {0};
    tp_error *error = tp_comparison_build(&comparison, view, options);
    if (error)
        return tp_error_keep_fatal(error);

    TP_AUTO_BUFFER name = {0};
    for (uint32_t frame = 0; frame < view->frames.count; frame++) {
        if (tp_frame_is_within_noise(&comparison, frame))
            continue;
        name.size = 0;
        tp_put_frame_stem(&name, &view->frames.items[frame]);
        TP_TRY(tp_buffer_finish(&name));
        tp_string_id id;
        TP_TRY(tp_strings_intern(&noise->standing_out, tp_buffer_str(&name), &id));
    }
    noise->is_known = true;
    return NULL;
}

void tp_noise_free(tp_noise *noise)
{
    tp_strings_free(&noise->standing_out);
}

void tp_json_noise(tp_json *json, const tp_noise *noise)
{
    if (!noise->is_known)
        return;
    tp_json_begin_array(json, "standing_out");
    for (size_t i = 0; i < noise->standing_out.texts.count; i++)
        tp_json_str(json, NULL, noise->standing_out.texts.items[i]);
    tp_json_end_array(json);
}
