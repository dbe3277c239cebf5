"""-bundle: what goes in, that it stands in for every file, and that a stranger's is harmless."""

import gzip
import json
import platform
import shutil
from pathlib import Path

import pytest
from support.bundles import BUNDLE, handmade_bundle
from support.listings import (
    KERNELS,
    Loaded,
    as_json,
    compile_kernels,
    objdump,
    profile_of_lines,
    symbols,
    tool,
    write_files,
)
from support.proto import Frame, Profile, Sample, decode, message, varint
from support.run import trueprof
from support.web import Server

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the programs' instructions are x86-64's")

LISTINGS = [
    *"-list=. -disasm=. -top -tree -traces -paths".split(),
    "-list=. -noinlines -sample_index=0",
    "-disasm=. -intel_syntax -sample_index=0",
    "-disasm=checked -format=json",
    f"-disasm=. -tools=objdump:{Path(shutil.which('objdump')).parent}",
    f"-disasm=. -tools=llvm-objdump:{Path(shutil.which('llvm-objdump')).parent}",
    "-weblist=. -output=/dev/stdout",
]


def profile_of(binary, spans, path="project/cpu.pb.gz", **options):
    """A sample at every third instruction. Those of `checked` have a cost only in the first column."""
    loaded = Loaded(binary, **options)
    samples = [
        Sample([loaded.at(address)], [1, 0 if name == "checked" and address != span.start else 10])
        for name, span in spans.items()
        for address in list(objdump(binary, span))[::3]
    ]
    return Path(Profile(samples, [("samples", "count"), ("cpu", "nanoseconds")]).write(path)).resolve()


def sampled_functions(binary):
    return {name: span for name, span in symbols(binary).items() if name.startswith(("checked", "sum_squares"))}


@pytest.fixture
def project():
    """A program with its source and a profile, in the folder `project`."""
    binary = compile_kernels("project")
    return profile_of(binary, sampled_functions(binary))


def bundle_of(profile, *flags, path="sent.pb.gz", cwd="project"):
    path = Path(path).resolve()
    return path, trueprof("-bundle", f"-output={path}", *flags, profile, cwd=cwd).err


def outputs(reports, *inputs, **options):
    return {flags: trueprof(*flags.split(), *inputs, **options).out for flags in reports}


def content(path):
    return gzip.decompress(Path(path).read_bytes())


def test_a_bundle_does_not_tell_where_it_was_made():
    write_files("private", {"moved.go": "package a\n\n\nfunc walk() {\n}\n"})
    frames = [Frame("a.walk", "moved.go", 3, start_line=2), Frame("a.run", "lost.go", 3)]
    profile = Path(Profile([Sample(frames, [1])]).write("plain.pb.gz")).resolve()
    path, _ = bundle_of(profile, cwd="private")
    assert b"private" not in content(path)
    assert "moved.go has changed" in trueprof("-list=walk", path).err


def test_a_bundle_alone_gives_the_reports_of_the_original(project, pprof):
    start = symbols("project/kernels")["sum_squares"].start
    reports = [*LISTINGS, f"-disasm={start + 1:#x}", f"-list={start + 1:#x}"]
    expected = outputs(reports, project, cwd="project")
    assert "PART ====" in expected["-disasm=."] and "&lt;b&gt;squared" in expected["-weblist=. -output=/dev/stdout"]
    bundle, told = bundle_of(project)
    assert f"2 functions from 1 binary, and 1 source file:\n  {project.parent}/kernels.c\n" in told
    shutil.rmtree("project")
    before = set(Path().rglob("*"))
    assert outputs(reports, bundle) == expected
    assert set(Path().rglob("*")) == before
    assert pprof("-top", "-symbolize=none", bundle).out == expected["-top"]
    assert trueprof("-strict", "-disasm=.", bundle).err == ""
    again, _ = bundle_of(bundle, path="again.pb.gz", cwd=".")
    assert outputs(["-list=.", "-disasm=."], again).items() <= expected.items()


def test_the_web_views_work_and_nothing_else_embeds_source(project):
    bundle, _ = bundle_of(project)
    assert b"sum += square" in content(bundle) and BUNDLE not in decode(
        gzip.decompress(trueprof("-proto", project).stdout)
    )
    shutil.rmtree("project")
    assert BUNDLE not in decode(gzip.decompress(trueprof("-proto", bundle).stdout))
    with Server(bundle) as server:
        assert "sum += square" in json.dumps(server.data("source", f="sum_squares"))
        assert "imul" in json.dumps(server.data("disasm", f="sum_squares"))
        assert BUNDLE not in decode(gzip.decompress(server.request("/download").body))


