"""Unwinding on each CPU, from registers and stacks that the tests write."""

import struct
import subprocess
from pathlib import Path

import pytest
from support import proto
from support.perf_data import IN_USER, USUAL, Event, Field, Recording
from support.run import built_once, trueprof

# _start calls middle, which saves two words and calls leaf, which saves nothing.
PROGRAM = """
.cfi_sections {section}
.macro function name; .globl \\name; .type \\name, %function; \\name: .cfi_startproc; .endm
.macro end_of name; .cfi_endproc; .size \\name, . - \\name; .endm
function _start; .cfi_undefined {link}; {call} middle; .Lin_start: nop; end_of _start
function middle; {prologue}; {call} leaf; .Lin_middle: nop; end_of middle
function leaf; .Lin_leaf: nop; end_of leaf
.section .rodata; .ascii "HERE"; .long .Lin_leaf, .Lin_middle, .Lin_start
"""
STACK = 0x7FF000
X86 = {"call": "call", "mask": 1 << 7 | 1 << 8}
CPUS = {
    "x86_64": X86 | {"word": "Q", "link": "rip", "prologue": "push %rbx; .cfi_adjust_cfa_offset 8"},
    "i386": X86 | {"word": "I", "link": "eip", "prologue": "push %ebx; .cfi_adjust_cfa_offset 4"},
    "aarch64": {
        "word": "Q",
        "link": "x30",
        "call": "bl",
        "mask": 7 << 30,
        "prologue": ".cfi_negate_ra_state; stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x30, -8",
    },
    "armv7": {
        "word": "I",
        "link": "lr",
        "call": "bl",
        "mask": 7 << 13,
        "prologue": "push {r4, lr}; .cfi_def_cfa_offset 8; .cfi_offset lr, -4",
    },
    "riscv64": {
        "word": "Q",
        "link": "ra",
        "call": "jal",
        "mask": 7,
        "prologue": "addi sp, sp, -16; .cfi_def_cfa_offset 16; sd ra, 8(sp); .cfi_offset ra, -8",
    },
}
CPUS["aarch64_be"] = CPUS["aarch64"]


def link(cpu, section=".eh_frame", bare=None):
    """Returns the program, and the addresses in leaf, middle and _start. The function `bare` has only .ARM.exidx."""
    program = PROGRAM
    if bare:
        program = program.replace("_start; .cfi_undefined {link}", "_start")
        program = program.replace(f"function {bare}", f".globl {bare}; .type {bare}, %function; {bare}: .fnstart")
        program = program.replace(f"end_of {bare}", f".fnend; .size {bare}, . - {bare}")
        program += ".globl __aeabi_unwind_cpp_pr0; __aeabi_unwind_cpp_pr0:\n"

    def build(folder):
        (folder / "app.s").write_text(program.format(section=section, **CPUS[cpu]))
        flags = ["-nostdlib", "-static", "-fuse-ld=lld", "-Wl,--image-base=0x400000,-z,separate-code,--build-id"]
        flags += ["-mno-relax"] * (cpu == "riscv64") + ["-Wl,-z,max-page-size=4096"]
        subprocess.run(["clang", f"--target={cpu}-linux-gnueabi", *flags, "app.s", "-o", "app"], cwd=folder, check=True)

    path = built_once("unwind", build, cpu, section, program, CPUS[cpu]) / "app"
    table = path.read_bytes().partition(b"HERE")[2]
    return path, [int.from_bytes(table[at : at + 4], "big" if cpu.endswith("_be") else "little") for at in (0, 4, 8)]


def start(cpu, path, event):
    host = {"i386": "x86_64", "armv7": "armv7l"}.get(cpu, cpu)
    recording = Recording(event, order=">" if cpu.endswith("_be") else "<", arch=host)
    recording.mmap2(str(path), 0x401000, offset=0x1000)
    return recording


def record(cpu, path, addresses, signature=0x5A << 48):
    leaf, middle, root = addresses
    shape = CPUS[cpu]
    event = Event(fields=USUAL | Field.REGS_USER | Field.STACK_USER, registers=shape["mask"])
    recording = start(cpu, path, event)
    if shape["call"] == "call":
        registers, words = [STACK, leaf], [middle, 0, root]
    elif cpu == "riscv64":
        registers, words = [leaf, middle, STACK], [0, root]
    elif cpu == "armv7":
        registers, words = [STACK, middle, leaf], [0, root]
    else:
        registers, words = [middle, STACK, leaf], [0, root | signature]
    stack = recording.pack(shape["word"] * (len(words) + 4), *words, *[middle] * 4)
    recording.sample(ip=leaf, registers=registers, stack=stack, abi=1 if shape["word"] == "I" else 2)
    return recording.write()


def stacks(*args):
    return proto.parse(trueprof("-proto", "-strict", *args).stdout).stacks()


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("section", [".eh_frame", ".debug_frame"])
def test_each_cpu(cpu, section):
    assert stacks(record(cpu, *link(cpu, section))) == {"_start;middle;leaf": 1}


