"""Builds and runs a program that reports its own addresses, and writes profiles of them."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support import proto
from support.legacy import cpu_profile
from support.run import built_once, trueprof

SOURCES = Path(__file__).parent.parent / "probes"
PROGRAM, LIBRARY = "app", "libprobe.so"


def shell(command, cwd="."):
    return subprocess.run(command, shell=True, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def build_id(path):
    found = re.search(r"Build ID: (\w+)", shell(f"readelf -nW '{path}' 2>/dev/null"))
    return found[1] if found else ""


def build(linker="bfd", flags="", program_flags="-pie", pad=1000, compile_flags=""):
    """A folder with the program and its library, which tests must not change."""

    def compile_sources(folder):
        shell(f"gcc -O2 -g -fPIC {compile_flags} -DPAD='\"{pad}\"' -c {SOURCES}/*.c", folder)

    def link(folder):
        command = f"gcc -fuse-ld={linker} -Wl,--build-id {flags}"
        shell(f"{command} -shared {objects}/library.o -o {LIBRARY}", folder)
        shell(f"{command} {program_flags} {objects}/program.o -L. -lprobe -o {PROGRAM}", folder)

    objects = built_once("probes", compile_sources, pad, compile_flags, *sorted(SOURCES.iterdir()))
    return built_once("layout", link, objects.name, linker, flags, program_flags)


def ship(built, folder="."):
    """Copies the binaries to where a test may change them."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name in (PROGRAM, LIBRARY):
        shutil.copy(built / name, folder)


@dataclass
class Run:
    truth: dict  # from one less than a return address to (function, line)
    maps: str  # with the binaries in a folder that does not exist
    ids: dict

    def legacy(self, path="cpu.prof"):
        """A gperftools profile in which each address calls a leaf of its own."""
        leaf = min(self.truth) - 40  # among the no-ops before the first call
        Path(path).write_bytes(cpu_profile([(1, [leaf - n, at + 1]) for n, at in enumerate(self.truth)], self.maps))
        return path

    def mappings(self, with_ids=True):
        rows = (line.split(maxsplit=5) for line in self.maps.splitlines())
        return [
            proto.Mapping(path, *(int(n, 16) for n in (*span.split("-"), offset)), self.ids.get(path, "") * with_ids)
            for span, rights, offset, _, _, *rest in rows
            for path in ["".join(rest)]
            if "x" in rights
        ]

    def proto(self, path="cpu.pb.gz", with_ids=True):
        """A profile.proto with the mappings of code alone, and each address as a leaf."""
        mappings = self.mappings(with_ids)
        mappings.sort(key=lambda m: not m.file.endswith(PROGRAM))
        stacks = [[proto.Location((), at, m)] for at in self.truth for m in mappings if m.start <= at < m.limit]
        return proto.Profile([proto.Sample(stack, [1]) for stack in stacks], mappings=mappings).write(path)

    def named_by(self, *args, **options):
        """What trueprof makes of each address, as in `truth`, and its warnings."""
        result = trueprof("-proto", *args, **options)
        found = {}
        for at in (at for sample in proto.parse(result.stdout).samples for at in sample.stack):
            if at.address in self.truth and at.frames and at.frames[0].name[:1] not in ("", "["):
                found[at.address] = (at.frames[0].name, at.frames[0].line)
        return found, result.err

    def only(self, prefix):
        return {at: frame for at, frame in self.truth.items() if frame[0].startswith(prefix)}


def run(built, action=""):
    report, maps = shell(f"LD_LIBRARY_PATH={built} {built}/{PROGRAM} {action}").split("\n\n")
    truth = {int(at, 16) - 1: (name, int(line)) for at, name, line in map(str.split, report.splitlines())}
    ids = {f"/gone/{name}": build_id(built / name) for name in (PROGRAM, LIBRARY)}
    return Run(truth, maps.replace(str(built), "/gone"), ids)
