// SPDX-License-Identifier: Apache-2.0
// flame_cache.h - keeps the stacks of the last few flame graphs and flame charts, so that a click, a zoom or a search
// only lays them out.
#pragma once

#include "analysis/changed_frames.h"
#include "analysis/flame/chart.h"
#include "driver/job.h"

#define TP_FLAME_CACHE_SIZE 2

// Once in the cache it never changes.
typedef struct {
    tp_job job;
    tp_view view;
    tp_flame flame;
    tp_chart chart; // zeroed unless it was asked for, in which case the flame has no tree
    tp_changed_frames changed;
    tp_buffer key;
    atomic_uint users; // the cache counts as one
} tp_cached_flame;

typedef struct {
    pthread_mutex_t lock;
    tp_cached_flame *recent[TP_FLAME_CACHE_SIZE]; // the last used first
} tp_flame_cache;

#define TP_EMPTY_FLAME_CACHE              \
    {                                     \
        .lock = PTHREAD_MUTEX_INITIALIZER \
    }

// Finds or builds the flame that the job asks for. Release *out whatever the outcome.
TP_MUST_USE tp_error *tp_flame_cache_get(tp_flame_cache *cache, const tp_job *job, tp_cached_flame **out);
// Likewise for a chart; `thread` is as for tp_chart_build.
TP_MUST_USE tp_error *tp_flame_cache_get_chart(tp_flame_cache *cache, const tp_job *job, const char *thread,
                                               tp_cached_flame **out);
void tp_cached_flame_release(tp_cached_flame **flame);

void tp_flame_cache_free(tp_flame_cache *cache);
