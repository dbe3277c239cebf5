"""Drives every threaded path with enough work to use its threads. `./dev test` also runs this under ThreadSanitizer."""

import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import specimens
from support.http import serving
from support.legacy import save
from support.proto import decode, message
from support.random_profile import random_profile
from support.run import built_once, run_program, trueprof
from support.symbolizer import as_requests, code_addresses, steps_program
from support.web import Server


def on_any_threads(*args, **options):
    one, four = (trueprof(f"-threads={count}", *args, **options).stdout for count in (1, 4))
    assert one == four and one
    return one


@pytest.fixture(scope="module")
def large():
    """Several batches for the decoder, and several tasks for a report."""
    small = random_profile(1, samples=400).encode()
    return small + b"".join(message((2, sample)) for sample in decode(small)[2]) * 100


@pytest.fixture(scope="module")
def program():
    """Many units, and enough compressed DWARF to be inflated on threads."""

    def build(folder):
        rng = random.Random(1)
        for unit in range(6):
            names = [f"{rng.getrandbits(4000):x}" for _ in range(40)]
            text = "".join(
                f"int work_{unit}_{n}(int v{name}) {{ return step(v{name}); }}\n" for n, name in enumerate(names)
            )
            step = "static inline __attribute__((always_inline)) int step(int x) { return x * x + 1; }\n"
            (folder / f"{unit}.c").write_text(step + text)
        run_program("cc", "-g", "-gz=zlib", "-shared", "-fPIC", *sorted(folder.glob("*.c")), "-o", folder / "work.so")

    return built_once("many-units", build) / "work.so"


@pytest.mark.parametrize("report", ["-tree -focus=hash -tagignore=red", "-dot -lines", "-proto"])
def test_a_large_profile(large, report):
    on_any_threads(*report.split(), save(large))


def test_sources_of_every_format():
    for name, content in specimens.of_each_format().items():
        on_any_threads("-raw", *[save(content, name)] * 4)


def test_sources_that_share_binaries(program):
    Path("sources").mkdir()
    for n in range(8):
        specimens.profile_of_program([program, steps_program()][n % 2], step=1 + n, path=f"sources/{n}")
    save("not a profile", "sources/4b")
    assert b"work_5_39" in on_any_threads("-top", "-trim=false", "-diff_base=sources/2", "sources")
    on_any_threads("-compare", "-diff_base=sources", "sources")


def test_fetches():
    with serving(lambda path, _: random_profile(2 * int(path[1:])).encode()) as (address, _):
        on_any_threads("-top", *(f"http://{address}/{n}" for n in range(6)))


def test_the_symbolize_command(program):
    requests = as_requests(code_addresses(program))
    assert trueprof("symbolize", f"--obj={program}", stdin=requests).out.count("\n\n") == requests.count("\n") > 4096


def test_the_web_ui(program):
    views = [
        (f"api/{view}", {"f": "work_[12]_1$", **more})
        for view in "flamegraph top peek source disasm explain labels timeline".split()
        for more in ({}, {"g": "lines"})
    ]
    views += [("download", {}), ("flamegraph", {})]
    with Server("-threads=4", specimens.profile_of_program(program, step=3)) as server, ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda view: server.request(view[0], **view[1]), [v for v in views for _ in range(2)]))
    assert [answer.status for answer in answers] == [200] * len(answers)
    assert [answer.body for answer in answers[::2]] == [answer.body for answer in answers[1::2]]
