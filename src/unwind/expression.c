// SPDX-License-Identifier: Apache-2.0
// expression.c - the DWARF expressions that call frame information may hold.
#include "base/sort.h"
#include "unwind/frame.h"

// DW_OP_*
enum {
    OP_DEREF = 0x06,
    OP_CONST1U = 0x08, // then signed and unsigned constants of 1, 2, 4 and 8 bytes in turn
    OP_CONST8S = 0x0f,
    OP_CONSTU,
    OP_CONSTS,
    OP_DUP,
    OP_DROP,
    OP_OVER,
    OP_PICK,
    OP_SWAP,
    OP_ROT,
    OP_ABS = 0x19,
    OP_AND,
    OP_DIV,
    OP_MINUS,
    OP_MOD,
    OP_MUL,
    OP_NEG,
    OP_NOT,
    OP_OR,
    OP_PLUS,
    OP_PLUS_UCONST,
    OP_SHL,
    OP_SHR,
    OP_SHRA,
    OP_XOR,
    OP_BRA,
    OP_EQ,
    OP_GE,
    OP_GT,
    OP_LE,
    OP_LT,
    OP_NE,
    OP_SKIP,
    OP_LIT0,
    OP_LIT31 = 0x4f,
    OP_BREG0 = 0x70,
    OP_BREG31 = 0x8f,
    OP_BREGX = 0x92,
    OP_DEREF_SIZE = 0x94,
    OP_NOP = 0x96,
};

enum { MAX_DEPTH = 32, MAX_STEPS = 256 }; // an expression can loop

typedef struct {
    const tp_frame_state *frame;
    tp_bytes expression;
    tp_cursor code; // any fault fails it
    uint64_t stack[MAX_DEPTH];
    size_t depth;
} machine;

static void require(machine *m, bool condition)
{
    if (!condition)
        tp_cursor_fail(&m->code);
}

static void push(machine *m, uint64_t value)
{
    require(m, m->depth < MAX_DEPTH);
    if (m->depth < MAX_DEPTH)
        m->stack[m->depth++] = tp_frame_wrap(m->frame, value);
}

static uint64_t peek(machine *m, size_t below_top)
{
    require(m, below_top < m->depth);
    return below_top < m->depth ? m->stack[m->depth - 1 - below_top] : 0;
}

static uint64_t pop(machine *m)
{
    uint64_t value = peek(m, 0);
    m->depth -= m->depth > 0;
    return value;
}

static int64_t as_signed(const machine *m, uint64_t word)
{
    return (int64_t)tp_sign_extend(word, 8U * m->frame->cpu->word_size);
}

static uint64_t combine(machine *m, uint8_t opcode)
{
    uint64_t b = pop(m), a = pop(m);
    int64_t signed_a = as_signed(m, a), signed_b = as_signed(m, b);
    switch (opcode) {
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_PLUS:
        return a + b;
    case OP_MINUS:
        return a - b;
    case OP_MUL:
        return a * b;
    case OP_DIV:
        require(m, b != 0);
        return signed_b == 0 || signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
    case OP_MOD:
        require(m, b != 0);
        return b ? a % b : 0;
    case OP_SHL:
        return b < 64 ? a << b : 0;
    case OP_SHR:
        return b < 64 ? a >> b : 0;
    case OP_SHRA:
        return (uint64_t)(signed_a >> TP_MIN(b, 63));
    case OP_EQ:
        return a == b;
    case OP_NE:
        return a != b;
    case OP_GE:
        return signed_a >= signed_b;
    case OP_GT:
        return signed_a > signed_b;
    case OP_LE:
        return signed_a <= signed_b;
    case OP_LT:
        return signed_a < signed_b;
    default:
        require(m, false);
        return 0;
    }
}

static uint64_t register_plus_offset(machine *m, uint64_t column)
{
    uint64_t value = 0;
    require(m, tp_frame_get(m->frame, column, &value));
    return value + (uint64_t)tp_cursor_sleb(&m->code);
}

static uint64_t load(machine *m, unsigned size)
{
    uint64_t value;
    require(m, tp_frame_load(m->frame, pop(m), size, &value));
    return value;
}

// The value that an operation leaves on the stack.
static uint64_t compute(machine *m, uint8_t opcode)
{
    if (opcode >= OP_LIT0 && opcode <= OP_LIT31)
        return opcode - OP_LIT0;
    if (opcode >= OP_BREG0 && opcode <= OP_BREG31)
        return register_plus_offset(m, opcode - OP_BREG0);
    if (opcode >= OP_CONST1U && opcode <= OP_CONST8S) {
        unsigned size = 1U << (opcode - OP_CONST1U) / 2;
        uint64_t value = tp_cursor_uint(&m->code, size);
        return opcode & 1 ? tp_sign_extend(value, 8 * size) : value;
    }
    switch (opcode) {
    case OP_BREGX:
        return register_plus_offset(m, tp_cursor_varint(&m->code));
    case OP_CONSTU:
        return tp_cursor_varint(&m->code);
    case OP_CONSTS:
        return (uint64_t)tp_cursor_sleb(&m->code);
    case OP_DEREF:
        return load(m, m->frame->cpu->word_size);
    case OP_DEREF_SIZE:
        return load(m, tp_cursor_u8(&m->code));
    case OP_DUP:
        return peek(m, 0);
    case OP_OVER:
        return peek(m, 1);
    case OP_PICK:
        return peek(m, tp_cursor_u8(&m->code));
    case OP_ABS:
        return as_signed(m, peek(m, 0)) < 0 ? -pop(m) : pop(m);
    case OP_NEG:
        return -pop(m);
    case OP_NOT:
        return ~pop(m);
    case OP_PLUS_UCONST: {
        uint64_t addend = tp_cursor_varint(&m->code);
        return pop(m) + addend;
    }
    default:
        return combine(m, opcode);
    }
}

// Moves the top value below the `count` - 1 under it.
static void rotate(machine *m, size_t count)
{
    require(m, m->depth >= count);
    if (m->depth < count)
        return;
    uint64_t *values = m->stack + m->depth - count, top = values[count - 1];
    memmove(values + 1, values, (count - 1) * sizeof *values);
    values[0] = top;
}

static void jump_if(machine *m, bool taken)
{
    int16_t distance = (int16_t)tp_cursor_u16(&m->code);
    if (taken && !m->code.failed)
        m->code =
            tp_cursor_at(m->expression, (uint64_t)(m->code.pos - m->expression.data + distance), m->code.big_endian);
}

bool tp_frame_evaluate(const tp_frame_state *frame, tp_bytes expression, const uint64_t *initial, uint64_t *result)
{
    machine m = {.frame = frame, .expression = expression, .code = tp_cursor_of(expression, frame->big_endian)};
    if (initial)
        push(&m, *initial);
    for (unsigned steps = 0; tp_cursor_left(&m.code); steps++) {
        uint8_t opcode = tp_cursor_u8(&m.code);
        if (opcode == OP_SKIP || opcode == OP_BRA)
            jump_if(&m, opcode == OP_SKIP || pop(&m));
        else if (opcode == OP_SWAP || opcode == OP_ROT)
            rotate(&m, opcode == OP_SWAP ? 2 : 3);
        else if (opcode == OP_DROP)
            pop(&m);
        else if (opcode != OP_NOP)
            push(&m, compute(&m, opcode));
        require(&m, steps < MAX_STEPS);
    }
    *result = pop(&m);
    return !m.code.failed;
}
