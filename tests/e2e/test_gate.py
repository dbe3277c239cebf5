"""The gate never passes for want of evidence."""

import itertools
import json
import random
from pathlib import Path

import pytest
from support.comparing import STEADY, TICK, causes, compare, compare_counts, cpu, exact, margin, node
from support.proto import Frame, Profile, Sample
from support.run import ROOT, run_program, trueprof

MS = 1_000_000
RECORDED = [("samples", "count"), ("cpu", "nanoseconds"), ("off_cpu", "nanoseconds"), ("wall", "nanoseconds")]


def folded(name, counts):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("".join(f"{stack} {count}\n" for stack, count in counts.items()))
    return name


def noisy_runs(draws, folder, count, factors):
    """About 3,000 samples a run, on a machine whose speed varies by 5%."""
    for run in range(count):
        speed = draws.gauss(1, 0.05)
        means = [750 / (stage + 1) * speed * factors(stage) for stage in range(30)]
        folded(f"{folder}/{run}", {f"main;s{i}": round(abs(draws.gauss(m, m**0.5))) for i, m in enumerate(means)})
    return folder


@pytest.mark.once
@pytest.mark.parametrize(("before", "after"), itertools.product([1, 2, 3, 5], repeat=2))
def test_a_doubling_is_caught_with_any_number_of_runs(before, after):
    draws = random.Random(before * 10 + after)
    for _ in range(3):
        old = noisy_runs(draws, "old", before, lambda _: 1)
        report = compare(old, noisy_runs(draws, "new", after, lambda _: 2), "-fail_above=5%", status=1)
        assert report["totals"]["verdict"] == "grew"
        new = noisy_runs(draws, "new", after, lambda stage: 2 if stage == 1 else 1)
        assert compare(old, new, "-fail_above=5%", status=1)["gate"]["name"] == "s1"


@pytest.mark.once
def test_few_runs_of_an_unchanged_program_rarely_fail():
    draws, failures = random.Random(3), 0
    for trial, counts in enumerate([(1, 2), (2, 1), (2, 2), (2, 3), (3, 3)] * 8):
        old, new = (noisy_runs(draws, f"{trial}-{side}", count, lambda _: 1) for side, count in enumerate(counts))
        failures += compare(old, new, "-fail_above=5%", status=None)["gate"]["failed"]
    assert failures <= 1


def test_a_small_rest_still_shows_that_the_machine_was_steady():
    old = cpu("old", {"solve": 8500, "read": 1500}, MS)
    new = cpu("new", {"solve": 10900, "read": 1500}, MS)
    assert compare(old, new, "-fail_above=5%", status=1)["gate"]["name"] == "solve"
    assert compare(old, cpu("slower", {"solve": 10200, "read": 1700}, MS), "-fail_above=5%")["gate"]["within_drift"]


def refusal(*arguments):
    result = trueprof("-fail_above=5%", *arguments, status=2)
    assert not result.out
    return result.err.splitlines()[-1]


@pytest.mark.parametrize("side", ["old", "new"])
@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda path: path.write_bytes(Path("old/0").read_bytes()[:40]), "without all of its runs"),
        (lambda path: path.write_bytes(b""), "without all of its runs"),
        (lambda path: path.symlink_to("missing"), "without all of its runs"),
        (lambda path: cpu(str(path), {}), "has no samples of cpu"),
        (lambda path: cpu(str(path), {"(idle)": 900}), "but idle ones"),
    ],
    ids="unreadable no-bytes missing no-samples idle".split(),
)
def test_a_bad_run_leaves_the_gate_undecided(side, spoil, said):
    cpu("old/0", STEADY), cpu("new/0", STEADY)
    spoil(Path(side, "1"))
    message = refusal("-diff_base=old", "new")
    assert said in message and f"{side}/1" in message
    trueprof("-compare", "-diff_base=old", "new")


def test_a_run_that_is_cut_short_leaves_the_gate_undecided():
    Path("cut").write_text(Path(folded("whole", STEADY)).read_text()[:-8])
    assert "cut is cut short" in refusal("-diff_base=whole", "cut")


@pytest.mark.parametrize("flags", ["-focus=stpe1", "-ignore=stpe1", "-tagfocus=a=b", "-focus=step1 -ignore=serve"])
def test_a_filter_that_matches_nothing_leaves_the_gate_undecided(flags):
    assert "filter" in refusal(*flags.split(), f"-diff_base={cpu('old', STEADY)}", "old")


def test_a_focus_that_matches_only_the_base_leaves_the_gate_undecided():
    old, new = cpu("old", STEADY | {"parse": 100}), cpu("new", STEADY | {"read": 9000})
    assert "on the new side" in refusal("-focus=parse", f"-diff_base={old}", new)


