"""An output never destroys an input, a profile or a binary, and a folder counts each of its profiles once."""

import gzip
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support.proto import Frame, Location, Profile, Sample
from support.random_profile import random_profile
from support.run import TRUEPROF, trueprof
from support.web_profiles import phases

STACKS = "main;parse 5\nmain;render 3\n"


def save(path, value=1, **options):
    return Profile([Sample(["work", "main"], [value]), Sample(["idle", "main"], [value])], **options).write(path)


def refused(path, *args, **options):
    before = Path(path).read_bytes()
    said = trueprof(*args, **{"status": 2} | options).err
    assert "will not replace" in said and Path(path).read_bytes() == before
    return said


def total(*args):
    return json.loads(trueprof("-top", "-format=json", *args).out)["total"]


@pytest.mark.parametrize("name", ["a", "./a", "link", "hard", "/proc/self/cwd/a"])
def test_a_report_does_not_replace_its_input_by_any_name(name):
    save("a"), save("b")
    os.symlink("a", "link"), os.link("a", "hard")
    assert name in refused("a", "-top", f"-output={name}", "a")
    refused("a", "-proto", f"-output={name}", "-diff_base=a", "b")
    refused("a", "a", stdin=f"top >{name}\n", status=0)


def test_other_files_that_the_run_read_are_kept():
    Path("list").write_text(f"{save('a')}\n")
    refused("list", "-top", "-output=list", "@list")
    Path("junk").write_text("no profile\n")
    refused("junk", "-proto", "-output=junk", "a", "junk")
    Path("work.c").write_text("void work(void) {}\n")
    Profile([Sample([Location((Frame("work", "work.c", 1),))], [1])]).write("lines")
    refused("work.c", "-list=work", "-output=work.c", "lines")
    with open("a", "rb") as redirected:
        command = [TRUEPROF, "-proto", "-focus=work", "-output=a", "-"]
        assert subprocess.run(command, stdin=redirected, capture_output=True).returncode == 2
        command = [TRUEPROF, "-top", "-output=/dev/stdin", "a"]
        assert subprocess.run(command, stdin=redirected, capture_output=True).returncode == 2
    assert total("a") == 2


@pytest.mark.parametrize("report", ["-top", "-folded", "-topproto", "-proto"])
def test_profiles_and_binaries_that_were_not_read_are_kept(report):
    save("a"), save("proto"), shutil.copy("/bin/true", "binary")
    Path("folded").write_text(STACKS)
    Path("heap").write_bytes(gzip.compress(b"heap profile: 1: 8 [1: 8] @ heapprofile\n1: 8 [1: 8] @ 0x10\n"))
    Path("cut.data").write_bytes(b"PERFILE2" + bytes(20))
    for name in {"proto", "binary", "folded", "heap", "cut.data"} - {report[1:]}:
        refused(name, report, f"-output={name}", "a")


REPORTS = """-top -tree -peek=. -traces -tags -comments -raw -folded -dot -callgrind -proto -topproto -flamegraph
    -list=. -weblist=. -explain -top,-format=json -traces,-format=json -top,-format=csv -traces,-format=csv""".split()


@pytest.mark.parametrize("report", REPORTS)
def test_any_report_replaces_its_earlier_result(report):
    profile = random_profile(1).write()
    for focus in (".", "parse"):
        trueprof(*report.split(","), "-symbolize=none", f"-focus={focus}", "-output=out", profile)


@pytest.mark.parametrize("report", ["-tags", "-traces -addresses"])
def test_a_report_whose_rows_look_like_perf_script_is_no_profile(report):
    stack = [Location((Frame(name),), 0x1000 + n) for n, name in enumerate("fg")]
    profile = Profile([Sample(stack, [7], [("key", f"value{n}")]) for n in range(3000)]).write()
    for _ in range(2):
        trueprof(*report.split(), "-output=out", profile)
    trueprof("-top", "out", status=2)


def test_proto_does_not_replace_a_recording_or_drop_its_times():
    recording = phases()
    assert "holds more than -proto saves" in trueprof("-proto", f"-output={recording}", recording, status=2).err
    trueprof("-proto", "-output=saved", recording)
    assert "leaves out its times" in trueprof("-proto", "-output=saved", *["saved"] * 17, status=2).err
    trueprof("-proto", "-output=saved", "saved", "saved")


def test_proto_replaces_its_own_input_only_if_it_holds_all_of_it():
    save("a"), save("b", 10)
    trueprof("-proto", "-output=a", "a", "b")
    assert total("a") == 22
    for option in ("-focus=work", "-hide=main", "-noinlines", "-divide_by=2", "-own_code", "-base=b"):
        refused("a", "-proto", "-output=a", option, "a")
    assert "will not replace" in trueprof("a", stdin="proto >a\nproto work >a\n").err and total("a") == 22
    types = [("objects", "count"), ("space", "bytes")]
    Profile([Sample(["f"], [1, 8])], types).write("wide"), Profile([Sample(["f"], [8])], types[1:]).write("narrow")
    assert "sample types" in refused("wide", "-proto", "-output=wide", "wide", "narrow")


def test_the_shell_refuses_to_append():
    said = trueprof(save("a"), stdin="top >out\ntree >>out\ntree > >out\n").err
    assert said.count("cannot be appended") == 2 and sorted(os.listdir()) == ["a", "home", "out"]
    assert "calls" not in Path("out").read_text()


def test_a_folder_leaves_out_the_output():
    Path("d").mkdir(), save("d/one")
    for _ in range(2):
        trueprof("-proto", "-strict", "-output=d/merged", "d")
    assert total("d/merged") == 2
    with open("d/merged", "wb") as redirected:
        subprocess.run([TRUEPROF, "-proto", "-strict", "d"], stdout=redirected, check=True)
    assert total("d/merged") == 2
    refused("d/one", "-top", "-output=d/one", "d")


def test_a_folder_counts_a_file_once_and_orders_names_as_people_count():
    Path("d/more").mkdir(parents=True)
    for number in (1, 2, 10):
        save(f"d/run{number}")
    save("outside")
    os.symlink("run10", "d/latest"), os.link("d/run1", "d/same"), os.symlink("../run2", "d/more/again")
    os.symlink("../outside", "d/x"), os.symlink("../outside", "d/y")
    assert trueprof("-print_sources", "d").out.split() == ["d/run1", "d/run2", "d/run10", "d/x"]
    assert total("d") == 8 and total("outside", "outside") == 4


def test_a_flame_graph_named_svg_is_one():
    trueprof("-flamegraph", "-output=x.svg", save("a")), trueprof("a", stdin="flamegraph >y.SVG\nflamegraph >z.html\n")
    picture = trueprof("-flamegraph", "-format=svg", "a").out
    assert Path("x.svg").read_text() == picture and "<svg" in Path("y.SVG").read_text()[:200]
    assert Path("z.html").read_text().startswith("<!DOCTYPE html>")
