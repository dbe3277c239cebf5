"""Drives the program through a pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time

import psutil

from support.run import TRUEPROF


class Terminal:
    def __init__(self, *args, stdin=None):
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
        self.process = subprocess.Popen(
            [TRUEPROF, *map(str, args)],
            stdin=stdin or slave,
            stdout=slave,
            stderr=slave,
            env=os.environ | {"TERM": "xterm"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        self.unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, pattern, timeout=60):
        """Returns all that was shown up to the end of the pattern's first match."""
        deadline = time.monotonic() + timeout
        while not (found := re.search(pattern.encode(), self.unread)):
            ready = select.select([self.master], [], [], max(deadline - time.monotonic(), 0))[0]
            assert ready, f"waited in vain for {pattern!r} after {self.unread[-500:]!r}"
            self.unread += os.read(self.master, 1 << 16)
        shown, self.unread = self.unread[: found.end()], self.unread[found.end() :]
        return shown.decode(errors="replace")

    def prompt(self):
        """Waits for a new prompt, and for the line editor to take over the terminal."""
        shown = self.expect(r"\n(\x1b\[[0-9;?]*[a-zA-Z])*\(pprof\) ")
        while termios.tcgetattr(self.master)[3] & termios.ICANON:
            time.sleep(0.01)
        return shown

    def wait_until_reading(self):
        """libedit notices a signal only while it waits for a key."""
        while psutil.Process(self.process.pid).status() != psutil.STATUS_SLEEPING:
            time.sleep(0.01)
