"""Starts the web UI, and talks to it over plain HTTP."""

import http.client
import json
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from urllib.parse import urlencode

from support.run import TRUEPROF


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def page_data(self):
        return page_data(self.text)


def page_data(html):
    return json.loads(re.search(r'<script type="application/json" id="data">(.*?)</script>', html, re.S)[1])


class Server:
    """A context manager. Leaving it sends SIGTERM and expects a clean exit, so the sanitizers' verdict counts."""

    def __init__(self, *args, address="localhost:", program=TRUEPROF, prefix=(), **options):
        self.errors = tempfile.TemporaryFile("a+")
        command = [*prefix, program, "-no_browser", f"-http={address}", *args]
        self.process = subprocess.Popen(list(map(str, command)), stderr=self.errors, **options)
        while not (found := re.search(r"Serving web UI on (http://\[?(.*?)\]?:(\d+))\n", self.stderr)):
            assert self.process.poll() is None, self.stderr
            time.sleep(0.005)
        self.url, self.host, self.port = f"{found[1]}/ui/", found[2].replace("localhost", "127.0.0.1"), int(found[3])

    @property
    def stderr(self):
        self.errors.seek(0)
        return self.errors.read()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        with self.errors:
            assert self.process.wait(30) == 0, self.stderr

    def connect(self):
        return http.client.HTTPConnection(self.host, self.port, timeout=120)

    def request(self, path, method="GET", headers=None, body=None, **parameters):
        """A relative path is under /ui/."""
        target = path if path.startswith("/") else f"/ui/{path}"
        connection = self.connect()
        try:
            query = f"?{urlencode(parameters, doseq=True)}" if parameters else ""
            connection.request(method, target + query, body, headers or {})
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())
        finally:
            connection.close()

    def data(self, view, **parameters):
        response = self.request(f"api/{view}", **parameters)
        assert response.status == 200, response.text
        return json.loads(response.body)


@dataclass(frozen=True, order=True)
class Box:
    row: int
    left: int
    name: str
    after: int
    before: int = 0
    self_after: int = 0
    self_before: int = 0
    inlined: bool = False


def boxes(result):
    """The boxes of a flame graph's result, by row and from the left."""
    numbers = result["boxes"]
    rows = (numbers[at : at + 8] for at in range(0, len(numbers), 8))
    names = [frame["captions"][0] for frame in result["frames"]]
    return sorted(Box(row, left, names[frame], *costs, bool(flags & 1)) for frame, flags, row, left, *costs in rows)


def groups(result):
    """The boxes of narrow neighbours, each as its row, members, cost, and whether it leads to a match."""
    rows = (result["groups"][at : at + 7] for at in range(0, len(result["groups"]), 7))
    return sorted((row, members, after, bool(matches)) for members, matches, row, _, after, *_ in rows)
