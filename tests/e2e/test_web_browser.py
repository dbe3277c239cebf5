"""The web UI and -flamegraph's file in a headless browser. No test may leave an error in the console."""

import random
from pathlib import Path

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select
from support import chromium
from support.listings import Loaded, symbols, tool
from support.page import CHIPS, ROWS, in_both_browsers
from support.proto import Frame, Profile, Sample
from support.web_profiles import MARKUP, markup, noisy_runs, phases, shop, templates, two_runs

pytestmark = pytest.mark.once

CONTROL, SHIFT = 2, 8


@in_both_browsers
def test_every_view_keeps_the_selection(page):
    page.serve(shop(), at="")
    assert (page.view, page.driver.title, page.texts("#total")) == ("flamegraph", "shop cpu", ["1s"])
    page.click("nav a", "Top")
    page.expect(ROWS, "alloc", "[libcodec.so]", "parse", "render", "main", "flush", "serve")
    page.click("th button", "Cum")
    page.until(lambda: page.texts(ROWS)[:3], ["main", "serve", "parse"])
    page.click(ROWS, "render")
    page.click("nav a", "Graph")
    page.expect_part(".node.selected", "render")
    page.click(".node", "parse")
    page.click("nav a", "Peek")
    page.expect(ROWS, "serve", "parse", "alloc")
    page.click("a.plain", "alloc")
    page.expect(ROWS, "parse", "render", "alloc")
    page.click("nav a", "Source")
    page.expect("tr.hottest td", "450ms", "450ms", "22", "statement 22;")
    page.back()
    page.back()
    assert (page.view, page.state) == ("peek", {"sort": "cum", "sel": "parse"})
    page.expect(ROWS, "serve", "parse", "alloc")


def test_source_and_instructions_are_one_click_from_a_row(page):
    Path("sum.c").write_text(
        "static inline int twice(volatile int *p) { return *p + *p; }\n"
        "__attribute__((noinline)) int sum(int *p) { return twice(p); }\n"
        "int main(int count, char **words) { return sum(&count); }\n"
    )
    tool("gcc", "-O2", "-g", "-o", "sum", "sum.c")
    address = symbols("sum")["sum"].start
    page.serve(Loaded(Path("sum").resolve()).profile([address]), at="top")
    page.click("tbody tr:nth-child(2) a", "instructions")
    page.expect("tr.hottest.instruction .place", f"{address:x}")
    page.click(".card a", "source")
    page.expect_part("tr.hottest", "return twice(p);")
    assert not page.texts("tr.instruction")
    page.click("tr.hottest")
    page.expect_part("tr.inlined", "return *p + *p;")

    page.open(f"{page.server.url}disasm?sel=twice")  # it has no symbol of its own
    page.expect("tr.hottest.instruction .place", f"{address:x}")


@in_both_browsers
def test_a_click_shows_callers_and_callees(page):
    page.serve(shop())
    plain = page.colour_at(4, 0.502)
    assert page.box_at(4, 0.1) == "alloc"
    assert page.texts(".tooltip .figure") == ["Total300ms (30.00%)", "Self300ms (30.00%)"]
    assert page.colour_at(4, 0.5) != plain  # its other box has an outline now
    page.click_box(4, 0.1)
    page.expect(".pivot-total", "450ms (45.00%)")
    assert [page.box_at(line, 0.9) for line in range(5)] == ["main", "serve", "render", None, "alloc"]
    page.click("#selection a", "Source")
    page.expect(".card h2", "alloc")
    page.back()
    page.back()
    page.click("button", "Inverted")
    assert [page.box_at(line, 0.1) for line in range(4)] == ["root", "alloc", "parse", "serve"]


