"""Java Flight Recorder files: one that Debian's JDK records, beside `jfr print`, and written ones for all else."""

import csv
import json
import struct
from collections import Counter
from pathlib import Path

import pytest
from support import proto
from support.jfr import START_NANOS, TYPES, Chunk
from support.legacy import refusal, save
from support.run import built_once, run_program, trueprof
from support.stacks import by_label, stacks_in, stacks_of

SAMPLE = "jdk.ExecutionSample"

CART = """
package shop;

public class Cart {
    static volatile Object kept;

    static void receipts() {
        for (int i = 0; i < 1000; i++) kept = new byte[512];
    }

    static void descend(int depth) {
        if (depth > 0) descend(depth - 1);
        else receipts();
    }

    static synchronized void reserve() {}

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 3000; round++) descend(round % 2 * 100);
        Thread clerk = new Thread(Cart::reserve, "clerk");
        synchronized (Cart.class) {
            clerk.start();
            while (clerk.getState() != Thread.State.BLOCKED) Thread.sleep(1);
            Thread.sleep(50);
        }
        clerk.join();
    }
}
"""
QUICK = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


def record(folder):
    (folder / "Cart.java").write_text(CART)
    quick = [f"-J{flag}" for flag in QUICK]
    run_program("/usr/bin/javac", *quick, "-g", "-d", ".", "Cart.java", cwd=folder)
    recording = "-XX:StartFlightRecording=settings=profile,filename=cart.jfr"
    command = ["/usr/bin/java", *QUICK, "-Xmx32m", recording, "-Dtoken=hunter2", "shop.Cart"]
    run_program(*command, cwd=folder, env={"TOKEN": "hunter2"})
    events = "--events=ExecutionSample,ObjectAllocationSample,JavaMonitorEnter"
    command = ["/usr/bin/jfr", "print", "--json", *events.split("="), "--stack-depth", "99", "cart.jfr"]
    (folder / "cart.json").write_bytes(run_program(*command, cwd=folder).stdout)


@pytest.fixture
def recorded():
    return built_once("jfr", record, CART)


@pytest.mark.once
@pytest.mark.parametrize(
    "sample_type, event, field", [("samples", SAMPLE, None), ("alloc_space", "jdk.ObjectAllocationSample", "weight")]
)
def test_each_stack_has_the_value_that_jfr_prints(recorded, sample_type, event, field):
    expected = Counter()
    for printed in json.loads((recorded / "cart.json").read_text())["recording"]["events"]:
        trace = printed["values"].get("stackTrace")
        methods = [frame["method"] for frame in trace["frames"]] if trace else []
        names = [f"{method['type']['name'].replace('/', '.')}.{method['name']}" for method in methods]
        if printed["type"] == event and "shop.Cart.descend" in names:
            stack = ";".join(["[truncated]"] * trace["truncated"] + names[::-1])
            expected[stack] += printed["values"][field] if field else 1
    folded = trueprof("-folded", f"-sample_index={sample_type}", "-focus=Cart.descend", recorded / "cart.jfr").out
    assert expected and dict(line.rsplit(" ", 1) for line in folded.splitlines()) == {
        stack: str(value) for stack, value in expected.items()
    }


def test_a_recording_has_labels_and_none_of_the_environment(recorded):
    path = recorded / "cart.jfr"
    events = json.loads((recorded / "cart.json").read_text())["recording"]["events"]
    allocations = [event["values"] for event in events if event["type"] == "jdk.ObjectAllocationSample"]
    in_arrays = sum(each["weight"] for each in allocations if each["objectClass"]["name"] == "[B")
    assert by_label(path, "class", "alloc_space")["byte[]"] == in_arrays > 0
    assert by_label(path, "thread", "delay")["clerk"] >= 49_000_000
    assert b"hunter2" in path.read_bytes()
    assert "hunter2" not in trueprof("-raw", path).out + repr(proto.parse(trueprof("-proto", path).stdout))


