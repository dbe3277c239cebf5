// SPDX-License-Identifier: Apache-2.0
// lines.c - runs line programs.
#include "object/dwarf/lines.h"

#include "base/sort.h"
#include "object/dwarf/line_skimmer.h"
#include "object/dwarf/problems.h"

enum {
    CHECKPOINT_SPACING = 128, // bytes of a program
    LEAST_SPACING = 96,       // since a checkpoint is at the end of a row
    MOST_FOLDED = 256,        // copies of a function among which one is chosen
};

typedef enum { NO_EVENT, ROW, FILE_DEFINED, END_OF_SEQUENCE, END_OF_PROGRAM } line_event;

static const tp_line_row initial_row = {.file = 1, .line = 1};

__attribute__((always_inline)) static inline line_event run_extended(tp_cursor *c, tp_line_row *row,
                                                                     tp_cursor *definition)
{
    tp_cursor operands = tp_cursor_take(c, tp_cursor_varint(c));
    uint8_t opcode = tp_cursor_u8(&operands);
    if (opcode == DW_LNE_set_discriminator)
        row->discriminator = (uint32_t)tp_cursor_varint(&operands);
    else if (opcode == DW_LNE_set_address)
        row->address = tp_cursor_uint(&operands, (unsigned)tp_cursor_left(&operands));
    if (operands.failed && opcode)
        tp_cursor_fail(c);
    if (opcode == DW_LNE_define_file && definition) {
        *definition = operands;
        return FILE_DEFINED;
    }
    return opcode == DW_LNE_end_sequence ? END_OF_SEQUENCE : NO_EVENT;
}

// Runs until the program yields a row, and leaves that in *row. The caller clears the discriminator after each.
// Unless `definition` is NULL, it also stops where the program defines a file, and leaves the operands there.
__attribute__((always_inline)) static inline line_event run_to_row(const tp_line_table *table, tp_cursor *c,
                                                                   tp_line_row *row, tp_cursor *definition)
{
    while (tp_cursor_left(c)) {
        uint8_t opcode = tp_cursor_u8(c);
        if (opcode >= table->opcode_base) {
            uint8_t special = opcode - table->opcode_base;
            row->address += (uint64_t)(special / table->line_range) * table->instruction_size;
            row->line += (uint32_t)(table->line_base + special % table->line_range);
            return ROW;
        }
        switch (opcode) {
        case 0: {
            line_event event = run_extended(c, row, definition);
            if (event != NO_EVENT)
                return event;
            break;
        }
        case DW_LNS_copy:
            return ROW;
        case DW_LNS_advance_pc:
            row->address += tp_cursor_varint(c) * table->instruction_size;
            break;
        case DW_LNS_advance_line:
            row->line += (uint32_t)tp_cursor_sleb(c);
            break;
        case DW_LNS_set_file:
            row->file = (uint32_t)tp_cursor_varint(c);
            break;
        case DW_LNS_set_column:
            row->column = (uint32_t)tp_cursor_varint(c);
            break;
        case DW_LNS_negate_stmt:
            break;
        case DW_LNS_const_add_pc:
            row->address += (uint64_t)((UINT8_MAX - table->opcode_base) / table->line_range) * table->instruction_size;
            break;
        case DW_LNS_fixed_advance_pc:
            row->address += tp_cursor_u16(c);
            break;
        default:
            for (unsigned count = table->operand_counts[opcode - 1]; count > 0; count--)
                tp_cursor_varint(c);
        }
    }
    return END_OF_PROGRAM;
}

// Runs to the end of the sequence, or of the program.
static tp_error *index_sequence(tp_line_table *table, tp_cursor *cursor)
{
    tp_cursor c = *cursor;
    tp_line_row row = initial_row;
    tp_line_sequence sequence = {.first_checkpoint = table->checkpoints.count};
    size_t size = tp_cursor_left(&table->program), next_checkpoint = 0;
    line_event event;
    for (tp_cursor definition; (event = run_to_row(table, &c, &row, &definition)) == ROW || event == FILE_DEFINED;) {
        if (event == FILE_DEFINED) {
            TP_TRY(tp_line_table_define_file(table, definition));
            continue;
        }
        do {
            size_t position = size - tp_cursor_left(&c);
            if (position >= next_checkpoint) {
                TP_TRY_ALLOC(tp_vec_push(&table->checkpoints, (tp_line_checkpoint){row, position}));
                next_checkpoint = position + LEAST_SPACING;
            }
        } while (tp_line_skim(table->skimmer, &c, CHECKPOINT_SPACING, UINT64_MAX, &row));
        row.discriminator = 0;
    }
    *cursor = c;

    sequence.checkpoint_count = table->checkpoints.count - sequence.first_checkpoint;
    if (!sequence.checkpoint_count)
        return NULL;
    if (event == END_OF_PROGRAM)
        return tp_dwarf_malformed("the line program ends inside a sequence");
    sequence.start = tp_line_table_opening(table, &sequence)->address;
    sequence.end = row.address;
    if (sequence.start < sequence.end &&
        !tp_dwarf_is_discarded(table->dwarf, sequence.start, table->encoding.address_size))
        TP_TRY_ALLOC(tp_vec_push(&table->sequences, sequence));
    else
        table->checkpoints.count = sequence.first_checkpoint;
    return NULL;
}

