// SPDX-License-Identifier: Apache-2.0
// account.h - shares out one thread's time among its stacks.
//
// A sampler measures all of a thread's time, but sees a stack only now and then. The totals are kept whole this way:
//   - A CPU sample stands for time that the thread has really run. What the samples leave over goes to a mark.
//   - Time spent waiting for a processor goes to the next CPU sample's stack.
//   - A wait whose stack was not seen takes that of the thread's next wait of about the same length. So it does not
//     matter whether the waits that are seen were picked by number or by length.
// Short waits are summed before they become events, which bounds the events under a flood of switches.
#pragma once

#include "formats/perf/live.h"
#include "record/ledger.h"

// What all accounts of a recording share.
typedef struct {
    tp_ledger ledger;
    tp_perf_live *live;
    uint64_t period;
    // The CPU time that may lie between a thread's samples when none is missing. 0 if each sample takes all since the
    // one before.
    uint64_t slack;
    bool misses_kernel;                      // no sample is taken in the kernel
    uint64_t last_loss;                      // the latest time at which samples may have been lost
    uint64_t cpu_nanos, unsampled_cpu_nanos; // of all threads; the latter at their ends
} tp_accounting;

// A class has waits up to four times as long as the one before.
#define TP_WAIT_CLASSES 10

typedef struct {
    tp_entry_owner owner;
    uint64_t cpu_nanos;   // that no entry has taken yet
    uint32_t last_sample; // of the CPU, or TP_NONE
    tp_span runnable;
    struct {
        tp_span unseen;
        uint32_t last_sample;
    } waits[TP_WAIT_CLASSES];

    // The stretch of time whose left-over CPU time will make one entry.
    struct {
        uint64_t start;
        unsigned stack_count;
        uint32_t sample;     // one of its stacks
        size_t shared_depth; // how many of that stack's outermost frames all of them have
        bool saw_system_call;
    } stretch;
} tp_account;

TP_MUST_USE tp_error *tp_account_open(tp_accounting *all, tp_account *account, int32_t pid, int32_t tid, tp_str name,
                                      uint64_t now);
// Enters all the time that still lacks a stack, and forgets the stacks that were seen. The account can be used on.
TP_MUST_USE tp_error *tp_account_settle(tp_accounting *all, tp_account *account, uint64_t now);

TP_MUST_USE tp_error *tp_account_ran(tp_accounting *all, tp_account *account, uint64_t nanos, uint64_t now);
TP_MUST_USE tp_error *tp_account_sample(tp_accounting *all, tp_account *account, tp_stack stack,
                                        bool follows_system_call, uint64_t now);

// The stack is empty if it was not seen.
TP_MUST_USE tp_error *tp_account_blocked(tp_accounting *all, tp_account *account, tp_span span, tp_stack stack);
TP_MUST_USE tp_error *tp_account_runnable(tp_accounting *all, tp_account *account, tp_span span, tp_stack stack);
// Gives a stack to the time that tp_account_runnable got without one.
TP_MUST_USE tp_error *tp_account_preempted_at(tp_accounting *all, tp_account *account, tp_stack stack);
