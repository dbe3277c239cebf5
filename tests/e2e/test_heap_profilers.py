"""heaptrack, Massif and DHAT: recordings of a program whose allocations are known, and written files for all else."""

import json

import pytest
from support import proto
from support.legacy import refusal, save
from support.run import built_once, run_program, trueprof
from support.stacks import (
    DHAT_DOCUMENT,
    HEAPTRACK,
    MASSIF,
    MASSIF_HEADER,
    MASSIF_TREE,
    by_leaf,
    snapshot,
    stacks_in,
    stacks_of,
)

PROGRAM = """
#include <cstdlib>
#define APART __attribute__((noinline))
void *volatile kept;
namespace shop {
static inline __attribute__((always_inline)) void reserve(int bytes) { kept = new char[bytes]; kept = kept; }
APART void *load(int bytes) { reserve(bytes); return kept; }
APART void churn() { for (int i = 0; i < 300; i++) free(kept = malloc(4096)); }
APART void leak() { for (int i = 0; i < 9; i++) kept = calloc(10, 5000); }
}
int main() {
    void *corpus = shop::load(800000);
    delete[] (char *)corpus;
    shop::churn();
    shop::leak();
}
"""


def record(folder):
    run_program("g++", "-g", "-O1", "-x", "c++", "-", "-o", "app", stdin=PROGRAM, cwd=folder)
    run_program("heaptrack", "-o", "heaptrack", "./app", cwd=folder)
    next(folder.glob("heaptrack.*")).rename(folder / "heaptrack")
    for tool in ("massif", "dhat"):
        run_program("valgrind", f"--tool={tool}", f"--{tool}-out-file={tool}", "./app", cwd=folder)


@pytest.mark.parametrize(
    "tool, sample_type, expected",
    [
        ("heaptrack", "", {"reserve": 800000}),
        ("heaptrack", "inuse_space", {"leak": 450000}),
        ("heaptrack", "alloc_space", {"reserve": 800000, "churn": 1228800, "leak": 450000}),
        ("heaptrack", "alloc_objects", {"reserve": 1, "churn": 300, "leak": 9}),
        ("massif", "", {"reserve": 800000}),
        ("dhat", "", {"reserve": 800000, "churn": 1228800, "leak": 450000}),
        ("dhat", "peak_space", {"reserve": 800000}),
        ("dhat", "inuse_objects", {"leak": 9}),
    ],
)
def test_a_recording_has_the_sizes_in_the_source(tool, sample_type, expected):
    path = built_once("heap-profilers", record, PROGRAM) / tool
    stacks = stacks_in(path, f"-sample_index={sample_type}", "-focus=^main$")
    assert {name.removeprefix("shop::"): value for name, value in by_leaf(stacks).items()} == expected
    assert all("main;shop::load;" in stack for stack in stacks if stack.endswith("reserve"))


@pytest.mark.parametrize(
    "sample_type, expected",
    [
        ("", {"main;load;grow": 0x30, "main;parse": 1}),
        ("inuse_space", {"main;parse;[libz.so.1]": 0x20, "main;parse": 1}),
        ("alloc_objects", {"main;load;grow": 3, "main;parse;[libz.so.1]": 1, "main;parse": 1}),
    ],
)
def test_heaptrack_has_the_peak_of_the_whole_heap(sample_type, expected):
    assert stacks_of(HEAPTRACK, f"-sample_index={sample_type}") == expected


def test_heaptrack_has_lines_in_hex_and_the_program_first():
    profile = proto.parse(trueprof("-proto", save(HEAPTRACK)).stdout)
    assert [(frame.name, frame.line) for frame in profile.samples[0].stack[0].frames] == [("grow", 16), ("load", 31)]
    assert profile.mappings[0].file == "/srv/app" and profile.duration_nanos == 3 * 10**9
    assert "hunter2" not in repr(profile)


def test_heaptrack_before_strings_had_sizes():
    old = "v 10000 2\nX app\n--flag\ns /app\ns a b\ni 10 1 2\nt 1 0\na 8 1\n+ 0\n# strings: 2\n# ips: 1"
    assert stacks_of(old) == {"a b": 8}


def test_heaptrack_that_is_cut_short():
    cut = HEAPTRACK[: HEAPTRACK.index("+ 2") + 1]
    assert stacks_of(cut, warning="cut short") == {"main;load;grow": 0x30}
    assert "cut short" in refusal(cut, "-strict")


MASSIF_PEAK = {
    "main;Cart::grow": 600,
    "[below threshold];Cart::grow": 200,
    "Cart::grow": 100,
    "(below main);[libz.so.1]": 100,
}


def test_massif_shows_its_peak():
    assert stacks_of(MASSIF) == MASSIF_PEAK
    assert "my cart (old).cc:4" in trueprof("-top", "-lines", "input").out


def test_massif_is_a_series_of_the_snapshots_with_stacks():
    assert stacks_of(MASSIF, "-inputs=1") == {"main": 50}
    assert stacks_in("input", "input") == {stack: 2 * size for stack, size in MASSIF_PEAK.items()}


def test_massif_of_a_heap_that_grows_to_the_end():
    growing = MASSIF_HEADER + snapshot(1, 1000, "detailed", MASSIF_TREE) + snapshot(2, 4000)
    assert stacks_of(growing, warning="largest in snapshot 2 (4000 bytes), which has no stacks") == MASSIF_PEAK
    later = snapshot(4, 3000, "detailed", "\n n0: 3000 0x1: leak (a.c:1)")
    assert stacks_of(MASSIF + later) == {"leak": 3000}


