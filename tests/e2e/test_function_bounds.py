"""What unwind tables add to a stripped file: the ends of symbols without a size, and functions without a name."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support.listings import Loaded, disasm, only, symbols, tool
from support.objects import elf_code_mapping, function_range, image_mapping, names_at, write_profile
from support.perf_data import Recording
from support.run import trueprof
from support.symbolizer import symbolize

SOURCE = r"""
volatile int sink;
__asm__(".text\n.globl bare\n.type bare, @function\nbare: nop\nret\n");
__attribute__((noinline)) static void first(int n) { while (n--) sink += n * FACTOR; }
__asm__(".text\n.globl framed\n.type framed, @function\nframed: .cfi_startproc\nnop\nret\n.cfi_endproc\n"
        "no_entry: nop\nret\n");
__attribute__((noinline)) static void second(int n) { while (n--) sink ^= n; }
void entry(int n) { first(n); second(n); sink++; }
"""


def library(folder=".", factor=3):
    """Gives the stripped library, and the addresses of its functions. The whole one is `whole.so` beside it."""
    Path(folder).mkdir(exist_ok=True)
    Path("codec.c").write_text(SOURCE)
    whole, stripped = Path(folder, "whole.so"), Path(folder, "libcodec.so").resolve()
    flags = ["-O1", "-g", "-fno-toplevel-reorder", "-shared", "-fPIC", "-Wl,--build-id", f"-DFACTOR={factor}"]
    tool("gcc", *flags, "codec.c", "-o", whole)
    tool("strip", whole, "-o", stripped)
    names = "bare", "first", "framed", "no_entry", "second", "entry"
    return stripped, {name: function_range(whole, name).start for name in names}


def record(stripped, at, path="cpu.pb.gz", first=3):
    addresses = [at["first"] + 2] * first + [at["second"] + 2, at["entry"]]
    return Path(Loaded(stripped).profile(addresses)).rename(path)


def rows(*args):
    """The flat cost of each row of -top."""
    found = re.findall(r"(?m)^ *(-?\d+)\w* +\S+% +\S+% +\S+ +\S+% +(.*)$", trueprof("-top", *args).out)
    return {name: sum(int(flat) for flat, other in found if other == name) for _, name in found}


def placeholder(address):
    return f"[libcodec.so+{address:#x}]"


def test_a_symbol_without_a_size_ends_with_its_function():
    stripped, at = library()
    addresses = [at["bare"] + 1, at["first"], at["framed"] + 1, at["no_entry"], at["second"] + 1]
    expected = ["bare", "", "framed", "", ""]
    assert names_at(*elf_code_mapping(stripped), addresses, quiet=False) == expected
    answers = symbolize(f"--obj={stripped}", *map(hex, addresses)).out.split("\n\n")[:-1]
    assert [answer.split("\n")[0] for answer in answers] == [name or "??" for name in expected]


def test_a_symbol_stays_in_its_section():
    _, at = library()
    tool(
        "objcopy", "--strip-all", "--keep-symbol=_init", "-R", ".eh_frame", "-R", ".eh_frame_hdr", "whole.so", "init.so"
    )
    assert symbolize("--obj=init.so", hex(at["first"])).out.startswith("??\n")


@pytest.mark.parametrize("target", ["i686-w64-windows-gnu", "i686-pc-windows-msvc"])
def test_an_export_of_a_32_bit_dll_ends_with_its_function(target):
    Path("codec.c").write_text(
        "volatile int sink;\nstatic void hidden(void);\nvoid work(void) { if (sink) return; hidden(); sink++; }\n"
        "__attribute__((noinline)) static void hidden(void) { sink--; }\nvoid last(void) {}\n"
    )
    tool("clang", f"--target={target}", "-O1", "-fasynchronous-unwind-tables", "-c", "codec.c", "-o", "codec.o")
    link = ["lld-link", "/lldmingw", "/dll", "/noentry", "/safeseh:no", "/export:work", "codec.o"]
    tool(*link, "/out:symbols.dll", "/debug:symtab")
    tool(*link, "/out:bare.dll")
    addresses = [function_range("symbols.dll", name).start for name in ("work", "hidden")]
    assert names_at(*image_mapping(Path("bare.dll").resolve()), addresses, quiet=False) == ["work", ""]
    assert symbolize("--obj=bare.dll", hex(addresses[1])).out.startswith("??\n")
    last = re.findall(r"(\w+):\s+retl", tool("llvm-objdump", "-d", "--no-show-raw-insn", "bare.dll"))
    assert symbolize(
        "--obj=bare.dll", hex(max(at for at in (int(x, 16) for x in last) if at < addresses[1]))
    ).out.startswith("work\n")


@pytest.mark.parametrize(
    ("target", "body", "size"),
    [
        ("aarch64-pc-windows-msvc", "cbz x0, 1f; ret; 1: tbz w1, #3, 2f; ret; 2: b.eq 3f; ret; 3: ret", 28),
        ("aarch64-pc-windows-msvc", "add x0, x0, #1; b hidden", 8),
        ("thumbv7-pc-windows-msvc", "cbz r0, 1f; bx lr; 1: beq.n 2f; bx lr; 2: movw r0, #7; bx lr", 14),
        ("thumbv7-pc-windows-msvc", "adds r0, #1; b.w hidden", 6),
    ],
)
def test_an_export_of_an_arm_dll_ends_with_its_function(target, body, size):
    Path("codec.s").write_text(f".globl work\nwork:\n{body}\nhidden:\nnop\nnop\n".replace("; ", "\n"))
    tool("clang", f"--target={target}", "-c", "codec.s", "-o", "codec.o")
    tool("lld-link", "/dll", "/noentry", "/export:work", "codec.o", "/out:bare.dll")
    last, after = (hex(0x1000 + size + step) for step in (-2, 2))
    assert symbolize("--obj=bare.dll", "--relative-address", last).out.startswith("work\n")
    assert symbolize("--obj=bare.dll", "--relative-address", after).out.startswith("??\n")


def test_unnamed_functions_stay_apart_and_count_as_unnamed():
    stripped, at = library()
    profile = record(stripped, at)
    assert rows(profile) == {placeholder(at["first"]): 3, placeholder(at["second"]): 1, "entry": 1}
    assert rows(f"-focus={placeholder(at['second'])}", profile) == {placeholder(at["second"]): 1}
    assert "libcodec.so" in trueprof("-top", profile).err
    assert "only 20% of the samples" in trueprof("-top", "-min_named=50%", profile, status=2).err
    assert json.loads(trueprof("-explain", "-format=json", profile).out)["files"][0]["unnamed_share"] == 0.8


def test_a_flame_graph_shows_a_placeholder_whole_and_in_the_colour_of_unnamed_code():
    def box(svg, title):
        return re.search(rf'(?s)<title>{re.escape(title)}.*?fill="([^"]+)".*?<text[^>]*>([^<]*)', svg).groups()

    stripped, at = library()
    profile = Loaded(stripped).profile([at["first"], at["no_entry"], at["entry"]])
    trueprof("-flamegraph", "-output=flame.svg", profile)
    svg = Path("flame.svg").read_text()
    grey = box(svg, "[libcodec.so]")[0]
    assert box(svg, placeholder(at["first"])) == (grey, placeholder(at["first"]))
    assert box(svg, "entry")[0] != grey


def test_an_unnamed_function_is_disassembled():
    stripped, at = library()
    routine = only(disasm(placeholder(at["first"]), write_profile(*elf_code_mapping(stripped), [at["first"]])))
    whole = only(disasm("^first$", write_profile(*elf_code_mapping(Path("whole.so").resolve()), [at["first"]])))
    assert list(routine.rows) == list(whole.rows)
    assert routine.costs() == {at["first"]: (1, 1)}


def test_placeholders_survive_saving_and_give_way_to_a_debug_file():
    stripped, at = library("build")
    before = rows(record(stripped, at))
    trueprof("-proto", "-output=saved.pb.gz", "cpu.pb.gz")
    assert rows("saved.pb.gz") == rows("-symbolize=none", "saved.pb.gz") == before
    stripped.rename("elsewhere")
    assert rows("saved.pb.gz") == before
    assert "only 20%" in trueprof("-top", "-min_named=50%", "saved.pb.gz", status=2).err

    tool("objcopy", "--only-keep-debug", "build/whole.so", "build/libcodec.so.debug")
    tool("objcopy", "--add-gnu-debuglink=build/libcodec.so.debug", "elsewhere", stripped)
    assert rows("saved.pb.gz") == {"first": 3, "second": 1, "entry": 1}


@pytest.mark.parametrize("saved", [False, True])
def test_unnamed_functions_are_compared_only_within_one_build(saved):
    stripped, at = library("old")
    record(stripped, at, "old.pb.gz")
    record(stripped, at, "again.pb.gz", first=7)
    rebuilt, moved = library("new", factor=77777)
    assert moved["second"] != at["second"]
    record(rebuilt, moved, "new.pb.gz", first=7)
    for name in ("old", "again", "new") * saved:
        trueprof("-proto", "-output=saved.pb.gz", f"{name}.pb.gz")
        shutil.move("saved.pb.gz", f"{name}.pb.gz")
    flags = ["-symbolize=none"] * saved + ["-diff_base=old.pb.gz"]
    assert rows(*flags, "again.pb.gz") == {placeholder(at["first"]): 4}
    assert rows(*flags, "new.pb.gz") == {"[libcodec.so]": 4}


FIBERS = r"""
__asm__(".text\n"
        ".type neighbour, @function\nneighbour: .cfi_startproc\nnop\nret\n.cfi_endproc\n.size neighbour, .-neighbour\n"
        ".type fiber_exit, @function\nfiber_exit: .cfi_startproc\nnop\nnop\nnop\ncall main\n.cfi_endproc\n"
        ".size fiber_exit, .-fiber_exit\n"
        ".type after_call, @function\nafter_call: .cfi_startproc\nnop\nret\n.cfi_endproc\n.size after_call, 2\n"
        ".p2align 4\n.fill 15, 1, 0x90\n.cfi_startproc\n.cfi_signal_frame\nnop\n"
        ".type trampoline, @function\ntrampoline: nop\nret\n.cfi_endproc\n.size trampoline, 2\n");
int main(void) { return 0; }
"""


@pytest.mark.parametrize("removed", [[], ["-R.eh_frame", "-R.eh_frame_hdr"]])
def test_a_return_address_at_a_first_byte_is_in_the_function_before_only_after_a_call(removed):
    Path("fibers.c").write_text(FIBERS)
    tool("gcc", "-O1", "fibers.c", "-o", "whole")
    tool("objcopy", *removed, "whole", "fibers")
    at, loaded = symbols("fibers"), Loaded(Path("fibers").resolve())
    recording, mapping = Recording(), loaded.mapping
    recording.mmap2(
        mapping.file, mapping.start, mapping.limit - mapping.start, mapping.offset, build_id=mapping.build_id
    )
    for name in "fiber_exit", "after_call", "after_call", *["trampoline"] * 3:
        recording.sample(loaded.bias + at["main"].start, loaded.bias + at[name].start)
    assert trueprof("-folded", recording.write()).out.splitlines() == ["fiber_exit;main 3", "trampoline;main 3"]
