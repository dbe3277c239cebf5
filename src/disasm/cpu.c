// SPDX-License-Identifier: Apache-2.0
// cpu.c - what the disassembler must know of each CPU: its names, the sizes of instructions, and branch targets.
#include "base/cursor.h"
#include "base/sort.h"
#include "disasm/decoder.h"

static tp_disasm_cpu arm_cpu(const tp_object *object, bool thumb)
{
    bool big = object->big_endian && !(object->machine_flags & EF_ARM_BE8);
    const char *triple = big ? (thumb ? "thumbebv8a-linux-gnueabihf" : "armebv8a-linux-gnueabihf")
                             : (thumb ? "thumbv8a-linux-gnueabihf" : "armv8a-linux-gnueabihf");
    return (tp_disasm_cpu){
        .isa = thumb ? TP_ISA_THUMB : TP_ISA_ARM,
        .big_endian = big,
        .triple = triple,
        .gnu_prefix = "arm-linux-gnueabihf",
        .comment = "@",
    };
}

static tp_disasm_cpu powerpc_cpu(const tp_object *object)
{
    bool wide = object->machine == EM_PPC64, big = object->big_endian;
    const char *triple = wide ? (big ? "powerpc64-linux-gnu" : "powerpc64le-linux-gnu")
                              : (big ? "powerpc-linux-gnu" : "powerpcle-linux-gnu");
    return (tp_disasm_cpu){
        .isa = TP_ISA_POWERPC,
        .is_64_bit = wide,
        .big_endian = big,
        .triple = triple,
        .gnu_prefix = triple,
        .comment = "#",
    };
}

bool tp_cpu_of(const tp_object *object, bool thumb, tp_disasm_cpu *out)
{
    bool wide = object->word_size == 8;
    switch (object->machine) {
    case EM_X86_64:
        *out = (tp_disasm_cpu){
            .isa = TP_ISA_X86,
            .is_64_bit = true,
            .triple = "x86_64-linux-gnu",
            .gnu_prefix = "x86_64-linux-gnu",
            .comment = "#",
        };
        return true;
    case EM_386:
        *out = (tp_disasm_cpu){
            .isa = TP_ISA_X86,
            .triple = "i686-linux-gnu",
            .gnu_prefix = "i686-linux-gnu",
            .comment = "#",
        };
        return true;
    case EM_AARCH64:
        *out = (tp_disasm_cpu){
            .isa = TP_ISA_AARCH64,
            .is_64_bit = true,
            .triple = "aarch64-linux-gnu",
            .gnu_prefix = "aarch64-linux-gnu",
            .comment = "//",
        };
        return true;
    case EM_ARM:
        *out = arm_cpu(object, thumb);
        return true;
    case EM_RISCV:
        *out = (tp_disasm_cpu){
            .isa = TP_ISA_RISCV,
            .is_64_bit = wide,
            .triple = wide ? "riscv64-linux-gnu" : "riscv32-linux-gnu",
            .gnu_prefix = "riscv64-linux-gnu",
            .comment = "#",
        };
        return true;
    case EM_PPC:
    case EM_PPC64:
        *out = powerpc_cpu(object);
        return true;
    case EM_S390:
        *out = (tp_disasm_cpu){
            .isa = TP_ISA_S390,
            .is_64_bit = wide,
            .big_endian = true,
            .triple = "s390x-linux-gnu",
            .gnu_prefix = "s390x-linux-gnu",
            .comment = "#",
        };
        return true;
    default:
        return false;
    }
}

// LLVM complains on standard error of a name that it does not know, so each must be in every release that gets it.
void tp_cpu_llvm_names(const tp_disasm_cpu *cpu, unsigned release, const char **processor, const char **features)
{
    *processor = *features = "";
    switch (cpu->isa) {
    case TP_ISA_AARCH64:
        *features = release >= 15 ? "+all"
                                  : "+v9.3a,+aes,+sha2,+sha3,+sm4,+fullfp16,+fp16fml,+bf16,+i8mm,+f32mm,+f64mm,+mte,"
                                    "+rand,+spe,+tme,+ls64,+sve2-aes,+sve2-sha3,+sve2-sm4,+sve2-bitperm,+sme";
        break;
    case TP_ISA_ARM:
    case TP_ISA_THUMB:
        *features = "+v8.6a,+neon,+crc,+crypto,+dotprod,+fullfp16";
        break;
    case TP_ISA_RISCV:
        *features = release >= 19 ? "+m,+a,+f,+d,+c,+v,+zba,+zbb,+zbc,+zbs,+zfh,+zicond,+zcb,+zfa,+zicbom,+zicboz"
                                  : "+m,+a,+f,+d,+c,+v,+zba,+zbb,+zbc,+zbs,+zfh";
        break;
    case TP_ISA_POWERPC:
        *processor = "future";
        break;
    case TP_ISA_S390:
        *processor = release >= 20 ? "arch15" : "arch14";
        break;
    case TP_ISA_X86:
        break;
    }
}

uint32_t tp_cpu_skip_size(const tp_disasm_cpu *cpu, tp_bytes code)
{
    tp_cursor cursor = tp_cursor_of(code, cpu->big_endian);
    uint16_t first = tp_cursor_u16(&cursor);
    uint32_t size = 4;
    if (cpu->isa == TP_ISA_X86)
        size = 1;
    else if (cpu->isa == TP_ISA_THUMB)
        size = first >> 11 >= 0x1d ? 4 : 2;
    else if (cpu->isa == TP_ISA_RISCV)
        size = (first & 3) == 3 ? 4 : 2;
    else if (cpu->isa == TP_ISA_S390)
        size = first >> 14 == 0 ? 2 : first >> 14 == 3 ? 6 : 4;
    return (uint32_t)TP_MIN(size, code.size);
}

