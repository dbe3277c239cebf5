"""-disasm: instruction boundaries, costs, and which binary and function are shown."""

import platform
import random
import re
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from support.listings import (
    KERNELS,
    Loaded,
    as_json,
    compile_kernels,
    disasm,
    objdump,
    only,
    parse_listing,
    symbols,
    tool,
)
from support.proto import Frame, Profile, Sample
from support.run import built_once, trueprof

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the expected instructions are x86-64's")

GNU_OBJDUMP = f"-tools=objdump:{Path(shutil.which('objdump')).parent}"
# Another build, in which every function lies elsewhere.
SHIFTED = KERNELS.replace(
    "#include <stdlib.h>\n", '#include <stdlib.h>\nvoid pad(void) { __asm__(".skip 4000, 0x90"); }\n\n'
)


@pytest.fixture
def shifted():
    def build(folder):
        compile_kernels(folder, "-fno-reorder-functions", "-fno-toplevel-reorder", source=SHIFTED)

    return built_once("listing-shifted", build, SHIFTED) / "kernels"


def starts(binary, name):
    return list(objdump(binary, symbols(binary)[name]))


@pytest.mark.parametrize("decoder", [[], [GNU_OBJDUMP]], ids=["llvm", "objdump"])
def test_samples_inside_instructions_change_no_boundary_and_no_total(kernels, decoder):
    loaded, spans = Loaded(kernels), symbols(kernels)
    sizes, texts = {}, objdump(kernels)
    for name in ("sum_squares", "checked", "main"):
        edges = [*starts(kernels, name), spans[name].stop]
        sizes |= {start: end - start for start, end in pairwise(edges)}
    rng = random.Random(5)
    weights = {address: rng.randrange(1, 99) for address in sizes}

    def run(offset):
        moved = {address + min(offset, sizes[address] - 1): weight for address, weight in weights.items()}
        profile = Profile([Sample([loaded.at(address)], [weight]) for address, weight in moved.items()]).write()
        return trueprof("-disasm=^(sum_squares|checked|main)$", *decoder, profile)

    exact = run(0)
    costs = {
        address: cost for routine in parse_listing(exact.out, 16).values() for address, cost in routine.costs().items()
    }
    assert costs == {address: (weight, weight) for address, weight in weights.items()}
    assert "moved" not in exact.err
    for offset in range(1, 15, 6 if decoder else 1):
        result = run(offset)
        assert result.out == exact.out
        # The last byte of a call is where profilers point on purpose.
        stray = [
            a for a, size in sizes.items() if size > 1 and not (texts[a].startswith("call") and offset >= size - 1)
        ]
        assert f"{len(stray)} addresses lay inside instructions" in result.err


def test_a_sample_in_every_byte_of_the_longest_instruction():
    Path("long.s").write_text(
        ".globl _start\n.type _start,@function\n_start: nop\n"
        ".byte 0x64,0x67,0xf0,0x48,0x81,0x84,0x98,1,2,3,4,5,6,7,8\nret\n.size _start,.-_start\n"
    )
    tool("gcc", "-nostdlib", "-static", "-o", "long", "long.s")
    start = symbols("long")["_start"].start
    routine = only(disasm("_start", Loaded(Path("long").resolve()).profile(range(start + 2, start + 16))))
    assert list(routine.rows) == [start, start + 1, start + 16]
    assert routine.costs() == {start + 1: (14, 14)}


@pytest.mark.once
def test_boundaries_in_all_of_libc_are_objdumps():
    libc = Path(tool("gcc", "-print-file-name=libc.so.6").strip()).resolve()
    theirs = sorted(objdump(libc))
    routines = disasm(".", "-symbolize=none", Loaded(libc).profile(theirs[::3])).values()
    ours = {address: row[2] for routine in routines for address, row in routine.rows.items()}
    assert len(ours) > len(theirs) // 4, "even without libc's debug file, its exports cover this much"
    assert not ours.keys() - set(theirs)
    assert not [address for address, text in ours.items() if text.startswith(".byte")]
    # Whatever follows an instruction of ours within its routine is the next of objdump's.
    following = dict(pairwise(theirs))
    for routine in routines:
        addresses = list(routine.rows)
        assert sum(following[a] != b for a, b in pairwise(addresses)) <= 1, "only a cold part lies apart"


