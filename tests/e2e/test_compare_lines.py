"""How -compare matches the lines of two builds."""

from pathlib import Path

import pytest
from support.comparing import STEADY, causes, compare_counts
from support.proto import Frame

BODY = ["void f(void) {", "    read();", "    parse();", "    check();", "    write();", "}"]
COSTS = {"read();": 3000, "parse();": 500, "check();": 1500, "write();": 800}


def version(folder, body, costs=COSTS, saves=True):
    """Counts by the text of each line of f, which starts at line 3."""
    if saves:
        Path(folder).mkdir()
        Path(folder, "f.c").write_text("// f\n\n" + "\n".join(body) + "\n")
    file = str(Path(folder, "f.c").absolute())
    lines = {text.strip(): number for number, text in enumerate(body, 3)}
    return {(Frame("main"), Frame("f", file, lines[text], start_line=3)): count for text, count in costs.items()}


def changed_lines(report):
    return {each.get("line"): each["flat"]["verdict"] for each in report["nodes"] if each["flat"]["significant"]}


def test_lines_match_although_their_function_moved():
    def build(folder, start, counts):
        return {(Frame("f", f"{folder}/f.c", start + at, start_line=start),): count for at, count in counts.items()}

    before, after = build("/v1", 10, {1: 5000, 3: 100}), build("/v2", 12, {1: 5000, 3: 900})
    by_line = compare_counts(before, after, "-lines")
    assert [(each["line"], each["flat"]["verdict"]) for each in by_line["nodes"]] == [(15, "grew"), (13, "noise")]
    assert compare_counts(before, after)["causes"][0]["line"] == 15
    assert causes(compare_counts(before, after, "-files", "-trim_path=/v1:/v2")) == [("f.c", "grew")]


@pytest.mark.parametrize("saves", [True, False])
def test_a_line_that_shifted_is_not_blamed(saves):
    old, new = version("v1", BODY, saves=saves), version("v2", [BODY[0], "    // why", *BODY[1:]], saves=saves)
    report = compare_counts(old, new, "-lines", "-fail_above=1%")
    assert not report["changed"]
    lines = [each.get("line") for each in report["nodes"] if each["function"] == "f"]
    assert lines == ([5, 7, 8, 6] if saves else [None])


@pytest.mark.parametrize("flags", [[], ["-trim_path=OLD:NEW"]])
def test_an_inserted_line_is_found_by_its_text(flags):
    flags = [flag.replace("OLD:NEW", f"{Path('v1').absolute()}:{Path('v2').absolute()}") for flag in flags]
    body = [*BODY[:1], "    sort();", *BODY[1:]]
    old, new = version("v1", BODY), version("v2", body, COSTS | {"sort();": 1000})
    assert changed_lines(compare_counts(old, new, "-lines", *flags)) == {4: "appeared"}
    assert compare_counts(old, new, *flags)["causes"][0]["line"] == 4


def test_without_sources_no_line_is_named_by_its_offset():
    old = version("v1", BODY, saves=False)
    new = version("v2", [*BODY[:1], "    sort();", *BODY[1:]], COSTS | {"sort();": 1000}, saves=False)
    assert changed_lines(compare_counts(old, new, "-lines")) == {None: "grew"}
    (cause,) = compare_counts(old, new)["causes"]
    assert (cause["name"], cause.get("line")) == ("f", None)


def test_a_line_that_outgrew_all_others_is_named_without_sources():
    new = version("v2", [*BODY[:1], "    sort();", *BODY[1:]], COSTS | {"sort();": 5000}, saves=False)
    assert compare_counts(version("v1", BODY, saves=False), new)["causes"][0]["line"] == 4


@pytest.mark.parametrize(
    ("body", "costs"),
    [
        ([BODY[0], BODY[2], BODY[3], BODY[4], BODY[1], BODY[5]], {}),
        ([BODY[0], "    read(1);", *BODY[2:]], {"read(1);": 3000}),
        ([BODY[0], "    open();", "    load();", *BODY[2:]], {"open();": 1000, "load();": 2000}),
    ],
    ids=["moved", "edited", "split"],
)
def test_a_rewritten_line_of_the_same_cost_is_no_change(body, costs):
    costs = {text: count for text, count in COSTS.items() if f"    {text}" in body} | costs
    report = compare_counts(version("v1", BODY), version("v2", body, costs), "-lines", "-fail_above=1%")
    assert not report["changed"] and all(each.get("line") for each in report["nodes"] if each["function"] == "f")


def test_the_gate_names_one_of_the_causes():
    def build(count):
        call = Frame("main", "main.c", 9)
        lines = {(call, Frame("f", "f.c", line)): count + line * (count > 100) for line in range(1, 4)}
        return STEADY | lines | {(call, Frame("g", "f.c", 20)): 1000}

    report = compare_counts(build(100), build(300), "-lines", "-fail_above=5%", status=1)
    assert report["gate"]["name"] in [name for name, _ in causes(report)]
    assert (report["gate"]["name"], report["gate"]["part_of"]) == ("f f.c:3", "main main.c:9")
