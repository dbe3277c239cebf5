// SPDX-License-Identifier: Apache-2.0
// invocation.h - reads a shell line that runs a command, such as "top10 -cum parse -runtime >top.txt".
#pragma once

#include "driver/commands.h"
#include "driver/options.h"

// Start with the shell's options in `settings`.
typedef struct {
    tp_settings settings;
    const tp_command *command;
    const char *argument;
    tp_arena arena;
} tp_invocation;

// Words that together spell a name in the profile, such as "operator new", count as one.
TP_MUST_USE tp_error *tp_parse_invocation(const tp_profile *profile, tp_str line, tp_invocation *out);
void tp_invocation_free(tp_invocation *invocation);

// An error that suggests the nearest command or option.
TP_MUST_USE tp_error *tp_unknown_command(tp_str name);
