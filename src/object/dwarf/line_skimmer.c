// SPDX-License-Identifier: Apache-2.0
// line_skimmer.c - an automaton over the bytes of a line program.
//
// Opcodes come in no predictable order, and the place of each depends on the one before. So a state says what the next
// byte is, and that byte's effect on the registers is looked up. No branch depends on an opcode. With a loop over
// opcodes instead, naming 100,000 addresses takes 9 to 12% longer.
#include "object/dwarf/line_skimmer.h"

#include "base/compare.h"

// What the next byte is. The bytes of an operand have states in a row.
typedef enum {
    OPCODE_AFTER_ROW,
    OPCODE,
    COLUMN_BYTE,
    LINE_BYTE = COLUMN_BYTE + 2,
    FILE_BYTE = LINE_BYTE + 3,
    ADDRESS_BYTE = FILE_BYTE + 2,
    EXTENDED_SIZE = ADDRESS_BYTE + 2,
    EXTENDED_OPCODE,
    DISCRIMINATOR_BYTE,
    STATE_COUNT,
} state;

// The address counts from where skimming began, and so do the bytes read. A pair has its first in the low half.
typedef uint32_t registers __attribute__((vector_size(16)));
enum { ADDRESS, LINE, FILE_AND_BYTES_READ, COLUMN_AND_DISCRIMINATOR };
enum { HALF = 16, LOW_HALF = (1 << HALF) - 1 };

enum {
    FARTHEST = 1 << 29, // distance of one call; a rare opcode ends the call by adding more than that to the address
    STATE_BITS = 4,
    MOST_SKIMMERS = 8, // for a file; real ones need two or three
};

// While skimming, a state is held as a shift: its number times STATE_BITS.
typedef struct {
    _Alignas(16) uint64_t next_shifts; // each state's is found by shifting right by that state
    registers added[(1 << STATE_BITS) - 1];
} byte_effects;

struct tp_line_skimmer {
    byte_effects effects[UINT8_MAX + 1];
    registers kept[STATE_COUNT];
    uint32_t key;
    const struct tp_line_skimmer *older;
};

typedef struct {
    state next;
    registers added;
} step;

static const step rare = {.next = OPCODE, .added = {FARTHEST + 1}};

static step opcode_step(const tp_line_table *table, unsigned opcode)
{
    unsigned special = (opcode < table->opcode_base ? UINT8_MAX : opcode) - table->opcode_base;
    uint32_t address = special / table->line_range * table->instruction_size;
    uint32_t line = (uint32_t)table->line_base + special % table->line_range;
    if (opcode >= table->opcode_base)
        return (step){OPCODE_AFTER_ROW, {address, line}};
    switch (opcode) {
    case 0:
        return (step){.next = EXTENDED_SIZE};
    case DW_LNS_copy:
        return (step){.next = OPCODE_AFTER_ROW};
    case DW_LNS_advance_pc:
        return (step){.next = ADDRESS_BYTE};
    case DW_LNS_advance_line:
        return (step){.next = LINE_BYTE};
    case DW_LNS_set_file:
        return (step){.next = FILE_BYTE};
    case DW_LNS_set_column:
        return (step){.next = COLUMN_BYTE};
    case DW_LNS_const_add_pc:
        return (step){OPCODE, {address}};
    case DW_LNS_negate_stmt:
    case DW_LNS_set_basic_block:
    case DW_LNS_set_prologue_end:
    case DW_LNS_set_epilogue_begin:
        return (step){.next = OPCODE};
    default:
        return rare;
    }
}

// The operand's states are from `first` up to `end`.
static step operand_step(state at, state first, state end, unsigned byte, unsigned target, uint32_t scale)
{
    bool is_last = byte < 0x80;
    if (!is_last && at + 1 == end)
        return rare;
    uint32_t value = is_last && target == LINE ? (uint32_t)tp_sign_extend(byte, 7) : byte & 0x7f;
    step made = {.next = is_last ? OPCODE : at + 1};
    made.added[target] = (value << 7 * (at - first)) * scale;
    return made;
}

static step step_of(const tp_line_table *table, state at, unsigned byte)
{
    if (at <= OPCODE)
        return opcode_step(table, byte);
    if (at < LINE_BYTE)
        return operand_step(at, COLUMN_BYTE, LINE_BYTE, byte, COLUMN_AND_DISCRIMINATOR, 1);
    if (at < FILE_BYTE)
        return operand_step(at, LINE_BYTE, FILE_BYTE, byte, LINE, 1);
    if (at < ADDRESS_BYTE)
        return operand_step(at, FILE_BYTE, ADDRESS_BYTE, byte, FILE_AND_BYTES_READ, 1);
    if (at < EXTENDED_SIZE)
        return operand_step(at, ADDRESS_BYTE, EXTENDED_SIZE, byte, ADDRESS, table->instruction_size);
    if (at == EXTENDED_SIZE)
        return byte == 2 ? (step){.next = EXTENDED_OPCODE} : rare;
    if (at == EXTENDED_OPCODE)
        return byte == DW_LNE_set_discriminator ? (step){.next = DISCRIMINATOR_BYTE} : rare;
    return operand_step(at, DISCRIMINATOR_BYTE, STATE_COUNT, byte, COLUMN_AND_DISCRIMINATOR, 1 << HALF);
}

