"""Fetching profiles and names from servers on loopback."""

import gzip
import socket
import ssl
import subprocess
import threading
from pathlib import Path

import pytest
from support.http import serving
from support.proto import Location, Mapping, Profile, Sample, parse
from support.run import ROOT, built_once, trueprof
from support.terminal import Terminal

NAMED = Profile(
    [Sample(["work", "main"], [3])], mappings=[Mapping("/srv/../app", 0, 4096, has_functions=True)]
).encode()

GO_SERVER = """package main

import (
	"fmt"
	"net"
	"net/http"
	_ "net/http/pprof"
	"time"
)

var sink int

//go:noinline
func spin() {
	for i := 0; i < 1000000; i++ {
		sink += i * i
	}
}

//go:noinline
func parked() { select {} }

func main() {
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	go parked()
	go func() {
		for {
			spin()
			time.Sleep(time.Millisecond)
		}
	}()
	fmt.Println(listener.Addr())
	http.Serve(listener, nil)
}
"""


@pytest.fixture
def go_server():
    def build(folder):
        (folder / "server.go").write_text(GO_SERVER)
        env = {
            "PATH": "/usr/bin:/bin",
            "GOCACHE": str(ROOT / "build/test-cache/go"),
            "GO111MODULE": "off",
            "CGO_ENABLED": "0",
        }
        subprocess.run(["go", "build", "-o", "server", "server.go"], cwd=folder, env=env, check=True)

    with subprocess.Popen(
        [built_once("go-server", build, GO_SERVER) / "server"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def test_a_go_server_is_profiled_and_a_copy_is_saved(go_server):
    result = trueprof("-top", "-seconds=1", f"{go_server}/debug/pprof/profile")
    saved = Path("home/pprof/pprof.server.samples.cpu.001.pb.gz")
    assert "main.spin" in result.out and "Duration: 1" in result.out and saved.name in result.err
    assert trueprof("-top", saved).stdout == result.stdout


def test_a_go_server_names_the_addresses_of_a_text_profile(go_server):
    result = trueprof("-traces", f"http://{go_server}/debug/pprof/goroutine?debug=1")
    assert "main.parked" in result.out and "File:" not in result.out


def test_a_go_servers_refusal_is_quoted(go_server):
    assert "404 Not Found - Unknown profile" in trueprof("-top", f"{go_server}/debug/pprof/nothing", status=2).err


def test_seconds_replaces_the_parameter_and_the_query_is_sorted():
    with serving(lambda *_: NAMED) as (address, requests):
        trueprof("-top", "-seconds=7", f"{address}/p?z=1&seconds=2&a=b%20c")
    assert requests == [("/p?a=b%20c&seconds=7&z=1", "")]


def test_a_urls_login_and_query_are_sent_and_shown_nowhere():
    unnamed = Profile([Sample([Location(address=0x10, mapping=Mapping("", 0, 4096))], [1])]).encode()

    def answer(path, _):
        refusal = (403, {"X-Go-Pprof": "1", "Content-Type": "text/plain"}, f"bad request {path}".encode())
        return NAMED if path.startswith("/named") else unnamed if path.startswith("/unnamed") else refusal

    with serving(answer) as (address, requests):
        urls = [f"http://sesame1:sesame2@{address}/{page}?token=sesame3&debug=1&sesame4" for page in ("named", "bad")]
        runs = [
            trueprof("-raw", "-tag_source", *urls, urls[0].removeprefix("http://")),
            trueprof("-compare", "-format=json", f"-diff_base={urls[0]}", urls[0], status=None),
            trueprof("-raw", urls[0].replace("/named", "/unnamed"), status=None),
            trueprof("-raw", "me:sesame2@nohost/heap?token=sesame3", status=2),
            trueprof("-raw", f"-base={urls[0]}", Profile([Sample(["f"], [1])], [("other", "bytes")]).write(), status=2),
        ]
    assert ("/named?debug=1&sesame4&token=sesame3", "") in requests
    assert f"{address}/named?token=...&debug=1&..." in runs[0].out and "403" in runs[0].err
    assert [run.out + run.err for run in runs if "sesame" in run.out + run.err] == []
    saved = list(Path("home/pprof").iterdir())
    assert {path.stat().st_mode & 0o777 for path in saved} == {0o600}
    assert not any(b"sesame" in gzip.decompress(path.read_bytes()) for path in saved)


def test_saved_copies_are_numbered_and_stay_in_their_folder():
    hostile = Profile([Sample(["f"], [1])], [("../../x y", "count")], [Mapping("app", has_functions=True)]).encode()
    with serving(lambda *_: hostile) as (address, _):
        for _ in range(2):
            trueprof("-top", address, env={"PPROF_TMPDIR": "new/folder"})
    assert sorted(path.name for path in Path("new/folder").iterdir()) == [
        f"pprof.app..._.._x_y.00{n}.pb.gz" for n in (1, 2)
    ]


def test_sources_and_the_base_are_fetched_at_once():
    together = threading.Barrier(6, timeout=30)
    with serving(lambda *_: (together.wait(), NAMED)[1]) as (address, _):
        result = trueprof("-proto", "-strict", f"-base={address}/base", *(f"{address}/{i}" for i in range(5)))
    assert parse(result.stdout).stacks() == {"main;work": 12}


def test_each_server_is_asked_for_addresses_as_it_has_them():
    def profile(start, offset):
        mappings = [
            Mapping("/missing/app", start + n * 0x9000, start + n * 0x9000 + 0x1000, n * 0x1000) for n in (0, 1)
        ]
        return Profile([Sample([Location((), m.start + offset, m) for m in mappings], [1])]).encode()

    def answer(path, body):
        if body:
            return "\r\n".join(
                ["num_symbols: 1", *(f"{address}\tat_{address}" for address in body.split("+"))]
            ).encode()
        return profile(0x50000, 0x10)

    Path("local.pb").write_bytes(profile(0x20000, 0x20))
    with serving(answer) as (address, requests):
        result = trueprof("-proto", "local.pb", f"{address}/pprof/heap?x=1")
    assert requests[1:] == [("/pprof/symbol", "0x50020+0x50010"), ("/pprof/symbol", "0x59020+0x59010")]
    assert parse(result.stdout).stacks() == {"at_0x59020;at_0x50020": 1, "at_0x59010;at_0x50010": 1}


def test_a_library_that_cannot_be_loaded_is_not_called_missing():
    for name in ("libcurl.so.4", "libcurl-gnutls.so.4"):
        Path(name).write_text("damaged")
    said = trueprof("-top", "127.0.0.1:1/heap", env={"LD_LIBRARY_PATH": Path.cwd()}, status=2).err
    assert "libcurl.so.4: file too short" in said and "install" not in said


def test_a_server_that_cannot_name_addresses_is_an_error_unless_not_asked():
    unnamed = Profile([Sample([Location((), 0x10)], [1])]).encode()
    with serving(lambda _, body: (500, {}, b"") if body else unnamed) as (address, _):
        assert f"{address}/symbolz" in trueprof("-top", f"{address}/heapz", status=2).err
        assert "of 1 total" in trueprof("-top", "-symbolize=local", f"{address}/heapz").out


@pytest.mark.parametrize(
    "reply, said",
    [
        ((503, {}, b"secret"), "server response: 503 Service Unavailable\n"),
        ((500, {"X-Go-Pprof": "1", "Content-Type": "text/plain"}, b"busy\x1b[2J"), "- busy\\x1b[2J"),
        ((200, {"Content-Length": 9999}, NAMED), "cut short"),
        ((302, {"Location": "file:///dev/null"}, b""), "file"),
        ((302, {"Location": "/again"}, b""), "redirects"),
        ((200, {}, bytes(5000)), "-max_decompressed_size"),
    ],
)
def test_a_bad_answer_is_an_error_with_its_cause(reply, said):
    with serving(lambda *_: reply) as (address, _):
        result = trueprof("-top", "-max_decompressed_size=4kB", f"{address}/heap", status=2)
    assert said in result.err and f"{address}/heap" in result.err and not Path("home/pprof").exists()


@pytest.mark.parametrize("url", ["ftp://127.0.0.1/x", "http:///x", "http://127.0.0.1:99999/x"])
def test_an_invalid_url_is_called_so(url):
    assert "invalid URL" in trueprof("-top", url, status=2).err


def test_a_closed_port_is_an_error():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        assert "server is running" in trueprof("-top", f":{bound.getsockname()[1]}/heap", status=2).err


@pytest.mark.once
def test_a_silent_server_times_out_and_progress_shows_only_on_a_terminal():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with Terminal("-top", "-timeout=1", address) as terminal:
            said = trueprof("-top", "-timeout=1", address, status=2).err
            assert f"1s Fetching {address}" in terminal.expect("-timeout waits longer")
    assert "within 6 seconds" in said and "\r" not in said and "\x1b" not in said


def test_a_proxy_is_used_except_for_loopback():
    with serving(lambda *_: NAMED) as (proxy, proxied), serving(lambda *_: NAMED) as (address, direct):
        trueprof("-top", "-strict", "service.test:6060/heap", f"{address}/heap", env={"HTTP_PROXY": proxy})
    assert (proxied, direct) == ([("http://service.test:6060/heap", "")], [("/heap", "")])


def test_https_checks_the_server_and_shows_a_client_certificate():
    for name in ("server", "client"):
        key = f"-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key"
        subject = f"-subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(f"openssl req -x509 {key} {subject} -out {name}.pem".split(), check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("server.pem", "server.key")
    tls.load_verify_locations("client.pem")
    tls.verify_mode = ssl.CERT_REQUIRED
    client = ["-top", "-tls_cert=client.pem", "-tls_key=client.key"]
    with serving(lambda *_: NAMED, tls) as (address, requests):
        assert "-tls_ca" in trueprof(*client, f"https://{address}", status=2).err
        trueprof("-top", "-tls_ca=server.pem", f"https://{address}", status=2)
        assert requests == []
        assert "work" in trueprof(*client, "-tls_ca=server.pem", f"https://{address}").out
        assert "work" in trueprof(*client, f"https+insecure://{address}").out
        assert "work" in trueprof(*client, f"https://{address}", env={"SSL_CERT_FILE": "server.pem"}).out
        trueprof(*client, "-tls_ca=client.pem", f"https://{address}", env={"SSL_CERT_FILE": "server.pem"}, status=2)
        Path("authorities").mkdir()
        Path("authorities/ours.crt").write_bytes(Path("server.pem").read_bytes())
        assert "work" in trueprof(*client, f"https://{address}", env={"SSL_CERT_DIR": "missing:authorities"}).out
