"""The web server over plain HTTP: pprof's routes, its guards, and its life cycle."""

import fcntl
import gzip
import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import proto
from support.run import trueprof, wait_until
from support.web import Server
from support.web_profiles import MARKUP, markup, shop

BROWSER = {"Accept": "text/html,*/*"}


@pytest.fixture
def server():
    with Server(shop()) as running:
        yield running


def test_redirects_are_pprofs_and_keep_the_query(server):
    for path, status, target in [
        ("/", 307, "/ui"),
        ("/elsewhere", 307, "/ui"),
        ("/ui", 301, "/ui/"),
        ("/ui/", 301, "flamegraph"),
        ("/ui/flamegraph2", 301, "flamegraph"),
        ("/ui/flamegraphold", 301, "flamegraph"),
        ("/ui//top", 301, "/ui/top"),
        ("//ui/top", 301, "/ui/top"),
        ("/ui/x/../top/.", 301, "/ui/top"),
        ("/ui//", 301, "/ui/"),
        ("//", 301, "/"),
        ("/ui/assets/../../../etc/passwd", 301, "/etc/passwd"),
        ("/./\\elsewhere", 307, "/ui"),
    ]:
        for query in "", "?f=a%20b|c&n=3":
            response = server.request(path + query)
            assert (response.status, response.headers["Location"]) == (status, target + query)
    for path in "nope", "top/", "labels", "api/download", "assets/..%2f..%2f..%2fetc/passwd":
        assert server.request(path).status == 404


def test_each_page_carries_its_result(server):
    for path, text in [
        ("flamegraph", '"parse"'),
        ("graph", "<svg"),
        ("top", '"flat":450000000'),
        ("peek?f=render", "shop.c:17"),
        ("peek?sel=[libcodec.so]", "flush"),
        ("source?f=render", "statement 17;"),
        ("explain", "libcodec.so"),
    ]:
        response = server.request(path)
        assert (response.status, response.headers["Content-Type"]) == (200, "text/html; charset=utf-8")
        assert "<title>shop cpu</title>" in response.text
        assert text in json.dumps(response.page_data["reply"]["result"], separators=(",", ":"))


@pytest.mark.parametrize(
    ("query", "flags"),
    [
        ("f=parse&i=alloc", ["-focus=parse", "-ignore=alloc"]),
        ("h=alloc&sf=serve&rel=t", ["-hide=alloc", "-show_from=serve", "-relative_percentages"]),
        ("s=main|serve&sort=cum&si=samples", ["-show=main|serve", "-cum", "-sample_index=samples"]),
        ("prunefrom=parse&g=lines&nf=0.2", ["-prune_from=parse", "-lines", "-nodefraction=0.2"]),
        ("tf=route%3D/buy&ti=acme&mean=t", ["-tagfocus=route=/buy", "-tagignore=acme", "-mean"]),
        ("tagroot=tenant&f=&unknown&n=2", ["-tagroot=tenant", "-nodecount=2"]),
    ],
)
def test_parameters_mean_what_the_flags_mean(server, query, flags):
    expected = json.loads(trueprof("-top", "-format=json", *flags, "shop.pb.gz").out)
    assert server.data(f"top?{query}")["result"] == expected | {"warnings": []}  # the page has a notice of unnamed code


def test_the_command_lines_filters_hold_until_they_are_unset():
    with Server("-focus=render", shop()) as server:
        shown = [server.data(f"top?{query}")["header"]["after"] for query in ("", "f=", "f=parse", "unset=f")]
    assert shown == [250e6, 250e6, 500e6, 1000e6]


def test_a_bad_parameter_gets_400_and_the_reason(server):
    for path, reason in [
        ("top?f=(", "missing closing )"),
        ("graph?n=many", "nodecount"),
        ("flamegraph?si=heap", "must be one of"),
        ("peek?g=atoms", "granularity"),
        ("flamegraph?z=0.5-0.2", "part of the width"),
        ("flamegraph?z=nan-1", "part of the width"),
        ("top?t=0-1", "no times"),
        ("top?unit=furlongs", "for unit"),
        ("top?src=7", "inputs"),
        ("top?f=a%00b", "NUL"),
        ("peek?f=absent", "no matches found for regexp: absent"),
        ("source?f=absent", "no matches found"),
        ("disasm?f=absent", "no matches found"),
    ]:
        response = server.request(path)
        assert (response.status, response.headers["Content-Type"]) == (400, "text/plain; charset=utf-8"), path
        assert reason in response.text
    page = server.request("top?f=(", headers=BROWSER)
    assert page.status == 400 and "missing closing )" in page.page_data["reply"]["error"]
    assert server.request("api/top?f=(").status == 400
    assert server.data("peek", f="absent")["no_match"]


