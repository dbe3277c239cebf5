// SPDX-License-Identifier: Apache-2.0
// biases_test.c - load biases, from synthesized program headers and maps.
#include "binaries/biases.h"

#include "support/check.h"
#include "support/elf_writer.h"

#define BASE 0x7f0000000000
#define R PF_R
#define RX (PF_R | PF_X)
#define RW (PF_R | PF_W)
#define LIST(type, ...) (const type[]){__VA_ARGS__}, TP_COUNT_OF(((const type[]){__VA_ARGS__}))
#define SEGMENTS(...) LIST(test_segment, __VA_ARGS__)
#define REGIONS(...) LIST(tp_region, __VA_ARGS__)
#define CODE(from, to, at)                                                 \
    {                                                                      \
        .start = (from), .limit = (to), .offset = (at), .executable = true \
    }
#define DATA(from, to, at)                             \
    {                                                  \
        .start = (from), .limit = (to), .offset = (at) \
    }

enum { UNSURE, CERTAIN };

typedef struct {
    tp_object *object;
    tp_biases biases;
} loaded;

#define LOADED TP_CLEANUP(unload) loaded

static void unload(loaded *file)
{
    tp_biases_free(&file->biases);
    tp_object_close(file->object);
}

static loaded load(uint16_t type, bool certain, const test_segment *segments, size_t segment_count,
                   const tp_region *regions, size_t region_count)
{
    test_elf elf = {.type = type};
    for (size_t i = 0; i < segment_count; i++)
        test_elf_segment(&elf, segments[i]);
    loaded file = {test_elf_open(&elf)};
    assert_ok(
        tp_biases_build(&file.biases, file.object, regions, region_count, (tp_bias_options){.is_certain = certain}));
    return file;
}

// The address in the file, or the miss as a negative number.
static int64_t place(const loaded *file, size_t region, uint64_t address)
{
    tp_proposal choice;
    tp_miss miss = tp_biases_place(&file->biases, region, address, &choice);
    return miss ? -(int64_t)miss : (int64_t)(address - choice.bias);
}

TEST(code_that_shares_its_first_page_with_the_headers)
{
    LOADED file = load(ET_DYN, UNSURE, SEGMENTS({R, 0, 0, 0x600, 0x600}, {RX, 0x600, 0x1600, 0x200, 0x200}),
                       REGIONS(CODE(BASE + 0x1000, BASE + 0x2000, 0)));
    assert_int_equal(place(&file, 0, BASE + 0x1640), 0x1640);
    assert_int_equal(place(&file, 0, BASE + 0x1900), -TP_MISS_OUTSIDE);
}

TEST(each_code_segment_has_its_own_distance_from_the_file)
{
    LOADED file = load(ET_DYN, UNSURE, SEGMENTS({RX, 0, 0, 0x1800, 0x1800}, {RX, 0x1800, 0x2800, 0x100, 0x100}),
                       REGIONS(CODE(BASE, BASE + 0x2000, 0), CODE(BASE + 0x2000, BASE + 0x3000, 0x1000)));
    assert_int_equal(place(&file, 0, BASE + 0x17ff), 0x17ff);
    assert_int_equal(place(&file, 1, BASE + 0x2800), 0x2800);
}

TEST(other_mappings_decide_between_bss_and_what_follows_in_the_file)
{
    const test_segment segments[] = {
        {R, 0, 0, 0x1000, 0x1000}, {RW, 0x1000, 0x3000, 0x100, 0x800}, {RX, 0x1100, 0x5100, 0x400, 0x400}};
    LOADED alone = load(ET_DYN, UNSURE, segments, 3, REGIONS(CODE(BASE + 0x5000, BASE + 0x6000, 0x1000)));
    assert_int_equal(place(&alone, 0, BASE + 0x5200), -TP_MISS_AMBIGUOUS);
    LOADED whole = load(ET_DYN, UNSURE, segments, 3,
                        REGIONS(DATA(BASE, BASE + 0x1000, 0), DATA(BASE + 0x3000, BASE + 0x4000, 0x1000),
                                CODE(BASE + 0x5000, BASE + 0x6000, 0x1000)));
    assert_int_equal(place(&whole, 1, BASE + 0x3200), 0x3200);
    assert_int_equal(place(&whole, 2, BASE + 0x5200), 0x5200);
}

