// SPDX-License-Identifier: Apache-2.0
#include "shell/shell.h"

tp_error *tp_shell_run(const tp_session *session, tp_console *console)
{
    (void)session, (void)console;
    return tp_error_new(TP_ERR_UNSUPPORTED, "the shell has not landed");
}
