// SPDX-License-Identifier: Apache-2.0
// process.h - runs other programs, never through a shell.
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/context.h"

// Runs argv[0], found on PATH, feeds it `input` and appends its standard output to `out`. Cancelling kills it.
// A missing program gives TP_ERR_NOT_FOUND; a failing one TP_ERR_IO with its standard error.
TP_MUST_USE tp_error *tp_process_run(const tp_context *context, const char *const *argv, tp_bytes input,
                                     tp_buffer *out);

// Starts a viewer on a URL or a file, without waiting for it. `viewer` is a program and its arguments,
// split at blanks; "" means the first browser that starts, in pprof's order.
TP_MUST_USE tp_error *tp_process_open(const char *viewer, const char *target, pid_t *pid);
