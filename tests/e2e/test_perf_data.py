"""The corners of the perf.data format, on files that the tests write."""

import gzip
import random
from collections import Counter
from pathlib import Path

import pytest
from support import proto
from support.perf_data import DEFERRED, GUEST_KERNEL, IN_KERNEL, IN_USER, KERNEL, USUAL, Event, Field, Recording
from support.run import trueprof

KERNEL_START = 0xFFFFFFFF81000000
GROUP, READ_ID, READ_TIMES, READ_LOST = 8, 4, 3, 16


def run(recording, *args, **options):
    Path("perf.data").write_bytes(recording if isinstance(recording, bytes) else recording.as_file())
    return trueprof("-proto", "-symbolize=none", *args, "perf.data", **options)


def load(recording, *args, **options):
    return proto.parse(run(recording, *args, **options).stdout)


def place(location):
    """A name, or the file and the offset in it, or the bare address."""
    if location.frames:
        return location.frames[0].name
    if not location.mapping or not location.mapping.file:
        return f"{location.address:x}"
    return f"{Path(location.mapping.file).name}+{location.address - location.mapping.start + location.mapping.offset:x}"


def stacks(profile, column=0):
    """Sums a column by `comm: leaf ... root`."""
    totals = Counter()
    for sample in profile.samples:
        totals[" ".join([dict(sample.labels)["comm"] + ":", *map(place, sample.stack)])] += sample.values[column]
    return dict(+totals)


def started(*events, **options):
    recording = Recording(*events, **options)
    recording.comm("app", is_exec=True)
    recording.mmap2("/bin/app", 0x400000, offset=0x2000)
    return recording


def two_event_recording(order="<"):
    clock = Event("cpu-clock:u", id=1, type=1, period=250, by_frequency=True)
    faults = Event("page-faults/period=1/", id=2, type=1, config=2)
    recording = started(clock, faults, order=order)
    recording.build_id("/bin/app", "0123456789abcdef")
    for _ in range(20):
        recording.sample(IN_USER, 0x400010, 0x400105, period=7, tid=101)
        recording.end_round()
    recording.sample(IN_USER, 0x400020, period=3, event=faults)
    return recording


def compressed(recording, kind):
    recording.compress(kind)
    return recording


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    "save",
    [
        pytest.param(Recording.as_file, id="file"),
        pytest.param(lambda r: r.as_file(long_size=4), id="32-bit"),
        pytest.param(Recording.as_pipe, id="pipe"),
        pytest.param(lambda r: gzip.compress(r.as_file()), id="gzip"),
        pytest.param(lambda r: compressed(r, 81).as_file(), id="compressed"),
        pytest.param(lambda r: compressed(r, 83).as_pipe(), id="compressed2-pipe"),
    ],
)
def test_every_container_gives_the_same_profile(order, save):
    result = run(save(two_event_recording(order)), "-strict")
    profile = proto.parse(result.stdout)
    assert profile.types == [
        ("cpu-clock_sample", "count"),
        ("cpu-clock_event", "nanoseconds"),
        ("page-faults_sample", "count"),
        ("page-faults_event", "count"),
    ]
    assert (profile.default_type, profile.period, profile.duration_nanos) == ("cpu-clock_event", 4_000_000, 22)
    assert [(list(map(place, s.stack)), s.values, s.labels) for s in profile.samples] == [
        (["app+2010", "app+2104"], [20, 140, 0, 0], [("comm", ":101"), ("pid", 100), ("tid", 101)]),
        (["app+2020"], [0, 0, 1, 3], [("comm", "app"), ("pid", 100), ("tid", 100)]),
    ]
    assert profile.mappings == [proto.Mapping("/bin/app", 0x400000, 0x401000, 0x2000, "0123456789abcdef")]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["sched:sched_switch", "cycles:ppp", "probe:keep"], ["sched:sched_switch", "cycles", "probe:keep"]),
        (["cpu/instructions,period=9/u", "task-clock/no-inherit/"], ["instructions", "task-clock"]),
        (["cycles:u", "cycles:k", "faults:u"], ["cycles:u", "cycles:k", "faults"]),
        (["cycles", "cycles"], ["cycles", "cycles#2"]),
    ],
)
def test_event_names(names, expected):
    recording = started(*(Event(name, id=i + 1) for i, name in enumerate(names)))
    recording.sample(0x400010)
    assert [name for name, _ in load(recording).types[::2]] == [f"{name}_sample" for name in expected]


