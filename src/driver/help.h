// SPDX-License-Identifier: Apache-2.0
// help.h - the help, made from the tables of commands and options.
#pragma once

#include "base/buffer.h"

typedef enum { TP_HELP_FLAGS, TP_HELP_SHELL } tp_help_kind;

// All commands and options in their groups, wrapped to `width` columns. The shell has no options that act while
// loading.
void tp_put_help(tp_buffer *out, tp_help_kind kind, size_t width);

// One command or option as the shell has it. False if there is none of that name.
bool tp_put_help_topic(tp_buffer *out, tp_str name, size_t width);
