"""An installed libtrueprof: its files, its exports, and the example built against it."""

import os
import re

import pytest
from support.listings import tool
from support.run import ROOT, TRUEPROF, built_once

pytestmark = pytest.mark.once

EXAMPLE = ROOT / "examples/library"


def install(folder):
    tool("cmake", "--build", TRUEPROF.parent, "--target", "library")
    tool("cmake", "--install", TRUEPROF.parent, "--component", "library", "--prefix", folder)


@pytest.fixture(scope="module")
def prefix():
    sources = [TRUEPROF, ROOT / "include/trueprof.h", ROOT / "cmake/library.cmake", *sorted(ROOT.glob("src/api/*"))]
    return built_once("libtrueprof", install, *sources)


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libtrueprof.so")).parent


def check_example(program, **options):
    source = (EXAMPLE / "own_stack.c").read_text().splitlines()

    def place(call):
        return f"{EXAMPLE}/own_stack.c:{next(n for n, line in enumerate(source, 1) if call in line)}"

    assert tool(program, **options).splitlines()[:4] == [
        f"#0 print_stack at {place('backtrace(stack')}",
        f"#1 inlined_caller at {place('print_stack(path)')}",
        f"#1 main at {place('inlined_caller(path)')}",
        "#2 (the address is in no mapping)",
    ]


@pytest.mark.parametrize("static", [False, True])
def test_example_through_pkg_config(libraries, static):
    env = os.environ | {"PKG_CONFIG_PATH": str(libraries / "pkgconfig")}
    flags = tool("pkg-config", "--cflags", "--libs", *["--static"] * static, "trueprof", env=env).split()
    if static:
        flags[flags.index("-ltrueprof")] = "-l:libtrueprof.a"
    tool(
        "gcc", "-std=c99", "-pedantic", "-Wall", "-Werror", "-O2", "-g", EXAMPLE / "own_stack.c", *flags, "-o", "stack"
    )
    check_example("./stack", env={} if static else {"LD_LIBRARY_PATH": str(libraries)})


def test_example_through_cmake(prefix):
    tool("cmake", "-S", EXAMPLE, "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    tool("cmake", "--build", "build")
    check_example("build/own_stack")


def test_exports_are_those_of_the_header(prefix, libraries):
    declared = set(re.findall(r"\b(trueprof_\w+)\(", (prefix / "include/trueprof.h").read_text()))
    shared = re.findall(r" [^A] (\S+)", tool("nm", "-D", "--defined-only", libraries / "libtrueprof.so"))
    assert set(shared) == {f"{name}@@TRUEPROF_0.1" for name in declared}
    assert set(re.findall(r" \w (\S+)", tool("nm", "-g", "--defined-only", libraries / "libtrueprof.a"))) == declared


def test_the_library_can_neither_print_nor_exit(libraries):
    imports = set(re.findall(r" U (\w+)", tool("nm", "-D", "--undefined-only", libraries / "libtrueprof.so")))
    assert "malloc" in imports
    assert not imports & {"stdout", "stderr", "printf", "puts", "write", "abort", "exit", "_exit", "__assert_fail"}
    assert not any(name.startswith("tp_") for name in imports)


def test_the_header_is_also_cxx(prefix):
    tool("g++", "-fsyntax-only", "-Wall", "-pedantic", "-Werror", "-xc++", prefix / "include/trueprof.h")
