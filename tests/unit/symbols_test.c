// SPDX-License-Identifier: Apache-2.0
// symbols_test.c - which symbol names an address, in ELF tables and kallsyms.
#include "object/symbols.h"

#include <stdio.h>

#include "support/check.h"
#include "support/elf_writer.h"

enum { TEXT = 1, DATA = 2 };

static test_elf program(test_elf elf, const test_symbol *symbols, size_t count)
{
    test_elf_section(&elf, (test_section){".text", TEST_CODE, 0x1000, .size = 0x100});
    test_elf_section(&elf, (test_section){".data", TEST_DATA, 0x2000, .size = 0x100});
    for (size_t i = 0; i < count; i++)
        test_elf_symbol(&elf, symbols[i]);
    return elf;
}

static const tp_symbols *table_of(const tp_object *object, tp_symbol_rule rule)
{
    const tp_symbols *symbols;
    assert_ok(tp_object_symbols(&test_context, object, rule, &symbols));
    return symbols;
}

static const char *name_at(const tp_symbols *symbols, uint64_t address)
{
    tp_symbol symbol;
    return tp_symbols_find(symbols, address, &symbol) ? symbol.name : "?";
}

// Asks a fresh table until it has built its index, and requires one answer throughout.
static tp_symbol find_every_way(const test_elf *elf, tp_symbol_rule rule, uint64_t address)
{
    static char name[64];
    TP_AUTO_OBJECT *object = test_elf_open(elf);
    tp_symbol scanned, indexed;
    bool found = tp_symbols_find(table_of(object, rule), address, &scanned);
    for (int i = 0; i < 8; i++)
        assert_int_equal(tp_symbols_find(table_of(object, rule), address, &indexed), found);
    assert_int_equal(scanned.index, indexed.index);
    assert_int_equal(scanned.end, indexed.end);
    snprintf(name, sizeof name, "%s", found ? scanned.name : "?");
    scanned.name = name;
    return scanned;
}

#define assert_named(elf, address, exact, like_llvm)                                             \
    do {                                                                                         \
        assert_string_equal(find_every_way(elf, TP_SYMBOLS_EXACT, address).name, exact);         \
        assert_string_equal(find_every_way(elf, TP_SYMBOLS_LIKE_LLVM, address).name, like_llvm); \
    } while (0)

TEST(a_symbol_counts_within_its_size)
{
    const test_symbol symbols[] = {
        {"outer", TEXT, 0x1010, 0x20},
        {"inner", TEXT, 0x1018, 4},
        {"label", TEXT, 0x1040, 0, TEST_NOTYPE},
        {"last", TEXT, 0x1080, 0},
        {"counter", DATA, 0x2000, 8, STT_OBJECT},
        {"_edata", DATA, 0x2004, 0, TEST_NOTYPE},
        {"thread_local", DATA, 0x1000, 8, STT_TLS},
        {"absolute", SHN_ABS, 0x1000, 8},
        {"imported", SHN_UNDEF, 0x1000, 8},
    };
    for (unsigned form = 0; form < 4; form++) {
        test_elf elf = program((test_elf){.narrow = form & 1, .big_endian = form & 2}, symbols, TP_COUNT_OF(symbols));
        assert_named(&elf, 0x1000, "?", "?");
        assert_named(&elf, 0x1010, "outer", "outer");
        assert_named(&elf, 0x101b, "inner", "inner");
        assert_named(&elf, 0x101c, "outer", "?");
        assert_named(&elf, 0x1030, "?", "?");
        assert_named(&elf, 0x107f, "label", "label");
        assert_named(&elf, 0x10ff, "last", "last");
        assert_named(&elf, 0x1100, "?", "?");
        assert_named(&elf, 0x2004, "counter", "_edata");
        assert_named(&elf, 0x2007, "counter", "?");
        assert_named(&elf, 0x2008, "?", "?");
    }
}

