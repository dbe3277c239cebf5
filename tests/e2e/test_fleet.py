"""trueprof-fleet on this machine alone, and on real Dask clusters on loopback."""

import contextlib
import functools
import http.server
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
from support.proto import Profile, Sample
from support.run import ROOT, TRUEPROF, run_program, trueprof
from support.users import STRANGER, as_user
from test_perf_unwind import link, record
from test_process_states import FIXED, dump, total

pytestmark = pytest.mark.once
FLEET = ROOT / "fleet/trueprof_fleet.py"

# Stands in for trueprof. Its sixth run tells which worker started it, and waits until that worker is gone.
STALLING_TRUEPROF = """#!/bin/sh
echo >> "{folder}/runs"
if [ "$(wc -l < "{folder}/runs")" -ge 6 ] && mkdir "{folder}/stalled" 2> /dev/null; then
    echo $PPID > "{folder}/stalled/pid" && mv "{folder}/stalled/pid" "{folder}/worker"
    while kill -0 $PPID 2> /dev/null; do sleep 0.1; done
    exit 1
fi
exec "{trueprof}" "$@"
"""


def write_profiles(folder, count):
    draws = random.Random(count)
    Path(folder).mkdir()
    for number in range(count):
        stacks = [[f"leaf{draws.randrange(30)}", f"caller{draws.randrange(4)}", "main"] for _ in range(20)]
        samples = [Sample(stack, [draws.randrange(1, 1000)]) for stack in stacks]
        Profile(samples, duration_nanos=10**9).write(f"{folder}/{number:03}.pb.gz")


def flat_merge(*arguments):
    return trueprof("-raw", "-", stdin=trueprof("-proto", *arguments).stdout).out


def fleet(*arguments, **options):
    return run_program(sys.executable, FLEET, "--trueprof", TRUEPROF, *arguments, timeout=300, **options)


def wait_for(condition):
    deadline = time.monotonic() + 200
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


