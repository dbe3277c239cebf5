// SPDX-License-Identifier: Apache-2.0
// configs.c - turns options into a configuration's members and back.
// pprof: zero, false and empty values are left out, so a missing `trim` is false although its default is true.
#include "web/configs.h"

#include "web/settings_file.h"
#include "web/url_options.h"

static const char *name_of(const json_t *config)
{
    return json_string_value(json_object_get(config, "name"));
}

// The configuration's index, or the number of them.
static size_t find_config(const json_t *configs, const char *name)
{
    size_t at = 0;
    while (at < json_array_size(configs) && !tp_str_is(tp_str_of(name_of(json_array_get(configs, at))), name))
        at++;
    return at;
}

// Consumes `value`, which is NULL if jansson refused it.
static tp_error *set_member(json_t *config, const char *name, json_t *value)
{
    if (!value) {
        TP_TRY(tp_settings_check_memory());
        return tp_error_new(TP_ERR_USAGE, "%s cannot be saved: JSON holds only UTF-8 text and finite numbers", name);
    }
    TP_TRY_ALLOC(json_object_set_new(config, name, value) == 0);
    return NULL;
}

static tp_error *store_option(json_t *config, const tp_option *option, const tp_settings *settings)
{
    TP_AUTO_BUFFER buffer = {0};
    tp_option_put(&buffer, option, settings);
    const char *text = tp_buffer_cstring(&buffer);
    TP_TRY(tp_buffer_finish(&buffer));
    bool is_number = option->type == TP_OPTION_INT || option->type == TP_OPTION_FLOAT;
    if (is_number ? strtod(text, NULL) == 0 : option->type == TP_OPTION_BOOL ? strcmp(text, "false") == 0 : !*text) {
        json_object_del(config, option->name);
        return NULL;
    }
    json_t *value = option->type == TP_OPTION_BOOL    ? json_true()
                    : option->type == TP_OPTION_INT   ? json_integer(strtoll(text, NULL, 10))
                    : option->type == TP_OPTION_FLOAT ? json_real(strtod(text, NULL))
                                                      : json_string(text);
    return set_member(config, option->name, value);
}

tp_error *tp_config_save(tp_exchange *exchange)
{
    const char *name = tp_parameter_value(exchange, "config");
    if (tp_str_trim(tp_str_of(name)).size == 0)
        return tp_error_new(TP_ERR_USAGE, "invalid config name: it is empty");
    TP_AUTO_JOB job = {0};
    TP_TRY(tp_job_start_from_url(&job, exchange));
    TP_AUTO_SETTINGS_FILE file = {0};
    TP_TRY(tp_settings_file_open(&file, &job.context, &exchange->arena, true));

    size_t at = find_config(file.configs, name);
    if (at == json_array_size(file.configs))
        TP_TRY_ALLOC(json_array_append_new(file.configs, json_object()) == 0);
    json_t *config = json_array_get(file.configs, at);
    TP_TRY(set_member(config, "name", json_string(name)));
    for (const tp_option *option = tp_options; option < tp_options + tp_option_count; option++) {
        if (option->saved)
            TP_TRY(store_option(config, option, &job.settings));
    }
    return tp_settings_file_write(&file);
}

tp_error *tp_config_delete(tp_exchange *exchange)
{
    const char *name = tp_parameter_value(exchange, "config");
    TP_AUTO_SETTINGS_FILE file = {0};
    TP_TRY(tp_settings_file_open(&file, &exchange->site->session->context, &exchange->arena, true));
    if (!*name || json_array_remove(file.configs, find_config(file.configs, name)) != 0)
        return tp_error_new(TP_ERR_NOT_FOUND, "config %s not found", name);
    return tp_settings_file_write(&file);
}

static void write_value(tp_json *json, const tp_option *option, const json_t *value)
{
    if (option->type == TP_OPTION_BOOL)
        tp_json_bool(json, option->url_name, json_is_true(value));
    else if (option->type == TP_OPTION_INT || option->type == TP_OPTION_FLOAT)
        tp_json_double(json, option->url_name, json_number_value(value));
    else if (json_string_length(value))
        tp_json_string(json, option->url_name, json_string_value(value));
}

tp_error *tp_web_configs(tp_exchange *exchange, tp_json *json)
{
    TP_AUTO_SETTINGS_FILE file = {0};
    TP_TRY(tp_settings_file_open(&file, &exchange->site->session->context, &exchange->arena, false));
    tp_json_begin_array(json, "result");
    for (size_t i = 0; i < json_array_size(file.configs); i++) {
        const json_t *config = json_array_get(file.configs, i);
        if (!name_of(config))
            continue;
        tp_json_begin_object(json, NULL);
        tp_json_string(json, "name", name_of(config));
        tp_json_begin_object(json, "values");
        for (const tp_option *option = tp_options; option < tp_options + tp_option_count; option++) {
            if (option->saved && option->url_name)
                write_value(json, option, json_object_get(config, option->name));
        }
        tp_json_end_object(json);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    return NULL;
}
