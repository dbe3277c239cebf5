"""Stripped Go programs are named from the table that the runtime itself uses."""

import os
from pathlib import Path

import pytest
from support.objects import elf_code_mapping, frames_at, function_range, image_mapping, names_at, write_profile
from support.run import ROOT, built_once, run_program, trueprof

SOURCE = """package main
%s
var sink int

func inner(x int) { sink ^= x * 7919 }

func middle(x int) {
	inner(x)
}

//go:noinline
func outer(x int) {
	middle(x)
}

func main() { outer(sink) }
"""
INLINED = [("main.inner", "main.go", 5), ("main.middle", "main.go", 8), ("main.outer", "main.go", 13)]
GO = {"debian": "/usr/bin/go", "new": os.environ.get("TRUEPROF_NEW_GO")}


def build_go(release, target="linux/amd64", mode="exe", linker=None):
    """A folder with the program as `full` and, without symbols or DWARF, as `stripped`."""
    if not GO[release]:
        pytest.skip("TRUEPROF_NEW_GO is not set")

    def build(folder):
        (folder / "main.go").write_text(SOURCE % ('import "C"' if linker else ""))
        system, cpu = target.split("/")
        env = {"GOOS": system, "GOARCH": cpu, "CGO_ENABLED": int(bool(linker)), "CC": "gcc", "GOTOOLCHAIN": "local"}
        env |= {"GOCACHE": ROOT / "build/test-cache/go", "GOFLAGS": "-buildvcs=false"}
        link = f"-linkmode=external -extldflags=-fuse-ld={linker}" if linker else ""
        for name, flags in (("full", link), ("stripped", link + " -s -w")):
            command = ["build", f"-buildmode={mode}", f"-ldflags={flags}", "-o", name, "main.go"]
            run_program(GO[release], *command, env=env, cwd=folder, timeout=900)

    return built_once("go", build, SOURCE, GO[release], target, mode, linker)


def check_outer(folder, mapping, bias):
    # The padding after the function has no name, which draws a warning.
    found = frames_at(mapping, bias, function_range(folder / "full", "main.outer"), quiet=False)
    stacks = [[(frame.name, Path(frame.file).name, frame.line) for frame in frames] for frames in found]
    assert stacks[0][-1][0] == "main.outer"
    assert INLINED in stacks
    assert all(stack[-1][0] == "main.outer" for stack in stacks if stack)
    return found


# With cgo, a PIE has no section for the table; lld also leaves its pointers to the relocations.
@pytest.mark.parametrize(
    "release, mode, linker",
    [
        ("debian", "exe", None),
        ("debian", "pie", "lld"),
        ("new", "exe", None),
        ("new", "pie", None),
        ("new", "pie", "lld"),
    ],
)
def test_elf(release, mode, linker):
    folder = build_go(release, mode=mode, linker=linker)
    check_outer(folder, *elf_code_mapping(folder / "stripped"))


def test_start_lines():
    folder = build_go("new")
    found = check_outer(folder, *elf_code_mapping(folder / "stripped"))
    assert {(f.name, f.start_line) for frames in found for f in frames} == {
        ("main.inner", 5),
        ("main.middle", 7),
        ("main.outer", 12),
    }


@pytest.mark.parametrize("release", GO)
def test_without_section_headers(release):
    folder = build_go(release)
    run_program("llvm-objcopy", "--strip-sections", folder / "stripped", "bare")
    check_outer(folder, *elf_code_mapping(Path("bare").resolve()))


def test_32_bits_and_big_endian():
    folder = build_go("debian", "linux/mips")
    check_outer(folder, *elf_code_mapping(folder / "stripped"))


@pytest.mark.parametrize("release, target", [("new", "darwin/arm64"), ("debian", "windows/amd64")])
def test_macos_and_windows(release, target):
    folder = build_go(release, target)
    for name in ("stripped", "full"):
        check_outer(folder, *image_mapping(folder / name))


def test_top():
    folder = build_go("debian")
    profile = write_profile(*elf_code_mapping(folder / "stripped"), function_range(folder / "full", "main.outer"))
    assert "main.inner (inline)" in trueprof("-top", folder / "stripped", profile).out


def test_an_unknown_layout_gives_a_warning_and_no_names():
    folder = build_go("debian")
    image = (folder / "stripped").read_bytes()
    for magic in (b"\xf0", b"\xf1"):
        image = image.replace(magic + b"\xff\xff\xff\0\0\1\x08", b"\xf7\xff\xff\xff\0\0\1\x08")
    Path("future").write_bytes(image)
    where = (*elf_code_mapping(Path("future").resolve()), function_range(folder / "full", "main.outer")[:1])
    assert names_at(*where, quiet=False) == [""]
    assert "Go's function table" in trueprof("-top", write_profile(*where)).err
