"""The names in the text profiles that Go writes with debug=1."""

from pathlib import Path

import pytest
from support import proto
from support.legacy import GO_COUNT, save
from support.run import ROOT, built_once, run_program, trueprof

SOURCE = """\
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
)
%s
var kept [][]byte

func keep[T any](size int) { kept = append(kept, make([]byte, size)) }

//go:noinline
func fill() { keep[int](4096) }

func main() {
	runtime.MemProfileRate = 1
	fill()
	runtime.GC()
	pprof.Lookup("heap").WriteTo(os.Stdout, 1)
}
"""


def test_names_and_lines_need_no_binary():
    result = trueprof("-proto", save(GO_COUNT.replace("total 7", "total 5").rsplit("\n2 @")[0]))
    (sample,) = proto.parse(result.stdout).samples
    assert [at.frames for at in sample.stack] == [(proto.Frame("main.größe", "main.go", 173),)]
    assert result.err == ""


def test_no_names_are_given_when_none_are_asked_for():
    assert "größe" not in trueprof("-symbolize=none", "-raw", save(GO_COUNT)).out


@pytest.mark.once
def test_the_texts_own_lines_stand_against_a_binary_whose_lines_moved():
    def build(folder):
        env = {"GOCACHE": ROOT / "build/test-cache/go", "CGO_ENABLED": 0}
        for name, lines in (("right", ""), ("moved", "\n\n")):
            (folder / "main.go").write_text(SOURCE % lines)
            run_program("/usr/bin/go", "build", "-o", name, "main.go", cwd=folder, env=env, timeout=900)

    folder = built_once("go-text", build, SOURCE)
    Path("heap.txt").write_bytes(run_program(folder / "right").stdout)
    right = trueprof("-strict", "-top", "-lines", folder / "right", "heap.txt")
    moved = trueprof("-top", "-lines", folder / "moved", "heap.txt")
    for result in right, moved, trueprof("-strict", "-top", "-lines", "heap.txt"):
        assert "main.go:14" in result.out and "main.go:16" not in result.out
    assert right.err == "" and "does not match heap.txt" in moved.err
    trueprof("-strict", "-top", folder / "moved", "heap.txt", status=2)
