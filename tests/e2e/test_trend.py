"""-trend: which shapes count as steady growth, the order of a series, and the three forms."""

import csv
import io
import json
import random

import pytest
from support.legacy import MAPS, save
from support.proto import Frame, Profile, Sample
from support.run import trueprof

HOUR = 3600 * 10**9
HEAP = [("inuse_space", "bytes")]


def series(rows, names=None, times=None, **members):
    """`rows` gives the values of each stack, which is a function's name or a tuple from the leaf."""
    paths = []
    for n in range(len(next(iter(rows.values())))):
        stacks = {key: list(key) if isinstance(key, tuple) else ["malloc", key, "main"] for key in rows}
        samples = [Sample(stacks[key], [values[n]]) for key, values in rows.items() if values[n]]
        profile = Profile(samples, **{"types": HEAP} | members, time_nanos=times[n] if times else 0)
        paths.append(names[n] if names else f"heap.{n}")
        profile.write(paths[-1])
    return paths


def trend(*arguments):
    return json.loads(trueprof("-trend", "-format=json", *arguments).out)


def shapes(*arguments):
    return {row["name"]: row["trend"] for row in trend("-trim=false", *arguments)["rows"]}


SHAPES = {
    "leak": ("grows", [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]),
    "late_leak": ("grows", [0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6]),
    "leak_after_warm_up": ("grows", [0, 500, 900, 901, 902, 903, 904, 905, 906, 907, 908, 909]),
    "staircase": ("grows", [0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4]),
    "doubling": ("grows", [1, 2, 4, 4, 8, 8, 8, 8, 16, 16, 16, 16]),
    "sawtooth": ("grows", [10, 14, 11, 16, 14, 19, 17, 22, 19, 25, 23, 27]),
    "cache": ("levelled", [4, 9, 12, 12, 12, 12, 12, 12, 12, 12, 12, 12]),
    "late_cache": ("levelled", [1, 2, 3, 4, 5, 6, 7, 8, 8, 8, 8, 8]),
    "restless_cache": ("levelled", [40, 90, 120, 119, 121, 118, 120, 119, 121, 120, 118, 120]),
    "saturating": ("levelled", [0, 500, 750, 875, 937, 969, 984, 992, 996, 998, 999, 999]),
    "step": ("jumped", [5, 5, 5, 5, 5, 5, 5, 5, 50, 50, 50, 50]),
    "scratch": ("varies", [3, 9, 3, 3, 9, 3, 3, 9, 3, 3, 9, 4]),
    "draining": ("shrinks", [12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1]),
    "table": ("constant", [7] * 12),
}


def test_each_shape_is_told_apart():
    found = shapes(*series({name: values for name, (_, values) in SHAPES.items()}))
    assert found == {name: shape for name, (shape, _) in SHAPES.items()}


