// SPDX-License-Identifier: Apache-2.0
// stack_table.c - lists of numbers by location, laid out for expanding millions of stacks.
#include "analysis/stack_table.h"

// A row is an entry, or EMPTY, or more than that by where its entries start in `lists`.
#define EMPTY 0x80000000U

void tp_stack_table_free(tp_stack_table *table)
{
    tp_vec_free(&table->rows);
    tp_vec_free(&table->lists);
}

bool tp_stack_table_add(tp_stack_table *table, const uint32_t *entries, size_t count)
{
    if (count <= 1)
        return tp_vec_push(&table->rows, count ? entries[0] : EMPTY);
    return table->lists.count + count < EMPTY && tp_vec_push(&table->lists, (uint32_t)count) &&
           tp_vec_push(&table->rows, EMPTY + (uint32_t)table->lists.count) &&
           tp_vec_append(&table->lists, entries, count);
}

const uint32_t *tp_stack_table_row(const tp_stack_table *table, size_t row, size_t *count)
{
    const uint32_t *word = &table->rows.items[row];
    const uint32_t *entries = *word > EMPTY ? table->lists.items + (*word - EMPTY) : word;
    *count = *word > EMPTY ? entries[-1] : *word != EMPTY;
    return entries;
}

bool tp_stack_table_append(const tp_stack_table *table, const uint32_t *rows, size_t count, tp_u32_vec *entries)
{
    if (!tp_vec_reserve(entries, count))
        return false;
    uint32_t *out = entries->items;
    size_t end = entries->count;
    for (size_t i = 0; i < count; i++) {
        if (__builtin_expect(rows[i] <= EMPTY, 1)) {
            out[end] = rows[i];
            end += rows[i] != EMPTY;
            continue;
        }
        const uint32_t *list = table->lists.items + (rows[i] - EMPTY);
        size_t length = list[-1];
        entries->count = end;
        if (!tp_vec_reserve(entries, length + count))
            return false;
        out = entries->items;
        for (size_t j = 0; j < length; j++)
            out[end++] = list[j];
    }
    entries->count = end;
    return true;
}

void tp_stack_table_prefetch_lists(const tp_stack_table *table, const uint32_t *rows, size_t count)
{
    for (size_t i = 0; table->lists.count > 0 && i < count; i++)
        __builtin_prefetch(table->lists.items + ((rows[i] - EMPTY) & -(rows[i] / EMPTY)));
}
