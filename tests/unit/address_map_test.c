// SPDX-License-Identifier: Apache-2.0
// address_map_test.c - maps and their copies agree with a plain array under random changes.
#include "formats/perf/address_map.h"
#include "support/check.h"

enum { ADDRESSES = 2000, MAPS = 4 };

typedef struct {
    tp_address_map map;
    uint32_t values[ADDRESSES]; // 0 where nothing is mapped
    uint64_t offsets[ADDRESSES];
} model;

static void assert_agrees(const model *m)
{
    for (uint64_t address = 0; address < ADDRESSES; address++) {
        const tp_mapped_range *range = tp_address_map_find(&m->map, address);
        const tp_mapped_range *both[2];
        tp_address_map_find_many(&m->map, (uint64_t[]){ADDRESSES - address, address}, 2, both);
        assert_ptr_equal(both[1], range);
        assert_int_equal(range ? range->value : 0, m->values[address]);
        if (range)
            assert_int_equal(address - range->start + range->offset, m->offsets[address]);
    }
}

TEST(a_change_shows_in_one_copy_only)
{
    tp_address_map_pool pool = {0};
    model models[MAPS] = {0};
    uint64_t seed = 1;
    for (uint32_t value = 1; value < 6000; value++) {
        model *m = &models[test_random(&seed) % MAPS], *other = &models[test_random(&seed) % MAPS];
        if (value % 16 == 0 && m != other) {
            *m = *other;
            m->map = tp_address_map_copy(&other->map);
        }
        // Most ranges are short, so that the tree grows several levels; a few cover whole subtrees.
        uint64_t longest = value % 1500 == 0 ? ADDRESSES : value % 50 == 0 ? 100 : 4;
        uint64_t size = test_random(&seed) % longest, start = test_random(&seed) % (ADDRESSES - size + 1);
        assert_true(tp_address_map_put(&pool, &m->map, (tp_mapped_range){start, start + size, value * 1000, value}));
        for (uint64_t i = 0; i < size; i++) {
            m->values[start + i] = value;
            m->offsets[start + i] = value * 1000 + i;
        }
        for (size_t i = 0; value % 25 == 0 && i < MAPS; i++)
            assert_agrees(&models[i]);
    }
    tp_arena_release(&pool.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_change_shows_in_one_copy_only)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
