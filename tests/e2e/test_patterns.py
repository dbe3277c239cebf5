"""Pasted names, -literal, suggestions, and filters that match nothing."""

import pytest
from support.proto import Location, Mapping, Profile, Sample
from support.run import trueprof

NAMES = [
    "main.(*T).f",
    "std::function::operator()",
    "Vec::operator*",
    "Vec::operator+=",
    "Vec::operator[]",
    "Vec<T>::push",
    "main.Sum[...]",
    "<a::B as c::D>::e::{{closure}}",
    "scan(char const*, int)",
    "RegExp: a\nb (x)",
    "findAccount",
]


@pytest.fixture
def run():
    samples = [Sample(["leaf", name, "main"], [1], [("route", f"/{name}")]) for name in NAMES]
    path = Profile(samples).write()
    return lambda *args, **options: trueprof("-symbolize=none", *args, path, **options)


def selected(result):
    return [line.split(";")[1] for line in result.out.splitlines()]


@pytest.mark.parametrize("name", NAMES)
def test_any_printed_name_can_be_pasted(run, name):
    printed = name.replace("\n", r"\x0a")
    assert printed in selected(run("-folded", f"-focus={printed}"))
    assert selected(run("-folded", "-literal", f"-focus={printed}")) == [printed]
    assert f"| {printed}\n" in run(f"-peek={printed}").out


@pytest.mark.parametrize(
    "option, stack",
    [("hide", "main;leaf"), ("show", "{}"), ("show_from", "{};leaf"), ("prune_from", "main;{}")],
)
@pytest.mark.parametrize("name", ["main.(*T).f", "scan(char const*, int)"])
def test_each_filter_takes_a_pasted_name(run, option, stack, name):
    assert stack.format(name) + " 1" in run("-folded", f"-{option}={name}").out.splitlines()


def test_a_name_may_be_pasted_with_its_inline_mark(run):
    assert selected(run("-folded", "-focus=main.(*T).f (inline)")) == ["main.(*T).f"]


def test_a_regexp_that_matches_keeps_its_meaning_and_points_to_literal(run):
    result = run("-folded", "-focus=Vec::operator*")
    assert selected(result) == ["Vec::operator*", "Vec::operator+=", "Vec::operator[]"]
    assert "-literal" in result.err
    assert run("-folded", "-focus=Vec::op").err == run("-folded", "-focus=findAccount").err == ""


def test_literal_takes_no_part_of_a_name(run):
    assert run("-folded", "-literal", "-focus=find").out == ""


def test_label_values_can_be_pasted(run):
    assert selected(run("-folded", "-tagfocus=route=/main.(*T).f")) == ["main.(*T).f"]
    assert selected(run("-folded", "-literal", "-tagfocus=/Vec::operator*")) == ["Vec::operator*"]


@pytest.mark.parametrize("option", ["focus", "prune_from", "tagfocus", "taghide", "peek"])
def test_an_invalid_pattern_that_is_no_name_is_an_error(run, option):
    result = run(*["-top"] * (option != "peek"), f"-{option}=main.(*T).g", status=2)
    assert "error parsing regexp" in result.err and result.out == ""


def test_the_nearest_names_are_suggested(run):
    assert "Focus expression matched no samples (nearest name: findAccount)" in run("-top", "-focus=FindAcount").err
    assert (
        "no matches found for regexp: fndAccount (nearest name: findAccount)" in run("-peek=fndAccount", status=2).err
    )
    assert "nearest name: main.(*T).f" in run("-top", "-focus=main.(*T).g", status=2).err
    assert "nearest" not in run("-top", "-focus=zzzzzz").err


@pytest.mark.parametrize(
    "option", "focus ignore hide show show_from prune_from tagfocus tagignore tagshow taghide tagroot tagleaf".split()
)
def test_a_filter_that_matches_nothing_warns_and_under_strict_fails(run, option):
    assert "matched no samples" in run("-top", f"-{option}=zzz").err
    assert run("-top", "-strict", f"-{option}=zzz", status=2).out == ""


def test_filters_that_exclude_each_other_are_reported(run):
    assert "together matched no samples" in run("-top", "-strict", "-focus=push", "-ignore=main$", status=2).err


def test_a_pattern_cannot_make_a_report_hang():
    path = Profile([Sample(["a" * 5000], [1])]).write()
    assert trueprof("-folded", "-focus=(a*)*b", path, timeout=20).out == ""


def test_the_name_of_a_binarys_unnamed_code_can_be_pasted():
    unnamed = Location((), 0x1010, Mapping("/lib/libc.so.6", 0x1000, 0x2000))
    args = ["-symbolize=none", Profile([Sample([unnamed, "main"], [1]), Sample(["sort", "main"], [2])]).write()]
    assert trueprof("-folded", "-literal", "-focus=[libc.so.6]", *args).out == "main;[libc.so.6] 1\n"
    for flags in (["-top", "-focus=[libc.so.6]"], ["-peek=[libc.so.6]"]):
        assert "-literal takes it exactly" in trueprof(*flags, *args).err
    assert "matched no samples" in trueprof("-top", "-prune_from=libc", *args).err


def test_literal_takes_a_label_that_looks_like_a_range_or_a_list():
    path = Profile([Sample([f"f{text}"], [1], [("shard", text)]) for text in ("7", "17", "a,b", "a")]).write()
    assert "-literal" in trueprof("-folded", "-tagfocus=shard=7", path).err
    for text in ("7", "a,b"):
        assert trueprof("-folded", "-literal", f"-tagfocus=shard={text}", path).out == f"f{text} 1\n"
    assert trueprof("-folded", "-literal", "-tagfocus=shard=17,a", path).out == "f17 1\nfa 1\n"


def test_the_nearest_label_is_suggested(run):
    assert "(nearest name: /findAccount)" in run("-top", "-tagfocus=route=/fndAccount").err
