"""In CI, a skipped test fails."""

import sys
from pathlib import Path

import pytest
from support.run import ROOT, run_program

pytestmark = pytest.mark.once


def test_a_skip_fails_only_where_skips_are_forbidden():
    Path("test_call.py").write_text("import pytest\ndef test(): pytest.skip('no perf')")
    Path("test_import.py").write_text("import pytest\npytest.importorskip('absent_module')")
    env = {"PYTHONPATH": ROOT / "tests/e2e", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
    command = sys.executable, "-m", "pytest", "-p", "conftest", "--continue-on-collection-errors"
    assert "2 skipped" in run_program(*command, env=env | {"TRUEPROF_NO_SKIPS": ""}).out
    forbidden = run_program(*command, env=env | {"TRUEPROF_NO_SKIPS": 1}, status=1).out
    assert "1 failed, 1 error" in forbidden and "no perf" in forbidden
