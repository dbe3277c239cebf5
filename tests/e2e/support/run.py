"""Runs the program under test, and caches what tests compile."""

import fcntl
import hashlib
import inspect
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
TRUEPROF = Path(os.environ.get("TRUEPROF", ROOT / "build/trueprof")).resolve()


@dataclass
class Result:
    status: int
    stdout: bytes
    stderr: bytes

    @property
    def out(self):
        return self.stdout.decode(errors="surrogateescape")

    @property
    def err(self):
        return self.stderr.decode(errors="surrogateescape")


def run_program(program, *args, status=0, stdin=b"", env=None, cwd=None, timeout=120):
    """Fails the test unless the exit status is `status`; None accepts any. `env` adds to the environment."""
    done = subprocess.run(
        [str(program), *map(str, args)],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        cwd=cwd,
        capture_output=True,
        timeout=timeout,
    )
    result = Result(done.returncode, done.stdout, done.stderr)
    assert status is None or result.status == status, f"status {result.status}: {result.err[-4000:]}"
    return result


def trueprof(*args, **options):
    return run_program(TRUEPROF, *args, **options)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def built_once(name, build, *inputs):
    """Returns a folder that `build(folder)` has filled, shared by all test processes and runs.

    It is built again when the source of `build` or an input (a text, or the Path of a file) changes.
    """
    parts = [inspect.getsource(build), *inputs]
    key = hashlib.sha256(b"\0".join(p.read_bytes() if isinstance(p, Path) else str(p).encode() for p in parts))
    folder = ROOT / "build/test-cache" / f"{name}-{key.hexdigest()[:12]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            (folder / ".complete").touch()
    return folder
