// SPDX-License-Identifier: Apache-2.0
// decoder.h - what the two decoders, LLVM's library and an objdump program, have in common. Private to this folder.
#pragma once

#include "disasm/disasm.h"

typedef enum { TP_ISA_X86, TP_ISA_AARCH64, TP_ISA_ARM, TP_ISA_THUMB, TP_ISA_RISCV, TP_ISA_POWERPC, TP_ISA_S390 } tp_isa;

typedef struct {
    tp_isa isa;
    bool is_64_bit, big_endian; // the byte order of instructions
    const char *triple;         // for LLVM
    const char *gnu_prefix;     // of a cross objdump
    const char *comment;        // what starts one in assembly
} tp_disasm_cpu;

// False for a CPU that is not supported.
bool tp_cpu_of(const tp_object *object, bool thumb, tp_disasm_cpu *out);
// The processor and the features that make a release of LLVM decode as much as it can.
void tp_cpu_llvm_names(const tp_disasm_cpu *cpu, unsigned release, const char **processor, const char **features);
// How many of the bytes, at least one, to pass over when they do not decode.
uint32_t tp_cpu_skip_size(const tp_disasm_cpu *cpu, tp_bytes code);

typedef enum {
    TP_TARGET_NONE,
    TP_TARGET_BRANCH,   // the last operand is where it jumps
    TP_TARGET_OPERAND,  // the last operand is the address of something else
    TP_TARGET_INDIRECT, // the operands add up to the address
} tp_target_kind;

typedef struct {
    uint64_t address;
    uint32_t size;
    tp_str text; // empty if the bytes do not decode
    tp_target_kind target_kind;
    uint64_t target;
} tp_decoded;

// Reads the target of a decoded instruction from its bits, on the CPUs for which LLVM's C interface does not tell.
// `before` is the instruction that precedes it, or empty.
void tp_cpu_find_target(const tp_disasm_cpu *cpu, tp_bytes before, tp_bytes code, tp_decoded *instruction);

// A stretch of one instruction set, and where its instructions go: in order, without a gap.
typedef struct {
    const tp_disasm_cpu *cpu;
    uint64_t address;
    tp_bytes bytes;
    bool intel_syntax;
    tp_error *(*take)(void *receiver, const tp_decoded *instruction);
    void *receiver;
} tp_decode_job;

typedef struct tp_llvm tp_llvm;

// TP_ERR_UNSUPPORTED if no release that is installed knows the CPU.
TP_MUST_USE tp_error *tp_llvm_new(const tp_disasm_cpu *cpu, tp_llvm **out);
void tp_llvm_free(tp_llvm *llvm);
TP_MUST_USE tp_error *tp_llvm_decode(const tp_context *context, tp_llvm *llvm, const tp_decode_job *job);

bool tp_objdump_is_asked_for(const char *tools);
// *program is NULL if there is none.
TP_MUST_USE tp_error *tp_objdump_find(const tp_disasm_cpu *cpu, const char *tools, tp_arena *arena,
                                      const char **program);
// With `is_bundled`, objdump gets the job's bytes on its standard input, and never the object's path.
TP_MUST_USE tp_error *tp_objdump_decode(const tp_context *context, const char *program, const tp_object *object,
                                        bool is_bundled, const tp_decode_job *job);

// Appends an ELF file for the object's CPU that has only this code.
void tp_put_code_as_elf(tp_buffer *out, const tp_object *object, uint64_t address, tp_bytes code);
