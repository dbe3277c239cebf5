#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Measures how often -compare and -fail_above are wrong, on real recordings. docs/comparing.md has the method.

Usage: bench/gate_rates.py build/trueprof FOLDER. Recordings are kept in FOLDER, and a second run reuses them.
The status is 1 if a rate misses its target.
"""

import argparse
import functools
import itertools
import json
import os
import random
import statistics
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROGRAMS = Path(__file__).resolve().parent / "gate_programs"
STAGES = [f"stage_{name}" for name in ("hash", "lookup", "divide", "format", "allocate", "sort")]
FREQUENCY = 250  # CPU timers tick no faster than the kernel, whose usual rate this is
UNCHANGED_RUNS, CALIBRATION_RUNS, GROUP_TRIALS = 16, 4, 200
CALIBRATION_ROUNDS = 3500
SLOWDOWN = 0.10


@dataclass
class Subject:
    """One program and its pool of recordings."""

    trueprof: Path
    folder: Path
    prefix: str  # of its functions' names

    def record(self, name: str, rounds: int, *arguments: str) -> Path:
        path, partial = self.folder / f"{name}.prof", self.folder / f"{name}.partial"
        if not path.exists():
            settings = {"CPUPROFILE": str(partial), "CPUPROFILE_FREQUENCY": str(FREQUENCY)}
            command = [str(self.folder / "pipeline"), str(rounds), *arguments]
            subprocess.run(command, env=os.environ | settings, check=True, capture_output=True)
            partial.rename(path)
        named = path.with_suffix(".pb.gz")  # symbolized once, and not in each trial
        if not named.exists():
            subprocess.run([self.trueprof, "-proto", f"-output={named}", path], check=True, capture_output=True)
        return named

    def report(self, *arguments: str | Path) -> Any:
        done = subprocess.run([self.trueprof, "-format=json", *arguments], capture_output=True)
        if done.returncode > 1:
            sys.exit(done.stderr.decode())
        return json.loads(done.stdout)

    def compare(self, bases: list[Path], sources: list[Path]) -> Any:
        listing = self.folder / "bases.txt"
        listing.write_text("".join(f"{path}\n" for path in bases))
        return self.report("-compare", "-fail_above=5%", f"-diff_base=@{listing}", *sources)


def build(trueprof: Path, folder: Path) -> tuple[Subject, Subject]:
    commands = {
        "c": ["gcc", "-O2", "-g", "-o", "pipeline", str(PROGRAMS / "pipeline.c"), "-Wl,--no-as-needed", "-lprofiler"],
        "go": ["go", "build", "-o", "pipeline", str(PROGRAMS / "pipeline.go")],
    }
    for language, command in commands.items():
        (folder / language).mkdir(parents=True, exist_ok=True)
        if not (folder / language / "pipeline").exists():
            subprocess.run(command, cwd=folder / language, check=True)
    return Subject(trueprof, folder / "c", ""), Subject(trueprof, folder / "go", "main.")


@dataclass
class Pool:
    unchanged: list[Path]
    slowed: list[tuple[str, Path]]  # each with the function that was slowed


def slowdowns(subject: Subject) -> dict[str, list[str]]:
    """For each stage, the program's arguments that add SLOWDOWN of the total to it."""
    top = subject.report(
        "-top", *(subject.record(f"calibration-{run}", CALIBRATION_ROUNDS) for run in range(CALIBRATION_RUNS))
    )
    shares = {node["name"]: node["cum"] / top["total"] for node in top["nodes"]}
    return {stage: [subject.prefix + stage, str(1 + SLOWDOWN / shares[subject.prefix + stage])] for stage in STAGES}


