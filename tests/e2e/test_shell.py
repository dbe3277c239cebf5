"""The shell, fed by a script and on a terminal."""

import re
import subprocess
from pathlib import Path

import pytest
from support.proto import Frame, Profile, Sample, parse
from support.run import trueprof
from support.terminal import Terminal

SPACED = "Map<int, Vec<int> >::find(char const*)"


@pytest.fixture
def profile():
    names = [
        "parse_header",
        "parse_body",
        "operator new",
        "operator()",
        "main.(*T).größe",
        SPACED,
        "-[View draw]",
        "evil\x1b[2J",
    ]
    samples = [
        Sample(
            [Frame(name, "a.c", 3, system_name=""), "main"], [i, 1000 * i], [("tenant", "acme" if i % 2 else "globex")]
        )
        for i, name in enumerate(names + [f"filler{n}" for n in range(9)], 1)
    ]
    return Profile(samples, [("samples", "count"), ("cpu", "nanoseconds")]).write()


def leaves(report):
    """The functions with a cost of their own."""
    rows = [line.split(None, 5) for line in report.partition("cum%\n")[2].splitlines()]
    return [row[5] for row in rows if len(row) == 6 and row[0] != "0"]


def answers(profile, *lines):
    return trueprof(profile, stdin="\n".join(lines)).out.split("(pprof) ")[1:]


@pytest.mark.parametrize(
    "script",
    [
        "top;top3 -cum;top 2 parse;text -filler -operator -evil -View",
        "focus=parse //: a comment;tree;:;hide=main;top 4;quit;top",
        "samples;top1;mean_cpu;top1;total_cpu;unit=ms;top1;sample_index=0;top1",
        "cum=true;lines=1;top 2;sort=flat;granularity=files;top;mean;top;mean=no;top",
        "peek parse_body;peek;peek nothing;bogus;nodecount=x;focus;top >;top2",
    ],
)
def test_a_script_gives_what_pprof_gives(pprof, profile, script):
    lines = f"ignore=evil;{script};".replace(";", "\n")  # pprof prints that name's control character
    ours, theirs = (tool("-symbolize=none", profile, stdin=lines).out for tool in (trueprof, pprof))
    if "mean" in script:  # pprof adds up means in the first line and in sum%
        ours, theirs = (re.sub(r"(?m)accounting for.*|^( *\S+ +\S+%) +\S+%", r"\1", text) for text in (ours, theirs))
    assert "flat%" in ours and ours == theirs


def test_a_script_may_have_a_byte_order_mark_and_crlf(profile):
    assert trueprof(profile, stdin="\ufefftop\r\n\r\n").out == trueprof(profile, stdin="top\n\n").out
    assert answers(profile, "cum\rtop1\r")[0] == answers(profile, "top1 -cum")[0]


def test_a_bare_choice_selects_it(profile):
    assert answers(profile, "cum", "top1")[1].endswith("main\n")


@pytest.mark.parametrize("name", ["operator new", "main.(*T).größe", SPACED, "-[View draw]"])
def test_a_printed_name_can_be_pasted(profile, name):
    alone, among, ignored, peek = answers(
        profile, f"top {name}", f"top parse_body {name} 5", f"top 99 -{name}", f"peek {name}"
    )[:4]
    assert leaves(ignored) and name not in leaves(ignored)
    assert name in leaves(alone) and name in leaves(among) and "parse_body" in leaves(among)
    assert f"| {name}\n" in peek


def test_a_name_with_backslashes_can_be_pasted_among_others():
    name = r"App\Entity\User::load"
    profile = Profile([Sample([leaf, "main"], [1]) for leaf in (name, "save", "other")]).write()
    assert answers(profile, f"folded {name} save")[0].splitlines() == [f"main;{name} 1", "main;save 1"]


@pytest.mark.parametrize("line", ["peek parse_body{}", "top operator new{} 3", "top -parse_body{}"])
def test_a_name_may_be_pasted_with_its_inline_mark(profile, line):
    plain, *marked = answers(profile, *map(line.format, ["", " (inline)", " (partial-inline)"]))[:3]
    assert "flat%" in plain and marked == [plain, plain]


