"""Writes profiles with threads and events, as `trueprof record` saves them. Their samples have no labels."""

import gzip
from pathlib import Path
from typing import NamedTuple

from support.proto import Profile, Sample, decode, message, varint

MS = 1_000_000
TYPES = [("cpu", "nanoseconds"), ("off_cpu", "nanoseconds"), ("wall", "nanoseconds")]
# The kinds of event: a sample, running of a known length, and the two waits.
SAMPLE, RUN, BLOCKED, RUNNABLE = range(4)
KINDS = [(1, 3, 0, 0, 0), (1, 3, 0, 0, 1), (2, 3, 0, 1, 1), (2, 3, 0, 2, 1)]


class Thread(NamedTuple):
    pid: int
    tid: int
    process: str
    name: str


class Event(NamedTuple):
    start: int
    nanos: int
    thread: Thread
    stack: tuple  # root first
    kind: int = SAMPLE


def zigzag(number):
    return varint(number << 1 ^ number >> 63)


def write_timed(events, path="timed.pb.gz"):
    threads, samples, rows = {}, {}, []
    columns = [bytearray() for _ in range(5)]
    first = time = min(event.start for event in events)
    last_values = [0] * len(KINDS)
    for start, nanos, thread, stack, kind in events:
        sample = samples.setdefault(stack, len(samples))
        if sample == len(rows):
            rows.append([0, 0, 0])
        rows[sample][KINDS[kind][0] - 1] += nanos
        rows[sample][2] += nanos
        columns[0].append(kind)
        columns[1] += zigzag(start - time)
        columns[2] += zigzag(nanos - last_values[kind])
        columns[3] += varint(sample)
        columns[4] += varint(threads.setdefault(thread, len(threads) + 1))
        time, last_values[kind] = start, nanos
    end = max(event.start + event.nanos for event in events)
    listed = [Sample(list(stack[::-1]), row) for stack, row in zip(samples, rows, strict=True)]
    body = Profile(listed, TYPES, period=MS, duration_nanos=end - first, default_type="cpu").encode()
    known = len(decode(body)[6])
    names = [(6, name.encode()) for thread in threads for name in (thread.process, thread.name)]
    field = message(
        (1, 1),
        (2, len(samples)),
        (3, message((2, first), (3, end))),
        *(
            (4, message((1, t.pid), (2, t.tid), (3, known + 2 * i), (4, known + 2 * i + 1)))
            for i, t in enumerate(threads)
        ),
        *((5, message(*enumerate(kind, 1))) for kind in KINDS),
        *enumerate(map(bytes, columns), 6),
    )
    Path(path).write_bytes(gzip.compress(body + message(*names, (1979, field)), 1))
    return Path(path).resolve()


def script(thread, *steps, start=0):
    """The events of steps that follow one another: (stack, milliseconds, kind), or a silence of some milliseconds."""
    events, time = [], start * MS
    for step in steps:
        stack, ms, kind = step if isinstance(step, tuple) else ("", step, None)
        sizes = [MS] * ms if kind == SAMPLE else [round(ms * MS)]
        for size in sizes:
            if kind is not None:
                events.append(Event(time, size, thread, tuple(stack.split()), kind))
            time += size
    return events


MAIN, WORKER, IDLER = (Thread(10, 10 + index, "app", name) for index, name in enumerate(["app", "worker", "idler"]))
HELPER = Thread(20, 20, "helper", "<b>zip</b>")


def pool():
    """One second, in two processes."""
    return write_timed(
        script(MAIN, ("main load", 100, SAMPLE), ("main join", 900, BLOCKED))
        + script(
            WORKER,
            ("start work parse", 200, SAMPLE),
            ("start work lock", 300, BLOCKED),
            ("start work render", 100, RUNNABLE),
            ("start work render", 300, SAMPLE),
            start=100,
        )
        + script(IDLER, ("start sleep", 1000, BLOCKED))
        + script(HELPER, ("zip deflate", 250, SAMPLE), start=500)
    )
