// SPDX-License-Identifier: Apache-2.0
// sample_clock.h - counts one thread's samples, and gives each the time until the next.
// The profile's columns are `samples` and `time`. Start with the members before `pending` set.
#pragma once

#include "profile/builder.h"

enum { TP_SAMPLES_COLUMN, TP_TIME_COLUMN, TP_CLOCK_COLUMNS };

// V8 queues samples from two sources, so that a few come before an earlier one. This many are held to sort them.
enum { TP_PENDING_SAMPLES = 64 };

typedef struct {
    int64_t time_nanos;
    uint32_t sample;
    bool is_idle;
} tp_clocked_sample;

typedef struct {
    tp_builder *builder;
    uint32_t thread;
    tp_clocked_sample pending[TP_PENDING_SAMPLES];
    uint64_t added, counted;
    int64_t start_nanos, end_nanos; // of the samples that are counted
    uint32_t kinds[2];              // of the events, by is_idle
} tp_sample_clock;

TP_MUST_USE tp_error *tp_sample_clock_add(tp_sample_clock *clock, tp_clocked_sample sample);
// Counts the remaining samples. The last lasts until `end_nanos`, which is INT64_MIN if it is not known.
TP_MUST_USE tp_error *tp_sample_clock_stop(tp_sample_clock *clock, int64_t end_nanos);

// Adds both columns. The period is one sample.
TP_MUST_USE tp_error *tp_sample_clock_add_types(tp_builder *builder, const char *default_type);
