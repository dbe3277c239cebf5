// SPDX-License-Identifier: Apache-2.0
// library_test.c - libtrueprof's interface: reasons, errors, structs of other versions, and threads.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/check.h"
#include "support/dwarf_writer.h"
#include "trueprof.h"

static char path[] = "/tmp/library_test.XXXXXX";

// _Z4workv at 0x1000, with DWARF, inlines `step` at 0x1010; `bare` at 0x1100 has only a symbol.
static int save_binary(void **state)
{
    (void)state;
    test_dwarf d = {.version = 5, .elf.build_id = "\xab\xcd\xef\x12"};
    tp_buffer program = {0};
    test_line_sequence(&d, &program, 0x1000, 0x1100, 2, 7);
    test_dwarf_begin_unit(&d, {DW_AT_stmt_list, DW_FORM_sec_offset, test_dwarf_lines(&d, &program)});
    test_dwarf_begin(&d, DW_TAG_subprogram, {DW_AT_low_pc, DW_FORM_addr, 0x1000},
                     {DW_AT_high_pc, DW_FORM_data2, 0x100});
    test_dwarf_leaf(&d, DW_TAG_inlined_subroutine, {DW_AT_name, DW_FORM_string, .text = "step"},
                    {DW_AT_low_pc, DW_FORM_addr, 0x1010}, {DW_AT_high_pc, DW_FORM_data1, 0x10},
                    {DW_AT_call_file, DW_FORM_data1, 1}, {DW_AT_call_line, DW_FORM_data1, 30});
    test_dwarf_end_unit(&d);

    test_elf elf = d.elf;
    unsigned text = test_elf_section(&elf, (test_section){".text", TEST_CODE, 0x1000, .size = 0x200, .offset = 0x1000});
    test_dwarf_add_sections(&d, &elf);
    test_elf_symbol(&elf, (test_symbol){"_Z4workv", text, 0x1000, 0x100});
    test_elf_symbol(&elf, (test_symbol){"bare", text, 0x1100, 0x10});
    int failed = close(mkstemp(path));
    test_elf_save(&elf, path);
    test_dwarf_free(&d);
    return failed;
}

static int remove_binary(void **state)
{
    (void)state;
    return unlink(path);
}

static void assert_error(trueprof_error *error, trueprof_error_kind kind, const char *part)
{
    assert_non_null(error);
    assert_int_equal(trueprof_error_kind_of(error), kind);
    assert_non_null(strstr(trueprof_error_message(error), part));
    trueprof_error_free(error);
}

static void close_binary(trueprof_binary **binary)
{
    trueprof_close(*binary);
}

#define OPEN_BINARY()                                        \
    TP_CLEANUP(close_binary) trueprof_binary *binary = NULL; \
    assert_null(trueprof_open(path, NULL, &binary))

TEST(resolves_a_batch_with_a_reason_for_each_miss)
{
    OPEN_BINARY();
    trueprof_batch *batch;
    assert_null(trueprof_resolve(binary, NULL, (uint64_t[]){0x1180, 0x1010, 0x1100}, 3, &batch));
    assert_int_equal(trueprof_batch_result(batch, 0)->reason, TRUEPROF_MISS_NO_SYMBOL);
    assert_string_equal(trueprof_batch_frame(batch, 1, 0)->name, "step");
    assert_string_equal(trueprof_batch_frame(batch, 1, 0)->file, "lib/inline.h");
    assert_string_equal(trueprof_batch_frame(batch, 1, 1)->name, "work()");
    assert_string_equal(trueprof_batch_frame(batch, 1, 1)->linkage_name, "_Z4workv");
    assert_int_equal(trueprof_batch_frame(batch, 1, 1)->line, 30);
    assert_string_equal(trueprof_batch_result(batch, 2)->source, "symtab");
    assert_null(trueprof_batch_frame(batch, 1, 2));
    assert_null(trueprof_batch_result(batch, 3));
    trueprof_batch_free(batch);

    trueprof_resolve_options options = {sizeof options, TRUEPROF_RESOLVE_NO_INLINES | TRUEPROF_RESOLVE_NO_DEMANGLE};
    assert_null(trueprof_resolve(binary, &options, (uint64_t[]){0x1010}, 1, &batch));
    assert_int_equal(trueprof_batch_result(batch, 0)->frame_count, 1);
    assert_string_equal(trueprof_batch_frame(batch, 0, 0)->name, "_Z4workv");
    trueprof_batch_free(batch);
}