def test_constants_and_ids_belong_to_their_chunk():
    first = Chunk().event(SAMPLE, "a/A.one a/A.main").event(SAMPLE, "a/A.one a/A.main")
    reordered = {name: " ".join(reversed(fields.split())) for name, fields in reversed(TYPES.items())}
    second = Chunk(reordered, first_id=300).event(SAMPLE, "b/B.two a/A.main")
    assert stacks_of(first.encode() * 2 + second.encode()) == {"a.A.main;a.A.one": 4, "a.A.main;b.B.two": 1}


@pytest.mark.parametrize("encoding, name", [("utf-16", "größe€𝄞"), ("latin-1", "größe"), ("pool", "größe")])
def test_each_encoding_of_strings(encoding, name):
    assert stacks_of(Chunk(encoding=encoding).event(SAMPLE, f"A.{name}").encode()) == {f"A.{name}": 1}


def test_fields_that_are_not_known_are_skipped():
    types = TYPES | {SAMPLE: f"load:Load loads:Load[] note:java.lang.String {TYPES[SAMPLE]}"}
    chunk = Chunk(types).event(SAMPLE, "A.a", loads=[{"cores": [1, -1, 2**40] * 9}] * 2, note="x")
    assert stacks_of(chunk.encode()) == {"A.a": 1}


def test_names_lines_and_cut_stacks():
    chunk = Chunk().event(
        SAMPLE, "libc.so.6!memcpy ? a/A$$Lambda$14+0x0001.run a/Form+0x02.call a/A.<init>:12", 0, True
    )
    profile = proto.parse(trueprof("-proto", save(chunk.encode())).stdout)
    assert [(place.frames[0].name, place.frames[0].line) for place in profile.samples[0].stack] == [
        *((name, 0) for name in ("memcpy", "[unknown]", "a.A$$Lambda.run", "a.Form.call")),
        ("a.A.<init>", 12),
        ("[truncated]", 0),
    ]
    assert (profile.time_nanos, profile.duration_nanos) == (START_NANOS, 10**10)


def test_allocations_count_once_and_have_their_class():
    buffers = Chunk().event("jdk.ObjectAllocationInNewTLAB", "A.a", objectClass="[[I", allocationSize=8, tlabSize=100)
    buffers.event("jdk.ObjectAllocationOutsideTLAB", "A.b", objectClass="[Ljava/lang/String;", allocationSize=30)
    assert stacks_of(buffers.encode()) == {"A.a": 100, "A.b": 30}
    assert by_label("input", "class", "alloc_space") == {"int[][]": 100, "java.lang.String[]": 30}
    assert stacks_of(buffers.event("jdk.ObjectAllocationSample", "A.c", weight=128).encode()) == {"A.c": 128}


@pytest.mark.parametrize(
    ("uptime_seconds", "expected"),
    [
        (1, {"A.lucky": 9000, "A.busy": 700, "A.young": 600}),
        (3600, {"[before the recording]": 9000, "A.busy": 700, "A.young": 600}),
    ],
)
def test_what_a_thread_allocated_before_the_recording_is_blamed_on_no_method(uptime_seconds, expected):
    chunk = Chunk()
    chunk.start_ticks = uptime_seconds * 10**9
    for ticks, stack, weight in (20, "A.busy", 300), (10, "A.lucky", 9000), (30, "A.busy", 400):
        chunk.event("jdk.ObjectAllocationSample", stack, ticks=ticks, weight=weight)
    chunk.event("jdk.ObjectAllocationSample", "A.young", weight=600, thread=("new", 8))
    assert stacks_of(chunk.encode()) == expected
    assert by_label("input", "thread", "alloc_space") == {"main": 9700, "new": 600}


def test_waits_are_in_nanoseconds_and_labelled_apart():
    chunk = Chunk(ticks_per_second=2 * 10**9).event("jdk.JavaMonitorEnter", "A.a", duration=600, monitorClass="a/Lock")
    chunk.event("jdk.ThreadPark", "A.a", duration=80, thread=("", 0))
    assert by_label(save(chunk.encode()), "wait", "delay") == {"monitor": 300, "park": 40}


