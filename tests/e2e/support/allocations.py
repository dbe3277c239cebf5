"""Fails each allocation of a run in turn. The outcome must be an error that says so, or the unchanged result."""

import os
import re
import subprocess
from bisect import bisect
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from subprocess import DEVNULL, PIPE

from support.legacy import save
from support.listings import Loaded, compile_kernels, objdump, symbols
from support.run import TRUEPROF, built_once, run_program

INJECTOR = Path(__file__).parents[1] / "faults/fail_allocations.c"
PID_WIDTH = 10


@dataclass
class Run:
    status: int
    blocks_left: int
    callers: list
    out: bytes
    err: str

    @classmethod
    def parse(cls, line):
        status, blocks, callers, out, err = line.split("\t")
        status, callers = os.waitstatus_to_exitcode(int(status)), [int(at, 16) for at in callers.split()]
        return cls(status, int(blocks), callers, bytes.fromhex(out), bytes.fromhex(err).decode(errors="replace"))

    def fault(self, clean, goes_on=False, error_status=2):
        said_so = "out of memory" in self.err or "Cannot allocate memory" in self.err
        if self.status not in (clean.status, error_status):
            return f"status {self.status}"
        if self.status == error_status and not said_so and self.err != clean.err:
            return "another cause is blamed"
        if self.status != error_status and self.out != clean.out and not (goes_on and said_so):
            return "another result"
        # RE2 is not written for exceptions, and loses the parts of a pattern that it was building.
        leaked = self.blocks_left > clean.blocks_left
        return "a leak" if leaked and not any("re2::" in name for name in self.functions()) else None

    def functions(self):
        starts, names = functions_of_trueprof()
        return [names[bisect(starts, at) - 1] for at in self.callers if starts[0] <= at < starts[-1]]


@cache
def functions_of_trueprof():
    rows = re.findall(r"(?m)^(\w+) [tTwW] ([^(\n]*)", run_program("nm", "-nC", TRUEPROF).out)
    return [int(start, 16) for start, _ in rows], [name for _, name in rows]


def runs_of(program, *args, stdin="", env=None, preload="", client=None):
    """`preload` is a library to start once for all runs. What `client(pid)` gives stands for a run's output."""

    def build(folder):
        run_program("cc", "-O1", "-D_GNU_SOURCE", "-shared", "-fPIC", INJECTOR, "-o", folder / "injector.so")

    env = {"LD_PRELOAD": f"{built_once('injector', build, INJECTOR)}/injector.so {preload}", **(env or {})}
    env |= {"LD_BIND_NOW": "1", "MALLOC_PERTURB_": "165"}  # the latter shows up memory that is used after free
    command, runs = [program, *map(str, args)], []
    with (
        open(save(stdin, "commands"), "rb") as commands,
        subprocess.Popen(
            command, stdin=commands, stdout=PIPE, stderr=DEVNULL, env=os.environ | env, text=True
        ) as injector,
    ):
        while pid := injector.stdout.read(PID_WIDTH):
            answers = client(int(pid)) if client else None
            run = Run.parse(injector.stdout.readline())
            runs.append(replace(run, out=answers) if client else run)
    assert injector.returncode == 0
    return runs


def assert_no_fault(faults):
    """Takes each run with its fault or None."""
    found = [(fault, run) for fault, run in faults if fault]
    told = {
        f"{fault}: {' < '.join(run.functions())}: {run.err[-200:]!r}" for fault, run in found[:: len(found) // 12 + 1]
    }
    assert not found, "\n".join([f"{len(found)} of {len(faults)} runs went wrong, such as:", *sorted(told)])


def survives(*args, status=0, goes_on=False, error_status=2, **options):
    """`goes_on` is for the front ends that report an error and take the next command."""
    clean, *runs = runs_of(TRUEPROF, *args, **options)
    assert clean.status == status and (clean.out or clean.err), clean.err
    assert any("memory" in run.err for run in runs)
    assert_no_fault([(run.fault(clean, goes_on, error_status), run) for run in runs])


def with_llvm():
    """The options for a run that disassembles. LLVM aborts when one of its own allocations fails."""
    installed = re.findall(r"(?m)^\s(libLLVM\D+(\d+)\S*) ", run_program("/sbin/ldconfig", "-p").out)
    newest, _ = max(installed, key=lambda library: int(library[1]))
    return {"preload": newest, "env": {"SPARED": "*/libLLVM*"}}


def small_program_profile():
    """Of a function `work` with an inlined call."""
    source = "int sink;\nstatic void inner(void) { sink = 7; }\nvoid work(void) { inner(); }\nint main(void) {}\n"
    binary = compile_kernels(".", source=source)
    return Loaded(binary).profile(objdump(binary, symbols(binary)["work"]))
