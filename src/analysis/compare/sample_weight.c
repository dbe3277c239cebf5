// SPDX-License-Identifier: Apache-2.0
// sample_weight.c - finds what one sample of a run weighs, where the profile does not count its samples.
#include "analysis/compare/sampling.h"

enum { MOST_DISTINCT = 32, VALUE_BITS = 64 };

// A common divisor is taken for the period if chance gives it less than once in `odds` times, or if it is too large
// to be a round count.
static const double odds = 1e9, large_divisor = 1e5;
static const double shortest_period = 0.01, longest_period = 100; // in milliseconds
// A run with larger counts holds weights, such as cycles. Their estimate leaves it no fewer samples than the least.
static const double most_samples = 1e8, least_estimated_samples = 1000;
// Of allocations that nothing counts. JFR samples no more than this many a second by default.
static const double least_allocation_samples = 100, allocation_samples_per_second = 150;
// Measured times get the error of samples that are a millisecond apart, or closer so that a run has this many.
static const double least_steps = 10000;

// Of the values that have no count.
typedef struct {
    uint64_t divisor; // the greatest common one
    uint64_t distinct[MOST_DISTINCT];
    size_t distinct_count;
} common_divisor;

typedef struct {
    common_divisor common;
    double uncounted, counted, samples, seconds;
    size_t rows, rows_by_bits[VALUE_BITS]; // with an uncounted value; by the place of its highest bit
} run_survey;

static void add_value(common_divisor *common, uint64_t value)
{
    if (common->divisor == 1)
        return;
    for (uint64_t other = value, rest; other; common->divisor = other, other = rest)
        rest = common->divisor % other;
    for (size_t i = 0; i < common->distinct_count; i++)
        if (common->distinct[i] == value)
            return;
    if (common->distinct_count < MOST_DISTINCT)
        common->distinct[common->distinct_count++] = value;
}

// 0 if the divisor may be chance, or the roundness of numbers that were written by hand.
static double period_from(const tp_sampling *sampling, const common_divisor *common)
{
    double divisor = (double)common->divisor, unit = sampling->millisecond;
    if (!sampling->may_be_multiples || common->distinct_count < 2 ||
        (unit > 0 && (divisor < shortest_period * unit || divisor > longest_period * unit)))
        return 0;
    return divisor >= large_divisor || pow(divisor, (double)common->distinct_count - 1) >= odds ? divisor : 0;
}

static void survey_run(const tp_sampling *sampling, const tp_profile *profile, const tp_run *run, run_survey *survey,
                       common_divisor *of_all_runs)
{
    for (size_t i = 0; i < run->count; i++) {
        const int64_t *row = run->rows + i * profile->sample_types.count;
        uint64_t value = tp_magnitude(row[sampling->column]), uncounted = tp_uncounted_value(sampling, row);
        if (uncounted < value && sampling->counts != TP_NONE) {
            survey->counted += (double)(value - uncounted);
            survey->samples += (double)tp_magnitude(row[sampling->counts]);
        }
        if (!uncounted)
            continue;
        add_value(&survey->common, uncounted);
        add_value(of_all_runs, uncounted);
        survey->uncounted += (double)uncounted;
        survey->rows++;
        survey->rows_by_bits[VALUE_BITS - 1 - __builtin_clzll(uncounted)]++;
    }
}

// Many stacks are seen only once, so the lower quartile of the stacks is about one sample.
static double estimate_weight(const tp_sampling *sampling, const run_survey *survey)
{
    int bits = 0;
    for (size_t below = survey->rows_by_bits[0]; below * 4 < survey->rows;)
        below += survey->rows_by_bits[++bits];
    double weight = ldexp(1.5, bits);
    if (!sampling->has_unknown_weights)
        return fmin(weight, survey->uncounted / least_estimated_samples);
    if (survey->seconds > 0)
        weight = fmax(weight, survey->uncounted / (survey->seconds * allocation_samples_per_second));
    return fmin(weight, survey->uncounted / least_allocation_samples);
}

static tp_run_sampling sampling_from_survey(const tp_sampling *sampling, const run_survey *survey)
{
    tp_run_sampling run = {.weight = period_from(sampling, &survey->common)};
    if (sampling->has_measured_values) {
        run.resolution =
            fmin(sampling->millisecond > 0 ? sampling->millisecond : INFINITY, survey->uncounted / least_steps);
        run.mean_length = survey->samples > 0 ? survey->counted / survey->samples : 0;
        run.resolution = fmax(run.resolution, run.mean_length); // no finer than the samples beside them
    } else if (run.weight == 0 && (sampling->has_unknown_weights || survey->uncounted > most_samples)) {
        run.weight = estimate_weight(sampling, survey);
        run.is_estimated = sampling->has_unknown_weights || run.weight >= 2;
        run.weight = run.is_estimated ? run.weight : 0;
    }
    return run;
}

static tp_run_sampling examine_run(const tp_sampling *sampling, const tp_profile *profile, const tp_run *run,
                                   common_divisor *of_all_runs)
{
    run_survey survey = {.seconds = (double)run->duration_nanos / 1e9};
    if (sampling->has_measured_values || sampling->may_be_multiples || sampling->has_unknown_weights)
        survey_run(sampling, profile, run, &survey, of_all_runs);
    tp_run_sampling result = sampling_from_survey(sampling, &survey);
    result.period = profile->inputs.items[run->input].period;
    return result;
}

tp_run_sampling tp_sampling_of_run(const tp_sampling *sampling, const tp_profile *profile, const tp_run *run)
{
    return examine_run(sampling, profile, run, &(common_divisor){0});
}

void tp_sampling_of_runs(const tp_sampling *sampling, const tp_view *view, tp_run_sampling *runs)
{
    const tp_selection *selection = &view->selection;
    common_divisor of_all_runs = {0};
    for (size_t i = 0; i < selection->run_count; i++)
        runs[i] = examine_run(sampling, &view->profile, &selection->runs[i], &of_all_runs);
    // A run with too few values to show its period has the one that all runs share.
    for (size_t i = 0; i < selection->run_count; i++)
        if (runs[i].weight == 0)
            runs[i].weight = period_from(sampling, &of_all_runs);
}
