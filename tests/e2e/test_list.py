"""-list: its form and its numbers."""

import re
from pathlib import Path

import pytest
from support.listings import as_json, listed, only, parse_listing, profile_of_lines, write_files
from support.proto import Frame, Location, Mapping, Profile, Sample
from support.run import trueprof

SOURCE = "".join(f"line {number}\n" for number in range(1, 61))


@pytest.fixture(autouse=True)
def source(private_home):
    write_files(".", {"a.c": SOURCE, "b.h": SOURCE})


def walk(line):
    return Frame("walk", "a.c", line, start_line=10)


def mixed_profile():
    inlined = Location((Frame("helper", "b.h", 30), walk(14)))
    main = Frame("main", "a.c", 58, start_line=50)
    samples = [
        Sample([walk(12), main], [2, 20_000_000], [("phase", "load")]),
        Sample([inlined, main], [3, 1_500_000_000]),
        Sample([Frame("walk", "b.h", 3), main], [1, 70_000]),
        Sample([Frame("bare"), walk(12), main], [1, 10_000_000]),
        Sample([Frame("walk", "a.c", 0, start_line=10), main], [1, 10_000_000]),
        Sample([Frame("early", "missing.h", 0, start_line=20), main], [1, 10_000_000]),
    ]
    return Profile(samples, [("samples", "count"), ("cpu", "nanoseconds")]).write()


@pytest.mark.parametrize(
    "options",
    ["-list=.", "-list=walk -noinlines", "-list=walk -unit=ms", "-list=walk -divide_by=4", "-list=. -focus=helper"]
    + ["-list=. -hide=helper", "-list=walk -sample_index=0", "-list=a -tagfocus=load -relative_percentages"],
)
def test_the_text_is_pprofs(pprof, options):
    arguments = [*options.split(), "-symbolize=none", mixed_profile()]
    assert trueprof(*arguments).out == pprof(*arguments).out


def test_costs_that_have_no_row_are_told():
    assert "not listed in walk: code without a line has 10ms" in trueprof("-list=walk", mixed_profile()).err
    result = trueprof("-list=walk", profile_of_lines("walk", "a.c", {58: 1, 70: 2}))
    assert only(parse_listing(result.out, 10)).cum == 3
    assert "ends at line 60" in result.err and "line 70 has 2" in result.err


def test_recursion_counts_once_as_in_top():
    profile = Profile(
        [Sample([walk(12), walk(13), walk(14), walk(13)], [3]), Sample([walk(13), walk(13)], [2])]
    ).write()
    routine = only(listed("walk", profile))
    assert routine.costs() == {12: (3, 3), 13: (2, 5), 14: (0, 3)}
    assert (routine.flat, routine.cum) == (5, 5)
    assert re.search(r"5 +100% +100% +5 +100% +walk", trueprof("-top", profile).out)


def test_mean_divides_as_in_top():
    samples = [Sample([walk(12)], [2, 100]), Sample([walk(13)], [3, 900])]
    profile = Profile(samples, [("events", "count"), ("weight", "count")]).write()
    routine = only(listed("walk", "-mean", profile))
    assert routine.costs() == {12: (50, 50), 13: (300, 300)}
    assert routine.flat == int(trueprof("-top", "-mean", profile).out.splitlines()[-1].split()[0]) == 200


def test_a_missing_source_still_has_its_lines_and_says_where_it_looked():
    Path("more").mkdir()
    result = trueprof("-list=walk", "-source_path=more", profile_of_lines("walk", "/gone/walk.c", {7: 2, 9: 3}))
    assert result.out.splitlines()[3:] == [
        " Error: open /gone/walk.c: no such file or directory",
        "         2          2      7:",
        "         3          3      9:",
    ]
    assert f"looked at that path and under {Path.cwd()}/more, {Path.cwd()}" in result.err


def test_line_numbers_of_any_size_are_harmless():
    counts = {-5: 1, 2**31 - 1: 2, 2**63 - 1: 4}
    for report in ("-list=walk", "-weblist=walk"):
        routine = only(as_json(report, profile_of_lines("walk", "a.c", counts, start_line=-(2**63)))["routines"])
        assert {line["line"]: line["flat"] for line in routine["lines"] if line["flat"]} == {0: 5, 2**31 - 1: 2}


