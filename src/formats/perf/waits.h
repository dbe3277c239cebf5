// SPDX-License-Identifier: Apache-2.0
// waits.h - pairs each switch of a thread off a CPU with its next switch back. A zeroed record is empty.
// Threads go by their index in tp_perf_tasks, and times must not go back.
#pragma once

#include "formats/perf/tally.h"

typedef struct {
    tp_perf_occasion start;
    uint32_t process;
    bool is_runnable;
    bool has_stack;
    tp_u32_vec stack; // where the thread left
    uint64_t cookie;  // of the stack's part that the kernel put off, or 0
} tp_perf_wait;

typedef struct {
    TP_VEC(struct tp_perf_thread_state) threads;
} tp_perf_waits;

// Notes the stack of a sample that was taken just before a switch.
TP_MUST_USE tp_error *tp_perf_waits_set_stack(tp_perf_waits *waits, uint32_t thread, const tp_u32_vec *stack,
                                              uint64_t cookie);
TP_MUST_USE tp_error *tp_perf_waits_switch_out(tp_perf_waits *waits, uint32_t thread, uint32_t process,
                                               tp_perf_occasion start, bool is_runnable);
// *ended is the wait that this ends, or NULL. It is valid until the next call.
TP_MUST_USE tp_error *tp_perf_waits_switch_in(tp_perf_waits *waits, uint32_t thread, uint64_t time,
                                              const tp_perf_wait **ended);

// Notes that a thread is running. If it seemed to wait, the end of that wait went unrecorded, and it is left out.
TP_MUST_USE tp_error *tp_perf_waits_note_running(tp_perf_waits *waits, uint32_t thread, uint64_t time);
// The time that a running thread has spent on a CPU since this was last asked.
uint64_t tp_perf_waits_take_running_time(tp_perf_waits *waits, uint32_t thread, uint64_t time);

// The last switch of a thread that has exited starts no wait. Its id may later be that of a new thread.
TP_MUST_USE tp_error *tp_perf_waits_note_exit(tp_perf_waits *waits, uint32_t thread);
void tp_perf_waits_note_start(tp_perf_waits *waits, uint32_t thread);

void tp_perf_waits_free(tp_perf_waits *waits);
