// SPDX-License-Identifier: Apache-2.0
// url.c - splits a URL, and derives those to fetch and their timeouts.
#include "net/url.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/sort.h"
#include "base/vec.h"

enum { DEFAULT_TIMEOUT = 60, GRACE = 5, LONGEST_WAIT = 2000000 }; // libcurl takes no more than 24 days

static bool has_scheme(tp_str text)
{
    size_t colon = tp_str_find(text, TP_STR("://"));
    return colon > 0 && colon < tp_str_find_byte(text, '/');
}

tp_url_parts tp_url_split(tp_str text)
{
    tp_url_parts parts = {.scheme = TP_STR("http")};
    if (has_scheme(text))
        tp_str_cut(text, "://", &parts.scheme, &text);
    tp_str_cut(tp_str_head(text, tp_str_find_byte(text, '#')), "?", &text, &parts.query);
    parts.authority = tp_str_head(text, tp_str_find_byte(text, '/'));
    parts.path = tp_str_skip(text, parts.authority.size);
    return parts;
}

static tp_str host_and_port(tp_str authority)
{
    size_t at = tp_str_find_last_byte(authority, '@');
    return at < authority.size ? tp_str_skip(authority, at + 1) : authority;
}

// Returns whether the authority ends in a port, which must be valid.
static bool has_port(tp_str authority)
{
    authority = host_and_port(authority);
    size_t colon = tp_str_find_last_byte(authority, ':');
    tp_str host = tp_str_head(authority, colon), port = tp_str_skip(authority, colon + 1);
    // A file's name may end in a time of day, but a host has colons only inside brackets.
    bool is_host = !tp_str_contains(host, ":") || tp_str_starts_with(host, "[");
    uint64_t number;
    return is_host && tp_parse_uint(port, 10, &number) && number <= UINT16_MAX;
}

bool tp_looks_like_url(tp_str text)
{
    return has_scheme(text) || has_port(tp_url_split(text).authority);
}

// The value of "key=value", or all of a parameter that has no key. Empty for those of Go's and gperftools' servers.
static tp_str secret_of(tp_str parameter)
{
    static const char *const public_keys[] = {"seconds", "debug", "gc", NULL};
    tp_str key, value;
    uint64_t number;
    if (!tp_str_cut(parameter, "=", &key, &value) || !value.size || value.data[0] == '=') // as base64 ends
        return parameter;
    bool is_public = tp_str_is_any(key, public_keys) && tp_parse_uint(value, 10, &number);
    return is_public ? tp_str_skip(value, value.size) : value;
}

// A password with a bare '/', '?' or '#' ends the authority early, and the rest of it lands in the other parts.
static bool has_broken_login(tp_url_parts parts)
{
    tp_str host = host_and_port(parts.authority);
    bool has_bad_port = tp_str_contains(host, ":") && !tp_str_ends_with(host, "]") && !has_port(host);
    return has_bad_port && strchr(parts.authority.data + parts.authority.size, '@');
}

const char *tp_url_without_secrets(tp_arena *arena, const char *url)
{
    tp_url_parts parts = tp_url_split(tp_str_of(url));
    TP_AUTO_BUFFER shown = {0};
    tp_put(&shown, (tp_str){url, (size_t)(parts.authority.data - url)});
    if (has_broken_login(parts))
        parts = (tp_url_parts){.authority = TP_STR("...")};
    tp_put(&shown, host_and_port(parts.authority));
    tp_put(&shown, parts.path);
    char separator = '?';
    for (tp_str parameter; tp_str_next_item(&parts.query, '&', &parameter); separator = '&') {
        tp_str secret = secret_of(parameter);
        tp_put_char(&shown, separator);
        tp_put(&shown, tp_str_head(parameter, parameter.size - secret.size));
        tp_puts(&shown, secret.size ? "..." : "");
    }
    return shown.error ? NULL : tp_arena_string(arena, tp_buffer_str(&shown));
}

static bool holds(tp_str text, tp_str part)
{
    return part.size && tp_str_find(text, part) < text.size;
}

