#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Measures how often -compare and -fail_above are wrong, for 1, 2, 3 and 5 runs a side in every combination.

Recordings are kept in the work folder, and a second run reuses them.
docs/performance.md has the method. The status is 1 if a rate misses its target.
"""

import itertools
import json
import os
import random
import statistics
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import HERE, chosen, new_parser, run

PROGRAMS = HERE / "gate_programs"
BUILDS = {
    "c": ["gcc", "-O2", "-g", "-o", "pipeline", str(PROGRAMS / "pipeline.c")],
    "go": ["go", "build", "-o", "pipeline", str(PROGRAMS / "pipeline.go")],
}
RUN_COUNTS = (1, 2, 3, 5)
UNCHANGED_RUNS, SLOWED_RUNS = 14, 5
FREQUENCY, SECONDS, CALIBRATION_ROUNDS = 5000, 0.6, 300
STAGE_SLOWDOWN = 0.10  # of the total
BROAD_SLOWDOWNS = {"doubled": 2, "+30%": 1.3}
MOST_FALSE_FAILURES = 0.02
UNDECIDED = {"gate": {"failed": True}, "changed": False, "causes": []}  # it stops a build as a failure does


@dataclass
class Pool:
    """The recordings of one program."""

    title: str
    language: str
    stages: tuple[str, ...]  # each is slowed in some of the runs
    side_by_side: bool = False


POOLS = [
    Pool("C, in turn", "c", ("stage_sort", "stage_divide")),
    Pool("Go, in turn", "go", ("main.stage_format", "main.stage_hash")),
    Pool("C, side by side", "c", ("stage_format", "stage_allocate"), side_by_side=True),
]


def report(trueprof: Path, *arguments: str | Path) -> Any:
    done = subprocess.run([trueprof, "-format=json", *arguments], capture_output=True)
    if done.returncode > 1:
        sys.exit(done.stderr.decode())
    return json.loads(done.stdout)


def record(trueprof: Path, folder: Path, name: str, arguments: list[str]) -> Path:
    path = folder / f"{name}.pb.gz"
    if not path.exists():
        command = [trueprof, "record", f"-frequency={FREQUENCY}", f"-output={path}", "--", folder / "pipeline"]
        subprocess.run([*map(str, command), *arguments], check=True, capture_output=True)
    return path


def plan_runs(trueprof: Path, folder: Path, pool: Pool) -> dict[str, list[str]]:
    """The program's arguments for each kind of run. A stage's kind is its name."""
    top = report(trueprof, "-top", record(trueprof, folder, "calibration", [str(CALIBRATION_ROUNDS)]))
    rounds = CALIBRATION_ROUNDS * SECONDS * 1e9 / top["total"]
    shares = {node["name"]: node["cum"] / top["total"] for node in top["nodes"]}
    plan = {kind: [str(round(rounds * factor))] for kind, factor in ({"unchanged": 1} | BROAD_SLOWDOWNS).items()}
    return plan | {stage: [*plan["unchanged"], stage, str(1 + STAGE_SLOWDOWN / shares[stage])] for stage in pool.stages}


def record_pool(trueprof: Path, folder: Path, pool: Pool) -> dict[str, list[Path]]:
    """In turn, the kinds of run are shuffled. Side by side, all run at once on one processor."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "pipeline").exists():
        run(*BUILDS[pool.language], cwd=folder)
    plan = plan_runs(trueprof, folder, pool)
    runs = [(kind, run) for kind in plan for run in range(UNCHANGED_RUNS if kind == "unchanged" else SLOWED_RUNS)]
    random.Random(1).shuffle(runs)
    processors = os.sched_getaffinity(0)
    workers, processors = (len(runs), {min(processors)}) if pool.side_by_side else (1, processors)
    with ThreadPoolExecutor(workers, "", os.sched_setaffinity, (0, processors)) as threads:
        paths = list(threads.map(lambda run: record(trueprof, folder, f"{run[0]}-{run[1]}", plan[run[0]]), runs))
    return {kind: [path for run, path in zip(runs, paths, strict=True) if run[0] == kind] for kind in plan}