TEST(of_aliases_the_largest_wins_and_then_the_last)
{
    const test_symbol symbols[] = {{"first", TEXT, 0x1000, 16},
                                   {"second", TEXT, 0x1000, 16},
                                   {"smaller", TEXT, 0x1000, 8},
                                   {"sizeless", TEXT, 0x1000, 0},
                                   {"next", TEXT, 0x1020, 8}};
    test_elf elf = program((test_elf){0}, symbols, TP_COUNT_OF(symbols));
    assert_named(&elf, 0x1004, "second", "second");
    assert_named(&elf, 0x1010, "?", "?");

    TP_AUTO_OBJECT *object = test_elf_open(&elf);
    TP_AUTO_FREE tp_symbol_vec aliases = {0};
    assert_ok(tp_symbols_list(table_of(object, TP_SYMBOLS_EXACT), 0x1000, 0x1000, &aliases));
    assert_int_equal(aliases.count, 4);
    assert_string_equal(aliases.items[3].name, "second");
}

TEST(scan_and_index_agree_on_random_tables)
{
    uint64_t seed = 1;
    for (int round = 0; round < 150; round++) {
        test_elf elf = program((test_elf){0}, NULL, 0);
        for (uint64_t count = 1 + test_random(&seed) % 24; count > 0; count--) {
            uint64_t size = test_random(&seed) % 3 ? test_random(&seed) % 80 : 0;
            uint8_t type = test_random(&seed) % 4 ? STT_FUNC : STT_OBJECT;
            test_elf_symbol(&elf, (test_symbol){"s", TEXT, 0x1000 + test_random(&seed) % 33 * 8, size, type});
        }
        for (unsigned probe = 0; probe < 16; probe++) {
            uint64_t address = 0x1000 + test_random(&seed) % 0x120;
            tp_symbol found = find_every_way(&elf, probe % 2, address);
            assert_true(found.index == 0 || (found.address <= address && address < found.end));
        }
    }
}

TEST(arm_loses_its_thumb_bit_and_keeps_its_marks_apart)
{
    const test_symbol symbols[] = {{"$d", TEXT, 0x1008, 0, TEST_NOTYPE},
                                   {"thumb", TEXT, 0x1001, 0x10},
                                   {"$t.1", TEXT, 0x1000, 0, TEST_NOTYPE},
                                   {"$a", TEXT, 0x1010, 0, TEST_NOTYPE}};
    test_elf elf = program((test_elf){EM_ARM, .narrow = true}, symbols, TP_COUNT_OF(symbols));
    assert_named(&elf, 0x1000, "thumb", "thumb");
    assert_named(&elf, 0x100c, "thumb", "thumb");
    assert_named(&elf, 0x1010, "?", "?");
    assert_true(find_every_way(&elf, TP_SYMBOLS_EXACT, 0x1000).is_thumb);

    TP_AUTO_OBJECT *object = test_elf_open(&elf);
    TP_AUTO_FREE tp_code_mark_vec marks = {0};
    assert_ok(tp_symbols_marks(table_of(object, TP_SYMBOLS_EXACT), &marks));
    assert_int_equal(marks.count, 3);
    assert_true(marks.items[0].kind == TP_MARK_THUMB && marks.items[1].kind == TP_MARK_DATA &&
                marks.items[2].kind == TP_MARK_CODE);
}

TEST(ppc64_descriptors_lead_to_the_code)
{
    test_elf elf = program((test_elf){EM_PPC64, .big_endian = true}, NULL, 0);
    tp_bytes descriptor = tp_str_as_bytes(TP_STR("\0\0\0\0\0\0\x10\x40"));
    unsigned opd = test_elf_section(&elf, (test_section){".opd", TEST_DATA, 0x3000, descriptor});
    test_elf_symbol(&elf, (test_symbol){"work", opd, 0x3000, 0x20});
    test_elf_symbol(&elf, (test_symbol){"00000017.plt_call.puts@@GLIBC_2.3", TEXT, 0x1000, 0, TEST_NOTYPE, true});
    assert_named(&elf, 0x105f, "work", "work");
    assert_named(&elf, 0x3000, "?", "?");
    assert_string_equal(find_every_way(&elf, TP_SYMBOLS_EXACT, 0x1004).name, "puts@plt");
}

