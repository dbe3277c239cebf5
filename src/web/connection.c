// SPDX-License-Identifier: Apache-2.0
// connection.c - checks who is asking, copies the request for a worker, and sends its response.
#include "web/connection.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/keyvalq_struct.h>
#include <stdio.h>
#include <unistd.h>

#include "web/peer.h"
#include "web/routes.h"

// Framing stays allowed: editors show the UI in a frame of their own.
#define SECURITY_POLICY                                                                             \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " \
    "base-uri 'none'; form-action 'none'"

typedef struct tp_call {
    tp_pool_task task; // first, so that a task is its call
    tp_exchange exchange;
    struct evhttp_request *request;
    struct event *finished, *hung_up;
    tp_server *server;
    tp_reloaded_site *reloaded; // the exchange's site, unless that is the server's first
    LIST_ENTRY(tp_call) link;
} tp_call;

static void free_call(tp_call *call)
{
    LIST_REMOVE(call, link);
    if (call->finished)
        event_free(call->finished);
    if (call->hung_up)
        event_free(call->hung_up);
    if (call->exchange.next_site) {
        tp_reloaded_site_release(&call->server->reloaded);
        call->server->reloaded = call->exchange.next_site;
    }
    tp_exchange_free(&call->exchange);
    tp_reloaded_site_release(&call->reloaded);
    free(call);
}

static void free_body(const void *data, size_t size, void *unused)
{
    (void)size, (void)unused;
    free((void *)data);
}

// A copy would double a large answer's memory, in an allocation of libevent's, which must not fail.
static bool hand_over_body(tp_buffer *body, struct evhttp_request *request)
{
    if (evbuffer_add_reference(evhttp_request_get_output_buffer(request), body->data, body->size, free_body, NULL) != 0)
        return false;
    body->data = NULL;
    return true;
}

// False if libevent refuses a part of it.
static bool fill_response(tp_exchange *exchange, struct evhttp_request *request)
{
    char length[24];
    snprintf(length, sizeof length, "%zu", exchange->body.size);
    const tp_parameter headers[] = {
        {"Content-Security-Policy", SECURITY_POLICY},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "same-origin"},
        {"Cache-Control", "no-store"}, // the next profile will have the same address
        {"Content-Type", exchange->content_type},
        {"Content-Encoding", exchange->is_gzipped ? "gzip" : NULL},
        {"Content-Length", length},
        exchange->header,
    };
    struct evkeyvalq *output = evhttp_request_get_output_headers(request);
    for (size_t i = 0; i < TP_COUNT_OF(headers); i++) {
        if (headers[i].value && evhttp_add_header(output, headers[i].name, headers[i].value) != 0)
            return false;
    }
    return exchange->body.size == 0 || evhttp_request_get_command(request) == EVHTTP_REQ_HEAD ||
           hand_over_body(&exchange->body, request);
}

static void answer(tp_call *call)
{
    struct evhttp_request *request = call->request;
    int status = call->exchange.status;
    bool filled = fill_response(&call->exchange, request);
    free_call(call);
    if (filled)
        evhttp_send_reply(request, status, NULL, NULL);
    else
        evhttp_send_error(request, TP_STATUS_INTERNAL_ERROR, NULL);
}

static void on_finished(evutil_socket_t fd, short what, void *call)
{
    (void)fd, (void)what;
    answer(call);
}

static void cancel_call(evutil_socket_t fd, short what, void *call)
{
    (void)fd, (void)what;
    atomic_store(&((tp_call *)call)->exchange.cancelled, true);
}

// A client that has left looks like one that has closed only its half and still waits, as nc does. So a page gets a
// moment to be finished. The page's own requests for data end at once, since it drops those that it no longer needs.
static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    tp_call *call = argument;
    char byte;
    if (recv(fd, &byte, 1, MSG_PEEK) > 0)
        return;
    struct timeval wait = {.tv_sec = tp_str_starts_with(tp_str_of(call->exchange.path), TP_API_PATH) ? 0 : 1};
    if (evtimer_assign(call->hung_up, call->server->events, cancel_call, call) != 0 ||
        evtimer_add(call->hung_up, &wait) != 0)
        cancel_call(fd, what, call);
}

static void run_call(tp_pool_task *task)
{
    tp_call *call = (tp_call *)task;
    tp_route_slowly(&call->exchange);
    event_active(call->finished, 0, 0);
}

static tp_error *submit(tp_server *server, tp_call *call)
{
    call->finished = event_new(server->events, -1, 0, on_finished, call);
    TP_TRY_ALLOC(call->finished);
    struct bufferevent *stream = evhttp_connection_get_bufferevent(evhttp_request_get_connection(call->request));
    call->hung_up = event_new(server->events, bufferevent_getfd(stream), EV_READ, on_readable, call);
    TP_TRY_ALLOC(call->hung_up && event_add(call->hung_up, NULL) == 0);
    call->task = (tp_pool_task){.run = run_call, .kind = tp_route_number(&call->exchange)};
    tp_pool_submit(&server->pool, &call->task);
    return NULL;
}

