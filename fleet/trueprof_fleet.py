#!/usr/bin/python3
# SPDX-License-Identifier: Apache-2.0
"""Merges very many profiles with Dask: a tree of trueprof runs, of which only the last symbolizes."""

# Dask has annotations only in part.
# mypy: allow-untyped-calls

import argparse
import logging
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

try:
    import distributed
    from dask.callbacks import Callback
    from dask.delayed import delayed
except ImportError as missing:
    print(f"trueprof-fleet: {missing}: install Dask distributed (python3-distributed)", file=sys.stderr)
    sys.exit(2)

MERGING = ("-proto", "-symbolize=none")
# Flags that say how to read. One that changed values, such as -divide_by, would apply again at each level of the tree.
READING_FLAG = re.compile(r"--?(max_\w+|tls_\w+|seconds|timeout)=.*")

# What trueprof prints when some or all of its inputs are bad, and as it fetches.
SOME_FAILED = re.compile(r"Fetched \d+ source profiles out of \d+; (\d+) failed")
DUMP_OF_PROCESS = re.compile(r"Dump of process <(.*?)>: .*")
ALL_FAILED = "trueprof: failed to fetch any source profiles"
CHATTER = ("Fetching profile over HTTP", "Please wait...", "Saved profile in", "Generating report in")

Item = TypeVar("Item")


class FleetError(Exception):
    """Ends the run with a message and status 2."""


@dataclass(frozen=True)
class Merged:
    """The result of a step. It carries its own counts, so a step that Dask repeats still counts once."""

    profile: bytes  # empty if every input was bad
    first_input: str  # stands for the part in an error
    inputs: int
    failed: int
    warnings: tuple[str, ...]
    processes: frozenset[str]  # those that inputs are dumps of
    splits_a_process: bool  # dumps of one process were in different batches, and so were added up


@dataclass(frozen=True)
class Steps:
    """How a worker runs trueprof."""

    programs: tuple[str, ...]  # the first that the machine has is used
    folder: str  # what relative paths start from
    flags: tuple[str, ...]  # for every step
    strict: bool
    tag_source: bool
    binary: str | None

    def visible_binary(self) -> list[str]:
        """Stack dumps and MemProf's files need the binary while they are read. Other formats can do without."""
        return [self.binary] if self.binary and os.path.isfile(self.binary) else []

    def run(self, scratch: str, *arguments: str, listing: bytes = b"") -> tuple[int, bytes, list[str]]:
        """The status, the output and the messages."""
        done = subprocess.run(
            [find_program(self.programs), *self.flags, *arguments],
            cwd=self.folder if os.path.isdir(self.folder) else scratch,
            env=os.environ | {"PPROF_TMPDIR": scratch},  # where trueprof keeps a copy of what it fetches
            input=listing,
            capture_output=True,
        )
        return done.returncode, done.stdout, [line for line in lines_of(done.stderr) if not line.startswith(CHATTER)]


def find_program(programs: Sequence[str]) -> str:
    for program in programs:
        if found := shutil.which(program):
            return found
    raise FleetError(f"cannot find {programs[-1]} on {os.uname().nodename}; --trueprof names the program")


def lines_of(text: bytes) -> list[str]:
    return [line for line in os.fsdecode(text).split("\n") if line]


def step_failure(status: int, messages: list[str]) -> FleetError:
    return FleetError(
        "\n".join(m.removeprefix("trueprof: ") for m in messages) or f"trueprof ended with status {status}"
    )


def merge_inputs(steps: Steps, names: Sequence[str]) -> Merged:
    listing = b"".join(os.fsencode(name) + b"\n" for name in names)
    with tempfile.TemporaryDirectory(prefix="trueprof-fleet-") as scratch:
        # A name may be a folder that only workers can see, and its files must be counted.
        status, listing, notes = steps.run(scratch, "-print_sources", "@-", listing=listing)
        if status != 0:
            raise step_failure(status, notes)
        flags = [*MERGING, "-name_processes", f"-strict={int(steps.strict)}", f"-tag_source={int(steps.tag_source)}"]
        status, profile, messages = steps.run(scratch, *flags, *steps.visible_binary(), "@-", listing=listing)
    count = listing.count(b"\n")
    processes = frozenset(match[1] for match in map(DUMP_OF_PROCESS.fullmatch, messages) if match)
    messages = [message for message in messages if not DUMP_OF_PROCESS.fullmatch(message)]
    if status == 0:
        failed = sum(int(match[1]) for match in map(SOME_FAILED.fullmatch, messages) if match)
    elif status == 2 and not steps.strict and (count == 1 or ALL_FAILED in messages):
        failed = count
    else:
        raise step_failure(status, messages)
    notes += [m.removeprefix("trueprof: ") for m in messages if m != ALL_FAILED and not SOME_FAILED.fullmatch(m)]
    # Only trueprof knows which parts of a URL are secret, so one that may have any is not shown.
    is_public = os.path.exists(os.path.join(steps.folder, names[0])) or not re.search("[@?#]", names[0])
    return Merged(
        profile, names[0] if is_public else "a URL", count, failed, tuple(notes), processes, splits_a_process=False
    )