TEST(a_ppc64_debug_file_takes_its_descriptors_from_the_binary)
{
    test_elf stripped = program((test_elf){EM_PPC64, .big_endian = true}, NULL, 0), debug = stripped;
    tp_bytes descriptor = tp_str_as_bytes(TP_STR("\0\0\0\0\0\0\x10\x40"));
    test_elf_section(&stripped, (test_section){".opd", TEST_DATA, 0x3000, descriptor});
    unsigned opd = test_elf_section(&debug, (test_section){".opd", TEST_DATA, 0x3000, .size = 8, .type = SHT_NOBITS});
    test_elf_symbol(&debug, (test_symbol){"work", opd, 0x3000, 0x20});
    test_elf_symbol(&debug, (test_symbol){"00000017.plt_call.puts@@GLIBC_2.3", TEXT, 0x1000, 0, TEST_NOTYPE, true});
    test_elf_symbol(&debug, (test_symbol){"label", TEXT, 0x1030, 0, TEST_NOTYPE, true});
    TP_AUTO_OBJECT *alone = test_elf_open(&debug);
    assert_string_equal(name_at(table_of(alone, TP_SYMBOLS_EXACT), 0x1004), "puts@plt");
    assert_string_equal(name_at(table_of(alone, TP_SYMBOLS_EXACT), 0x1044), "?");

    TP_AUTO_OBJECT *binary = test_elf_open(&stripped);
    TP_AUTO_OBJECT *paired = test_elf_open(&debug);
    tp_object_set_image(paired, binary);
    assert_string_equal(name_at(table_of(paired, TP_SYMBOLS_EXACT), 0x1044), "work");
}

TEST(names_and_files)
{
    const test_symbol symbols[] = {
        {"a.c", SHN_ABS, .type = STT_FILE, .local = true},
        {"helper", TEXT, 0x1000, 8, .local = true},
        {"b.c", SHN_ABS, .type = STT_FILE, .local = true},
        {"other", TEXT, 0x1008, 8, .local = true},
        {"helper", TEXT, 0x1010, 8},
        {"_end", DATA, 0x2100, 0, TEST_NOTYPE},
    };
    test_elf elf = program((test_elf){0}, symbols, TP_COUNT_OF(symbols));
    TP_AUTO_OBJECT *object = test_elf_open(&elf);
    const tp_symbols *table = table_of(object, TP_SYMBOLS_EXACT);
    tp_symbol symbol;
    assert_true(tp_symbols_find_name(table, "helper", &symbol) && symbol.address == 0x1010);
    assert_true(tp_symbols_find_name(table, "_end", &symbol) && symbol.address == 0x2100);
    assert_false(tp_symbols_find_name(table, "a.c", &symbol));
    const char *files[] = {"a.c", "b.c", ""};
    for (unsigned i = 0; i < 9; i++) { // before and after the index is built
        assert_true(tp_symbols_find(table, 0x1000 + i % 3 * 8, &symbol));
        assert_string_equal(tp_symbols_file(table, &symbol), files[i % 3]);
    }
}

TEST(mini_debug_info_adds_to_the_dynamic_symbols)
{
    test_elf inner = program((test_elf){0}, &(test_symbol){"hidden", TEXT, 0x1020, 8}, 1);
    TP_AUTO_BLOB embedded = test_elf_write(&inner);
    test_elf elf = program((test_elf){.dynamic_symbols = true}, &(test_symbol){"exported", TEXT, 0x1000, 8}, 1);
    TP_AUTO_OBJECT *bare = test_elf_open(&elf);
    assert_string_equal(tp_symbols_source(table_of(bare, TP_SYMBOLS_EXACT)), ".dynsym");
    assert_false(tp_symbols_are_complete(table_of(bare, TP_SYMBOLS_EXACT)));

    unsigned section = test_elf_section(&elf, (test_section){".gnu_debugdata", .contents = embedded.bytes});
    assert_named(&elf, 0x1000, "exported", "exported");
    assert_named(&elf, 0x1020, "hidden", "?");
    elf.sections[section - 1].contents.size = 20;
    assert_named(&elf, 0x1000, "exported", "exported");
    assert_named(&elf, 0x1020, "?", "?");
}

