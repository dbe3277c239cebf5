// SPDX-License-Identifier: Apache-2.0
// stacks.h - gets the stack of a thread, from a perf record or from its memory. Each function replaces the contents of
// `out`, and ends a stack that lacks its outermost callers with a mark.
#pragma once

#include "record/cpu.h"
#include "record/recorder.h"

// *is_past_copy says that the kernel copied too little of it.
TP_MUST_USE tp_error *tp_stack_from_record(tp_recorder *recorder, tp_followed_thread *thread, tp_bytes record,
                                           tp_u32_vec *out, bool *is_past_copy);

// For a thread that ptrace has stopped.
TP_MUST_USE tp_error *tp_stack_of_stopped(tp_recorder *recorder, tp_followed_thread *thread,
                                          const tp_registers *registers, tp_u32_vec *out);

// For a thread that is blocked, without stopping it. The caller checks that it has not run meanwhile.
// `out` is left empty if the memory cannot be read.
TP_MUST_USE tp_error *tp_stack_of_blocked(tp_recorder *recorder, tp_followed_thread *thread,
                                          const tp_proc_syscall *call, tp_u32_vec *out);
