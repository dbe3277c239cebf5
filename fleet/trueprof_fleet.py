#!/usr/bin/python3
# SPDX-License-Identifier: Apache-2.0
"""Merges very many profiles on a Dask cluster: a tree of trueprof runs, of which only the last symbolizes."""

# Dask has annotations only in part.
# mypy: allow-untyped-calls

import argparse
import contextlib
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

try:
    import dask
    import distributed
    from dask.delayed import delayed
except ImportError as missing:
    print(f"trueprof-fleet: {missing}: install Dask distributed (python3-distributed)", file=sys.stderr)
    sys.exit(2)

LOOPBACK = "127.0.0.1"
MOST_LOCAL_WORKERS = 4  # they only wait for trueprof, so threads supply the rest

# What trueprof prints when some or all of its sources are bad, and as it fetches.
SOME_FAILED = re.compile(r"Fetched \d+ source profiles out of \d+; (\d+) failed")
ALL_FAILED = "trueprof: failed to fetch any source profiles"
CHATTER = ("Fetching profile over HTTP", "Please wait...", "Saved profile in", "Generating report in")

Item = TypeVar("Item")


class FleetError(Exception):
    """Ends the run with a message and status 2."""


@dataclass(frozen=True)
class Merged:
    """The result of a step. It carries its own counts, so a step that Dask repeats still counts once."""

    profile: bytes  # empty if every input was bad
    inputs: int
    failed: int
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Steps:
    """How a worker runs trueprof."""

    programs: tuple[str, ...]  # the first that the machine has is used
    folder: str  # what relative paths start from
    reading_flags: tuple[str, ...]
    strict: bool

    def find_program(self) -> str:
        for program in self.programs:
            if found := shutil.which(program):
                return found
        raise FleetError(f"cannot find {self.programs[-1]} on {os.uname().nodename}; --trueprof names the program")

    def run(self, scratch: str, *arguments: str) -> tuple[int, bytes, list[str]]:
        """The status, the merged profile and the messages."""
        done = subprocess.run(
            [self.find_program(), "-proto", "-symbolize=none", *arguments],
            cwd=self.folder if os.path.isdir(self.folder) else scratch,
            env=os.environ | {"PPROF_TMPDIR": scratch},  # where trueprof keeps a copy of what it fetches
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        messages = [line for line in os.fsdecode(done.stderr).split("\n") if line and not line.startswith(CHATTER)]
        return done.returncode, done.stdout, messages


def step_failure(status: int, messages: list[str]) -> FleetError:
    return FleetError(
        "\n".join(m.removeprefix("trueprof: ") for m in messages) or f"trueprof ended with status {status}"
    )


def merge_inputs(steps: Steps, names: Sequence[str]) -> Merged:
    with tempfile.TemporaryDirectory(prefix="trueprof-fleet-") as scratch:
        listing = Path(scratch, "inputs")
        listing.write_bytes(b"".join(os.fsencode(name) + b"\n" for name in names))
        status, profile, messages = steps.run(scratch, *steps.reading_flags, f"@{listing}")
    if status == 0:
        failed = [int(match[1]) for match in map(SOME_FAILED.fullmatch, messages) if match]
        return Merged(profile, len(names), sum(failed), tuple(m for m in messages if not SOME_FAILED.fullmatch(m)))
    if status == 2 and not steps.strict and (len(names) == 1 or ALL_FAILED in messages):
        return Merged(
            b"", len(names), len(names), tuple(m.removeprefix("trueprof: ") for m in messages if m != ALL_FAILED)
        )
    raise step_failure(status, messages)


def merge_parts(steps: Steps, *parts: Merged) -> Merged:
    profiles = [part.profile for part in parts if part.profile]
    warnings = [warning for part in parts for warning in part.warnings]
    if len(profiles) > 1:
        with tempfile.TemporaryDirectory(prefix="trueprof-fleet-") as scratch:
            paths = [Path(scratch, f"part-{number}.pb.gz") for number in range(len(profiles))]
            for path, profile in zip(paths, profiles, strict=True):
                path.write_bytes(profile)
            # A part that cannot be read must not pass as one bad input.
            status, profile, messages = steps.run(scratch, "-strict", *map(str, paths))
        if status != 0:
            raise step_failure(status, messages)
        profiles = [profile]
    inputs, failed = sum(part.inputs for part in parts), sum(part.failed for part in parts)
    return Merged(b"".join(profiles), inputs, failed, tuple(warnings))


def count_inputs(part: Merged) -> int:
    return part.inputs


def files_under(folder: str) -> Iterator[str]:
    """In trueprof's order, and like it without hidden files and links to folders."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: os.fsencode(entry.name))
    except OSError:
        yield folder  # a worker will report it as a bad input
        return
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from files_under(entry.path)
        elif entry.is_file():
            yield entry.path


def is_perf_recording(folder: str) -> bool:
    """With --threads, perf writes one recording as a folder."""
    with contextlib.suppress(OSError), open(os.path.join(folder, "data"), "rb") as header:
        return header.read(8) == b"PERFILE2"
    return False


def listed_in(path: str) -> Iterator[str]:
    """A relative path that is not in the working directory is looked for beside the list."""
    text = Path(path).read_text(encoding="utf-8-sig", errors="surrogateescape")
    if "\0" in text:
        raise FleetError(f"{path}: a list of sources must be UTF-8 text with one source a line")
    for name in filter(None, (line.strip(" \t\r") for line in text.split("\n"))):
        beside = os.path.join(os.path.dirname(path), name)
        yield beside if not os.path.exists(name) and os.path.exists(beside) else name


def expand(argument: str) -> list[str]:
    is_list = argument.startswith("@") and not os.path.exists(argument)
    names: list[str] = []
    for name in listed_in(argument[1:]) if is_list else [argument]:
        names += files_under(name) if os.path.isdir(name) and not is_perf_recording(name) else [name]
    if not names:
        raise FleetError(f"{argument}: it is empty: it has no profiles")
    for name in names:
        if name == "-" or "\n" in name or name != name.strip():
            raise FleetError(
                f"{name!r}: workers read neither standard input nor names with line breaks or outer blanks"
            )
    return names


def batches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


@contextlib.contextmanager
def connect(options: argparse.Namespace) -> Iterator[Any]:
    if options.scheduler:
        with distributed.Client(options.scheduler) as client:
            yield client
        return
    processors = len(os.sched_getaffinity(0))
    workers = options.workers or min(processors, MOST_LOCAL_WORKERS)
    # Without an address of their own, the HTTP ports would listen on every interface, even with no dashboard.
    with (
        tempfile.TemporaryDirectory(prefix="trueprof-fleet-") as scratch,
        dask.config.set({"temporary-directory": scratch}),
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=-(-processors // workers),
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            worker_dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def show_progress(futures: Any, total: int) -> None:
    """Follows the batches' counts, on one line of a terminal or else at most once a second."""
    in_place = sys.stderr.isatty()
    done, shown_at = 0, 0.0
    for future in futures:
        done += future.result()
        future.release()  # or the loss of a worker would repeat its batch for the count's sake
        if done == total or time.monotonic() - shown_at >= (0.1 if in_place else 1):
            shown_at = time.monotonic()
            end = "\r" if in_place and done < total else "\n"
            print(f"Read {done} of {total} inputs", end=end, file=sys.stderr, flush=True)


def merge_on_cluster(client: Any, steps: Steps, names: list[str], options: argparse.Namespace) -> Merged:
    """Neighbours merge with each other, so the samples keep the order of a flat merge."""
    shared = delayed(steps, traverse=False)
    level = [delayed(merge_inputs)(shared, delayed(batch, traverse=False)) for batch in batches(names, options.batch)]
    counts = [delayed(count_inputs)(part) for part in level]
    while len(level) > 1:
        level = [delayed(merge_parts)(shared, *parts) for parts in batches(level, options.fan_in)]
    root, *progress = client.compute(level + counts)
    if not client.scheduler_info()["workers"]:
        print("The cluster has no workers yet; waiting for one", file=sys.stderr)
    show_progress(distributed.as_completed(progress), len(names))
    merged: Merged = root.result()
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
    return subprocess.run([program, *flags, "--", *binary, "-"], input=profile, env=settings).returncode


def at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return number


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="trueprof-fleet", description=__doc__)
    add = parser.add_argument
    add("sources", nargs="+", metavar="SOURCE", help="a path, a URL, a folder, or @FILE with one of those a line")
    add("-o", "--output", "-output", default="merged.pb.gz", metavar="FILE", help="the result (%(default)s)")
    cluster = parser.add_mutually_exclusive_group()
    cluster.add_argument("--scheduler", metavar="ADDRESS", help="use this cluster instead of starting one on loopback")
    cluster.add_argument("--workers", type=at_least(1), metavar="N", help="processes of the local cluster")
    add("--batch", type=at_least(1), default=250, metavar="N", help="inputs that one step reads (%(default)s)")
    add("--fan-in", type=at_least(2), default=16, metavar="N", help="results that one step merges (%(default)s)")
    add("--trueprof", metavar="PATH", help="the program; by default the one beside this script, or else on PATH")
    add("--binary", metavar="FILE", help="the main binary, for the last step")
    add("--symbolize", "-symbolize", default="local", metavar="MODE", help="of the last step (%(default)s)")
    add("--tag-source", "-tag_source", action="store_true", help="label each sample with its input")
    add("--strict", "-strict", action="store_true", help="stop at the first bad input")
    return parser.parse_intermixed_args()