def test_placeholders_keep_their_code():
    binary = compile_kernels("project")
    spans = sampled_functions(binary)
    tool("strip", binary)
    profile = profile_of(binary, spans)
    expected = outputs(["-top", "-disasm=."], profile)
    assert f"ROUTINE ======================== [kernels+{spans['sum_squares'].start:#x}]" in expected["-disasm=."]
    bundle, _ = bundle_of(profile)
    shutil.rmtree("project")
    assert outputs(expected, bundle) == expected
    assert "the profile is a bundle" in trueprof("-explain", bundle).out


def test_thumb_code_and_the_data_in_it():
    write_files(
        "project", {"f.s": ".thumb\n.globl f\n.type f,%function\nf: ldr r0, 1f\nb f\n1: .word 7\n.size f,.-f\n"}
    )
    flags = "--target=armv7-linux-gnueabihf -nostdlib -shared -fuse-ld=lld -Wl,--build-id,-Bsymbolic"
    tool("clang", *flags.split(), "-o", "project/f.so", "project/f.s")
    binary = Path("project/f.so").resolve()
    start = int(tool("llvm-nm", "-g", binary).split()[0], 16) & ~1
    profile = Path(Loaded(binary).profile([start], "project/cpu.pb.gz")).resolve()
    expected = outputs(
        [flags for flags in LISTINGS if "-disasm=. " in flags + " " and "=objdump" not in flags], profile
    )
    assert ".byte\t0x07" in expected["-disasm=."] and "<f>" in expected["-disasm=."]
    bundle, _ = bundle_of(profile)
    shutil.rmtree("project")
    assert outputs(expected, bundle) == expected


def test_bundles_merge_and_compare(project):
    binary = Path("project/kernels").resolve()
    other = profile_of(binary, {"main": symbols(binary)["main"], **sampled_functions(binary)}, "project/more.pb.gz")
    moved = compile_kernels("project/old", "-O1", source="\n\n" + KERNELS)
    old = profile_of(moved, sampled_functions(moved), "project/old/cpu.pb.gz")
    bundles = {each: bundle_of(each, path=f"{n}.pb.gz")[0] for n, each in enumerate([project, other, old])}
    reports = ["-list=.", "-disasm=.", "-top"]

    def combined(given):
        first, second, third = given
        return [outputs(reports, *inputs, second) for inputs in ([first], ["-base", first], ["-diff_base", third])]

    expected = combined(bundles.keys())
    assert outputs(["-disasm=."], bundles[project], other).items() <= expected[0].items()
    comparison, _ = bundle_of(other, "-diff_base", old)
    shutil.rmtree("project")
    assert combined(bundles.values()) == expected
    assert outputs(reports, comparison) == expected[2]


def test_filters_decide_what_goes_in(project):
    assert "1 function from" in bundle_of(project, "-focus=sum_squares")[1]
    assert "no matches" in trueprof("-disasm=checked", "sent.pb.gz", status=2).err


def test_only_sources_under_the_roots_go_in():
    files = {"project/a.c": "own\n", "project/.private/key": "hidden\n", "outside/b.c": "foreign\n"}
    write_files(".", files)
    Path("project/link.c").symlink_to("../outside/b.c")
    names = [str(Path(name).resolve()) for name in files] + ["link.c", "../outside/b.c"]
    profile = Path(Profile([Sample([Frame(f"f{n}", name, 1)], [1]) for n, name in enumerate(names)]).write()).resolve()
    bundle, told = bundle_of(profile)
    assert f"1 source file:\n  {names[0]}\nThese sources are left out" in told
    assert b"own\n" in content(bundle) and b"hidden\n" not in content(bundle) and b"foreign\n" not in content(bundle)
    assert b"foreign\n" in content(bundle_of(profile, "-source_path=../outside")[0])


def test_source_in_debug_information_stays_out():
    binary = compile_kernels("built", "-gdwarf-5", "-gembed-source", compiler="clang")
    Path("built/kernels.c").unlink()
    profile = profile_of(binary, sampled_functions(binary), "built/cpu.pb.gz")
    assert "sum += square" in trueprof("-list=.", profile).out
    assert b"sum += square" not in content(bundle_of(profile, cwd="built")[0])


