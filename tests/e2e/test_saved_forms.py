"""Text profiles as people save, paste and join them, and files that are not profiles at all."""

import gzip
import io
import lzma
import marshal
import tarfile

import pytest
from support import legacy
from support.legacy import TEXT_PROFILES, cpu_profile, refusal, save
from support.perf_data import Event, Recording
from support.run import TRUEPROF, trueprof

LOG = 'Starting on port 8080\n{"level": "info", "msg": "dumping"}\nI0102 15:04:05.6 77 main.cc:12] profile follows:\n'

FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "blank-lines": lambda text: "\n \n" + text.replace("\n", "\n\n\t\n"),
    "trailing-blanks": lambda text: text.replace("\n", " \t\n"),
    "indented": lambda text: "    " + text.replace("\n", "\n    "),
    "no-final-line-end": lambda text: text.rstrip(),
    "pasted": lambda text: "\ufeff\r\n" + text.replace("\n", "\r\n\r\n"),
    "compressed-twice": lambda text: lzma.compress(gzip.compress(("\ufeff" + text).encode())),
}


def raw(content):
    result = trueprof("-symbolize=none", "-raw", save(content))
    return result.out, result.err


@pytest.mark.parametrize("name", TEXT_PROFILES)
def test_every_form_reads_like_the_clean_file(name):
    text = TEXT_PROFILES[name]
    clean = raw(text)
    assert "Samples:" in clean[0] and clean[1] == ""
    for form, change in FORMS.items():
        assert raw(change(text)) == clean, form


@pytest.mark.parametrize("name", sorted(TEXT_PROFILES.keys() - {"folded"}))
def test_log_lines_before_the_header_are_skipped(name):
    assert raw(LOG + TEXT_PROFILES[name]) == raw(TEXT_PROFILES[name])


@pytest.mark.parametrize("name", ["heap", "go-count", "contention", "threads", "jemalloc"])
def test_a_profile_may_have_been_logged_line_by_line(name):
    lines = [line for line in TEXT_PROFILES[name].splitlines(True) if line.strip()]
    assert raw("".join(f"I0102 15:04:05.6 77 dump.cc:12] {line}" for line in lines)) == raw(TEXT_PROFILES[name])


CPU = cpu_profile([(1, [0x401008])])
JOINABLE = {name: text.encode() for name, text in TEXT_PROFILES.items()} | {"cpu": CPU}


@pytest.mark.parametrize("first", JOINABLE)
def test_two_profiles_in_one_file_are_named(first):
    others = {"itself": JOINABLE[first], "heap": JOINABLE["heap"], "go": JOINABLE["go-count"], "cpu": CPU}
    others["gzip"] = gzip.compress(b"profile")
    if first == "folded":
        del others["itself"]  # that is one longer profile
    for name, second in others.items():
        assert "joined" in refusal(JOINABLE[first] + second), name


@pytest.mark.parametrize("order", "<>")
def test_a_profile_after_perf_data_is_named(order):
    recording = Recording(Event(), order=order)
    recording.sample(0x401008)
    file, pipe = recording.as_file(), recording.as_pipe()
    for content in (file + file, file + CPU, file + JOINABLE["heap"], pipe + pipe):
        assert "joined" in refusal(content)
    assert raw(file + bytes(100)) == raw(file)


def test_an_unfinished_cpu_profile_before_another_is_named():
    assert "joined" in refusal(cpu_profile([(1, [0x401008])], "", ended=False) + CPU)


def tar_archive():
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("cpu.pprof"))
    return data.getvalue()


