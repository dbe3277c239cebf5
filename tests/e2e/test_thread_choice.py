"""-tid keeps the events of some threads, whether or not their samples have labels."""

import json
from pathlib import Path

import pytest
from support.json_profiles import event, trace
from support.run import trueprof
from support.web_profiles import MS, phases, shop


def flat(*args, **options):
    report = json.loads(trueprof("-top", "-format=json", *args, **options).out)
    return {node["name"]: node["flat"] // MS for node in report["nodes"] if node["flat"]}


@pytest.fixture
def spans():
    """Thread 1 is in both processes."""
    Path("spans.json").write_text(
        trace(
            event("X", "read", 0, 10_000, pid=5, tid=1),
            event("X", "read", 5_000, 20_000, pid=5, tid=2),
            event("X", "write", 20_000, 40_000, pid=6, tid=1),
        )
    )
    return "spans.json"


@pytest.mark.parametrize(
    ("threads", "costs"),
    [
        ("2", {"read": 20}),
        ("1", {"read": 10, "write": 40}),
        ("5:1", {"read": 10}),
        ("5:", {"read": 30}),
        ("6:1,2", {"read": 20, "write": 40}),
    ],
)
def test_threads_are_chosen_by_their_ids(spans, threads, costs):
    assert flat(f"-tid={threads}", spans) == costs


def test_threads_combine_with_a_range_and_with_the_rest(spans):
    assert flat("-tid=1", "-time=5ms-30ms", spans) == {"read": 5, "write": 10}
    assert flat("-tid=5:1", "-time=0-30ms", "-base_inputs=rest", spans) == {"read": 10}


def test_a_thread_without_an_id_is_chosen_by_its_input():
    first = phases().rename("first.cpuprofile")
    second = Path("second.cpuprofile")
    second.write_text(first.read_text().replace("early", "other"))
    assert flat("-tid=0:0@1", first, second) == {"other": 1000, "late": 1000}
    assert flat("-tid=0", first, second) == {"early": 1000, "other": 1000, "late": 2000}


def test_a_saved_choice_has_only_its_threads(spans):
    trueprof("-proto", "-tid=5:", "-output=saved.pb.gz", spans)
    assert (flat("saved.pb.gz"), flat("-tid=1", "saved.pb.gz")) == ({"read": 30}, {"read": 10})


def test_a_choice_that_cannot_be_met_says_why(spans):
    assert "tid=9 matches no thread" in trueprof("-top", "-tid=2,9", spans).err
    assert "matches no thread" in trueprof("-top", "-strict", "-tid=9", spans, status=2).err
    assert "expected threads as TID" in trueprof("-top", "-tid=main", spans, status=2).err
    assert "have no times and threads" in trueprof("-top", "-tid=1", shop(), status=2).err
