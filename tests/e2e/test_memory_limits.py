"""The program under the system's limits on memory."""

import os
import subprocess
from pathlib import Path

import pytest
from support.run import TRUEPROF


def heap_size(pid):
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    spans = [line.split()[0].split("-") for line in lines if line.endswith("[heap]")]
    return sum(int(end, 16) - int(start, 16) for start, end in spans)


@pytest.mark.once
@pytest.mark.parametrize("limit", ["-v", "-d"])
def test_no_spare_heap_is_reserved_under_a_tight_limit(limit):
    os.mkfifo("profile")
    command = ["sh", "-c", f'ulimit {limit} 1000000 && exec "$0" -top profile', TRUEPROF]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process, open("profile", "w") as source:
        size = heap_size(process.pid)
        source.write("main;work 1\n")
    assert process.returncode == 0
    assert 0 < size < 8 << 20
