// SPDX-License-Identifier: Apache-2.0
// url.h - pprof's rules for the URLs of profiles.
#pragma once

#include "base/arena.h"

// Whether the text has a scheme, or starts with host:port. Anything else is taken for a path.
bool tp_looks_like_url(tp_str text);

typedef struct {
    tp_str scheme, authority, path, query; // without their separators; the path keeps its first slash
} tp_url_parts;

// The scheme is "http" if the text has none.
tp_url_parts tp_url_split(tp_str text);

// The URL as messages, labels and saved files may have it: without its login and its fragment, and with "..." for
// each value in its query, except the numbers that pprof's own parameters take. NULL without memory.
const char *tp_url_without_secrets(tp_arena *arena, const char *url);

// Whether the text, such as a server's complaint, repeats something that tp_url_without_secrets leaves out.
bool tp_text_has_url_secret(tp_str text, const char *url);

typedef struct {
    const char *url;
    int64_t timeout_seconds;
} tp_fetch_plan;

// Applies -seconds and -timeout, which are unset unless positive, to the URL that the user named.
TP_MUST_USE tp_error *tp_plan_fetch(tp_arena *arena, const char *named, int64_t seconds, int64_t timeout,
                                    tp_fetch_plan *out);

// How long to wait for a request that should take `seconds`.
int64_t tp_request_timeout(int64_t seconds, int64_t timeout);

// Where the server of a profile names addresses. NULL without memory.
const char *tp_symbol_url(tp_arena *arena, const char *profile_url);
