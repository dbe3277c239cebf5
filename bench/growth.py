#!/usr/bin/env python3
"""Checks that ten times the samples, functions, events and so on cost at most 12 times the time and memory.

Where the output grows more than tenfold, the allowance grows with it. Each figure is the least of several runs on one
thread. The exit status is 1 if any row is over.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from common import HERE, Meter, new_parser, scratch_folder
from growth_inputs import FORMATS, Shape, proto, recording

FACTOR, ALLOWANCE = 10, 1.2

# The smaller count, and the shape for a count. Samples grow too where more are needed to use what was added.
DIMENSIONS: dict[str, tuple[int, Callable[[int], Shape]]] = {
    "samples": (5000, lambda n: Shape(n)),
    "functions": (5000, lambda n: Shape(n // 4, functions=n)),
    "depth": (400, lambda n: Shape(50, depth=n)),
    "mappings": (5000, lambda n: Shape(n // 4, functions=n, mappings=n)),
    "label values": (5000, lambda n: Shape(n, depth=2, label_values=n)),
    "label keys": (500, lambda n: Shape(20, label_values=20, label_keys=n)),
    "events": (100_000, lambda n: Shape(5000, depth=20, events=n)),
    "threads": (5000, lambda n: Shape(500, events=4 * n, threads=n)),
}
REPORTS = [
    *"-top -tree -peek=. -traces -tags -list=. -weblist=. -raw -folded -dot -callgrind -proto -topproto".split(),
    *"-flamegraph -explain -paths -bundle".split(),
    "-flamegraph -format=svg",
    "-dot -call_tree",
    "-paths -format=json -trim=false",
    "-tree -format=json -trim=false",
    "-top -focus=1$ -hide=2$ -tagignore=3$ -tagroot=key0",
    "-top -base=input",
    "-compare -diff_base=input",
    "-summary",
    "-trend input input",
]
# A trend takes three inputs, so -top is measured on three as well.
REPORTS_ON_RECORDINGS = ["-top", "-paths", "-summary", "-timeline", "-top input input", "-trend input input"]


@dataclass(frozen=True)
class Case:
    name: str
    write: Callable[[Shape], bytes]
    flags: str


class Figures(NamedTuple):
    seconds: float
    mib: float
    output_bytes: float


def cases(dimension: str) -> Iterator[Case]:
    if dimension in ("events", "threads"):
        yield from (Case(report, recording, report) for report in REPORTS_ON_RECORDINGS)
        return
    for name, (write, extras) in FORMATS.items():
        if dimension in ("samples", "functions", "depth", *extras):
            yield Case(f"read {name}", write, "-comments -symbolize=none")
    for report in REPORTS:
        yield Case(report, proto, report)
    yield Case("-timeline", recording, "-timeline")
    if dimension == "mappings":
        yield Case("symbolize with missing binaries", partial(proto, named=False), "-top")
        yield Case("-explain with missing binaries", partial(proto, named=False), "-explain")
        yield Case("symbolize a memory map", FORMATS["cpu"][0], "-top")


def measure(trueprof: Path, meter: Meter, folder: Path, content: bytes, flags: str, runs: int) -> Figures:
    (folder / "input").write_bytes(content)
    (folder / "output").unlink(missing_ok=True)  # the last report may have been a profile, which no report replaces
    cost = meter.least(trueprof, "-threads=1", "-output=output", *flags.split(), "input", runs=runs, cwd=folder)
    return Figures(cost.cpu, cost.mib, max((folder / "output").stat().st_size, 1))


def written(write: Callable[[Shape], bytes], shape: Shape) -> bytes:
    return write(shape)


def rows(trueprof: Path, folder: Path, only: str, runs: int) -> Iterator[list[str]]:
    meter = Meter(folder, most_seconds=60, most_mib=4096)
    yield "case,grows,from,ms,ms after,MiB,MiB after,time ratio,memory ratio,output ratio,verdict".split(",")
    for dimension, (count, shape_for) in DIMENSIONS.items():
        shapes = shape_for(count), shape_for(count * FACTOR)
        content = cache(written)
        for case in cases(dimension):
            if not re.search(only, f"{case.name} {dimension}"):
                continue
            small, large = (measure(trueprof, meter, folder, content(case.write, s), case.flags, runs) for s in shapes)
            ratio = Figures(*(after / before for before, after in zip(small, large, strict=True)))
            holds = max(ratio.seconds, ratio.mib) <= ALLOWANCE * max(FACTOR, ratio.output_bytes)
            figures = [small.seconds * 1000, large.seconds * 1000, small.mib, large.mib, *ratio]
            yield [case.name, dimension, str(count), *(f"{n:.1f}" for n in figures), "ok" if holds else "OVER"]


def main() -> int:
    parser = new_parser(__doc__, runs=3, only="the rows; growth.tsv is then left alone")
    options = parser.parse_args()
    table = []
    with scratch_folder() as folder:
        os.environ["HOME"] = str(folder)
        (folder / "app.c").write_text("int line;\n" * 20)
        for row in rows(options.trueprof, folder, options.only, options.runs):
            table.append("\t".join(row))
            print(table[-1], flush=True)
    if not options.only:
        (HERE / "growth.tsv").write_text("\n".join(table) + "\n")
    return int(any(row.endswith("OVER") for row in table))


if __name__ == "__main__":
    raise SystemExit(main())
