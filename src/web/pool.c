// SPDX-License-Identifier: Apache-2.0
// pool.c - worker threads around one queue.
#include "web/pool.h"

#include <errno.h>

#define STACK_SIZE ((size_t)8 << 20) // as much as reports get on the main thread

// NULL once the pool stops.
static tp_job *next_job(tp_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping && STAILQ_EMPTY(&pool->waiting))
        pthread_cond_wait(&pool->changed, &pool->lock);
    tp_job *job = pool->stopping ? NULL : STAILQ_FIRST(&pool->waiting);
    if (job)
        STAILQ_REMOVE_HEAD(&pool->waiting, link);
    pthread_mutex_unlock(&pool->lock);
    return job;
}

static void *work(void *pool)
{
    for (tp_job *job; (job = next_job(pool)) != NULL;)
        job->run(job);
    return NULL;
}

tp_error *tp_pool_start(tp_pool *pool)
{
    *pool = (tp_pool){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&pool->waiting);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    int failure = pthread_attr_setstacksize(&attributes, STACK_SIZE);
    while (!failure && pool->thread_count < TP_POOL_SIZE) {
        failure = pthread_create(&pool->threads[pool->thread_count], &attributes, work, pool);
        pool->thread_count += !failure;
    }
    pthread_attr_destroy(&attributes);
    errno = failure;
    return pool->thread_count ? NULL : tp_error_errno("cannot start a thread");
}

void tp_pool_submit(tp_pool *pool, tp_job *job)
{
    pthread_mutex_lock(&pool->lock);
    STAILQ_INSERT_TAIL(&pool->waiting, job, link);
    pthread_cond_signal(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

void tp_pool_stop(tp_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    while (pool->thread_count)
        pthread_join(pool->threads[--pool->thread_count], NULL);
}
