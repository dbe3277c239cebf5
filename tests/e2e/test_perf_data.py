"""The corners of the perf.data format, on files that the tests write."""

import gzip
import lzma
import random
from collections import Counter
from pathlib import Path

import pytest
from support import proto
from support.perf_data import DEFERRED, GUEST_KERNEL, IN_KERNEL, IN_USER, KERNEL, USUAL, Event, Field, Recording
from support.perf_profiles import load, place, run, stacks, started
from support.run import run_program, trueprof

KERNEL_START = 0xFFFFFFFF81000000
GROUP, READ_ID, READ_TIMES, READ_LOST = 8, 4, 3, 16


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
        pytest.param(lambda r: lzma.compress(r.as_pipe()), id="xz-pipe"),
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


@pytest.mark.parametrize(
    "names", [("cpu_atom/cycles/P", "cpu_core/cycles/P"), ("cpu_atom/cycles:u/", "cpu_core/cycles:u/")]
)
def test_an_event_on_several_kinds_of_core_is_summed(names):
    atom, core, other = Event(names[0], id=1), Event(names[1], id=2), Event("cpu_core/branches/", id=3)
    recording = started(atom, core, other)
    recording.sample(0x400010, event=atom, period=5)
    recording.sample(0x400010, event=core, period=70)
    recording.sample(0x400010, event=other, period=900)
    profile = load(recording)
    separate = [f"{name}_{kind}" for name in (*names, "branches") for kind in ("sample", "event")]
    assert [name for name, _ in profile.types] == [*separate, "cycles_samples", "cycles_event"]
    assert profile.default_type == "cycles_event"
    assert [(dict(s.labels).get("core"), s.values) for s in profile.samples] == [
        ("cpu_atom", [1, 5, 0, 0, 0, 0, 1, 5]),
        ("cpu_core", [0, 0, 1, 70, 0, 0, 1, 70]),
        (None, [0, 0, 0, 0, 1, 900, 0, 0]),
    ]


def test_the_default_type_has_samples():
    faults = Event("page-faults", id=2)
    recording = started(Event(id=1), faults)
    recording.sample(0x400010, event=faults)
    assert load(recording).default_type == "page-faults_event"


def test_the_cpu_is_a_label():
    recording = started(Event(fields=USUAL | Field.CPU))
    for cpu, period in [(0, 1), (1, 20), (0, 300)]:
        recording.sample(0x400010, cpu=cpu, period=period)
    Path("saved.pb.gz").write_bytes(run(recording).stdout)
    for path in ("perf.data", "saved.pb.gz"):
        assert "accounting for 301," in trueprof("-top", "-symbolize=none", "-tagfocus=cpu=0", path).out


@pytest.mark.parametrize(
    ("shape", "more", "message"),
    [
        ({"fields": USUAL | 1 << 27}, {}, "bit 27 of sample_type"),
        ({"fields": USUAL | Field.READ, "read_format": 1 << 5}, {"read": [1]}, "bit 5 of read_format"),
        ({"fields": USUAL | Field.BRANCH_STACK, "branch_type": 1 << 21}, {}, "bit 21 of branch_sample_type"),
        ({"fields": USUAL | Field.REGS_USER}, {"registers": [], "abi": 10}, "bit 3 of the registers' ABI"),
    ],
)
def test_an_unknown_sample_field_is_refused_by_name(shape, more, message):
    recording = started(Event(**shape))
    recording.sample(0x400010, **more)
    assert message in run(recording, status=2).err


@pytest.mark.parametrize(("delayed", "duration"), [(False, 8000), (True, 4000)])
def test_the_duration_is_the_length_of_the_recording(delayed, duration):
    real = Event(id=1, on_exec=not delayed)
    recording = Recording(real, Event("dummy", id=2, type=1, config=9, on_exec=True))
    recording.comm("app", is_exec=True, time=1000)
    recording.sample(0x400010, time=5000)
    recording.exit(time=9000)
    assert load(recording).duration_nanos == duration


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


@pytest.mark.parametrize("cpus", [3, 40])
def test_the_records_of_many_cpus_are_put_in_order(cpus):
    choose, recording, expected = random.Random(cpus), started(), []
    for start in (2000, 2090, 2180):
        for _ in range(cpus):
            for time in sorted(choose.choices(range(start, start + 100), k=choose.randrange(5))):
                recording.sample(0x400000 + len(expected), time=time)
                expected.append((time, len(expected)))
        recording.end_round()
    assert list(stacks(load(recording))) == [f"app: app+{0x2000 + number:x}" for _, number in sorted(expected)]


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


