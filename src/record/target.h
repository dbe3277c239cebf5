// SPDX-License-Identifier: Apache-2.0
// target.h - what is recorded, a command or running processes, and what ends the recording: the target's own end,
// a signal, or the time limit.
#pragma once

#include <poll.h>
#include <signal.h>

#include "record/proc.h"

// A zeroed target is empty.
typedef struct {
    tp_pid_vec pids; // the command's one process, or those that were named and then their descendants
    size_t named_count;
    const char *command; // its first word, or NULL
    uint64_t time_limit; // 0 for none
    uint64_t started;
    bool is_recording_over;

    bool has_news_of_child; // SIGCHLD has come since tp_target_reap_command
    bool command_ended;
    int command_status; // as waitpid gives it
    int ending_signal;  // the one that ended the recording, or 0

    bool takes_signals;
    int signals;             // a signalfd
    sigset_t inherited_mask; // given back to the command
    int command_socket;      // the command waits on it for its start, and sends the errno of a failed exec
    uint64_t next_check;     // of whether the named processes are still there
} tp_target;

// Both take over SIGINT, SIGTERM, SIGHUP and SIGQUIT until the target is freed, and need a process with one thread.
// The command's process waits for tp_target_start, so that a sampler can attach to it first.
// `variables` are NAME=VALUE settings for it, ended by NULL.
TP_MUST_USE tp_error *tp_target_from_command(tp_target *target, char *const *words, char *const *variables);
// A thread's id stands for its process.
TP_MUST_USE tp_error *tp_target_from_pids(tp_target *target, const tp_pid_vec *pids);

// Starts the clock of the time limit, and lets the command run.
void tp_target_start(tp_target *target);

// Sleeps until `until`, a signal, news of a child, or input on one of `fds`, whose first entry it uses itself.
// Then it settles `is_recording_over`. It reaps no child: a sampler calls one of the two below.
void tp_target_sleep(tp_target *target, uint64_t until, struct pollfd *fds, size_t fd_count);
void tp_target_reap_command(tp_target *target);
void tp_target_note_end(tp_target *target, pid_t pid, int status);

// Waits for the command to end, or until the time `until`, and passes signals on to it meanwhile.
void tp_target_await_command(tp_target *target, uint64_t until);

// Once the command has ended: an error if it could not be run at all.
TP_MUST_USE tp_error *tp_target_check_exec(const tp_target *target);

// The status that a shell would give for the command; 0 if there is none.
int tp_target_exit_status(const tp_target *target);

// A command that was never started ends without running. One that was started is left alone.
void tp_target_free(tp_target *target);
