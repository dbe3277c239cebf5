// SPDX-License-Identifier: Apache-2.0
// step.h - goes from a frame to its caller's.
#pragma once

#include "base/arena.h"
#include "unwind/frame.h"

// A row without the registers that stay as they are: small enough to keep for every address.
typedef struct {
    tp_cfi_rule frame_address;
    uint8_t return_column, rule_count;
    bool is_signal_frame;
    bool returns_by_register; // the return address is not saved yet, or not any more
    tp_cfi_rule rules[];
} tp_step;

// NULL without memory.
const tp_step *tp_step_from_row(tp_arena *arena, const tp_cfi_row *row);

// The rules at the first instruction of any function, which also hold throughout a stub that only jumps.
void tp_row_at_function_entry(const tp_cpu *cpu, tp_cfi_row *out);

// Both return false if there is no caller or it cannot be found. The frame is then of no more use.
// A step that succeeds moves up the stack or leaves an interrupted frame, so that every walk ends.
bool tp_step_by_rules(const tp_step *step, tp_frame_state *frame);
// A guess, for code without call frame information. The caller should check that the result is code.
bool tp_step_by_frame_pointer(tp_frame_state *frame);

typedef bool (*tp_code_test)(const void *shared, uint64_t address); // whether the process has code at the address

// On AArch64, the bits of a return address above the address space may hold a signature. A recording does not give the
// size of that space, so this takes the largest that holds the stack and puts the address after code.
uint64_t tp_strip_signature(const tp_frame_state *frame, uint64_t address, tp_code_test is_code, const void *shared);
