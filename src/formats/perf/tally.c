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

// Each step toward an equal sample is likely to miss the processor's cache.
static void prefetch_equals(const tp_perf_tally *tally)
{
    const tp_profile *profile = tally->builder->profile;
    uint32_t equals[TP_PERF_BATCH];
    size_t count = 0;
    for (size_t i = 0; i < tally->batch_size; i++) {
        tp_probe probe = tp_index_probe(&tally->builder->samples, tally->batch[i].hash);
        equals[count] = tp_probe_next(&probe);
        if (equals[count] == TP_NONE)
            continue;
        __builtin_prefetch(tp_sample_values(profile, equals[count]));
        __builtin_prefetch(&profile->samples.items[equals[count++]]);
    }
    for (size_t i = 0; i < count; i++) {
        const tp_sample *sample = &profile->samples.items[equals[i]];
        __builtin_prefetch(tp_sample_stack(profile, sample));
        __builtin_prefetch(tp_sample_stack(profile, sample) + sample->depth);
    }
}

static tp_error *sum_batch(tp_perf_tally *tally)
{
    prefetch_equals(tally);
    size_t first_frame = 0;
    for (size_t i = 0; i < tally->batch_size; i++) {
        const tp_perf_batched_sample *batched = &tally->batch[i];
        tp_new_sample sample = {batched->depth ? tally->batch_frames.items + first_frame : NULL, batched->depth,
                                batched->labels, tally->batch_values.items + i * tally->values.count};
        tp_share share = {.time_nanos = batched->time_nanos};
        TP_TRY(tp_builder_sum_hashed_sample(tally->builder, sample, batched->hash, &share.sample));
        if (tally->wants_shares)
            TP_TRY(tp_builder_add_share(tally->builder, share, sample.values));
        first_frame += batched->depth;
    }
    tally->batch_size = tally->batch_frames.count = tally->batch_values.count = 0;
    return NULL;
}

void tp_perf_tally_clear(tp_perf_tally *tally)
{
    memset(tally->values.items, 0, tally->values.count * sizeof *tally->values.items);
    tally->stack.count = 0;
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
    TP_TRY(TP_CHECK_LIMIT(tally->builder->context, stack_depth, tally->stack.count));
    uint64_t hash = tp_sample_hash(tally->stack.items, tally->stack.count, labels);
    tp_index_prefetch(&tally->builder->samples, hash);
    TP_TRY_ALLOC(tp_vec_append(&tally->batch_frames, tally->stack.items, tally->stack.count) &&
                 tp_vec_append(&tally->batch_values, tally->values.items, tally->values.count));
    tally->batch[tally->batch_size++] =
        (tp_perf_batched_sample){hash, time_nanos(tally, time ? time : tally->last_time), tally->stack.count, labels};
    tp_perf_tally_clear(tally);
    return tally->batch_size == TP_PERF_BATCH ? sum_batch(tally) : NULL;
}

tp_error *tp_perf_tally_finish(tp_perf_tally *tally)
{
    tp_profile *profile = tally->builder->profile;
    profile->has_event_times = tally->wants_shares && tally->first_time;
    profile->duration_nanos = (int64_t)(tally->last_time - tally->first_time);
    if (tally->wall_clock && tally->first_time)
        profile->time_nanos = time_nanos(tally, tally->first_time);
    return sum_batch(tally);
}

void tp_perf_tally_free(tp_perf_tally *tally)
{
    tp_vec_free(&tally->stack);
    tp_vec_free(&tally->values);
    tp_vec_free(&tally->batch_frames);
    tp_vec_free(&tally->batch_values);
}