def test_the_dummy_event_has_no_columns():
    real = Event(id=2)
    recording = started(Event("dummy:HG", id=1, type=1, config=9), real)
    recording.sample(0x400010, event=real)
    assert load(recording).types == [("cycles_sample", "count"), ("cycles_event", "count")]


@pytest.mark.parametrize("seed", range(12))
def test_any_choice_of_sample_fields(seed):
    choose = random.Random(seed)
    optional = [Field.TIME, Field.ADDR, Field.CPU, Field.PERIOD, Field.STREAM_ID, Field.RAW, Field.WEIGHT]
    optional += [Field.BRANCH_STACK, Field.READ]
    fields = Field.TID | Field.REGS_USER | Field.STACK_USER | choose.choice([Field.ID, Field.IDENTIFIER])
    for field in optional:
        fields |= field if seed == 0 or choose.random() < 0.5 else 0
    shape = {"fields": fields, "registers": 0x180, "branch_type": choose.choice([0, 1 << 17, 5 << 17]), "period": 5}
    second = Event("instructions", id=2, read_format=READ_TIMES, **shape)
    recording = started(Event(id=1, **shape), second, order=choose.choice("<>"))
    recording.sample(event=second, period=5, read=[1, 2, 3], branches=[1, 2], registers=[0x7000, 0x400010])
    assert [(list(map(place, s.stack)), s.values) for s in load(recording).samples] == [(["app+2010"], [0, 0, 1, 5])]


@pytest.mark.parametrize("inherit", [False, True])
def test_a_group_is_weighted_by_how_far_each_counter_advanced(inherit):
    shape = {"fields": USUAL | Field.READ, "read_format": GROUP | READ_ID | READ_TIMES | READ_LOST, "inherit": inherit}
    recording = started(Event(id=1, **shape), Event("instructions", id=2, **shape))
    for address, tid, cycles, instructions in [(0x400001, 1, 100, 30), (0x400002, 1, 250, 30), (0x400003, 2, 300, 70)]:
        recording.sample(address, tid=tid, read=[2, 999, 999, cycles, 1, 0, instructions, 2, 0])
    last = [1, 300, 1, 70] if inherit else [1, 50, 1, 40]
    assert [sample.values for sample in load(recording).samples] == [[1, 100, 1, 30], [1, 150, 0, 0], last]


def test_records_take_effect_in_the_order_of_their_times():
    recording = started()
    recording.sample(0x400010, time=5000)
    recording.sample(0x400010, time=3000)
    recording.end_round()
    recording.comm("renamed", time=4000)
    recording.mmap2("/lib/new.so", 0x400000, time=4001)
    recording.end_round()
    assert list(stacks(load(recording)).items()) == [("app: app+2010", 1), ("renamed: new.so+10", 1)]


def test_fork_exec_and_threads():
    recording = started()
    recording.fork(100, tid=101)
    recording.fork(200)
    recording.fork(300)
    recording.fork(400, made_up=True)
    recording.mmap2("/lib/later.so", 0x500000)
    recording.comm("tool", pid=300, is_exec=True)
    recording.sample(IN_KERNEL, KERNEL_START, IN_USER, 0x400004, pid=300, mode=KERNEL)
    recording.mmap2("/bin/tool", 0x600000, pid=300)
    recording.sample(0x400001, 0x500002, tid=101)
    recording.sample(0x400002, 0x500002, pid=200)
    recording.sample(0x600003, 0x400002, pid=300)
    recording.sample(0x400005, pid=400)
    recording.sample(KERNEL_START, pid=0, mode=KERNEL)
    assert list(stacks(load(recording))) == [
        "tool: ffffffff81000000 app+2004",
        "app: app+2001 later.so+1",
        "app: app+2002",
        "tool: tool+3",
        "app: 400005",
        "swapper: ffffffff81000000",
    ]


