// SPDX-License-Identifier: Apache-2.0
// stack_table.h - gives each location a short list of numbers, and expands stacks through those lists.
// A zeroed table is empty.
#pragma once

#include "base/vec.h"

// Most lists fit in the row, so that expanding one is a single copy and no branch depends on its length.
typedef struct {
    uint32_t entries[3]; // of a longer list, entries[0] is where it starts in `long_lists`
    uint32_t count;
} tp_stack_row;

typedef struct {
    TP_VEC(tp_stack_row) rows;
    tp_u32_vec long_lists;
} tp_stack_table;

#define TP_AUTO_STACK_TABLE TP_CLEANUP(tp_stack_table_free) tp_stack_table
void tp_stack_table_free(tp_stack_table *table);

// Adds the next row. False without memory.
TP_MUST_USE bool tp_stack_table_add(tp_stack_table *table, const uint32_t *entries, size_t count);

// The rows[row].count entries of a row.
static inline const uint32_t *tp_stack_table_row(const tp_stack_table *table, size_t row)
{
    const tp_stack_row *found = &table->rows.items[row];
    return found->count <= TP_COUNT_OF(found->entries) ? found->entries : table->long_lists.items + found->entries[0];
}

// Appends the list of row first_row + location, for each of the locations. False without memory.
TP_MUST_USE bool tp_stack_table_expand(const tp_stack_table *table, size_t first_row, const uint32_t *locations,
                                       size_t count, tp_u32_vec *entries);
