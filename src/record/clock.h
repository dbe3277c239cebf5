// SPDX-License-Identifier: Apache-2.0
// clock.h - the recorder's times and durations, all in nanoseconds.
#pragma once

#include <stdint.h>
#include <time.h>

#define TP_MICROSECOND UINT64_C(1000)
#define TP_MILLISECOND UINT64_C(1000000)
#define TP_SECOND UINT64_C(1000000000)

static inline uint64_t tp_clock_read(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * TP_SECOND + (uint64_t)time.tv_nsec;
}

// The clock of every record and event. jitdump uses it too.
static inline uint64_t tp_now(void)
{
    return tp_clock_read(CLOCK_MONOTONIC);
}

// 0 if the end comes first.
static inline uint64_t tp_time_between(uint64_t start, uint64_t end)
{
    return end > start ? end - start : 0;
}
