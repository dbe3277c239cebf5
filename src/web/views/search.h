// SPDX-License-Identifier: Apache-2.0
// search.h - what the parameter `q` finds.
#pragma once

#include "analysis/flame/search.h"
#include "web/views/views.h"

typedef struct {
    const bool *selected; // for each frame; NULL without a valid pattern
    tp_flame_matches matches;
} tp_search;

#define TP_AUTO_SEARCH TP_CLEANUP(tp_search_free) tp_search

// Fills a zeroed search, and adds `matches` or `search_error` to the open object: a pattern is often half typed, so a
// bad one is no failure. `pivots` may be NULL. In a chart, only its thread counts.
TP_MUST_USE tp_error *tp_search_run(tp_exchange *exchange, const tp_job *job, const tp_cached_flame *cached,
                                    const bool *pivots, tp_json *json, tp_search *found);
void tp_search_free(tp_search *found);
