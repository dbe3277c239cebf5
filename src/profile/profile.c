// SPDX-License-Identifier: Apache-2.0
// profile.c - frees a profile, and finds a column by its name or number.
#include "profile/profile.h"

#include <inttypes.h>

#include "base/buffer.h"

void tp_profile_free(tp_profile *profile)
{
    tp_strings_free(&profile->strings);
    void *arrays[] = {
        profile->sample_types.items,     profile->samples.items,
        profile->values.items,           profile->frames.items,
        profile->label_sets.items,       profile->labels.items,
        profile->locations.items,        profile->lines.items,
        profile->functions.items,        profile->mappings.items,
        profile->regions.items,          profile->comments.items,
        profile->inputs.items,           profile->threads.items,
        profile->event_kinds.items,      profile->events.items,
        profile->subtotal_samples.items, profile->subtotal_values.items,
    };
    for (size_t i = 0; i < TP_COUNT_OF(arrays); i++)
        free(arrays[i]);
    if (profile->attachment.free)
        profile->attachment.free(profile->attachment.data);
    *profile = (tp_profile){0};
}

static tp_str type_name(const tp_profile *profile, size_t column)
{
    return tp_profile_string(profile, profile->sample_types.items[column].type);
}

static tp_error *no_such_type(const tp_profile *profile, const char *sample_index)
{
    TP_AUTO_BUFFER names = {0};
    for (size_t i = 0; i < profile->sample_types.count; i++)
        tp_printf(&names, "%s%s", i ? " " : "", type_name(profile, i).data);
    return tp_error_new(TP_ERR_USAGE, "sample_index \"%s\" must be one of: [%s]", sample_index,
                        tp_buffer_cstring(&names));
}

tp_error *tp_profile_find_column(const tp_profile *profile, const char *sample_index, uint32_t *column)
{
    size_t count = profile->sample_types.count;
    if (!count)
        return tp_error_new(TP_ERR_MALFORMED, "the profile has no samples, and no sample types");
    tp_str wanted = tp_str_of(sample_index), digits = wanted;
    int64_t number;
    if (tp_str_eat_int(&digits, &number) && !digits.size) {
        if (number < 0 || (uint64_t)number >= count)
            return tp_error_new(TP_ERR_USAGE, "sample_index %" PRId64 " is outside the range [0..%zu]", number,
                                count - 1);
        *column = (uint32_t)number;
        return NULL;
    }
    // Older heap profiles call their types "objects" and "space".
    tp_str older = wanted;
    tp_str_eat(&older, "inuse_");
    if (!wanted.size)
        wanted = older = tp_profile_string(profile, profile->default_sample_type);
    for (size_t i = 0; i < count && wanted.size; i++)
        if (tp_str_equal(type_name(profile, i), wanted) || tp_str_equal(type_name(profile, i), older)) {
            *column = (uint32_t)i;
            return NULL;
        }
    *column = (uint32_t)count - 1;
    return *sample_index ? no_such_type(profile, sample_index) : NULL;
}
