// SPDX-License-Identifier: Apache-2.0
// session.h - a loaded profile with all that reports on it need. Any number of threads may share one.
#pragma once

#include "driver/options.h"
#include "report/report.h"

typedef struct {
    tp_context context;
    tp_settings settings; // from the command line
    tp_binaries *binaries;
    const char *binary; // named on the command line, or NULL
    bool read_standard_input;
    tp_profile profile;
} tp_session;

// A request for a report on the whole profile. `context` is the session's, or a copy with its own
// listener and cancel flag.
static inline tp_report_request tp_session_request(const tp_session *session, const tp_context *context,
                                                   const tp_query *query, const char *argument)
{
    return (tp_report_request){
        .context = context,
        .profile = &session->profile,
        .binaries = session->binaries,
        .query = query,
        .argument = argument,
        .binary = session->binary,
        .tools = session->settings.load.tools,
    };
}
