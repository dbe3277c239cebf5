"""In a browser: an action applies to exactly what was chosen, and each figure is the command line's."""

import json
import random
from pathlib import Path

import pytest
from selenium.webdriver import Keys
from support.legacy import MAPS, save
from support.listings import Loaded, symbols, tool
from support.page import CHIPS, ROWS
from support.proto import Frame, Location, Mapping, Profile, Sample
from support.run import trueprof
from support.web_profiles import noisy_runs, shop, two_runs

pytestmark = pytest.mark.once


def shown(page):
    """The part of the total that the filters leave."""
    return page.texts("#total")[0].split()[0]


def act(page, label):
    page.click("[role=menuitem]", label)


def test_unnamed_code_is_not_its_whole_binary(page):
    node = Mapping("/usr/bin/node", 0x1000, 0x9000)
    run = Location((Frame("run"),), 0x1010, node)
    samples = [Sample([run], [90]), Sample([Location((), 0x1100, node), run], [7]), Sample([Location((), 7), run], [3])]
    page.serve("-symbolize=none", Profile(samples).write())
    for row, action, total, rows in [
        ("[node]", "Ignore", "93", ["run", "<unknown>"]),
        ("<unknown>", "Focus", "3", ["<unknown>", "run"]),
        ("<unknown>", "Hide", "100", ["run", "[node]"]),
        ("<unknown>", "Peek", "100", ["run", "<unknown>"]),
    ]:
        page.go("top")
        page.click(ROWS, row, button="right")
        act(page, action)
        assert (shown(page), page.texts(ROWS)) == (total, rows)


def boxes_of_a_template():
    """Box::fill costs 70 and `other` 60, so each instantiation is narrower than `other`."""
    fill = [Frame(f"_ZN3BoxI{code}EpLEi", "box.h") for code in "id"]
    stacks = [([Frame("alloc", "a.c"), fill[0]], 40), ([fill[1]], 30), ([Frame("other", "src/alloc.c")], 60)]
    return Profile([Sample([*stack, "main"], [value]) for stack, value in stacks]).write()


def test_an_instantiation_is_acted_on_alone_and_opens_in_place(page):
    page.serve(boxes_of_a_template())
    assert page.box_at(2, 0.1) == "Box::operator+="
    page.press("z", "o")
    assert [page.box_at(2, share) for share in (0.1, 0.9)] == ["Box<int>::operator+=", "Box<double>::operator+="]
    page.click_box(2, 0.9, button="right")
    act(page, "Peek")
    page.expect(".peeked td:first-of-type", "30")
    page.click(".peeked .name", button="right")
    act(page, "Focus")
    assert (shown(page), page.texts(CHIPS)) == ("30", ["focus Box<double>::operator+="])


def test_a_search_has_one_total(page):
    path = boxes_of_a_template()
    totals = {"alloc": "100 (76.92%) in 2 functions", "operator+=": "70 (53.85%) in 1 function", "double": "No match"}
    page.serve(path)
    for view in "flamegraph", "top", "graph", "file":
        page.open_file(path) if view == "file" else page.go(view)
        for pattern, note in totals.items():
            page.press("/", pattern, Keys.ESCAPE)
            page.expect("#search-note", note)
    page.press("/", r"\pL")
    page.expect_part("#search[aria-invalid=true] + output", r"cannot match \p")

    assert "accounting for 100," in trueprof("-top", "-focus=alloc", path).out
    page.go("flamegraph?q=alloc")
    page.press("/", Keys.ENTER)
    page.expect(".pivot-total", "100 (76.92%)")
    page.go("flamegraph?p=other&q=main")
    page.expect("#search-note", "60 (46.15%) in 1 function")
    page.go("top?q=alloc&i=other")
    page.expect("#search-note", "40 (30.77%) in 1 function")


