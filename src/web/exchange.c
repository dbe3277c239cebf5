// SPDX-License-Identifier: Apache-2.0
// exchange.c - decodes a request's parameters, and words refusals.
#include "web/exchange.h"

#include <event2/http.h>

void tp_exchange_free(tp_exchange *exchange)
{
    tp_vec_free(&exchange->parameters);
    tp_buffer_free(&exchange->body);
    tp_arena_release(&exchange->arena);
}

static tp_error *decode(tp_arena *arena, tp_str text, const char **out)
{
    const char *encoded = tp_arena_string(arena, text);
    TP_TRY_ALLOC(encoded);
    size_t size;
    TP_AUTO_FREE char *decoded = evhttp_uridecode(encoded, true, &size);
    TP_TRY_ALLOC(decoded);
    if (strlen(decoded) != size)
        return tp_error_new(TP_ERR_USAGE, "a parameter holds a NUL character");
    *out = tp_arena_string(arena, (tp_str){decoded, size});
    TP_TRY_ALLOC(*out);
    return NULL;
}

// Not evhttp_parse_query_str, which refuses a whole query for one name without "=".
tp_error *tp_exchange_parse_query(tp_exchange *exchange)
{
    tp_str rest = tp_str_of(exchange->query), item;
    while (tp_str_next_item(&rest, '&', &item)) {
        size_t equals = tp_str_find_byte(item, '=');
        tp_parameter parameter;
        TP_TRY(decode(&exchange->arena, tp_str_head(item, equals), &parameter.name));
        TP_TRY(decode(&exchange->arena, tp_str_skip(item, equals + 1), &parameter.value));
        TP_TRY_ALLOC(tp_vec_push(&exchange->parameters, parameter));
    }
    return NULL;
}

const char *tp_parameter_value(const tp_exchange *exchange, const char *name)
{
    for (size_t i = 0; i < exchange->parameters.count; i++) {
        if (strcmp(exchange->parameters.items[i].name, name) == 0)
            return exchange->parameters.items[i].value;
    }
    return "";
}

int tp_status_of(const tp_error *error)
{
    return error->kind == TP_ERR_CANCELLED ? TP_STATUS_UNAVAILABLE
           : error->kind == TP_ERR_NOMEM   ? TP_STATUS_INTERNAL_ERROR
                                           : TP_STATUS_BAD_REQUEST;
}

void tp_exchange_refuse(tp_exchange *exchange, int status, const char *reason)
{
    tp_buffer_free(&exchange->body);
    exchange->status = status;
    exchange->content_type = "text/plain; charset=utf-8";
    exchange->header = (tp_parameter){0};
    exchange->is_gzipped = false;
    tp_printf(&exchange->body, "%s\n", reason);
}

void tp_exchange_fail(tp_exchange *exchange, tp_error *error)
{
    tp_exchange_refuse(exchange, tp_status_of(error), error->message);
    tp_error_free(error);
}
