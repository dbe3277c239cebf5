"""speedscope's own format."""

import pytest
from support.json_profiles import MS, evented, sampled, speedscope
from support.legacy import load, refusal, save
from support.run import trueprof


def test_times_in_different_units_add_up():
    content = speedscope(
        sampled([[0, 1], [], [0, 1], [0]], [0.01, 5, 0.02, 1e-3], "seconds"),
        sampled([[0, 1]], [1500], "microseconds"),
        sampled([[2]], [7], "nanoseconds"),
    )
    profile = load(content)
    assert (profile.types, profile.stacks()) == ([("time", "nanoseconds")], {"a;b": 31_500_000, "a": MS, "c": 7})


def test_time_with_no_open_frame_is_no_cost():
    profile = load(speedscope(evented("O0@10 O1@11.5 C1@14 O0@14 C0@15 C0@20 O2@50 C2@51")))
    assert profile.stacks() == {"a": 6.5 * MS, "a;b": 2.5 * MS, "a;a": MS, "c": MS}
    assert profile.duration_nanos == 100 * MS


def test_each_kind_of_unit_is_a_sample_type_and_the_active_profile_is_the_default():
    profiles = sampled([[0]], [3], "none"), sampled([[1]], [64], "bytes"), sampled([[2]], [1])
    profile = load(speedscope(*profiles))
    assert profile.types == [("samples", "count"), ("time", "nanoseconds"), ("space", "bytes")]
    assert [sample.values for sample in profile.samples] == [[3, 0, 0], [0, 0, 64], [0, MS, 0]]
    assert "Type: space" in trueprof("-top", save(speedscope(*profiles, activeProfileIndex=1))).out


@pytest.mark.parametrize(
    ("weights", "unit", "values"),
    [([2.0, 1], "count", [2, 1]), ([0.25, 0.5], "millicount", [250, 500]), ([2e-5, 1], "microcount", [20, 10**6])],
)
def test_fractions_keep_their_proportions(weights, unit, values):
    profile = load(speedscope(sampled([[0], [1]], weights, "none")))
    assert (profile.types, list(profile.stacks().values())) == ([("samples", unit)], values)


def test_the_frames_of_a_functions_lines_are_one_function():
    frames = [{"name": "f", "file": "a.py", "line": line, "col": None} for line in (3, 8)]
    path = save(speedscope(sampled([[0], [1]], [1, 2]), frames=frames))
    assert trueprof("-folded", path).out == "f 3000000\n"
    assert "f a.py:8" in trueprof("-top", "-lines", "-nodecount=1", path).out


def test_a_child_that_stands_for_own_time_is_no_frame():
    content = speedscope(sampled([[0, 2]], [1]), evented("O0@0 O1@1 C1@3 C0@3"), frames=["f", "CPU_TIME", "[self]"])
    assert load(content).stacks() == {"f": 4 * MS}


def test_a_profile_is_a_thread():
    path = save(speedscope(sampled([[0]], [1], name='Process 5 Thread 6 "io"'), sampled([[1]], [2], name="other")))
    for label in "thread=io", "tid=6", "pid=5":
        assert trueprof("-folded", f"-tagfocus={label}", path).out == "a 1000000\n"


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        (sampled([[3]], [1]), "not among the 3 shared frames"),
        (sampled([0], [1]), "not a list of frames"),
        (sampled([[0], [0]], [1]), "fewer weights"),
        (sampled([[0]], [1, 1]), "more weights"),
        (sampled([[0]], [-1]), "negative"),
        (sampled([[0]] * 2, [4e18] * 2, "bytes"), "out of range"),
        (sampled([[0]], [1], "furlongs"), 'unknown unit "furlongs"'),
        ({"type": "guessed"}, 'the type "guessed"'),
        (evented("O0@0"), "frame 0 is never closed"),
        (evented("O0@0 O1@1 C0@2"), "not the innermost"),
        (evented("O0@5 C0@4"), "earlier than"),
        (evented("X0@5"), 'the type "O" or "C"'),
    ],
    ids=range(12),
)
def test_damage_is_refused_with_its_place(profile, message):
    error = refusal(speedscope(profile))
    assert message in error and "offset " in error


def test_a_thread_without_an_id_is_shown_without_a_number():
    text = trueprof("-timeline", save(speedscope(evented("O0@10 C0@90") | {"name": "render"}))).out
    assert "render " in text and "render -" not in text


def test_a_range_of_time():
    profiles = sampled([[0], [], [1]], [1, 1, 2], "seconds"), evented("O2@0 C2@2.5", "seconds", "other")
    report = trueprof("-folded", "-time=0.5-3", save(speedscope(*profiles)))
    assert report.out == "a 500000000\nb 1000000000\nc 2000000000\n"


def test_the_files_of_py_spy_tell_no_times():
    path = save(speedscope(sampled([[0]], [5000]), exporter="py-spy@0.4.2"))
    assert "times" in trueprof("-top", "-time=0-1", path, status=2).err
