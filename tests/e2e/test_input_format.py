"""-input_format, which overrules what an input's content suggests."""

import gzip
import json
import re
from pathlib import Path

from support import json_profiles
from support.legacy import FOLDED, V8_DOCUMENT, load, refusal, save
from support.run import trueprof


def format_names():
    error = trueprof("-top", "-input_format=nonesuch", "missing", status=2).err
    return re.search(r'unknown input format "nonesuch"; the formats are (.*)', error)[1].split(", ")


def test_the_named_format_reads_what_another_would_take():
    content = json.dumps(V8_DOCUMENT | {"traceEvents": [json_profiles.event("X", "span", 0, 5)]})
    assert "span" not in load(content).stacks()
    assert load(gzip.compress(content.encode()), "-input_format=chrome_trace").stacks() == {"span": 5000}


def test_it_holds_for_the_base_too():
    flags = ["-top", "-input_format=folded", "-strict", "-diff_base"]
    trueprof(*flags, save(FOLDED, "base"), save(FOLDED))
    assert "base: " in trueprof(*flags, save(json_profiles.SPECIMENS["gecko"], "base"), save(FOLDED), status=2).err


def test_each_format_refuses_a_foreign_file():
    for name in format_names():
        for content in b"\xff\x07\x01 no profile", '{"answer": []}', "prose\n":
            refusal(content, f"-input_format={name}")


def test_the_manual_lists_each_name():
    manual = (Path(__file__).parents[2] / "docs/formats.md").read_text()
    section = manual.partition("## Naming the format")[2].partition("\n## ")[0]
    assert [name for name in format_names() if f"`{name}`" not in section] == []
