// SPDX-License-Identifier: Apache-2.0
// waits.c - follows whether each thread is on a CPU.
#include "formats/perf/waits.h"

typedef struct tp_perf_thread_state {
    enum { UNSEEN, RUNNING, WAITING, EXITED } state;
    uint64_t running_since;
    uint64_t running_time; // not yet taken, from before running_since
    tp_perf_wait wait;     // the present one; or, while the thread runs, the stack for the next
} thread_state;

// NULL without memory.
static thread_state *state_of(tp_perf_waits *waits, uint32_t thread)
{
    if (thread >= waits->threads.count && !tp_vec_append(&waits->threads, NULL, thread + 1 - waits->threads.count))
        return NULL;
    return &waits->threads.items[thread];
}

static void start_running(thread_state *t, uint64_t time)
{
    t->state = RUNNING;
    t->running_since = time;
    t->wait.has_stack = false;
}

static void count_running_time(thread_state *t, uint64_t time)
{
    if (t->state != RUNNING || time <= t->running_since)
        return;
    t->running_time += time - t->running_since;
    t->running_since = time;
}

tp_error *tp_perf_waits_set_stack(tp_perf_waits *waits, uint32_t thread, const tp_u32_vec *stack, uint64_t cookie)
{
    thread_state *t = state_of(waits, thread);
    TP_TRY_ALLOC(t);
    if (t->wait.has_stack && stack->count < t->wait.stack.count && !cookie)
        return NULL; // two events sample each switch, and only the other has call chains
    t->wait.has_stack = true;
    t->wait.cookie = cookie;
    t->wait.stack.count = 0;
    return tp_vec_append(&t->wait.stack, stack->items, stack->count) ? NULL : tp_error_nomem();
}

tp_error *tp_perf_waits_switch_out(tp_perf_waits *waits, uint32_t thread, uint32_t process, tp_perf_occasion start,
                                   bool is_runnable)
{
    TP_TRY(tp_perf_waits_note_running(waits, thread, start.time));
    thread_state *t = &waits->threads.items[thread];
    if (t->state == EXITED)
        return NULL;
    count_running_time(t, start.time);
    t->state = WAITING;
    t->wait.start = start;
    t->wait.process = process;
    t->wait.is_runnable = is_runnable;
    if (!t->wait.has_stack)
        t->wait.stack.count = t->wait.cookie = 0;
    return NULL;
}

tp_error *tp_perf_waits_switch_in(tp_perf_waits *waits, uint32_t thread, uint64_t time, const tp_perf_wait **ended)
{
    thread_state *t = state_of(waits, thread);
    TP_TRY_ALLOC(t);
    *ended = t->state == WAITING && time > t->wait.start.time ? &t->wait : NULL;
    if (t->state != EXITED)
        start_running(t, time);
    return NULL;
}

tp_error *tp_perf_waits_note_running(tp_perf_waits *waits, uint32_t thread, uint64_t time)
{
    thread_state *t = state_of(waits, thread);
    TP_TRY_ALLOC(t);
    if (t->state == UNSEEN || t->state == WAITING)
        start_running(t, time);
    return NULL;
}

uint64_t tp_perf_waits_take_running_time(tp_perf_waits *waits, uint32_t thread, uint64_t time)
{
    thread_state *t = &waits->threads.items[thread];
    count_running_time(t, time);
    uint64_t taken = t->running_time;
    t->running_time = 0;
    return taken;
}

tp_error *tp_perf_waits_note_exit(tp_perf_waits *waits, uint32_t thread)
{
    thread_state *t = state_of(waits, thread);
    TP_TRY_ALLOC(t);
    tp_vec_free(&t->wait.stack);
    *t = (thread_state){.state = EXITED};
    return NULL;
}

void tp_perf_waits_note_start(tp_perf_waits *waits, uint32_t thread)
{
    if (thread < waits->threads.count && waits->threads.items[thread].state == EXITED)
        waits->threads.items[thread].state = UNSEEN;
}

void tp_perf_waits_free(tp_perf_waits *waits)
{
    for (size_t i = 0; i < waits->threads.count; i++)
        tp_vec_free(&waits->threads.items[i].wait.stack);
    tp_vec_free(&waits->threads);
}
