// SPDX-License-Identifier: Apache-2.0
// step.c - goes from a frame to its caller's.
#include "unwind/step.h"

static const tp_cpu cpus[] = {
    {.machine = EM_X86_64,
     .word_size = 8,
     .stack_pointer = 7,
     .frame_pointer = 6,
     .link_register = TP_NO_COLUMN,
     .program_counter = 16,
     .code_mask = UINT64_MAX},
    {.machine = EM_386,
     .word_size = 4,
     .stack_pointer = 4,
     .frame_pointer = 5,
     .link_register = TP_NO_COLUMN,
     .program_counter = 8,
     .code_mask = UINT32_MAX},
    {.machine = EM_AARCH64,
     .word_size = 8,
     .stack_pointer = 31,
     .frame_pointer = 29,
     .link_register = 30,
     .program_counter = TP_NO_COLUMN,
     .code_mask = UINT64_MAX >> 12},
    // The lowest bit of an address marks Thumb code.
    {.machine = EM_ARM,
     .word_size = 4,
     .stack_pointer = 13,
     .frame_pointer = TP_NO_COLUMN,
     .link_register = 14,
     .program_counter = 15,
     .code_mask = UINT32_MAX - 1},
    {.machine = EM_RISCV,
     .word_size = 8,
     .stack_pointer = 2,
     .frame_pointer = TP_NO_COLUMN,
     .link_register = 1,
     .program_counter = TP_NO_COLUMN,
     .code_mask = UINT64_MAX},
};

const tp_cpu *tp_cpu_find(uint16_t machine)
{
    for (size_t i = 0; i < TP_COUNT_OF(cpus); i++)
        if (cpus[i].machine == machine)
            return &cpus[i];
    return NULL;
}

const tp_step *tp_step_from_row(tp_arena *arena, const tp_cfi_row *row)
{
    size_t count = 0;
    for (size_t i = 0; i < TP_CFI_COLUMNS; i++)
        count += row->registers[i].kind != TP_RULE_SAME;
    tp_step *step = tp_arena_alloc(arena, 1, sizeof *step + count * sizeof *step->rules);
    if (!step)
        return NULL;
    step->frame_address = row->frame_address;
    step->return_column = row->return_column;
    step->is_signal_frame = row->is_signal_frame;
    step->returns_by_register = row->registers[row->return_column].kind == TP_RULE_SAME;
    for (size_t i = 0; i < TP_CFI_COLUMNS; i++)
        if (row->registers[i].kind != TP_RULE_SAME)
            step->rules[step->rule_count++] = row->registers[i];
    return step;
}

void tp_row_at_function_entry(const tp_cpu *cpu, tp_cfi_row *out)
{
    *out = (tp_cfi_row){
        .frame_address = {TP_RULE_REGISTER, .source = cpu->stack_pointer},
        .return_column = cpu->link_register,
    };
    if (cpu->link_register == TP_NO_COLUMN) {
        out->frame_address.offset = cpu->word_size;
        out->return_column = cpu->program_counter;
        out->registers[cpu->program_counter] = (tp_cfi_rule){
            .kind = TP_RULE_AT_OFFSET, .column = cpu->program_counter, .offset = -(uint64_t)cpu->word_size};
    }
}

static bool load_saved(const tp_frame_state *frame, const tp_cfi_rule *rule, uint64_t address, uint64_t *value)
{
    // GCC's epilogues go on naming the slot of a register that was popped. The copy starts above that slot.
    if (frame->interrupted && tp_frame_wrap(frame, address) < frame->stack_address &&
        rule->column != frame->cpu->program_counter)
        return tp_frame_get(frame, rule->column, value);
    return tp_frame_load(frame, address, frame->cpu->word_size, value);
}