def merge_profiles(steps: Steps, parts: Sequence[Merged]) -> bytes:
    with tempfile.TemporaryDirectory(prefix="trueprof-fleet-") as scratch:
        paths = {f"{scratch}/part-{number}.pb.gz": part for number, part in enumerate(parts)}
        for path, part in paths.items():
            Path(path).write_bytes(part.profile)
        # A part that cannot be read must not pass as one bad input.
        status, profile, messages = steps.run(scratch, *MERGING, "-strict", *paths)
    if status == 0:
        return profile
    for path, part in paths.items():
        messages = [message.replace(path, f"the batch that starts with {part.first_input}") for message in messages]
    raise step_failure(status, messages)


def merge_parts(steps: Steps, *parts: Merged) -> Merged:
    filled = [part for part in parts if part.profile] or [parts[0]]
    processes = frozenset(process for part in parts for process in part.processes)
    is_any_shared = len(processes) < sum(len(part.processes) for part in parts)
    return Merged(
        profile=merge_profiles(steps, filled) if len(filled) > 1 else filled[0].profile,
        first_input=filled[0].first_input,
        inputs=sum(part.inputs for part in parts),
        failed=sum(part.failed for part in parts),
        warnings=tuple(warning for part in parts for warning in part.warnings),
        processes=processes,
        splits_a_process=is_any_shared or any(part.splits_a_process for part in parts),
    )


def once_merged(_part: Merged, name_count: int) -> int:
    """Tells of a batch's end without bringing its profile here."""
    return name_count


def expand(program: str, arguments: Sequence[str], output: str = "") -> list[str]:
    """The inputs in trueprof's arguments. A path that this machine cannot see stays as it is."""
    command = [program, "-print_sources", f"-output={output}", "--", *arguments]
    done = subprocess.run(command, capture_output=True, close_fds=False)  # a list may be a pipe of the shell's
    if done.returncode != 0:
        raise step_failure(done.returncode, lines_of(done.stderr))
    print(os.fsdecode(done.stderr), end="", file=sys.stderr)
    return lines_of(done.stdout)


def is_binary(program: str, path: str) -> bool:
    return os.path.isfile(path) and expand(program, [path, "-"]) == ["-"]


def batches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


class Progress:
    """Shows how many inputs are read, on one line of a terminal or else at most once a second."""

    def __init__(self, total: int) -> None:
        self.total, self.done, self.shown_at = total, 0, 0.0

    def add(self, count: int) -> None:
        in_place = sys.stderr.isatty()
        self.done += count
        if self.done == self.total or time.monotonic() - self.shown_at >= (0.1 if in_place else 1):
            self.shown_at = time.monotonic()
            end = "\r" if in_place and self.done < self.total else "\n"
            print(f"Read {self.done} of {self.total} inputs", end=end, file=sys.stderr, flush=True)


def plan_merge(steps: Steps, names: list[str], options: argparse.Namespace) -> tuple[Any, list[tuple[Any, int]]]:
    """Gives the tree's last step, and each of its first steps with the number of names that it reads.

    Neighbours merge with each other, so the samples keep the order of a flat merge.
    """
    shared = delayed(steps, traverse=False)
    leaves = [
        (delayed(merge_inputs)(shared, delayed(batch, traverse=False)), len(batch))
        for batch in batches(names, options.batch)
    ]
    level = [leaf for leaf, _ in leaves]
    while len(level) > 1:
        level = [delayed(merge_parts)(shared, *parts) for parts in batches(level, options.fan_in)]
    return level[0], leaves


def merge_on_cluster(steps: Steps, names: list[str], options: argparse.Namespace) -> Merged:
    root, leaves = plan_merge(steps, names, options)
    progress = Progress(len(names))
    with distributed.Client(options.scheduler) as client:
        result, *counts = client.compute([root, *(delayed(once_merged)(leaf, count) for leaf, count in leaves)])
        if not client.scheduler_info()["workers"]:
            print("The cluster has no workers yet; waiting for one", file=sys.stderr)
        for count in distributed.as_completed(counts):
            progress.add(count.result())
            count.release()  # or the loss of a worker would repeat its batch for the count's sake
        merged: Merged = result.result()
    return merged


def merge_locally(steps: Steps, names: list[str], options: argparse.Namespace) -> Merged:
    """Runs the steps on threads. A cluster's ports would let any user of the machine run code, even on loopback."""
    root, leaves = plan_merge(steps, names, options)
    progress = Progress(len(names))
    counts = {leaf.key: count for leaf, count in leaves}

    def after_step(key: str, *_: object) -> None:
        if key in counts:
            progress.add(counts[key])

    with ThreadPoolExecutor(options.workers or len(os.sched_getaffinity(0))) as pool, Callback(posttask=after_step):
        merged: Merged = root.compute(scheduler="threads", pool=pool, optimize_graph=False)
    return merged


