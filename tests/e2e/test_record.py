"""trueprof record, as root, as an ordinary user, and as one who is refused perf_event_open.

The subject measures its own calls, so the right values hold however busy the machine is.
"""

import contextlib
import gzip
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import pytest
from support import proto
from support.run import ROOT, TRUEPROF, built_once, run_program, trueprof, wait_until
from support.terminal import Terminal
from support.users import with_own_mounts

SOURCES = Path(__file__).parent / "recorded"
RESTRICT = ROOT / "tools/restrict.c"
LEVELS = ["root", "user", "no-perf"]
MILLISECOND = 1_000_000
at_each_level = pytest.mark.parametrize("level", LEVELS)


def programs():
    def build(folder):
        def compile_as(name, source, *flags):
            command = ["gcc", "-O2", "-g", "-D_GNU_SOURCE", "-pthread", *flags, SOURCES / source, "-o", folder / name]
            subprocess.run(command, check=True)

        compile_as("restrict", RESTRICT)
        compile_as("subject", "subject.c", "-fomit-frame-pointer", "-fno-ipa-icf")
        compile_as("framed", "subject.c", "-fno-omit-frame-pointer", "-fno-ipa-icf")
        for name in ("first_plugin", "second_plugin"):
            compile_as(name, "subject.c", "-shared", "-fPIC", "-Wl,--build-id=none", f"-DLIBRARY={name}")
        compile_as("inside", "subject.c", "-fno-ipa-icf", "-Wl,--build-id=none")
        compile_as("outside", "subject.c", "-fno-ipa-icf", "-Wl,--build-id=none", "-Din_child=false_name")

    return built_once("recorded", build, RESTRICT, SOURCES / "subject.c")


@pytest.fixture(autouse=True)
def open_folder(private_home, monkeypatch):
    """A working directory with the programs, in which any user may write."""
    with tempfile.TemporaryDirectory() as name:
        shutil.copytree(programs(), name, dirs_exist_ok=True)
        for path in [Path(name), *Path(name).iterdir()]:
            path.chmod(0o777)
        monkeypatch.chdir(name)
        yield


def with_rights(level, *command):
    return [*([] if level == "root" else ["./restrict", level]), *map(str, command)]


def recorder(level, *arguments):
    return with_rights(level, TRUEPROF, "record", "-output=out.pb.gz", *arguments)


def record(level, *arguments, **options):
    return run_program(*recorder(level, *arguments), **options)


def measured(result):
    """For each call that the subject measured: its CPU time and its wall time."""
    return {name: (int(cpu), int(wall)) for name, cpu, wall in map(str.split, result.out.splitlines())}


def cumulative(sample_type, *flags):
    report = trueprof("-top", "-format=json", "-trim=false", f"-sample_index={sample_type}", *flags, "out.pb.gz")
    return {node["name"]: node["cum"] for node in json.loads(report.out)["nodes"]}


def thread_total(sample_type, name):
    report = trueprof(
        "-top", "-format=json", "-trim=false", f"-sample_index={sample_type}", f"-tagfocus=comm=^{name}$", "out.pb.gz"
    )
    return sum(node["flat"] for node in json.loads(report.out)["nodes"])


def near(truth):
    return pytest.approx(truth, rel=0.25, abs=20 * MILLISECOND)


def stacks(sample_type):
    """Root first."""
    lines = trueprof("-folded", f"-sample_index={sample_type}", "out.pb.gz").out.splitlines()
    return [line.rsplit(" ", 1)[0] for line in lines]


def serving(command):
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.stdout.readline() == b"ready\n"
    return process


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]


@at_each_level
def test_threads_children_and_deep_stacks_get_their_cpu_time(level):
    result = record(level, "--", "sh", "-c", "./subject family; true")
    os.remove("subject")
    cpu = cumulative("cpu", "-focus=^measure$")
    assert measured(result).keys() == {"computes", "deep", "in_child"}
    for name, (truth, _) in measured(result).items():
        assert cpu[name] == near(truth), name
    assert not [stack for stack in stacks("cpu") if "spin" in stack and "[truncated]" in stack]
    assert re.search(
        r"(?m)^\S+ of wall time: \S+ on a CPU and \S+ waiting, in \d+ threads of \d+ processes\.$", result.err
    )
    assert re.search(r"On a CPU in:\n +\S+ +\S+%  count_to", result.err)


