// SPDX-License-Identifier: Apache-2.0
// disasm.h - turns an object's code into instructions, whatever the host's CPU is. One thread uses a disassembler.
#pragma once

#include "base/arena.h"
#include "binaries/bundle.h"
#include "object/symbols.h"

typedef struct {
    uint64_t address; // first, as the key of a search
    uint32_t size;
    bool is_branch; // to `target`, which the text names
    uint64_t target;
    const char *text; // a tab follows the mnemonic; ".byte" for what does not decode
} tp_instruction;

typedef TP_VEC(tp_instruction) tp_instruction_vec;

typedef struct {
    bool intel_syntax;
    // The value of -tools: folders, each perhaps after "TOOL:". An entry for objdump or llvm-objdump asks for that
    // program; otherwise one is run only if LLVM's library is missing.
    const char *tools;
} tp_disasm_options;

// Code with the names of its functions. For excerpts from a bundle there is only the object's header, and no table.
typedef struct {
    const tp_object *object;
    const tp_symbols *symbols;     // the fullest table, perhaps a separate debug file's
    const tp_symbols *own_symbols; // the object's, which alone names PLT stubs; may be NULL
} tp_code;

// The symbol that holds an address, also in a Go program without a symbol table. Its name is NULL if there is none.
TP_MUST_USE tp_error *tp_code_find_symbol(const tp_context *context, const tp_code *code, uint64_t address,
                                          tp_symbol *out);

// Appends the marks that tell code from data, on the CPUs that have them.
TP_MUST_USE tp_error *tp_code_marks(const tp_code *code, tp_code_mark_vec *out);

// The symbol's bytes and marks, which it borrows, without targets and rows. False if the file has none of its bytes.
bool tp_code_excerpt(const tp_code *code, const tp_code_mark_vec *marks, const tp_symbol *symbol, tp_excerpt *out);

typedef struct tp_disassembler tp_disassembler;

// Borrows its arguments' contents. Without a way to decode, the error is TP_ERR_UNSUPPORTED and names the package.
TP_MUST_USE tp_error *tp_disassembler_new(const tp_context *context, const tp_code *code,
                                          const tp_disasm_options *options, tp_disassembler **out);
void tp_disassembler_free(tp_disassembler *disassembler); // accepts NULL

// Appends instructions that cover the symbol without a gap, as far as the file has its bytes. Texts live in `arena`.
// There is no way to start elsewhere: decoding from inside an instruction invents code.
TP_MUST_USE tp_error *tp_disassemble(tp_disassembler *disassembler, const tp_symbol *symbol, tp_arena *arena,
                                     tp_instruction_vec *out);
// Likewise for an excerpt from a bundle, which has all that is needed of its file.
TP_MUST_USE tp_error *tp_disassemble_bundled(tp_disassembler *disassembler, const tp_excerpt *excerpt, tp_arena *arena,
                                             tp_instruction_vec *out);
