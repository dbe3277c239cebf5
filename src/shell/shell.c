// SPDX-License-Identifier: Apache-2.0
// shell.c - the loop that reads lines from a terminal or a script.
#include "shell/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/output.h"
#include "report/common.h"
#include "shell/editor.h"
#include "shell/interpreter.h"

static atomic_bool interrupted;

static void on_interrupt(int signal_number)
{
    (void)signal_number;
    atomic_store(&interrupted, true);
}

typedef struct {
    tp_editor *editor; // NULL without a terminal
    char *text;
    size_t capacity;
    bool past_start;
} line_source;

static void free_line_source(line_source *source)
{
    tp_editor_free(source->editor);
    free(source->text);
}

// pprof: the prompt goes to standard output even when the input is a script. The line's data is NULL at the end.
static tp_error *read_plain_line(line_source *source, tp_str *line)
{
    TP_TRY(tp_error_wrap(tp_write_all(STDOUT_FILENO, tp_str_as_bytes(TP_STR(TP_PROMPT))), "standard output"));
    errno = 0;
    ssize_t size = getline(&source->text, &source->capacity, stdin);
    *line = size < 0 ? (tp_str){0} : (tp_str){source->text, (size_t)size};
    if (size < 0 && errno == EINTR) {
        clearerr(stdin);
        *line = TP_STR("");
    } else if (size < 0 && !feof(stdin)) {
        return tp_error_errno("cannot read a command");
    }
    if (!source->past_start)
        tp_str_eat_bom(line);
    source->past_start = true;
    return NULL;
}

static tp_error *read_line(line_source *source, tp_str *line)
{
    if (!source->editor)
        return read_plain_line(source, line);
    if (!tp_editor_read(source->editor, line))
        *line = (tp_str){0};
    return NULL;
}

static tp_error *introduce_profile(const tp_session *session, const tp_context *context)
{
    const tp_query *given = &session->settings.query;
    tp_query query = TP_DEFAULT_QUERY;
    query.sample_index = given->sample_index;
    query.unit = given->unit;
    query.mean = given->mean;
    query.time = given->time;
    query.tid = given->tid;
    query.inputs = given->inputs;
    query.base_inputs = given->base_inputs;
    query.normalize = given->normalize;
    tp_context quiet = tp_quiet_context(context); // each report will give the warnings
    TP_AUTO_VIEW view = {0};
    TP_AUTO_LEGEND legend = {0};
    TP_TRY(tp_view_open(&view, &quiet, &session->profile, &query, (tp_view_options){.without_frames = true}));
    TP_TRY(tp_legend_add_profile(&legend, &view, tp_view_scale(&view)));
    for (size_t i = 0; i < legend.lines.count; i++)
        tp_inform(context, "%.*s", TP_STR_ARGS(legend.lines.items[i]));
    if (view.total == 0 && session->profile.sample_types.count > 1)
        tp_inform(context,
                  "No samples were found with the default sample value type; sample_index=TYPE selects another.");
    return NULL;
}

// If the profile came through standard input, the commands come from the terminal.
static void reopen_terminal(const tp_session *session)
{
    int terminal = session->read_standard_input ? open("/dev/tty", O_RDWR | O_CLOEXEC) : -1;
    if (terminal >= 0) {
        dup2(terminal, STDIN_FILENO);
        close(terminal);
    }
}

tp_error *tp_shell_run(const tp_session *session, tp_console *console, bool *gate_failed)
{
    tp_context context = session->context;
    context.cancelled = &interrupted;
    TP_CLEANUP(free_line_source) line_source source = {0};
    TP_CLEANUP(tp_interpreter_free) tp_interpreter interpreter = tp_interpreter_start(session, &context);
    reopen_terminal(session);
    if (isatty(STDIN_FILENO))
        sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
    if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
        tp_console_error(console, "no line editing: ", tp_editor_new(&session->profile, &source.editor));
    tp_console_error(console, "", introduce_profile(session, &context));
    tp_inform(&context, "Entering interactive mode (type \"help\" for commands, \"o\" for options)");

    while (!interpreter.finished) {
        tp_str line;
        TP_TRY(read_line(&source, &line));
        if (!line.data)
            break;
        atomic_store(&interrupted, false);
        interpreter.width = tp_console_width();
        // A script may end its lines with CR alone.
        for (tp_str command; !interpreter.finished && tp_str_next_item(&line, '\r', &command);) {
            tp_error *error = tp_interpret(&interpreter, command);
            tp_console_error(console, error && error->kind == TP_ERR_CANCELLED ? "\n" : "", error);
        }
    }
    if (isatty(STDIN_FILENO))
        return NULL;
    *gate_failed = interpreter.gate_failed;
    return interpreter.gate_was_undecided ? tp_error_new(TP_ERR_USAGE, "a gate of the script gave no verdict") : NULL;
}
