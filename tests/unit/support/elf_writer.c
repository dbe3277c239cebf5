// SPDX-License-Identifier: Apache-2.0
// elf_writer.c - synthesizes ELF files for tests.
#include "support/elf_writer.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/output.h"
#include "support/check.h"

enum { PAGE = 4096, FIRST_CONTENTS = 2048 }; // the file and program headers come before

unsigned test_elf_section(test_elf *elf, test_section section)
{
    assert_true(elf->section_count < TP_COUNT_OF(elf->sections));
    section.type = section.type ? section.type : SHT_PROGBITS;
    section.size = section.contents.size ? section.contents.size : section.size;
    elf->sections[elf->section_count] = section;
    return ++elf->section_count;
}

unsigned test_elf_symbol(test_elf *elf, test_symbol symbol)
{
    assert_true(elf->symbol_count < TP_COUNT_OF(elf->symbols));
    elf->symbols[elf->symbol_count] = symbol;
    return ++elf->symbol_count;
}

void test_elf_segment(test_elf *elf, test_segment segment)
{
    assert_true(elf->segment_count < TP_COUNT_OF(elf->segments));
    elf->segments[elf->segment_count++] = segment;
}

void test_elf_put(const test_elf *elf, tp_buffer *out, uint64_t value, unsigned size)
{
    size = size ? size : elf->narrow ? 4 : 8;
    for (unsigned i = 0; i < size; i++)
        tp_put_char(out, (char)(value >> 8 * (elf->big_endian ? size - 1 - i : i)));
}

static tp_bytes bytes_of(const tp_buffer *buffer)
{
    return tp_str_as_bytes(tp_buffer_str(buffer));
}

static size_t add_string(tp_buffer *strings, const char *text)
{
    size_t offset = strings->size;
    tp_put(strings, (tp_str){text, strlen(text) + 1});
    return offset;
}

static void add_symbol_table(test_elf *elf, tp_buffer *entries, tp_buffer *strings)
{
    add_string(strings, "");
    tp_put_repeated(entries, 0, elf->narrow ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym));
    for (const test_symbol *symbol = elf->symbols; symbol < elf->symbols + elf->symbol_count; symbol++) {
        test_elf_put(elf, entries, add_string(strings, symbol->name), 4);
        if (elf->narrow) {
            test_elf_put(elf, entries, symbol->value, 4);
            test_elf_put(elf, entries, symbol->size, 4);
        }
        unsigned type = symbol->type == TEST_NOTYPE ? STT_NOTYPE : symbol->type ? symbol->type : STT_FUNC;
        test_elf_put(elf, entries, ELF64_ST_INFO(symbol->local ? STB_LOCAL : STB_GLOBAL, type), 1);
        test_elf_put(elf, entries, 0, 1);
        test_elf_put(elf, entries, symbol->section, 2);
        if (!elf->narrow) {
            test_elf_put(elf, entries, symbol->value, 8);
            test_elf_put(elf, entries, symbol->size, 8);
        }
    }
    bool dynamic = elf->dynamic_symbols;
    test_elf_section(elf, (test_section){dynamic ? ".dynsym" : ".symtab", .contents = bytes_of(entries),
                                         .type = dynamic ? SHT_DYNSYM : SHT_SYMTAB, .link = elf->section_count + 2});
    test_elf_section(
        elf, (test_section){dynamic ? ".dynstr" : ".strtab", .contents = bytes_of(strings), .type = SHT_STRTAB});
}

static void add_build_id(test_elf *elf, tp_buffer *note)
{
    test_elf_put(elf, note, 4, 4);
    test_elf_put(elf, note, strlen(elf->build_id), 4);
    test_elf_put(elf, note, NT_GNU_BUILD_ID, 4);
    add_string(note, "GNU");
    tp_puts(note, elf->build_id);
    tp_put_repeated(note, 0, -note->size % 4);
    test_elf_section(
        elf, (test_section){".note.gnu.build-id", .contents = bytes_of(note), .type = SHT_NOTE, .alignment = 4});
}

static void put_contents(test_elf *elf, tp_buffer *out)
{
    bool add_segments = elf->segment_count == 0 && elf->type != ET_REL;
    tp_put_repeated(out, 0, FIRST_CONTENTS);
    for (test_section *section = elf->sections; section < elf->sections + elf->section_count; section++) {
        if (section->offset == 0)
            section->offset = out->size + (section->address - out->size) % (section->flags & SHF_ALLOC ? PAGE : 8);
        uint64_t file_size = section->type == SHT_NOBITS ? 0 : section->size;
        if (file_size > 0) {
            assert_true(section->offset >= out->size);
            tp_put_repeated(out, 0, section->offset - out->size);
            tp_put(out, tp_bytes_as_str(section->contents));
            tp_put_repeated(out, 0, file_size - section->contents.size);
        }
        uint32_t access = PF_R | (section->flags & SHF_WRITE ? PF_W : 0) | (section->flags & SHF_EXECINSTR ? PF_X : 0);
        if (add_segments && (section->flags & SHF_ALLOC))
            test_elf_segment(elf, (test_segment){access, section->offset, section->address, file_size, section->size});
    }
    tp_put_repeated(out, 0, -out->size % 8);
}

