// SPDX-License-Identifier: Apache-2.0
// inquiry.c - applies a URL's parameters to the command line's options, and writes the header of a reply.
#include "web/inquiry.h"

#include "base/sort.h"
#include "report/common.h"
#include "report/page.h"
#include "web/slice.h"

#define MAX_WARNINGS 20

static void keep_warning(void *listener, const char *message)
{
    tp_inquiry *inquiry = listener;
    pthread_mutex_lock(&inquiry->lock);
    tp_string_id id;
    if (inquiry->warnings.texts.count < MAX_WARNINGS)
        tp_error_free(tp_strings_intern(&inquiry->warnings, tp_str_of(message), &id));
    pthread_mutex_unlock(&inquiry->lock);
}

static bool is_listed(const char *list, const char *name)
{
    tp_str rest = tp_str_of(list), item;
    while (tp_str_next_item(&rest, ',', &item)) {
        if (tp_str_is(item, name))
            return true;
    }
    return false;
}

// An empty parameter leaves the command line's value, so `unset` lists the options that return to their defaults.
static tp_error *apply_options(tp_inquiry *inquiry, const tp_exchange *exchange)
{
    const tp_settings defaults = tp_default_settings();
    const char *unset = tp_parameter_value(exchange, "unset");
    for (const tp_option *option = tp_options; option < tp_options + tp_option_count; option++) {
        if (!option->url_name)
            continue;
        TP_AUTO_BUFFER value = {0};
        tp_puts(&value, tp_parameter_value(exchange, option->url_name));
        if (value.size == 0 && !value.error) {
            if (!is_listed(unset, option->url_name))
                continue;
            tp_option_put(&value, option, &defaults);
        }
        TP_TRY(tp_buffer_finish(&value));
        TP_TRY(tp_error_wrap(tp_option_set(option, &inquiry->settings, tp_buffer_str(&value), &inquiry->arena),
                             "error setting config field %s", option->name));
    }
    return NULL;
}

// The header's time and duration are those of the slice.
static void describe_slice(tp_profile *profile, tp_slice slice)
{
    profile->time_nanos = profile->duration_nanos = 0;
    for (size_t i = 0; i < profile->sources.count; i++) {
        const tp_source *source = &profile->sources.items[i];
        if (!slice.sources[i] && !(slice.bases && slice.bases[i]))
            continue;
        if (profile->time_nanos == 0 || (source->time_nanos && source->time_nanos < profile->time_nanos))
            profile->time_nanos = source->time_nanos;
        uint64_t end = TP_MIN((uint64_t)TP_MAX(source->duration_nanos, 0), slice.to);
        if (end > slice.from &&
            __builtin_add_overflow(profile->duration_nanos, end - slice.from, &profile->duration_nanos))
            profile->duration_nanos = INT64_MAX;
    }
}

tp_error *tp_inquiry_open(tp_inquiry *inquiry, tp_exchange *exchange)
{
    const tp_session *session = exchange->site->session;
    *inquiry = (tp_inquiry){
        .request = tp_session_request(session, &inquiry->context, &inquiry->settings.query, ""),
        .settings = session->settings,
        .context = session->context,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    inquiry->context.strict = false; // that is for loading: here a filter without matches is shown as such
    inquiry->context.warn = keep_warning;
    inquiry->context.listener = inquiry;
    inquiry->context.cancelled = &exchange->cancelled;
    TP_TRY(apply_options(inquiry, exchange));

    bool is_whole;
    TP_TRY(tp_slice_parse(exchange, &inquiry->arena, &inquiry->slice, &is_whole));
    if (is_whole)
        return NULL;
    inquiry->profile = session->profile;
    inquiry->request.profile = &inquiry->profile;
    describe_slice(&inquiry->profile, inquiry->slice);
    tp_window *window = &inquiry->request.window;
    return tp_slice_sum(&inquiry->profile, inquiry->slice, &inquiry->arena, &window->values, &window->base_values);
}

void tp_inquiry_close(tp_inquiry *inquiry)
{
    tp_strings_free(&inquiry->warnings);
    tp_arena_release(&inquiry->arena);
}

static void put_key_part(tp_buffer *out, const tp_exchange *exchange, const char *parameter)
{
    tp_puts(out, tp_parameter_value(exchange, parameter));
    tp_put_char(out, '\0');
}

void tp_put_inquiry_key(tp_buffer *out, const tp_exchange *exchange)
{
    static const char *const others[] = {"unset", "src", "base", "t"};
    for (size_t i = 0; i < TP_COUNT_OF(others); i++)
        put_key_part(out, exchange, others[i]);
    for (const tp_option *option = tp_options; option < tp_options + tp_option_count; option++) {
        if (option->url_name)
            put_key_part(out, exchange, option->url_name);
    }
}

tp_error *tp_inquiry_add_sides(const tp_inquiry *inquiry, const tp_view *view, tp_summary *summary)
{
    const tp_profile *profile = inquiry->request.profile;
    if (!*inquiry->settings.load.base || inquiry->slice.bases || profile->shares.count == 0)
        return NULL;
    TP_AUTO_ARENA scratch = {0};
    bool *sources = TP_NEW(&scratch, bool, profile->sources.count),
         *bases = TP_NEW(&scratch, bool, profile->sources.count);
    TP_TRY_ALLOC(sources && bases);
    for (size_t i = 0; i < profile->sources.count; i++) {
        bases[i] = profile->sources.items[i].is_base;
        sources[i] = inquiry->slice.sources[i] && !bases[i];
    }
    tp_report_request request = inquiry->request;
    tp_slice slice = {sources, bases, inquiry->slice.from, inquiry->slice.to};
    TP_TRY(tp_slice_sum(profile, slice, &scratch, &request.window.values, &request.window.base_values));
    TP_AUTO_VIEW apart = {0};
    TP_TRY(tp_report_open_view(&request, &view->query, (tp_view_options){.without_frames = true}, &apart));
    tp_summary sides;
    TP_TRY(tp_summarize(&apart, request.window.base_values, &sides));
    summary->sides = sides.shown;
    return NULL;
}

tp_error *tp_inquiry_write_header(const tp_inquiry *inquiry, const tp_view *view, const tp_summary *summary,
                                  tp_json *json)
{
    TP_TRY(tp_json_header(json, view, summary));
    tp_json_begin_array(json, "warnings");
    for (size_t i = 0; i < inquiry->warnings.texts.count; i++)
        tp_json_str(json, NULL, inquiry->warnings.texts.items[i]);
    tp_json_end_array(json);
    return NULL;
}

tp_error *tp_inquiry_finish(const tp_inquiry *inquiry, const tp_view *view, tp_json *json)
{
    TP_AUTO_VIEW own = {0};
    if (!view) {
        const tp_report_request *request = &inquiry->request;
        TP_TRY(tp_report_open_view(request, request->query, (tp_view_options){.without_frames = true}, &own));
        view = &own;
    }
    tp_summary summary;
    TP_TRY(tp_summarize(view, inquiry->request.window.base_values, &summary));
    TP_TRY(tp_inquiry_add_sides(inquiry, view, &summary));
    return tp_inquiry_write_header(inquiry, view, &summary, json);
}
