"""Names come out right however a program is linked, loaded and shipped."""

import platform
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


def test_data_addresses_are_named_as_pprof_names_them(pprof):
    Path("data.c").write_text("int table[64] = {1}; int main(void) { return table[0]; }")
    shell("gcc -no-pie data.c -o data")
    address = int(shell("nm data | grep ' table$'").split()[0], 16)
    offset, start = (int(n, 16) & ~0xFFF for n in shell("readelf -lW data | grep 'LOAD.* RW '").split()[1:3])
    mapping = proto.Mapping(str(Path("data").resolve()), start, (address + 256 | 0xFFF) + 1, offset)
    profile = proto.Profile([proto.Sample([proto.Location((), address + 8, mapping)], [1])]).write()
    frames = proto.parse(trueprof("-proto", profile).stdout).samples[0].stack[0].frames
    assert frames == (proto.Frame("table", f"{address:#x} 256"),)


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
        assert "/gone/app: no names in 100% of samples" in warnings
        assert "of 16 return addresses follow a call instruction" in warnings and "-trust_binary" in warnings

    def test_is_an_error_under_strict(self, run):
        result = trueprof("-strict", "-top", run.legacy(), status=2)
        assert result.out == "" and "does not match" in result.err

    def test_can_be_trusted(self, run):
        assert run.named_by("-trust_binary", run.legacy())[0].keys() == run.truth.keys()

    def test_gives_way_to_the_right_one(self, run):
        probes.ship(probes.build(), "profiles")
        found, _ = run.named_by(run.legacy("profiles/cpu.prof"), env={"PPROF_BINARY_PATH": "."})
        assert found == run.truth

    def test_passes_with_too_few_addresses(self, run):
        run.truth = dict(list(run.truth.items())[:3])
        found, warnings = run.named_by(run.legacy())
        assert len(found) == 3 and warnings == ""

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
        stacks = [[handler, trampoline - 20, interrupted - n] for n in range(10, 90)]
        Path("cpu.prof").write_bytes(probes.cpu_profile([(1, stack) for stack in stacks] + [(1, [handler])] * 9, run.maps))
        assert trueprof("-strict", "-top", "cpu.prof").err == ""


def test_a_smaller_build_is_told_by_its_headers():
    run = probes.run(probes.build())
    probes.ship(probes.build(pad=100))
    found, warnings = run.named_by(run.proto(with_ids=False))
    assert not found.keys() & run.only("probe").keys() and "no segment accounts for" in warnings
