// SPDX-License-Identifier: Apache-2.0
// shell.h - the interactive shell.
#pragma once

#include "driver/session.h"
#include "shell/console.h"

// Reads commands from standard input until its end or "quit". A command's error is printed and the shell goes on.
// A script that ran a gate ends as the flags would: with an error if one could not decide, or else with *gate_failed.
TP_MUST_USE tp_error *tp_shell_run(const tp_session *session, tp_console *console, bool *gate_failed);
