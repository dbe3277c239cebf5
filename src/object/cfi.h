// SPDX-License-Identifier: Apache-2.0
// cfi.h - the entries of DWARF call frame information, one for each function. unwind/cfi_rows.h runs their rules.
#pragma once

#include "base/cursor.h"
#include "base/vec.h"
#include "object/object.h"

typedef enum { TP_EH_FRAME, TP_DEBUG_FRAME } tp_cfi_kind;

typedef struct {
    uint64_t start;
    size_t offset;
} tp_cfi_index_entry;

// One section. It borrows from the object. A zeroed table is empty.
typedef struct {
    tp_cfi_kind kind;
    tp_bytes bytes;
    uint64_t address; // of `bytes`
    uint8_t word_size;
    bool big_endian;
    // The linker's sorted table in .eh_frame_hdr, or failing that our own.
    tp_bytes search_table;
    uint64_t search_base;
    TP_VEC(tp_cfi_index_entry) index;
} tp_cfi;

// A section that is missing or damaged gives a table with fewer entries, or none.
TP_MUST_USE tp_error *tp_cfi_open(const tp_context *context, const tp_object *object, tp_cfi_kind kind, tp_cfi *out);
// Indexes a table of which the caller has set all that precedes `search_table`.
TP_MUST_USE tp_error *tp_cfi_build_index(tp_cfi *cfi);
void tp_cfi_free(tp_cfi *cfi);

// A frame description entry, together with what it takes from its common entry.
typedef struct {
    uint64_t start, size;
    uint64_t code_alignment, data_alignment;
    uint8_t return_column, pointer_encoding, address_size;
    bool has_augmentation_data, is_signal_frame;
    tp_cursor initial_instructions, instructions;
} tp_cfi_entry;

// False if no sound entry covers the file address.
bool tp_cfi_find_entry(const tp_cfi *cfi, uint64_t address, tp_cfi_entry *out);
// The start of the first entry that starts above the address, or UINT64_MAX.
uint64_t tp_cfi_next_start(const tp_cfi *cfi, uint64_t address);

// Reads a code address of the entry from a cursor within the table.
uint64_t tp_cfi_read_address(const tp_cfi *cfi, const tp_cfi_entry *entry, tp_cursor *cursor);
