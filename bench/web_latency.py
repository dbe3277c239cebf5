#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Times the flame graph in headless Chromium, beside pprof's: from launch to the first paint, and from a click to the
repaint with that function's callers and callees.

The browser is already running. Both tools get real clicks on the same functions, each from the whole graph: those
nearest to 50%, 20%, 10%, 5% and 2% of the width. A time ends with the first frame after the complete result is drawn.
The click comes as soon as the pointer reaches the box. With --rest 0.3 the pointer waits there first, as a hand does,
and trueprof starts fetching meanwhile. Needs chromium, chromium-driver and python3-selenium.
"""

import argparse
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import Word, browser, click, mouse, new_parser, serve
from selenium.common.exceptions import WebDriverException

SHARES = (0.5, 0.2, 0.1, 0.05, 0.02)
ROWS_IN_SIGHT = 30
TARGET = 10
BOX_FIELDS, INLINED = 8, 1

# Promises the milliseconds from the next click to the frame that shows its result.
WATCH = """
window.painted = new Promise((resolve) => {
  const afterFrame = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - clicked)));
  let clicked;
  addEventListener("mouseup", (event) => { clicked = event.timeStamp; %s }, { capture: true, once: true });
});
"""


@dataclass
class Tool:
    name: str
    program: Word
    has_painted: str  # a script's condition
    on_click: str  # a statement that calls afterFrame() once the click's result is drawn
    locate: str  # a script that returns the middle of the box given as its argument


def our_tool(program: Word) -> Tool:
    return Tool(
        "trueprof",
        program,
        "performance.getEntriesByName('flame-painted').length",
        """performance.clearMarks();
           new MutationObserver((_, self) => {  // the total comes in the task that draws the callers and callees
             const isDrawn = performance.getEntriesByName('flame-painted').length;
             if (!isDrawn || !document.querySelector('.pivot-total')) return;
             self.disconnect();
             afterFrame();
           }).observe(document.body, { childList: true, subtree: true });""",
        """const [box] = arguments, sheet = document.querySelector('.flame-sheet').getBoundingClientRect();
           return [sheet.left + box.middle * sheet.width, sheet.top + 20 * box.row + 10];""",
    )


def pprof_tool(program: Word) -> Tool:
    return Tool(
        "pprof",
        program,
        "document.querySelector('.boxbg')",
        "afterFrame();",  # it draws within the event
        """for (const element of document.querySelectorAll('.boxbg')) {
             const { left, top, width } = element.getBoundingClientRect();
             if (width < 10 || top > innerHeight - 20) continue;
             for (const type of ['mouseenter', 'mouseleave']) element.dispatchEvent(new Event(type));
             if (element.title.endsWith(` │ ${arguments[0].name}`)) return [left + width / 2, top + 10];
           }""",
    )


def choose_targets(program: Word, profile: Path) -> list[dict[str, Any]]:
    with serve(program, profile) as server:
        result = server.result("flamegraph")
    whole, numbers = result["after"] + result["before"], result["boxes"]
    boxes = []
    for at in range(0, len(numbers), BOX_FIELDS):
        frame, flags, row, left, cost = numbers[at : at + 5]
        if 0 < row < ROWS_IN_SIGHT and not flags & INLINED:
            name = result["frames"][frame]["captions"][0]
            boxes.append({"name": name, "row": row, "middle": (left + cost / 2) / whole, "share": cost / whole})
    chosen = []
    for share in SHARES:  # distinct functions, since the page keeps recent replies
        chosen.append(min(boxes, key=lambda box: abs(float(box["share"]) - share)))
        boxes = [box for box in boxes if box["name"] != chosen[-1]["name"]]
    return chosen


def wait_for_paint(driver: Any, tool: Tool) -> None:
    driver.execute_async_script(f"""const [done] = arguments;
        (function poll() {{ requestAnimationFrame(() => setTimeout(({tool.has_painted}) ? done : poll)); }})();""")


def time_click(driver: Any, tool: Tool, target: dict[str, Any], rest: float) -> float:
    point = driver.execute_script(tool.locate, target)
    if not point:
        raise SystemExit(f"{tool.name} shows no box for {target['name']}")
    driver.execute_script(WATCH % tool.on_click)
    if rest:
        mouse(driver, "Moved", *point)
        time.sleep(rest)
    click(driver, *point)
    seconds = float(driver.execute_async_script("painted.then(arguments[0])")) / 1000
    if "p=" not in driver.current_url:
        raise SystemExit(f"{tool.name} ignored the click on {target['name']}")
    mouse(driver, "Moved", 0, 0)
    driver.back()
    time.sleep(0.6)  # also keeps the next click from counting as a double one
    wait_for_paint(driver, tool)
    return seconds


def measure(tool: Tool, profile: Path, targets: list[dict[str, Any]], options: argparse.Namespace) -> list[float]:
    """The seconds to the first paint, and then those of each click."""
    with browser() as driver:
        driver.set_page_load_timeout(options.timeout)
        driver.set_script_timeout(options.timeout)
        started = time.monotonic()
        with serve(tool.program, profile) as server:
            driver.get(server.url("flamegraph"))
            wait_for_paint(driver, tool)
            return [time.monotonic() - started, *(time_click(driver, tool, target, options.rest) for target in targets)]


def report(tool: Tool, profile: Path, targets: list[dict[str, Any]], options: argparse.Namespace) -> list[float]:
    """Prints and returns the median seconds to the first paint and for a click; nothing if the browser gave up."""
    try:
        runs = [measure(tool, profile, targets, options) for _ in range(options.runs)]
    except WebDriverException as error:
        print(f"  {tool.name:9} no flame graph: {str(error.msg).splitlines()[0]}")
        return []
    launch, *clicks = (statistics.median(column) for column in zip(*runs, strict=True))
    each = " ".join(f"{seconds:.3f}" for seconds in clicks)
    print(f"  {tool.name:9} launch {launch:7.3f} s   click {statistics.median(clicks):6.3f} s   (each: {each})")
    return [launch, statistics.median(clicks)]


def main() -> int:
    parser = new_parser(__doc__, runs=3)
    parser.add_argument("profiles", type=Path, nargs="+", metavar="PROFILE")
    parser.add_argument("--alone", action="store_true", help="leave pprof out")
    parser.add_argument("--rest", type=float, default=0, metavar="SECONDS", help="before a click (default 0)")
    parser.add_argument("--timeout", type=int, default=300, metavar="SECONDS", help="for one page (default 300)")
    options = parser.parse_args()
    met = True
    for profile in options.profiles:
        print(profile.name, flush=True)
        targets = choose_targets(options.trueprof, profile)
        ours = report(our_tool(options.trueprof), profile, targets, options)
        theirs = [] if options.alone else report(pprof_tool("pprof"), profile, targets, options)
        ratios = [slow / fast for fast, slow in zip(ours, theirs, strict=False)]
        if ratios:
            print(f"  => launch {ratios[0]:.1f}x, click {ratios[1]:.1f}x; the target is {TARGET}x")
        met &= bool(ours) and all(ratio >= TARGET for ratio in ratios)
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
