"""Starting files for the profile readers: what the end-to-end tests give the program, and profiles with companions."""

import gzip
import os
import random
import struct
import subprocess
import sys
import zlib
from pathlib import Path

from common import HERE, ROOT, bundle, read, run
from support import legacy, memprof, perf_data
from support import proto as pb
from support.bundles import handmade_bundle
from support.perf_data import Field
from support.specimens import timed_profile

CODE, STACK, BUILD_ID = 0x400000, 0x7FF000, "ab" * 20


def harvest(*tests):
    kept = Path("kept").resolve()
    kept.mkdir()
    env = {"TRUEPROF": HERE / "record.sh", "RECORD_INTO": kept, "RECORD_PROGRAM": ROOT / "build/trueprof"}
    files = [ROOT / f"tests/e2e/test_{name}.py" for name in tests]
    subprocess.run([sys.executable, "-m", "pytest", "-q", "--tb=no", "-m", "not once", *files], env=os.environ | env)
    for data in map(read, kept.iterdir()):
        try:
            yield gzip.decompress(data)
        except (OSError, EOFError, zlib.error):
            yield data


def tiny_program(more_flags="-Wl,-n"):
    """An x86-64 program that is mapped at CODE, and has its code from CODE + 0x200."""
    flags = "-O1 -nostdlib -no-pie -fuse-ld=lld -Wl,-z,norelro,-e,work"
    flags += f",--build-id=0x{BUILD_ID},--image-base={CODE:#x}"
    run(f"clang --target=x86_64-linux-gnu {flags} {more_flags} -Wl,-Ttext={CODE + 0x200:#x} {HERE}/program.c -o app")
    return read("app")


def extreme_profiles(count):
    """Valid profiles full of numbers at the edges. Mutation seldom makes one: a longer number breaks its message."""
    rng = random.Random(1)

    def number():
        return rng.choice([0, 1, -1, 1000, 2**31, 2**32, 2**62, 2**63 - 1, -(2**63), 1 - 2**63])

    def name():
        return rng.choice(["", "a", "e", "main.js", "a::b<c>(d", "_Z1fi", '\udcff"\\\n<', "runtime.x", "/a/../"])

    def unit():
        return rng.choice(["", "count", "bytes", "ns", "hours", "GB", "GCU"])

    for _ in range(count):
        mappings = [None, *(pb.Mapping(name(), number(), number(), number()) for _ in range(2))]
        frames = [pb.Frame(name(), name(), number(), number(), number()) for _ in range(3)]
        places = [pb.Location(tuple(rng.choices(frames, k=n % 3)), number(), rng.choice(mappings)) for n in range(4)]
        labels = [("bytes", number(), unit()), ("bytes", number()), ("thread", name()), ("pprof::base", "true")]
        samples = [
            pb.Sample(rng.choices(places, k=rng.randrange(5)), [number(), number()], rng.sample(labels, n % 3))
            for n in range(rng.randrange(1, 6))
        ]
        types = [("samples", unit()), ("space", unit())]
        yield pb.Profile(samples, types, [], ("cpu", unit()), number(), number(), number(), [name()]).encode()


def memprof_dumps():
    run("clang --target=x86_64-linux-gnu -nostdlib -shared -fuse-ld=lld -o library -x c /dev/null")
    app = tiny_program("-gline-tables-only -fdebug-compilation-dir=. -Wl,-z,max-page-size=16 library")
    code = elf_code_segment(app)
    segments = [memprof.Segment(0, *code, BUILD_ID), memprof.Segment(0x7F000000, 0x1000, 0x1000, 0x100, "cd" * 20)]
    stacks = [[CODE + 0x215, CODE + 0x240], [CODE + 0x215, 0x7F001010]]
    blocks = [memprof.Block(n, stack, {"AllocCount": 1, "TotalSize": 16}, [1, 2]) for n, stack in enumerate(stacks)]
    for version in range(1, 6):
        dump = memprof.dump(version, segments, blocks)
        yield from (dump + dump, bundle(dump, {"app": app}))
        yield from (bundle(dump, {"binary": app + bytes(padding)}) for padding in range(23))  # for every report


