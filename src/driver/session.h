// SPDX-License-Identifier: Apache-2.0
// session.h - a loaded profile with all that reports on it need. Any number of threads may share one.
#pragma once

#include "base/warning_log.h"
#include "driver/options.h"

typedef struct {
    tp_context context;
    tp_warning_log warnings; // of loading
    tp_settings settings;    // from the command line
    tp_binaries *binaries;
    const char *binary; // named on the command line, or NULL
    bool read_standard_input;
    tp_error *unread_input; // why the first input that was left out could not be read, or NULL
    tp_profile profile;
} tp_session;