TEST(s390_stubs_are_named_by_the_slot_that_they_load)
{
    test_elf elf = {EM_S390, .big_endian = true, .dynamic_symbols = true};
    uint8_t stubs[64] = {0xc0, 0x10, 0, 0, 0x08, 0x04, [32] = 0xc0, 0x10, 0, 0, 0x07, 0xf0}; // 0x2008, then 0x2000
    unsigned plt = test_elf_section(&elf, (test_section){".plt", TEST_CODE, 0x1000, {stubs, sizeof stubs}});
    TP_AUTO_BUFFER table = {0};
    const char *names[] = {"read", "write"};
    for (unsigned i = 0; i < 2; i++) {
        test_elf_put(&elf, &table, 0x2000 + 8 * i, 8);
        test_elf_put(&elf, &table, ELF64_R_INFO(test_elf_symbol(&elf, (test_symbol){names[i]}), R_390_JMP_SLOT), 8);
        test_elf_put(&elf, &table, 0, 8);
    }
    test_elf_section(&elf, (test_section){".rela.plt", .contents = tp_str_as_bytes(tp_buffer_str(&table)),
                                          .type = SHT_RELA, .link = plt + 2});
    assert_named(&elf, 0x101f, "write@plt", "?");
    assert_named(&elf, 0x1020, "read@plt", "?");
}

TEST(kallsyms_names_the_kernel_and_its_modules)
{
    const char *text = "\xef\xbb\xbf"
                       "0000000000000000 A fixed_percpu_data\r\n"
                       "ffffffffc0001000 t probe\t[e1000]\r\n"
                       "ffffffff81000000 T _stext\r\n"
                       "ffffffff81000000 T startup_64\r\n\r\n"
                       "ffffffff81000100 t probe\r\n"
                       "ffffffff81000200 T _etext\r\n"
                       "ffffffff81002000 D jiffies\r\n"
                       "ffffffffc0001040 T _stext\t[e1000]";
    tp_symbols *table;
    assert_ok(tp_symbols_from_kallsyms(&test_context, tp_str_of(text), &table));
    for (int round = 0; round < 2; round++) {
        assert_string_equal(name_at(table, 0xffffffff810000ff), "startup_64");
        assert_string_equal(name_at(table, 0xffffffff81000200), "?");
        assert_string_equal(name_at(table, 0xffffffffc0002000), "?");
    }
    assert_string_equal(name_at(table, 0xffffffff81002000), "?");
    tp_symbol symbol;
    assert_true(tp_symbols_find(table, 0xffffffffc000103f, &symbol));
    assert_string_equal(symbol.name, "probe");
    assert_string_equal(symbol.module, "e1000");
    assert_true(tp_symbols_find_name(table, "_stext", &symbol) && symbol.address == 0xffffffff81000000);
    tp_symbols_free(table);
}

TEST(unusable_kallsyms_says_why)
{
    tp_symbols *table;
    assert_fails(tp_symbols_from_kallsyms(&test_context, TP_STR("00000000 T a\n00000000 t b\n"), &table),
                 "kptr_restrict");
    assert_fails(tp_symbols_from_kallsyms(&test_context, TP_STR("c1000000 T a\nc10000"), &table), "line 2");
    assert_fails(tp_symbols_from_kallsyms(&test_context, TP_STR("\n"), &table), "no symbols");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_symbol_counts_within_its_size),
        cmocka_unit_test(of_aliases_the_largest_wins_and_then_the_last),
        cmocka_unit_test(scan_and_index_agree_on_random_tables),
        cmocka_unit_test(arm_loses_its_thumb_bit_and_keeps_its_marks_apart),
        cmocka_unit_test(ppc64_descriptors_lead_to_the_code),
        cmocka_unit_test(a_ppc64_debug_file_takes_its_descriptors_from_the_binary),
        cmocka_unit_test(names_and_files),
        cmocka_unit_test(mini_debug_info_adds_to_the_dynamic_symbols),
        cmocka_unit_test(s390_stubs_are_named_by_the_slot_that_they_load),
        cmocka_unit_test(kallsyms_names_the_kernel_and_its_modules),
        cmocka_unit_test(unusable_kallsyms_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