// `count` bits of the word from bit `from` on, moved to bit `to`.
static uint64_t field(uint32_t word, unsigned from, unsigned count, unsigned to)
{
    return (uint64_t)(word >> from & ((1U << count) - 1)) << to;
}

static void aim(tp_decoded *instruction, tp_target_kind kind, uint64_t distance, unsigned bits)
{
    instruction->target_kind = kind;
    instruction->target = instruction->address + tp_sign_extend(distance, bits);
}

static void find_aarch64_target(uint32_t word, tp_decoded *instruction)
{
    uint64_t adr_distance = field(word, 5, 19, 2) | field(word, 29, 2, 0);
    if ((word & 0x7c000000) == 0x14000000) { // b, bl
        aim(instruction, TP_TARGET_BRANCH, field(word, 0, 26, 2), 28);
    } else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) { // b.cond, cbz
        aim(instruction, TP_TARGET_BRANCH, field(word, 5, 19, 2), 21);
    } else if ((word & 0x7e000000) == 0x36000000) { // tbz
        aim(instruction, TP_TARGET_BRANCH, field(word, 5, 14, 2), 16);
    } else if ((word & 0x3b000000) == 0x18000000) { // ldr of a literal
        aim(instruction, TP_TARGET_OPERAND, field(word, 5, 19, 2), 21);
    } else if ((word & 0x9f000000) == 0x10000000) { // adr
        aim(instruction, TP_TARGET_OPERAND, adr_distance, 21);
    } else if ((word & 0x9f000000) == 0x90000000) { // adrp
        aim(instruction, TP_TARGET_OPERAND, adr_distance << 12, 33);
        instruction->target &= ~(uint64_t)0xfff;
    }
}

static void find_powerpc_target(uint32_t word, tp_decoded *instruction)
{
    bool is_absolute = word & 2;
    if (word >> 26 == 18 && !is_absolute) // b, bl
        aim(instruction, TP_TARGET_BRANCH, word & 0x3fffffc, 26);
    else if (word >> 26 == 16 && !is_absolute) // bc
        aim(instruction, TP_TARGET_BRANCH, word & 0xfffc, 16);
}

static void find_riscv_target(uint32_t before, uint32_t w, tp_decoded *instruction)
{
    uint32_t opcode = w & 0x7f;
    if (opcode == 0x6f) { // jal
        uint64_t distance = field(w, 31, 1, 20) | field(w, 21, 10, 1) | field(w, 20, 1, 11) | field(w, 12, 8, 12);
        aim(instruction, TP_TARGET_BRANCH, distance, 21);
    } else if (opcode == 0x63) { // beq and its kin
        uint64_t distance = field(w, 31, 1, 12) | field(w, 25, 6, 5) | field(w, 8, 4, 1) | field(w, 7, 1, 11);
        aim(instruction, TP_TARGET_BRANCH, distance, 13);
    } else if (opcode == 0x67 && (before & 0x7f) == 0x17 && field(before, 7, 5, 0) == field(w, 15, 5, 0)) {
        aim(instruction, TP_TARGET_INDIRECT, field(w, 20, 12, 0), 12); // auipc and jalr: a far call
        instruction->target += tp_sign_extend(before & 0xfffff000, 32) - 4;
    }
}

static void find_short_riscv_target(const tp_disasm_cpu *cpu, uint32_t w, tp_decoded *instruction)
{
    uint32_t operation = (w & 3) == 1 ? w >> 13 : 0;
    if (operation == 5 || (operation == 1 && !cpu->is_64_bit)) { // c.j, c.jal
        uint64_t high = field(w, 12, 1, 11) | field(w, 8, 1, 10) | field(w, 9, 2, 8) | field(w, 6, 1, 7);
        uint64_t low = field(w, 7, 1, 6) | field(w, 2, 1, 5) | field(w, 11, 1, 4) | field(w, 3, 3, 1);
        aim(instruction, TP_TARGET_BRANCH, high | low, 12);
    } else if (operation >= 6) { // c.beqz, c.bnez
        uint64_t high = field(w, 12, 1, 8) | field(w, 5, 2, 6) | field(w, 2, 1, 5);
        aim(instruction, TP_TARGET_BRANCH, high | field(w, 10, 2, 3) | field(w, 3, 2, 1), 9);
    }
}

// 0 unless there are two or four bytes.
static uint32_t word_of(const tp_disasm_cpu *cpu, tp_bytes code)
{
    tp_cursor cursor = tp_cursor_of(code, cpu->big_endian);
    return code.size == 4 ? tp_cursor_u32(&cursor) : code.size == 2 ? tp_cursor_u16(&cursor) : 0;
}

void tp_cpu_find_target(const tp_disasm_cpu *cpu, tp_bytes before, tp_bytes code, tp_decoded *instruction)
{
    uint32_t word = word_of(cpu, code);
    if (cpu->isa == TP_ISA_AARCH64)
        find_aarch64_target(word, instruction);
    else if (cpu->isa == TP_ISA_POWERPC)
        find_powerpc_target(word, instruction);
    else if (cpu->isa == TP_ISA_RISCV && code.size == 2)
        find_short_riscv_target(cpu, word, instruction);
    else if (cpu->isa == TP_ISA_RISCV)
        find_riscv_target(word_of(cpu, before), word, instruction);
}
