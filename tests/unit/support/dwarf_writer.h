// SPDX-License-Identifier: Apache-2.0
// dwarf_writer.h - synthesizes DWARF for tests. Zeroed members take the usual values:
//     test_dwarf d = {.version = 5};
//     test_dwarf_begin_unit(&d, {DW_AT_low_pc, DW_FORM_addr, 0x1000}, {DW_AT_high_pc, DW_FORM_data4, 0x20});
//     test_dwarf_leaf(&d, DW_TAG_subprogram, {DW_AT_name, DW_FORM_string, .text = "main"}, ...);
//     test_dwarf_end_unit(&d);
//     TP_AUTO_OBJECT *object = test_dwarf_open(&d);
#pragma once

#include <dwarf.h>

#include "support/elf_writer.h"

#define TEST_TEXT_START 0x1000
#define TEST_TEXT_SIZE 0x100000

typedef struct {
    test_elf elf; // its first section is .text
    unsigned version;
    bool wide;            // DWARF64
    unsigned code_stride; // between abbreviation codes; 1 if 0
    tp_buffer info, abbrev, str, line, ranges, aranges;

    size_t unit_start;
    unsigned last_code, depth;
    size_t sibling_fields[2048]; // for each open entry, where its DW_AT_sibling is, or 0
} test_dwarf;

// References are given as offsets in the section, and DW_AT_sibling is filled in. DW_FORM_indirect holds a ULEB128.
// A text with DW_FORM_strp goes to .debug_str. DW_FORM_sec_offset becomes a constant before DWARF 4.
typedef struct {
    unsigned name, form;
    uint64_t value;
    const char *text;
} test_attribute;

uint64_t test_dwarf_entry(test_dwarf *d, unsigned tag, bool has_children, const test_attribute *attributes);
uint64_t test_dwarf_unit(test_dwarf *d, const test_attribute *attributes);

// Each returns the offset of what it began.
#define test_dwarf_begin_unit(d, ...) test_dwarf_unit(d, (test_attribute[]){__VA_ARGS__, {0}})
#define test_dwarf_begin(d, tag, ...) test_dwarf_entry(d, tag, true, (test_attribute[]){__VA_ARGS__, {0}})
#define test_dwarf_leaf(d, tag, ...) test_dwarf_entry(d, tag, false, (test_attribute[]){__VA_ARGS__, {0}})
void test_dwarf_end(test_dwarf *d);
void test_dwarf_end_unit(test_dwarf *d);

// Pairs of a start and an end. Returns the list's offset.
uint64_t test_dwarf_ranges(test_dwarf *d, const uint64_t *pairs, size_t pair_count);
void test_dwarf_aranges(test_dwarf *d, uint64_t unit, uint64_t start, uint64_t end);

#define TEST_LINE_BASE (-5)
#define TEST_LINE_RANGE 14
#define TEST_OPCODE_BASE 13

// A table whose file 1 is main.c in the unit's folder, 2 is lib/inline.h and 3 is /usr/include/stdio.h.
// It empties the program, and returns the table's offset.
uint64_t test_dwarf_lines(test_dwarf *d, tp_buffer *program);
void test_line_set_address(test_dwarf *d, tp_buffer *program, uint64_t address);
// A sequence of one row.
void test_line_sequence(test_dwarf *d, tp_buffer *program, uint64_t start, uint64_t end, unsigned file, unsigned line);

void test_put_uleb(tp_buffer *out, uint64_t value);
void test_put_sleb(tp_buffer *out, int64_t value);

void test_dwarf_add_sections(const test_dwarf *d, test_elf *elf);
// With a .text section that has no bytes. Can be called again, after the sections have been changed.
tp_object *test_dwarf_open(const test_dwarf *d);
void test_dwarf_free(test_dwarf *d);
