// SPDX-License-Identifier: Apache-2.0
// job.h - one question put to a session. Flags, the shell and URLs each turn their words into settings and start a job,
// which has its own log of warnings and its own cancel flag.
#pragma once

#include "driver/session.h"

typedef struct {
    tp_report_request request; // points into the members below, so a job must not move
    tp_settings settings;
    tp_context context;
    tp_warning_log warnings; // continues the session's
    tp_arena arena;          // for strings that the settings refer to
    const tp_session *session;
} tp_job;

#define TP_AUTO_JOB TP_CLEANUP(tp_job_end) tp_job

// `context` is the session's, or a copy with its own listener and cancel flag. The settings' strings are borrowed.
void tp_job_start(tp_job *job, const tp_session *session, const tp_context *context, const tp_settings *settings,
                  const char *argument);
// Ending a zeroed job is safe.
void tp_job_end(tp_job *job);

// Starts a job without filters or warnings, to save what was loaded.
void tp_job_start_for_saving(tp_job *job, const tp_session *session, const atomic_bool *cancelled);
