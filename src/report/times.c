// SPDX-License-Identifier: Apache-2.0
// times.c - formats dates and durations.
#include "report/times.h"

#include <time.h>

enum { MICROSECOND = 1000, MILLISECOND = 1000000, SECOND = 1000000000 };

// The digits of fraction / unit after a point, without trailing zeros; nothing for zero.
static void put_fraction(tp_buffer *out, uint64_t fraction, uint64_t unit)
{
    tp_puts(out, fraction ? "." : "");
    for (; fraction > 0; fraction %= unit) {
        unit /= 10;
        tp_put_uint(out, fraction / unit);
    }
}

void tp_put_date(tp_buffer *out, int64_t nanos, bool in_full)
{
    int64_t fraction = nanos % SECOND;
    time_t seconds = nanos / SECOND - (fraction < 0);
    struct tm date = {0};
    localtime_r(&seconds, &date); // every 64-bit count of nanoseconds has a date
    char text[64];
    tp_put(out, (tp_str){text, strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &date)});
    if (in_full)
        put_fraction(out, (uint64_t)(fraction < 0 ? fraction + SECOND : fraction), SECOND);
    tp_put(out, (tp_str){text, strftime(text, sizeof text, in_full ? " %z %Z" : " %Z", &date)});
}

void tp_put_duration(tp_buffer *out, int64_t nanos)
{
    const uint64_t minute = (uint64_t)60 * SECOND, hour = 60 * minute;
    uint64_t left = nanos < 0 ? -(uint64_t)nanos : (uint64_t)nanos;
    uint64_t unit = left >= SECOND ? SECOND : left >= MILLISECOND ? MILLISECOND : left >= MICROSECOND ? MICROSECOND : 1;
    tp_puts(out, nanos < 0 ? "-" : "");
    if (left >= hour)
        tp_printf(out, "%lluh", (unsigned long long)(left / hour));
    if (left >= minute)
        tp_printf(out, "%llum", (unsigned long long)(left % hour / minute));
    tp_put_uint(out, left % minute / unit);
    put_fraction(out, left % unit, unit);
    tp_puts(out, unit == SECOND ? "s" : unit == MILLISECOND ? "ms" : unit == MICROSECOND ? "µs" : "ns");
}
