"""-own_code charges library frames to the nearest caller in the user's code."""

from support import proto
from support.proto import Frame, Location, Mapping, Profile, Sample
from support.run import trueprof

APP = Mapping("/srv/app", 0x1000, 0x9000, has_functions=True)
LIBC = Mapping("/lib/x86_64-linux-gnu/libc.so.6", 0x10000, 0x90000, has_functions=True)
HEADER = "/usr/include/c++/12/bits/stl_vector.h"

GROW = Location((Frame("std::__new_allocator::allocate", HEADER, 1), Frame("load", "load.cc", 42)), 0x1010, APP)
SORT = Location((Frame("std::sort", HEADER, 2),), 0x1020, APP)
UNNAMED = Location((), 0x10010, LIBC)
START = Location((Frame("anything"),), 0x10020, LIBC)
PROFILE = Profile(
    [
        Sample([UNNAMED, GROW, "main", START], [5]),
        Sample(["by_price", SORT, "main", START], [3]),
        Sample([SORT, "main", START], [2]),
        Sample([UNNAMED, START], [1]),
    ]
)
CHARGED = {"anything;[libc.so.6]": 1, "main": 2, "main;by_price": 3, "main;load": 5}


def run(*args):
    return trueprof("-symbolize=none", "-own_code", *args, PROFILE.write())


def test_library_frames_go_and_samples_with_nothing_else_stay_whole():
    assert run("-folded").out == "".join(f"{stack} {value}\n" for stack, value in CHARGED.items())


def test_top_leads_with_the_users_line_and_keeps_the_total():
    lines = run("-top", "-lines", "-compact_labels").out.splitlines()
    assert lines[:3] == ["Active filters:", "   own_code=true", "Showing nodes accounting for 11, 100% of 11 total"]
    assert lines[4].endswith("45.45%  load load.cc:42")


def test_edges_join_the_users_functions():
    assert "main,main,,,,,2,10,callee,by_price,3,none,count" in run("-tree", "-format=csv").out
    assert "anything,anything,,,,,0,1,callee,[libc.so.6],1,none,count" in run("-tree", "-format=csv").out


def test_filters_still_see_the_library():
    assert run("-folded", "-focus=allocate").out == "main;load 5\n"


def test_proto_holds_the_charged_stacks():
    stacks = proto.parse(run("-proto").stdout).stacks()
    assert stacks == {stack.replace("[libc.so.6]", "?"): value for stack, value in CHARGED.items()}


def test_v8s_built_in_functions_go_and_code_from_eval_stays():
    work, loader = Frame("work", "/srv/a.js", 2, start_line=2), Frame("load", "node:internal/modules", 9, start_line=9)
    leaves = [Frame("readFileUtf8"), Frame("evaluated", line=1, start_line=1)]
    profile = Profile([Sample([leaf, work, loader], [1]) for leaf in leaves]).write()
    assert trueprof("-folded", "-own_code", profile).out == "work 1\nwork;evaluated 1\n"
