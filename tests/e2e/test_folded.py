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
