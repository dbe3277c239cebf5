"""The cache of inflated debug sections: it is used, stays private and bounded, and never changes a name."""

import fcntl
import os
import shutil
import stat
import subprocess
import time
from pathlib import Path

import pytest
from support.listings import symbols
from support.objects import function_range
from support.run import TRUEPROF, built_once, run_program, wait_until
from support.symbolizer import as_requests, symbolize

MB = 1 << 20
FUNCTIONS = ("first_name", "other_name", "third_name")


def compile_programs(folder: Path):
    """Programs that differ only in the name of a function, which only a .debug_str of 4.5 MB holds."""
    padding = """__asm__(".pushsection .debug_str,\\"MS\\",@progbits,1; .fill 4500000,1,120; .byte 0; .popsection");"""
    for name in FUNCTIONS:
        (folder / "p.c").write_text(f"{padding}\nint {name}(void) {{ return 1; }}\nint main(void) {{ return 0; }}\n")
        run_program("gcc", "-g", "p.c", "-o", f"{name}.plain", cwd=folder)
        for method in "zlib", "zstd":
            compress = ["objcopy", f"--compress-debug-sections={method}", f"--strip-symbol={name}"]
            run_program(*compress, f"{name}.plain", f"{name}.{method}", cwd=folder)
    time.sleep(0.02)  # a file that changed in the clock tick of a run's start is not cached


@pytest.fixture
def programs():
    return built_once("section-cache", compile_programs)


@pytest.fixture
def cache(monkeypatch):
    monkeypatch.delenv("TRUEPROF_CACHE_MB")
    return Path.home() / ".cache/trueprof/sections"


def entries(cache):
    return sorted(cache.glob("[!.]*"))


def start(binary, prefix=(), **options):
    command = [*prefix, TRUEPROF, "symbolize", f"--obj={binary}"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, **pipes, text=True, process_group=0, **options)


def group_runs(group):
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, its_group = path.read_text().rpartition(")")[2].split()[:3]
        except (OSError, ValueError):
            continue
        if int(its_group) == group and state != "Z":
            return True
    return False


def finish(process):
    """Waits for the process, and for the writer that it may leave in its group."""
    assert process.communicate()[1] == "" and process.returncode == 0
    wait_until(lambda: not group_runs(process.pid))


@pytest.fixture
def ask(programs):
    """Gives the name that a running process has for the function."""
    address = function_range(programs / "first_name.plain", "first_name").start

    def ask(process):
        print(hex(address), file=process.stdin, flush=True)
        return process.stdout.readline().strip()

    return ask


@pytest.fixture
def run(programs, cache, ask):
    """Runs on a program, checks the name, and tells whether that came from the cache."""

    def run(name="first_name", method="zlib", binary=None, **options):
        process = start(binary or programs / f"{name}.{method}", **options)
        assert ask(process) == name
        mapped = Path(f"/proc/{process.pid}/maps").read_text()
        finish(process)
        return "/trueprof/sections/" in mapped

    return run


@pytest.fixture
def fill(run):
    """Runs often enough to have a program cached."""

    def fill(*args, **options):
        assert not run(*args, **options) and not run(*args, **options)

    return fill


@pytest.mark.parametrize("method", ["zlib", "zstd"])
def test_the_second_run_writes_what_later_ones_map_under_any_path(run, cache, programs, method):
    assert not run(method=method) and not entries(cache)
    assert not run(method=method)
    assert run(binary=shutil.copy(programs / f"first_name.{method}", "copy"))
    assert [stat.S_IMODE(path.stat().st_mode) for path in (cache.parent, cache, *entries(cache))] == [
        0o700,
        0o700,
        0o600,
    ]


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: entry.replace(b"first_name", b"wrong_name"),
        lambda entry: entry[: len(entry) // 2],
        lambda entry: bytes(len(entry)),
        lambda entry: b"",
    ],
    ids=["altered", "cut", "zeroed", "empty"],
)
def test_a_damaged_entry_changes_no_name_and_is_replaced(run, fill, cache, damage):
    fill()
    (entry,) = entries(cache)
    entry.write_bytes(damage(entry.read_bytes()))
    assert not run()
    assert run()


def test_a_sound_entry_of_another_build_is_not_believed(run, fill, cache):
    fill("first_name")
    (first,) = entries(cache)
    fill("other_name")
    (other,) = set(entries(cache)) - {first}
    first.replace(other)
    assert not run("other_name")


NESTED_FUNCTIONS = """
static inline int twice(int x) { return 2 * x + 1; }
namespace space { __attribute__((noinline)) int outer(int x) {
    struct local { __attribute__((noinline)) static int nested(int y) { return twice(y) * y; } };
    auto closure = [x](int y) __attribute__((noinline)) { return twice(x) - y; };
    return local::nested(x) + closure(x + 3);
} }
int main(int count, char **) { return space::outer(count); }
"""


