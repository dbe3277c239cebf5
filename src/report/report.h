// SPDX-License-Identifier: Apache-2.0
// report.h - what every report is given. commands.def lists the reports.
#pragma once

#include "analysis/query.h"
#include "base/buffer.h"
#include "base/context.h"
#include "profile/profile.h"

typedef struct tp_binaries tp_binaries;

// Which shares of the profile count; a zeroed window keeps the whole profile.
typedef struct {
    // If set, a row for each sample that stands in for the profile's own values, such as the sum of the
    // shares within a range of time. Samples whose row is all zero are left out.
    const int64_t *values;
    // If set, a row for each sample: what a base had in it, as positive numbers, already subtracted from `values`.
    // It makes the window a comparison like -diff_base, whose total is that of these rows. A sample stays if
    // either of its rows is not zero.
    const int64_t *base_values;
} tp_window;

typedef struct {
    const tp_context *context;
    const tp_profile *profile;
    tp_binaries *binaries;
    const tp_query *query; // as the user set it: each report applies its own defaults and overrides to a copy
    const char *argument;  // the pattern or address of a command that takes one, else ""
    const char *binary;    // named on the command line, or NULL
    const char *tools;     // -tools, or ""
    tp_window window;
    bool *gate_failed; // -compare sets it to end the run with status 1. May be NULL.
} tp_report_request;

// Appends to `out`, which may stream; the caller finishes it. Any number of reports may run at once.
// A report that fails for want of a match does so before it writes.
typedef tp_error *tp_report(const tp_report_request *request, tp_buffer *out);

#define TP_COMMAND(name, function, ...) tp_report(function);
#include "report/commands.def"
#undef TP_COMMAND