TEST(a_segment_without_file_bytes_proposes_nothing)
{
    LOADED file = load(ET_DYN, UNSURE, SEGMENTS({RX, 0, 0, 0x800, 0x800}, {RW, 0, 0x4000, 0, 0x1000}),
                       REGIONS(CODE(BASE, BASE + 0x1000, 0)));
    assert_int_equal(place(&file, 0, BASE + 0x400), 0x400);
}

TEST(only_a_build_id_excuses_a_mapping_that_overruns)
{
    const test_segment segments[] = {{R, 0, 0, 0x800, 0x800}, {RX, 0x1000, 0x1000, 0x1800, 0x1800}};
    const tp_region region = CODE(BASE + 0x1000, BASE + 0x5000, 0x1000);
    LOADED unsure = load(ET_DYN, UNSURE, segments, 2, &region, 1);
    LOADED certain = load(ET_DYN, CERTAIN, segments, 2, &region, 1);
    assert_int_equal(place(&unsure, 0, BASE + 0x1100), -TP_MISS_SEGMENTS);
    assert_int_equal(place(&certain, 0, BASE + 0x1100), 0x1100);
}

TEST(a_file_with_more_code_than_was_mapped_is_refused)
{
    LOADED file = load(ET_DYN, UNSURE, SEGMENTS({RX, 0, 0, 0x3000, 0x3000}),
                       REGIONS(CODE(BASE, BASE + 0x2000, 0), DATA(BASE + 0x2000, BASE + 0x3000, 0x2000)));
    assert_int_equal(place(&file, 0, BASE + 0x100), -TP_MISS_SEGMENTS);
}

TEST(the_loaders_first_mapping_spans_the_image)
{
    LOADED file = load(ET_DYN, UNSURE, SEGMENTS({RX, 0, 0, 0x1800, 0x1800}, {RW, 0x1800, 0x11800, 0x100, 0x1000}),
                       REGIONS(CODE(BASE, BASE + 0x13000, 0)));
    assert_int_equal(place(&file, 0, BASE + 0x1234), 0x1234);
    assert_int_equal(place(&file, 0, BASE + 0x11810), 0x11810);
}

TEST(a_mapping_that_pprof_rebased_still_fits)
{
    LOADED file =
        load(ET_EXEC, UNSURE, SEGMENTS({R, 0, 0x400000, 0x800, 0x800}, {RX, 0x1000, 0x401000, 0x1800, 0x1800}),
             REGIONS(CODE(0x400000, 0x403000, 0)));
    assert_int_equal(place(&file, 0, 0x402000), 0x402000);
}

TEST(a_fixed_program_moves_only_if_its_build_id_matches)
{
    const test_segment segment = {RX, 0, 0x400000, 0x1000, 0x1000};
    const tp_region region = CODE(0x1000, 0x2000, 0);
    LOADED unsure = load(ET_EXEC, UNSURE, &segment, 1, &region, 1);
    LOADED certain = load(ET_EXEC, CERTAIN, &segment, 1, &region, 1);
    assert_int_equal(place(&unsure, 0, 0x1010), -TP_MISS_SEGMENTS);
    assert_int_equal(place(&certain, 0, 0x1010), 0x400010);
}

TEST(a_fixed_program_may_map_part_of_its_code_again)
{
    LOADED file =
        load(ET_EXEC, UNSURE, SEGMENTS({RX, 0, 0x400000, 0x8000, 0x8000}), REGIONS(CODE(BASE, BASE + 0x2000, 0x3000)));
    assert_int_equal(place(&file, 0, BASE + 0x10), 0x403010);
}

