"""The right values where pprof's reports mislead. docs/compatibility.md lists the differences."""

import re

import pytest
from support import proto
from support.proto import Frame, Location, Mapping, Profile, Sample
from support.run import run_program, trueprof

COUNTED = [("contentions", "count"), ("delay", "count")]


def report(profile, *args):
    return trueprof("-symbolize=none", *args, profile.write())


def test_a_file_has_one_row_whatever_functions_and_binaries_hold_it():
    binaries = [Mapping("/bin/app", 0x1000, 0x2000), Mapping("/lib/lib.so", 0x3000, 0x4000)]
    outer, inner = (
        Location((Frame(f"f{n}", "a.h", n + 1, start_line=n + 1),), binary.start, binary)
        for n, binary in enumerate(binaries)
    )
    top = report(Profile([Sample([inner, outer], [3]), Sample([outer], [2])]), "-top", "-files").out
    assert [line.split() for line in top.splitlines() if "a.h" in line] == [["5", "100%", "100%", "5", "100%", "a.h"]]


def test_calls_and_labels_are_means_under_mean():
    samples = [Sample(["lock", "often"], [100, 300], [("k", "a")]), Sample(["lock", "seldom"], [2, 100], [("k", "b")])]
    profile = Profile(samples, COUNTED)
    calls = re.findall(r"(\d+) +(\S+)% \|   (\w+)", report(profile, "-peek=lock", "-mean").out)
    assert calls == [("3", "75.00", "often"), ("50", "25.00", "seldom")]
    assert re.findall(r"(\d+) \(.*\): (\w)", report(profile, "-tags", "-mean").out) == [("3", "a"), ("50", "b")]
    assert sorted(re.findall(r"(?m)^\* \* (\d+)$", report(profile, "-callgrind", "-mean").out)) == ["3", "50"]


def test_means_are_not_added_up():
    profile = Profile([Sample(["often"], [98, 300]), Sample(["seldom"], [2, 100])], COUNTED, duration_nanos=10**9)
    top = report(profile, "-top", "-mean").out
    assert "Total samples = 400" in top and "accounting for 400, 100% of 400 total, whose mean is 4\n" in top
    assert [(row.split()[0], row.split()[2]) for row in top.splitlines()[-2:]] == [("3", "75.00%"), ("50", "100%")]


def test_the_dropped_line_holds_for_what_was_dropped():
    profile = Profile([Sample(["often"], [10000, 100000]), Sample(["seldom"], [1, 400])], COUNTED)
    assert "Dropped 1 node (cum <= 400)" in report(profile, "-top", "-mean").out
    base = Profile([Sample(["often"], [1, 1000])], COUNTED).write("base")
    assert "Dropped 1 node (cum <= 400)" in report(profile, "-top", f"-diff_base={base}").out


def test_a_graph_draws_no_call_to_a_hidden_entry():
    base = Profile([Sample(["shrank", "main"], [5])]).write("base")
    graph = report(Profile([Sample(["grew", "main"], [9])]), "-dot", "-drop_negative", f"-diff_base={base}").out
    assert re.findall(r'(?m)^N\d+ -> N\d+ .* tooltip="(.*?)"', graph) == ["main -> grew (9)"]


@pytest.mark.parametrize(("nanos", "shown"), [(10**8, "100ms"), (250_300_000, "250.3ms"), (1_256_000_000, "1.25")])
def test_raw_keeps_the_unit_of_a_short_duration(nanos, shown):
    assert f"Duration: {shown}\n" in report(Profile([Sample(["f"], [1])], duration_nanos=nanos), "-raw").out


def test_topproto_keeps_values_that_are_a_fraction_of_tops_unit():
    profile = Profile([Sample(["big"], [19 * 10**8]), Sample(["small"], [10**7])], [("cpu", "nanoseconds")])
    for options, expected in (([], [1900, 10]), (["-divide_by=2"], [950, 5])):
        table = proto.parse(report(profile, "-topproto", *options).stdout)
        assert table.types[1] == ("flat", "ms") and [sample.values[1] for sample in table.samples] == expected


@pytest.mark.parametrize(
    ("option", "kept"),
    [("-tagfocus=tid=1,3", [1, 3]), ("-tagignore=tid=1,3", [2, 4, 13]), ("-tagfocus=tid=:2,4:12", [1, 2, 4])],
)
def test_a_list_of_numbers_matches_each(option, kept):
    profile = Profile([Sample([f"f{tid}"], [1], [("tid", tid), ("cpu", 3)]) for tid in (1, 2, 3, 4, 13)])
    assert sorted(map(int, re.findall(r"f(\d+)", report(profile, "-folded", option).out))) == kept


def test_dot_is_utf8_whatever_bytes_a_profile_has():
    text = "caf\udce9 é \udced\udca0\udc80 \udcc0\udcaf \udcf0\udc9f"
    place = Location((Frame(text, text, 1),), 0x1010, Mapping(text, 0x1000, 0x2000))
    profile = Profile([Sample([place, "main"], [1], [(text, text)])], [(text, text)], comments=[text])
    graph = report(profile, "-dot", "-lines", "-ignore=" + "x" * 72 + "é" * 9).stdout.decode()
    assert r"caf\\xe9 é \\xed\\xa0\\x80 \\xc0\\xaf \\xf0\\x9f" in graph
    assert run_program("dot", "-Tsvg", stdin=graph).err == ""
