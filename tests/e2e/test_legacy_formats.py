"""The formats that pprof also reads: binary CPU, heap, Go counts, threads, contention, Java, and memory maps."""

import random

import pytest
from support import legacy, proto
from support.legacy import HEAP, MAPS, addresses_of, cpu_profile, load, refusal, save, values_of
from support.run import trueprof

RECORDS = [(3, [0x401008, 0x401035]), (2, [0x401100, 0x401100, 0x40103A]), (1, [0x401200])]


def heap(header, *rows, maps=MAPS):
    return "".join(f"{line}\n" for line in [f"heap profile: {header}", *rows, "MAPPED_LIBRARIES:"]) + maps


def heap_over(maps, *addresses):
    stack = " ".join(f"{address + 1:#x}" for address in addresses)
    return heap("1: 8 [1: 8] @ heapprofile", f"1: 8 [1: 8] @ {stack}", maps=maps)


def handler_records(exceptions):
    """64 records, of which all but some have a signal handler and its trampoline above the leaf."""
    usual = [(1, [0x401000 + i, 0x402000, 0x7F0000000100, 0x403000 + i]) for i in range(64 - exceptions)]
    return usual + [(1, [0x401000, 0x404000 + i]) for i in range(exceptions)]


LIKE_PPROF = {
    **{
        name: legacy.TEXT_PROFILES[name]
        for name in "heap go-count contention threads java-heap java-contention".split()
    },
    **{f"cpu{word}": cpu_profile(RECORDS, word=word) for word in ("<I", ">I", "<Q", ">Q")},
    "cpu-without-map": cpu_profile(RECORDS, trailer=""),
    "cpu-without-samples": cpu_profile([]),
    "cpu-handler-frames": cpu_profile(handler_records(2)),
    "cpu-common-caller": cpu_profile(handler_records(3)),
    "java-cpu": cpu_profile([(4, [3, 4]), (1, [5, 6, 7, 4])], legacy.JAVA_NAMES, "<I", version=1),
    "heap-sampled": heap("3: 300 [3: 300] @ heap_v2/524288", "3: 300 [3: 300] @ 0x401008"),
    "heap-go": heap("1: 64 [9: 999] @ heap/1048576", "1: 64 [2: 99] @ 0x401008", "0: 0 [7: 900] @ 0x401010", maps=""),
    "heap-difference": heap("0: 0 [0: 0] @ heapprofile", "-2: -64 [0: 0] @ 0x401008", "2: 64 [0: 0] @ 0x401010"),
    "growth": heap("1: 4096 [2: 8192] @ growthz", "1: 4096 [2: 8192] @ 0x401008"),
    "fragmentation": heap("1: 4096 [1: 4096] @ fragmentationz", "1: 4096 [1: 4096] @ 0x401008"),
    "go-mutex": "--- mutex:\ncycles/second=2596118745\nsampling period=5\n2000656272 99 @ 0x48b800 0x48b7ff\n",
    "go-block": "--- contention:\ncycles/second=2596118196\n2198042002 99 @ 0x48b6f0\n#\t0x48b6ef\tsync.Lock\n",
    "map-variables": heap_over("build=/out\n  source = /src\n1000-2000: $build/a\n3000-4000: $source$none\n", 0x1001),
    "map-brief": heap_over("0x40000-0x80000 /bin/a (@ff00) abc123\n0x90000 0xa0000 r-xp b 87c4d5\n", 0x40001, 0x90001),
    "map-logged": heap_over("W1220 15:07:15.2 8272 logger.cc:120]   0x40000-0x80000 /bin/a\n", 0x40001),
    "map-program-last": heap_over(
        "1000-2000: /l.so\n2000-3000: /l.so.6\n4000-5000: [vdso]\n6000-7000: /a.sock\n", 0x1001
    ),
    "map-joined": heap_over("1000-2000: /a (@1000)\n2000-3000: /a (@2000)\n3000-4000: /a (@9000)\n", 0x2001, 0x3001),
    "map-huge-page": heap_over("600000-800000: /anon_hugepage\n800000-900000: /a (@400000)\n", 0x600001, 0x800001),
    "map-orphans": heap_over("5000-6000: /a (@2000)\n9000-a000: /b (@1000)\n", 0x3001, 0x7001, 0x8001, 0),
}


