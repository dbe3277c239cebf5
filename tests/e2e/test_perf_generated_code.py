"""Names of generated code, from perf-PID.map and from jitdump."""

import random
import subprocess
import sys
from pathlib import Path

import pytest
from support import proto
from support.perf_data import Event, Jitdump, Recording
from support.perf_profiles import load, place, run, stacks, started
from support.run import trueprof
from support.users import with_own_mounts


def jit_recording():
    recording = started()
    recording.mmap2("//anon", 0x10000, offset=0x10000)
    recording.fork(200)
    recording.sample(0x10000, 0x10020, 0x10041, 0x10801, pid=200)
    return recording


@pytest.mark.parametrize("folder", [".", "maps"])
def test_generated_code_is_named_by_the_map_of_the_process_that_made_it(folder):
    Path(folder).mkdir(exist_ok=True)
    lines = ["\ufeff10000 10 JS:*<anonymous> a b.js:1", "0x10010 0x10 Lpkg/Ü;::run(int)", "", "10040 8 fresh"]
    Path(folder, "perf-100.map").write_text("\r\n".join([*lines, "10030 20 fresh", "108"]))
    result = trueprof("-proto", jit_recording().write(), env={"PPROF_BINARY_PATH": "maps"})
    expected = ["JS:*<anonymous> a b.js:1", "Lpkg/Ü;::run(int)", "fresh", "perf-100.map+10800"]
    assert list(map(place, proto.parse(result.stdout).samples[0].stack)) == expected


@pytest.mark.parametrize("empty_file", ["perf-100.map", "perf-200.map"])
def test_a_missing_or_empty_map_of_generated_code_is_named(empty_file):
    Path(empty_file).touch()
    (warning,) = trueprof("-top", jit_recording().write()).err.splitlines()
    assert "no names for the leaves of 100% of samples" in warning and "there is no perf-100.map" in warning


def test_an_address_with_several_names_has_none():
    Path("perf-100.map").write_text("10000 30 first\n10010 10 second\n10000 30 first\n10040 8 third\n")
    result = run(jit_recording())
    assert stacks(proto.parse(result.stdout)) == {"app: first perf-100.map+1001f third perf-100.map+10800": 1}
    assert "perf-100.map has several names" in result.err and "record a jitdump" in result.err


@pytest.mark.parametrize("seed", range(3))
def test_any_overlaps_in_a_map(seed):
    choose, recording = random.Random(seed), started()
    entries = [(0x10000 + choose.randrange(200), choose.randrange(25), choose.choice("aab")) for _ in range(25)]
    Path("perf-100.map").write_text("".join(f"{start:x} {size:x} {name}\n" for start, size, name in entries))
    recording.mmap2("//anon", 0x10000)
    expected = []
    for address in range(0x10000, 0x10000 + 230):
        recording.sample(address)
        names = {name for start, size, name in entries if start <= address < start + size}
        expected.append(names.pop() if len(names) == 1 else f"perf-100.map+{address:x}")
    assert [place(sample.stack[0]) for sample in load(recording).samples] == expected


def with_jitdump(monotonic=True, folder="/gone"):
    recording = Recording(Event(monotonic=monotonic))
    recording.comm("app")
    recording.mmap2(f"{folder}/jit-100.dump", 0x9000)
    recording.mmap2("//anon", 0x10000)
    return recording


def reused_memory(order="<"):
    dump = Jitdump(order)
    dump.load(2000, "first", 0x10000)
    second = dump.load(4000, "second", 0x10000)
    dump.load(4000, "steady", 0x10100)
    dump.move(6000, second, 0x10000, 0x10200)
    return dump.data


@pytest.mark.parametrize(("order", "folder"), [("<", "."), (">", "elsewhere")])
def test_a_jitdump_names_code_by_time(order, folder):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "jit-100.dump").write_bytes(reused_memory(order) + b"half a record")
    recording = with_jitdump(folder="/gone" if folder == "." else Path(folder).resolve())
    for time, address in [(1500, 0x10004), (3000, 0x10004), (3001, 0x10004), (5000, 0x10004), (7000, 0x10204)]:
        recording.sample(address, time=time)
    assert stacks(load(recording)) == {"app: perf-100.map+10004": 1, "app: first": 2, "app: second": 2}


def test_a_jitdump_on_another_clock_names_only_what_is_certain():
    Path("jit-100.dump").write_bytes(reused_memory())
    recording = with_jitdump(monotonic=False)
    recording.sample(0x10004, 0x10105, time=3000)
    result = run(recording)
    assert stacks(proto.parse(result.stdout)) == {"app: perf-100.map+10004 steady": 1}
    assert "-k mono" in result.err


@pytest.mark.parametrize("of_v8", [False, True])
def test_lines_of_a_jitdump(of_v8):
    dump, recording = Jitdump(of_v8=of_v8), with_jitdump()
    dump.load(1, "sound", 0x10000, lines=[(4, 10, b"a.js"), (8, 11, b"\xff"), (16, 3, "bü.js".encode())])
    dump.load(1, "stray", 0x10100, lines=[(0, 7, b"\x91\0\3\0"), (8, 8, b"\x91\0\3\0")])
    Path("jit-100.dump").write_bytes(dump.data)
    for address in (0x10000, 0x10007, 0x10008, 0x1001F, 0x10108):
        recording.sample(address)
    frames = [sample.stack[0].frames[0] for sample in load(recording).samples]
    assert [(frame.name, frame.file, frame.line) for frame in frames] == [
        ("sound", "a.js", 0),
        ("sound", "a.js", 10),
        ("sound", "a.js", 11),
        ("sound", "bü.js", 3),
        ("stray", "", 0),
    ]


def test_no_damage_to_a_jitdump_crashes():
    choose, dump, recording = random.Random(1), Jitdump(), with_jitdump()
    dump.move(2, dump.load(1, "f", 0x10000, lines=[(0, 1, b"a.js"), (8, 2, b"\xff")]), 0x10000, 0x10100)
    recording.sample(0x10008, 0x10109)
    for _ in range(25):
        data = bytearray(dump.data)
        for _ in range(3):
            data[choose.randrange(len(data))] = choose.choice([0, 1, 0x80, 0xFF])
        Path("jit-100.dump").write_bytes(data)
        assert len(load(recording).samples) == 1


RUNTIME = """
import os, sys
address = int(open("/proc/self/maps").read().partition("-")[0], 16)
open(f"/tmp/perf-{os.getpid()}.map", "w").write(f"{address:x} 10 inside")
print(os.readlink("/proc/self"), address, flush=True)
sys.stdin.read()
"""


def test_the_map_of_a_running_process_is_read_inside_its_namespaces():
    script = 'mount -t tmpfs none /tmp && exec "$0" -c "$1"'
    command = [*with_own_mounts(), "--pid", "--fork", "sh", "-c", script, sys.executable, RUNTIME]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd="/") as runtime:
        pid, address = map(int, runtime.stdout.readline().split())
        Path(f"perf-{pid}.map").write_text(f"{address:x} 10 outside\n1000 10 of_a_namesake")
        found = []
        for start in (address, 0x1000):
            recording = Recording()
            recording.mmap2("//anon", start, pid=pid)
            recording.sample(start, pid=pid)
            found.append(place(load(recording).samples[0].stack[0]))
    assert found == ["inside", "of_a_namesake"]
