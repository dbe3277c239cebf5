// SPDX-License-Identifier: Apache-2.0
// listing_test.c - what the web UI asks of listings: a cap on routines, and sources from the roots alone.
#include "report/listing.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "profile/builder.h"
#include "support/check.h"

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

// Leaves the test in FOLDER/tree, with a secret beside the tree and another hidden in it.
static int make_tree(void **state)
{
    char *folder = *state = strdup("/tmp/listing-test-XXXXXX");
    assert_true(mkdtemp(folder) && chdir(folder) == 0);
    assert_true(mkdir("tree", 0700) == 0 && mkdir("tree/.git", 0700) == 0 && mkdir("tree-two", 0700) == 0);
    write_file("secret.c", "walk SECRET\n");
    write_file("tree-two/secret.c", "walk SECRET\n");
    write_file("tree/.git/config", "walk SECRET\n");
    write_file("tree/open.c", "walk PUBLIC\n");
    assert_true(symlink("../secret.c", "tree/link.c") == 0 && symlink("..", "tree/up") == 0);
    assert_true(symlink("open.c", "tree/alias.c") == 0);
    return chdir("tree");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int remove_tree(void **state)
{
    int result = chdir("/") | nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

typedef struct {
    const char *function, *file;
    int64_t count;
} sample;

static void write_listing(const sample *samples, size_t count, const char *source_path, tp_listing_options options,
                          tp_buffer *out)
{
    TP_AUTO_PROFILE profile = {0};
    TP_AUTO_BUILDER builder = {.profile = &profile, .context = &test_context};
    assert_ok(tp_builder_add_sample_type(&builder, "samples", "count"));
    for (size_t i = 0; i < count; i++) {
        tp_line line = {.line = 1};
        uint32_t location;
        assert_ok(tp_builder_named_function(&builder, tp_str_of(samples[i].function), tp_str_of(samples[i].file), 0,
                                            &line.function));
        assert_ok(tp_builder_add_location(&builder, (tp_location){.mapping = TP_NONE, .origin.region = TP_NONE}, &line,
                                          1, &location));
        assert_ok(tp_builder_add_sample(&builder, (tp_new_sample){&location, 1, TP_NONE, &samples[i].count}, NULL));
    }
    tp_query query = TP_DEFAULT_QUERY;
    query.source_path = source_path;
    tp_report_request request = {&test_context, &profile, .query = &query, .argument = ".", .tools = ""};
    assert_ok(tp_listing_write_json(&request, &options, out));
}

static bool shows(const char *word, const char *file, const char *source_path, bool confined)
{
    TP_AUTO_BUFFER json = {0};
    write_listing(&(sample){"walk", file, 1}, 1, source_path,
                  (tp_listing_options){TP_LISTING_SOURCE_AND_CODE, 0, confined}, &json);
    return tp_str_contains(tp_buffer_str(&json), word);
}

static void confined_listings_read_nothing_outside_the_roots(void **state)
{
    char absolute[64];
    snprintf(absolute, sizeof absolute, "%s/secret.c", (char *)*state);
    const char *const paths[] = {absolute, "../secret.c", "secret.c",   "../tree-two/secret.c",
                                 "link.c", "up/secret.c", ".git/config"};
    for (size_t i = 0; i < TP_COUNT_OF(paths); i++) {
        assert_true(shows("SECRET", paths[i], "", false));
        assert_false(shows("SECRET", paths[i], "", true));
        assert_true(shows("outside the source roots", paths[i], "", true));
    }
}

TEST(confined_listings_read_what_is_under_the_roots)
{
    assert_true(shows("PUBLIC", "open.c", "", true));
    assert_true(shows("PUBLIC", "alias.c", "", true));
    assert_true(shows("PUBLIC", "/ci/open.c", "", true));
    assert_true(shows("SECRET", "../tree-two/secret.c", "../tree-two", true));
}

TEST(a_cap_keeps_the_hottest_routines_and_puts_them_first)
{
    const sample samples[] = {{"cool", "open.c", 1}, {"warm", "open.c", 5}, {"white", "open.c", 9}};
    TP_AUTO_BUFFER json = {0};
    write_listing(samples, TP_COUNT_OF(samples), "", (tp_listing_options){.max_routines = 2}, &json);
    const char *text = tp_buffer_cstring(&json), *hottest = strstr(text, "\"white\"");
    assert_true(hottest && strstr(hottest, "\"warm\""));
    assert_null(strstr(text, "\"cool\""));
    assert_non_null(strstr(text, "\"omitted\":1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(confined_listings_read_nothing_outside_the_roots),
        cmocka_unit_test(confined_listings_read_what_is_under_the_roots),
        cmocka_unit_test(a_cap_keeps_the_hottest_routines_and_puts_them_first),
    };
    return cmocka_run_group_tests(tests, make_tree, remove_tree);
}
