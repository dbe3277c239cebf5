// SPDX-License-Identifier: Apache-2.0
// stacks.c - reads stack memory, and has the decoder unwind it.
#include "record/stacks.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/compare.h"
#include "record/clock.h"

// The copy of a thread's stack grows whenever it proves too short.
enum { FIRST_COPY = 64 << 10, LARGEST_COPY = 4 << 20, COPY_GROWTH = 4 };

enum { SHORT_KERNEL_COPY = 60 << 10 };

static tp_error *mark_end(tp_recorder *recorder, tp_perf_stack_end end, tp_u32_vec *out)
{
    recorder->facts->stack_count++;
    if (end == TP_PERF_STACK_WHOLE || end == TP_PERF_STACK_NONE) // a thread of the kernel has no user stack
        return NULL;
    recorder->facts->deep_stack_count += end == TP_PERF_STACK_PAST_COPY;
    recorder->facts->broken_stack_count += end != TP_PERF_STACK_PAST_COPY;
    uint32_t mark;
    TP_TRY(tp_ledger_mark(&recorder->accounting.ledger, TP_MARK_TRUNCATED, &mark));
    return tp_vec_push(out, mark) ? NULL : tp_error_nomem();
}

tp_error *tp_stack_copy(tp_recorder *recorder, tp_followed_thread *thread, uint64_t stack_pointer)
{
    thread->copy_size = TP_MAX(thread->copy_size, FIRST_COPY);
    recorder->stack_copy.count = 0;
    TP_TRY_ALLOC(tp_vec_reserve(&recorder->stack_copy, thread->copy_size));
    // The kernel reads as far as the memory goes.
    struct iovec here = {recorder->stack_copy.items, thread->copy_size};
    struct iovec there = {(void *)(uintptr_t)stack_pointer, thread->copy_size};
    ssize_t size = process_vm_readv(tp_tid_of(thread), &here, 1, &there, 1, 0);
    recorder->facts->was_refused_memory |= size < 0 && (errno == EPERM || errno == ENOSYS);
    recorder->stack_copy.count = size < 0 ? 0 : (size_t)size;
    return NULL;
}

tp_error *tp_stack_from_record(tp_recorder *recorder, tp_followed_thread *thread, tp_bytes record, tp_u32_vec *out,
                               bool *is_past_copy)
{
    tp_perf_unwound result;
    out->count = 0;
    TP_TRY(tp_perf_live_unwind_record(recorder->accounting.live, record, out, &result));
    *is_past_copy = result.end == TP_PERF_STACK_PAST_COPY;
    // The kernel's copy ends at a page that was never touched, as in a large buffer. Reading it once makes it present.
    if (*is_past_copy && result.copy_size < SHORT_KERNEL_COPY)
        TP_TRY(tp_stack_copy(recorder, thread, result.stack_pointer));
    return mark_end(recorder, result.end, out);
}

static tp_error *unwind_copy(tp_recorder *recorder, const tp_followed_thread *thread, tp_perf_stack_copy copy,
                             tp_u32_vec *out, tp_perf_stack_end *end)
{
    copy.pid = (uint32_t)tp_pid_of(thread);
    copy.tid = (uint32_t)tp_tid_of(thread);
    copy.time = tp_now();
    copy.stack = (tp_bytes){recorder->stack_copy.items, recorder->stack_copy.count};
    out->count = 0;
    tp_perf_unwound result;
    TP_TRY(tp_perf_live_unwind_copy(recorder->accounting.live, &copy, out, &result));
    *end = result.end;
    return NULL;
}

static bool grow_copy(const tp_recorder *recorder, tp_followed_thread *thread, tp_perf_stack_end end)
{
    bool grows = end == TP_PERF_STACK_PAST_COPY && recorder->stack_copy.count == thread->copy_size &&
                 thread->copy_size < LARGEST_COPY;
    thread->copy_size *= grows ? COPY_GROWTH : 1;
    return grows;
}

tp_error *tp_stack_from_registers(tp_recorder *recorder, tp_followed_thread *thread, const tp_registers *registers,
                                  tp_u32_vec *out)
{
    uint64_t sampled[TP_MOST_REGISTERS];
    tp_registers_as_sample(registers, sampled);
    tp_perf_stack_copy copy = {
        .register_mask = TP_SAMPLED_REGISTERS, .registers = sampled, .is_32_bit = tp_registers_are_32_bit(registers)};
    tp_perf_stack_end end;
    TP_TRY(unwind_copy(recorder, thread, copy, out, &end));
    grow_copy(recorder, thread, end);
    return mark_end(recorder, end, out);
}

tp_error *tp_stack_of_blocked(tp_recorder *recorder, tp_followed_thread *thread, const tp_proc_syscall *call,
                              tp_u32_vec *out)
{
    tp_perf_stack_copy copy = {.register_mask = TP_STACK_POINTER_AND_PC,
                               .registers = (const uint64_t[]){call->stack_pointer, call->pc},
                               .is_32_bit = call->stack_pointer <= UINT32_MAX && tp_proc_is_32_bit(tp_tid_of(thread))};
    tp_perf_stack_end end;
    do {
        out->count = 0;
        TP_TRY(tp_stack_copy(recorder, thread, call->stack_pointer));
        if (!recorder->stack_copy.count)
            return NULL;
        TP_TRY(unwind_copy(recorder, thread, copy, out, &end));
    } while (grow_copy(recorder, thread, end));
    return mark_end(recorder, end, out);
}