TEST(translates_with_a_reason_for_each_miss)
{
    OPEN_BINARY();
    trueprof_mapping mapping = {sizeof mapping, 0x7f0000, 0x7f1000, 0x1000, TRUEPROF_MAPPING_EXECUTABLE};
    uint64_t addresses[] = {0x7f0010, 0x7f0800, 0x900000};
    trueprof_reason reasons[3];
    assert_null(trueprof_translate(binary, &mapping, 1, addresses, 3, addresses, reasons));
    assert_memory_equal(addresses, ((uint64_t[]){0x1010, 0, 0}), sizeof addresses);
    assert_memory_equal(reasons, ((trueprof_reason[]){TRUEPROF_FOUND, TRUEPROF_MISS_OUTSIDE, TRUEPROF_MISS_UNMAPPED}),
                        sizeof reasons);
    mapping.offset = 0x50000;
    assert_null(trueprof_translate(binary, &mapping, 1, &mapping.start, 1, addresses, reasons));
    assert_int_equal(reasons[0], TRUEPROF_MISS_WRONG_FILE);
}

TEST(translates_with_the_file_that_was_opened)
{
    char gone[sizeof path + 8];
    snprintf(gone, sizeof gone, "%s.gone", path);
    assert_int_equal(link(path, gone), 0);
    TP_CLEANUP(close_binary) trueprof_binary *binary = NULL;
    trueprof_error *error = trueprof_open(
        gone, &(trueprof_open_options){sizeof(trueprof_open_options), .build_id = "ABCD-EF12", .arch = "x86_64"},
        &binary);
    unlink(gone);
    assert_null(error);
    // Only the build id allows a mapping that runs past its segment.
    trueprof_mapping mapping = {sizeof mapping, 0x7f0000, 0x7f8000, 0x1000, TRUEPROF_MAPPING_EXECUTABLE};
    uint64_t address = 0x7f0010;
    trueprof_reason reason;
    assert_null(trueprof_translate(binary, &mapping, 1, &address, 1, &address, &reason));
    assert_int_equal(reason, TRUEPROF_FOUND);
    assert_int_equal(address, 0x1010);
}

TEST(refuses_what_it_cannot_open)
{
    trueprof_binary *binary;
    assert_error(trueprof_open("/no/such/file", NULL, &binary), TRUEPROF_ERROR_NOT_FOUND, "/no/such/file");
    assert_null(binary);
    assert_error(trueprof_open("/etc/passwd", NULL, &binary), TRUEPROF_ERROR_FORMAT, "/etc/passwd");
    trueprof_open_options options = {sizeof options, .build_id = "0123"};
    assert_error(trueprof_open(path, &options, &binary), TRUEPROF_ERROR_ARGUMENT, "build id is abcdef12, not 0123");
}

TEST(takes_structs_of_older_and_newer_versions)
{
    trueprof_binary *binary;
    trueprof_open_options older = {offsetof(trueprof_open_options, build_id), .build_id = "past its size"};
    assert_null(trueprof_open(path, &older, &binary));
    trueprof_close(binary);

    struct {
        trueprof_open_options known;
        uint64_t added;
    } newer = {{sizeof newer, .build_id = "ABCDEF12"}};
    assert_null(trueprof_open(path, &newer.known, &binary));
    trueprof_close(binary);
    newer.added = 1;
    assert_error(trueprof_open(path, &newer.known, &binary), TRUEPROF_ERROR_ARGUMENT, "newer");
    assert_error(trueprof_open(path, &(trueprof_open_options){0}, &binary), TRUEPROF_ERROR_ARGUMENT, "sizeof");
}

// Returns the binary if it gave the right answer.
static void *resolve_on_thread(void *binary)
{
    trueprof_batch *batch;
    trueprof_error *error = trueprof_resolve(binary, NULL, (uint64_t[]){0x1180, 0x1010}, 2, &batch);
    bool right = !error && strcmp(trueprof_batch_frame(batch, 1, 1)->file, "/src/main.c") == 0;
    trueprof_error_free(error);
    trueprof_batch_free(batch);
    return right ? binary : NULL;
}

TEST(threads_share_a_fresh_binary)
{
    for (int round = 0; round < 20; round++) {
        OPEN_BINARY();
        pthread_t threads[4];
        for (size_t i = 0; i < TP_COUNT_OF(threads); i++)
            assert_int_equal(pthread_create(&threads[i], NULL, resolve_on_thread, binary), 0);
        for (size_t i = 0; i < TP_COUNT_OF(threads); i++) {
            void *result;
            pthread_join(threads[i], &result);
            assert_ptr_equal(result, binary);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resolves_a_batch_with_a_reason_for_each_miss),
        cmocka_unit_test(translates_with_a_reason_for_each_miss),
        cmocka_unit_test(translates_with_the_file_that_was_opened),
        cmocka_unit_test(refuses_what_it_cannot_open),
        cmocka_unit_test(takes_structs_of_older_and_newer_versions),
        cmocka_unit_test(threads_share_a_fresh_binary),
    };
    return cmocka_run_group_tests(tests, save_binary, remove_binary);
}
