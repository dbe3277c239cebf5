"""A binary of another build is noticed although the profile has no build id, and a right one is never doubted."""

import platform
import re
from pathlib import Path

import pytest
from support import probes, proto
from support.legacy import cpu_profile
from support.probes import shell
from support.run import ROOT, built_once, run_program, trueprof


@pytest.mark.skipif(platform.machine() != "x86_64", reason="relies on the size of a no-op")
class TestWrongBinary:
    """A build whose functions are a few bytes longer has the same segments, and every address in another place."""

    @pytest.fixture
    def run(self):
        probes.ship(probes.build(pad=1020))
        return probes.run(probes.build())

    def test_gives_no_names_and_the_evidence(self, run):
        found, warnings = run.named_by(run.legacy())
        assert not found.keys() & run.only("probe").keys()
        assert "/gone/app: no names for the leaves of 100% of samples" in warnings
        assert (
            re.search(r"only \d of 1\d return addresses follow a call instruction", warnings)
            and "-trust_binary" in warnings
        )

    def test_is_an_error_under_strict(self, run):
        result = trueprof("-strict", "-top", run.legacy(), status=2)
        assert result.out == "" and "does not match" in result.err

    def test_can_be_trusted(self, run):
        assert run.named_by("-trust_binary", run.legacy())[0].keys() == run.truth.keys()

    def test_gives_way_to_the_right_one(self, run):
        probes.ship(probes.build(), "profiles")
        found, _ = run.named_by(run.legacy("profiles/cpu.prof"), env={"PPROF_BINARY_PATH": "."})
        assert found == run.truth

    def test_is_noticed_by_three_return_addresses(self, run):
        run.truth = dict(list(run.truth.items())[:3])
        found, warnings = run.named_by(run.legacy())
        assert not found and "only 0 of 3 return addresses follow a call" in warnings

    def test_is_noticed_in_a_profile_proto(self, run):
        mapping = next(m for m in run.mappings(with_ids=False) if m.file == "/gone/app")
        for step in (0, 1):  # return addresses as they were, or less one
            stacks = [[at - 9, at + step] for at in run.only("probe")]
            samples = [proto.Sample([proto.Location((), at, mapping) for at in stack], [1]) for stack in stacks]
            profile = proto.Profile(samples).write()
            assert "return addresses" in trueprof("-top", profile).err
            assert trueprof("-top", probes.build() / "app", profile).err == ""

    def test_instructions_that_a_signal_interrupted_raise_no_alarm(self, run):
        probes.ship(probes.build())
        handler, trampoline, interrupted = list(run.truth)[:3]
        handler -= 20  # among the no-ops, like all of these
        stacks = [[handler, trampoline - 20, interrupted - n] for n in range(10, 90)]
        Path("cpu.prof").write_bytes(cpu_profile([(1, stack) for stack in stacks] + [(1, [handler])] * 9, run.maps))
        assert trueprof("-strict", "-top", "cpu.prof").err == ""

    def test_broken_chains_of_frame_pointers_raise_no_alarm(self, run):
        addresses = list(run.only("probe"))
        pointers = [[at - 500, at - 100 & -16] for at in addresses]
        above_rubbish = [[at - 500, 0x100 + n, at - 200] for n, at in enumerate(addresses)]
        Path("cpu.prof").write_bytes(cpu_profile([(1, stack) for stack in pointers + above_rubbish], run.maps))
        assert trueprof("-strict", "-top", probes.build() / "app", "cpu.prof").err == ""

    def test_repeated_leaves_raise_no_alarm(self, run):
        mapping = next(m for m in run.mappings(with_ids=False) if m.file == "/gone/app")
        stacks = [[proto.Location((), at - back, mapping) for back in (50, 51)] for at in run.only("probe")]
        profile = proto.Profile([proto.Sample(stack, [1]) for stack in stacks]).write()
        assert trueprof("-strict", "-top", probes.build() / "app", profile).err == ""


def test_a_smaller_build_is_told_by_its_headers():
    run = probes.run(probes.build())
    probes.ship(probes.build(pad=100))
    found, warnings = run.named_by(run.proto(with_ids=False))
    assert not found.keys() & run.only("probe").keys() and "no segment accounts for" in warnings


def test_aarch64():
    for name, pad in (("right", 10), ("wrong", 11)):
        flags = f"--target=aarch64-linux-gnu -O2 -nostdlib -shared -fuse-ld=lld -I {probes.SOURCES} -DPAD='\"{pad}\"'"
        functions = "".join(f"__attribute__((used)) PROBE(f{n})\n" for n in range(30))
        Path("lib.c").write_text(f'#include "probe.h"\n{functions}')
        shell(f"clang {flags} lib.c -o {name}")
    calls = [int(at, 16) for at in re.findall(r"(\w+):.*\sbl\s", shell("llvm-objdump -d right"))]
    base = 0xFFFF00000000  # with pages of 64 KiB
    records = [(1, [base + at - 16, base + at + 4]) for at in calls]
    Path("cpu.prof").write_bytes(
        cpu_profile(records, f"{base + 0x10000:x}-{base + 0x20000:x} r-xp 0 0:0 1 /gone/app\n")
    )
    result = trueprof("-proto", "right", "cpu.prof")
    assert (list(proto.parse(result.stdout).stacks()), result.err) == ([f"f{n};f{n}" for n in range(30)], "")
    assert "return addresses follow a call" in trueprof("-top", "wrong", "cpu.prof").err


GO_SOURCE = """package main

import (
	"os"
	"runtime"
	"runtime/pprof"
)

var kept [][]byte

//go:noinline
func keep() { kept = append(kept, make([]byte, 64)) }

func inner()  { keep() }
func middle() { inner() }
func outer()  { middle() }

func main() {
	runtime.MemProfileRate = 1
	%s
	runtime.GC()
	pprof.Lookup("heap").WriteTo(os.Stdout, 1)
}
"""


@pytest.mark.once
def test_the_addresses_that_go_makes_up_for_inlined_calls():
    def build(folder):
        env = {"GOCACHE": ROOT / "build/test-cache/go", "CGO_ENABLED": 0}
        for name, first in (("right", ""), ("wrong", "println(len(kept));")):
            calls = "".join("outer();" + "kept[0][1]++;" * (n * n % 7) for n in range(60))
            (folder / "main.go").write_text(GO_SOURCE % (first + calls))
            run_program("/usr/bin/go", "build", "-o", name, "main.go", cwd=folder, env=env, timeout=900)

    folder = built_once("inlining-go", build, GO_SOURCE)
    Path("heap.txt").write_bytes(run_program(folder / "right").stdout)
    assert "main.inner" in trueprof("-strict", "-top", folder / "right", "heap.txt").out
    assert "does not match heap.txt" in trueprof("-top", folder / "wrong", "heap.txt").err
