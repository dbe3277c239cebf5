// SPDX-License-Identifier: Apache-2.0
// commands.h - the commands of report/commands.def. Flags, the shell, help and completions all read them.
#pragma once

#include "driver/options.h"

// What loading keeps besides the sum of its inputs. The choice never changes a figure.
enum {
    TP_KEEP_SUBTOTALS = 1,
    TP_KEEP_EVENTS = 2,
    TP_KEEP_EVENTS_TO_SAVE = 4, // only if an export would hold them: see analysis/export.h
};

typedef struct {
    const char *name;
    tp_report *report;
    const char *group;    // its heading in the help
    const char *argument; // the name of what it takes, such as "REGEXP"; NULL for nothing
    const char *help;
    unsigned formats;       // a bit for each tp_output_format that it has besides text
    const char *extension;  // set if its output is not for a terminal
    const char *viewer;     // the program that opens that output; "" for a browser
    unsigned keeps;         // what it needs of loading
    unsigned json_keeps;    // what its JSON needs besides
    bool compares;          // takes the options of comparisons, such as -fail_above
    bool explains_names;    // says itself why a name is missing
    bool suggests_commands; // needs the request's `arguments`
} tp_command;

extern const tp_command tp_commands[];
extern const size_t tp_command_count;

const tp_command *tp_command_find(tp_str name); // NULL if there is none

// What loading must keep for the command under these settings. Without a command, any may follow.
unsigned tp_command_keeps(const tp_command *command, const tp_settings *settings);

// An error, which names the commands that have the format, unless this one does.
TP_MUST_USE tp_error *tp_command_check_format(const tp_command *command, tp_output_format format);
