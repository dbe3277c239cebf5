// SPDX-License-Identifier: Apache-2.0
// process.c - spawns a program to read its output, or a viewer to leave running.
#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/leftovers.h"
#include "base/output.h"

enum { READ_SIZE = 64 << 10, POLL_MILLISECONDS = 50, MAX_BROWSER_WORDS = 32 };

// `streams` become the child's standard input, output and error; -1 gives it /dev/null.
static tp_error *spawn(const char *const *argv, const int streams[3], pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    int code = 0;
    for (int fd = 0; fd < 3 && !code; fd++)
        code = streams[fd] < 0 ? posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0)
                               : posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    if (!code)
        code = posix_spawnp(pid, argv[0], &actions, &attributes, (char *const *)argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = code;
    return code ? tp_error_errno("cannot run %s", argv[0]) : NULL;
}

// Input and errors go through files in memory, which leaves one pipe to serve and no way to deadlock.
typedef struct {
    int input, output[2], errors;
} channels;

static void close_channels(const channels *open)
{
    const int fds[] = {open->input, open->output[0], open->output[1], open->errors};
    for (size_t i = 0; i < TP_COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
}

static tp_error *collect_output(const tp_context *context, int fd, tp_buffer *out)
{
    for (;;) {
        TP_TRY(tp_check_cancelled(context));
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN, .revents = 0}, 1, POLL_MILLISECONDS) <= 0)
            continue;
        char *room = tp_buffer_room(out, READ_SIZE);
        if (!room)
            return tp_buffer_finish(out);
        ssize_t got = read(fd, room, READ_SIZE);
        if (got == 0)
            return NULL;
        if (got < 0 && errno != EINTR)
            return tp_error_errno("cannot read a program's output");
        out->size += got > 0 ? (size_t)got : 0;
    }
}

static tp_error *failure(const char *program, int status, int errors_fd)
{
    char text[2048];
    ssize_t size = pread(errors_fd, text, sizeof text, 0);
    tp_str said = tp_str_trim((tp_str){text, size > 0 ? (size_t)size : 0});
    return tp_error_new(TP_ERR_IO, "%s ended with %s %d%s%.*s", program, WIFEXITED(status) ? "status" : "signal",
                        WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), said.size ? ": " : "",
                        TP_STR_ARGS(said));
}

tp_error *tp_process_run(const tp_context *context, const char *const *argv, tp_bytes input, tp_buffer *out)
{
    TP_CLEANUP(close_channels)
    channels open = {
        .input = memfd_create("input", MFD_CLOEXEC), .output = {-1, -1}, .errors = memfd_create("errors", MFD_CLOEXEC)};
    if (open.input < 0 || open.errors < 0 || pipe2(open.output, O_CLOEXEC))
        return tp_error_errno("cannot run %s", argv[0]);
    TP_TRY(tp_write_all(open.input, input));
    lseek(open.input, 0, SEEK_SET);
    // posix_spawn holds signals back until it has stored the id, so the child is never unwatched.
    TP_CLEANUP(tp_leftover_forget) tp_leftover child = {0};
    tp_leftover_watch(&child);
    TP_TRY(spawn(argv, (int[]){open.input, open.output[1], open.errors}, &child.pid));
    close(open.output[1]);
    open.output[1] = -1;

    tp_error *error = collect_output(context, open.output[0], out);
    tp_leftover_forget(&child); // before the id is free for another process
    if (error)
        kill(child.pid, SIGKILL);
    int status = 0;
    while (waitpid(child.pid, &status, 0) < 0 && errno == EINTR) {
    }
    TP_TRY(error);
    TP_TRY(tp_check_cancelled(context));
    return status ? failure(argv[0], status, open.errors) : NULL;
}

static tp_error *start_command(tp_str command, const char *target, pid_t *pid)
{
    TP_AUTO_ARENA scratch = {0};
    const char *argv[MAX_BROWSER_WORDS + 2] = {0};
    size_t count = 0;
    for (tp_str word; count < MAX_BROWSER_WORDS && tp_str_next_word(&command, &word);)
        TP_TRY_ALLOC(argv[count++] = tp_arena_string(&scratch, word));
    argv[count] = target;
    return spawn(argv, (int[]){-1, -1, STDERR_FILENO}, pid);
}

tp_error *tp_process_open(const char *viewer, const char *target, pid_t *pid)
{
    if (*viewer)
        return start_command(tp_str_of(viewer), target, pid);
    const char *display = getenv("DISPLAY");
    const char *browsers[] = {getenv("BROWSER"),
                              "chrome",
                              "google-chrome",
                              "chromium",
                              "firefox",
                              "sensible-browser",
                              display && *display ? "xdg-open" : NULL};
    for (size_t i = 0; i < TP_COUNT_OF(browsers); i++) {
        tp_str command = tp_str_trim(tp_str_of(browsers[i]));
        if (!command.size)
            continue;
        tp_error *error = start_command(command, target, pid);
        if (!error)
            return NULL;
        TP_TRY(tp_error_keep_fatal(error));
    }
    return tp_error_new(TP_ERR_NOT_FOUND, "found no browser to open %s; name one in the variable BROWSER", target);
}
