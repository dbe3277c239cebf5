"""Where binaries and debug files are looked for, how they are checked, and what is said when they are missing."""

import json
import os
import re
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from support import probes, proto
from support.probes import shell
from support.run import trueprof


@pytest.fixture(scope="module")
def built():
    return probes.build()


@pytest.fixture(scope="module")
def other_build():
    return probes.build(pad=1020)


@pytest.fixture
def run(built):
    """With only the program's addresses."""
    run = probes.run(built)
    run.truth = run.only("probe")
    return run


def place(source, pattern, run):
    full = run.ids["/gone/app"]
    path = Path(pattern.format(id=full, split=f"{full[:2]}/{full[2:]}"))
    path.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(source, path)


def main_file(*args, **options):
    return proto.parse(trueprof("-proto", *args, **options).stdout).mappings[0].file


PPROF_PLACES = "{id}/app {id}/other gone/app/{id} {split}.debug app gone/app gone/app.debug gone/.debug/app.debug"


@pytest.mark.parametrize("pattern", [*PPROF_PLACES.split(), "usr/lib/debug/gone/app.debug"])
def test_the_search_path_renames_mappings_as_pprof_does(built, run, pprof, pattern):
    path = place(built / "app", f"store/{pattern}", run)
    env = {"PPROF_BINARY_PATH": "absent:./store/"}
    assert run.named_by(run.proto(), env=env) == (run.truth, "")
    assert main_file("-symbolize=none", "cpu.pb.gz", env=env) == str(path)
    if "{split}" not in pattern and "debug" not in pattern:  # Debian's pprof is older than those rules
        assert proto.parse(pprof("-symbolize=none", "-proto", "cpu.pb.gz", env=env).stdout).mappings[0].file == str(
            path
        )


@pytest.mark.parametrize(
    "pattern", ["app", ".build-id/{split}.debug", "home/pprof/binaries/app", "home/.debug/.build-id/{split}/elf"]
)
def test_other_places(built, run, pattern):
    place(built / "app", pattern, run)
    assert run.named_by(run.proto()) == (run.truth, "")


def test_a_file_beside_the_profile_keeps_the_recorded_name(built, run):
    probes.ship(built)
    assert main_file(run.proto()) == "/gone/app"


def test_a_named_library_stands_for_that_library(built):
    run = probes.run(built)
    Path("elsewhere").mkdir()
    shutil.copy(built / "libprobe.so", "elsewhere/renamed")
    assert run.named_by("elsewhere/renamed", run.proto())[0] == run.only("library")
    assert main_file("elsewhere/renamed", "cpu.pb.gz") == "/gone/app"


DEBUG_PLACES = ["app.dbg", ".debug/app.dbg", ".build-id/{split}.debug", "store/.build-id/{split}.debug", "app.debug"]


@pytest.mark.parametrize("pattern", DEBUG_PLACES)
def test_debug_files(built, run, pattern):
    shell(f"mkdir made; objcopy --only-keep-debug {built}/app made/app.dbg")
    shell(f"objcopy --strip-all --add-gnu-debuglink=made/app.dbg {built}/app app")
    place("made/app.dbg", pattern, run)
    assert run.named_by(run.legacy(), env={"PPROF_BINARY_PATH": "store"})[0] == run.truth


@pytest.mark.parametrize("remove,evidence", [("", "it has build id"), ("-R .note.gnu.build-id", "it has CRC")])
def test_a_debug_file_of_another_build_is_refused(built, other_build, run, remove, evidence):
    shell(f"objcopy --only-keep-debug {built}/app app.dbg")
    shell(f"objcopy --strip-all {remove} --add-gnu-debuglink=app.dbg {built}/app app")
    assert run.named_by(run.legacy())[0] == run.truth
    shell(f"objcopy --only-keep-debug {other_build}/app app.dbg")
    found, warnings = run.named_by("cpu.prof")
    assert found == {} and f"it is stripped, and app.dbg is of another build ({evidence}" in warnings


@pytest.mark.parametrize("strip", ["--strip-all", "--strip-debug"])
@pytest.mark.parametrize("size,cause", [(3000, "it is cut short"), (0, "")])
def test_a_damaged_debug_file_is_named(built, run, strip, size, cause):
    shell(f"objcopy --only-keep-debug {built}/app app.dbg; objcopy {strip} --add-gnu-debuglink=app.dbg {built}/app app")
    os.truncate("app.dbg", size)
    found, warnings = run.named_by(run.proto())
    assert warnings.count("\n") == 1 and f"app.dbg cannot be read ({cause}" in warnings
    assert bool(found) == (strip == "--strip-debug")