bool tp_text_has_url_secret(tp_str text, const char *url)
{
    tp_url_parts parts = tp_url_split(tp_str_of(url));
    size_t at = tp_str_find_last_byte(parts.authority, '@');
    tp_str login = tp_str_head(parts.authority, at < parts.authority.size ? at : 0), item;
    bool found = false;
    while (tp_str_next_item(&login, ':', &item))
        found |= holds(text, item);
    // A server may repeat a value with its escapes decoded, so the runs between them count too.
    while (tp_str_next_item(&parts.query, '&', &item))
        for (tp_str secret = secret_of(item), run; tp_str_next_item(&secret, '%', &run);
             secret = tp_str_skip(secret, 2))
            found |= holds(text, run);
    return found;
}

int64_t tp_request_timeout(int64_t seconds, int64_t timeout)
{
    seconds = TP_MIN(seconds, LONGEST_WAIT);
    if (timeout <= 0)
        timeout = seconds > 0 ? seconds + (seconds + 1) / 2 : DEFAULT_TIMEOUT;
    return TP_MIN(timeout, LONGEST_WAIT) + GRACE;
}

// By key, and else as they came.
static int compare_parameters(const void *left, const void *right, void *unused)
{
    (void)unused;
    const tp_str *a = left, *b = right;
    int order = tp_str_compare(tp_str_head(*a, tp_str_find_byte(*a, '=')), tp_str_head(*b, tp_str_find_byte(*b, '=')));
    return order ? order : TP_COMPARE(a->data, b->data);
}

tp_error *tp_plan_fetch(tp_arena *arena, const char *named, int64_t seconds, int64_t timeout, tp_fetch_plan *out)
{
    tp_url_parts parts = tp_url_split(tp_str_of(named));
    TP_AUTO_FREE TP_VEC(tp_str) parameters = {0};
    int64_t duration = seconds;
    for (tp_str parameter; tp_str_next_item(&parts.query, '&', &parameter);) {
        tp_str value = parameter;
        bool is_seconds = tp_str_eat(&value, "seconds=");
        if (is_seconds && duration <= 0)
            tp_str_eat_int(&value, &duration);
        if (!is_seconds || seconds <= 0)
            TP_TRY_ALLOC(tp_vec_push(&parameters, parameter));
    }
    if (seconds > 0) {
        const char *added = tp_arena_printf(arena, "seconds=%" PRId64, seconds);
        TP_TRY_ALLOC(added && tp_vec_push(&parameters, tp_str_of(added)));
    }
    tp_sort(parameters.items, parameters.count, sizeof(tp_str), compare_parameters, NULL);

    TP_AUTO_BUFFER url = {0};
    tp_printf(&url, "%.*s://%s%.*s%.*s", TP_STR_ARGS(parts.scheme),
              tp_str_starts_with(parts.authority, ":") ? "localhost" : "", TP_STR_ARGS(parts.authority),
              TP_STR_ARGS(parts.path));
    for (size_t i = 0; i < parameters.count; i++)
        tp_printf(&url, "%c%.*s", i ? '&' : '?', TP_STR_ARGS(parameters.items[i]));
    TP_TRY(tp_buffer_finish(&url));
    *out = (tp_fetch_plan){tp_arena_string(arena, tp_buffer_str(&url)), tp_request_timeout(duration, timeout)};
    return out->url ? NULL : tp_error_nomem();
}

const char *tp_symbol_url(tp_arena *arena, const char *profile_url)
{
    static const char *const gperftools_pages[] = {"/pprof/heap",       "/pprof/growth",     "/pprof/profile",
                                                   "/pprof/pmuprofile", "/pprof/contention", NULL};
    tp_url_parts parts = tp_url_split(tp_str_of(profile_url));
    bool known = tp_str_contains(parts.path, "/debug/pprof/") || tp_str_ends_with_any(parts.path, gperftools_pages);
    tp_str_eat_suffix(&parts.path, "/");
    tp_str folder = tp_str_head(parts.path, tp_str_find_last_byte(parts.path, '/'));
    return tp_arena_printf(arena, "%.*s://%.*s%.*s/%s", TP_STR_ARGS(parts.scheme), TP_STR_ARGS(parts.authority),
                           TP_STR_ARGS(folder), known ? "symbol" : "symbolz");
}