@pytest.mark.parametrize(
    ("start", "size", "expected"),
    [(0x400000, 0x1000, "app+2000"), (0xA00000, 0x200000, "big.so+1ff000"), (0x900000, 0x1000, "perf-100.map+900000")],
)
def test_code_that_is_copied_to_huge_pages_keeps_its_file(start, size, expected):
    recording = started()
    recording.mmap2("/lib/big.so", 0x801000, 0x500000)
    recording.mmap2("//anon", start, size, executable=False)
    recording.mmap2("//anon", start, size)
    recording.sample(start)
    assert stacks(load(recording)) == {f"app: {expected}": 1}


def test_code_that_was_copied_before_the_recording_keeps_its_file():
    recording = started()
    recording.mmap2("/anon_hugepage (deleted)", 0x401000, 0x2000)
    recording.mmap2("/bin/app", 0x403000, offset=0x5000)
    recording.sample(0x402000)
    assert stacks(load(recording)) == {"app: app+4000": 1}


def test_a_stray_word_ends_a_chain_unless_the_recording_lacks_mappings():
    recording = started()
    recording.sample(IN_USER, 0x400010, 0x400021, 0xBAD, 0x400031)
    recording.sample(IN_USER, 0x700000)
    recording.sample(IN_USER, 0x400010, 0x700001, 0x400031)
    assert list(stacks(load(recording))) == ["app: app+2010 app+2020", "app: 700000", "app: app+2010 700000 app+2030"]


WHOLE = [0x400010, 0x400021, 0x400031]


@pytest.mark.parametrize(
    ("other_chain", "remedy"),
    [
        ([0x400010], "--call-graph dwarf, or"),
        ([0x400010, 0xBAD], "--call-graph dwarf, or"),
        ([0x400010, 0x400041, 0xBAD], "--call-graph dwarf, or"),
        ([0x400010, *[0x400021] * 126], "perf_event_max_stack"),
        ([*WHOLE, 0xBAD], None),
        ([0x400010, 0x400041, 0], None),
    ],
)
def test_broken_stacks_are_reported_with_their_share_and_the_remedy(other_chain, remedy):
    recording = started()
    for chain in [WHOLE] * 30 + [other_chain] * 10:
        recording.sample(IN_USER, *chain)
    warning = trueprof("-top", "-symbolize=none", recording.write()).err
    assert (remedy in warning and "25" in warning) if remedy else warning == ""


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
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_incomplete_file_gives_what_it_has_and_says_so(save, samples, message, pack):
    data = pack(save(two_event_recording()))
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


def long_recording():
    """Some 10 MB, which is more than is read from a pipe before its format is told."""
    recording = started(Event(fields=USUAL | Field.RAW))
    noise = random.Random(3).randbytes(50_000)
    for number in range(200):
        recording.sample(0x400010 + number % 2, raw=noise[number:])
        recording.end_round()
    recording.add(71, recording.words([1_500_000, 0, 0, 0, 0]))
    recording.records.append(bytes(1_500_000))
    recording.sample(0x400012)
    recording.build_id("/bin/app", "0123456789abcdef")
    return recording


@pytest.mark.parametrize("save", [Recording.as_file, Recording.as_pipe])
@pytest.mark.parametrize(("packer", "piped"), [("cat", True), ("zstd", False), ("gzip -1", True)])
def test_pipes_and_compressed_files_are_streamed(save, packer, piped):
    data = run_program(*packer.split(), stdin=save(long_recording())).stdout
    Path("input").write_bytes(data)
    limit = "-max_decompressed_size=6000000"
    result = trueprof("-proto", "-symbolize=none", limit, "-" if piped else "input", stdin=data * piped)
    profile = proto.parse(result.stdout)
    assert stacks(profile) == {"app: app+2010": 100, "app: app+2011": 100, "app: app+2012": 1}
    assert profile.mappings[0].build_id == "0123456789abcdef"
    assert "cut short" not in result.err


def test_a_long_pipe_is_read_without_a_temporary_folder():
    data = long_recording().as_file()
    result = trueprof("-proto", "-symbolize=none", "-", stdin=data, env={"TMPDIR": "missing"})
    assert sum(stacks(proto.parse(result.stdout)).values()) == 201


def test_no_damage_crashes():
    choose = random.Random(1)
    whole = two_event_recording().as_file()
    for _ in range(60):
        data = bytearray(whole[: choose.choice([len(whole), choose.randrange(8, 600)])])
        for _ in range(3):
            data[choose.randrange(min(len(data), 700))] = choose.choice([0, 1, 0x80, 0xFF])
        assert run(bytes(data), status=None).status in (0, 2)
