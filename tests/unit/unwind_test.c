// SPDX-License-Identifier: Apache-2.0
// unwind_test.c - call frame instructions, expressions and steps.
#include "support/check.h"
#include "unwind/step.h"

#define BYTES(...) ((tp_bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})})

enum { RBX = 3, RBP = 6, RSP = 7, RIP = 16, STACK = 0x7000, FUNCTION = 0x1000 };

// The words at STACK are 0x100, 0x101 and so on.
static tp_frame_state frame_at(uint64_t pc, uint16_t machine)
{
    static const uint8_t words[] = {0, 1, 0, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 0,
                                    2, 1, 0, 0, 0, 0, 0, 0, 3, 1, 0, 0, 0, 0, 0, 0};
    tp_frame_state frame = {tp_cpu_find(machine), {words, sizeof words}, STACK, .pc = pc, .interrupted = true};
    tp_frame_set(&frame, frame.cpu->stack_pointer, STACK);
    tp_frame_set(&frame, frame.cpu->program_counter, pc);
    return frame;
}

// Unwinds a frame in a function of 256 bytes whose .debug_frame entry has these instructions.
static bool step(tp_bytes instructions, tp_frame_state *frame)
{
    static const uint8_t head[] = {
        14, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 1, 0,  1, 0x78, RIP, 0x0c, RSP, 8, 0x80 | RIP, 1, // the common entry
        0,  0, 0, 0, 0,    0,    0,    0,    0, 16, 0, 0,    0,   0,    0,   0, 0,          1, 0, 0, 0, 0, 0, 0};
    enum { ENTRY = 18, ENTRY_HEAD_SIZE = 20 };
    uint8_t section[256];
    memcpy(section, head, sizeof head);
    memcpy(section + sizeof head, instructions.data, instructions.size);
    section[ENTRY] = (uint8_t)(ENTRY_HEAD_SIZE + instructions.size);

    tp_cfi cfi = {TP_DEBUG_FRAME, {section, sizeof head + instructions.size}, .word_size = 8};
    assert_ok(tp_cfi_build_index(&cfi));
    TP_AUTO_ARENA arena = {0};
    tp_cfi_row row;
    bool stepped = tp_cfi_find_row(&cfi, frame->pc, &row) && tp_step_by_rules(tp_step_from_row(&arena, &row), frame);
    tp_cfi_free(&cfi);
    return stepped;
}

// 0 if the step fails.
static uint64_t caller(tp_bytes instructions, uint64_t pc)
{
    tp_frame_state frame = frame_at(pc, EM_X86_64);
    return step(instructions, &frame) ? frame.pc : 0;
}

TEST(a_row_holds_from_its_address_to_the_next)
{
    // At 1 the frame is 16 bytes and is remembered; at 5 it is 24; at 9 it is as remembered.
    tp_bytes code = BYTES(0x41, 0x0e, 16, 0x0a, 0x02, 4, 0x13, 0x7d, 0x03, 4, 0, 0x0b);
    const uint64_t expected[][2] = {{0, 0x100}, {1, 0x101}, {4, 0x101}, {5, 0x102}, {9, 0x101}, {255, 0x101}, {256, 0}};
    for (size_t i = 0; i < TP_COUNT_OF(expected); i++)
        assert_int_equal(caller(code, FUNCTION + expected[i][0]), expected[i][1]);
    assert_int_equal(caller(code, FUNCTION - 1), 0);
}

TEST(rules_see_the_registers_as_they_were)
{
    tp_frame_state frame = frame_at(FUNCTION, EM_X86_64);
    tp_frame_set(&frame, RBX, 0xb);
    assert_true(step(BYTES(0x0e, 16, 0x80 | RBX, 2, 0x09, RBP, RBX, 0x14, 12, 1), &frame));
    assert_int_equal(frame.registers[RBX], 0x100);
    assert_int_equal(frame.registers[RBP], 0xb);
    assert_int_equal(frame.registers[12], STACK + 8);
    assert_int_equal(frame.registers[RSP], STACK + 16);
}

