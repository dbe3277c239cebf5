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
    {.machine = EM_X86_64, .type = R_X86_64_32, .operation = SET, .bits = 32},
    {.machine = EM_X86_64, .type = R_X86_64_64, .operation = SET, .bits = 64},
    {.machine = EM_X86_64, .type = R_X86_64_32S, .operation = SET, .bits = 32},
    {.machine = EM_X86_64, .type = R_X86_64_PC32, .operation = SET_RELATIVE, .bits = 32},
    {.machine = EM_X86_64, .type = R_X86_64_PC64, .operation = SET_RELATIVE, .bits = 64},
    {.machine = EM_AARCH64, .type = R_AARCH64_ABS32, .operation = SET, .bits = 32},
    {.machine = EM_AARCH64, .type = R_AARCH64_ABS64, .operation = SET, .bits = 64},
    {.machine = EM_AARCH64, .type = R_AARCH64_PREL32, .operation = SET_RELATIVE, .bits = 32},
    {.machine = EM_AARCH64, .type = R_AARCH64_PREL64, .operation = SET_RELATIVE, .bits = 64},
    {.machine = EM_386, .type = R_386_32, .operation = SET, .bits = 32},
    {.machine = EM_386, .type = R_386_PC32, .operation = SET_RELATIVE, .bits = 32},
    {.machine = EM_ARM, .type = R_ARM_ABS32, .operation = SET, .bits = 32},
    {.machine = EM_ARM, .type = R_ARM_REL32, .operation = SET_RELATIVE, .bits = 32},
    {.machine = EM_PPC, .type = R_PPC_ADDR32, .operation = SET, .bits = 32},
    {.machine = EM_PPC, .type = R_PPC_REL32, .operation = SET_RELATIVE, .bits = 32},
    {.machine = EM_PPC64, .type = R_PPC64_ADDR32, .operation = SET, .bits = 32},
    {.machine = EM_PPC64, .type = R_PPC64_ADDR64, .operation = SET, .bits = 64},
    {.machine = EM_PPC64, .type = R_PPC64_REL32, .operation = SET_RELATIVE, .bits = 32},
    {.machine = EM_PPC64, .type = R_PPC64_REL64, .operation = SET_RELATIVE, .bits = 64},
    {.machine = EM_S390, .type = R_390_32, .operation = SET, .bits = 32},
    {.machine = EM_S390, .type = R_390_64, .operation = SET, .bits = 64},
    {.machine = EM_S390, .type = R_390_PC32, .operation = SET_RELATIVE, .bits = 32},
    {.machine = EM_S390, .type = R_390_PC64, .operation = SET_RELATIVE, .bits = 64},
    {.machine = EM_RISCV, .type = R_RISCV_32, .operation = SET, .bits = 32},
    {.machine = EM_RISCV, .type = R_RISCV_64, .operation = SET, .bits = 64},
    {.machine = EM_RISCV, .type = R_RISCV_32_PCREL, .operation = SET_RELATIVE, .bits = 32},
    {.machine = EM_RISCV, .type = R_RISCV_ADD8, .operation = ADD, .bits = 8},
    {.machine = EM_RISCV, .type = R_RISCV_ADD16, .operation = ADD, .bits = 16},
    {.machine = EM_RISCV, .type = R_RISCV_ADD32, .operation = ADD, .bits = 32},
    {.machine = EM_RISCV, .type = R_RISCV_ADD64, .operation = ADD, .bits = 64},
    {.machine = EM_RISCV, .type = R_RISCV_SUB6, .operation = SUBTRACT, .bits = 6},
    {.machine = EM_RISCV, .type = R_RISCV_SUB8, .operation = SUBTRACT, .bits = 8},
    {.machine = EM_RISCV, .type = R_RISCV_SUB16, .operation = SUBTRACT, .bits = 16},
    {.machine = EM_RISCV, .type = R_RISCV_SUB32, .operation = SUBTRACT, .bits = 32},
    {.machine = EM_RISCV, .type = R_RISCV_SUB64, .operation = SUBTRACT, .bits = 64},
    {.machine = EM_RISCV, .type = R_RISCV_SET6, .operation = SET, .bits = 6},
    {.machine = EM_RISCV, .type = R_RISCV_SET8, .operation = SET, .bits = 8},
    {.machine = EM_RISCV, .type = R_RISCV_SET16, .operation = SET, .bits = 16},
    {.machine = EM_RISCV, .type = R_RISCV_SET32, .operation = SET, .bits = 32},
    {.machine = EM_RISCV, .type = 60, .operation = SET, .bits = ULEB128},
    {.machine = EM_RISCV, .type = 61, .operation = SUBTRACT, .bits = ULEB128},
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

    relocation_target target = {
        .object = object, .section = section, .data = malloc(contents->bytes.size), .size = contents->bytes.size};
    TP_TRY_ALLOC(target.data);
    memcpy(target.data, contents->bytes.data, target.size);
    tp_blob_free(contents);
    *contents = (tp_blob){.bytes = {target.data, target.size}, .kind = TP_BLOB_HEAP};
    return apply_table(context, &target, table);
}
