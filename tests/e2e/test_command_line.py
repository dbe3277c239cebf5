"""Flags, help, sources and where output goes."""

import os
import re
import resource
import stat
import subprocess
import threading
from pathlib import Path

import pytest
from support.proto import Profile, Sample, parse
from support.run import ROOT, TRUEPROF, trueprof


@pytest.fixture
def profile():
    samples = [Sample([f"f{i}", "main"], [i, 10 * i, 100 * i]) for i in range(1, 21)]
    return Profile(samples, [("contentions", "count"), ("delay", "ns"), ("space", "bytes")]).write()


def rows(result):
    return [line.split()[-1] for line in result.out.partition("cum%\n")[2].splitlines()]


@pytest.mark.parametrize(
    "flags, count",
    [
        ("-nodecount=3", 3),
        ("--nodecount 3", 3),
        ("-nodecount=0x10", 16),
        ("-nodecount=010", 8),
        ("-nodecount=0b11", 3),
        ("-nodecount=1_0", 10),
        ("-nodecount=2 -nodecount=4", 4),
        ("-nodecount=2 -trim=F", 21),
        ("-nodecount=2 -tree=0 -peek=", 2),
    ],
)
def test_flags_follow_gos_rules(profile, flags, count):
    assert len(rows(trueprof("-top", *flags.split(), profile))) == count


@pytest.mark.parametrize(
    "flags, said",
    [
        ("-top -nodecuont=3", "did you mean -nodecount?"),
        ("-top -sort=cum", "did you mean -cum?"),
        ("-top -zzzzzzzz", "-help lists"),
        ("-top -nodecount=3x", "expected a whole number"),
        ("-top -nodecount=9223372036854775808", "expected a whole number"),
        ("-top -nodefraction=nan", "expected a number"),
        ("-top -mean=yes", "expected true or false"),
        ("-top -format=xml", "one of text, json"),
        ("-dot -format=json", "these commands do: top"),
        ("-top -min_named=101", "percentage"),
        ("-top -tree", "at most one"),
        ("-top -lines -files", "conflicting"),
        ("-top -http=:0", "not compatible"),
        ("-top -no_browser", "only makes sense with -http"),
        ("-top -base=a -diff_base=b", "cannot both"),
        ("-top -normalize", "must have base"),
        ("-top -tls_key=k", "-tls_cert"),
        ("-top -fail_above=5%", "-compare"),
        ("-top -max_nesting=0", "at least 1"),
        ("-top -focus", "needs an argument"),
    ],
)
def test_a_bad_flag_is_an_error_that_says_what_to_do(profile, flags, said):
    result = trueprof(profile, *flags.split(), status=2)
    assert said in result.err and result.stdout == b""


def test_flags_may_follow_the_sources(profile):
    assert parse(trueprof(profile, "-base", profile, "-proto").stdout).samples == []


def test_a_file_may_look_like_a_flag(profile):
    Path("-odd").write_bytes(profile.read_bytes())
    assert rows(trueprof("-top", "--", "-odd"))[0] == "f20"
    assert parse(trueprof("-proto", profile, "-odd").stdout).stacks()["main;f1"] == 200


def test_the_first_alias_wins_and_sample_index_beats_them_all(profile):
    result = trueprof("-top", "-contentions", "-mean_delay", profile)
    assert "Type: mean_delay" in result.out and "ignoring -contentions" in result.err
    assert "Type: space" in trueprof("-top", "-contentions", "-sample_index=inuse_space", profile).out


@pytest.mark.parametrize("columns", [40, 80, 110])
def test_help_fits_the_terminal(columns):
    lines = trueprof("-help", env={"COLUMNS": columns}).err.splitlines()
    assert "Filters:" in lines and columns - 10 < max(map(len, lines)) <= columns


def test_the_manual_covers_every_flag():
    manual = (ROOT / "docs/command-line.md").read_text()
    flags = re.findall(r"(?m)^  (-\w+)", trueprof("-h").err)
    assert len(flags) > 90 and [flag for flag in flags if not re.search(rf"`{flag}\b", manual)] == []


def test_version():
    assert re.fullmatch(r"trueprof \d+\.\d+\.\d+\n", trueprof("-version").out)


@pytest.mark.parametrize(
    "source", ["cpu.prof", "out/cpu.prof", "localhost/debug", "cpu:1.prof", "heap-10:30:00", "cpu:20260101/a"]
)
def test_a_missing_path_is_a_missing_file_and_not_a_host(source):
    assert trueprof("-top", source, status=2).err == f"trueprof: {source}: cannot open it: No such file or directory\n"


def test_standard_input_and_pipes_are_sources(profile):
    expected = trueprof("-top", profile).stdout
    assert trueprof("-top", "-", stdin=profile.read_bytes()).stdout == expected
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[profile.read_bytes()], daemon=True).start()
    assert trueprof("-top", "pipe").stdout == expected


def test_output_replaces_the_target_of_a_link_and_keeps_its_mode(profile):
    Path("real").write_text("old")
    Path("real").chmod(0o640)
    Path("link").symlink_to("real")
    assert "Generating report in link" in trueprof("-top", "-output=link", profile).err
    assert Path("link").is_symlink() and stat.S_IMODE(Path("real").stat().st_mode) == 0o640
    assert Path("real").read_bytes() == trueprof("-top", "-output=/dev/stdout", profile).stdout


def test_a_failed_report_leaves_the_old_file_and_nothing_else(profile):
    Path("out").mkdir()
    Path("out/report").write_text("old")
    trueprof("-peek=NoSuchName", "-output=out/report", profile, status=2)
    full = subprocess.run(
        [TRUEPROF, "-traces", "-output=out/report", profile],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert full.returncode == 2 and b"out/report" in full.stderr
    assert os.listdir("out") == ["report"] and Path("out/report").read_text() == "old"


def test_a_full_disk_is_an_error(profile):
    assert "No space left" in trueprof("-top", "-output=/dev/full", profile, status=2).err
    with open("/dev/full", "w") as full:
        assert subprocess.run([TRUEPROF, "-top", profile], stdout=full, stderr=subprocess.DEVNULL).returncode == 2


@pytest.mark.once
def test_a_viewer_gets_a_temporary_file_that_is_then_removed(profile, tmp_path):
    Path("kcachegrind").write_text('#!/bin/sh\necho "$1" > given; cp "$1" shown\n')
    Path("kcachegrind").chmod(0o755)
    trueprof("-kcachegrind", profile, env={"PATH": f"{tmp_path}:{os.environ['PATH']}", "TMPDIR": tmp_path})
    assert Path("given").read_text() == f"{tmp_path}/pprof001.grind\n" and not Path("pprof001.grind").exists()
    assert Path("shown").read_bytes() == trueprof("-callgrind", profile).stdout


def test_a_missing_viewer_is_named(profile, tmp_path):
    said = trueprof("-kcachegrind", profile, env={"PATH": tmp_path, "TMPDIR": tmp_path}, status=2).err
    assert "cannot run kcachegrind" in said and "-output" in said
