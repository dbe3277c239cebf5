"""Starts a perf.data, and reads what the program under test makes of one."""

from collections import Counter
from pathlib import Path

from support import proto
from support.perf_data import Recording
from support.run import trueprof


def run(recording, *args, **options):
    Path("perf.data").write_bytes(recording if isinstance(recording, bytes) else recording.as_file())
    return trueprof("-proto", "-symbolize=none", *args, "perf.data", **options)


def load(recording, *args, **options):
    return proto.parse(run(recording, *args, **options).stdout)


def place(location):
    """A name, or the file and the offset in it, or the bare address."""
    if location.frames:
        return location.frames[0].name
    if not location.mapping or not location.mapping.file:
        return f"{location.address:x}"
    return f"{Path(location.mapping.file).name}+{location.address - location.mapping.start + location.mapping.offset:x}"


def stacks(profile, column=0):
    """Sums a column by `comm: leaf ... root`."""
    totals = Counter()
    for sample in profile.samples:
        totals[" ".join([dict(label[:2] for label in sample.labels)["comm"] + ":", *map(place, sample.stack)])] += (
            sample.values[column]
        )
    return dict(+totals)


def started(*events, **options):
    recording = Recording(*events, **options)
    recording.comm("app", is_exec=True)
    recording.mmap2("/bin/app", 0x400000, offset=0x2000)
    return recording