def binary_path(names: list[str]) -> str:
    """Like trueprof, looks for binaries beside the profiles. Of several folders, a merged profile cannot tell which."""
    path = os.environ.get("PPROF_BINARY_PATH") or os.path.expanduser("~/pprof/binaries")
    folders = {os.path.dirname(name) or "." for name in names if "://" not in name}
    return os.pathsep.join([path, *folders]) if len(folders) == 1 else path


def symbolize(program: str, profile: bytes, names: list[str], options: argparse.Namespace) -> int:
    """The last step runs here, where the binaries are."""
    flags = ["-proto", f"-output={options.output}", f"-symbolize={options.symbolize}", f"-strict={int(options.strict)}"]
    binary = [options.binary] if options.binary else []
    settings = os.environ | {"PPROF_BINARY_PATH": binary_path(names)}
    return subprocess.run([program, *options.flag, *flags, "--", *binary, "-"], input=profile, env=settings).returncode


def at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return number


def reading_flag(text: str) -> str:
    if not READING_FLAG.fullmatch(text):
        raise argparse.ArgumentTypeError("must be -max_...=, -tls_...=, -seconds= or -timeout= with its value")
    return text


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="trueprof-fleet", description=__doc__)
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a path, a URL, a folder, or @FILE with one of those a line")
    add("-o", "--output", "-output", default="merged.pb.gz", metavar="FILE", help="the result (%(default)s)")
    cluster = parser.add_mutually_exclusive_group()
    cluster.add_argument("--scheduler", metavar="ADDRESS", help="use this Dask cluster instead of this machine")
    cluster.add_argument("--workers", type=at_least(1), metavar="N", help="steps to run at once on this machine")
    add("--batch", type=at_least(1), default=250, metavar="N", help="inputs that one step reads (%(default)s)")
    add("--fan-in", type=at_least(2), default=16, metavar="N", help="results that one step merges (%(default)s)")
    add("--trueprof", metavar="PATH", help="the program; by default the one beside this script, or else on PATH")
    add("--binary", metavar="FILE", help="the main binary")
    add("--symbolize", "-symbolize", default="local", metavar="MODE", help="of the last step (%(default)s)")
    add("--tag-source", "-tag_source", action="store_true", help="label each sample with its input")
    add("--strict", "-strict", action="store_true", help="stop at the first bad input")
    add("--flag", type=reading_flag, action="append", default=[], help="a limit or fetching flag: --flag=-seconds=5")
    return parser.parse_intermixed_args()


def program_candidates(named: str | None) -> tuple[str, ...]:
    if named:
        return (os.path.abspath(named) if os.sep in named else named,)
    return str(Path(__file__).resolve().with_name("trueprof")), "trueprof"


def main_binary(program: str, options: argparse.Namespace) -> str | None:
    """As for trueprof, it may also come before the inputs."""
    if options.binary and not is_binary(program, options.binary):
        fault = "not an ELF, Mach-O or PE file" if os.path.exists(options.binary) else "missing"
        raise FleetError(f"--binary: {options.binary} is {fault}")
    first, *others = options.inputs
    named: str | None = options.binary or (first if others and is_binary(program, first) else None)
    return named and os.path.abspath(named)


def is_among(path: str, names: list[str]) -> bool:
    return os.path.exists(path) and any(os.path.exists(name) and os.path.samefile(path, name) for name in names)


def run(options: argparse.Namespace) -> int:
    if not os.path.isdir(os.path.dirname(options.output) or "."):
        raise FleetError(f"--output: the folder of {options.output} is missing")
    if os.path.isdir(options.output):
        raise FleetError(f"--output: {options.output} is a folder")
    programs = program_candidates(options.trueprof)
    program = find_program(programs)
    options.binary = main_binary(program, options)
    steps = Steps(programs, os.getcwd(), tuple(options.flag), options.strict, options.tag_source, options.binary)
    names = expand(program, options.inputs, options.output)
    if "-" in names:
        raise FleetError("workers cannot read a profile from standard input")
    merge = merge_on_cluster if options.scheduler else merge_locally
    merged = merge(steps, names, options)
    if merged.splits_a_process:
        print("Some inputs are dumps of one process; one step reads them all, to find the last", file=sys.stderr)
        options.batch = len(names)
        merged = merge(steps, names, options)
    for warning in merged.warnings:
        print(warning, file=sys.stderr)
    print(f"Merged {merged.inputs - merged.failed} of {merged.inputs} inputs; {merged.failed} failed", file=sys.stderr)
    if not merged.profile:
        raise FleetError("no input could be read")
    if merged.failed and is_among(options.output, names):
        raise FleetError(f"will not replace {options.output}: it is an input, and not every input could be read")
    return 0 if symbolize(program, merged.profile, names, options) == 0 else 2


def main() -> int:
    options = parse_arguments()
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))  # so that temporary files are removed
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # Dask's client can leave a timer behind as it closes
    try:
        return run(options)
    except (FleetError, OSError, ValueError, distributed.KilledWorker) as error:
        print(f"trueprof-fleet: {error}", file=sys.stderr)
    except distributed.CancelledError:
        print("trueprof-fleet: the scheduler went away, or cancelled the work", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 2


if __name__ == "__main__":
    sys.exit(main())
