"""In a browser: the page keeps the user's place and work, and its remedies work."""

import json
import re
import subprocess
import urllib.request
from pathlib import Path

import pytest
from selenium.webdriver import Keys
from support.listings import profile_of_lines
from support.page import CHIPS, ROWS, in_both_browsers
from support.proto import Frame, Profile, Sample
from support.run import wait_until
from support.web import Server
from support.web_profiles import MS, shop

pytestmark = pytest.mark.once


def deep():
    """`main` calls a chain of 100, which ends in `left` and `right`."""
    chain = [*(f"call{depth:02}" for depth in reversed(range(100))), "main"]
    return Profile([Sample(["left", *chain], [3]), Sample(["right", *chain], [1])]).write()


def scrolled(page, selector, to=None):
    if to is not None:
        page.script("document.querySelector(arguments[0]).scrollTop = arguments[1]", selector, to)
        page.settle()
    return page.script("return document.querySelector(arguments[0]).scrollTop", selector)


@in_both_browsers
def test_back_and_a_reload_keep_the_scroll(page):
    page.serve(deep())
    scrolled(page, ".flame-chart", 900)
    page.click_box(50, 0.5)
    page.press("3")
    scrolled(page, ".scroller", 1200)
    page.press("4")
    page.back()
    assert scrolled(page, ".scroller") == 1200
    page.reload()
    assert scrolled(page, ".scroller") == 1200
    page.back()
    page.back()
    assert (page.state, scrolled(page, ".flame-chart")) == ({}, 900)


def test_a_double_click_on_a_deep_box_keeps_it_under_the_pointer(page):
    page.serve(deep())
    place = scrolled(page, ".flame-chart", 9999)
    point = page.flame_point(102, 0.9)
    for count in 1, 2:
        page.browser.click_at(page.driver, *point, count=count)
        page.settle()
    assert (page.state, scrolled(page, ".flame-chart"), page.box_at(102, 0.1)) == ({"z": "0.75-1"}, place, "right")


def test_back_keeps_the_pan_and_zoom_of_the_graph(page):
    view_box = "return document.querySelector('.graph-port > svg').getAttribute('viewBox')"
    page.serve(shop(), at="graph")
    first = page.script(view_box)
    page.press("+", Keys.RIGHT)
    moved = page.script(view_box)
    page.press("3")
    page.back()
    assert page.script(view_box) == moved != first


def test_a_search_brings_its_first_match_into_view_and_outlasts_the_field(page):
    page.serve(deep())
    page.press("/", "right", Keys.ESCAPE)
    page.until(lambda: scrolled(page, ".flame-chart") > 1000, True)
    assert page.box_at(102, 0.9) == "right"
    page.press("3")
    assert (page.view, page.state) == ("top", {"q": "right"})
    page.press("/", "main")
    page.until(lambda: scrolled(page, ".scroller") > 1000, True)


def test_the_arrow_keys_stay_on_screen(page):
    page.serve(shop(), at="flamegraph?z=0.5-0.75")
    page.press(*[Keys.DOWN] * 4, Keys.LEFT, Keys.RIGHT, Keys.DOWN)
    assert (page.texts(".tooltip .name"), page.state) == (["alloc"], {"z": "0.5-0.75"})
    assert page.texts(".tooltip .figure")[0] == "Total150ms (15.00%)"


def test_keys_act_on_the_outlined_box_and_on_the_selection(page):
    page.serve(shop())
    page.click("button", "Inverted")
    assert page.box_at(1, 0.1) == "alloc"
    page.press(Keys.ENTER)
    page.expect("#selection .chip-text", "Selected alloc")
    page.press("3")
    page.browser.move_to(page.driver, *page.middle_of(ROWS, "render"))
    page.press("x")
    page.expect(CHIPS, "ignore alloc")


def test_columns_sort_both_ways_and_headings_stay_in_view(page):
    Path("long.c").write_text("code\n" * 300)
    page.serve(shop(), at="top")
    for heading, first in ("Flat", "serve"), ("Flat", "alloc"), ("Name", "[libcodec.so]"), ("Name", "serve"):
        page.click("th button", heading)
        assert page.texts(ROWS)[0] == first
    page.serve(profile_of_lines("long", "long.c", dict.fromkeys(range(1, 300), 1), 1), at="source")
    scrolled(page, ".scroller", 2000)
    for selector, text in (".card h2", "long"), (".listing th", "Flat"):
        top = "const { x, y } = arguments[0].getBoundingClientRect(); return document.elementFromPoint(x + 4, y + 4)"
        assert page.script(top, page.find(selector, text)) == page.find(selector, text)


