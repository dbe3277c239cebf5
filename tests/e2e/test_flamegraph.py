"""The numbers of flame graphs: the server's layouts, slices by source and time, and -flamegraph's files."""

import random
import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.proto import Frame, Location, Profile, Sample
from support.run import trueprof
from support.web import Box, Server, boxes, groups, page_data
from support.web_profiles import MARKUP, MS, markup, noisy_runs, phases, shop, templates, two_runs

SVG = "{http://www.w3.org/2000/svg}"


def flame(server, **parameters):
    return server.data("flamegraph", **parameters)["result"]


def paths(result, sign):
    """The cost of each box on one side of row 0, by the names that lead to it from there."""
    found, above = {}, {}
    for box in sorted(boxes(result), key=lambda box: box.row * sign):
        if (level := box.row * sign) >= 0:
            parents = (path for other, path in above.get(level - 1, []) if box.left < other.left + other.after)
            path = (*(next(parents) if level else ()), box.name)
            above.setdefault(level, []).append((box, path))
            found[path] = box.after
    return found


def prefix_sums(stacks):
    sums = Counter()
    for stack, value in stacks:
        for depth in range(len(stack)):
            sums[tuple(stack[: depth + 1])] += value
    return sums


@pytest.mark.parametrize("seed", range(4))
def test_layouts_agree_with_plain_sums(seed):
    rng = random.Random(seed)
    stacks = [(rng.choices("abcde", k=rng.randint(0, 7)), rng.randint(1, 9)) for _ in range(80)]
    with Server(Profile([Sample(stack[::-1], [value]) for stack, value in stacks]).write()) as server:
        assert paths(flame(server), 1) == prefix_sums((["root", *stack], value) for stack, value in stacks)
        assert paths(flame(server, inv="t"), 1) == prefix_sums((["root", *s[::-1]], value) for s, value in stacks)

        places = [(s, min(s.index(f) for f in "ab" if f in s), value) for s, value in stacks if {*"ab"} & {*s}]
        for inverted, sign in ("", 1), ("t", -1):
            result = flame(server, p="^[ab]$", q="c|d", inv=inverted)
            assert paths(result, sign) == prefix_sums((stack[at:], value) for stack, at, value in places)
            assert paths(result, -sign) == prefix_sums((stack[at::-1], value) for stack, at, value in places)
            assert result["matches"]["after"] == sum(value for stack, _, value in places if {*"cd"} & {*stack})


def test_boxes_of_a_small_profile():
    with Server(shop()) as server:
        reply = server.data("flamegraph", si="samples")
        assert boxes(reply["result"]) == [
            Box(0, 0, "root", 100),
            Box(1, 0, "main", 100, self_after=5),
            Box(2, 0, "serve", 75),
            Box(2, 75, "flush", 20),
            Box(3, 0, "parse", 50, self_after=20),
            Box(3, 50, "render", 25, self_after=10),
            Box(3, 75, "[libcodec.so]", 20, self_after=20),
            Box(4, 0, "alloc", 30, self_after=30),
            Box(4, 50, "alloc", 15, self_after=15),
        ]
        assert (reply["header"]["unnamed_leaf"], reply["header"]["unnamed_any"]) == (20, 20)
        assert server.data("flamegraph", tagleaf="tenant", si="samples")["header"]["unnamed_leaf"] == 20
        assert Box(3, 0, "parse:12", 50, self_after=20) in boxes(flame(server, g="lines", si="samples"))
        assert flame(server, p=r"^\[libcodec\.so\]$")["after"] == 200 * MS
        assert flame(server, p="^alloc#7$")["after"] == 450 * MS  # as pprof links to a namesake
        assert not flame(server, p="absent")["pivoted"] and not flame(server, p="(")["pivoted"]
        assert "missing closing )" in flame(server, q="(")["search_error"]
        assert "Means do not add up, so the flame graph shows sums" in server.data("flamegraph", mean="t")["warnings"]


def test_quoted_and_anchored_patterns_select_what_a_regexp_does():
    names = ["a.b", "aXb", "a.b.c", "z.a.b", "a$", "a\\", "(*T).f", "^"]
    patterns = r"^a\.b$ ^a\.b a\.b$ a\.b ^a.b$ a\$ a\$$ a\\$ ^\(\*T\)\.f$ ^\^ ^ $ b$|^z ^a\.b\.c\.d$ a\wb".split()
    with Server(Profile([Sample([name], [1 << index]) for index, name in enumerate(names)]).write()) as server:
        for pattern in patterns:
            expected = sum(1 << index for index, name in enumerate(names) if re.search(pattern, name))
            assert flame(server, q=pattern)["matches"]["after"] == expected, pattern


