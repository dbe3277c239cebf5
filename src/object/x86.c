// SPDX-License-Identifier: Apache-2.0
// x86.c - measures an x86 instruction: prefixes, an opcode in one of several maps, and the operands that it implies.
#include "object/x86.h"

#include "base/compare.h"
#include "base/cursor.h"

// What follows an opcode. The letters are those of the two tables below.
typedef enum {
    NOTHING = '.',
    INVALID = 'x',
    BYTE = 'b',
    WORD = 'w',
    WORD_AND_BYTE = 'e',
    SIZED = 'z',      // an immediate of the operand size, but of at most four bytes
    FULL_SIZED = 'v', // an immediate of the operand size
    ADDRESS = 'a',
    FAR_POINTER = 'f',
    NEAR_TARGET = 'j', // a distance of one byte
    WIDE_TARGET = 'J', // a distance of four bytes, or of two in 16-bit code
    MODRM = 'm',       // a ModRM byte, with the SIB byte and displacement that it asks for
    MODRM_BYTE = 'B',
    MODRM_SIZED = 'Z',
    MODRM_TEST_BYTE = 't', // an immediate follows only if the ModRM byte selects `test`
    MODRM_TEST_SIZED = 'T',
    REGISTERS = 'r', // a ModRM byte that names registers, whatever its mode says
    MODRM_TWO_BYTES = 'W',
    MODRM_FOUR_BYTES = 'D',
} operands;

// Prefixes and the escape 0F are consumed before this table is read.
static const char one_byte_map[] =
    // 0123456789abcdef
    "mmmmbz..mmmmbz.x" // 0
    "mmmmbz..mmmmbz.." // 1
    "mmmmbzx.mmmmbzx." // 2
    "mmmmbzx.mmmmbzx." // 3
    "................" // 4
    "................" // 5
    "..mmxxxxzZbB...." // 6
    "jjjjjjjjjjjjjjjj" // 7
    "BZBBmmmmmmmmmmmm" // 8
    "..........f....." // 9
    "aaaa....bz......" // a
    "bbbbbbbbvvvvvvvv" // b
    "BBw.mmBZe.w..b.." // c
    "mmmmbbx.mmmmmmmm" // d
    "jjjjbbbbJJfj...." // e
    "x.xx..tT......mm";

// The opcodes after 0F. Those after 0F 38 all take MODRM, and those after 0F 3A all take MODRM_BYTE.
static const char two_byte_map[] =
    // 0123456789abcdef
    "mmmmx.....x.xm.B" // 0
    "mmmmmmmmmmmmmmmm" // 1
    "rrrrrxrxmmmmmmmm" // 2
    "......x.xxxxxxxx" // 3
    "mmmmmmmmmmmmmmmm" // 4
    "mmmmmmmmmmmmmmmm" // 5
    "mmmmmmmmmmmmmmmm" // 6
    "BBBBmmm.mmxxmmmm" // 7
    "JJJJJJJJJJJJJJJJ" // 8
    "mmmmmmmmmmmmmmmm" // 9
    "...mBmmm...mBmmm" // a
    "mmmmmmmmmmBmmmmm" // b
    "mmBmBBBm........" // c
    "mmmmmmmmmmmmmmmm" // d
    "mmmmmmmmmmmmmmmm" // e
    "mmmmmmmmmmmmmmmm";

enum { MAP_ONE_BYTE, MAP_0F, MAP_0F38, MAP_0F3A, MAP_APX, MAP_5, MAP_6, MAP_7, MAP_XOP_8, MAP_XOP_9, MAP_XOP_A };

typedef struct {
    tp_cursor code;
    bool is_64_bit;
    bool has_operand_prefix, has_address_prefix, has_repne_prefix; // 66, 67 and F2
    bool is_wide;                                                  // REX.W
    uint8_t map, opcode;
    uint8_t extension; // the middle field of the ModRM byte, which selects among the members of a group
} decoder;

