// SPDX-License-Identifier: Apache-2.0
// routes.c - the table of paths. Those of pprof keep its redirects and status codes.
#include "web/routes.h"

#include "base/compress.h"
#include "base/path.h"
#include "report/page.h"
#include "web/configs.h"
#include "web/pool.h"
#include "web/reload.h"
#include "web/reply.h"
#include "web/views/views.h"

#define WORTH_COMPRESSING 4096

static tp_error *download(tp_exchange *exchange)
{
    TP_AUTO_JOB job;
    tp_job_start_for_saving(&job, exchange->site->session, &exchange->cancelled);
    exchange->content_type = "application/vnd.google.protobuf+gzip";
    exchange->header = (tp_parameter){"Content-Disposition", "attachment;filename=profile.pb.gz"};
    exchange->accepts_gzip = false;
    return tp_report_proto(&job.request, &exchange->body);
}

typedef struct {
    const char *name;
    tp_web_view *view;                          // served as data under api/ ...
    bool has_page;                              // ... and, with this, inside a page
    tp_error *(*action)(tp_exchange *exchange); // for what is not a view
    const char *method;                         // if set, the action changes something, and needs this method
} route;

static const route routes[] = {
    {"flamegraph", tp_web_flamegraph, .has_page = true},
    {"graph", tp_web_graph, .has_page = true},
    {"top", tp_web_top, .has_page = true},
    {"peek", tp_web_peek, .has_page = true},
    {"source", tp_web_source, .has_page = true},
    {"disasm", tp_web_disasm, .has_page = true},
    {"tracks", tp_web_tracks, .has_page = true},
    {"explain", tp_web_explain, .has_page = true},
    {"search", tp_web_search},
    {"threads", tp_web_threads},
    {"labels", tp_web_labels},
    {"timeline", tp_web_timeline},
    {"check", tp_web_check},
    {"configs", tp_web_configs},
    {"download", .action = download},
    {"reload", .action = tp_web_reload, .method = "POST"},
    {"saveconfig", .action = tp_config_save, .method = "POST"},
    {"deleteconfig", .action = tp_config_delete, .method = "DELETE"},
};

static const route *find_route(const char *path)
{
    tp_str name = tp_str_of(path);
    bool is_api = tp_str_eat(&name, TP_API_PATH);
    if (!is_api && !tp_str_eat(&name, "/ui/"))
        return NULL;
    for (const route *r = routes; r < routes + TP_COUNT_OF(routes); r++) {
        if (tp_str_is(name, r->name) && (is_api ? r->view != NULL : r->has_page || r->action))
            return r;
    }
    return NULL;
}

static bool serve_asset(tp_exchange *exchange)
{
    static const struct {
        const char *path, *content_type;
        const tp_asset *asset;
    } assets[] = {
        {"/ui/assets/app.js", "text/javascript; charset=utf-8", &tp_asset_app_js},
        {"/ui/assets/style.css", "text/css; charset=utf-8", &tp_asset_style_css},
        {"/ui/assets/icon.svg", "image/svg+xml", &tp_asset_icon_svg},
    };
    for (size_t i = 0; i < TP_COUNT_OF(assets); i++) {
        if (strcmp(exchange->path, assets[i].path) == 0) {
            exchange->status = TP_STATUS_OK;
            exchange->content_type = assets[i].content_type;
            tp_put(&exchange->body, assets[i].asset->text);
            return true;
        }
    }
    return false;
}

static bool redirect_to(tp_exchange *exchange, int status, const char *target)
{
    const char *location =
        tp_arena_printf(&exchange->arena, "%s%s%s", target, *exchange->query ? "?" : "", exchange->query);
    exchange->status = status;
    exchange->header = (tp_parameter){"Location", location};
    tp_buffer_fail(&exchange->body, location ? NULL : tp_error_nomem());
    return true;
}

