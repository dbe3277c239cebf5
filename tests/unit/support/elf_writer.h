// SPDX-License-Identifier: Apache-2.0
// elf_writer.h - synthesizes ELF files for tests. Zeroed members take the usual values:
//     test_elf elf = {0}; // x86-64, 64 bits, little-endian, ET_DYN
//     unsigned text = test_elf_section(&elf, (test_section){".text", TEST_CODE, .address = 0x1000, .size = 0x100});
//     test_elf_symbol(&elf, (test_symbol){"main", text, 0x1000, 0x20});
//     TP_AUTO_OBJECT *object = test_elf_open(&elf);
#pragma once

#include "object/object.h"

#define TEST_CODE (SHF_ALLOC | SHF_EXECINSTR)
#define TEST_DATA (SHF_ALLOC | SHF_WRITE)

typedef struct {
    const char *name;
    uint64_t flags, address;
    tp_bytes contents; // borrowed until the file is written
    uint64_t size;     // without contents: that many zeros
    uint32_t type;     // SHT_PROGBITS if 0
    uint32_t link, info;
    uint64_t alignment;
    uint64_t offset; // in the file; if 0, the next free one that is congruent to the address within a page
} test_section;

typedef struct {
    const char *name;
    unsigned section;
    uint64_t value, size;
    uint8_t type; // STT_FUNC if 0; see TEST_NOTYPE
    bool local;
} test_symbol;

#define TEST_NOTYPE 0xff

typedef struct {
    uint32_t flags; // PF_R | PF_X, ...
    uint64_t offset, address, file_size, memory_size;
    uint32_t type; // PT_LOAD if 0
    uint64_t alignment;
} test_segment;

typedef struct {
    uint16_t machine, type;
    bool narrow, big_endian; // narrow: 32 bits
    bool dynamic_symbols;    // the symbols go in .dynsym
    const char *build_id;    // its bytes, not hex
    test_section sections[32];
    test_symbol symbols[256];
    test_segment segments[16]; // if none is added, each allocated section gets a PT_LOAD, except in ET_REL
    unsigned section_count, symbol_count, segment_count;
} test_elf;

// These two return the new index. The symbol table is the section after the last one added.
unsigned test_elf_section(test_elf *elf, test_section section);
unsigned test_elf_symbol(test_elf *elf, test_symbol symbol);
void test_elf_segment(test_elf *elf, test_segment segment);

// Appends an integer of 1 to 8 bytes, or with a size of 0 a word, in the file's byte order.
void test_elf_put(const test_elf *elf, tp_buffer *out, uint64_t value, unsigned size);

// Each fails the test on an error.
tp_blob test_elf_write(const test_elf *elf);
tp_object *test_elf_open(const test_elf *elf);
void test_elf_save(const test_elf *elf, const char *path);
