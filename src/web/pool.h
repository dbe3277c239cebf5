// SPDX-License-Identifier: Apache-2.0
// pool.h - worker threads that take tasks in the order of their arrival, but let no kind of task hold up another.
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "base/error.h"

// This many tasks run at once, which bounds their memory. Beyond them, a task starts if none of its kind is running.
#define TP_POOL_SIZE 8
#define TP_POOL_TASK_KINDS 24

// Embed it in the task's own struct.
typedef struct tp_pool_task {
    void (*run)(struct tp_pool_task *task);
    unsigned kind; // below TP_POOL_TASK_KINDS
    STAILQ_ENTRY(tp_pool_task) link;
} tp_pool_task;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    STAILQ_HEAD(, tp_pool_task) waiting, ready;
    size_t admitted, admitted_of_kind[TP_POOL_TASK_KINDS]; // ready or running
    bool stopping;
    pthread_t threads[TP_POOL_SIZE + TP_POOL_TASK_KINDS]; // started as they are needed
    size_t thread_count;
} tp_pool;

// Stop the pool whatever the outcome. *pool must not move.
TP_MUST_USE tp_error *tp_pool_start(tp_pool *pool);
void tp_pool_submit(tp_pool *pool, tp_pool_task *task);
// Waits for the tasks that are running; the others never start.
void tp_pool_stop(tp_pool *pool);
