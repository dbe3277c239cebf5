"""The choice of inputs, base and time gives the same figures from flags, the shell and URLs, and survives saving."""

import gzip
import json
import random
from collections import Counter
from pathlib import Path

import pytest
from support.perf_data import Recording
from support.proto import decode, parse
from support.run import trueprof
from support.specimens import timed_profile
from support.web import Server
from support.web_profiles import MS, phases, profile_of, sample

NAMES = ["parse", "render", "alloc", "flush", "hash"]
URL_NAMES = {"time": "t", "inputs": "src", "base_inputs": "base", "normalize": "norm", "focus": "f", "ignore": "i"}
URL_NAMES |= {"hide": "h", "tagfocus": "tf", "granularity": "g", "sample_index": "si", "relative_percentages": "rel"}
URL_NAMES["tid"] = "tid"


def script(path, events):
    """Writes the text of perf script. An event is (microseconds, thread, stack from the leaf, period)."""
    lines = []
    for micros, thread, stack, period in events:
        lines.append(f"w{thread} 10/{10 + thread} {micros / 1e6:.6f}: {period} cycles:\n")
        lines += [f"\t{0x1000 + sum(name.encode()):x} {name} (/bin/app)\n" for name in stack] + ["\n"]
    Path(path).write_text("".join(lines))
    return path


def random_events(rng):
    start = rng.randrange(5_000_000, 5_500_000)
    times = sorted(rng.sample(range(start, start + 2_000_000, 7), rng.randrange(20, 120)))
    return [
        (t, rng.randrange(3), [*rng.sample(NAMES, rng.randrange(1, 3)), "main"], rng.randrange(1, 99)) for t in times
    ]


def random_options(rng, count, has_base):
    def some():
        return ",".join(map(str, sorted(rng.sample(range(count), rng.randrange(1, count)))))

    choices = {
        "time": rng.choice(["0.25-1.5", "1-", "-0.75", "500ms-1.25s"]),
        "inputs": some(),
        "base_inputs": rng.choice([some(), some(), "none"]),
        "focus": rng.choice(NAMES),
        "ignore": rng.choice(NAMES),
        "hide": rng.choice(NAMES),
        "tagfocus": "comm=w1,w2",
        "granularity": rng.choice(["lines", "addresses", "filefunctions"]),
        "sample_index": "0",
        "tid": rng.choice(["11", "10:10,12"]),
        "relative_percentages": "true",
    }
    options = {name: value for name, value in choices.items() if rng.random() < 0.3}
    if (has_base or "base_inputs" in options) and rng.random() < 0.4:
        options["normalize"] = "true"
    return options


def as_flags(options):
    return [f"-{value}" if name == "granularity" else f"-{name}={value}" for name, value in options.items()]


def figures(report):
    return {name: value for name, value in report.items() if name != "warnings"}


def report(*args):
    return json.loads(trueprof("-format=json", "-trim=false", *args).out)


def in_shell(args, options, command):
    lines = [f"{name}={value}" for name, value in options.items()] + ["format=json", "trim=false", f"{command} >out"]
    Path("out").unlink(missing_ok=True)
    trueprof(*args, stdin="\n".join(lines))
    return json.loads(Path("out").read_text()) if Path("out").exists() else None


def flats(result):
    return {node["name"]: node["flat"] for node in result["nodes"] if node["flat"]}


@pytest.mark.parametrize("seed", range(9))
def test_every_front_end_gives_the_same_figures(seed):
    rng = random.Random(seed)
    base_flag = [None, "-base", "-diff_base"][seed % 3]
    Path("old").mkdir()
    args = [script(f"new{i}", random_events(rng)) for i in range(rng.randrange(1 if base_flag else 2, 4))]
    bases = [script(f"old/{i}", random_events(rng)) for i in range(rng.randrange(1, 4) if base_flag else 0)]
    count = len(args) + len(bases)
    args += [f"{base_flag}=old"] if base_flag else []
    with Server(*args) as server:
        for _ in range(8):
            options = random_options(rng, count, base_flag)
            top = figures(report("-top", *as_flags(options), *args))
            assert figures(in_shell(args, options, "top 500")) == top, options
            page = server.data("top", trim="f", **{URL_NAMES[name]: value for name, value in options.items()})
            assert figures(page["result"]) == top, options
            assert page["header"]["total"] == top["total"]
            if page["header"]["comparison"] != "totals" or base_flag == "-base":
                continue
            compared = figures(report("-compare", *as_flags(options), *args))
            assert figures(in_shell(args, options, "compare")) == compared, options
            if not options.keys() & {"normalize", "focus", "ignore", "hide", "tagfocus"}:
                assert page["header"]["before"] == pytest.approx(compared["totals"]["before"], abs=1)
                assert page["header"]["after"] == pytest.approx(compared["totals"]["after"], abs=1)


