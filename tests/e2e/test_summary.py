"""-summary: what it states, that it fits one screen, and that it leads to a planted cause."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from support.proto import Frame, Location, Mapping, Profile, Sample
from support.run import TRUEPROF, built_once, run_program, trueprof
from support.timed import MS, RUNNABLE, Timed

PLANTED = Path(__file__).parent / "recorded/planted.c"
CPU = {"types": [("samples", "count"), ("cpu", "nanoseconds")], "period": MS}


def summary(*arguments):
    return json.loads(trueprof("-summary", "-format=json", *arguments).out)


def test_a_line_without_a_file_is_named_too():
    samples = [Sample([Frame("shop.Cart.total", "", line)], [count]) for line, count in [(7, 1), (18, 9)]]
    assert "shop.Cart.total at line 18\n" in trueprof("-summary", Profile(samples).write("profile.pb.gz")).out


def pasted(text):
    """The output of each command that the text suggests, as a shell runs it."""
    commands = re.split(r"(?m)^  # .*\n", text.split("\nNext:\n")[1])[1:]
    path = {"PATH": f"{TRUEPROF.parent}:{os.environ['PATH']}"}
    return [run_program("sh", "-c", command, env=path).out for command in commands]


def at(name, binary, file="", line=0):
    return Location((Frame(name, file, line),), mapping=Mapping(binary, has_functions=True))


def cpu_samples(*rows):
    return [Sample(stack, [count, count * MS]) for stack, count in rows]


def test_a_cpu_profile():
    Path("app.c").write_text("int main() {\n  parse();\n}\nvoid parse() {\n  memcpy(a, b, n);\n  n++;\n}\n")
    main = at("main", "/bin/app", "app.c", 2)
    samples = cpu_samples(
        ([at("memcpy", "/lib/libc.so.6"), at("parse", "/bin/app", "app.c", 5), main], 500),
        ([at("parse", "/bin/app", "app.c", 6), main], 300),
        ([at("do_fault", "[kernel.kallsyms]"), main], 200),
    )
    path = Profile(samples, **CPU, mappings=[main.mapping], duration_nanos=2000 * MS).write().name
    assert trueprof("-summary", path).out.splitlines() == [
        "app: 1s of cpu over 2s, from 1000 samples",
        "Split: 800ms in user code, 200ms in the kernel",
        "By binary: libc.so.6 50%, app 30%, kernel 20%",
        "",
        "Costliest functions, with their library calls:",
        "     800ms  80.0%  parse at app.c:5, in memcpy",
        "                     memcpy(a, b, n);",
        "     200ms  20.0%  main at app.c:2, in the kernel",
        "                     parse();",
        "",
        "Hot paths:",
        "     800ms  80.0%  main > parse",
        "",
        "Next:",
        "  # The cost of each line",
        "  trueprof '-list=^parse$' -context=3 profile.pb.gz",
        "  # The call tree",
        "  trueprof -paths profile.pb.gz",
    ]
    assert "- 800ms, 80.0%: `parse` at `app.c:5`, in `memcpy`\n" in trueprof("-summary", "-format=markdown", path).out
    filtered = summary("-ignore=memcpy", path)
    assert [(f["name"], f["value"] // MS, f["place"]["line"]) for f in filtered["functions"]] == [
        ("parse", 300, 6),
        ("main", 200, 2),
    ]
    assert filtered["next"][0]["command"] == "trueprof '-list=^parse$' -context=3 -ignore=memcpy profile.pb.gz"
    assert "\n    list ^parse$\n" in trueprof(path, stdin="summary\n").out


def test_source_from_outside_the_working_tree_stays_out(tmp_path):
    (tmp_path / "secret.c").write_text("void f() { password(); }\n")
    (tmp_path / "work").mkdir()
    path = Profile([Sample([Frame("f", str(tmp_path / "secret.c"), 1)], [1])]).write(tmp_path / "work/p")
    assert "password" not in trueprof("-summary", path, cwd=tmp_path / "work").out
    assert "password" in trueprof("-summary", f"-source_path={tmp_path}", path, cwd=tmp_path / "work").out


def test_doubts_come_with_remedies():
    unnamed = Location(address=0x1100, mapping=Mapping("/missing/app", 0x1000, 0x2000))
    path = Profile(cpu_samples(([unnamed], 10), (["f", "[truncated]"], 10), (["[unsampled]"], 5)), **CPU).write()
    found = summary(path.name)
    assert [d["kind"] for d in found["doubts"]] == ["broken_stacks", "unnamed_code", "unsampled", "few_samples"]
    assert all(doubt["remedy"] for doubt in found["doubts"])
    assert found["doubts"][1]["text"].startswith("40% of the cost is in code without names, as in /missing/app")
    assert found["next"][0]["command"] == "trueprof -explain profile.pb.gz"


def test_a_lock_comes_before_threads_that_never_woke():
    recording = Timed(1000).run(0, 100, "main > serve").wait(100, 150, "main > serve", RUNNABLE)
    recording.wait(150, 1000, "main > update > .lock")
    for tid in (2, 3, 4):
        recording.wait(0, 1000, "janitor > .cond_wait", tid=tid)
    found = summary(recording.write())
    assert [found[key] // MS for key in ("user", "runnable", "blocked", "parked")] == [100, 50, 3850, 3000]
    assert [(wait["name"], wait["callee"]) for wait in found["waits"]] == [("update", "lock")]
    assert summary("-time=0.5-", "-focus=update", "timed.pb")["blocked"] == 500 * MS


def test_a_row_names_a_thread_only_if_the_cost_is_its_own():
    recording = Timed(1000).run(0, 300, "main > work").run(0, 200, "serve > work", tid=2, name="helper")
    recording.run(300, 305, "main > flush").run(200, 395, "serve > flush", tid=2, name="helper")
    recording.wait(305, 1000, "main > take").wait(395, 1000, "serve > take", tid=2, name="helper")
    found = summary(recording.write())
    rows = [(row["name"], row.get("thread")) for row in found["functions"] + found["waits"]]
    assert rows == [("work", None), ("flush", "helper"), ("take", None)]
    assert re.findall(r"(\w+) at \S+, thread (\w+)", trueprof("-summary", "timed.pb").out) == [("flush", "helper")]


def test_a_base_shows_what_changed():
    old, new = (Profile(cpu_samples((["f", "main"], n), (["g", "main"], 1000)), **CPU) for n in (1000, 3000))
    for flag in ("-diff_base", "-base"):
        text = trueprof("-summary", f"{flag}={old.write('old')}", new.write("new")).out
        assert "The total went from 2s to 4s (+100.0%), beyond noise\n  Grew from 1s to 3s: f\n" in text
        assert "3s  75.0%  f\n" in text and all(pasted(text))
    trueprof("-proto", "-diff_base=old", "-output=saved", "new")
    assert "(+100.0%); noise is not known\n  Grew from 1s to 3s: f\n" in trueprof("-summary", "saved").out


def test_a_series_of_heap_dumps_leads_to_the_leak():
    mappings = [Mapping("/bin/app", 0x1000, 0x2000), Mapping("[vdso]", 0x7FFC12345000, 0x7FFC12346000)]
    for n in range(1, 9):
        samples = [Sample(["malloc", "leak"], [n << 10]), Sample(["malloc", "cache"], [min(n, 3) << 20])]
        Profile(samples, [("inuse_space", "bytes")], mappings, time_nanos=n * 10**9).write(f"heap.{n}.pb.gz")
    text = trueprof("-summary", *sorted(Path().glob("heap.*"))).out
    assert "  Grows steadily, by +1kB/s: leak\n  Levelled off at 3MB: cache\n" in text
    assert "  trueprof -trend heap.*.pb.gz\n" in text and re.search(r"(?m)^grows .* leak$", pasted(text)[0])


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_the_fullest_summary_fits_and_its_commands_still_run(form):
    recording = Timed(12000)
    for n in range(12):
        name = f"`ns<{n}, é'$(touch made)>::\x1b[1m|" + "long_name_" * 30
        stack = " > ".join(["main", *(f"caller{n}_{depth}" for depth in range(30)), name])
        recording.run(1000 * n, 1000 * n + 1000, stack, "[unsampled]", every=150, tid=n + 1, name=chr(97 + n) * 40)
        recording.wait(1000 * n, 1000 * n + 3000, f"wait{n % 5} > {name}", tid=n + 20, name="é" * 50)
    path = recording.write("a folder's " + "long name " * 12)
    text = trueprof("-summary", f"-format={form}", "-ignore=" + "x" * 150, path).out
    assert len(text.splitlines()) <= 60 and max(map(len, text.splitlines())) <= 100 and "\x1b" not in text
    if form == "text":
        assert all(pasted(text)) and not Path("made").exists()
    else:
        assert all(line.count("`") % 2 == 0 for line in text.split("```")[0].splitlines())


def test_an_input_that_may_hold_a_secret_is_not_repeated():
    result = trueprof("-summary", "-", stdin="main;f 3\n")
    assert "trueprof -paths PROFILE\n" in result.out


@pytest.mark.once
@pytest.mark.parametrize(
    ("cause", "function", "sign"),
    [
        ("loop", "hot_loop", "hot_loop"),
        ("lock", "update_ledger", "pthread_mutex_lock(&ledger)"),
        ("sleep", "back_off", "usleep(20000)"),
        ("spike", "rebuild_index", "rebuild_index"),
        ("stall", "flush_log", "flush_log"),
        ("child", "child_work", "child_work"),
    ],
)
def test_a_recording_leads_to_its_planted_cause(cause, function, sign):
    def build(folder):
        flags = ["-O2", "-g", "-pthread", "-fno-optimize-sibling-calls", "-fno-ipa-sra", "-fno-ipa-cp"]
        subprocess.run(["gcc", *flags, PLANTED, "-o", folder / "planted"], check=True)

    recorded = trueprof("record", "-output=out.pb.gz", built_once("planted", build, PLANTED) / "planted", cause, 1)
    text = trueprof("-summary", f"-source_path={PLANTED.parent}", "out.pb.gz").out
    assert function in recorded.err and function in text
    assert sign in "".join(pasted(text))


@pytest.mark.parametrize("idle", ["(idle)", "cpu_startup_entry;default_idle"])
def test_idle_time_is_no_work(idle):
    Path("some").write_text(f"{idle} 700\nmain;parse 300\n")
    Path("all").write_text(f"{idle} 700\n")
    report = json.loads(trueprof("-summary", "-format=json", "some").out)
    assert (report["shown"], report["idle"], report["user"]) == (1000, 700, 300)
    assert [(each["name"], each["value"]) for each in report["functions"]] == [("parse", 300)]
    for name in "some", "all":
        text = trueprof("-summary", name).out
        assert "700 samples idle" in text and idle.split(";")[-1] not in text
