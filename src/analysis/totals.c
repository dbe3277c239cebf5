// SPDX-License-Identifier: Apache-2.0
// totals.c - sums a view's samples by side, and by whether their frames have names.
#include "analysis/totals.h"

#include "profile/placeholder.h"

tp_balance tp_sample_balance(const tp_view *view, tp_view_sample sample)
{
    int64_t value = tp_view_values(view, sample)[view->column];
    if (view->selection.base_values) {
        int64_t before = tp_view_base_values(view, sample)[view->column];
        int64_t after;
        if (before >= 0 && !__builtin_add_overflow(value, before, &after) && after >= 0)
            return (tp_balance){after, before};
    }
    return value >= 0 ? (tp_balance){.after = value} : (tp_balance){.before = value == INT64_MIN ? INT64_MAX : -value};
}

static tp_comparison_kind comparison_of(const tp_view *view)
{
    if (view->selection.base == TP_BASE_COMPARED)
        return TP_COMPARISON_TOTALS;
    const tp_profile *profile = &view->profile;
    for (size_t i = 0; i < profile->samples.count; i++)
        if (tp_sample_values(profile, i)[view->column] < 0)
            return TP_COMPARISON_NET;
    return TP_COMPARISON_NONE;
}

static bool is_unnamed(const tp_profile *profile, const tp_location *location)
{
    if (location->line_count == 0 || tp_location_has_placeholder(profile, location, NULL))
        return true;
    const tp_function *function = &profile->functions.items[profile->lines.items[location->first_line].function];
    return function->name == 0 && function->file == 0;
}

static tp_error *sum_unnamed(const tp_view *view, tp_totals *totals)
{
    const tp_profile *profile = &view->profile;
    TP_AUTO_FREE bool *unnamed = calloc(profile->locations.count + 1, sizeof *unnamed);
    TP_TRY_ALLOC(unnamed);
    bool some = false;
    for (size_t i = 0; i < profile->locations.count; i++)
        some |= unnamed[i] = is_unnamed(profile, &profile->locations.items[i]);

    TP_AUTO_FREE tp_u32_vec locations = {0};
    for (size_t i = 0; some && i < view->sample_count; i++) {
        if (i % TP_SAMPLES_PER_TASK == 0)
            TP_TRY(tp_check_cancelled(view->context));
        tp_view_sample sample = tp_view_sample_at(view, i);
        TP_TRY_ALLOC(tp_view_locations(view, sample, &locations));
        size_t first = 0;
        while (first < locations.count && !unnamed[locations.items[first]])
            first++;
        if (first == locations.count)
            continue;
        int64_t width = tp_balance_width(tp_sample_balance(view, sample));
        totals->unnamed_any += width;
        totals->unnamed_leaf += first <= view->tag_frames.leaves ? width : 0;
    }
    return NULL;
}

static tp_error *sum_balances(const tp_view *view, tp_balance *sum)
{
    int64_t width = 0;
    for (size_t i = 0; i < view->sample_count; i++) {
        tp_balance balance = tp_sample_balance(view, tp_view_sample_at(view, i));
        if (__builtin_add_overflow(width, balance.after, &width) ||
            __builtin_add_overflow(width, balance.before, &width))
            return tp_error_new(TP_ERR_LIMIT, "the values of %s add up to more than 64 bits hold", view->type);
        tp_balance_add(sum, balance);
    }
    return NULL;
}

// Under -base the samples hold only differences, but the inputs' subtotals still tell each side's cost.
static tp_error *sum_sides(const tp_view *view, tp_balance *sides)
{
    tp_context quiet = tp_quiet_context(view->context);
    TP_AUTO_VIEW apart = {0};
    tp_view_options options = {.keeps_sides_apart = true, .without_frames = true, .without_sums = true};
    TP_TRY(tp_view_open(&apart, &quiet, view->loaded, &view->query, options));
    return sum_balances(&apart, sides);
}

tp_error *tp_view_totals(const tp_view *view, tp_totals *totals)
{
    *totals = (tp_totals){.comparison = comparison_of(view)};
    TP_TRY(sum_balances(view, &totals->shown));
    if (view->selection.base == TP_BASE_SUBTRACTED && view->selection.runs)
        TP_TRY(sum_sides(view, &totals->sides));
    return sum_unnamed(view, totals);
}