TEST(a_map_without_offsets_serves_a_fixed_program)
{
    LOADED file =
        load(ET_EXEC, UNSURE, SEGMENTS({R, 0, 0x400000, 0x800, 0x800}, {RX, 0x1000, 0x401000, 0x1800, 0x1800}),
             REGIONS(CODE(0x401000, 0x403000, 0)));
    assert_int_equal(place(&file, 0, 0x402000), 0x402000);
}

TEST(whole_space_and_stated_biases)
{
    LOADED file = load(ET_DYN, UNSURE, SEGMENTS({RX, 0x1000, 0x2000, 0x1000, 0x1000}),
                       REGIONS(CODE(0, UINT64_MAX, 0), {BASE + 0x2000, BASE + 0x3000, .bias = BASE, .has_bias = true}));
    assert_int_equal(place(&file, 0, 0x2010), 0x2010);
    assert_int_equal(place(&file, 0, BASE + 0x2010), -TP_MISS_OUTSIDE);
    assert_int_equal(place(&file, 1, BASE + 0x2010), 0x2010);
}

TEST(a_debug_file_is_matched_by_the_size_of_its_code)
{
    const test_segment segments[] = {{R, 0, 0, 0x400, 0x800}, {RX, 0, 0x1800, 0, 0x2000}, {RW, 0, 0x4800, 0, 0x100}};
    LOADED split = load(ET_DYN, CERTAIN, segments, 3,
                        REGIONS(CODE(BASE + 0x1000, BASE + 0x2000, 0), CODE(BASE + 0x2000, BASE + 0x4000, 0x1000),
                                DATA(BASE + 0x4000, BASE + 0x5000, 0x2000)));
    assert_int_equal(place(&split, 1, BASE + 0x3000), 0x3000);
    assert_int_equal(place(&split, 2, BASE + 0x4810), 0x4810);
    LOADED part = load(ET_DYN, CERTAIN, segments, 3, REGIONS(CODE(BASE + 0x2000, BASE + 0x4000, 0x1000)));
    assert_int_equal(place(&part, 0, BASE + 0x3000), -TP_MISS_OFFSETS_LOST);
}

TEST(a_debug_file_with_two_like_segments_needs_both_mappings)
{
    const test_segment segments[] = {{R, 0, 0, 0x400, 0x800}, {RX, 0, 0x1000, 0, 0x800}, {RX, 0, 0x8000, 0, 0x800}};
    const tp_region regions[] = {CODE(BASE + 0x1000, BASE + 0x2000, 0x1000),
                                 CODE(BASE + 0x8000, BASE + 0x9000, 0x2000)};
    LOADED one = load(ET_DYN, CERTAIN, segments, 3, regions, 1);
    LOADED both = load(ET_DYN, CERTAIN, segments, 3, regions, 2);
    assert_int_equal(place(&one, 0, BASE + 0x1010), -TP_MISS_AMBIGUOUS);
    assert_int_equal(place(&both, 1, BASE + 0x8010), 0x8010);
}

// Lays segments out as linkers do, and maps them as the loader does with pages of the given size.
static size_t link_and_load(uint64_t *seed, uint64_t page, uint64_t bias, test_segment *segments, tp_region *regions)
{
    uint64_t alignment = page << test_random(seed) % 3, offset = 0, address = test_random(seed) % 2 * 0x7000000;
    size_t count = 2 + test_random(seed) % 5;
    for (size_t i = 0; i < count; i++) {
        uint64_t size = 1 + test_random(seed) % (test_random(seed) % 2 ? 0x400 : 0x30000);
        uint32_t flags = i == 1 ? RX : (uint32_t[]){R, RX, RW}[test_random(seed) % 3];
        if (test_random(seed) % 2)
            offset = (offset + alignment - 1) & -alignment;
        address = ((address + alignment - 1) & -alignment) + offset % alignment;
        uint64_t bss = flags == RW ? test_random(seed) % 0x3000 : 0;
        segments[i] = (test_segment){flags, offset, address, size, size + bss, .alignment = alignment};
        regions[i] = (tp_region){bias + (address & -page), bias + ((address + size + page - 1) & -page), offset & -page,
                                 .executable = flags == RX};
        offset += size;
        address += size + bss + test_random(seed) % 2 * 0x100000;
    }
    return count;
}

