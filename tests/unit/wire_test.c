// SPDX-License-Identifier: Apache-2.0
// wire_test.c - the shortcuts for protobuf's integers agree with reading them byte by byte.
#include "formats/proto/short_ids.h"
#include "formats/proto/wire.h"
#include "support/check.h"

enum { MOST_BYTES = 100, TRIALS = 20000 };

// Mostly of up to `longest` bytes.
static size_t put_random_varint(uint8_t *out, unsigned longest, uint64_t *seed)
{
    size_t size = 1 + test_random(seed) % (test_random(seed) % 64 ? longest : 11);
    for (size_t i = 0; i < size; i++)
        out[i] = (uint8_t)(test_random(seed) % 128 + (i + 1 < size ? 128 : 0));
    return size;
}

TEST(short_ids_are_decoded_or_declined)
{
    tp_short_ids_decoder *decode = tp_find_short_ids_decoder();
    if (!decode)
        skip();
    uint64_t seed = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        uint8_t bytes[MOST_BYTES + 11 + TP_SHORT_IDS_SLACK];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)test_random(&seed);
        size_t size = 0, wanted = 1 + test_random(&seed) % MOST_BYTES, count = 0;
        unsigned longest = 1 + (unsigned)trial % 4;
        while (size < wanted)
            size += put_random_varint(bytes + size, longest, &seed);
        tp_bytes packed = {bytes, trial % 16 ? size : wanted};
        size_t highest = ((size_t)1 << 7 * longest) - 1 - test_random(&seed) % 3;

        uint32_t expected[sizeof bytes], ids[sizeof bytes];
        bool suits = true;
        for (tp_cursor c = tp_cursor_of(packed, false); tp_cursor_left(&c);) {
            const uint8_t *start = c.pos;
            uint64_t id = tp_cursor_varint(&c);
            suits &= !c.failed && c.pos - start <= 4 && id >= 1 && id <= highest;
            expected[count++] = (uint32_t)id - 1;
        }
        uint32_t *end = decode(packed, highest, ids);
        if (end) {
            assert_true(suits);
            assert_int_equal(end - ids, count);
            assert_memory_equal(ids, expected, count * sizeof *ids);
        } else {
            assert_true(!suits || memchr(bytes, 0, packed.size)); // a needless last byte of 0 may be declined
        }
    }
}

TEST(integers_are_the_same_in_and_out_of_order)
{
    uint64_t seed = 2;
    for (int trial = 0; trial < TRIALS; trial++) {
        uint8_t bytes[MOST_BYTES + 16] = {0};
        size_t size = 0;
        for (unsigned number = 1; number <= 6; number++) {
            bytes[size++] = (uint8_t)((test_random(&seed) % 8 ? number : test_random(&seed) % 7) << 3);
            size += put_random_varint(bytes + size, 10, &seed);
        }
        tp_bytes message = {bytes, trial % 8 ? size : test_random(&seed) % size};
        tp_bytes input = {bytes, message.size + test_random(&seed) % 16};
        uint64_t expected[5] = {0}, integers[5];
        bool is_valid = tp_wire_read_in_any_order(tp_cursor_of(message, false), expected, 5);
        assert_int_equal(tp_wire_read_integers(input, message, integers, sizeof integers), is_valid);
        if (is_valid)
            assert_memory_equal(integers, expected, sizeof integers);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(short_ids_are_decoded_or_declined),
                                       cmocka_unit_test(integers_are_the_same_in_and_out_of_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
