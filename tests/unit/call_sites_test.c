// SPDX-License-Identifier: Apache-2.0
// call_sites_test.c - call instructions of each CPU, and the verdict on a list of return addresses.
#include "binaries/call_sites.h"

#include "support/check.h"
#include "support/elf_writer.h"

typedef struct {
    uint16_t machine;
    bool big_endian;
    tp_str code;
    bool is_call;
} instruction;

#define CALL(machine, big_endian, code)         \
    {                                           \
        machine, big_endian, TP_STR(code), true \
    }
#define OTHER(machine, big_endian, code)         \
    {                                            \
        machine, big_endian, TP_STR(code), false \
    }

TEST(calls_are_recognized_from_their_end)
{
    const instruction cases[] = {
        CALL(EM_X86_64, false, "\xe8\xf0\xff\xff\xff"),          // call .-11
        CALL(EM_X86_64, false, "\xff\xd0"),                      // call *%rax
        CALL(EM_X86_64, false, "\x41\xff\x54\x24\x08"),          // call *8(%r12)
        CALL(EM_X86_64, false, "\xff\x15\x00\x20\x00\x00"),      // call *0x2000(%rip)
        CALL(EM_X86_64, false, "\xff\x14\xc5\x00\x20\x00\x00"),  // call *0x2000(,%rax,8)
        OTHER(EM_X86_64, false, "\xe8\x00\x00\x00\x40"),         // its target is outside the file
        OTHER(EM_X86_64, false, "\xe9\xf0\xff\xff\xff"),         // jmp
        OTHER(EM_X86_64, false, "\xff\xe0"),                     // jmp *%rax
        OTHER(EM_X86_64, false, "\xff\x50"),                     // a call without its last byte
        CALL(EM_AARCH64, false, "\x04\x00\x00\x94"),             // bl
        CALL(EM_AARCH64, false, "\x20\x00\x3f\xd6"),             // blr x1
        CALL(EM_AARCH64, false, "\x22\x08\x3f\xd7"),             // blraa x1, x2
        OTHER(EM_AARCH64, false, "\x04\x00\x00\x14"),            // b
        OTHER(EM_AARCH64, false, "\x20\x00\x1f\xd6"),            // br x1
        CALL(EM_ARM, false, "\x04\x00\x00\xeb"),                 // bl
        CALL(EM_ARM, false, "\x00\xf0\x04\xf8"),                 // bl, in Thumb
        CALL(EM_ARM, false, "\x98\x47"),                         // blx r3, in Thumb
        CALL(EM_ARM, false, "\x0f\xe0\xa0\xe1\x13\xff\x2f\xe1"), // mov lr, pc; bx r3
        OTHER(EM_ARM, false, "\x70\x47"),                        // bx lr
        CALL(EM_RISCV, false, "\xef\x00\x00\x01"),               // jal ra
        CALL(EM_RISCV, false, "\x82\x97"),                       // c.jalr a5
        OTHER(EM_RISCV, false, "\x6f\x00\x00\x01"),              // j
        CALL(EM_PPC64, true, "\x48\x00\x00\x11"),                // bl
        CALL(EM_PPC64, false, "\x21\x04\x80\x4e"),               // bctrl
        OTHER(EM_PPC64, true, "\x4e\x80\x00\x20"),               // blr
        CALL(EM_S390, true, "\xc0\xe5\x00\x00\x00\x10"),         // brasl %r14
        OTHER(EM_S390, true, "\x07\xfe"),                        // br %r14
    };
    for (size_t i = 0; i < TP_COUNT_OF(cases); i++) {
        uint8_t text[64] = {0};
        memcpy(text + 32 - cases[i].code.size, cases[i].code.data, cases[i].code.size);
        test_elf elf = {.machine = cases[i].machine, .big_endian = cases[i].big_endian};
        test_elf_section(&elf, (test_section){".text", TEST_CODE, 0x1000, {text, sizeof text}});
        TP_AUTO_OBJECT *object = test_elf_open(&elf);
        assert_true(tp_can_test_calls(object));
        if (tp_follows_call(object, 0x1020) != cases[i].is_call)
            fail_msg("case %zu", i);
        assert_false(tp_follows_call(object, 0x1000));
        assert_false(tp_follows_call(object, 0));
    }
}