def test_a_missing_binary_leaves_the_gate_undecided():
    run_program("gcc", "-O1", "-o", "app", ROOT / "bench/gate_programs/pipeline.c", "-Wl,--no-as-needed", "-lprofiler")
    run_program("./app", 60, env={"CPUPROFILE": "app.prof", "CPUPROFILE_FREQUENCY": 1000})
    trueprof("-fail_above=5%", "-diff_base=app.prof", "app.prof")
    Path("app").unlink()
    assert "the gate cannot decide" in refusal("-diff_base=app.prof", "app.prof")


def test_noise_that_hides_a_doubling_leaves_the_gate_undecided():
    assert "record longer" in refusal(f"-diff_base={cpu('old', {'f': 5})}", cpu("new", {"f": 11}))
    assert "could hide a growth of the total by up to" in trueprof("-fail_above=5%", "-diff_base=old", "old").out


def test_an_empty_limit_is_an_error():
    assert "is empty" in trueprof("-compare", "-fail_above=", f"-diff_base={cpu('old', STEADY)}", "old", status=2).err


def test_a_script_of_the_shell_ends_as_its_gate_does():
    sides = [f"-diff_base={cpu('old/0', STEADY)}", cpu("new/0", STEADY | {"f": 9000})]
    assert "Gate passed" in trueprof(*sides, stdin="fail_above=500%\ncompare").out
    assert "Gate failed" in trueprof(*sides, stdin="fail_above=5%\ncompare\ntop", status=1).out
    result = trueprof(*sides, "absent", stdin="fail_above=500%\ncompare", status=2)
    assert "Gate" not in result.out and "without all of its runs: absent" in result.err


@pytest.mark.parametrize(
    ("words", "is_slip"),
    [
        ("-diff_base old/1 old/2 new/1 new/2", True),
        ("-diff_base old/1 old/2 old/3 new/1", True),
        ("-diff_base cpu-old-1 cpu-old-2 cpu-new-1", True),
        ("-diff_base v1/a v1/b v2/a", True),
        ("-diff_base v1-1 v1-2 v2-1 v2-2", True),
        ("new/1 -diff_base old/1 old/2", True),
        ("-diff_base=old/1 old/2 new/1", False),
        ("-diff_base old/1 new/1 new/2", False),
        ("-diff_base runs/p08 runs/p09 runs/p10", False),
        ("-diff_base at-10-58 at-10-59 at-11-00", False),
        ("-diff_base old new other/new", False),
    ],
)
def test_a_glob_after_the_base_is_refused(words, is_slip):
    for word in words.replace("=", " ").split():
        if not word.startswith("-"):
            folded(word, STEADY)
    result = trueprof("-fail_above=5%", *words.split(), status=2 if is_slip else 0)
    assert ("-diff_base=FOLDER" in result.err) == is_slip


@pytest.mark.parametrize("idle", ["(root);(idle)", "swapper;do_idle;default_idle;pv_native_safe_halt"])
def test_idle_time_is_no_cost(idle):
    report = compare_counts(STEADY | {idle: 1000}, STEADY | {idle: 90000}, "-fail_above=1%")
    assert not report["changed"] and (report["reference"], report["new"]["idle"]) == (8000 * TICK, 90000 * TICK)
    assert "Idle time is left out: 10s before, 900s after" in trueprof("-compare", "-diff_base=old", "new").out
    compare_counts(STEADY | {idle: 90000}, STEADY | {"f": 1000, idle: 89000}, "-fail_above=5%", status=1)


def test_counts_that_are_multiples_of_a_period_are_that_many_samples():
    before, after = {"a": 400, "b": 311, "c": 90}, {"a": 430, "b": 290, "c": 101}
    plain = compare(folded("old", before), folded("new", after))
    old = folded("old", {stack: count * 1001001 for stack, count in before.items()})
    scaled = compare(old, folded("new", {stack: count * 1001001 for stack, count in after.items()}))
    assert (scaled["base"]["samples"], scaled["new"]["samples"], scaled["changed"]) == (801, 821, False)
    assert margin(scaled["totals"]) == pytest.approx(margin(plain["totals"]) * 1001001)


def test_round_counts_are_not_taken_for_multiples():
    old, new = folded("old", {"a": 1000, "b": 2000}), folded("new", {"a": 1000, "b": 3000})
    assert compare(old, new, "-fail_above=5%", status=1)["base"]["samples"] == 3000


