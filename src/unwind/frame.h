// SPDX-License-Identifier: Apache-2.0
// frame.h - what is known of a stopped thread: its CPU, its registers in one frame, and a copy of its stack.
#pragma once

#include "unwind/cfi_rows.h"

#define TP_NO_COLUMN UINT8_MAX

// Registers go by their DWARF numbers.
typedef struct {
    uint16_t machine; // EM_*
    uint8_t word_size;
    uint8_t stack_pointer;
    uint8_t frame_pointer;   // points at the saved frame pointer, which the return address follows; or TP_NO_COLUMN
    uint8_t link_register;   // or TP_NO_COLUMN, where a call pushes the return address
    uint8_t program_counter; // or TP_NO_COLUMN
    uint64_t code_mask;      // the bits of a return address that can be an address: see tp_strip_signature
} tp_cpu;

// NULL for a CPU whose stacks cannot be unwound.
const tp_cpu *tp_cpu_find(uint16_t machine);

typedef struct {
    const tp_cpu *cpu;
    tp_bytes stack;
    uint64_t stack_address;
    bool big_endian;

    uint64_t pc;
    bool interrupted;  // `pc` was about to run, and is no return address
    bool is_past_copy; // the frame reaches beyond the copy of the stack, as the last step found
    uint32_t known;    // a bit for each register
    uint64_t registers[TP_CFI_COLUMNS];
} tp_frame_state;

static inline bool tp_frame_get(const tp_frame_state *frame, uint64_t column, uint64_t *value)
{
    if (column >= TP_CFI_COLUMNS || !(frame->known >> column & 1))
        return false;
    *value = frame->registers[column];
    return true;
}

static inline void tp_frame_set(tp_frame_state *frame, unsigned column, uint64_t value)
{
    if (column < TP_CFI_COLUMNS) {
        frame->registers[column] = value;
        frame->known |= 1U << column;
    }
}

// Arithmetic wraps at the CPU's word size.
static inline uint64_t tp_frame_wrap(const tp_frame_state *frame, uint64_t value)
{
    return frame->cpu->word_size == 4 ? (uint32_t)value : value;
}

// False outside the copy of the stack.
static inline bool tp_frame_load(const tp_frame_state *frame, uint64_t address, unsigned size, uint64_t *value)
{
    tp_cursor c = tp_cursor_at(frame->stack, tp_frame_wrap(frame, address) - frame->stack_address, frame->big_endian);
    *value = tp_cursor_uint(&c, size);
    return !c.failed;
}

// Runs a DWARF expression, with *initial on its stack unless that is NULL. False if it needs what is not known.
bool tp_frame_evaluate(const tp_frame_state *frame, tp_bytes expression, const uint64_t *initial, uint64_t *result);