@at_each_level
def test_it_names_the_method_that_its_rights_allow(level):
    paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    if level == "no-perf":
        expected = "249 Hz with ptrace, since a seccomp filter refuses perf_event_open"
    elif paranoid < 2 or (level == "root" and os.geteuid() == 0):
        expected = "999 Hz with perf events, kernel included"
    else:
        expected = "999 Hz with perf events in user mode" if paranoid == 2 else "249 Hz with ptrace"
    assert record(level, "true").err.startswith(f"Sampled at {expected}")


def test_without_any_right_it_says_what_is_missing_and_runs_nothing():
    # The leak checker needs ptrace.
    result = record("nothing", "touch", "ran", status=2, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert "refuses perf_event_open" in result.err and "CAP_PERFMON" in result.err and "CAP_SYS_PTRACE" in result.err
    assert not Path("ran").exists() and not Path("out.pb.gz").exists()


@at_each_level
@pytest.mark.parametrize("program", ["./subject", "./framed"])
def test_waits_have_their_time_and_their_true_callers(level, program):
    truths = measured(record(level, program, "waits"))
    waiting, blocked, wall = cumulative("off_cpu"), cumulative("off_cpu", "-tagfocus=state=blocked"), cumulative("wall")
    for name in ("sleeps", "waits_for_lock"):
        cpu_truth, wall_truth = truths[name]
        assert waiting[name] == near(wall_truth - cpu_truth) and wall[name] == near(wall_truth)
    assert blocked["naps"] >= 200 * MILLISECOND
    napping = [stack for stack in stacks("off_cpu") if ";naps;" in stack]
    assert napping and all(
        re.match(r"[^;]*clone[^;]*;[^;]+;measure;sleeps;naps;|(\[libc[^;]*;){2}measure;sleeps;naps;", s)
        for s in napping
    ), napping


@at_each_level
def test_time_in_the_kernel_is_counted(level):
    truth, _ = measured(record(level, "./subject", "kernel"))["in_kernel"]
    assert thread_total("cpu", "in_kernel") == near(truth)


@at_each_level
def test_a_flood_of_switches_keeps_the_totals_and_few_events(level):
    truths = measured(record(level, "./subject", "flood"))
    for name in ("pings", "pongs"):
        assert thread_total("wall", name) == near(truths[name][1])
    assert Path("out.pb.gz").stat().st_size < 60_000  # less than a byte for each of its 80,000 switches and waits


@at_each_level
def test_libraries_that_share_addresses_and_are_overwritten_keep_their_names(level):
    truths = measured(record(level, "./subject", "libraries", "./first_plugin", "./second_plugin"))
    for name, other in [("first_plugin", "second_plugin"), ("second_plugin", "first_plugin")]:
        cpu = cumulative("cpu", f"-tagfocus=comm={name}")
        assert cpu[name] == near(truths[name][0]) and other not in cpu


def test_a_file_too_large_to_copy_gives_no_names_once_it_is_overwritten():
    os.truncate("inside", 70 << 20)
    record("root", "sh", "-c", "./inside child; dd if=outside of=inside conv=notrunc status=none")
    assert "replaced after the program had loaded it" in trueprof("-top", "out.pb.gz").err
    assert not {"in_child", "false_name"} & cumulative("cpu").keys()


def test_a_file_is_opened_through_the_process_s_own_root():
    script = "mount --bind inside outside && exec ./outside child"
    record("root", *with_own_mounts(), "sh", "-c", script)
    assert "in_child" in cumulative("cpu") and "false_name" not in cumulative("cpu")


@pytest.mark.once
def test_a_stack_that_is_too_deep_is_marked():
    result = record("root", "./subject", "too_deep")
    assert "stacks end in [truncated]: they are deeper" in result.err
    cpu = cumulative("cpu", "-focus=^count_to")
    assert cpu["[truncated]"] == cpu["descend"] and "too_deep" not in cpu


@at_each_level
def test_system_calls_are_undisturbed(level):
    record(level, "-frequency=2000", "./subject", "fragile")


@at_each_level
def test_the_command_keeps_its_streams_status_signals_and_environment(level):
    assert record(level, "sh", "-c", "cat; exit 7", status=7, stdin="kept\n").out == "kept\n"
    record(level, "sh", "-c", "kill -TERM $$", status=143)
    show = ["sh", "-c", "grep -E 'Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd; ulimit -n; env"]
    assert record(level, *show).out == run_program(*show).out


@at_each_level
def test_a_running_process_is_left_as_it_was(level):
    with serving(with_rights(level, "./subject", "serves")) as server:
        record(level, f"-pid={server.pid}", "-seconds=0.2")
        duration = proto.parse(Path("out.pb.gz").read_bytes()).duration_nanos
        assert duration >= 200 * MILLISECOND
        assert cumulative("wall", "-focus=^main$")["serves"] == near(duration)
        assert "TracerPid:\t0\n" in Path(f"/proc/{server.pid}/status").read_text()
        server.stdin.close()
        assert server.wait() == 0


def test_the_children_that_a_process_already_has_are_recorded():
    with serving(["sh", "-c", "./subject serves; true"]) as shell:
        record("root", f"-pid={shell.pid}", "-seconds=0.05")
        assert "serves" in cumulative("wall")


@at_each_level
def test_a_signal_ends_the_recording_and_reaches_the_command(level):
    with serving(recorder(level, "./subject", "serves")) as process:
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert cumulative("wall")


@at_each_level
def test_after_the_time_limit_the_command_goes_on(level):
    with serving(recorder(level, "-seconds=0.05", "./subject", "serves")) as process:
        wait_until(Path("out.pb.gz").exists)
        assert process.poll() is None
        process.stdin.close()
        assert process.wait() == 0


@at_each_level
def test_the_command_outlives_a_recorder_that_is_killed(level):
    with serving(recorder(level, "sh", "-c", "./subject serves && echo ended")) as process:
        process.kill()
        process.wait()
        process.stdin.close()
        assert process.stdout.read() == b"ended\n"
    assert not [path for path in Path().iterdir() if "pb.gz" in path.name or "trueprof" in path.name]


def test_a_traced_command_can_be_stopped_and_continued():
    script = "echo ready; echo $$; kill -STOP $$; touch continued"
    with serving(recorder("no-perf", "sh", "-c", script)) as process:
        pid = int(process.stdout.readline())
        wait_until(lambda: state_of(pid) in "tT")
        run_program("sleep", "0.1")
        assert not Path("continued").exists()
        handle = os.pidfd_open(pid)
        with contextlib.suppress(ProcessLookupError):  # the stop that was seen may have been a sample's
            wait_until(lambda: process.poll() is not None or signal.pidfd_send_signal(handle, signal.SIGCONT))
        os.close(handle)
        assert process.wait() == 0 and Path("continued").exists()


@pytest.mark.once
@at_each_level
def test_thousands_of_threads_and_many_short_processes(level):
    result = record(level, "sh", "-c", "./subject threads && for i in $(seq 100); do /bin/true; done")
    assert int(re.search(r"in (\d+) threads", result.err)[1]) >= 2100


def test_the_file_is_a_profile_for_pprof_without_private_data(pprof):
    run_program(TRUEPROF, "record", "./subject", "child", "secret-argument", env={"SECRET": "secret-value"})
    assert "Saved profile002.pb.gz" in trueprof("record", "true").err
    assert "in_child" in pprof("-top", "./profile001.pb.gz").out
    raw = trueprof("-raw", "profile001.pb.gz").out
    assert "samples/count cpu/nanoseconds[dflt] off_cpu/nanoseconds wall/nanoseconds" in raw
    assert all(label in raw for label in ("comm:[in_child]", "pid:[", "tid:[", "state:[blocked]"))
    assert b"secret" not in gzip.decompress(Path("profile001.pb.gz").read_bytes())


def test_a_debug_file_names_the_recording_later():
    run_program("strip", "-o", "bare", "subject")
    said = " ".join(record("root", "./bare", "child").err.split())
    assert re.search(r"of the cost is in code without names, as in \S+/bare: it is stripped", said)
    os.remove("bare")
    assert "in_child" not in cumulative("cpu")
    os.mkdir("debug")
    run_program("objcopy", "--only-keep-debug", "subject", "debug/bare.debug")
    assert "in_child" in trueprof("-top", "out.pb.gz", env={"PPROF_BINARY_PATH": "debug"}).out


def test_ctrl_c_at_a_terminal_reaches_the_command_once_and_saves():
    script = "trap 'echo interrupted' INT; echo ready; ./subject serves; exit 3"
    with Terminal("record", "-output=out.pb.gz", "sh", "-c", script) as terminal:
        terminal.expect(r"ready\s+ready")
        terminal.type("\x03")
        assert terminal.process.wait(60) == 3
        shown = terminal.unread
        with contextlib.suppress(OSError):  # the terminal closes
            while more := os.read(terminal.master, 4096):
                shown += more
    assert shown.count(b"interrupted") == 1 and b"Saved out.pb.gz" in shown


def test_http_opens_the_recording():
    command = recorder("root", "-http=127.0.0.1:0", "-no_browser", "sh", "-c", "./subject child; exit 5")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"http://127[\d.:]+", line)))
            with urllib.request.urlopen(f"{address}/ui/download") as reply:
                assert b"in_child" in gzip.decompress(reply.read())
        finally:
            process.terminate()
        assert process.wait() == 5


