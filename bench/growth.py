#!/usr/bin/env python3
"""Checks that ten times the samples, functions, events and so on cost at most 12 times the time and memory.

Where the output grows more than tenfold, the allowance grows with it. Each figure is the least of several runs on one
thread. The exit status is 1 if any row is over.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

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


class Cost(NamedTuple):
    seconds: float
    kib: float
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


def measure(trueprof: Path, folder: Path, content: bytes, flags: str, repeats: int) -> Cost:
    (folder / "input").write_bytes(content)
    command = [
        "./measure",
        "usage",
        "60",
        "4096",
        str(trueprof),
        "-threads=1",
        "-output=output",
        *flags.split(),
        "input",
    ]
    costs = []
    for _ in range(repeats):
        (folder / "output").unlink(missing_ok=True)  # a report may not replace a profile or a bundle
        said = subprocess.run(command, cwd=folder, env={"HOME": str(folder)}, capture_output=True, check=True).stderr
        status, _, seconds, kib = (folder / "usage").read_text().split()
        if status != "ok":
            raise SystemExit(f"{flags}: {status}: {said[-1000:].decode(errors='replace')}")
        costs.append(Cost(float(seconds), float(kib), max((folder / "output").stat().st_size, 1)))
    return Cost(*(min(cost[i] for cost in costs) for i in range(len(Cost._fields))))


def written(write: Callable[[Shape], bytes], shape: Shape) -> bytes:
    return write(shape)


def rows(trueprof: Path, folder: Path, only: str, repeats: int) -> Iterator[list[str]]:
    yield "case,grows,from,ms,ms after,MiB,MiB after,time ratio,memory ratio,output ratio,verdict".split(",")
    for dimension, (count, shape_for) in DIMENSIONS.items():
        shapes = shape_for(count), shape_for(count * FACTOR)
        content = cache(written)
        for case in cases(dimension):
            if not re.search(only, f"{case.name} {dimension}"):
                continue
            small, large = (measure(trueprof, folder, content(case.write, s), case.flags, repeats) for s in shapes)
            ratio = Cost(*(after / before for before, after in zip(small, large, strict=True)))
            holds = max(ratio.seconds, ratio.kib) <= ALLOWANCE * max(FACTOR, ratio.output_bytes)
            figures = [small.seconds * 1000, large.seconds * 1000, small.kib / 1024, large.kib / 1024, *ratio]
            yield [case.name, dimension, str(count), *(f"{n:.1f}" for n in figures), "ok" if holds else "OVER"]


def main() -> int:
    here = Path(__file__).resolve().parent
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trueprof", type=Path)
    parser.add_argument("--only", default="", help="a pattern for the rows to measure; growth.tsv is then left alone")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    table = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run(["cc", "-O2", "-o", folder / "measure", here / "measure.c"], check=True)
        (folder / "app.c").write_text("int line;\n" * 20)
        for row in rows(options.trueprof.resolve(), folder, options.only, options.repeats):
            table.append("\t".join(row))
            print(table[-1], flush=True)
    if not options.only:
        (here / "growth.tsv").write_text("\n".join(table) + "\n")
    return int(any(row.endswith("OVER") for row in table))


if __name__ == "__main__":
    raise SystemExit(main())