def test_a_mapping_replaces_only_what_it_covers():
    recording = started()
    recording.mmap("/lib/wide.so", 0x10000, 0x5000)
    recording.sample(0x12001)
    recording.mmap("/lib/inner so (deleted)", 0x12000, offset=0x7000)
    recording.mmap2("/data", 0x13000, executable=False)
    for address in (0x11001, 0x12001, 0x13001, 0x14001):
        recording.sample(address)
    expected = ["wide.so+2001", "wide.so+1001", "inner so+7001", "13001", "wide.so+4001"]
    assert list(stacks(load(recording))) == [f"app: {each}" for each in expected]


def test_processes_share_the_locations_of_a_library():
    recording = started()
    for pid in range(1000, 1500):
        recording.comm("many", pid=pid, is_exec=True)
        recording.mmap2("/lib/shared.so", pid << 20, pid=pid)
        recording.sample((pid << 20) + 0x10, pid=pid)
    profile = load(recording)
    assert stacks(profile) == {"many: shared.so+10": 500}
    assert len({sample.stack[0] for sample in profile.samples}) == 1


def test_chains_that_share_some_of_their_callers():
    choose, recording, expected = random.Random(2), started(), Counter()
    chain = []
    for _ in range(200):
        chain = [choose.randrange(1, 5) for _ in range(choose.choice([1, 2, 70]))] + chain[choose.randrange(60) :]
        recording.sample(*(0x400000 + offset for offset in chain))
        expected[" ".join(["app:", *(f"app+{0x2000 + at - (i > 0):x}" for i, at in enumerate(chain))])] += 1
    assert stacks(load(recording)) == expected


def test_build_ids():
    recording = started()
    recording.mmap2("/lib/a.so", 0x10000, build_id="aa" * 20)
    recording.mmap2("/lib/a.so", 0x20000, build_id="bb" * 8)
    recording.mmap("/lib/old.so", 0x30000)
    recording.mmap("/lib/zeros.so", 0x40000)
    recording.build_id("/lib/old.so", "cc" * 16, states_size=False)
    recording.build_id("/lib/zeros.so", "dd" * 16 + "00" * 4)
    recording.sample(0x10001, 0x20001, 0x30001, 0x40001)
    found = [location.mapping.build_id for location in load(recording).samples[0].stack]
    assert found == ["aa" * 20, "bb" * 8, "cc" * 16, "dd" * 16 + "00" * 4]


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [({}, {"inode": 9}, 2), ({"generation": 1}, {"generation": 2}, 2), ({}, {"generation": 2}, 1)],
)
def test_two_files_at_one_path_have_their_own_locations(first, second, count):
    recording = Recording()
    for pid, identity in [(100, first), (200, second)]:
        recording.mmap2("/bin/app", 0x400000, pid=pid, **identity)
        recording.sample(0x400010, pid=pid)
    locations = trueprof("-raw", "-symbolize=none", recording.write()).out.partition("Locations")[2]
    assert locations.count("0x400010") == count


@pytest.mark.parametrize(("worker_samples", "main"), [(10, "/bin/app"), (11, "/bin/worker")])
def test_the_main_program_is_the_command_unless_it_only_starts_the_work(worker_samples, main):
    recording = started()
    recording.mmap2("/lib/libc.so", 0x10000)
    recording.sample(0x10001)
    recording.fork(200)
    recording.comm("worker", pid=200, is_exec=True)
    recording.mmap2("/bin/worker", 0x20000, pid=200)
    for _ in range(worker_samples):
        recording.sample(0x20001, pid=200)
    profile = load(recording)
    assert profile.mappings[0].file == main
    assert stacks(profile) == {"app: libc.so+1": 1, "worker: worker+1": worker_samples}


