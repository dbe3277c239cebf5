"""What an earlier release saved opens whole, and gives the reports that it gave then."""

import re

import pytest
from support.run import ROOT, trueprof

FOLDERS = sorted(path.parent for path in (ROOT / "tests/e2e/saved").glob("*/reports.txt"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_the_reports_are_the_same(folder):
    reports = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", (folder / "reports.txt").read_text(), re.M)
    assert len(reports) >= 15
    for command, expected in reports:
        assert trueprof(*command.split(), cwd=folder).out == expected, command
