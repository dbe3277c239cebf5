"""Valgrind's callgrind_annotate finds in -callgrind the costs that -top shows."""

import json
import re

import pytest
from support.proto import Frame, Location, Mapping, Profile, Sample
from support.random_profile import random_profile
from support.run import run_program, trueprof

NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
CPU = [("cpu", "nanoseconds")]


def annotated(profile, *options, inclusive="no"):
    """The total and each function's cost, in nanoseconds."""
    trueprof("-symbolize=none", "-callgrind", "-output=graph", *options, profile)
    result = run_program("callgrind_annotate", "--auto=no", "--threshold=100", f"--inclusive={inclusive}", "graph")
    unit = NANOSECONDS[re.search(r"Events recorded: +\w+\((\w+)\)", result.out)[1]]
    rows = re.findall(r"(?m)^ *([\d,]+) (?:\( *[\d.]+%\))? +(?:\S*:)?(.*?)(?: \[/.*\])?$", result.out)
    costs = {name: int(cost.replace(",", "")) * unit for cost, name in rows}
    return costs.pop("PROGRAM TOTALS (calculated)"), costs


@pytest.mark.parametrize("options", [[], ["-call_tree"], ["-unit=auto"]])
def test_the_total_is_that_of_top(options):
    profile = random_profile(2).write()
    top = json.loads(trueprof("-symbolize=none", "-top", "-format=json", "-trim=false", profile).out)
    assert annotated(profile, *options)[0] == sum(node["flat"] for node in top["nodes"]) == top["total"]


def test_fractions_of_a_second_are_kept():
    samples = [Sample(["multiply", "main"], [19 * 10**8]), Sample(["normalize", "main"], [11 * 10**8])]
    profile = Profile(samples, CPU).write()
    assert annotated(profile, inclusive="yes")[1] == {"main": 3e9, "multiply": 1.9e9, "normalize": 1.1e9}
    assert annotated(profile, "-divide_by=2")[0] == 1.5e9
    assert "truncates" in trueprof("-callgrind", "-unit=s", profile).err


def test_calls_reach_overloads_and_name_other_binaries():
    app, library = Mapping("/bin/app", 0x1000, 0x2000), Mapping("/lib/libsum.so", 0x3000, 0x4000)
    main = Location((Frame("main", "main.cc", 1),), 0x1010, app)
    sums = [Location((Frame("sum", "sum.cc", line, start_line=line),), 0x3000 + line, library) for line in (10, 20)]
    profile = Profile([Sample([sums[0], main], [5]), Sample([sums[1], main], [3])], CPU).write()
    assert annotated(profile, inclusive="yes")[1] == {"main": 8, "sum [1/2]": 5, "sum [2/2]": 3}
    assert trueprof("-symbolize=none", "-callgrind", profile).out.count("\ncob=(1)\n") == 2