// Returns the first byte that is no prefix.
static uint8_t read_prefixes(decoder *d)
{
    for (;;) {
        uint8_t byte = tp_cursor_u8(&d->code);
        switch (byte) {
        case 0x66:
            d->has_operand_prefix = true;
            break;
        case 0x67:
            d->has_address_prefix = true;
            break;
        case 0xf2:
            d->has_repne_prefix = true;
            break;
        case 0x26: // the six segments
        case 0x2e:
        case 0x36:
        case 0x3e:
        case 0x64:
        case 0x65:
        case 0xf0: // lock
        case 0xf3: // rep
            break;
        default:
            if (!d->is_64_bit || (byte & 0xf0) != 0x40)
                return byte;
        }
        d->is_wide = (byte & 0xf8) == 0x48; // a REX prefix counts only if it comes last
    }
}

static bool is_only_in_32_bit_code(uint8_t opcode)
{
    static const uint8_t opcodes[] = {0x06, 0x07, 0x0e, 0x16, 0x17, 0x1e, 0x1f, 0x27, 0x2f,
                                      0x37, 0x3f, 0x60, 0x61, 0x82, 0x9a, 0xce, 0xd4, 0xea};
    return memchr(opcodes, opcode, sizeof opcodes);
}

static operands legacy_operands(const decoder *d)
{
    switch (d->map) {
    case MAP_ONE_BYTE:
        return d->is_64_bit && is_only_in_32_bit_code(d->opcode) ? INVALID : (operands)one_byte_map[d->opcode];
    case MAP_0F:
        if (d->opcode == 0x78 && (d->has_operand_prefix || d->has_repne_prefix)) // extrq and insertq
            return MODRM_TWO_BYTES;
        return (operands)two_byte_map[d->opcode];
    default:
        return d->map == MAP_0F38 ? MODRM : MODRM_BYTE;
    }
}

// APX gives new forms to the arithmetic of the one-byte map, under the same opcodes, and to a few others.
static operands apx_operands(uint8_t opcode)
{
    if (opcode == 0x24 || opcode == 0x2c) // shld and shrd
        return MODRM_BYTE;
    return tp_is_one_of(one_byte_map[opcode], "BZtT") ? (operands)one_byte_map[opcode] : MODRM;
}

// For an opcode after VEX, EVEX or XOP.
static operands extended_operands(const decoder *d)
{
    switch (d->map) {
    case MAP_0F:
        if (d->opcode == 0x77) // vzeroupper and vzeroall
            return NOTHING;
        return two_byte_map[d->opcode] == MODRM_BYTE ? MODRM_BYTE : MODRM;
    case MAP_0F38:
    case MAP_5:
    case MAP_6:
    case MAP_XOP_9:
        return MODRM;
    case MAP_0F3A:
    case MAP_XOP_8:
        return MODRM_BYTE;
    case MAP_APX:
        return apx_operands(d->opcode);
    case MAP_7:
    case MAP_XOP_A:
        return MODRM_FOUR_BYTES;
    default:
        return INVALID;
    }
}

// Reads the rest of a VEX, EVEX or XOP prefix and the opcode. False if `first` is an instruction of its own here.
static bool read_extended_opcode(decoder *d, uint8_t first)
{
    tp_cursor ahead = d->code;
    uint8_t second = tp_cursor_u8(&ahead);
    bool is_xop = first == 0x8f && (second & 0x1f) >= MAP_XOP_8;
    // In 32-bit code these three bytes are les, lds and bound, unless a ModRM byte that those forbid follows.
    bool is_vex = (first == 0xc4 || first == 0xc5 || first == 0x62) && (d->is_64_bit || second >= 0xc0);
    if (!is_xop && !is_vex)
        return false;
    d->code = ahead;
    d->map = first == 0xc5 ? MAP_0F : second & (first == 0x62 ? 0x07 : 0x1f);
    if (is_vex && d->map > MAP_7)
        tp_cursor_fail(&d->code);
    if (first != 0xc5) {
        uint8_t third = tp_cursor_u8(&d->code);
        d->is_wide = third & 0x80;
        d->has_operand_prefix = (third & 3) == 1;
    }
    tp_cursor_skip(&d->code, first == 0x62);
    d->opcode = tp_cursor_u8(&d->code);
    return true;
}