def test_pointing_leaves_no_trace(page):
    samples = [Sample([f"f{number % 7}", f"g{number}", "main"], [1 + number**2 // 40]) for number in range(120)]
    chromium.send_mouse(page.driver, "mouseMoved", 0, 0)
    page.serve(Profile(samples).write())
    picture = "return document.querySelector('canvas').toDataURL()"
    plain = page.script(picture)
    for line, share in (3, 0.01), (2, 0.5), (3, 0.9), (2, 0.97):
        assert page.box_at(line, share) and page.script(picture) != plain
    assert page.box_at(9, 0.5) is None and page.script(picture) == plain


def test_the_old_boxes_stay_as_they_are_until_the_new_ones_arrive(page):
    page.serve(shop())
    page.script(
        "const real = fetch; fetch = (...args) => new Promise((go) => (window.go = go)).then(() => real(...args))"
    )
    chromium.click_at(page.driver, *page.flame_point(4, 0.1))
    assert page.texts("#selection .chip-text") == ["Selected alloc"] and page.texts(".view-bar .chip-text") == []
    page.script("go()")
    page.expect(".view-bar .chip-text", "Callers and callees alloc")


def test_zoom_fetches_what_was_too_narrow(page):
    samples = [Sample([f"f{number:04}", "many", "main"], [1]) for number in range(1000)]
    page.serve(Profile([Sample(["main"], [9000]), *samples]).write())
    assert page.box_at(3, 0.00005) == "1000 narrow callees"
    page.click_box(2, 0.05)
    page.click_box(2, 0.05, count=2)
    page.until(lambda: page.state, {"z": "0-0.1"})
    chromium.send_mouse(page.driver, "mouseWheel", *page.flame_point(2, 0), deltaX=0, deltaY=-99, modifiers=CONTROL)
    page.until(lambda: page.box_at(3, 0.0008), "f0000")
    page.drag(page.flame_point(3, 0.75), page.flame_point(3, 0.25))
    page.until(lambda: page.state["z"].startswith("0.03"), True)
    assert "p" not in page.state
    page.press(Keys.ESCAPE)
    page.click_box(2, 0.05, modifiers=SHIFT)
    assert page.state == {"z": "0-0.1"}

    page.press("/", "^f0")
    page.expect("#search-note", "1000 (10.00%) in 1000 functions")


def test_search_marks_matches_and_explains_a_bad_pattern(page):
    page.serve(shop())
    plain = page.colour_at(4, 0.1)
    page.press("/", "alloc|parse(")
    page.expect_part("#search[aria-invalid=true] + output", "missing closing )")
    page.press(Keys.ENTER)
    assert "p" not in page.state
    page.press(Keys.BACKSPACE)
    page.expect("#search-note", "650ms (65.00%) in 2 functions")
    assert page.colour_at(4, 0.1) == page.colour_at(3, 0.1) != plain
    page.click("nav a", "Top")
    page.expect("tr.match .name", "alloc", "parse")
    page.press("/", Keys.ENTER)
    page.expect(CHIPS, "focus alloc|parse")


@in_both_browsers
def test_refining_and_removing_filters(page):
    page.serve("-ignore=flush", shop())
    page.click_box(3, 0.1, button="right")
    page.click("[role=menuitem]", "Focus")
    page.expect("#total", "500ms of 1s (50.00%)")
    page.click("nav a", "Top")
    page.click(ROWS, "alloc")
    page.click("button", "Refine")
    page.click("[role=menuitem]", "Hide")
    page.expect(ROWS, "parse", "main", "serve")
    page.expect(CHIPS, "focus parse", "ignore flush", "hide alloc")
    for name, total in ("focus", "800ms of 1s (80.00%)"), ("ignore", "1s"):
        page.click(f"[aria-label='Remove {name}']")
        page.expect("#total", total)

    page.press("e", "a[")
    page.expect_part("[name=focus] + .problem", "missing closing ]")
    page.press(Keys.ENTER, Keys.BACKSPACE, "bsent", Keys.ENTER)
    page.expect(".message h2", "No samples match")
    page.expect_part("#warnings", "Focus expression matched no samples")
    page.click(".message a", "Remove the filters")
    page.expect(CHIPS)
    Select(page.find("[aria-label='Sample type']")).select_by_visible_text("samples")
    page.expect("#total", "100")


def test_a_view_without_a_match_and_a_bad_link_say_so(page):
    page.serve(shop(), at="top?sel=absent")
    page.press("4")
    page.expect_part(".message pre", "There is nothing to list for absent.")
    page.open(f"{page.server.url}top?f=(")
    page.expect_part(".message pre", "missing closing )")
    assert ["400" in error for error in page.console_errors()] == [True]
    page.click("[aria-label='Remove focus']")
    page.expect("#total", "1s")


def test_labels_filter_and_group(page):
    page.serve(shop())
    page.press("l")
    page.expect("[data-label=tenant] li .muted", "50.00%", "15.00%", "10.00%")
    page.click("#labels .value", "/buy")
    page.expect("[data-label=tenant] li .muted", "66.67%", "33.33%")
    page.click("#labels .value", "a,b=c|d")
    page.expect("#total", "150ms of 1s (15.00%)")
    page.expect(CHIPS, "route is /buy", "tenant is a,b=c|d")
    page.click("#labels .value[aria-pressed=true]", "a,b=c|d")
    page.find("#labels .value", "acme")
    page.click("[data-label=tenant] header button")
    page.until(lambda: page.box_at(1, 0.1), "acme")
    page.script("arguments[0].focus()", page.find("[aria-label='Exclude acme']"))  # it has no width until then
    page.press(Keys.ENTER)
    page.expect("#total", "150ms of 1s (15.00%)")


def test_the_time_strip_selects_a_range(page):
    page.serve(phases(), at="top")
    page.find(".time-bars i")
    page.drag(page.point_in(".time-bars", 0.38, 10), page.point_in(".time-bars", 0.74, 10))
    page.expect(CHIPS, "time 0.75s to 1.5s")
    page.expect("tbody td:first-child", "500ms", "250ms")
    page.press(Keys.RIGHT)
    page.expect(ROWS, "late")
    page.click("[aria-label='Remove time']")
    page.expect("#total", "2s")


def test_inputs_and_a_base_are_chosen_in_the_page(page):
    old, new = two_runs()
    page.serve(new, old)
    page.expect("#total", "6.05s")
    page.click(".time-bars > div")  # the earlier one
    page.expect("#total", "2.15s")
    Select(page.find("[aria-label=Input]")).select_by_visible_text("new.pb.gz")
    Select(page.find("[aria-label=Base]")).select_by_visible_text("old.pb.gz")
    page.expect("#total", "2.15s → 3.90s (+81%)")
    page.expect_part(".colour-key", "shrankgrew")
    (red, _, blue), same, (less_red, _, more_blue) = (page.colour_at(2, share) for share in (0.3, 0.8, 0.99))
    assert red > blue + 50 and max(same) - min(same) < 10 and more_blue > less_red + 50


def test_changes_within_noise_are_grey(page):
    old, new = noisy_runs()
    page.serve(f"-diff_base={old}", new)
    grown, noise = page.colour_at(2, 0.3), page.colour_at(2, 0.9)
    assert grown[0] > grown[2] + 50 and noise == [0xE2, 0xE4, 0xE8]
    assert page.box_at(2, 0.9) == "render"
    page.expect_part(".tooltip", "within noise")
    page.press("3")
    page.expect("tr.within-noise .name", "render")


def test_a_saved_configuration(page):
    page.serve(shop(), at="top?f=render&trim=f")
    page.click("button", "Config")
    page.click("[role=menuitem]", "Save as")
    page.press(MARKUP[1], Keys.ENTER)
    page.expect("dialog")
    page.open(f"{page.server.url}top?i=main")
    page.click("button", "Config")
    page.click("[role=menuitem]", MARKUP[1])
    assert page.state == {"f": "render", "trim": "f", "si": "cpu"}
    page.click("button", "Config")
    page.expect("[role=menuitem][aria-current]", MARKUP[1])
    page.click("[role=menuitem]", "Delete")
    page.click("dialog button", "Delete")
    page.until(lambda: page.server.data("configs")["result"], [])


def test_unnamed_frames_can_be_selected_and_are_explained(page):
    page.serve(shop())
    page.expect("#unnamed", "20.00% is in unnamed code. Why?")
    page.click_box(3, 0.8)
    page.expect("#selection .chip-text", "Selected [libcodec.so]")
    page.click("#selection a", "Focus")
    page.expect("#total", "200ms of 1s (20.00%)")
    page.click("#unnamed a")
    page.expect_part(".explanation", "/opt/libcodec.so")


def test_markup_stays_text(page):
    page.serve(markup(), at="flamegraph?panel=labels")
    assert page.box_at(1, 0.1) == MARKUP[2]
    page.expect("#labels .value", MARKUP[1])
    page.click_box(3, 0.1)
    page.expect("#selection .chip-text", f"Selected {MARKUP[0]}")
    for key, selector in ("2", ".node.selected"), ("3", ROWS), ("4", ROWS), ("5", ".code"), ("f", CHIPS):
        page.press(key)
        page.expect_part(selector, "</script><script>window")
        assert page.script("return [window.hacked, document.images.length, document.scripts.length]") == [None, 0, 2]
    page.click(".program")
    page.expect_part(".details", MARKUP[1])


@in_both_browsers
def test_the_keyboard_alone_is_enough(page):
    page.serve(shop())
    page.press(Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    page.expect(".tooltip .name", "render")
    page.press("z")
    assert page.state == {"z": "0.5-0.75"}
    page.press(Keys.ENTER)
    assert page.state == dict.fromkeys(["p", "sel"], "{function=render,file=shop.c}")
    page.press(Keys.ESCAPE, "3", Keys.DOWN, Keys.ENTER, "x")
    page.expect(CHIPS, "ignore alloc")
    page.press("?")
    page.expect_part("dialog", "Zoom to the box")


def test_the_dark_theme_and_a_narrow_window(page):
    page.serve(shop())
    light = page.colour_at(1, 0.5)
    page.click("[aria-label*='light and dark']")
    assert sum(page.colour_at(1, 0.5)) < sum(light) - 200
    page.click("[aria-label*='light and dark']")
    chromium.resize(page.driver, 380, 700)
    try:
        for key in "12345":
            page.press(key)
            assert page.script("return document.documentElement.scrollWidth") == 380
            assert page.script("return document.querySelector('main').clientHeight") > 450
    finally:
        chromium.resize(page.driver, 1280, 800)


@pytest.mark.parametrize("as_file", [False, True])
def test_a_template_opens_into_its_instantiations(page, as_file):
    page.open_file(templates()) if as_file else page.serve(templates())
    assert page.box_at(2, 0.9) == "Box::fill"
    page.press("o")
    assert [page.box_at(2, 0.5), page.box_at(2, 0.9)] == ["Box<int>::fill", "Box<double>::fill"]
    page.press("o")
    assert page.box_at(2, 0.9) == "Box::fill"


@in_both_browsers
def test_the_file_needs_no_server(page):
    page.open_file(markup())
    page.click_box(3, 0.1)
    page.expect(".view-bar .chip-text", f"Callers and callees {MARKUP[0]}")
    page.back()
    page.press("/", "img")
    page.expect("#search-note", "30 (100%) in 3 functions")  # it is in their binary's name
    assert page.script("return [window.hacked, performance.getEntriesByType('resource').length]") == [None, 0]


def test_the_file_draws_what_the_server_draws(page):
    rng = random.Random(1)
    frames = [*"abcdef", *(Frame(f"_ZN3BoxI{code}E4fillEv", "x.h") for code in "ids")]
    for name in "old", "new":
        samples = [Sample(rng.choices(frames, k=rng.randint(0, 6)), [rng.randint(1, 99)]) for _ in range(600)]
        Profile(samples).write(f"{name}.pb.gz")
    sources = "-base=old.pb.gz", "new.pb.gz"
    states = "", "inv=t", "p=[ab]&q=c", "p=a&inv=t", "z=0.3-0.35", "open=Box::fill&q=x.h&inv=t", "p=^Box<int>::fill$"

    def picture(url):
        page.open(url)
        return page.script("return document.querySelector('canvas').toDataURL()"), page.texts("#search-note")

    chromium.send_mouse(page.driver, "mouseMoved", 0, 0)
    page.open_file(*sources)
    drawn = [picture(f"{Path('flame.html').resolve().as_uri()}#{state}") for state in states]
    page.serve(*sources)
    assert [picture(f"{page.server.url}flamegraph?{state}") for state in states] == drawn
    assert len({image for image, _ in drawn}) == len(states)
