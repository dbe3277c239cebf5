"""-disasm for each CPU, on programs that LLVM's assembler makes."""

import random
import re
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from support.listings import Loaded, disasm, only, tool
from support.run import trueprof

# For each CPU: its options for llvm-mc, then lines of assembly with a pattern for what each is listed as.
# `near` labels the first line and `other` the next function. BAD stands for bytes that are no instruction.
X86 = [
    ("nop", "nop"),
    ("jne near", r"jne\s+NEAR"),
    ("call other", r"call\w?\s+OTHER"),
    ("lock incl (%eax)", r"lock incl\s"),
]
AARCH64 = [
    ("ldadd x0, x1, [x2]", r"ldadd\s+x0, x1, \[x2\]"),
    ("b.ne near", r"b\.ne\s+NEAR"),
    ("bl other", r"bl\s+OTHER"),
    ("cbz x1, other", r"cbz\s+x1, OTHER"),
    ("tbnz w1, #3, near", r"tbnz\s+w1, #(0x)?3, NEAR"),
    ("adr x1, other", r"adr\s+x1, OTHER"),
    (".inst 0xffffffff", "BAD"),
    (".word 0xd503201f", "BAD"),  # data, although it would decode
    ("paciasp", "paciasp"),
    ("ptrue p0.s", r"ptrue\s+p0\.s"),
]
ARM = [
    ("add r0, r1, r2", r"add\s+r0, r1, r2"),
    ("bne near", r"bne\s+NEAR"),
    ("bl other", r"bl\s+OTHER"),
    (".word 0xe1a00000", "BAD"),
    ("bx lr", r"bx\s+lr"),
]
THUMB = [
    ("adds r0, r1, r2", r"adds\s+r0, r1, r2"),
    ("bne near", r"bne\s+NEAR"),
    ("bl other", r"bl\s+OTHER"),
    ("it eq", r"it\s+eq"),
    ("moveq r0, r1", r"moveq\s+r0, r1"),
    (".word 0xbf00bf00", "BAD"),
    ("bx lr", r"bx\s+lr"),
]
RISCV = [
    ("mul a0, a1, a2", r"mul\s+a0, a1, a2"),
    ("c.beqz a0, near", r"beqz\s+a0, NEAR"),
    ("c.j near", r"j\s+NEAR"),
    ("blt a0, a1, near", r"blt\s+a0, a1, NEAR"),
    ("jal other", r"jal\s+OTHER"),
    ("1: auipc ra, %pcrel_hi(other)", "auipc"),
    ("jalr ra, %pcrel_lo(1b)(ra)", r"jalr.*# OTHER"),
    (".4byte 0xffffff8b", "BAD"),
    ("ret", "ret"),
]
POWERPC = [
    ("add 3, 4, 5", r"add\s+r?3, r?4, r?5"),
    ("bne near", r"(bne|bf).*NEAR"),
    ("bl other", r"bl\s+OTHER"),
    (".long 1", "BAD"),
    ("blr", "blr"),
]
S390 = [
    ("agr %r1, %r2", r"agr\s+%r1, %r2"),
    ("jne near", r"jne\s+NEAR"),
    ("brasl %r14, other", r"brasl\s+%r14, OTHER"),
    (".short 0x0100", "BAD"),
    ("br %r14", r"br\s+%r14"),
]
CPUS = {
    "x86_64": ([], [*X86, (".byte 0x06", "BAD"), ("ret", "ret")]),
    "i686": ([], X86),
    "aarch64": (["-mattr=+lse,+pauth,+sve"], AARCH64),
    "aarch64_be": (["-mattr=+lse,+pauth,+sve"], AARCH64),
    "armv7a": ([], ARM),
    "thumbv7a": ([], THUMB),
    "riscv64": (["-mattr=+m,+c"], RISCV),
    "riscv32": (["-mattr=+m,+c"], RISCV),
    "powerpc64le": ([], POWERPC),
    "powerpc": ([], POWERPC),
    "s390x": ([], S390),
}


def assemble(cpu, more=""):
    options, lines = CPUS[cpu]
    kind = ".thumb_func\n" if cpu.startswith("thumb") else ""
    body = "\n".join(source for source, _ in lines) + more
    Path("a.s").write_text(
        f".text\n.globl _start\n.type _start,%function\n{kind}_start:\n.Lnear:\n{body.replace('near', '.Lnear')}\n"
        f".size _start,.-_start\n.balign 4\n.type other,%function\n{kind}other:\n{lines[0][0]}\n.size other,.-other\n"
    )
    tool("llvm-mc", f"-triple={cpu}-linux-gnu", *options, "-filetype=obj", "-o", "a.o", "a.s")
    linker = "s390x-linux-gnu-ld" if cpu == "s390x" else "ld.lld"
    if not shutil.which(linker):
        pytest.skip(f"{linker} is not installed")
    tool(linker, "-o", "a", "a.o")
    addresses = {name: int(value, 16) for value, name in re.findall(r"(?m)^(\w+) [tT] (\w+)$", tool("llvm-nm", "a"))}
    return Loaded(Path("a").resolve()), addresses["_start"] & ~1, addresses["other"] & ~1


@pytest.mark.parametrize("cpu", CPUS)
def test_instructions_targets_and_bytes_that_do_not_decode(cpu):
    loaded, start, other = assemble(cpu)
    profile = loaded.profile([start])
    assert trueprof("-disasm=_start", profile).err == ""
    texts = [row[2] for row in only(disasm("_start", profile)).rows.values()]
    names = {"NEAR": f"{start:#x} <_start>$", "OTHER": f"{other:#x} <other>$", "BAD": r"\.byte\s+0x"}
    expected = [re.sub("NEAR|OTHER|BAD", lambda word: names[word[0]], pattern) for _, pattern in CPUS[cpu][1]]
    assert [text for text, pattern in zip(texts, expected, strict=True) if not re.match(pattern, text)] == []


@pytest.mark.parametrize("cpu", ["x86_64", "aarch64", "thumbv7a", "powerpc64le"])
def test_llvm_objdump_gives_the_same_boundaries_and_targets(cpu):
    loaded, start, _ = assemble(cpu)
    profile = loaded.profile([start])

    def outline(*args):
        rows = only(disasm("_start", *args, profile)).rows
        return {address: re.findall(r"0x\w+ <\w+>", row[2]) for address, row in rows.items() if "adr" not in row[2]}

    assert outline(f"-tools=llvm-objdump:{Path(shutil.which('llvm-objdump')).parent}") == outline()


@pytest.mark.parametrize("cpu", ["x86_64", "aarch64", "armv7a", "thumbv7a", "riscv64", "powerpc64le"])
def test_decoding_goes_on_to_the_end_of_random_bytes(cpu):
    Path("noise").write_bytes(random.Random(1).randbytes(40_000))
    loaded, start, other = assemble(cpu, '\n.incbin "noise"')
    tool("llvm-objcopy", "--strip-all", "--keep-symbol=_start", "a")  # or the noise would be marked as data
    addresses = list(only(disasm("_start", loaded.profile([start]))).rows)
    assert addresses[0] == start
    assert all(0 < after - before <= 18 for before, after in pairwise([*addresses, other]))
