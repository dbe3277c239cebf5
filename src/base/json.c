// SPDX-License-Identifier: Apache-2.0
// json.c - writes JSON values and the punctuation between them.
#include "base/json.h"

#include <math.h>

#include "base/escape.h"

static void separate(tp_json *json)
{
    if (json->needs_comma)
        tp_put_char(json->out, ',');
    json->needs_comma = false;
}

void tp_json_key(tp_json *json, tp_str key)
{
    separate(json);
    tp_put_json_string(json->out, key);
    tp_put_char(json->out, ':');
}

// Writes what precedes a value, and returns where the value goes.
static tp_buffer *begin_value(tp_json *json, const char *key)
{
    if (key)
        tp_json_key(json, tp_str_of(key));
    separate(json);
    json->needs_comma = true;
    return json->out;
}

static void open_bracket(tp_json *json, const char *key, char bracket)
{
    tp_put_char(begin_value(json, key), bracket);
    json->needs_comma = false;
}

static void close_bracket(tp_json *json, char bracket)
{
    tp_put_char(json->out, bracket);
    json->needs_comma = true;
}

void tp_json_begin_object(tp_json *json, const char *key)
{
    open_bracket(json, key, '{');
}

void tp_json_end_object(tp_json *json)
{
    close_bracket(json, '}');
}

void tp_json_begin_array(tp_json *json, const char *key)
{
    open_bracket(json, key, '[');
}

void tp_json_end_array(tp_json *json)
{
    close_bracket(json, ']');
}

void tp_json_str(tp_json *json, const char *key, tp_str value)
{
    tp_put_json_string(begin_value(json, key), value);
}

void tp_json_string(tp_json *json, const char *key, const char *value)
{
    tp_json_str(json, key, tp_str_of(value));
}

void tp_json_int(tp_json *json, const char *key, int64_t value)
{
    tp_put_int(begin_value(json, key), value);
}

void tp_json_uint(tp_json *json, const char *key, uint64_t value)
{
    tp_put_uint(begin_value(json, key), value);
}

void tp_json_address(tp_json *json, const char *key, uint64_t value)
{
    tp_puts(begin_value(json, key), "\"0x");
    tp_put_hex(json->out, value, 1);
    tp_put_char(json->out, '"');
}

void tp_json_double(tp_json *json, const char *key, double value)
{
    if (isfinite(value))
        tp_printf(begin_value(json, key), "%.15g", value);
    else
        tp_json_null(json, key);
}

void tp_json_bool(tp_json *json, const char *key, bool value)
{
    tp_puts(begin_value(json, key), value ? "true" : "false");
}

void tp_json_null(tp_json *json, const char *key)
{
    tp_puts(begin_value(json, key), "null");
}
