"""-format=json and -format=csv, as docs/json.md describes them."""

import csv
import io
import json

import pytest
from support.proto import Frame, Location, Profile, Sample
from support.run import trueprof

BIG = 2**53 + 1  # no double holds it
LEAF = Location((Frame("hash", "h.h", 3), Frame("parse", "p.c", 20)), 0x1010)
PROFILE = Profile(
    [
        Sample([LEAF, "main"], [2, BIG], [("tenant", "red"), ("size", 2049, "bytes")]),
        Sample(["main"], [4, 40], [("tenant", "=1+1"), ("size", 2050, "bytes")]),
    ],
    types=[("events", "count"), ("cpu", "nanoseconds")],
)
HEAD = {
    "warnings": [],
    "schema_version": 1,
    "sample_type": "cpu",
    "unit": "nanoseconds",
    "total": BIG + 40,
    "duration_nanos": 0,
}


def run(form, *args, profile=PROFILE):
    out = trueprof("-symbolize=none", "-trim=false", f"-format={form}", *args, profile.write()).out
    return json.loads(out) if form == "json" else list(csv.reader(io.StringIO(out)))


def named(name, **members):
    return {"name": name, "function": name, **members}


def test_top_json_is_exact_whatever_the_unit():
    assert run("json", "-top", "-unit=ms", "-divide_by=2") == HEAD | {
        "report": "top",
        "dropped_nodes": 0,
        "nodes": [
            named("hash", flat=BIG, cum=BIG, inlining="inline"),
            named("main", flat=40, cum=BIG + 40, inlining="none"),
            named("parse", flat=0, cum=BIG, inlining="none"),
        ],
    }


def test_top_csv():
    assert run("csv", "-top", "-addresses")[:2] == [
        "name function file line column address flat cum inlining unit".split(),
        ["0000000000001010 hash h.h:3", "hash", "h.h", "3", "", "0x1010", str(BIG), str(BIG), "inline", "nanoseconds"],
    ]


def test_peek_json():
    assert run("json", "-peek=parse")["nodes"] == [
        named("parse", flat=0, cum=BIG, inlining="none")
        | {
            "callers": [named("main", value=BIG, inlined=False, indirect=False)],
            "callees": [named("hash", value=BIG, inlined=True, indirect=False)],
        }
    ]


def test_tree_json_tells_what_trimming_did():
    tree = run("json", "-tree", "-trim", "-nodecount=2")
    assert tree["dropped_nodes"] == 1
    assert tree["nodes"][0]["callers"] == [named("main", value=BIG, inlined=True, indirect=True)]


def test_peek_csv():
    assert [row[:1] + row[8:] for row in run("csv", "-peek=parse")] == [
        ["name", "relation", "other", "value", "inlining", "unit"],
        ["parse", "caller", "main", str(BIG), "none", "nanoseconds"],
        ["parse", "self", "", "0", "none", "nanoseconds"],
        ["parse", "callee", "hash", str(BIG), "inline", "nanoseconds"],
    ]


def test_tags_keep_numbers_that_print_alike_apart():
    sizes = [{"number": 2049, "unit": "bytes", "value": BIG}, {"number": 2050, "unit": "bytes", "value": 40}]
    assert run("json", "-tags")["tags"][0] == {"key": "size", "total": BIG + 40, "values": sizes}
    assert run("csv", "-tags") == [
        ["key", "text", "number", "number_unit", "value", "unit"],
        ["size", "", "2049", "bytes", str(BIG), "nanoseconds"],
        ["size", "", "2050", "bytes", "40", "nanoseconds"],
        ["tenant", "red", "", "", str(BIG), "nanoseconds"],
        ["tenant", "'=1+1", "", "", "40", "nanoseconds"],
    ]


def test_traces():
    assert run("json", "-traces")["samples"][0] == {
        "value": BIG,
        "labels": [{"key": "tenant", "text": "red"}, {"key": "size", "number": 2049, "unit": "bytes"}],
        "stack": [named("hash", inlined=True), named("parse", inlined=False), named("main", inlined=False)],
    }
    assert run("csv", "-traces")[:2] == [
        ["stack", "labels", "value", "unit"],
        ["main;parse;hash", "tenant=red;size=2049", str(BIG), "nanoseconds"],
    ]


def test_mean_divides_every_value():
    assert run("json", "-tags", "-mean")["tags"][1]["values"][1] == {"text": "=1+1", "value": 10}
    assert run("json", "-peek=hash", "-mean")["nodes"][0]["callers"][0]["value"] == BIG // 2


@pytest.mark.parametrize("report", ["-top", "-tree", "-tags", "-traces"])
def test_no_cell_is_a_formula(report):
    profile = Profile([Sample(['=cmd|"x",y', "@sum"], [1], [("+key", "-1+2")])], types=[("t", "=unit")])
    rows = run("csv", report, profile=profile)
    assert len(rows) > 1 and {len(row) for row in rows} == {len(rows[0])}
    assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))]


@pytest.mark.parametrize("report, member", [("-top", "nodes"), ("-tags", "tags"), ("-traces", "samples")])
def test_an_empty_report_is_still_valid(report, member):
    assert run("json", report, "-focus=zzz")[member] == []