// A path with empty parts, "." or ".." leads to its shortest form, which keeps a final slash. None with a backslash
// does, since a browser would take "/\name" for another host.
static bool redirect_unclean_path(tp_exchange *exchange)
{
    tp_str path = tp_str_of(exchange->path);
    if (!tp_str_starts_with(path, "/") || tp_str_contains(path, "\\"))
        return false;
    TP_AUTO_BUFFER clean = {0};
    tp_put_shortest_path(&clean, path);
    tp_puts(&clean, clean.size > 1 && tp_str_ends_with(path, "/") ? "/" : "");
    const char *target = tp_buffer_cstring(&clean);
    tp_buffer_fail(&exchange->body, tp_buffer_finish(&clean));
    return !tp_str_is(path, target) && redirect_to(exchange, TP_STATUS_MOVED, target);
}

static bool redirect(tp_exchange *exchange)
{
    tp_str path = tp_str_of(exchange->path);
    if (redirect_unclean_path(exchange))
        return true;
    if (tp_str_is(path, "/ui"))
        return redirect_to(exchange, TP_STATUS_MOVED, "/ui/");
    if (!tp_str_eat(&path, "/ui/"))
        return redirect_to(exchange, TP_STATUS_TEMPORARY_REDIRECT, "/ui");
    // The target is relative, so that it works behind a proxy that adds a prefix.
    return (path.size == 0 || tp_str_is(path, "flamegraph2") || tp_str_is(path, "flamegraphold")) &&
           redirect_to(exchange, TP_STATUS_MOVED, "flamegraph");
}

// Answers unless the route may run.
static bool refuse(tp_exchange *exchange, const route *found)
{
    if (!found) {
        tp_exchange_refuse(exchange, TP_STATUS_NOT_FOUND, "404 page not found");
    } else if (found->method && strcmp(exchange->method, found->method) != 0) {
        tp_exchange_refuse(exchange, TP_STATUS_WRONG_METHOD, "this changes something, so it needs the method in Allow");
        exchange->header = (tp_parameter){"Allow", found->method};
    } else if (found->method && exchange->is_cross_origin) {
        tp_exchange_refuse(exchange, TP_STATUS_FORBIDDEN, "permission denied: another site may not change anything");
    } else {
        return false;
    }
    return true;
}

bool tp_route_at_once(tp_exchange *exchange)
{
    if (!redirect(exchange) && !serve_asset(exchange) && !refuse(exchange, find_route(exchange->path)))
        return false;
    tp_error *error = tp_buffer_finish(&exchange->body);
    if (error)
        tp_exchange_fail(exchange, error);
    return true;
}

static tp_error *compress_body(tp_exchange *exchange)
{
    TP_AUTO_BUFFER plain = exchange->body;
    exchange->body = (tp_buffer){0};
    exchange->is_gzipped = true;
    TP_TRY(tp_gzip(tp_str_as_bytes(tp_buffer_str(&plain)), &exchange->body));
    return tp_buffer_finish(&exchange->body);
}

static tp_error *run_route(tp_exchange *exchange, const route *found)
{
    if (atomic_load(&exchange->cancelled))
        return tp_error_new(TP_ERR_CANCELLED, "interrupted");
    exchange->status = TP_STATUS_OK;
    TP_TRY(tp_exchange_parse_query(exchange));
    if (found->action)
        TP_TRY(found->action(exchange));
    else if (tp_str_starts_with(tp_str_of(exchange->path), TP_API_PATH))
        TP_TRY(tp_reply_with_data(exchange, found->view));
    else
        TP_TRY(tp_reply_with_page(exchange, found->view));
    TP_TRY(tp_buffer_finish(&exchange->body));
    return exchange->accepts_gzip && exchange->body.size >= WORTH_COMPRESSING ? compress_body(exchange) : NULL;
}

void tp_route_slowly(tp_exchange *exchange)
{
    tp_error *error = run_route(exchange, find_route(exchange->path));
    if (error)
        tp_exchange_fail(exchange, error);
}

unsigned tp_route_number(const tp_exchange *exchange)
{
    _Static_assert(TP_COUNT_OF(routes) <= TP_POOL_TASK_KINDS, "each route is a kind of task");
    return (unsigned)(find_route(exchange->path) - routes);
}
