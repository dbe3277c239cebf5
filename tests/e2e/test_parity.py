"""On profiles that are recorded here, standard output and the exit status equal those of today's pprof.

tests/compat/differences.tsv names the checks that may differ. It matches a description of the form
`reports CASE: ARGUMENTS << 'INPUT'`.
"""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import proto
from support.run import ROOT, TRUEPROF, built_once, run_program

pytestmark = pytest.mark.once

GO = os.environ.get("TRUEPROF_NEW_GO")
GO_ENV = {"GOCACHE": ROOT / "build/test-cache/go", "CGO_ENABLED": 0, "GOTOOLCHAIN": "local", "GOFLAGS": ""}
PROGRAMS = ROOT / "tests/compat/programs"
LINES = (ROOT / "tests/compat/differences.tsv").read_text().splitlines()
DIFFERENCES = [line.split("\t") for line in LINES if not line.startswith("#")]

CASES = ["go-cpu", "go-heap", "cpp-cpu", "cpp-heap"]
# Commands are separated by | or a line end. The shell's input follows <<, with ; for a line end.
REPORTS = """
-top | -text -cum | -tree | -peek=caller | -traces | -tags | -raw | -comments | -dot | -proto | -topproto -unit={unit}
-callgrind -unit={unit} | -top -lines | -top -addresses | -top -files | -top -filefunctions | -top -noinlines
-top -focus=caller -ignore=descend | -top -hide=caller | -tree -show_from=caller | -top -prune_from=caller
-top -focus=caller -relative_percentages | -top -mean | -top -unit=auto | -top -divide_by=3 | -dot -nodecount=8
-tree -nodefraction=0.1 | -top -trim=false | -top -sample_index=0 | -top -sample_index=9 | -peek=NoSuchName
-top -base={base} | -top -diff_base={base} | -tree -diff_base={base} -cum | -top -diff_base={base} -normalize
<< top;top5 -cum;cum=true;lines=true;top 8 | << focus=caller;tree 6;:;hide=caller;top 4"""
LABEL_REPORTS = "-top -tagfocus=tenant=red | -traces -tagignore=red | -tree -tagroot=tenant | -top -tagleaf=tenant"
CHECKS = [(case, line.strip()) for case in CASES for line in re.split(r"[|\n]", REPORTS.strip())]
CHECKS += [("go-cpu", line.strip()) for line in LABEL_REPORTS.split("|")]
CHECKS += [("go-cpu", r"-list=main\.hot"), ("cpp-cpu", "-list=shop::hot")]


def build_pprof(folder):
    """From the copy that Go carries. `go tool pprof` would put Go's own symbolizer in place of pprof's."""
    vendor = Path(run_program(GO, "env", "GOROOT").out.strip()) / "src/cmd/vendor"
    shutil.copytree(vendor / "github.com", folder / "src/github.com")
    env = GO_ENV | {"GO111MODULE": "off", "GOPATH": folder}
    quickly = [f"-gcflags={packages}/...=-N -l -dwarf=false" for packages in ("crypto", "net", "vendor", "github.com")]
    run_program(
        GO,
        "build",
        *quickly,
        "-ldflags=-w",
        "-o",
        "pprof",
        ROOT / "bench/pprof_main.go",
        env=env,
        cwd=folder,
        timeout=900,
    )


