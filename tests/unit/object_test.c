// SPDX-License-Identifier: Apache-2.0
// object_test.c - ELF headers, sections, notes and relocations, on synthesized files.
#include <libdeflate.h>
#include <zstd.h>

#include "support/check.h"
#include "support/elf_writer.h"

#define BYTES(literal) tp_str_as_bytes(TP_STR(literal))

static tp_bytes bytes_of(const tp_buffer *buffer)
{
    return tp_str_as_bytes(tp_buffer_str(buffer));
}

static tp_str contents_of(const tp_object *object, const char *name)
{
    tp_bytes contents;
    assert_ok(tp_object_read(&test_context, object, tp_object_section(object, name), &contents));
    return tp_bytes_as_str(contents);
}

static tp_error *open_bytes(tp_bytes bytes, tp_object **out)
{
    return tp_object_open_blob(&test_context, "input", &(tp_blob){bytes, TP_BLOB_BORROWED}, NULL, out);
}

TEST(every_class_and_byte_order_reads_alike)
{
    for (unsigned form = 0; form < 4; form++) {
        test_elf elf = {
            .machine = EM_PPC, .type = ET_EXEC, .narrow = form & 1, .big_endian = form & 2, .build_id = "\xab\x01\xff"};
        test_elf_section(&elf, (test_section){".text", TEST_CODE, 0x11000, BYTES("code")});
        test_elf_section(&elf, (test_section){".bss", TEST_DATA, 0x12000, .size = 64, .type = SHT_NOBITS});
        TP_AUTO_OBJECT *object = test_elf_open(&elf);

        assert_int_equal(object->word_size, elf.narrow ? 4 : 8);
        assert_int_equal(object->big_endian, elf.big_endian);
        assert_int_equal(object->type, TP_OBJECT_FIXED);
        assert_string_equal(tp_object_arch(object), "ppc");
        assert_string_equal(object->build_id, "ab01ff");
        assert_int_equal(object->segment_count, 2);
        assert_true(object->segments[0].executable && object->segments[1].writable);
        assert_str(tp_bytes_as_str(tp_object_bytes_at(object, 0x11001)), "ode");
        assert_int_equal(tp_object_bytes_at(object, 0x12000).size, 0);
        assert_true(tp_object_is_code(object, 0x11003));
        assert_false(tp_object_is_code(object, 0x11004));
        assert_string_equal(tp_object_section_at(object, 0x1203f)->name, ".bss");
        assert_false(object->debug_only || object->cut_short);
    }
}

TEST(thread_local_bss_takes_no_addresses)
{
    test_elf elf = {0};
    test_elf_section(&elf, (test_section){".data", TEST_DATA, 0x2000, .size = 64});
    test_elf_section(&elf, (test_section){".tbss", TEST_DATA | SHF_TLS, 0x2000, .size = 16, .type = SHT_NOBITS});
    TP_AUTO_OBJECT *object = test_elf_open(&elf);
    assert_string_equal(tp_object_section_at(object, 0x2020)->name, ".data");
}

TEST(a_debug_only_file_offers_no_code_from_stale_offsets)
{
    test_elf elf = {0};
    test_elf_section(&elf, (test_section){".text", TEST_CODE, 0x100, .size = 0x100, .type = SHT_NOBITS});
    test_elf_segment(&elf, (test_segment){PF_R | PF_X, 0, 0, 0x100000, 0x100000});
    TP_AUTO_OBJECT *object = test_elf_open(&elf);
    assert_true(object->debug_only && !object->cut_short);
    assert_true(tp_object_is_code(object, 0x100));
    assert_int_equal(tp_object_bytes_at(object, 0x100).size + tp_object_bytes_at(object, 0x200).size, 0);
}