def test_a_box_is_inlined_only_if_it_always_is():
    inlined = [Location((Frame(name), Frame("main"))) for name in ("always", "sometimes")]
    samples = [Sample([inlined[0]], [3]), Sample([inlined[1]], [1]), Sample(["sometimes", "main"], [1])]
    with Server(Profile(samples).write()) as server:
        assert [(box.name, box.inlined) for box in boxes(flame(server))[2:]] == [("always", True), ("sometimes", False)]


def test_narrow_boxes_come_with_zoom_and_search_counts_them_all():
    samples = [Sample([f"f{number:04}", "main"], [1]) for number in range(4000)]
    with Server(Profile([Sample(["wide", "main"], [4000]), *samples]).write()) as server:
        whole = flame(server, q="^f")
        assert [box.name for box in boxes(whole)] == ["root", "main", "wide"]
        assert whole["matches"] == {"after": 4000, "before": 0, "count": 4000}
        assert groups(whole) == groups(flame(server, q="f3999")) == [(2, 4000, 4000, True)]
        assert groups(flame(server, q="main")) == [(2, 4000, 4000, False)]
        assert groups(flame(server, q="main", inv="t")) == [(1, 4000, 4000, True)]
        assert groups(flame(server, p="^f")) == [(0, 4000, 4000, False)]
        zoomed = [box.name for box in boxes(flame(server, z="0.5-0.5005"))]
        assert zoomed == ["root", "main", "wide", "f0000", "f0001", "f0002", "f0003"]


def test_callees_and_own_cost_fill_every_box():
    rng = random.Random(2)
    names = [f"f{number}" for number in range(300)]
    samples = [Sample([*rng.choices(names, k=rng.randint(0, 2)), "main"], [rng.randint(1, 9)]) for _ in range(2000)]
    path = Profile(samples).write()
    with Server(path) as server:
        result = flame(server)
    main = boxes(result)[1]
    [(_, members, narrow, _)] = [group for group in groups(result) if group[0] == 2]
    assert main.after == main.self_after + narrow + sum(box.after for box in boxes(result) if box.row == 2)
    assert members + sum(box.row == 2 for box in boxes(result)) == len(
        {each.stack[-2] for each in samples if each.stack[1:]}
    )

    shapes = picture(Profile([Sample([f"f{number}", "main"], [1]) for number in range(2000)]).write())[2]
    assert shapes["2000 narrow callees: 2000, 100%"]["width"] == shapes["main: 2000, 100%"]["width"]


def test_a_page_stays_small_however_deep_and_bushy_the_stacks():
    bushy = [Sample([*(f"g{depth}" for depth in range(60)), f"f{number}"], [2]) for number in range(390)]
    with Server(Profile([*bushy, Sample(["again"] * 50_000, [800])]).write()) as server:
        response = server.request("flamegraph")
    result = response.page_data["reply"]["result"]
    assert len(response.body) < 1_000_000 and result["too_deep"] and boxes(result)[-1].row == 2000


def test_a_merged_template_opens():
    with Server(templates()) as server:
        merged = flame(server)
        assert boxes(merged)[2:] == [Box(2, 0, "Box::fill", 4, self_after=4)]
        assert merged["frames"][1]["instantiations"] == 2
        opened = flame(server, open="Box::fill", p="^Box::fill$", f="^Box::fill$")
        assert paths(opened, 1) == {("Box<int>::fill",): 3, ("Box<double>::fill",): 1}


def sides(reply):
    header = reply["header"].get("sides", reply["header"])
    return header["before"] / MS, header["after"] / MS


def flats(server, unit=MS, **parameters):
    nodes = server.data("top", **parameters)["result"]["nodes"]
    return {node["name"]: node["flat"] / unit for node in nodes if node["flat"]}


def test_a_base_picked_in_the_page_is_a_diff_base():
    old, new = two_runs()
    with Server(f"-diff_base={old}", new) as given, Server(new, old) as picked:
        expected = given.data("flamegraph")
        assert Box(2, 0, "parse", 3000 * MS, 1000 * MS, 3000 * MS, 1000 * MS) in boxes(expected["result"])
        assert sides(expected) == sides(picked.data("flamegraph", base=1)) == (2150, 3900)
        assert boxes(flame(picked, base=1)) == boxes(expected["result"])
        assert picked.data("top", base=1)["result"] == given.data("top")["result"]
        assert flats(picked, base=0) == flats(given, src=1, base=0) == {"parse": -2000, "flush": 250}
        assert flats(picked, src=1) == flats(given, src=1) == {"parse": 1000, "render": 900, "flush": 250}
        assert flats(given, base="none") == {"parse": 3000, "render": 900}
        assert [bar["shown"] / MS for bar in picked.data("timeline", f="parse")["result"]["bars"]] == [3000, 1000]


