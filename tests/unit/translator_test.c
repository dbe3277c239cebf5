// SPDX-License-Identifier: Apache-2.0
// translator_test.c - finding synthesized files, and translating through them without a profile.
#include "binaries/translator.h"

#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "base/parallel.h"
#include "base/path.h"
#include "support/check.h"
#include "support/elf_writer.h"

#define BASE 0x7f0000000000
#define KERNEL 0xffffffff81000000
#define MODULE 0xffffffffc0200000

typedef struct {
    char folder[64];
    tp_strings strings;
    tp_region regions[8];
    size_t count;
    tp_binaries *binaries;
    tp_translator *translator;
} fixture;

static int set_up(void **state)
{
    fixture *f = *state = calloc(1, sizeof *f);
    strcpy(f->folder, "/tmp/trueprof-translator-XXXXXX");
    return !mkdtemp(f->folder) || chdir(f->folder);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int tear_down(void **state)
{
    fixture *f = *state;
    tp_translator_free(f->translator);
    tp_binaries_free(f->binaries);
    tp_strings_free(&f->strings);
    int failed = nftw(f->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(f);
    return failed;
}

static void map(fixture *f, uint64_t start, uint64_t limit, uint64_t offset, const char *path, const char *build_id)
{
    tp_region *region = &f->regions[f->count++];
    *region = (tp_region){start, limit, offset, .executable = true};
    assert_ok(tp_strings_intern(&f->strings, tp_str_of(path), &region->path));
    assert_ok(tp_strings_intern(&f->strings, tp_str_of(build_id), &region->build_id));
}

// The address in the file, or the miss.
static uint64_t translate(fixture *f, uint32_t region, uint64_t address)
{
    if (!f->translator) {
        assert_ok(tp_binaries_new(&test_context, &(tp_binaries_options){.search_path = "."}, &f->binaries));
        assert_ok(tp_translator_new(f->binaries, &test_context, &(tp_search){0}, &f->strings, f->regions, f->count,
                                    &f->translator));
    }
    tp_placement placement;
    assert_ok(tp_translate(f->translator, region, address, &placement));
    assert_true(!placement.binary != !placement.miss);
    return placement.miss ? placement.miss : placement.address;
}

static void save_library(const char *path, const char *build_id)
{
    test_elf elf = {.build_id = build_id};
    test_elf_section(&elf, (test_section){".text", TEST_CODE, 0x1000, .size = 0x3000, .offset = 0x1000});
    test_elf_save(&elf, path);
}

static void save_kernel(uint64_t text_to_stext)
{
    test_elf elf = {.type = ET_EXEC};
    unsigned text = test_elf_section(&elf, (test_section){".text", TEST_CODE, KERNEL, .size = 0x20000});
    test_elf_symbol(&elf, (test_symbol){"_text", text, KERNEL, .type = TEST_NOTYPE});
    test_elf_symbol(&elf, (test_symbol){"_stext", text, KERNEL + text_to_stext, .type = TEST_NOTYPE});
    test_elf_symbol(&elf, (test_symbol){"helper", text, KERNEL + 0x18000, 0x10, .local = true});
    test_elf_save(&elf, "vmlinux");
}

static void save_text(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

TEST(build_ids_are_compared_as_profilers_write_them)
{
    assert_true(tp_build_id_matches("ABcd01", "abcd01"));
    assert_true(tp_build_id_matches("ab-cd-01", "abcd01"));
    assert_true(tp_build_id_matches("abcd010000000000000000000000000000000000", "abcd01"));
    assert_true(tp_build_id_matches("0123456789012345678901234567890123456789",
                                    "0123456789012345678901234567890123456789ffff"));
    assert_true(tp_build_id_matches("cfb8677bf3e8072e6f9fbd350e3169a558528a40", "cfb8677bf3e8072e"));
    assert_false(tp_build_id_matches("cfb8677bf3e8072e6f9fbd350e3169a558528a40", "cfb8677b"));
    assert_true(tp_build_id_matches("cfb8677bf3e8072e6f9fbd350e3169a5", "cfb8677bf3e8072e6f9fbd350e3169a558528a40"));
    assert_false(tp_build_id_matches("abcd", "abcd01"));
    assert_false(tp_build_id_matches("abcd0100", "abcd01"));
    assert_false(tp_build_id_matches("0000000000000000000000000000000000000000", ""));
}

TEST(paths_are_shortened_as_go_does)
{
    static const char *const cases[][2] = {{"./app", "app"},  {".//opt/./a/", "opt/a"}, {"/../a/b/..", "/a"},
                                           {"a/../..", ".."}, {"../a/../b", "../b"},    {"", "."},
                                           {"//", "/"}};
    for (size_t i = 0; i < TP_COUNT_OF(cases); i++) {
        TP_AUTO_BUFFER out = {0};
        tp_put_shortest_path(&out, tp_str_of(cases[i][0]));
        assert_str(tp_buffer_str(&out), cases[i][1]);
    }
}

TEST(each_miss_has_its_reason)
{
    fixture *f = *state;
    save_library("liba.so", "\x12\x34");
    save_text("text.so", "not a binary");
    map(f, BASE + 0x1000, BASE + 0x4000, 0x1000, "/opt/liba.so (deleted)", "1234");
    map(f, BASE + 0x11000, BASE + 0x14000, 0x1000, "/old/liba.so", "5678");
    map(f, BASE + 0x21000, BASE + 0x29000, 0x1000, "/larger/liba.so", "");
    map(f, BASE + 0x31000, BASE + 0x34000, 0x1000, "/opt/absent.so", "");
    map(f, BASE + 0x41000, BASE + 0x44000, 0x1000, "/opt/text.so", "");
    map(f, BASE + 0x51000, BASE + 0x54000, 0, "", "");
    map(f, BASE + 0x61000, BASE + 0x62000, 0, "[vdso]", "");
    const uint64_t expected[] = {
        0x1010,         TP_MISS_BUILD_ID, TP_MISS_SEGMENTS, TP_MISS_NOT_FOUND, TP_MISS_UNREADABLE, TP_MISS_ANONYMOUS,
        TP_MISS_NO_VDSO};
    for (uint32_t i = 0; i < f->count; i++)
        assert_int_equal(translate(f, i, f->regions[i].start + 0x10), expected[i]);
    assert_int_equal(translate(f, TP_NONE, 0x10), TP_MISS_UNMAPPED);
}

TEST(moved_text_borrows_its_bias_within_one_process)
{
    fixture *f = *state;
    save_library("liba.so", NULL);
    map(f, BASE, BASE + 0x3000, 0, "/anon_hugepage (deleted)", "");
    map(f, BASE + 0x3000, BASE + 0x4000, 0x3000, "/opt/liba.so", "");
    map(f, BASE, BASE + 0x3000, 0, "", "");
    f->regions[2].space = 1;
    assert_int_equal(translate(f, 0, BASE + 0x1010), 0x1010);
    assert_int_equal(translate(f, 0, BASE + 0xff0), TP_MISS_ANONYMOUS);
    assert_int_equal(translate(f, 2, BASE + 0x1010), TP_MISS_ANONYMOUS);
}

TEST(a_kernel_is_aligned_on_its_symbol)
{
    fixture *f = *state;
    const uint64_t slide = 0x1a600000, text = KERNEL + slide, stext = text + 0x10000, end = text + 0x20000;
    save_kernel(0x10000);
    map(f, text, end, text, "[kernel.kallsyms]_text", "");
    map(f, stext, end, stext, "[kernel.kallsyms]_stext", "");
    map(f, 0, end, stext, "[kernel.kallsyms]_stext", ""); // as old perf wrote it
    map(f, text, end, text, "/saved/by/pprof/vmlinux", "");
    map(f, stext, end, 0, "/saved/by/another/vmlinux", "");
    map(f, text + 0x123, end, 0, "[kernel.kallsyms]_text", "");
    for (uint32_t i = 0; i < f->count; i++)
        f->regions[i].space = i;
    for (uint32_t i = 0; i < 5; i++)
        assert_int_equal(translate(f, i, text + 0x18004), KERNEL + 0x18004);
    assert_int_equal(translate(f, 5, text + 0x18004), TP_MISS_KERNEL_ANCHOR);
}

TEST(a_module_starts_with_its_code)
{
    fixture *f = *state;
    test_elf elf = {.type = ET_REL};
    test_elf_section(&elf, (test_section){".text", TEST_CODE, .size = 0x800});
    test_elf_section(&elf, (test_section){".data", TEST_DATA, .size = 0x800});
    test_elf_save(&elf, "nf_nat.ko");
    map(f, MODULE, MODULE + 0x4000, 0, "[nf_nat]", "");
    assert_int_equal(translate(f, 0, MODULE + 0x7f0), 0x7f0);
    assert_int_equal(translate(f, 0, MODULE + 0x1010), TP_MISS_OUTSIDE);
}

static const char kallsyms[] = "ffffffff81000000 T _text\nffffffff81000100 T schedule\nffffffff81020000 T _etext\n"
                               "ffffffffc0200010 t nat_in\t[nf_nat]\nffffffffc0300000 t fill\t[ext4]\n";

TEST(kallsyms_of_the_same_boot_place_modules)
{
    fixture *f = *state;
    save_text("kallsyms", kallsyms);
    map(f, KERNEL, KERNEL + 0x20000, KERNEL, "[kernel.kallsyms]_text", "abcd");
    map(f, MODULE, MODULE + 0x4000, 0, "/lib/modules/absent/nf-nat.ko.xz", "");
    map(f, MODULE + 0x8000, MODULE + 0x9000, 0, "[ext4]", "");
    assert_int_equal(translate(f, 1, MODULE + 0x20), MODULE + 0x20);
    assert_int_equal(translate(f, 2, MODULE + 0x8020), TP_MISS_KERNEL_ANCHOR);
}

TEST(kallsyms_of_another_boot_serve_the_kernel_alone)
{
    fixture *f = *state;
    save_text("kallsyms", kallsyms);
    map(f, KERNEL + 0x200000, KERNEL + 0x220000, KERNEL + 0x200000, "[kernel.kallsyms]_text", "abcd");
    map(f, MODULE, MODULE + 0x4000, 0, "[nf_nat]", "");
    assert_int_equal(translate(f, 0, KERNEL + 0x200104), KERNEL + 0x104);
    assert_int_equal(translate(f, 1, MODULE + 0x20), TP_MISS_KERNEL_ANCHOR);
}

typedef struct {
    tp_binaries *binaries;
    const tp_binary *opened[64];
} race;

static tp_error *open_one(void *shared, size_t index, unsigned worker)
{
    (void)worker;
    race *r = shared;
    tp_debug_files files;
    TP_TRY(tp_binaries_open(r->binaries, &test_context, index % 2 ? "liba.so" : "link.so", NULL, &r->opened[index]));
    return tp_binary_debug_files(r->opened[index], &test_context, &files);
}

TEST(threads_and_links_lead_to_one_binary)
{
    fixture *f = *state;
    save_library("liba.so", "\x12\x34");
    assert_int_equal(symlink("liba.so", "link.so"), 0);
    assert_ok(tp_binaries_new(&test_context, NULL, &f->binaries));
    race r = {f->binaries};
    tp_context context = test_context;
    context.threads = 8;
    assert_ok(tp_parallel_for(&context, TP_COUNT_OF(r.opened), open_one, &r));
    for (size_t i = 0; i < TP_COUNT_OF(r.opened); i++)
        assert_ptr_equal(r.opened[i], tp_binaries_get(f->binaries, 1));
    assert_null(tp_binaries_get(f->binaries, 2));
    assert_fails(tp_binaries_open(f->binaries, &test_context, "absent", NULL, r.opened), "absent: No such file");
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(build_ids_are_compared_as_profilers_write_them),
        IN_FOLDER(paths_are_shortened_as_go_does),
        IN_FOLDER(each_miss_has_its_reason),
        IN_FOLDER(moved_text_borrows_its_bias_within_one_process),
        IN_FOLDER(a_kernel_is_aligned_on_its_symbol),
        IN_FOLDER(a_module_starts_with_its_code),
        IN_FOLDER(kallsyms_of_the_same_boot_place_modules),
        IN_FOLDER(kallsyms_of_another_boot_serve_the_kernel_alone),
        IN_FOLDER(threads_and_links_lead_to_one_binary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
