// SPDX-License-Identifier: Apache-2.0
// configs.c - turns options into a configuration's members and back.
// pprof: zero, false and empty values are left out, so a missing `trim` is false although its default is true.
#include "web/configs.h"

#include <stdio.h>

#include "analysis/identity.h"
#include "analysis/pattern.h"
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

// pprof knows no identities. It gets a regexp of their names, and the member "exact_focus" or the like keeps them.
static tp_error *put_pattern_for_pprof(tp_buffer *out, const tp_option *option, const char *pattern,
                                       const tp_query *query)
{
    if (option->type != TP_OPTION_STRING || strcmp(option->value_name, "REGEXP") != 0)
        return NULL;
    TP_AUTO_IDENTITIES identities = {0};
    TP_TRY(tp_identities_parse(&identities, pattern, query, 0));
    tp_puts(out, identities.list.count ? identities.regexp : "");
    for (size_t i = 0; i < identities.list.count; i++) {
        const tp_str *texts = identities.list.items[i].texts;
        bool is_file = !texts[TP_FIELD_FUNCTION].size && texts[TP_FIELD_FILE].size; // reports may cut its start
        tp_str name = texts[is_file                         ? TP_FIELD_FILE
                            : texts[TP_FIELD_FUNCTION].size ? TP_FIELD_FUNCTION
                                                            : TP_FIELD_BINARY];
        tp_printf(out, "%s%s", out->size ? "|" : "", is_file ? "" : "^");
        tp_put_quoted_name(out, name.size ? name : TP_STR("<unknown>"));
        tp_put_char(out, '$');
    }
    return tp_buffer_finish(out);
}

typedef struct {
    char text[64];
} member_name;

static member_name exact_member(const tp_option *option)
{
    member_name name;
    snprintf(name.text, sizeof name.text, "exact_%s", option->name);
    return name;
}

static tp_error *store_option(json_t *config, const tp_option *option, const tp_settings *settings)
{
    TP_AUTO_BUFFER buffer = {0};
    tp_option_put(&buffer, option, settings);
    const char *text = tp_buffer_cstring(&buffer);
    TP_TRY(tp_buffer_finish(&buffer));
    TP_AUTO_BUFFER for_pprof = {0};
    TP_TRY(put_pattern_for_pprof(&for_pprof, option, text, &settings->query));
    json_object_del(config, exact_member(option).text);
    if (for_pprof.size) {
        TP_TRY(set_member(config, option->name, json_stringn(for_pprof.data, for_pprof.size)));
        return set_member(config, exact_member(option).text, json_string(text));
    }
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

// The identities are out of date if another program has changed the regexp beside them.
static tp_error *find_value(const json_t *config, const tp_option *option, const json_t **value)
{
    *value = json_object_get(config, option->name);
    const json_t *exact = json_object_get(config, exact_member(option).text);
    if (!json_is_string(exact))
        return NULL;
    TP_AUTO_BUFFER for_pprof = {0};
    TP_TRY(tp_error_keep_fatal(
        put_pattern_for_pprof(&for_pprof, option, json_string_value(exact), &(tp_query)TP_DEFAULT_QUERY)));
    if (for_pprof.size && tp_str_is(tp_buffer_str(&for_pprof), json_string_value(*value)))
        *value = exact;
    return NULL;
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
            if (!option->saved || !option->url_name)
                continue;
            const json_t *value;
            TP_TRY(find_value(config, option, &value));
            write_value(json, option, value);
        }
        tp_json_end_object(json);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    return NULL;
}