@pytest.mark.parametrize("bits", [36, 39, 42, 47, 48, 52])
def test_signatures_are_stripped_for_each_size_of_address_space(bits):
    path, (leaf, middle, root) = link("aarch64")
    signature = 0xFF7F_FFFF_FFFF_FFFF >> bits << bits
    assert stacks(record("aarch64", path, (leaf, middle | signature, root), signature)) == {"_start;middle;leaf": 1}
    recording = start("aarch64", path, Event(fields=USUAL | Field.REGS_USER, registers=1 << 30))
    recording.sample(IN_USER, leaf, root, registers=[middle | signature])
    assert stacks(recording.write()) == {"_start;middle;leaf": 1}


def test_tables_in_a_separate_debug_file():
    path, addresses = link("x86_64", ".debug_frame")
    subprocess.run(["objcopy", "--only-keep-debug", "--compress-debug-sections", path, "app.debug"], check=True)
    subprocess.run(["objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", path, "app"], check=True)
    assert stacks(record("x86_64", Path("app").resolve(), addresses)) == {"_start;middle;leaf": 1}


def test_a_missing_binary_ends_the_stack_with_a_warning():
    result = trueprof("-proto", record("x86_64", "/gone/app", link("x86_64")[1]))
    assert proto.parse(result.stdout).stacks() == {"?": 1}
    assert "1 stacks end early for want of a binary, such as /gone/app" in result.err


def test_callers_that_a_refused_file_gave_are_taken_back():
    path, (leaf, middle, root) = link("i386")
    result = trueprof("-proto", record("i386", path, (leaf, middle - 1, root)))
    assert [len(sample.stack) for sample in proto.parse(result.stdout).samples] == [1]
    assert f"1 stacks end early for want of a binary, such as {path}" in result.err


def test_a_named_copy_of_a_program_that_was_rebuilt_gives_its_tables():
    body = "__attribute__((noipa)) void %s(void) { volatile char room[%d]; for (long i = 0; i < 9e6; i++) room[0]++; }"
    for name, size in ("app", 400), ("next", 4000):
        source = body % ("work", size) + "int main(void) { work(); return 1; }"
        subprocess.run(["gcc", "-O1", "-xc", "-", "-o", name], input=source.encode(), check=True)
    subprocess.run(
        "perf record -q -N -z -e cpu-clock:u --call-graph dwarf --user-callchains ./app".split(), check=False
    )
    Path("app").rename("app.old")
    Path("next").rename("app")
    found = proto.parse(trueprof("-proto", "app.old", "perf.data").stdout).stacks()
    assert {stack.split(";")[-2] for stack in found if stack.endswith(";work")} == {"main"}


def test_a_stack_deeper_than_its_copy_is_reported():
    path, (leaf, middle, _) = link("x86_64")
    recording = start("x86_64", path, Event(fields=USUAL | Field.REGS_USER | Field.STACK_USER, registers=X86["mask"]))
    recording.sample(registers=[STACK, leaf], stack=recording.words([middle, 0]))
    result = trueprof("-proto", recording.write())
    assert proto.parse(result.stdout).stacks() == {"middle;leaf": 1}
    assert "--call-graph dwarf,65528" in trueprof("-top", "perf.data").err


@pytest.mark.parametrize(("bare", "stack", "warns"), [("leaf", "leaf", True), ("_start", "_start;middle;leaf", False)])
def test_stacks_that_end_for_want_of_tables_are_broken_unless_at_their_usual_root(bare, stack, warns):
    path, (leaf, middle, root) = link("armv7", ".debug_frame", bare)
    recording = start("armv7", path, Event(fields=USUAL | Field.REGS_USER | Field.STACK_USER, registers=7 << 13))
    for _ in range(20):
        recording.sample(registers=[STACK, middle, leaf], abi=1, stack=struct.pack("<4I", 0, root, 0, 0))
    result = trueprof("-folded", recording.write())
    assert result.out == f"{stack} 20\n"
    assert ("100% of" in result.err and ".ARM.exidx" in result.err) if warns else result.err == ""


def test_simd_registers_are_skipped():
    path, (leaf, middle, _) = link("x86_64")
    recording = start("x86_64", path, Event(fields=USUAL | Field.REGS_USER | Field.STACK_USER, registers=X86["mask"]))
    simd = [3, 2, 1, 1, *[0xBAD] * 7]
    recording.sample(registers=[STACK, leaf], abi=6, simd=simd, stack=recording.words([middle, 0]))
    assert proto.parse(trueprof("-proto", recording.write()).stdout).stacks() == {"middle;leaf": 1}


def test_generated_code_is_left_by_its_frame_pointer():
    path, (_, middle, root) = link("x86_64")
    recording = start("x86_64", path, Event(fields=USUAL | Field.REGS_USER | Field.STACK_USER, registers=7 << 6))
    recording.mmap2("//anon", 0x10000)
    Path("perf-100.map").write_text("10000 100 generated\n")
    recording.sample(registers=[STACK + 8, STACK, 0x10010], stack=recording.words([9, 0, middle, 0, root]))
    assert stacks(recording.write()) == {"_start;middle;generated": 1}


def test_frame_pointers_on_aarch64_get_the_caller_from_the_link_register():
    path, (leaf, middle, root) = link("aarch64")
    recording = start("aarch64", path, Event(fields=USUAL | Field.REGS_USER, registers=1 << 30))
    recording.sample(IN_USER, leaf, root, registers=[middle])
    recording.sample(IN_USER, middle, root, registers=[middle])
    assert stacks(recording.write()) == {"_start;middle;leaf": 1, "_start;middle": 1}