TEST(notes_aligned_to_4_are_found_in_a_segment_aligned_to_8)
{
    tp_bytes notes = BYTES("\4\0\0\0\4\0\0\0\1\0\0\0GNU\0abcd"
                           "\4\0\0\0\2\0\0\0\4\0\0\0Go\0\0id\0\0"
                           "\4\0\0\0\4\0\0\0\3\0\0\0GNU\0\x12\x34\x56\x78");
    test_elf elf = {0};
    test_elf_section(&elf, (test_section){".unmarked", .contents = notes, .offset = 0x1000});
    test_elf_segment(&elf, (test_segment){PF_R, 0x1000, 0, notes.size, notes.size, PT_NOTE, 8});
    TP_AUTO_OBJECT *object = test_elf_open(&elf);
    assert_string_equal(object->build_id, "12345678");
    assert_string_equal(object->go_build_id, "id");
}

TEST(links_to_debug_files)
{
    test_elf elf = {0};
    test_elf_section(&elf, (test_section){".gnu_debuglink", .contents = BYTES("app.debug\0\0\0\x78\x56\x34\x12")});
    test_elf_section(&elf, (test_section){".gnu_debugaltlink", .contents = BYTES("../common\0\xbe\xef")});
    TP_AUTO_OBJECT *object = test_elf_open(&elf);
    assert_string_equal(object->debug_link.name, "app.debug");
    assert_int_equal(object->debug_link.crc, 0x12345678);
    assert_string_equal(object->alt_link.name, "../common");
    assert_string_equal(object->alt_link.build_id, "beef");

    elf = (test_elf){0};
    test_elf_section(&elf, (test_section){".debug_sup", .contents = BYTES("\5\0\0shared\0\2\xca\xfe")});
    TP_AUTO_OBJECT *standard = test_elf_open(&elf);
    assert_null(standard->debug_link.name);
    assert_string_equal(standard->alt_link.name, "shared");
    assert_string_equal(standard->alt_link.build_id, "cafe");
}

static void put_compressed(tp_buffer *out, tp_compression method, const char *text)
{
    char packed[256];
    struct libdeflate_compressor *zlib = libdeflate_alloc_compressor(1);
    size_t size = method == TP_ZSTD ? ZSTD_compress(packed, sizeof packed, text, strlen(text), 1)
                                    : libdeflate_zlib_compress(zlib, text, strlen(text), packed, sizeof packed);
    libdeflate_free_compressor(zlib);
    tp_put(out, (tp_str){packed, size});
}

static void add_compressed(test_elf *elf, const char *name, uint32_t method, uint64_t size, tp_buffer *contents)
{
    test_elf_put(elf, contents, method, 4);
    tp_put_repeated(contents, 0, elf->narrow ? 0 : 4);
    test_elf_put(elf, contents, size, 0);
    test_elf_put(elf, contents, 1, 0);
    put_compressed(contents, method == 2 ? TP_ZSTD : TP_ZLIB, "inflated");
    test_elf_section(elf, (test_section){name, SHF_COMPRESSED, .contents = bytes_of(contents)});
}

TEST(compressed_sections_inflate_and_a_bad_one_costs_only_itself)
{
    for (unsigned narrow = 0; narrow < 2; narrow++) {
        test_elf elf = {.narrow = narrow, .big_endian = narrow};
        TP_AUTO_BUFFER zlib = {0}, zstd = {0}, gnu = {0}, lying = {0}, unknown = {0};
        add_compressed(&elf, ".debug_info", 1, 8, &zlib);
        add_compressed(&elf, ".debug_line", 2, 8, &zstd);
        add_compressed(&elf, ".debug_addr", 1, 9, &lying);
        add_compressed(&elf, ".debug_ranges", 77, 8, &unknown);
        tp_put(&gnu, TP_STR("ZLIB\0\0\0\0\0\0\0\x08"));
        put_compressed(&gnu, TP_ZLIB, "inflated");
        test_elf_section(&elf, (test_section){".zdebug_str", .contents = bytes_of(&gnu)});
        TP_AUTO_OBJECT *object = test_elf_open(&elf);

        tp_bytes none;
        assert_fails(tp_object_read(&test_context, object, tp_object_section(object, ".debug_addr"), &none),
                     "section .debug_addr");
        assert_fails(tp_object_read(&test_context, object, tp_object_section(object, ".debug_ranges"), &none),
                     "neither zlib nor zstd");
        assert_str(contents_of(object, ".debug_info"), "inflated");
        assert_str(contents_of(object, ".debug_line"), "inflated");
        assert_str(contents_of(object, ".debug_str"), "inflated");
        assert_ptr_equal(contents_of(object, ".debug_info").data, contents_of(object, ".debug_info").data);
    }
}

