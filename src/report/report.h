// SPDX-License-Identifier: Apache-2.0
// report.h - what every report is given. commands.def lists the reports.
#pragma once

#include "analysis/query.h"
#include "base/buffer.h"
#include "base/context.h"
#include "profile/profile.h"

typedef struct tp_binaries tp_binaries;

typedef enum { TP_FORMAT_TEXT, TP_FORMAT_JSON, TP_FORMAT_CSV, TP_FORMAT_MARKDOWN, TP_FORMAT_SVG } tp_output_format;

// What to put after another command, so that it sees the same samples.
typedef struct {
    tp_str *words; // not yet quoted
    size_t count;
    tp_str pattern; // for the shell to expand, after the words; may be empty
} tp_restated_arguments;

typedef struct {
    const tp_context *context;
    const tp_profile *profile;
    tp_binaries *binaries;
    const tp_query *query; // as the user set it: each report applies its own defaults and overrides to a copy
    tp_output_format format;
    const char *output;   // the file that the report is for, or ""
    const char *argument; // the pattern or address of a command that takes one, else ""
    const char *binary;   // named on the command line, or NULL
    const char *tools;    // -tools, or ""
    bool *gate_failed;    // -compare sets it to end the run with status 1. May be NULL.
    size_t columns;       // of the terminal, or 0
    // For a command that suggests others. NULL in the shell, which keeps its inputs and options.
    const tp_restated_arguments *arguments;
    const tp_error *unread_input; // why loading left out an input, or NULL if it left out none
} tp_report_request;

// Appends to `out`, which may stream; the caller finishes it. Any number of reports may run at once.
// A report that fails for want of a match does so before it writes.
typedef tp_error *tp_report(const tp_report_request *request, tp_buffer *out);

#define TP_COMMAND(name, function, ...) tp_report(function);
#include "report/commands.def"
#undef TP_COMMAND