def test_weights_such_as_cycles_are_not_taken_for_samples():
    draws = random.Random(1)

    def recording(name):
        stacks = [f"main;f{min(int(draws.expovariate(0.02)), 300)}" for _ in range(2000)]
        return folded(
            name,
            {
                stack: sum(draws.randrange(700_000, 900_000) for _ in range(stacks.count(stack)))
                for stack in sorted(set(stacks))
            },
        )

    report = compare(recording("old"), recording("new"))
    assert report["samples_estimated"] and 1000 <= report["base"]["samples"] <= 4000 and not report["changed"]


def test_a_few_stacks_of_cycles_are_not_taken_for_samples():
    old = folded("old", {"main;parse": 1_603_412_877, "main;hash": 801_377_209})
    new = folded("new", {"main;parse": 1_511_950_143, "main;hash": 890_022_671})
    report = compare(old, new, "-drift=0")
    assert report["samples_estimated"] and report["base"]["samples"] == 1000 and not report["changed"]
    compare(old, folded("new", {"main;parse": 1_511_950_143, "main;hash": 1_690_022_671}), "-fail_above=5%", status=1)


def legacy(*path):
    return "_ZN" + "".join(f"{len(part)}{part}" for part in path) + "17h0123456789abcdefE"


CLOSURE = "_$u7b$$u7b$closure$u7d$$u7d$"
# Each legacy name with the v0 names that it stands for.
RUST_NAMES = {
    legacy("r", "main", CLOSURE): ["_RNCNvC1r4main0", "_RNCNvC1r4mains_0"],
    legacy("r", "apply"): ["_RINvC1r5applymE"],
    legacy("r", "Cart$LT$T$GT$", "len"): ["_RNvMC1rINtC1r4CartmE3len"],
    legacy("r", "m", "_$LT$impl$u20$r..Sum$u20$for$u20$r..Box$GT$", "sum"): ["_RNvXC1rNtC1r3BoxNtC1r3Sum3sum"],
    legacy("_$LT$r..Cart$LT$T$GT$$u20$as$u20$r..Sum$GT$", "sum"): ["_RNvXC1rINtC1r4CartmENtC1r3Sum3sum"],
    legacy("_$LT$T$u20$as$u20$r..All$GT$", "any"): ["_RNvXC1rmNtC1r3All3any"],
    legacy("r", "Sum", "mean"): ["_RNvYNtC1r3BoxNtC1r3Sum4mean", "_RNvYINtC1r4CartmENtC1r3Sum4mean"],
}


