"""Real recordings. They are skipped only where the kernel forbids perf."""

import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from support import proto
from support.run import built_once, run_program, trueprof

LIBRARY = """
#include <time.h>
volatile unsigned sink;
void spin(void) { for (int i = 0; i < 2000; i++) sink += i; }
void burn(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 50; clock() < end;)
        for (int i = 0; i < 50; i++) spin();
}
"""
PROGRAM = """
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
void burn(void);
int compare(const void *a, const void *b) { burn(); return 0; }
void on_signal(int number) { burn(); }
void *worker(void *unused) { prctl(PR_SET_NAME, "a worker"); burn(); return 0; }
void child(void) { burn(); _exit(0); }
void realigned(int size) { _Alignas(64) volatile char fixed[64], sized[size]; fixed[0] = sized[0] = 0; burn(); }
int main(int count, char **arguments) {
    qsort((int[]){1, 2}, 2, sizeof(int), compare);
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    realigned(count);
    pthread_t thread;
    pthread_create(&thread, 0, worker, 0);
    pthread_join(thread, 0);
    if (fork() == 0) child();
    wait(0);
}
"""
OWN = {"spin", "burn", "compare", "on_signal", "worker", "child", "realigned", "main", "_start"}
FRAME_POINTERS = "-O0 -fno-omit-frame-pointer"
DWARF = "--call-graph=dwarf,16384"


def program(flags=""):
    def build(folder):
        (folder / "burn.c").write_text(LIBRARY)
        (folder / "app.c").write_text(PROGRAM)
        gcc = ["gcc", "-O1", "-g", "-fno-inline", *flags.split()]
        subprocess.run([*gcc, "-shared", "-fPIC", "burn.c", "-o", "libburn.so"], cwd=folder, check=True)
        link = ["-L.", "-lburn", "-pthread", "-Wl,-rpath,$ORIGIN"]
        subprocess.run([*gcc, "app.c", *link, "-o", "app"], cwd=folder, check=True)

    return built_once("perf-app", build, flags, LIBRARY, PROGRAM) / "app"


def record(binary, *options, events="cpu-clock:u", output="perf.data"):
    options += ("--user-callchains",)  # newer kernels refuse an ordinary user the others, even for `:u`
    command = ["record", "-N", "--no-bpf-event", "-F", "1999", "-e", events, "-o", output, *options, binary]
    result = run_program("perf", *command, status=None)
    if result.status and re.search("perf_event_paranoid|[Pp]ermission|not permitted|not implemented", result.err):
        pytest.skip("the kernel forbids perf")
    assert result.status == 0, result.err
    if output == "-":
        Path("perf.data").write_bytes(result.stdout)


def load(path="perf.data"):
    return proto.parse(trueprof("-proto", path).stdout)


def own_stacks(profile, column=0):
    """Sums a column by thread name and by the frames of our program."""
    totals = Counter()
    for sample in profile.samples:
        own = [at for at in reversed(sample.stack) if at.frames and Path(at.mapping.file).name in ("app", "libburn.so")]
        names = [at.frames[-1].name for at in own if at.frames[-1].name in OWN]
        totals[dict(label[:2] for label in sample.labels)["comm"], ";".join(names)] += sample.values[column]
    return +totals


def script(*options):
    Path("script.txt").write_bytes(run_program("perf", "script", "-i", "perf.data", "--no-inline", *options).stdout)
    return load("script.txt")


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-fuse-ld=lld",
        "-Wl,--no-eh-frame-hdr",
        "-fno-asynchronous-unwind-tables -fno-unwind-tables",
    ],
)
def test_stack_copies_unwind_to_the_root(flags):
    record(program(flags), DWARF)
    profile = load()
    assert Path(profile.mappings[0].file).name == "app"
    assert {key for key in own_stacks(profile) if key[1].endswith("spin")} == {
        ("app", "_start;main;compare;burn;spin"),
        ("app", "_start;main;on_signal;burn;spin"),
        ("app", "_start;main;realigned;burn;spin"),
        ("app", "_start;main;child;burn;spin"),
        ("a worker", "worker;burn;spin"),
    }


@pytest.mark.parametrize(
    ("options", "more"),
    [
        ([], {}),
        (["-g"], {}),
        (["-g", "-z", "-m", "4"], {}),
        (["-g"], {"output": "-"}),
        (["-g", "--buildid-mmap", "-d", "--sample-cpu", "-W", "--switch-events"], {}),
        (["-g"], {"events": "cpu-clock:u,page-faults:u"}),
        (["-g", "--no-inherit"], {"events": "{cpu-clock,page-faults}:uS"}),
    ],
)
def test_the_file_gives_what_perf_script_prints(options, more):
    record(program(FRAME_POINTERS), *options, **more)
    ours, theirs = load(), script("-F", "comm,tid,time,period,event,ip,sym,dso")
    assert sorted(ours.types) == sorted(theirs.types)
    for column, kind in enumerate(ours.types):
        assert own_stacks(ours, column) == own_stacks(theirs, theirs.types.index(kind))
    assert any(stack.endswith("spin") for _, stack in own_stacks(ours))
