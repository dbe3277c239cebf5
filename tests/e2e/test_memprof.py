"""LLVM MemProf raw profiles, as profiles and through -memprof."""

import hashlib
import re
import struct
from pathlib import Path

import pytest
from support import proto
from support.legacy import refusal, save
from support.memprof import Block, Segment, dump, field_names
from support.run import built_once, run_program, trueprof

# Each call of `note` prints where it was made from, and `malloc` stands for the runtime's.
PROGRAM = """#include <stdio.h>
__attribute__((noinline)) void note(const char *name) { printf("%s %p\\n", name, __builtin_return_address(0)); }
static inline __attribute__((always_inline)) void make(void)
{
    note("make");
}
__attribute__((noinline, section("far"))) void fill(void)
{
    (void)0;
    make();
}
void __interceptor_malloc(void (*)(const char *)), library(void (*)(const char *));
int main(void)
{
    note("main");
    fill();
    __interceptor_malloc(note);
    library(note);
    fflush(stdout);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; (c = getc(maps)) != EOF;)
        putchar(c);
}
"""
CALLBACK = 'void NAME(void (*note)(const char *)) { note("NAME"); }\n'
LAYOUTS = {
    "pie": ["-pie"],
    "fixed": ["-no-pie"],
    "two-code-segments": ["-pie", "-Wl,--section-start=far=0x800000"],
    "no-build-id": ["-pie", "-Wl,--build-id=none"],
}


@pytest.fixture(scope="module")
def built():
    def build(folder):
        (folder / "app.c").write_text(PROGRAM)
        for name in ("library", "__interceptor_malloc"):
            (folder / f"{name}.c").write_text(CALLBACK.replace("NAME", name))
        run_program("gcc", "-g", "-shared", "-fPIC", "-Wl,--build-id", "library.c", "-o", "libpart.so", cwd=folder)
        run_program("gcc", "-c", "-fPIC", "__interceptor_malloc.c", cwd=folder)
        for name, flags in LAYOUTS.items():
            inputs = ["app.c", "__interceptor_malloc.o", folder / "libpart.so"]
            run_program("gcc", "-g", "-fPIE", "-Wl,--build-id", *flags, *inputs, "-o", name, cwd=folder)
            (folder / f"{name}.out").write_text(run_program(folder / name).out)

    return built_once("memprof", build, PROGRAM, CALLBACK, LAYOUTS)


def segments_of(path, maps):
    start = int(re.search(rf"(?m)^(\w+)-.* {re.escape(str(path))}$", maps)[1], 16)
    headers = run_program("readelf", "-lnW", path).out
    build_id = "".join(re.findall(r"Build ID: (\w+)", headers))
    loads = [
        (*(int(number, 16) for number in numbers), flags)
        for *numbers, flags in re.findall(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) (...)", headers)
    ]
    bias = start - loads[0][1]
    return [Segment(bias, address, offset, size, build_id) for offset, address, size, flags in loads if "E" in flags]


class Process:
    """One run of the program: its segments, and the address of a call in each function."""

    def __init__(self, folder, layout):
        self.binary = folder / layout
        output = (folder / f"{layout}.out").read_text()
        self.segments = segments_of(self.binary, output) + segments_of(folder / "libpart.so", output)
        self.at = {name: int(address, 16) - 1 for name, address in re.findall(r"(?m)^(\w+) 0x(\w+)$", output)}

    def block(self, stack_id, functions, histogram=(), **fields):
        stack = [self.at[name] for name in ["__interceptor_malloc", *functions.split()]]
        return Block(stack_id, stack, {"AllocCount": 1} | fields, list(histogram))

    def usual_dump(self, version):
        blocks = [
            self.block(1, "make main", [7, 0x1003], AllocCount=3, TotalSize=96, TotalAccessCount=5, TotalLifetime=9),
            self.block(2, "library main", TotalSize=40),
            self.block(3, "library", TotalSize=8),
        ]
        return dump(version, self.segments, blocks)

    def report(self, content):
        return trueprof("-memprof", self.binary, save(content)).out


@pytest.fixture
def process(built):
    return Process(built, "pie")


def guid(name):
    return int.from_bytes(hashlib.md5(name.encode()).digest()[:8], "little")


def frame(name, line_offset, inline):
    lines = [f"Function: {guid(name)}", f"SymbolName: {name}", f"LineOffset: {line_offset}", "Column: 5"]
    return "      -\n" + "".join(f"        {line}\n" for line in [*lines, f"Inline: {inline}"])


