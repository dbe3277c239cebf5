// SPDX-License-Identifier: Apache-2.0
// deliver.c - chooses where a report goes, and starts its viewer.
#include "driver/deliver.h"

#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/files_read.h"
#include "base/folders.h"
#include "base/output.h"
#include "base/process.h"
#include "driver/overwrite.h"

static tp_error *write_report(const tp_command *command, const tp_report_request *request, tp_output *output)
{
    output->context = request->context;
    TP_TRY(command->report(request, &output->buffer));
    const char *path = request->output;
    bool replaces_input = tp_output_is_input(path);
    if (!replaces_input)
        TP_TRY(tp_check_output_unread(path));
    TP_TRY(tp_output_commit(output));
    // The new file is then the only copy of the input, and the shell's next command must not lose it.
    return replaces_input ? tp_files_read_mark_summed(path) : NULL;
}

// A browser that is already running takes the file over and returns at once, so the file must outlast it a little.
static tp_error *run_viewer(const tp_delivery *delivery, const char *viewer, const char *path)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec++;
    pid_t pid;
    TP_TRY(
        tp_error_wrap(tp_process_open(viewer, path, &pid), "cannot show the report (-output=FILE saves it instead)"));
    int status = 0;
    if (!delivery->interactive)
        waitpid(pid, &status, 0);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    return status ? tp_error_new(TP_ERR_IO, "%s failed to show the report; -output=FILE saves it instead",
                                 *viewer ? viewer : "the browser")
                  : NULL;
}

static tp_error *show_in_viewer(tp_delivery *delivery, const tp_command *command, const tp_report_request *request)
{
    TP_AUTO_OUTPUT output = {0};
    TP_AUTO_FREE tp_leftover *file = calloc(1, sizeof *file);
    TP_TRY_ALLOC(file && tp_vec_reserve(&delivery->shown, 1));
    TP_TRY(tp_output_open_numbered(&output, tp_temporary_folder(), "pprof", command->extension, 0600));
    TP_TRY(write_report(command, request, &output));
    const char *path = file->path = output.path;
    tp_leftover_watch(file);
    delivery->shown.items[delivery->shown.count++] = file;
    file = NULL;
    output.path = NULL;
    return run_viewer(delivery, command->viewer, path);
}

static tp_error *deliver(tp_delivery *delivery, const tp_command *command, const tp_report_request *request)
{
    TP_TRY(tp_command_check_format(command, request->format));
    TP_TRY(tp_check_output(command, request));
    const char *extension = request->format == TP_FORMAT_SVG    ? "svg"
                            : request->format == TP_FORMAT_TEXT ? command->extension
                                                                : NULL;
    if (!*request->output && extension && command->viewer)
        return show_in_viewer(delivery, command, request);

    TP_AUTO_OUTPUT output = {0};
    if (!*request->output && extension && (delivery->interactive || isatty(STDOUT_FILENO)))
        TP_TRY(tp_output_open_numbered(&output, NULL, "profile", extension, 0666));
    else
        TP_TRY(tp_output_open(&output, *request->output ? request->output : NULL, 0666));
    TP_TRY(write_report(command, request, &output));
    if (output.path)
        tp_inform(request->context, "Generating report in %s", *request->output ? request->output : output.path);
    return NULL;
}

tp_error *tp_deliver(tp_delivery *delivery, const tp_command *command, const tp_report_request *request)
{
    tp_report_request with_format = *request;
    const char *extension = strrchr(request->output, '.');
    if (request->format == TP_FORMAT_TEXT && command->formats >> TP_FORMAT_SVG & 1 && extension &&
        tp_str_is_ignoring_case(tp_str_of(extension), ".svg"))
        with_format.format = TP_FORMAT_SVG;
    return deliver(delivery, command, &with_format);
}

void tp_delivery_free(tp_delivery *delivery)
{
    for (size_t i = 0; i < delivery->shown.count; i++) {
        tp_leftover *file = delivery->shown.items[i];
        unlink(file->path);
        tp_leftover_forget(file);
        free((char *)file->path);
        free(file);
    }
    tp_vec_free(&delivery->shown);
}
