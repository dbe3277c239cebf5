// SPDX-License-Identifier: Apache-2.0
// stacks.c - reads stack memory, and has the decoder unwind it.
#include "record/stacks.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/compare.h"
#include "record/clock.h"

// The copy of a thread's stack grows whenever it proves too short.
enum { FIRST_COPY = 16 << 10, LARGEST_COPY = 1 << 20, COPY_GROWTH = 4 };

// A sample holds a little less than the first.
enum { KERNEL_COPY = 64 << 10, SHORT_KERNEL_COPY = 60 << 10 };

static tp_error *mark_end(tp_recorder *recorder, const tp_perf_unwound *result, tp_u32_vec *out)
{
    tp_perf_stack_end end = result->end;
    recorder->facts->stack_count++;
    if (end == TP_PERF_STACK_WHOLE || end == TP_PERF_STACK_NONE) // a thread of the kernel has no user stack
        return NULL;
    recorder->facts->deep_stack_count += end == TP_PERF_STACK_PAST_COPY;
    recorder->facts->broken_stack_count += end != TP_PERF_STACK_PAST_COPY && result->copy_size; // none during an exec
    uint32_t mark;
    TP_TRY(tp_ledger_mark(&recorder->accounting.ledger, TP_MARK_TRUNCATED, &mark));
    return tp_vec_push(out, mark) ? NULL : tp_error_nomem();
}

static tp_error *copy_stack(tp_recorder *recorder, const tp_followed_thread *thread, uint64_t stack_pointer,
                            size_t most)
{
    recorder->stack_copy.count = 0;
    TP_TRY_ALLOC(tp_vec_reserve(&recorder->stack_copy, most));
    // The kernel reads as far as the memory goes.
    struct iovec here = {recorder->stack_copy.items, most}, there = {(void *)(uintptr_t)stack_pointer, most};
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
        TP_TRY(copy_stack(recorder, thread, result.stack_pointer, KERNEL_COPY));
    return mark_end(recorder, &result, out);
}

// Leaves `out` empty if the memory cannot be read and `needs_memory` is set.
static tp_error *copy_and_unwind(tp_recorder *recorder, tp_followed_thread *thread, tp_perf_stack_copy copy,
                                 uint64_t stack_pointer, bool needs_memory, tp_u32_vec *out)
{
    copy.pid = (uint32_t)tp_pid_of(thread);
    copy.tid = (uint32_t)tp_tid_of(thread);
    copy.time = tp_now();
    for (thread->copy_size = TP_MAX(thread->copy_size, FIRST_COPY);; thread->copy_size *= COPY_GROWTH) {
        out->count = 0;
        TP_TRY(copy_stack(recorder, thread, stack_pointer, thread->copy_size));
        copy.stack = (tp_bytes){recorder->stack_copy.items, recorder->stack_copy.count};
        if (!copy.stack.size && needs_memory)
            return NULL;
        tp_perf_unwound result;
        TP_TRY(tp_perf_live_unwind_copy(recorder->accounting.live, &copy, out, &result));
        if (result.end == TP_PERF_STACK_WHOLE || copy.stack.size < thread->copy_size ||
            thread->copy_size >= (result.end == TP_PERF_STACK_PAST_COPY ? LARGEST_COPY : KERNEL_COPY))
            return mark_end(recorder, &result, out);
    }
}

tp_error *tp_stack_of_stopped(tp_recorder *recorder, tp_followed_thread *thread, const tp_registers *registers,
                              tp_u32_vec *out)
{
    uint64_t sampled[TP_MOST_REGISTERS];
    tp_registers_as_sample(registers, sampled);
    tp_perf_stack_copy copy = {
        .register_mask = TP_SAMPLED_REGISTERS, .registers = sampled, .is_32_bit = tp_registers_are_32_bit(registers)};
    return copy_and_unwind(recorder, thread, copy, tp_registers_stack_pointer(registers), false, out);
}

tp_error *tp_stack_of_blocked(tp_recorder *recorder, tp_followed_thread *thread, const tp_proc_syscall *call,
                              tp_u32_vec *out)
{
    uint64_t sampled[TP_MOST_REGISTERS];
    tp_perf_stack_copy copy = {.registers = sampled,
                               .is_32_bit = call->stack_pointer <= UINT32_MAX && tp_proc_is_32_bit(tp_tid_of(thread))};
    copy.register_mask = tp_blocked_as_sample(call, copy.is_32_bit, sampled);
    return copy_and_unwind(recorder, thread, copy, call->stack_pointer, true, out);
}
