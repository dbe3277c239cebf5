// SPDX-License-Identifier: Apache-2.0
// leftovers.h - temporary files and child processes that must not outlive a process that a signal ends.
#pragma once

#include <sys/types.h>

// Belongs to the caller. While it is watched, neither it nor its path may move.
typedef struct tp_leftover {
    const char *path; // to remove, or NULL
    pid_t pid;        // to kill, or 0
    struct tp_leftover *next;
} tp_leftover;

void tp_leftover_watch(tp_leftover *leftover);
void tp_leftover_forget(tp_leftover *leftover); // safe on one that is not watched

// For a signal handler, which must then end the process.
void tp_leftovers_destroy(void);
