// SPDX-License-Identifier: Apache-2.0
// lines.c - runs line programs.
#include "object/dwarf/lines.h"

#include "base/sort.h"
#include "object/dwarf/problems.h"

enum {
    CHECKPOINT_SPACING = 128, // bytes of a program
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

// Where skim() stores an operand.
enum { UNUSED, FILE_NUMBER, COLUMN, DISCRIMINATOR, REGISTER_COUNT };

// What an opcode does, as numbers to add and factors for its operand.
typedef struct {
    uint16_t address_step;
    int16_t line_step;
    uint8_t address_scale, line_scale;
    uint8_t target;
    bool is_rare;
} opcode_effect;

static void describe_opcodes(const tp_line_table *table, opcode_effect effects[static 256])
{
    unsigned address_step = 0;
    for (unsigned opcode = table->opcode_base, line = 0; opcode <= UINT8_MAX; opcode++) {
        effects[opcode] = (opcode_effect){
            .address_step = address_step, .line_step = table->line_base + (int)line, .target = DISCRIMINATOR};
        if (opcode < UINT8_MAX && ++line == table->line_range) {
            line = 0;
            address_step += table->instruction_size;
        }
    }
    for (unsigned opcode = 0; opcode < table->opcode_base; opcode++) {
        bool is_flag = opcode >= DW_LNS_negate_stmt && opcode <= DW_LNS_set_epilogue_begin &&
                       opcode != DW_LNS_fixed_advance_pc && !table->operand_counts[opcode - 1];
        effects[opcode] = (opcode_effect){.is_rare = !is_flag};
    }
    effects[DW_LNS_copy] = (opcode_effect){.target = DISCRIMINATOR};
    effects[DW_LNS_advance_pc] = (opcode_effect){.address_scale = table->instruction_size};
    effects[DW_LNS_advance_line] = (opcode_effect){.line_scale = 1};
    effects[DW_LNS_set_file] = (opcode_effect){.target = FILE_NUMBER};
    effects[DW_LNS_set_column] = (opcode_effect){.target = COLUMN};
    effects[DW_LNS_const_add_pc] = (opcode_effect){.address_step = address_step};
}

// Runs about `size` bytes of the program without reporting rows, and stops early at anything rare, such as the end of
// a sequence. The common opcodes come in no predictable order, so it does not branch on them.
static void skim(const opcode_effect *effects, tp_cursor *c, size_t size, tp_line_row *row)
{
    enum { LONGEST_OPERATION = 4 };
    if (tp_cursor_left(c) < LONGEST_OPERATION)
        return;
    const uint8_t *at = c->pos, *stop = at + TP_MIN(size, tp_cursor_left(c) - LONGEST_OPERATION);
    uint32_t registers[REGISTER_COUNT] = {0, row->file, row->column, row->discriminator}, line = row->line;
    uint64_t address = row->address;
    while (at < stop) {
        const opcode_effect *effect = &effects[at[0]];
        size_t has_operand = at[0] - (unsigned)DW_LNS_advance_pc <= DW_LNS_set_column - DW_LNS_advance_pc;
        uint32_t operand = at[1] & -has_operand, sign = 0x40;
        if (__builtin_expect(effect->is_rare | operand >> 7, 0)) {
            if (!at[0] && at[1] == 2 && at[2] == DW_LNE_set_discriminator && at[3] < 0x80) {
                registers[DISCRIMINATOR] = at[3];
                at += 4;
                continue;
            }
            if (effect->is_rare || at[2] >= 0x80)
                break;
            operand = (operand & 0x7f) | (uint32_t)at[2] << 7;
            sign <<= 7;
            at++;
        }
        registers[effect->target] = operand;
        address += effect->address_step + operand * effect->address_scale;
        line += (uint32_t)effect->line_step + ((operand ^ sign) - sign) * effect->line_scale;
        at += 1 + has_operand;
    }
    c->pos = at;
    *row = (tp_line_row){
        .address = address,
        .file = registers[FILE_NUMBER],
        .line = line,
        .column = registers[COLUMN],
        .discriminator = registers[DISCRIMINATOR],
    };
}

// Runs to the end of the sequence, or of the program. `effects` is NULL if the program cannot be skimmed.
static tp_error *index_sequence(tp_line_table *table, const opcode_effect *effects, tp_cursor *cursor)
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
        size_t position = size - tp_cursor_left(&c);
        if (position >= next_checkpoint) {
            TP_TRY_ALLOC(tp_vec_push(&table->checkpoints, (tp_line_checkpoint){row, position}));
            next_checkpoint = position + CHECKPOINT_SPACING;
        }
        row.discriminator = 0;
        if (effects)
            skim(effects, &c, next_checkpoint - position, &row);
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
    TP_TRY_ALLOC(tp_vec_reserve(&table->checkpoints, tp_cursor_left(&c) / CHECKPOINT_SPACING + 1));
    opcode_effect effects[256];
    bool skims = table->opcode_base > DW_LNS_fixed_advance_pc && tp_cursor_left(&c) > CHECKPOINT_SPACING;
    if (skims)
        describe_opcodes(table, effects);
    while (tp_cursor_left(&c))
        TP_TRY(index_sequence(table, skims ? effects : NULL, &c));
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
    tp_line_row found = checkpoints[passed].row, row = found;
    tp_cursor c = table->program;
    tp_cursor_skip(&c, checkpoints[passed].position);
    for (row.discriminator = 0; run_to_row(table, &c, &row, NULL) == ROW && row.address <= address;
         row.discriminator = 0)
        found = row;
    return found;
}