def expected_records(version):
    def site(frames, histogram=(), **fields):
        fields |= {"AccessHistogramSize": len(histogram)}
        text = "".join(f"        {name}: {fields.get(name, 0)}\n" for name in field_names(version))
        if histogram and version >= 4:
            text += f"        AccessHistogramValues: {' '.join(map(str, histogram))}\n"
        return f"    -\n      Callstack:\n{''.join(frames)}      MemInfoBlock:\n{text}"

    make, fill, main = frame("make", 2, 1), frame("fill", 3, 0), frame("main", 2, 0)
    histogram = [7, 6 if version == 5 else 0x1003]
    first = site([make, fill, main], histogram, AllocCount=3, TotalSize=96, TotalAccessCount=5, TotalLifetime=9)
    return (
        f"  -\n    FunctionGUID: {guid('make')}\n    AllocSites:\n{first}"
        f"  -\n    FunctionGUID: {guid('fill')}\n    AllocSites:\n{first}    CallSites:\n    -\n{make}    -\n{fill}"
        f"  -\n    FunctionGUID: {guid('main')}\n    AllocSites:\n{site([main], AllocCount=1, TotalSize=40)}"
        f"    CallSites:\n    -\n{main}"
    )


@pytest.mark.parametrize("version", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_version_and_layout(built, layout, version):
    process = Process(built, layout)
    head, records = process.report(process.usual_dump(version)).split("  Records:\n")
    assert records == expected_records(version)
    counts = (
        f"NumSegments: {len(process.segments)}\n    NumMibInfo: 3\n    NumAllocFunctions: 3\n    NumStackOffsets: 2"
    )
    assert f"MemprofProfile:\n  Summary:\n    Version: {version}\n    {counts}\n  Segments:\n" in head
    assert head.startswith("---\n# MemProfSummary:\n#   Total contexts: 2\n") == (version == 5)

    stacks = proto.parse(trueprof("-proto", process.binary, "input").stdout).stacks(1)
    assert stacks["main;fill;make"] == 96 and sum(stacks.values()) == 144


def test_segments_are_printed_as_recorded(process):
    first = process.segments[0]
    start = first.bias + first.address
    lines = f"BuildId: {first.build_id}\n    Start: 0x{start:X}\n    End: 0x{start + first.size:X}\n"
    assert f"{lines}    Offset: 0x{first.bias:X}\n" in process.report(process.usual_dump(4))
    assert f"BuildId: <None>\n    Start: 0x{start & -4096:X}\n" in process.report(process.usual_dump(2))


@pytest.mark.parametrize("version", [1, 2, 5])
def test_as_a_profile_it_keeps_library_frames(process, version):
    result = trueprof("-proto", "-strict", process.binary, save(process.usual_dump(version)))
    assert result.err == ""
    profile = proto.parse(result.stdout)
    assert [name for name, _ in profile.types] == ["alloc_objects", "alloc_space", "accesses", "lifetime"]
    assert (profile.default_type, profile.samples[0].values) == ("alloc_space", [3, 96, 5, 9])
    assert profile.stacks(1) == {"main;fill;make": 96, "main;library": 40, "library": 8}


def test_the_search_path_stands_in_for_the_binary(built, process):
    named = process.report(process.usual_dump(3))
    assert trueprof("-memprof", "input", env={"PPROF_BINARY_PATH": built}).out == named
    assert "main;library 40\n" in trueprof("-folded", "input", env={"PPROF_BINARY_PATH": built}).out


def test_a_library_may_be_the_binary(built, process):
    report = trueprof("-memprof", built / "libpart.so", save(process.usual_dump(4))).out
    assert set(re.findall(r"SymbolName: (\w+)", report)) == {"library"}


def test_the_blocks_of_one_stack_merge_across_dumps(process):
    early = {
        "AllocCount": 2,
        "MinSize": 8,
        "MaxSize": 16,
        "DeallocTimestamp": 50,
        "AllocCpuId": 1,
        "NumSameAllocCpu": 1,
    }
    late = {"AllocCount": 5, "MinSize": 12, "MaxSize": 64, "AllocTimestamp": 40, "DeallocTimestamp": 90}
    late |= {"AllocCpuId": 1, "DeallocCpuId": 2, "NumSameAllocCpu": 4}
    blocks = [process.block(1, "main", [1, 2], **early), process.block(1, "main", [10, 20, 30], **late)]
    report = process.report(b"".join(dump(4, process.segments, [block]) for block in blocks))
    merged = late | {"AllocCount": 7, "MinSize": 8, "NumLifetimeOverlaps": 1, "NumSameAllocCpu": 2}
    merged |= {"NumSameDeallocCpu": 0, "AccessHistogramSize": 3, "AccessHistogramValues": "11 22 30", "NumMibInfo": 1}
    assert [name for name, value in merged.items() if f" {name}: {value}\n" not in report] == []


def test_dumps_of_different_runs_stay_apart(process):
    moved = [Segment(s.bias + 0x10000000, s.address, s.offset, s.size, s.build_id) for s in process.segments]
    other = Block(1, [process.at["make"] + 0x10000000], {"TotalSize": 5})
    content = dump(3, process.segments, [process.block(1, "main", TotalSize=2)]) + dump(3, moved, [other])
    assert proto.parse(trueprof("-proto", process.binary, save(content)).stdout).stacks(1) == {
        "main": 2,
        "fill;make": 5,
    }


def test_contexts_are_cold_when_long_lived_and_rarely_used(process):
    blocks = [
        process.block(1, "main", TotalSize=10, TotalLifetime=200000, TotalLifetimeAccessDensity=4),
        process.block(2, "library main", TotalSize=99),  # the same context as the first
        process.block(3, "make", TotalSize=20, TotalLifetime=200000, TotalLifetimeAccessDensity=6),
        process.block(4, "make main", TotalSize=30, TotalLifetime=199999),
    ]
    summary = re.findall(r"(?m)^#   .*: (\d+)$", process.report(dump(5, process.segments, blocks)))
    assert summary == ["3", "1", "0", "10", "30", "0"]


def test_another_binary_is_refused_with_the_build_ids(built, process):
    for binary in ([built / "fixed"], []):
        result = trueprof("-memprof", *binary, save(process.usual_dump(4)), status=2)
        assert result.out == "" and all(segment.build_id in result.err for segment in process.segments)
    assert "by address" in trueprof("-memprof", built / "fixed", save(process.usual_dump(2)), status=2).err
    assert "needs a single MemProf" in trueprof("-memprof", process.binary, save("a;b 1\n"), status=2).err


def test_without_build_ids_a_binary_of_the_same_shape_is_refused(process):
    Path("other.c").write_text('int main(void) { __asm__(".fill 1000, 1, 0x90"); }')
    run_program("gcc", "-g", "other.c", "-o", "other")
    result = trueprof("-top", "other", save(process.usual_dump(2)), status=2)
    assert "other matches none of its segments" in result.err


def test_a_dump_without_segments_matches_no_binary(process):
    content = dump(5, [], [process.block(1, "make main")])
    assert "matches no segment" in trueprof("-memprof", process.binary, save(content), status=2).err


def test_damage_is_refused(process):
    whole = process.usual_dump(5)

    def with_word(offset, value):
        return whole[:offset] + struct.pack("<Q", value) + whole[offset + 8 :]

    segments, blocks, stacks = struct.unpack_from("<3Q", whole, 24)
    for content, message in [
        (whole[:20], "cut short"),
        (whole[:-1], "cut short"),
        (whole + whole[:100], f"offset {len(whole)}: the file is cut short"),
        (whole + process.usual_dump(4), "joined"),
        (whole + b"heap profile: 1: 2", "joined"),
        (with_word(8, 6), "raw version is 6"),
        (with_word(16, 0), "less than its header"),
        (with_word(segments, 2**60), "segments run past"),
        (with_word(segments + 32, 33), "build id of 33 bytes"),
        (with_word(blocks + 8, 77), "stack 77"),
        (with_word(stacks + 16, 2**61), "stacks run past"),
    ]:
        assert message in refusal(content)


RECORDED = """#include <pthread.h>
#include <stdlib.h>
#include <string.h>
void *volatile kept;
void *worker(void *text) { kept = malloc(1000); free(kept); kept = strdup(text); return NULL; }
int main(void) { pthread_t t; pthread_create(&t, NULL, worker, "sixteen bytes.."); pthread_join(t, NULL); }
"""


def test_a_profile_that_clang_records():
    def build(folder):
        (folder / "app.c").write_text(RECORDED)
        run_program("clang", "-g", "-fmemory-profile", "-Wl,--build-id", "app.c", "-o", "app", cwd=folder)
        run_program(folder / "app", cwd=folder, env={"MEMPROF_OPTIONS": "log_path=run"})
        next(folder.glob("run.*")).rename(folder / "raw")

    folder = built_once("memprof-clang", build, RECORDED)
    stacks = proto.parse(trueprof("-proto", folder / "app", folder / "raw").stdout).stacks(1)
    assert sum(size for stack, size in stacks.items() if stack.endswith("worker")) == 1016
    assert not any(re.search("interceptor|memprof", stack) for stack in stacks)
    assert f"FunctionGUID: {guid('worker')}\n" in trueprof("-memprof", folder / "app", folder / "raw").out