def save(page, *keys):
    page.click("button", "Config")
    page.click("[role=menuitem]", "Save as")
    page.press(*keys, Keys.ENTER)


def test_a_configuration_keeps_its_type_and_is_not_replaced_unasked(page):
    page.serve(shop(), at="top?si=samples&f=parse")
    save(page, " ")
    page.expect("dialog .problem", "Give it a name.")
    page.press("mine", Keys.ENTER)
    page.expect("dialog")
    page.go("top?f=render")
    save(page, "mine")
    page.expect("dialog .primary", "Replace")
    page.press(Keys.ESCAPE)
    page.click("button", "Config")
    page.click("[role=menuitem]", "mine")
    page.expect("#total", "50 of 100 (50.00%)")


def test_pprof_shares_the_settings_and_reads_a_download(page, pprof, pprof_path):
    settings = Path.home() / ".config/pprof/settings.json"
    page.serve(shop(), at="top")
    page.click(ROWS, "parse")
    page.press("f")
    save(page, "ours")
    page.until(settings.exists, True)
    page.driver.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(Path.cwd())})
    page.click("[aria-label=Download]")
    page.until(Path("profile.pb.gz").exists, True)
    focus = json.loads(settings.read_text())["configs"][0]["focus"]
    assert "500ms, 50.00% of 1000ms total" in pprof("-top", f"-focus={focus}", "profile.pb.gz").out

    with Server("shop.pb.gz") as free:  # pprof does not tell which port it chose
        port = free.port
    command = [pprof_path, "-no_browser", f"-http=127.0.0.1:{port}", "profile.pb.gz"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as theirs:
        try:
            wait_until(lambda: fetch(port, "top"))
            assert re.search(r"\bours\b", fetch(port, "top"))
            fetch(port, "saveconfig?config=theirs&i=flush")
        finally:
            theirs.terminate()
    for name, total in ("theirs", "800ms of 1s (80.00%)"), ("ours", "500ms of 1s (50.00%)"):
        page.click("button", "Config")
        page.click("[role=menuitem]", name)
        page.expect("#total", total)


def fetch(port, path):
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/ui/{path}") as response:
            return response.read().decode()
    except OSError:
        return None


def test_each_error_offers_a_remedy_that_works(page):
    samples = [Sample([f"f{number}", "main"], [1 + 999 * (number == 0)]) for number in range(700)]
    page.serve(Profile(samples).write())
    for path, remedy, part in [
        ("top?si=heap&f=main", "Remove sample_index=heap", "table"),
        ("top?t=0-1&g=atoms", "Reset all options", "table"),
        ("flamegraph?z=9", "Remove the zoom", "canvas"),
        ("graph?trim=f", "Trim the graph", ".node"),
        ("peek?sel=absent", "Deselect", ".card"),
    ]:
        page.go(path)
        page.click(".remedies a", remedy)
        assert page.texts(f"main {part}") and not page.texts(".message"), path
    assert all("400" in error for error in page.console_errors())


def test_the_page_returns_with_its_server(page):
    with Server(shop()) as first:
        page.open(first.url + "flamegraph")
    page.press("3")
    page.expect(".message button", "Try again")
    page.servers.enter_context(Server("-focus=parse", "shop.pb.gz", address=f"localhost:{first.port}"))
    page.expect("#total", "500ms of 1s (50.00%)")
    assert page.view == "top" and all("ERR_CONNECTION" in error for error in page.console_errors())


def test_own_code_and_waiting_are_plain_controls(page):
    sort, read = Frame("sort.Ints", "/usr/local/go/src/sort/sort.go"), Frame("main.read", "/srv/main.go")
    samples = [Sample([sort, read], [30 * MS, 0, 30 * MS]), Sample([read], [0, 50 * MS, 50 * MS])]
    page.serve(Profile(samples, [(name, "nanoseconds") for name in ("cpu", "off_cpu", "wall")]).write(), at="top")
    for label, total in ("Waiting", "50ms"), ("Both", "80ms"), ("Running", "30ms"):
        page.click(".headline button", label)
        assert (page.texts("#total"), page.texts(".headline [aria-pressed=true]")) == ([total], [label])
    page.click("button", "Own code")
    page.expect(ROWS, "main.read")
