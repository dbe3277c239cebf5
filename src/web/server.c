// SPDX-License-Identifier: Apache-2.0
// server.c - starts the web UI, runs its event loop, and stops it on a signal.
#include "web/server.h"

#include <event2/event.h>
#include <event2/thread.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/leftovers.h"
#include "base/process.h"
#include "base/sort.h"
#include "driver/flame_cache.h"
#include "web/connection.h"

#define IDLE_SECONDS 120

// What libevent holds for a server.
typedef struct {
    struct event_base *events;
    struct evhttp *http;
    struct event *signals[2];
} event_loop;

static void event_loop_free(event_loop *loop)
{
    for (size_t i = 0; i < TP_COUNT_OF(loop->signals); i++) {
        if (loop->signals[i])
            event_free(loop->signals[i]);
    }
    if (loop->http)
        evhttp_free(loop->http);
    if (loop->events)
        event_base_free(loop->events);
    libevent_global_shutdown();
}

static void on_signal(evutil_socket_t number, short what, void *events)
{
    (void)number, (void)what;
    event_base_loopbreak(events);
}

// When an allocation of its own fails, libevent can crash or leave a client waiting. Ending cleanly is the lesser evil.
static void *reallocate_or_end(void *block, size_t size)
{
    void *grown = realloc(block, size ? size : 1);
    if (grown)
        return grown;
    tp_leftovers_destroy();
    fputs("trueprof: the web server ran out of memory\n", stderr);
    _exit(2);
}

static void *allocate_or_end(size_t size)
{
    return reallocate_or_end(NULL, size);
}

static tp_error *event_loop_create(event_loop *loop, tp_server *server)
{
    event_set_mem_functions(allocate_or_end, reallocate_or_end, free);
    TP_TRY_ALLOC(evthread_use_pthreads() == 0);
    server->events = loop->events = event_base_new();
    TP_TRY_ALLOC(loop->events);
    signal(SIGPIPE, SIG_IGN); // a client may leave at any time
    for (size_t i = 0; i < TP_COUNT_OF(loop->signals); i++) {
        loop->signals[i] = evsignal_new(loop->events, i ? SIGTERM : SIGINT, on_signal, loop->events);
        TP_TRY_ALLOC(loop->signals[i] && event_add(loop->signals[i], NULL) == 0);
    }

    loop->http = evhttp_new(loop->events);
    TP_TRY_ALLOC(loop->http);
    // libevent's refusal gives no reason, so it only stops what is far past the limit; tp_server_accept does the rest.
    int64_t limit = TP_MIN(server->site.session->context.limits.request_size, INT32_MAX) * 2 + 65536;
    evhttp_set_max_headers_size(loop->http, limit);
    evhttp_set_max_body_size(loop->http, limit);
    evhttp_set_timeout(loop->http, IDLE_SECONDS);
    evhttp_set_default_content_type(loop->http, NULL);
    evhttp_set_allowed_methods(loop->http, (ev_uint16_t) ~(EVHTTP_REQ_CONNECT | EVHTTP_REQ_TRACE));
    evhttp_set_gencb(loop->http, tp_server_accept, server);
    TP_TRY_ALLOC(evhttp_accept_socket(loop->http, server->listener.fd) == 0);
    server->listener.fd = -1; // now libevent's
    return NULL;
}

static void announce(const tp_session *session, const tp_listener *listener)
{
    if (!listener->is_loopback) {
        tp_inform(&session->context,
                  "-http=%s is not a loopback address: anyone who can reach it can read the profile and the sources "
                  "that it names, and change the saved configurations",
                  session->settings.http);
    }
    fprintf(stderr, "Serving web UI on %s\n", listener->url);
    pid_t browser;
    if (!session->settings.no_browser && isatty(STDOUT_FILENO))
        tp_error_free(tp_process_open("", listener->url, &browser)); // without a browser, the line above is enough
}

static tp_error *run(tp_server *server)
{
    TP_CLEANUP(event_loop_free) event_loop loop = {0};
    TP_TRY(event_loop_create(&loop, server));
    tp_error *error = tp_pool_start(&server->pool);
    if (!error) {
        announce(server->site.session, &server->listener);
        if (event_base_dispatch(loop.events) < 0)
            error = tp_error_errno("the web server stopped");
    }
    tp_server_abandon_calls(server);
    return error;
}

tp_error *tp_web_serve(const tp_session *session, const tp_load_request *load)
{
    // Each worker has a heap of its own, which would otherwise keep megabytes from its largest request.
    mallopt(M_MMAP_THRESHOLD, 512 << 10);
    mallopt(M_TRIM_THRESHOLD, 1 << 20);
    tp_flame_cache flames = TP_EMPTY_FLAME_CACHE;
    tp_server server = {.site = {.session = session, .flames = &flames, .load = load}};
    TP_TRY(tp_listen(session->settings.http, &server.listener));
    tp_error *error = run(&server);
    if (server.listener.fd >= 0)
        close(server.listener.fd);
    tp_reloaded_site_release(&server.reloaded);
    tp_flame_cache_free(&flames);
    return error;
}
