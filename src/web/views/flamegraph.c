// SPDX-License-Identifier: Apache-2.0
// flamegraph.c - the flame graph view: the boxes that the page can show.
#include "report/flamegraph.h"
#include "web/views/flame_options.h"
#include "web/views/search.h"

// pprof's links tell namesakes apart by a number, "^name#12$". Ours shows them side by side.
static const char *without_pprof_number(tp_arena *arena, const char *pattern)
{
    tp_str text = tp_str_of(pattern);
    size_t mark = tp_str_find_last_byte(text, '#');
    tp_str rest = tp_str_skip(text, mark + 1);
    uint64_t number;
    if (!tp_str_eat_uint(&rest, 10, &number) || !tp_str_is(rest, "$"))
        return pattern;
    return tp_arena_printf(arena, "%.*s(?:#%ju)?$", (int)mark, pattern, (uintmax_t)number);
}

// Leaves *out NULL unless the parameter `p` selects a frame. pprof: a pivot that is bad or matches nothing is ignored.
static tp_error *find_pivots(tp_exchange *exchange, const tp_context *context, const tp_flame *flame, const bool **out)
{
    const char *pattern = without_pprof_number(&exchange->arena, tp_parameter_value(exchange, "p"));
    TP_TRY_ALLOC(pattern);
    if (!*pattern)
        return NULL;
    bool any = false, *pivots = TP_NEW(&exchange->arena, bool, flame->frames.count);
    TP_TRY_ALLOC(pivots);
    TP_TRY(tp_error_keep_fatal(tp_flame_select(flame, context, pattern, pivots, &any)));
    if (!any && *pattern == '^')
        TP_TRY(tp_error_keep_fatal(tp_flame_select_by_name(flame, context, pattern, pivots)));
    if (tp_flame_next_flagged(&flame->tree, pivots, 1) < flame->tree.count)
        *out = pivots;
    return NULL;
}

tp_error *tp_web_flamegraph(tp_exchange *exchange, tp_json *json)
{
    TP_CLEANUP(tp_cached_flame_release) tp_cached_flame *cached = NULL;
    TP_AUTO_JOB job = {0};
    TP_TRY(tp_job_start_from_url(&job, exchange));
    TP_TRY(tp_flame_cache_get(exchange->site->flames, &job, &cached));
    const tp_flame *flame = &cached->flame;

    tp_flame_options options;
    TP_TRY(tp_read_flame_options(exchange, flame, &options));
    options.inverted = *tp_parameter_value(exchange, "inv") == 't';
    TP_TRY(find_pivots(exchange, &job.context, flame, &options.pivots));
    tp_json_begin_object(json, "result");
    tp_json_bool(json, "pivoted", options.pivots != NULL);
    TP_AUTO_SEARCH found = {0};
    TP_TRY(tp_search_run(exchange, &job, cached, options.pivots, json, &found));
    options.matches = found.matches.frame_count ? found.selected : NULL;
    TP_AUTO_FREE tp_flame_layout layout = {0};
    TP_TRY(tp_flame_lay_out(flame, &job.context, options, &layout));
    TP_TRY(tp_json_flame_layout(json, flame, &layout));
    tp_json_end_object(json);
    return tp_json_page_header(json, &cached->view, &flame->totals, &cached->changed);
}