static const char *header_of(struct evhttp_request *request, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

static size_t size_of(struct evhttp_request *request)
{
    size_t size =
        strlen(evhttp_request_get_uri(request)) + evbuffer_get_length(evhttp_request_get_input_buffer(request));
    const struct evkeyval *header = TAILQ_FIRST(evhttp_request_get_input_headers(request));
    for (; header; header = TAILQ_NEXT(header, next))
        size += strlen(header->key) + strlen(header->value);
    return size;
}

static tp_error *read_request(struct evhttp_request *request, tp_exchange *exchange)
{
    TP_TRY(TP_CHECK_LIMIT(&exchange->site->session->context, request_size, size_of(request)));
    enum evhttp_cmd_type method = evhttp_request_get_command(request);
    exchange->method = method == EVHTTP_REQ_POST ? "POST" : method == EVHTTP_REQ_DELETE ? "DELETE" : "GET";
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
    // libevent takes the "ui" of "//ui/top" for a host.
    tp_str target = tp_str_of(evhttp_request_get_uri(request));
    tp_str path = tp_str_starts_with(target, "//") ? tp_str_head(target, strcspn(target.data, "?#"))
                                                   : tp_str_of(evhttp_uri_get_path(uri));
    exchange->path = tp_arena_string(&exchange->arena, path);
    exchange->query = tp_arena_string(&exchange->arena, tp_str_of(evhttp_uri_get_query(uri)));
    TP_TRY_ALLOC(exchange->path && exchange->query);
    exchange->accepts_html = tp_str_contains(tp_str_of(header_of(request, "Accept")), "text/html");
    exchange->accepts_gzip = tp_str_contains(tp_str_of(header_of(request, "Accept-Encoding")), "gzip");
    exchange->is_cross_origin = tp_is_cross_origin(header_of(request, "Sec-Fetch-Site"), header_of(request, "Origin"),
                                                   header_of(request, "Host"));
    return NULL;
}

// Why the request may not be answered, or NULL.
static const char *objection(const tp_server *server, struct evhttp_request *request)
{
    const tp_listener *listener = &server->listener;
    if (!listener->is_loopback)
        return NULL;
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    const struct sockaddr *peer = evhttp_connection_get_addr(connection);
    if (!peer || !tp_is_loopback(peer))
        return "permission denied";
    if (!server->site.session->settings.http_any_user) {
        uid_t user;
        if (!tp_peer_user(bufferevent_getfd(evhttp_connection_get_bufferevent(connection)), &user))
            return "permission denied: the system does not tell which user is asking; -http_any_user admits all";
        if (user != 0 && user != geteuid())
            return "permission denied: another user started this server, without -http_any_user";
    }
    const char *host = header_of(request, "Host");
    return !host || tp_host_is_local(listener, host) ? NULL
                                                     : "permission denied: the Host header must name this machine";
}

void tp_server_accept(struct evhttp_request *request, void *argument)
{
    tp_server *server = argument;
    tp_call *call = calloc(1, sizeof *call);
    if (!call) {
        evhttp_send_error(request, TP_STATUS_INTERNAL_ERROR, NULL);
        return;
    }
    call->request = request;
    call->server = server;
    call->reloaded = tp_reloaded_site_share(server->reloaded);
    call->exchange.site = call->reloaded ? &call->reloaded->site : &server->site;
    LIST_INSERT_HEAD(&server->calls, call, link);

    const char *reason = objection(server, request);
    tp_error *error = reason ? NULL : read_request(request, &call->exchange);
    if (reason) {
        tp_exchange_refuse(&call->exchange, TP_STATUS_FORBIDDEN, reason);
    } else if (!error && !tp_route_at_once(&call->exchange)) {
        error = submit(server, call);
        if (!error)
            return;
    }
    if (error) {
        int status = error->kind == TP_ERR_LIMIT ? TP_STATUS_TOO_LARGE : tp_status_of(error);
        tp_exchange_refuse(&call->exchange, status, error->message);
        tp_error_free(error);
    }
    answer(call);
}

void tp_server_abandon_calls(tp_server *server)
{
    for (tp_call *call = LIST_FIRST(&server->calls); call; call = LIST_NEXT(call, link))
        atomic_store(&call->exchange.cancelled, true);
    tp_pool_stop(&server->pool);
    for (tp_call *call = LIST_FIRST(&server->calls), *next; call; call = next) {
        next = LIST_NEXT(call, link);
        struct evhttp_request *request = call->request;
        free_call(call);
        evhttp_send_error(request, TP_STATUS_UNAVAILABLE, NULL); // gives the request back to libevent
    }
}
