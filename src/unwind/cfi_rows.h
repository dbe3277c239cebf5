// SPDX-License-Identifier: Apache-2.0
// cfi_rows.h - the rules of DWARF call frame information: where a function keeps its caller's registers.
#pragma once

#include "object/cfi.h"

// Only the integer registers matter for a call chain. Rules for higher columns are ignored.
#define TP_CFI_COLUMNS 32

typedef enum {
    TP_RULE_SAME,
    TP_RULE_UNDEFINED,
    TP_RULE_AT_OFFSET,     // saved at the frame address plus `offset`
    TP_RULE_OFFSET,        // is the frame address plus `offset`
    TP_RULE_REGISTER,      // is the register `source` plus `offset`
    TP_RULE_AT_EXPRESSION, // saved where `expression` says
    TP_RULE_EXPRESSION,    // is what `expression` says
} tp_rule_kind;

typedef struct {
    uint8_t kind; // a tp_rule_kind
    uint8_t source;
    uint8_t column;  // the register that it restores
    uint64_t offset; // two's complement
    tp_bytes expression;
} tp_cfi_rule;

// The rules in force at one instruction.
typedef struct {
    tp_cfi_rule frame_address; // the caller's stack pointer at the call
    tp_cfi_rule registers[TP_CFI_COLUMNS];
    uint8_t return_column;
    bool is_signal_frame; // its "caller" was interrupted, and made no call
} tp_cfi_row;

// False if no sound entry covers the file address.
bool tp_cfi_find_row(const tp_cfi *cfi, uint64_t address, tp_cfi_row *out);
