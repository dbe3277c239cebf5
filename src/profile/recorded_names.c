// SPDX-License-Identifier: Apache-2.0
// recorded_names.c - keeps the names that an input prints beside its addresses, and applies them.
#include "profile/recorded_names.h"

static const char attachment_kind[] = "recorded names";

static void free_names(void *data)
{
    tp_recorded_names *recorded = data;
    tp_vec_free(&recorded->names);
    tp_vec_free(&recorded->hidden);
    free(recorded);
}

tp_error *tp_attach_recorded_names(tp_profile *profile, tp_recorded_names **out)
{
    TP_TRY_ALLOC(*out = calloc(1, sizeof **out));
    profile->attachment = (tp_attachment){.kind = attachment_kind, .data = *out, .free = free_names};
    return NULL;
}

const tp_recorded_names *tp_profile_recorded_names(const tp_profile *profile)
{
    const tp_recorded_names *recorded = profile->attachment.kind == attachment_kind ? profile->attachment.data : NULL;
    return recorded && recorded->names.count ? recorded : NULL;
}

static tp_error *name_locations(tp_builder *builder, const tp_recorded_names *recorded)
{
    TP_AUTO_FREE TP_VEC(tp_line) lines = {0};
    for (size_t i = 0; i < recorded->names.count; i++) {
        const tp_recorded_name *name = &recorded->names.items[i];
        tp_function function = {.name = name->function, .system_name = name->function, .file = name->file};
        tp_line line = {.line = name->line};
        TP_TRY(tp_builder_function(builder, function, &line.function));
        TP_TRY_ALLOC(tp_vec_push(&lines, line));
        if (i + 1 < recorded->names.count && name[1].location == name->location)
            continue;
        TP_TRY(tp_builder_set_lines(builder, name->location, lines.items, lines.count));
        lines.count = 0;
    }
    return NULL;
}

tp_error *tp_use_recorded_names(const tp_context *context, tp_profile *profile)
{
    const tp_recorded_names *recorded = tp_profile_recorded_names(profile);
    if (!recorded)
        return NULL;
    TP_AUTO_BUILDER builder = {.profile = profile, .context = context};
    TP_TRY(name_locations(&builder, recorded));
    for (size_t i = 0; i < recorded->hidden.count; i++) {
        tp_hidden_frames hidden = recorded->hidden.items[i];
        tp_sample *sample = &profile->samples.items[hidden.sample];
        sample->first_frame += hidden.at_leaf;
        sample->depth -= hidden.at_leaf + hidden.at_root;
    }
    for (size_t i = 0; i < profile->locations.count; i++)
        profile->locations.items[i].placement = (tp_placement){0};
    for (size_t i = 0; i < profile->mappings.count; i++) {
        tp_mapping *mapping = &profile->mappings.items[i];
        mapping->has_functions = mapping->has_filenames = mapping->has_line_numbers = true;
    }
    free_names(profile->attachment.data);
    profile->attachment = (tp_attachment){0};
    return NULL;
}
