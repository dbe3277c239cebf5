// SPDX-License-Identifier: Apache-2.0
// sampling.c - works out how a column's values were sampled.
#include "analysis/compare/sampling.h"

#include "profile/units.h"

// Java's heap profiles do not state their rate, which is fixed.
enum { JAVA_HEAP_PERIOD = 512 * 1024 };

static tp_str type_of(const tp_profile *profile, uint32_t column)
{
    return tp_profile_string(profile, profile->sample_types.items[column].type);
}

static uint32_t find_column(const tp_profile *profile, tp_str stem, const char *suffix)
{
    for (uint32_t column = 0; column < profile->sample_types.count; column++) {
        tp_str type = type_of(profile, column);
        if (tp_str_eat_suffix(&type, suffix) && tp_str_equal(type, stem))
            return column;
    }
    return TP_NONE;
}

static bool is_sampled_heap(const tp_profile *profile)
{
    if (!profile->period_type.type)
        return profile->period == 0 && profile->drop_frames && tp_str_is(type_of(profile, 0), "inuse_objects");
    return profile->period > 1 && tp_str_is(tp_profile_string(profile, profile->period_type.unit), "bytes");
}

// What one unit of the period is in the column's unit, or 0 if the period measures something else.
static double find_period_ratio(const tp_profile *profile, uint32_t column)
{
    tp_value_type type = profile->sample_types.items[column], period = profile->period_type;
    const char *from = tp_profile_string(profile, period.unit).data, *to = tp_profile_string(profile, type.unit).data;
    const char *unused;
    if (type.type != period.type)
        return 0;
    return tp_units_compatible(from, to) ? tp_unit_scale(1, from, to, &unused) : type.unit == period.unit;
}

tp_sampling tp_sampling_of_column(const tp_profile *profile, uint32_t column)
{
    tp_sampling sampling = {.column = column, .counts = TP_NONE, .bytes = TP_NONE};
    tp_str stem = type_of(profile, column), none = TP_STR("");
    if (tp_str_eat_suffix(&stem, "objects") || tp_str_eat_suffix(&stem, "space")) {
        sampling.counts = find_column(profile, stem, "objects");
        sampling.bytes = find_column(profile, stem, "space");
        sampling.kind = is_sampled_heap(profile) ? TP_SAMPLED_ALLOCATIONS : TP_EXACT_COUNTS;
        return sampling;
    }
    if (tp_str_eat_suffix(&stem, "_event") || tp_str_eat_suffix(&stem, "_sample"))
        sampling.counts = find_column(profile, stem, "_sample");
    tp_str_eat_suffix(&stem, "_samples");
    if (sampling.counts == TP_NONE) // perf's sum over the kinds of core of a hybrid CPU
        sampling.counts = find_column(profile, stem, "_samples");
    if (sampling.counts == TP_NONE)
        sampling.counts = find_column(profile, none, "samples");
    if (sampling.counts == TP_NONE && profile->period > 1) {
        sampling.counts = find_column(profile, none, "contentions");
        sampling.counts_are_scaled = true;
        sampling.period_ratio = find_period_ratio(profile, column);
    }
    if (sampling.counts != TP_NONE || sampling.period_ratio > 0)
        sampling.kind = TP_SAMPLED_EVENTS;
    return sampling;
}

static double magnitude_in(const int64_t *row, uint32_t column)
{
    return column == TP_NONE ? 0 : (double)tp_magnitude(row[column]);
}

tp_sampling_error tp_sampling_error_of_row(const tp_sampling *sampling, const int64_t *row, int64_t period)
{
    double value = magnitude_in(row, sampling->column), samples = magnitude_in(row, sampling->counts);
    double missed = 1; // the chance that one event or object goes unseen
    if (sampling->kind == TP_EXACT_COUNTS || value == 0)
        return (tp_sampling_error){0};
    if (sampling->kind == TP_SAMPLED_ALLOCATIONS) {
        double rate = period ? (double)period : JAVA_HEAP_PERIOD, bytes = magnitude_in(row, sampling->bytes);
        bool knows_size = samples > 0 && bytes > 0;
        missed = period == 1 ? 0 : knows_size ? exp(-bytes / samples / fabs(rate)) : 1;
        samples = knows_size ? samples * (1 - missed) : bytes / fabs(rate);
    } else if (sampling->counts_are_scaled) {
        double step = fmax((double)period, 1);
        samples = sampling->counts == TP_NONE ? value / (step * sampling->period_ratio) : samples / step;
    }
    samples = fmax(samples, 1);
    return (tp_sampling_error){samples, value * value * missed / samples};
}
