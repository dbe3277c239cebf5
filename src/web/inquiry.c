// SPDX-License-Identifier: Apache-2.0
// inquiry.c - applies a URL's parameters to the command line's options, and to its profile.
#include "web/inquiry.h"

#include "base/sort.h"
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
