"""Chrome's Trace Event Format."""

import json
import math
import random
from collections import Counter
from pathlib import Path

import pytest
from support import proto
from support.json_profiles import chunk, event, profile_start, trace
from support.legacy import V8_DOCUMENT, load, refusal, save
from support.run import run_program, trueprof


def micros(profile):
    return {stack: nanos / 1000 for stack, nanos in profile.stacks().items()}


def doubtful(content):
    result = trueprof("-proto", save(content))
    return proto.parse(result.stdout), result.err


def random_spans(rng, stack, start, end, own):
    """Yields a span, then those inside it, and adds up the own time of each stack."""
    yield stack[-1], start, end
    own[";".join(stack)] += end - start
    cuts = sorted(rng.sample(range(start + 1, end + 1), min(rng.randrange(7), end - start) // 2 * 2))
    for first, last in zip(cuts[::2], cuts[1::2], strict=True):
        own[";".join(stack)] -= last - first
        yield from random_spans(rng, [*stack, rng.choice("abc")], first, last, own)


@pytest.mark.parametrize("seed", range(5))
def test_spans_of_either_kind_nest_in_any_order(seed):
    rng, own, events = random.Random(seed), Counter(), []
    for tid in range(3):
        for name, start, end in random_spans(rng, ["top"], 0, 500, own):
            if rng.random() < 0.5:
                events.append(event("X", name, start, end - start, tid=tid))
            else:
                events += [event("B", name, start, tid=tid), event("E", name if tid else "", end, tid=tid)]
    rng.shuffle(events)
    profile = load(trace(*events))
    assert (profile.types, micros(profile)) == ([("wall", "nanoseconds")], +own)


def test_the_writers_order_tells_which_of_two_equal_spans_is_the_parent():
    spans = [event("X", "top", 0, 9), event("X", "outer", 1, 5), event("X", "inner", 1, 5)]
    assert micros(load(trace(*spans))) == micros(load(trace(*spans[::-1]))) == {"top": 4, "top;outer;inner": 5}


def test_rounded_times_do_not_move_a_span_to_another_parent():
    spans = [("a", 0, 1000), ("child", 500, 501), ("b", 1000, 1001), ("c", 2000, 1000), ("d", 2500, 100)]
    content = trace(*(event("X", *span) for span in spans))
    assert micros(load(content)) == {"a": 500, "a;child": 500, "b": 1000, "c": 900, "c;d": 100}


def test_times_since_1970_keep_their_nanoseconds():
    content = '[{"ph":"B","name":"a","ts":1798575959390633.001},{"ph":"E","ts":"1798575959390633.004"},]'
    assert load(content).stacks() == {"a": 3}


def test_numbers_as_python_writes_them():
    odd = {"loss": math.nan, "high": math.inf, "low": -math.inf}
    assert micros(load(trace(event("B", "a", 0, args=odd), event("E", "a", 2.0, tid=1.0)))) == {"a": 2}


def test_spans_that_do_not_pair_or_nest():
    assert micros(load(trace(event("B", "open", 0), event("X", "a", 2, 3)))) == {"open": 2, "open;a": 3}
    assert micros(load(trace(event("X", "a", 0, 9), event("E", "b", 2), event("B", "b", 2)))) == {"a": 9}
    profile, warning = doubtful(trace(event("E", "early", 0), event("X", "a", 2, 3)))
    assert micros(profile) == {"a": 3} and "ends no span" in warning
    profile, warning = doubtful(trace(event("X", "a", 0, 10), event("X", "b", 7, 10)))
    assert micros(profile) == {"a": 7, "b": 10} and "overlap without nesting" in warning


@pytest.mark.parametrize("tail", ["", ",\n", ', {"ph": "X", "name": "b", "ts": 5, "dur": 1'])
def test_an_open_list_is_read_but_not_taken_for_whole(tail):
    content = "[" + json.dumps(event("X", "a", 0, 4)) + tail
    profile, warning = doubtful(content)
    assert micros(profile) == {"a": 4} and "cut short" in warning
    assert "cut short" in refusal(content, "-strict")


def test_threads_processes_and_details_are_labels():
    path = save(
        trace(
            event("X", "a", 0, 1, args={"detail": "vector<int>"}),
            event("X", "b (lib/b.py:12)", 0, 2, pid=2),
            event("X", "c", 0, 3, pid="GPU", tid="stream 7"),
            event("M", "thread_name", 0, args={"name": "main"}),
            event("M", "process_name", 0, pid=2, tid=0, args={"name": "server"}),
        )
    )
    labels = {"detail=vector": "a 1", "thread=main": "a 1", "process=server": "b 2", "thread=stream": "c 3"}
    for label, row in labels.items():
        assert trueprof("-folded", f"-tagfocus={label}", path).out == f"{row}000\n"
    assert "b lib/b.py:12" in trueprof("-top", "-lines", path).out


def test_profiles_are_keyed_by_process_and_id_and_replace_the_spans():
    content = trace(
        chunk(90, [(3, "late", 2)], [3, 3], endTime=45),
        event("X", "span", 0, 500),
        profile_start(0),
        profile_start(0, pid=2),
        chunk(50, [(2, "other", None)], [2, 2], pid=2),
        chunk(50, [(2, "main", None)], [2, 2]),
    )
    profile = load(content)
    assert profile.stacks(0) == {"main": 2, "main;late": 2, "other": 2}
    assert micros(profile) == {"main": 20, "main;late": 15, "other": 10}
    assert trueprof("-folded", "-tagfocus=tid=1", "-focus=late", save(content)).out == "main;late 2\n"


def test_two_profilers_on_one_thread_count_once():
    nodes = [(1, "f", None)]
    runs = [profile_start(0), chunk(50, nodes, [1] * 4, endTime=50)]
    runs += [profile_start(20, "0x2"), chunk(90, nodes, [1] * 5, "0x2", endTime=80)]
    runs += [profile_start(100), chunk(150, nodes, [1], endTime=120)]
    assert [sample.values for sample in load(trace(*runs)).samples] == [[8, 80_000]]


def test_a_chunk_gives_the_line_of_each_sample():
    profile = load(trace(profile_start(0), chunk(50, [(1, "f", None)], [1, 1, 1], lines=[7, 9, 7])))
    assert {sample.stack[0].frames[0].line: sample.values[0] for sample in profile.samples} == {7: 2, 9: 1}


def test_lost_chunks_are_reported():
    content = trace(profile_start(0), chunk(50, [(8, "f", 7)], [8, 5]), chunk(60, [], [1], "0x9"))
    profile, warning = doubtful(content)
    assert profile.stacks(0) == {"[truncated];f": 1, "[truncated]": 1}
    assert "lost parts of a profile" in warning and '1 "ProfileChunk" event is left out' in warning
    assert "lost parts" in refusal(content, "-strict")


def test_a_whole_profile_in_one_event():
    content = trace(event("I", "CpuProfile", 0, args={"data": {"cpuProfile": V8_DOCUMENT}}))
    assert load(content).stacks() == load(json.dumps(V8_DOCUMENT)).stacks()


def test_the_samples_that_hermes_lists():
    frames = {2: {"name": "f(http://host/a.js:3:9)", "parent": 1}, 1: {"name": "[root]"}}
    samples = [{"ts": str(at), "tid": tid, "sf": frame} for at, tid, frame in [(9, 1, 1), (0, 1, 2), (4, "2", "2")]]
    profile = load(trace(samples=samples, stackFrames=frames))
    assert (profile.stacks(0), micros(profile)) == ({"[root];f": 2, "[root]": 1}, {"[root];f": 9, "[root]": 0})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (trace(event("i", "mark", 0), event("b", "async", 0)), "no stack samples and no spans"),
        (trace(event("X", "a", "soon", 1)), '"ts" is missing, no number'),
        (trace(event("X", "a", 4e15, 4e15)), "out of range"),
        (trace(samples=[{"ts": 1, "sf": 2}], stackFrames={}), "lacks the frame 2"),
        (trace(samples=[{"ts": 1}], stackFrames={}), 'a frame in "sf"'),
        (trace(samples=[{"ts": 1, "sf": 2}], stackFrames={2: {"parent": 2}}), "cycle"),
        ('[{"ph": "X", "ts": 1} {"ph": "X"}]', "malformed JSON"),
    ],
    ids=range(7),
)
def test_damage_is_refused(content, message):
    assert message in refusal(content)


