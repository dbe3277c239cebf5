"""Identities, which pick frames by their fields, and -labels."""

import json

import pytest
from support.proto import Frame, Location, Mapping, Profile, Sample
from support.run import trueprof

NODE = Mapping("/usr/bin/node", 0x1000, 0x9000)


@pytest.fixture
def run():
    """Each sample's value is a bit of its own, so a total tells which samples are left."""
    named_in_node = Location((Frame("run", "node.cc", 3),), 0x1010, NODE)
    inlined = Location((Frame("init", "a.c", 5), Frame("outer", "a.c", 9)), 0x2000, NODE)
    stacks = [
        [Location((), 0x1100, NODE), named_in_node],
        [named_in_node],
        [Location((), 0x77), "main"],
        [Frame("init", "a.c", 5), "main"],
        [Frame("init", "a.c", 6), "main"],
        [Frame("init", "x/../b.c", 5), "main"],
        [Frame("Box::fill", "box.h", system_name="_ZN3BoxIiE4fillEv"), "main"],
        [Frame("Box::fill", "box.h", system_name="_ZN3BoxIdE4fillEv"), "main"],
        [Frame('a"b\\,}|\n'), "main"],
        [inlined, "main"],
    ]
    path = Profile([Sample(stack, [1 << bit]) for bit, stack in enumerate(stacks)]).write()
    return lambda *args, **options: trueprof("-symbolize=none", *args, path, **options)


def kept(result):
    total = sum(int(line.rpartition(" ")[2]) for line in result.out.splitlines())
    return {bit for bit in range(total.bit_length()) if total >> bit & 1}


@pytest.mark.parametrize(
    ("identity", "bits"),
    [
        ('{function="",binary="/usr/bin/node"}', {0}),
        ('{function="",binary=""}', {2}),
        ("{function=init}", {3, 4, 5, 9}),
        ("{function=init,file=b.c}", {5}),
        ("{file=a.c,line=6}", {4}),
        ("{address=0x1100}", {0}),
        ('{function=Box::fill,instance="Box<double>::fill"}', {7}),
        ("{symbol=_ZN3BoxIiE4fillEv}", {6}),
        (r'{function="a\"b\\,}|\x0a"}', {8}),
        ("^run$|fill|{line=6}|{file=b.c}", {0, 1, 4, 5, 6, 7}),
    ],
)
def test_an_identity_picks_exactly_its_frames(run, identity, bits):
    assert kept(run("-folded", f"-focus={identity}")) == bits
    assert kept(run("-folded", f"-ignore={identity}")) == set(range(10)) - bits


def test_every_filter_on_frames_takes_an_identity(run):
    def stack(flag):
        return run("-folded", "-focus={address=0x1100}", flag).out

    unnamed, caller = '{function="",binary=/usr/bin/node}', "{function=run}"
    assert stack(f"-hide={unnamed}") == stack(f"-prune_from={caller}") == "run 1\n"
    assert stack(f"-show={unnamed}") == stack(f"-show_from={unnamed}") == "[node] 1\n"


def test_without_inlined_frames_an_identity_is_that_of_the_frame_shown(run):
    assert kept(run("-folded", "-noinlines", "-focus={function=init}")) == {3, 4, 5}
    assert run("-folded", "-noinlines", "-focus=outer", "-hide={function=outer}").out == "main 512\n"


def test_commands_take_an_identity(run):
    def listed(flag, member):
        return [(each["name"], each["cum"]) for each in json.loads(run(flag, "-format=json").out)[member]]

    assert listed('-peek={function="",binary=""}', "nodes") == [("<unknown>", 4)]
    assert listed('-peek={instance="Box<int>::fill"}', "nodes") == [("Box<int>::fill", 64)]
    assert listed("-list={function=init,file=b.c}", "routines") == [("init", 32)]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{function="a}', "closing quote"),
        ("{function=a", "expected }"),
        ("{function=a,colour=b}", "expected function"),
        ("{line=x}", "must be a number"),
        ("{function=a}|b", "regexp first"),
    ],
)
def test_a_bad_identity_is_refused(run, text, reason):
    assert reason in run("-top", f"-focus={text}", status=2).err


def test_a_name_that_is_not_utf8_is_picked_as_json_shows_it(tmp_path):
    (tmp_path / "stacks.folded").write_bytes(b"main;caf\xe9 1\nmain;cafe 2\n")
    assert trueprof("-folded", "-focus={function=caf\ufffd}", "stacks.folded").stdout.endswith(b" 1\n")


def test_a_name_wins_over_a_regexp_that_would_miss_it():
    path = Profile([Sample(["Vec::operator="], [1]), Sample(["Vec::operator+="], [2])]).write()
    for name in "Vec::operator+=", "operator+=":
        assert trueprof("-folded", "-symbolize=none", f"-focus={name}", path).out == "Vec::operator+= 2\n"


@pytest.fixture
def labelled():
    rows = [("sieve", 11), ("sieve", 12), ("digest", 13), ("a,b", 14)]
    samples = [Sample(["main"], [1 << bit], [("co,mm", comm), ("tid", tid)]) for bit, (comm, tid) in enumerate(rows)]
    path = Profile([*samples, Sample(["main"], [16])]).write()
    return lambda *args, **options: trueprof("-folded", *args, path, **options)


@pytest.mark.parametrize(
    ("terms", "bits"),
    [
        ("tid=11,tid=13", {0, 2}),
        ("tid!=11,tid!=13", {1, 3, 4}),
        ('tid=11,"co,mm"=sieve,tid=13', {0}),
        ('"co,mm"=sieve,tid!=11', {1}),
        ('"co,mm"="a,b"', {3}),
    ],
)
def test_labels_combine(labelled, terms, bits):
    result = labelled(f"-labels={terms}")
    assert (kept(result), result.err) == (bits, "")


def test_labels_that_are_absent_or_badly_written_are_told(labelled):
    assert "none has tid=1" in labelled("-labels=tid=1", "-strict", status=2).err
    assert "expected =" in labelled("-labels=tid", status=2).err
    assert kept(labelled("-labels=tid!=11", "-tagfocus=sieve")) == {1}


def test_a_key_with_a_comma_is_quoted(labelled):
    assert labelled('-tagroot="co,mm",tid', "-labels=tid=13").out == "digest;13;main 4\n"