// A site for each character: '+' follows a call.
static tp_call_evidence weigh(const char *marks, bool is_go)
{
    tp_call_site sites[256];
    size_t count = strlen(marks);
    for (size_t i = 0; i < count; i++)
        sites[i] = (tp_call_site){0x1000 + 16 * i, marks[i] == '+'};
    return tp_weigh_call_sites(sites, count, is_go ? TP_STACKS_OF_GO : TP_STACKS_CLEAN);
}

TEST(few_addresses_give_no_verdict)
{
    assert_int_equal(weigh("", false).verdict, TP_CALLS_TOO_FEW);
    assert_int_equal(weigh("--", false).verdict, TP_CALLS_TOO_FEW);
    assert_int_equal(weigh("+--+-++", false).verdict, TP_CALLS_TOO_FEW);
    assert_int_equal(weigh("-------", true).verdict, TP_CALLS_TOO_FEW);
    assert_int_equal(weigh("+++", false).verdict, TP_CALLS_TOO_FEW);
}

TEST(three_misses_suffice_if_they_are_most)
{
    assert_int_equal(weigh("---", false).verdict, TP_CALLS_DIFFER);
    assert_int_equal(weigh("+--+---", false).verdict, TP_CALLS_DIFFER);
}

TEST(scattered_misses_pass)
{
    assert_int_equal(weigh("++-+++++--++++++-+++++++-++++--++++++++", false).verdict, TP_CALLS_MATCH);
    assert_int_equal(weigh("+-+--++-+++--+-++++---+++-++-+++--++++-+", true).verdict, TP_CALLS_MATCH);
}

TEST(an_edit_is_found_by_the_run_of_misses_after_it)
{
    tp_call_evidence evidence = weigh("++++++++++++++++++++++++++++++++-----+------", false);
    assert_int_equal(evidence.verdict, TP_CALLS_DIFFER);
    assert_int_equal(evidence.worst_first, 0x1000 + 16 * 32);
    assert_int_equal(evidence.worst_tested, 12);
    assert_int_equal(evidence.worst_following, 1);
}

static unsigned count_refusals(uint64_t *seed, unsigned percent_following, size_t count, bool is_go)
{
    unsigned refusals = 0;
    for (int round = 0; round < 1000; round++) {
        char marks[256] = {0};
        for (size_t i = 0; i < count; i++)
            marks[i] = test_random(seed) % 100 < percent_following ? '+' : '-';
        refusals += weigh(marks, is_go).verdict == TP_CALLS_DIFFER;
    }
    return refusals;
}

TEST(random_sites_are_told_apart_at_the_assumed_rates)
{
    uint64_t seed = 1;
    assert_int_equal(count_refusals(&seed, 97, 250, false), 0);
    assert_int_equal(count_refusals(&seed, 90, 250, false), 0);
    assert_in_range(count_refusals(&seed, 80, 250, false), 0, 2);
    assert_int_equal(count_refusals(&seed, 66, 250, true), 0);
    assert_int_equal(count_refusals(&seed, 97, 7, false), 0);
    assert_in_range(count_refusals(&seed, 90, 7, false), 0, 5);
    assert_in_range(count_refusals(&seed, 10, 20, false), 990, 1000);
    assert_in_range(count_refusals(&seed, 10, 80, true), 990, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_are_recognized_from_their_end),
        cmocka_unit_test(few_addresses_give_no_verdict),
        cmocka_unit_test(three_misses_suffice_if_they_are_most),
        cmocka_unit_test(scattered_misses_pass),
        cmocka_unit_test(an_edit_is_found_by_the_run_of_misses_after_it),
        cmocka_unit_test(random_sites_are_told_apart_at_the_assumed_rates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