@pytest.mark.parametrize("slower", [None, *range(len(RUST_NAMES))])
def test_the_two_manglings_of_rust_name_the_same_functions(slower):
    folded("legacy", dict.fromkeys(RUST_NAMES, 10_000))
    costs = [30_000 if index == slower else 10_000 for index in range(len(RUST_NAMES))]
    folded(
        "v0",
        {name: cost // len(names) for names, cost in zip(RUST_NAMES.values(), costs, strict=True) for name in names},
    )
    report = compare("legacy", "v0", "-fail_above=5%", status=int(slower is not None))
    assert sorted((each["flat"]["before"], each["flat"]["after"]) for each in report["nodes"]) == [
        (10_000, cost) for cost in sorted(costs)
    ]
    compare("v0", "legacy", "-fail_above=5%")


def test_the_closures_of_one_mangling_stay_apart():
    first, second = RUST_NAMES[legacy("r", "main", CLOSURE)]
    old, new = folded("old", {first: 10_000}), folded("new", {first: 5000, second: 5000})
    assert compare(old, new, "-fail_above=5%", status=1)["gate"]["name"] == "r::main::{closure#1}"


@pytest.mark.parametrize("other", ["zip_read", "zipread", "zi::pread"])
def test_a_rust_function_is_not_paired_with_another_of_the_same_letters(other):
    old, new = folded("old", {"_RNvC3zip4read": 10_000}), folded("new", {"_RNvC3zip4read": 5000, other: 5000})
    report = compare(old, new, "-fail_above=5%", status=1)
    assert report["gate"]["name"] == other and node(report, "zip::read")["flat"]["after"] == 5000


def test_a_change_that_shows_as_zero_percent_is_no_cause():
    report = compare(exact("old", {"a": 10**6, "b": 1, "c": 1}), exact("new", {"a": 10**6, "b": 2, "c": 1001}))
    assert causes(report) == [("c", "grew")] and node(report, "b")["flat"]["verdict"] == "grew"


def recorded(name, samples, waited):
    rows = [Sample(["work"], [samples, samples * MS, 0, samples * MS]), Sample(["wait"], [0, 0, waited, waited])]
    return Profile(rows, RECORDED, period=MS).write(name)


def test_a_wait_is_measured_and_is_no_single_sample():
    old, new = recorded("old", 500, 1000 * MS), recorded("new", 510, 2000 * MS)
    for column, sampling, samples in ("off_cpu", "measured", 0), ("wall", "events", 500):
        report = compare(old, new, f"-sample_index={column}", "-fail_above=5%", status=1)
        assert (causes(report), report["sampling"], report["base"]["samples"]) == (
            [("wait", "grew")],
            sampling,
            samples,
        )
        assert not compare(old, recorded("same", 510, 1003 * MS), f"-sample_index={column}")["changed"]
    assert not compare(old, new, "-sample_index=cpu")["changed"]


def test_waits_for_a_processor_fall_on_code_by_chance():
    def preempted(name, first, second):
        waits = {"first": first * MS, "second": second * MS}
        rows = [Sample([stack], [0, 0, wait, wait], labels=[("state", "runnable")]) for stack, wait in waits.items()]
        return Profile(rows, RECORDED, period=MS).write(name)

    assert not compare(preempted("old", 110, 390), preempted("new", 40, 460), "-sample_index=off_cpu")["changed"]


def test_running_time_that_the_samples_missed_comes_in_lumps():
    def missing(name, time):
        rows = [Sample(["work"], [700, 700 * MS, 0, 700 * MS]), Sample(["[unsampled]"], [0, time, 0, time])]
        return Profile(rows, RECORDED, period=MS).write(name)

    assert not compare(missing("old", 70_961), missing("new", 33_741_203), "-sample_index=cpu")["changed"]


def test_spans_get_an_allowance_and_no_samples():
    def trace(name, parse, emit):
        spans = [("parse", 0, parse), ("emit", parse, emit)]
        events = [{"name": span, "ph": "X", "ts": at, "dur": length, "pid": 1, "tid": 1} for span, at, length in spans]
        Path(name).write_text(json.dumps({"traceEvents": events}))
        return name

    old = trace("old", 100_000, 200_000)
    assert not compare(old, trace("same", 100_400, 199_000))["changed"]
    report = compare(old, trace("new", 200_000, 200_000), "-fail_above=5%", status=1)
    assert (report["gate"]["name"], report["sampling"]) == ("parse", "measured")


def test_one_long_sample_is_no_change():
    def timed(name, length):
        rows = [Sample(["work"], [3000, 300 * MS]), Sample(["paused"], [40, length])]
        return Profile(rows, [("samples", "count"), ("time", "nanoseconds")], period=1).write(name)

    assert not compare(timed("old", 4 * MS), timed("new", 23 * MS))["changed"]


def test_a_range_is_compared_with_the_rest_without_drift():
    nodes = [{"id": 1, "callFrame": {"functionName": "(root)"}, "children": [2, 3]}]
    nodes += [{"id": number, "callFrame": {"functionName": name}} for number, name in [(2, "work"), (3, "(idle)")]]
    samples = [2 if step % 100 < (60 if 20_000 <= step < 30_000 else 50) else 3 for step in range(50_000)]
    profile = {"nodes": nodes, "startTime": 0, "endTime": 5_000_100, "samples": samples, "timeDeltas": [100] * 50_000}
    Path("app.cpuprofile").write_text(json.dumps(profile))
    flags = ["-fail_above=5%", "-time=2-3", "app.cpuprofile"]
    lines = trueprof(*flags, status=1).out.splitlines()
    assert lines[0] == "The range from 2s to 3s is compared with the rest of the recording, which lasts 4s."
    assert lines[1].startswith("Total time per second: 499.99ms in the rest, 600ms in the range: +100.01ms")
    assert "before" not in trueprof("-format=markdown", *flags, status=1).out
    report = json.loads(trueprof("-format=json", *flags, status=1).out)
    assert report["range"] == {"start_nanos": 2 * 10**9, "end_nanos": 3 * 10**9, "base_is_rest": True}
    assert (report["drift"], report["base"]["samples"], report["new"]["samples"]) == (0, 20_000, 6000)


def test_placeholders_match_within_one_build():
    first, second = (Frame("main"), Frame("[xz+0x1a2b0]")), (Frame("main"), Frame("[xz+0x1b000]"))
    report = compare_counts({first: 900, second: 900}, {first: 1800, second: 900}, "-symbolize=none")
    assert causes(report) == [("[xz+0x1a2b0]", "grew")]


def test_markdown_carries_the_warnings_of_loading_as_text():
    cpu("new/0", STEADY), Path("new/@a<b>`c").write_text("")
    markdown = trueprof("-compare", "-format=markdown", f"-diff_base={cpu('old', STEADY)}", "new").out
    assert "> Warning: `` new/@a<b>`c: " in markdown
    assert "> Warning: Fetched 1 source profiles out of 2; 1 failed.\n" in markdown
