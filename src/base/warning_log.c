// SPDX-License-Identifier: Apache-2.0
// warning_log.c - a table of distinct texts behind a lock.
#include "base/warning_log.h"

#include "base/sort.h"

void tp_warning_log_add(tp_warning_log *log, const char *message)
{
    pthread_mutex_lock(&log->lock);
    tp_string_id id;
    tp_error *error = tp_strings_intern(&log->texts, tp_str_of(message), &id);
    log->is_incomplete |= error != NULL;
    tp_error_free(error);
    pthread_mutex_unlock(&log->lock);
}

void tp_warning_log_free(tp_warning_log *log)
{
    tp_strings_free(&log->texts);
}

static int compare_texts(const void *left, const void *right, void *unused)
{
    (void)unused;
    return tp_str_compare(*(const tp_str *)left, *(const tp_str *)right);
}

void tp_json_warnings(tp_json *json, tp_warning_log *log)
{
    TP_AUTO_FREE TP_VEC(tp_str) texts = {0};
    for (; log; log = log->parent) {
        pthread_mutex_lock(&log->lock);
        if (log->is_incomplete || !tp_vec_append(&texts, log->texts.texts.items, log->texts.texts.count))
            tp_buffer_fail(json->out, tp_error_nomem());
        pthread_mutex_unlock(&log->lock);
    }
    tp_sort(texts.items, texts.count, sizeof *texts.items, compare_texts, NULL);
    tp_json_begin_array(json, "warnings");
    for (size_t i = 0; i < texts.count; i++)
        if (i == 0 || !tp_str_equal(texts.items[i], texts.items[i - 1]))
            tp_json_str(json, NULL, texts.items[i]);
    tp_json_end_array(json);
}
