// SPDX-License-Identifier: Apache-2.0
// stack_table.h - gives each location a short list of numbers, and expands stacks through those lists.
// A zeroed table is empty.
#pragma once

#include "base/vec.h"

// Expanding waits for memory more than anything else, so a row is one word: for most locations, their only entry.
typedef struct {
    tp_u32_vec rows;
    tp_u32_vec lists; // those of several entries, each after its length
} tp_stack_table;

#define TP_AUTO_STACK_TABLE TP_CLEANUP(tp_stack_table_free) tp_stack_table
void tp_stack_table_free(tp_stack_table *table);

// Adds the next row. Entries are below 2^31. False without memory.
TP_MUST_USE bool tp_stack_table_add(tp_stack_table *table, const uint32_t *entries, size_t count);

const uint32_t *tp_stack_table_row(const tp_stack_table *table, size_t row, size_t *count);

// Expanding takes two steps. This one copies out row first_row + location, for each of the locations.
static inline void tp_stack_table_fetch(const tp_stack_table *table, size_t first_row, const uint32_t *locations,
                                        size_t count, uint32_t *restrict rows)
{
    for (size_t i = 0; i < count; i++)
        rows[i] = table->rows.items[first_row + locations[i]];
}

// This one appends the entries of fetched rows. False without memory.
TP_MUST_USE bool tp_stack_table_append(const tp_stack_table *table, const uint32_t *rows, size_t count,
                                       tp_u32_vec *entries);

void tp_stack_table_prefetch_lists(const tp_stack_table *table, const uint32_t *rows, size_t count);