def test_files_go_to_the_next_free_name_or_where_they_are_sent(profile):
    answers(profile, "proto", "proto parse_body", "top >a.txt", "tree > b.txt")
    assert len(parse(Path("profile001.pb.gz").read_bytes()).samples) == 17
    assert parse(Path("profile002.pb.gz").read_bytes()).stacks() == {"main;parse_body": 2000}
    assert "flat%" in Path("a.txt").read_text() and "calls%" in Path("b.txt").read_text()


def test_options_are_listed_in_a_form_that_can_be_pasted_back(profile):
    listed = trueprof(profile, stdin="nodefraction=0.25\nunit=ms\no\n").err
    line = next(line for line in listed.splitlines() if "sample_index" in line)
    assert line.split() == ["sample_index", "=", "cpu", "//:", "[samples", "|", "cpu]"]
    assert "= 0.25" in listed and "Type: cpu" in trueprof(profile, stdin=f"samples\n{line}\ncompact_labels=0\ntop").out


def test_mistakes_get_a_hint(profile):
    said = trueprof(profile, stdin="tpo\nfocus parse\nbase=old\nhelp prune_from\nhelp").err
    for hint in (
        "did you mean top?",
        "did you mean: focus=parse",
        "start trueprof again with -base",
        "prune_from=REGEXP",
        "Filters:",
    ):
        assert hint in said


@pytest.mark.parametrize(
    "keys, shown",
    [
        ("tra\t\n", "-----------+---"),
        ("top parse_h\t\n", "focus=parse_header"),
        ("top -parse_b\t\n", "ignore=parse_body"),
        ("top röß\t\n", "focus=main.(*T).größe"),
        ("top operator n\t\n", "focus=operator new"),
        ("top parse_\t\x15\n", "parse_body    parse_header"),
        ("tagfo\tte\tgl\t\ntop\n", "tagfocus=tenant=globex"),
        ("op 1\x01t\n", "Showing top 1 nodes"),
    ],
)
def test_a_terminal_has_completion_and_editing(profile, keys, shown):
    with Terminal(profile) as terminal:
        output = terminal.prompt()
        for line in keys.splitlines(keepends=True):
            terminal.type(line)
            output += terminal.prompt()
        assert shown in output


def test_a_terminal_has_history_and_never_gets_control_characters(profile):
    with Terminal(profile) as terminal:
        terminal.prompt()
        for keys in ("top evil\n", "\x1b[A\n"):
            terminal.type(keys)
            shown = terminal.prompt()
            assert "evil\\x1b[2J" in shown and "\x1b[2J" not in shown
        terminal.type("\x04")
        assert terminal.process.wait(30) == 0


def test_ctrl_c_stops_only_the_running_command():
    path = Profile([Sample([f"function{i % 50}"] * 40, [1]) for i in range(5000)]).write()
    with Terminal(path) as terminal:
        terminal.prompt()
        terminal.type("half a line")
        terminal.expect("half a line")
        terminal.wait_until_reading()
        terminal.type("\x03")
        terminal.prompt()
        terminal.type("traces\n")
        terminal.expect("function1")  # the rest cannot be written until it is read
        terminal.type("\x03")
        assert "interrupted" in terminal.prompt()
        terminal.type("top1\n")
        assert "of 5000 total" in terminal.prompt()


def test_the_shell_reads_the_terminal_after_a_profile_from_a_pipe(profile):
    with subprocess.Popen(["cat", profile], stdout=subprocess.PIPE) as cat, Terminal("-", stdin=cat.stdout) as terminal:
        terminal.prompt()
        terminal.type("top1\n")
        assert "filler8" in terminal.prompt()


def test_a_binary_report_is_not_sent_to_a_terminal(profile):
    with Terminal("-proto", profile) as terminal:
        terminal.expect("Generating report in profile001.pb.gz")
    assert len(parse(Path("profile001.pb.gz").read_bytes()).samples) == 17