@pytest.mark.once
def test_the_time_trace_of_clang():
    source = save("template <int N> int f() { return f<N - 1>(); }\ntemplate <> int f<0>();\nint g = f<9>();", "a.cc")
    run_program("clang++", "-c", "-ftime-trace", "-ftime-trace-granularity=0", source)
    events = json.loads(Path("a.json").read_text())["traceEvents"]
    whole = next(span["dur"] for span in events if span["name"] == "ExecuteCompiler")
    stacks = micros(proto.parse(trueprof("-proto", "a.json").stdout))
    assert sum(time for stack, time in stacks.items() if stack.startswith("ExecuteCompiler")) == pytest.approx(
        whole, abs=2
    )
    assert not any("Total " in stack for stack in stacks)
    assert ";InstantiateFunction " in trueprof("-folded", "-tagfocus=detail=f<3>", "a.json").out


@pytest.mark.once
def test_a_trace_that_node_records():
    script = save("function spin() { for (const end = Date.now() + 150; Date.now() < end; ); }\nspin();\n", "app.js")
    run_program("node", "--trace-event-categories=v8,disabled-by-default-v8.cpu_profiler", "--cpu-prof", script)
    stacks = proto.parse(trueprof("-proto", "node_trace.1.log").stdout).stacks(0)
    assert any(stack.endswith("(anonymous app.js:1);spin") for stack in stacks)


def test_a_range_of_time_takes_its_part_of_a_span():
    path = save(trace(event("X", "a", 5e6, 4e6), event("X", "b", 6e6, 2e6)))
    assert trueprof("-folded", "-time=0.5-2", path).out == "a 500000000\na;b 1000000000\n"