def test_kernel_modules_and_bpf_programs():
    recording = started()
    recording.mmap("[kernel.kallsyms]_text", KERNEL_START, 0x7EFFFFFF, KERNEL_START, pid=-1, mode=KERNEL)
    recording.mmap("/lib/modules/ext4.ko", 0xFFFFFFFFC0000000, pid=-1, mode=KERNEL)
    recording.add_timed(17, recording.pack("QIHH", 0xFFFFFFFFC0100000, 0x100, 1, 0) + b"bpf_prog_filter\0")
    recording.build_id("/boot/vmlinux-6.1", "ee" * 20, mode=KERNEL)
    chain = [IN_KERNEL, 0xFFFFFFFFC0100010, 0xFFFFFFFFC0000021, KERNEL_START + 0x31, IN_USER, 0x400040, 0x400051]
    recording.sample(*chain, mode=KERNEL)
    recording.sample(KERNEL_START, mode=GUEST_KERNEL)
    profile = load(recording)
    assert list(stacks(profile)) == [
        "app: bpf_prog_filter ext4.ko+20 [kernel.kallsyms]_text+ffffffff81000030 app+2040 app+2050",
        "app: ffffffff81000000",
    ]
    assert profile.samples[0].stack[2].mapping.build_id == "ee" * 20


def test_call_stacks_from_branch_records():
    recording = started(Event(fields=USUAL | Field.BRANCH_STACK, branch_type=1 << 11))
    recording.sample(IN_KERNEL, KERNEL_START, IN_USER, 0x400010, 0xBAD, mode=KERNEL, branches=[0x400020, 0x400030])
    assert list(stacks(load(recording))) == ["app: ffffffff81000000 app+2010 app+2020 app+2030"]


def test_deferred_call_chains():
    recording = started()
    for address, cookie in [(KERNEL_START, 7), (KERNEL_START + 1, 7), (KERNEL_START + 2, 8)]:
        recording.sample(IN_KERNEL, address, DEFERRED, cookie, mode=KERNEL)
    recording.add_timed(22, recording.words([7, 2, 0x400010, 0x400021]))
    assert stacks(load(recording)) == {
        "app: ffffffff81000000 app+2010 app+2020": 1,
        "app: ffffffff81000001 app+2010 app+2020": 1,
        "app: ffffffff81000002": 1,
    }


def jit_recording():
    recording = started()
    recording.mmap2("//anon", 0x10000, offset=0x10000)
    recording.fork(200)
    recording.sample(0x10000, 0x10020, 0x10041, 0x10801, pid=200)
    return recording


@pytest.mark.parametrize("folder", [".", "maps"])
def test_generated_code_is_named_by_the_map_of_the_process_that_made_it(folder):
    Path(folder).mkdir(exist_ok=True)
    lines = ["\ufeff10000 10 JS:*<anonymous> a b.js:1", "0x10010 0x10 Lpkg/Ü;::run(int)", "", "10040 8 fresh"]
    Path(folder, "perf-100.map").write_text("\r\n".join([*lines, "10030 20 fresh", "108"]))
    result = trueprof("-proto", jit_recording().write(), env={"PPROF_BINARY_PATH": "maps"})
    expected = ["JS:*<anonymous> a b.js:1", "Lpkg/Ü;::run(int)", "fresh", "perf-100.map+10800"]
    assert list(map(place, proto.parse(result.stdout).samples[0].stack)) == expected


@pytest.mark.parametrize("empty_file", ["perf-100.map", "perf-200.map"])
def test_a_missing_or_empty_map_of_generated_code_is_named(empty_file):
    Path(empty_file).touch()
    (warning,) = trueprof("-top", jit_recording().write()).err.splitlines()
    assert "no names for the leaves of 100% of samples" in warning and "there is no perf-100.map" in warning


@pytest.mark.parametrize(("read_format", "lost"), [(0, 9), (READ_LOST, 5)])
def test_lost_samples_are_reported_once(read_format, lost):
    recording = started(Event(read_format=read_format))
    recording.sample(0x400010)
    recording.add_timed(2, recording.words([11, 4]))
    recording.add_timed(13, recording.words([5]))
    result = run(recording)
    assert f"perf lost {lost} of {lost + 1} samples" in result.err
    assert proto.parse(result.stdout).comments == [f"perf lost {lost} of {lost + 1} samples"]


