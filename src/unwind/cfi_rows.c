// SPDX-License-Identifier: Apache-2.0
// cfi_rows.c - runs an entry's instructions up to an address, which gives the rules in force there.
#include "unwind/cfi_rows.h"

#include "base/compare.h"

// DW_CFA_*. The last three keep an operand in their low six bits.
enum {
    CFA_NOP = 0x00,
    CFA_SET_LOC,
    CFA_ADVANCE_LOC1,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_VAL_OFFSET,
    CFA_VAL_OFFSET_SF,
    CFA_VAL_EXPRESSION,
    CFA_AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c,
    CFA_AARCH64_NEGATE_RA_STATE,
    CFA_GNU_ARGS_SIZE,
    CFA_GNU_NEGATIVE_OFFSET_EXTENDED,
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND_MASK = 0x3f,
};

enum { MAX_REMEMBERED = 8 }; // compilers nest one deep

typedef struct {
    const tp_cfi *cfi;
    const tp_cfi_entry *entry;
    uint64_t address;
    tp_cfi_row *row;
    tp_cfi_row initial, remembered[MAX_REMEMBERED];
    size_t remembered_count;
} program;

static uint8_t read_source(tp_cursor *c)
{
    uint64_t column = tp_cursor_varint(c);
    return (uint8_t)TP_MIN(column, TP_CFI_COLUMNS);
}

static uint64_t read_factored(const program *p, tp_cursor *c, bool is_signed)
{
    return (is_signed ? (uint64_t)tp_cursor_sleb(c) : tp_cursor_varint(c)) * p->entry->data_alignment;
}

static tp_cfi_rule read_expression(tp_cursor *c, tp_rule_kind kind)
{
    tp_cursor block = tp_cursor_take(c, tp_cursor_varint(c));
    return (tp_cfi_rule){.kind = kind, .expression = tp_cursor_rest(&block)};
}

static tp_cfi_rule read_rule(const program *p, tp_cursor *c, uint8_t opcode, uint64_t column)
{
    switch (opcode) {
    case CFA_OFFSET:
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        return (tp_cfi_rule){TP_RULE_AT_OFFSET, .offset = read_factored(p, c, opcode == CFA_OFFSET_EXTENDED_SF)};
    case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
        return (tp_cfi_rule){TP_RULE_AT_OFFSET, .offset = -read_factored(p, c, false)};
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        return (tp_cfi_rule){TP_RULE_OFFSET, .offset = read_factored(p, c, opcode == CFA_VAL_OFFSET_SF)};
    case CFA_RESTORE:
    case CFA_RESTORE_EXTENDED:
        return p->initial.registers[column % TP_CFI_COLUMNS];
    case CFA_SAME_VALUE:
        return (tp_cfi_rule){TP_RULE_SAME};
    case CFA_UNDEFINED:
        return (tp_cfi_rule){TP_RULE_UNDEFINED};
    case CFA_REGISTER:
        return (tp_cfi_rule){TP_RULE_REGISTER, .source = read_source(c)};
    case CFA_EXPRESSION:
        return read_expression(c, TP_RULE_AT_EXPRESSION);
    case CFA_VAL_EXPRESSION:
        return read_expression(c, TP_RULE_EXPRESSION);
    default:
        tp_cursor_fail(c);
        return (tp_cfi_rule){TP_RULE_UNDEFINED};
    }
}

static void set_rule(program *p, tp_cursor *c, uint8_t opcode, uint64_t column)
{
    tp_cfi_rule rule = read_rule(p, c, opcode, column);
    rule.column = (uint8_t)column;
    if (column < TP_CFI_COLUMNS)
        p->row->registers[column] = rule;
}

static void set_frame_address(program *p, tp_cursor *c, uint8_t opcode)
{
    tp_cfi_rule *rule = &p->row->frame_address;
    if (opcode == CFA_DEF_CFA || opcode == CFA_DEF_CFA_SF || opcode == CFA_DEF_CFA_REGISTER) {
        rule->kind = TP_RULE_REGISTER;
        rule->source = read_source(c);
    }
    if (opcode == CFA_DEF_CFA || opcode == CFA_DEF_CFA_OFFSET)
        rule->offset = tp_cursor_varint(c);
    if (opcode == CFA_DEF_CFA_SF || opcode == CFA_DEF_CFA_OFFSET_SF)
        rule->offset = read_factored(p, c, true);
    if (opcode == CFA_DEF_CFA_EXPRESSION) { // keeps the offset, which hand-written code expects to get back
        rule->kind = TP_RULE_EXPRESSION;
        rule->expression = read_expression(c, TP_RULE_EXPRESSION).expression;
    }
}

static void execute(program *p, tp_cursor *c)
{
    uint8_t byte = tp_cursor_u8(c), operand = byte & CFA_OPERAND_MASK;
    uint8_t opcode = byte > CFA_OPERAND_MASK ? byte - operand : byte;
    switch (opcode) {
    case CFA_ADVANCE_LOC:
        p->address += operand * p->entry->code_alignment;
        break;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        p->address += tp_cursor_uint(c, 1U << (opcode - CFA_ADVANCE_LOC1)) * p->entry->code_alignment;
        break;
    case CFA_SET_LOC:
        p->address = tp_cfi_read_address(p->cfi, p->entry, c);
        break;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
    case CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_OFFSET_SF:
    case CFA_DEF_CFA_EXPRESSION:
        set_frame_address(p, c, opcode);
        break;
    case CFA_REMEMBER_STATE:
        if (p->remembered_count < MAX_REMEMBERED)
            p->remembered[p->remembered_count++] = *p->row;
        else
            tp_cursor_fail(c);
        break;
    case CFA_RESTORE_STATE:
        if (p->remembered_count)
            *p->row = p->remembered[--p->remembered_count];
        else
            tp_cursor_fail(c);
        break;
    case CFA_GNU_ARGS_SIZE:
        tp_cursor_varint(c);
        break;
    case CFA_NOP:
    case CFA_AARCH64_NEGATE_RA_STATE: // a return address always has its signature masked off
    case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
        break;
    case CFA_OFFSET:
    case CFA_RESTORE:
        set_rule(p, c, opcode, operand);
        break;
    default:
        set_rule(p, c, opcode, tp_cursor_varint(c));
    }
}

static bool run_up_to(program *p, tp_cursor instructions, uint64_t address)
{
    while (tp_cursor_left(&instructions) && p->address <= address)
        execute(p, &instructions);
    return !instructions.failed;
}

bool tp_cfi_find_row(const tp_cfi *cfi, uint64_t address, tp_cfi_row *out)
{
    tp_cfi_entry entry;
    if (!tp_cfi_find_entry(cfi, address, &entry) || entry.return_column >= TP_CFI_COLUMNS)
        return false;
    *out = (tp_cfi_row){.frame_address.kind = TP_RULE_UNDEFINED,
                        .return_column = entry.return_column,
                        .is_signal_frame = entry.is_signal_frame};

    program p; // `remembered` is large, and is written before it is read
    p.cfi = cfi;
    p.entry = &entry;
    p.address = entry.start;
    p.row = out;
    p.initial = *out;
    p.remembered_count = 0;
    if (!run_up_to(&p, entry.initial_instructions, address))
        return false;
    p.initial = *out;
    return run_up_to(&p, entry.instructions, address);
}
