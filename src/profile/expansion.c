// SPDX-License-Identifier: Apache-2.0
// expansion.c - weighs what a profile stands for against the size of its input.
#include "profile/expansion.h"

#include <math.h>

#include "base/sort.h"

enum {
    ITEM_SIZE = 64,       // what a report spends on a frame or a label, besides its names
    TEXT_TO_MEMORY = 256, // the text that a byte of memory is allowed for
};
static const double free_text = 0x1p32, free_memory = 0x1p28;

static double allowed_text(const tp_context *context, const tp_profile *profile)
{
    return profile->input_size ? (double)context->limits.expansion * (double)profile->input_size : INFINITY;
}

static tp_error *refuse(const tp_context *context, const char *what)
{
    return tp_error_wrap(tp_error_limit("expansion", context->limits.expansion), "%s", what);
}

tp_error *tp_check_expansion_in_memory(const tp_context *context, const tp_profile *profile, uint64_t bytes)
{
    if ((double)bytes <= free_memory || (double)bytes <= allowed_text(context, profile) / TEXT_TO_MEMORY)
        return NULL;
    return refuse(context, "the stacks and values are far larger than the input");
}

static double size_of(const tp_profile *profile, tp_string_id id)
{
    return (double)tp_profile_string(profile, id).size;
}

static double weigh_function(const tp_profile *profile, const tp_function *function)
{
    return ITEM_SIZE + TP_MAX(size_of(profile, function->name), size_of(profile, function->system_name)) +
           size_of(profile, function->file);
}

static double weigh_location(const tp_profile *profile, const tp_location *location)
{
    double weight =
        location->mapping == TP_NONE ? 0 : size_of(profile, profile->mappings.items[location->mapping].file);
    for (uint32_t i = 0; i < location->line_count; i++)
        weight +=
            weigh_function(profile, &profile->functions.items[profile->lines.items[location->first_line + i].function]);
    return TP_MAX(weight, ITEM_SIZE);
}

static double weigh_label_set(const tp_profile *profile, tp_label_set set)
{
    double weight = 0;
    for (uint32_t i = 0; i < set.count; i++) {
        tp_label label = profile->labels.items[set.first + i];
        weight += ITEM_SIZE + size_of(profile, label.key) + size_of(profile, label.text) + size_of(profile, label.unit);
    }
    return weight;
}

// The records that no sample needs to use.
static double weigh_tables(const tp_profile *profile)
{
    double weight = 0;
    for (size_t i = 0; i < profile->functions.count; i++)
        weight += weigh_function(profile, &profile->functions.items[i]);
    for (size_t i = 0; i < profile->mappings.count; i++)
        weight +=
            size_of(profile, profile->mappings.items[i].file) + size_of(profile, profile->mappings.items[i].build_id);
    for (size_t i = 0; i < profile->sample_types.count; i++)
        weight += size_of(profile, profile->sample_types.items[i].type) +
                  size_of(profile, profile->sample_types.items[i].unit);
    for (size_t i = 0; i < profile->comments.count; i++)
        weight += size_of(profile, profile->comments.items[i]);
    return weight;
}

// Stops once the weight is past `enough`.
static tp_error *weigh(const tp_profile *profile, double enough, double *weight)
{
    TP_AUTO_FREE double *locations = tp_alloc_large(profile->locations.count + 1, sizeof *locations);
    TP_TRY_ALLOC(locations);
    *weight = weigh_tables(profile);
    for (size_t i = 0; i < profile->locations.count; i++)
        *weight += locations[i] = weigh_location(profile, &profile->locations.items[i]);
    for (size_t i = 0; i < profile->samples.count && *weight <= enough; i++) {
        const tp_sample *sample = &profile->samples.items[i];
        const uint32_t *stack = tp_sample_stack(profile, sample);
        *weight += weigh_label_set(profile, tp_sample_labels(profile, sample));
        for (uint32_t level = 0; level < sample->depth; level++)
            *weight += locations[stack[level]];
    }
    return NULL;
}

// No less than the weight, from the largest record of each kind. It spares ordinary profiles a walk of their stacks.
static double bound_weight(const tp_profile *profile)
{
    size_t longest = 0, most_lines = 0, most_labels = 0, frames = 0;
    for (size_t i = 0; i < profile->strings.texts.count; i++)
        longest = TP_MAX(longest, profile->strings.texts.items[i].size);
    for (size_t i = 0; i < profile->locations.count; i++)
        most_lines = TP_MAX(most_lines, profile->locations.items[i].line_count);
    for (size_t i = 0; i < profile->label_sets.count; i++)
        most_labels = TP_MAX(most_labels, profile->label_sets.items[i].count);
    for (size_t i = 0; i < profile->samples.count; i++)
        frames += profile->samples.items[i].depth;
    size_t records =
        profile->functions.count + profile->mappings.count + profile->sample_types.count + profile->comments.count;
    double items = (double)(frames + profile->locations.count) * (double)TP_MAX(most_lines, 1) +
                   (double)profile->samples.count * (double)most_labels + (double)records;
    return items * (ITEM_SIZE + 3 * (double)longest);
}

tp_error *tp_check_expansion_as_text(const tp_context *context, const tp_profile *profile)
{
    double allowed = TP_MAX(allowed_text(context, profile), free_text), weight = bound_weight(profile);
    if (weight > allowed)
        TP_TRY(weigh(profile, allowed, &weight));
    return weight > allowed ? refuse(context, "written out with its names, the profile is far larger than the input")
                            : NULL;
}
