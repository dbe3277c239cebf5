// SPDX-License-Identifier: Apache-2.0
// pool.h - worker threads that take jobs in the order of their arrival, but let no kind of job hold up another.
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "base/error.h"

// This many jobs run at once, which bounds their memory. Beyond them, a job starts if none of its kind is running.
#define TP_POOL_SIZE 8
#define TP_JOB_KINDS 16

// Embed it in the job's own struct.
typedef struct tp_job {
    void (*run)(struct tp_job *job);
    unsigned kind; // below TP_JOB_KINDS
    STAILQ_ENTRY(tp_job) link;
} tp_job;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    STAILQ_HEAD(, tp_job) waiting, ready;
    size_t admitted, admitted_of_kind[TP_JOB_KINDS]; // ready or running
    bool stopping;
    pthread_t threads[TP_POOL_SIZE + TP_JOB_KINDS]; // started as they are needed
    size_t thread_count;
} tp_pool;

// Stop the pool whatever the outcome. *pool must not move.
TP_MUST_USE tp_error *tp_pool_start(tp_pool *pool);
void tp_pool_submit(tp_pool *pool, tp_job *job);
// Waits for the jobs that are running; the others never start.
void tp_pool_stop(tp_pool *pool);
