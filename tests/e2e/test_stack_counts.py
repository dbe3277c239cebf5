"""The tables of stacks that bpftrace, DTrace and the tools of bcc print."""

import pytest
from support import proto
from support.legacy import load, refusal, save
from support.run import trueprof

BPFTRACE = """\
Attaching 1 probe...
^C

@start[4100]: 99887766

@[]: 1
@[
    0x7f3a1c2b4e10
    operator+(Größe, int)+33
    main+52
]: 4
@[
    _ZN4shop3addEi+8
    main+61
]: 15
"""

DTRACE = """\
dtrace: description 'profile-997 ' matched 2 probes
CPU     ID                    FUNCTION:NAME
  1  71250                        :tick-10s


                1

              libc.so.1`0x7f3a1c2b4e10
              app`operator+(Größe, int)+0x21
              app`main+0x34
                4

              app`_ZN4shop3addEi
              app`main+0x3d
               15
"""

BCC = """\
Sampling at 49 Hertz of all threads by user + kernel stack... Hit Ctrl-C to end.
^C
    -                my app (4100)
        1

    [unknown]
    --
    operator+(Größe, int)
    main
    -                my app (4100)
        4

    _ZN4shop3addEi
    main
    -                my app (4100)
        15

"""


def rows(profile):
    """For each sample its names from the root, with ? for a frame that has none, its labels and its values."""
    return [
        (";".join(at.frames[0].name if at.frames else "?" for at in reversed(s.stack)), dict(s.labels), *s.values)
        for s in profile.samples
    ]


@pytest.mark.parametrize("text", [BPFTRACE, DTRACE, BCC], ids=["bpftrace", "dtrace", "bcc"])
@pytest.mark.parametrize(
    "change",
    [
        pytest.param(str, id="clean"),
        pytest.param(lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(), id="windows"),
        pytest.param(lambda text: text.replace("\n", "\n\n"), id="blank-lines"),
        pytest.param(lambda text: "".join(f"{line.strip()}\n" for line in text.splitlines()), id="no-indentation"),
    ],
)
def test_each_tracer_gives_the_same_stacks(text, change):
    result = trueprof("-strict", "-proto", save(change(text)))
    profile = proto.parse(result.stdout)
    assert profile.types == [("samples", "count")] and "skipped" not in result.err
    assert [(stack, count) for stack, _, count in rows(profile)] == [
        ("", 1),
        ("main;operator+(Größe, int);?", 4),
        ("main;shop::add", 15),
    ]


KERNEL, USER = "\n    vfs_read+9\n    entry_SYSCALL_64+3\n", "\n    read+1\n    main+2\n"


@pytest.mark.parametrize("stacks", [f"{KERNEL}, {USER}", f"{USER}, {KERNEL}"])
def test_a_program_calls_the_kernel_in_either_order_of_the_keys(stacks):
    assert rows(load(f"@[dd, {stacks}, 7]: 3\n@[sh, , , 8]: 4\n")) == [
        ("main;read;entry_SYSCALL_64;vfs_read", {"key": "dd", "key2": "7"}, 3),
        ("", {"key": "sh", "key2": "8"}, 4),
    ]


def test_each_of_several_maps_is_a_sample_type():
    profile = load(f"@bytes[{USER}]: 4096\n@calls[{USER}]: 2\n")
    assert (profile.types, profile.default_type) == ([("bytes", "count"), ("calls", "count")], "bytes")
    assert rows(profile) == [("main;read", {}, 4096, 2)]


def test_the_other_modes_of_bpftrace():
    (sample,) = load("@[\n\t55d0c0de1185 add+12 (/srv/my app)\n    main+9@src/a.c:7\n55d0c0de1200\n]: 1\n").samples
    add, main, bare = sample.stack
    assert (add.frames[0].name, add.mapping.file) == ("add", "/srv/my app")
    assert (main.frames[0].name, main.frames[0].file, main.frames[0].line) == ("main", "src/a.c", 7)
    assert (bare.address, bare.frames) == (0x55D0C0DE1200, ())


FRAMES = f"{'':14}app`read+0x1\n{'':14}app`main+0x2\n"


@pytest.mark.parametrize(
    ("entry", "keys"),
    [
        (f"  my app{'':44}\n{FRAMES}{3:17}\n", {"key": "my app"}),
        (f"{41:9}\n{FRAMES}{3:17}\n", {"key": "41"}),
        (f"\n{FRAMES}  my app{3:60}\n", {"key": "my app"}),
        (f"\n{FRAMES}{41:9}{3:17}\n", {"key": "41"}),
    ],
)
def test_the_other_keys_of_dtrace_are_labels(entry, keys):
    assert rows(load(entry * 2)) == [("main;read", keys, 6)]


def test_the_tools_of_bcc():
    assert rows(load(BCC))[0] == ("", {"comm": "my app", "pid": 4100}, 1)
    assert rows(load("12:05:13\n  submit_bio\n  kthread\n    --\n    tar [15]\n    5\n")) == [
        ("kthread;submit_bio", {"comm": "tar", "pid": 15}, 5)
    ]
    waits = load(
        "Tracing blocked time (us) by kernel off-CPU and waker stack for 5 secs.\n\n    waker:  swapper/0\n"
        "    ffffffff810b54d9 wake_up\n    --   --\n    ffffffff81785085 schedule\n    target:  dd\n        70\n"
    )
    assert waits.types == [("off_cpu", "microseconds")]
    assert rows(waits) == [("schedule", {"waker": "swapper/0", "target": "dd"}, 70)]


@pytest.mark.parametrize("text", [BPFTRACE, DTRACE, BCC], ids=["bpftrace", "dtrace", "bcc"])
@pytest.mark.parametrize("end", ["addEi", "15"])
def test_a_cut_is_told(text, end):
    result = trueprof("-proto", save(text[: text.rindex(end) + 1]))
    assert [count for *_, count in rows(proto.parse(result.stdout))] == [1, 4] and "cut short" in result.err
    trueprof("-strict", "-top", "input", status=2)


def test_what_cannot_be_read_is_refused():
    assert "use count() or sum()" in refusal(f"@[{USER}]:\n[2, 4)   3 |@@@@|\n")
    assert "line 3: this is a histogram" in refusal(f"{FRAMES}    value  ------- Distribution ------- count\n")
    assert "no stack has its count" in refusal(f"@[{USER}")
    assert "-max_stack_depth" in refusal(BPFTRACE, "-max_stack_depth=2")
    assert "line 6" in refusal(f"{FRAMES} {2**63 - 1}\n{FRAMES} {2**63 - 1}\n")
