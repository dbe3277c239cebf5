// SPDX-License-Identifier: Apache-2.0
// flag_list.h - the commands and options as one list of flags, for the help, the man page and completions.
#pragma once

#include "driver/options.h"

enum { TP_MAX_FLAGS = 160 };

typedef struct {
    const char *name, *group, *help;
    const char *value_name;   // NULL for a switch
    const tp_choice *choices; // of its value, or NULL
    bool is_command, in_shell;
} tp_flag;

// Fills `flags` in the order of the help, a group's members together, and returns their number.
size_t tp_list_flags(tp_flag flags[TP_MAX_FLAGS]);
