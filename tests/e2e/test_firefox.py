"""The Firefox Profiler's processed format, which samply writes, and Gecko's."""

import json

import pytest
from support import proto
from support.json_profiles import INLINED, LIBRARY, MS, UNNAMED, gecko, processed
from support.legacy import load, refusal, save
from support.objects import function_range
from support.probes import build_id
from support.run import run_program, trueprof


def read(document):
    return load(json.dumps(document))


@pytest.mark.parametrize("version", [18, 40, 41, 49, 50, 56, 58, 60, 66, 70])
def test_each_layout_of_the_tables(version):
    script = {"name": "f", "file": "https://host/a.js", "lineNumber": 4, "line": 6}
    profile = read(processed([["(root)", "main", script], [], ["(root)"], [UNNAMED]], version, [LIBRARY]))
    assert (profile.types, profile.stacks()) == ([("samples", "count")], {"main;f": 1, "(root)": 1, "?": 1})
    leaf, unnamed = profile.samples[0].stack[0].frames[0], profile.samples[2].stack[0]
    assert (leaf.file, leaf.start_line, leaf.line) == ("https://host/a.js", 4, 6)
    assert (unnamed.address - unnamed.mapping.start, unnamed.mapping.build_id) == (0x1010, "ab" * 20)
    assert (profile.time_nanos, profile.duration_nanos) == (1_700_000_000_001 * MS, 3 * MS)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (processed([["f"]], 71), "version 71 of the Firefox Profiler's processed format"),
        (processed([["f"]], 17), "version 17 of the Firefox Profiler's processed format"),
        (gecko([["f"]], version=37), "version 37 of the Firefox Profiler's Gecko format"),
        (gecko([["f"]], version=4), "save it again"),
    ],
    ids=range(4),
)
def test_an_unknown_version_is_refused_by_its_number(document, message):
    assert message in refusal(json.dumps(document))


def test_inlined_frames_share_a_location():
    profile = read(processed([[*INLINED, "callee"], INLINED[:1]], libs=[LIBRARY]))
    names = [[[frame.name for frame in location.frames] for location in sample.stack] for sample in profile.samples]
    assert names == [[["callee"], ["iné", "main"]], [["main"]]]


def test_weights_and_cpu_time():
    meta = {"sampleUnits": {"time": "ms", "threadCPUDelta": "µs"}}
    document = processed([["run"], ["wait"], ["run"]], meta=meta, weight=[1, 40, 1], threadCPUDelta=[900, 0, None])
    profile = read(document)
    assert profile.types == [("samples", "count"), ("cpu", "nanoseconds")]
    assert [sample.values for sample in profile.samples] == [[2, 900_000], [40, 0]]
    assert trueprof("-folded", "-tagfocus=thread=main", save(json.dumps(document))).out == "run 2\nwait 40\n"
    meta["sampleUnits"]["threadCPUDelta"] = "variable CPU cycles"
    assert read(processed([["run"]], meta=meta, threadCPUDelta=[5])).types == [("samples", "count")]


@pytest.mark.parametrize(("kind", "column", "value"), [("tracing-ms", "time", 2.5 * MS), ("bytes", "space", 3)])
def test_other_kinds_of_weight(kind, column, value):
    profile = read(processed([["f"]], weight=[2.5], weightType=kind))
    assert (profile.types[0][0], profile.stacks()) == (column, {"f": value})


def test_the_frames_of_gecko():
    stack = ["(root)", "0x7ffd0000", "start (in libc.so.6) + 12", "Label: 80", "https://host/a.js:1:1[3]"]
    stack += ["run (loader.js -> https://host/b (2).js:7:9)[4]", "map (self-hosted:20:3)"]
    child = gecko([["child"]], pid=9, start=1.7e12 + 50, processes=[gecko([["grandchild"]], pid=10)])
    profile = read({"label": "saved by the developer tools", "profile": gecko([stack], processes=[child])})
    assert profile.stacks() == {"start;Label: 80;(anonymous a.js:1);run;map": 1, "child": 1, "grandchild": 1}
    run = profile.samples[0].stack[1].frames[0]
    assert (run.file, run.line, run.column, profile.duration_nanos) == ("https://host/b (2).js", 7, 9, 50 * MS)


