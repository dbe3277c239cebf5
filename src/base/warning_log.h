// SPDX-License-Identifier: Apache-2.0
// warning_log.h - keeps the distinct warnings of some work, for the reports that carry them in their output.
#pragma once

#include <pthread.h>

#include "base/json.h"
#include "base/strings.h"

// Start with TP_WARNING_LOG(parent). Any thread may add to it.
typedef struct tp_warning_log {
    struct tp_warning_log *parent; // of earlier work, such as loading; or NULL
    pthread_mutex_t lock;
    tp_strings texts;
    bool is_incomplete; // memory ran out
} tp_warning_log;

#define TP_WARNING_LOG(earlier) ((tp_warning_log){.parent = (earlier), .lock = PTHREAD_MUTEX_INITIALIZER})
#define TP_AUTO_WARNING_LOG TP_CLEANUP(tp_warning_log_free) tp_warning_log

void tp_warning_log_add(tp_warning_log *log, const char *message);
void tp_warning_log_free(tp_warning_log *log);

typedef TP_VEC(tp_str) tp_warning_list;

// Lists the distinct warnings of the log and its parents, which own the texts. They are sorted, since threads give them
// in any order. A NULL log has none.
TP_MUST_USE tp_error *tp_warning_log_list(tp_warning_log *log, tp_warning_list *out);

// Adds that list as the member `warnings`.
void tp_json_warnings(tp_json *json, tp_warning_log *log);
