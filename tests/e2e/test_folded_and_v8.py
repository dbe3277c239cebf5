"""The formats that hold names rather than addresses: folded stacks and V8's .cpuprofile."""

import copy
import json

import pytest
from support import proto
from support.legacy import FOLDED, V8, V8_DOCUMENT, load, refusal, save, v8_node
from support.run import run_program, trueprof


def frames_of(sample):
    return [location.frames[0].name for location in reversed(sample.stack)]


def test_equal_folded_stacks_add_up():
    profile = load(FOLDED)
    assert profile.types == [("samples", "count")]
    assert profile.stacks() == {"main;größe;hash": 8, "main;<[char; 4] as Score>::score": 2}


@pytest.mark.parametrize(
    "frames",
    [
        ["main", "<[[u8; 2]; 4] as Hash>::hash", "mix"],
        ["Main.main([Ljava/lang/String;)V", "List.add(Ljava/lang/Object;)Z_[j]"],
        ["[unknown", "f(int, ...", "g(x)", "v[0]"],
        ["operator<", "operator[]", "operator>", "f)", "g]"],
        ["<module> (app.py:3)", "worker 12", "run (app.py:70)"],
        ["#private", "{lambda(int)#1}"],
    ],
)
def test_only_a_semicolon_outside_brackets_splits_frames(frames):
    assert [frames_of(sample) for sample in load(";".join(frames) + " 3\n").samples] == [frames]


def test_folded_names_are_demangled_but_otherwise_kept():
    result = trueprof("-proto", save("_ZN4shop4Cart3addEi;<Cart as Clone>::clone;sum<int>(int) 1\n"))
    assert result.err == ""
    assert frames_of(proto.parse(result.stdout).samples[0]) == [
        "shop::Cart::add",
        "<Cart as Clone>::clone",
        "sum<int>(int)",
    ]


def test_folded_counts_as_awk_prints_them():
    assert load("a;b 1.5e+06\nc 2e+09\n").stacks() == {"a;b": 1_500_000, "c": 2_000_000_000}


def test_folded_comments_empty_stacks_and_negative_counts():
    assert load("# rate 99\n 4\na\t2\na;b -3\nc 5.00\n").stacks() == {"": 4, "a": 2, "a;b": -3, "c": 5}


@pytest.mark.parametrize(
    ("content", "stacks", "warning"),
    [
        ("a;b 1.5\nc 2.25\n", {"a;b": 2, "c": 2}, "2 fractional counts were rounded"),
        ("Sampling... Hit Ctrl-C to end.\na;b 1\n", {"a;b": 1}, "line 1 is not a folded stack"),
        ("Listening on port 8080\nWeb Content 2\na;b 1\n", {"Web Content": 2, "a;b": 1}, "line 1 is not a folded"),
        ("a;b 1 2\nc 3 4\n", {"a;b 1": 2, "c 3": 4}, "difffolded.pl"),
    ],
)
def test_a_doubtful_folded_file_draws_a_warning(content, stacks, warning):
    result = trueprof("-proto", save(content))
    assert proto.parse(result.stdout).stacks() == stacks and warning in result.err


def test_bad_folded_lines_are_refused():
    assert "line 2: expected a folded stack" in refusal("a;b 1\na;b many\nc 1\n")
    assert "line 2" in refusal(f"a;b {2**63 - 1}\na;b 1\n")
    assert "-max_stack_depth" in refusal("a;b;c 1\n", "-max_stack_depth=2")


V8_STACKS = {"(anonymous);größe": 2, "(garbage collector)": 1, "(anonymous)": 1}


def v8_with(**members):
    return json.dumps(copy.deepcopy(V8_DOCUMENT) | members)


def test_v8_counts_the_samples_list():
    profile = load(V8)
    assert (profile.types, profile.duration_nanos) == ([("samples", "count")], 4_500_000)
    assert profile.stacks() == V8_STACKS
    leaf = profile.samples[0].stack[0].frames[0]
    assert (leaf.file, leaf.line, leaf.column, leaf.start_line) == ("/srv/my app/main.js", 12, 4, 12)


def test_v8_falls_back_on_hit_counts():
    assert load(v8_with(samples=[], timeDeltas=[])).stacks() == {"(anonymous);größe": 40, "(garbage collector)": 2}


def test_v8_in_other_layouts():
    by_parent = [v8_node(7, "größe", parent=2), v8_node(2, "", parent=1), v8_node(1, "(root)")]
    assert load(v8_with(nodes=[*by_parent, v8_node(5, "(garbage collector)", parent=1)])).stacks() == V8_STACKS
    assert load(json.dumps({"id": 4, "result": {"profile": V8_DOCUMENT}})).stacks() == V8_STACKS
    assert load(json.dumps({"timeDeltas": None, "title": "x" * 9000} | V8_DOCUMENT)).stacks() == V8_STACKS

    def nested(number, name, *children):
        return {"functionName": name, "url": "a.js", "lineNumber": number, "id": number, "children": children}

    head = nested(1, "(root)", nested(2, "", nested(7, "größe")), nested(5, "(garbage collector)"))
    old = load(json.dumps({"head": head, "startTime": 5, "endTime": 5.5, "samples": [7, 5, 7, 2]}))
    assert (old.stacks(), old.duration_nanos, old.samples[0].stack[0].frames[0].line) == (V8_STACKS, 500_000_000, 7)


def test_v8_names_are_unescaped():
    name = 'a"\\/\t\0é€😀'
    nodes = [v8_node(1, name), v8_node(2, "half \ud83d!")]
    assert load(v8_with(nodes=nodes, samples=[1, 2], extra=[True, None, -1.5e-3, {"a": [{}]}])).stacks() == {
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
        (v8_with(nodes=[v8_node(7, "a", [2]), v8_node(2, "b", [7])]), "cycle"),
        (v8_with(nodes=[v8_node(7, "a"), v8_node(7, "b")]), "two nodes have the id 7"),
        (v8_with(nodes=[v8_node(1, "a", [7]), v8_node(2, "b", [7]), v8_node(7, "c")]), "node 7 has two parents"),
    ],
    ids=range(6),
)
def test_a_damaged_v8_profile_is_refused(content, message):
    assert message in refusal(content)


@pytest.mark.once
def test_a_profile_that_node_records(tmp_path):
    script = "function spin() { for (const end = Date.now() + 150; Date.now() < end; ); }\nspin();\n"
    run_program("node", "--cpu-prof", "--cpu-prof-name=run.cpuprofile", save(script, "app.js"))
    stacks = proto.parse(trueprof("-proto", "run.cpuprofile").stdout).stacks()
    assert sum(stacks.values()) == len(json.loads((tmp_path / "run.cpuprofile").read_text())["samples"])
    assert any(stack.endswith("(anonymous);spin") for stack in stacks)
    assert "function spin()" in trueprof("-list=^spin$", "run.cpuprofile").out
