"""A program of two C++ files with deep inlining, and ways to ask symbolizers about it."""

import os
import shutil
from pathlib import Path

from support.listings import symbols, tool, write_files
from support.run import TRUEPROF, built_once, run_program, trueprof

SOURCES = {
    "include/steps.h": """\
extern volatile int sink;
[[noreturn]] __attribute__((cold)) void work_give_up(int);
namespace steps {
template <int N> struct Step {
    __attribute__((always_inline)) static int apply(int x) {
        for (int i = 0; i < x; i++)
            sink = sink + i * N;
        return Step<N - 1>::apply(x + sink);
    }
};
template <> struct Step<0> {
    __attribute__((always_inline)) static int apply(int x) {
        if (x == 12345)
            work_give_up(x);
        return x ^ sink;
    }
};
__attribute__((noinline)) inline int work_shared(int x) { return Step<2>::apply(x) + 1; }
}
""",
    "main.cc": """\
#include "steps.h"
volatile int sink;
long table[4] = {1};
int work_other(int);
void work_give_up(int x) { for (;;) sink = x; }
__attribute__((noinline)) static int work_local(int x) { return steps::Step<3>::apply(x) * 3; }
int main(int count, char **) {
    auto lambda = [](int x) __attribute__((noinline)) { return steps::Step<1>::apply(x) - 7; };
    return work_local(count) + lambda(count) + work_other(count) + steps::work_shared(count) + table[count & 3];
}
""",
    "other.cc": """\
#include "steps.h"
int work_unused(int x) { return steps::Step<4>::apply(x); }
__attribute__((noinline)) int work_other(int x) {
    int sum = steps::Step<2>::apply(x);
    return sum + steps::work_shared(sum);
}
""",
}


def compile_steps(folder, compiler="g++", *flags):
    write_files(folder, SOURCES)
    options = [compiler, "-O2", "-g", "-Iinclude", *flags]
    tool(*options, "-c", "main.cc", "other.cc", cwd=folder)
    tool(*options, "main.o", "other.o", "-o", "steps", cwd=folder)
    return Path(folder, "steps").resolve()


def steps_program():
    return built_once("steps", compile_steps, SOURCES) / "steps"


def code_addresses(binary):
    """Every byte of the program's own functions."""
    own = [span for name, span in symbols(binary).items() if "main" in name or "work_" in name]
    return sorted({address for span in own for address in span})


def as_requests(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def llvm_symbolizer_path():
    """Debian's, whatever else is on the path."""
    return shutil.which("llvm-symbolizer", path=os.defpath)


def llvm(*args, **options):
    return run_program(llvm_symbolizer_path(), *args, **options)


def symbolize(*args, **options):
    return trueprof("symbolize", *args, **options)


def link(name, folder="links"):
    """A link to trueprof under another tool's name."""
    path = Path(folder, name).absolute()
    path.parent.mkdir(exist_ok=True)
    path.symlink_to(TRUEPROF)
    return path
