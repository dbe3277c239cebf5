"""The DWARF of real compilers and linkers, at every byte of a program, against llvm-symbolizer."""

import json
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from support.listings import Loaded, symbols, tool
from support.run import TRUEPROF, run_program, trueprof
from support.symbolizer import as_requests, code_addresses, compile_steps, llvm, steps_program, symbolize

FIELDS = "FunctionName", "FileName", "Line", "Column", "Discriminator", "StartLine"


def answers(run, binary, addresses, *flags, warning=None):
    result = run(f"--obj={binary}", "--no-demangle", "--output-style=JSON", *flags, stdin=as_requests(addresses))
    assert warning in result.err if warning else result.err == ""
    lines = result.out.splitlines()
    return [[tuple(frame[field] for field in FIELDS) for frame in json.loads(line)["Symbol"]] for line in lines]


def expected_answers(binary):
    addresses = code_addresses(binary)
    expected = answers(llvm, binary, addresses)
    assert max(map(len, expected)) >= 4, "the compiler no longer inlines"
    return addresses, expected


@pytest.mark.parametrize(
    "build",
    [
        "g++ -gdwarf-2",
        "g++ -gdwarf-3 -gstrict-dwarf",
        "g++ -gdwarf-4 -fdebug-types-section",
        "g++ -gdwarf-5 -O0",
        "g++ -gdwarf-5 -gdwarf64",
        "g++ -flto",
        "g++ -gz=zlib",
        "g++ -ffunction-sections -Wl,--gc-sections",
        "g++ -ffunction-sections -Wl,--gc-sections -fuse-ld=gold -gdwarf-4",
        "g++ -gsplit-dwarf -gdwarf-4",
        "g++ -gsplit-dwarf -gdwarf-5",
        "clang++ -gdwarf-4",
        "clang++ -gdwarf-5 -ffunction-sections -Wl,--gc-sections -fuse-ld=lld",
        "clang++ -gdwarf-5 -gdwarf64 -fuse-ld=lld",
        "clang++ -gline-tables-only",
        "clang++ -flto -fuse-ld=lld",
        "clang++ -gsplit-dwarf -gdwarf-5 -ffunction-sections",
    ],
)
def test_agrees_with_llvm(build):
    binary = compile_steps(".", *build.split())
    addresses, expected = expected_answers(binary)
    assert answers(symbolize, binary, addresses) == expected


@pytest.mark.parametrize("build, packer", [("g++ -gdwarf-4", "dwp"), ("clang++ -gdwarf-5", "llvm-dwp")])
def test_split_units_are_found_in_a_package_and_beside_a_moved_binary(build, packer):
    binary = compile_steps("tree", *build.split(), "-gsplit-dwarf")
    addresses, expected = expected_answers(binary)
    tool(packer, "main.dwo", "other.dwo", "-o", "../all.dwp", cwd="tree")
    Path("tree").rename("moved")
    assert answers(symbolize, "moved/steps", addresses) == expected

    shutil.copy("moved/steps", "steps")
    assert answers(symbolize, "steps", addresses, "--dwp=all.dwp") == expected
    Path("all.dwp").rename("steps.dwp")
    assert answers(symbolize, "steps", addresses) == expected


def move_section(path, name, contents, hole=0):
    """Gives a section of a 64-bit ELF file other contents at the file's end, after a hole that takes no disk space."""
    data = Path(path).read_bytes()
    index = int(re.search(rf"\[ *(\d+)\] {re.escape(name)} ", tool("readelf", "-SW", path))[1])
    header = struct.unpack_from("<Q", data, 0x28)[0] + 64 * index
    offset, size = struct.unpack_from("<QQ", data, header + 24)
    moved = contents(data[offset : offset + size])
    with open(path, "r+b") as file:
        file.seek(header + 24)
        file.write(struct.pack("<QQ", len(data), hole + len(moved)))
        file.seek(len(data) + hole)
        file.write(moved)


@pytest.mark.parametrize("build, packer", [("g++ -gdwarf-4", "dwp"), ("clang++ -gdwarf-5", "llvm-dwp")])
def test_units_above_4_gb_in_a_package(build, packer):
    binary = compile_steps(".", *build.split(), "-gsplit-dwarf")
    addresses, expected = expected_answers(binary)
    tool(packer, "main.dwo", "other.dwo", "-o", "steps.dwp")
    for name in "main.dwo", "other.dwo":
        Path(name).unlink()
    move_section("steps.dwp", ".debug_info.dwo", bytes, hole=1 << 32)
    assert answers(symbolize, binary, addresses) == expected


