"""Names come out right however a program is linked, loaded and shipped."""

from pathlib import Path

import pytest
from support import probes, proto
from support.probes import shell
from support.run import trueprof

FAR = "-Wl,--section-start=.fartext=0x800000"
LAYOUTS = [
    *((linker, "", mode) for linker in ("bfd", "gold", "lld", "mold") for mode in ("-pie", "-no-pie")),
    ("bfd", "-Wl,-z,noseparate-code", "-pie"),
    ("bfd", "-Wl,-z,max-page-size=0x200000", "-pie"),
    ("bfd", FAR, "-pie"),
    ("bfd", FAR, "-no-pie"),
    ("mold", FAR, "-pie"),
    ("lld", "-Wl,-z,max-page-size=0x10000", "-pie"),
    ("lld", "-Wl,--no-rosegment", "-pie"),
    ("lld", "-Wl,--image-base=0x7000000", "-pie"),
    ("lld", "-Wl,--build-id=none", "-pie"),
]


@pytest.mark.parametrize("layout", LAYOUTS, ids=" ".join)
def test_every_linker_and_layout(layout):
    built = probes.build(*layout)
    run = probes.run(built)
    for profile in (run.legacy(), run.proto(), run.proto("no-ids.pb.gz", with_ids=False)):
        assert run.named_by(profile, env={"PPROF_BINARY_PATH": built}) == (run.truth, "")


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("action", ["half", "all"])
def test_text_moved_to_anonymous_memory(linker, action):
    built = probes.build(linker)
    run = probes.run(built, action)
    assert any(not m.file and m.start <= min(run.truth) < m.limit for m in run.mappings())
    probes.ship(built)
    assert run.named_by(run.legacy())[0] == run.truth
    Path("app").rename("renamed")
    assert run.named_by("renamed", "cpu.prof")[0] == run.truth


@pytest.mark.parametrize("layout,action", [(("lld",), ""), (("bfd", FAR), ""), (("bfd",), "half"), (("mold",), "all")])
def test_a_profile_saved_before_symbolizing_gives_the_same_names(layout, action):
    built = probes.build(*layout)
    run = probes.run(built, action)
    trueprof("-symbolize=none", "-proto", "-output=saved.pb.gz", run.legacy())
    assert run.named_by("saved.pb.gz")[0] == {}
    assert run.named_by("saved.pb.gz", env={"PPROF_BINARY_PATH": built})[0] == run.truth
    assert run.named_by(built / "app", "saved.pb.gz")[0] == run.truth


def test_a_saved_profile_remembers_where_its_files_were_found():
    built = probes.build()
    run = probes.run(built)
    trueprof("-symbolize=none", "-proto", "-output=saved.pb.gz", run.legacy(), env={"PPROF_BINARY_PATH": built})
    assert run.named_by("saved.pb.gz") == (run.truth, "")


@pytest.mark.parametrize("mode", ["-pie", "-no-pie"])
def test_a_profile_that_pprof_saved(pprof, mode):
    built = probes.build("bfd", "", mode)
    run = probes.run(built)
    pprof("-symbolize=none", "-proto", "-output=saved.pb.gz", run.legacy())
    assert run.named_by(built / "app", "saved.pb.gz") == (run.truth, "")


@pytest.mark.parametrize("layout", [("bfd",), ("lld",), ("gold", "", "-no-pie"), ("bfd", FAR)], ids=" ".join)
def test_debug_files_alone(layout):
    built = probes.build(*layout)
    run = probes.run(built)
    shell(f"for f in app libprobe.so; do objcopy --only-keep-debug {built}/$f $f.debug; done")
    assert run.named_by(run.legacy())[0] == run.truth
    assert run.named_by("app.debug", run.proto())[0] == run.truth


def test_a_stripped_binary_lends_its_headers_to_a_named_debug_file():
    built = probes.build("lld")
    run = probes.run(built, "half")
    shell(f"objcopy --only-keep-debug {built}/app symbols")
    found, warnings = run.named_by("symbols", run.legacy())
    assert found == {} and "a debug file alone" in warnings
    shell(f"strip {built}/app -o app")
    assert run.named_by("symbols", "cpu.prof")[0] == run.only("probe")


def test_a_profile_without_a_map_needs_its_program_named():
    built = probes.build("bfd", "", "-no-pie")
    run = probes.run(built)
    run.truth = run.only("probe")
    proto.Profile([proto.Sample([proto.Location((), at)], [1]) for at in run.truth]).write("bare.pb.gz")
    assert run.named_by(built / "app", "bare.pb.gz") == (run.truth, "")
    found, warnings = run.named_by("bare.pb.gz")
    assert found == {} and "trueprof PROGRAM PROFILE" in warnings


def test_data_addresses_are_named_as_pprof_names_them():
    Path("data.c").write_text("int table[64] = {1}; int main(void) { return table[0]; }")
    shell("gcc -no-pie data.c -o data")
    address = int(shell("nm data | grep ' table$'").split()[0], 16)
    offset, start = (int(n, 16) & ~0xFFF for n in shell("readelf -lW data | grep 'LOAD.* RW '").split()[1:3])
    mapping = proto.Mapping(str(Path("data").resolve()), start, (address + 256 | 0xFFF) + 1, offset)
    profile = proto.Profile([proto.Sample([proto.Location((), address + 8, mapping)], [1])]).write()
    frames = proto.parse(trueprof("-proto", profile).stdout).samples[0].stack[0].frames
    assert frames == (proto.Frame("table", f"{address:#x} 256"),)