def plan_steps(options: argparse.Namespace) -> Steps:
    programs: tuple[str, ...] = (str(Path(__file__).resolve().with_name("trueprof")), "trueprof")
    if options.trueprof:
        programs = (os.path.abspath(options.trueprof) if os.sep in options.trueprof else options.trueprof,)
    flags = (f"-strict={int(options.strict)}", f"-tag_source={int(options.tag_source)}")
    return Steps(programs, os.getcwd(), flags, options.strict)


def run(options: argparse.Namespace) -> int:
    steps = plan_steps(options)
    program = steps.find_program()
    if options.binary and not os.path.isfile(options.binary):
        raise FleetError(f"--binary: {options.binary} is missing")
    if not os.path.isdir(os.path.dirname(options.output) or "."):
        raise FleetError(f"--output: the folder of {options.output} is missing")
    names = [name for argument in options.sources for name in expand(argument)]
    with connect(options) as client:
        merged = merge_on_cluster(client, steps, names, options)
    for warning in merged.warnings:
        print(warning, file=sys.stderr)
    print(f"Merged {merged.inputs - merged.failed} of {merged.inputs} inputs; {merged.failed} failed", file=sys.stderr)
    if not merged.profile:
        raise FleetError("no input could be read")
    return 0 if symbolize(program, merged.profile, names, options) == 0 else 2


def main() -> int:
    options = parse_arguments()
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