def test_a_binary_that_is_cut_short_is_not_called_stripped(built, run):
    Path("app").write_bytes((built / "app").read_bytes()[:5000])
    assert "of samples: the file is cut short" in run.named_by(run.proto())[1]
    trueprof("-strict", "-top", "cpu.pb.gz", status=2)


def test_a_named_binary_of_another_build_is_refused(built, other_build, run):
    found, warnings = run.named_by(other_build / "app", run.proto())
    assert found == {} and "build id mismatch" in warnings and run.ids["/gone/app"] in warnings
    assert run.named_by("-trust_binary", other_build / "app", "cpu.pb.gz")[0] == {}
    probes.ship(built)
    found, warnings = run.named_by(other_build / "app", "cpu.pb.gz", "cpu.pb.gz")
    assert found == run.truth and warnings.count(f"ignoring {other_build}/app") == 1
    trueprof("-strict", "-top", other_build / "app", "cpu.pb.gz", status=2)


def test_buildid_gives_a_profile_an_id_to_check(built, run):
    probes.ship(built)
    assert run.named_by("-buildid", run.ids["/gone/app"], run.legacy())[0] == run.truth
    found, warnings = run.named_by("-buildid=0123abcd", "cpu.prof")
    assert found == {} and "build id mismatch" in warnings


def test_each_source_has_its_own_build(built, other_build):
    runs = {"old": probes.run(built), "new": probes.run(other_build)}
    for (folder, run), files in zip(runs.items(), (built, other_build), strict=True):
        probes.ship(files, folder)
        run.legacy(f"{folder}/cpu.prof")
    result = trueprof("-proto", "old/cpu.prof", "new/cpu.prof")
    callers = [sample.stack[1].frames[0].name for sample in proto.parse(result.stdout).samples]
    assert callers == [name for run in runs.values() for name, _ in run.truth.values()] and result.err == ""


def test_one_warning_for_each_file_with_its_share(built):
    run = probes.run(built)
    profile = run.proto()
    lines = trueprof("-top", profile).err.splitlines()
    assert len(lines) == 2
    assert "/gone/app: no names for the leaves of 88.9% of samples: the file was not found" in lines[0]
    assert "/gone/libprobe.so: no names for the leaves of 11.1% of samples" in lines[1]
    assert trueprof("-top", "-symbolize=none", profile).err == ""


@pytest.mark.parametrize(
    ("as_leaf", "extent"),
    [(0, "some callers, which have no cost of their own"), (1, "the leaves of 25% of samples, nor for some callers")],
)
def test_a_warning_does_not_count_the_cost_below_an_unnamed_caller(as_leaf, extent):
    start_up = proto.Location((), 0x1100, proto.Mapping("/gone/libc.so.6", 0x1000, 0x2000))
    profile = proto.Profile([proto.Sample(["main", start_up], [3]), proto.Sample([start_up], [as_leaf])]).write()
    assert f"/gone/libc.so.6: no names for {extent}: the file was not found" in trueprof("-top", profile).err


def test_two_causes_in_one_file_draw_one_warning(built, run):
    shell(f"strip {built}/app -o app")
    mapping = next(m for m in run.mappings() if m.file == "/gone/app")
    addresses = [*list(run.truth)[:3], mapping.limit - 1]  # the last is past the segment's end
    profile = proto.Profile([proto.Sample([proto.Location((), at, mapping)], [1]) for at in addresses]).write()
    (warning,) = trueprof("-top", profile).err.splitlines()
    assert "no names for the leaves of 100% of samples: it is stripped" in warning
    (file,) = json.loads(trueprof("-explain", "-format=json", profile).out)["files"]
    assert [gap["reason"] for gap in file["unnamed"]] == ["outside", "no-symbol"]


def test_strict_and_min_named(built):
    profile = probes.run(built).proto()
    assert trueprof("-strict", "-top", profile, status=2).out == ""
    shutil.copy(built / "app", ".")
    trueprof("-strict", "-min_named=88", "-top", profile)
    assert trueprof("-min_named=89", "-top", profile, status=2).out == ""


def test_a_pie_without_a_memory_map_is_an_error_under_strict(built, run):
    profile = proto.Profile([proto.Sample([proto.Location((), at)], [1]) for at in run.truth]).write()
    assert "a PIE needs a profile with a memory map" in trueprof("-top", built / "app", profile).err
    trueprof("-strict", "-top", built / "app", profile, status=2)


