// SPDX-License-Identifier: Apache-2.0
// flags.h - reads the command line by Go's rules, except that flags may also follow the inputs.
#pragma once

#include "base/vec.h"
#include "driver/load.h"
#include "driver/options.h"

// A zeroed one is empty.
typedef struct {
    tp_settings settings;
    const tp_command *command; // or NULL
    const char *argument;      // the command's
    TP_VEC(const char *) operands;
    bool wants_help, wants_version; // if either is set, the rest is not checked
    tp_arena arena;
} tp_command_line;

// `words` excludes the program's name. Conflicting flags are an error; `context` hears of ignored ones.
TP_MUST_USE tp_error *tp_parse_command_line(const tp_context *context, char *const *words, size_t count,
                                            tp_command_line *out);
// What the command line asks of loading. It borrows from the line.
tp_load_request tp_command_line_load_request(const tp_command_line *line);

void tp_command_line_free(tp_command_line *line);
