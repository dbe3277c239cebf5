// SPDX-License-Identifier: Apache-2.0
// counters.c - the counters of legacy text profiles.
#include "formats/legacy/counters.h"

#include <math.h>
#include <stdio.h>

bool tp_eat_counter(tp_str *text, int64_t *value)
{
    bool negative = tp_eat_token(text, "-");
    uint64_t magnitude;
    if (!tp_str_eat_uint(text, 10, &magnitude))
        return false;
    *value = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

int64_t tp_unwrap_counter(tp_legacy *reader, int64_t value, unsigned column)
{
    if (value >= 0)
        return value;
    if (!reader->wrapped_line[column])
        reader->wrapped_line[column] = reader->lines.number;
    reader->has_wrapped = true;
    // A small negative number is a counter that went below zero, not one that went past 2^31.
    return value >= INT32_MIN && value < INT16_MIN ? value + ((int64_t)1 << 32) : 0;
}

int64_t tp_add_saturating(int64_t a, int64_t b)
{
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum))
        return a < 0 ? INT64_MIN : INT64_MAX;
    return sum;
}

static tp_error *overflow(void)
{
    return tp_error_new(TP_ERR_MALFORMED, "a value overflows 64 bits when it is scaled by the sampling period");
}

tp_error *tp_multiply_counter(int64_t *value, int64_t period)
{
    return __builtin_mul_overflow(*value, period, value) ? overflow() : NULL;
}

tp_error *tp_truncate_counter(double scaled, int64_t *value)
{
    if (!(fabs(scaled) < 0x1p63))
        return overflow();
    *value = (int64_t)scaled;
    return NULL;
}

static bool eat_usage(tp_str *text, tp_heap_usage *usage)
{
    return tp_eat_counter(text, &usage->objects) && tp_eat_token(text, ":") && tp_eat_counter(text, &usage->bytes);
}

bool tp_eat_heap_counters(tp_str *text, tp_heap_counters *counters)
{
    return eat_usage(text, &counters->in_use) && tp_eat_token(text, "[") && eat_usage(text, &counters->allocated) &&
           tp_eat_token(text, "]");
}

tp_error *tp_add_heap_types(tp_builder *into, const char *prefix)
{
    char name[32];
    (void)snprintf(name, sizeof name, "%sobjects", prefix);
    TP_TRY(tp_builder_add_sample_type(into, name, "count"));
    (void)snprintf(name, sizeof name, "%sspace", prefix);
    return tp_builder_add_sample_type(into, name, "bytes");
}

double tp_heap_sample_weight(tp_heap_usage usage, int64_t rate)
{
    if (rate <= 1 || usage.objects == 0 || usage.bytes == 0)
        return 1;
    // Samples are a Poisson process over the allocated bytes: one object is caught with chance 1 - e^(-size/rate).
    double size = (double)usage.bytes / (double)usage.objects;
    return 1 / (1 - exp(-size / (double)rate));
}

tp_error *tp_unsample_heap(tp_heap_usage *usage, int64_t rate)
{
    if (usage->bytes == 0)
        usage->objects = 0; // pprof: in a sampled profile, objects without bytes do not count
    if (rate <= 1)
        return NULL;
    double weight = tp_heap_sample_weight(*usage, rate);
    TP_TRY(tp_truncate_counter((double)usage->objects * weight, &usage->objects));
    return tp_truncate_counter((double)usage->bytes * weight, &usage->bytes);
}

tp_error *tp_object_size_label(tp_builder *into, tp_heap_usage usage, uint32_t *labels)
{
    bool divisible = usage.objects != 0 && usage.bytes != INT64_MIN;
    tp_label size = {.number = divisible ? usage.bytes / usage.objects : 0};
    TP_TRY(tp_builder_string(into, TP_STR("bytes"), &size.key));
    return tp_builder_label_set(into, &size, 1, labels);
}