def test_a_range_of_time_can_be_selected():
    record("root", "sh", "-c", "sleep 0.2; ./subject child")
    assert "in_child" in cumulative("cpu") and "in_child" not in cumulative("wall", "-time=0-0.15")


@pytest.mark.once
def test_a_hash_function_that_keeps_its_stack_pointer_below_the_stack_has_its_callers():
    record("root", "/usr/bin/python3", "-Sc", "import hashlib; hashlib.sha512(bytes(30_000_000))")
    hashing = [stack for stack in stacks("cpu") if "libcrypto" in stack or "SHA512" in stack]
    assert any("SHA512_Update" in stack and stack.startswith("_start;") for stack in hashing), hashing


GO_PROGRAM = """package main
import ("runtime"; "time")
var kept [][]*int
//go:noinline
func collects() { for end := time.Now().Add(200 * time.Millisecond); time.Now().Before(end); { runtime.GC() } }
func main() { for i := 0; i < 1000; i++ { kept = append(kept, make([]*int, 2000)) }; collects() }
"""


@pytest.mark.once
@at_each_level
def test_a_stripped_go_program_has_whole_stacks_across_its_switches(level):
    def build(folder):
        (folder / "main.go").write_text(GO_PROGRAM)
        env = {"PATH": "/usr/bin:/bin", "CGO_ENABLED": "0", "GOCACHE": str(ROOT / "build/test-cache/go")}
        subprocess.run(["go", "build", "-ldflags=-s -w", "-o", "gc", "main.go"], cwd=folder, env=env, check=True)

    shutil.copy(built_once("recorded-go", build, GO_PROGRAM) / "gc", "gc")
    record(level, "./gc")
    marking = [stack for stack in stacks("wall") if "runtime.gcDrain;" in stack and "sigtramp" not in stack]
    assert marking and all(re.match(r"runtime.goexit;.*runtime.systemstack;", stack) for stack in marking), marking


