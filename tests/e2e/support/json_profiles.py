"""Writes the JSON formats: speedscope's, Chrome's trace, the Firefox Profiler's two, and V8's heap profile."""

import json

from support.legacy import v8_node

MS = 1_000_000


def sampled(stacks, weights, unit="milliseconds", name="main", start=0):
    return {"type": "sampled", "name": name, "unit": unit, "startValue": start, "samples": stacks, "weights": weights}


def evented(script, unit="milliseconds", name="main"):
    """`script` is like "O0@1 C0@5": frame 0 opens at 1 and closes at 5."""
    steps = [(step[0], *step[1:].split("@")) for step in script.split()]
    events = [{"type": kind, "frame": int(frame), "at": json.loads(at)} for kind, frame, at in steps]
    return {"type": "evented", "name": name, "unit": unit, "startValue": 0, "endValue": 100, "events": events}


def speedscope(*profiles, frames="abc", **members):
    frames = [{"name": frame} if isinstance(frame, str) else frame for frame in frames]
    schema = {"$schema": "https://www.speedscope.app/file-format-schema.json"}
    return json.dumps(schema | {"profiles": profiles, "shared": {"frames": frames}} | members)


def event(phase, name, at, duration=None, pid=1, tid=1, **members):
    lasting = {} if duration is None else {"dur": duration}
    return {"ph": phase, "name": name, "ts": at, "pid": pid, "tid": tid} | lasting | members


def trace(*events, **members):
    return json.dumps({"traceEvents": events} | members)


def profile_start(at, key="0x1", **ids):
    return event("P", "Profile", at, id=key, args={"data": {"startTime": at}}, **ids)


def chunk(at, nodes, samples, key="0x1", pid=1, **more):
    """Samples 10 microseconds apart, written by another thread. `nodes` has the id, name and parent of each."""
    recording = {"nodes": [v8_node(number, name, url="a.js", parent=parent) for number, name, parent in nodes]}
    data = {"cpuProfile": recording | {"samples": samples}, "timeDeltas": [10] * len(samples)} | more
    return event("P", "ProfileChunk", at, pid=pid, tid=99, id=key, args={"data": data})


def heap_node(name, size, *children):
    frame = {"functionName": name, "url": "" if name == "(root)" else "a.js", "lineNumber": 4}
    return {"callFrame": frame, "selfSize": size, "children": children}


def columns(rows, *names):
    return {name: [row.get(name) for row in rows] for name in names} | {"length": len(rows)}


def stack_rows(stacks):
    """For stacks of frames, root first: the frames, the (prefix, frame) rows, and each stack's row."""
    frames, rows, leaves = [], [], []

    def find(table, item):
        table += [item] * (item not in table)
        return table.index(item)

    for stack in stacks:
        row = None
        for frame in stack:
            row = find(rows, (row, find(frames, frame)))
        leaves.append(row)
    return frames, rows, leaves


def processed(stacks, version=49, libs=(), meta=None, **samples):
    """One thread in the layout of a version. A frame is a name, or a dict of name, file, lib and frame columns."""
    frames, rows, leaves = stack_rows([[{"name": f} if isinstance(f, str) else f for f in stack] for stack in stacks])
    strings = [text for frame in frames for text in (frame["name"], frame.get("file", ""))]
    files = [2 * n + 1 if "file" in frame else None for n, frame in enumerate(frames)]
    numbers = list(range(len(frames)))
    tables = {
        "stackTable": {"prefix": [row[0] for row in rows], "frame": [row[1] for row in rows]},
        "frameTable": columns(frames, "address", "line", "inlineDepth") | {"func": numbers},
        "funcTable": columns(frames, "lineNumber") | {"name": [2 * n for n in numbers], "resource": numbers},
        "resourceTable": columns(frames, "lib"),
    }
    times = {"timeDeltas": [1] * len(leaves)} if version >= 50 else {"time": list(range(1, len(leaves) + 1))}
    thread = {"name": "main", "processName": "app", "pid": "7", "tid": 8}
    thread["samples"] = {"stack": leaves, "weight": None, "weightType": "samples"} | times | samples
    document = {"meta": {"version": 24, "preprocessedProfileVersion": version, "interval": 1, "startTime": 1.7e12}}
    document["meta"] |= meta or {}
    shared = {}
    (document if version >= 41 else thread)["libs"] = libs
    (shared if version >= 56 else thread)["stringArray"] = strings
    if version >= 58:
        shared["sources"] = {"filename": files}
        tables["funcTable"]["source"] = numbers
    else:
        tables["funcTable"]["fileName"] = files
    if version >= 66:
        prefixes = tables["stackTable"].pop("prefix")
        tables["stackTable"]["prefixOffset"] = [0 if p is None else n - p for n, p in enumerate(prefixes)]
    if version >= 70:
        tables["frameTable"]["lib"] = [-1 if lib is None else lib for lib in tables["resourceTable"].pop("lib")]
    (shared if version >= 60 else thread).update(tables)
    return document | {"threads": [thread], "shared": shared}


def gecko(stacks, pid=7, start=1.7e12, libs=(), processes=(), version=30):
    frames, rows, leaves = stack_rows(stacks)
    thread = {
        "name": "GeckoMain",
        "pid": pid,
        "tid": pid,
        "samples": {"schema": {"time": 1, "stack": 0}, "data": [[leaf, n] for n, leaf in enumerate(leaves)]},
        "stackTable": {"data": rows, "schema": {"prefix": 0, "frame": 1}},
        "frameTable": {"schema": {"location": 0, "line": 2}, "data": [[n, False] for n in range(len(frames))]},
        "stringTable": frames,
    }
    meta = {"version": version, "interval": 1, "startTime": start}
    return {"libs": libs, "meta": meta, "threads": [thread], "processes": processes}


LIBRARY = {"name": "app", "path": "/gone/app", "codeId": "AB" * 20, "start": 0x5000, "end": 0x9000, "offset": 0}
INLINED = [{"name": "main", "lib": 0}, {"name": "in\u00e9", "file": "a.c", "line": 3, "inlineDepth": 1, "lib": 0}]
UNNAMED = {"name": "0x1010", "address": 0x1010, "lib": 0}

SPECIMENS = {
    "speedscope": speedscope(sampled([[0, 1], [0]], [2, 1]), evented("O0@0 O2@1 C2@2 C0@4", name="Thread (4)")),
    "chrome-spans": trace(
        event("X", "a", 0, 9, args={"detail": "x"}),
        event("B", "b (b.py:3)", 1),
        event("E", "", 3),
        event("M", "thread_name", 0, args={"name": "main"}),
    ),
    "chrome-chunks": trace(profile_start(0), chunk(50, [(1, "", None), (2, "f", 1)], [2, 1, 2], lines=[3, 0, 4])),
    "chrome-samples": trace(
        samples=[{"ts": 1, "sf": 2}], stackFrames={1: {"name": "a"}, 2: {"name": "b", "parent": 1}}
    ),
    "firefox": json.dumps(processed([INLINED, [UNNAMED]], 70, [LIBRARY])),
    "gecko": json.dumps(
        gecko([["(root)", "0x6010", "f (a.js:1:2)"]], libs=[LIBRARY], processes=[gecko([["g (in libc.so.6)"]], 9)])
    ),
    "v8-heap": json.dumps({"head": heap_node("(root)", 0, heap_node("f", 16, heap_node("", 8))), "samples": []}),
}