@pytest.mark.parametrize(
    ("library", "meta", "expected"),
    [
        ({"debugName": "a.pdb", "codeId": "6132B96B70fd000"}, {}, "00112233445566778899aabbccddeeff1"),
        ({"codeId": None}, {"platform": "Macintosh"}, "00112233445566778899aabbccddeeff"),
        ({"codeId": None}, {}, "33221100554477668899aabbccddeeff"),
        ({"codeId": None, "breakpadId": "0" * 33}, {}, ""),
    ],
)
def test_build_ids_from_breakpad_ids(library, meta, expected):
    libs = [LIBRARY | {"breakpadId": "00112233445566778899AABBCCDDEEFF1"} | library]
    assert read(processed([[UNNAMED]], libs=libs, meta=meta)).samples[0].stack[0].mapping.build_id == expected


SOURCE = """_Noreturn void leaf(void) { for (;;); }
void caller(void) { leaf(); }
void next(void) {}
int main(void) { caller(); }
"""


@pytest.mark.parametrize(("flags", "base"), [("-pie", 0), ("-no-pie", 0x400000)])
@pytest.mark.parametrize("version", ["gecko", 37, 38, 70])
def test_addresses_are_named_by_the_binary_with_the_build_id(flags, base, version):
    run_program("cc", "-fPIE", flags, "-Wl,--build-id", save(SOURCE, "app.c"), "-o", "app")
    # The call never returns, so its return address is the next function's first byte.
    leaf, after_call = (function_range("app", name).start - base for name in ("leaf", "next"))
    library = LIBRARY | {"codeId": build_id("app").upper()}
    if version == "gecko":
        document = gecko([[hex(0x5000 + after_call), hex(0x5000 + leaf)]], libs=[library])
    else:
        frames = [{"name": hex(at), "address": at, "lib": 0} for at in (after_call - (version >= 38), leaf)]
        document = processed([frames], version, [library])
    assert proto.parse(trueprof("-proto", save(json.dumps(document))).stdout).stacks() == {"caller;leaf": 1}


def test_another_build_gives_no_names():
    run_program("cc", "-Wl,--build-id", save(SOURCE, "app.c"), "-o", "app")
    at = function_range("app", "leaf").start
    document = processed([[{"name": hex(at), "address": at, "lib": 0}]], libs=[LIBRARY])
    result = trueprof("-folded", save(json.dumps(document)))
    assert "leaf" not in result.out and "build id" in result.err


@pytest.mark.parametrize(
    ("table", "column", "cells", "message"),
    [
        ("samples", "stack", [0, 5], "a sample names a stack"),
        ("samples", "time", [1], "time is missing"),
        ("samples", "weight", [1, "many"], "weight is missing"),
        ("stackTable", "prefix", [1, 0], "does not come after its parent"),
        ("stackTable", "frame", [0, 2], "a stack names a frame"),
        ("frameTable", "func", [0, None], "a frame names a function"),
        ("funcTable", "name", [0, 99], "a function names a string"),
        ("funcTable", "fileName", [0, 99], "a function names a string"),
    ],
)
def test_damage_is_refused_with_its_place(table, column, cells, message):
    document = processed([["f"], ["f", "g"]])
    document["threads"][0][table][column] = cells
    error = refusal(json.dumps(document))
    assert message in error and "offset " in error


@pytest.mark.parametrize(("column", "expected"), [("samples", "b 3\n"), ("cpu", "b 20\n")])
def test_a_range_of_time_in_the_file_and_its_saved_form(column, expected):
    samples = {"time": [5000, 6000, 7000], "weight": [1, 3, 1], "threadCPUDelta": [10, 20, 30]}
    document = processed([["a"], ["b"], ["c"]], meta={"sampleUnits": {"threadCPUDelta": "ns"}}, **samples)
    trueprof("-proto", "-output=saved", save(json.dumps(document)))
    for path in "input", "saved":
        assert trueprof("-folded", "-time=0.5-1.5", f"-sample_index={column}", path).out == expected