def test_only_changes_beyond_noise_stand_out():
    old, new = noisy_runs()
    with Server(f"-diff_base={old}", new) as given, Server(new, old) as picked:
        for view in "flamegraph", "top", "graph", "peek":
            for reply in given.data(view), picked.data(view, base=1):
                assert sorted(frame["function"] for frame in reply["standing_out"]["frames"]) == ["main", "parse"]
        assert "standing_out" not in picked.data("top") and "standing_out" not in given.data("top", base="none")


def test_a_plain_base_shows_differences_under_both_totals():
    old, new = two_runs()
    with Server(f"-base={old}", new) as server:
        reply = server.data("flamegraph")
        assert [(box.name, box.after / MS, box.before / MS) for box in boxes(reply["result"])[2:]] == [
            ("parse", 2000, 0),
            ("flush", 0, 250),
        ]
        assert sides(reply) == (2150, 3900) and sides(server.data("top", i="flush")) == (1900, 3900)


def test_a_range_of_time():
    with Server("-sample_index=samples", phases()) as server:
        assert flats(server, 1, t="0-1") == {"early": 100}
        assert flats(server, 1, t="0.75-1.5") == {"early": 25, "late": 50}
        assert flats(server, 1, t="5-6") == {}
        timeline = server.data("timeline", f="late", t="0-1")["result"]
        assert timeline["step_nanos"] == 50 * MS
        assert [(bar["all"], bar["shown"]) for bar in timeline["bars"]] == [(5, 0)] * 20 + [(5, 5)] * 20
        for text in "1", "2-1", "-1-2", "0-inf":
            assert server.request("top", t=text).status == 400


def stacks_in(html):
    """The costs in a flame graph file, by `root;...;leaf`."""
    data, found, stack, at = page_data(html), {}, [], 0
    while at < len(data["stacks"]):
        after, before, shared, more = data["stacks"][at : at + 4]
        stack[shared:] = [
            data["frames"][number // 2]["captions"][0] for number in data["stacks"][at + 4 : at + 4 + more]
        ]
        found[";".join(stack)] = (before // MS, after // MS)
        at += 4 + more
    return found


def test_the_file_honours_filters_and_a_base():
    html = trueprof("-flamegraph", "-hide=alloc", "-tagfocus=route=.", "-show_from=serve", shop()).out
    assert stacks_in(html) == {"serve;parse": (0, 500), "serve;render": (0, 250)}
    old, new = two_runs()
    trueprof("-flamegraph", "-output=diff.html", f"-diff_base={old}", new)
    expected = {"main;parse": (1000, 3000), "main;render": (900, 900), "main;flush": (250, 0)}
    assert stacks_in(Path("diff.html").read_text()) == expected


def test_the_file_holds_each_stack_once():
    rng = random.Random(1)
    stacks = [(rng.choices("abc", k=rng.randint(0, 6)), rng.randint(1, 9)) for _ in range(300)]
    expected = Counter()
    for stack, value in stacks:
        expected[";".join(stack)] += value
    profile = Profile([Sample(stack[::-1], [value * MS]) for stack, value in stacks]).write()
    assert stacks_in(trueprof("-flamegraph", profile).out) == {stack: (0, value) for stack, value in expected.items()}


def picture(*args):
    root = ElementTree.fromstring(trueprof("-flamegraph", "-format=svg", *args).stdout)
    shapes = {group.findtext(f"{SVG}title"): group.find(f"{SVG}rect").attrib for group in root.iter(f"{SVG}g")}
    return root, [text.text for text in root.findall(f"{SVG}text")], shapes


def test_the_picture():
    _, heading, shapes = picture("-ignore=flush", shop())
    assert heading == ["shop cpu: 800ms", "Active filters:", "   ignore=flush"]
    assert float(shapes["parse: 500ms, 50.00%"]["width"]) == pytest.approx(1180 * 5 / 8, abs=1)
    assert "No samples to show" in picture("-focus=absent", "shop.pb.gz")[1]

    old, new = two_runs()
    _, heading, shapes = picture(f"-diff_base={old}", new)
    assert heading == ["shop cpu: 2.15s → 3.90s (+81%)", "shrank", "same", "grew"]
    assert shapes["flush: 250ms → 0 (-100%)"]["fill"] == "#5aa5e6"
    assert shapes["render: 900ms → 900ms (no change)"]["fill"] == "#e2e4e8"


def test_markup_stays_text_in_files():
    root, _, shapes = picture(markup())
    assert {element.tag.removeprefix(SVG) for element in root.iter()} == {"svg", "g", "title", "rect", "text"}
    assert all(any(title.startswith(name) for title in shapes) for name in MARKUP)
    html = trueprof("-flamegraph", "markup.pb.gz").out
    assert html.count("</script>") == 2 and "<img" not in html and "<!--" not in html
