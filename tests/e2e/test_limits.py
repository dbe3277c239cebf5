"""Each limit, in each format and binary that it applies to, under a cap on memory and time."""

import gzip
import json
import lzma
import resource
import subprocess
from pathlib import Path

import pytest
from support import legacy, specimens
from support.legacy import cpu_profile, save, v8_node
from support.perf_data import IN_USER, Event, Recording
from support.proto import Frame, Location, Mapping, Profile, Sample, message
from support.run import TRUEPROF, Result, run_program
from support.symbolizer import compile_steps, steps_program

pytestmark = pytest.mark.once  # a sanitizer cannot run under a cap on memory

MIB = 1 << 20
STACK_DEPTH, INLINE_DEPTH, NAME_LENGTH, NESTING = 100_000, 1024, MIB, 256


def capped(*args, mebibytes=256, cpu_seconds=10):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (mebibytes * MIB, mebibytes * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))

    done = subprocess.run([TRUEPROF, "-threads=2", *args], preexec_fn=cap, capture_output=True)
    return Result(done.returncode, done.stdout, done.stderr)


def assert_refused(limit, *args, **caps):
    result = capped("-top", *args, **caps)
    assert result.status == 2 and result.out == "", result.err[:500]
    assert f"the {limit.replace('_', ' ')} is past the limit of " in result.err and f"-max_{limit} " in result.err


def assert_works(*args, report="-top"):
    result = capped(*report.split(), *args)
    assert result.status == 0, f"{report}: {result.err[:500]}"
    return result


def addresses(depth):
    return [0x401000 + 16 * (n % 1000) for n in range(depth)]


def in_hex(depth):
    return " ".join(map(hex, addresses(depth)))


def v8_chain(depth, samples, name="f"):
    nodes = [{"id": n, "functionName": name, "children": [n + 1] * (n < depth)} for n in range(1, depth + 1)]
    return json.dumps({"nodes": nodes, "samples": samples}, separators=(",", ":"))


def nested_v8_chain(depth):
    opening = "".join(f'{{"functionName":"f","id":{n},"children":[' for n in range(1, depth + 1))
    return f'{{"head":{opening}{"]}" * depth},"samples":[{depth}]}}'


def perf_script(frames, command="app"):
    return f"{command} 1 1.000000: 1 cycles:u:\n" + "".join(f"\t{frame}\n" for frame in frames) + "\n"


WITH_STACK_DEPTH = {
    "proto": lambda n: Profile([Sample([Location((Frame("f"),))] * n, [1])]).encode(),
    "cpu": lambda n: cpu_profile([(1, addresses(n)), (1, [0x401008])]),
    "heap": lambda n: f"heap profile: 1: 8 [1: 8] @ heapprofile\n1: 8 [1: 8] @ {in_hex(n)}\n",
    "go-count": lambda n: f"goroutine profile: total 1\n1 @ {in_hex(n)}\n",
    "contention": lambda n: f"--- contentionz 1 ---\ncycles/second = 1000\n5 1 @ {in_hex(n)}\n",
    "threads": lambda n: f"--- threadz 1 ---\n--- Thread 7f (name: main/1) stack: ---\n  {in_hex(n)}\n",
    "java": lambda n: f"--- heapz 1 ---\nformat = java\nresolution = bytes\n8 1 @ {'0x3 ' * n}\n{legacy.JAVA_NAMES}",
    "jemalloc": lambda n: f"heap_v2/1\n  t*: 1: 8 [0: 0]\n@ {in_hex(n)}\n  t*: 1: 8 [0: 0]\n",
    "folded": lambda n: "f;" * (n - 1) + "f 1\n",
    "v8": lambda n: v8_chain(n, [n]),
    "v8-nested": nested_v8_chain,
    "memprof": lambda n: specimens.memprof_dump(addresses(n)),
    "perf-script": lambda n: perf_script(f"{at:x} f+0x1 (/srv/app)" for at in addresses(n)),
}


def named_recording(name):
    recording = Recording()
    recording.mmap2(name, 0x401000)
    recording.sample(IN_USER, 0x401008)
    return recording.as_file()


