"""Reads a profile back as stacks and labels, and holds a small input of each format of heap profilers and dumps."""

import json
from collections import Counter

from support import jfr, proto
from support.legacy import save
from support.run import trueprof


def stacks_in(path, *flags, warning=None):
    """Maps "ROOT;...;LEAF" to its value. Under `warning`, standard error must hold that text."""
    result = trueprof(*([] if warning else ["-strict"]), *flags, "-folded", path)
    assert not warning or warning in result.err, result.err
    return {stack: int(value) for stack, value in (line.rsplit(" ", 1) for line in result.out.splitlines())}


def stacks_of(content, *flags, **options):
    return stacks_in(save(content), *flags, **options)


def by_leaf(stacks):
    sums = Counter()
    for stack, value in stacks.items():
        sums[stack.rsplit(";", 1)[-1]] += value
    return sums


def by_label(path, key, sample_type):
    """Sums a sample type by the values of one label."""
    profile = proto.parse(trueprof("-proto", path).stdout)
    column, sums = [name for name, _ in profile.types].index(sample_type), Counter()
    for sample in profile.samples:
        for label in sample.labels:
            if label[0] == key:
                sums[label[1]] += sample.values[column]
    return +sums


# `load` holds 0x30 bytes at the peak. `parse` has its own peak later, when the heap is smaller.
HEAPTRACK = """\
v 10400 3
X ./app --password=hunter2
I 1000 5e26b9
S leak:load
s 8 /srv/app
s 4 main
s 5 app.c
i 401010 1 2 3 a
t 1 0
s 4 load
s 4 grow
i 401020 1 5 3 10 4 3 1f
t 2 1
s 10 parse(char, int)
i 401030 1 6
t 3 1
s e /lib/libz.so.1
i 7f0010 7
t 4 3
s 1b operator new(unsigned long)
i 7f0020 7 8
t 5 3
a 10 2
a 20 4
a 1 5
+ 0
+ 0
c 3e8
R 38a
+ 0
+ 2
- 0
- 0
- 0
c 7d0
+ 1
c bb8

# strings: 8
# ips: 5
"""


def snapshot(number, heap, tree="empty", nodes=""):
    sizes = f"mem_heap_B={heap}\nmem_heap_extra_B=0\nmem_stacks_B=0\n"
    root = f"n{nodes.count(chr(10) + ' n')}: {heap} (heap allocation functions) malloc/new/new[], --alloc-fns, etc."
    return f"#-----------\nsnapshot={number}\n#-----------\ntime={number}00\n{sizes}heap_tree={tree}\n" + (
        root + nodes + "\n" if nodes else ""
    )


MASSIF_HEADER = "desc: --time-unit=ms\ncmd: ./app\ntime_unit: ms\n"
MASSIF_TREE = """
 n2: 900 0x109187: Cart::grow(int) (my cart (old).cc:4)
  n0: 600 0x1091AB: main (main.cc:5)
  n0: 200 in 2 places, all below massif's threshold (1.00%)
 n1: 100 0x4A0000: ??? (in /usr/lib/libz.so.1)
  n0: 100 0x4B0000: (below main) (libc_start_call_main.h:58)"""
MASSIF = (
    MASSIF_HEADER
    + snapshot(0, 0)
    + snapshot(1, 1000, "peak", MASSIF_TREE)
    + snapshot(2, 500)
    + snapshot(3, 50, "detailed", "\n n0: 50 0x1091AB: main (main.cc:9)")
)

DHAT_DOCUMENT = {
    "dhatFileVersion": 2,
    "mode": "rust-heap",
    "cmd": "app --password=hunter2",
    "pps": [
        {"tb": 96, "tbk": 3, "tl": 9, "gb": 64, "gbk": 2, "eb": 32, "ebk": 1, "fs": [1, 2, 3]},
        {"tb": 5, "tbk": 1, "tl": 9, "gb": 0, "gbk": 0, "eb": 0, "ebk": 0, "fs": [4, 3]},
    ],
    "ftbl": [
        "[root]",
        "0x55d0: <dhat::Alloc as core::alloc::global::GlobalAlloc>::alloc (dhat-0.3.3/src/lib.rs:1176:9)",
        "0x55e0: <app::Cart<T> as core::clone::Clone>::clone (app/src/cart.rs:12:5)",
        "0x55f0: app::main (app/src/main.rs:7:14)",
        "0x5600: ??? (???:0:0)",
    ],
}

GOROUTINES = """\
goroutine 1 [running]:
main.main()
\t/src/my app/main.go:50 +0x2dd

goroutine 7 [chan receive, 12 minutes, locked to thread]:
main.(*Queue[...]).Pop(...)
\t/src/my app/queue.go:18
main.worker({0x4b6a20?, 0xc000010000}, 0x0?)
\t/src/my app/main.go:27 +0x3f
created by main.main in goroutine 1
\t/src/my app/main.go:39 +0x72

goroutine 8 [select labels:{"tenant": "red, [old]"}]:
main.worker(0x0?)
\t/src/my app/main.go:29 +0x3f
created by main.start.func1
\t/src/my app/main.go:39 +0x72
"""


def specimens_with_names():
    chunk = jfr.Chunk().settings(event="cpu", interval=0).event("jdk.ExecutionSample", "a/B.c:3 a/B.main:9")
    chunk.event("jdk.ObjectAllocationSample", "a/B.c:4", objectClass="[B", weight=64)
    texts = {"heaptrack": HEAPTRACK, "massif": MASSIF, "dhat": json.dumps(DHAT_DOCUMENT), "goroutines": GOROUTINES * 2}
    return {name: text.encode() for name, text in texts.items()} | {"jfr": chunk.encode()}