@pytest.mark.parametrize("points", [8, 20, 80])
def test_noise_seldom_passes_for_growth_nor_hides_it(points):
    rng = random.Random(points)
    rows = {f"level{n}": [rng.randrange(900, 1100) for _ in range(points)] for n in range(100)}
    rows |= {f"leak{n}": [rng.randrange(900, 1100) + 1000 * at // points for at in range(points)] for n in range(100)}
    growing = [name for name, shape in shapes(*series(rows)).items() if shape == "grows"]
    assert sum(name.startswith("level") for name in growing) <= 4
    assert sum(name.startswith("leak") for name in growing) >= 95


def test_a_tiny_leak_comes_before_a_huge_cache_with_its_line_and_path():
    def stack(line, caller):
        return "malloc", Frame("remember", "/src/app.c", line), caller, "main"

    rows = {"cache": [n << 30 for n in (1, 2, 3, 3, 3, 3)], stack(7, "serve"): [1024 * n for n in range(1, 7)]}
    paths = series(rows | {stack(9, "start"): [1 << 20] * 6}, times=[HOUR * n for n in range(1, 7)])
    assert trueprof("-trend", *paths).out.splitlines() == [
        "Trend of inuse_space over 6 profiles in 5h0m0s, from heap.0 to heap.5",
        "trend              rate      first       last  series  name",
        "grows            +1kB/h        1MB     1.01MB  ▁▂▄▅▇█  remember at app.c:7",
        "    main > serve > remember",
        "levelled              -        1GB        3GB  ▁▅████  cache",
        "    main > cache",
        "grows            +1kB/h        1GB        3GB  ▁▄████  (total)",
    ]
    first = next(csv.DictReader(io.StringIO(trueprof("-trend", "-format=csv", *paths).out)))
    assert float(first.pop("rate")) == pytest.approx(1024 / 3600)
    assert (first["name"], first["line"], first["rate_per"], first["path"]) == (
        "remember",
        "7",
        "second",
        "main > serve > remember",
    )
    assert first["values"].split(";") == [str((1 << 20) + 1024 * n) for n in range(1, 7)]


def test_the_order_is_by_time_then_by_the_numbers_in_names_then_as_given():
    def values(paths):
        return trend(*paths)["rows"][0]["values"]

    rising = {"f": [1, 2, 3]}
    assert values(series(rising, ["c", "b", "a"], [HOUR, 2 * HOUR, 3 * HOUR])[::-1]) == [1, 2, 3]
    assert values(sorted(series(rising, ["h.9.pb", "h.10.pb", "h.11.pb"]))) == [1, 2, 3]
    assert values(series(rising, ["start", "middle", "end"])) == [1, 2, 3]


def test_the_dumps_of_two_processes_are_not_mixed():
    def dump(pid, number, size):
        row = f"1: {size} [9: 999]"
        text = f"heap profile: {row} @ heapprofile\n{row} @ 0x401008\nMAPPED_LIBRARIES:\n{MAPS}"
        return save(text, f"app{pid}.{number:04}.heap")

    paths = [dump(1, n, 500) for n in range(1, 4)] + [dump(2, n, 10 * n) for n in range(1, 6)]
    found = trend("-symbolize=none", *paths)
    assert found["overall"]["values"] == [10, 20, 30, 40, 50] and "states of 2 processes" in found["warnings"][0]
    assert trend("-symbolize=none", "-inputs=0-2", *paths)["overall"]["values"] == [500] * 3


def test_filters_trimming_and_the_shell_apply():
    paths = series({"slow": [1, 2, 3, 4, 5], "fast": [10, 20, 30, 40, 50], "level": [9] * 5})
    assert list(shapes(*paths)) == ["fast", "slow", "level"]
    assert list(shapes("-ignore=fast", *paths)) == ["slow", "level"]
    assert list(shapes("-hide=fast|slow", *paths)) == ["main", "level"]
    assert trend("-inputs=0,2,4", "-focus=slow", *paths)["overall"]["values"] == [1, 3, 5]
    assert trend("-nodecount=1", *paths)["dropped_rows"] == 2
    assert trueprof("-trend", "-focus=slow", *paths).out in trueprof(*paths, stdin="trend slow\n").out


def test_sampled_time_must_grow_beyond_its_error_and_may_be_per_second():
    def profile(day, few, many, seconds):
        samples = [Sample([name], [count, count * 1000]) for name, count in (("few", few), ("many", many))]
        types = [("samples", "count"), ("cpu", "nanoseconds")]
        return Profile(samples, types, period=1000, duration_nanos=seconds * 10**9).write(f"day{day}")

    paths = [profile(day, 10 + day, 1000 * day, day) for day in range(1, 6)]
    assert shapes(*paths) == {"many": "grows", "few": "varies"}
    assert "use -per_second" in trend(*paths)["warnings"][0]
    assert shapes("-per_second", *paths)["many"] == "constant"


def test_a_short_series_is_refused():
    assert "at least 3 profiles" in trueprof("-trend", *series({"f": [1, 2]}), status=2).err
