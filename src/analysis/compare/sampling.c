// SPDX-License-Identifier: Apache-2.0
// sampling.c - works out how a column's values were sampled.
#include "analysis/compare/sampling.h"

#include "profile/units.h"

// Java's heap profiles do not state their rate, which is fixed.
enum { JAVA_HEAP_PERIOD = 512 * 1024 };

// About the longest that the scheduler keeps a thread from running, in milliseconds.
static const double longest_pause = 20;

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

static tp_sampling sampling_of_heap(const tp_profile *profile, tp_sampling sampling, tp_str stem)
{
    sampling.counts = find_column(profile, stem, "objects");
    sampling.bytes = find_column(profile, stem, "space");
    if (is_sampled_heap(profile)) {
        sampling.kind = TP_SAMPLED_ALLOCATIONS;
        return sampling;
    }
    // JFR has its allocations beside its samples, and V8's heap profile has a period's type but no period.
    bool is_sampled =
        find_column(profile, TP_STR(""), "samples") != TP_NONE ||
        (profile->period == 0 && tp_str_is(tp_profile_string(profile, profile->period_type.unit), "bytes"));
    sampling.has_unknown_weights = is_sampled && sampling.counts == TP_NONE;
    sampling.kind = sampling.has_unknown_weights ? TP_SAMPLED_ALLOCATIONS : TP_EXACT_COUNTS;
    return sampling;
}

// The counts of the event in perf's columns that tells where threads ran.
static uint32_t find_perf_clock_counts(const tp_profile *profile)
{
    static const char *const events[] = {"cpu-clock", "task-clock", "cycles", "cpu-cycles", "ref-cycles", NULL};
    uint32_t found = TP_NONE;
    for (uint32_t column = 0; column < profile->sample_types.count; column++) {
        tp_str type = type_of(profile, column);
        if (tp_str_starts_with_any(type, events) &&
            (tp_str_ends_with(type, "_samples") || (found == TP_NONE && tp_str_ends_with(type, "_sample"))))
            found = column;
    }
    return found;
}

static uint32_t find_counts(const tp_profile *profile, tp_str stem)
{
    uint32_t counts = TP_NONE;
    if (tp_str_eat_suffix(&stem, "_event") || tp_str_eat_suffix(&stem, "_sample"))
        counts = find_column(profile, stem, "_sample");
    tp_str_eat_suffix(&stem, "_samples");
    if (counts == TP_NONE) // perf's sum over the kinds of core of a hybrid CPU
        counts = find_column(profile, stem, "_samples");
    if (counts == TP_NONE)
        counts = find_column(profile, TP_STR(""), "samples");
    return counts == TP_NONE && tp_str_is(stem, "wall") ? find_perf_clock_counts(profile) : counts;
}

tp_sampling tp_sampling_of_column(const tp_profile *profile, uint32_t column)
{
    static const char *const fractions[] = {"millicount", "microcount", "nanocount", NULL};
    tp_sampling sampling = {.column = column, .counts = TP_NONE, .bytes = TP_NONE, .waits = TP_NONE};
    tp_str type = type_of(profile, column), stem = type, none = TP_STR("");
    tp_str unit = tp_profile_string(profile, profile->sample_types.items[column].unit);
    if (tp_str_eat_suffix(&stem, "objects") || tp_str_eat_suffix(&stem, "space"))
        return sampling_of_heap(profile, sampling, stem);
    const char *unused;
    if (tp_units_compatible(unit.data, "ms"))
        sampling.millisecond = tp_unit_scale(1, "ms", unit.data, &unused);
    bool has_fractions = tp_str_is_any(unit, fractions);
    sampling.counts = has_fractions ? TP_NONE : find_counts(profile, type);
    if (sampling.counts == TP_NONE && profile->period > 1) {
        sampling.counts = find_column(profile, none, "contentions");
        sampling.period_ratio = find_period_ratio(profile, column);
        sampling.counts_are_scaled = sampling.counts != TP_NONE || sampling.period_ratio > 0;
    }
    if (tp_str_is(type, "wall") || tp_str_is(type, "off_cpu"))
        sampling.waits = find_column(profile, none, "off_cpu");
    sampling.has_measured_values = (sampling.millisecond > 0 || has_fractions) && !sampling.counts_are_scaled;
    bool is_span = tp_str_is(type, "wall") && sampling.counts == TP_NONE;
    sampling.may_be_multiples =
        sampling.has_measured_values
            ? sampling.waits == TP_NONE && !is_span && !tp_str_is(type, "delay")
            : sampling.counts == column && profile->period <= 1 && find_column(profile, none, "time") == TP_NONE;
    if (sampling.counts != TP_NONE || sampling.counts_are_scaled || sampling.has_measured_values)
        sampling.kind = TP_SAMPLED_EVENTS;
    return sampling;
}

