// SPDX-License-Identifier: Apache-2.0
// wrapper.c - wraps bare code in the least ELF file that objdump disassembles.
#include "disasm/decoder.h"

// The one table of names serves both the sections and the symbols.
static const char names[] = "\0.text\0.symtab\0.strtab\0code\0zero";
enum { NAME_TEXT = 1, NAME_SYMTAB = 7, NAME_STRTAB = 15, NAME_CODE = 23, NAME_ZERO = 28 };
enum { SECTION_TEXT = 1, SECTION_SYMTAB, SECTION_STRTAB, SECTION_COUNT };
enum { SYMBOL_COUNT = 3 };

typedef struct {
    tp_buffer *out;
    size_t word; // the size of an address
    bool big_endian;
} elf_writer;

static void put(const elf_writer *elf, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        tp_put_char(elf->out, (char)(value >> 8 * (elf->big_endian ? size - 1 - i : i)));
}

static void put_section(const elf_writer *elf, Elf64_Shdr section)
{
    put(elf, section.sh_name, 4);
    put(elf, section.sh_type, 4);
    put(elf, section.sh_flags, elf->word);
    put(elf, section.sh_addr, elf->word);
    put(elf, section.sh_offset, elf->word);
    put(elf, section.sh_size, elf->word);
    put(elf, section.sh_link, 4);
    put(elf, section.sh_info, 4);
    put(elf, section.sh_addralign, elf->word);
    put(elf, section.sh_entsize, elf->word);
}

// A global symbol without a size or a type.
static void put_symbol(const elf_writer *elf, uint32_t name, uint64_t address, uint16_t section)
{
    put(elf, name, 4);
    if (elf->word == 4) {
        put(elf, address, 4);
        put(elf, 0, 4);
    }
    put(elf, name ? ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE) : 0, 1);
    put(elf, STV_DEFAULT, 1);
    put(elf, section, 2);
    if (elf->word == 8) {
        put(elf, address, 8);
        put(elf, 0, 8);
    }
}

// The section headers follow it.
static void put_header(const elf_writer *elf, const tp_object *object, size_t size, size_t section_size)
{
    const char ident[EI_NIDENT] = {ELFMAG0,
                                   ELFMAG1,
                                   ELFMAG2,
                                   ELFMAG3,
                                   elf->word == 8 ? ELFCLASS64 : ELFCLASS32,
                                   elf->big_endian ? ELFDATA2MSB : ELFDATA2LSB,
                                   EV_CURRENT};
    tp_put(elf->out, (tp_str){ident, sizeof ident});
    put(elf, ET_EXEC, 2);
    put(elf, object->machine, 2);
    put(elf, EV_CURRENT, 4);
    put(elf, 0, elf->word); // no entry point
    put(elf, 0, elf->word); // no program headers
    put(elf, size, elf->word);
    put(elf, object->machine_flags, 4);
    put(elf, size, 2);
    put(elf, 0, 4); // their size and count
    put(elf, section_size, 2);
    put(elf, SECTION_COUNT, 2);
    put(elf, SECTION_STRTAB, 2);
}

void tp_put_code_as_elf(tp_buffer *out, const tp_object *object, uint64_t address, tp_bytes code)
{
    bool is_wide = object->word_size == 8;
    elf_writer elf = {.out = out, .word = is_wide ? 8 : 4, .big_endian = object->big_endian};
    size_t header_size = is_wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
    size_t section_size = is_wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
    size_t symbol_size = is_wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    size_t symbols_at = header_size + SECTION_COUNT * section_size, names_at = symbols_at + SYMBOL_COUNT * symbol_size;
    put_header(&elf, object, header_size, section_size);
    put_section(&elf, (Elf64_Shdr){0});
    put_section(&elf, (Elf64_Shdr){.sh_name = NAME_TEXT,
                                   .sh_type = SHT_PROGBITS,
                                   .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                                   .sh_addr = address,
                                   .sh_offset = names_at + sizeof names,
                                   .sh_size = code.size});
    put_section(&elf, (Elf64_Shdr){.sh_name = NAME_SYMTAB,
                                   .sh_type = SHT_SYMTAB,
                                   .sh_offset = symbols_at,
                                   .sh_size = SYMBOL_COUNT * symbol_size,
                                   .sh_link = SECTION_STRTAB,
                                   .sh_info = 1,
                                   .sh_entsize = symbol_size});
    put_section(
        &elf,
        (Elf64_Shdr){.sh_name = NAME_STRTAB, .sh_type = SHT_STRTAB, .sh_offset = names_at, .sh_size = sizeof names});
    // objdump marks an operand as an address only if some symbol lies at or below it.
    put_symbol(&elf, 0, 0, SHN_UNDEF);
    put_symbol(&elf, NAME_CODE, address, SECTION_TEXT);
    put_symbol(&elf, NAME_ZERO, 0, SHN_ABS);
    tp_put(out, (tp_str){names, sizeof names});
    tp_put(out, tp_bytes_as_str(code));
}
