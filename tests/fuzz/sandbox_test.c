// SPDX-License-Identifier: Apache-2.0
// sandbox_test.c - fuzzed commands cannot reach outside the scratch folder.
#include "support/sandbox.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/folders.h"
#include "base/output.h"
#include "base/path.h"
#include "base/process.h"
#include "support/check.h"

static tp_error *write_file(const char *path)
{
    TP_AUTO_OUTPUT output = {0};
    TP_TRY(tp_output_open(&output, path, 0600));
    return tp_output_commit(&output);
}

TEST(files_stay_inside_and_last_for_one_input)
{
    TP_AUTO_ARENA arena = {0};
    char *outside = tp_arena_printf(&arena, "%s/trueprof-outside-XXXXXX", tp_temporary_folder());
    assert_non_null(mkdtemp(outside));
    const char *by_parent = tp_arena_printf(&arena, "./../%s/file", tp_path_base(tp_str_of(outside)).data);

    sandbox_enter();
    assert_fails(write_file(tp_arena_printf(&arena, "%s/file", outside)), "cannot write");
    assert_fails(write_file(by_parent), "cannot write");
    assert_ok(tp_make_folders(by_parent, 0700));
    assert_ok(write_file("file"));
    assert_true(tp_file_is_regular("file"));
    sandbox_leave();
    assert_int_equal(rmdir(outside), 0); // so it is empty

    sandbox_enter();
    assert_false(tp_file_is_regular("file"));
    sandbox_leave();
}

TEST(no_program_starts_and_no_socket_opens)
{
    TP_AUTO_BUFFER out = {0};
    sandbox_enter();
    assert_fails(tp_process_run(&test_context, (const char *[]){"/bin/true", NULL}, (tp_bytes){0}, &out), "cannot run");
    assert_int_equal(socket(AF_INET, SOCK_STREAM, 0), -1);
    sandbox_leave();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_stay_inside_and_last_for_one_input),
        cmocka_unit_test(no_program_starts_and_no_socket_opens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
