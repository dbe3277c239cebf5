"""What holds for every JSON format: how it may be saved, and that no part of it is taken for the whole."""

import gzip
import json

import pytest
from support.json_profiles import SPECIMENS
from support.legacy import load, refusal

pytestmark = pytest.mark.parametrize("name", SPECIMENS)


def test_any_layout_and_order_of_members_reads_alike(name):
    text = SPECIMENS[name]
    pretty = json.dumps(json.loads(text), indent="\t", sort_keys=True, ensure_ascii=False)
    expected = load(text).stacks(0)
    assert expected
    for content in pretty, "\ufeff" + pretty.replace("\n", "\r\n"), gzip.compress(f"Profiling...\n{text}\n".encode()):
        assert load(content).stacks(0) == expected


def test_a_cut_document_is_refused(name):
    text = SPECIMENS[name]
    for size in [*range(len(text) // 2, len(text), len(text) // 16), len(text) - 1]:
        assert "cut short" in refusal(text[:size]), size


def test_joined_documents_are_refused(name):
    assert "joined" in refusal(SPECIMENS[name] + "\n" + SPECIMENS[name])
