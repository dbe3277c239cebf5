// SPDX-License-Identifier: Apache-2.0
// timeline.c - sums shares within a range of time and a choice of sources.
#include "analysis/timeline.h"

#include <math.h>

#include "base/sort.h"

// The time of each source's first share, or NULL without memory.
static int64_t *find_starts(const tp_profile *profile, tp_arena *arena)
{
    int64_t *starts = TP_NEW(arena, int64_t, profile->sources.count);
    for (size_t i = 0; starts && i < profile->sources.count; i++)
        starts[i] = INT64_MAX;
    for (size_t i = 0; starts && i < profile->shares.count; i++) {
        tp_share share = profile->shares.items[i];
        starts[share.source] = TP_MIN(starts[share.source], share.time_nanos);
    }
    return starts;
}

static uint64_t time_of(tp_share share, const int64_t *starts)
{
    return (uint64_t)share.time_nanos - (uint64_t)starts[share.source];
}

// False on overflow.
static bool add_row(int64_t *sums, const int64_t *row, size_t columns, bool negated)
{
    bool overflowed = false;
    for (size_t i = 0; i < columns; i++) {
        overflowed |= negated ? __builtin_sub_overflow(sums[i], row[i], &sums[i])
                              : __builtin_add_overflow(sums[i], row[i], &sums[i]);
    }
    return !overflowed;
}

tp_error *tp_slice_sum(const tp_profile *profile, tp_slice slice, tp_arena *arena, const int64_t **values,
                       const int64_t **base_values)
{
    size_t columns = profile->sample_types.count;
    bool has_base = slice.bases && memchr(slice.bases, true, profile->sources.count);
    const int64_t *starts = find_starts(profile, arena);
    int64_t *sums = TP_NEW(arena, int64_t, profile->values.count);
    int64_t *base_sums = has_base ? TP_NEW(arena, int64_t, profile->values.count) : NULL;
    TP_TRY_ALLOC(starts && sums && (base_sums || !has_base));

    bool fits = true;
    for (size_t i = 0; i < profile->shares.count; i++) {
        tp_share share = profile->shares.items[i];
        uint64_t time = time_of(share, starts);
        if (time < slice.from || (time >= slice.to && slice.to != UINT64_MAX))
            continue;
        const int64_t *row = profile->share_values.items + i * columns;
        bool negated = slice.bases && profile->sources.items[share.source].is_base;
        if (slice.sources[share.source])
            fits &= add_row(sums + share.sample * columns, row, columns, negated);
        if (has_base && slice.bases[share.source]) {
            fits &= add_row(sums + share.sample * columns, row, columns, !negated);
            fits &= add_row(base_sums + share.sample * columns, row, columns, negated);
        }
    }
    *values = sums;
    *base_values = base_sums;
    return fits ? NULL : tp_error_new(TP_ERR_LIMIT, "the chosen samples add up to more than 64 bits hold");
}

// Bars start at round times: a step is 1, 2 or 5 times a power of ten. None is so short that most bars are empty.
static void choose_step(const tp_profile *profile, const bool *sources, const int64_t *starts, size_t most_bars,
                        tp_timeline *timeline)
{
    uint64_t last = 0;
    size_t events = 0;
    for (size_t i = 0; i < profile->shares.count; i++) {
        tp_share share = profile->shares.items[i];
        if (sources[share.source]) {
            last = TP_MAX(last, time_of(share, starts));
            events++;
        }
    }
    most_bars = TP_MIN(most_bars, TP_MAX(events / 4, 20));
    uint64_t step = 1;
    for (unsigned i = 0; last / step >= most_bars && step < UINT64_MAX / 3; i++)
        step = i % 3 == 1 ? step / 2 * 5 : step * 2;
    *timeline = (tp_timeline){.step = step, .count = last / step + 1};
}

tp_error *tp_timeline_build(const tp_view *view, const bool *sources, size_t most_bars, tp_arena *arena,
                            tp_timeline *timeline)
{
    const tp_profile *profile = &view->profile;
    const int64_t *starts = find_starts(profile, arena);
    bool *passes = TP_NEW(arena, bool, profile->samples.count);
    TP_TRY_ALLOC(starts && passes);
    for (size_t i = 0; i < view->sample_count; i++)
        passes[tp_view_sample_at(view, i).sample] = true;

    *timeline = (tp_timeline){.count = profile->sources.count};
    if (profile->has_event_times)
        choose_step(profile, sources, starts, most_bars, timeline);
    timeline->bars = TP_NEW(arena, tp_timeline_bar, timeline->count);
    TP_TRY_ALLOC(timeline->bars);
    for (size_t i = 0; i < profile->shares.count; i++) {
        tp_share share = profile->shares.items[i];
        if (timeline->step && !sources[share.source])
            continue;
        tp_timeline_bar *bar = &timeline->bars[timeline->step ? time_of(share, starts) / timeline->step : share.source];
        double size = fabs((double)profile->share_values.items[i * profile->sample_types.count + view->column]);
        bar->all += size;
        bar->shown += passes[share.sample] ? size : 0;
    }
    return NULL;
}
