#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Measures how often a wrong binary that has no build id gives false names, and how often a right one is refused.

Each program is built in several ways, and each build is profiled by five recorders that keep no build id. A pair is one
build's profile with another build's binary. It matters if a tenth or more of the cost would get a false name, which
-trust_binary shows. Each pair is tried with the binary as a copy elsewhere, where only its code can tell, and with the
binary rebuilt at the recorded path. Debian's own programs, whose stacks are broken, must not be refused either.
Needs clang, linux-perf, libgoogle-perftools-dev and libjemalloc-dev; the set `large` also needs libstb-dev,
rapidjson-dev, zlib1g-dev and fonts-dejavu-core.
"""

import json
import random
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import profile_proto
from common import HERE, absolute, chosen, new_parser, run, scratch_folder
from profile_proto import Location

Samples = list[tuple[list[Location], Sequence[int]]]

SOURCES = HERE / "wrong_binary_programs"
LARGE_PROGRAMS: dict[Path, list[str]] = {
    SOURCES / "images.c": [],
    SOURCES / "glyphs.c": [],
    SOURCES / "json.cc": [],
    SOURCES / "patterns.cc": [],
    Path("/usr/share/doc/zlib1g-dev/examples/enough.c"): ["200", "9", "15"],
}
BASE = "gcc -O2 -fno-omit-frame-pointer -fno-toplevel-reorder"  # or a new function would go last, and move nothing
TOOLCHAINS = {
    "base": BASE,
    "another flag": BASE + " -fstack-protector-all",
    "another compiler": "clang -Os -fno-omit-frame-pointer",
    "functions reordered": BASE + " -ffunction-sections -Wl,--sort-section=name",
}
NEW_STATEMENT = " { static volatile long calls; if (++calls < 0) __builtin_abort(); }"
NEW_FUNCTION = "long never_called(const char *text) { long n = 0; while (*text) n = n * 10 + *text++; return n; }\n"
PERF = "perf record -q -N -e cpu-clock:u -F 4000"
# Each runs the command in $@, and leaves the file `profile`.
RECORDERS = {
    "gperftools CPU": 'CPUPROFILE=profile CPUPROFILE_FREQUENCY=1000 LD_PRELOAD=libprofiler.so.0 "$@"',
    "gperftools heap": 'HEAPPROFILE=h LD_PRELOAD=libtcmalloc.so.4 "$@" && mv "$(ls h.*.heap | tail -1)" profile',
    "jemalloc": "MALLOC_CONF=prof:true,prof_accum:true,prof_final:true,lg_prof_sample:12 LD_PRELOAD=libjemalloc.so.2 "
    '"$@" && mv jeprof.*.heap profile',
    "perf -z": PERF + ' -z -g -o profile "$@"',
    "perf to a pipe": PERF + """ -o - sh -c '"$@" >&2' sh "$@" > profile""",
}
# They run in a folder with the file `words`. Debian builds them without frame pointers, except those in Go.
SYSTEM_COMMANDS = [
    '/usr/bin/python3 -c \'import json, re; [re.findall("[a-f]+", json.dumps(w)) for w in open("words")]\'',
    "perl -ne '$n{$_}++ for split /[aeiou]/' words",
    "bash -c 'for ((i = 0; i < 40000; i++)); do x=${i//1/2}; done'",
    "awk '{ n[substr($1, 1, 3)] += length($0) }' words words words",
    "sed -E 's/([a-f])([g-z]+)/\\2\\1/g' words",
    "grep -cE '(.)(.).*\\2\\1' words",
    "sort -R words",
    "gzip -9c words",
    "xz -2c words",
    "zstd -12c words",
    "sha512sum" + " words" * 30,
    "openssl genrsa 2048",
    "git diff --no-index --stat words /etc/passwd",
    "tar cf words.tar /usr/include/linux",
    "find /usr/include /usr/share/doc -regex '.*a.*b.*c.*'",
    "objdump -d /usr/bin/bash",
    "readelf -aW /usr/bin/perl",
    "cc -O2 -S -o - /usr/share/doc/zlib1g-dev/examples/enough.c",
    "node -e 'for (let i = 0; i < 1e5; i++) JSON.parse(JSON.stringify({ i }))'",
    "dpkg-query -S libc",
    "/usr/lib/go/bin/gofmt -l /usr/lib/go/src/go/types/",
    "/usr/lib/go/bin/go doc net/http",
]
REFUSALS = ("layout", "call-sites", "replaced")
MATTERS = 0.1
TARGET = 0.98


def build(source: Path, toolchain: str, folder: Path) -> bool:
    """Headers in `folder` stand in for the system's."""
    folder.mkdir(parents=True, exist_ok=True)
    command = [*toolchain.split(), "-g", "-w", "-I", str(folder), str(source), "-o", str(folder / "program"), "-lm"]
    return subprocess.run(command + ["-lstdc++"] * (source.suffix == ".cc"), capture_output=True).returncode == 0


