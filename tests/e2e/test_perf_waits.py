"""The sample types off_cpu and wall of a perf.data."""

from collections import Counter

import pytest
from support import proto
from support.perf_data import DEFERRED, IN_KERNEL, IN_USER, KERNEL, USUAL, Event, Field
from support.perf_profiles import load, place, run, started

CLOCK = Event("cpu-clock", id=1, type=1, switches=True)
SWITCHES = Event("context-switches/period=1/", id=2, type=1, config=3, period=1)
TRACEPOINT = Event("sched:sched_switch", id=2, type=2, config=300, period=1, fields=USUAL | Field.RAW)
WORK, SLEEP, LOCK = 0x400010, 0x400020, 0x400030
NAMES = {"app+2010": "work", "app+2020": "sleep", "app+2030": "lock"}


def totals(profile, sample_type):
    """Sums a sample type by `outermost frame` or `outermost frame state`."""
    column, sums = [name for name, _ in profile.types].index(sample_type), Counter()
    for sample in profile.samples:
        name = place(sample.stack[-1])
        sums[f"{NAMES.get(name, name)} {dict(sample.labels).get('state', '')}".strip()] += sample.values[column]
    return dict(+sums)


def leave(recording, time, address, **options):
    recording.sample(IN_USER, address, event=SWITCHES, time=time - 1, tid=options.get("tid"))
    recording.switch(time, out=True, **options)


def two_threads(first_event=CLOCK):
    recording = started(first_event, SWITCHES)
    recording.switch(2000)
    recording.sample(IN_USER, WORK, time=2400, period=500)
    leave(recording, 3000, SLEEP)
    leave(recording, 3500, LOCK, tid=101)
    recording.switch(5000)
    leave(recording, 5100, WORK, preempted=True)
    recording.switch(5170)
    recording.sample(IN_USER, WORK, time=5200, period=500)
    recording.exit(time=9000)
    return recording


def test_a_wait_lasts_from_its_switch_to_the_next_or_to_the_end():
    profile = load(two_threads(), "-strict")
    waits = {"sleep blocked": 2000, "lock blocked": 5500, "work runnable": 70}
    assert profile.types[4:] == [("off_cpu", "nanoseconds"), ("wall", "nanoseconds")]
    assert profile.default_type == "cpu-clock_event"
    assert totals(profile, "off_cpu") == waits
    assert totals(profile, "wall") == waits | {"work": 1000}
    assert totals(profile, "cpu-clock_event") == {"work": 1000}


def test_samples_of_cycles_add_the_running_time_to_wall():
    assert totals(load(two_threads(Event(id=1, switches=True))), "wall")["work"] == 1000 + 100 + 30


def test_a_range_of_time_takes_its_part_of_a_wait():
    recording = started(CLOCK, SWITCHES)
    recording.sample(IN_USER, WORK, time=2000)
    leave(recording, 10**9, SLEEP)
    recording.switch(5 * 10**9)
    assert totals(load(recording, "-time=2-3.5"), "off_cpu") == {"sleep blocked": 1_500_000_000}


def test_waits_that_did_not_happen_are_left_out():
    recording = started(CLOCK, SWITCHES)
    leave(recording, 2000, LOCK)
    leave(recording, 3000, SLEEP)  # the switch back was lost
    recording.switch(3010)
    recording.exit(time=4000)
    leave(recording, 4100, LOCK)  # the last switch, as a recording of whole CPUs has it
    recording.switch(4500, out=True, pid=0)
    recording.fork(100, parent=1)
    recording.switch(6000)
    recording.switch(6500, pid=0)
    recording.mmap2("/bin/app", 0x400000, offset=0x2000)
    leave(recording, 7000, SLEEP)
    recording.switch(7005)
    assert totals(load(recording), "off_cpu") == {"sleep blocked": 15}


def test_a_wait_without_a_sample_takes_no_other_stack():
    recording = started(CLOCK, SWITCHES)
    leave(recording, 2000, SLEEP)
    recording.switch(2100)
    recording.switch(3000, out=True)
    recording.switch(3300)
    result = run(recording)
    profile = proto.parse(result.stdout)
    assert totals(profile, "off_cpu") == {"sleep blocked": 100, "[no stack] blocked": 300}
    assert profile.default_type == "off_cpu"
    assert "75% of the waiting time has no stack" in result.err


def test_a_wait_gets_the_part_of_its_chain_that_was_put_off():
    recording = started(CLOCK, SWITCHES)
    recording.sample(IN_KERNEL, 0xFFFFFFFF81000000, DEFERRED, 7, event=SWITCHES, mode=KERNEL, time=1999)
    recording.switch(2000, out=True)
    recording.switch(2100)
    recording.add_timed(22, recording.words([7, 1, SLEEP]))
    assert totals(load(recording), "off_cpu") == {"sleep blocked": 100}


def traced(padding=0):
    recording = started(TRACEPOINT)
    recording.fork(100, tid=101)
    switches = [(2000, 100, SLEEP, 1, 101), (2300, 101, WORK, 0x100, 100), (2340, 100, LOCK, 0x20, 101)]
    for time, tid, address, state, successor in switches:
        raw = bytes(32 + padding) + recording.pack("Q16xII", state, successor, 120)
        recording.sample(IN_USER, address, tid=tid, time=time, raw=raw)
    recording.exit(tid=101, time=9000)
    return recording


@pytest.mark.parametrize("padding", [0, 8])
def test_the_tracepoint_alone_times_the_waits_of_whole_cpus(padding):
    description = (
        f"name: sched_switch\nformat:\n\tfield:long prev_state;\toffset:{32 + padding};\tsize:8;\tsigned:1;\n"
        f"\tfield:pid_t next_pid;\toffset:{56 + padding};\tsize:4;\tsigned:1;\n"
    )
    profile = load(traced(padding).as_file(more_features={1: description.encode()} if padding else {}))
    assert totals(profile, "off_cpu") == {"sleep blocked": 300, "work runnable": 40}
    assert (profile.default_type, profile.types[-1][0]) == ("off_cpu", "off_cpu")


def test_the_tracepoint_alone_does_not_time_the_waits_of_one_process():
    recording = traced()
    recording.records.insert(0, recording.framed(73, recording.words([1, 100, 0, 0])))
    result = run(recording)
    assert len(proto.parse(result.stdout).types) == 2
    assert "--switch-events" in result.err


@pytest.mark.parametrize("embedded", [False, True])
def test_the_waits_of_perf_record_off_cpu(embedded):
    fields = USUAL | Field.RAW if embedded else USUAL
    waits = Event("offcpu-time", id=2, type=1, config=10, fields=fields)
    recording = started(Event("cpu-clock", id=1, type=1), waits)
    recording.sample(IN_USER, WORK, time=2000, period=5)
    for time, address, nanos in [(3000, SLEEP, 900), (2**64 - 2**32, LOCK, 40)]:
        if embedded:
            raw = recording.pack("II", 100, 100) + recording.words([nanos, 2, IN_USER, address, 0])
            recording.sample(event=waits, time=time, pid=0, mode=KERNEL, raw=raw)
        else:
            recording.sample(IN_USER, address, event=waits, time=time, period=nanos)
    profile = load(recording)
    expected = {"sleep blocked": 900, "lock blocked": 40}
    assert totals(profile, "off_cpu") == totals(profile, "offcpu-time_event") == expected
    assert totals(profile, "wall") == expected | {"work": 5}
    assert profile.duration_nanos == 3000 - 1001
