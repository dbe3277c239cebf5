// SPDX-License-Identifier: Apache-2.0
// url_options.c - applies a URL's parameters to the command line's options.
#include "web/url_options.h"

#include "profile/units.h"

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
static tp_error *apply_options(tp_job *job, const tp_exchange *exchange)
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
        TP_TRY(tp_error_wrap(tp_option_set(option, &job->settings, tp_buffer_str(&value), &job->arena),
                             "error setting config field %s", option->name));
    }
    return NULL;
}

// The command line takes any word, as pprof does, and shows the default unit in place of one that it does not know.
static tp_error *check_unit(const tp_profile *profile, const char *unit)
{
    static const char *const words[] = {"", "auto", "minimum", "sample", "unit", NULL};
    bool is_known = tp_str_is_any(tp_str_of(unit), words) || tp_units_compatible(unit, unit);
    for (size_t i = 0; i < profile->sample_types.count; i++)
        is_known |= tp_str_is(tp_profile_string(profile, profile->sample_types.items[i].unit), unit);
    return is_known ? NULL
                    : tp_error_new(TP_ERR_USAGE,
                                   "invalid value \"%s\" for unit: expected one such as ms, s, kB, MB or auto", unit);
}

tp_error *tp_job_start_from_url(tp_job *job, tp_exchange *exchange)
{
    const tp_session *session = exchange->site->session;
    // The page shows the warnings, and -strict is for loading: here a filter without matches is shown as such.
    tp_context context = tp_quiet_context(&session->context);
    context.cancelled = &exchange->cancelled;
    tp_job_start(job, session, &context, &session->settings, "");
    TP_TRY(check_unit(&session->profile, tp_parameter_value(exchange, "unit")));
    return apply_options(job, exchange);
}