@pytest.mark.parametrize("seed", range(4))
def test_a_range_takes_the_events_in_it_on_one_clock(seed):
    rng = random.Random(seed)
    recordings = [random_events(rng) for _ in range(3)]
    paths = [script(f"{i}.txt", events) for i, events in enumerate(recordings)]
    events = sum(recordings, [])
    origin = min(event[0] for event in events)
    expected = Counter()
    for micros, _, stack, period in events:
        expected[stack[0]] += period * (400_000 <= micros - origin < 1_300_000)
    assert flats(report("-top", "-time=0.4-1.3", *paths)) == +expected


def test_normalizing_does_not_multiply_the_evidence():
    old = profile_of(sample("main parse", 50_000), sample("main render", 50_000)).write("old.pb.gz")
    new = profile_of(sample("main parse", 70), sample("main render", 30)).write("new.pb.gz")
    args = ["-normalize", f"-diff_base={old}", new]
    compared = report("-compare", *args)
    assert (compared["changed"], compared["new"]["samples"]) == (False, 10)
    assert figures(in_shell(args, {}, "compare")) == figures(compared)
    with Server(*args) as server:
        scaled, plain = server.data("top"), server.data("top", norm="f")
    assert scaled["standing_out"]["frames"] == [] and flats(scaled["result"]) == {
        "parse": 20_000 * MS,
        "render": -20_000 * MS,
    }
    assert flats(plain["result"]) == flats(in_shell(args, {"normalize": "false"}, "top"))
    assert flats(plain["result"]) == {"parse": -49_930 * MS, "render": -49_970 * MS}


def test_unequal_sides_compare_their_means():
    Path("old").mkdir()
    for number, ms in enumerate([900, 1000, 1100]):
        profile_of(sample("main parse", ms)).write(f"old/{number}.pb.gz")
    new = profile_of(sample("main parse", 1590)).write("new.pb.gz")
    result = trueprof("-top", "-diff_base=old", new)
    assert "Means of 3 before and 1 after" in result.out and "590ms, 59.00% of 1000ms total" in result.out
    assert "costs are means" in report("-top", "-diff_base=old", new)["warnings"][0]
    assert flats(report("-top", "-base=old", new)) == {"parse": -1410 * MS}


def test_means_of_small_counts_are_not_rounded_away():
    Path("old").mkdir()
    for run in range(3):
        Path(f"old/{run}").write_text("".join(f"main;caller{run}_{i};leaf 1\n" for i in range(30)))
    Path("new").write_text("main;leaf 30\n")
    assert report("-top", "-diff_base=old", "new")["total"] == 30
    assert flats(report("-top", "-diff_base=old", "new")) == {}


def test_a_chosen_base_is_saved_as_a_comparison():
    old = profile_of(sample("main parse", 1000)).write("old.pb.gz")
    new = profile_of(sample("main parse", 1500)).write("new.pb.gz")
    trueprof("-proto", "-output=saved.pb.gz", "-base_inputs=0", old, new)
    assert trueprof("-top", "saved.pb.gz").out == trueprof("-top", f"-diff_base={old}", new).out


def perf_data():
    recording = Recording()
    recording.comm("app")
    recording.mmap("/bin/app", 0x1000)
    for step in range(200):
        leaf = 0x1100 if step < 100 else 0x1200
        recording.sample(leaf, 0x1800, tid=100 + step % 3, time=10**9 + step * 10 * MS, period=step + 1)
    return recording.write()


REPORTS = "-top -tree -peek=. -traces -tags -raw -dot -folded -callgrind -compare -flamegraph -topproto -proto".split()