def test_label_filters_combine(page):
    threads = [("sieve", 10, 11), ("sieve", 10, 12), ("sieve", 10, 13), ("sieve", 20, 21), ("digest", 10, 2**62 + 1)]
    labels = [[("comm,name", comm), ("pid", pid), ("tid", tid)] for comm, pid, tid in threads]
    page.serve(Profile([Sample(["main"], [1 << bit], each) for bit, each in enumerate(labels)]).write(), at="top")
    page.press("l")
    page.click("#labels .value", str(2**62 + 1))
    assert shown(page) == "16"
    page.back()
    page.click("#labels .value", "sieve")
    page.expect("#labels .value[aria-pressed=true]", "sieve")
    page.click("[data-label=pid] .value", "10")
    for tid in 11, 12:
        page.script("arguments[0].focus()", page.find(f"[aria-label='Exclude {tid}']"))
        page.press(Keys.ENTER)
        page.until(lambda tid=tid: str(tid) in page.texts("[data-label=tid] .value"), False)
    assert page.texts(CHIPS) == ["comm,name is sieve", "pid is 10", "tid is not 11", "tid is not 12"]
    assert (shown(page), page.texts("#warnings p")) == ("4", [])
    page.click("[data-label='comm,name'] header button")
    page.expect(ROWS, "main", "sieve")


@pytest.fixture
def compiled():
    """`twice` has a sample in each of two symbols, and one more where it is inlined into `sum`."""
    Path("sum.cc").write_text(
        "template <class T> inline T twice(volatile T *p) { return *p + *p; }\n"
        "auto for_long = twice<long>; auto for_char = twice<char>;\n"
        'extern "C" __attribute__((noinline)) int sum(int *p) { return twice(p); }\n'
        "int main(int count, char **) { return sum(&count); }\n"
    )
    tool("g++", "-O2", "-g", "-o", "sum", "sum.cc")
    addresses = [span.start for name, span in symbols("sum").items() if name == "sum" or "twice" in name]
    return Loaded(Path("sum").resolve()).profile(addresses)


def test_listings_agree_with_the_table(page, compiled):
    page.serve(compiled, at="disasm?sel=twice")
    page.expect(".card .cost", "flat 3, cum 3 (100%)")
    assert len(page.texts("tr.instruction:is(.hot, .hottest)")) == 3
    for parameters, cost in ("", "flat 0, cum 1 (33.33%)"), ("&noinlines=t", "flat 1, cum 1 (33.33%)"):
        page.go(f"source?sel=sum{parameters}")
        page.expect(".card .cost", cost)
    for heading in 1, 2, 3:
        page.go("disasm")
        page.click(f".card:nth-of-type({heading}) a", "source")
        page.expect_part(".card .cost", "cum 1 (33.33%)")


def test_the_page_looks_again_for_a_binary(page, compiled):
    Path("sum").rename("elsewhere")
    page.serve(compiled)
    assert page.texts("#unnamed") == ["100% is in unnamed code. Why?"] and page.texts("#warnings p") == []
    page.click("#unnamed a")
    Path("elsewhere").rename("sum")
    page.browser.click_at(page.driver, *page.middle_of("button", "Look again"))
    page.expect("#unnamed", "")
    page.press("3")
    page.expect(ROWS, "twice", "sum")


def test_the_headline_follows_a_view_with_nothing_to_list(page):
    page.serve(shop(), at="top?sel=absent")
    page.press("4")
    page.choose("Sample type", "samples")
    assert (page.texts(".message h2"), page.texts("#total")) == (["Nothing matches"], ["100"])


def test_an_inverted_graph_names_its_figures(page):
    page.serve(shop(), at="flamegraph?inv=t")
    for line, figure in (1, "Self450ms (45.00%)"), (2, "Via this caller300ms (30.00%)"):
        assert page.box_at(line, 0.1) and page.texts(".tooltip .figure") == [figure]


def test_an_option_acts_or_says_that_it_does_not(page):
    page.serve(shop(), at="top?n=2&unit=kB")
    assert len(page.texts(ROWS)) == 2 and page.texts("#warnings p") == [
        "unit=kB has no effect, since cpu is in nanoseconds"
    ]
    page.press("1")
    page.expect(CHIPS, "unit kB", "nodecount 2 (no effect here)")
    page.press("e")
    page.find("[name=unit]").send_keys("its")
    page.expect_part("[name=unit] + .problem", 'invalid value "kBits"')
    assert all("400" in error for error in page.console_errors())


