"""-paths, and the granularity -binaries."""

import json
import random
from collections import Counter

import pytest
from support import proto
from support.perf_data import IN_USER, Recording
from support.proto import Frame, Location, Mapping, Profile, Sample
from support.run import trueprof
from support.web import Server


def folded(text, path="stacks.folded"):
    with open(path, "w") as file:
        file.write(text)
    return path


def paths(*args):
    """The flat and cum cost of each path, by all the names from the root to its end."""
    rows = json.loads(trueprof("-paths", "-format=json", *args).out)["paths"]
    names = []
    for row in rows:
        callers = () if row["parent"] is None else names[row["parent"]]
        names.append(callers + tuple(frame["name"] for frame in row["frames"]))
    return {";".join(name): (row["flat"], row["cum"]) for name, row in zip(names, rows, strict=True)}


SHOP = "start;main;parse;hash 600\nstart;main;parse 100\nstart;main;walk;walk;walk;sum 297\nstart;main;rare;hash 3\n"


def test_chains_are_joined_and_light_branches_dropped():
    assert trueprof("-paths", folded(SHOP)).out == (
        "Type: samples\n"
        "Showing 4 paths of 1000 total\n"
        "Dropped 1 branch (cum <= 3)\n"
        "       cum   cum%       flat\n"
        "      1000   100%          0  start > main\n"
        "       700 70.00%        100    parse\n"
        "       600 60.00%        600      hash\n"
        "       297 29.70%        297    walk (3 times) > sum\n"
    )
    assert list(paths("-nodecount=2", folded(SHOP))) == ["start;main", "start;main;parse"]
    assert paths("-trim=false", folded(SHOP))["start;main;rare;hash"] == (3, 3)


def test_long_chains_and_deep_trees_stay_narrow():
    names = [f"function_{n}" for n in range(300)]
    chain = trueprof("-paths", folded(";".join(names) + " 1\n")).out
    assert max(map(len, chain.splitlines())) <= 120 and chain.split()[-599::2] == names
    stairs = "".join(";".join(names[:depth]) + " 1\n" for depth in range(1, 301))
    assert trueprof("-paths", "-trim=false", folded(stairs)).out.endswith(" " * 82 + "(depth 299) function_299\n")


@pytest.mark.parametrize("flags", ["", "-focus=b -ignore=e", "-hide=a", "-show_from=c", "-prune_from=d", "-show=[abc]"])
def test_every_row_agrees_with_the_folded_stacks(flags):
    rng = random.Random(7)
    text = "".join(f"{';'.join(rng.choices('abcde', k=rng.randint(1, 6)))} {rng.randint(1, 99)}\n" for _ in range(200))
    flat, cum = Counter(), Counter()
    for line in trueprof("-folded", *flags.split(), folded(text)).out.splitlines():
        stack, value = line.split()
        flat[stack] += int(value)
        for end in range(1, len(stack) + 1, 2):
            cum[stack[:end]] += int(value)
    rows = paths("-trim=false", *flags.split(), folded(text))
    assert rows == {name: (flat[name], cum[name]) for name in rows} and set(flat) <= set(rows)
    least = int(sum(flat.values()) * 0.02)
    heavy = {name: costs for name, costs in rows.items() if costs[1] >= least}
    assert paths("-nodefraction=0.02", "-nodecount=0", *flags.split(), folded(text)) == heavy


def test_a_caller_whose_changes_cancel_leads_to_its_callees():
    base = "-diff_base=" + folded("main;old 40\nmain;same 60\n", "base.folded")
    new = folded("main;new 40\nmain;same 60\n")
    assert paths(base, new) == {"main": (0, 0), "main;new": (40, 40), "main;old": (-40, -40)}
    assert list(paths("-drop_negative", base, new)) == ["main", "main;new"]


def test_means_and_labels():
    samples = [Sample(["wait", "main"], [2, 60], [("pool", "a")]), Sample(["main"], [4, 30], [("pool", "b")])]
    profile = Profile(samples, [("count", "count"), ("delay", "ms")]).write()
    assert paths("-mean", profile) == {"main": (7, 15), "main;wait": (30, 30)}
    assert paths("-tagroot=pool", "-tagfocus=pool=a", profile) == {"a;main;wait": (60, 60)}