TEST(a_module_is_laid_out_as_the_kernel_loads_it)
{
    test_elf elf = {.type = ET_REL};
    const struct {
        test_section section;
        uint64_t address;
    } cases[] = {
        {{".data", TEST_DATA, .size = 8}, 0x3000},
        {{".text", TEST_CODE, .size = 0x21, .alignment = 16}, 0},
        {{".init.text", TEST_CODE, .size = 0x10}, 0x4000},
        {{".modinfo", SHF_ALLOC, .size = 0x30}, 0x5000},
        {{".rodata", SHF_ALLOC, .size = 8}, 0x1000},
        {{".text.unlikely", TEST_CODE, .size = 3, .alignment = 16}, 0x30},
        {{"__jump_table", TEST_DATA, .size = 16}, 0x2000},
        {{".exit.text", TEST_CODE, .size = 8, .alignment = 1}, 0x33},
    };
    for (size_t i = 0; i < TP_COUNT_OF(cases); i++)
        test_elf_section(&elf, cases[i].section);
    TP_AUTO_OBJECT *object = test_elf_open(&elf);
    for (size_t i = 0; i < TP_COUNT_OF(cases); i++)
        assert_int_equal(tp_object_section(object, cases[i].section.name)->address, cases[i].address);
}

// .debug_info of 8 bytes, with relocations {offset, type, addend} against a symbol at address 0x104.
static tp_object *open_relocatable(test_elf elf, uint32_t table_type, tp_bytes info, const uint64_t entries[][3],
                                   size_t count)
{
    elf.type = ET_REL;
    test_elf_section(&elf, (test_section){".text", TEST_CODE, .size = 0x100});
    unsigned cold = test_elf_section(&elf, (test_section){".text.cold", TEST_CODE, .size = 0x10});
    uint64_t symbol = test_elf_symbol(&elf, (test_symbol){"f", cold, 4, 4});
    unsigned target = test_elf_section(&elf, (test_section){".debug_info", .contents = info});
    TP_AUTO_BUFFER table = {0};
    for (size_t i = 0; i < count; i++) {
        test_elf_put(&elf, &table, entries[i][0], 0);
        test_elf_put(&elf, &table, symbol << (elf.narrow ? 8 : 32) | entries[i][1], 0);
        if (table_type == SHT_RELA)
            test_elf_put(&elf, &table, entries[i][2], 0);
    }
    test_elf_section(&elf, (test_section){".rela.debug_info", .contents = bytes_of(&table), .type = table_type,
                                          .link = target + 2, .info = target});
    return test_elf_open(&elf);
}

TEST(debug_sections_are_relocated)
{
    tp_bytes zeros = BYTES("\0\0\0\0\0\0\0\0");
    TP_AUTO_OBJECT *x86 =
        open_relocatable((test_elf){0}, SHT_RELA, zeros, (const uint64_t[][3]){{0, R_X86_64_64, 2}}, 1);
    assert_memory_equal(contents_of(x86, ".debug_info").data, "\x06\1\0\0\0\0\0\0", 8);

    TP_AUTO_OBJECT *arm = open_relocatable((test_elf){EM_ARM, .narrow = true, .big_endian = true}, SHT_REL,
                                           BYTES("\0\0\0\0\0\0\0\3"), (const uint64_t[][3]){{4, R_ARM_ABS32}}, 1);
    assert_memory_equal(contents_of(arm, ".debug_info").data, "\0\0\0\0\0\0\1\7", 8);

    const uint64_t differences[][3] = {{0, R_RISCV_ADD16, 9}, {0, R_RISCV_SUB16, 0}, {2, R_RISCV_SET6, 5},
                                       {2, R_RISCV_SUB6, 0},  {3, 60, 130},          {3, 61, 0}};
    TP_AUTO_OBJECT *riscv =
        open_relocatable((test_elf){EM_RISCV}, SHT_RELA, BYTES("\0\0\x40\x80\x80\0\0\0"), differences, 6);
    assert_memory_equal(contents_of(riscv, ".debug_info").data, "\x09\0\x45\x82\x81\0\0\0", 8);
}

