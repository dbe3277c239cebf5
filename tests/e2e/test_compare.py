"""-compare and -fail_above, on profiles whose true change is known."""

import csv
import io
import math
import random
from pathlib import Path

import pytest
from support.comparing import STEADY, TICK, causes, compare, compare_counts, cpu, exact, margin, node
from support.proto import Frame, Profile, Sample
from support.run import ROOT, run_program, trueprof


def ledger():
    """A map gives way to a linear search, most of whose time is in the runtime."""
    main, balances = Frame("main.main", "main.go", 9), Frame("main.balances", "balances.go", 21)
    compare_names, loop = Frame("main.findAccount", "balances.go", 12), Frame("main.findAccount", "balances.go", 11)
    rest = {(main, Frame(f"main.step{number}", "main.go", 30)): 60 for number in range(6)}
    indexed = rest | {(main, balances, Frame("runtime.mapassign", "runtime/map.go", 1)): 30, (main, balances): 2}
    scanning = rest | {
        (main, balances): 4,
        (main, balances, loop): 40,
        (main, balances, compare_names, Frame("memeqbody", "internal/bytealg/equal_amd64.s", 1)): 120,
        (main, balances, compare_names, Frame("runtime.asyncPreempt", "runtime/preempt_amd64.s", 1)): 60,
    }
    return cpu("indexed", indexed), cpu("scanning", scanning)


def test_the_gate_names_the_function_between_main_and_the_runtime():
    indexed, scanning = ledger()
    assert "No change stands out" in trueprof("-fail_above=5%", f"-diff_base={scanning}", scanning).out
    lines = trueprof("-fail_above=5%", f"-diff_base={indexed}", scanning, status=1).out.splitlines()
    assert lines[0].startswith("Total cpu: 3.92s before, 5.84s after: +1.92s (+48.98%)")
    assert lines[1].startswith("Gate failed: main.findAccount grew")
    assert "leaves out variation between runs" in lines[2]
    first = lines.index("Causes:") + 1
    assert lines[first] == " 1. main.findAccount appeared at balances.go:12"
    assert lines[first + 2] == "    Path: main.main > main.balances > main.findAccount"
    improved = compare(scanning, indexed, "-fail_above=10%")
    assert causes(improved)[0] == ("main.findAccount", "vanished")


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"main;a": 500, "main;b": 500}, {"main;a": 1000, "main;b": 1500}, [("b", "grew"), ("a", "grew")]),
        ({"main;wrap;f": 500}, {"main;wrap;f": 1500}, [("f", "grew")]),
        ({"main;f;malloc": 500, "main;g;malloc": 500}, {"main;f;malloc": 1500, "main;g;malloc": 500}, [("f", "grew")]),
        ({"main;f;hash": 100, "main;g;hash": 3000}, {"main;f;hash": 900, "main;g;hash": 3000}, [("f", "grew")]),
        ({"main;f;hash": 500, "main;g;hash": 500}, {"main;f;hash": 1000, "main;g;hash": 1000}, [("hash", "grew")]),
        ({}, {f"main;new;step{number}": 600 for number in range(3)}, [("new", "appeared")]),
        (
            {f"main;outer;loop;part{number}": 20 for number in range(40)},
            {f"main;outer;loop;part{number}": 32 for number in range(40)},
            [("loop", "grew")],
        ),
        ({"main;f;f;f": 500}, {"main;f;f;f;f": 1500}, [("f", "grew")]),
        ({"main;old": 900}, {"main;new": 800}, [("new", "appeared"), ("old", "vanished")]),
        (
            {"runtime.gcDrain": 100, "main;f;runtime.mallocgc": 100},
            {"runtime.gcDrain": 900, "main;f;runtime.mallocgc": 600},
            [("f", "grew"), ("runtime.gcDrain", "grew")],
        ),
    ],
    ids="two wrapped library one-caller all-callers new-caller diffuse recursive replaced collector".split(),
)
def test_causes(before, after, expected):
    assert causes(compare_counts(STEADY | before, STEADY | after)) == expected