def test_a_filter_without_matches_is_a_warning_even_under_strict():
    with Server("-strict", "-symbolize=none", shop()) as server:
        for view in "top", "graph", "flamegraph", "flamegraph":
            reply = server.request(f"{view}?f=absent").page_data["reply"]
            assert reply["header"]["after"] == 0
            assert [warning for warning in reply["warnings"] if "Focus expression matched no samples" in warning]


def test_the_graph_needs_dot():
    with Server(shop(), env=os.environ | {"PATH": "/nonexistent"}) as server:
        response = server.request("graph")
    assert response.status == 501 and "graphviz" in response.text.lower()


def test_a_graph_that_is_too_large_is_refused_without_running_dot():
    samples = [proto.Sample([f"f{number}", "main"], [1]) for number in range(700)]
    with Server(proto.Profile(samples).write(), env=slow_dot()) as server:
        response = server.request("graph?trim=f")
    assert response.status == 400 and "701 nodes" in response.text and "n=80" in response.text
    assert not Path("dot.pid").exists()


def test_download_is_the_whole_profile(server, pprof):
    response = server.request("download?f=parse", headers={"Accept-Encoding": "gzip"})
    assert response.headers["Content-Type"] == "application/vnd.google.protobuf+gzip"
    assert response.headers["Content-Disposition"] == "attachment;filename=profile.pb.gz"
    assert "Content-Encoding" not in response.headers
    assert proto.parse(response.body).stacks() == proto.parse(Path("shop.pb.gz").read_bytes()).stacks()
    Path("downloaded.pb.gz").write_bytes(response.body)
    assert "100% of 1000ms total" in pprof("-top", "downloaded.pb.gz").out


def test_compression_head_and_other_methods(server):
    plain = server.request("top")
    packed = server.request("top", headers={"Accept-Encoding": "gzip, br"})
    assert packed.headers["Content-Encoding"] == "gzip" and gzip.decompress(packed.body) == plain.body
    assert server.request("top", "POST").body == plain.body

    connection = server.connect()  # a body after HEAD would be taken for the next response
    for method, body in ("HEAD", b""), ("GET", plain.body):
        connection.request(method, "/ui/top")
        response = connection.getresponse()
        assert (response.read(), int(response.headers["Content-Length"])) == (body, len(plain.body))
    connection.close()


def test_only_this_machines_names_are_answered(server):
    for host in "localhost", "LOCALHOST:9", "127.0.0.1:80", "127.8.9.1", "[::1]:1", "app.localhost:3":
        assert server.request("top", headers={"Host": host}).status == 200, host
    for host in "evil.example", "localhost.evil.example", "127.0.0.1.evil.example:80", "notlocalhost", "192.0.2.1", "":
        for path in "top", "download", "/":
            assert server.request(path, headers={"Host": host}).status == 403, host


def test_another_address_draws_a_warning_and_accepts_any_name(server):
    assert "loopback" not in server.stderr
    with Server("shop.pb.gz", address="0.0.0.0:") as public:
        assert "not a loopback address" in public.stderr
        public.host = "127.0.0.1"
        assert public.request("top", headers={"Host": "build.example"}).status == 200


def test_a_bad_address_is_an_error(server):
    for address, reason in [
        ("8080", "HOST:PORT"),
        (":http", "port"),
        (":65536", "port"),
        (f":{server.port}", "in use"),
    ]:
        assert reason in trueprof("-no_browser", f"-http={address}", "shop.pb.gz", status=2).err


def test_requests_have_a_size_limit():
    with Server("-max_request_size=2000", shop()) as server:
        assert server.request("top", f="x" * 1000).status == 200
        large = "x" * 3000
        for response in (
            server.request("top", f=large),
            server.request("top", headers={"Cookie": large}),
            server.request("saveconfig?config=x", "POST", body=large),
        ):
            assert response.status == 413 and "-max_request_size" in response.text
        assert server.request("top", "POST", headers={"Content-Length": str(1 << 40)}).status == 413  # never read
        assert server.request("top").status == 200


def test_text_from_a_profile_cannot_leave_its_place():
    with Server(markup()) as server:
        for view in "flamegraph", "graph", "top", "peek", "source", "explain":
            response = server.request(view)
            assert response.text.count("<script") == 2 and "<img" not in response.text and "<!--" not in response.text
            assert MARKUP[0] in response.page_data["reply"]["header"]["lines"]
            policy = response.headers["Content-Security-Policy"]
            assert "default-src 'none'; script-src 'self';" in policy and "unsafe" not in policy
            assert response.headers["X-Content-Type-Options"] == "nosniff"


def test_the_graph_is_well_formed_whatever_the_names():
    names = "a\x01b\x1b", "x\ufffey\uffff", "]]>&amp;&#1;", "-->\r\n\t"
    with Server(proto.Profile([proto.Sample([name, "main"], [1]) for name in names]).write()) as server:
        picture = ElementTree.fromstring(server.data("graph")["result"]["svg"])
    assert "x\ufffdy\ufffd" in picture.itertext()