static void read_legacy_opcode(decoder *d, uint8_t first)
{
    d->opcode = first;
    if (d->is_64_bit && first == 0xd5) { // REX2
        uint8_t bits = tp_cursor_u8(&d->code);
        d->is_wide = bits & 0x08;
        d->map = bits & 0x80 ? MAP_0F : MAP_ONE_BYTE;
        d->opcode = tp_cursor_u8(&d->code);
    } else if (first == 0x0f) {
        d->opcode = tp_cursor_u8(&d->code);
        d->map = d->opcode == 0x38 ? MAP_0F38 : d->opcode == 0x3a ? MAP_0F3A : MAP_0F;
        if (d->map != MAP_0F)
            d->opcode = tp_cursor_u8(&d->code);
    }
}

static void read_modrm(decoder *d)
{
    uint8_t modrm = tp_cursor_u8(&d->code), mode = modrm >> 6, base = modrm & 7;
    d->extension = modrm >> 3 & 7;
    if (mode == 3)
        return;
    if (!d->is_64_bit && d->has_address_prefix) { // 16-bit addressing
        tp_cursor_skip(&d->code, mode == 0 && base == 6 ? 2 : mode);
        return;
    }
    if (base == 4)
        base = tp_cursor_u8(&d->code) & 7;
    tp_cursor_skip(&d->code, mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

// The size of what follows the opcode and the ModRM byte.
static unsigned immediate_size(const decoder *d, operands form)
{
    unsigned sized = d->has_operand_prefix && !d->is_wide ? 2 : 4;
    switch (form) {
    case BYTE:
    case NEAR_TARGET:
    case MODRM_BYTE:
    case REGISTERS:
        return 1;
    case WORD:
    case MODRM_TWO_BYTES:
        return 2;
    case WORD_AND_BYTE:
        return 3;
    case MODRM_FOUR_BYTES:
        return 4;
    case SIZED:
    case MODRM_SIZED:
        return sized;
    case FULL_SIZED:
        return d->is_wide ? 8 : sized;
    case WIDE_TARGET:
        return d->is_64_bit ? 4 : sized;
    case FAR_POINTER:
        return sized + 2;
    case ADDRESS:
        return (d->is_64_bit ? 8U : 4U) >> d->has_address_prefix;
    case MODRM_TEST_BYTE:
        return d->extension < 2 ? 1 : 0;
    case MODRM_TEST_SIZED:
        return d->extension < 2 ? sized : 0;
    default:
        return 0;
    }
}

static tp_x86_kind kind_of(const decoder *d, bool is_direct)
{
    switch (d->map == MAP_ONE_BYTE ? d->opcode : 0) {
    case 0x9a:
    case 0xe8:
        return TP_X86_CALL;
    case 0xe9:
    case 0xea:
    case 0xeb:
        return TP_X86_JUMP;
    case 0xc2:
    case 0xc3:
    case 0xca:
    case 0xcb:
        return TP_X86_RETURN;
    case 0xff:
        return d->extension / 2 == 1 ? TP_X86_CALL : d->extension / 2 == 2 ? TP_X86_JUMP : TP_X86_OTHER;
    default:
        return is_direct ? TP_X86_BRANCH : TP_X86_OTHER;
    }
}

bool tp_x86_decode(tp_bytes code, uint64_t address, bool is_64_bit, tp_x86_instruction *out)
{
    code.size = TP_MIN(code.size, TP_X86_LONGEST_INSTRUCTION);
    decoder d = {.code = tp_cursor_of(code, false), .is_64_bit = is_64_bit};
    uint8_t first = read_prefixes(&d);
    bool is_extended = read_extended_opcode(&d, first);
    if (!is_extended)
        read_legacy_opcode(&d, first);
    operands form = is_extended ? extended_operands(&d) : legacy_operands(&d);
    if (tp_is_one_of((char)form, "mBZtTWD"))
        read_modrm(&d);
    unsigned size = immediate_size(&d, form);
    tp_cursor immediate = tp_cursor_take(&d.code, size);
    if (form == INVALID || d.code.failed)
        return false;

    *out = (tp_x86_instruction){
        .size = (uint8_t)(code.size - tp_cursor_left(&d.code)),
        .is_direct = form == NEAR_TARGET || form == WIDE_TARGET,
    };
    out->kind = kind_of(&d, out->is_direct);
    if (out->is_direct) {
        uint64_t target = address + out->size + tp_sign_extend(tp_cursor_uint(&immediate, size), size * 8);
        out->target = is_64_bit ? target : (uint32_t)target;
    }
    return true;
}
