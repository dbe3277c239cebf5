// SPDX-License-Identifier: Apache-2.0
// export.c - applies a view to a shallow copy of its profile.
#include "analysis/export.h"

static tp_error *export_samples(const tp_view *view, tp_arena *arena, tp_profile *profile)
{
    size_t count = view->sample_count, width = profile->sample_types.count, most_frames = 0, used = 0;
    for (size_t i = 0; i < count; i++)
        most_frames += tp_view_sample_at(view, i).depth;
    if (most_frames >= UINT32_MAX)
        return tp_error_new(TP_ERR_LIMIT, "the filtered profile has too many frames to write");
    tp_sample *samples = tp_arena_alloc_raw(arena, count, sizeof *samples);
    int64_t *values = tp_arena_alloc_raw(arena, count, width * sizeof *values);
    uint32_t *frames = tp_arena_alloc_raw(arena, most_frames, sizeof *frames);
    TP_TRY_ALLOC(samples && values && frames);

    TP_AUTO_FREE tp_u32_vec locations = {0};
    for (size_t i = 0; i < count; i++) {
        tp_view_sample sample = tp_view_sample_at(view, i);
        TP_TRY(tp_check_cancelled(view->context));
        TP_TRY_ALLOC(tp_view_locations(view, sample, &locations));
        samples[i] =
            (tp_sample){(uint32_t)used, (uint32_t)locations.count, profile->samples.items[sample.sample].labels};
        memcpy(values + i * width, tp_view_values(view, sample), width * sizeof *values);
        for (size_t j = 0; j < locations.count; j++)
            frames[used++] = locations.items[j];
    }
    profile->samples.items = samples;
    profile->samples.count = count;
    profile->values.items = values;
    profile->values.count = count * width;
    profile->frames.items = frames;
    profile->frames.count = used;
    profile->shares.count = profile->share_values.count = 0; // they refer to the old samples
    return NULL;
}

#define COPY_ITEMS(arena, vec) ((vec).items = tp_arena_copy(arena, (vec).items, (vec).count, sizeof *(vec).items))

static tp_error *remove_inlined_frames(const tp_view *view, tp_arena *arena, tp_profile *profile)
{
    TP_TRY_ALLOC(COPY_ITEMS(arena, profile->mappings) && COPY_ITEMS(arena, profile->locations) &&
                 COPY_ITEMS(arena, profile->lines));
    for (size_t i = 0; i < profile->mappings.count; i++)
        profile->mappings.items[i].has_inline_frames = false;
    for (size_t i = 0; i < profile->locations.count; i++) {
        tp_location *location = &profile->locations.items[i];
        if (location->line_count > 1) {
            location->first_line += location->line_count - 1;
            location->line_count = 1;
        }
    }
    // pprof: -noinlines also takes the columns away.
    for (size_t i = 0; !view->query.showcolumns && i < profile->lines.count; i++)
        profile->lines.items[i].column = 0;
    return NULL;
}

tp_error *tp_view_export(const tp_view *view, tp_arena *arena, tp_profile *profile)
{
    *profile = view->profile;
    if (view->selected || view->tag_frames.locations)
        TP_TRY(export_samples(view, arena, profile));
    return view->query.noinlines ? remove_inlined_frames(view, arena, profile) : NULL;
}