@dataclass
class Trials:
    """Draws runs from a pool's recordings, and compares them."""

    trueprof: Path
    flags: list[str]
    recordings: dict[str, list[Path]]
    draws: random.Random

    def compare(self, kinds: list[str], before: int, after: int) -> list[Any]:
        """A report for each of the kinds. One shell makes them all, so that the recordings are read once."""
        paths = [path for runs in self.recordings.values() for path in runs]
        script = ["format=json", "fail_above=5%", "nodecount=1"]
        for kind in kinds:
            bases = self.draws.sample(self.recordings["unchanged"], before)
            news = self.draws.sample([path for path in self.recordings[kind] if path not in bases], after)
            for option, runs in ("base_inputs", bases), ("inputs", news):
                script.append(f"{option}={','.join(str(paths.index(path)) for path in runs)}")
            script.append("compare")
        command = [str(self.trueprof), *self.flags, *map(str, paths)]
        done = subprocess.run(command, input="\n".join(script), capture_output=True, text=True)
        answers = done.stdout.split("(pprof) ")[1:]
        reports = [answer for line, answer in zip(script, answers, strict=False) if line == "compare"]
        if reports.count("") != done.stderr.count("the gate cannot decide: the total grew"):
            sys.exit(done.stderr)
        return [json.loads(answer) if answer else UNDECIDED for answer in reports]


def rate(outcomes: Iterable[bool]) -> float:
    return statistics.mean(map(float, outcomes))


def measure(trials: Trials, pool: Pool, before: int, after: int, count: int) -> dict[str, float]:
    stages = list(itertools.islice(itertools.cycle(pool.stages), count))
    kinds = ["unchanged"] * 2 * count + [*BROAD_SLOWDOWNS] * count + stages
    reports = list(zip(kinds, trials.compare(kinds, before, after), strict=True))
    rates = {"unchanged: marked": rate(each["changed"] for kind, each in reports if kind == "unchanged")}
    for name in "unchanged", *BROAD_SLOWDOWNS:
        rates[f"{name}: fails"] = rate(each["gate"]["failed"] for kind, each in reports if kind == name)
    slowed = reports[-count:]
    rates["one stage: fails"] = rate(each["gate"]["failed"] for _, each in slowed)
    rates["one stage: first"] = rate([cause["name"] for cause in each["causes"][:1]] == [name] for name, each in slowed)
    rates["undecided"] = rate(each is UNDECIDED for _, each in reports)
    return rates


def describe(trueprof: Path, pool: Pool, unchanged: list[Path]) -> None:
    samples = [report(trueprof, "-top", "-nodecount=1", "-sample_index=samples", path)["total"] for path in unchanged]
    mean = statistics.mean(samples)
    print(f"\n{pool.title}: {mean:.0f} samples a run, standard deviation {statistics.stdev(samples) / mean:.1%}")


def main() -> int:
    parser = new_parser(__doc__, only="the pools, by title", work="gate")
    parser.add_argument("--trials", type=int, default=20, help="for each slowdown; unchanged runs get twice as many")
    options = parser.parse_args()
    trueprof, missed = options.trueprof, False
    titles = chosen(options.only, (pool.title for pool in POOLS))
    for pool in (pool for pool in POOLS if pool.title in titles):
        folder = options.work / pool.title.replace(",", "").replace(" ", "-")
        recordings = record_pool(trueprof, folder, pool)
        describe(trueprof, pool, recordings["unchanged"])
        trials = Trials(trueprof, ["-drift=0"] if pool.side_by_side else [], recordings, random.Random(2))
        for before, after in itertools.product(RUN_COUNTS, repeat=2) if options.trials else []:
            rates = measure(trials, pool, before, after, options.trials)
            misses = rates["unchanged: fails"] > MOST_FALSE_FAILURES or rates["doubled: fails"] < 1
            missed |= misses
            cells = "  ".join(f"{name} {value:4.0%}" for name, value in rates.items())
            print(f"  {before} against {after}  {cells}{'  MISSED' if misses else ''}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