def assert_read_as_by(pprof, content):
    # The source is named twice, because Debian's release of pprof merges even a single one.
    arguments = ("-symbolize=none", "-proto", save(content), "input")
    ours = trueprof(*arguments)
    assert (proto.parse(ours.stdout), ours.err) == (proto.parse(pprof(*arguments).stdout), "")


@pytest.mark.parametrize("name", LIKE_PPROF)
def test_reads_as_pprof_does(name, pprof):
    assert_read_as_by(pprof, LIKE_PPROF[name])


@pytest.mark.parametrize("seed", range(15))
def test_random_maps_give_the_mappings_of_pprof(seed, pprof):
    chance, lines, start = random.Random(seed), [], 0x400000
    for _ in range(12):
        start += chance.choice([0, 0, 0x1000, 0x4000])
        path = chance.choice(["/app", "/app", "/lib/a.so", "/anon_hugepage", "[vdso]", ""])
        offset, mode = chance.choice([0, 0x1000, 0x2000, start - 0x400000]), chance.choice(["r-xp", "r-xp", "rw-p"])
        lines.append(f"{start:x}-{start + 0x1000:x} {mode} {offset:08x} 08:01 7 {path}\n")
        start += 0x1000
    addresses = [chance.randrange(0x400000, start) for _ in range(20)]
    assert_read_as_by(pprof, heap_over("".join(lines), *addresses))


def test_cpu_callers_lose_one_and_a_repeated_leaf_goes():
    profile = load(cpu_profile(RECORDS))
    assert addresses_of(profile) == [[0x401008, 0x401034], [0x401100, 0x401039], [0x401200]]
    assert values_of(profile) == [[3, 30_000_000], [2, 20_000_000], [1, 10_000_000]]


@pytest.mark.parametrize(
    ("entry", "path"),
    [
        ("1000-2000 r-xp 00000000 08:01 42   /opt/My Apps/photo tool", "/opt/My Apps/photo tool"),
        ("1000-2000 r-xp 00000000 08:01 42   /opt/größe (deleted)", "/opt/größe"),
        ("1000-2000 r-xs 00000000 103:01 42  /opt/shared", "/opt/shared"),
        ("1000-2000: /opt/My Apps/tool (deleted)", "/opt/My Apps/tool"),
        ("1000-2000: /opt/My Apps/tool (@0) abc123", "/opt/My Apps/tool"),
    ],
)
def test_a_path_runs_to_the_end_of_its_line(entry, path):
    assert [mapping.file for mapping in load(heap_over(f"{entry}\n", 0x1001)).mappings] == [path]


def test_map_variables_cannot_grow_without_bound():
    assert "variables expand" in refusal(heap_over(f"a={'x' * 4000}\n1000-2000: {'$a' * 100}\n", 0x1001))


@pytest.mark.parametrize("word", ["<I", ">Q"])
def test_a_cpu_profile_cut_short_is_refused(word):
    whole = cpu_profile(RECORDS, word=word)
    map_start = len(whole) - len(MAPS)
    for size in [*range(16, map_start, 12), map_start - 1, map_start + 5, len(whole) - 30, len(whole) - 1]:
        assert "cut short" in refusal(whole[:size]), size


def test_a_map_cut_between_lines_draws_a_warning():
    content = cpu_profile([(1, [0x7F0000001000])], "".join(MAPS.splitlines(True)[:2]))
    assert "memory map seems cut short" in trueprof("-symbolize=none", "-raw", save(content)).err


def cut_before(text, marker):
    return text[: text.index(marker)]