TEST(relocations_that_cannot_be_applied_are_errors)
{
    tp_bytes zeros = BYTES("\0\0\0\0\0\0\0\0"), none;
    TP_AUTO_OBJECT *past = open_relocatable((test_elf){0}, SHT_RELA, zeros, (const uint64_t[][3]){{1, R_X86_64_64}}, 1);
    assert_fails(tp_object_read(&test_context, past, tp_object_section(past, ".debug_info"), &none), "offset 0x1");
    TP_AUTO_OBJECT *sparc =
        open_relocatable((test_elf){EM_SPARCV9}, SHT_RELA, zeros, (const uint64_t[][3]){{0, 32}}, 1);
    assert_fails(tp_object_read(&test_context, sparc, tp_object_section(sparc, ".debug_info"), &none), "machine 43");
}

TEST(a_compressed_file_opens_as_its_content)
{
    TP_AUTO_BLOB plain = test_elf_write(&(test_elf){.build_id = "\x42"});
    TP_AUTO_BUFFER packed = {0};
    assert_ok(tp_gzip(plain.bytes, &packed));
    TP_AUTO_OBJECT *object = NULL;
    assert_ok(open_bytes(bytes_of(&packed), &object));
    assert_string_equal(object->build_id, "42");
}

TEST(a_file_cut_anywhere_is_refused_or_marked)
{
    test_elf elf = {0};
    test_elf_section(&elf, (test_section){".text", TEST_CODE, 0x1800, .size = 64});
    TP_AUTO_BLOB whole = test_elf_write(&elf);
    for (size_t size = SELFMAG; size < whole.bytes.size; size++) {
        TP_AUTO_OBJECT *object = NULL;
        tp_error *error = open_bytes((tp_bytes){whole.bytes.data, size}, &object);
        if (error)
            assert_fails(error, "cut short");
        else
            assert_true(object->cut_short);
    }
}

TEST(other_files_are_named_for_what_they_are)
{
    tp_object *object;
    assert_fails(open_bytes(BYTES("#!/bin/sh\n"), &object), "input: not an ELF, Mach-O or PE file");
    assert_fails(open_bytes(BYTES("MZ is how this text starts"), &object), "not an ELF");
    assert_fails(open_bytes(BYTES("\xca\xfe\xba\xbe\0\0\0\x34 a Java class"), &object), "not an ELF");
    assert_fails(open_bytes(BYTES(""), &object), "empty");
    TP_AUTO_BLOB core = test_elf_write(&(test_elf){.type = ET_CORE});
    assert_fails(open_bytes(core.bytes, &object), "core dump");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_class_and_byte_order_reads_alike),
        cmocka_unit_test(thread_local_bss_takes_no_addresses),
        cmocka_unit_test(a_debug_only_file_offers_no_code_from_stale_offsets),
        cmocka_unit_test(notes_aligned_to_4_are_found_in_a_segment_aligned_to_8),
        cmocka_unit_test(links_to_debug_files),
        cmocka_unit_test(compressed_sections_inflate_and_a_bad_one_costs_only_itself),
        cmocka_unit_test(a_module_is_laid_out_as_the_kernel_loads_it),
        cmocka_unit_test(debug_sections_are_relocated),
        cmocka_unit_test(relocations_that_cannot_be_applied_are_errors),
        cmocka_unit_test(a_compressed_file_opens_as_its_content),
        cmocka_unit_test(a_file_cut_anywhere_is_refused_or_marked),
        cmocka_unit_test(other_files_are_named_for_what_they_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