def test_unknown_records_and_appendices_are_skipped():
    recording = started()
    recording.add_timed(55, bytes(24))
    recording.add(200, b"\xff" * 5)
    recording.add(66, recording.pack("II", 16, 0))
    recording.records.append(bytes(16))
    recording.add(71, recording.words([24, 0, 0, 0, 0]))
    recording.records.append(bytes(24))
    recording.sample(0x400010)
    result = run(recording.as_pipe())
    assert stacks(proto.parse(result.stdout)) == {"app: app+2010": 1}
    (warning,) = result.err.splitlines()
    assert "the processor trace is left out" in warning


def test_samples_of_an_unknown_event_are_reported():
    recording = two_event_recording()
    recording.sample(0x400010, event=Event(id=99))
    assert "left out 1 samples" in run(recording).err


def test_the_files_of_several_threads_are_merged_by_time():
    recording, first, second = started(), Recording(), Recording()
    first.sample(0x400010, time=5000)
    first.end_round()
    first.end_round()
    second.comm("renamed", time=4000)
    second.compress()
    data = recording.as_file(more_features={24: recording.words([1])})
    assert "data.0" in run(data, status=2).err
    Path("data.0").write_bytes(b"".join(first.records))
    Path("data.1").write_bytes(b"".join(second.records))
    assert stacks(load(data)) == {"renamed: app+2010": 1}


def test_the_time_of_day():
    recording = started()
    recording.sample(0x400010, time=7000)
    clock = recording.pack("IIQQ", 1, 1, 1_700_000_000 * 10**9, 500)
    assert load(recording.as_file(more_features={29: clock})).time_nanos == 1_700_000_000 * 10**9 + 501


def cut_in_last_record(recording):
    data = recording.as_file()
    return data[: data.index(recording.records[-1]) + 20]


@pytest.mark.parametrize(
    ("save", "samples", "message"),
    [
        (lambda r: r.as_file(finished=False), 21, "perf record did not finish the file"),
        (lambda r: r.as_file(finished=False) + bytes(100), 21, "perf record did not finish the file"),
        (lambda r: r.as_file()[:-10], 21, "cut short"),
        (cut_in_last_record, 20, "cut short"),
        (lambda r: r.as_pipe()[:-3], 20, "cut short"),
    ],
)
def test_an_incomplete_file_gives_what_it_has_and_says_so(save, samples, message):
    data = save(two_event_recording())
    result = run(data)
    profile = proto.parse(result.stdout)
    assert sum(sample.values[0] + sample.values[2] for sample in profile.samples) == samples
    assert profile.default_type == "cpu-clock_event"
    assert message in result.err
    assert message in run(data, "-strict", status=2).err


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (bytes(16), "a record of 0 bytes"),
        (Recording().framed(9, bytes(16)), "too short for its fields"),
        (Recording().framed(9, bytes(40) + b"\xff" * 8), "too short for its fields"),
        (Recording().framed(9, bytes(32) + b"\xff" * 8 + bytes(8)), "period of 18446744073709551615 is too large"),
        (Recording().framed(10, bytes(16)), "MMAP record is too short"),
        (Recording().framed(81, b"no zstd."), "cannot inflate"),
    ],
)
def test_a_damaged_record_is_an_error_with_its_offset(record, message):
    recording = Recording()
    recording.records.append(record)
    error = run(recording, status=2).err
    assert "offset 256" in error
    assert message in error


def test_inflated_records_count_toward_the_limit():
    recording = started()
    for _ in range(100):
        recording.sample(0x400010)
    recording.compress()
    assert "max_decompressed_size" in run(recording, "-max_decompressed_size=2000", status=2).err


def test_no_damage_crashes():
    choose = random.Random(1)
    whole = two_event_recording().as_file()
    for _ in range(60):
        data = bytearray(whole[: choose.choice([len(whole), choose.randrange(8, 600)])])
        for _ in range(3):
            data[choose.randrange(min(len(data), 700))] = choose.choice([0, 1, 0x80, 0xFF])
        assert run(bytes(data), status=None).status in (0, 2)
