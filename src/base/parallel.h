// SPDX-License-Identifier: Apache-2.0
// parallel.h - runs independent tasks on several threads.
#pragma once

#include "base/context.h"

// `worker` is below tp_worker_count, and no two running tasks share one: it indexes scratch memory.
typedef tp_error *tp_task(void *shared, size_t index, unsigned worker);

unsigned tp_worker_count(const tp_context *context, size_t task_count);

// Runs tasks 0 to count - 1, started in that order, the caller being worker 0. After a failure or a
// cancellation no more start, and the error of the lowest index is returned. Workers have 8 MiB stacks.
// Starting a thread costs about 0.1 ms, so do small jobs as one task.
TP_MUST_USE tp_error *tp_parallel_for(const tp_context *context, size_t count, tp_task *task, void *shared);
