// SPDX-License-Identifier: Apache-2.0
// job.c - makes a report's request from a session and settings.
#include "driver/job.h"

void tp_job_start(tp_job *job, const tp_session *session, const tp_context *context, const tp_settings *settings,
                  const char *argument)
{
    *job = (tp_job){
        .request = {.context = &job->context,
                    .profile = &session->profile,
                    .binaries = session->binaries,
                    .query = &job->settings.query,
                    .format = settings->format,
                    .output = settings->output,
                    .argument = argument,
                    .binary = session->binary,
                    .unread_input = session->unread_input,
                    .tools = session->settings.load.tools},
        .settings = *settings,
        .context = *context,
        .warnings = TP_WARNING_LOG(session->context.log),
        .session = session,
    };
    job->context.log = &job->warnings;
}

void tp_job_start_for_saving(tp_job *job, const tp_session *session, const atomic_bool *cancelled)
{
    tp_context quiet = tp_quiet_context(&session->context);
    quiet.cancelled = cancelled;
    tp_settings settings = tp_default_settings();
    settings.query.normalize = session->settings.query.normalize;
    tp_job_start(job, session, &quiet, &settings, "");
}

void tp_job_end(tp_job *job)
{
    tp_warning_log_free(&job->warnings);
    tp_arena_release(&job->arena);
}
