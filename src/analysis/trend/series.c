// SPDX-License-Identifier: Apache-2.0
// series.c - chooses the inputs of a series, and puts them in order of time.
#include "analysis/trend/steps.h"
#include "base/sort.h"

// Below this many points, chance alone makes many a cost rise at every one.
enum { ENOUGH_POINTS = 5 };

typedef enum { BY_LOADING, BY_NAME, BY_TIME, BY_STATE } series_order;

typedef struct {
    const tp_profile *profile;
    series_order order;
} ordering;

// Massif's snapshots have a time, but no date.
static int64_t time_of(const tp_input *input)
{
    return input->time_nanos || !input->process ? input->time_nanos : input->first_event_nanos;
}

// The dumps of several processes do not form one series, unless most are the only one of their process.
static tp_error *keep_one_process(tp_trend *trend, const tp_profile *profile)
{
    TP_AUTO_FREE tp_map states_of_process = {0};
    const tp_input *chosen = NULL;
    uint32_t most = 0;
    for (size_t i = 0; i < trend->point_count; i++) {
        const tp_input *input = &profile->inputs.items[trend->points[i].input];
        if (!input->process)
            continue;
        uint32_t states = tp_map_get(&states_of_process, input->process);
        states = states == TP_NONE ? 1 : states + 1;
        TP_TRY_ALLOC(tp_map_put(&states_of_process, input->process, states));
        chosen = states > most ? input : chosen;
        most = TP_MAX(most, states);
    }
    size_t processes = states_of_process.count, kept = 0;
    if (!chosen || processes < 2 || trend->point_count < 2 * processes)
        return NULL;
    for (size_t i = 0; i < trend->point_count; i++)
        if (profile->inputs.items[trend->points[i].input].process == chosen->process)
            trend->points[kept++] = trend->points[i];
    trend->point_count = kept;
    return tp_warn_or_fail(trend->owners.view.context,
                           "The inputs are states of %zu processes. The trend follows the %zu of the process in %s; "
                           "name another's files, or choose them with -inputs",
                           processes, kept, tp_profile_string(profile, chosen->name).data);
}

static bool differ_only_in_numbers(const char *a, const char *b)
{
    static const char digits[] = "0123456789";
    for (;; a++, b++) {
        a += strspn(a, digits);
        b += strspn(b, digits);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static series_order choose_order(const tp_trend *trend, const tp_profile *profile)
{
    const tp_input *first = &profile->inputs.items[trend->points[0].input];
    bool is_one_process = first->process, has_states = false, are_dated = true, has_times = false, are_numbered = true;
    for (size_t i = 0; i < trend->point_count; i++) {
        const tp_input *input = &profile->inputs.items[trend->points[i].input];
        is_one_process &= input->process == first->process;
        has_states |= input->state_number != first->state_number;
        are_dated &= input->time_nanos != 0;
        has_times |= input->time_nanos != first->time_nanos;
        are_numbered &= differ_only_in_numbers(tp_profile_string(profile, input->name).data,
                                               tp_profile_string(profile, first->name).data);
    }
    if (is_one_process && has_states)
        return BY_STATE;
    return are_dated && has_times ? BY_TIME : are_numbered ? BY_NAME : BY_LOADING;
}

static int compare_points(const void *left, const void *right, void *shared)
{
    const ordering *self = shared;
    uint32_t first = ((const tp_trend_point *)left)->input, second = ((const tp_trend_point *)right)->input;
    const tp_input *a = &self->profile->inputs.items[first], *b = &self->profile->inputs.items[second];
    int order = 0;
    if (self->order == BY_STATE)
        order = TP_COMPARE(a->state_number, b->state_number);
    else if (self->order == BY_TIME)
        order = TP_COMPARE(a->time_nanos, b->time_nanos);
    else if (self->order == BY_NAME) // a shell sorts heap.10 before heap.2
        order =
            strverscmp(tp_profile_string(self->profile, a->name).data, tp_profile_string(self->profile, b->name).data);
    return order ? order : TP_COMPARE(first, second);
}

static void place_points(tp_trend *trend, const tp_profile *profile)
{
    int64_t start = time_of(&profile->inputs.items[trend->points[0].input]), last = start;
    bool is_in_order = true;
    for (size_t i = 0; i < trend->point_count; i++) {
        const tp_input *input = &profile->inputs.items[trend->points[i].input];
        is_in_order &=
            time_of(input) >= last && !input->time_nanos == !profile->inputs.items[trend->points[0].input].time_nanos;
        last = time_of(input);
        trend->points[i].position = (double)((uint64_t)last - (uint64_t)start) / 1e9;
    }
    trend->has_times = is_in_order && last > start;
    for (size_t i = 0; !trend->has_times && i < trend->point_count; i++)
        trend->points[i].position = (double)i;
}

tp_error *tp_trend_order_series(tp_trend *trend, const tp_profile *profile)
{
    const tp_view *view = &trend->owners.view;
    TP_TRY_ALLOC(trend->points = TP_NEW(&trend->arena, tp_trend_point, profile->inputs.count));
    for (uint32_t i = 0; i < profile->inputs.count; i++)
        if (view->selection.inputs[i].is_on[TP_AFTER])
            trend->points[trend->point_count++].input = i;
    if (view->selection.input_counts[TP_BEFORE])
        tp_warn(view->context, "The trend leaves out the base; name its files among the others to include them");
    TP_TRY(keep_one_process(trend, profile));
    if (trend->point_count < TP_LEAST_TREND_POINTS)
        return tp_error_new(TP_ERR_USAGE,
                            "a trend takes a series of at least %d profiles, such as a folder of heap dumps, and this "
                            "has %zu. For two, use -compare -diff_base=OLD; for one recording, -timeline",
                            TP_LEAST_TREND_POINTS, trend->point_count);
    if (trend->point_count < ENOUGH_POINTS)
        tp_warn(view->context, "With only %zu profiles, chance or a cache that still fills may pass for steady growth",
                trend->point_count);
    ordering order = {profile, choose_order(trend, profile)};
    tp_sort(trend->points, trend->point_count, sizeof *trend->points, compare_points, &order);
    place_points(trend, profile);
    return NULL;
}
