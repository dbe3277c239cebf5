// SPDX-License-Identifier: Apache-2.0
// v8_lines.c - corrects the line tables that `perf inject --jit` writes for V8.
// V8 adds 0x40 to the address of each line, for the header of the ELF file that perf will write. But perf itself starts
// the table at the code, so every line comes 0x40 bytes late.
#include "object/dwarf/lines.h"

enum { V8_SHIFT = 0x40 };

// Such a file has one symbol, whose name starts with V8's word for the kind of code.
static bool holds_code_of_v8(const tp_object *object)
{
    static const char *const kinds[] = {"JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"};
    const tp_section *names = tp_object_section(object, ".strtab");
    for (size_t i = 0; names && i < TP_COUNT_OF(kinds); i++)
        if (tp_str_starts_with(tp_str_skip(tp_bytes_as_str(names->stored), 1), kinds[i]))
            return true;
    return false;
}

static bool starts_at_the_code(const tp_line_table *table)
{
    tp_cursor c = table->program;
    bool is_extended = tp_cursor_u8(&c) == 0;
    tp_cursor operands = tp_cursor_take(&c, tp_cursor_varint(&c));
    return is_extended && tp_cursor_u8(&operands) == DW_LNE_set_address &&
           tp_cursor_uint(&operands, (unsigned)tp_cursor_left(&operands)) == table->dwarf->lowest_code;
}

void tp_line_table_undo_v8_shift(tp_line_table *table)
{
    tp_line_sequence *only = table->sequences.count == 1 ? table->sequences.items : NULL;
    if (!only || table->encoding.version != 2 || only->start - table->dwarf->lowest_code < V8_SHIFT ||
        !starts_at_the_code(table) || !holds_code_of_v8(table->dwarf->main.object))
        return;
    only->start -= V8_SHIFT;
    only->end -= V8_SHIFT;
    for (size_t i = 0; i < table->checkpoints.count; i++)
        table->checkpoints.items[i].row.address -= V8_SHIFT;
}
