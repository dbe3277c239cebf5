"""Each allocation of a command fails in turn."""

import shutil
from pathlib import Path

import pytest
from support import specimens
from support.allocations import runs_of, small_program_profile, survives, with_llvm
from support.bundles import handmade_bundle
from support.http import serving
from support.legacy import save
from support.memprof import Block, Segment, dump
from support.objects import elf_code_mapping, function_range, image_mapping, write_profile
from support.probes import build_id
from support.proto import Location, Mapping, Profile, Sample
from support.run import run_program
from support.symbolizer import as_requests, code_addresses, compile_steps, steps_program
from support.timed import Timed
from test_go_binaries import build_go
from test_object_formats import link_macho, link_pe, uuid_of
from test_perf_unwind import link, record

pytestmark = pytest.mark.once  # a sanitizer brings its own allocator

FORMATS = specimens.of_each_format()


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


@pytest.mark.parametrize("flags", ["-proto -time=0-1", "-top -normalize -inputs=0 -base_inputs=1"])
def test_selecting(flags):
    survives(*flags.split(), *[save(specimens.timed_profile())] * 2)


@pytest.mark.parametrize("report", ["-timeline", "-summary -format=json", "-trend -format=csv a b"])
def test_reporting_on_time(report):
    recording = Timed(200).run(0, 100, "main > read", every=4).run(100, 150, "main > sort", every=2, tid=2)
    for name in "abc":
        recording.wait(150, 200, "main > flush > .fsync").write(name)
    survives("-threads=1", *report.split(), "c")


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


@pytest.mark.parametrize("with_dwarf", [False, True])
def test_symbolizing_macho(with_dwarf):
    app = link_macho("arm64")
    if with_dwarf:
        run_program("dsymutil", app)
    survives("-threads=1", "-raw", write_profile(*image_mapping(app, uuid_of(app)), function_range(app, "work")[::4]))


@pytest.mark.parametrize("flags", [["/debug:dwarf"], ["/debug", "/pdb:app.pdb"]], ids=["dwarf", "exports"])
def test_symbolizing_pe(flags):
    work = function_range(link_pe("x86_64", "symbols.dll", "/debug:symtab"), "work")
    survives("-threads=1", "-raw", write_profile(*image_mapping(link_pe("x86_64", "app.dll", *flags)), work[::4]))


@pytest.mark.parametrize(
    "flags",
    ["-disasm=^work$", "-weblist=^work$ -output=/dev/stdout", "-disasm=^work$ -format=json -tools=objdump:/usr/bin"],
)
def test_disassembling(flags):
    survives("-threads=1", *flags.split(), small_program_profile(), **with_llvm())


def test_bundling():
    survives("-threads=1", "-bundle", small_program_profile(), **with_llvm())


@pytest.mark.parametrize("flags", ["-weblist=. -output=/dev/stdout", "-disasm=. -tools=objdump:/usr/bin"])
def test_listing_a_bundle(flags):
    survives("-threads=1", *flags.split(), save(handmade_bundle()), **with_llvm())


@pytest.mark.parametrize("status", [0, 2])
def test_fetching(status):
    profile = Profile([Sample([Location((), 0x1010, Mapping("", 0x1000, 0x2000))], [1])]).encode()
    answers = {"/heap": (302, {"Location": "/moved"}, b""), "/moved": profile, "/symbolz": b"0x1010 work\n"}
    with serving(lambda path, _: (404, {}, b"") if status else answers[path]) as (address, _):
        survives("-top", f"{address}/heap", status=status, preload="libcurl.so.4", env={"SPARED": "*/libcrypto*"})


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
