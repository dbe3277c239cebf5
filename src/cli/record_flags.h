// SPDX-License-Identifier: Apache-2.0
// record_flags.h - the command line of trueprof record.
#pragma once

#include "record/proc.h"

// Start zeroed.
typedef struct {
    char *const *command; // ended by NULL; NULL if there is none
    tp_pid_vec pids;
    uint64_t time_limit; // in nanoseconds, or 0
    unsigned frequency;  // or 0
    const char *output;  // or NULL
    const char *http;    // or NULL
    bool no_browser, jit_names, wants_help;
} tp_record_flags;

extern const char tp_record_help[];

// The command starts at the first word that is no flag, or after "--". Free `pids` whatever the outcome.
TP_MUST_USE tp_error *tp_parse_record_flags(char *const *words, tp_record_flags *out);
