// SPDX-License-Identifier: Apache-2.0
// lines.h - line tables. A program is run once, keeping only a checkpoint now and then; a lookup runs on from one.
#pragma once

#include "object/dwarf/unit.h"

typedef struct {
    const char *name;
    uint64_t folder;
    const uint8_t *md5; // or NULL
    const char *text;   // or NULL
} tp_line_file;

typedef struct {
    uint64_t address;
    uint32_t file, line, column, discriminator;
} tp_line_row;

typedef struct {
    tp_line_row row;
    uint32_t position; // in the program, just after the row
} tp_line_checkpoint;

// The rows of one run of addresses. Its first row is its first checkpoint.
typedef struct {
    uint64_t end, start;
    uint32_t first_checkpoint, checkpoint_count;
} tp_line_sequence;

typedef struct tp_line_skimmer tp_line_skimmer;

typedef struct tp_line_table {
    tp_dwarf_once built;
    bool damaged; // it is then empty
    const tp_dwarf *dwarf;
    tp_dwarf_encoding encoding;
    TP_VEC(tp_line_file) folders, files; // by the program's own numbers: before DWARF 5, item 0 has a NULL name

    tp_cursor program;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    const uint8_t *operand_counts;  // of opcodes 1 to opcode_base - 1
    const tp_line_skimmer *skimmer; // or NULL

    TP_VEC(tp_line_checkpoint) checkpoints;
    TP_VEC(tp_line_sequence) sequences; // sorted; without discarded ones
} tp_line_table;

// The table at an offset, which units may share.
TP_MUST_USE tp_error *tp_line_table_at(tp_dwarf_file *file, uint64_t offset, const tp_line_table **out);
void tp_line_table_release(void *record); // of the cache

// For a walk over all tables, from an offset of 0. It advances the offset, and gives NULL at the end.
TP_MUST_USE tp_error *tp_line_table_next(tp_dwarf_file *file, uint64_t *offset, const tp_line_table **out);

// Fills in the table up to its program. Damage is returned as an error.
TP_MUST_USE tp_error *tp_line_table_read_header(const tp_dwarf_file *file, uint64_t offset, tp_line_table *table);

// Adds a file that the program itself defines, as those of `perf inject --jit` do. Damage is returned as an error.
TP_MUST_USE tp_error *tp_line_table_define_file(tp_line_table *table, tp_cursor operands);

// For a table that has just been indexed. It changes only one that `perf inject --jit` wrote for V8.
void tp_line_table_undo_v8_shift(tp_line_table *table);

// The sequences that hold the address: several if functions were folded. Returns their count.
size_t tp_line_table_sequences(const tp_line_table *table, uint64_t address, const tp_line_sequence **first);
tp_line_row tp_line_table_row(const tp_line_table *table, const tp_line_sequence *sequence, uint64_t address);

static inline const tp_line_row *tp_line_table_opening(const tp_line_table *table, const tp_line_sequence *sequence)
{
    return &table->checkpoints.items[sequence->first_checkpoint].row;
}

// Sets unit->lines, which stays NULL if it has none.
TP_MUST_USE tp_error *tp_dwarf_unit_find_lines(tp_dwarf_unit *unit);

// The full path of a file of the unit's line table, or "".
TP_MUST_USE tp_error *tp_dwarf_unit_path(tp_dwarf_unit *unit, uint64_t file, const char **out);