def test_a_symbolized_profile_needs_no_binary_unless_forced(built, run):
    mapping = next(m for m in run.mappings() if m.file == "/gone/app")
    mapping = proto.Mapping(mapping.file, mapping.start, mapping.limit, mapping.offset, mapping.build_id, True)
    locations = [proto.Location((proto.Frame("old"),), at, mapping) for at in run.truth]
    profile = proto.Profile([proto.Sample([at], [1]) for at in locations]).write()
    old = dict.fromkeys(run.truth, ("old", 0))
    assert run.named_by("-strict", "-symbolize=force", profile) == (old, "")
    probes.ship(built)
    assert run.named_by(profile) == (old, "")
    assert run.named_by("-symbolize=force", profile) == (run.truth, "")


def test_fastlocal_reads_only_symbols(built, run):
    names = {at: (name, 0) for at, (name, _) in run.truth.items()}
    assert run.named_by("-symbolize=fastlocal", built / "app", run.proto()) == (names, "")


def test_hostile_paths_are_only_text(run):
    shell("mkfifo pipe")
    paths = ["pipe", "/dev/zero", "/", "\x1b[31m/red", "a" * 5000]
    mappings = [proto.Mapping(path, 0x1000, 0x2000, 0, "../" * n) for n, path in enumerate(paths)]
    profile = proto.Profile([proto.Sample([proto.Location((), 0x1010, m)], [1]) for m in mappings]).write()
    env = {"PPROF_BINARY_PATH": "."}
    warnings, explanation = trueprof("-top", profile, env=env).err, trueprof("-explain", profile, env=env).out
    assert warnings.count("no names") == len(paths) and "\x1b" not in warnings + explanation


# debuginfod listens on every interface, and has no option to choose one.
LOOPBACK_ONLY = """\
#include <netinet/in.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, const struct sockaddr *wanted, socklen_t size)
{
    union { struct sockaddr_in v4; struct sockaddr_in6 v6; struct sockaddr_storage any; } at;
    memcpy(&at, wanted, size);
    if (at.any.ss_family == AF_INET)
        at.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (at.any.ss_family == AF_INET6)
        memcpy(&at.v6.sin6_addr, (unsigned char[16]){[10] = 0xff, 0xff, 127, 0, 0, 1}, 16);
    return syscall(SYS_bind, socket, &at, size);
}
"""


def listening_addresses(port):
    tables = (path.read_text() for path in Path("/proc/net").glob("tcp*"))
    return {found for table in tables for found in re.findall(rf"(\w+):{port:04X} \w+:0000 0A", table)}


@pytest.fixture
def debuginfod(tmp_path):
    """Starts a server on the files of a folder, and gives the environment that uses it."""
    servers = []
    Path("loopback.c").write_text(LOOPBACK_ONLY)
    shell("gcc -shared -fPIC loopback.c -o loopback.so")
    env = os.environ | {"LD_PRELOAD": str(Path("loopback.so").resolve())}

    def start(folder, build_id):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        url = f"http://127.0.0.1:{port}"
        command = ["debuginfod", "-F", "-d", ":memory:", "-c1", "-p", str(port), folder]
        servers.append(subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        for _ in range(600):
            try:
                urllib.request.urlopen(f"{url}/buildid/{build_id}/debuginfo").close()
                assert {address[-8:] for address in listening_addresses(port)} in ({"0100007F"}, {"7F000001"})
                return {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": tmp_path / "cache"}
            except OSError:
                time.sleep(0.1)
        pytest.fail("debuginfod did not start")

    yield start
    for server in servers:
        server.kill()
        server.wait()


@pytest.mark.once
def test_debuginfod(built, debuginfod):
    run = probes.run(built)
    shell(f"mkdir served; cp {built}/app served; strip {built}/app -o stripped")
    env = debuginfod("served", run.ids["/gone/app"])
    assert run.named_by("stripped", run.legacy(), env=env)[0] == run.only("probe")
    found, warnings = run.named_by(run.proto(), env=env)
    assert found == run.only("probe") and "libprobe.so: no names" in warnings
    start = re.search(r"(\w+) T main", shell("nm served/app"))[1]
    assert trueprof("symbolize", f"--build-id={run.ids['/gone/app']}", f"0x{start}", env=env).out.startswith("main\n")
    library = json.loads(trueprof("-explain", "-format=json", "cpu.pb.gz", env=env).out)["files"][1]
    assert library["tried"][-1] == {"path": "debuginfod (debuginfo)", "outcome": "not-found", "detail": None}


def test_a_failing_debuginfod_is_not_blamed_on_the_file(run, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        env = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{deaf.getsockname()[1]}",
            "DEBUGINFOD_CACHE_PATH": tmp_path / "cache",
        }
        found, warnings = run.named_by(run.proto(), env=env)
    assert found == {} and "the file was not found" in warnings and "DEBUGINFOD_URLS failed" in warnings
