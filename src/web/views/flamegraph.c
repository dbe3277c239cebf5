// SPDX-License-Identifier: Apache-2.0
// flamegraph.c - the flame graph view: the boxes that the page can show.
#include "report/flamegraph.h"
#include "web/views/search.h"

#define RESOLUTION 800 // the narrowest box is about 2 pixels wide

static tp_error *parse_zoom(const char *text, tp_flame_options *options)
{
    if (!*text)
        return NULL;
    char *end;
    options->from = strtod(text, &end);
    options->to = *end == '-' ? strtod(end + 1, &end) : 0;
    if (*end || !(options->from >= 0 && options->from < options->to && options->to <= 1))
        return tp_error_new(TP_ERR_USAGE, "z=%s: expected a part of the width, such as 0.25-0.5", text);
    return NULL;
}

// Flags the frames that `open` parameters name.
static tp_error *find_opened(tp_exchange *exchange, const tp_flame *flame, const bool **out)
{
    TP_CLEANUP(tp_strings_free) tp_strings names = {0};
    for (size_t i = 0; i < exchange->parameters.count; i++) {
        tp_parameter parameter = exchange->parameters.items[i];
        tp_string_id id;
        if (strcmp(parameter.name, "open") == 0)
            TP_TRY(tp_strings_intern(&names, tp_str_of(parameter.value), &id));
    }
    bool *opened = TP_NEW(&exchange->arena, bool, flame->frames.count);
    TP_TRY_ALLOC(opened);
    for (size_t i = 0; i < flame->frames.count; i++) {
        const tp_flame_frame *frame = &flame->frames.items[i];
        opened[i] = frame->instantiations && tp_strings_find(&names, frame->function) != TP_NONE;
    }
    *out = opened;
    return NULL;
}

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
    if (!any)
        TP_TRY(tp_error_keep_fatal(tp_flame_select_by_name(flame, context, pattern, pivots)));
    if (tp_flame_next_flagged(&flame->tree, pivots, 1) < flame->tree.count)
        *out = pivots;
    return NULL;
}

tp_error *tp_web_flamegraph(tp_exchange *exchange, tp_json *json)
{
    const char *inverted = tp_parameter_value(exchange, "inv");
    tp_flame_options options = {.inverted = *inverted == 't', .resolution = RESOLUTION, .to = 1};
    TP_TRY(parse_zoom(tp_parameter_value(exchange, "z"), &options));
    TP_CLEANUP(tp_cached_flame_release) tp_cached_flame *cached = NULL;
    TP_AUTO_JOB job = {0};
    TP_TRY(tp_job_start_from_url(&job, exchange));
    TP_TRY(tp_flame_cache_get(exchange->site->flames, &job, &cached));
    const tp_flame *flame = &cached->flame;

    TP_TRY(find_pivots(exchange, &job.context, flame, &options.pivots));
    TP_TRY(find_opened(exchange, flame, &options.opened));
    tp_json_begin_object(json, "result");
    tp_json_bool(json, "pivoted", options.pivots != NULL);
    TP_AUTO_SEARCH found = {0};
    TP_TRY(tp_search_run(exchange, &job, flame, options.pivots, json, &found));
    options.matches = found.matches.frame_count ? found.selected : NULL;
    TP_AUTO_FREE tp_flame_layout layout = {0};
    TP_TRY(tp_flame_lay_out(flame, &job.context, options, &layout));
    TP_TRY(tp_json_flame_layout(json, flame, &layout));
    tp_json_end_object(json);
    return tp_json_page_header(json, &cached->view, &flame->totals, &cached->changed);
}
