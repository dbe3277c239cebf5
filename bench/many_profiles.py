#!/usr/bin/python3
# SPDX-License-Identifier: Apache-2.0
"""Checks that merging ten times as many profiles takes at most eleven times as long, and measures trueprof-fleet.

FOLDER holds profiles, such as the `fleet` of workloads.py. The larger runs read each of them ten times. Each figure is
the least of several runs. The status is 1 if the target is missed.
"""

import sys
from pathlib import Path

from common import Cost, Meter, absolute, new_parser, scratch_folder

FACTOR, MOST_RATIO = 10, 11


def measure_merge(command: list[str], profiles: list[Path], runs: int) -> Cost:
    with scratch_folder() as scratch:
        listing = scratch / "inputs"
        listing.write_text("".join(f"{path}\n" for path in profiles))
        cost = Meter(scratch).least(*command, f"-output={scratch}/merged.pb.gz", f"@{listing}", runs=runs)
    print(
        f"{Path(command[0]).name:15} {len(profiles):6} profiles: {cost.cpu:6.2f} s of CPU, {cost.wall:6.2f} s in all, "
        f"{len(profiles) / cost.cpu:5.0f} profiles a CPU second",
        flush=True,
    )
    return cost


def main() -> int:
    parser = new_parser(__doc__, runs=3)
    parser.add_argument("folder", type=absolute, metavar="FOLDER")
    options = parser.parse_args()
    trueprof, profiles = options.trueprof, sorted(options.folder.iterdir())
    few, many = (measure_merge([str(trueprof), "-proto"], profiles * n, options.runs) for n in (1, FACTOR))
    ratios = many.cpu / few.cpu, many.wall / few.wall
    print(f"Ratio: {ratios[0]:.2f} in CPU time, {ratios[1]:.2f} in all; the target is at most {MOST_RATIO}")
    few, many = (measure_merge([f"{trueprof}-fleet"], profiles * n, options.runs) for n in (1, FACTOR))
    rate = len(profiles) * (FACTOR - 1) / (many.cpu - few.cpu)
    print(f"Without its start, trueprof-fleet merges {rate:.0f} profiles a CPU second")
    return 0 if max(ratios) <= MOST_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