@pytest.mark.parametrize(
    "content",
    [
        cut_before(HEAP, "     2:"),
        cut_before(HEAP, "2048]"),
        cut_before(HEAP, "40103a"),
        cut_before(legacy.GO_COUNT, "2 @"),
        cut_before(legacy.CONTENTION, "@ 0x401008 0x7f"),
        cut_before(legacy.THREADS, "      creator"),
        cut_before(legacy.JAVA_HEAP, " 0x00000007 GC"),
        cut_before(legacy.JEMALLOC, "@ 0x40101e"),
        cut_before(legacy.JEMALLOC, "MAPPED"),
        legacy.JEMALLOC.replace("@ 0x40101e 0x40103a\n  t*: 3: 12288 [0: 0]\n", "").replace("5: 1060864", "9: 2060864"),
        cut_before(legacy.FOLDED, " as Score"),
    ],
    ids=range(11),
)
def test_a_text_profile_cut_short_warns_once_and_fails_when_strict(content):
    result = trueprof("-symbolize=none", "-raw", save(content))
    assert result.err.count("cut short") == 1 and "input" in result.err and "Samples:" in result.out
    assert "cut short" in refusal(content, "-strict")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEAP.replace("1024 [", "10x4 ["), "line 3: expected a row"),
        (HEAP.replace("0x00401035", "0x004010g5"), "line 2: expected a row"),
        (HEAP.replace("0x00401035", "0x" + "f" * 17), "line 2: expected a row"),
        (
            HEAP.replace("     3:", "     0:").replace("heapprofile", "heap_v2/512"),
            "line 2: the row has bytes but no objects",
        ),
        (HEAP.replace("heapprofile", "heap_v9/1"), 'line 1: unknown kind of heap profile "heap_v9"'),
        (heap("1: 1 [0: 0] @ heap_v2/524288", f"{2**62}: {2**62} [0: 0] @ 0x1"), "line 2: a value overflows"),
        (legacy.GO_COUNT.replace("2 @", "two @"), "line 6: expected a row"),
        (legacy.CONTENTION.replace("= 100", "= often"), "line 3: expected a known attribute"),
        (legacy.CONTENTION.replace("sampling period", "sampling\xa0period"), "line 3: expected a known attribute"),
        (legacy.JAVA_HEAP.replace("resolution = bytes\n", ""), "resolution"),
        (legacy.JEMALLOC.replace("  t*: 2: 1048576 [0: 0]\n", ""), 'line 8: expected "t*:'),
        (cpu_profile([(2**62, [1])]), "record 1: the record's CPU time overflows"),
    ],
    ids=range(12),
)
def test_a_fault_is_reported_with_its_place(content, message):
    assert message in refusal(content)


def test_a_stack_may_be_empty():
    assert addresses_of(load(heap("1: 8 [1: 8] @ heapprofile", "1: 8 [1: 8] @"))) == [[]]
    assert values_of(load("threadcreate profile: total 3\n2 @\n#\t0x0\n\n1 @ 0x401008\n")) == [[2], [1]]


@pytest.mark.parametrize(
    ("row", "column", "values"),
    [
        ("100: 4000 [-2094967296: 88000000000]", "alloc_objects", [2200000000, 88000000000, 100, 4000]),
        ("100: 4000 [900: -1294967296]", "alloc_space", [900, 3000000000, 100, 4000]),
        (f"100: 4000 [900: {2**64 - 2**40}]", "alloc_space", [900, 0, 100, 4000]),
        ("100: -1294967296 [900: 88000000000]", "inuse_space", [900, 88000000000, 100, 3000000000]),
    ],
)
def test_a_wrapped_counter_is_named_and_spares_the_other_columns(row, column, values):
    result = trueprof("-symbolize=none", "-proto", save(heap(f"{row} @ heapprofile", f"{row} @ 0x401008")))
    assert values_of(proto.parse(result.stdout)) == [values]
    assert f"line 2: a counter of {column} has wrapped" in result.err and "cut short" not in result.err


def test_a_frequency_above_the_kernels_tick_is_told():
    fast = save(legacy.cpu_profile([(1, [0x401008])], period=1000))
    assert "times are 4 times too low" in trueprof("-symbolize=none", "-strict", "-top", fast).err
    assert load(legacy.cpu_profile([(1, [0x401008])], period=4000)).samples


def test_all_wrapped_counters_share_one_warning():
    row = "2: 4000 [-1294967296: -1294967296]"
    path = save(heap(f"{row} @ heapprofile", f"{row} @ 0x401008"))
    result = trueprof("-symbolize=none", "-top", "-unit=B", path)
    assert "of 4000B total" in result.out and result.err.count("\n") == 1
    assert "of alloc_objects and alloc_space has wrapped" in result.err


@pytest.mark.parametrize(
    ("content", "counter"),
    [
        (legacy.JAVA_HEAP, "7048"),
        (legacy.JAVA_CONTENTION, "7048"),
        (legacy.CONTENTION, "19490304"),
        (legacy.JEMALLOC, "1048576"),
        (legacy.GO_COUNT, "5 @"),
    ],
)
def test_every_reader_tells_of_a_wrapped_counter(content, counter):
    assert "has wrapped" in refusal(content.replace(counter, "-129496" + counter[-3:]), "-strict")


