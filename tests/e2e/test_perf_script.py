"""The text of perf script, in the shapes that its options and its travels give it."""

from pathlib import Path

import pytest
from support import proto
from support.run import trueprof

CHAINS = """\
# ========
# captured on    : Thu Jan  1 00:00:00 2026
# ========
#
Web Content 2  4100/4102  [003]  1039.975499:     250000 cpu-clock:u: 
\t            1185 inner+0x25 (inlined)
\t            1185 std::vector<int, Größe>::push_back+0x25 (/opt/my app (v2)/app (deleted))
\t    7f0000001020 JS:*<anonymous> (x) a.js:1+0x20 (/tmp/perf-4100.map)
\t           27249 [unknown] (/usr/lib/libc.so.6)
\t               0 [unknown] ([unknown])

dd  4200/4200  [000]  1039.975500: PERF_RECORD_COMM exec: dd:4200/4200
dd  4200/4200  [000]  1040.975499:          7 cpu-clock:u: 

dd  4200/4200  [000]  1040.975499: sched:sched_switch: prev_comm=dd prev_pid=4200 ==> next_comm=swapper/0
\tffffffff81000010 __schedule+0x10 ([kernel.kallsyms])

"""  # noqa: W291


def run(text, *args, **options):
    Path("out.perf").write_bytes(text.encode())
    return trueprof("-proto", *args, "out.perf", **options)


def load(text):
    return proto.parse(run(text, "-strict").stdout)


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(str, id="clean"),
        pytest.param(lambda text: "\ufeff" + text.replace("\n", "\r\n"), id="windows"),
        pytest.param(lambda text: text.replace("\n", "\n\n"), id="blank-lines"),
        pytest.param(lambda text: text.replace("\n\n", "\n").rstrip(), id="no-blank-lines"),
        pytest.param(str.expandtabs, id="no-tabs"),
        pytest.param(lambda text: "\n".join(" ".join(line.split()) for line in text.splitlines()), id="squeezed"),
        pytest.param(lambda text: "Warning:\nProcessed 9 events and lost 1 chunks!\n" + text, id="log-lines"),
    ],
)
def test_call_chains(change):
    profile = load(change(CHAINS))
    assert [name for name, _ in profile.types[1::2]] == ["cpu-clock_event", "sched:sched_switch_event"]
    assert [sample.values for sample in profile.samples] == [[1, 250000, 0, 0], [1, 7, 0, 0], [0, 0, 1, 1]]
    assert [[[frame.name for frame in at.frames] for at in sample.stack] for sample in profile.samples] == [
        [["inner", "std::vector<int, Größe>::push_back"], ["JS:*<anonymous> (x) a.js:1"], []],
        [],
        [["__schedule"]],
    ]
    assert profile.samples[0].labels == [("comm", "Web Content 2"), ("pid", 4100), ("tid", 4102)]
    assert profile.samples[0].stack[2].mapping.file == "/usr/lib/libc.so.6"
    assert profile.mappings[0].file == "/opt/my app (v2)/app"
    assert profile.duration_nanos == 10**9


THREAD = [("comm", "a 1"), ("tid", 16)]


@pytest.mark.parametrize(
    ("heading", "event", "period", "labels"),
    [
        ("a 1    16  1039.975499:       1001 cycles:P: ", "cycles", 1001, THREAD),
        ("a 1    16 [001] U      1039.975499123: cycles: ", "cycles", 1, THREAD),
        ("a 1    16 2026-01-01 10:00:00.000001  1039.975499: cycles: ", "cycles", 1, THREAD),
        ("a 1    16       1001 cycles: ", "cycles", 1001, THREAD),
        ("a 1    16 cycles: ", "cycles", 1, THREAD),
        ("a 1    16 ", "perf", 1, THREAD),
        ("sshd: me       1001 ", "perf", 1001, [("comm", "sshd: me")]),
        ("   15/16    ", "perf", 1, [("pid", 15), ("tid", 16)]),
        ("", "perf", 1, []),
    ],
)
@pytest.mark.parametrize("frame", ["{:>16x} {}+0x4 (/bin/app)", "{:>16x} {}"])
def test_field_selections(heading, event, period, labels, frame):
    profile = load(f"{heading}\n\t{frame.format(0x10, 'add')}\n\t{frame.format(0x20, 'main')}\n\n" * 2)
    assert profile.default_type == f"{event}_event"
    assert profile.stacks() == {"main;add": 2 * period}
    assert profile.samples[0].labels == labels


@pytest.mark.parametrize(
    "heading", [f"{'dd':>16} {16:>5} {'5.000001':>12}: {1:>10} cycles: ", f"{'dd':>16} {16:>5} ", ""]
)
def test_samples_without_call_chains(heading):
    lines = [f"{heading} {address:>16x} {name} (/bin/dd)\n" for address, name in [(0x10, "add"), (2**64 - 9, "sub")]]
    assert load("".join(lines * 2)).stacks() == {"add": 2, "sub": 2}


def test_source_lines():
    frames = f"\t{0x10:>16x} inner+0x4\n  a.h:3 (inlined)\n\t{0x10:>16x} outer+0x4 (/bin/app)\n  a.c:9\n"
    (sample,) = load(f"app 1 5.000001: cycles: \n{frames}\t{0x20:>16x} _start (/bin/app)\n  ??:0\n").samples
    assert [[(frame.name, frame.file, frame.line) for frame in at.frames] for at in sample.stack] == [
        [("inner", "a.h", 3), ("outer", "a.c", 9)],
        [("_start", "", 0)],
    ]


