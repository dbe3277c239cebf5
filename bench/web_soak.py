#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Has many clients use the web UI at once, and checks every answer and the server's memory.

Each address is first fetched alone, and the table among those answers is checked against -top. Under load every
answer must then have the same bytes. Memory is the server's resident size, sampled ten times a second; it grows if
its median in the last third of the run is more than a tenth, and 8 MiB, above that in the middle third.
"""

import json
import random
import re
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

from common import Server, new_parser, run, serve


def addresses(names: list[str]) -> list[str]:
    """More sets of filters than the server keeps stacks for, so that it goes on building and freeing them."""
    queries: list[tuple[str, dict[str, str]]] = [
        ("flamegraph", {}),
        ("api/flamegraph", {"inv": "t"}),
        ("api/flamegraph", {"z": "0.2-0.3"}),
        ("top", {"sort": "cum"}),
        ("api/labels", {}),
        ("assets/app.js", {}),
    ]
    for name in names:
        pattern = "^" + re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", name) + "$"
        queries += [("api/flamegraph", {key: pattern}) for key in ("p", "q", "f")]
        queries += [("api/top", {"i": pattern}), ("api/peek", {"sel": name})]
    return [f"/ui/{path}?{urlencode(parameters)}" for path, parameters in queries]


def use(server: Server, expected: dict[str, bytes], seed: int, end: float) -> tuple[int, list[str]]:
    """Returns how many answers one client got, and the addresses of the wrong ones."""
    choices, count, wrong = random.Random(seed), 0, []
    connection = server.connect()
    while time.monotonic() < end:
        address = choices.choice(list(expected))
        connection.request("GET", address)
        response = connection.getresponse()
        if (response.read(), response.status) != (expected[address], 200):
            wrong.append(address)
        count += 1
    connection.close()
    return count, wrong


def resident_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


def soak(program: Path, profile: Path, clients: int, seconds: float) -> bool:
    top = json.loads(run(program, "-top", "-nodecount=500", "-format=json", profile))
    names = [node["function"] for node in top["nodes"] if node["function"]][:4]
    with serve(program, profile) as server, ThreadPoolExecutor(clients) as pool:
        agrees = server.result("top") == top
        expected = {address: server.get(address) for address in addresses(names)}
        end = time.monotonic() + seconds
        futures = [pool.submit(use, server, expected, seed, end) for seed in range(clients)]
        sizes = []
        while time.monotonic() < end:
            sizes.append(resident_mib(server.pid))
            time.sleep(0.1)
        results = [future.result() for future in futures]

    wrong = [address for _, each in results for address in each]
    first, middle, last = (statistics.median(sizes[len(sizes) * i // 3 : len(sizes) * (i + 1) // 3]) for i in range(3))
    grows = last > max(middle * 1.1, middle + 8)
    print(f"{profile.name}: {clients} clients, {seconds:g} s, {sum(n for n, _ in results)} answers, {len(wrong)} wrong")
    print(f"  the table {'agrees' if agrees else 'DISAGREES'} with -top", *sorted(set(wrong)), sep="\n  ")
    print(f"  memory by thirds: {first:.0f}, {middle:.0f}, {last:.0f} MiB; peak {max(sizes):.0f} MiB", end="")
    print("; it GROWS" if grows else "; it does not grow")
    return agrees and not wrong and not grows


def main() -> int:
    parser = new_parser(__doc__)
    parser.add_argument("profiles", type=Path, nargs="+", metavar="PROFILE")
    parser.add_argument("--clients", type=int, default=50, help="default 50")
    parser.add_argument("--seconds", type=float, default=60, help="default 60")
    options = parser.parse_args()
    verdicts = [soak(options.trueprof, profile, options.clients, options.seconds) for profile in options.profiles]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    raise SystemExit(main())
