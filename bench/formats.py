#!/usr/bin/env python3
"""Measures `-top` on large files of other profilers, in CPU time, beside each format's own tool.

Each input is a short recording of a real program, repeated to the size that is needed. The JSON inputs are written from
a random call tree, and have no peer: they must read at 100 MB a second, in twice their size of memory. An input is made
once and kept in the work folder. Each figure is the least of several runs. The exit status is 1 if a target is missed.
"""

from __future__ import annotations

import math
import os
import random
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import json_inputs
from common import Meter, chosen, new_parser, run, scratch_folder
from growth_inputs import Shape, Stack

JSON_MB_PER_SECOND, JSON_MEMORY_FACTOR = 100, 2


@dataclass(frozen=True)
class Case:
    name: str  # of the input's file too
    make: Callable[[Path], bytes]  # gets a scratch folder
    peer: tuple[str, ...] = ()  # the input's path is added
    speedup: float = 0  # the least ratio of the peer's CPU time to ours


SERVICE = """
import java.util.*;
import java.util.stream.*;

class Service {
    static String handle(Random random) {
        return random.ints(200, 0, 9999).boxed()
            .collect(Collectors.groupingBy(n -> String.format("%02d", n % 50), TreeMap::new, Collectors.toList()))
            .toString().replaceAll("[0-9]{4}", "#");
    }

    public static void main(String[] arguments) {
        Random random = new Random(1);
        for (long end = System.nanoTime() + 10_000_000_000L; System.nanoTime() < end;) handle(random);
    }
}
"""


def service_jfr(folder: Path) -> bytes:
    """50 MB of chunks, each ten seconds of a small service with the profiling settings. Most of it is events."""
    (folder / "Service.java").write_text(SERVICE)
    run("javac", "Service.java", cwd=folder)
    run("java", "-Xmx64m", "-XX:StartFlightRecording=settings=profile,filename=service.jfr", "Service", cwd=folder)
    chunk = (folder / "service.jfr").read_bytes()
    return chunk * math.ceil(50e6 / len(chunk))


def javac_jfr(folder: Path) -> bytes:
    """50 MB of chunks, each a recording of javac with a sample each millisecond. Most of it is distinct stacks."""
    body = "return java.util.stream.Stream.of(1, 2).map(n -> n + %d).filter(n -> n > 1).toList();"
    methods = "\n".join(f"Object f{n}() {{ {body % n} }}" for n in range(1500))
    (folder / "Large.java").write_text(f"class Large {{\n{methods}\n}}\n")
    recording = "-J-XX:StartFlightRecording=settings=profile,jdk.ExecutionSample#period=1ms,filename=javac.jfr"
    run("javac", recording, "-J-XX:TieredStopAtLevel=1", "Large.java", cwd=folder)
    chunk = (folder / "javac.jfr").read_bytes()
    return chunk * math.ceil(50e6 / len(chunk))


def heaptrack(folder: Path) -> bytes:
    """Five million allocations: those of Python as it starts, replayed again and again."""
    command = ["env", "PYTHONMALLOC=malloc", "heaptrack", "-o", "python", sys.executable, "-c", "import argparse, json"]
    run(*command, cwd=folder)
    text = run("zstd", "-dc", next(folder.glob("python.*")), cwd=folder)
    start, mark, trailer = text.rpartition(b"\n# strings:")
    events = b"".join(re.findall(rb"^[+-] \w+\n", start, re.MULTILINE))
    repeats = math.ceil(5e6 / events.count(b"+")) - 1
    return run("zstd", "-c", cwd=folder, stdin=start + events * repeats + mark + trailer)


class LongRecording(Shape):
    """Samples that fall on 50,000 stacks, each of which branches off an earlier one."""

    @cached_property
    def stacks(self) -> list[Stack]:
        rng = random.Random(1)
        distinct = [rng.choices(range(self.functions), k=self.depth)]
        while len(distinct) < 50_000:
            own = rng.randint(1, 4) if len(distinct) > 100 else rng.randint(1, self.depth)
            distinct.append(rng.choices(range(self.functions), k=own) + rng.choice(distinct)[own:])
        return rng.choices(distinct, k=self.samples)


def json_case(name: str, write: Callable[[Shape], bytes], samples: int) -> Case:
    return Case(name, lambda _: write(LongRecording(samples, functions=5000, depth=20)))


CASES = [
    Case("service.jfr", service_jfr, peer=("jfr", "view", "hot-methods"), speedup=20),
    Case("javac.jfr", javac_jfr, peer=("jfr", "view", "hot-methods"), speedup=20),
    Case("python.heaptrack.zst", heaptrack, peer=("heaptrack_print",), speedup=3),
    json_case("v8.cpuprofile", json_inputs.v8, 2_500_000),
    json_case("v8.heapprofile", json_inputs.v8_heap, 15_000),
    json_case("chrome-samples.json", json_inputs.chrome_samples, 1_500_000),
    json_case("chrome-spans.json", json_inputs.chrome_spans, 35_000),
    json_case("speedscope-samples.json", json_inputs.speedscope_samples, 500_000),
    json_case("speedscope-events.json", json_inputs.speedscope_events, 35_000),
    json_case("firefox.json", json_inputs.firefox, 2_000_000),
    json_case("gecko.json", json_inputs.gecko, 1_500_000),
]


def prepared(case: Case, work: Path) -> Path:
    path = work / case.name
    if not path.exists():
        with scratch_folder() as scratch:
            path.write_bytes(case.make(scratch))
    return path


def report(case: Case, trueprof: Path, work: Path, meter: Meter, runs: int) -> bool:
    path = prepared(case, work)
    ours = meter.least(trueprof, "-top", path, runs=runs)
    figures = f"{case.name}: {path.stat().st_size / 1e6:.1f} MB in {ours.cpu:.3f} s and {ours.mib:.0f} MiB"
    if case.peer:
        peer = meter.least(*case.peer, path, runs=runs)
        holds = peer.cpu >= case.speedup * ours.cpu
        figures += f"; {' '.join(case.peer)} takes {peer.cpu:.2f} s and {peer.mib:.0f} MiB"
        figures += f", {peer.cpu / ours.cpu:.1f} times as long (target {case.speedup:g})"
    else:
        speed, factor = path.stat().st_size / 1e6 / ours.cpu, ours.mib * 2**20 / path.stat().st_size
        holds = speed >= JSON_MB_PER_SECOND and factor <= JSON_MEMORY_FACTOR
        figures += f": {speed:.0f} MB a second, in {factor:.2f} times its size"
    print(f"{'ok    ' if holds else 'MISSED'} {figures}", flush=True)
    return holds


def main() -> int:
    parser = new_parser(__doc__, runs=3, only="the cases", work="formats")
    parser.add_argument("--jdk", type=Path, help="a JDK of version 21 or later, if the one on the PATH is older")
    options = parser.parse_args()
    if options.jdk:
        os.environ["PATH"] = f"{options.jdk.resolve()}/bin:{os.environ['PATH']}"
    options.work.mkdir(parents=True, exist_ok=True)
    meter = Meter(options.work)
    names = chosen(options.only, (case.name for case in CASES))
    cases = [case for case in CASES if case.name in names]
    verdicts = [report(case, options.trueprof, options.work, meter, options.runs) for case in cases]
    return int(not all(verdicts))


if __name__ == "__main__":
    raise SystemExit(main())
