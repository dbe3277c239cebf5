// SPDX-License-Identifier: Apache-2.0
// load.h - the load pipeline: read, find binaries, merge, subtract the base, symbolize, drop frames, save.
#pragma once

#include "driver/commands.h"
#include "driver/session.h"

// Hears what long work is being done, from any thread. A zeroed one is deaf.
typedef struct {
    void (*show)(void *listener, const char *text);
    void *listener;
} tp_progress;

static inline void tp_progress_show(tp_progress progress, const char *text)
{
    if (progress.show)
        progress.show(progress.listener, text);
}

typedef struct {
    const char *const *arguments; // [BINARY] INPUT...
    size_t argument_count;
    unsigned keeps;         // TP_KEEP_ bits
    bool quiet_about_names; // gives no warning of unnamed code, unless under -strict
    bool needs_files;       // refuses a URL or a stream, which would not give again what it gave before
    tp_progress progress;
} tp_load_request;

// Fills in a session that has its context and settings. Free it whatever the outcome.
TP_MUST_USE tp_error *tp_session_load(tp_session *session, const tp_load_request *request);
void tp_session_free(tp_session *session);