def test_a_bundle_never_leads_to_local_files(project):
    bundle, _ = bundle_of(project)
    Path("project/kernels.c").write_text("local text\n" * 50)
    compile_kernels("other", "-O0")
    shutil.copy("other/kernels", "project/kernels")
    assert "local text" not in trueprof("-list=.", bundle, cwd="project").out
    assert "imul" in trueprof("-disasm=.", bundle, cwd="project").out

    Path("empty").mkdir()
    names_only = Path(profile_of_lines("main", str(Path("project/kernels.c").resolve()), {3: 1})).resolve()
    bare, _ = bundle_of(names_only, path="bare.pb.gz", cwd="empty")
    result = trueprof("-list=.", bare, cwd="project")
    assert "local text" not in result.out and "the bundle does not have it" in result.err
    assert "local text" not in trueprof("-list=.", "-source_path=.", bare, cwd="empty").out
    assert "local text" in trueprof("-list=.", "-source_path=../project", bare, cwd="empty").out


def test_a_binary_is_looked_for_only_if_one_is_named(project):
    bundle, told = bundle_of(project, "-symbolize=none")
    assert "sum_squares" not in trueprof("-top", bundle).out and "2 functions" in told
    assert "sum_squares" in trueprof("-top", "project/kernels", bundle).out


def test_a_doubt_about_a_source_travels_with_it():
    binary = compile_kernels("project", "-gdwarf-5", compiler="clang")
    Path("project/kernels.c").write_text(KERNELS + "\n")
    bundle, told = bundle_of(profile_of(binary, sampled_functions(binary)))
    assert "checksum differs" in told and "checksum differs" in trueprof("-list=.", bundle).err


def test_only_a_bundle_replaces_a_bundle(project):
    bundle, _ = bundle_of(project)
    bundle_of(project)
    shutil.copy(project, "plain.pb.gz")
    for command, output, source, reason in [
        ("-proto", bundle, project, "it is a bundle"),
        ("-proto", bundle, bundle, "it is a bundle"),
        ("-top", bundle, project, "it is a bundle"),
        ("-bundle", bundle, bundle, "it is an input"),
        ("-bundle", "plain.pb.gz", project, "it is a profile"),
        ("-bundle", "project/kernels.c", project, "this run has read it"),
    ]:
        before = Path(output).read_bytes()
        assert reason in trueprof(command, f"-output={output}", source, status=2).err
        assert Path(output).read_bytes() == before


def test_the_documented_layout_is_read():
    Path("made").write_bytes(handmade_bundle())
    rows = as_json("-weblist=.", "made")["routines"][0]["lines"]
    assert [(row["text"], [i["text"].split()[-1] for i in row["instructions"]]) for row in rows] == [
        ("first", ["nop"]),
        ("second", ["<other+0x1>", "retq"]),
    ]


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"sites": []}, "is not valid"),
        ({"sites": [message((1, 2))]}, "is not valid"),
        ({"frames": [message((6, 1))]}, "is not valid"),
        ({"frames": []}, "is not valid"),
        ({"sources": [message((1, 99))]}, "is not valid"),
        ({"excerpts": [message((1, 0), (5, b"\x90"))]}, "is not valid"),
        ({"excerpts": [message((1, 1), (2, 2**64 - 1), (5, b"\x90\x90"))]}, "is not valid"),
        ({"excerpts": [message((1, 1), (5, b"\x90"), (7, varint(2) + varint(0)))]}, "is not valid"),
        ({"frames": [message((6, n)) for n in range(1100)]}, "-max_inline_depth"),
        ({"strings": [b"x" * (2**20 + 1)]}, "-max_name_length"),
        ({"excerpts": [message((1, 1), (5, bytes(9 << 20)))]}, "-max_expansion"),
    ],
)
def test_a_bad_bundle_is_refused(changes, cause):
    Path("made").write_bytes(gzip.compress(handmade_bundle(**changes), 1))
    refusal = trueprof("-disasm=.", "made", status=2).err
    assert "made: " in refusal and cause in refusal


@pytest.mark.parametrize("changes, cause", [({"version": 2}, "a newer trueprof"), ({"locations": 5}, "another tool")])
def test_a_bundle_that_cannot_be_used_leaves_the_profile(changes, cause):
    Path("made").write_bytes(handmade_bundle(**changes))
    result = trueprof("-top", "made")
    assert "work" in result.out and cause in result.err


def test_a_summary_quotes_the_bundled_source():
    Path("made").write_bytes(handmade_bundle())
    Path("app.c").write_text("local text\n")
    summary = trueprof("-summary", "made").out
    assert "first" in summary and "local text" not in summary
