#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Measures `trueprof record` beside `perf record --call-graph dwarf`. Run it as root on an idle machine.

The workloads are Python, busy in several shared libraries, and Redis under redis-benchmark on loopback. For the
slowdown the tools take turns in many short runs, whose medians are compared. Python's time is that of the fastest tenth
of its repetitions, which other work disturbs least. The other figures are of long runs. A tool's CPU time is that of
its whole process tree less the workload's own, and its memory is the most that any of those processes had. The status
is 1 if a target is missed.
"""

import json
import math
import os
import re
import statistics
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from common import ROOT, chosen, free_port, new_parser, run, scratch_folder

FREQUENCY = 999
SHORT_RUN, LONG_RUN = 0.25, 4  # the work of a run; 1 takes about two seconds
MOST_SLOWDOWN = {"python": 0.04, "redis": 0.15}
MOST_PTRACE_SLOWDOWN = {"python": 0.10}
LEAST_SIZE_RATIO, LEAST_CPU_RATIO, MOST_MEBIBYTES, LEAST_WHOLE = 100, 3, 100, 0.99
MOST_DEVIATIONS = 3.5  # of a share from perf's, in standard errors
PYTHON_WORKLOAD = """
import decimal, hashlib, json, lzma, re, sqlite3, sys, time, zlib
rows = [{"id": i, "text": f"row {i * i}" * 5} for i in range(2000)]
times = []
for _ in range(int(sys.argv[1])):
    start = time.monotonic()
    text = json.dumps(rows)
    lzma.compress(zlib.compress(text.encode())[:200000]), hashlib.sha512(text.encode()), re.findall(r"\\d+5 ", text)
    db = sqlite3.connect(":memory:")
    db.execute("create table t(id primary key, text)")
    db.executemany("insert into t values(:id, :text)", json.loads(text))
    sum(decimal.Decimal(i).sqrt() for i in range(2000))
    times.append(time.monotonic() - start)
