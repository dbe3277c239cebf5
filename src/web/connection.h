// SPDX-License-Identifier: Apache-2.0
// connection.h - carries requests from libevent to the workers, and responses back. For the event thread alone.
#pragma once

#include <event2/http.h>

#include "web/address.h"
#include "web/pool.h"
#include "web/reload.h"

typedef struct {
    tp_web_site site;
    tp_reloaded_site *reloaded; // stands in for `site`, unless it is NULL
    tp_listener listener;
    struct event_base *events;
    tp_pool pool;
    LIST_HEAD(, tp_call) calls; // not yet answered
} tp_server;

// libevent's callback for every request; `argument` is the server.
void tp_server_accept(struct evhttp_request *request, void *argument);

// Cancels the requests in progress, stops the pool, and forgets them all.
void tp_server_abandon_calls(tp_server *server);