def test_regions_that_were_unmapped_in_part_keep_their_bytes():
    rows = "0: 8192 [1: 12288] @ 0x401008\n-1: 4096 [1: 12288] @ 0x401035"
    profile = load(heap("-1: 12288 [2: 24576] @ heapprofile", rows))
    assert values_of(profile) == [[1, 12288, 0, 8192], [1, 12288, -1, 4096]]


def test_a_row_keeps_its_bytes_when_its_count_is_lost():
    row = "-5000000000: 4000 [0: 0]"
    result = trueprof("-symbolize=none", "-top", "-unit=B", save(heap(f"{row} @ heapprofile", f"{row} @ 0x401008")))
    assert "of 4000B total" in result.out


@pytest.mark.parametrize("order", [1, -1])
def test_dumps_merge_however_their_types_are_spelled(order):
    first = save(
        heap("1: 100 [1: 100] @ heapprofile", "1: 100 [1: 100] @ 0x401008").replace("[stack]", ""), "first.heap"
    )
    sources = [first, save(HEAP, "later.heap")][::order]
    profile = proto.parse(trueprof("-symbolize=none", "-proto", *sources).stdout)
    assert [unit for _, unit in profile.types] == ["count", "bytes"]
    assert [sum(column) for column in zip(*values_of(profile), strict=True)] == [6, 7268]
    difference = trueprof("-symbolize=none", "-top", "-unit=B", "-inuse_space", f"-base={first}", "later.heap")
    assert "accounting for 7068B" in difference.out


@pytest.mark.parametrize(
    ("callers", "profiler", "depth"),
    [
        ([0x401035], "libprofiler.so.0", 2),
        ([0x801035], "libprofiler.so.0", 2),
        pytest.param([0x801030], "libprofiler.so.0", 1, id="trampoline"),
        pytest.param([0x901035], "libprofiler.so.0", 1, id="handler"),
        pytest.param([0x401035, 0x801035], "libz.so.1", 3, id="static-profiler"),
        pytest.param([0x801030, 0x401035], "libz.so.1", 2, id="static-trampoline"),
        pytest.param([0x401835, 0x801030, 0x401035], "libz.so.1", 2, id="static-handler"),
    ],
)
def test_a_caller_of_all_samples_stays_unless_it_may_be_the_signal_handler(callers, profiler, depth):
    files = {0x400000: "/gone/app", 0x800000: "/gone/libc.so.6", 0x900000: f"/gone/{profiler}"}
    maps = "".join(f"{at:x}-{at + 0x2000:x} r-xp 0 0:0 1 {path}\n" for at, path in files.items())
    saved = save(cpu_profile([(1, [0x401008, *callers]), (1, [0x401010, *callers])], maps))
    samples = proto.parse(trueprof("-symbolize=none", "-proto", saved).stdout).samples
    assert [len(sample.stack) for sample in samples] == [depth, depth]


@pytest.mark.parametrize(
    ("callers", "depth"),
    [
        pytest.param([0x401035, 0x401055, 0x401075], 4, id="callers"),
        pytest.param([0x401030, 0x401050], 3, id="aligned-callers"),
        pytest.param([0x7F0000000800, 0x401035], 2, id="trampoline-in-the-vdso"),
        pytest.param([0x401830, "leaf", 0x401035], 2, id="trampoline"),
        pytest.param([0x401935, 0x401830, "leaf", 0x401035], 2, id="handler"),
    ],
)
def test_a_wholly_static_program_keeps_the_callers_of_all_samples(callers, depth):
    maps = "400000-402000 r-xp 0 0:0 1 /gone/app\n7f0000000000-7f0000001000 r-xp 0 0:0 0 [vdso]\n"
    records = [(1, [leaf, *(leaf if at == "leaf" else at for at in callers)]) for leaf in (0x401008, 0x401010)]
    samples = proto.parse(trueprof("-symbolize=none", "-proto", save(cpu_profile(records, maps))).stdout).samples
    assert [len(sample.stack) for sample in samples] == [depth, depth]
