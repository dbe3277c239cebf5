// SPDX-License-Identifier: Apache-2.0
// relocate.c - applies a relocatable file's relocations to its debug information.
#include "object/elf/elf.h"

typedef enum { SET, SET_RELATIVE, ADD, SUBTRACT } operation;
enum { ULEB128 = 0 }; // as a number of bits

typedef struct {
    uint16_t machine, type;
    uint8_t operation, bits;
} relocation_kind;

// What compilers use in debug sections and .eh_frame. Other types, such as offsets of thread-local variables,
// touch nothing that we read. Numbers stand where <elf.h> may be too old to have the name.
static const relocation_kind kinds[] = {
    {EM_X86_64, R_X86_64_32, SET, 32},
    {EM_X86_64, R_X86_64_64, SET, 64},
    {EM_X86_64, R_X86_64_32S, SET, 32},
    {EM_X86_64, R_X86_64_PC32, SET_RELATIVE, 32},
    {EM_X86_64, R_X86_64_PC64, SET_RELATIVE, 64},
    {EM_AARCH64, R_AARCH64_ABS32, SET, 32},
    {EM_AARCH64, R_AARCH64_ABS64, SET, 64},
    {EM_AARCH64, R_AARCH64_PREL32, SET_RELATIVE, 32},
    {EM_AARCH64, R_AARCH64_PREL64, SET_RELATIVE, 64},
    {EM_386, R_386_32, SET, 32},
    {EM_386, R_386_PC32, SET_RELATIVE, 32},
    {EM_ARM, R_ARM_ABS32, SET, 32},
    {EM_ARM, R_ARM_REL32, SET_RELATIVE, 32},
    {EM_PPC, R_PPC_ADDR32, SET, 32},
    {EM_PPC, R_PPC_REL32, SET_RELATIVE, 32},
    {EM_PPC64, R_PPC64_ADDR32, SET, 32},
    {EM_PPC64, R_PPC64_ADDR64, SET, 64},
    {EM_PPC64, R_PPC64_REL32, SET_RELATIVE, 32},
    {EM_PPC64, R_PPC64_REL64, SET_RELATIVE, 64},
    {EM_S390, R_390_32, SET, 32},
    {EM_S390, R_390_64, SET, 64},
    {EM_S390, R_390_PC32, SET_RELATIVE, 32},
    {EM_S390, R_390_PC64, SET_RELATIVE, 64},
    {EM_RISCV, R_RISCV_32, SET, 32},
    {EM_RISCV, R_RISCV_64, SET, 64},
    {EM_RISCV, R_RISCV_32_PCREL, SET_RELATIVE, 32},
    {EM_RISCV, R_RISCV_ADD8, ADD, 8},
    {EM_RISCV, R_RISCV_ADD16, ADD, 16},
    {EM_RISCV, R_RISCV_ADD32, ADD, 32},
    {EM_RISCV, R_RISCV_ADD64, ADD, 64},
    {EM_RISCV, R_RISCV_SUB6, SUBTRACT, 6},
    {EM_RISCV, R_RISCV_SUB8, SUBTRACT, 8},
    {EM_RISCV, R_RISCV_SUB16, SUBTRACT, 16},
    {EM_RISCV, R_RISCV_SUB32, SUBTRACT, 32},
    {EM_RISCV, R_RISCV_SUB64, SUBTRACT, 64},
    {EM_RISCV, R_RISCV_SET6, SET, 6},
    {EM_RISCV, R_RISCV_SET8, SET, 8},
    {EM_RISCV, R_RISCV_SET16, SET, 16},
    {EM_RISCV, R_RISCV_SET32, SET, 32},
    {EM_RISCV, 60, SET, ULEB128},
    {EM_RISCV, 61, SUBTRACT, ULEB128},
};

static const relocation_kind *find_kind(uint16_t machine, uint32_t type)
{
    for (size_t i = 0; i < TP_COUNT_OF(kinds); i++)
        if (kinds[i].machine == machine && kinds[i].type == type)
            return &kinds[i];
    return NULL;
}