TEST(any_layout_under_any_page_size_translates_exactly)
{
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        uint64_t page = 0x1000U << 2 * (test_random(&seed) % 3);
        uint64_t bias = test_random(&seed) % 4 ? BASE + test_random(&seed) % 0x1000 * page : 0;
        test_segment segments[8];
        tp_region regions[8];
        size_t count = link_and_load(&seed, page, bias, segments, regions);
        LOADED file = load(bias ? ET_DYN : ET_EXEC, round % 2, segments, count, regions, count);
        for (size_t i = 0; i < count; i++) {
            uint64_t inside = segments[i].address + test_random(&seed) % segments[i].file_size;
            int64_t placed = place(&file, i, bias + inside);
            if (placed != -TP_MISS_AMBIGUOUS || segments[i].flags != RW)
                assert_int_equal(placed, inside);
        }
    }
}

static uint64_t extreme_number(uint64_t *seed)
{
    static const uint64_t numbers[] = {
        0, 1, 0x1000, 0x3000, 0x10000, INT64_MAX, (uint64_t)INT64_MIN, UINT64_MAX - 0xfff, UINT64_MAX};
    return numbers[test_random(seed) % TP_COUNT_OF(numbers)];
}

TEST(absurd_headers_and_maps_never_place_an_address_outside_a_segment)
{
    uint64_t seed = 2;
    for (int round = 0; round < 3000; round++) {
        test_segment segments[3];
        tp_region regions[3];
        for (size_t i = 0; i < 3; i++) {
            uint64_t n[8];
            for (size_t j = 0; j < TP_COUNT_OF(n); j++)
                n[j] = extreme_number(&seed);
            segments[i] = (test_segment){test_random(&seed) % 8, n[0], n[1], n[2], n[3], .alignment = n[4]};
            regions[i] = (tp_region){n[5], n[6], n[7], .executable = test_random(&seed) % 2};
        }
        LOADED file = load(round % 3 ? ET_DYN : ET_EXEC, round % 2, segments, 3, regions, 3);
        for (size_t i = 0; i < 3; i++) {
            tp_proposal choice;
            uint64_t address = extreme_number(&seed);
            if (tp_biases_place(&file.biases, i, address, &choice) == TP_MISS_NONE ||
                tp_biases_lend(&file.biases, i, true, address, &choice))
                assert_true(address - choice.bias - choice.segment->address < choice.segment->memory_size);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_that_shares_its_first_page_with_the_headers),
        cmocka_unit_test(each_code_segment_has_its_own_distance_from_the_file),
        cmocka_unit_test(other_mappings_decide_between_bss_and_what_follows_in_the_file),
        cmocka_unit_test(a_segment_without_file_bytes_proposes_nothing),
        cmocka_unit_test(only_a_build_id_excuses_a_mapping_that_overruns),
        cmocka_unit_test(a_file_with_more_code_than_was_mapped_is_refused),
        cmocka_unit_test(the_loaders_first_mapping_spans_the_image),
        cmocka_unit_test(a_mapping_that_pprof_rebased_still_fits),
        cmocka_unit_test(a_fixed_program_moves_only_if_its_build_id_matches),
        cmocka_unit_test(a_fixed_program_may_map_part_of_its_code_again),
        cmocka_unit_test(a_map_without_offsets_serves_a_fixed_program),
        cmocka_unit_test(whole_space_and_stated_biases),
        cmocka_unit_test(a_debug_file_is_matched_by_the_size_of_its_code),
        cmocka_unit_test(a_debug_file_with_two_like_segments_needs_both_mappings),
        cmocka_unit_test(any_layout_under_any_page_size_translates_exactly),
        cmocka_unit_test(absurd_headers_and_maps_never_place_an_address_outside_a_segment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
