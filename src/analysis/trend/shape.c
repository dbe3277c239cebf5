// SPDX-License-Identifier: Apache-2.0
// shape.c - tells steady growth from a cache that has filled, a single step and noise.
// Direction is judged by the Mann-Kendall test and rates by the Theil-Sen estimator. Both look at all pairs of points,
// so that no single outlier decides.
#include <math.h>

#include "analysis/trend/steps.h"
#include "base/sort.h"

enum { MOST_POINTS = 32 }; // a longer series is cut into this many groups, and each gives its median

static const double significant_deviations = 2.33; // chance gives more once in a hundred series
static const double share_of_jump = 0.8;           // of the whole growth, in one step
static const double share_of_sustained = 0.4;      // of an earlier rate, which a later one must keep

typedef struct {
    double x[MOST_POINTS], y[MOST_POINTS];
    size_t count;
} curve;

// The steps from some point to the end.
typedef struct {
    size_t rises, falls;
    double greatest_rise, mean_fall, least, most;
    size_t greatest_rise_at;
    size_t longest_pause, last_pause; // steps without a change: the most before any rise, and those at the end
    double deviations;                // by which rising pairs outnumber falling ones
} movement;

static int compare_doubles(const void *left, const void *right, void *unused)
{
    (void)unused;
    return TP_COMPARE(*(const double *)left, *(const double *)right);
}

static double median(double *values, size_t count)
{
    tp_sort(values, count, sizeof *values, compare_doubles, NULL);
    return count ? (values[count / 2] + values[(count - 1) / 2]) / 2 : 0;
}

static curve reduce(const tp_trend *trend, const int64_t *values, double *scratch)
{
    curve reduced = {.count = TP_MIN(trend->point_count, MOST_POINTS)};
    for (size_t group = 0; group < reduced.count; group++) {
        size_t first = group * trend->point_count / reduced.count;
        size_t size = (group + 1) * trend->point_count / reduced.count - first;
        for (size_t i = 0; i < size; i++) {
            reduced.x[group] += trend->points[first + i].position / (double)size;
            scratch[i] = (double)values[first + i];
        }
        reduced.y[group] = median(scratch, size);
    }
    return reduced;
}

static double slope_from(const curve *line, size_t first)
{
    double slopes[MOST_POINTS * MOST_POINTS / 2];
    size_t count = 0, last = line->count - 1;
    for (size_t i = first; i < last; i++)
        for (size_t j = i + 1; j <= last; j++)
            if (line->x[j] > line->x[i])
                slopes[count++] = (line->y[j] - line->y[i]) / (line->x[j] - line->x[i]);
    double slope = median(slopes, count);
    // Most pairs of a slow staircase are level.
    return slope != 0 || count == 0 ? slope : (line->y[last] - line->y[first]) / (line->x[last] - line->x[first]);
}

static movement movement_from(const curve *line, size_t first)
{
    movement found = {.least = line->y[first], .most = line->y[first]};
    double count = (double)(line->count - first), score = 0;
    for (size_t i = first + 1; i < line->count; i++) {
        double step = line->y[i] - line->y[i - 1];
        found.least = fmin(found.least, line->y[i]);
        found.most = fmax(found.most, line->y[i]);
        found.rises += step > 0;
        found.falls += step < 0;
        found.mean_fall -= fmin(step, 0);
        found.greatest_rise_at = step > found.greatest_rise ? i : found.greatest_rise_at;
        found.greatest_rise = fmax(found.greatest_rise, step);
        found.longest_pause = step > 0 ? TP_MAX(found.longest_pause, found.last_pause) : found.longest_pause;
        found.last_pause = step == 0 ? found.last_pause + 1 : 0;
        for (size_t j = first; j < i; j++)
            score += TP_COMPARE(line->y[i], line->y[j]);
    }
    found.mean_fall /= (double)TP_MAX(found.falls, 1);
    found.deviations = score / sqrt(count * (count - 1) * (2 * count + 5) / 18);
    return found;
}

static bool keeps_rising(movement moved)
{
    return moved.deviations >= significant_deviations || (moved.rises >= 2 && moved.falls == 0);
}

// The first point of the last third, or of another part.
static size_t start_of_last(const curve *line, size_t parts)
{
    return line->count - 1 - TP_MAX(line->count / parts, 1);
}

// Whether the tail falls short of the rate by more than the noise, or the pauses of a staircase, would explain.
static bool falls_short(const curve *line, movement whole, size_t tail, double rate)
{
    if (slope_from(line, tail) >= share_of_sustained * rate)
        return false;
    if (whole.last_pause && whole.last_pause <= whole.longest_pause && whole.falls == 0)
        return false;
    return rate * (line->x[line->count - 1] - line->x[tail]) > 3 * whole.mean_fall;
}

// Growth that has slowed much may be a leak that began with a warm-up, but only if it does not go on slowing.
static bool has_stopped(const curve *line, movement whole, double rate, bool has_slowed)
{
    size_t third = start_of_last(line, 3);
    return falls_short(line, whole, third, rate) ||
           (has_slowed && falls_short(line, whole, start_of_last(line, 6), slope_from(line, third)));
}

void tp_trend_judge(const tp_trend *trend, double noise, double *scratch, tp_trend_row *row)
{
    curve line = reduce(trend, row->values, scratch);
    size_t middle = TP_MIN((line.count - 1) / 2, line.count - TP_LEAST_TREND_POINTS);
    movement whole = movement_from(&line, 0), later = movement_from(&line, middle);
    double change = line.y[line.count - 1] - line.y[0];
    double whole_rate = slope_from(&line, 0), later_rate = slope_from(&line, middle);
    bool is_alike = later_rate >= share_of_sustained * whole_rate && whole_rate >= share_of_sustained * later_rate;
    bool is_one_step = whole.greatest_rise >= share_of_jump * (whole.most - whole.least);
    bool stays_higher = later.least - line.y[0] > 3 * (later.most - later.least);
    bool is_steady = later_rate > 0 && (keeps_rising(later) || (keeps_rising(whole) && is_alike && !is_one_step));
    row->rate = is_alike ? whole_rate : later_rate;

    if (whole.most == whole.least)
        row->shape = TP_TREND_CONSTANT;
    else if (fabs(change) <= noise)
        row->shape = TP_TREND_VARIES;
    else if (change < 0)
        row->shape =
            whole.rises == 0 || whole.deviations <= -significant_deviations ? TP_TREND_SHRINKS : TP_TREND_VARIES;
    else if (is_steady && !has_stopped(&line, whole, row->rate, row->rate < whole_rate))
        row->shape = TP_TREND_GROWS;
    else if (is_one_step && whole.greatest_rise_at > middle && change > 5 * whole.mean_fall)
        row->shape = TP_TREND_JUMPED;
    else
        row->shape = keeps_rising(whole) || stays_higher || !whole.falls ? TP_TREND_LEVELLED : TP_TREND_VARIES;
    // A series of many inputs may differ between them, and yet not between the medians of their groups.
    for (size_t i = 1; row->shape == TP_TREND_CONSTANT && i < trend->point_count; i++)
        row->shape = row->values[i] == row->values[0] ? TP_TREND_CONSTANT : TP_TREND_VARIES;
}