static tp_error *build(tp_dwarf_file *file, uint64_t offset, tp_line_table *table)
{
    table->dwarf = file->dwarf;
    tp_cursor section = tp_dwarf_cursor(file, TP_DEBUG_LINE, offset);
    tp_cursor whole = tp_dwarf_take_table(&section, &table->encoding.offset_size);
    if (!tp_dwarf_cache_spend(&file->line_tables, file->sections[TP_DEBUG_LINE], tp_cursor_left(&whole)))
        return tp_dwarf_malformed("line tables overlap");
    TP_TRY(tp_line_table_read_header(file, offset, table));
    tp_cursor c = table->program;
    TP_TRY_ALLOC(tp_vec_reserve(&table->checkpoints, tp_cursor_left(&c) / LEAST_SPACING + 1));
    if (tp_cursor_left(&c) > CHECKPOINT_SPACING)
        TP_TRY(tp_line_table_find_skimmer(file, table));
    while (tp_cursor_left(&c))
        TP_TRY(index_sequence(table, &c));
    if (c.failed)
        return tp_dwarf_malformed("the line program cannot be read");
    TP_TRY_ALLOC(tp_sort_by_key(table->sequences.items, table->sequences.count, sizeof(tp_line_sequence)));
    tp_line_table_undo_v8_shift(table);
    return NULL;
}

void tp_line_table_release(void *record)
{
    tp_line_table *table = record;
    tp_vec_free(&table->folders);
    tp_vec_free(&table->files);
    tp_vec_free(&table->checkpoints);
    tp_vec_free(&table->sequences);
}

tp_error *tp_line_table_at(tp_dwarf_file *file, uint64_t offset, const tp_line_table **out)
{
    tp_line_table *table = tp_dwarf_cache_get(file, &file->line_tables, offset, sizeof *table);
    TP_TRY_ALLOC(table);
    *out = table;
    if (!tp_dwarf_once_begin(&table->built))
        return NULL;
    tp_error *error = build(file, offset, table);
    table->damaged = error != NULL;
    if (error)
        tp_line_table_release(table);
    return tp_dwarf_once_end(&table->built, tp_dwarf_note_damage(file, TP_DEBUG_LINE, offset, error));
}

tp_error *tp_line_table_next(tp_dwarf_file *file, uint64_t *offset, const tp_line_table **out)
{
    *out = NULL;
    for (tp_cursor c = tp_dwarf_cursor(file, TP_DEBUG_LINE, *offset); tp_cursor_left(&c) && !*out;) {
        uint8_t offset_size;
        tp_cursor contents = tp_dwarf_take_table(&c, &offset_size);
        if (tp_cursor_left(&contents))
            TP_TRY(tp_line_table_at(file, *offset, out));
        *offset = file->sections[TP_DEBUG_LINE].size - tp_cursor_left(&c);
    }
    return NULL;
}

size_t tp_line_table_sequences(const tp_line_table *table, uint64_t address, const tp_line_sequence **first)
{
    const tp_line_sequence *all = table->sequences.items;
    size_t at = tp_count_keys_up_to(all, table->sequences.count, sizeof *all, address), count = 0;
    while (at + count < table->sequences.count && count < MOST_FOLDED && all[at + count].start <= address)
        count++;
    *first = count ? &all[at] : NULL;
    return count;
}

tp_line_row tp_line_table_row(const tp_line_table *table, const tp_line_sequence *sequence, uint64_t address)
{
    const tp_line_checkpoint *checkpoints = &table->checkpoints.items[sequence->first_checkpoint];
    size_t passed = tp_count_keys_up_to(checkpoints + 1, sequence->checkpoint_count - 1, sizeof *checkpoints, address);
    tp_line_row found = checkpoints[passed].row;
    tp_cursor c = table->program;
    tp_cursor_skip(&c, checkpoints[passed].position);
    for (;;) {
        tp_line_skim(table->skimmer, &c, UINT16_MAX, address - found.address, &found);
        tp_line_row next = found;
        next.discriminator = 0;
        if (run_to_row(table, &c, &next, NULL) != ROW || next.address > address)
            return found;
        found = next;
    }
}