WITH_NAME = {
    "proto": lambda name: Profile([Sample([name], [1])]).encode(),
    "proto-label": lambda name: Profile([Sample(["f"], [1], [("key", name)])]).encode(),
    "cpu": lambda name: cpu_profile([(1, [0x401008])], legacy.MAPS.replace("/srv/app", name)),
    "heap": lambda name: legacy.HEAP.replace("/srv/app", name),
    "java": lambda name: legacy.JAVA_HEAP.replace("com.example.Main.main", name),
    "symbols": lambda name: legacy.TEXT_PROFILES["symbols"].replace("main", name),
    "folded": lambda name: f"main;{name} 1\n",
    "v8": lambda name: json.dumps({"nodes": [v8_node(1, name)], "samples": [1]}),
    "perf-script": lambda name: perf_script([f"1185 {name}+0x1 (/srv/app)"]),
}


@pytest.mark.parametrize("name", WITH_STACK_DEPTH)
def test_stack_depth(name):
    assert_works(save(WITH_STACK_DEPTH[name](STACK_DEPTH)))
    assert_refused("stack_depth", save(WITH_STACK_DEPTH[name](STACK_DEPTH + 1)))
    assert_works("-max_stack_depth=100001", "input")


@pytest.mark.parametrize("name", WITH_NAME)
def test_name_length(name):
    assert_works(save(WITH_NAME[name]("/" + "n" * (NAME_LENGTH - 1))))
    assert_refused("name_length", save(WITH_NAME[name]("/" + "n" * NAME_LENGTH)))
    assert_works("-max_name_length=2MB", "input")


def test_perf_data_whose_records_are_too_small_for_the_defaults():
    assert_works("-max_stack_depth=5000", save(specimens.perf_recording([at + 1 for at in addresses(5000)]).as_file()))
    assert_refused("stack_depth", "-max_stack_depth=4999", "input")
    assert_works("-max_name_length=5001", save(named_recording("/" + "n" * 5000)))
    assert_refused("name_length", "-max_name_length=5000", "input")


def inlined(depth):
    return Location(tuple(Frame(f"f{n}", "app.c", n + 1) for n in range(depth)))


WITH_INLINE_DEPTH = {
    "proto": lambda n: Profile([Sample([inlined(n)], [1])]).encode(),
    "symbols": lambda n: legacy.TEXT_PROFILES["symbols"].replace("größer--reserve", "--".join(["f"] * n)),
    "perf-script": lambda n: perf_script([*["1185 f+0x1 (inlined)"] * (n - 1), "1185 f+0x1 (/srv/app)"]),
}


@pytest.mark.parametrize("name", WITH_INLINE_DEPTH)
def test_inline_depth(name):
    assert_works(save(WITH_INLINE_DEPTH[name](INLINE_DEPTH)))
    assert_refused("inline_depth", save(WITH_INLINE_DEPTH[name](INLINE_DEPTH + 1)))
    assert_works("-max_inline_depth=1025", "input")


def test_the_limits_of_a_binary():
    profile = specimens.profile_of_program(steps_program(), step=4)
    assert_works("-max_inline_depth=8", "-max_name_length=4096", profile)
    assert_refused("inline_depth", "-max_inline_depth=2", profile)

    Path("long.c").write_text(f"int work_{'n' * 5000}(void) {{ return 1; }} int main(void) {{}}")
    run_program("cc", "long.c", "-o", "long")
    assert_refused("name_length", "-max_name_length=4096", specimens.profile_of_program("long"))

    packed = compile_steps("packed", "g++", "-gz=zlib")
    result = assert_works("-max_decompressed_size=1000", specimens.profile_of_program(packed, step=200))
    assert "work_shared" in result.out and "inline" not in result.out
    assert "-max_decompressed_size raises it" in result.err


def test_nesting():
    def packed(times):
        data = legacy.FOLDED.encode()
        for _ in range(times):
            data = gzip.compress(data, 1)
        return data

    def nested(depth):
        return legacy.V8.replace('"startTime"', f'"extra": {"[" * depth}{"]" * depth}, "startTime"')

    for make in (packed, nested):
        assert_works(save(make(NESTING)))
        assert_refused("nesting", save(make(NESTING + 1)))
    assert_works("-max_nesting=1000000", save(nested(1_000_000)))


