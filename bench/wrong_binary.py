#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Measures how often trueprof notices a wrong binary that has no build id, and how often it doubts a right one.

Each program is built in several ways and profiled with gperftools. A pair is one build's profile with another
build's binary. It matters if a tenth or more of the samples would get a false name, which -trust_binary shows.
Needs clang, libgoogle-perftools-dev, libstb-dev, rapidjson-dev, zlib1g-dev and fonts-dejavu-core.
"""

import argparse
import itertools
import json
import os
import random
import re
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests/e2e"))
from support import proto  # noqa: E402

SOURCES = ROOT / "bench/wrong_binary_programs"
PROGRAMS: dict[str, tuple[Path, list[str]]] = {
    "images": (SOURCES / "images.c", []),
    "glyphs": (SOURCES / "glyphs.c", []),
    "json": (SOURCES / "json.cc", []),
    "patterns": (SOURCES / "patterns.cc", []),
    "enough": (Path("/usr/share/doc/zlib1g-dev/examples/enough.c"), ["200", "9", "15"]),
}
TOOLCHAINS = {
    "base": "gcc -O2",
    "flag-O3": "gcc -O3",
    "flag-frames": "gcc -O2 -fno-omit-frame-pointer",
    "flag-protector": "gcc -O2 -fstack-protector-strong",
    "compiler": "clang -O2",
}
EDITS = 3
NEW_STATEMENT = ' { static volatile int traced; if (traced) __builtin_printf("%d\\n", traced); }'
MATTERS = 0.1
TARGET = 0.95


def build(source: Path, toolchain: str, folder: Path) -> bool:
    """Headers in `folder` stand in for the system's."""
    folder.mkdir(parents=True, exist_ok=True)
    libraries = ["-lm", "-lstdc++", "-Wl,--no-as-needed", "-lprofiler"]
    command = [*toolchain.split(), "-g", "-w", "-I", str(folder), str(source), "-o", str(folder / "program")]
    return subprocess.run([*command, *libraries], capture_output=True).returncode == 0


def record(folder: Path, arguments: list[str]) -> None:
    env = os.environ | {"CPUPROFILE": str(folder / "cpu.prof"), "CPUPROFILE_FREQUENCY": "1000"}
    subprocess.run([folder / "program", *arguments], env=env, capture_output=True, check=True)


def load(trueprof: Path, binary: Path, profile: Path, *flags: str) -> proto.Profile:
    command = [str(trueprof), *flags, "-proto", str(binary), str(profile)]
    return proto.parse(subprocess.run(command, capture_output=True, check=True).stdout)


def sampled_functions(trueprof: Path, folder: Path) -> list[tuple[str, int]]:
    """The file and first line of each of the program's functions that has samples."""
    samples = load(trueprof, folder / "program", folder / "cpu.prof").samples
    own = (at for sample in samples for at in sample.stack if at.mapping.file.endswith("/program"))
    return sorted({(f.file, f.start_line) for at in own for f in at.frames if f.start_line and Path(f.file).is_file()})