def test_cpu_time_and_the_wall_clock_of_async_profiler():
    chunk = Chunk().settings(event="cpu", interval=1000, wall=50_000).event(SAMPLE, "A.run", state="STATE_DEFAULT")
    chunk.event("profiler.WallClockSample", "A.wait", state="STATE_SLEEPING", samples=3)
    chunk.event(SAMPLE, "A.run", state="STATE_RUNNABLE")
    path = save(chunk.encode() + Chunk().event(SAMPLE, "A.later").encode())
    assert stacks_in(path) == {"A.run": 1, "A.later": 1}
    assert stacks_in(path, "-sample_index=cpu") == {"A.run": 1000, "A.later": 1000}
    assert by_label(path, "state", "wall") == {"sleeping": 150_000, "running": 50_000}


def test_only_the_wall_clock():
    chunk = Chunk().settings(event="wall", interval=0).event(SAMPLE, "A.wait", state="STATE_SLEEPING")
    assert stacks_of(chunk.encode()) == {"A.wait": 1}
    assert stacks_in("input", "-sample_index=wall") == {"A.wait": 50_000_000}


@pytest.mark.parametrize(
    "event, fields, sample_type, value",
    [
        ("jdk.CPUTimeSample", {"samplingPeriod": 20}, "cpu", 20_000),
        ("profiler.LiveObject", {}, "live_samples", 1),
        ("profiler.Malloc", {"size": 24}, "malloc_space", 24),
    ],
)
def test_further_events(event, fields, sample_type, value):
    chunk = Chunk().event("jdk.JVMInformation", pid=41).event(event, "A.a", **fields)
    assert stacks_of(chunk.encode(), f"-sample_index={sample_type}") == {"A.a": value}


WHOLE = Chunk().event(SAMPLE, "A.a").encode()


@pytest.mark.parametrize(
    "content, warning",
    [
        (WHOLE + WHOLE[:-1], "cut short"),
        (WHOLE + WHOLE[:2], "cut short"),
        (Chunk().event(SAMPLE, "A.a").encode(state=3) + b"\5\77unflushed", "unfinished"),
        (Chunk().event(SAMPLE, "A.a").event("jdk.DataLoss", amount=99).encode(), "lost 99 bytes"),
        (Chunk().event(SAMPLE, "A.a").event("jdk.CPUTimeSamplesLost", lostSamples=7).encode(), "lost 7 samples"),
    ],
    ids=range(5),
)
def test_a_part_is_never_taken_for_the_whole(content, warning):
    assert stacks_of(content, warning=warning) == {"A.a": 1}
    assert warning in refusal(content, "-strict")


def with_types(**changes):
    return Chunk(TYPES | changes)


def declared_otherwise(chunk, name, fields):
    chunk.types = chunk.types | {name: fields}
    return chunk.encode()


