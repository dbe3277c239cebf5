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

tp_error *tp_warning_log_list(tp_warning_log *log, tp_warning_list *out)
{
    for (; log; log = log->parent) {
        pthread_mutex_lock(&log->lock);
        bool is_whole = !log->is_incomplete && tp_vec_append(out, log->texts.texts.items, log->texts.texts.count);
        pthread_mutex_unlock(&log->lock);
        TP_TRY_ALLOC(is_whole);
    }
    tp_sort(out->items, out->count, sizeof *out->items, compare_texts, NULL);
    size_t distinct = 0;
    for (size_t i = 0; i < out->count; i++)
        if (i == 0 || !tp_str_equal(out->items[i], out->items[distinct - 1]))
            out->items[distinct++] = out->items[i];
    out->count = distinct;
    return NULL;
}

void tp_json_warnings(tp_json *json, tp_warning_log *log)
{
    TP_AUTO_FREE tp_warning_list warnings = {0};
    tp_buffer_fail(json->out, tp_warning_log_list(log, &warnings));
    tp_json_begin_array(json, "warnings");
    for (size_t i = 0; i < warnings.count; i++)
        tp_json_str(json, NULL, warnings.items[i]);
    tp_json_end_array(json);
}
