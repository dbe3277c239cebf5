#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Times the timeline view in headless Chromium, on a million events of 200 threads: from launch to the first paint, and
from real input to the repaint. pprof has no such view, so the targets are absolute.

The browser is already running. A time ends with the first frame after both the tracks and the flame chart have been
drawn from the server's new data. Needs chromium, chromium-driver and python3-selenium.
"""

import gzip
import random
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from common import browser, click, mouse, new_parser, serve
from profile_proto import encode_bytes, encode_numbers, encode_varint, zigzag

EVENTS, THREADS, STACKS = 1_000_000, 200, 30_000
LAUNCH_TARGET, REPAINT_TARGET = 2.0, 0.1
SHIFT = 8
MS = 1_000_000
SAMPLE, BLOCKED, RUNNABLE = range(3)
KINDS = [(1, 3, 0, 0, 0), (2, 3, 0, 1, 1), (2, 3, 0, 2, 1)]  # see "Events" in docs/saved-profiles.md

# Defines drawn(), which promises the time of the first frame after the marks are there and no data is on its way.
DRAWN = """
const drawn = () => new Promise((resolve) => {
  const has = (name) => performance.getEntriesByName(name).length > 0;
  const isDrawn = () => has('flame-painted') && has('tracks-painted') && !document.querySelector('[aria-busy=true]');
  (function poll() {
    requestAnimationFrame(() => (isDrawn() ? setTimeout(() => resolve(performance.now())) : poll()));
  })();
});
"""
WATCH = """
window.painted = new Promise((resolve) => addEventListener('pointerup', (event) => {
  performance.clearMarks();
  drawn().then((now) => resolve(now - event.timeStamp));
}, { capture: true, once: true }));
"""


class Event(NamedTuple):
    start: int
    nanos: int
    kind: int
    thread: int
    stack: int


def encode(events: list[Event], stacks: list[tuple[str, ...]]) -> bytes:
    """A profile as `trueprof record` saves it, with a sample for each stack that has events."""
    strings, functions = {"": 0}, dict[str, int]()
    samples, totals = dict[int, int](), list[list[int]]()

    def string(text: str) -> int:
        return strings.setdefault(text, len(strings))

    columns, now, last = [bytearray() for _ in range(5)], 0, [0] * len(KINDS)
    for start, nanos, kind, thread, stack in events:
        sample = samples.setdefault(stack, len(samples))
        if sample == len(totals):
            totals.append([0, 0])
        totals[sample][kind != SAMPLE] += nanos
        cells = kind, zigzag(start - now), zigzag(nanos - last[kind]), sample, thread + 1
        for column, cell in zip(columns, cells, strict=True):
            column += encode_varint(cell)
        now, last[kind] = start, nanos
    end = max(event.start + event.nanos for event in events)
    timeline = [encode_numbers(1, len(samples)), encode_bytes(3, encode_numbers(0, 0, end))]
    for index in range(THREADS):
        pid, names = 1000 * (1 + index % 4), (string(f"server{index % 4}"), string(f"worker-{index}"))
        timeline.append(encode_bytes(4, encode_numbers(pid, pid + index, *names)))
    timeline += [encode_bytes(5, encode_numbers(*kind)) for kind in KINDS]
    timeline += [encode_bytes(number, bytes(column)) for number, column in enumerate(columns, 6)]

    out = [encode_bytes(1, encode_numbers(string(name), string("nanoseconds"))) for name in ("cpu", "off_cpu", "wall")]
    for stack, values in zip(samples, totals, strict=True):
        ids = [functions.setdefault(name, len(functions) + 1) for name in reversed(stacks[stack])]
        packed = (b"".join(map(encode_varint, numbers)) for numbers in (ids, [*values, sum(values)]))
        out.append(encode_bytes(2, b"".join(encode_bytes(number, data) for number, data in enumerate(packed, 1))))
    for name, number in functions.items():
        out.append(encode_bytes(4, encode_numbers(number) + encode_bytes(4, encode_numbers(number))))
        out.append(encode_bytes(5, encode_numbers(number, string(name))))
    out += [encode_bytes(6, text.encode()) for text in strings]
    out += [encode_numbers(end, 0, MS, 0, string("cpu"), first=10), encode_bytes(1979, b"".join(timeline))]
    return gzip.compress(b"".join(out), 1)


def generate(path: Path) -> None:
    """Each thread stays in a stack for a few samples, and one event in ten is a wait. Events are in order of time."""
    rng = random.Random(1)
    stacks: list[tuple[str, ...]] = [("start_thread", "serve")]
    while len(stacks) < STACKS:
        caller = rng.choice(stacks[-200:] + stacks[:20])
        stacks.append((*caller[: rng.randrange(20, 40)], f"package{rng.randrange(40)}.work{rng.randrange(200)}"))
    events = []
    for index in range(THREADS):
        now = at = 0
        for _ in range(EVENTS // THREADS):
            at = rng.choices([at, (at + 1) % STACKS, rng.randrange(STACKS)], [6, 3, 1])[0]
            kind = rng.choices([SAMPLE, BLOCKED, RUNNABLE], [18, 1, 1])[0]
            nanos = MS if kind == SAMPLE else 1 + int(rng.expovariate(1 / (100 * MS if kind == BLOCKED else 5 * MS)))
            events.append(Event(now, nanos, kind, index, at))
            now += nanos
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(sorted(events), stacks))


def point_in(driver: Any, selector: str, across: float, down: float) -> tuple[float, float]:
    box = driver.execute_script("return document.querySelector(arguments[0]).getBoundingClientRect()", selector)
    return box["left"] + across * box["width"], box["top"] + down


def drag(driver: Any, start: tuple[float, float], end: tuple[float, float]) -> None:
    mouse(driver, "Pressed", *start, button="left", clickCount=1)
    mouse(driver, "Moved", *end, button="left", buttons=1)
    mouse(driver, "Released", *end, button="left", clickCount=1)


def time_input(driver: Any, act: Callable[[], None]) -> float:
    before = driver.current_url
    driver.execute_script(DRAWN + WATCH)
    act()
    seconds = float(driver.execute_async_script("painted.then(arguments[0])")) / 1000
    if driver.current_url == before:
        raise SystemExit("the page ignored the input")
    driver.back()
    time.sleep(0.6)  # also keeps the next click from counting as a double one
    return seconds


def time_inputs(driver: Any, step: int) -> dict[str, float]:
    """Each step acts on another place, since the page and the server keep recent results."""
    lanes = ".track-lanes canvas"
    row, start = 30 + 20 * step, 0.1 + 0.1 * step
    track = point_in(driver, lanes, start, row)
    box = point_in(driver, ".flame-sheet", start, 70)
    end = point_in(driver, lanes, start + 0.4, row)
    return {
        "choose a thread": time_input(driver, lambda: click(driver, *track)),
        "drag a range": time_input(driver, lambda: drag(driver, track, end)),
        "zoom": time_input(driver, lambda: click(driver, *find_box(driver, box), modifiers=SHIFT)),
    }


def find_box(driver: Any, point: tuple[float, float]) -> tuple[float, float]:
    """The first point from there to the right that is on a box."""
    x, y = point
    for _ in range(200):
        mouse(driver, "Moved", x, y)
        if driver.execute_script("return !!document.querySelector('canvas.pointing')"):
            return x, y
        x += 2
    raise SystemExit("the flame chart shows no box")


def measure(program: Path, profile: Path, times: dict[str, list[float]]) -> None:
    with browser() as driver:
        started = time.monotonic()
        with serve(program, profile) as server:
            driver.get(server.url("tracks"))
            driver.execute_async_script(DRAWN + "drawn().then(arguments[0])")
            times["launch"].append(time.monotonic() - started)
            for step in range(5):
                for name, seconds in time_inputs(driver, step).items():
                    times[name].append(seconds)


def main() -> int:
    options = new_parser(__doc__, runs=3, work="timeline").parse_args()
    profile = options.work / "events.pb.gz"
    if not profile.exists():
        generate(profile)
    times: dict[str, list[float]] = defaultdict(list)
    for _ in range(options.runs):
        measure(options.trueprof, profile, times)
    met = True
    for name, seconds in times.items():
        median, target = statistics.median(seconds), LAUNCH_TARGET if name == "launch" else REPAINT_TARGET
        print(f"{name:16} median {median:6.3f} s   slowest {max(seconds):6.3f} s   target {target} s")
        met &= median <= target
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
