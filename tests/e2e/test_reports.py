"""What each report prints, on profiles small enough to work out by hand."""

import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from selenium.webdriver.support.wait import WebDriverWait
from support import proto
from support.chromium import click_at, send_mouse, start_chromium
from support.proto import Frame, Location, Mapping, Profile, Sample
from support.random_profile import random_profile
from support.run import trueprof

MS = 10**6
CPU = [("cpu", "nanoseconds")]
BINARY = Mapping("/bin/shop", 0x1000, 0x9000, has_functions=True)
INLINED = Location((Frame("hash", "h.h", 3, 9), Frame("parse", "p.c", 20, 5)), 0x1010, BINARY)


def report(profile, *args, **options):
    return trueprof("-symbolize=none", *args, profile.write(), **options)


@pytest.fixture
def shop():
    return Profile(
        [
            Sample([INLINED, "main"], [60 * MS], [("tenant", "red"), ("bytes", 2048, "bytes")]),
            Sample(["walk", "walk", "main"], [30 * MS], [("tenant", "blue")]),
            Sample([], [10 * MS]),
        ],
        types=CPU,
        time_nanos=1_700_000_000_250_000_000,
        duration_nanos=200 * MS,
    )


def test_top_counts_recursion_once_and_marks_inlining(shop):
    assert report(shop, "-top").out == (
        "File: shop\n"
        "Type: cpu\n"
        "Time: 2023-11-14 22:13:20 UTC\n"
        "Duration: 200ms, Total samples = 100ms (50.00%)\n"
        "Showing nodes accounting for 90ms, 90.00% of 100ms total\n"
        "      flat  flat%   sum%        cum   cum%\n"
        "      60ms 60.00% 60.00%       60ms 60.00%  hash (inline)\n"
        "      30ms 30.00% 90.00%       30ms 30.00%  walk\n"
        "         0     0% 90.00%       90ms 90.00%  main\n"
        "         0     0% 90.00%       60ms 60.00%  parse\n"
    )


def test_tags(shop):
    assert report(shop, "-tags").out == (
        " bytes: Total 60ms of 100ms (60.00%)\n"
        "        60ms (60.00%): 2kB\n"
        "\n"
        " tenant: Total 90ms of 100ms (90.00%)\n"
        "         60ms (60.00%): red\n"
        "         30ms (30.00%): blue\n"
        "\n"
    )


def test_dates_are_local_and_raw_clips_the_duration(shop):
    shop.duration_nanos = 90_500 * MS
    text = report(shop, "-raw", env={"TZ": "CET-1"}).out
    assert "Time: 2023-11-14 23:13:20.25 +0100 CET\nDuration: 1m30\n" in text


def test_columns_show_on_request_and_at_addresses(shop):
    assert "hash h.h:3 (inline)" in report(shop, "-top", "-lines").out
    assert "hash h.h:3:9 (inline)" in report(shop, "-top", "-lines", "-showcolumns").out
    assert "0000000000001010 hash h.h:3:9 (inline)" in report(shop, "-top", "-addresses").out


def test_proto_keeps_a_sample_without_a_stack_until_a_name_filter_is_set(shop):
    assert proto.parse(report(shop, "-proto").stdout).stacks() == shop.stacks()
    assert proto.parse(report(shop, "-proto", "-ignore=walk").stdout).stacks() == {"main;parse;hash": 60 * MS}


def test_proto_applies_noinlines_label_frames_and_the_divisor(shop):
    written = report(shop, "-proto", "-noinlines", "-tagroot=tenant", "-focus=parse", "-divide_by=4").stdout
    assert proto.parse(written).stacks() == {"red;main;parse": 15 * MS}


def test_label_frames_take_part_in_filters(shop):
    args = "-folded", "-unit=ms", "-tagroot=tenant,absent", "-tagleaf=bytes"
    assert report(shop, *args, "-focus=red").out == "red;<unknown>;main;parse;hash;2048B 60\n"
    assert report(shop, *args, "-show_from=parse", "-hide=hash").out == "parse;2048B 60\n"
    assert report(shop, *args, "-prune_from=red", "-tagfocus=red").out == "red 60\n"