def test_the_path_is_the_one_that_grew_not_the_heaviest():
    before = STEADY | {"main;heavy;f": 3000, "main;light;f": 100, "main;light;other": 9000}
    (cause,) = compare_counts(before, before | {"main;light;f": 1100})["causes"]
    assert [frame["name"] for frame in [*cause["path"], cause]] == ["main", "light", "f"]


def test_the_interval_of_one_count_is_poissons():
    report = compare_counts({"f": 400}, {"f": 500})
    assert report["tests"] == 2  # f and the total, so each is at 99%
    assert margin(report["totals"]) == pytest.approx(2.5758293 * 30 * TICK)


def test_counts_are_found_in_every_kind_of_event_profile():
    Path("old.folded").write_text("f 400\n")
    Path("new.folded").write_text("f 500\n")
    assert margin(compare("old.folded", "new.folded")["totals"]) == pytest.approx(2.5758293 * 30)
    for types, values in [
        (["faults_sample", "cycles_sample", "cycles_event"], lambda count: [1, count, count * 1000]),
        (["contentions", "delay"], lambda count: [count * 1000, count * 1000]),
        (["cpu"], lambda count: [count * 1000]),
    ]:
        for name, count in ("old", 400), ("new", 500):
            columns = [(each, "count") for each in types]
            Profile([Sample(["f"], values(count))], columns, period_type=("cpu", "count"), period=1000).write(name)
        assert margin(compare("old", "new")["totals"]) == pytest.approx(2.5758293 * 30 * 1000), types


@pytest.mark.parametrize(("size", "rate", "changed"), [(64, 524288, False), (64, 1, True), (1 << 24, 524288, True)])
def test_heap_noise_follows_the_sampling_rate(size, rate, changed):
    for name, objects in ("old", 100_000), ("new", 110_000):
        types = [("alloc_objects", "count"), ("alloc_space", "bytes")]
        samples = [Sample(["f"], [objects, objects * size])]
        Profile(samples, types, period_type=("space", "bytes"), period=rate).write(name)
    seen = 1 if rate == 1 else -math.expm1(-size / rate)
    for column, unit in ("alloc_objects", 1), ("alloc_space", size):
        report = compare("old", "new", f"-sample_index={column}")
        assert report["changed"] == changed
        if not changed:
            assert margin(report["totals"]) == pytest.approx(2.5758293 * unit * math.sqrt(210_000 * (1 - seen) / seen))


@pytest.mark.parametrize(
    ("after", "status"),
    [({"a": 55, "b": 50}, 0), ({"a": 56, "b": 50}, 1), ({"a": 53, "b": 53}, 1), ({"a": 56, "b": 10}, 1), ({"a": 9}, 0)],
)
def test_the_gate_on_exact_counts(after, status):
    report = compare(exact("old", {"a": 50, "b": 50}), exact("new", after), "-fail_above=5%", status=status)
    assert report["changed"] and report["sampling"] == "exact" and margin(report["totals"]) == 0


