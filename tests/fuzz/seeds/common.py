"""What the makers of starting files share."""

import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]


def run(command):
    subprocess.run(command, shell=True, check=True)


def read(path):
    return Path(path).read_bytes()


def bundle(first, parts):
    """One input with named parts, as support/fuzz.h reads it."""
    return first + b"".join(b"\n@@%s\n%s" % (name.encode(), data) for name, data in parts.items())
