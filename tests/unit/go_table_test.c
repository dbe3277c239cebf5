// SPDX-License-Identifier: Apache-2.0
// go_table_test.c - the layouts of Go before 1.18, synthesized. Later ones are tested on compiled programs.
#include "object/go_table.h"

#include "support/check.h"
#include "support/elf_writer.h"

// One function of 0x30 bytes. Its first 16 are line 10; the rest of its lines, up to 0x20, are line 3 of an inlined
// call.
enum { CODE = 0x1000, TREE = 0x2000, TABLE = 0x3000 };
enum {
    OUTER = 0x100,
    INNER = 0x110,
    FILE_NAME = 0x120,
    FILES = 0x130,
    LINES = 0x140,
    CALLS = 0x150,
    FILE_LIST = 0x160
};

typedef struct {
    unsigned minor; // of the release
    unsigned index_table, tree_slot;
} release;

static void put_at(tp_buffer *out, size_t offset, tp_str bytes)
{
    tp_put_repeated(out, 0, offset - out->size);
    tp_put(out, bytes);
}

static void put_function(const test_elf *elf, release go, tp_buffer *out)
{
    test_elf_put(elf, out, CODE, 0);
    const uint32_t fields[] = {OUTER, 0, 0, 0, FILES, LINES, go.index_table + 1};
    for (size_t i = 0; i < TP_COUNT_OF(fields); i++)
        test_elf_put(elf, out, fields[i], 4);
    tp_put_repeated(out, 0, (go.minor >= 16 ? 4 : 0) + (go.minor >= 12 ? 3 : 0));
    test_elf_put(elf, out, go.tree_slot + 1, go.minor >= 12 ? 1 : 4);
    for (unsigned i = 0; i <= go.index_table; i++)
        test_elf_put(elf, out, i == go.index_table && go.minor >= 9 ? CALLS : 0, 4);
    tp_put_repeated(out, 0, elf->narrow ? 0 : out->size % 8);
    for (unsigned i = 0; i <= go.tree_slot; i++)
        test_elf_put(elf, out, i == go.tree_slot && go.minor >= 9 ? TREE : 0, 0);
}

static void put_table(const test_elf *elf, release go, tp_buffer *out)
{
    unsigned word = elf->narrow ? 4 : 8, directory = go.minor >= 16 ? 8 + 7 * word : 0;
    test_elf_put(elf, out, go.minor >= 16 ? 0xfffffffa : 0xfffffffb, 4);
    tp_put(out, (tp_str){(char[]){0, 0, 1, (char)word}, 4});
    test_elf_put(elf, out, 1, 0);
    const uint64_t parts[] = {2, 0, FILE_LIST, 0, 0, directory};
    for (size_t i = 0; go.minor >= 16 && i < TP_COUNT_OF(parts); i++)
        test_elf_put(elf, out, parts[i], 0);
    test_elf_put(elf, out, CODE, 0);
    test_elf_put(elf, out, 0x60 - directory, 0);
    test_elf_put(elf, out, CODE + 0x30, 0);
    test_elf_put(elf, out, FILE_LIST, 4);
    put_at(out, 0x60, TP_STR(""));
    put_function(elf, go, out);
    put_at(out, OUTER, TP_STR("main.outer"));
    put_at(out, INNER, TP_STR("main.inner"));
    put_at(out, FILE_NAME, TP_STR("main.go"));
    put_at(out, FILES, TP_STR("\x04\x20"));
    put_at(out, LINES, TP_STR("\x16\x10\x0d\x10"));
    put_at(out, CALLS, TP_STR("\x00\x10\x02\x10"));
    put_at(out, FILE_LIST, TP_STR(""));
    test_elf_put(elf, out, 2, 4);
    test_elf_put(elf, out, FILE_NAME, 4);
}

static tp_object *open_program(test_elf elf, release go)
{
    TP_AUTO_BUFFER table = {0}, tree = {0};
    put_table(&elf, go, &table);
    const uint32_t call[] = {UINT32_MAX, 1, 10, INNER, 4};
    for (size_t i = 0; i < (go.minor >= 12 ? 5 : 4); i++)
        test_elf_put(&elf, &tree, call[i], 4);
    test_elf_section(&elf, (test_section){".text", TEST_CODE, CODE, .size = 0x40});
    test_elf_section(&elf, (test_section){".rodata", SHF_ALLOC, TREE, tp_str_as_bytes(tp_buffer_str(&tree))});
    test_elf_section(&elf, (test_section){".gopclntab", SHF_ALLOC, TABLE, tp_str_as_bytes(tp_buffer_str(&table))});
    return test_elf_open(&elf);
}

static void check_frames(const tp_go_table *table, uint64_t address, const char *expected)
{
    TP_AUTO_FREE tp_go_frame_vec frames = {0};
    TP_AUTO_BUFFER text = {0};
    assert_ok(tp_go_table_find(&test_context, table, address, &frames));
    for (size_t i = 0; i < frames.count; i++)
        tp_printf(&text, "%s %s:%u;", frames.items[i].function, frames.items[i].file, frames.items[i].line);
    assert_str(tp_buffer_str(&text), expected);
}

TEST(old_layouts_give_lines_and_inlined_calls)
{
    static const release releases[] = {{2, 0, 0}, {9, 1, 2}, {12, 1, 2}, {13, 2, 4}, {16, 2, 3}};
    for (size_t i = 0; i < TP_COUNT_OF(releases) * 4; i++) {
        release go = releases[i / 4];
        TP_AUTO_OBJECT *object = open_program((test_elf){.type = ET_EXEC, .narrow = i & 1, .big_endian = i & 2}, go);
        const tp_go_table *table;
        assert_ok(tp_object_go_table(&test_context, object, &table));
        assert_non_null(table);
        check_frames(table, CODE - 1, "");
        check_frames(table, CODE + 0x0f, "main.outer main.go:10;");
        check_frames(table, CODE + 0x10,
                     go.minor < 9 ? "main.outer main.go:3;" : "main.inner main.go:3;main.outer main.go:10;");
        check_frames(table, CODE + 0x20, "");
    }
}

static void count_warning(void *count, const char *message)
{
    assert_non_null(strstr(message, "test.elf: Go's function table"));
    ++*(int *)count;
}

TEST(only_a_damaged_table_draws_a_warning)
{
    for (int damaged = 0; damaged < 2; damaged++) {
        int warnings = 0;
        tp_context context = {TP_DEFAULT_LIMITS, .warn = count_warning, .listener = &warnings};
        test_elf elf = {0};
        test_elf_section(&elf, (test_section){damaged ? ".gopclntab" : ".rodata", SHF_ALLOC, TABLE, .size = 64});
        TP_AUTO_OBJECT *object = test_elf_open(&elf);
        for (int call = 0; call < 2; call++) {
            const tp_go_table *table;
            assert_ok(tp_object_go_table(&context, object, &table));
            assert_null(table);
        }
        assert_int_equal(warnings, damaged);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(old_layouts_give_lines_and_inlined_calls),
        cmocka_unit_test(only_a_damaged_table_draws_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