print(sorted(times)[len(times) // 10] * len(times), time.process_time())
"""


@dataclass
class Usage:
    cpu: float
    mebibytes: float


@dataclass
class Run:
    seconds: float  # that the workload took for its work
    tool: Usage


def finish(process: "subprocess.Popen[str]") -> Usage:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{process.args!r} failed")
    return Usage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def start(command: list[str]) -> "subprocess.Popen[str]":
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)


def output_of(command: list[str]) -> tuple[str, Usage]:
    with start(command) as process:
        assert process.stdout
        return process.stdout.read(), finish(process)


def run_python(prefix: list[str], size: float) -> Run:
    text, usage = output_of([*prefix, "/usr/bin/python3", "-c", PYTHON_WORKLOAD, str(math.ceil(100 * size))])
    seconds, own_cpu = map(float, text.split())
    return Run(seconds, Usage(usage.cpu - own_cpu, usage.mebibytes))


def run_redis(prefix: list[str], size: float) -> Run:
    port = str(free_port())
    address = ["-h", "127.0.0.1", "-p", port]
    with start([*prefix, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]) as server:
        assert server.stdout
        if not any("Ready to accept" in line for line in server.stdout):
            raise SystemExit("redis-server did not start")
        began = time.monotonic()
        output_of(["redis-benchmark", *address, "-q", "-t", "set,get", "-n", str(int(100_000 * size))])
        seconds = time.monotonic() - began
        times = re.findall(r"used_cpu_(?:sys|user):([\d.]+)", output_of(["redis-cli", *address, "info", "cpu"])[0])
        output_of(["redis-cli", *address, "shutdown", "nosave"])
        usage = finish(server)
    return Run(seconds, Usage(usage.cpu - sum(map(float, times)), usage.mebibytes))


WORKLOADS: dict[str, Callable[[list[str], float], Run]] = {"python": run_python, "redis": run_redis}


def costs(trueprof: str, path: str, sample_type: str, column: str) -> Counter[str]:
    report = [trueprof, "-top", "-format=json", "-trim=false", f"-sample_index={sample_type}", path]
    report.append("-tagignore=comm=^(trueprof|perf)")
    return Counter({node["name"]: node[column] for node in json.loads(output_of(report)[0])["nodes"]})


def largest_deviation(ours: Counter[str], theirs: Counter[str]) -> float:
    """Among perf's ten largest shares."""
    deviations = []
    for name, count in theirs.most_common(10):
        pooled = (count + ours[name]) / (theirs.total() + ours.total())
        error = math.sqrt(pooled * (1 - pooled) * (1 / theirs.total() + 1 / ours.total()))
        deviations.append(abs(count / theirs.total() - ours[name] / ours.total()) / error)
    return max(deviations)


def check(figure: str, holds: bool, target: str) -> bool:
    print(f"  {figure} ({target}){'' if holds else '  MISSED'}", flush=True)
    return holds


def command_prefixes(trueprof: str) -> dict[str, list[str]]:
    record = [trueprof, "record"]
    perf = ["perf", "record", "-q", "-N", "-e", "cpu-clock", f"-F{FREQUENCY}", "--call-graph=dwarf", "-o", "perf.data"]
    return {
        "alone": [],
        "perf": [*perf, "--"],
        "root": [*record, f"-frequency={FREQUENCY}", "-output=root.pb.gz", "--"],
        "user": ["./restrict", "user", *record, f"-frequency={FREQUENCY}", "-output=user.pb.gz", "--"],
        "ptrace": ["./restrict", "no-perf", *record, "-output=ptrace.pb.gz", "--"],
    }


def measure_slowdown(trueprof: str, workload: str, rounds: int) -> bool:
    prefixes = command_prefixes(trueprof)
    seconds: dict[str, list[float]] = defaultdict(list)
    for turn in range(rounds):
        for tool in list(prefixes)[:: -1 if turn % 2 else 1]:
            seconds[tool].append(WORKLOADS[workload](prefixes[tool], SHORT_RUN).seconds)
    alone = seconds["alone"]
    slowdown = {tool: statistics.median(seconds[tool]) / statistics.median(alone) - 1 for tool in prefixes}
    print(f"{workload}: {min(alone):.2f} to {max(alone):.2f} s alone; perf slows it by {slowdown['perf']:.1%}")
    results = []
    for tool in ("root", "user", "ptrace"):
        most = (MOST_PTRACE_SLOWDOWN if tool == "ptrace" else MOST_SLOWDOWN).get(workload, math.inf)
        target = f"at most {most:.0%}" if most < math.inf else "no target"
        results.append(check(f"{tool}: slowed by {slowdown[tool]:.1%}", slowdown[tool] <= most, target))
    return all(results)


def measure_recording(trueprof: str, workload: str) -> bool:
    theirs, run = (WORKLOADS[workload](command_prefixes(trueprof)[tool], LONG_RUN) for tool in ("perf", "root"))
    print(f"{workload}: a recording of {run.seconds:.1f} s")
    their_size, our_size = Path("perf.data").stat().st_size, Path("root.pb.gz").stat().st_size
    top = output_of([trueprof, "-top", "root.pb.gz"])[1]
    their_cpu = theirs.tool.cpu + output_of(["perf", "report", "--stdio", "-i", "perf.data"])[1].cpu
    our_cpu = run.tool.cpu + top.cpu
    memory = max(top.mebibytes, run.tool.mebibytes)
    # Shares vary from run to run by more than the sampling error, so both tools record one run.
    prefixes = command_prefixes(trueprof)
    WORKLOADS[workload]([*prefixes["perf"], *prefixes["root"]], LONG_RUN / 2)
    ours = costs(trueprof, "root.pb.gz", "samples", "flat")
    whole = 1 - costs(trueprof, "root.pb.gz", "samples", "cum")["[truncated]"] / ours.total()
    deviation = largest_deviation(ours, costs(trueprof, "perf.data", "0", "flat"))
    results = [
        check(
            f"the file has {our_size / 1000:.0f} kB, {their_size / our_size:.0f} times less",
            their_size >= LEAST_SIZE_RATIO * our_size,
            f"at least {LEAST_SIZE_RATIO}",
        ),
        check(
            f"recording and -top take {our_cpu:.2f} s of CPU, {their_cpu / our_cpu:.1f} times less",
            their_cpu >= LEAST_CPU_RATIO * our_cpu,
            f"at least {LEAST_CPU_RATIO}",
        ),
        check(f"and {memory:.0f} MiB", memory < MOST_MEBIBYTES, f"under {MOST_MEBIBYTES}"),
        check(f"{whole:.2%} of stacks are whole", whole >= LEAST_WHOLE, f"at least {LEAST_WHOLE:.0%}"),
        check(
            f"the ten largest shares lie within {deviation:.1f} standard errors of perf's",
            deviation <= MOST_DEVIATIONS,
            f"at most {MOST_DEVIATIONS}",
        ),
    ]
    return all(results)


def main() -> int:
    parser = new_parser(__doc__, runs=15, only="among the workloads python and redis")
    parser.add_argument("--part", choices=["slowdown", "recording"])
    options = parser.parse_args()
    trueprof = str(options.trueprof)
    with scratch_folder() as folder:
        os.chmod(folder, 0o777)
        os.chdir(folder)
        run("cc", "-D_GNU_SOURCE", ROOT / "tools/restrict.c", "-o", "restrict")
        results = []
        for name in chosen(options.only, WORKLOADS):
            if options.part != "recording":
                results.append(measure_slowdown(trueprof, name, options.runs))
            if options.part != "slowdown":
                results.append(measure_recording(trueprof, name))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
