// SPDX-License-Identifier: Apache-2.0
// The containers, cursors, sorting and threads of src/base.
#include "support/check.h"

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "base/strings.h"
#include "base/texts.h"

TEST(a_failed_cursor_stays_failed_and_empty)
{
    const uint8_t bytes[] = {1, 2, 3};
    tp_cursor c = tp_cursor_of((tp_bytes){bytes, 3}, true);
    assert_int_equal(tp_cursor_u16(&c), 0x0102);
    assert_false(c.failed);
    assert_int_equal(tp_cursor_u16(&c), 0);
    assert_true(c.failed && tp_cursor_left(&c) == 0 && tp_cursor_take(&c, 0).failed);
    assert_true(tp_cursor_at((tp_bytes){bytes, 3}, UINT64_MAX, false).failed);
}

TEST(varints_end_within_ten_bytes)
{
    uint8_t bytes[11];
    memset(bytes, 0xff, sizeof bytes);
    bytes[10] = 0;
    tp_cursor c = tp_cursor_of((tp_bytes){bytes, 11}, false);
    tp_cursor_varint(&c);
    assert_true(c.failed);
    c = tp_cursor_of((tp_bytes){(const uint8_t *)"\xe5\x8e\x26\xc0\xbb\x78", 6}, false);
    assert_int_equal(tp_cursor_varint(&c), 624485);
    assert_true(tp_cursor_sleb(&c) == -123456);
}

TEST(numbers_that_overflow_are_not_read)
{
    tp_str text = TP_STR("-9223372036854775808x");
    int64_t value;
    assert_true(tp_str_eat_int(&text, &value) && value == INT64_MIN);
    assert_str(text, "x");
    assert_false(tp_str_eat_int(&TP_STR("9223372036854775808"), &value));
    uint64_t wide;
    assert_false(tp_str_eat_uint(&TP_STR("10000000000000000"), 16, &wide));
}

TEST(lines_lose_their_ends)
{
    tp_str rest = TP_STR("a\r\n\nb"), line;
    const char *expected[] = {"a", "", "b"};
    for (size_t i = 0; i < TP_COUNT_OF(expected); i++) {
        assert_true(tp_str_next_line(&rest, &line));
        assert_str(line, expected[i]);
    }
    assert_false(tp_str_next_line(&rest, &line));
}

TEST(equal_strings_share_an_id)
{
    enum { COUNT = 3000 };
    TP_CLEANUP(tp_strings_free) tp_strings table = {0};
    TP_AUTO_ARENA arena = {0};
    tp_str texts[COUNT];
    tp_string_id id;
    for (int i = 0; i < COUNT; i++) {
        texts[i] = tp_str_of(tp_arena_printf(&arena, "%.0d", i));
        if (i % 3 == 0)
            assert_ok(tp_strings_intern(&table, texts[i], &id));
    }
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(tp_strings_find(&table, texts[i]), i % 3 ? TP_NONE : (uint32_t)i / 3);
}

TEST(a_map_keeps_the_last_value_of_each_key)
{
    TP_AUTO_FREE tp_map map = {0};
    for (uint32_t i = 0; i < 2000; i++)
        assert_true(tp_map_put(&map, (uint64_t)(i % 1000) << 40, i));
    assert_int_equal(map.count, 1000);
    assert_int_equal(tp_map_get(&map, 0), 1000);
    assert_int_equal(tp_map_get(&map, (uint64_t)999 << 40), 1999);
    assert_int_equal(tp_map_get(&map, 1), TP_NONE);
}

