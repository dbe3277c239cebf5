#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Times the timeline view in headless Chromium, on a million events of 200 threads: from launch to the first paint, and
from real input to the repaint. pprof has no such view, so the targets are absolute.

The browser is already running. A time ends with the first frame after both the tracks and the flame chart have been
drawn from the server's new data. Needs chromium, chromium-driver and python3-selenium.
"""

import argparse
import random
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from compare import free_port
from web_latency import wait_for_port

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/e2e"))
from support import chromium  # noqa: E402
from support.timed_profile import BLOCKED, MS, RUNNABLE, SAMPLE, Event, Thread, write_timed  # noqa: E402

EVENTS, THREADS, STACKS = 1_000_000, 200, 30_000
LAUNCH_TARGET, REPAINT_TARGET = 2.0, 0.1
SHIFT = 8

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


def generate(path: Path) -> None:
    """Each thread stays in a stack for a few samples, and one event in ten is a wait. Events are in order of time."""
    rng = random.Random(1)
    stacks: list[tuple[str, ...]] = [("start_thread", "serve")]
    while len(stacks) < STACKS:
        caller = rng.choice(stacks[-200:] + stacks[:20])
        stacks.append((*caller[: rng.randrange(20, 40)], f"package{rng.randrange(40)}.work{rng.randrange(200)}"))
    events = []
    for index in range(THREADS):
        pid = 1000 * (1 + index % 4)
        thread, now, at = Thread(pid, pid + index, f"server{index % 4}", f"worker-{index}"), 0, 0
        for _ in range(EVENTS // THREADS):
            at = rng.choices([at, (at + 1) % STACKS, rng.randrange(STACKS)], [6, 3, 1])[0]
            kind = rng.choices([SAMPLE, BLOCKED, RUNNABLE], [18, 1, 1])[0]
            nanos = MS if kind == SAMPLE else 1 + int(rng.expovariate(1 / (100 * MS if kind == BLOCKED else 5 * MS)))
            events.append(Event(now, nanos, thread, stacks[at], kind))
            now += nanos
    write_timed(sorted(events), path)


def point_in(driver: Any, selector: str, across: float, down: float) -> tuple[float, float]:
    box = driver.execute_script("return document.querySelector(arguments[0]).getBoundingClientRect()", selector)
    return box["left"] + across * box["width"], box["top"] + down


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
        "choose a thread": time_input(driver, lambda: chromium.click_at(driver, *track)),
        "drag a range": time_input(driver, lambda: chromium.drag(driver, track, end)),
        "zoom": time_input(driver, lambda: chromium.click_at(driver, *find_box(driver, box), modifiers=SHIFT)),
    }


def find_box(driver: Any, point: tuple[float, float]) -> tuple[float, float]:
    """The first point from there to the right that is on a box."""
    x, y = point
    for _ in range(200):
        chromium.move_to(driver, x, y)
        if driver.execute_script("return !!document.querySelector('canvas.pointing')"):
            return x, y
        x += 2
    raise SystemExit("the flame chart shows no box")


def measure(program: str, profile: Path, times: dict[str, list[float]]) -> None:
    port = free_port()
    with chromium.start_chromium(1400, 800) as driver:
        driver.get("data:text/html,")
        time.sleep(1)  # the browser's own start is not part of the job
        started = time.monotonic()
        command = [program, "-no_browser", f"-http=127.0.0.1:{port}", str(profile)]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                wait_for_port(server, port)
                driver.get(f"http://127.0.0.1:{port}/ui/tracks")
                driver.execute_async_script(DRAWN + "drawn().then(arguments[0])")
                times["launch"].append(time.monotonic() - started)
                for step in range(5):
                    for name, seconds in time_inputs(driver, step).items():
                        times[name].append(seconds)
            finally:
                server.terminate()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", metavar="TRUEPROF")
    parser.add_argument("profile", type=Path, metavar="FILE", help="is generated if it does not exist")
    parser.add_argument("--runs", type=int, default=3, help="launches, each with five of each input (default 3)")
    options = parser.parse_args()
    if not options.profile.exists():
        generate(options.profile)
    times: dict[str, list[float]] = defaultdict(list)
    for _ in range(options.runs):
        measure(options.program, options.profile, times)
    met = True
    for name, seconds in times.items():
        median, target = statistics.median(seconds), LAUNCH_TARGET if name == "launch" else REPAINT_TARGET
        print(f"{name:16} median {median:6.3f} s   slowest {max(seconds):6.3f} s   target {target} s")
        met &= median <= target
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