def test_massif_as_heaptrack_prints_it():
    text = "desc: heaptrack\ncmd: app\ntime_unit: s\n" + snapshot(1, 8, "detailed", "\n n0: 8 0x1: ??? (/lib/libz.so)")
    assert stacks_of(text.replace("time=100", "time=0.25")) == {"[libz.so]": 8}


def dhat(**changes):
    return json.dumps(DHAT_DOCUMENT | changes)


def test_dhat_rs():
    assert stacks_of(dhat()) == {"app::main;<app::Cart<T> as core::clone::Clone>::clone": 96, "app::main;[unknown]": 5}
    assert "app/src/cart.rs:12\n" in trueprof("-top", "-lines", "input").out
    assert "hunter2" not in trueprof("-raw", "input").out


@pytest.mark.parametrize("mode, types", [("copy", ["copied_bytes", "copies"]), ("rust-ad-hoc", ["units", "events"])])
def test_dhat_names_what_its_other_modes_count(mode, types):
    profile = proto.parse(trueprof("-proto", save(dhat(mode=mode))).stdout)
    assert [name for name, _ in profile.types] == types and profile.samples[0].values == [96, 3]


@pytest.mark.parametrize("text", [HEAPTRACK, MASSIF, json.dumps(DHAT_DOCUMENT, indent=1)], ids=range(3))
def test_saved_forms(text):
    assert stacks_of("\ufeff" + text.rstrip().replace("\n", "\r\n")) == stacks_of(text)


BAD = {
    "heaptrack-new": (HEAPTRACK.replace("10400 3", "20000 4"), "version 4 of heaptrack's format"),
    "heaptrack-raw": ("v 10400 3\nx 4 /app\n", "line 2: this is a raw recording"),
    "heaptrack-joined": (HEAPTRACK * 2, "a second recording"),
    "heaptrack-string": (HEAPTRACK.replace("s 4 main", "s main"), "line 6: expected"),
    "heaptrack-name": (HEAPTRACK.replace("401030 1 6", "401030 1 7"), "line 15: expected"),
    "heaptrack-module": (HEAPTRACK.replace("401030 1 6", "401030"), "line 15: expected"),
    "heaptrack-cycle": (HEAPTRACK.replace("t 1 0", "t 1 1"), "line 9: expected"),
    "heaptrack-stack": (HEAPTRACK.replace("a 1 5", "a 1 6"), "line 25: expected"),
    "heaptrack-kind": (HEAPTRACK.replace("+ 1", "+ 3"), "line 36: expected"),
    "heaptrack-clock": (HEAPTRACK.replace("c 3e8", "c"), "line 28: expected"),
    "heaptrack-text": (HEAPTRACK.replace("R 38a", "Killed"), "line 29: expected"),
    "heaptrack-free": (HEAPTRACK.replace("+ 1", "- 1"), "freed that was not allocated"),
    "heaptrack-sum": (HEAPTRACK.replace("a 10 2", "a 7000000000000000 2"), "does not fit in 64 bits"),
    "massif-cut-in-name": (MASSIF[:-5], "cut short"),
    "massif-cut-in-tree": (MASSIF[: MASSIF.index(" n1: 100")], "cut short"),
    "massif-cut-in-totals": (MASSIF[: MASSIF.rindex("mem_stacks")], "cut short"),
    "massif-cut-in-header": (MASSIF_HEADER[:-9], "cut short"),
    "massif-joined": (MASSIF * 2, "a second profile"),
    "massif-time": (MASSIF.replace("time=100", "time=-1"), "expected time="),
    "massif-sum": (MASSIF.replace("n0: 600", "n0: 901"), "more bytes than the node"),
    "massif-no-tree": (MASSIF_HEADER + snapshot(0, 8), "--detailed-freq=1"),
    "massif-xtree": (MASSIF.replace("(heap allocation", "totB : total"), "--xtree-memory"),
    "dhat-old": (dhat(dhatFileVersion=1), "version 1 of DHAT's format"),
    "dhat-mode": (dhat(mode="leak"), 'mode "leak"'),
    "dhat-cut": (dhat()[:-20], "cut short"),
    "dhat-joined": (dhat() * 2, "more follows"),
    "dhat-no-points": (dhat(pps=None), '"pps"'),
    "dhat-point": (dhat(pps=[3]), "not an object"),
    "dhat-frame": (dhat(pps=[{"tb": 1, "fs": [5]}]), '"ftbl" lacks'),
    "dhat-count": (dhat(pps=[{"tb": -1}]), '"tb" is not a count'),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_is_refused_with_its_cause(name):
    content, cause = BAD[name]
    assert cause in refusal(content)


@pytest.mark.parametrize("text", [HEAPTRACK, MASSIF, dhat()], ids=range(3))
def test_the_limit_on_depth_holds(text):
    assert "max_stack_depth" in refusal(text, "-max_stack_depth=1")


def test_heaptrack_in_a_range_of_time():
    assert stacks_of(HEAPTRACK, "-time=500ms-1500ms") == {"main;load;grow": 0x10, "main;parse": 1}
    assert stacks_in("input", "-time=-500ms") == {"main;load;grow": 0x20}
    # The first two blocks are freed in the second range, so no range has them in use.
    assert stacks_in("input", "-time=-1500ms", "-inuse_space") == {"main;parse": 1}
    assert stacks_in("input", "-time=500ms-1500ms", "-inuse_space") == {"main;parse": 1}
    assert stacks_in("input", "-time=-500ms", "-inuse_space") == {}
    assert "allocated within it and still held at the peak" in trueprof("-top", "-time=-1", "input").err
    assert "running" not in trueprof("-timeline", "input").out
    assert stacks_in("input", "-time=1500ms-3s", "-alloc_space") == {"main;parse;[libz.so.1]": 0x20}
