"""V8's .cpuprofile and .heapprofile."""

import copy
import csv
import json
import re

import pytest
from support import proto
from support.json_profiles import heap_node
from support.legacy import V8, V8_DOCUMENT, load, refusal, save, v8_node
from support.run import run_program, trueprof

V8_STACKS = {"(anonymous main.js:1);größe": 2, "(garbage collector)": 1, "(anonymous main.js:1)": 1}


def v8_with(**members):
    return json.dumps(copy.deepcopy(V8_DOCUMENT) | members)


def test_v8_counts_the_samples_list():
    profile = load(V8)
    assert (profile.types, profile.duration_nanos) == ([("samples", "count"), ("time", "nanoseconds")], 4_500_000)
    assert profile.stacks(0) == V8_STACKS
    leaf = profile.samples[0].stack[0].frames[0]
    assert (leaf.file, leaf.line, leaf.column, leaf.start_line) == ("/srv/my app/main.js", 12, 4, 12)


def test_v8_falls_back_on_hit_counts():
    profile = load(v8_with(samples=[], timeDeltas=[], endTime=5_042_000))
    assert profile.stacks(0) == {"(anonymous main.js:1);größe": 40, "(garbage collector)": 2}
    assert profile.stacks(1) == {"(anonymous main.js:1);größe": 40_000_000, "(garbage collector)": 2_000_000}


def test_a_sample_lasts_until_the_next_and_time_is_the_default():
    content = v8_with(samples=[7, 5, 2, 7], timeDeltas=[500, 3000, -100, 200])  # the third was taken before the second
    assert load(content).stacks(1) == {
        "(anonymous main.js:1);größe": 2_900_000 + 900_000,
        "(anonymous main.js:1)": 100_000,
        "(garbage collector)": 100_000,
    }
    assert "Type: time" in trueprof("-top", save(content)).out


def test_a_profile_without_any_time_shows_samples():
    assert "Type: samples" in trueprof("-top", save(json.dumps({"nodes": [v8_node(1, "f")], "samples": [1]}))).out


@pytest.mark.parametrize("samples", [[1] * 10, []])
def test_own_cost_is_on_the_lines_of_position_ticks(samples):
    ticks = [{"line": 14, "ticks": 6}, {"line": 19, "ticks": 3}]
    nodes = [v8_node(1, "f", url="a.js", line=9, hitCount=10, positionTicks=ticks)]
    profile = load(v8_with(nodes=nodes, samples=samples, timeDeltas=[0] + [450] * 9))
    by_line = {sample.stack[0].frames[0].line: sample.values for sample in profile.samples}
    assert by_line == {14: [6, 2_700_000], 19: [3, 1_350_000], 10: [1, 450_000]}


def test_anonymous_functions_stay_apart():
    places = [("/a/x.js", 4, 0), ("/a/x.js", 8, 0), ("/a/x.js", 8, 30), ("/a/index.js", 2, 0), ("/b/index.js", 2, 0)]
    frames = [{"functionName": "", "url": url, "lineNumber": line, "columnNumber": at} for url, line, at in places]
    nodes = [{"id": number, "callFrame": frame} for number, frame in enumerate(frames)]
    assert list(load(v8_with(nodes=nodes, samples=[0, 1, 2, 3, 4], timeDeltas=[1] * 5)).stacks(0)) == [
        "(anonymous x.js:5)",
        "(anonymous x.js:9:1)",
        "(anonymous x.js:9:31)",
        "(anonymous /a/index.js:3)",
        "(anonymous /b/index.js:3)",
    ]


def test_v8_in_other_layouts():
    by_parent = [v8_node(7, "größe", parent=2), v8_node(2, "", url="main.js", line=0, parent=1), v8_node(1, "(root)")]
    assert load(v8_with(nodes=[*by_parent, v8_node(5, "(garbage collector)", parent=1)])).stacks(0) == V8_STACKS
    assert load(json.dumps({"id": 4, "result": {"profile": V8_DOCUMENT}})).stacks(0) == V8_STACKS
    assert load(json.dumps({"timeDeltas": None, "title": "x" * 9000} | V8_DOCUMENT)).stacks(0) == V8_STACKS

    def nested(number, name, line, *children):
        return {"functionName": name, "url": "main.js", "lineNumber": line, "id": number, "children": children}

    head = nested(1, "(root)", 0, nested(2, "", 1, nested(7, "größe", 7)), nested(5, "(garbage collector)", 0))
    old = load(json.dumps({"head": head, "startTime": 5, "endTime": 5.5, "samples": [7, 5, 7, 2]}))
    assert (old.stacks(0), old.duration_nanos, old.samples[0].stack[0].frames[0].line) == (V8_STACKS, 500_000_000, 7)