@contextlib.contextmanager
def started(*command, **options):
    with subprocess.Popen([sys.executable, *map(str, command)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def cluster(folder, worker_count):
    """Gives the scheduler's address and the workers by process id."""
    on_loopback = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    description = folder / "scheduler.json"
    with contextlib.ExitStack() as stack:

        def start(program, *arguments):
            command = ["-m", f"distributed.cli.{program}", *on_loopback, *arguments]
            return stack.enter_context(started(*command, cwd=folder, stderr=subprocess.DEVNULL))

        start("dask_scheduler", "--port=0", f"--scheduler-file={description}")
        wait_for(lambda: description.exists() and description.read_text().endswith("}"))
        address = json.loads(description.read_text())["address"]
        flags = ["--no-nanny", "--nthreads=1", f"--local-directory={folder}"]
        workers = [start("dask_worker", address, *flags) for _ in range(worker_count)]
        yield address, {worker.pid: worker for worker in workers}


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("cluster"), 1) as (address, _):
        yield f"--scheduler={address}"


def test_losing_a_worker_changes_no_sample(tmp_path):
    write_profiles("in", 40)
    program = tmp_path / "stalling"
    program.write_text(STALLING_TRUEPROF.format(folder=tmp_path, trueprof=TRUEPROF))
    program.chmod(0o755)
    with cluster(tmp_path, 2) as (address, workers):
        command = [FLEET, "--scheduler", address, "--trueprof", program, "--batch=3", "--fan-in=3", "in"]
        with started(*command, stderr=subprocess.PIPE, text=True) as run:
            wait_for(lambda: (tmp_path / "worker").exists() or run.poll() is not None)
            victim = workers[int((tmp_path / "worker").read_text())]
            assert run.poll() is None
            victim.kill()
            victim.wait()
            messages = run.communicate(timeout=200)[1]
    assert run.returncode == 0, messages
    assert "Read 40 of 40 inputs\nMerged 40 of 40 inputs; 0 failed" in messages
    assert trueprof("-raw", "merged.pb.gz").out == flat_merge("in")


def test_a_local_merge_opens_no_socket_that_another_user_could_reach():
    write_profiles("in", 6)
    # Each step waits until the test has looked, so the sockets are seen while the merge is under way.
    program = Path("trueprof").resolve()
    wait = "touch began; while [ ! -e seen ]; do sleep 0.05; done"
    program.write_text(f'#!/bin/sh\n[ -z "$PPROF_TMPDIR" ] || {{ {wait}; }}\nexec "{TRUEPROF}" "$@"\n')
    program.chmod(0o755)
    Path("tmp").mkdir()
    Path("tmp").chmod(0o755)
    env = os.environ | {"TMPDIR": os.path.abspath("tmp")}
    with started(FLEET, "--trueprof", program, "--workers=2", "--batch=2", "in", env=env) as run:
        try:
            wait_for(lambda: Path("began").exists() or run.poll() is not None)
            sockets = psutil.Process(run.pid).connections("all")
            for child in psutil.Process(run.pid).children(recursive=True):
                with contextlib.suppress(psutil.NoSuchProcess):
                    sockets += child.connections("all")
            scratch = os.listdir("tmp")
            # The stranger starts inside the temporary folder, so only the merge's own modes keep them out.
            look = run_program(*as_user(STRANGER), "find", ".", "-readable", "-o", "-writable", cwd="tmp", status=None)
        finally:
            Path("seen").touch()
        assert run.wait(timeout=200) == 0
    assert [each for each in sockets if each.laddr] == [] and scratch and look.out.split() == ["."]
    assert trueprof("-raw", "merged.pb.gz").out == flat_merge("in")


def test_the_output_is_no_input_and_replaces_only_an_earlier_result():
    write_profiles("in", 2)
    expected = flat_merge("in")
    Path("in/latest").symlink_to("001.pb.gz")
    Path("in/merged.pb.gz").write_bytes(trueprof("-proto", "in").stdout)
    assert "Merged 2 of 2 inputs" in fleet("-o", "in/merged.pb.gz", "in").err
    assert trueprof("-raw", "in/merged.pb.gz").out == expected
    Path("list").write_text("in\n")
    assert "will not replace list" in fleet("-o", "list", "@list", status=2).err
    Path("junk").write_text("not a profile\n")
    assert "will not replace junk" in fleet("-o", "junk", "in", "junk", status=2).err
    assert (Path("list").read_text(), Path("junk").read_text()) == ("in\n", "not a profile\n")


def test_lists_urls_and_bad_inputs(scheduler):
    write_profiles("in", 5)
    Path("junk").write_text("not a profile\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="in")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        # Batches of two: all bad, partly bad, good, and a bad one alone.
        names = ["junk", "gone", f"{url}/000.pb.gz", f"{url}/none", "", "in", "in/001.pb.gz", "gone too"]
        Path("list").write_bytes("\r\n".join(names).encode("utf-8-sig"))
        result = fleet(scheduler, "--batch=2", "--tag-source", "-o", "out.pb.gz", "@list")
        expected = trueprof("-tags", "-tag_source", "-symbolize=none", "@list").out
        server.shutdown()
    assert "Merged 7 of 11 inputs; 4 failed" in result.err
    assert all(f"\n{name}: " in result.err for name in ("junk", "gone", f"{url}/none", "gone too"))
    assert trueprof("-tags", "out.pb.gz").out == expected


def test_inputs_are_those_of_a_flat_merge(scheduler):
    write_profiles("in", 2)
    Path("in/broken").symlink_to("gone")
    Path("empty").mkdir()
    result = fleet(scheduler, "--batch=2", "@-", stdin="# hosts\rin\rempty\r")
    assert "Merged 2 of 4 inputs; 2 failed" in result.err and "in/broken: " in result.err and "empty: " in result.err
    assert trueprof("-raw", "merged.pb.gz").out == flat_merge("in")


def test_a_folder_that_only_workers_see_is_counted_by_its_files(scheduler):
    write_profiles("in", 3)
    Path("in/junk").write_text("not a profile\n")
    # The run starts in a folder without "in". Only a worker's steps are given PPROF_TMPDIR, and they move up.
    program = Path("trueprof").resolve()
    program.write_text(f'#!/bin/sh\n[ -z "$PPROF_TMPDIR" ] || cd ..\nexec "{TRUEPROF}" "$@"\n')
    program.chmod(0o755)
    assert "Merged 3 of 4 inputs; 1 failed" in fleet(scheduler, "--trueprof", program, "in", cwd="home").err
    assert trueprof("-raw", "home/merged.pb.gz").out == flat_merge("in")


def test_workers_unwind_with_the_named_binary(scheduler):
    binary, addresses = link("x86_64")
    recording = record("x86_64", shutil.copy(binary, Path("app").resolve()), addresses)
    Path("app").unlink()
    fleet(scheduler, "--batch=1", binary, recording, recording)
    expected = trueprof("-folded", binary, recording, recording).out
    assert trueprof("-folded", "merged.pb.gz").out == expected != trueprof("-folded", recording, recording).out


def test_termination_leaves_nothing_behind():
    write_profiles("in", 2)
    Path("tmp").mkdir()
    command = [FLEET, "--trueprof", TRUEPROF, "--workers=1", "--batch=1", *["in"] * 200]
    with started(*command, env=os.environ | {"TMPDIR": os.path.abspath("tmp")}, stderr=subprocess.PIPE) as run:
        assert run.stderr.readline().startswith(b"Read ")
        run.terminate()
        assert run.wait(timeout=200) == 128 + signal.SIGTERM
    assert not os.listdir("tmp") and not Path("merged.pb.gz").exists()


def test_failures_leave_no_output(scheduler):
    write_profiles("in", 2)
    Profile([Sample(["f"], [1])], types=[("goroutine", "count")]).write("other.pb.gz")
    assert "trueprof-fleet: gone: " in fleet(scheduler, "--strict", "in", "gone", status=2).err
    said = fleet(scheduler, "--batch=2", "in", "other.pb.gz", status=2).err
    assert "different kinds" in said and "the batch that starts with other.pb.gz measures goroutine" in said
    assert "-max_stack_depth raises it" in fleet(scheduler, "--flag=-max_stack_depth=2", "in", status=2).err
    assert "not an ELF" in fleet(scheduler, "--binary=other.pb.gz", "in", status=2).err
    assert not Path("merged.pb.gz").exists()


def test_the_last_step_finds_the_binary_beside_the_profiles(scheduler):
    Path("in").mkdir()
    source = ROOT / "bench/gate_programs/pipeline.c"
    subprocess.run(["gcc", "-O1", "-g", "-o", "app", source, "-Wl,--no-as-needed", "-lprofiler"], check=True)
    profiles = [f"in/{number}.prof" for number in range(3)]
    for profile in profiles:
        run_program("./app", 100, env={"CPUPROFILE": profile, "CPUPROFILE_FREQUENCY": 1000})
    Path("app").rename("in/app")
    fleet(scheduler, "--batch=1", "--fan-in=2", "--strict", "in")
    merged = trueprof("-folded", "-lines", "-symbolize=none", "merged.pb.gz").out
    assert "stage_sort" in merged
    assert merged == trueprof("-folded", "-lines", *profiles).out


@pytest.mark.parametrize("batch", [2, 3])
def test_dumps_of_one_process_in_several_batches_do_not_add_up(batch):
    names = [dump(f"{process}.{n:04}.heap", n, FIXED) for n in range(1, 4) for process in ("east", "west")]
    run_program(sys.executable, FLEET, "--trueprof", TRUEPROF, f"--batch={batch}", "--symbolize=none", *names)
    assert total("merged.pb.gz") == total(*names) == 6


def test_dumps_of_different_processes_stay_in_their_batches():
    names = [dump(f"{process}.0001.heap", 1, FIXED) for process in ("east", "west")]
    result = run_program(sys.executable, FLEET, "--trueprof", TRUEPROF, "--batch=1", "--symbolize=none", *names)
    assert "process" not in result.err
    assert total("merged.pb.gz") == 2
