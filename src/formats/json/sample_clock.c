// SPDX-License-Identifier: Apache-2.0
// sample_clock.c - sorts samples within a window, and counts each as it leaves.
#include "formats/json/sample_clock.h"

tp_error *tp_sample_clock_add_types(tp_builder *builder, const char *default_type)
{
    TP_TRY(tp_builder_add_sample_type(builder, "samples", "count"));
    TP_TRY(tp_builder_add_sample_type(builder, "time", "nanoseconds"));
    builder->profile->period_type = builder->profile->sample_types.items[TP_SAMPLES_COLUMN];
    builder->profile->period = 1;
    return tp_builder_string(builder, tp_str_of(default_type), &builder->profile->default_sample_type);
}

static tp_clocked_sample *pending(tp_sample_clock *clock, uint64_t number)
{
    return &clock->pending[number % TP_PENDING_SAMPLES];
}

static int64_t *values_of(const tp_sample_clock *clock, tp_clocked_sample sample)
{
    return &clock->builder->profile->values.items[(size_t)sample.sample * TP_CLOCK_COLUMNS];
}

static tp_error *add_kinds(tp_sample_clock *clock)
{
    tp_event_kind kind = {
        .value_column = TP_TIME_COLUMN, .sum_column = TP_NONE, .count_column = TP_SAMPLES_COLUMN, .lasts = true};
    TP_TRY(tp_builder_event_kind(clock->builder, kind, &clock->kinds[false]));
    kind.activity = TP_ACTIVITY_BLOCKED;
    return tp_builder_event_kind(clock->builder, kind, &clock->kinds[true]);
}

// A sample that came too late to be sorted starts where the one before it ends.
static tp_error *count_oldest(tp_sample_clock *clock, int64_t until_nanos)
{
    tp_clocked_sample sample = *pending(clock, clock->counted);
    if (!clock->counted++) {
        TP_TRY(add_kinds(clock));
        clock->start_nanos = clock->end_nanos = sample.time_nanos;
    }
    tp_event event = {.time_nanos = clock->end_nanos,
                      .value = until_nanos > clock->end_nanos ? until_nanos - clock->end_nanos : 0,
                      .sample = sample.sample,
                      .thread = clock->thread,
                      .kind = clock->kinds[sample.is_idle]};
    clock->end_nanos += event.value;
    int64_t *values = values_of(clock, sample);
    if (__builtin_add_overflow(values[TP_SAMPLES_COLUMN], 1, &values[TP_SAMPLES_COLUMN]) ||
        __builtin_add_overflow(values[TP_TIME_COLUMN], event.value, &values[TP_TIME_COLUMN]))
        return tp_error_new(TP_ERR_LIMIT, "the sum of one stack's time does not fit in 64 bits");
    return tp_builder_add_event(clock->builder, event);
}

tp_error *tp_sample_clock_add(tp_sample_clock *clock, tp_clocked_sample sample)
{
    __builtin_prefetch(values_of(clock, sample)); // without it, a .cpuprofile of 46 MB takes 10% longer
    if (clock->added - clock->counted == TP_PENDING_SAMPLES)
        TP_TRY(count_oldest(clock, pending(clock, clock->counted + 1)->time_nanos));
    uint64_t at = clock->added++;
    for (; at > clock->counted && pending(clock, at - 1)->time_nanos > sample.time_nanos; at--)
        *pending(clock, at) = *pending(clock, at - 1);
    *pending(clock, at) = sample;
    return NULL;
}

tp_error *tp_sample_clock_stop(tp_sample_clock *clock, int64_t end_nanos)
{
    while (clock->counted + 1 < clock->added)
        TP_TRY(count_oldest(clock, pending(clock, clock->counted + 1)->time_nanos));
    return clock->counted == clock->added ? NULL : count_oldest(clock, end_nanos);
}
