// SPDX-License-Identifier: Apache-2.0
// main.c - sets up the process, reads the flags and picks a front end.
#include <signal.h>
#include <unistd.h>

#include "base/files_read.h"
#include "base/leftovers.h"
#include "base/output.h"
#include "base/path.h"
#include "cli/flags.h"
#include "cli/heap.h"
#include "cli/near_miss.h"
#include "cli/record.h"
#include "cli/section_cache.h"
#include "cli/symbolize.h"
#include "driver/deliver.h"
#include "driver/help.h"
#include "driver/inputs.h"
#include "driver/job.h"
#include "driver/load.h"
#include "driver/overwrite.h"
#include "driver/restate.h"
#include "shell/shell.h"
#include "web/server.h"

enum { MANY_INPUTS = 64 }; // merging so many leaves much of the heap free, and takes long enough to return it
enum { STATUS_GATE_FAILED = 1, STATUS_ERROR = 2 };

// Touching a mapped file past its new end raises SIGBUS.
static void on_truncated_file(int signal_number)
{
    (void)signal_number;
    tp_leftovers_destroy();
    static const char message[] =
        "trueprof: a profile or a binary was truncated, or became unreadable, while it was in use\n";
    ssize_t ignored = write(STDERR_FILENO, message, sizeof message - 1);
    (void)ignored;
    _exit(STATUS_ERROR);
}

// The signal then has its usual effect, so that a calling shell sees what happened.
static void on_ending_signal(int signal_number)
{
    tp_leftovers_destroy();
    signal(signal_number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(signal_number);
    _exit(128 + signal_number); // the first process of a container is immune to its own signals
}

// A file size limit then fails a write, like a full disk. Unlike SIG_IGN, a handler is not passed on to a command.
static void on_file_too_large(int signal_number)
{
    (void)signal_number;
}

static void prepare_process(void)
{
    static const int ending_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < TP_COUNT_OF(ending_signals); i++) {
        struct sigaction inherited;
        if (sigaction(ending_signals[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN) // nohup
            sigaction(ending_signals[i], &(struct sigaction){.sa_handler = on_ending_signal}, NULL);
    }
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_truncated_file}, NULL);
    if (signal(SIGXFSZ, on_file_too_large) == SIG_IGN)
        signal(SIGXFSZ, SIG_IGN);
}

// pprof: help goes to standard error.
static tp_error *print_information(const tp_command_line *line)
{
    TP_AUTO_BUFFER text = {0};
    if (line->wants_help)
        tp_put_help(&text, TP_HELP_FLAGS, tp_console_width());
    else
        tp_puts(&text, "trueprof " TP_VERSION "\n");
    TP_TRY(tp_buffer_finish(&text));
    return tp_write_all(line->wants_help ? STDERR_FILENO : STDOUT_FILENO, tp_str_as_bytes(tp_buffer_str(&text)));
}

static tp_error *print_sources(const tp_context *context, tp_command_line *line)
{
    TP_AUTO_FREE tp_input_list inputs = {0};
    tp_input_search search = {
        .context = context, .arena = &line->arena, .list = &inputs, .output = line->settings.output};
    const char *binary = tp_binary_argument(line->operands.items, line->operands.count);
    for (size_t i = binary != NULL; i < line->operands.count; i++)
        TP_TRY(tp_inputs_add(&search, line->operands.items[i]));
    // trueprof-fleet names its output here, to learn before the merge whether the result may replace it.
    TP_TRY(tp_check_merge_target(context, line->settings.output));
    TP_AUTO_BUFFER text = {0};
    TP_TRY(tp_inputs_put(&text, &inputs));
    return tp_write_all(STDOUT_FILENO, tp_str_as_bytes(tp_buffer_str(&text)));
}

static tp_error *run(char *const *words, size_t count, tp_console *console, bool *gate_failed)
{
    TP_CLEANUP(tp_command_line_free) tp_command_line line = {0};
    TP_CLEANUP(tp_session_free) tp_session session = {.context = {.warn = tp_console_warn, .listener = console}};
    TP_TRY(tp_point_to_record(tp_parse_command_line(&session.context, words, count, &line), words, count));
    if (line.wants_help || line.wants_version)
        return print_information(&line);
    session.settings = line.settings;
    session.context.limits = line.settings.load.limits;
    session.context.threads = (unsigned)line.settings.load.threads;
    session.context.strict = line.settings.load.strict;
    if (line.settings.print_sources)
        return print_sources(&session.context, &line);

    tp_console_start_progress(console);
    tp_load_request load = tp_command_line_load_request(&line);
    load.progress = (tp_progress){tp_console_set_activity, console};
    tp_error *error = tp_session_load(&session, &load);
    tp_console_stop_progress(console);
    TP_TRY(tp_point_to_record(error, words, count));
    if (session.profile.inputs.count >= MANY_INPUTS)
        tp_heap_return_free_memory();

    if (*line.settings.http)
        return tp_web_serve(&session, &load);
    if (!line.command)
        return tp_shell_run(&session, console, gate_failed);
    TP_CLEANUP(tp_delivery_free) tp_delivery delivery = {0};
    TP_AUTO_JOB job;
    tp_job_start(&job, &session, &session.context, &session.settings, line.argument);
    job.request.gate_failed = gate_failed;
    job.request.columns = tp_console_columns();
    tp_restated_arguments arguments;
    if (line.command->suggests_commands) {
        TP_TRY(tp_restate_arguments(&line.settings, line.operands.items, line.operands.count, &job.arena, &arguments));
        job.request.arguments = &arguments;
    }
    return tp_deliver(&delivery, line.command, &job.request);
}

static int record(char *const *words)
{
    tp_console console = TP_CONSOLE_INITIALIZER;
    tp_record_outcome outcome = {0};
    tp_error *error = tp_record_command(words, &console, &outcome);
    if (!error && outcome.web_word_count)
        error = run(outcome.web_words, outcome.web_word_count, &console, &(bool){false});
    int status = error && !outcome.status ? STATUS_ERROR : outcome.status;
    tp_console_error(&console, "trueprof: ", error);
    tp_arena_release(&outcome.arena);
    return status;
}

int main(int argc, char **argv)
{
    if (argc < 1)
        return STATUS_ERROR;
    tp_heap_set_thresholds();
    prepare_process();
    tp_section_cache_start();
    tp_str program = tp_path_base(tp_str_of(argv[0]));
    bool is_symbolizer = tp_str_starts_with(program, "llvm-symbolizer");
    bool is_addr2line = tp_str_ends_with(program, "addr2line");
    const char *command = argc > 1 && !is_symbolizer && !is_addr2line ? argv[1] : "";
    if (strcmp(command, "record") == 0)
        return record(argv + 2);

    __attribute__((unused)) TP_AUTO_FREE void *heap_filler = tp_heap_start_on_huge_pages();
    if (is_symbolizer)
        return tp_symbolize_main(argc, argv);
    if (is_addr2line)
        return tp_addr2line_main(argc, argv);
    if (strcmp(command, "symbolize") == 0)
        return tp_symbolize_main(argc - 1, argv + 1);

    tp_console console = TP_CONSOLE_INITIALIZER;
    bool gate_failed = false;
    tp_files_read_start();
    tp_error *error = run(argv + 1, (size_t)argc - 1, &console, &gate_failed);
    tp_files_read_stop();
    int status = error ? STATUS_ERROR : gate_failed ? STATUS_GATE_FAILED : 0;
    tp_console_error(&console, "trueprof: ", error);
    return status;
}
