// SPDX-License-Identifier: Apache-2.0
// record.c - records, names the result, saves it, and says what it shows.
#include "cli/record.h"

#include <unistd.h>

#include "base/escape.h"
#include "base/folders.h"
#include "base/output.h"
#include "binaries/locate.h"
#include "cli/record_flags.h"
#include "driver/job.h"
#include "driver/load.h"
#include "driver/overwrite.h"
#include "formats/proto.h"
#include "record/notes.h"
#include "record/runtimes.h"
#include "report/summary.h"
#include "symbolize/symbolize.h"

typedef struct {
    tp_record_flags flags;
    tp_session session;
    tp_output output;
    tp_target target;
    tp_recording_facts facts;
    tp_arena arena;
} recording;

static void free_recording(recording *self)
{
    tp_session_free(&self->session);
    tp_output_close(&self->output);
    tp_target_free(&self->target);
    tp_vec_free(&self->flags.pids);
    tp_arena_release(&self->arena);
}

// It is opened first, so that no recording is made in vain.
static tp_error *open_output(recording *self)
{
    const char *path = self->flags.output;
    if (!path)
        return tp_output_open_numbered(&self->output, NULL, "profile", "pb.gz", 0666);
    TP_TRY(tp_check_merge_target(&self->session.context, path));
    return tp_output_open(&self->output, path, 0666);
}

// No server is asked for debug files: samples would be lost while the unwinder waited for one.
static tp_error *open_binary_cache(recording *self)
{
    tp_binaries_options options = {.search_path =
                                       tp_folder_from_environment(&self->arena, "PPROF_BINARY_PATH", "pprof/binaries")};
    TP_TRY_ALLOC(options.search_path);
    return tp_binaries_new(&self->session.context, &options, &self->session.binaries);
}

static tp_error *choose_target(recording *self)
{
    const tp_record_flags *flags = &self->flags;
    self->target.time_limit = flags->time_limit;
    if (!flags->command)
        return tp_target_from_pids(&self->target, &flags->pids);
    char **variables = (char *[]){NULL};
    if (flags->jit_names)
        TP_TRY(tp_runtime_variables(&self->arena, &variables));
    return tp_target_from_command(&self->target, flags->command, variables);
}

static tp_error *name_and_save(recording *self)
{
    tp_session *session = &self->session;
    tp_locate_options locating = {.translate = TP_TRANSLATE_UNNAMED};
    TP_TRY(tp_locate_binaries(session->binaries, &session->context, &locating, &session->profile));
    TP_TRY(tp_symbolize_profile(session->binaries, &session->context, false, &session->profile));
    TP_TRY(tp_demangle_profile(&session->context, TP_DEMANGLE_SHORT, false, &session->profile));
    TP_TRY(tp_proto_write(&session->context, &session->profile, &self->output.buffer));
    return tp_output_commit(&self->output);
}

static tp_error *print_answer(const recording *self)
{
    const tp_session *session = &self->session;
    TP_AUTO_BUFFER text = {0};
    tp_put_recording_notes(&text, &self->facts);
    size_t end_of_notes = text.size;
    tp_put_runtime_advice(&text, &session->profile, self->flags.command != NULL);
    bool has_advice = text.size > end_of_notes;
    tp_context quiet = tp_quiet_context(&session->context);
    TP_AUTO_JOB job;
    tp_job_start(&job, session, &quiet, &session->settings, "");
    TP_TRY(tp_put_short_summary(&job.request, !has_advice, &text));
    tp_puts(&text, "Saved ");
    tp_put_printable(&text, tp_str_of(self->output.path));
    tp_puts(&text,
            self->flags.http ? ".\n" : "; read on with trueprof -summary, or use -http=: to open it in a browser.\n");
    if (self->target.command && !self->target.command_ended)
        tp_puts(&text, "The command goes on unrecorded, until it ends or gets Ctrl-C.\n");
    TP_TRY(tp_buffer_finish(&text));
    tp_error_free(tp_write_all(STDERR_FILENO, tp_str_as_bytes(tp_buffer_str(&text)))); // the status is the command's
    return NULL;
}

static tp_error *plan_web_ui(const recording *self, tp_record_outcome *out)
{
    out->web_words[out->web_word_count++] = tp_arena_printf(&out->arena, "-http=%s", self->flags.http);
    out->web_words[out->web_word_count++] = tp_arena_printf(&out->arena, "-no_browser=%d", self->flags.no_browser);
    const char *path = self->output.path;
    out->web_words[out->web_word_count++] = tp_arena_printf(&out->arena, "%s%s", *path == '/' ? "" : "./", path);
    for (size_t i = 0; i < out->web_word_count; i++)
        TP_TRY_ALLOC(out->web_words[i]);
    return NULL;
}

static tp_error *record(recording *self, tp_record_outcome *out)
{
    tp_session *session = &self->session;
    tp_record_request request = {.context = &session->context,
                                 .binaries = session->binaries,
                                 .target = &self->target,
                                 .frequency = self->flags.frequency};
    if (!self->flags.command && !self->flags.time_limit && isatty(STDERR_FILENO))
        tp_warn(&session->context, "Recording until Ctrl-C.");
    TP_TRY(tp_record(&request, &session->profile, &self->facts));
    TP_TRY(name_and_save(self));
    TP_TRY(print_answer(self));
    return self->flags.http ? plan_web_ui(self, out) : NULL;
}

tp_error *tp_record_command(char *const *words, tp_console *console, tp_record_outcome *out)
{
    TP_CLEANUP(free_recording) recording self = {.session.settings = tp_default_settings()};
    self.session.context =
        (tp_context){.limits = self.session.settings.load.limits, .warn = tp_console_warn, .listener = console};
    TP_TRY(tp_parse_record_flags(words, &self.flags));
    if (self.flags.wants_help)
        return tp_write_all(STDERR_FILENO, tp_str_as_bytes(tp_str_of(tp_record_help)));
    TP_TRY(open_output(&self));
    TP_TRY(open_binary_cache(&self));
    TP_TRY(choose_target(&self));
    tp_error *error = record(&self, out);
    if (self.target.started)
        tp_target_await_command(&self.target, UINT64_MAX);
    out->status = tp_target_exit_status(&self.target);
    return error;
}