NOT_PROFILES = {
    "empty": (b"", "is empty"),
    "blank": ("\ufeff \r\n", "is empty"),
    "html": ("\n<!DOCTYPE html>\n<html><head><title>403 Forbidden</title>", "an HTML page", "403 Forbidden"),
    "html-gzip": (gzip.compress(b"<html><h1>Bad gateway</h1> 502"), "an HTML page", "Bad gateway"),
    "json": ('{\n "error": "token expired",\n "code": 401\n}', "a JSON document", "token expired"),
    "xml": ('<?xml version="1.0"?><Error><Message>Access Denied</Message></Error>', "XML", "Access Denied"),
    "plain-error": ("404 page not found\n", "a server's error message", "404 page not found"),
    "http": ("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n", "an HTTP response"),
    "error-code": ("error code: 502", "a server's error message", "error code: 502"),
    "curl": ("curl: (7) Failed to connect to localhost port 6060\n", "a server's error message"),
    "wrong-scheme": ("Client sent an HTTP request to an HTTPS server.\n", "a server's error message"),
    "symbol-service": ("num_symbols: 1\n", "symbol service"),
    "metrics": ("# HELP go_goroutines Count.\n# TYPE go_goroutines gauge\ngo_goroutines 12\n", "Prometheus"),
    "http-and-gzip": (b"HTTP/2 200\r\n\r\n" + gzip.compress(b"profile"), "an HTTP response"),
    "log-and-gzip": (b"listening; port 80\n" + gzip.compress(b"profile"), "text before it", "listening"),
    "log-and-perf": (b"Woken up 1 times\nPERFILE2\x10" + bytes(7), "text before it", "Woken up"),
    "zeros": (bytes(4096), "zero bytes"),
    "perf-report": ("#\n# Total Lost Samples: 0\n#\n    34.48%  app  app  [.] spin\n", "perf report"),
    "perf-annotate": (" Percent |\tSource code\n         : 5    0000000000001a00 <spin(int)>:\n", "perf annotate"),
    "v8-log": ("v8-version,11,3,244,8,-node.38,0\n", "--cpu-prof"),
    "go-trace": (b"go 1.22 trace\0\0\0\x01\x01", "a Go execution trace", "go tool trace"),
    "tar": (tar_archive(), "a tar archive", "unpack"),
    "utf-16": (legacy.HEAP.encode("utf-16"), "UTF-16", "iconv"),
    "callgrind": ("version: 1\ncreator: xdebug 3\npart: 1\nevents: Time\nfn=main\n3 40\n", "callgrind", "kcachegrind"),
    "pstats": (marshal.dumps({("job.py", 1, "main"): (1, 1, 0.1, 0.1, {})}), "cProfile", "does not read"),
    "otlp": (b"\n\x0c\n\x04\n\x02\n\0\x12\x04\n\x02\x08\x01", "OpenTelemetry"),
    "xctrace": ('<?xml version="1.0"?>\n<trace-query-result>', "Instruments", "inferno-collapse-xctrace"),
    "instruments": ("Weight\tSelf Weight\t\tSymbol Name\n4.93 s  100.0%\t0 s\t \tstart\n", "Instruments"),
    "simpleperf": (b"SIMPLEPERF\1\0", "simpleperf", "pprof_proto_generator.py"),
    "sample": ("Analysis of sampling rg (pid 7) every 1 millisecond\nVersion: 0\n", "inferno-collapse-sample"),
    "other-json": ('{"name": "left-pad"}', "of an unknown kind", "export"),
    "flame-graph": ('<?xml version="1.0"?>\n<svg width="1200">', "an SVG image"),
}


@pytest.mark.parametrize("name", NOT_PROFILES)
def test_what_is_not_a_profile_is_named(name):
    content, *parts = NOT_PROFILES[name]
    message = refusal(content)
    assert all(part in message for part in parts), message


def test_a_binary_given_as_the_profile_is_named():
    assert "an ELF binary, not a profile" in trueprof("-top", TRUEPROF, status=2).err


def test_prose_is_not_taken_for_folded_stacks():
    assert "format" in refusal("Chapter 1\nIt was a dark night.\nPage 2\n")


@pytest.mark.parametrize("text", ["main;on_error 502\n", "on_error 502\nidle 3\n", "upstream 7\n"])
def test_folded_stacks_are_not_taken_for_an_error_message(text):
    assert trueprof("-folded", save(text)).out.splitlines() == sorted(text.splitlines())