def record(script: str, command: list[str], folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    run("sh", "-c", script, "sh", *command, cwd=folder)
    return folder / "profile"


def load(trueprof: Path, *arguments: str | Path) -> Samples:
    return profile_proto.stacks(run(trueprof, "-proto", "-all_frames", *arguments))


def sampled_functions(profile: Samples) -> list[tuple[Path, int]]:
    """The file and first line of each of the program's functions that has samples."""
    own = (at for stack, _ in profile for at in stack if at.mapping and at.mapping.file.endswith("/program"))
    functions = {function for at in own for function, _ in at.lines}
    return sorted({(Path(f.file), f.start_line) for f in functions if f.start_line and Path(f.file).is_file()})


def with_statement(before: str, rest: str) -> str:
    return before + rest.replace("{", "{" + NEW_STATEMENT, 1)


def with_function(before: str, rest: str) -> str:
    return before + NEW_FUNCTION + rest


def build_edited(source: Path, file: Path, line: int, edit: Callable[[str, str], str], folder: Path) -> bool:
    """Builds with an edit at the start of a function."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    header = re.search(r"/((stb|rapidjson|bits)/.*)", str(file))
    if header and header[2] == "rapidjson":  # its headers include each other by relative paths
        shutil.copytree(str(file)[: header.end(2)], folder / "rapidjson")
    copy = folder / (header[1] if header else file.name)
    copy.parent.mkdir(exist_ok=True)
    lines = file.read_text().splitlines(keepends=True)
    copy.write_text(edit("".join(lines[: line - 1]), "".join(lines[line - 1 :])))
    return bool(header or file == source) and build(source if header else copy, BASE, folder)


@dataclass
class Build:
    change: str  # from the base
    binary: Path
    profiles: dict[str, Path]  # by recorder


def record_build(change: str, folder: Path, arguments: list[str]) -> Build:
    command = [str(folder / "program"), *arguments]
    profiles = {name: record(script, command, folder / name) for name, script in RECORDERS.items()}
    return Build(change, folder / "program", profiles)


def prepare(trueprof: Path, source: Path, arguments: list[str], work: Path, seed: int) -> list[Build]:
    """The base build comes first."""
    builds = []
    for change, toolchain in TOOLCHAINS.items():
        if not build(source, toolchain, work / change):
            sys.exit(f"cannot build {source} with {toolchain}")
        builds.append(record_build(change, work / change, arguments))
    functions = sampled_functions(load(trueprof, builds[0].profiles["perf -z"]))
    edits = {"a statement added": with_statement} | (
        {"a function added": with_function} if source.suffix == ".c" else {}
    )
    for change, edit in edits.items():
        random.Random(f"{source.name} {change} {seed}").shuffle(functions)
        if not any(build_edited(source, file, line, edit, work / change) for file, line in functions):
            sys.exit(f"cannot build {source} with {change}")
        builds.append(record_build(change, work / change, arguments))
    return builds


def names(stack: list[Location]) -> list[set[str]]:
    """A name in brackets only stands for a function that has none."""
    return [{f.name for f, _ in at.lines if f.name and f.name[0] != "["} for at in stack]


def false_share(truth: Samples, given: Samples) -> float:
    """The share of the cost that has, at any depth, a name that the right binary does not give there."""
    wrong = sum(
        max(values)
        for (right, values), (got, _) in zip(truth, given, strict=True)
        if any(theirs - ours for ours, theirs in zip(names(right), names(got), strict=True))
    )
    return float(wrong / (sum(max(values) for _, values in truth) or 1))


def refusals(trueprof: Path, profile: Path) -> list[str]:
    files = json.loads(run(trueprof, "-explain", "-format=json", profile))["files"]
    attempts = (attempt for file in files for attempt in file["tried"] if attempt["outcome"] in REFUSALS)
    return [f"{profile}: {attempt['path']}: {attempt['detail']}" for attempt in attempts]


@dataclass
class Pair:
    label: str
    change: str
    recorder: str
    false_as_copy: bool
    false_in_place: bool


def judge_pairs(trueprof: Path, builds: list[Build]) -> Iterator[Pair]:
    """Pairs the base build with each other one, in both directions, and gives the pairs that matter."""
    truths = {profile: load(trueprof, profile) for each in builds for profile in each.profiles.values()}
    copies = {each.change: Path(shutil.copy(each.binary, each.binary.with_name("copy"))) for each in builds}
    base, *others = builds
    for other in others:
        for ran, given in ((base, other), (other, base)):
            ran.binary.unlink()
            shutil.copy(copies[given.change], ran.binary)
            for recorder, profile in ran.profiles.items():
                truth, copy = truths[profile], copies[given.change]
                if false_share(truth, load(trueprof, "-trust_binary", copy, profile)) < MATTERS:
                    continue
                yield Pair(
                    label=f"{profile}, with the binary of {given.change}",
                    change=other.change,
                    recorder=recorder,
                    false_as_copy=false_share(truth, load(trueprof, copy, profile)) > 0,
                    false_in_place=false_share(truth, load(trueprof, profile)) > 0,
                )


def record_system_programs(work: Path) -> list[Path]:
    chance = random.Random(0)
    words = ("".join(chance.choices("etaoinshrdlucmfwyp", k=chance.randint(3, 14))) for _ in range(100_000))
    work.mkdir()
    (work / "words").write_text("\n".join(words))
    script = PERF + ' -z -g -o profile sh -c "$1 || true"'
    return [record(script, [command], work).rename(work / str(n)) for n, command in enumerate(SYSTEM_COMMANDS)]


def print_rates(pairs: list[Pair]) -> None:
    groups: dict[str, list[Pair]] = {}
    for pair in pairs:
        groups.setdefault(pair.change, []).append(pair)
    groups |= {name: [pair for pair in pairs if pair.recorder == name] for name in RECORDERS} | {"all": pairs}
    print(f"{'no false name':22} {'pairs':>6} {'as a copy':>10} {'in place':>9}")
    for name, group in groups.items():
        as_copy, in_place = sum(not p.false_as_copy for p in group), sum(not p.false_in_place for p in group)
        print(f"{name:22} {len(group):6} {as_copy:10} {in_place:9}")


def main() -> int:
    parser = new_parser(__doc__, only="among the sets tiny, large and system")
    parser.add_argument("--tiny", type=Path, default=SOURCES / "tiny", help="the folder of the tiny programs")
    parser.add_argument(
        "--keep", type=absolute, metavar="DIR", help="a new folder, in which to keep the builds and profiles"
    )
    parser.add_argument("--seed", type=int, default=0, help="picks the functions to edit")
    args = parser.parse_args()
    sets, trueprof = chosen(args.only, ["tiny", "large", "system"]), args.trueprof
    programs: dict[Path, list[str]] = {
        source: [] for source in sorted(args.tiny.resolve().glob("*.c")) if "tiny" in sets
    }
    programs |= LARGE_PROGRAMS if "large" in sets else {}
    with scratch_folder() as scratch:
        work = args.keep or scratch
        work.mkdir(parents=True, exist_ok=True)
        families = [
            prepare(trueprof, source, given, work / source.stem, args.seed) for source, given in programs.items()
        ]
        right = [profile for builds in families for each in builds for profile in each.profiles.values()]
        right += record_system_programs(work / "system") if "system" in sets else []
        alarms = [found for profile in right if (found := refusals(trueprof, profile))]
        time.sleep(1)  # files that change within a second of a profile may have been copied with it
        pairs = [pair for builds in families for pair in judge_pairs(trueprof, builds)]
    for pair in pairs:
        if pair.false_as_copy or pair.false_in_place:
            print("false names", "in place:" if pair.false_in_place else "as a copy:", pair.label)
    print_rates(pairs)
    print(f"right binaries refused in {len(alarms)} of {len(right)} recordings", *sum(alarms, []), sep="\n")
    missed = max(sum(pair.false_as_copy for pair in pairs), sum(pair.false_in_place for pair in pairs))
    return int(missed > (1 - TARGET) * len(pairs) or bool(alarms))


if __name__ == "__main__":
    sys.exit(main())
