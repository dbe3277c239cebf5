// SPDX-License-Identifier: Apache-2.0
// tally.c - sums perf's samples into the profile.
#include "formats/perf/tally.h"

#include <inttypes.h>

#include "base/sort.h"

tp_error *tp_perf_tally_set_events(tp_perf_tally *tally, const tp_str *events, size_t count)
{
    tally->values.count = 0;
    TP_TRY_ALLOC(tp_vec_append(&tally->values, NULL, count * TP_PERF_COLUMNS));
    return tp_perf_name_columns(tally->builder, events, count);
}

tp_error *tp_perf_tally_count(tp_perf_tally *tally, size_t event, uint64_t period)
{
    int64_t *values = tally->values.items + event * TP_PERF_COLUMNS;
    values[TP_PERF_COUNT_COLUMN]++;
    if (__builtin_add_overflow(values[TP_PERF_PERIOD_COLUMN], period, &values[TP_PERF_PERIOD_COLUMN]))
        return tp_error_new(TP_ERR_MALFORMED, "a sample's period of %" PRIu64 " is too large", period);
    return NULL;
}

static int64_t time_nanos(const tp_perf_tally *tally, uint64_t time)
{
    return (int64_t)((time + tally->wall_clock) & INT64_MAX);
}

tp_error *tp_perf_tally_add(tp_perf_tally *tally, uint32_t labels, uint64_t time)
{
    // perf record --off-cpu gives its sums the last times there are, so that they are sorted last.
    if (time > INT64_MAX)
        time = tally->last_time;
    if (time) {
        tally->first_time = tally->first_time ? TP_MIN(tally->first_time, time) : time;
        tally->last_time = TP_MAX(tally->last_time, time);
    }
    tp_new_sample sample = {tally->stack.items, tally->stack.count, labels, tally->values.items};
    tp_share share = {.time_nanos = time_nanos(tally, time ? time : tally->last_time)};
    TP_TRY(tp_builder_sum_sample(tally->builder, sample, &share.sample));
    if (tally->wants_shares)
        TP_TRY(tp_builder_add_share(tally->builder, share, tally->values.items));
    memset(tally->values.items, 0, tally->values.count * sizeof *tally->values.items);
    tally->stack.count = 0;
    return NULL;
}

void tp_perf_tally_finish(const tp_perf_tally *tally)
{
    tp_profile *profile = tally->builder->profile;
    profile->has_event_times = tally->wants_shares && tally->first_time;
    profile->duration_nanos = (int64_t)(tally->last_time - tally->first_time);
    if (tally->wall_clock && tally->first_time)
        profile->time_nanos = time_nanos(tally, tally->first_time);
}

void tp_perf_tally_free(tp_perf_tally *tally)
{
    tp_vec_free(&tally->stack);
    tp_vec_free(&tally->values);
}