static uint64_t magnitude_in(const int64_t *row, uint32_t column)
{
    return column == TP_NONE ? 0 : tp_magnitude(row[column]);
}

uint64_t tp_uncounted_value(const tp_sampling *sampling, const int64_t *row)
{
    uint64_t value = magnitude_in(row, sampling->column), waits = magnitude_in(row, sampling->waits);
    if (!sampling->has_measured_values)
        return sampling->may_be_multiples || sampling->has_unknown_weights ? value : 0;
    if (sampling->counts == sampling->column || !magnitude_in(row, sampling->counts))
        return value;
    return waits < value ? waits : value;
}

static tp_sampling_error error_of_allocations(const tp_sampling *sampling, int64_t period, const int64_t *row)
{
    double value = (double)magnitude_in(row, sampling->column), objects = (double)magnitude_in(row, sampling->counts);
    double rate = period ? fabs((double)period) : JAVA_HEAP_PERIOD, bytes = (double)magnitude_in(row, sampling->bytes);
    bool knows_size = objects > 0 && bytes > 0;
    double missed = period == 1 ? 0 : knows_size ? exp(-bytes / objects / rate) : 1; // the chance for one object
    double samples = fmax(knows_size ? objects * (1 - missed) : bytes / rate, 1);
    return (tp_sampling_error){.samples = samples, .variance = value * value * missed / samples};
}

static tp_sampling_error error_of_counted(const tp_sampling *sampling, const tp_run_sampling *run, const int64_t *row,
                                          double value)
{
    double samples = (double)magnitude_in(row, sampling->counts), step = fmax((double)run->period, 1);
    if (sampling->counts_are_scaled)
        samples = sampling->counts == TP_NONE ? value / (step * sampling->period_ratio) : samples / step;
    samples = fmax(samples, 1);
    // What the samples last beyond the usual length may come from a few long ones.
    double excess = run->mean_length > 0 ? fmax(value - samples * run->mean_length, 0) : 0;
    double variance = value * value / samples + excess * fmin(excess, longest_pause * sampling->millisecond);
    return (tp_sampling_error){.samples = samples, .variance = variance};
}

tp_sampling_error tp_sampling_error_of_row(const tp_sampling *sampling, const tp_run_sampling *run, const int64_t *row)
{
    uint64_t value = magnitude_in(row, sampling->column);
    if (sampling->kind == TP_EXACT_COUNTS || value == 0)
        return (tp_sampling_error){0};
    if (sampling->kind == TP_SAMPLED_ALLOCATIONS && !sampling->has_unknown_weights)
        return error_of_allocations(sampling, run->period, row);
    uint64_t uncounted = run->weight > 0 || run->resolution > 0 ? tp_uncounted_value(sampling, row) : 0;
    tp_sampling_error error = {0};
    if (uncounted < value)
        error = error_of_counted(sampling, run, row, (double)(value - uncounted));
    if (uncounted && run->weight > 0) {
        double samples = fmax((double)uncounted / run->weight, 1);
        error.samples += samples;
        error.variance += (double)uncounted * (double)uncounted / samples;
    } else if (uncounted) {
        // Running time that the samples missed comes in lumps, as when the host takes the processor away.
        double missed =
            run->mean_length > 0 ? fmax((double)uncounted - (double)magnitude_in(row, sampling->waits), 0) : 0;
        error.variance +=
            (double)uncounted * run->resolution + missed * fmin(missed, longest_pause * sampling->millisecond);
        error.is_measured = true;
    }
    return error;
}

double tp_variance_of_preemption(const tp_sampling *sampling, const tp_profile *profile, uint32_t sample,
                                 const int64_t *row)
{
    double wait = (double)magnitude_in(row, sampling->waits);
    if (wait == 0)
        return 0;
    tp_label_set labels = tp_sample_labels(profile, &profile->samples.items[sample]);
    for (size_t i = labels.first; i < labels.first + labels.count; i++)
        if (tp_str_is(tp_profile_string(profile, profile->labels.items[i].key), "state") &&
            tp_str_is(tp_profile_string(profile, profile->labels.items[i].text), "runnable"))
            return wait * fmin(wait, longest_pause * sampling->millisecond);
    return 0;
}