def test_a_split_unit_with_64_bit_string_offsets():
    def widened(table):
        offsets = [offset for (offset,) in struct.iter_unpack("<I", table[8:])]
        return struct.pack(f"<IQHH{len(offsets)}Q", 0xFFFFFFFF, 4 + 8 * len(offsets), 5, 0, *offsets)

    binary = compile_steps(".", "clang++", "-gdwarf-5", "-gsplit-dwarf")
    addresses, expected = expected_answers(binary)
    move_section("main.dwo", ".debug_str_offsets.dwo", widened)
    assert answers(symbolize, binary, addresses) == expected


@pytest.mark.parametrize("way, evidence", [("Form", "DW_FORM_LLVM_addrx_offset"), ("Expressions", "DW_OP_const4u")])
def test_addresses_as_offsets_from_a_base(way, evidence):
    flags = "clang++", "-gdwarf-5", "-fdebug-compilation-dir=/src"
    addresses, expected = expected_answers(compile_steps("plain", *flags))
    binary = compile_steps(way, *flags, "-mllvm", f"-minimize-addr-in-v5={way}")
    assert evidence in tool("llvm-dwarfdump", "-v", "--debug-info", binary)
    assert answers(symbolize, binary, addresses) == expected


@pytest.mark.once
def test_a_compressed_section_of_over_2_gib_needs_no_flag():
    piece, count = 16 << 20, 130
    frame = run_program("zstd", "-c", stdin=bytes(piece)).stdout

    def lengthened(section):
        kind, size, alignment = struct.unpack_from("<QQQ", section)
        return struct.pack("<QQQ", kind, size + piece * count, alignment) + section[24:] + frame * count

    addresses, expected = expected_answers(steps_program())
    tool("objcopy", "--compress-debug-sections=zstd", steps_program(), "packed")
    move_section("packed", ".debug_str", lengthened)
    assert answers(symbolize, "packed", addresses) == expected


def test_a_dwo_file_of_another_build_is_not_used():
    binary = compile_steps(".", "g++", "-gsplit-dwarf")
    addresses, expected = expected_answers(binary)
    shutil.copy("other.dwo", "main.dwo")
    found = answers(symbolize, binary, addresses, warning="main.dwo is missing or from another build")
    at = addresses.index(symbols(binary)["main"].start)
    assert [frame[:3] for frame in found[at]] == [("main", *expected[at][0][1:3])]
    assert any(len(frames) > 1 for frames in found)


@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]])
def test_dwz_moves_nothing_but_the_entries(flags):
    addresses, expected = expected_answers(steps_program())
    for name in "first", "second":
        shutil.copy(steps_program(), name)
    tool("dwz", *flags, "-m", "common", "-M", "common", "first", "second")
    assert answers(symbolize, "first", addresses) == expected

    Path("common").unlink()
    found = answers(symbolize, "first", addresses, warning="common is missing")
    assert [[frame[1:4] for frame in frames] for frames in found] == [[f[1:4] for f in frames] for frames in expected]


@pytest.mark.parametrize("method", ["zlib-gnu", "zstd"])
def test_compressed_sections(method):
    addresses, expected = expected_answers(steps_program())
    tool("objcopy", f"--compress-debug-sections={method}", steps_program(), "packed")
    assert answers(symbolize, "packed", addresses) == expected


def test_a_separate_debug_file():
    tool("objcopy", "--only-keep-debug", steps_program(), "steps.debug")
    tool("objcopy", "--strip-all", "--add-gnu-debuglink=steps.debug", steps_program(), "steps")
    addresses = code_addresses(steps_program())
    assert answers(symbolize, "steps", addresses) == answers(llvm, "steps", addresses)


def test_an_object_file_is_relocated():
    compile_steps(".", "g++", "-O0")
    addresses = list(symbols("other.o")["_Z11work_unusedi"])
    expected = answers(llvm, "other.o", addresses[-8:])
    assert {frames[-1][0] for frames in answers(symbolize, "other.o", addresses)} == {"_Z11work_unusedi"}
    assert answers(symbolize, "other.o", addresses[-8:]) == expected


