// SPDX-License-Identifier: Apache-2.0
// stack_table.c - lists of numbers by location, laid out for expanding millions of stacks.
#include "analysis/stack_table.h"

enum { ROW_ENTRIES = 3, ROW_WORDS = sizeof(tp_stack_row) / sizeof(uint32_t) };

void tp_stack_table_free(tp_stack_table *table)
{
    tp_vec_free(&table->rows);
    tp_vec_free(&table->long_lists);
}

bool tp_stack_table_add(tp_stack_table *table, const uint32_t *entries, size_t count)
{
    tp_stack_row row = {.count = (uint32_t)count};
    if (count > ROW_ENTRIES) {
        row.entries[0] = (uint32_t)table->long_lists.count;
        if (table->long_lists.count > UINT32_MAX || !tp_vec_append(&table->long_lists, entries, count))
            return false;
    } else {
        for (size_t i = 0; i < count; i++)
            row.entries[i] = entries[i];
    }
    return tp_vec_push(&table->rows, row);
}

bool tp_stack_table_expand(const tp_stack_table *table, size_t first_row, const uint32_t *locations, size_t count,
                           tp_u32_vec *entries)
{
    if (count == 0)
        return true;
    // Whole rows are copied, and the next one overwrites what lay past the end of the list.
    if (!tp_vec_reserve(entries, count * ROW_WORDS))
        return false;
    const tp_stack_row *rows = table->rows.items + first_row;
    uint32_t *end = entries->items + entries->count;
    for (size_t i = 0; i < count; i++) {
        const tp_stack_row *row = &rows[locations[i]];
        size_t length = row->count;
        if (__builtin_expect(length <= ROW_ENTRIES, 1)) {
            memcpy(end, row, sizeof *row);
        } else {
            entries->count = (size_t)(end - entries->items);
            if (!tp_vec_reserve(entries, length + (count - i) * ROW_WORDS))
                return false;
            end = entries->items + entries->count;
            memcpy(end, table->long_lists.items + row->entries[0], length * sizeof *end);
        }
        end += length;
    }
    entries->count = (size_t)(end - entries->items);
    return true;
}
