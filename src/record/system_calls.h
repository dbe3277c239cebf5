// SPDX-License-Identifier: Apache-2.0
// system_calls.h - hides ptrace's stops from the system calls of a traced thread.
//
// To the kernel, a stop is like a signal. So is a signal that the program ignores, which only a traced thread receives.
// Most calls then restart by themselves. The others are of two kinds:
//   - epoll_wait, sigtimedwait, a socket with a timeout and a few more fail with EINTR. Their result is changed to the
//     code with which the kernel restarts a call unless a signal handler runs.
//   - A write to a pipe, or a read from /dev/zero, returns the bytes that it has moved so far. The thread is made to
//     call again for the rest, and is then shown the sum.
#pragma once

#include "record/cpu.h"

// One for each thread. A zeroed one is idle.
typedef struct {
    bool is_finishing;        // the thread calls again for the rest, and must be resumed with PTRACE_SYSCALL
    tp_system_call cut_short; // as the program made it, with the bytes that are moved so far
    bool was_requested_at_entry;
} tp_call_repair;

typedef struct {
    bool is_for_system_call; // PTRACE_SYSCALL made the stop
    bool was_requested;      // by PTRACE_INTERRUPT
    int signal;              // that is about to be delivered, or 0
    bool is_last;            // the tracer is leaving, and cannot see another call through
} tp_stop;

// Call it at each stop of a thread, other than for a fork or an exec.
void tp_repair_system_call(tp_call_repair *repair, pid_t tid, tp_stop stop);
