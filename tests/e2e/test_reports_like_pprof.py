"""Reports on seeded random profiles equal those of Google's pprof, in Debian's build."""

import random
import re

import pytest
from support import proto
from support.random_profile import random_profile
from support.run import trueprof

REPORTS = ["-top", "-tree", "-peek=parse|main", "-traces", "-dot", "-callgrind", "-raw", "-proto", "-topproto"]
OPTIONS = """
    -cum -lines -addresses -filefunctions -noinlines -mean -compact_labels -relative_percentages -trim=false
    -nodecount=5 -nodecount=12 -nodefraction=0.1 -edgefraction=0.08 -unit=ms -unit=kb -unit=auto -divide_by=3
    -focus=parse -focus=libstore -ignore=hash -ignore=util -hide=block -hide=libstore -show=parse|Tree|cart
    -show_from=Tree -show_from=libstore -prune_from=cart -tagfocus=red -tagfocus=tenant=red,blue -tagfocus=red,get
    -tagignore=put -tagfocus=1kb: -tagfocus=bytes=48b:64kb -tagignore=:512b -tagshow=ten -taghide=tenant
    -trim_path=/src -source_path=/elsewhere/app
""".split()


def comparable(report, result):
    if report.endswith("proto"):
        profile = proto.parse(result.stdout)
        return profile.types, profile.samples
    if report == "-callgrind":
        return calls_of(result.out)
    # Debian's pprof is from before columns.
    return re.sub(r":0( s=\d+)", r"\1", result.out) if report == "-raw" and ":0 s=" in result.out else result.out


def calls_of(callgrind):
    """The lines with every name written out, less what pprof has wrong: see test_callgrind.py."""
    names, lines = {}, []
    for line in callgrind.splitlines():
        if found := re.fullmatch(r"(c?)(ob|fl|fn)=(?:(\(\d+\))(?: (.*))?)?", line):
            name = re.sub(r" ?\[\d+/\d+\]$", "", names.setdefault(found.group(2, 3), found[4] or ""))
            names[found[1] + found[2]] = name
        elif line:
            callee = (names["cfl"], names["cfn"]) if line.startswith("calls=") else ()
            lines.append((*map(names.get, ("ob", "fl", "fn")), *callee, line.replace("calls=0", "calls=1")))
    return lines


def without_wrong_options(report, args):
    """Leaves out what pprof gets wrong in this report. test_right_values.py has those values."""
    wrong = {"-noinlines"} if report in ("-raw", "-proto", "-callgrind") else set()  # only Debian's pprof ignores it
    if report in ("-callgrind", "-tree") or report.startswith("-peek"):
        wrong.add("-mean")
    if report not in ("-callgrind", "-topproto"):
        return [arg for arg in args if arg not in wrong]
    return ["-unit=us", *(arg for arg in args if arg not in wrong | {"-unit=auto", "-divide_by=3"})]


def assert_same(pprof, report, *args):
    args = without_wrong_options(report, args)
    ours = trueprof("-symbolize=none", report, *args, status=None)
    theirs = pprof("-symbolize=none", report, *args, status=ours.status)
    assert ours.status == 0 or "no matches found" in ours.err
    theirs.stdout = re.sub(rb"(?m)^N\d+ -> N0 .*\n", b"", theirs.stdout) if report == "-dot" else theirs.stdout
    for result in (ours, theirs) if "-mean" in args and not report.endswith("proto") else ():
        result.stdout = re.sub(rb"(Total samples|accounting for|cum <=|freq <=)[^\n\\]*", b"", result.stdout)
        result.stdout = re.sub(rb"(?m)^( *\S+ +\S+%) +\S+%", rb"\1", result.stdout)  # sum%
    assert comparable(report, ours) == comparable(report, theirs), args


@pytest.mark.parametrize("report", REPORTS)
def test_each_option_alone(pprof, report):
    profile = random_profile(1).write()
    for option in ["-functions", *OPTIONS[REPORTS.index(report) % 3 :: 3]]:
        assert_same(pprof, report, option, profile)


@pytest.mark.parametrize("seed", range(45))
def test_options_together(pprof, seed):
    options = random.Random(seed).sample(OPTIONS, 4)
    granularities = [option for option in options if option in ("-lines", "-addresses", "-filefunctions")]
    options = [option for option in options if option not in granularities[1:]]
    assert_same(pprof, REPORTS[seed % len(REPORTS)], *options, random_profile(seed).write())


@pytest.mark.parametrize("report", ["-top", "-tree", "-dot", "-traces"])
@pytest.mark.parametrize("options", ["-base", "-diff_base", "-drop_negative -diff_base", "-nodecount=6 -diff_base"])
def test_differences(pprof, report, options):
    assert_same(pprof, report, *options.split(), random_profile(3).write("base.pb.gz"), random_profile(5).write())


@pytest.mark.parametrize("options", ["-nodecount=0", "-nodecount=15", "-nodefraction=0.05 -edgefraction=0.1"])
def test_call_trees_have_the_same_nodes_and_edges(pprof, options):
    def parts(result):
        return sorted(re.sub(r"\b(N+|node)\d+", "N", line) for line in result.out.splitlines())

    args = "-symbolize=none", "-dot", "-call_tree", *options.split(), random_profile(5, samples=25).write()
    assert parts(trueprof(*args)) == parts(pprof(*args))


@pytest.mark.parametrize("seed", range(4))
def test_drop_frames(pprof, seed):
    profile = random_profile(seed)
    profile.drop_frames, profile.keep_frames = r"hash|.*_block|main\.|\(anon.*scan", "read.*"
    assert_same(pprof, "-traces", profile.write())