def test_recursion_counts_once_and_return_addresses_are_not_called_stray(kernels):
    loaded, code = Loaded(kernels), objdump(kernels, symbols(kernels)["checked"])
    call = next(address for address, text in code.items() if "<sum_squares>" in text)
    caller, leaf = loaded.at(call + 4), loaded.at(min(code))
    profile = Profile([Sample([leaf, caller, caller, caller], [7]), Sample(["other"], [3])]).write()
    result = trueprof("-disasm=checked", profile)
    routine = only(parse_listing(result.out, 16))
    assert (routine.flat, routine.cum) == (7, 7)
    assert routine.costs() == {min(code): (7, 7), call: (0, 7)}
    assert "moved" not in result.err


@pytest.mark.parametrize("decoder", [[], [GNU_OBJDUMP]], ids=["llvm", "objdump"])
def test_a_function_is_shown_with_its_cold_part_and_targets_have_names(kernels, decoder):
    spans = symbols(kernels)
    for sampled in ("checked", "checked.cold"):
        routines = disasm("^checked$", *decoder, Loaded(kernels).profile([spans[sampled].start]))
        assert list(routines["checked"].rows) == starts(kernels, "checked") + starts(kernels, "checked.cold")
    text = "\n".join(row[2] for row in routines["checked"].rows.values())
    for name in ("checked.cold", "sum_squares", "complain"):
        assert f"{spans[name].start:#x} <{name}>" in text
    assert "<abort@plt>" in text
    assert re.search(r"lock\s+addq?\s+%r\w+, ?0x\w+\(%rip\) +# 0x\w+ <counter>", text)


def test_the_form_is_pprofs(kernels):
    start = symbols(kernels)["main"].start
    lines = trueprof("-disasm=^main$", Loaded(kernels).profile([start])).out.splitlines()
    assert lines[:3] == [
        "Total: 1",
        "ROUTINE ======================== main",
        "         1          1 (flat, cum)   100% of Total",
    ]
    assert re.fullmatch(rf"         1          1 {start:10x}: \w+\t.{{30,38}};main kernels\.c:\d+", lines[3])


@pytest.mark.parametrize("decoder", [[], [GNU_OBJDUMP]], ids=["llvm", "objdump"])
def test_intel_syntax(kernels, decoder):
    profile = Loaded(kernels).profile([symbols(kernels)["sum_squares"].start])
    text = trueprof("-disasm=sum_squares", "-intel_syntax", *decoder, profile).out
    assert re.search(r"(?i)qword ptr \[r", text)
    assert "0x123456789abcdef" in text
    assert "%r" not in text


@pytest.mark.parametrize("report", ["disasm", "list", "weblist"])
def test_an_address_stands_for_its_function(kernels, report):
    loaded, spans = Loaded(kernels), symbols(kernels)
    profile = loaded.profile([spans["checked"].start, spans["main"].start])
    sampled, inside = spans["checked"].start, spans["checked"].stop - 1
    for argument in (hex(sampled + loaded.bias), f"{inside + loaded.bias:016x}", hex(inside), str(inside)):
        assert only(as_json(f"-{report}={argument}", profile)["routines"])["name"] == "checked"
    assert "no matches found" in trueprof(f"-{report}={spans['complain'].start:#x}", profile, status=2).err


@pytest.mark.parametrize("report", ["disasm", "list", "weblist"])
def test_no_match_is_an_error_and_leaves_no_file(kernels, report):
    profile = Loaded(kernels).profile([symbols(kernels)["main"].start])
    result = trueprof(f"-{report}=nowhere", "-output=listing", profile, status=2)
    assert "no matches found for regexp: nowhere" in result.err
    assert not Path("listing").exists()


def test_an_inlined_function_points_to_weblist(kernels):
    profile = Loaded(kernels).profile(starts(kernels, "sum_squares"))
    assert "square is inlined" in trueprof("-disasm=^square$", profile, status=2).err


