"""Fixtures for the tests that run the program. TRUEPROF names the build under test."""

import shutil
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.listings import KERNELS, compile_kernels
from support.run import ROOT, built_once, run_program
from support.skips import pytest_make_collect_report, pytest_runtest_makereport  # noqa: F401

# Under `&` or nohup these are ignored, which every program under test would inherit. A handler is not inherited.
for ignored in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(ignored) == signal.SIG_IGN:
        signal.signal(ignored, lambda *_: None)


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """Runs each test in its own folder and home, with no setting that could reach the network."""
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("TRUEPROF_CACHE_MB", "0")  # its writer would outlive the test
    for name in "PPROF_BINARY_PATH PPROF_TMPDIR PPROF_TOOLS DEBUGINFOD_URLS XDG_CONFIG_HOME XDG_CACHE_HOME".split():
        monkeypatch.delenv(name, raising=False)
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "ssl_cert_file", "ssl_cert_dir"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture(scope="session")
def pprof_path():
    """Google's pprof, built from Debian's source package."""
    main = ROOT / "bench/pprof_main.go"

    def build(folder: Path):
        shutil.copy(main, folder / "main.go")
        env = {"GO111MODULE": "off", "GOPATH": "/usr/share/gocode", "CGO_ENABLED": "0", "PATH": "/usr/bin:/bin"}
        env["GOCACHE"] = str(ROOT / "build/test-cache/go")
        subprocess.run(
            [shutil.which("go", path=env["PATH"]), "build", "-o", "pprof", "main.go"], cwd=folder, env=env, check=True
        )

    return built_once("pprof", build, main) / "pprof"


@pytest.fixture
def pprof(pprof_path):
    """Runs Google's pprof as `trueprof()` runs ours."""
    return lambda *args, **options: run_program(pprof_path, *args, **options)


@pytest.fixture(scope="session")
def chromium_driver():
    from support.chromium import THRIFTY_FLAGS, start_chromium  # Selenium takes a while to import

    with start_chromium(more_flags=THRIFTY_FLAGS) as driver:
        yield driver


@pytest.fixture(scope="session")
def firefox_driver(tmp_path_factory):
    from support.firefox import start_firefox

    with start_firefox(tmp_path_factory.mktemp("firefox")) as driver:
        yield driver


@pytest.fixture
def page(request):
    """A page in Chromium, or in the browser that the parameter names. No test may leave an error in its console."""
    from support.page import Page

    driver = request.getfixturevalue(f"{getattr(request, 'param', 'chromium')}_driver")
    with ExitStack() as servers:
        page = Page(driver, servers)
        yield page
        page.browser.move_to(driver, 0, 0)
        driver.get("about:blank")
    assert page.console_errors() == []


@pytest.fixture
def kernels():
    """The program of `KERNELS`, which tests must not change."""
    return built_once("listing-kernels", compile_kernels, KERNELS) / "kernels"