def test_go():
    source = "package main\n\nfunc leaf(x int) int { return x * x }\n\nfunc main() { println(leaf(len(name))) }\n"
    Path("main.go").write_text(source + '\nvar name = "go"\n')
    env = {"PATH": "/usr/bin:/bin", "GOCACHE": str(steps_program().parents[1] / "go"), "CGO_ENABLED": "0"}
    tool("go", "build", "-o", "program", "main.go", env=env)
    addresses = sorted(span[len(span) // 2] for span in symbols("program").values() if span)
    expected = answers(llvm, "program", addresses)
    assert sum(len(frames) > 1 for frames in expected) > 100
    assert [pair for pair in zip(answers(symbolize, "program", addresses), expected, strict=True) if pair[1][0][2]] == [
        (frames, frames) for frames in expected if frames[0][2]
    ]


def damage(binary, section, offset):
    """Writes a copy named `damaged`, with 40 bytes of the section overwritten."""
    data = bytearray(Path(binary).read_bytes())
    start = offset + int(re.search(rf"{section} +\w+ +\w+ (\w+)", tool("readelf", "-SW", binary))[1], 16)
    data[start : start + 40] = b"\xfe" * 40
    Path("damaged").write_bytes(data)


def test_a_section_that_cannot_be_inflated_is_named_as_the_cause():
    tool("objcopy", "--compress-debug-sections=zlib", steps_program(), "packed")
    damage("packed", ".debug_abbrev", 60)
    profile = Loaded(Path("damaged").resolve()).profile([symbols("damaged")["main"].start])
    result = trueprof("-top", profile)
    assert result.out.endswith(" main\n") and "section .debug_abbrev: the zlib data is damaged" in result.err


def large_program(method, *flags):
    """Nine megabytes of a unit without code lie before that of the function `late`."""
    compile_steps(".", "g++", *flags)
    Path("late.c").write_text(
        "static inline int twice(int x) { return 2 * x; }\nint late(int x) { return twice(x); }\n"
    )
    Path("filler.s").write_text(
        ".section .debug_info\n.long 2f - 1f\n1: .short 4\n.long 0\n.byte 8\n.zero 9000000\n2:\n"
        ".section .note.GNU-stack\n"
    )
    tool("gcc", "-c", "filler.s")
    tool("gcc", "-O2", "-g", *flags, "main.o", "other.o", "filler.o", "late.c", "-o", "large")
    tool("objcopy", f"--compress-debug-sections={method}", "large", "packed")
    return [symbols("large")[name].start for name in ("main", "late")]


@pytest.mark.parametrize(("method", "flags"), [("zlib", []), ("zstd", []), ("zlib", ["-flto", "-flto-partition=1to1"])])
def test_a_later_query_may_need_more_of_a_large_compressed_section(method, flags):
    addresses = large_program(method, *flags, "-rdynamic")
    command = [TRUEPROF, "symbolize", "--obj=packed", "--output-style=JSON"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        for address in addresses:
            process.stdin.write(as_requests([address]))
            expected = symbolize("--obj=large", "--output-style=JSON", hex(address)).out
            assert json.loads(process.stdout.readline())["Symbol"] == json.loads(expected)[0]["Symbol"]
            assert '"Line":0' not in expected


def test_an_early_unit_needs_only_the_start_of_a_large_compressed_section():
    early, late = large_program("zlib")
    damage("packed", ".debug_info", 5000)
    assert answers(symbolize, "damaged", [early]) == answers(llvm, "large", [early])
    answers(symbolize, "damaged", [early, late], warning="section .debug_info: the zlib data is damaged")


def test_a_damaged_unit_falls_back_on_symbols_and_spares_the_other():
    addresses, expected = expected_answers(steps_program())
    damage(steps_program(), ".debug_info", 0)
    found = answers(
        symbolize,
        "damaged",
        addresses,
        warning="damaged: .debug_info at 0x0: no valid unit header; the symbol table stands in for 1 damaged part of",
    )
    assert [frames[-1][0] for frames in found] == [frames[-1][0] for frames in expected]
    spared = [i for i, frames in enumerate(expected) if frames[-1][1].endswith("other.cc")]
    assert spared and [found[i] for i in spared] == [expected[i] for i in spared]