BAD = {
    "cut": (WHOLE[:-1], "cut short"),
    "old": (Chunk().encode(version=0), "JFR version 0.0"),
    "new": (Chunk().encode(version=3), "JFR version 3.0"),
    "uncompressed": (Chunk().encode(flags=0), "uncompressed integers"),
    "no-clock": (Chunk(ticks_per_second=0).encode(), "header"),
    "trailing": (WHOLE + b"text", f"offset {len(WHOLE)}: expected a chunk"),
    "size": (WHOLE[:68] + b"\0" + WHOLE[69:], "offset 68: an event's size"),
    "misplaced": (WHOLE[:24] + struct.pack(">Q", 68) + WHOLE[32:], "the metadata is not where"),
    "metadata": (WHOLE[:-1] + b"\x7f", "the metadata is damaged"),
    "undeclared": (with_types(Load="next:Missing").encode(), "does not declare"),
    "event": (declared_otherwise(Chunk().event(SAMPLE), SAMPLE, "a:double b:double"), "does not agree"),
    "recursive": (declared_otherwise(Chunk().event(SAMPLE, "A.a"), "Method", "next:Method"), "do not agree"),
    "frames": (with_types(StackTrace="frames:Symbol").event(SAMPLE, " ").encode(), "not an array"),
    "sum": (Chunk().event("profiler.Malloc", "A.a", size=2**63).encode(), "does not fit in 64 bits"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_is_refused_with_its_cause(name):
    content, cause = BAD[name]
    assert cause in refusal(content)


def test_the_limit_on_depth_holds():
    assert "max_stack_depth" in refusal(Chunk().event(SAMPLE, "A.a A.b A.c").encode(), "-max_stack_depth=2")


def test_a_range_of_time_takes_its_samples_and_its_part_of_a_wait():
    second = 2 * 10**9
    chunk = Chunk(ticks_per_second=second).event(SAMPLE, "A.early").event(SAMPLE, "A.late", ticks=3 * second)
    chunk.event("jdk.JavaMonitorEnter", "A.wait", ticks=second, duration=2 * second)
    assert stacks_of(chunk.encode(), "-time=2s-4s") == {"A.late": 1}
    assert stacks_in("input", "-time=2s-4s", "-sample_index=delay") == {"A.wait": 10**9}


def test_frames_with_keys_and_lines_of_any_size():
    lines = [1, 127, 128, 2**14, 2**28, 2**31 - 1, -1]
    stack = " ".join(f"A.f{n}:{line}" for n, line in enumerate(lines * 3))
    chunk = Chunk().event(SAMPLE, stack).event(SAMPLE, f"A.leaf:5 {stack}")
    for sample in proto.parse(trueprof("-proto", save(chunk.encode())).stdout).samples:
        assert [place.frames[0].line for place in sample.stack[-21:]] == [max(line, 0) for line in lines * 3]


def sampled(name, counts):
    chunk = Chunk()
    for stack, count in counts.items():
        for _ in range(count):
            chunk.event(SAMPLE, stack)
    Path(name).write_bytes(chunk.encode())
    return name


def flat_costs(*arguments):
    rows = csv.DictReader(trueprof("-top", "-format=csv", "-trim=false", *arguments).out.splitlines())
    return sorted((row["name"], int(row["flat"])) for row in rows)


@pytest.mark.parametrize("flags", [[], ["-symbolize=none"], ["-symbolize=force:demangle=full"]])
def test_overloads_are_told_apart_by_their_parameters(flags):
    counts = {"A.f()V": 1, "A.f(I[[JLjava/lang/String;)Z": 2, "A.g(I)V": 3}
    counts |= {"A.on(Ljava/sql/Date;)V": 4, "A.on(Ljava/util/Date;)V": 5, "A.on([LB;)V": 6}
    counts |= {"A.compareTo(LA;)I ^A.compareTo(Ljava/lang/Object;)I": 7, "A$$Lambda$1.run(I)V A$$Lambda$2.run()V": 8}
    expected = [("A$$Lambda.run", 8), ("A.compareTo", 7), ("A.f()", 1), ("A.f(int, long[][], String)", 2), ("A.g", 3)]
    expected += [("A.on(B[])", 6), ("A.on(java.sql.Date)", 4), ("A.on(java.util.Date)", 5)]
    assert flat_costs(*flags, sampled("a.jfr", counts)) == expected
    trueprof("-proto", "-output=saved", "a.jfr")
    assert flat_costs(*flags, "saved") == expected


def test_a_method_has_one_name_in_recordings_that_met_other_overloads():
    both, one = sampled("both", {"A.f(I)V": 300, "A.f(J)V": 1}), sampled("one", {"A.f(I)V": 300})
    assert flat_costs(one, both) == [("A.f(int)", 600), ("A.f(long)", 1)]
    Path("folded").write_text("A.f 300\n")
    for base, new in (both, one), (one, both), ("folded", both), (one, sampled("changed", {"A.f(IZ)V": 300})):
        trueprof("-fail_above=5%", f"-diff_base={base}", new)
    swapped = sampled("swapped", {"A.f(I)V": 1, "A.f(J)V": 300})
    assert "A.f(long) grew" in trueprof("-fail_above=5%", f"-diff_base={both}", swapped, status=1).out


def test_another_profiler_s_names_stay_though_their_system_names_have_descriptors():
    system_names = {"A.f": "(I)V", "B.g": "(I)V", "C.h [inlined]": "C.h(I)V"}
    samples = [proto.Sample([proto.Frame(name, system_name=each)], [1]) for name, each in system_names.items()]
    assert flat_costs(proto.Profile(samples).write("other")) == [(name, 1) for name in system_names]