// `frame_address` is NULL for the rule that finds it.
static inline bool apply(const tp_frame_state *frame, const tp_cfi_rule *rule, const uint64_t *frame_address,
                         uint64_t *value)
{
    switch (rule->kind) {
    case TP_RULE_AT_OFFSET:
        return frame_address && load_saved(frame, rule, *frame_address + rule->offset, value);
    case TP_RULE_OFFSET:
        *value = frame_address ? tp_frame_wrap(frame, *frame_address + rule->offset) : 0;
        return frame_address;
    case TP_RULE_REGISTER:
        if (!tp_frame_get(frame, rule->source, value))
            return false;
        *value = tp_frame_wrap(frame, *value + rule->offset);
        return true;
    case TP_RULE_AT_EXPRESSION:
        return tp_frame_evaluate(frame, rule->expression, frame_address, value) &&
               load_saved(frame, rule, *value, value);
    case TP_RULE_EXPRESSION:
        return tp_frame_evaluate(frame, rule->expression, frame_address, value);
    default:
        return false;
    }
}

static bool return_to(tp_frame_state *frame, uint64_t address, bool interrupted)
{
    frame->pc = address & frame->cpu->code_mask;
    frame->interrupted = interrupted;
    tp_frame_set(frame, frame->cpu->program_counter, frame->pc);
    return frame->pc != 0;
}

bool tp_step_by_rules(const tp_step *step, tp_frame_state *frame)
{
    const tp_cpu *cpu = frame->cpu;
    uint64_t frame_address, values[TP_CFI_COLUMNS];
    if (!apply(frame, &step->frame_address, NULL, &frame_address))
        return false;
    frame->is_past_copy = frame_address - frame->stack_address > frame->stack.size;
    // A call overwrites the link register, and may leave the stack pointer alone only if it has one.
    uint64_t stack_pointer = frame->registers[cpu->stack_pointer];
    bool may_stay = frame->interrupted && !step->is_signal_frame;
    if ((step->returns_by_register && (!frame->interrupted || cpu->link_register == TP_NO_COLUMN)) ||
        (!may_stay && (frame_address <= stack_pointer || stack_pointer - frame->stack_address > frame->stack.size)))
        return false;

    // Every rule sees the registers as they were.
    uint32_t found = 0;
    for (unsigned i = 0; i < step->rule_count; i++)
        found |= (uint32_t)apply(frame, &step->rules[i], &frame_address, &values[i]) << i;
    tp_frame_set(frame, cpu->stack_pointer, frame_address);
    for (unsigned i = 0; i < step->rule_count; i++) {
        if (found >> i & 1)
            tp_frame_set(frame, step->rules[i].column, values[i]);
        else if (step->rules[i].column != cpu->stack_pointer)
            frame->known &= ~(1U << step->rules[i].column);
    }

    // A stack pointer that never falls is what ends every walk.
    uint64_t address, callers = frame->registers[cpu->stack_pointer];
    return (callers > stack_pointer || (may_stay && callers == stack_pointer)) &&
           tp_frame_get(frame, step->return_column, &address) && return_to(frame, address, step->is_signal_frame);
}

bool tp_step_by_frame_pointer(tp_frame_state *frame)
{
    const tp_cpu *cpu = frame->cpu;
    uint64_t record, saved, address;
    if (!tp_frame_get(frame, cpu->frame_pointer, &record) || record < frame->registers[cpu->stack_pointer] ||
        record % cpu->word_size || !tp_frame_load(frame, record, cpu->word_size, &saved) ||
        !tp_frame_load(frame, record + cpu->word_size, cpu->word_size, &address))
        return false;
    frame->known = 0;
    tp_frame_set(frame, cpu->frame_pointer, saved);
    tp_frame_set(frame, cpu->stack_pointer, record + 2U * cpu->word_size);
    // With a link register the record may lie anywhere in its frame, so that this is only a lower bound.
    if (cpu->link_register != TP_NO_COLUMN)
        frame->known &= ~(1U << cpu->stack_pointer);
    return return_to(frame, address, false);
}

uint64_t tp_strip_signature(const tp_frame_state *frame, uint64_t address, tp_code_test is_code, const void *shared)
{
    static const uint8_t address_bits[] = {52, 48, 47, 42, 39, 36}; // all that Linux can be built for
    address &= frame->cpu->code_mask;
    if (frame->cpu->machine != EM_AARCH64)
        return address;
    for (size_t i = 0; i < TP_COUNT_OF(address_bits) && !(frame->stack_address >> address_bits[i]); i++) {
        uint64_t stripped = address & ~(UINT64_MAX << address_bits[i]);
        if (is_code(shared, stripped - 1))
            return stripped;
    }
    return address & UINT64_MAX >> 16;
}
