// SPDX-License-Identifier: Apache-2.0
// table.h - the inside of a symbol table, for the code that fills one.
#pragma once

#include <stdatomic.h>

#include "object/elf/elf.h"

// ELF's symbols are decoded from the file each time that they are needed, so that opening a table costs nothing.
typedef struct {
    const tp_object *object;
    tp_elf_symtab table;
    const tp_section *descriptors; // ppc64's .opd, if there is one
    tp_bytes descriptor_bytes;
} tp_elf_symbols;

// A symbol's index runs through `elf`, then through `listed`.
// Until a symbol is handed out, the `end` of one without a size is the farthest that it could reach.
struct tp_symbols {
    tp_symbol_rule rule;
    const char *source;
    bool complete;
    tp_elf_symbols elf;
    tp_symbol_vec listed;
    tp_arena names;
    tp_object *mini_debug_info;
    const tp_function_bounds *bounds; // of the code that the symbols name; NULL for kallsyms

    pthread_mutex_t lock;
    atomic_uint scan_count;
    atomic_bool indexed;
    TP_VEC(struct tp_symbol_entry) index;
    tp_u64_vec file_symbols; // the places of the STT_FILE entries; made with the index
};

// An empty table, or NULL.
tp_symbols *tp_symbols_new(tp_symbol_rule rule, const char *source);
// Hands over the table, or frees it if filling it gave an error, which is returned.
TP_MUST_USE tp_error *tp_symbols_finish(tp_symbols *symbols, tp_error *error, tp_symbols **out);

// Functions whose own symbols were stripped may follow such a symbol, so the next symbol is only its latest end.
uint64_t tp_end_of_sizeless_symbol(const tp_symbols *symbols, const tp_symbol *symbol, uint64_t next_symbol);

// False for an entry that is neither code nor data: undefined, a file name, a mapping symbol.
bool tp_elf_decode_symbol(const tp_elf_symbols *symbols, uint32_t index, tp_symbol *out);

// The first index from `from` on, or else the table's count, of a symbol that might start in [low, high] or hold
// `address`. It looks only at the raw value and size, and so is several times faster than decoding.
uint32_t tp_elf_skip_distant_symbols(const tp_elf_symbols *symbols, uint32_t from, uint64_t low, uint64_t address,
                                     uint64_t high);

// Appends the places of the STT_FILE entries. False without memory.
TP_MUST_USE bool tp_elf_list_file_symbols(const tp_elf_symbols *symbols, tp_u64_vec *out);

// Each fills an empty table.
TP_MUST_USE tp_error *tp_elf_load_symbols(const tp_context *context, const tp_object *object, tp_symbols *symbols);
TP_MUST_USE tp_error *tp_macho_load_symbols(const tp_object *object, tp_symbols *symbols);
TP_MUST_USE tp_error *tp_pe_load_symbols(const tp_object *object, tp_symbols *symbols);

// Adds a symbol f@plt for each stub.
TP_MUST_USE tp_error *tp_elf_add_plt_symbols(const tp_object *object, tp_symbols *symbols);
