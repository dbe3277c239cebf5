// SPDX-License-Identifier: Apache-2.0
// parallel.c - shares independent tasks among threads.
#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>

#include "base/sort.h"

enum { MAX_WORKERS = 128, STACK_SIZE = 8 << 20 };

typedef struct {
    const tp_context *context;
    tp_task *task;
    void *shared;
    size_t count;
    atomic_size_t next;
    atomic_bool failed;
} job;

typedef struct {
    job *job;
    unsigned number;
    pthread_t thread;
    tp_error *error;
    size_t failed_task;
} worker;

unsigned tp_worker_count(const tp_context *context, size_t task_count)
{
    if (task_count <= 1)
        return 1;
    unsigned threads = context->threads;
    cpu_set_t processors;
    if (!threads)
        threads = sched_getaffinity(0, sizeof processors, &processors) ? 1 : (unsigned)CPU_COUNT(&processors);
    return (unsigned)TP_MIN(task_count, TP_MIN(threads, MAX_WORKERS));
}

static void *work(void *argument)
{
    worker *self = argument;
    job *shared = self->job;
    for (size_t index; !atomic_load(&shared->failed) && (index = atomic_fetch_add(&shared->next, 1)) < shared->count;) {
        self->error = tp_check_cancelled(shared->context);
        if (!self->error)
            self->error = shared->task(shared->shared, index, self->number);
        if (self->error) {
            self->failed_task = index;
            atomic_store(&shared->failed, true);
        }
    }
    return NULL;
}

// Returns how many workers there are, counting the caller. Fewer threads only make the job slower.
static unsigned start_threads(worker *workers, unsigned wanted)
{
    pthread_attr_t attributes;
    if (wanted == 1 || pthread_attr_init(&attributes))
        return 1;
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    unsigned count = 1;
    while (count < wanted && !pthread_create(&workers[count].thread, &attributes, work, &workers[count]))
        count++;
    pthread_attr_destroy(&attributes);
    return count;
}

tp_error *tp_parallel_for(const tp_context *context, size_t count, tp_task *task, void *shared)
{
    job all = {.context = context, .task = task, .shared = shared, .count = count};
    worker workers[MAX_WORKERS];
    unsigned wanted = tp_worker_count(context, count);
    workers[0] = (worker){.job = &all};
    for (unsigned i = 1; i < wanted; i++)
        workers[i] = (worker){.job = &all, .number = i};
    unsigned started = start_threads(workers, wanted);
    work(&workers[0]);

    worker *first = &workers[0];
    for (worker *other = workers + 1; other < workers + started; other++) {
        pthread_join(other->thread, NULL);
        bool earlier = other->error && (!first->error || other->failed_task < first->failed_task);
        tp_error_free(earlier ? first->error : other->error);
        first = earlier ? other : first;
    }
    return first->error;
}
