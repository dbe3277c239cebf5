#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Records a command with `perf record --call-graph dwarf`, and compares trueprof's stacks and CPU time with perf's.

A frame is a file and an offset in it, so that names play no part. A stack agrees if it is perf's, or if it starts
with perf's and every further frame follows a call instruction or a signal (x86 only).
"""

import argparse
import functools
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import profile_proto
from common import Meter, new_parser, run, scratch_folder
from profile_proto import Location

Frame = tuple[str, int]
Stack = tuple[Frame, ...]  # leaf first

LEAST_AGREEMENT = 0.99
LEAST_SPEEDUP = 5
WORKLOAD = """
import decimal, hashlib, json, lzma, re, sqlite3, time, zlib
rows = [{"id": i, "text": f"row {i * i}" * 5} for i in range(20000)]
for _ in range(4):
    text = json.dumps(rows)
    lzma.compress(zlib.compress(text.encode())[:200000]), hashlib.sha512(text.encode()), re.findall(r"\\d+5 ", text)
    db = sqlite3.connect(":memory:")
    db.execute("create table t(id primary key, text)")
    db.executemany("insert into t values(:id, :text)", json.loads(text))
    sum(decimal.Decimal(time.monotonic_ns()).sqrt() for _ in range(20000))
"""
# A direct call, or an indirect one with each length of operand.
CALL = re.compile(
    rb"(?s)(\xe8.{4}|\xff([\x10-\x13\x16\x17\xd0-\xd7]|[\x14\x50-\x53\x55-\x57].|\x54..|[\x15\x90-\x97].{4}|[\x14\x94].{5}))\Z"
)
SIGNAL_RETURN = b"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"


def perf_stacks(text: str) -> Counter[Stack]:
    """Leaves out the frames in no file, with which perf ends a stack that it could not unwind."""
    stacks: Counter[Stack] = Counter()
    for sample in text.split("\n\n")[:-1]:
        frames = re.findall(r"(?m)^\t *([0-9a-f]+) .*\(([/\[].*)\)$", sample)
        stacks[tuple((Path(file).name, int(at, 16)) for at, file in frames if file != "[unknown]")] += 1
    return stacks


def our_stacks(samples: list[tuple[list[Location], Sequence[int]]]) -> Counter[Stack]:
    stacks: Counter[Stack] = Counter()
    for locations, values in samples:
        mapped = [(at.address, at.mapping) for at in locations if at.mapping]
        stacks[tuple((Path(m.file).name, address - m.start + m.offset) for address, m in mapped)] += values[0]
    return stacks


def agreement(recorded: Counter[Stack], ours: Counter[Stack], files: dict[str, Path]) -> tuple[int, int]:
    """How many of perf's stacks we give as they are, and how many longer."""

    @functools.cache
    def code(name: str) -> bytes:
        return files[name].read_bytes() if name in files and files[name].is_file() else b""

    def is_signal_return(frame: Frame) -> bool:
        return code(frame[0]).startswith(SIGNAL_RETURN, frame[1])

    def is_sound(stack: Stack, index: int) -> bool:
        name, offset = stack[index]
        follows_call = CALL.search(code(name)[max(offset - 7, 0) : offset + 1])
        return bool(follows_call) or index == 0 or is_signal_return(stack[index]) or is_signal_return(stack[index - 1])

    # perf takes the trampoline that a signal handler returns to for a caller, and so shows it one byte early.
    theirs: Counter[Stack] = Counter()
    for stack, count in recorded.items():
        theirs[tuple((name, at + is_signal_return((name, at + 1))) for name, at in stack)] += count

    short, extra = theirs - ours, ours - theirs
    by_prefix: dict[Stack, list[Stack]] = defaultdict(list)
    for stack in extra:
        for length in reversed(range(len(stack))):
            if not is_sound(stack, length):
                break
            by_prefix[stack[:length]].append(stack)
    longer = 0
    for prefix in sorted(short, key=len, reverse=True):
        for stack in by_prefix[prefix]:
            matched = min(short[prefix], extra[stack])
            short[prefix] -= matched
            extra[stack] -= matched
            longer += matched
    for whose, stacks in (("perf", short), ("trueprof", extra)):
        for stack, count in (+stacks).most_common(3):
            print(f"only {whose}, {count} times:", *(f"{name}+{offset:#x}" for name, offset in stack[:12]))
    return (theirs & ours).total(), longer


def main() -> int:
    parser = new_parser(__doc__, runs=3)
    parser.add_argument(
        "--command", nargs=argparse.REMAINDER, help="to record; by default Python, busy in several libraries"
    )
    options = parser.parse_args()
    command = options.command or [sys.executable, "-c", WORKLOAD]
    with scratch_folder() as folder:
        data, meter = folder / "perf.data", Meter(folder)
        record = ["perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-F", "4999", "--call-graph", "dwarf", "-m", "8M"]
        run(*record, "-o", data, "--", *command)
        # Neither side looks up inlined frames, which would slow perf down far more.
        script = ["perf", "script", "--no-inline", "--max-stack=1024", "-i", str(data)]
        their_time = meter.least(*script, runs=options.runs).cpu
        our_time = meter.least(options.trueprof, "-traces", "-symbolize=fastlocal", data, runs=options.runs).cpu
        theirs = perf_stacks(run(*script).decode(errors="replace"))
        samples = profile_proto.stacks(run(options.trueprof, "-proto", "-symbolize=none", data))

    files = {Path(at.mapping.file) for locations, _ in samples for at in locations if at.mapping}
    same, longer = agreement(theirs, our_stacks(samples), {file.name: file for file in files})
    share, speedup = (same + longer) / theirs.total(), their_time / our_time
    print(f"{theirs.total()} samples in {len(files)} files: {same} the same, {longer} longer: {share:.2%}")
    print(f"CPU time: perf script {their_time:.3f} s, trueprof {our_time:.3f} s: {speedup:.1f} times less")
    return 0 if share >= LEAST_AGREEMENT and speedup >= LEAST_SPEEDUP else 1


if __name__ == "__main__":
    sys.exit(main())