def lines_of_work(path, start, costs, build_id=""):
    binary = Mapping("/srv/app", 0x1000, 0x2000, build_id=build_id, has_functions=True)
    frames = [Frame("work", "work.c", start + offset, start_line=start) for offset in (1, 2)]
    stacks = [[Location((frame,), 0x1000 + frame.line, binary)] for frame in frames]
    samples = [Sample(stack, [cost, cost * 10**7]) for stack, cost in zip(stacks, costs, strict=True)]
    return Profile(samples, [("samples", "count"), ("cpu", "nanoseconds")], [binary], period=10**7).write(path)


def test_noise_and_shading_follow_the_change_of_each_line(page):
    Path("work.c").write_text("code\n" * 30)
    old, new = lines_of_work("old.pb.gz", 3, [1000, 100], "aa"), lines_of_work("new.pb.gz", 9, [1010, 900], "bb")
    page.serve(f"-diff_base={old}", new, at="top?g=lines&sort=cum")
    assert sorted(page.texts("tr.within-noise .name + .muted")) == [" work.c:10", " work.c:4"]
    page.press("5")
    page.expect("tr.hottest .place", "11")


def test_both_sides_are_named_and_swap(page):
    old, new = two_runs()
    page.serve(f"-diff_base={old}", new)
    assert (page.chosen("Base"), page.chosen("Input")) == ("old.pb.gz", "new.pb.gz")
    page.choose("Base", "new.pb.gz")
    assert (page.chosen("Input"), page.texts("#total")) == ("old.pb.gz", ["3.90s → 2.15s (-45%)"])
    page.click("button", "Swap")
    assert (page.chosen("Base"), page.texts("#total")) == ("old.pb.gz", ["2.15s → 3.90s (+81%)"])


def test_a_base_among_dumps_is_compared_with_the_last(page):
    def dump(number):
        row = f"1: {100 * number} [9: {1000 * number}]"
        return save(
            f"heap profile: {row} @ heapprofile\n{row} @ 0x401008\nMAPPED_LIBRARIES:\n{MAPS}", f"a.000{number}.heap"
        )

    page.serve("-symbolize=none", *map(dump, (1, 2, 3, 4)))
    page.choose("Base", "a.0002.heap")
    assert (page.chosen("Input"), page.texts("#total")) == ("a.0004.heap", ["200B → 400B (+100%)"])
    marks = "return [...document.querySelectorAll('.time-bars > div')].map((bar) => bar.className)"
    page.until(lambda: page.script(marks), ["", "base", "", "chosen"])


def test_the_warnings_of_a_comparison_are_shown(page):
    old, new = noisy_runs()
    Profile([Sample(["main"], [9, 10**9])], [("samples", "count"), ("cpu", "nanoseconds")], period=10**8).write(new)
    expected = json.loads(trueprof("-compare", "-format=json", f"-diff_base={old}", new).out)["warnings"]
    page.serve(f"-diff_base={old}", new)
    assert page.texts("#warnings p") == expected and "sampling rates differ" in "".join(expected)


def test_narrow_callees_are_one_box_that_lights_up_and_opens(page):
    rng = random.Random(1)
    samples = [Sample([f"leaf{number}", f"f{number:04}", "main"], [rng.randint(2, 3)]) for number in range(3000)]
    path = Profile([Sample(["leaf", "first", "main"], [4]), *samples]).write()
    for open_page in page.serve, page.open_file:
        open_page(path)
        plain = page.colour_at(2, 0.5015)
        assert page.box_at(2, 0.5) == "3001 narrow callees"
        page.press("/", "leaf2999")
        page.until(lambda: page.colour_at(2, 0.5015), [0x83, 0x24, 0xB3])
        assert page.colour_at(2, 0.5015) != plain
        page.click_box(2, 0.5)
        assert [page.box_at(line, 0.01) for line in (2, 3)] == ["first", "leaf"]
