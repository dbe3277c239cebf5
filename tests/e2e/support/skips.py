"""Hooks of pytest that turn a skip into a failure under TRUEPROF_NO_SKIPS, so that no check in CI passes unseen."""

import os
import platform

import pytest


def fail_if_skipped(report):
    if report.skipped and os.environ.get("TRUEPROF_NO_SKIPS"):
        reason = vars(report).pop("wasxfail", None) or report.longrepr
        report.outcome, report.longrepr = "failed", f"TRUEPROF_NO_SKIPS forbids this skip: {reason}"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    # The mark `skipif` is kept for tests that need x86-64.
    if platform.machine() == "x86_64" or not item.get_closest_marker("skipif"):
        fail_if_skipped(report)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    fail_if_skipped((yield).get_result())
