#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Times a second `top`, with a new focus, in the shells of pprof and of a candidate.

Usage: shell_latency.py CANDIDATE PROFILE. pprof is taken from PATH. Exits with 1 if the reports differ.
"""

import subprocess
import sys
import time
from typing import IO

PROMPT = b"(pprof) "
COMMANDS = (b"top mallocgc\n", b"top ssa\n")


def read_answer(output: IO[bytes]) -> bytes:
    answer = b""
    while not answer.endswith(PROMPT):
        more = output.read(1 << 16)
        if not more:
            raise SystemExit("a shell ended before its prompt")
        answer += more
    return answer


def time_last_command(program: str, profile: str) -> tuple[float, bytes]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program, profile], bufsize=0, **pipes) as shell:  # type: ignore[call-overload]
        read_answer(shell.stdout)
        for command in COMMANDS:
            started = time.monotonic()
            shell.stdin.write(command)
            answer = read_answer(shell.stdout)
        return time.monotonic() - started, answer


def main() -> int:
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    (ours, our_report), (theirs, their_report) = (
        time_last_command(tool, sys.argv[2]) for tool in (sys.argv[1], "pprof")
    )
    verdict = "the reports agree" if our_report == their_report else "THE REPORTS DIFFER"
    print(f"pprof {theirs:.3f} s, candidate {ours:.3f} s: {theirs / ours:.0f} times faster; {verdict}")
    return 0 if our_report == their_report else 1


if __name__ == "__main__":
    sys.exit(main())
