// SPDX-License-Identifier: Apache-2.0
// record.h - trueprof record.
#pragma once

#include "base/arena.h"
#include "shell/console.h"

// Start zeroed.
typedef struct {
    int status;         // to exit with: the command's, or 127 or 126 if it could not be run
    char *web_words[4]; // under -http, the command line that opens the recording
    size_t web_word_count;
    tp_arena arena;
} tp_record_outcome;

// `words` follow "record", and end with NULL.
TP_MUST_USE tp_error *tp_record_command(char *const *words, tp_console *console, tp_record_outcome *out);