def test_a_clock_without_periods_claims_no_time():
    assert load(f"app 1 5.000001: cpu-clock: \n\t{0x10:>16x} main\n").types[1] == ("cpu-clock_event", "count")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CHAINS + "Check IO/CPU overload!\n", "skipped 1 lines that are part of no sample, from line 18"),
        (CHAINS + f"dd 1 1041.000000: cpu-clock:u: \n\t{1:>16} read (/bin/dd)\n\t{2:>16} ma", "cut short"),
    ],
)
def test_what_is_left_out_is_reported(text, message):
    result = run(text)
    assert message in result.err
    assert len(proto.parse(result.stdout).samples) == 3
    run(text, "-strict", status=2)


@pytest.mark.parametrize(
    "rest",
    [
        "+0x32 (/opt/app) ilen: 3 insn: 49 89 cc",
        "+0x32 (/opt/app)        1c3f2000",
        " ABI:2    AX:0x0    BX:0x3",
        " insn: f3 aa",
        " ABI:2    AX:0x0                0 4K",
        "        1c3f2000 N/A 2M",
        "+0x32 (/opt/app) 0x401030(/opt/app)/0x401000(/opt/app)/P/-/-/1  0x401030(/opt/app)/0x401000(/opt/app)/M/-/-/9",
    ],
)
def test_fields_after_the_frame_are_no_part_of_its_name(rest):
    assert load(f"app 7  1.000001:          1 cycles:            401022 spin{rest}\n").stacks() == {"spin": 1}


def test_addresses_and_symbols_alone():
    assert load("           401022 spin\n ffffffff81000010 schedule\n").stacks() == {"spin": 1, "schedule": 1}


def test_times_that_lost_their_leading_zeros():
    def duration(*times):
        return load(
            "".join(f"app\t7 [003] {t}:\t\t9 task-clock:\n\t{16:>16x}\tf (/app)\n\n" for t in times)
        ).duration_nanos

    assert duration("1.996000", "2.7400") == 11_400_000
    assert duration("1.996", "2.740") == 744_000_000


@pytest.mark.parametrize("frame", ["4010a0 {} (/bin/app)", "4010a0 {}"])
def test_no_indentation_and_no_times(frame):
    sample = f"dd 4100 cycles:\n{frame.format('add')}\n{frame.format('main')}\n\n"
    assert load(sample * 2).stacks() == {"main;add": 2}


@pytest.mark.parametrize("heading", [" 3538 ", "dd ", "[001] ", f"{0x1E05080021:>16x} |OP N/A|LVL N/A"])
def test_fields_after_a_call_chain_take_the_place_of_the_blank_line(heading):
    sample = f"{heading}\n\t{16:>16x} add\n\t{32:>16x} main\n ilen: 5               0 N/A\n"
    assert load(sample * 2).stacks() == {"main;add": 2}


def test_an_address_of_data_is_no_frame():
    heading = f"app 7 1.000001: 1 page-faults: {0x4000:>16x} table+0x0 (/app)\n"
    after = f" {0x1C3F2000:>16x} 4K\n"
    assert load(f"{heading}\t{16:>16x} fill (/app)\n{after}\n{heading}\n").stacks() == {"fill": 1, "": 1}


@pytest.mark.once
@pytest.mark.parametrize("file", [" (/app)", ""])
def test_a_cut_anywhere_in_a_sample_is_told_and_invents_nothing(file):
    sample = f"app 7 1.000001: 5 cycles:\n\t{16:>16x} write{file}\n\t{32:>16x} main{file}\n\n"
    for size in range(1, len(sample.rstrip()), 2):
        result = run(sample + sample[:size])
        assert proto.parse(result.stdout).stacks() == {"main;write": 5} and "cut short" in result.err, sample[:size]


def test_the_kinds_of_core_of_a_hybrid_cpu_add_up():
    samples = [(1, "atom"), (90, "core")]
    profile = load("".join(f"app 7 1.000001: {n} cpu_{core}/cycles/P:\n\t{16:>16x} f\n\n" for n, core in samples))
    column = [name for name, _ in profile.types].index(profile.default_type)
    assert [(dict(s.labels)["core"], s.values[column]) for s in profile.samples] == [("cpu_atom", 1), ("cpu_core", 90)]


def test_waits_add_to_wall_time():
    samples = [(4, "cpu-clock", "work"), (70, "offcpu-time", "sleep")]
    profile = load("".join(f"app 7 1.000001: {n} {event}:\n\t{16:>16x} {name}\n\n" for n, event, name in samples))
    assert [name for name, _ in profile.types[-2:]] == ["off_cpu", "wall"]
    assert [sample.values[-2:] for sample in profile.samples] == [[0, 4], [70, 70]]


def test_lost_samples_are_told():
    lost = "dd  4200/4200  [000]  1040.975499: PERF_RECORD_LOST lost 450\n"
    assert "lost 900 samples" in run(CHAINS + lost * 2).err


@pytest.mark.parametrize(("caller", "is_broken"), [("[unknown] ([unknown])", True), ("main (/app)", False)])
def test_broken_stacks_are_told(caller, is_broken):
    Path("out.perf").write_text(f"app 7 1.000001: 1 cycles:\n\t{16:>16x} f (/app)\n\t{32:>16x} {caller}\n\n" * 20)
    result = trueprof("-top", "out.perf")
    assert ("100% of the stacks are broken" in result.err) == is_broken and "unknown" not in result.out


def test_disassembly_says_what_the_text_lacks():
    Path("out.perf").write_text(CHAINS)
    assert "no memory map" in trueprof("-disasm=push_back", "out.perf", status=2).err