def record_in_turn(subject: Subject, name: str, rounds: int, repeats: int = 1) -> Pool:
    """One run after another, so that each meets the machine in another state. The slowed runs are spread among them."""
    arguments, pool = slowdowns(subject), Pool([], [])
    turns = list(itertools.product(range(repeats), STAGES))
    for run in range(UNCHANGED_RUNS):
        pool.unchanged.append(subject.record(f"{name}-{run}", rounds))
        for repeat, stage in turns[len(pool.slowed) : -(-(run + 1) * len(turns) // UNCHANGED_RUNS)]:
            path = subject.record(f"{name}-{stage}-{repeat}", rounds, *arguments[stage])
            pool.slowed.append((arguments[stage][0], path))
    return pool


def record_side_by_side(subject: Subject, name: str, rounds: int) -> Pool:
    """All at once on one processor, so that they meet the machine in the same state."""
    arguments = slowdowns(subject)
    processor = {min(os.sched_getaffinity(0))}
    with ThreadPoolExecutor(UNCHANGED_RUNS + len(STAGES), "", os.sched_setaffinity, (0, processor)) as threads:
        runs = [
            threads.submit(subject.record, f"{name}-{run}", rounds, *arguments.get(run, []))
            for run in [*map(str, range(UNCHANGED_RUNS)), *STAGES]
        ]
    paths = [run.result() for run in runs]
    functions = [arguments[stage][0] for stage in STAGES]
    return Pool(paths[:UNCHANGED_RUNS], list(zip(functions, paths[UNCHANGED_RUNS:], strict=True)))


def meets(title: str, outcomes: list[bool], least: float = 0, most: float = 1) -> bool:
    rate = sum(outcomes) / len(outcomes)
    met = least <= rate <= most
    print(f"  {title}: {sum(outcomes)} of {len(outcomes)} ({rate:.1%}){'' if met else '  MISSED'}")
    return met


def catches(title: str, slowed: list[tuple[str, Any]]) -> bool:
    """Judges reports, each with the function that was slowed."""
    named = [bool(report["causes"]) and report["causes"][0]["name"] == name for name, report in slowed]
    failed = [report["gate"]["failed"] for _, report in slowed]
    return all(
        [
            meets(f"{title}, marked and ranked first", named, least=0.95),
            meets(f"{title}, the gate fails", failed, least=0.95),
        ]
    )


def measure(subject: Subject, pool: Pool) -> bool:
    unchanged = pool.unchanged
    pairs = [subject.compare([base], [new]) for base, new in itertools.permutations(unchanged, 2)]
    totals = sorted({pair["totals"]["before"] for pair in pairs})
    mean = statistics.mean(totals)
    print(
        f"  {mean / 1e9 * FREQUENCY:.0f} samples a run; totals from {totals[0] / mean - 1:+.1%} to "
        f"{totals[-1] / mean - 1:+.1%} of their mean, standard deviation {statistics.stdev(totals) / mean:.1%}"
    )
    draws = random.Random(1)
    groups = [draws.sample(unchanged, 10) for _ in range(GROUP_TRIALS)]
    fives = [subject.compare(group[:5], group[5:]) for group in groups]
    slowed = [(name, subject.compare([base], [new])) for name, new in pool.slowed for base in unchanged]
    slowed_runs = {name: [path for same, path in pool.slowed if same == name] for name, _ in pool.slowed}
    slowed_fives = [
        (name, subject.compare(group[:5], paths))
        for name, paths in slowed_runs.items()
        for group in groups[:UNCHANGED_RUNS]
        if len(paths) == 5
    ]
    return all(
        [
            meets("unchanged, one run a side, the gate fails", [pair["gate"]["failed"] for pair in pairs], most=0.02),
            meets("unchanged, one run a side, a change is marked", [pair["changed"] for pair in pairs]),
            meets("unchanged, five runs a side, a change is marked", [five["changed"] for five in fives], most=0.05),
            meets("unchanged, five runs a side, the gate fails", [five["gate"]["failed"] for five in fives], most=0.02),
            catches("slowed, one run a side", slowed),
            not slowed_fives or catches("slowed, five runs a side", slowed_fives),
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trueprof", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", metavar="TEXT", help="the pools whose title has this text")
    options = parser.parse_args()
    c, go = build(options.trueprof.resolve(), options.folder.resolve())
    pools: list[tuple[str, Subject, Callable[[Subject, str, int], Pool], str, int]] = [
        ("C, side by side", c, record_side_by_side, "together", 8000),
        ("Go, side by side", go, record_side_by_side, "together", 12000),
        ("C, short runs in turn", c, record_in_turn, "short", 6500),
        ("C, long runs in turn", c, record_in_turn, "long", 15000),
        ("C, five runs in turn", c, functools.partial(record_in_turn, repeats=5), "five", 3500),
    ]
    results = []
    for title, subject, record, name, rounds in pools:
        if options.only not in title:
            continue
        print(title, flush=True)
        results.append(measure(subject, record(subject, name, rounds)))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
