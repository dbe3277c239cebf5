// SPDX-License-Identifier: Apache-2.0
// shell.h - the interactive shell.
#pragma once

#include "driver/session.h"
#include "shell/console.h"

// Reads commands from standard input until its end or "quit". A command's error is printed and the shell goes on.
TP_MUST_USE tp_error *tp_shell_run(const tp_session *session, tp_console *console);
