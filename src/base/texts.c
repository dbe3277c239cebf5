// SPDX-License-Identifier: Apache-2.0
// texts.c - keeps and sorts many short texts.
#include "base/texts.h"

#include "base/sort.h"

tp_error *tp_buffer_take(tp_buffer *buffer, tp_arena *arena, tp_str *text)
{
    TP_TRY(tp_buffer_finish(buffer));
    *text = (tp_str){tp_arena_string(arena, tp_buffer_str(buffer)), buffer->size};
    buffer->size = 0;
    TP_TRY_ALLOC(text->data);
    return NULL;
}

static int compare_texts(const void *a, const void *b, void *unused)
{
    (void)unused;
    return tp_str_compare(*(const tp_str *)a, *(const tp_str *)b);
}

void tp_sort_texts(tp_str *texts, size_t count)
{
    tp_sort(texts, count, sizeof *texts, compare_texts, NULL);
}
