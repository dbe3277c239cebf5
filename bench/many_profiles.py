#!/usr/bin/python3
# SPDX-License-Identifier: Apache-2.0
"""Checks that merging ten times as many profiles takes at most eleven times as long, and measures trueprof-fleet.

Usage: bench/many_profiles.py build/trueprof FOLDER, where FOLDER holds profiles, such as the `fleet` of
bench/workloads.py. The larger runs read each of them ten times. The status is 1 if the target is missed.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

FACTOR, MOST_RATIO = 10, 11


@dataclass(frozen=True, order=True)
class Cost:
    cpu: float  # in seconds, with that of child processes
    wall: float


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: list[str]) -> Cost:
    cpu, wall = cpu_of_children(), time.monotonic()
    subprocess.run(command, check=True, capture_output=True)
    return Cost(cpu_of_children() - cpu, time.monotonic() - wall)


def measure_merge(command: list[str], profiles: list[Path], repeats: int) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        listing = Path(scratch, "inputs")
        listing.write_text("".join(f"{path}\n" for path in profiles))
        cost = min(measure([*command, f"-output={scratch}/merged.pb.gz", f"@{listing}"]) for _ in range(repeats))
    print(
        f"{Path(command[0]).name:15} {len(profiles):6} profiles: {cost.cpu:6.2f} s of CPU, {cost.wall:6.2f} s in all, "
        f"{len(profiles) / cost.cpu:5.0f} profiles a CPU second",
        flush=True,
    )
    return cost


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trueprof", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="of each run; the cheapest counts")
    options = parser.parse_args()
    trueprof, profiles = options.trueprof.resolve(), sorted(options.folder.resolve().iterdir())
    few, many = (measure_merge([str(trueprof), "-proto"], profiles * n, options.repeats) for n in (1, FACTOR))
    ratios = many.cpu / few.cpu, many.wall / few.wall
    print(f"Ratio: {ratios[0]:.2f} in CPU time, {ratios[1]:.2f} in all; the target is at most {MOST_RATIO}")
    few, many = (measure_merge([f"{trueprof}-fleet"], profiles * n, options.repeats) for n in (1, FACTOR))
    rate = len(profiles) * (FACTOR - 1) / (many.cpu - few.cpu)
    print(f"Without its start, trueprof-fleet merges {rate:.0f} profiles a CPU second")
    return 0 if max(ratios) <= MOST_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