@pytest.mark.parametrize("method", ["gzip", "xz", "zstd"])
def test_a_bomb_is_refused_in_little_memory(method):
    compress = {
        "gzip": gzip.compress,
        "xz": lambda data: lzma.compress(data, preset=0),
        "zstd": lambda data: run_program("zstd", "-c", stdin=data).stdout,
    }[method]
    bomb = compress(bytes(4 * MIB)) * 1024
    # zstd is fast enough to be counted up to the default limit.
    assert_refused(
        "decompressed_size", *["-max_decompressed_size=200MB"] * (method != "zstd"), save(bomb), mebibytes=128
    )


def test_a_bomb_in_the_records_of_perf_data():
    recording = Recording()
    rounds = run_program("zstd", "-c", stdin=recording.framed(68, b"") * MIB).stdout
    for _ in range(4000):
        recording.add(81, rounds)
    assert_refused("decompressed_size", "-max_decompressed_size=50MB", save(recording.as_file()))


def test_an_endless_stream_is_refused():
    assert_refused("decompressed_size", "-max_decompressed_size=32MB", "/dev/zero")


def many_events():
    events = [Event(f"event{n}", id=n + 1) for n in range(4000)]
    recording = Recording(*events)
    for n in range(12_000):
        recording.sample(IN_USER, 0x401000 + n, event=events[n % len(events)])
    return gzip.compress(recording.as_file())


def repeating(sample, times):
    """A gzipped profile that has the sample this many times."""
    once = Profile([sample]).encode()
    twice = Profile([sample, sample]).encode()
    start = len(Profile().encode().partition(message((7, 0)))[0])
    return gzip.compress(once + once[start : start + len(twice) - len(once)] * (times - 1))


LONG = "n" * NAME_LENGTH
AMPLIFIERS = {
    "call tree": lambda: v8_chain(20_000, list(range(20_000, 0, -1))),
    "long name in a deep stack": lambda: gzip.compress(Profile([Sample([LONG] * STACK_DEPTH, [1])]).encode()),
    "long name in many functions": lambda: gzip.compress(
        Profile([Sample([Frame(LONG, start_line=n) for n in range(20_000)], [1])]).encode()
    ),
    "long label on many samples": lambda: repeating(Sample(["f"], [1], [("key", LONG)]), 100_000),
    "long comment many times": lambda: gzip.compress(Profile([Sample(["f"], [1])], comments=[LONG] * 100_000).encode()),
    "inlining in deep stacks": lambda: repeating(Sample([inlined(INLINE_DEPTH)] * 100, [1]), 10_000),
    "many sample types": many_events,
}


@pytest.mark.parametrize("name", AMPLIFIERS)
def test_expansion(name):
    assert_refused("expansion", save(AMPLIFIERS[name]()), mebibytes=1024)


def test_expansion_can_be_allowed():
    assert "100%" in assert_works("-max_expansion=1_000_000_000", save(AMPLIFIERS["long label on many samples"]())).out


def test_many_missing_files_draw_warnings_only_for_those_that_matter_most():
    mappings = [Mapping(f"/gone/lib{n}.so", n << 20, (n + 1) << 20) for n in range(1, 201)]
    samples = [Sample([Location((), m.start, m)], [n]) for n, m in enumerate(mappings, 1)]
    *named, rest, minor = assert_works(Profile(samples).write()).err.splitlines()
    assert [line.partition(":")[0] for line in named] == [f"/gone/lib{n}.so" for n in [1, *range(200, 151, -1)]]
    assert "131 more; -explain" in rest and "under 0.1% of the cost in each" in minor


AT_THE_LIMIT = {
    "recursion": lambda: Sample([Location((Frame(f"f{n}", "app.c", 1),)) for n in range(8)] * (STACK_DEPTH // 8), [1]),
    "distinct frames": lambda: Sample([Frame(f"f{n}", "app.c", 1) for n in range(STACK_DEPTH)], [1]),
    "inlining": lambda: Sample([inlined(INLINE_DEPTH)] * 3, [1]),
    "names": lambda: Sample(
        [Frame(name[:NAME_LENGTH], LONG, 1) for name in ("a::" * MIB, "a<" * MIB, "_ZN" + "1a" * MIB)],
        [1],
        [(LONG, LONG)],
    ),
}


@pytest.mark.parametrize("name", AT_THE_LIMIT)
def test_every_report_works_at_the_limit(name):
    save("int main;\n" * 2000, "app.c")
    save(Profile([AT_THE_LIMIT[name]()]).encode())
    for report in specimens.REPORTS:
        assert_works("input", report=report)