def test_the_gate_tells_a_slower_machine_from_a_slower_program():
    before = {"main;big": 7000, "main;other": 1500, "main;third": 1500}
    drifted = compare_counts(before, {path: count * 108 // 100 for path, count in before.items()}, "-fail_above=5%")
    assert node(drifted, "big")["flat"]["verdict"] == "grew"
    report = compare_counts(before, {path: count * 2 for path, count in before.items()}, "-fail_above=5%", status=1)
    assert report["gate"] == {"limit": 0.05, "failed": True}
    assert compare_counts(before, before | {"main;big": 7700}, "-fail_above=5%", status=1)["gate"]["name"] == "big"


def broad_growth(percent, period):
    return cpu("old", STEADY, period), cpu("new", dict.fromkeys(STEADY, 10 * (100 + percent)), period)


@pytest.mark.parametrize(
    ("percent", "period", "flags", "drift", "status"),
    [
        (20, TICK // 10, [], 0.25, 0),
        (26, TICK // 10, [], 0.25, 1),
        (20, TICK // 2, [], 0.125, 1),
        (20, TICK // 10, ["-drift=0"], 0, 1),
        (20, TICK, ["-drift=30%"], 0.3, 0),
    ],
    ids="short beyond long steady stated".split(),
)
def test_the_gate_allows_for_the_drift_between_two_lone_runs(percent, period, flags, drift, status):
    old, new = broad_growth(percent, period)
    report = compare(old, new, "-fail_above=5%", *flags, status=status)
    assert report["drift"] == pytest.approx(drift) and report["totals"]["verdict"] == "grew"
    assert report["gate"].get("within_drift", False) == (status == 0)
    text = trueprof("-fail_above=5%", f"-diff_base={old}", *flags, new, status=status).out
    assert ("-drift=0" in text) == (status == 0)


@pytest.mark.parametrize("flag", ["-focus=parse", "-ignore=other"])
def test_what_a_filter_leaves_out_still_shows_the_machines_speed(flag):
    old = cpu("old", {"parse": 4000, "other": 6000}, TICK // 10)
    compare(old, cpu("new", {"parse": 4900, "other": 6000}, TICK // 10), "-fail_above=5%", flag, status=1)
    slower_machine = cpu("new", {"parse": 4900, "other": 7300}, TICK // 10)
    assert compare(old, slower_machine, "-fail_above=5%", flag)["gate"]["within_drift"]


def test_more_runs_get_less_allowance_for_drift_and_exact_counts_none():
    old, new = broad_growth(20, TICK // 10)
    report = compare(old, new, "-fail_above=5%", new)
    assert report["drift"] == pytest.approx(0.25 * math.sqrt(0.75)) and report["gate"]["within_drift"]
    compare(old, new, "-fail_above=5%", new, new, new, status=1)
    assert compare(exact("old", {"a": 50}), exact("new", {"a": 55}), "-fail_above=5%", status=1)["drift"] == 0


@pytest.mark.parametrize("slowness", [0.8, 1.24])
def test_the_slowed_function_comes_first_on_a_machine_of_another_speed(slowness):
    before = {"main;big": 10000, "main;small": 1000} | {f"part{number}": 40 for number in range(200)}
    after = {path: round(count * slowness) for path, count in (before | {"main;small": 2500}).items()}
    report = compare(cpu("old", before, TICK // 20), cpu("new", after, TICK // 20), "-fail_above=5%", status=1)
    assert [name for name, _ in causes(report)[:2]] == ["small", "big"] and report["gate"]["name"] == "small"


def test_a_library_call_that_stands_out_is_blamed_on_its_caller():
    call, other = (
        (Frame("main"), Frame("report", "report.c", 7), Frame("memcpy")),
        (Frame("main"), Frame("report", "report.c", 9)),
    )
    old, new = cpu("old", STEADY | {call: 100, other: 9000}), cpu("new", STEADY | {call: 400, other: 8900})
    (cause,) = compare(old, new)["causes"]
    assert (cause["name"], cause["line"], cause["callee"], cause["change"]) == ("report", 7, "memcpy", 300 * TICK)
    text = trueprof("-fail_above=1%", f"-diff_base={old}", new, status=1).out
    assert "Gate failed: report grew" in text and "In its calls to memcpy: 1s before, 4s after" in text


def runs(folder, counts):
    for number, count in enumerate(counts):
        cpu(f"{folder}/{number}", {"f": count})
    return folder


def test_variation_between_runs_widens_the_interval():
    noisy = compare(
        runs("a", [each * 10**8 for each in range(8, 13)]), runs("b", [each * 10**8 for each in range(10, 15)])
    )
    student = 3.355387  # 99% at eight degrees of freedom
    assert margin(noisy["totals"]) == pytest.approx(student * 1e8 * TICK, rel=1e-4)
    assert not noisy["changed"]
    assert compare(runs("c", [10_000] * 3), runs("d", [11_000] * 3))["changed"]


def drifting_runs(folder, speeds, extra=0):
    for number, speed in enumerate(speeds):
        counts = {f"main;f{size}": round(speed * 3000 / size) for size in range(1, 21)}
        cpu(f"{folder}/{number}", counts | {"main;f1": round(speed * (3000 + extra))})
    return folder


def test_a_machine_that_drifts_between_runs_hides_no_slowdown():
    old, speeds = drifting_runs("old", [0.9, 1.1, 1, 0.95, 1.05]), [1.08, 0.92, 1, 1.12, 0.97]
    assert not compare(old, drifting_runs("same", speeds))["changed"]
    assert causes(compare(old, drifting_runs("new", speeds, extra=700))) == [("f1", "grew")]


def test_many_steady_runs_do_not_hide_the_variation_of_two_others():
    assert not compare(runs("a", [10**6] * 30), runs("b", [10**6, 2 * 10**6]))["changed"]


def test_functions_that_vary_between_runs_raise_few_false_alarms():
    draws = random.Random(8)

    def side(folder):
        for number in range(2):
            cpu(f"{folder}/{number}", {f"main;f{each}": round(draws.gauss(5000, 500)) for each in range(30)})
        return folder

    assert sum(compare(side("a"), side("b"))["changed"] for _ in range(25)) <= 2


def test_a_second_steady_run_hides_no_slowdown():
    for number in range(2):
        cpu(f"old/{number}", {f"main;f{each}": 60 + 3 * number for each in range(30)})
    new = cpu("new", {f"main;f{each}": 60 for each in range(30)} | {"main;f0": 200})
    report = compare("old", new, "-fail_above=5%", "-drift=5%", status=1)
    assert causes(report) == [("f0", "grew")]
    assert "so few runs" in report["warnings"][0]


def test_sides_with_different_numbers_of_runs_compare_per_run():
    report = compare(runs("a", [1000] * 2), runs("b", [1000] * 5), "-fail_above=0")
    assert (report["base"]["runs"], report["new"]["runs"], report["totals"]["after"]) == (2, 5, 1000 * TICK)
    assert not report["changed"]


def test_a_rare_function_that_one_run_missed_is_noise():
    for number in range(12):
        cpu(f"many/{number}", STEADY | {"main;rare": 3})
    rare = node(compare(cpu("one", STEADY), "many", "-nodefraction=0"), "rare")
    assert (rare["presence"], rare["flat"]["verdict"]) == ("appeared", "noise")


def test_many_functions_raise_few_false_alarms():
    draws = random.Random(8)

    def recording():
        return {f"main;f{number}": round(draws.gauss(100, 10)) for number in range(200)}

    # Without a correction, four functions a trial would stand out.
    assert sum(compare_counts(recording(), recording())["changed"] for _ in range(25)) <= 2


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("parse.isra.0", "parse.constprop.3.cold", "parse"),
        ("parse.llvm.123456", "parse.part.0.lto_priv.1", "parse"),
        ("ns::f() [clone .cold]", "ns::f()", "ns::f()"),
        ("app::run::h0123456789abcdef", "app::run::hfedcba9876543210", "app::run"),
        ("app[0123456789abcdef]::run", "app[fedcba9876543210]::run", "app::run"),
    ],
)
def test_functions_match_across_builds(old, new, name):
    report = compare_counts({old: 900}, {new: 900}, "-symbolize=none")
    assert [each["name"] for each in report["nodes"]] == [name] and not report["changed"]


def test_a_go_function_called_cold_is_no_clone():
    report = compare_counts({(Frame("main.cold", "a.go"),): 900}, {(Frame("main.cold", "a.go"),): 900})
    assert report["nodes"][0]["name"] == "main.cold"


def test_bases_and_warnings():
    old = cpu("old", STEADY, duration_nanos=10**10)
    new = cpu("new", {path: 2 * count for path, count in STEADY.items()}, duration_nanos=2 * 10**10)
    assert "durations differ: 10s before and 20s after" in trueprof("-compare", "-diff_base=old", new).err
    for flag, total in ("-normalize", 8000 * TICK), ("-per_second", 800 * TICK), ("-per=100:200", 80 * TICK):
        report = compare(old, new, flag, "-fail_above=0")
        assert report["totals"]["after"] == pytest.approx(total)
        assert not report["changed"] and not report["warnings"]
    finer = cpu("finer", {path: 10 * count for path, count in STEADY.items()}, period=TICK // 10)
    report = compare(old, finer)
    assert not report["changed"] and "sampling rates differ" in report["warnings"][0]


def test_filters():
    after = STEADY | {"main;serve;step0": 3000}
    assert not compare_counts(STEADY, after, "-ignore=step0", "-fail_above=1%")["changed"]
    assert causes(compare_counts(STEADY, after, "-hide=step0")) == [("serve", "grew")]
    focused = compare_counts(STEADY, after, "-focus=step0", "-fail_above=50%")
    assert (focused["totals"]["before"], focused["reference"]) == (1000 * TICK, 8000 * TICK)
    compare_counts(STEADY, after, "-focus=step0", "-relative_percentages", "-fail_above=50%", status=1)
    assert len(compare_counts(STEADY, after, "-nodecount=3")["nodes"]) == 3


def test_a_side_without_samples():
    assert compare_counts({}, STEADY)["warnings"] == ["the base has no samples to compare"]
    assert compare_counts({}, {})["nodes"] == []


def test_a_filter_that_leaves_nothing_blames_neither_side():
    assert compare_counts(STEADY, STEADY, "-focus=absent")["warnings"][1:] == ["neither side has samples to compare"]


@pytest.mark.parametrize("basis", ["-normalize", "-per=1:10"])
def test_rounding_in_rescaled_sums_is_no_change(basis):
    old = exact("old", {f"main;a{number}": 1 for number in range(3000)})
    new = exact("new", {f"main;b{number}": 1 for number in range(30_000)})
    report = compare(old, new, basis, "-fail_above=1%")
    assert (report["totals"]["change"], report["totals"]["verdict"]) == (0, "noise")


def test_each_side_is_named_by_its_own_build():
    source = ROOT / "bench/gate_programs/pipeline.c"
    for side, flags, arguments in ("old", ["-O1"], []), ("new", ["-O2", "-no-pie"], ["stage_divide", 60]):
        run_program("gcc", *flags, "-g", "-o", "app", source, "-Wl,--no-as-needed", "-lprofiler")
        run_program("./app", 120, *arguments, env={"CPUPROFILE": f"{side}.prof", "CPUPROFILE_FREQUENCY": 1000})
        Path("app").rename(f"{side}.bin")
    report = compare("old.prof", "new.prof", "-base_binary=old.bin", "-fail_above=5%", "new.bin", status=1)
    assert (report["causes"][0]["name"], Path(report["causes"][0]["file"]).name) == ("stage_divide", "pipeline.c")
    assert node(report, "stage_sort")["presence"] == "both"


def test_csv_and_markdown_keep_names_as_text():
    name = "=a|b`c,<i>\n"
    flags = [
        "-compare",
        "-symbolize=none",
        f"-diff_base={cpu('old', STEADY)}",
        cpu("new", STEADY | {("main", name): 900}),
    ]
    total, cause, *_ = csv.DictReader(io.StringIO(trueprof("-format=csv", *flags).out))
    assert (total["role"], float(total["cum_change"])) == ("total", 900 * TICK)
    assert (cause["name"], cause["role"], cause["flat_verdict"]) == ("'=a|b`c,<i>\\x0a", "cause", "appeared")
    markdown = trueprof("-format=markdown", *flags).out
    assert "1. `` =a|b`c,<i>\\x0a `` appeared\n" in markdown
    assert "| appeared | `` =a\\|b`c,<i>\\x0a `` |\n" in markdown


@pytest.mark.parametrize(
    "flags",
    [
        "-fail_above=much",
        "-fail_above=-1%",
        "-fail_above=nan",
        "-drift=x",
        "-per=5",
        "-per=0:1",
        "-per_second",
        "-mean",
    ],
)
def test_errors_have_status_two(flags):
    result = trueprof("-compare", flags, f"-diff_base={cpu('old', STEADY)}", "old", status=2)
    assert flags[1:].split("=")[0] in result.err and not result.out
