// SPDX-License-Identifier: Apache-2.0
// account.c - holds time back until there is a stack for it.
#include "record/account.h"

#include "base/compare.h"
#include "record/clock.h"

// Time is held back no longer than this, so that its event lies near to when it passed.
#define LONGEST_DELAY (100 * TP_MILLISECOND)
#define SHORTEST_CLASS (16 * TP_MICROSECOND)

enum { STACKS_IN_STRETCH = 32 };

static void start_afresh(tp_account *account, uint64_t now)
{
    *account = (tp_account){.owner = account->owner, .last_sample = TP_NONE, .stretch.start = now};
    for (size_t i = 0; i < TP_WAIT_CLASSES; i++)
        account->waits[i].last_sample = TP_NONE;
}

tp_error *tp_account_open(tp_accounting *all, tp_account *account, int32_t pid, int32_t tid, tp_str name, uint64_t now)
{
    account->owner = (tp_entry_owner){.pid = pid, .tid = tid};
    start_afresh(account, now);
    return tp_ledger_name_owner(&all->ledger, &account->owner, name);
}

static void add_span(tp_span *sum, tp_span more)
{
    *sum = (tp_span){sum->nanos ? sum->start : more.start, sum->nanos + more.nanos};
}

// Empties the span into the stack of a sample, which may be TP_NONE.
static tp_error *enter_like(tp_accounting *all, tp_account *account, tp_entry_kind kind, tp_span *held, uint32_t sample)
{
    tp_span span = *held;
    *held = (tp_span){0};
    if (!span.nanos)
        return NULL;
    if (sample == TP_NONE)
        return tp_ledger_enter_marked(&all->ledger, &account->owner, kind, span, TP_MARK_UNSAMPLED, (tp_stack){0});
    return tp_ledger_enter(&all->ledger, &account->owner, kind, span, tp_ledger_stack(&all->ledger, sample), NULL);
}

static tp_stack outermost(tp_stack stack, size_t depth)
{
    return (tp_stack){stack.frames + stack.depth - depth, depth};
}

static tp_error *add_to_stretch(tp_accounting *all, tp_account *account, uint32_t sample, bool is_at_system_call)
{
    if (!all->misses_kernel)
        return NULL;
    tp_stack stack = tp_ledger_stack(&all->ledger, sample);
    size_t shared = stack.depth;
    if (account->stretch.stack_count++) {
        tp_stack other = tp_ledger_stack(&all->ledger, account->stretch.sample);
        size_t most = TP_MIN(stack.depth, account->stretch.shared_depth);
        for (shared = 0; shared < most;) {
            uint32_t a = stack.frames[stack.depth - 1 - shared], b = other.frames[other.depth - 1 - shared];
            bool is_same = a == b;
            if (!is_same)
                TP_TRY(tp_perf_live_same_function(all->live, a, b, &is_same));
            shared += is_same;
            if (a != b)
                break;
        }
    }
    account->stretch.shared_depth = shared;
    if (is_at_system_call || !account->stretch.saw_system_call)
        account->stretch.sample = sample;
    account->stretch.saw_system_call |= is_at_system_call;
    return NULL;
}

// Which code called the kernel is not known. Its time goes below the callers that all stacks of the stretch share, and
// only if one of those stacks was at a system call: a function that just computes must not get the time.
static tp_error *end_stretch(tp_accounting *all, tp_account *account, uint64_t slack, uint64_t now)
{
    uint64_t nanos = account->cpu_nanos > slack ? account->cpu_nanos - slack : 0;
    tp_span span = {account->stretch.start, nanos};
    bool is_kernel = all->misses_kernel && all->last_loss < span.start && (slack || nanos > all->slack);
    tp_stack callers = {0};
    if (is_kernel && account->stretch.saw_system_call)
        callers = outermost(tp_ledger_stack(&all->ledger, account->stretch.sample), account->stretch.shared_depth);
    account->cpu_nanos -= nanos;
    all->unsampled_cpu_nanos += slack || is_kernel ? 0 : nanos;
    account->stretch.start = now;
    account->stretch.stack_count = 0;
    account->stretch.saw_system_call = false;
    if (!nanos)
        return NULL;
    return tp_ledger_enter_marked(&all->ledger, &account->owner, TP_ENTRY_CPU_TIME, span,
                                  is_kernel ? TP_MARK_KERNEL : TP_MARK_UNSAMPLED, callers);
}

