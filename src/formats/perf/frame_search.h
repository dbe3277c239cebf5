// SPDX-License-Identifier: Apache-2.0
// frame_search.h - finds a caller from the stack and the machine code, where tables or registers are lacking.
#pragma once

#include "formats/perf/user_stack.h"

// Of a blocked thread, /proc tells only the stack pointer and the address. This sets the frame pointer of the function
// at `location`, unless no word of the stack fits.
TP_MUST_USE tp_error *tp_perf_find_frame_pointer(tp_perf_user_stacks *stacks, const tp_address_map *map,
                                                 uint32_t location, tp_frame_state *frame);

typedef enum {
    TP_PERF_LEAF_UNKNOWN,
    TP_PERF_LEAF_FRAMELESS,  // the top of the stack is the return address of a call to just before the leaf's address
    TP_PERF_LEAF_NEW_THREAD, // it has no caller
} tp_perf_leaf_kind;

// For a leaf without tables, as glibc's clone is around its system call. It steps to the caller of a frameless one.
TP_MUST_USE tp_error *tp_perf_leave_leaf(tp_perf_user_stacks *stacks, const tp_address_map *map, uint32_t location,
                                         tp_frame_state *frame, tp_perf_leaf_kind *out);

// OpenSSL's hash functions keep their first stack pointer just below the current one, where no copy of the stack
// reaches, and again within their frame. For a leaf whose `step` fails so, this finds the latter and steps to the
// caller.
TP_MUST_USE tp_error *tp_perf_leave_by_saved_stack_pointer(tp_perf_user_stacks *stacks, const tp_address_map *map,
                                                           const tp_step *step, tp_frame_state *frame, bool *has_left);

// Reads from the thread that is being recorded.
bool tp_perf_read_live_memory(const tp_perf_user_stacks *stacks, uint64_t address, void *out, size_t size);

// Python names its functions through generated trampolines, which keep no frame pointer on x86-64. This reads the code
// at an address of the thread that is being recorded, and sets *out if it is such a trampoline's.
TP_MUST_USE tp_error *tp_perf_find_trampoline_step(tp_perf_user_stacks *stacks, uint64_t address, const tp_step **out);
