// SPDX-License-Identifier: Apache-2.0
// exchange.h - one request and its response, apart from libevent, which only the event thread may call.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "driver/flame_cache.h"
#include "driver/load.h"

enum {
    TP_STATUS_OK = 200,
    TP_STATUS_MOVED = 301,
    TP_STATUS_TEMPORARY_REDIRECT = 307,
    TP_STATUS_BAD_REQUEST = 400,
    TP_STATUS_FORBIDDEN = 403,
    TP_STATUS_NOT_FOUND = 404,
    TP_STATUS_WRONG_METHOD = 405,
    TP_STATUS_TOO_LARGE = 413,
    TP_STATUS_INTERNAL_ERROR = 500,
    TP_STATUS_NOT_IMPLEMENTED = 501,
    TP_STATUS_UNAVAILABLE = 503,
};

// What all requests share.
typedef struct {
    const tp_session *session;
    tp_flame_cache *flames;
    const tp_load_request *load; // NULL if the session cannot be loaded again
} tp_web_site;

typedef struct tp_reloaded_site tp_reloaded_site;

typedef struct {
    const char *name, *value;
} tp_parameter;

// Zeroed but for its site, an exchange is empty.
typedef struct {
    const tp_web_site *site;
    atomic_bool cancelled;
    tp_arena arena;

    const char *method; // "POST", "DELETE", or "GET" for all others
    const char *path, *query;
    TP_VEC(tp_parameter) parameters; // decoded, in their order
    bool accepts_html, accepts_gzip;
    bool is_cross_origin; // a browser sent it on behalf of another site

    int status;
    const char *content_type;
    tp_parameter header; // one more, if it has a name
    bool is_gzipped;
    tp_buffer body;
    tp_reloaded_site *next_site; // if set, the server takes it for later requests
} tp_exchange;

void tp_exchange_free(tp_exchange *exchange);

// Fills `parameters` from `query`.
TP_MUST_USE tp_error *tp_exchange_parse_query(tp_exchange *exchange);

// The first value of a parameter, or "". pprof: an empty value is the same as none.
const char *tp_parameter_value(const tp_exchange *exchange, const char *name);

// The status that an error deserves: 400 if the request is at fault.
int tp_status_of(const tp_error *error);

// Both replace the response by a line of plain text. tp_exchange_fail consumes the error.
void tp_exchange_refuse(tp_exchange *exchange, int status, const char *reason);
void tp_exchange_fail(tp_exchange *exchange, tp_error *error);
