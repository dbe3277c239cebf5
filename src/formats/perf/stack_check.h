// SPDX-License-Identifier: Apache-2.0
// stack_check.h - tells how many of a recording's user stacks are broken. A zeroed check is empty.
//
// The kernel follows the frame pointer, which code that was built without one uses for other values. The chain then
// ends at once, or with a stray word. But a whole chain may end with a stray word too, in the C library's code that
// starts a thread. So such a chain counts as broken only if its root is not the usual one of its thread. The same
// holds for an unwound stack that ends at a caller without tables, as all do in a C library for 32-bit Arm.
#pragma once

#include "profile/builder.h"

// How a walk up a user stack ended.
typedef enum {
    TP_PERF_STACK_NONE,        // the sample has no user stack, or none was asked for
    TP_PERF_STACK_WHOLE,       // for all that is known
    TP_PERF_STACK_NO_CALLER,   // by frame pointers, at the leaf
    TP_PERF_STACK_STRAY_WORD,  // by frame pointers, at an address that is no code
    TP_PERF_STACK_FULL,        // at the kernel's limit on the length of a chain
    TP_PERF_STACK_PAST_COPY,   // by unwinding, at the end of the copy of the stack
    TP_PERF_STACK_BARE_LEAF,   // by unwinding, at a leaf whose binary has no tables for it
    TP_PERF_STACK_BARE_CALLER, // likewise at a caller
    TP_PERF_STACK_LOST,        // by unwinding, for another reason, such as a missing binary
    TP_PERF_STACK_ENDS
} tp_perf_stack_end;

typedef struct {
    TP_VEC(struct tp_perf_usual_root) usual_roots; // by thread
    uint64_t count;
    uint64_t broken[TP_PERF_STACK_ENDS];
} tp_perf_stack_check;

// `thread` is a small number, such as an index, and `root` is the location of the outermost frame that is code.
TP_MUST_USE tp_error *tp_perf_stack_check_add(tp_perf_stack_check *check, uint32_t thread, uint32_t root,
                                              tp_perf_stack_end end);

// States the broken stacks and the remedy in the builder's input, if there are enough to mislead.
TP_MUST_USE tp_error *tp_perf_stack_check_finish(const tp_perf_stack_check *check, tp_builder *builder);
void tp_perf_stack_check_free(tp_perf_stack_check *check);
