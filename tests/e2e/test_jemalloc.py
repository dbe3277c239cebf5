"""jemalloc's dumps, and the profiles with a symbol section that jeprof and the Perl pprof write."""

import math
import re
from pathlib import Path

import pytest
from support import proto
from support.legacy import JEMALLOC, MAPS, SYMBOLS, addresses_of, cpu_profile, load, refusal, save, values_of
from support.run import built_once, run_program, trueprof

PROGRAM = """
#include <cstdlib>
void *volatile kept;
#define SITE(name, allocation) \\
    extern "C" __attribute__((noinline)) void name() { for (int i = 0; i < 300; i++) kept = allocation; }
SITE(by_malloc, malloc(40000))
SITE(by_calloc, calloc(100, 100))
SITE(by_realloc, realloc(malloc(1), 20000))
SITE(by_aligned, aligned_alloc(64, 6400))
SITE(by_new, new char[30000])
int main() { by_malloc(); by_calloc(); by_realloc(); by_aligned(); by_new(); }
"""
SITES = {"by_malloc", "by_calloc", "by_realloc", "by_aligned", "by_new"}


@pytest.fixture(scope="module")
def recorded():
    def build(folder):
        (folder / "app.cc").write_text(PROGRAM)
        links = {"shared": ["-ljemalloc"], "static": ["-l:libjemalloc_pic.a"], "tcmalloc": ["-ltcmalloc"]}
        for name, libraries in links.items():
            run_program("g++", "-O1", "-g", "-fno-builtin", "app.cc", "-o", name, *libraries, cwd=folder)
            options = f"prof:true,prof_accum:true,lg_prof_sample:14,prof_final:true,prof_prefix:{name}"
            run_program(folder / name, cwd=folder, env={"MALLOC_CONF": options, "HEAPPROFILE": name})
            next(folder.glob(f"{name}.*.heap")).rename(folder / f"{name}.dump")

    return built_once("jemalloc", build, PROGRAM)


def leaves(profile):
    """The outermost function of the leaf of each stack under main."""
    under_main = [s for s in profile.samples if any(f.name == "main" for at in s.stack for f in at.frames)]
    return {sample.stack[0].frames[-1].name for sample in under_main}


def test_each_stack_is_unsampled_by_its_average_size():
    profile = load(JEMALLOC)
    weights = [1 / (1 - math.exp(-size / 524288)) for size in (524288, 4096)]
    assert profile.types == [("inuse_objects", "count"), ("inuse_space", "bytes")]
    assert values_of(profile) == [
        [round(2 * weights[0]), round(1048576 * weights[0])],
        [round(3 * weights[1]), round(12288 * weights[1])],
    ]
    assert addresses_of(profile) == [[0x401007, 0x401034], [0x40101D, 0x401039]]


@pytest.mark.parametrize("link", ["shared", "static"])
def test_memory_is_charged_to_the_callers_of_the_allocator(recorded, link):
    result = trueprof("-proto", recorded / link, recorded / f"{link}.dump")
    profile = proto.parse(result.stdout)
    assert leaves(profile) == SITES
    assert profile.default_type == "inuse_space" and "cut short" not in result.err


@pytest.mark.once
@pytest.mark.parametrize("column", ["inuse_space", "alloc_objects"])
def test_totals_are_those_of_jeprof(recorded, column):
    files = (recorded / "shared", recorded / "shared.dump")
    expected = re.search(r"Total: (\d+)", run_program("jeprof", "--text", "--show_bytes", f"--{column}", *files).out)
    profile = load(files[1].read_bytes())
    total = sum(values[[name for name, _ in profile.types].index(column)] for values in values_of(profile))
    assert abs(total - int(expected[1])) <= len(profile.samples)


def with_names(*stacks):
    """A jemalloc dump with a symbol section, of stacks that are given root first."""
    names = sorted({name for stack in stacks for name in stack})
    table = "".join(f"{0x401000 + 16 * i:#018x} {name}\n" for i, name in enumerate(names))
    rows = "".join(
        f"@ {' '.join(hex(0x401001 + 16 * names.index(name)) for name in reversed(stack))}\n t*: 1: 8 [0: 0]\n"
        for stack in stacks
    )
    return f"--- symbol\n{table}---\n--- heap\nheap_v2/1\n t*: 1: 8 [0: 0]\n{rows}MAPPED_LIBRARIES:\n{MAPS}"