def test_source_text_cannot_drive_the_terminal_and_is_read_as_editors_save_it():
    write_files(".", {"odd.c": b"\xef\xbb\xbffirst\r\n\x1b[2Jsecond\r\n\x0c\nlast"})
    rows = trueprof("-list=walk", profile_of_lines("walk", "odd.c", {1: 1})).out.split("\n")[3:-1]
    assert [row.partition(":")[2] for row in rows] == ["first", r"\x1b[2Jsecond", "\x0c", "last"]


def build(path, build_id, file, start_line, counts, others=()):
    mapping = Mapping("app", 0x1000, 0x2000, build_id=build_id, has_functions=True)
    frames = [(Frame("walk", file, line, start_line=start_line), count) for line, count in counts.items()]
    samples = [
        Sample([Location((frame,), 0x1000 + frame.line, mapping)], [count]) for frame, count in [*frames, *others]
    ]
    return Profile(samples).write(path)


@pytest.mark.parametrize("flag", ["-base", "-diff_base"])
@pytest.mark.parametrize("build_ids", [("aa", "bb"), ("", "")], ids=["by build id", "by start line"])
def test_lines_of_another_build_are_aligned_and_both_sides_shown(flag, build_ids):
    old = build(
        "old.pb.gz", build_ids[0], "/old/a.c", 20, {22: 5, 23: 4}, [(Frame("gone", "a.c", 30, start_line=29), 1)]
    )
    new = build("new.pb.gz", build_ids[1], "a.c", 10, {12: 5, 14: 7})
    result = trueprof("-list=walk|gone", f"{flag}={old}", new)
    assert "another build" in result.err
    rows = [" ".join(line.split()) for line in result.out.splitlines()]
    assert rows[1] == "ROUTINE ======================== gone in a.c (base)"
    assert rows[3] == "-1 -1 30:", "the file's line 30 is the new build's"
    assert rows[4] == "ROUTINE ======================== walk in a.c"
    assert rows[5].startswith("3 3 (flat, cum)")
    assert rows[6] == "The base is another build; lines are aligned by their offset in the function."
    assert rows[10:13] == ["5 5 22 | 5 5 12:line 12", "4 4 23 | . . 13:line 13", ". . | 7 7 14:line 14"]

    routine = only(as_json("-list=walk", f"{flag}={old}", new)["routines"])
    line = routine["lines"][2]
    assert (routine["side"], line["line"], line["flat"], line["base"]["line"], line["base"]["flat"]) == (
        "both",
        12,
        5,
        22,
        5,
    )


@pytest.mark.parametrize("options", ["-base", "-diff_base", "-drop_negative -diff_base"])
def test_a_base_of_the_same_build_is_subtracted_as_by_pprof(pprof, options):
    old, new = (
        build("old.pb.gz", "aa", "a.c", 10, {12: 5, 13: 4, 30: 2}),
        build("new.pb.gz", "aa", "a.c", 10, {12: 7, 14: 7, 30: 2}),
    )
    arguments = ["-list=walk", *f"{options}={old}".split(), new]
    assert trueprof(*arguments).out == pprof(*arguments).out


def test_in_the_shell():
    profile = profile_of_lines("walk", "a.c", {12: 2})
    assert trueprof("-list=walk", profile).out in trueprof(profile, stdin="list nothing\nlist walk\n").out


def test_json():
    listing = as_json("-list=^walk$", "-noinlines", mixed_profile())
    assert (listing["report"], listing["unit"], listing["total_text"], listing["omitted"]) == (
        "list",
        "nanoseconds",
        "1.55s",
        0,
    )
    routine = listing["routines"][0]
    assert (routine["file"], routine["source"], routine["side"]) == ("a.c", str(Path("a.c").resolve()), "all")
    lines = {line.pop("line"): line for line in routine["lines"]}
    assert list(lines) == [0, *range(10, 20)]
    assert lines[12] == {
        "text": "line 12",
        "flat": 20_000_000,
        "cum": 30_000_000,
        "flat_text": "20ms",
        "cum_text": "30ms",
    }
    assert lines[0]["text"] is None
