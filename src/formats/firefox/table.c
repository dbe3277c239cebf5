// SPDX-License-Identifier: Apache-2.0
// table.c - walks the lists of a table's columns side by side, or its list of rows.
#include "formats/firefox/table.h"

static int find_column(const char *const *names, tp_str name)
{
    for (int i = 0; names[i]; i++)
        if (tp_str_is(name, names[i]))
            return i;
    return -1;
}

static void read_schema(tp_table *table, tp_json_reader *json, const char *const *names)
{
    tp_str key;
    for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key);) {
        int column = find_column(names, key);
        uint32_t position = tp_document_read_index(json);
        if (column >= 0)
            table->columns[column] = position == TP_NONE ? 0 : (size_t)position + 1;
    }
}

void tp_table_note(tp_table *table, tp_json_reader *json, const char *const *names)
{
    tp_table by_rows = {0}, by_columns = {0};
    tp_str key, weight_type = TP_STR("");
    for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key);) {
        int column = find_column(names, key);
        if (tp_str_is(key, "schema"))
            read_schema(&by_rows, json, names);
        else if (tp_str_is(key, "weightType"))
            weight_type = tp_json_read_string(json);
        else if (tp_json_peek(json) != '[')
            tp_json_skip(json);
        else if (tp_str_is(key, "data"))
            by_rows.rows = tp_json_defer(json).at;
        else if (column >= 0)
            by_columns.columns[column] = tp_json_defer(json).at;
        else
            tp_json_defer(json);
    }
    *table = by_rows.rows ? by_rows : by_columns;
    table->weight_type = weight_type;
}

void tp_table_open(tp_table_rows *rows, const tp_json_reader *document, const tp_table *table)
{
    *rows = (tp_table_rows){.table = table};
    for (int i = 0; i < TP_TABLE_COLUMNS; i++)
        rows->lists[i] = tp_document_list_at(document, !table->rows ? table->columns[i] : i == 0 ? table->rows : 0);
}

static void read_cell(tp_table_rows *rows, tp_json_reader *json, int column)
{
    tp_document_read_time(json, rows->decimals[column], &rows->cells[column]);
}

// A row leaves out the nulls at its end.
static void read_row(tp_table_rows *rows, tp_json_reader *json)
{
    size_t position = 0;
    for (bool is_list = tp_json_enter(json, '['); is_list && tp_json_next_item(json);) {
        int column = 0;
        for (position++; column < TP_TABLE_COLUMNS && rows->table->columns[column] != position;)
            column++;
        if (column < TP_TABLE_COLUMNS)
            read_cell(rows, json, column);
        else
            tp_json_skip(json);
    }
}

bool tp_table_next(tp_table_rows *rows)
{
    for (int i = 0; i < TP_TABLE_COLUMNS; i++)
        rows->cells[i] = TP_NO_CELL;
    if (!tp_json_next_item(&rows->lists[0]))
        return false;
    if (rows->table->rows) {
        read_row(rows, &rows->lists[0]);
        return true;
    }
    read_cell(rows, &rows->lists[0], 0);
    for (int i = 1; i < TP_TABLE_COLUMNS; i++) {
        rows->has_ended[i] = rows->has_ended[i] || !tp_json_next_item(&rows->lists[i]);
        if (!rows->has_ended[i])
            read_cell(rows, &rows->lists[i], i);
    }
    return true;
}

tp_error *tp_table_locate(const tp_table_rows *rows, tp_error *error)
{
    int damaged = TP_TABLE_COLUMNS - 1;
    while (damaged && rows->lists[damaged].state == TP_JSON_SOUND)
        damaged--;
    return tp_json_locate(&rows->lists[damaged], error);
}