def test_paths_in_the_shell():
    shown = trueprof(folded(SHOP), stdin="paths 1 parse\n").out
    assert "700 70.00%        100  start > main > parse\n" in shown and "hash" not in shown


def two_binaries(scale=1, path="profile.pb.gz"):
    app, library = (
        Mapping(name, at, at + 99, has_functions=True) for name, at in [("/bin/app", 100), ("/lib/z.so", 900)]
    )
    main = Location((Frame("main"),), 101, app)
    inlined = Location((Frame("init"), Frame("run")), 102, app)
    stacks = {
        20: [inlined, main],
        50 * scale: [Location((Frame("init"),), 901, library), inlined, main],
        30: [Location((), 902, library), main],
    }
    return Profile([Sample(stack, [cost], [("pool", "a")]) for cost, stack in stacks.items()]).write(path)


def test_a_binary_is_one_entry_in_every_report():
    def report(*args):
        return trueprof("-symbolize=none", "-binaries", *args, two_binaries())

    nodes = json.loads(report("-top", "-format=json").out)["nodes"]
    assert [(n["binary"], n["flat"], n["cum"], n["inlining"]) for n in nodes] == [
        ("/lib/z.so", 80, 80, "none"),
        ("/bin/app", 20, 100, "none"),
    ]
    for flags in ("-tree", "-peek=z.so", "-traces", "-folded", "-dot", "-flamegraph -format=svg"):
        shown = report(*flags.split()).out
        assert "[z.so]" in shown and "init" not in shown and "main" not in shown, flags
    assert {sample.stack[0].frames[0].name for sample in proto.parse(report("-topproto").stdout).samples} == {
        "[app]",
        "[z.so]",
    }
    rows = paths("-symbolize=none", "-binaries", "-tagroot=pool", two_binaries())
    assert rows == {"a;[app]": (20, 100), "a;[app];[z.so]": (80, 80)}


def test_binaries_are_compared_even_where_their_functions_share_a_name():
    flags = ["-compare", "-binaries", "-symbolize=none", "-format=csv", "-trim=false"]
    rows = trueprof(*flags, f"-diff_base={two_binaries(path='base.pb.gz')}", two_binaries(scale=9)).out.splitlines()
    assert ",80,480," in next(row for row in rows if "[z.so]" in row)


def test_the_kernel_and_what_has_no_binary_keep_plain_names():
    kernel, vdso = (
        Mapping(name, at, at + 99, has_functions=True)
        for name, at in [("[kernel.kallsyms]_stext", 100), ("[vdso]", 900)]
    )
    leaves = [
        Location((Frame("schedule"),), 101, kernel),
        Location((), 901, vdso),
        Frame("[unsampled]"),
        Frame("script"),
    ]
    profile = Profile([Sample([leaf], [9 - i]) for i, leaf in enumerate(leaves)]).write("profile.pb.gz")
    rows = trueprof("-top", "-binaries", "-symbolize=none", profile).out.splitlines()[-4:]
    assert [row.split()[-1] for row in rows] == ["[kernel]", "[vdso]", "[unsampled]", "<unknown>"]


def test_binaries_in_the_shell_and_the_url():
    assert "[z.so]" in trueprof("-symbolize=none", two_binaries(), stdin="binaries\ntop 1\n").out
    with Server("-symbolize=none", two_binaries()) as server:
        assert [node["name"] for node in server.data("top", g="binaries")["result"]["nodes"]] == ["[z.so]", "[app]"]


def test_tags_names_the_threads_of_a_recording():
    recording = Recording()
    recording.comm("server")
    recording.fork(100, tid=101)
    recording.comm("writer", tid=101)
    recording.sample(IN_USER, 0x1000)
    recording.sample(IN_USER, 0x1000, tid=101)
    shown = trueprof("-tags", recording.write()).out
    assert "): 100 (server)\n" in shown and "): 101 (writer)\n" in shown
    tags = json.loads(trueprof("-tags", "-format=json", recording.write()).out)["tags"]
    assert [value["thread_name"] for value in tags[-1]["values"]] == ["server", "writer"]
    plain = Profile([Sample(["main"], [1], [("tid", 7), ("comm", "server")])]).write()
    assert "): 7\n" in trueprof("-tags", plain).out
