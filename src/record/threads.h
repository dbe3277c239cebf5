// SPDX-License-Identifier: Apache-2.0
// threads.h - the threads that are being followed. Memory follows those that are alive.
#pragma once

#include "record/account.h"
#include "record/proc.h"

// A sampler's own record of a thread starts with this.
typedef struct {
    tp_account account;
    tp_u32_vec wait_stack; // of the wait that it is in, or empty
    size_t copy_size;      // how much of its stack to read
    tp_thread_file syscall_file, times_file;
    size_t place; // in the table
} tp_followed_thread;

// Start with `thread_size` set to that of the sampler's record.
typedef struct {
    size_t thread_size;
    TP_VEC(tp_followed_thread *) all;
    tp_map place_by_tid;
} tp_thread_table;

static inline pid_t tp_pid_of(const tp_followed_thread *thread)
{
    return thread->account.owner.pid;
}

static inline pid_t tp_tid_of(const tp_followed_thread *thread)
{
    return thread->account.owner.tid;
}

static inline tp_stack tp_wait_stack_of(const tp_followed_thread *thread)
{
    return (tp_stack){thread->wait_stack.items, thread->wait_stack.count};
}

// NULL if there is none.
void *tp_threads_find(const tp_thread_table *table, pid_t tid);
// A zeroed record, whose account the caller opens at once; or NULL without memory.
void *tp_threads_add(tp_thread_table *table, pid_t tid);
// The last thread takes its place.
TP_MUST_USE tp_error *tp_threads_remove(tp_thread_table *table, tp_followed_thread *thread);
void tp_threads_free(tp_thread_table *table);