def test_folded_sums_equal_stacks_and_keeps_the_total():
    profile = Profile(
        [
            Sample([Frame("b", line=1), "main"], [2], [("k", "v")]),
            Sample([Frame("b", line=2), "main"], [3]),
            Sample(["[u8; 4]::fmt", "main"], [1]),
            Sample(["gone"], [4]),
            Sample(["gone"], [-4]),
            Sample([], [7]),
        ]
    )
    assert report(profile, "-folded").out == "<unknown> 7\nmain;[u8: 4]::fmt 1\nmain;b 5\n"


def test_folded_reads_back_as_the_same_stacks(tmp_path):
    first = report(random_profile(1), "-folded").out
    (tmp_path / "saved.folded").write_text(first)
    assert trueprof("-symbolize=none", "-folded", "saved.folded").out == first


@pytest.mark.parametrize(
    "name, label",
    [
        ("example.com/shop/v2/cart.Sum[...]", r"cart\nSum[…]"),
        ("example.com/shop/v2.New", r"shop\nNew"),
        ("com.shop.Order.price(int)", r"Order\nprice"),
        ("a::b::Tree::insert<int>(int)", r"Tree\ninsert<int>"),
        ("(anonymous namespace)::scan", "scan"),
    ],
)
def test_dot_shortens_names(name, label):
    assert f'N1 [label="{label}\\n1 (100%)"' in report(Profile([Sample([name], [1])]), "-dot").out


HOSTILE = 'a"b\\c<d>&str;&#1;\x1b[31m\x9b\nnext'


@pytest.fixture
def hostile():
    binary = Mapping("/bin/" + HOSTILE, 0x1000, 0x9000, build_id=HOSTILE, has_functions=True)
    stack = [Location((Frame(HOSTILE, HOSTILE, 1),), 0x1010, binary), Location((), 0x1020, binary)]
    labels = [(HOSTILE, HOSTILE), ("n", 5, HOSTILE)]
    return Profile(
        [Sample(stack, [5], labels)], types=[(HOSTILE, HOSTILE)], comments=[HOSTILE], period_type=(HOSTILE,) * 2
    )


@pytest.mark.parametrize(
    "args",
    [
        *"-top -tree -peek=. -traces -tags -raw -comments -dot -callgrind -folded -summary".split(),
        *(f"{name} -format={form}" for name in ("-top", "-tree", "-tags", "-traces") for form in ("json", "csv")),
        "-peek=bb\\\\c<d>&str",
        "-top -focus=bb.c<d>&str",
    ],
)
def test_control_characters_never_reach_the_terminal(hostile, args):
    result = report(hostile, "-lines", *args.split(), status=None)
    assert "<d>" in result.out + result.err or "\\u003cd>" in result.out
    assert not {"\x1b", "\x9b"} & set(result.out + result.err)


def test_callgrind_keeps_a_name_on_one_line(hostile):
    lines = report(hostile, "-callgrind").out.splitlines()
    assert r'fn=(1) a"b\c<d>&str;&#1;\x1b[31m\x9b\x0anext' in lines
    assert not any(line.startswith("next") for line in lines)


def test_dot_escapes_label_values():
    profile = Profile([Sample(["f"], [1], [("query", 'name="east" dir\\logs')])])
    assert r'[label = "query:name=\"east\" dir\\logs"' in report(profile, "-dot").out


def test_svg_is_valid_and_shows_hostile_text_as_text(hostile):
    root = ElementTree.fromstring(report(hostile, "-svg", "-lines").stdout)
    assert root.get("width") == "100%"
    assert [child.tag.rpartition("}")[2] for child in root] == ["g", "script"]
    assert any('a"b\\c<d>&str;' in text for text in root.itertext())


