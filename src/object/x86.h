// SPDX-License-Identifier: Apache-2.0
// x86.h - the length of an x86 instruction, and whether it is a call or a jump. It needs no disassembler.
#pragma once

#include "base/str.h"

enum { TP_X86_LONGEST_INSTRUCTION = 15 };

typedef enum {
    TP_X86_OTHER,
    TP_X86_CALL,
    TP_X86_JUMP,   // always taken
    TP_X86_BRANCH, // taken on a condition
    TP_X86_RETURN,
} tp_x86_kind;

typedef struct {
    uint8_t size;
    tp_x86_kind kind;
    bool is_direct;  // the instruction itself holds its target
    uint64_t target; // of a direct call, jump or branch
} tp_x86_instruction;

// Decodes the instruction that starts `code` and lies at `address`. It knows the legacy, REX, REX2, VEX, EVEX and XOP
// encodings. False if the instruction is cut short or has no valid form. An opcode that no CPU has yet may be accepted.
bool tp_x86_decode(tp_bytes code, uint64_t address, bool is_64_bit, tp_x86_instruction *out);
