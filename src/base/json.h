// SPDX-License-Identifier: Apache-2.0
// json.h - a streaming JSON writer that places the commas. Start with (tp_json){.out = buffer}.
// `key` names a member inside an object, and is NULL inside an array or at the top.
#pragma once

#include "base/buffer.h"

typedef struct {
    tp_buffer *out;
    bool needs_comma;
} tp_json;

void tp_json_begin_object(tp_json *json, const char *key);
void tp_json_end_object(tp_json *json);
void tp_json_begin_array(tp_json *json, const char *key);
void tp_json_end_array(tp_json *json);

// A key from untrusted text; the value follows with a NULL key.
void tp_json_key(tp_json *json, tp_str key);

void tp_json_str(tp_json *json, const char *key, tp_str value);
void tp_json_string(tp_json *json, const char *key, const char *value);
void tp_json_int(tp_json *json, const char *key, int64_t value);
void tp_json_uint(tp_json *json, const char *key, uint64_t value);
void tp_json_address(tp_json *json, const char *key, uint64_t value); // "0x…": too wide for many readers' numbers
void tp_json_double(tp_json *json, const char *key, double value);    // null unless finite
void tp_json_bool(tp_json *json, const char *key, bool value);
void tp_json_null(tp_json *json, const char *key);
