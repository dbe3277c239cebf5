"""The timeline view: its tracks, flame chart and series, as data and in a browser."""

import json
import random
from collections import Counter
from pathlib import Path

import pytest
from selenium.webdriver import Keys
from support import chromium
from support.json_profiles import event, trace
from support.page import CHIPS, ROWS, in_both_browsers
from support.run import trueprof
from support.stacks import MASSIF, MASSIF_TREE, snapshot
from support.timed_profile import BLOCKED, MAIN, MS, RUN, SAMPLE, WORKER, Event, pool, script, write_timed
from support.web import Server, boxes
from support.web_profiles import phases, profile_of, sample, shop

NAMES = ".track-names .name"
CHOSEN = ".track-names .thread[aria-pressed=true] .name"
SUMMARY = ".charted > div"
TOOLTIP = ".tooltip:not([hidden]) > div"
SERIES = ".series tbody tr"
CONTROL, SHIFT = 2, 8


def in_ms(result):
    """Each box below the root as (row, name, start, length)."""
    return [(box.row, box.name, box.left / MS, box.after / MS) for box in boxes(result) if box.row]


def in_rows(numbers, width):
    return [tuple(numbers[at : at + width]) for at in range(0, len(numbers), width)]


def chart_of(events, **parameters):
    with Server(write_timed(events)) as server:
        return server.data("tracks", **parameters)["result"]


def test_the_chart_has_the_calls_and_waits_of_a_thread_in_order():
    with Server(pool()) as server:
        result = server.data("tracks")["result"]
        assert result["thread"] == {"id": "10:11", "name": "worker", "tid": 11}
        assert in_ms(result) == [
            (1, "start", 100, 900),
            (2, "work", 100, 900),
            (3, "parse", 100, 200),
            (3, "lock", 300, 300),
            (3, "render", 600, 400),
        ]
        assert (3, 600 * MS, 300 * MS, 0, 100 * MS) in in_rows(result["amounts"], 5)
        assert in_rows(result["waits"], 4) == [(300 * MS, 600 * MS, 1, 3), (600 * MS, 700 * MS, 2, 3)]

        cut = server.data("tracks", t="0.25-0.5", h="start")["result"]
        assert (cut["start"], in_ms(cut)) == (
            250 * MS,
            [(1, "work", 0, 250), (2, "parse", 0, 50), (2, "lock", 50, 200)],
        )
        charted = [
            server.data("tracks", tid="10,20", track=wanted)["result"]["thread"]["tid"]
            for wanted in ("", "10:10", "10:11")
        ]
        assert charted == [20, 10, 20]