@pytest.mark.once
def test_svg_pans_and_zooms_in_a_browser(shop, tmp_path):
    report(shop, "-svg", "-output=graph.svg")
    with start_chromium() as browser:

        def box():
            return browser.execute_script("return document.querySelector('g.node').getBoundingClientRect()")

        browser.get((tmp_path / "graph.svg").as_uri())
        whole = box()
        send_mouse(browser, "mousePressed", 100, 100, button="left", buttons=1)
        send_mouse(browser, "mouseMoved", 160, 130, button="left", buttons=1)
        send_mouse(browser, "mouseReleased", 160, 130, button="left")
        assert (box()["x"], box()["y"]) == pytest.approx((whole["x"] + 60, whole["y"] + 30), abs=1)
        send_mouse(browser, "mouseWheel", 400, 300, deltaX=0, deltaY=-200)
        WebDriverWait(browser, 20).until(lambda _: box()["width"] > 1.4 * whole["width"])
        click_at(browser, 10, 10, count=2)
        assert box() == whole


def test_graphviz_takes_a_very_long_name():
    source = report(Profile([Sample(["x.y" * 12000, "main"], [1])]), "-dot").stdout
    assert subprocess.run([shutil.which("nop"), "-p"], input=source).returncode == 0


@pytest.mark.parametrize("kind, magic", [("png", b"\x89PNG"), ("gif", b"GIF8"), ("pdf", b"%PDF"), ("ps", b"%!PS")])
def test_images(shop, kind, magic):
    assert report(shop, "-" + kind).stdout.startswith(magic)


def test_a_missing_dot_names_the_package(shop, tmp_path):
    result = report(shop, "-svg", "-output=graph.svg", env={"PATH": tmp_path}, status=2)
    assert "graphviz" in result.err
    assert not (tmp_path / "graph.svg").exists()


@pytest.mark.parametrize("args", ["-top", "-tree", "-dot", "-tags", "-folded", "-callgrind", "-topproto"])
def test_a_total_that_would_wrap_is_refused(args):
    result = report(Profile([Sample(["a"], [2**62]), Sample(["b"], [2**62])]), args, status=2)
    assert "overflows 64 bits" in result.err and result.out == ""


def test_samples_whose_total_would_wrap_can_still_be_seen():
    profile = Profile([Sample(["a"], [2**63 - 1]), Sample(["b"], [-(2**63)])])
    assert " 9223372036854775807: 1 \n -9223372036854775808: 2 \n" in report(profile, "-raw").out
    assert report(profile, "-folded", "-focus=a", "-relative_percentages").out == "a 9223372036854775807\n"


def test_values_that_outgrow_their_unit_or_divisor_are_refused():
    profile = Profile([Sample(["a"], [2**61])], types=[("cpu", "seconds")])
    assert "overflows" in report(profile, "-top", "-divide_by=0.1", status=2).err
    assert "overflows" in report(profile, "-topproto", "-unit=ns", status=2).err


def test_a_heavy_edge_gets_its_full_width():
    assert " weight=101 penwidth=6 " in report(Profile([Sample(["b", "a"], [2**62])]), "-dot").out


def test_ties_that_pprof_leaves_to_chance_have_one_order():
    profile = Profile([Sample(["up", "main"], [5]), Sample(["down", "main"], [-5]), Sample(["main"], [1])])
    rows = [line.rpartition("|")[2].strip() for line in report(profile, "-peek=main").out.splitlines() if "|" in line]
    assert rows == ["main", "down", "up"]


@pytest.mark.once
def test_output_does_not_depend_on_the_thread_count():
    profile = random_profile(2, samples=400, signed=True)
    profile.samples *= 100
    path = profile.write()
    for args in ["-top"], ["-dot", "-nodecount=12"], ["-tree", "-focus=parse", "-mean"], ["-callgrind"]:
        one, four = (trueprof("-symbolize=none", f"-threads={count}", *args, path).out for count in (1, 4))
        assert one == four
    profile.samples = [Sample(s.stack, [100 * v for v in s.values], s.labels) for s in profile.samples[:400]]
    assert trueprof("-symbolize=none", "-threads=4", "-tree", path).out == (
        trueprof("-symbolize=none", "-tree", profile.write("summed.pb.gz")).out
    )
