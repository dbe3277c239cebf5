"""Small profiles in every format that is text or legacy binary, and ways to load them."""

import json
import struct
from pathlib import Path

from support import proto
from support.run import trueprof

MAPS = """\
00400000-00401000 r--p 00000000 08:01 42     /srv/app
00401000-00409000 r-xp 00001000 08:01 42     /srv/app
7f0000000000-7f0000008000 r-xp 00002000 08:01 43     /lib/libc.so.6
7ffc00000000-7ffc00021000 rw-p 00000000 00:00 0      [stack]
"""

HEAP = f"""\
heap profile:      5:     7168 [     9:    20480] @ heapprofile
     3:     6144 [     5:    18432] @ 0x00401008 0x00401035
     2:     1024 [     4:     2048] @ 0x7f000000101e 0x0040103a

MAPPED_LIBRARIES:
{MAPS}"""

GO_COUNT = """\
goroutine profile: total 7
5 @ 0x47ffae 0x4159ce
# labels: {"tenant":"acme"}
#\t0x4159cd\tmain.größe+0x18\tmain.go:173

2 @ 0x47ffae 0x4e4e19
"""

CONTENTION = f"""\
--- contentionz 1 ---
cycles/second = 3201000000
sampling period = 100
ms since reset = 16502
discarded samples = 0
  19490304       27 @ 0x401008 0x401035
       768        1 @ 0x401008 0x7f000000101e
--- Memory map: ---
{MAPS}"""

THREADS = """\
--- threadz 1 ---

--- Thread 7f794ab90940 (name: main/14748) stack: ---
  PC:  0x00401008: wait(queue *)
  0x00401008: wait(queue *)
  0x00401035: main
--- Thread 7f794964e700 (name: wörker/14751) stack: ---
  PC: 0x401100 0x401200
      creator: 0x401300
--- Thread 7f7948978700 (name: wörker/14759) stack: ---
  [same as previous thread]
--- Memory map: ---
  00400000-00fcb000: /srv/app
"""

JAVA_NAMES = """\
 0x00000003 com.example.Größe.run (Größe.java:12)
 0x00000004 com.example.Main.main (Main.java:-1)
 0x00000005 inflate (/usr/lib/libzip.so)
 0x00000006 generated stub/JIT
 0x00000007 GC
"""
JAVA_ROWS = "   7048     1 @ 0x00000003 0x00000004\n   4752     9 @ 0x00000005 0x00000006 0x00000007\n"
JAVA_HEAP = f"--- heapz 1 ---\nformat = java\nresolution = bytes\n{JAVA_ROWS}{JAVA_NAMES}"
JAVA_CONTENTION = (
    "--- contentionz 1 ---\nformat = java\nresolution = microseconds\nsampling period = 100\nms since reset = 60\n"
    + JAVA_ROWS
    + JAVA_NAMES
)

JEMALLOC = f"""\
heap_v2/524288
  t*: 5: 1060864 [0: 0]
  t0: 4: 536576 [0: 0]
  t1: 1: 524288 [0: 0] wörker 1
@ 0x401008 0x401035
  t*: 2: 1048576 [0: 0]
  t0: 1: 524288 [0: 0]
  t1: 1: 524288 [0: 0]
@ 0x40101e 0x40103a
  t*: 3: 12288 [0: 0]
  t0: 3: 12288 [0: 0]

MAPPED_LIBRARIES:
{MAPS}"""

SYMBOLS = """\
--- symbol
binary=/srv/app
0x0000000000401008 größer--reserve
0x0000000000401034 main
0x000000000040101e keep_string<000000000040101e>
0x0000000000401039 main
---
--- heap
"""

FOLDED = "main;größe;hash 7\nmain;<[char; 4] as Score>::score 2\nmain;größe;hash 1\n"


def v8_node(number, name, children=(), url="", line=-1, **more):
    frame = {"functionName": name, "scriptId": "1", "url": url, "lineNumber": line, "columnNumber": line and 3}
    return {"id": number, "callFrame": frame, "children": list(children), **more}


V8_DOCUMENT = {
    "nodes": [
        v8_node(1, "(root)", [2, 5]),
        v8_node(2, "", [7], "file:///srv/my%20app/main.js", 0),
        v8_node(7, "größe", [], "file:///srv/my%20app/main.js", 11, hitCount=40),
        v8_node(5, "(garbage collector)", hitCount=2),
    ],
    "startTime": 5_000_000,
    "endTime": 5_004_500,
    "samples": [7, 5, 7, 2],
    "timeDeltas": [1000, 1000, 1000, 1000],
}
V8 = json.dumps(V8_DOCUMENT, indent=1, ensure_ascii=False) + "\n"

TEXT_PROFILES = {
    "heap": HEAP,
    "go-count": GO_COUNT,
    "contention": CONTENTION,
    "threads": THREADS,
    "java-heap": JAVA_HEAP,
    "java-contention": JAVA_CONTENTION,
    "jemalloc": JEMALLOC,
    "symbols": SYMBOLS + JEMALLOC,
    "folded": FOLDED,
    "v8": V8,
}


def cpu_profile(records, trailer=MAPS, word="<Q", version=0, period=10000, ended=True):
    """A binary CPU profile of (count, addresses) records. `word` is a format of the struct module."""
    words = [0, 3, version, period, 0]
    for count, addresses in [*records, *[(0, [0])] * ended]:
        words += [count, len(addresses), *addresses]
    return b"".join(struct.pack(word, w) for w in words) + trailer.encode()


def save(content, name="input"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def load(content, *flags):
    """Reads content that must draw no warning, without symbolizing."""
    result = trueprof("-symbolize=none", "-strict", *flags, "-proto", save(content))
    assert result.err == ""
    return proto.parse(result.stdout)


def refusal(content, *flags):
    """The message for content that must be refused."""
    result = trueprof("-symbolize=none", *flags, "-raw", save(content), status=2)
    assert result.out == "" and "input" in result.err
    return result.err


def addresses_of(profile):
    return [[location.address for location in sample.stack] for sample in profile.samples]


def values_of(profile):
    return [sample.values for sample in profile.samples]