def build_edited(source: Path, file: Path, line: int, folder: Path) -> bool:
    """Builds with one more statement at the start of a function."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    header = re.search(r"/((stb|rapidjson|bits)/.*)", str(file))
    if header and header[2] == "rapidjson":  # its headers include each other by relative paths
        shutil.copytree(str(file)[: header.end(2)], folder / "rapidjson")
    copy = folder / (header[1] if header else file.name)
    copy.parent.mkdir(exist_ok=True)
    lines = file.read_text().splitlines(keepends=True)
    copy.write_text("".join(lines[: line - 1]) + "".join(lines[line - 1 :]).replace("{", "{" + NEW_STATEMENT, 1))
    return bool(header or file == source) and build(source if header else copy, TOOLCHAINS["base"], folder)


def prepare(trueprof: Path, name: str, work: Path, seed: int) -> list[Path]:
    """Builds and records what is not there yet, and returns a folder for each build."""
    source, arguments = PROGRAMS[name]
    folders = [work / name / variant for variant in [*TOOLCHAINS, *(f"edit-{seed * EDITS + n}" for n in range(EDITS))]]
    for folder in folders:
        if (folder / "cpu.prof").exists():
            continue
        if folder.name in TOOLCHAINS:
            built = build(source, TOOLCHAINS[folder.name], folder)
        else:
            functions = sampled_functions(trueprof, folders[0])
            random.Random(f"{name} {folder.name}").shuffle(functions)
            built = any(build_edited(source, Path(file), line, folder) for file, line in functions)
        if not built:
            sys.exit(f"cannot build {folder}")
        record(folder, arguments)
    return folders


def names(profile: proto.Profile) -> list[list[list[str]]]:
    return [[[frame.name for frame in at.frames if frame.name] for at in sample.stack] for sample in profile.samples]


def false_share(truth: proto.Profile, trusted: proto.Profile) -> float:
    """The share of samples that have, at any depth, a name that the right binary does not give there."""
    counts: list[int] = [sample.values[0] for sample in truth.samples]
    wrong = [
        any(set(got) - set(right) for right, got in zip(*stacks, strict=True))
        for stacks in zip(names(truth), names(trusted), strict=True)
    ]
    return sum(itertools.compress(counts, wrong)) / sum(counts) if counts else 0.0


def refusal(trueprof: Path, binary: Path, profile: Path) -> str:
    """Why the binary is refused, or nothing if it is taken."""
    command = [str(trueprof), "-explain", "-format=json", str(binary), str(profile)]
    files = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["files"]
    outcomes = [attempt["outcome"] for file in files for attempt in file["tried"] if attempt["path"] == str(binary)]
    return next((outcome for outcome in outcomes if outcome in ("layout", "call-sites")), "")


@dataclass
class Pair:
    label: str
    kind: str
    false_share: float
    refusal: str


def judge_pairs(trueprof: Path, folders: list[Path]) -> list[Pair]:
    """Pairs the base build with each other one, in both directions."""
    base, *others = folders
    pairs = []
    for other in others:
        for ran, given in ((base, other), (other, base)):
            profile, binary = ran / "cpu.prof", given / "program"
            truth, trusted = load(trueprof, ran / "program", profile), load(trueprof, binary, profile, "-trust_binary")
            label = f"{base.parent.name}: profile of {ran.name}, binary of {given.name}"
            kind = other.name.partition("-")[0]
            pairs.append(Pair(label, kind, false_share(truth, trusted), refusal(trueprof, binary, profile)))
    return pairs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trueprof", type=Path, default=ROOT / "build/trueprof")
    parser.add_argument("--work", type=Path, default=ROOT / "build/wrong-binary", help="keeps builds and profiles")
    parser.add_argument("--seed", type=int, default=0, help="picks the functions to edit")
    parser.add_argument("-v", "--verbose", action="store_true", help="print every pair")
    args = parser.parse_args()
    builds = [prepare(args.trueprof, name, args.work.resolve(), args.seed) for name in PROGRAMS]
    pairs = [pair for folders in builds for pair in judge_pairs(args.trueprof, folders)]
    alarms = [f for folders in builds for f in folders if refusal(args.trueprof, f / "program", f / "cpu.prof")]

    mattering = [pair for pair in pairs if pair.false_share >= MATTERS]
    for pair in pairs if args.verbose else [pair for pair in mattering if not pair.refusal]:
        print(f"{pair.refusal or 'taken':10} {pair.false_share:4.0%} false  {pair.label}")
    for kind, count in Counter(pair.kind for pair in mattering).items():
        print(f"{kind}: {sum(bool(p.refusal) for p in mattering if p.kind == kind)} of {count} caught")
    caught = Counter(pair.refusal for pair in mattering if pair.refusal)
    rate = caught.total() / len(mattering)
    print(f"{len(pairs)} pairs, {len(mattering)} that matter: {caught.total()} caught ({rate:.1%}), {dict(caught)}")
    print(f"false alarms: {len(alarms)} of {sum(map(len, builds))} right binaries", *alarms)
    return int(rate < TARGET or bool(alarms))


if __name__ == "__main__":
    sys.exit(main())
