// SPDX-License-Identifier: Apache-2.0
// console.h - standard error: warnings, errors, and on a terminal a line of progress. Thread-safe.
#pragma once

#include <pthread.h>

#include "base/buffer.h"

// Start with TP_CONSOLE_INITIALIZER.
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t stop_requested;
    pthread_t ticker;
    bool ticking, stopping, progress_drawn;
    char activity[256];
} tp_console;

#define TP_CONSOLE_INITIALIZER                                                        \
    {                                                                                 \
        .lock = PTHREAD_MUTEX_INITIALIZER, .stop_requested = PTHREAD_COND_INITIALIZER \
    }

// Control characters in a message are escaped, but for line breaks. These two suit tp_context and tp_progress.
void tp_console_warn(void *console, const char *message);
void tp_console_set_activity(void *console, const char *text);

// Prints the error, in red on a terminal, and frees it. NULL does nothing.
void tp_console_error(tp_console *console, const char *prefix, tp_error *error);

// Between these, the activity is shown once it has taken half a second, and only on a terminal.
void tp_console_start_progress(tp_console *console);
void tp_console_stop_progress(tp_console *console);

// The columns of the terminal, else those in COLUMNS, else 0.
size_t tp_console_columns(void);
// The columns to wrap prose at: those, within reason, or else 80.
size_t tp_console_width(void);
