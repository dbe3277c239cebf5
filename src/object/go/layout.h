// SPDX-License-Identifier: Apache-2.0
// layout.h - the inside of a Go table, shared by the code that finds it and the code that reads it.
#pragma once

#include "object/internal.h"

// The releases that changed the table's magic number.
typedef enum { TP_GO_1_2, TP_GO_1_16, TP_GO_1_18, TP_GO_1_20 } tp_go_version;

// Where a function keeps its inlined calls, and their form. Go changed these without changing the magic number.
typedef struct {
    uint8_t index_table; // among the function's pc tables
    uint8_t tree_slot;   // among its data
    enum { TP_GO_CALL_1_9, TP_GO_CALL_1_12, TP_GO_CALL_1_20 } call_form;
} tp_go_inlining;

typedef struct {
    uint64_t address, value;
} tp_go_pointer;

// On CPUs with short branches, a large program's code is split, and trampolines lie between the parts.
typedef struct {
    uint64_t address, offset, size;
} tp_go_text_part;

struct tp_go_table {
    const tp_object *object;
    uint64_t address;
    tp_go_version version;
    unsigned instruction_unit, word_size;

    // Parts of the table. Each runs to the end of its section.
    tp_bytes names, units, files, pc_tables, functions;
    tp_bytes directory; // pairs of a function's start and the offset of its record, then the end of the last
    uint32_t function_count;

    uint64_t text;          // what starts count from, since Go 1.18
    uint64_t function_data; // what data offsets count from, since Go 1.18
    TP_VEC(tp_go_text_part) text_parts;
    const tp_go_inlining *inlining; // NULL if inlined calls cannot be read
    TP_VEC(tp_go_pointer) pointers; // those that only relocations give, sorted
};

// Reads the header of a table at `address`. False if it is none.
bool tp_go_read_header(tp_go_table *table, uint64_t address, tp_bytes bytes);
// The start of a function as the directory has it: an address, or since Go 1.18 an offset.
uint64_t tp_go_function_start(const tp_go_table *table, uint32_t index);

typedef enum { TP_GO_NO_CALLS, TP_GO_SOUND_CALLS, TP_GO_UNSOUND_CALLS } tp_go_verdict;
// Reads the inlined calls of the first few functions that have any, as `inlining` and `function_data` direct.
tp_go_verdict tp_go_try_inlining(const tp_go_table *table);

// The pointer at an address, as it would be if the file were loaded where it was linked; or 0.
uint64_t tp_go_pointer_at(const tp_go_table *table, uint64_t address);