@pytest.mark.parametrize("make", [perf_data, phases])
def test_a_range_is_the_same_on_a_file_and_on_its_proto(make, pprof):
    original = make()
    trueprof("-proto", "-output=saved.pb.gz", original)
    with Server(original) as server:
        assert server.request("download").body == Path("saved.pb.gz").read_bytes()
    for command in REPORTS:
        first, second = (trueprof(command, "-time=0.745-1.5", path).stdout for path in (original, "saved.pb.gz"))
        assert first == second and (first or command == "-tags"), command
    traces = [figures(report("-traces", "-time=0.745-", path)) for path in (original, "saved.pb.gz")]
    assert traces[0] == traces[1]
    for each in traces[0]["samples"]:
        assert sum(event["value"] for event in each["events"]) == each["value"]
        assert min(event["time_nanos"] for event in each["events"]) >= 745 * MS
    ours, theirs = (run("-proto", "-symbolize=none", "saved.pb.gz").stdout for run in (trueprof, pprof))
    assert sum(each.values[-1] for each in parse(ours).samples) == sum(
        each.values[-1] for each in parse(theirs).samples
    )


def test_a_saved_range_starts_at_zero_and_holds_nothing_else():
    trueprof("-proto", "-time=1.005-", "-output=late.pb.gz", phases())
    assert flats(report("-top", "-time=0-0.5", "late.pb.gz")) == {"late": 500 * MS}
    assert flats(report("-top", "-time=0-", "late.pb.gz")) == flats(report("-top", "late.pb.gz"))
    assert "early" not in trueprof("-raw", "late.pb.gz").out


def test_only_a_merge_of_few_inputs_keeps_its_events():
    paths = [script(f"{i}.txt", random_events(random.Random(i))) for i in range(17)]
    saved = [decode(gzip.decompress(trueprof("-proto", *paths[:count]).stdout)) for count in (16, 17)]
    assert [len(fields[1979]) for fields in saved] == [1, 0]


def test_an_input_without_times_leaves_the_others_theirs():
    timed = script("timed.txt", [(5_000_000, 0, ["early"], 1), (6_000_000, 0, ["late"], 2)])
    Path("untimed.txt").write_text("w0 10/10 4 cycles:\n\t1000 other (/bin/app)\n\n")
    result = report("-top", "-time=0.5-", timed, "untimed.txt")
    assert flats(result) == {"late": 2} and "leaves out 1 of the inputs" in result["warnings"][0]
    assert "These formats have them" in trueprof("-top", "-time=0.5-", "untimed.txt", status=2).err
    trueprof("-proto", "-output=both.pb.gz", timed, "untimed.txt")
    assert "leaves out 57.1% of the cost" in report("-top", "-time=0.5-", "both.pb.gz")["warnings"][0]
    assert "leaves out 40% of the cost" in report("-top", "-time=0.5-", "both.pb.gz", timed)["warnings"][0]


@pytest.mark.parametrize(
    ("faults", "complaint"),
    [
        ({}, ""),
        ({"samples": 2}, "another tool has changed its samples"),
        ({"sample": 1}, "list of events"),
        ({"thread": 2}, "list of events"),
        ({"kind": (3, 0, 1)}, "kind of event"),
        ({"kind": (2, 2, 1)}, "kind of event"),
    ],
)
def test_saved_events_are_checked(faults, complaint):
    Path("saved").write_bytes(timed_profile(**faults))
    result = trueprof("-folded", "-time=0.0000005-", "saved", status=2 if faults else 0)
    assert complaint in result.err and result.out == ("" if faults else "main;work 5\n")


@pytest.mark.parametrize("flag", ["-inputs=,", "-base_inputs=,", "-base_inputs=0"])
def test_a_side_without_inputs_is_refused(flag):
    assert flag[1:] in trueprof("-top", flag, phases(), status=2).err


def test_a_range_past_the_end_says_how_long_the_recording_is():
    assert "holds no samples; the recording lasts 2 s" in trueprof("-top", "-time=5-6", phases()).err
    trueprof("-top", "-time=5-6", "-strict", phases(), status=2)
    for text in "1", "2-1", "a-b", "1-2-3":
        assert "expected a range of seconds" in trueprof("-top", f"-time={text}", phases(), status=2).err


def test_a_range_is_compared_with_the_rest_per_second():
    compared = report("-compare", "-time=1.5-2", phases())
    costs = {node["name"]: node["flat"] for node in compared["nodes"]}
    assert compared["basis"] == "second"
    assert (costs["late"]["before"], costs["late"]["after"]) == pytest.approx((1e9 / 3, 1e9))
    assert (costs["early"]["before"], costs["early"]["after"]) == pytest.approx((2e9 / 3, 0))
