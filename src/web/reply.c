// SPDX-License-Identifier: Apache-2.0
// reply.c - runs a view, and wraps its data with what the page needs to know of the profile and the options.
#include "web/reply.h"

#include "report/page.h"
#include "web/url_options.h"

// The options of a view that has nothing to list, or cannot be drawn, still have a total.
static void put_header_if_any(tp_exchange *exchange, tp_json *json)
{
    size_t start = json->out->size;
    TP_AUTO_JOB job = {0};
    tp_error *error = tp_job_start_from_url(&job, exchange);
    error = error ? error : tp_json_page_header_of_request(json, &job.request);
    if (error) {
        json->out->size = start;
        json->needs_comma = true;
    }
    tp_error_free(error);
}

// Appends the view's object, or one that tells its error, which *failure then holds.
static void put_view(tp_exchange *exchange, tp_web_view *view, tp_error **failure)
{
    tp_json json = {.out = &exchange->body};
    size_t start = exchange->body.size;
    tp_json_begin_object(&json, NULL);
    *failure = view(exchange, &json);
    if (*failure) {
        exchange->body.size = start;
        json.needs_comma = false;
        tp_json_begin_object(&json, NULL);
        tp_json_string(&json, "error", (*failure)->message);
        tp_json_bool(&json, "no_match", (*failure)->kind == TP_ERR_NOT_FOUND && exchange->status == TP_STATUS_OK);
        tp_json_bool(&json, "too_large", (*failure)->kind == TP_ERR_LIMIT);
        if (!tp_error_is_fatal(*failure) && (*failure)->kind != TP_ERR_USAGE)
            put_header_if_any(exchange, &json);
        if (exchange->status == TP_STATUS_OK)
            exchange->status = tp_status_of(*failure);
    }
    tp_json_end_object(&json);
}

tp_error *tp_reply_with_data(tp_exchange *exchange, tp_web_view *view)
{
    exchange->content_type = "application/json";
    tp_error *failure;
    put_view(exchange, view, &failure);
    if (failure && failure->kind == TP_ERR_NOT_FOUND)
        exchange->status = TP_STATUS_OK;
    tp_error_free(failure);
    return NULL;
}

static void write_option_value(tp_json *json, const char *key, const tp_option *option, const tp_settings *settings)
{
    TP_AUTO_BUFFER text = {0};
    tp_option_put(&text, option, settings);
    tp_buffer_fail(json->out, tp_buffer_finish(&text));
    tp_json_str(json, key, tp_buffer_str(&text));
}

static void write_options(tp_json *json, const tp_settings *settings)
{
    const tp_settings defaults = tp_default_settings();
    tp_json_begin_array(json, "options");
    for (const tp_option *option = tp_options; option < tp_options + tp_option_count; option++) {
        if (!option->url_name)
            continue;
        tp_json_begin_object(json, NULL);
        tp_json_string(json, "name", option->name);
        tp_json_string(json, "parameter", option->url_name);
        tp_json_string(json, "help", option->help);
        tp_json_bool(json, "is_switch", option->type == TP_OPTION_BOOL);
        tp_json_bool(json, "saved", option->saved);
        write_option_value(json, "standard", option, &defaults);
        write_option_value(json, "given", option, settings);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

// The sample types of the time that threads ran, waited, and did either, if the profile has all three.
static void write_waiting_types(tp_json *json, const tp_profile *profile)
{
    uint32_t columns[] = {TP_NONE, TP_NONE, TP_NONE};
    static const char *const names[] = {"cpu", "off_cpu", "wall"};
    for (uint32_t i = 0; i < profile->sample_types.count; i++)
        for (size_t k = 0; k < TP_COUNT_OF(names); k++)
            if (tp_str_is(tp_profile_string(profile, profile->sample_types.items[i].type), names[k]))
                columns[k] = i;
    for (size_t i = 0; i < profile->event_kinds.count; i++) {
        const tp_event_kind *kind = &profile->event_kinds.items[i];
        if (kind->activity == TP_ACTIVITY_RUNNING && kind->sum_column == columns[2] && kind->value_column != TP_NONE)
            columns[0] = kind->value_column; // perf names it after its event
    }
    bool has_all = columns[0] != TP_NONE && columns[1] != TP_NONE && columns[2] != TP_NONE;
    tp_json_begin_array(json, "waiting_types");
    for (size_t k = 0; has_all && k < TP_COUNT_OF(columns); k++)
        tp_json_uint(json, NULL, columns[k]);
    tp_json_end_array(json);
}

static void write_site(tp_json *json, const tp_session *session)
{
    const tp_profile *profile = &session->profile;
    tp_json_begin_object(json, "site");
    tp_json_begin_array(json, "sample_types");
    for (size_t i = 0; i < profile->sample_types.count; i++)
        tp_json_str(json, NULL, tp_profile_string(profile, profile->sample_types.items[i].type));
    tp_json_end_array(json);
    write_waiting_types(json, profile);
    tp_json_begin_array(json, "sources");
    for (size_t i = 0; i < profile->inputs.count; i++) {
        const tp_input *input = &profile->inputs.items[i];
        tp_json_begin_object(json, NULL);
        tp_json_str(json, "name", tp_profile_string(profile, input->name));
        tp_json_bool(json, "is_base", input->role != TP_ROLE_PROFILE);
        tp_json_int(json, "time_ms", input->time_nanos / 1000000);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    tp_json_bool(json, "has_event_times", profile->events.count > 0);
    tp_json_bool(json, "has_labels", profile->labels.count > 0);
    write_options(json, &session->settings);
    tp_json_end_object(json);
}

static void put_page_start(tp_buffer *out, const tp_exchange *exchange)
{
    const tp_session *session = exchange->site->session;
    const tp_profile *profile = &session->profile;
    const char *sample_index = tp_parameter_value(exchange, "si");
    uint32_t column;
    tp_error *error =
        tp_profile_find_column(profile, *sample_index ? sample_index : session->settings.query.sample_index, &column);
    TP_AUTO_BUFFER title = {0};
    tp_put_page_title(&title, profile,
                      error ? "" : tp_profile_string(profile, profile->sample_types.items[column].type).data);
    tp_error_free(error); // the view reports it
    tp_buffer_fail(out, tp_buffer_finish(&title));
    tp_put_page_start(out, tp_buffer_str(&title), false);
}

tp_error *tp_reply_with_page(tp_exchange *exchange, tp_web_view *view)
{
    exchange->content_type = "text/html; charset=utf-8";
    tp_buffer *out = &exchange->body;
    put_page_start(out, exchange);
    tp_json json = {.out = out};
    tp_json_begin_object(&json, NULL);
    write_site(&json, exchange->site->session);
    tp_json_key(&json, TP_STR("reply"));
    tp_error *failure;
    put_view(exchange, view, &failure);
    tp_json_end_object(&json);
    tp_put_page_end(out, false);
    if (failure && !exchange->accepts_html)
        tp_exchange_refuse(exchange, exchange->status, failure->message);
    tp_error_free(failure);
    return NULL;
}
