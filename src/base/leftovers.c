// SPDX-License-Identifier: Apache-2.0
// leftovers.c - a list that a signal handler may walk.
#include "base/leftovers.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

// Global, since a signal handler can reach nothing else.
static tp_leftover *watched;
static atomic_flag busy = ATOMIC_FLAG_INIT;

// A mutex is not safe in a handler. With signals held back, no handler waits for the thread that it interrupted.
static sigset_t lock(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    while (atomic_flag_test_and_set(&busy)) {
    }
    return before;
}

static void unlock(const sigset_t *before)
{
    atomic_flag_clear(&busy);
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

void tp_leftover_watch(tp_leftover *leftover)
{
    sigset_t before = lock();
    leftover->next = watched;
    watched = leftover;
    unlock(&before);
}

void tp_leftover_forget(tp_leftover *leftover)
{
    sigset_t before = lock();
    tp_leftover **link = &watched;
    while (*link && *link != leftover)
        link = &(*link)->next;
    if (*link)
        *link = leftover->next;
    unlock(&before);
}

// The lock stays taken, so that no other thread adds to what is left.
void tp_leftovers_destroy(void)
{
    lock();
    for (const tp_leftover *leftover = watched; leftover; leftover = leftover->next) {
        if (leftover->path)
            unlink(leftover->path);
        if (leftover->pid)
            kill(leftover->pid, SIGKILL);
    }
}
