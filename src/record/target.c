// SPDX-License-Identifier: Apache-2.0
// target.c - starts the command, watches the processes, and handles signals.
#include "record/target.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/compare.h"
#include "record/clock.h"

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNAL_BASE = 128 }; // as in a shell

#define CHECK_INTERVAL (20 * TP_MILLISECOND)

static tp_error *take_signals(tp_target *target)
{
    sigset_t taken;
    sigemptyset(&taken);
    static const int always[] = {SIGINT, SIGTERM, SIGQUIT, SIGCHLD, SIGPIPE};
    for (size_t i = 0; i < TP_COUNT_OF(always); i++)
        sigaddset(&taken, always[i]);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) // nohup
        sigaddset(&taken, SIGHUP);
    target->signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
    if (target->signals < 0)
        return tp_error_errno("cannot watch for signals");
    pthread_sigmask(SIG_BLOCK, &taken, &target->inherited_mask);
    target->takes_signals = true;
    return NULL;
}

static _Noreturn void run_command(const tp_target *target, int socket, char *const *words, char *const *variables)
{
    char go;
    if (read(socket, &go, 1) != 1)
        _exit(STATUS_CANNOT_RUN);
    bool has_variables = true;
    for (; *variables; variables++)
        has_variables &= putenv(*variables) == 0;
    pthread_sigmask(SIG_SETMASK, &target->inherited_mask, NULL);
    if (has_variables)
        execvp(words[0], words);
    int cause = errno;
    send(socket, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

tp_error *tp_target_from_command(tp_target *target, char *const *words, char *const *variables)
{
    TP_TRY(take_signals(target));
    TP_TRY_ALLOC(tp_vec_reserve(&target->pids, 1));
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return tp_error_errno("cannot start %s", words[0]);
    // While SIGCHLD is ignored, the kernel discards a child's status.
    sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
    pid_t pid = fork();
    if (pid == 0) {
        close(sockets[0]);
        signal(SIGCHLD, inherited);
        run_command(target, sockets[1], words, variables);
    }
    tp_error *error = pid < 0 ? tp_error_errno("cannot start %s", words[0]) : NULL;
    close(sockets[1]);
    if (error) {
        close(sockets[0]);
        return error;
    }
    target->command = words[0];
    target->command_socket = sockets[0];
    target->pids.items[target->pids.count++] = pid;
    target->named_count = 1;
    return NULL;
}

static bool is_alive(pid_t pid)
{
    tp_proc_stat stat;
    return tp_proc_read_process_stat(pid, &stat) && (!tp_is_one_of(stat.state, "ZX") || stat.threads > 1);
}

tp_error *tp_target_from_pids(tp_target *target, const tp_pid_vec *pids)
{
    for (size_t i = 0; i < pids->count; i++) {
        tp_proc_status status;
        if (!tp_proc_read_status(pids->items[i], &status) || !is_alive(status.pid))
            return tp_error_new(TP_ERR_NOT_FOUND, "there is no process %d", pids->items[i]);
        if (status.pid == getpid())
            return tp_error_new(TP_ERR_USAGE, "process %d is this recorder", status.pid);
        TP_TRY_ALLOC(tp_pids_contain(&target->pids, status.pid) || tp_vec_push(&target->pids, status.pid));
    }
    target->named_count = target->pids.count;
    TP_TRY(tp_proc_add_descendants(&target->pids));
    signal(SIGCHLD, SIG_DFL); // a tracer that ignores it hears of no stop
    return take_signals(target);
}

void tp_target_start(tp_target *target)
{
    target->started = tp_now();
    if (target->command)
        send(target->command_socket, "", 1, MSG_NOSIGNAL);
}

static void handle_signals(tp_target *target)
{
    struct signalfd_siginfo all[8];
    ssize_t size = read(target->signals, all, sizeof all);
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *all; i++) {
        int number = (int)all[i].ssi_signo;
        target->has_news_of_child |= number == SIGCHLD;
        if (number == SIGCHLD || number == SIGPIPE)
            continue;
        // The terminal signals the command too, except that a hangup goes only to the leader of the session.
        bool reached_command = all[i].ssi_code == SI_KERNEL && number != SIGHUP;
        if (target->command && !target->command_ended && !reached_command)
            kill(target->pids.items[0], number);
        // A JVM answers SIGQUIT with a list of its threads, and goes on.
        if (!target->is_recording_over && (number != SIGQUIT || !target->command)) {
            target->is_recording_over = true;
            target->ending_signal = number;
        }
    }
}

static void sleep_until(tp_target *target, uint64_t until, struct pollfd *fds, size_t fd_count)
{
    uint64_t nanos = TP_MIN(tp_time_between(tp_now(), until), TP_SECOND);
    struct timespec timeout = {(time_t)(nanos / TP_SECOND), (long)(nanos % TP_SECOND)};
    fds[0] = (struct pollfd){.fd = target->signals, .events = POLLIN};
    if (ppoll(fds, fd_count, &timeout, NULL) > 0 && fds[0].revents)
        handle_signals(target);
}

void tp_target_sleep(tp_target *target, uint64_t until, struct pollfd *fds, size_t fd_count)
{
    uint64_t deadline =
        target->time_limit && !target->is_recording_over ? target->started + target->time_limit : UINT64_MAX;
    sleep_until(target, TP_MIN(until, deadline), fds, fd_count);
    uint64_t now = tp_now();
    target->is_recording_over |= now >= deadline;
    if (target->command || now < target->next_check)
        return;
    target->next_check = now + CHECK_INTERVAL;
    bool is_any_alive = false;
    for (size_t i = 0; i < target->named_count && !is_any_alive; i++)
        is_any_alive = is_alive(target->pids.items[i]);
    target->is_recording_over |= !is_any_alive;
}

void tp_target_note_end(tp_target *target, pid_t pid, int status)
{
    if (!target->command || pid != target->pids.items[0])
        return;
    target->command_ended = target->is_recording_over = true;
    target->command_status = status;
}

void tp_target_reap_command(tp_target *target)
{
    int status;
    pid_t pid = target->pids.items[0];
    target->has_news_of_child = false;
    if (target->command && !target->command_ended && waitpid(pid, &status, WNOHANG) == pid && !WIFSTOPPED(status))
        tp_target_note_end(target, pid, status);
}

void tp_target_await_command(tp_target *target, uint64_t until)
{
    for (;;) {
        tp_target_reap_command(target);
        if (!target->command || target->command_ended || tp_now() >= until)
            return;
        sleep_until(target, until, &(struct pollfd){0}, 1);
    }
}

tp_error *tp_target_check_exec(const tp_target *target)
{
    int cause;
    if (!target->command_ended || recv(target->command_socket, &cause, sizeof cause, MSG_DONTWAIT) != sizeof cause)
        return NULL;
    if (cause == ENOENT && !strchr(target->command, '/'))
        return tp_error_new(TP_ERR_NOT_FOUND, "%s: command not found%s", target->command,
                            tp_file_is_regular(target->command) ? "; put ./ before a program in this folder" : "");
    errno = cause;
    return tp_error_errno("cannot run %s", target->command);
}

int tp_target_exit_status(const tp_target *target)
{
    int status = target->command_status;
    return WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

void tp_target_free(tp_target *target)
{
    if (target->command)
        close(target->command_socket);
    if (target->takes_signals) {
        // A second Ctrl-C that came while the profile was being saved must not now change the exit status.
        target->command_ended = true;
        handle_signals(target);
        close(target->signals);
        pthread_sigmask(SIG_SETMASK, &target->inherited_mask, NULL);
    }
    tp_vec_free(&target->pids);
    *target = (tp_target){0};
}