def test_v8_names_are_unescaped():
    name = 'a"\\/\t\0é€😀'
    nodes = [v8_node(1, name), v8_node(2, "half \ud83d!")]
    assert load(v8_with(nodes=nodes, samples=[1, 2], extra=[True, None, -1.5e-3, {"a": [{}]}])).stacks(0) == {
        name: 1,
        "half \ufffd!": 1,
    }


def test_v8_cut_anywhere_is_cut_short():
    whole = v8_with(nodes=[v8_node(1, "é\n", deopt=False)], samples=[1], timeDeltas=[-1.5e30])
    for size in range(whole.index("scriptId"), len(whole)):
        assert "cut short" in refusal(whole[:size]), size


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (V8[:-40], "cut short"),
        (V8.replace('"hitCount"', "hitCount"), "malformed JSON"),
        (v8_with(samples=[9]), '"samples" names node 9, which does not exist'),
        (v8_with(nodes=[v8_node(7, "a", [2]), v8_node(2, "b", [7])], samples=[7]), "cycle"),
        (v8_with(timeDeltas=[1, 2]), "fewer times than samples"),
        (v8_with(nodes=[v8_node(7, "a"), v8_node(7, "b")]), "two nodes have the id 7"),
        (v8_with(nodes=[v8_node(1, "a", [7]), v8_node(2, "b", [7]), v8_node(7, "c")]), "node 7 has two parents"),
    ],
    ids=range(7),
)
def test_a_damaged_v8_profile_is_refused(content, message):
    assert message in refusal(content)


@pytest.mark.once
def test_a_profile_that_node_records(tmp_path):
    script = "function spin() { for (const end = Date.now() + 150; Date.now() < end; ); }\nspin();\n"
    run_program("node", "--cpu-prof", "--cpu-prof-name=run.cpuprofile", save(script, "app.js"))
    stacks = proto.parse(trueprof("-proto", "run.cpuprofile").stdout).stacks(0)
    assert sum(stacks.values()) == len(json.loads((tmp_path / "run.cpuprofile").read_text())["samples"])
    assert any(stack.endswith("(anonymous app.js:1);spin") for stack in stacks)
    assert "function spin()" in trueprof("-list=^spin$", "run.cpuprofile").out


def test_a_heap_profile_counts_self_sizes():
    head = heap_node("(root)", 8, heap_node("f", 0, heap_node("", 24), heap_node("g", 16)))
    profile = load(json.dumps({"id": 1, "result": {"profile": {"head": head, "samples": [{"size": 99}]}}}))
    assert profile.types == [("inuse_space", "bytes")]
    assert profile.stacks() == {"(root)": 8, "f;(anonymous a.js:5)": 24, "f;g": 16}


@pytest.mark.once
def test_a_heap_profile_that_node_records(tmp_path):
    script = "function keep() { return new Array(1 << 20).fill(0.5); }\nglobalThis.kept = keep();\n"
    run_program("node", "--heap-prof", "--heap-prof-name=run.heapprofile", save(script, "app.js"))

    def size(node):
        return node["selfSize"] + sum(map(size, node["children"]))

    stacks = proto.parse(trueprof("-proto", "run.heapprofile").stdout).stacks()
    assert sum(stacks.values()) == size(json.loads((tmp_path / "run.heapprofile").read_text())["head"])
    assert sum(value for stack, value in stacks.items() if ";keep" in stack) >= 8 << 20


def build(name, *functions, folder="/srv"):
    """A profile of functions that `main` calls: their name, line, column and samples, and perhaps a callee's name."""
    nodes, samples = [v8_node(0, "main")], []
    for function, line, column, count, *callee in functions:
        frame = {"functionName": function, "url": f"{folder}/app.js", "lineNumber": line - 1, "columnNumber": column}
        nodes.append({"id": len(nodes), "parent": 0, "callFrame": frame})
        nodes += [v8_node(len(nodes), name, parent=len(nodes) - 1) for name in callee]
        samples += [len(nodes) - 1] * count
    return save(json.dumps({"nodes": nodes, "samples": samples}), name)


