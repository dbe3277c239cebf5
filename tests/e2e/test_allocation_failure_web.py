"""Each allocation of the web server fails in turn, from its start through a visit to its end."""

import contextlib
import http.client
import os
import re
import select
import signal
from dataclasses import replace
from pathlib import Path

import pytest
from support import specimens
from support.allocations import assert_no_fault, runs_of, small_program_profile, with_llvm
from support.legacy import save
from support.run import TRUEPROF
from support.timed_profile import pool

pytestmark = pytest.mark.once  # a sanitizer brings its own allocator

RUN_HAS_ENDED = ProcessLookupError, FileNotFoundError, PermissionError


def announced_port(pid, process):
    """None if the run ends before it serves."""
    while not select.select([process], [], [], 0.001)[0]:
        if found := re.search(rb"Serving web UI on .*:(\d+)\n", Path(f"/proc/{pid}/fd/2").read_bytes()):
            return int(found[1])
    return None


def ask(port, request):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        try:
            connection.request(*request.split())
            response = connection.getresponse()
            return response.status, response.read()
        except (OSError, http.client.HTTPException) as error:
            return None, repr(error).encode()


def visit(pid, requests):
    """The answers up to the first failure, and then the answer to that request again. Stops the server."""
    answers = []
    with contextlib.suppress(*RUN_HAS_ENDED), open(os.pidfd_open(pid)) as process:
        port = announced_port(pid, process)
        for request in requests if port else []:
            answers.append(ask(port, request))
            if answers[-1][0] != 200:
                answers.append(ask(port, request))
                break
        signal.pidfd_send_signal(process.fileno(), signal.SIGTERM)
    return answers


def fault_of(run, clean):
    """A request may fail with status 500, and must then succeed. Only libevent's failures end a running server."""
    if any(name.endswith("allocate_or_end") for name in run.functions()):
        return None if run.status == 2 and "ran out of memory" in run.err else f"status {run.status}"
    if len(run.out) < 2 or run.out[-2][0] == 200:
        return run.fault(clean)
    *before, (status, body), again = run.out
    if status != 500 or not re.search(rb"out of memory|Cannot allocate memory|Internal Server Error", body):
        return f"the answer {status} {body[:200]}"
    return replace(run, out=[*before, again]).fault(replace(clean, out=clean.out[: len(before) + 1]))


def server_survives(requests, *args, **options):
    arguments = ["-threads=1", "-http=127.0.0.1:", *args]
    clean, *runs = runs_of(TRUEPROF, *arguments, client=lambda pid: visit(pid, requests), **options)
    assert clean.status == 0 and [status for status, _ in clean.out] == [200] * len(requests), (clean.err, clean.out)
    assert any(b"out of memory" in body for run in runs for _, body in run.out)
    assert_no_fault([(fault_of(run, clean), run) for run in runs])


def test_views_of_a_comparison():
    old, new = (specimens.labelled_profile(n).write(f"{n}.pb.gz") for n in (1, 9))
    views = "flamegraph?f=hash&q=main api/flamegraph?p=work&inv=t api/top?src=0&base=1 api/peek?f=work api/labels"
    views += " api/search?q={function=hash}&labels=a!=b api/timeline api/check?f=hsah api/explain download api/graph"
    server_survives([f"GET /ui/{view}" for view in views.split()], f"-diff_base={old}", new)


def test_timelines():
    views = ["tracks?q=work&z=0.1-0.9&tid=11,12", "api/threads?t=0.01-0.2"]
    server_survives([f"GET /ui/{view}" for view in views], pool())
    server_survives(
        ["GET /ui/api/tracks?src=1"], *(specimens.labelled_profile(n).write(f"{n}.pb.gz") for n in (1, 2, 3))
    )


def test_configurations():
    requests = [
        "POST /ui/saveconfig?config=mine&f=hash&i={function=a}",
        "GET /ui/api/configs",
        "DELETE /ui/deleteconfig?config=mine",
    ]
    requests += ["POST /ui/reload", "GET /ui/api/top"]
    server_survives(requests, save("main 1\n"))


def test_listings():
    server_survives(["GET /ui/api/disasm?f=work", "GET /ui/api/source?f=work"], small_program_profile(), **with_llvm())
