// SPDX-License-Identifier: Apache-2.0
// pool.c - worker threads around one queue.
#include "web/pool.h"

#define STACK_SIZE ((size_t)8 << 20) // as much as reports get on the main thread

static void *work(void *argument);

// Returns an errno value, or 0.
static int add_thread(tp_pool *pool)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    int failure = pthread_attr_setstacksize(&attributes, STACK_SIZE);
    if (!failure)
        failure = pthread_create(&pool->threads[pool->thread_count], &attributes, work, pool);
    pool->thread_count += !failure;
    pthread_attr_destroy(&attributes);
    return failure;
}

// Makes ready the tasks that may start. Call it with the lock held.
static void admit_tasks(tp_pool *pool)
{
    for (tp_pool_task *task = STAILQ_FIRST(&pool->waiting), *next; task && !pool->stopping; task = next) {
        next = STAILQ_NEXT(task, link);
        if (pool->admitted >= TP_POOL_SIZE && pool->admitted_of_kind[task->kind])
            continue;
        STAILQ_REMOVE(&pool->waiting, task, tp_pool_task, link);
        STAILQ_INSERT_TAIL(&pool->ready, task, link);
        pool->admitted_of_kind[task->kind]++;
        if (++pool->admitted > pool->thread_count)
            add_thread(pool); // without one, the task waits for a thread that is there
        pthread_cond_signal(&pool->changed);
    }
}

static void *work(void *argument)
{
    tp_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        tp_pool_task *task = STAILQ_FIRST(&pool->ready);
        if (!task) {
            pthread_cond_wait(&pool->changed, &pool->lock);
            continue;
        }
        STAILQ_REMOVE_HEAD(&pool->ready, link);
        unsigned kind = task->kind; // a task that has run may be gone
        pthread_mutex_unlock(&pool->lock);
        task->run(task);
        pthread_mutex_lock(&pool->lock);
        pool->admitted--;
        pool->admitted_of_kind[kind]--;
        admit_tasks(pool);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

tp_error *tp_pool_start(tp_pool *pool)
{
    *pool = (tp_pool){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&pool->waiting);
    STAILQ_INIT(&pool->ready);
    if (add_thread(pool) != 0)
        return tp_error_new(TP_ERR_IO, "cannot start a thread: out of memory, or at the limit of processes");
    return NULL;
}

void tp_pool_submit(tp_pool *pool, tp_pool_task *task)
{
    pthread_mutex_lock(&pool->lock);
    STAILQ_INSERT_TAIL(&pool->waiting, task, link);
    admit_tasks(pool);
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
