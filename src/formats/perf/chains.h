// SPDX-License-Identifier: Apache-2.0
// chains.h - puts a sample's stack together from its call chain, its branch records or its copy of the stack.
#pragma once

#include "formats/perf/user_stack.h"

// Appends the sample's locations, leaf first. If the kernel put off the user's part of the chain, *cookie is set to
// the number that the record with that part will bear, and otherwise to 0.
TP_MUST_USE tp_error *tp_perf_sample_stack(tp_perf_user_stacks *stacks, tp_perf_process *process,
                                           const tp_perf_event *event, const tp_perf_sample *sample, tp_u32_vec *out,
                                           uint64_t *cookie);

// Appends the part of a chain that was put off.
TP_MUST_USE tp_error *tp_perf_deferred_stack(tp_perf_user_stacks *stacks, tp_perf_process *process, tp_cursor chain,
                                             tp_u32_vec *out);