static bool knows_machine(uint16_t machine)
{
    for (size_t i = 0; i < TP_COUNT_OF(kinds); i++)
        if (kinds[i].machine == machine)
            return true;
    return false;
}

static void store(uint8_t *place, size_t size, unsigned bits, bool big_endian, uint64_t value)
{
    if (bits == 6)
        value = (*place & 0xc0U) | (value & 0x3f);
    for (size_t i = 0; i < size; i++) {
        if (bits == ULEB128) // keeps its length, padded if need be
            place[i] = (uint8_t)((value & 0x7f) | (i + 1 < size ? 0x80 : 0));
        else
            place[big_endian ? size - 1 - i : i] = (uint8_t)value;
        value >>= bits == ULEB128 ? 7 : 8;
    }
}

typedef struct {
    const tp_object *object;
    const tp_section *section;
    uint8_t *data;
    size_t size;
} relocation_target;

static tp_error *apply_table(const tp_context *context, const relocation_target *target, const tp_section *table)
{
    const tp_object *object = target->object;
    tp_bytes entries;
    TP_TRY(tp_object_read(context, object, table, &entries));
    tp_elf_symtab symbols = tp_elf_symtab_of(object, tp_section_by_index(object, table->link));
    tp_cursor c = tp_object_cursor(object, entries);
    for (tp_elf_relocation entry; tp_elf_next_relocation(object, table, &c, &entry);) {
        const relocation_kind *kind = find_kind(object->machine, entry.type);
        if (!kind)
            continue;
        tp_cursor field = tp_cursor_at((tp_bytes){target->data, target->size}, entry.offset, object->big_endian);
        uint64_t old = kind->bits == ULEB128 ? tp_cursor_varint(&field) : tp_cursor_uint(&field, (kind->bits + 7U) / 8);
        if (field.failed || entry.symbol >= symbols.count)
            return tp_error_new(TP_ERR_MALFORMED, "the relocation at offset %#llx lies outside it, or has no symbol",
                                (unsigned long long)entry.offset);

        tp_elf_symbol symbol = tp_elf_symbol_at(object, &symbols, entry.symbol);
        const tp_section *home = tp_section_by_index(object, symbol.section);
        uint64_t value = (home ? home->address : 0) + symbol.value + (table->type == SHT_RELA ? entry.addend : old);
        if (kind->operation == SET_RELATIVE)
            value -= target->section->address + entry.offset;
        else if (kind->operation != SET)
            value = kind->operation == ADD ? old + value : old - value;
        uint8_t *place = target->data + entry.offset;
        store(place, (size_t)(field.pos - place), kind->bits, object->big_endian, value);
    }
    tp_object_drop_pages(object, entries);
    return NULL;
}

tp_error *tp_elf_relocate(const tp_context *context, const tp_object *object, const tp_section *section,
                          tp_blob *contents)
{
    const tp_section *table = NULL;
    for (size_t i = 0; i < object->section_count && !table; i++) {
        const tp_section *other = &object->sections[i];
        bool is_table = (other->type == SHT_RELA || other->type == SHT_REL) && !strncmp(other->name, ".rel", 4);
        if (is_table && tp_section_by_index(object, other->info) == section)
            table = other;
    }
    if (!table || contents->bytes.size == 0)
        return NULL;
    if (!knows_machine(object->machine))
        return tp_error_new(TP_ERR_UNSUPPORTED, "cannot apply the relocations of ELF machine %u", object->machine);

    relocation_target target = {object, section, malloc(contents->bytes.size), contents->bytes.size};
    TP_TRY_ALLOC(target.data);
    memcpy(target.data, contents->bytes.data, target.size);
    tp_blob_free(contents);
    *contents = (tp_blob){.bytes = {target.data, target.size}, .kind = TP_BLOB_HEAP};
    return apply_table(context, &target, table);
}