def elf_code_segment(data):
    """The address, offset and size of the executable segment."""
    rows = struct.iter_unpack("<II6Q", data[64 : 64 + 56 * data[56]])
    return next((row[3], row[2], row[6]) for row in rows if row[0] == 1 and row[1] & 1)


def proto():
    yield from extreme_profiles(1000)
    yield from harvest("proto", "merge")
    yield from (timed_profile(), timed_profile(kind=(2, 0, 1, 1, 1)), timed_profile(samples=2))
    app, mapping = tiny_program(), pb.Mapping("app", CODE, CODE + 0x1000, 0, BUILD_ID)
    labels = [("bytes", 4096, "bytes"), ("thread", "main"), ("request", -3)]
    stack = [pb.Location((), CODE + 0x205, mapping), pb.Location((pb.Frame("_Z1fi", "a.cc", 3), pb.Frame("main")))]
    samples = [pb.Sample(stack, [1, 50], labels), pb.Sample(stack[1:], [2, -7]), pb.Sample(["a", "e", "a"], [3, 9])]
    profile = pb.Profile(samples, [("samples", "count"), ("cpu", "ms")], comments=["hi"], drop_frames="e").encode()
    yield from (profile, gzip.compress(profile), bundle(profile, {"app": app}))
    yield bundle(profile, {"second": pb.Profile(samples[1:], [("samples", "count"), ("cpu", "s")]).encode()})
    yield legacy.cpu_profile([(1, [CODE + 0x205, CODE + 0x211])], f"{CODE:x}-401000 r-xp 00000000 00:00 0 app\n")
    yield from memprof_dumps()
    # The size of an input picks its report.
    yield from (handmade_bundle() + pb.message((99, bytes(padding))) for padding in range(32))


def text():
    yield from harvest("legacy_formats", "jemalloc", "folded", "perf_script", "stack_counts", "go_text")
    heap = b"heap profile: 1: 8 [1: 8] @ heapprofile\n1: 8 [1: 8] @ 0x1001 0x2001\n"
    for padding in range(8):  # one of these sizes picks the fetch over HTTP
        yield bundle(heap + b"\n" * padding, {"symbol": b"0x1000 parse\n0x2000\t_Z1fi--main\n"})


def json():
    yield from harvest("v8", "speedscope", "chrome_trace", "firefox", "json_documents")


def jfr():
    yield from harvest("jfr")


def heap():
    yield from harvest("heap_profilers")


def goroutines():
    yield from harvest("goroutines")


def perf():
    yield from harvest("perf_data", "perf_waits")
    jit = perf_data.Recording()
    jit.mmap2("//anon", CODE, inode=0)
    jit.sample(CODE + 0x10, CODE + 0x41)
    yield bundle(jit.as_pipe(), {"perf-100.map": b"400000 20 JS:f a.js:1\n0x400030 0x20 g\n400010 8 h\n"})
    dump, dumped = perf_data.Jitdump(of_v8=True), perf_data.Recording(perf_data.Event(monotonic=True))
    dump.move(2, dump.load(1, "f", CODE, lines=[(0, 1, b"a.js"), (8, 2, b"\xff")]), CODE, CODE + 0x40)
    dump.load(1004, "g", CODE)
    dumped.mmap2("/gone/jit-100.dump", 0x9000)
    dumped.mmap2("//anon", CODE)
    for _ in range(2):
        dumped.sample(CODE + 0x10, CODE + 0x49)
    yield bundle(dumped.as_pipe(), {"jit-100.dump": dump.data})
    fields = perf_data.USUAL | Field.REGS_USER | Field.STACK_USER
    for form in ("as_pipe", "as_file"):
        dwarf = perf_data.Recording(perf_data.Event(fields=fields, registers=7 << 6))
        dwarf.mmap2("/gone/app", CODE, build_id=BUILD_ID)
        stack = dwarf.words([CODE + 0x215, STACK + 24, CODE + 0x225, 0, CODE + 0x215, 0])
        for pc in (0x200, 0x218, 0x800):
            dwarf.sample(perf_data.IN_USER, registers=[STACK + 8, STACK, CODE + pc], stack=stack)
        yield bundle(getattr(dwarf, form)(), {"app": tiny_program()})