@pytest.mark.once
def test_node_names_its_code_only_when_asked():
    script = "function hot() { for (const end = Date.now() + 300; Date.now() < end;); } hot(); console.log(process.pid)"
    said = record("root", "node", "-e", script).err
    assert "record with -jit_names, which sets NODE_OPTIONS=" in said and "without names" not in said
    result = record("root", "-jit_names", "node", "-e", script)
    os.remove(f"/tmp/perf-{int(result.out)}.map")
    assert "-jit_names" not in result.err and any("hot" in name for name in cumulative("cpu"))


@pytest.mark.once
def test_the_map_of_an_earlier_process_with_the_same_id_is_not_used():
    stale = "echo $$; echo 0 ffffffffffff stale > /tmp/perf-$$.map; touch -d -1hour /tmp/perf-$$.map"
    result = record(
        "root", "sh", "-c", stale + "; exec node -e 'for (const end = Date.now() + 100; Date.now() < end;);'"
    )
    os.remove(f"/tmp/perf-{int(result.out)}.map")
    assert f"[perf-{int(result.out)}.map]" in cumulative("cpu") and "stale" not in cumulative("cpu")


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ("record", 2, "nothing to record"),
        ("record -pid=1 true", 2, "either a command or -pid"),
        ("record -pid=x", 2, 'invalid value "x" for pid'),
        ("record -pid=2147483647", 2, "there is no process 2147483647"),
        ("record -frequency=0 true", 2, "from 1 to 10000"),
        ("record -seconds=-1 true", 2, "a number of seconds"),
        ("record -F 99 true", 2, "did you mean -frequency?"),
        ("record -output=missing/out touch ran", 2, "cannot write missing/out"),
        ("record -output=subject touch ran", 2, "subject"),
        ("record subject", 127, "put ./ before a program in this folder"),
        ("record /dev/null", 126, "cannot run /dev/null"),
        ("record -help", 0, "-pid=PID"),
        ("./subject", 2, "trueprof record -- ./subject"),
        ("./subject --its-flag", 2, "trueprof record -- ./subject"),
        ("-- sleep 1", 2, "trueprof record -- sleep 1"),
        ("-pid=1", 2, "trueprof record -pid=1"),
        ("-seconds=1 record -- true", 2, "trueprof record"),
    ],
)
def test_mistakes_are_explained(arguments, status, message):
    assert message in trueprof(*arguments.split(), status=status).err
    assert not list(Path().glob("profile*")) and not Path("ran").exists()
