// SPDX-License-Identifier: Apache-2.0
// settings_file.h - reads and replaces pprof/settings.json. What we do not know of it is kept as it is.
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "base/context.h"

typedef struct {
    json_t *root;
    json_t *configs; // an array within `root`
    const char *path;
    int lock_fd;
    bool is_locked;
} tp_settings_file;

#define TP_AUTO_SETTINGS_FILE TP_CLEANUP(tp_settings_file_close) tp_settings_file

// A missing or blank file has no configurations. With `to_change`, other writers wait until the file is closed.
// Close it whatever the outcome; closing a zeroed one is safe.
TP_MUST_USE tp_error *tp_settings_file_open(tp_settings_file *file, const tp_context *context, tp_arena *arena,
                                            bool to_change);
TP_MUST_USE tp_error *tp_settings_file_write(const tp_settings_file *file);
void tp_settings_file_close(tp_settings_file *file);

// An error if jansson has lacked memory since this thread opened the file; its own results do not tell.
TP_MUST_USE tp_error *tp_settings_check_memory(void);
