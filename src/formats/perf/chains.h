// SPDX-License-Identifier: Apache-2.0
// chains.h - puts a sample's stack together from its call chain, its branch records or its copy of the stack.
#pragma once

#include "formats/perf/user_stack.h"

typedef struct {
    tp_perf_stack_end kind;
    uint64_t cookie; // if the kernel put off the user's part of the chain, the number that its record will bear; else 0
} tp_perf_chain_end;

// Appends the sample's locations, leaf first. A chain of frame pointers ends before its first word that is no code.
TP_MUST_USE tp_error *tp_perf_sample_stack(tp_perf_user_stacks *stacks, tp_perf_process *process,
                                           const tp_perf_event *event, const tp_perf_sample *sample, tp_u32_vec *out,
                                           tp_perf_chain_end *end);

// Appends the part of a chain that was put off.
TP_MUST_USE tp_error *tp_perf_deferred_stack(tp_perf_user_stacks *stacks, tp_perf_process *process, tp_cursor chain,
                                             tp_u32_vec *out, tp_perf_stack_end *end);