def record(folder):
    """Leaves base.CASE and new.CASE for each case."""
    run_program(GO, "build", "-o", "orders-go", PROGRAMS / "orders.go", env=GO_ENV, cwd=folder, timeout=900)
    run_program(folder / "orders-go", cwd=folder)
    compile_cpp = "g++", "-O2", "-g", "-fno-omit-frame-pointer", PROGRAMS / "orders.cc", "-Wl,--no-as-needed"
    run_program(*compile_cpp, "-ltcmalloc_and_profiler", "-o", folder / "orders-cpp")
    for side, rounds in ("base", 30), ("new", 45):
        for kind in "cpu", "heap":
            (folder / f"{side}.{kind}").rename(folder / f"{side}.go-{kind}")
        cpu = {"CPUPROFILE": folder / f"{side}.cpp-cpu", "CPUPROFILE_FREQUENCY": 1000}
        run_program(folder / "orders-cpp", rounds, env=cpu)
        run_program(folder / "orders-cpp", rounds // 5, env={"HEAPPROFILE": folder / side})
        (folder / f"{side}.0001.heap").rename(folder / f"{side}.cpp-heap")


@pytest.fixture(scope="module")
def version():
    if not GO:
        pytest.skip("TRUEPROF_NEW_GO is not set")
    return run_program(GO, "version").out


@pytest.fixture(scope="module")
def today(version):
    return built_once("pprof-today", build_pprof, version, ROOT / "bench/pprof_main.go") / "pprof"


@pytest.fixture(scope="module")
def recorded(version):
    return built_once("parity", record, version, *sorted(PROGRAMS.iterdir()))


@pytest.fixture(scope="module")
def named(today, recorded, tmp_path_factory):
    """The profiles as pprof names them, so that the reports are compared apart from symbolization."""
    folder = tmp_path_factory.mktemp("named")
    for name in (f"{side}.{case}" for case in CASES for side in ("base", "new")):
        run_program(today, "-symbolize=local", "-proto", f"-output={folder / name}", recorded / name)
    return folder


def outcome(program, args, stdin=""):
    result = run_program(program, *args, stdin=stdin, status=None)
    if result.status == 0 and {"-proto", "-topproto"} & set(args):
        profile = proto.parse(result.stdout)
        return 0, repr((profile.types, profile.samples))
    # pprof's count of 0 makes callgrind_annotate misread the file: see test_callgrind.py.
    text = re.sub(r"(?m)^calls=\d+", "calls=0", result.out)
    # Its -raw cuts 100ms to 100m: see test_right_values.py.
    return result.status, re.sub(r"(?m)^(Duration: .{4}).*", r"\1", text) if "-raw" in args else text


@pytest.mark.parametrize(("case", "line"), CHECKS)
def test_reports(today, named, case, line):
    flags, _, commands = line.format(base=named / f"base.{case}", unit="B" if "heap" in case else "ms").partition("<< ")
    args = ["-symbolize=none", *flags.split(), str(named / f"new.{case}")]
    stdin = "".join(f"{command}\n" for command in commands.split(";") if command)
    description = f"reports {case}: {shlex.join(args)}" + (f" << {stdin!r}" if stdin else "")
    ours, theirs = outcome(TRUEPROF, args, stdin), outcome(today, args, stdin)
    assert ours[0] == theirs[0]
    if ours == theirs or any(re.search(pattern, description) for pattern, _ in DIFFERENCES):
        return
    # pprof breaks some ties in the order of a hash table. Where it disagrees with itself, only the length is compared.
    if any(outcome(today, args, stdin) != theirs for _ in range(100)):
        assert len(ours[1].split()) == len(theirs[1].split()), description
    else:
        assert ours == theirs, description


@pytest.mark.parametrize("case", CASES)
def test_the_file_is_read_alike(today, recorded, case):
    args = ["-symbolize=none", "-raw", recorded / f"new.{case}"]
    ours = outcome(TRUEPROF, args)
    assert ours[0] == 0 and ours == outcome(today, args)


@pytest.mark.parametrize("case", ["cpp-cpu", "cpp-heap"])
def test_addresses_in_the_program_get_the_same_frames(today, recorded, case):
    def frames(program):
        saved = proto.parse(run_program(program, "-symbolize=local", "-proto", recorded / f"new.{case}").stdout)
        locations = [location for sample in saved.samples for location in sample.stack if location.mapping]
        own = [location for location in locations if location.mapping.file.endswith("orders-cpp")]
        return {at.address: [(frame.name, frame.file, frame.line) for frame in at.frames] for at in own}

    # Without a line, pprof misnames code such as PLT stubs.
    theirs = {address: chain for address, chain in frames(today).items() if chain and chain[0][2]}
    assert len(theirs) >= 5 and theirs.items() <= frames(TRUEPROF).items()


def test_each_difference_cites_a_test_of_the_right_value():
    for _, reason in DIFFERENCES:
        file, names = re.search(r"Right values?: (\w+\.py)::(.+)$", reason).groups()
        for name in re.findall(r"\btest_\w+\b(?!\.py)", names):
            assert f"def {name}(" in (ROOT / "tests/e2e" / file).read_text()