def changes(old, new, flag="-diff_base"):
    """The cumulative difference of each anonymous function that has one, by what its name says of its place."""
    report = trueprof("-top", "-format=csv", "-trim=false", flag, build("old", *old, folder="/old"), build("new", *new))
    rows = [row for row in csv.DictReader(report.out.splitlines()) if row["name"].startswith("(anonymous app.js:")]
    return {row["name"][18:-1]: int(row["cum"]) for row in rows if int(row["cum"])}


MOVES = {
    "all moved": ([("", 3, 4, 10), ("", 9, 8, 20)], [("", 8, 4, 10), ("", 14, 8, 25)], {"14": 5}),
    "each onto the next one's line": (
        [("", 1, 4, 10), ("", 2, 4, 20), ("", 3, 4, 30)],
        [("", 2, 4, 10), ("", 3, 4, 20), ("", 4, 4, 31)],
        {"4": 1},
    ),
    "one inserted": (
        [("", 3, 4, 10, "a"), ("", 9, 4, 20, "b")],
        [("", 3, 4, 7, "c"), ("", 7, 4, 10, "a"), ("", 13, 4, 20, "b")],
        {"3": 7},
    ),
    "one removed": (
        [("", 3, 4, 7, "c"), ("", 7, 9, 10, "a"), ("f", 20, 0, 1)],
        [("", 3, 9, 10, "a"), ("f", 16, 0, 1)],
        {"3 in the base": -7},
    ),
    "indented, beside a named one": ([("f", 5, 0, 1), ("", 7, 4, 9)], [("f", 8, 0, 1), ("", 10, 6, 9)], {}),
    "unmoved, before a named one": (
        [("", 3, 4, 9), ("f", 20, 0, 1)],
        [("", 9, 4, 9), ("f", 20, 0, 1)],
        {"3": -9, "9": 9},
    ),
    "unmoved, before an anonymous one": (
        [("", 3, 4, 9), ("", 20, 0, 1)],
        [("", 9, 4, 9), ("", 20, 0, 1)],
        {"3": -9, "9": 9},
    ),
    "one line": ([("", 1, 5, 3), ("", 1, 50, 4)], [("", 1, 5, 3), ("", 1, 90, 4)], {"1:51": -4, "1:91": 4}),
}


@pytest.mark.parametrize("name", MOVES)
def test_anonymous_functions_match_across_builds(name):
    old, new, expected = MOVES[name]
    assert changes(old, new) == changes(old, new, "-base") == expected


def test_moved_lines_are_no_change_to_the_gate_and_growth_is():
    old = build("old", ("", 3, 4, 1000), ("", 9, 8, 2000))
    moved, slower = (
        build("moved", ("", 5, 4, 1000), ("", 11, 8, 2000)),
        build("slower", ("", 5, 4, 2000), ("", 11, 8, 2000)),
    )
    assert "grew" not in trueprof("-compare", "-format=csv", "-diff_base", old, moved).out
    report = trueprof("-compare", "-format=csv", "-diff_base", old, slower).out
    assert [line.split(",")[0] for line in report.splitlines() if "grew" in line and "anon" in line] == [
        "(anonymous app.js:5)"
    ]


def test_moved_functions_are_paired_with_a_chosen_base():
    old, new = build("old", ("", 3, 4, 10), ("", 9, 8, 20)), build("new", ("", 8, 4, 10), ("", 14, 8, 25))
    assert trueprof("-folded", "-base_inputs=0", old, new).out == "main;(anonymous app.js:14) 5\n"


def test_a_trend_follows_a_function_that_moves_in_each_build():
    builds = [build(f"build{n}", ("", 3 + n, 4, 1000 * (n + 1)), ("", 20 + n, 8, 500)) for n in range(6)]
    names = set(re.findall(r"anonymous app.js:\d+", trueprof("-trend", "-format=json", *builds).out))
    assert "anonymous app.js:8" in names and names <= {"anonymous app.js:8", "anonymous app.js:25"}


def test_an_anonymous_function_has_one_name_in_a_merge():
    merged = trueprof("-folded", build("one", ("", 3, 4, 1)), build("two", ("", 3, 4, 2), ("", 3, 20, 4)))
    assert merged.out == "main;(anonymous app.js:3:21) 4\nmain;(anonymous app.js:3:5) 3\n"
