// SPDX-License-Identifier: Apache-2.0
// export.c - applies a view to a shallow copy of its profile.
#include "analysis/export.h"

#include "analysis/export/inputs.h"
#include "profile/columns.h"
#include "profile/importer.h"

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
        samples[i] = (tp_sample){.first_frame = (uint32_t)used,
                                 .depth = (uint32_t)locations.count,
                                 .labels = profile->samples.items[sample.sample].labels};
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

// Gives `after` the new side's own values, and `before` the base's, negated and labelled as -diff_base has them.
static tp_error *split_sides(const tp_view *view, tp_arena *arena, tp_profile *after, tp_profile *before)
{
    size_t width = after->sample_types.count;
    tp_profile base = *after;
    TP_TRY_ALLOC(COPY_ITEMS(arena, after->values) && COPY_ITEMS(arena, base.values));
    for (size_t i = 0; i < view->sample_count; i++) {
        for (size_t j = 0; j < width; j++) {
            int64_t value = tp_view_base_values(view, tp_view_sample_at(view, i))[j];
            after->values.items[i * width + j] += value;
            base.values.items[i * width + j] = value;
        }
    }
    base.inputs.count = 0;
    base.duration_nanos = 0;
    TP_CLEANUP(tp_importer_free) tp_importer importer = {.builder = {.profile = before, .context = view->context}};
    TP_TRY(tp_import_profile(&importer, &base));
    return tp_profile_make_base(view->context, before, true);
}

// Leaves out the locations and functions that only the samples outside the selection used, as a merge would.
static tp_error *rebuild(const tp_view *view, bool labels_base, tp_export *export)
{
    TP_AUTO_PROFILE base = {0};
    if (labels_base)
        TP_TRY(split_sides(view, &export->arena, &export->profile, &base));
    TP_CLEANUP(tp_importer_free)
    tp_importer importer = {.builder = {.profile = &export->rebuilt, .context = view->context}};
    TP_TRY(tp_import_profile(&importer, &export->profile));
    if (labels_base)
        TP_TRY(tp_import_profile(&importer, &base));
    export->profile = export->rebuilt;
    return NULL;
}

tp_error *tp_view_export(const tp_view *view, tp_export *export)
{
    *export = (tp_export){.profile = view->profile};
    if (view->selected || view->tag_frames.locations)
        TP_TRY(export_samples(view, &export->arena, &export->profile));
    TP_TRY(tp_export_inputs(view, &export->arena, &export->profile));
    bool labels_base = view->selection.replaces_base && view->selection.base_values;
    if (view->has_empty_rows || labels_base)
        TP_TRY(rebuild(view, labels_base, export));
    return view->query.noinlines ? remove_inlined_frames(view, &export->arena, &export->profile) : NULL;
}

void tp_export_free(tp_export *export)
{
    tp_profile_free(&export->rebuilt);
    tp_arena_release(&export->arena);
}
