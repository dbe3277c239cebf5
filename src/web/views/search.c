// SPDX-License-Identifier: Apache-2.0
// search.c - runs the search of a URL, and lists its frames for the views that are no flame graph.
#include "web/views/search.h"

void tp_search_free(tp_search *found)
{
    free(found->matches.frames);
}

tp_error *tp_search_run(tp_exchange *exchange, const tp_job *job, const tp_cached_flame *cached, const bool *pivots,
                        tp_json *json, tp_search *found)
{
    const char *pattern = tp_parameter_value(exchange, "q");
    if (!*pattern)
        return NULL;
    const tp_flame *flame = &cached->flame;
    bool any, *selected = TP_NEW(&exchange->arena, bool, flame->frames.count);
    TP_TRY_ALLOC(selected);
    tp_error *error = tp_flame_select(flame, &job->context, pattern, selected, &any);
    if (error) {
        tp_json_string(json, "search_error", error->message);
        return tp_error_keep_fatal(error);
    }
    found->selected = selected;
    TP_TRY(cached->chart.flame ? tp_chart_count_matches(&cached->chart, selected, &found->matches)
                               : tp_flame_count_matches(flame, selected, pivots, &found->matches));
    tp_json_begin_object(json, "matches");
    tp_json_balance_members(json, found->matches.cost);
    tp_json_uint(json, "count", found->matches.frame_count);
    tp_json_end_object(json);
    return NULL;
}

tp_error *tp_web_search(tp_exchange *exchange, tp_json *json)
{
    TP_CLEANUP(tp_cached_flame_release) tp_cached_flame *cached = NULL;
    TP_AUTO_JOB job = {0};
    TP_TRY(tp_job_start_from_url(&job, exchange));
    TP_TRY(tp_flame_cache_get(exchange->site->flames, &job, &cached));
    const tp_flame *flame = &cached->flame;
    TP_AUTO_SEARCH found = {0};
    tp_json_begin_object(json, "result");
    TP_TRY(tp_search_run(exchange, &job, cached, NULL, json, &found));
    tp_fields fields = tp_frame_fields(&cached->view.query);
    tp_json_field_names(json, fields);
    tp_json_begin_array(json, "frames");
    for (size_t i = 0; found.selected && i < flame->frames.count; i++) {
        if (!found.matches.frames[i])
            continue;
        tp_json_begin_object(json, NULL);
        tp_json_frame_fields(json, flame->frames.items[i].view_frame, fields);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    tp_json_end_object(json);
    return NULL;
}