def compile_indexed_program():
    """Writes `plain` and `packed`, whose .debug_info is large enough to cache. Gives requests for their code."""
    Path("p.cc").write_text(NESTED_FUNCTIONS)
    Path("filler.s").write_text(
        ".section .debug_info\n.long 2f - 1f\n1: .short 4\n.long 0\n.byte 8\n.zero 4500000\n2:\n"
        ".section .note.GNU-stack\n"
    )
    run_program("gcc", "-c", "filler.s")
    run_program("g++", "-O2", "-g", "filler.o", "p.cc", "-o", "plain")
    run_program("objcopy", "--compress-debug-sections=zlib", "plain", "packed")
    time.sleep(0.02)
    return as_requests(at for name, span in symbols("plain").items() if "outer" in name for at in span)


def answer_all(binary, requests):
    process = start(binary)
    answers = process.communicate(requests)[0]
    wait_until(lambda: not group_runs(process.pid))
    return answers


def test_the_index_of_functions_serves_addresses_that_no_earlier_run_asked_for(cache):
    requests = compile_indexed_program()
    for _ in range(2):
        answer_all("packed", as_requests([symbols("plain")["main"].start]))
    (entry,) = entries(cache)
    written = entry.stat()
    run_program("objcopy", "--dump-section=.debug_info=info", "plain", "/dev/null")
    assert written.st_size > Path("info").stat().st_size + 16, "there is more than the section and the seal"
    expected = symbolize("--obj=plain", stdin=requests).out
    assert answer_all("packed", requests) == expected and expected.count("twice") >= 2
    assert entry.stat().st_ino == written.st_ino and entry.stat().st_mtime_ns > written.st_mtime_ns


def test_an_index_is_not_believed_beside_other_abbreviations(cache):
    requests = compile_indexed_program()
    run_program("objcopy", "--dump-section=.debug_abbrev=shapes", "plain", "/dev/null")
    subprogram, label = b"\x2e\x01", b"\x0a\x01"  # each tag with children
    Path("shapes").write_bytes(Path("shapes").read_bytes().replace(subprogram, label))
    run_program("objcopy", "--update-section=.debug_abbrev=shapes", "plain", "without")
    run_program("objcopy", "--compress-debug-sections=zlib", "without")
    time.sleep(0.02)
    assert "twice" not in answer_all("without", requests) + answer_all("without", requests) and entries(cache)
    assert answer_all("packed", requests) == symbolize("--obj=plain", stdin=requests).out


def test_a_binary_that_is_overwritten_during_a_run_is_not_cached(run, programs, cache, ask):
    run("first_name"), run("other_name")
    shutil.copy(programs / "first_name.zlib", "program")
    time.sleep(0.02)
    process = start("program")
    assert ask(process) == "first_name"
    with open("program", "r+b") as file:
        file.write((programs / "other_name.zlib").read_bytes())
    finish(process)
    assert not entries(cache)


def test_the_entry_that_was_used_longest_ago_makes_room(run, fill, cache, monkeypatch):
    monkeypatch.setenv("TRUEPROF_CACHE_MB", "10")
    fill("first_name")
    fill("other_name")
    for entry in entries(cache):
        os.utime(entry, (1, 1))
    assert run("first_name")
    fill("third_name")
    assert sum(path.stat().st_size for path in cache.iterdir()) <= 10 * MB
    assert [run(name) for name in ("third_name", "first_name", "other_name")] == [True, True, False]


def test_a_section_past_the_bound_is_not_kept(fill, cache, monkeypatch):
    monkeypatch.setenv("TRUEPROF_CACHE_MB", "1")
    fill()
    assert not entries(cache)


@pytest.mark.parametrize("value", ["0", "off"])
def test_one_variable_stops_both_writing_and_reading(run, fill, cache, value):
    off = os.environ | {"TRUEPROF_CACHE_MB": value}
    fill(env=off)
    assert not list(Path.home().iterdir())
    fill()
    assert not run(env=off)


def test_xdg_cache_home_moves_it_unless_that_is_relative(fill, cache, tmp_path):
    fill(env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "a/b")})
    assert entries(tmp_path / "a/b/trueprof/sections") and not cache.exists()
    fill(env=os.environ | {"XDG_CACHE_HOME": "relative"})
    assert entries(cache) and not Path("relative").exists()


def test_a_folder_that_others_can_enter_is_neither_read_nor_written(run, fill, cache):
    fill("first_name")
    cache.chmod(0o755)
    assert not run("first_name")
    fill("other_name")
    assert len(entries(cache)) == 1


def test_a_failed_write_and_a_killed_writer_leave_nothing(run, fill, cache):
    fill(prefix=["prlimit", f"--fsize={MB}"])
    assert {path.name for path in cache.iterdir()} == {".lock", ".seen"}
    (cache / ".partial").write_bytes(bytes(MB))
    assert not run() and run()
    assert not (cache / ".partial").exists()


def test_runs_at_once_wait_for_no_writer_and_leave_one_entry_for_each_section(run, programs, cache, ask):
    assert not any(map(run, FUNCTIONS))
    names = FUNCTIONS * 2
    with open(cache / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        processes = [start(programs / f"{name}.zlib") for name in names]
        assert tuple(map(ask, processes)) == names
        assert all(process.communicate(timeout=30)[1] == "" for process in processes)
        assert not entries(cache)
    wait_until(lambda: not any(group_runs(process.pid) for process in processes))
    assert len(entries(cache)) == len(FUNCTIONS) and all(map(run, FUNCTIONS))
