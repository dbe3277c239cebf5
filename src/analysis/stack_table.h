// SPDX-License-Identifier: Apache-2.0
// stack_table.h - gives each location a short list of numbers, such as its frames. A zeroed table is empty.
#pragma once

#include "base/vec.h"

// A walk over stacks waits for memory more than for anything else, so a row is one word. Below TP_ROW_EMPTY it is
// the row's only entry. Above, the excess is where its entries start in `lists`, after their count.
#define TP_ROW_EMPTY 0x80000000U

typedef struct {
    tp_u32_vec rows;
    tp_u32_vec lists;
} tp_stack_table;

#define TP_AUTO_STACK_TABLE TP_CLEANUP(tp_stack_table_free) tp_stack_table
void tp_stack_table_free(tp_stack_table *table);

// Adds the next row. Entries are below TP_ROW_EMPTY. False without memory.
TP_MUST_USE bool tp_stack_table_add(tp_stack_table *table, const uint32_t *entries, size_t count);

// The entries of a row, which may be a copy of one of the table's.
static inline const uint32_t *tp_row_entries(const tp_stack_table *table, const uint32_t *row, size_t *count)
{
    if (__builtin_expect(*row <= TP_ROW_EMPTY, 1)) {
        *count = *row != TP_ROW_EMPTY;
        return row;
    }
    const uint32_t *entries = table->lists.items + (*row - TP_ROW_EMPTY);
    *count = entries[-1];
    return entries;
}

static inline const uint32_t *tp_stack_table_row(const tp_stack_table *table, size_t row, size_t *count)
{
    return tp_row_entries(table, &table->rows.items[row], count);
}