static void fill(tp_line_skimmer *skimmer, const tp_line_table *table)
{
    for (state at = 0; at < STATE_COUNT; at++) {
        skimmer->kept[at] = ~(registers){0};
        for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
            step made = step_of(table, at, byte);
            made.added[FILE_AND_BYTES_READ] += 1 << HALF;
            skimmer->effects[byte].added[at] = made.added;
            skimmer->effects[byte].next_shifts |= (uint64_t)made.next * STATE_BITS << at * STATE_BITS;
        }
    }
    skimmer->kept[FILE_BYTE][FILE_AND_BYTES_READ] = ~(uint32_t)LOW_HALF;
    skimmer->kept[COLUMN_BYTE][COLUMN_AND_DISCRIMINATOR] = ~(uint32_t)LOW_HALF;
    skimmer->kept[DISCRIMINATOR_BYTE][COLUMN_AND_DISCRIMINATOR] = LOW_HALF;
    skimmer->kept[OPCODE_AFTER_ROW][COLUMN_AND_DISCRIMINATOR] = LOW_HALF;
}

static bool has_usual_opcodes(const tp_line_table *table)
{
    static const uint8_t flags[] = {DW_LNS_set_basic_block, DW_LNS_set_prologue_end, DW_LNS_set_epilogue_begin};
    for (size_t i = 0; i < TP_COUNT_OF(flags); i++)
        if (flags[i] < table->opcode_base && table->operand_counts[flags[i] - 1])
            return false;
    return true;
}

static tp_error *find_or_add(tp_dwarf_file *file, tp_line_table *table)
{
    uint32_t key = (uint32_t)table->instruction_size << 24 | (uint32_t)(uint8_t)table->line_base << 16 |
                   (uint32_t)table->line_range << 8 | table->opcode_base;
    size_t count = 0;
    for (table->skimmer = file->skimmers; table->skimmer && table->skimmer->key != key; count++)
        table->skimmer = table->skimmer->older;
    if (table->skimmer || count == MOST_SKIMMERS)
        return NULL;
    tp_line_skimmer *skimmer = TP_NEW(&file->arena, tp_line_skimmer, 1);
    TP_TRY_ALLOC(skimmer);
    fill(skimmer, table);
    skimmer->key = key;
    skimmer->older = file->skimmers;
    table->skimmer = file->skimmers = skimmer;
    return NULL;
}

tp_error *tp_line_table_find_skimmer(tp_dwarf_file *file, tp_line_table *table)
{
    if (!has_usual_opcodes(table))
        return NULL;
    pthread_mutex_lock(&file->lock);
    tp_error *error = find_or_add(file, table);
    pthread_mutex_unlock(&file->lock);
    return error;
}

// The item of the state with this shift. Written with a division, it costs the loop below two instructions more.
static inline registers *item_for(const registers *by_state, size_t shift)
{
    return (registers *)((const char *)by_state + shift * (sizeof(registers) / STATE_BITS));
}

bool tp_line_skim(const tp_line_skimmer *skimmer, tp_cursor *c, uint16_t size, uint64_t distance, tp_line_row *row)
{
    if (!skimmer || (row->file | row->column) > LOW_HALF)
        return false;
    registers now = {0, row->line, row->file, row->column};
    registers entered[STATE_COUNT]; // the registers when each state was last entered
    entered[OPCODE_AFTER_ROW] = now;
    uint32_t farthest = (uint32_t)TP_MIN(distance, (uint64_t)FARTHEST);
    size_t shift = (size_t)OPCODE_AFTER_ROW * STATE_BITS;
#pragma GCC unroll 4
    for (const uint8_t *at = c->pos, *end = at + TP_MIN(tp_cursor_left(c), (size_t)size); at < end; at++) {
        const byte_effects *effects = &skimmer->effects[*at];
        now = (now & *item_for(skimmer->kept, shift)) + *item_for(effects->added, shift);
        if (now[ADDRESS] > farthest)
            break;
        shift = effects->next_shifts >> shift & (size_t)((1 << STATE_BITS) - 1) * STATE_BITS;
        *item_for(entered, shift) = now;
    }
    now = entered[OPCODE_AFTER_ROW];
    if (!(now[FILE_AND_BYTES_READ] >> HALF))
        return false;
    c->pos += now[FILE_AND_BYTES_READ] >> HALF;
    *row = (tp_line_row){
        .address = row->address + now[ADDRESS],
        .file = now[FILE_AND_BYTES_READ] & LOW_HALF,
        .line = now[LINE],
        .column = now[COLUMN_AND_DISCRIMINATOR] & LOW_HALF,
        .discriminator = now[COLUMN_AND_DISCRIMINATOR] >> HALF,
    };
    return true;
}
