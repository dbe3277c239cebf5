"""-timeline: the rows of threads, and which stretches count as phases."""

import json
import random

import pytest
from support.proto import Profile, Sample
from support.run import trueprof
from support.timed import MS, RUNNABLE, RUNNING, Timed


def timeline(recording, *flags):
    return json.loads(trueprof("-timeline", "-format=json", *flags, recording.write()).out)


def phases(recording, *flags):
    found = timeline(recording, *flags)["phases"]
    return [(p["time"], (p["leaders"] or [p.get("blocked_in", {})])[0].get("name")) for p in found]


def server():
    recording = Timed(2000).run(0, 500, "main > load").wait(500, 1500, "main > join").run(1500, 2000, "main > save")
    recording.wait(500, 1000, "pump", RUNNABLE, tid=9, name="pump").run(1000, 1500, "pump", every=2, tid=9, name="pump")
    for n in range(4):
        recording.run(500 + n, 1000, "work", every=20, tid=2 + n, name=f"worker-{n}")
    return recording


def test_rows_show_running_waiting_and_absence():
    lines = trueprof("-timeline", server().write(), env={"COLUMNS": 76}).out.splitlines()
    assert lines[:6] == [
        "2s of 6 threads; a column is 47.62ms",
        "thread        running   waiting  0s        0.5s       1s        1.5s",
        "app 1              1s        1s |██████████▄····················▄██████████|",
        "pump 9          250ms     500ms |          ~~~~~~~~~~~▄▄▄▄▄▄▄▄▄▄▂          |",
        "worker-* x4     100ms         0 |          ▁▁▁▂▁▂▂▁▂▁▁                     |",
        "▁▄█ running   · blocked   ~ waiting for a CPU   blank: absent",
    ]


@pytest.mark.parametrize("columns", [60, 200])
def test_rows_fill_the_terminal(columns):
    lines = trueprof("-timeline", server().write(), env={"COLUMNS": columns}).out.splitlines()
    assert [len(line) for line in lines if line.endswith("|")] == [columns] * 3


def test_cells_add_up_and_filters_apply():
    def totals(*flags):
        tracks = timeline(server(), *flags)["tracks"]
        for track in tracks:
            for activity in ("running", "blocked", "runnable"):
                assert sum(track[activity]["cells"]) == pytest.approx(track[activity]["total"], abs=100)
        return [(t["name"], t["threads"], t["running"]["total"] // MS, t["blocked"]["total"] // MS) for t in tracks]

    assert totals() == [("app", 1, 1000, 1000), ("pump", 1, 250, 0), ("worker-", 4, 100, 0)]
    assert totals("-time=1.25-1.75") == [("app", 1, 250, 250), ("pump", 1, 125, 0)]
    assert totals("-focus=join|save") == [("app", 1, 500, 1000)]
    assert totals("-tagfocus=comm=worker-1") == [("worker-1", 1, 25, 0)]
    assert len(totals("-trim=false")) == 6 and len(totals("-nodecount=2")) == 2


def test_each_phase_has_the_cost_that_its_range_selects():
    found = timeline(server())["phases"]
    assert [phase["time"] for phase in found] == ["0-0.5", "0.5-0.99", "0.99-1.5", "1.5-"]
    for phase in found:
        top = json.loads(trueprof("-top", "-format=json", f"-time={phase['time']}", "timed.pb").out)
        assert top["total"] == phase["value"]


def test_a_spike_is_named_by_the_caller_of_a_shared_helper():
    recording = Timed(6000).run(0, 6000, *["main > get > hash"] * 2, "main > put > hash", every=4)
    recording.run(3000, 3500, "main > rebuild > hash", tid=2)
    assert phases(recording) == [("0-3", "get"), ("3-3.5", "rebuild"), ("3.5-", "get")]


def test_a_stall_names_its_wait():
    recording = Timed(5000).run(0, 2000, "serve").wait(2000, 3000, "flush > .fsync").run(3000, 5000, "serve")
    recording.wait(0, 5000, "idler", tid=2)
    assert phases(recording) == [("0-2", "serve"), ("2-3", "flush"), ("3-", "serve")]


def test_alternating_work_bursts_and_chance_make_no_phases():
    rng = random.Random(1)
    alternating, bursts = Timed(4000), Timed(4000)
    for start in range(0, 4000, 200):
        alternating.run(start, start + 100, "read").run(start + 100, start + 200, "write")
        bursts.run(start, start + 30, "tick")
    by_chance = [Timed(4000).run(0, 4000, *rng.choices("abcd", k=400), every=every) for every in (10, 40, 200)]
    for recording in (alternating, bursts, *by_chance):
        assert len(phases(recording)) == 1


def test_a_single_sample_is_no_phase():
    recording = Timed(74)
    for at, weight in zip(
        (2, 7, 10, 14, 17, 29, 34, 38, 41, 48, 53, 62), (2, 3, 2, 1, 3, 2, 4, 4, 3, 6, 4, 4), strict=True
    ):
        recording.add(RUNNING, at, weight, "main > fold" if at in (38, 48) else "main > write", 1, "app", 1)
    assert phases(recording) == [("0-", "write")]


def test_the_shell_gives_the_same_and_a_profile_without_times_is_refused():
    path = server().write()
    assert trueprof("-timeline", "-focus=work", path).out in trueprof(path, stdin="timeline work\n").out
    assert "needs the times of samples" in trueprof("-timeline", Profile([Sample(["f"], [1])]).write(), status=2).err
