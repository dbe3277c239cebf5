// SPDX-License-Identifier: Apache-2.0
// table.h - reads a table of the Firefox Profiler row by row, in either layout.
// The processed format has a list for each column. Gecko's has a list of rows in "data", and their order in "schema".
#pragma once

#include "formats/json/document.h"

enum { TP_TABLE_COLUMNS = 7 };

// A cell that is null, missing, no number or out of range.
#define TP_NO_CELL INT64_MIN

// Where a table's parts stand in the document. A zeroed table has no rows.
typedef struct {
    size_t columns[TP_TABLE_COLUMNS]; // an offset, or with `rows` a position from 1; 0 for a column that it lacks
    size_t rows;
    tp_str weight_type;
} tp_table;

// Consumes a table, and notes where the columns of these names are. NULL ends the names.
void tp_table_note(tp_table *table, tp_json_reader *json, const char *const *names);

typedef struct {
    const tp_table *table;
    unsigned decimals[TP_TABLE_COLUMNS]; // each cell is multiplied by 10 to this power; the caller may set them
    int64_t cells[TP_TABLE_COLUMNS];
    tp_json_reader lists[TP_TABLE_COLUMNS];
    bool has_ended[TP_TABLE_COLUMNS];
} tp_table_rows;

void tp_table_open(tp_table_rows *rows, const tp_json_reader *document, const tp_table *table);
// Fills `cells`. The first column decides how many rows there are.
bool tp_table_next(tp_table_rows *rows);
// Like tp_json_locate, for the current row.
TP_MUST_USE tp_error *tp_table_locate(const tp_table_rows *rows, tp_error *error);

// A cell as a position in another table. TP_NONE stands for null and for -1.
static inline uint32_t tp_table_index(const tp_table_rows *rows, int column)
{
    int64_t cell = rows->cells[column];
    return cell < 0 ? TP_NONE : cell < TP_NONE ? (uint32_t)cell : TP_NONE - 1;
}

// A cell as a line or a column, which is 0 if it is not known.
static inline uint32_t tp_table_position(const tp_table_rows *rows, int column)
{
    return rows->cells[column] > 0 && rows->cells[column] <= INT32_MAX ? (uint32_t)rows->cells[column] : 0;
}
