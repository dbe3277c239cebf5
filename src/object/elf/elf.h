// SPDX-License-Identifier: Apache-2.0
// elf.h - the parts of the ELF reader, and the records that they share.
#pragma once

#include "object/internal.h"

typedef struct {
    uint32_t name;
    uint8_t type, binding;
    uint32_t section; // an index, or one of the two below
    uint64_t value, size;
} tp_elf_symbol;

#define TP_ELF_UNDEFINED 0
#define TP_ELF_ABSOLUTE UINT32_MAX // also the other reserved indexes

typedef struct {
    tp_raw_symbols raw;
    tp_bytes large_indexes; // SHT_SYMTAB_SHNDX
    uint32_t count;
} tp_elf_symtab;

typedef struct {
    uint64_t offset, addend;
    uint32_t symbol, type;
} tp_elf_relocation;

// The table in a section, which may be NULL or of another type: then it is empty.
tp_elf_symtab tp_elf_symtab_of(const tp_object *object, const tp_section *section);
// The table that the dynamic array describes, for a file without section headers.
tp_elf_symtab tp_elf_dynamic_symtab(const tp_object *object);

// An index past the table gives an undefined symbol.
__attribute__((always_inline)) static inline tp_elf_symbol tp_elf_symbol_at(const tp_object *object,
                                                                            const tp_elf_symtab *table, uint32_t index)
{
    if (index >= table->count)
        return (tp_elf_symbol){0};
    // With a constant size, the compiler drops the cursor's checks.
    bool wide = object->word_size == 8;
    size_t size = wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    const uint8_t *entry = table->raw.entries.data + index * size;
    tp_cursor c = {.pos = entry, .end = entry + size, .failed = false, .big_endian = object->big_endian};
    tp_elf_symbol symbol = {.name = tp_cursor_u32(&c)};
    if (!wide) {
        symbol.value = tp_cursor_u32(&c);
        symbol.size = tp_cursor_u32(&c);
    }
    uint8_t info = tp_cursor_u8(&c);
    symbol.type = ELF64_ST_TYPE(info);
    symbol.binding = ELF64_ST_BIND(info);
    tp_cursor_skip(&c, 1);
    symbol.section = tp_cursor_u16(&c);
    if (wide) {
        symbol.value = tp_cursor_u64(&c);
        symbol.size = tp_cursor_u64(&c);
    }
    if (symbol.section == SHN_XINDEX) {
        tp_cursor large = tp_cursor_at(table->large_indexes, (uint64_t)index * 4, object->big_endian);
        symbol.section = tp_cursor_u32(&large);
    } else if (symbol.section >= SHN_LORESERVE) {
        symbol.section = TP_ELF_ABSOLUTE;
    }
    return symbol;
}

const tp_section *tp_elf_section_of_type(const tp_object *object, uint32_t type);

// Reads the next entry of a section of type SHT_REL or SHT_RELA. False at its end.
bool tp_elf_next_relocation(const tp_object *object, const tp_section *table, tp_cursor *c, tp_elf_relocation *out);

// The value of a tag in the dynamic array, or 0.
uint64_t tp_elf_dynamic_value(const tp_object *object, uint64_t tag);

// Takes the build ids from a run of notes, unless they are known already.
TP_MUST_USE tp_error *tp_elf_read_notes(tp_object *object, tp_bytes notes, uint64_t alignment);
TP_MUST_USE tp_error *tp_elf_read_links(tp_object *object);

// Gives addresses to the sections of a relocatable file.
void tp_elf_lay_out(tp_section *sections, size_t count);
// Replaces a section's contents by a relocated copy, if it has relocations.
TP_MUST_USE tp_error *tp_elf_relocate(const tp_context *context, const tp_object *object, const tp_section *section,
                                      tp_blob *contents);