TEST(a_register_that_was_popped_keeps_its_value)
{
    tp_frame_state frame = frame_at(FUNCTION, EM_X86_64);
    tp_frame_set(&frame, RBP, 0xb);
    uint64_t value = 0;
    assert_true(step(BYTES(0x80 | RBP, 2), &frame) && tp_frame_get(&frame, RBP, &value));
    assert_int_equal(value, 0xb);
}

TEST(a_plt_entry_has_pushed_a_word_from_its_twelfth_byte_on)
{
    tp_bytes code = BYTES(0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22);
    assert_int_equal(caller(code, FUNCTION + 0x1a), 0x100);
    assert_int_equal(caller(code, FUNCTION + 0x1b), 0x101);
}

TEST(a_walk_ends_where_the_rules_give_no_caller)
{
    assert_int_equal(caller(BYTES(0x07, RIP), FUNCTION), 0);     // undefined
    assert_int_equal(caller(BYTES(0x08, RIP), FUNCTION), 0);     // itself
    assert_int_equal(caller(BYTES(0x0e, 40), FUNCTION), 0);      // past the copy
    assert_int_equal(caller(BYTES(0x0d, RBP), FUNCTION), 0);     // by an unknown register
    assert_int_equal(caller(BYTES(0x0b), FUNCTION), 0);          // nothing was remembered
    assert_int_equal(caller(BYTES(0x3f, 0, 0, 0), FUNCTION), 0); // an unknown instruction
}

TEST(expressions)
{
    const struct {
        tp_bytes code;
        uint16_t machine;
        bool valid;
        uint64_t value;
    } cases[] = {
        {BYTES(0x77, 8, 0x06, 0x23, 4), EM_X86_64, true, 0x105},
        {BYTES(0x74, 8, 0x06), EM_386, true, 0x101},
        {BYTES(0x09, 0xfa, 0x32, 0x1b, 0x19), EM_X86_64, true, 3},
        {BYTES(0x30, 0x31, 0x1c), EM_386, true, UINT32_MAX},
        {BYTES(0x30, 0x31, 0x1c, 0x30, 0x2d), EM_386, true, 1},
        {BYTES(0x31, 0x32, 0x33, 0x17, 0x13, 0x16, 0x1c), EM_X86_64, true, (uint64_t)-2},
        {BYTES(0x35, 0x31, 0x28, 1, 0, 0x36), EM_X86_64, true, 5},
        {BYTES(0x2f, 0xfd, 0xff), EM_X86_64, false},
        {BYTES(0x31, 0x30, 0x1b), EM_X86_64, false},
        {BYTES(0x30, 0x06), EM_X86_64, false},
        {BYTES(0x22), EM_X86_64, false},
    };
    for (size_t i = 0; i < TP_COUNT_OF(cases); i++) {
        tp_frame_state frame = frame_at(FUNCTION, cases[i].machine);
        uint64_t value;
        assert_int_equal(tp_frame_evaluate(&frame, cases[i].code, NULL, &value), cases[i].valid);
        if (cases[i].valid)
            assert_int_equal(value, cases[i].value);
    }
}

TEST(random_instructions_never_walk_forever)
{
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        uint8_t code[6];
        for (size_t i = 0; i < sizeof code; i++)
            code[i] = (uint8_t)(test_random(&seed) % (i % 2 ? 256 : 24));
        tp_frame_state frame = frame_at(FUNCTION, EM_X86_64);
        for (int steps = 0; step((tp_bytes){code, sizeof code}, &frame); steps++) {
            assert_true(steps < 40);
            frame.pc = FUNCTION;
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_holds_from_its_address_to_the_next),
        cmocka_unit_test(rules_see_the_registers_as_they_were),
        cmocka_unit_test(a_register_that_was_popped_keeps_its_value),
        cmocka_unit_test(a_plt_entry_has_pushed_a_word_from_its_twelfth_byte_on),
        cmocka_unit_test(a_walk_ends_where_the_rules_give_no_caller),
        cmocka_unit_test(expressions),
        cmocka_unit_test(random_instructions_never_walk_forever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
