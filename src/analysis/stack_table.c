// SPDX-License-Identifier: Apache-2.0
// stack_table.c - builds tables of lists by location.
#include "analysis/stack_table.h"

void tp_stack_table_free(tp_stack_table *table)
{
    tp_vec_free(&table->rows);
    tp_vec_free(&table->lists);
}

bool tp_stack_table_add(tp_stack_table *table, const uint32_t *entries, size_t count)
{
    if (count <= 1)
        return tp_vec_push(&table->rows, count ? entries[0] : TP_ROW_EMPTY);
    return table->lists.count + count < TP_ROW_EMPTY && tp_vec_push(&table->lists, (uint32_t)count) &&
           tp_vec_push(&table->rows, TP_ROW_EMPTY + (uint32_t)table->lists.count) &&
           tp_vec_append(&table->lists, entries, count);
}