static void put_section_header(const test_elf *elf, const test_section *section, size_t name, tp_buffer *out)
{
    const uint64_t fields[][2] = {
        {name, 4},          {section->type, 4}, {section->flags, 0}, {section->address, 0},   {section->offset, 0},
        {section->size, 0}, {section->link, 4}, {section->info, 4},  {section->alignment, 0}, {0, 0}};
    for (size_t i = 0; i < TP_COUNT_OF(fields); i++)
        test_elf_put(elf, out, fields[i][0], (unsigned)fields[i][1]);
}

static void put_program_header(const test_elf *elf, const test_segment *segment, tp_buffer *out)
{
    test_elf_put(elf, out, segment->type ? segment->type : PT_LOAD, 4);
    if (!elf->narrow)
        test_elf_put(elf, out, segment->flags, 4);
    const uint64_t words[] = {segment->offset, segment->address, segment->address, segment->file_size,
                              segment->memory_size};
    for (size_t i = 0; i < TP_COUNT_OF(words); i++)
        test_elf_put(elf, out, words[i], 0);
    if (elf->narrow)
        test_elf_put(elf, out, segment->flags, 4);
    test_elf_put(elf, out, segment->alignment ? segment->alignment : PAGE, 0);
}

static void put_file_header(const test_elf *elf, size_t section_headers, tp_buffer *out)
{
    tp_puts(out, ELFMAG);
    tp_put_char(out, elf->narrow ? ELFCLASS32 : ELFCLASS64);
    tp_put_char(out, elf->big_endian ? ELFDATA2MSB : ELFDATA2LSB);
    tp_put_char(out, EV_CURRENT);
    tp_put_repeated(out, 0, EI_NIDENT - out->size);
    size_t own_size = elf->narrow ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr);
    const uint64_t fields[][2] = {
        {elf->type ? elf->type : ET_DYN, 2},
        {elf->machine ? elf->machine : EM_X86_64, 2},
        {EV_CURRENT, 4},
        {0, 0}, // entry
        {own_size, 0},
        {section_headers, 0},
        {0, 4}, // flags
        {own_size, 2},
        {elf->narrow ? sizeof(Elf32_Phdr) : sizeof(Elf64_Phdr), 2},
        {elf->segment_count, 2},
        {elf->narrow ? sizeof(Elf32_Shdr) : sizeof(Elf64_Shdr), 2},
        {elf->section_count + 1, 2},
        {elf->section_count, 2},
    };
    for (size_t i = 0; i < TP_COUNT_OF(fields); i++)
        test_elf_put(elf, out, fields[i][0], (unsigned)fields[i][1]);
    for (unsigned i = 0; i < elf->segment_count; i++)
        put_program_header(elf, &elf->segments[i], out);
}

// The fuzzers start from the files that tests make.
static void keep_if_asked(tp_bytes file)
{
    const char *folder = getenv("TRUEPROF_KEEP_OBJECTS");
    if (!folder)
        return;
    TP_AUTO_OUTPUT output = {0};
    assert_ok(tp_output_open_numbered(&output, folder, "test", "elf", 0666));
    tp_put(&output.buffer, tp_bytes_as_str(file));
    assert_ok(tp_output_commit(&output));
}

tp_blob test_elf_write(const test_elf *elf)
{
    test_elf whole = *elf;
    TP_AUTO_BUFFER symbols = {0}, strings = {0}, note = {0}, names = {0}, headers = {0};
    if (whole.symbol_count > 0)
        add_symbol_table(&whole, &symbols, &strings);
    if (whole.build_id)
        add_build_id(&whole, &note);
    size_t name_offsets[TP_COUNT_OF(whole.sections)];
    add_string(&names, "");
    for (unsigned i = 0; i <= whole.section_count; i++)
        name_offsets[i] = add_string(&names, i < whole.section_count ? whole.sections[i].name : ".shstrtab");
    test_elf_section(&whole, (test_section){".shstrtab", .contents = bytes_of(&names), .type = SHT_STRTAB});

    tp_buffer file = {0};
    put_contents(&whole, &file);
    put_file_header(&whole, file.size, &headers);
    put_section_header(&whole, &(test_section){0}, 0, &file);
    for (unsigned i = 0; i < whole.section_count; i++)
        put_section_header(&whole, &whole.sections[i], name_offsets[i], &file);
    assert_ok(tp_buffer_finish(&headers));
    assert_ok(tp_buffer_finish(&file));
    memcpy(file.data, headers.data, headers.size);
    keep_if_asked(bytes_of(&file));
    return (tp_blob){bytes_of(&file), TP_BLOB_HEAP};
}

tp_object *test_elf_open(const test_elf *elf)
{
    tp_blob file = test_elf_write(elf);
    tp_object *object;
    assert_ok(tp_object_open_blob(&test_context, "test.elf", &file, NULL, &object));
    return object;
}

void test_elf_save(const test_elf *elf, const char *path)
{
    TP_AUTO_BLOB blob = test_elf_write(elf);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(blob.bytes.data, 1, blob.bytes.size, file), blob.bytes.size);
    assert_int_equal(fclose(file), 0);
}
