# SPDX-License-Identifier: Apache-2.0
"""What the benchmarks share: their arguments, running and measuring a command, the web UI and a browser."""

import argparse
import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
INPUTS = ROOT / "build/bench/inputs"  # of workloads.py

Word = str | Path


def absolute(path: str) -> Path:
    return Path(path).resolve()


def new_parser(description: str | None, *, runs: int = 0, only: str = "", work: str = "") -> argparse.ArgumentParser:
    """The arguments of README.md. `runs` is that option's default, and `only` and `work` say what theirs apply to."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trueprof", type=absolute, metavar="TRUEPROF", help="the program to measure")
    if only:
        parser.add_argument("--only", default="", metavar="REGEXP", help=f"chooses {only}")
    if runs:
        parser.add_argument("--runs", type=int, default=runs, metavar="N", help="of each measurement (%(default)s)")
    if work:
        default = ROOT / "build/bench" / work
        parser.add_argument("--work", type=absolute, default=default, metavar="DIR", help="keeps the inputs")
    return parser


def chosen(only: str, names: Iterable[str]) -> list[str]:
    """The names that --only picks. Picking none is an error, lest it pass for success."""
    names = list(names)
    if not (found := [name for name in names if re.search(only, name)]):
        raise SystemExit(f"--only matches none of: {', '.join(names)}")
    return found


def run(*command: Word, cwd: Path | None = None, stdin: bytes = b"") -> bytes:
    """The command's output. A failure ends the benchmark. No debuginfod server is asked, and no cache is used."""
    environment = os.environ | {"LC_ALL": "C", "DEBUGINFOD_URLS": "", "TRUEPROF_CACHE_MB": "0"}
    done = subprocess.run(command, cwd=cwd, env=environment, input=stdin, capture_output=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:].decode(errors='replace')}")
    return done.stdout


class Cost(NamedTuple):
    """Of a command and all its descendants."""

    wall: float  # in seconds
    cpu: float
    mib: float  # the peak memory of the largest process


class Meter:
    """Measures commands with measure.c, which it builds in `folder`."""

    def __init__(self, folder: Path, most_seconds: int = 300, most_mib: int = 8192) -> None:
        self.report = folder / "usage"
        self.prefix = [str(folder / "measure"), str(self.report), str(most_seconds), str(most_mib)]
        run("cc", "-O2", "-o", self.prefix[0], HERE / "measure.c")

    def last(self) -> tuple[str, Cost]:
        """The status (ok, failed or timeout) and cost of the last command that was run after `prefix`."""
        status, wall, cpu, kib = self.report.read_text().split()
        return status, Cost(float(wall), float(cpu), int(kib) / 1024)

    def least(self, *command: Word, runs: int, cwd: Path | None = None) -> Cost:
        """The least of each figure over several runs."""
        costs = []
        for _ in range(runs):
            run(*self.prefix, *command, cwd=cwd)
            status, cost = self.last()
            if status != "ok":
                raise SystemExit(f"{' '.join(map(str, command))}: {status}")
            costs.append(cost)
        return Cost._make(map(min, zip(*costs, strict=True)))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Server(NamedTuple):
    pid: int
    port: int

    def url(self, view: str) -> str:
        return f"http://127.0.0.1:{self.port}/ui/{view}"

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def get(self, address: str) -> bytes:
        with closing(self.connect()) as connection:
            connection.request("GET", address)
            return connection.getresponse().read()

    def result(self, view: str) -> Any:
        return json.loads(self.get(f"/ui/api/{view}"))["result"]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serve(program: Word, profile: Path) -> Iterator[Server]:
    """The web UI of trueprof or pprof, on loopback, from the moment that it listens."""
    port = free_port()
    command = [program, "-no_browser", f"-http=127.0.0.1:{port}", profile]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while not is_listening(port):
                if process.poll() is not None:
                    raise SystemExit(f"{program} ended with status {process.returncode}")
                time.sleep(0.002)
            yield Server(process.pid, port)
        finally:
            process.terminate()


@contextmanager
def browser() -> Iterator[Any]:
    """Headless Chromium, once it has come to rest: its own start is no part of any job."""
    from selenium import webdriver  # here, since most benchmarks do without it

    options: Any = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
        --disable-component-update --disable-sync --no-proxy-server"""
    for flag in flags.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    service = webdriver.chrome.service.Service(shutil.which("chromedriver") or "chromedriver")
    with webdriver.Chrome(service=service, options=options) as driver:
        window = {"width": 1400, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", window)
        driver.get("data:text/html,")
        time.sleep(1)
        yield driver


def mouse(driver: Any, action: str, x: float, y: float, **details: Any) -> None:
    """`action` is Moved, Pressed or Released."""
    driver.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": f"mouse{action}", "x": x, "y": y, **details})


def click(driver: Any, x: float, y: float, modifiers: int = 0) -> None:
    mouse(driver, "Moved", x, y)
    for action in "Pressed", "Released":
        mouse(driver, action, x, y, button="left", clickCount=1, modifiers=modifiers)
