"""A full disk, a closed pipe, a signal and a file that shrinks: each ends cleanly and leaves nothing behind."""

import os
import resource
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import specimens
from support.http import serving
from support.proto import Profile, Sample, message
from support.run import TRUEPROF, built_once, run_program, trueprof, wait_until
from support.symbolizer import code_addresses, steps_program

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
REPORTS = [report.replace(" -output=/dev/stdout", "") for report in specimens.REPORTS]


@pytest.fixture(autouse=True)
def out(tmp_path, monkeypatch):
    """The folder for every file that trueprof may write."""
    for source in ("app.c", "cart.cc"):
        Path(source).write_text("int main;\n" * 20)
    Path("out").mkdir()
    Path("bin").mkdir()
    for name in ("TMPDIR", "PPROF_TMPDIR", "HOME"):
        monkeypatch.setenv(name, str(tmp_path / "out"))
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    return tmp_path / "out"


@pytest.fixture
def profile():
    return specimens.labelled_profile().write()


def file_faults(**env):
    """An environment whose file system lacks unnamed files."""
    source = Path(__file__).parent / "faults/file_faults.c"

    def build(folder):
        run_program("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", folder / "faults.so")

    library = built_once("file-faults", build, source) / "faults.so"
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0", **env}


def stand_in(name, script="echo $$ >started; mv started pid; exec sleep 600"):
    Path("bin", name).write_text(f"#!/bin/sh\n{script}\n")
    Path("bin", name).chmod(0o755)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@contextmanager
def running(*args, disk_room=None, ignoring=None, env=None, **streams):
    """A stand-in that still runs at the end is killed."""

    def prepare():
        for number in SIGNALS:
            signal.signal(number, signal.SIG_IGN if number == ignoring else signal.SIG_DFL)
        if disk_room is not None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (disk_room, disk_room))

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
    with subprocess.Popen([TRUEPROF, *args], preexec_fn=prepare, env=os.environ | (env or {}), **streams) as process:
        try:
            yield process
        finally:
            process.kill()
            if Path("pid").exists() and is_running(pid := int(Path("pid").read_text())):
                os.kill(pid, signal.SIGKILL)


def finished(*args, commands=b"", **options):
    with running(*args, **options) as process:
        said = process.communicate(commands, timeout=120)[1].decode()
        return process.returncode, said


def test_a_full_disk_fails_every_report(profile, out):
    (out / "report").write_text("old")
    for report in REPORTS:
        status, said = finished(*report.split(), "-output=out/report", profile, disk_room=5)
        assert status == 2 and "out/report: cannot write" in said, report
        assert os.listdir(out) == ["report"] and (out / "report").read_text() == "old", report
        status, said = finished(*report.split(), "-output=/dev/full", profile)
        assert status == 2 and "No space left" in said, report


def test_a_full_disk_fails_a_picture_from_dot(profile):
    stand_in("dot", "echo picture")
    status, said = finished("-png", "-output=/dev/full", profile)
    assert status == 2 and "No space left" in said


@pytest.mark.parametrize("viewer", ["-kcachegrind", "-weblist=.", "-web"])
def test_a_viewer_is_not_given_half_a_file(profile, out, viewer):
    for name in ("kcachegrind", "browser"):
        stand_in(name, "touch shown")
    stand_in("dot", "echo '<svg></svg>'")
    status, said = finished(viewer, profile, disk_room=5, env={"BROWSER": "browser"})
    assert status == 2 and "cannot write" in said
    assert os.listdir(out) == [] and not Path("shown").exists()


def test_the_shell_goes_on_after_a_full_disk(profile, out):
    status, said = finished(profile, commands=b"top >out/top\nproto\ncallgrind\n", disk_room=5)
    assert status == 0 and said.count("cannot write") == 3
    assert os.listdir(out) == [] and list(Path().glob("profile0*")) == []


def test_a_fetched_profile_that_cannot_be_saved_is_still_shown(out):
    with serving(lambda *_: specimens.labelled_profile().encode()) as (address, _):
        status, said = finished("-top", "-symbolize=none", f"http://{address}/heap", disk_room=5)
    assert status == 0 and "Could not save profile" in said and "Saved" not in said
    assert [path for path in out.rglob("*") if not path.is_dir()] == []


def test_symbolize_fails_on_a_full_disk():
    with open("/dev/full", "w") as full:
        status, said = finished("symbolize", f"--obj={steps_program()}", "0x1000", stdout=full)
    assert status == 1 and "No space left" in said


@contextmanager
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        yield pipe


def test_a_closed_pipe_ends_every_report_in_silence(profile):
    commands = [[*report.split(), profile] for report in REPORTS if "weblist" not in report]
    for command in [*commands, ["symbolize", f"--obj={steps_program()}", "0x1000"], ["-version"]]:
        contents = trueprof(*command).err if command[0] == "-bundle" else ""  # it lists them before it writes
        with closed_pipe() as pipe:
            assert finished(*command, stdout=pipe) == (-signal.SIGPIPE, contents), command


