"""On loopback the web UI answers only the user who started it, and root."""

import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from support.run import TRUEPROF, run_program
from support.users import OWNER, STRANGER, as_user
from support.web import Server
from support.web_profiles import shop

CLIENT = """
import socket, sys
host, port, line, waits = sys.argv[1:]
with socket.create_connection((host, int(port))) as connection:
    connection.sendall(f"{line} HTTP/1.0\\r\\n\\r\\n".encode())
    if waits:
        sys.stdout.buffer.write(connection.makefile("rb").read())
"""


def ask(uid, server, line="GET /ui/api/top", host=None, waits="yes"):
    command = ["/usr/bin/python3", "-IS", "-c", CLIENT, host or server.host, server.port, line, waits]
    return run_program(*as_user(uid), *command, cwd="/").out


@pytest.mark.parametrize(
    ("address", "host"), [("localhost:", None), ("localhost:", "::ffff:127.0.0.1"), ("[::1]:", None)]
)
def test_only_the_owner_and_root_are_answered(address, host):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        program, profile = shutil.copy(TRUEPROF, folder), shutil.copy(shop(), folder)
        Path(profile).chmod(0o644)
        with Server(profile, address=address, program=program, prefix=as_user(OWNER), cwd=folder) as server:
            for uid in (OWNER, 0):
                assert '"nodes"' in ask(uid, server, host=host)
            for path in ("/", "/ui/", "/ui/api/top", "/ui/source?f=.", "/ui/download"):
                answer = ask(STRANGER, server, f"GET {path}", host)
                assert answer.split()[1] == "403" and "-http_any_user" in answer and "main" not in answer


def test_a_stranger_who_hangs_up_is_not_taken_for_root():
    with Server(shop()) as server:
        server.process.send_signal(signal.SIGSTOP)
        try:
            ask(STRANGER, server, "POST /ui/saveconfig?config=planted", waits="")
        finally:
            server.process.send_signal(signal.SIGCONT)
        assert server.request("saveconfig", "POST", config="mine").status == 200
    (settings,) = Path("home").rglob("settings.json")
    assert "mine" in settings.read_text() and "planted" not in settings.read_text()


def test_one_flag_admits_other_users():
    with Server("-http_any_user", shop()) as server:
        assert '"nodes"' in ask(STRANGER, server)
