// SPDX-License-Identifier: Apache-2.0
// unwind.c - call frame information, and a stack to walk with it. The first part is a byte that picks the CPU and
// then the stack; the others are .eh_frame_hdr, .eh_frame and .debug_frame.
#include "support/elf_writer.h"
#include "support/fuzz.h"
#include "unwind/unwinder.h"

enum { CODE = 0x1000, FRAME_HEADER = 0x2000, FRAMES = 0x3000, STACK = 0x8000, STARTS = 8, MAX_STEPS = 1 << 16 };

static void save_binary(unsigned form, tp_bytes parts)
{
    static const uint16_t machines[] = {EM_X86_64, EM_386, EM_AARCH64, EM_ARM, EM_RISCV, EM_PPC64, EM_S390, EM_NONE};
    test_elf elf = {.machine = machines[form % 8], .big_endian = form & 8};
    elf.narrow = elf.machine == EM_386 || elf.machine == EM_ARM;
    test_elf_section(&elf, (test_section){form & 16 ? ".plt" : ".text", TEST_CODE, CODE, .size = 0x100});
    for (fuzz_part part; elf.section_count < 4 && fuzz_next_part(&parts, &part);) {
        if (strcmp(part.name, ".eh_frame_hdr") == 0)
            test_elf_section(&elf, (test_section){".eh_frame_hdr", SHF_ALLOC, FRAME_HEADER, part.bytes});
        else if (strcmp(part.name, ".eh_frame") == 0)
            test_elf_section(&elf, (test_section){".eh_frame", SHF_ALLOC, FRAMES, part.bytes});
        else
            test_elf_section(&elf, (test_section){".debug_frame", .contents = part.bytes});
    }
    test_elf_save(&elf, "binary");
}

static tp_error *walk(tp_unwinder *unwinder, const tp_binary *binary, tp_frame_state frame)
{
    for (unsigned column = 0; column < TP_CFI_COLUMNS - 2; column++)
        tp_frame_set(&frame, column, column == frame.cpu->stack_pointer ? STACK : STACK + 8 * (column % 4));
    for (unsigned steps = 0; steps < MAX_STEPS; steps++) {
        const tp_step *step;
        TP_TRY(tp_unwinder_find_step(unwinder, binary, frame.pc - !frame.interrupted, &step));
        if (!(step ? tp_step_by_rules(step, &frame) : tp_step_by_frame_pointer(&frame)))
            return NULL;
    }
    fuzz_fail("the walk does not end", "it took more steps than the stack has bytes");
}

static tp_error *walk_from_each_start(tp_binaries *binaries, tp_bytes stack)
{
    const tp_binary *binary;
    TP_TRY(tp_binaries_open(binaries, &fuzz_context, "binary", NULL, &binary));
    tp_object *object = (tp_object *)binary->object;
    object->eh_frame_header = tp_object_section(object, ".eh_frame_hdr") ? FRAME_HEADER : 0;
    tp_frame_state frame = {tp_cpu_find(object->machine), stack, STACK, object->big_endian, .interrupted = true};
    TP_CLEANUP(tp_unwinder_free) tp_unwinder unwinder = {.context = &fuzz_context};
    for (uint64_t i = 0; frame.cpu && i < STARTS; i++) {
        frame.pc = CODE + i * 13;
        TP_TRY(walk(&unwinder, binary, frame));
    }
    return NULL;
}

tp_error *fuzz_target(tp_bytes input)
{
    tp_cursor first = tp_cursor_of(fuzz_first_part(&input), false);
    save_binary(tp_cursor_u8(&first), input);
    tp_binaries *binaries;
    TP_TRY(tp_binaries_new(&fuzz_context, NULL, &binaries));
    tp_error *error = walk_from_each_start(binaries, tp_cursor_rest(&first));
    tp_binaries_free(binaries);
    return error;
}