@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.parametrize("has_unnamed_files", [True, False])
def test_a_signal_ends_dot_and_leaves_no_file(profile, out, number, has_unnamed_files):
    stand_in("dot")
    with running("-svg", "-output=out/graph", profile, env=None if has_unnamed_files else file_faults()) as p:
        wait_until(Path("pid").exists)
        assert len(os.listdir(out)) == (0 if has_unnamed_files else 1)
        p.send_signal(number)
        assert p.wait(60) == -number and os.listdir(out) == []
        wait_until(lambda: not is_running(int(Path("pid").read_text())))


@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.parametrize("in_shell", [False, True])
def test_a_signal_removes_a_viewers_file(profile, out, number, in_shell):
    stand_in("kcachegrind")
    with running(*["-kcachegrind"] * (not in_shell), profile, bufsize=0) as process:
        process.stdin.write(b"kcachegrind\n")
        wait_until(Path("pid").exists)
        assert os.listdir(out) == ["pprof001.grind"]
        process.send_signal(number)
        assert process.wait(60) == -number and os.listdir(out) == []


def test_a_closed_pipe_removes_a_viewers_file(profile, out):
    stand_in("kcachegrind")
    with running(profile, bufsize=0) as shell:
        shell.stdin.write(b"kcachegrind\n")
        wait_until(Path("pid").exists)
        shell.stdout.close()
        shell.stdin.write(b"top\n")
        assert shell.wait(60) == -signal.SIGPIPE and os.listdir(out) == []


def test_a_signal_that_the_caller_ignores_stays_ignored(profile):
    with running(profile, ignoring=signal.SIGHUP) as shell:
        assert shell.stdout.read(8) == b"(pprof) "
        shell.send_signal(signal.SIGHUP)
        assert b"hash" in shell.communicate(b"top\n", timeout=60)[0] and shell.returncode == 0


@pytest.mark.parametrize("number", SIGNALS)
def test_a_signal_ends_a_fetch(out, number):
    def interrupt(*_):
        process.send_signal(number)
        process.wait(60)
        return b""

    with serving(interrupt) as (address, _), running("-top", "-output=out/top", "@-", bufsize=0) as process:
        process.stdin.write(f"http://{address}/heap".encode())
        process.stdin.close()
        assert process.wait(60) == -number and os.listdir(out) == []


def test_a_binary_that_is_truncated_while_mapped(out):
    stand_in("kcachegrind")
    profile = specimens.profile_of_program(shutil.copy(steps_program(), "steps"))
    with running(profile, bufsize=0, env=file_faults()) as shell:
        shell.stdin.write(b"kcachegrind\n")
        wait_until(Path("pid").exists)
        os.rename("steps", "moved")
        os.truncate("moved", 0)
        shell.stdin.write(b"disasm work >out/listing\n")
        assert shell.wait(60) == 2 and os.listdir(out) == []
        os.kill(int(Path("pid").read_text()), signal.SIGKILL)  # it shares standard error
        assert b"truncated" in shell.stderr.read()


def test_a_binary_that_is_truncated_under_symbolize():
    request = f"{code_addresses(shutil.copy(steps_program(), 'steps'))[0]:#x}\n".encode()
    with running("symbolize", "--obj=steps", bufsize=0) as process:
        process.stdin.write(request)
        assert process.stdout.readline()
        os.rename("steps", "moved")
        os.truncate("moved", 0)
        assert b"truncated" in process.communicate(request, timeout=60)[1] and process.returncode == 2


@pytest.mark.parametrize("in_place", [True, False])
def test_a_binary_that_is_rewritten_under_symbolize_gives_none_of_its_new_names(in_place):
    request = f"{code_addresses(shutil.copy2(steps_program(), 'steps'))[0]:#x}\n".encode()
    with running("symbolize", "--obj=steps", bufsize=0) as process:
        process.stdin.write(request)
        answer = b"".join(iter(process.stdout.readline, b"\n"))
        name = answer.splitlines()[0]
        rebuilt = Path("steps").read_bytes().replace(name + b"\0", name.upper() + b"\0")
        if not in_place:
            os.remove("steps")
        Path("steps").write_bytes(rebuilt)
        out, err = process.communicate(request, timeout=60)
    assert (out, process.returncode) == ((b"", 1) if in_place else (answer + b"\n", 0))
    assert (b"steps: the file was overwritten" in err) == in_place


def test_the_shell_lists_no_code_of_a_binary_that_was_rewritten():
    profile = specimens.profile_of_program(shutil.copy2(steps_program(), "steps"))
    with running(profile, bufsize=0) as shell:
        shell.stdin.write(b"top >loaded\n")
        wait_until(Path("loaded").exists)
        Path("steps").write_bytes(Path("steps").read_bytes())
        out, err = shell.communicate(b"disasm work\ntop\n", timeout=60)
    assert b"overwritten" in err and b"ROUTINE" not in out and b"flat%" in out


@pytest.mark.parametrize("victim", ["large", "steps"])
def test_a_file_that_is_truncated_while_it_is_loaded(out, victim):
    Path("large").write_bytes(Profile([Sample(["main"], [1])]).encode() + message((2, message((2, 1)))) * 100_000)
    profile = specimens.profile_of_program(shutil.copy(steps_program(), "steps"))
    status, said = finished(
        "-top",
        "-threads=4",
        "-output=out/top",
        "large" if victim == "large" else profile,
        env=file_faults(SHRINKING_FILE=victim),
    )
    assert status == 2 and "was truncated" in said and os.listdir(out) == []