tp_error *tp_account_ran(tp_accounting *all, tp_account *account, uint64_t nanos, uint64_t now)
{
    uint64_t start = now - nanos;
    bool is_over = account->stretch.stack_count >= STACKS_IN_STRETCH || start > account->stretch.start + LONGEST_DELAY;
    if (all->slack && is_over)
        TP_TRY(end_stretch(all, account, all->slack, start));
    if (!account->cpu_nanos && !all->slack)
        account->stretch.start = start;
    account->cpu_nanos += nanos;
    all->cpu_nanos += nanos;
    return NULL;
}

tp_error *tp_account_sample(tp_accounting *all, tp_account *account, tp_stack stack, bool follows_system_call,
                            uint64_t now)
{
    tp_span span = {now, all->slack ? TP_MIN(account->cpu_nanos, all->period) : account->cpu_nanos};
    account->cpu_nanos -= span.nanos;
    TP_TRY(tp_ledger_enter(&all->ledger, &account->owner, TP_ENTRY_CPU_SAMPLE, span, stack, &account->last_sample));
    TP_TRY(add_to_stretch(all, account, account->last_sample, follows_system_call));
    if (account->runnable.nanos < all->period)
        return NULL;
    return enter_like(all, account, TP_ENTRY_RUNNABLE, &account->runnable, account->last_sample);
}

tp_error *tp_account_runnable(tp_accounting *all, tp_account *account, tp_span span, tp_stack stack)
{
    if (stack.depth && span.nanos >= all->period)
        return tp_ledger_enter(&all->ledger, &account->owner, TP_ENTRY_RUNNABLE, span, stack, NULL);
    if (span.start > account->runnable.start + LONGEST_DELAY)
        TP_TRY(enter_like(all, account, TP_ENTRY_RUNNABLE, &account->runnable, account->last_sample));
    add_span(&account->runnable, span);
    return NULL;
}

tp_error *tp_account_preempted_at(tp_accounting *all, tp_account *account, tp_stack stack)
{
    tp_span span = account->runnable;
    account->runnable = (tp_span){0};
    return span.nanos ? tp_ledger_enter(&all->ledger, &account->owner, TP_ENTRY_RUNNABLE, span, stack, NULL) : NULL;
}

static size_t length_class_of(uint64_t nanos)
{
    size_t length_class = 0;
    for (uint64_t limit = SHORTEST_CLASS; nanos >= limit && length_class < TP_WAIT_CLASSES - 1; limit *= 4)
        length_class++;
    return length_class;
}

// No wait of the class came in time, so an earlier one stands in, or else one of a neighbouring class.
static tp_error *enter_unseen_waits(tp_accounting *all, tp_account *account, size_t length_class)
{
    uint32_t sample = account->waits[length_class].last_sample;
    if (sample == TP_NONE && length_class + 1 < TP_WAIT_CLASSES)
        sample = account->waits[length_class + 1].last_sample;
    if (sample == TP_NONE && length_class > 0)
        sample = account->waits[length_class - 1].last_sample;
    return enter_like(all, account, TP_ENTRY_BLOCKED, &account->waits[length_class].unseen, sample);
}

tp_error *tp_account_blocked(tp_accounting *all, tp_account *account, tp_span span, tp_stack stack)
{
    if (!span.nanos)
        return NULL;
    size_t length_class = length_class_of(span.nanos);
    tp_span *unseen = &account->waits[length_class].unseen;
    uint32_t *sample = &account->waits[length_class].last_sample;
    uint64_t patience = *sample == TP_NONE ? 10 * LONGEST_DELAY : LONGEST_DELAY;
    if (unseen->nanos && span.start > unseen->start + patience)
        TP_TRY(enter_unseen_waits(all, account, length_class));
    if (!stack.depth) {
        add_span(unseen, span);
        return NULL;
    }
    if (span.nanos < all->period) {
        add_span(unseen, span);
        span = *unseen;
        *unseen = (tp_span){0};
    }
    TP_TRY(tp_ledger_enter(&all->ledger, &account->owner, TP_ENTRY_BLOCKED, span, stack, sample));
    TP_TRY(add_to_stretch(all, account, *sample, true));
    return enter_like(all, account, TP_ENTRY_BLOCKED, unseen, *sample);
}

tp_error *tp_account_settle(tp_accounting *all, tp_account *account, uint64_t now)
{
    TP_TRY(end_stretch(all, account, 0, now));
    TP_TRY(enter_like(all, account, TP_ENTRY_RUNNABLE, &account->runnable, account->last_sample));
    for (size_t length_class = 0; length_class < TP_WAIT_CLASSES; length_class++)
        TP_TRY(enter_unseen_waits(all, account, length_class));
    start_afresh(account, now);
    return NULL;
}
