"""Folded stacks."""

import pytest
from support import proto
from support.legacy import FOLDED, load, refusal, save
from support.run import trueprof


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
        ["worker 12", "Thread (pool:3)", "a - b", "connect (10.0.0.1:80)", "read (libc.so.6)"],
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
    ("text", "frame"),
    [
        ("<module> (my app (2)/job.py:3)", proto.Frame("<module>", "my app (2)/job.py", 3)),
        ("run (job.py)", proto.Frame("run", "job.py")),
        ("_load (<frozen importlib._bootstrap>:7)", proto.Frame("_load", "<frozen importlib._bootstrap>", 7)),
        ("block in each - lib/views.rb:12", proto.Frame("block in each", "lib/views.rb", 12)),
        ("sleep [c function] - (unknown)", proto.Frame("sleep [c function]")),
        ("C:/src/job.py:Job.run:12", proto.Frame("Job.run", "C:/src/job.py", 12)),
    ],
)
def test_a_frame_with_a_place_is_a_function_a_file_and_a_line(text, frame):
    leaves = [sample.stack[0].frames[0] for sample in load(f"{text} 1\nmain;{text} 2\n").samples]
    assert [proto.Frame(leaf.name, leaf.file, leaf.line) for leaf in leaves] == [frame] * 2


def test_fractions_keep_their_proportions():
    fractions = save("main;parse 0.4\nmain;parse 0.8\nmain;emit 0.125\n", "fractions")
    assert proto.parse(trueprof("-proto", fractions).stdout).stacks() == {"main;parse": 1200, "main;emit": 125}
    assert "1.20 90.57%" in trueprof("-top", fractions).out
    assert "3.20 96.24%" in trueprof("-top", fractions, save("main;parse 2\n")).out
    assert "3microcount 75.00%" in trueprof("-top", save("a;b 3e-06\na;c 0.000001\n")).out


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize(
    "stray",
    ["Listening on port 8080", "Wrote samples: 9", "Total 3", "total 3", "Process 42", "a;b many", "\x1b[1;32mok 1"],
)
def test_a_stray_line_is_skipped_and_reported(stray, place):
    lines = ["a;b 1", "a;c 2"]
    lines.insert(place, stray)
    result = trueprof("-proto", save("\n".join(lines) + "\n"))
    assert proto.parse(result.stdout).stacks() == {"a;b": 1, "a;c": 2}
    assert f"line {place + 1} is not a folded stack" in result.err
    trueprof("-strict", "-top", "input", status=2)


def test_a_stack_of_one_frame_is_kept():
    stacks = {"Jit thread pool": 4, "Jit thread pool;compile": 2, "idle": 1, "int f(int a)": 3}
    assert load("".join(f"{stack} {count}\n" for stack, count in stacks.items())).stacks() == stacks
    assert load("main; parse; scan 3\n").stacks() == {"main;parse;scan": 3}


def test_a_doubtful_stack_of_one_frame_is_counted_and_reported():
    result = trueprof("-proto", save("Web Content 2\na;b 1\n"))
    assert proto.parse(result.stdout).stacks() == {"Web Content": 2, "a;b": 1} and "line 1 is counted" in result.err


def test_of_two_counts_neither_is_part_of_the_name():
    result = trueprof("-proto", save("a;b 1 2\nc 3 4\n"))
    profile = proto.parse(result.stdout)
    assert [(frames_of(sample), sample.values) for sample in profile.samples] == [(["a", "b"], [1, 2]), (["c"], [3, 4])]
    assert "difffolded.pl" in result.err


def test_bad_folded_lines_are_refused():
    assert "line 2" in refusal(f"a;b {2**63 - 1}\na;b 1\n")
    assert "-max_stack_depth" in refusal("a;b;c 1\n", "-max_stack_depth=2")