TEST(sorting_by_key_is_stable_and_searchable)
{
    enum { COUNT = 2000 };
    struct {
        uint64_t key, position;
    } records[COUNT];
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT; i++) {
        records[i].key = test_random(&seed) & 0x8003000000f00001U;
        records[i].position = i;
    }
    assert_true(tp_sort_by_key(records, COUNT, sizeof *records));
    for (size_t i = 1; i < COUNT; i++) {
        if (records[i - 1].key == records[i].key) {
            assert_true(records[i - 1].position < records[i].position);
            continue;
        }
        assert_true(records[i - 1].key < records[i].key);
        assert_int_equal(tp_count_keys_up_to(records, COUNT, sizeof *records, records[i].key - 1), i);
    }
    assert_int_equal(tp_count_keys_up_to(records, COUNT, sizeof *records, UINT64_MAX), COUNT);
}

static tp_error *refuse_after_one_block(void *target, tp_bytes bytes)
{
    size_t *received = target;
    if (*received)
        return tp_error_new(TP_ERR_IO, "disk full");
    *received = bytes.size;
    return NULL;
}

TEST(a_buffer_latches_its_sinks_failure)
{
    size_t received = 0;
    TP_AUTO_BUFFER out = {.sink = refuse_after_one_block, .target = &received};
    for (int i = 0; i < 100000; i++)
        tp_printf(&out, "%d\n", i);
    assert_in_range(received, 1, 128 << 10);
    assert_fails(tp_buffer_finish(&out), "disk full");
}

static tp_error *fail_from_500(void *shared, size_t index, unsigned worker)
{
    ((unsigned *)shared)[index] = worker + 1;
    return index < 500 ? NULL : tp_error_new(TP_ERR_IO, "task %zu.", index);
}

TEST(parallel_work_reports_its_first_failure)
{
    tp_context context = test_context;
    context.threads = 4;
    unsigned workers[1000] = {0};
    assert_fails(tp_parallel_for(&context, 1000, fail_from_500, workers), "task 500.");
    for (size_t i = 0; i <= 500; i++)
        assert_in_range(workers[i], 1, 4);
    atomic_bool cancelled = true;
    context.cancelled = &cancelled;
    assert_fails(tp_parallel_for(&context, 10, fail_from_500, workers), "interrupted");
}

enum { TEXT_COUNT = 1500, LONGEST_TEXT = 24 };

// Texts with long common starts, many of them equal or differing only in how many NULs end them.
static void make_texts(char (*bytes)[LONGEST_TEXT], tp_str *texts)
{
    uint64_t seed = 1;
    for (size_t i = 0; i < TEXT_COUNT; i++) {
        for (size_t at = 0; at < LONGEST_TEXT; at++)
            bytes[i][at] = test_random(&seed) % 16 ? '\0' : "a\xff"[test_random(&seed) % 2];
        texts[i] = (tp_str){bytes[i], test_random(&seed) % (LONGEST_TEXT + 1)};
    }
}

TEST(a_rank_counts_the_texts_before)
{
    char bytes[TEXT_COUNT][LONGEST_TEXT];
    tp_str texts[TEXT_COUNT];
    uint32_t ranks[TEXT_COUNT];
    make_texts(bytes, texts);
    assert_true(tp_rank_texts(texts, TEXT_COUNT, ranks));
    for (size_t i = 0; i < TEXT_COUNT; i++) {
        uint32_t before = 0;
        for (size_t j = 0; j < TEXT_COUNT; j++)
            before += tp_str_compare(texts[j], texts[i]) < 0;
        assert_int_equal(ranks[i], before);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_cursor_stays_failed_and_empty),
        cmocka_unit_test(varints_end_within_ten_bytes),
        cmocka_unit_test(numbers_that_overflow_are_not_read),
        cmocka_unit_test(lines_lose_their_ends),
        cmocka_unit_test(equal_strings_share_an_id),
        cmocka_unit_test(a_map_keeps_the_last_value_of_each_key),
        cmocka_unit_test(sorting_by_key_is_stable_and_searchable),
        cmocka_unit_test(a_rank_counts_the_texts_before),
        cmocka_unit_test(a_buffer_latches_its_sinks_failure),
        cmocka_unit_test(parallel_work_reports_its_first_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
