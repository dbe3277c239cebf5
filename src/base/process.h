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

// Starts a program, such as a viewer, without input or output and without waiting for it.
TP_MUST_USE tp_error *tp_process_start(const char *const *argv, pid_t *pid);

// Opens a URL or a file in the first browser that starts, in pprof's order.
TP_MUST_USE tp_error *tp_process_open_browser(const char *target);
