"""Fails each allocation of a run in turn. The outcome must be an error that says so, or the unchanged result."""

import os
import re
import shutil
import subprocess
from bisect import bisect
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from support import specimens
from support.legacy import save
from support.memprof import Block, Segment, dump
from support.objects import elf_code_mapping, function_range, write_profile
from support.probes import build_id
from support.run import TRUEPROF, built_once, run_program
from support.symbolizer import as_requests, code_addresses, compile_steps, steps_program
from test_go_binaries import build_go
from test_perf_unwind import link, record

pytestmark = pytest.mark.once  # a sanitizer brings its own allocator

INJECTOR = Path(__file__).parent / "faults/fail_allocations.c"
FORMATS = specimens.of_each_format()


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


def runs_of(program, *args, stdin="", env=None):
    def build(folder):
        run_program("cc", "-O1", "-D_GNU_SOURCE", "-shared", "-fPIC", INJECTOR, "-o", folder / "injector.so")

    env = {"LD_PRELOAD": str(built_once("injector", build, INJECTOR) / "injector.so"), **(env or {})}
    env |= {"LD_BIND_NOW": "1", "MALLOC_PERTURB_": "165"}  # the latter shows up memory that is used after free
    with open(save(stdin, "commands"), "rb") as commands:
        lines = subprocess.check_output([program, *map(str, args)], stdin=commands, env=os.environ | env, text=True)
    return [Run.parse(line) for line in lines.splitlines()]


def survives(*args, status=0, goes_on=False, error_status=2, **options):
    """`goes_on` is for the front ends that report an error and take the next command."""
    clean, *runs = runs_of(TRUEPROF, *args, **options)
    assert clean.status == status and (clean.out or clean.err), clean.err
    assert any("memory" in run.err for run in runs)
    faults = [(fault, run) for run in runs for fault in [run.fault(clean, goes_on, error_status)] if fault]
    told = {
        f"{fault}: {' < '.join(run.functions())}: {run.err[-200:]!r}" for fault, run in faults[:: len(faults) // 12 + 1]
    }
    assert not faults, "\n".join([f"{len(faults)} of {len(runs)} runs went wrong, such as:", *sorted(told)])


def test_the_method_finds_each_kind_of_fault():
    source = """#include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        int main(void) {
            char *unchecked = malloc(1), *optional = strdup("word"), *checked = calloc(1, 1), *blamed = malloc(1);
            *unchecked = 0;
            if (!checked || !blamed)
                return fputs(checked ? "no such file" : "out of memory", stderr), 2;
            fputs(optional ? optional : "", stderr), free(unchecked), free(optional), free(checked), free(blamed);
            return write(1, "word", optional ? 4 : 0) < 0;
        }"""
    run_program("cc", "-include", "unistd.h", "-x", "c", "-", "-o", "careless", stdin=source)
    clean, *runs = runs_of("./careless")
    faults = [run.fault(clean) for run in runs]
    assert faults == ["status -11", "another result", "a leak", "another cause is blamed"]


@pytest.mark.parametrize("name", FORMATS)
def test_reading(name):
    survives("-raw", save(FORMATS[name]))


@pytest.mark.parametrize("report", specimens.REPORTS)
def test_reporting(report):
    save("int main;\n" * 20, "app.c")
    survives(*report.split(), specimens.labelled_profile().write())


@pytest.mark.parametrize(
    "flags",
    [
        "-top -focus=h.sh|total -hide=work -show_from=main -prune_from=total",
        "-top -tagfocus=tenant=r.d -tagignore=bytes=1kb: -tagroot=tenant -taghide=bytes",
        "-top -own_code -lines -mean",
        "-top -focus=hsah",
        "-top -output=report",
    ],
)
def test_options(flags):
    survives(*flags.split(), specimens.labelled_profile().write())
    assert not list(Path().glob(".trueprof*"))


@pytest.mark.parametrize("flags", ["-top -base", "-proto -tag_source -normalize -diff_base", "-compare -diff_base"])
@pytest.mark.parametrize("threads", [1, 3])
def test_merging(flags, threads):
    Path("sources").mkdir()
    base, _, other = (specimens.labelled_profile(n).write(f"sources/{n}") for n in (1, 2, 3))
    survives(f"-threads={threads}", *flags.split(), base, "sources", "@" + save(str(other), "list"))


@pytest.mark.parametrize("flags", ["-raw", "-explain", "-list=other", "-raw -symbolize=demangle=full"])
def test_symbolizing(flags):
    survives("-threads=1", *flags.split(), specimens.profile_of_program(steps_program(), step=48))


@pytest.mark.parametrize("build", ["g++ -gz=zlib", "g++ -gsplit-dwarf"])
def test_symbolizing_with_other_dwarf(build):
    survives("-threads=2", "-raw", specimens.profile_of_program(compile_steps(".", *build.split()), step=200))


def test_symbolizing_with_a_debug_file():
    run_program("objcopy", "--only-keep-debug", steps_program(), "steps.debug")
    profile = specimens.profile_of_program(shutil.copy(steps_program(), "steps"), step=200)
    run_program("objcopy", "--strip-all", "--add-gnu-debuglink=steps.debug", "steps")
    survives("-threads=1", "-raw", "steps", profile)


def test_symbolizing_go():
    binary = build_go("debian") / "stripped"
    code = function_range(binary.with_name("full"), "main.outer")
    survives("-threads=1", "-raw", write_profile(*elf_code_mapping(binary), code[:16:4]))


def test_unwinding():
    survives("-threads=1", "-raw", record("x86_64", *link("x86_64")))


def test_the_symbolize_command():
    binary = steps_program()
    survives("symbolize", f"--obj={binary}", stdin=as_requests(code_addresses(binary)[::97]), error_status=1)


def test_the_memprof_report():
    binary = steps_program()
    segment = Segment(0, 0x1000, 0x1000, 0x1000, build_id(binary))
    block = Block(1, code_addresses(binary)[40::200], {"AllocCount": 1})
    survives("-threads=1", "-memprof", binary, save(dump(4, [segment], [block])))


def test_the_shell():
    commands = "top 2 -cum\nfocus=hash\nlines\ntags\nsample_index=0\nhelp top\no\ntpo\ntraces >saved\n"
    survives(specimens.labelled_profile().write(), stdin=commands, goes_on=True)


@pytest.mark.parametrize("content", ["<html><title>403</title>", "heap profile: 1: 2 [3: 4] @ heap\nnonsense\n"])
def test_refusing(content):
    survives("-top", save(content), status=2)


def test_memory_that_stays_exhausted():
    profile = specimens.profile_of_program(steps_program(), step=48)
    survives("-threads=1", "-tree", "-base", specimens.labelled_profile().write(), profile, env={"FAIL_THE_REST": "1"})
