#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Times a second `top`, with a new focus, in the shells of pprof and of trueprof.

Exits with 1 if the reports differ.
"""

import subprocess
import sys
import time
from typing import IO

from common import new_parser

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
    parser = new_parser(__doc__)
    parser.add_argument("profile", metavar="PROFILE")
    options = parser.parse_args()
    (ours, our_report), (theirs, their_report) = (
        time_last_command(tool, options.profile) for tool in (str(options.trueprof), "pprof")
    )
    verdict = "the reports agree" if our_report == their_report else "THE REPORTS DIFFER"
    print(f"pprof {theirs:.3f} s, trueprof {ours:.3f} s: {theirs / ours:.0f} times faster; {verdict}")
    return 0 if our_report == their_report else 1


if __name__ == "__main__":
    sys.exit(main())
