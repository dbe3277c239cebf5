"""Which dumps are taken for states of one process, so that only the last counts, and which add up."""

import json

import pytest
from support.legacy import MAPS, save
from support.proto import Frame, Location, Mapping, Profile, Sample
from support.run import trueprof

RANDOM, OTHER, FIXED = 0x7FFC12345000, 0x7FFD6789A000, 0x7FFFFFFFF000


def total(*names):
    return json.loads(trueprof("-symbolize=none", "-top", "-format=json", *names).out)["total"]


def dump(name, size, stack_end, allocated=1000):
    maps = MAPS.replace("7ffc00000000-7ffc00021000", f"{stack_end - 4096 * size:x}-{stack_end:x}")
    row = f"1: {size} [9: {allocated}]"
    return save(f"heap profile: {row} @ heapprofile\n{row} @ 0x401008\nMAPPED_LIBRARIES:\n{maps}", name)


@pytest.mark.parametrize(
    ("later", "earlier", "stacks", "expected"),
    [
        ("app.0010.heap", "app.0009.heap", (RANDOM, RANDOM), 1),
        ("app.7.10.i10.heap", "app.7.9.m0.heap", (RANDOM, RANDOM), 1),
        ("app.7.2.f.heap", "app.7.1.i1.heap", (FIXED, FIXED), 1),
        ("after", "before", (RANDOM, RANDOM), 1),
        pytest.param("app.0010.heap", "app.0009.heap", (RANDOM, OTHER), 21, id="restarted"),
        pytest.param("app.8.2.i2.heap", "app.7.1.i1.heap", (RANDOM, RANDOM), 21, id="forked"),
        pytest.param("east", "west", (FIXED, FIXED), 21, id="no-evidence"),
    ],
)
def test_heap_dumps(later, earlier, stacks, expected):
    assert total(dump(later, 1, stacks[0], allocated=2000), dump(earlier, 20, stacks[1])) == expected


def go_heap(name, size, first_collection, allocated, collections=6):
    row = f"1: {size} [2: 99]"
    stats = f"# TotalAlloc = {allocated}\n# PauseEnd = [{first_collection} 0]\n# NumGC = {collections}\n"
    return save(f"heap profile: {row} @ heap/2\n{row} @ 0x401008\n\n# runtime.MemStats\n{stats}", name)


def test_go_heap_text():
    earlier = go_heap("earlier", 20, 1234, 500)
    assert total(go_heap("later", 1, 1234, 900), earlier) == 1
    assert total(go_heap("other", 1, 5678, 900), earlier) == 21


@pytest.mark.parametrize(("goexit", "expected"), [(0x563412347001, 1), (0x47F001, 21)])
def test_go_goroutine_text(goexit, expected):
    names = [save(f"goroutine profile: total {n}\n{n} @ {goexit - n:#x} {goexit:#x}\n", f"g{n}") for n in (20, 1)]
    assert total(*names) == expected


@pytest.mark.parametrize(
    ("kind", "other_vdso", "duration", "expected"),
    [
        ("inuse_space", RANDOM, 0, 1),
        ("goroutine", RANDOM, 0, 1),
        pytest.param("inuse_space", OTHER, 0, 21, id="two-processes"),
        pytest.param("inuse_space", RANDOM, 30, 21, id="differences"),
        ("cpu", RANDOM, 0, 21),
    ],
)
def test_go_proto(kind, other_vdso, duration, expected):
    def write(name, value, vdso, time):
        mappings = [Mapping("app", 0x400000, 0x500000, 0, "ab"), Mapping("[vdso]", vdso, vdso + 0x2000)]
        sample = Sample([Location((Frame("main.f"),), 0x401000, mappings[0])], [value])
        profile = Profile([sample], [(kind, "count")], mappings, time_nanos=time, duration_nanos=duration)
        return save(profile.encode(), name)

    assert total(write("later", 1, RANDOM, 9), write("earlier", 20, other_vdso, 5)) == expected


def test_dumps_that_may_be_of_one_process_do_not_add_up_in_silence():
    def warns(*names):
        return "do not tell whether they are of one process" in trueprof("-symbolize=none", "-top", *names).err

    late = [go_heap("a", 20, 1234, 500, collections=300), go_heap("b", 1, 1234, 900, collections=500)]
    assert total(*late) == 1 and not warns(*late)
    assert warns(*late, go_heap("c", 1, 5678, 990, collections=600))
    assert not warns(go_heap("a", 20, 1234, 500), go_heap("b", 1, 5678, 900))
    assert warns(*(save(f"goroutine profile: total {n}\n{n} @ 0x47f001\n", f"g{n}") for n in (20, 1)))
    stack = "goroutine {} [select]:\nmain.f()\n\t/a.go:3 +0x1d\n\n"
    assert warns(*(save(stack.format(n) + stack.format(9), f"d{n}") for n in (1, 2))) and not warns("d1")
    assert warns(dump("east", 1, FIXED), dump("west", 2, FIXED))
