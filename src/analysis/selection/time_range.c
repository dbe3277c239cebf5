// SPDX-License-Identifier: Apache-2.0
// time_range.c - reads a range of time, and finds the part of an event that lies in it.
#include <ctype.h>
#include <math.h>

#include "analysis/selection.h"
#include "base/sort.h"

// Leaves *nanos as it is if no number comes next.
static bool eat_time(const char **text, uint64_t *nanos)
{
    if (!isdigit((unsigned char)**text) && **text != '.')
        return true;
    char *end;
    double seconds = strtod(*text, &end);
    tp_str rest = tp_str_of(end);
    if (tp_str_eat(&rest, "ms"))
        seconds /= 1000;
    else
        tp_str_eat(&rest, "s");
    if (end == *text || !(seconds < 9e9))
        return false;
    *text = rest.data;
    *nanos = (uint64_t)llround(seconds * 1e9);
    return true;
}

tp_error *tp_time_range_parse(const char *text, tp_time_range *range)
{
    const char *rest = text;
    *range = TP_ALL_TIME;
    if (!eat_time(&rest, &range->start) || *rest++ != '-' || !eat_time(&rest, &range->end) || *rest ||
        range->start >= range->end)
        return tp_error_new(TP_ERR_USAGE, "time=%s: expected a range of seconds, such as 1.5-2, 10- or -0.5", text);
    return NULL;
}

tp_event_part tp_event_part_in(const tp_profile *profile, const tp_event *event, int64_t origin_nanos,
                               tp_time_range range)
{
    tp_time_range times = tp_event_times(profile, event, origin_nanos);
    bool starts_within = times.start >= range.start && (times.start < range.end || range.end == UINT64_MAX);
    if (times.start == times.end)
        return (tp_event_part){starts_within ? event->value : 0, starts_within};
    uint64_t start = TP_MAX(times.start, range.start), end = TP_MIN(times.end, range.end);
    return (tp_event_part){start < end ? (int64_t)(end - start) : 0, starts_within};
}
