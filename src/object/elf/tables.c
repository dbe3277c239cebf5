// SPDX-License-Identifier: Apache-2.0
// tables.c - finds ELF's tables of symbols and relocations, by section or through the dynamic array.
#include "base/sort.h"
#include "object/elf/elf.h"

static tp_elf_symtab make_symtab(const tp_object *object, tp_bytes entries, tp_bytes strings, uint64_t max_count)
{
    size_t entry_size = object->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    uint64_t count = TP_MIN(TP_MIN(entries.size / entry_size, max_count), (uint64_t)INT32_MAX);
    entries.size = count * entry_size;
    return (tp_elf_symtab){.raw = {entries, tp_string_table(strings)}, .count = (uint32_t)count};
}

tp_elf_symtab tp_elf_symtab_of(const tp_object *object, const tp_section *section)
{
    if (!section || (section->type != SHT_SYMTAB && section->type != SHT_DYNSYM) || section->compression)
        return (tp_elf_symtab){0};
    const tp_section *strings = tp_section_by_index(object, section->link);
    bool has_strings = strings && strings->type == SHT_STRTAB && !strings->compression;
    tp_elf_symtab table =
        make_symtab(object, section->stored, has_strings ? strings->stored : (tp_bytes){0}, UINT64_MAX);
    const tp_section *large = tp_elf_section_of_type(object, SHT_SYMTAB_SHNDX);
    if (large && tp_section_by_index(object, large->link) == section)
        table.large_indexes = large->stored;
    return table;
}

uint64_t tp_elf_dynamic_value(const tp_object *object, uint64_t tag)
{
    tp_cursor c = tp_object_cursor(object, object->state->dynamic);
    for (uint64_t found; (found = tp_cursor_uint(&c, object->word_size)) != DT_NULL;) {
        uint64_t value = tp_cursor_uint(&c, object->word_size);
        if (found == tag)
            return value;
    }
    return 0;
}

static tp_bytes dynamic_bytes(const tp_object *object, uint64_t tag)
{
    uint64_t address = tp_elf_dynamic_value(object, tag);
    return address ? tp_object_bytes_at(object, address) : (tp_bytes){0};
}

// The table states no count, but its last symbol ends the chain of the highest bucket.
static uint64_t count_by_gnu_hash(const tp_object *object)
{
    tp_cursor c = tp_object_cursor(object, dynamic_bytes(object, DT_GNU_HASH));
    uint32_t bucket_count = tp_cursor_u32(&c), first_hashed = tp_cursor_u32(&c), filter_words = tp_cursor_u32(&c);
    tp_cursor_skip(&c, 4 + (uint64_t)filter_words * object->word_size);
    uint64_t last = 0;
    for (uint32_t i = 0; i < bucket_count && !c.failed; i++) {
        uint32_t first_of_chain = tp_cursor_u32(&c);
        last = TP_MAX(last, first_of_chain);
    }
    if (last < first_hashed)
        return first_hashed;
    tp_cursor_skip(&c, (last - first_hashed) * 4);
    while (!(tp_cursor_u32(&c) & 1) && !c.failed)
        last++;
    return c.failed ? 0 : last + 1;
}

static uint64_t count_by_hash(const tp_object *object)
{
    unsigned entry_size = object->machine == EM_S390 ? object->word_size : 4;
    tp_cursor c = tp_cursor_at(dynamic_bytes(object, DT_HASH), entry_size, object->big_endian);
    return tp_cursor_uint(&c, entry_size);
}

tp_elf_symtab tp_elf_dynamic_symtab(const tp_object *object)
{
    uint64_t count = count_by_hash(object);
    tp_bytes strings = tp_bytes_part(dynamic_bytes(object, DT_STRTAB), 0, tp_elf_dynamic_value(object, DT_STRSZ));
    return make_symtab(object, dynamic_bytes(object, DT_SYMTAB), strings, count ? count : count_by_gnu_hash(object));
}

bool tp_elf_next_relocation(const tp_object *object, const tp_section *table, tp_cursor *c, tp_elf_relocation *out)
{
    bool wide = object->word_size == 8;
    out->offset = tp_cursor_uint(c, object->word_size);
    uint64_t info = tp_cursor_uint(c, object->word_size);
    out->symbol = wide ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
    out->type = wide ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info);
    out->addend = 0;
    if (table->type == SHT_RELA)
        out->addend = wide ? tp_cursor_u64(c) : (uint64_t)(int32_t)tp_cursor_u32(c);
    return !c->failed;
}