def test_mangled_and_demangled_names_match():
    Path("a.cc").write_text(
        "namespace n { template <class T> T twice(T x) { return x + x; } }\n"
        "int main(int c, char **) { return n::twice(c); }"
    )
    tool("g++", "-o", "a", "a.cc")
    mangled = "_ZN1n5twiceIiEET_S1_"
    profile = Loaded(Path("a").resolve()).profile([symbols("a")[mangled].start])
    headings = {
        mangled: mangled,
        r"twice<int>\(int\)": "int n::twice<int>(int)",
        "twice<int>$": "n::twice<int>",
        "^n::twice$": "n::twice",
    }
    for pattern, heading in headings.items():
        assert list(disasm(pattern, profile)) == [heading]


def symbolized(binary, names, path, with_build_id=True):
    loaded, spans = Loaded(binary, with_build_id, has_functions=True), symbols(binary)
    samples = [Sample([loaded.at(spans[name].start, Frame(name))], [5]) for name in names]
    return Profile(samples).write(path)


@pytest.mark.parametrize("with_build_id", [True, False])
def test_a_rebuilt_binary_is_refused_although_the_profile_is_symbolized(kernels, shifted, with_build_id):
    binary = Path(shutil.copy(kernels, "kernels")).resolve()
    profile = symbolized(binary, ["checked", "sum_squares", "main"], "profile.pb.gz", with_build_id)
    assert only(disasm("checked", profile)).flat == 5
    shutil.copy(shifted, binary)
    result = trueprof("-disasm=checked", profile, status=2)
    assert result.out == ""
    assert re.search(r"cannot disassemble checked: .*kernels: .*(build|loader)", result.err)


@pytest.mark.parametrize("flag", ["-base", "-diff_base"])
def test_instructions_of_two_builds_are_never_subtracted(kernels, shifted, flag):
    new, old = symbolized(kernels, ["checked"], "new.pb.gz"), symbolized(shifted, ["checked"], "old.pb.gz")
    result = trueprof("-disasm=^checked$", f"{flag}={old}", new)
    assert {name: routine.costs() for name, routine in parse_listing(result.out, 16).items()} == {
        "checked (new)": {symbols(kernels)["checked"].start: (5, 5)},
        "checked (base)": {symbols(shifted)["checked"].start: (-5, -5)},
    }
    assert "another build" in result.err


def test_a_base_without_a_build_id_is_not_placed_in_the_new_binary(kernels):
    loaded, spans = Loaded(kernels, with_build_id=False, has_functions=True), symbols(kernels)

    def write(path, address, start_line):
        frame = Frame("checked", "kernels.c", start_line + 1, start_line=start_line)
        return Profile([Sample([loaded.at(address, frame)], [5])]).write(path)

    start = spans["checked"].start
    result = trueprof("-disasm=^checked$", f"-diff_base={write('old.pb.gz', start, 40)}", write("new.pb.gz", start, 24))
    assert parse_listing(result.out, 16)["checked (new)"].costs() == {start: (5, 5)}
    assert "the file is the new build, not the base's" in result.err


def test_names_that_contradict_the_binary_refuse_it_and_lines_draw_a_warning(kernels):
    loaded, start = Loaded(kernels, with_build_id=False, has_functions=True), symbols(kernels)["checked"].start
    profile = Profile([Sample([loaded.at(start, Frame("stranger"))], [1])]).write()
    assert "it is another build" in trueprof("-disasm=stranger", profile, status=2).err
    assert list(disasm("stranger", "-trust_binary", profile)) == ["checked"]
    profile = Profile([Sample([loaded.at(start, Frame("checked", "kernels.c", 99))], [1])]).write()
    assert "may be another build" in trueprof("-disasm=checked", profile).err


def test_a_base_of_the_same_build_is_subtracted(kernels):
    loaded, (first, second, *_) = Loaded(kernels), starts(kernels, "checked")
    new, old = loaded.profile([first] * 3, "new.pb.gz"), loaded.profile([first, second], "old.pb.gz")
    assert disasm("^checked$", f"-diff_base={old}", new)["checked"].costs() == {first: (2, 2), second: (-1, -1)}


