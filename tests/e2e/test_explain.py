"""-explain and -explain_address."""

import json
import re
from pathlib import Path

import pytest
from support import probes, proto
from support.probes import shell
from support.run import trueprof


@pytest.fixture
def run():
    """The search path has another build of the program, the right one is at hand, and the library is stripped."""
    built = probes.build("lld")
    probes.ship(probes.build("lld", pad=1020), "stale")
    shell(f"rm stale/libprobe.so; cp {built}/app .; strip {built}/libprobe.so -o libprobe.so")
    return probes.run(built)


def explain(flag, profile, *more):
    return trueprof(flag, *more, profile, env={"PPROF_BINARY_PATH": "stale"}).out


def test_json_tells_the_whole_story(run):
    report = json.loads(explain("-explain", run.proto(), "-format=json"))
    program, library = report["files"]
    assert report["named_share"] == program["share"] == program["leaf_share"] == pytest.approx(16 / 18)
    outcomes = [(attempt["path"], attempt["outcome"]) for attempt in program["tried"]]
    assert [row for row in outcomes if row[1] != "not-found"] == [
        ("stale/app", "build-id"),
        (program["file"]["path"], "taken"),
    ]
    assert ("/gone/app", "not-found") in outcomes and program["file"]["build_id_check"] == "matches"
    assert (program["names"], program["lines"], program["unnamed"]) == ({"symtab": 16}, {"DWARF": 16}, [])

    (mapping,) = program["mappings"]
    symbol = int(shell("nm app | grep ' probe_a$'").split()[0], 16)
    address = next(at for at, (name, _) in run.truth.items() if name == "probe_a")
    assert 1000 <= address - int(mapping["bias"], 16) - symbol < 5000
    assert (mapping["rule"], mapping["segment"]["rights"], mapping["addresses"]) == ("offset", "r-x", 16)

    (gap,) = library["unnamed"]
    assert (gap["reason"], gap["addresses"], library["unnamed_share"]) == ("no-symbol", 2, pytest.approx(2 / 18))
    assert "stripped" in gap["cause"] and "debug file" in gap["remedy"]
    assert library["file"]["debug_file"] is None and library["file"]["debug_tried"]


def test_text(run):
    text = explain("-explain", run.proto())
    assert text.startswith("88.9% of samples (samples) have a named leaf.\n\n/gone/app\n")
    for row in ("stale/app: it has build id", "Check       the build id matches", "Names       16 from symtab"):
        assert row in text
    assert "Unnamed     2 addresses: it is stripped, and no debug file was found\n  Remedy " in text


def test_without_a_build_id_the_call_sites_are_the_check(run):
    program = json.loads(explain("-explain", run.legacy(), "-format=json"))["files"][0]
    assert program["file"]["call_sites"] == {"verdict": "match", "tested": 16, "following": 16}


def test_an_address_goes_through_each_step(run):
    address, (name, line) = next(iter(run.truth.items()))
    for asked in (f"{address:#x}", f"{address + 1:x}"):  # as reports show it, and as it was recorded
        (entry,) = json.loads(explain(f"-explain_address={asked}", run.legacy(), "-format=json"))["addresses"]
        assert int(entry["file_address"], 16) == address - int(entry["mapping"]["bias"], 16)
        assert (entry["section"], entry["is_return"], entry["follows_call"], entry["unnamed"]) == (
            ".text",
            True,
            True,
            None,
        )
        assert [(frame["function"], frame["line"]) for frame in entry["frames"]] == [(name, line)]
    assert re.search(rf"Frames +{name} \S*program.c:{line}\n", explain(f"-explain_address={address:x}", "cpu.prof"))


def test_addresses_outside_the_samples(run):
    address, (name, _) = next(iter(run.truth.items()))
    text = explain(f"-explain_address={address - 100:x}", run.proto())
    assert "(in no sample)" in text and name in text
    text = explain("-explain_address=0x10", "cpu.pb.gz")
    assert "the address is in no mapping" in text and "trueprof symbolize" in text and "broken stacks" not in text
    assert "in hex" in trueprof("-explain_address=main", "cpu.pb.gz", status=2).err


def test_a_profile_that_came_with_names():
    profile = proto.Profile([proto.Sample(["leaf", "main"], [1])]).write()
    assert "Names       2 from the profile" in trueprof("-explain", profile).out


def test_the_frames_that_go_s_text_hides_are_no_gap():
    row = "1 @ 0x1001 0x2001 0x3001\n#\t0x2000\tmain.wait+0x10\t/src/main.go:7\n"
    Path("goroutine.txt").write_text(f"goroutine profile: total 1\n{row}")
    (file,) = json.loads(trueprof("-explain", "-format=json", "goroutine.txt").out)["files"]
    assert (file["names"], file["unnamed"]) == ({"profile": 1}, [])
