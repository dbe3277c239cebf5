// SPDX-License-Identifier: Apache-2.0
// flamegraph.c - the flame graph view: the boxes that the page can show, and the total of a search.
#include "web/views/views.h"

#include "report/flamegraph.h"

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

typedef struct {
    bool *selected;      // NULL without a valid pattern
    const char *problem; // with the pattern, or NULL
} selection;

// A pattern is often half typed, so a bad one is part of the result rather than a failure.
static tp_error *select_frames(tp_exchange *exchange, const tp_context *context, const tp_flame *flame,
                               const char *pattern, bool files_too, selection *out)
{
    *out = (selection){0};
    TP_TRY_ALLOC(pattern);
    if (!*pattern)
        return NULL;
    bool *selected = TP_NEW(&exchange->arena, bool, flame->frames.count);
    TP_TRY_ALLOC(selected);
    tp_error *error = tp_flame_select(flame, context, pattern, files_too, selected);
    if (!error) {
        out->selected = selected;
    } else if (error->kind == TP_ERR_USAGE) {
        out->problem = tp_arena_string(&exchange->arena, tp_str_of(error->message));
        tp_error_free(error);
        return out->problem ? NULL : tp_error_nomem();
    }
    return error;
}

static tp_error *write_search(tp_json *json, const tp_flame *flame, selection found)
{
    if (found.problem)
        tp_json_string(json, "search_error", found.problem);
    if (!found.selected)
        return NULL;
    tp_flame_matches matches;
    TP_TRY(tp_flame_count_matches(flame, found.selected, &matches));
    tp_json_begin_object(json, "matches");
    tp_json_balance_members(json, matches.cost);
    tp_json_uint(json, "count", matches.frame_count);
    tp_json_end_object(json);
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

    selection pivots, found;
    const char *pivot_pattern = without_pprof_number(&exchange->arena, tp_parameter_value(exchange, "p"));
    TP_TRY(select_frames(exchange, &job.context, flame, pivot_pattern, true, &pivots));
    TP_TRY(select_frames(exchange, &job.context, flame, tp_parameter_value(exchange, "q"), false, &found));
    TP_TRY(find_opened(exchange, flame, &options.opened));
    options.pivots = pivots.selected;
    TP_AUTO_FREE tp_flame_layout layout = {0};
    TP_TRY(tp_flame_lay_out(flame, &job.context, options, &layout));
    if (options.pivots && tp_balance_width(layout.cost) == 0) { // pprof: a pivot that matches nothing is ignored
        options.pivots = NULL;
        tp_vec_free(&layout.boxes);
        TP_TRY(tp_flame_lay_out(flame, &job.context, options, &layout));
    }

    tp_json_begin_object(json, "result");
    tp_json_bool(json, "pivoted", options.pivots != NULL);
    TP_TRY(write_search(json, flame, found));
    TP_TRY(tp_json_flame_layout(json, flame, &layout, found.selected));
    tp_json_end_object(json);
    return tp_json_page_header(json, &cached->view, &flame->totals, &cached->changed);
}