def test_symbols_come_from_a_separate_debug_file(kernels):
    tool("objcopy", "--only-keep-debug", kernels, "kernels.debug")
    tool("objcopy", "--strip-all", "--add-gnu-debuglink=kernels.debug", kernels, "kernels")
    profile = Loaded(Path("kernels").resolve()).profile([symbols(kernels)["checked"].start])
    text = trueprof("-disasm=^checked$", profile).out
    assert "<sum_squares>" in text and "<abort@plt>" in text and ";checked kernels.c:" in text


def hide_llvm():
    """Hides each libLLVM from a run that has this folder in LD_LIBRARY_PATH, and returns the path of one.

    The loader gives up on a name once the first file that has it is no library.
    """
    cached = [Path(path) for path in re.findall(r"=> (\S+/libLLVM\S+)", tool("/sbin/ldconfig", "-p"))]
    for library in {sibling for path in cached for sibling in path.parent.glob("libLLVM*")}:
        Path(library.name).write_text("not a library")
    return cached[0]


@pytest.mark.parametrize("name", ["libLLVM.so.99.1", "libLLVM-31.0.2.so"])
def test_any_later_release_of_llvm_is_found(kernels, name):
    Path(name).symlink_to(hide_llvm())
    profile = Loaded(kernels).profile([symbols(kernels)["main"].start])
    env = {"LD_LIBRARY_PATH": Path.cwd(), "PATH": "/nonexistent"}
    assert list(only(disasm("^main$", profile, env=env)).rows) == starts(kernels, "main")


def test_without_llvm_objdump_runs_and_without_both_the_package_is_named(kernels):
    hide_llvm()
    Path("tools").mkdir()
    Path("tools/objdump").symlink_to(shutil.which("objdump"))
    profile = Loaded(kernels).profile([symbols(kernels)["main"].start])
    env = {"LD_LIBRARY_PATH": Path.cwd(), "PATH": "/nonexistent"}
    assert list(only(disasm("^main$", "-tools=tools", profile, env=env)).rows) == starts(kernels, "main")
    assert list(only(disasm("^main$", profile, env=env | {"PATH": "tools"})).rows) == starts(kernels, "main")
    assert "install the package llvm" in trueprof("-disasm=^main$", profile, env=env, status=2).err
    routine = only(as_json("-weblist=^main$", profile, env=env)["routines"])
    assert routine["flat"] == 1 and "install the package llvm" in only(routine["notes"])


def test_json(kernels):
    spans = symbols(kernels)
    listing = as_json("-disasm=^checked$", Loaded(kernels).profile([spans["checked"].start] * 2))
    routine = only(listing["routines"])
    assert (listing["report"], listing["total"], routine["name"], routine["binary"]) == (
        "disasm",
        2,
        "checked",
        str(kernels),
    )
    first, *rest = routine["instructions"]
    assert (first["address"], first["flat"], first["cum_text"], first["function"]) == (
        hex(spans["checked"].start),
        2,
        "2",
        "checked",
    )
    assert hex(spans["sum_squares"].start) in [each.get("target") for each in rest]
    assert [each["address"] for each in rest if each.get("starts_block")] == [hex(spans["checked.cold"].start)]


def test_context_keeps_the_instructions_around_each_cost(kernels):
    addresses = starts(kernels, "sum_squares")
    profile = Loaded(kernels).profile([addresses[0], addresses[6]])
    text = trueprof("-disasm=sum_squares", "-context=1", profile).out
    kept = addresses[:2] + addresses[5:8]
    assert list(only(parse_listing(text, 16)).rows) == kept
    assert ";sum_squares kernels.c:" in text.split(" ...\n")[1].splitlines()[0]
    rows = only(as_json("-disasm=sum_squares", "-context=1", profile)["routines"])["instructions"]
    assert [int(row["address"], 16) for row in rows] == kept
    assert [row.get("starts_block", False) for row in rows] == [False, False, True, False, False]
