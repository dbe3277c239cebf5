"""Saved configurations, in the settings file that pprof shares."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.web import Server
from support.web_profiles import shop

# What pprof stores for a configuration that changes nothing.
DEFAULTS = {"unit": "minimum", "sort": "flat", "nodecount": -1, "nodefraction": 0.005, "edgefraction": 0.001}


@pytest.fixture
def server():
    with Server(shop()) as running:
        yield running


@pytest.fixture
def settings():
    return Path.home() / ".config/pprof/settings.json"


def write(settings, content):
    settings.parent.mkdir(parents=True, exist_ok=True)
    settings.write_bytes(content.encode())


def test_the_file_is_as_pprof_writes_it(server, settings):
    assert server.request("saveconfig", "POST", config="a", f="x|y", rel="t", trim="f", si="samples").status == 200
    config = {"name": "a", "focus": "x|y", "relative_percentages": True, "sample_index": "samples", **DEFAULTS}
    assert json.loads(settings.read_text()) == {"configs": [config]}
    assert '\n      "nodefraction": 0.005,\n' in settings.read_text()
    assert settings.parent.stat().st_mode & 0o777 == 0o700
    assert [path.name for path in settings.parent.iterdir()] == ["settings.json"]

    [listed] = server.data("configs")["result"]
    assert (listed["name"], listed["values"]["f"], listed["values"]["trim"]) == ("a", "x|y", False)
    assert server.request("deleteconfig", "DELETE", config="a").status == 200
    assert json.loads(settings.read_text()) == {"configs": []}


def test_pprof_gets_a_regexp_for_identities(server, settings):
    pattern = 'a|{function="b+",line=3}|{file=c.go}'
    server.request("saveconfig", "POST", config="a", i=pattern)
    assert json.loads(settings.read_text())["configs"][0]["ignore"] == r"a|^b\+$|c\.go$"
    assert server.data("configs")["result"][0]["values"]["i"] == pattern
    settings.write_text(settings.read_text().replace('"a|^b', '"z|^b'))
    assert server.data("configs")["result"][0]["values"]["i"] == r"z|^b\+$|c\.go$"


def test_what_is_unknown_is_kept(server, settings):
    others = [{"name": "other", "future": 0.1234567890123456789}, 7]
    before = {"theme": {"a": [1]}, "configs": [{"name": "a", "focus": "old", "future": True}, *others]}
    write(settings, "\ufeff" + json.dumps(before, indent=1).replace("\n", "\r\n"))
    server.request("saveconfig", "POST", config="a", h="x")
    changed = {"name": "a", "future": True, "hide": "x", "trim": True, **DEFAULTS}
    assert json.loads(settings.read_text()) == {"theme": {"a": [1]}, "configs": [changed, *others]}


@pytest.mark.parametrize("content", ["", " \n", "{}", '{"configs": null}'])
def test_an_empty_file_has_no_configurations(server, settings, content):
    write(settings, content)
    assert server.data("configs")["result"] == []
    assert server.request("saveconfig", "POST", config="a").status == 200


@pytest.mark.parametrize("content", ['{"configs": [', "[]", '{"configs": 3}'])
def test_a_broken_file_is_named_and_left_alone(server, settings, content):
    write(settings, content)
    response = server.request("saveconfig", "POST", config="a")
    assert response.status == 400 and str(settings) in response.text
    assert settings.read_text() == content
    assert server.request("top").status == 200


def test_bad_requests_change_nothing(server, settings):
    for path, method, headers, status in [
        ("saveconfig", "POST", {}, 400),
        ("saveconfig?config=+", "POST", {}, 400),
        ("reload", "GET", {}, 405),
        ("saveconfig?config=a&n=x", "POST", {}, 400),
        ("saveconfig?config=%ff", "POST", {}, 400),
        ("deleteconfig?config=absent", "DELETE", {}, 400),
        ("saveconfig?config=a", "GET", {}, 405),
        ("deleteconfig?config=a", "POST", {}, 405),
        ("saveconfig?config=a", "POST", {"Origin": "http://evil.example"}, 403),
        ("saveconfig?config=a", "POST", {"Origin": "http://127.0.0.1:1"}, 403),
        ("saveconfig?config=a", "POST", {"Origin": "null"}, 403),
        ("deleteconfig?config=a", "DELETE", {"Sec-Fetch-Site": "same-site"}, 403),
    ]:
        assert server.request(path, method, headers).status == status, path
    assert not settings.exists()
    assert server.request("saveconfig?config=a", "POST", {"Origin": f"http://127.0.0.1:{server.port}"}).status == 200


def test_two_servers_saving_at_once_lose_nothing(monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(Path("xdg").resolve()))
    with Server(shop()) as first, Server("shop.pb.gz") as second, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: (first, second)[n % 2].request("saveconfig", "POST", config=n), range(24)))
    configs = json.loads(Path("xdg/pprof/settings.json").read_text())["configs"]
    assert sorted(int(config["name"]) for config in configs) == list(range(24))