def test_sources_come_only_from_under_the_roots(tmp_path):
    for folder in "tree", "library", "private":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / f"{folder}.c").write_text(f"text of {folder}\n")
    (tmp_path / "tree/link.c").symlink_to(tmp_path / "private/private.c")
    files = [
        "tree.c",
        f"{tmp_path}/library/library.c",
        f"{tmp_path}/private/private.c",
        "../private/private.c",
        "link.c",
    ]
    samples = [proto.Sample([proto.Frame(f"f{index}", file, 1)], [1]) for index, file in enumerate(files)]
    profile = proto.Profile(samples).write()
    with Server(f"-source_path={tmp_path}/tree:{tmp_path}/library", profile, cwd="tree") as server:
        page = server.request("source", source_path="/").text
    assert "text of tree" in page and "text of library" in page and "text of private" not in page


def test_what_came_from_a_stream_is_not_loaded_again():
    with shop().open("rb") as stream, Server("-", stdin=stream) as server:
        assert "not a file that can be read again" in server.request("reload", "POST").text
        assert server.data("top")["header"]["after"] == 1000e6


def test_loading_again_disturbs_no_request(server):
    expected = server.request("api/flamegraph").body
    with ThreadPoolExecutor(8) as pool:
        paths = ["api/flamegraph", "api/flamegraph", "reload"] * 8
        assert {each.body for each in pool.map(lambda path: server.request(path, "POST"), paths)} == {expected, b""}


def slow_dot():
    """An environment whose dot notes its process id and then waits."""
    Path("dot").write_text("#!/bin/sh\necho $$ > dot.tmp && mv dot.tmp dot.pid\nexec sleep 60\n")
    Path("dot").chmod(0o755)
    return os.environ | {"PATH": f"{Path.cwd()}:{os.environ['PATH']}"}


@pytest.mark.parametrize("ending", ["the page drops it", "the client leaves", signal.SIGINT, signal.SIGTERM])
def test_a_slow_view_holds_up_nothing_and_can_be_abandoned(ending):
    with Server(shop(), env=slow_dot()) as server, socket.create_connection((server.host, server.port)) as waiting:
        path = "api/graph" if ending == "the page drops it" else "graph"
        waiting.sendall(f"GET /ui/{path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        wait_until(Path("dot.pid").exists)
        assert server.request("top").status == 200
        if isinstance(ending, str):
            waiting.close()
        else:
            server.process.send_signal(ending)
            assert server.process.wait(30) == 0
        wait_until(lambda: not Path("/proc", Path("dot.pid").read_text().strip()).exists())


def test_a_crowd_of_slow_views_holds_up_no_other_view_and_all_are_answered():
    Path("dot").write_text("#!/bin/sh\ntouch started.$$\nflock -s gate true\necho '<svg/>'\ncat > /dev/null\n")
    Path("dot").chmod(0o755)
    environment = os.environ | {"PATH": f"{Path.cwd()}:{os.environ['PATH']}"}
    with Server(shop(), env=environment) as server, ThreadPoolExecutor(30) as pool, Path("gate").open("w") as gate:
        fcntl.flock(gate, fcntl.LOCK_EX)
        graphs = [pool.submit(server.request, "graph") for _ in range(30)]
        wait_until(lambda: len(list(Path().glob("started.*"))) >= 8)
        for path in "top", "flamegraph", "api/flamegraph?p=parse", "peek", "source", "download":
            assert server.request(path).status == 200
        assert len(list(Path().glob("started.*"))) == 8 and not any(graph.done() for graph in graphs)
        fcntl.flock(gate, fcntl.LOCK_UN)
        assert [graph.result().status for graph in graphs] == [200] * 30


def test_concurrent_clients_get_the_answers_of_lone_ones(server):
    views = "flamegraph", "top", "peek", "labels", "source"
    paths = [f"api/{view}?f={name}" for view in views for name in ("parse", "render", "alloc", "serve")]
    expected = [server.request(path).body for path in paths]
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(lambda path: server.request(path).body, paths * 10)) == expected * 10


def test_broken_requests_leave_the_server_running(server):
    for request in b"\x00\xff\r\n\r\n", b"GET\r\n\r\n", b"GET /ui/top HTTP/1.1\r\nHost", b"OPTIONS * HTTP/1.0\r\n\r\n":
        with socket.create_connection((server.host, server.port)) as client:
            client.sendall(request)
    with socket.create_connection((server.host, server.port)) as client:  # as nc does
        client.sendall(b"GET /ui/top HTTP/1.0\r\n\r\n")
        client.shutdown(socket.SHUT_WR)
        assert client.makefile("rb").readline().split()[1] == b"200"