@pytest.mark.parametrize(
    "allocator",
    [
        ["je_calloc", "je_prof_tctx_create"],
        ["_rjem_mallocx"],
        ["_rjem_je_malloc_default", "_rjem_je_prof_backtrace"],
        ["duckdb_je_realloc"],
        ["operator new[]", "malloc"],
    ],
)
def test_a_prefixed_allocator_is_dropped_and_a_wrapper_kept(allocator):
    stacks = proto.parse(trueprof("-proto", save(with_names(["main", "xmalloc", *allocator]))).stdout).stacks()
    assert stacks == {"main;xmalloc": 8}


def test_any_prefix_is_learned_from_the_binary(recorded):
    names = ["malloc", "calloc", "realloc", "aligned_alloc", "malloc_message"]
    renamings = [f"--redefine-sym={name}=acme_{name}" for name in names] + ["--redefine-sym=by_new=xmalloc"]
    run_program("objcopy", "--strip-debug", *renamings, recorded / "static", "static")
    profile = proto.parse(trueprof("-proto", "./static", recorded / "static.dump").stdout)
    assert leaves(profile) == SITES - {"by_new"} | {"xmalloc"}


def test_a_symbol_section_names_a_text_profile():
    result = trueprof("-proto", save(SYMBOLS + JEMALLOC))
    assert proto.parse(result.stdout).stacks(0) == {"main;größer;reserve": 3, "main;keep_string": 386}
    assert result.err == ""


TABLE = b"""\
--- symbol
binary=/srv/app
0x1000 step--Iter::operator----advance
0x1fff main
0x3000 0x3000
---
--- profile
"""


def test_a_symbol_section_names_a_fetched_cpu_profile():
    profile = load(TABLE + cpu_profile([(2, [0x1000, 0x2000]), (1, [0x3000])], ""))
    assert profile.stacks() == {"main;step;Iter::operator--;advance": 20_000_000, "?": 10_000_000}
    assert profile.mappings[0].file == "/srv/app"


@pytest.mark.parametrize("period", [pytest.param(1, id="perl-pprof"), pytest.param(0, id="php-memprof")])
def test_rewritten_stacks_are_bare_counts_and_already_adjusted(period):
    content = TABLE + cpu_profile([(2, [0x1000, 0x1FFF])], "", period=period, ended=False)
    profile = load(content)
    assert (profile.types, addresses_of(profile)) == ([("samples", "count")], [[0x1000, 0x1FFF]])
    assert profile.stacks() == {"main;step;Iter::operator--;advance": 2}
    for size in (30, len(TABLE), len(content) - 4):
        assert "cut short" in refusal(content[:size])


@pytest.mark.once
def test_what_the_perl_pprof_writes(recorded):
    written = run_program("google-pprof", "--raw", recorded / "tcmalloc", recorded / "tcmalloc.dump").stdout
    Path("raw").write_bytes(written)
    stacks = proto.parse(trueprof("-proto", "raw").stdout).stacks()
    assert sum(count for stack, count in stacks.items() if stack.endswith("main;by_malloc")) == 300 * 40000


def test_frames_that_the_report_lacks_draw_no_warning():
    """One stack has nothing in use, and the other has a missing library only under the allocator."""
    rows = "@ 0x7f0000001001 0x401001 0x401011\n t*: 1: 8 [1: 8]\n@ 0x7f0000001021 0x401011\n t*: 0: 0 [1: 8]\n"
    maps = MAPS.replace("/lib/libc.so.6", "/absent/libhook.so")
    table = "--- symbol\n0x401000 malloc\n0x401010 main\n---\n"
    path = save(f"{table}heap_v2/1\n t*: 1: 8 [2: 16]\n{rows}MAPPED_LIBRARIES:\n{maps}")
    assert trueprof("-top", path).err == ""
    assert "libhook.so: no names for the leaves of 50% of samples" in trueprof("-top", "-alloc_space", path).err
