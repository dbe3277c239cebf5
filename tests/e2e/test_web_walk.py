"""A seeded walk through the page's actions. After each, the page must say what the command line says for its URL."""

import json
import random
from collections import Counter

import pytest
from selenium.webdriver import Keys
from support.page import ROWS
from support.run import trueprof

pytestmark = pytest.mark.once

STEPS = 45
LEADING_ROWS = 4


def recording(name, seed):
    """A perf script's text of two seconds on three threads, with namesakes, unnamed code and awkward names."""
    rng = random.Random(seed)
    frames = ["parse (/srv/app)", "parse_all (/srv/app)", "Vec::operator+= (/srv/app)", "app (/lib/libc.so.6)"]
    frames += ["[unknown] (/srv/app)", "[unknown] ([unknown])", 'say"a|b" (/srv/app)']
    with open(name, "w") as out:
        for step in range(200):
            comm, tid = rng.choice([("app", 11), ("app", 12), ("a,b", 13)])
            print(f"{comm} 10/{tid} {5 + step / 100:.6f}: {rng.randint(1, 3)}000000 cpu-clock:", file=out)
            for frame in [*rng.choices(frames, k=rng.randint(1, 3)), "main (/srv/app)"]:
                print(f"\t{0x401000 + 16 * [*frames, frame].index(frame):x} {frame}", file=out)
            print(file=out)
    return name


class Walker:
    """Each action returns False if the page does not offer it at the moment."""

    def __init__(self, page, seed):
        self.page, self.rng = page, random.Random(seed)

    def click_one(self, selector, **how):
        texts = self.page.texts(selector)[:6]
        return bool(texts) and self.page.click(selector, self.rng.choice(texts), **how)

    def select(self):
        if self.page.view == "flamegraph" and self.page.texts("canvas"):
            return self.page.click_box(self.rng.randint(1, 3), self.rng.random())
        return self.click_one(ROWS)

    def filter(self):
        if self.click_one(ROWS, button="right") is False:
            return "sel" in self.page.state and self.page.press(self.rng.choice("fxh"))
        return self.page.click("[role=menuitem]", self.rng.choice(["Focus", "Ignore", "Hide", "Show from", "Prune"]))

    def label(self):
        if self.rng.random() < 0.5:
            return self.click_one("#labels .value")
        buttons = self.page.driver.find_elements("css selector", "#labels .exclude")
        if not buttons:
            return False
        # Without the focus it has no width, and some releases of chromedriver then send it no keys.
        button = self.rng.choice(buttons)
        assert self.page.script("arguments[0].focus(); return arguments[0] === document.activeElement", button)
        return self.page.press(Keys.ENTER)

    def range(self):
        start = self.rng.random() / 2
        return self.page.drag(*(self.page.point_in(".time-bars", share, 10) for share in (start, start + 0.4)))

    def choose(self, label):
        return self.page.choose(label, self.rng.choice(self.page.texts(f"[aria-label='{label}'] > :not([hidden])")))

    def base(self):
        return self.choose(self.rng.choice(["Base", "Input"]))

    def type(self):
        return self.choose(self.rng.choice(["Sample type", "Granularity"]))

    def view(self):
        return self.page.click("nav a", self.rng.choice(["Flame", "Top", "Top", "Peek"]))

    def back(self):
        return self.page.script("return navigation.currentEntry.index") > 0 and self.page.back()

    def remove(self):
        return bool(self.page.texts("#filters .chip")) and self.page.click("#filters [aria-label^=Remove]")


def as_printed(value, unit):
    if unit == "nanoseconds" and value:
        value, unit = (value / 1e9, "s") if abs(value) >= 1e9 else (value / 1e6, "ms")
        return f"{value:.2f}".removesuffix(".00") + unit
    return str(value)


def check(page, options, inputs):
    flags = [f"-{options[name]}={value}" for name, value in page.state.items() if name in options]
    flags = [f"-{flag.partition('=')[2]}" if flag.startswith("-granularity") else flag for flag in flags]

    def report(*command):
        return json.loads(trueprof(*command, "-format=json", "-symbolize=none", *flags, *inputs).out)

    top, total = report("-top", "-nodecount=500"), page.texts("#total")[0]
    if "base" in page.state:
        sides = report("-compare")["totals"]
        assert total.split(" (")[0] == " → ".join(as_printed(round(sides[k]), top["unit"]) for k in ("before", "after"))
    else:
        shown = sum(node["flat"] for node in report("-top", "-trim=false")["nodes"])
        amounts = dict.fromkeys([shown, top["total"]])
        assert total.split(" (")[0] == " of ".join(as_printed(amount, top["unit"]) for amount in amounts)
    if page.view == "top" and not page.texts(".message"):
        rows = page.script(
            """return [...document.querySelectorAll('table.costs tbody tr')].map(({ cells }) =>
                 [...cells[5].querySelectorAll('.name, .muted'), cells[0], cells[3]].map((each) => each.textContent))"""
        )
        assert [(name + rest, flat.lstrip("+"), cum.lstrip("+")) for name, rest, flat, cum in rows[:LEADING_ROWS]] == [
            (node["name"], as_printed(node["flat"], top["unit"]), as_printed(node["cum"], top["unit"]))
            for node in top["nodes"][:LEADING_ROWS]
        ]
    if page.view == "flamegraph" and page.texts("canvas") and "p" not in page.state and "base" not in page.state:
        assert page.box_at(0, 0.5) == "root"
        assert page.texts(".tooltip .figure")[0].split()[0] == "Total" + total.split()[0]


@pytest.mark.parametrize("seed", [1])
def test_every_step_agrees_with_the_command_line(page, seed):
    inputs = recording("old.txt", 1), recording("new.txt", 2)
    page.serve("-symbolize=none", *inputs, at="top?panel=labels")
    options = {each["parameter"]: each["name"] for each in page.server.request("top").page_data["site"]["options"]}
    walker, done = Walker(page, seed), Counter()
    actions = "select filter label range base type view back remove".split()
    while done.total() < STEPS:
        action = "remove" if len(page.texts("#filters .chip")) > 3 else walker.rng.choice(actions)
        if getattr(walker, action)() is not False:
            page.settle()
            done[action] += 1
            print(action, page.view, page.state)
            check(page, options, inputs)
    assert set(done) == set(actions)