def test_tracks_show_what_each_thread_did_when():
    with Server(pool()) as server:
        tracks = {track["name"]: track for track in server.data("threads")["result"]["tracks"]}
    assert tracks["worker"]["amounts"] == [500 * MS, 300 * MS, 100 * MS]
    tenths = ["".join(levels[len(levels) // 20 :: len(levels) // 10]) for levels in tracks["worker"]["levels"]]
    assert tenths == ["azzaaaazzz", "aaazzzaaaa", "aaaaaazaaa"]
    assert [set(levels) for levels in tracks["idler"]["levels"]] == [set(), {"z"}, set()]


def test_a_long_silence_ends_a_call_and_a_short_one_does_not():
    events = script(MAIN, ("main a", 10, SAMPLE), 2, ("main a", 10, SAMPLE), 20, ("main a", 8, SAMPLE))
    assert in_ms(chart_of(events))[:2] == [(1, "main", 0, 22), (1, "main", 42, 8)]


def test_a_run_too_short_for_a_sample_does_not_cut_the_callers():
    wait = ("main poll", 20, BLOCKED)
    result = chart_of(script(MAIN, ("main a", 10, SAMPLE), wait, ("[unsampled]", 0.5, RUN), wait))
    assert in_ms(result)[0] == (1, "main", 0, 50.5)
    assert (0, 0, 10.5 * MS, 40 * MS, 0) in in_rows(result["amounts"], 5)


def test_calls_too_short_to_see_are_counted_and_found_and_come_with_a_zoom():
    steps = [(f"main {'ab'[index % 2]}{' rare' * (index == 2001)}", 1, SAMPLE) for index in range(4000)]
    with Server(write_timed(script(MAIN, *steps, ("main tail", 1000, SAMPLE)))) as server:
        whole, zoomed = (server.data("tracks", q="rare", z=z)["result"] for z in ("", "0.4-0.402"))
    assert in_ms(whole) == [(1, "main", 0, 5000), (2, "tail", 4000, 1000)]
    assert in_rows(whole["groups"], 7) == [(4000, 1, 2, 0, 4000 * MS, 0, MS)]
    assert whole["matches"] == {"after": MS, "before": 0, "count": 1}
    assert (3, "rare", 2001, 1) in in_ms(zoomed) and len(in_ms(zoomed)) < 20


def is_within_wait(sampled, events):
    """Such a sample has no time of its own to be drawn in."""
    return any(wait.kind == BLOCKED and 0 <= sampled.start - wait.start < wait.nanos for wait in events)


@pytest.mark.parametrize("seed", range(3))
def test_boxes_nest_and_account_for_all_time(seed):
    rng = random.Random(seed)
    events, time = [], 0
    for _ in range(800):
        stack = tuple(rng.choice("aab") + str(level) for level in range(rng.randrange(1, 6)))
        nanos, kind = rng.choice([(MS, SAMPLE)] * 20 + [(rng.randrange(1, 60 * MS), BLOCKED)])
        events.append(Event(time, nanos, WORKER, stack, kind))
        time += rng.choice([nanos] * 8 + [nanos // 2 + 1, nanos + 30 * MS])
    rng.shuffle(events)
    result = chart_of(events, z=rng.choice(["", "0.3-0.4"]))
    places = {(box.row, box.left): box.after for box in boxes(result)}
    ends = Counter()
    for (row, left), width in sorted(places.items()):
        assert left >= ends[row]
        ends[row] = left + width
        assert row == 0 or any(r == row - 1 and x <= left and left + width <= x + w for (r, x), w in places.items())
    root, drawn = (sum(sum(rest) for at, _, *rest in in_rows(result["amounts"], 5) if at == row) for row in (0, 1))
    assert root == sum(each.nanos for each in events)
    assert 0 <= root - drawn <= MS * sum(is_within_wait(each, events) for each in events if each.kind == SAMPLE)


def test_spans_and_v8_profiles_are_charted():
    spans = [event("X", "load", 0, 40_000, tid=7), event("X", "parse", 10_000, 20_000, tid=7)]
    Path("spans.json").write_text(trace(*spans, event("X", "load", 60_000, 40_000, tid=7)))
    with Server("spans.json") as server:
        assert in_ms(server.data("tracks")["result"]) == [(1, "load", 0, 40), (1, "load", 60, 40), (2, "parse", 10, 20)]
    first = phases().rename("first.cpuprofile")
    Path("second.cpuprofile").write_text(first.read_text().replace("early", "other"))
    with Server(first, "second.cpuprofile") as server:
        tracks = server.data("threads")["result"]["tracks"]
        assert [track["name"] for track in tracks] == ["first.cpuprofile", "second.cpuprofile"]
        result = server.data("tracks", tid=tracks[1]["id"])["result"]
        assert in_ms(result) == [(1, "other", 0, 1000), (1, "late", 1000, 1000)]


def test_massif_s_snapshots_are_a_series_whichever_is_shown():
    Path("massif.out").write_text(MASSIF + snapshot(4, 1000, "detailed", MASSIF_TREE))
    with Server("massif.out") as server:
        whole, one = (server.data("tracks", src=inputs) for inputs in ("", "1"))
    assert whole["result"] == one["result"] and whole["result"]["total"]["values"] == [1000, 50, 1000]
    assert (whole["header"]["total"], one["header"]["total"]) == (1000, 50)


def lane(page, row, share):
    return page.point_in(".track-lanes", share, row * 20 + 10)


def colour_of_lane(page, row, share):
    """The name of the activity whose colour the track has there, or None."""
    return page.script(
        """const [row, share] = arguments, canvas = document.querySelector('.track-lanes canvas');
           const pen = new OffscreenCanvas(1, 1).getContext('2d');
           pen.drawImage(canvas, -Math.floor(share * canvas.width), -(row * 20 + 10));
           const pixel = pen.getImageData(0, 0, 1, 1).data;
           const colour = '#' + [...pixel].slice(0, 3).map((part) => part.toString(16).padStart(2, '0')).join('');
           const style = getComputedStyle(document.documentElement);
           const names = ['running', 'blocked', 'runnable'];
           return names.find((name) => style.getPropertyValue('--' + name).trim() === colour);""",
        row,
        share,
    )


def command_line_rows(page, profile):
    flags = {"t": "time", "tid": "tid", "base": "base_inputs", "si": "sample_index", "src": "inputs"}
    options = [f"-{flags[name]}={value}" for name, value in page.state.items() if name in flags]
    lines = trueprof("-top", *options, profile).out.partition("cum%\n")[2].splitlines()
    return [(line.split()[0].lstrip("+"), line.split()[5]) for line in lines]


def rows_of_top(page):
    flats = [text.lstrip("+") for text in page.texts("table.costs tbody td:first-child")]
    return list(zip(flats, page.texts(ROWS), strict=True))


@pytest.mark.once
@in_both_browsers
def test_every_view_follows_the_chosen_thread_and_range(page):
    profile = pool()
    page.serve(profile)
    page.click("nav a", "Timeline")
    page.expect(NAMES, "app", "app", "worker", "idler", "helper", "<b>zip</b>")
    page.expect(SUMMARY, "worker", "Thread 11", "running500ms", "blocked300ms", "runnable100ms")
    assert [colour_of_lane(page, 2, at) for at in (0.05, 0.2, 0.45, 0.65)] == [None, "running", "blocked", "runnable"]

    page.click(NAMES, "worker")
    page.expect("#total", "500ms")
    page.drag(lane(page, 2, 0.2), lane(page, 2, 0.8))
    start, end = map(float, page.state["t"].split("-"))
    assert (start, end) == (pytest.approx(0.2, abs=0.003), pytest.approx(0.8, abs=0.003))
    assert [page.box_at(3, share) for share in (0.1, 0.4, 0.9)] == ["parse", "lock", "render"]
    page.until(lambda: colour_of_lane(page, 2, 0.2), "blocked")

    page.click("nav a", "Top")
    assert {name for flat, name in rows_of_top(page) if flat != "0"} == {"parse", "render"}
    assert rows_of_top(page) == command_line_rows(page, profile)
    page.back()
    page.click(".view-bar a", "Compare with the rest")
    assert (page.view, page.state["base"], page.state["tid"]) == ("flamegraph", "rest", "10:11")
    page.expect_part("#total", "→")
    page.click("nav a", "Top")
    assert rows_of_top(page) == command_line_rows(page, profile)
    page.press("r")
    page.expect("#total", "850ms")


@pytest.mark.once
def test_threads_are_chosen_alone_together_or_by_process(page):
    page.serve(pool(), at="tracks")
    page.click(NAMES, "idler")  # it only waits, so the other views have nothing to show
    page.expect(SUMMARY, "idler", "Thread 12", "blocked1s")
    page.click(NAMES, "zip", modifiers=CONTROL)
    page.expect(CHOSEN, "idler", "<b>zip</b>")
    page.expect("#total", "250ms")
    page.click(NAMES, "worker", modifiers=SHIFT)
    page.expect(CHOSEN, "worker", "idler", "<b>zip</b>")
    page.click(".process", "app")
    page.expect(CHIPS, "tid 10:")
    page.expect("#total", "600ms")
    chromium.click_at(page.driver, *lane(page, 1, 0.5))
    page.expect(CHOSEN, "app")
    page.expect("#total", "100ms")
    chromium.click_at(page.driver, *lane(page, 1, 0.5))
    page.expect("#total", "850ms")


@pytest.mark.once
def test_the_chart_has_the_flame_graph_s_search_zoom_keys_and_menu(page):
    page.serve(pool(), at="tracks?inv=t&p=work")
    page.box_at(3, 0.8)
    page.expect(TOOLTIP, "render", "From 0.6s to 1s", "running300ms", "runnable100ms")
    page.press("/", "render|load")
    page.expect("#search-note", "cpu: 300ms (35.29%) in 1 function on this thread")
    page.press(Keys.ESCAPE)

    page.box_at(3, 0.45)
    page.press("z")
    assert (page.state["z"], page.box_at(3, 0.02), page.box_at(3, 0.98)) == ("0.3-0.6", "lock", "lock")
    page.until(lambda: {colour_of_lane(page, 2, share) for share in (0.02, 0.98)}, {"blocked"})
    page.press(Keys.ESCAPE)
    page.box_at(3, 0.8)
    page.press(Keys.ARROW_LEFT, Keys.ARROW_LEFT, "t")
    assert page.state["t"] == "0.1-0.3"
    page.expect("#total", "200ms")
    page.back()

    page.click_box(3, 0.8, button="right")
    page.click(".menu a", "Ignore")
    page.expect(SUMMARY, "<b>zip</b>", "Thread 20", "running250ms")
    page.back()
    page.click_box(3, 0.45, button="right")
    page.click(".menu [data-key=t]")
    assert page.state["t"] == "0.3-0.6"


@pytest.mark.once
def test_a_series_is_stacked_by_the_first_rows_of_the_trend(page):
    Path("series").mkdir()
    for at in range(6):
        costs = [sample("main parse", 1000 + 2000 * at), sample("main render", 30000), sample("main alloc", 10)]
        profile_of(*costs, time_nanos=10**18 + at * 10**10).write(f"series/{at}.pb.gz")
    page.serve("series", at="tracks")
    page.expect(f"{SERIES} .name", "parse", "render")
    assert page.texts(f"{SERIES}:first-child td")[:5] == ["1s", "11s", "11s", "+10s", "grows"]
    assert page.texts(f"{SERIES}:last-child td") == ["10ms", "10ms", "10ms", "0", "", "All others"]
    page.browser.move_to(page.driver, *page.point_in(".series-plot", 0.42, 50))
    page.expect(TOOLTIP, "2.pb.gz", "35.01sTotal", "10msAll others", "30srender", "5sparse")

    page.drag(page.point_in(".series-plot", 0.2, 50), page.point_in(".series-plot", 0.79, 50))
    assert page.state == {"base": "1", "src": "4"}
    page.expect("#total", "33.01s → 39.01s (+18%)")
    page.press(Keys.ARROW_RIGHT)
    page.expect("#total", "33.01s → 41.01s (+24%)")
    page.expect(".series-plot b", "base", "shown")
    page.press("/", "pars")
    page.expect(f"{SERIES}.match .name", "parse")


@pytest.mark.once
def test_a_lone_profile_without_times_has_no_timeline(page):
    page.serve(shop())
    assert "Timeline" not in page.texts("nav a")
    assert "needs samples with times" in json.loads(page.server.request("api/tracks").body)["error"]
