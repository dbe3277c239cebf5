// SPDX-License-Identifier: Apache-2.0
// deliver.h - runs a command and sends its report where it belongs: standard output, a file or a viewer.
#pragma once

#include "base/leftovers.h"
#include "base/vec.h"
#include "driver/commands.h"

// Starts zeroed, but for `interactive`.
typedef struct {
    bool interactive;            // in the shell, files never go to standard output and viewers are not waited for
    TP_VEC(tp_leftover *) shown; // the temporary files that viewers were given
} tp_delivery;

// An -output that ends in .svg selects that format, if the command has it. overwrite.h says which outputs are refused.
TP_MUST_USE tp_error *tp_deliver(tp_delivery *delivery, const tp_command *command, const tp_report_request *request);

// Removes the temporary files.
void tp_delivery_free(tp_delivery *delivery);
