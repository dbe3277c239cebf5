// SPDX-License-Identifier: Apache-2.0
// counters.h - the counters of legacy text profiles: reading them, mending those that wrapped, and un-sampling.
#pragma once

#include "formats/legacy/reader.h"

// Consumes blanks and a decimal number. One that fits only in 64 unsigned bits comes out negative.
bool tp_eat_counter(tp_str *text, int64_t *value);

// For a counter that cannot be negative. If it is, it has wrapped: this undoes a wrap at 32 bits, gives 0 for
// any other, and notes the column for tp_legacy_check_wraps to tell of.
int64_t tp_unwrap_counter(tp_legacy *reader, int64_t value, unsigned column);

// Adds without overflowing.
int64_t tp_add_saturating(int64_t a, int64_t b);

// Both scale a counter by its sampling period, and fail if it no longer fits.
TP_MUST_USE tp_error *tp_multiply_counter(int64_t *value, int64_t period);
TP_MUST_USE tp_error *tp_truncate_counter(double scaled, int64_t *value);

typedef struct {
    int64_t objects, bytes;
} tp_heap_usage;

// "OBJECTS: BYTES [OBJECTS: BYTES]"
typedef struct {
    tp_heap_usage in_use, allocated;
} tp_heap_counters;

bool tp_eat_heap_counters(tp_str *text, tp_heap_counters *counters);

// objects/count and space/bytes, each after the prefix: "", "inuse_" or "alloc_".
TP_MUST_USE tp_error *tp_add_heap_types(tp_builder *into, const char *prefix);

// The number of allocations that each sampled one stands for, when samples are `rate` bytes apart on average.
double tp_heap_sample_weight(tp_heap_usage usage, int64_t rate);
// Multiplies by that weight and truncates.
TP_MUST_USE tp_error *tp_unsample_heap(tp_heap_usage *usage, int64_t rate);

// The label set that holds the size of one object as "bytes".
TP_MUST_USE tp_error *tp_object_size_label(tp_builder *into, tp_heap_usage usage, uint32_t *labels);
