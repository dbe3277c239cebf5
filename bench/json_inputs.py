"""Writes a profile of a given shape in each JSON format, with the members that the format's usual writer gives it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from growth_inputs import Shape

Json = dict[str, Any]
START_MICROS = 336_043_691_785
# Each level with a cost of its own is a stack, so deeper ones would make the profile grow with the square of the depth.
COSTLY_LEVELS = 20


def encoded(document: Json) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode()


def call_tree(shape: Shape) -> tuple[list[tuple[int | None, int]], list[int]]:
    """The parent and function of each node, parents first, and each sample's node."""
    nodes: dict[tuple[int | None, int], int] = {}
    leaves = []
    for stack in shape.stacks:
        node = nodes.setdefault((None, stack[-1]), len(nodes))
        for function in reversed(stack[:-1]):
            node = nodes.setdefault((node, function), len(nodes))
        leaves.append(node)
    return list(nodes), leaves


def call_frame(function: int) -> Json:
    place = {"url": f"file:///app/module{function % 50}.js", "lineNumber": function, "columnNumber": 4}
    return {"functionName": f"f{function}" if function % 4 else "", "scriptId": str(function % 50)} | place


def v8_nodes(nodes: list[tuple[int | None, int]]) -> list[Json]:
    return [{"id": n, "parent": parent, "callFrame": call_frame(f)} for n, (parent, f) in enumerate(nodes)]


def v8(shape: Shape) -> bytes:
    nodes, leaves = call_tree(shape)
    deltas = [1000 + n % 90 for n in range(len(leaves))]
    return encoded({"nodes": v8_nodes(nodes), "startTime": START_MICROS, "samples": leaves, "timeDeltas": deltas})


def v8_heap(shape: Shape) -> bytes:
    """Each stack is a branch of its own, which is spelled out because it may be deeper than Python recurses."""
    frames = [json.dumps(call_frame(n)) for n in range(shape.functions)]

    def branch(stack: list[int]) -> str:
        sizes = [(frames[n], 64 * (level < COSTLY_LEVELS)) for level, n in enumerate(stack)]
        starts = (f'{{"callFrame":{frame},"selfSize":{size},"children":[' for frame, size in reversed(sizes))
        return "".join(starts) + "]}" * len(stack)

    branches = map(branch, shape.stacks)
    root = '"callFrame":{"functionName":"(root)"},"selfSize":0'
    return f'{{"head":{{{root},"children":[{",".join(branches)}]}}}}'.encode()


def chrome_samples(shape: Shape) -> bytes:
    nodes, leaves = call_tree(shape)
    listed, written = v8_nodes(nodes), 0
    common = {"cat": "disabled-by-default-v8.cpu_profiler", "id": "0x1", "ph": "P", "pid": 7403, "tid": 7403}
    events = [common | {"name": "Profile", "ts": START_MICROS, "args": {"data": {"startTime": START_MICROS}}}]
    for first in range(0, len(leaves), 100):
        samples = leaves[first : first + 100]
        needed = max(written, max(samples) + 1)
        data: Json = {"cpuProfile": {"nodes": listed[written:needed], "samples": samples}}
        data |= {"lines": [nodes[n][1] + 3 for n in samples], "timeDeltas": [130 + n % 20 for n in samples]}
        events.append(common | {"name": "ProfileChunk", "ts": START_MICROS + first * 140, "args": {"data": data}})
        written = needed
    return encoded({"traceEvents": events})


def nested_calls(shape: Shape) -> Iterator[tuple[int, int, int, int]]:
    """The sample, function, start and end of each call, innermost first."""
    for number, stack in enumerate(shape.stacks):
        middle = (2 * number + 1) * (shape.depth + 1)
        for level, function in enumerate(stack, 1):
            yield number, function, middle - min(level, COSTLY_LEVELS), middle + min(level, COSTLY_LEVELS)


def chrome_spans(shape: Shape) -> bytes:
    events = [
        {"pid": 9496, "tid": n % shape.label_values, "ph": "X", "ts": start, "dur": end - start, "name": f"Pass{f}"}
        for n, f, start, end in nested_calls(shape)
    ]
    return encoded({"traceEvents": events})


def speedscope(shape: Shape, profiles: list[Json]) -> bytes:
    frames = [{"name": f"f{n}", "file": f"/app/module{n % 50}.py", "line": n + 1} for n in range(shape.functions)]
    schema = "https://www.speedscope.app/file-format-schema.json"
    return encoded({"$schema": schema, "profiles": profiles, "shared": {"frames": frames}})


def speedscope_samples(shape: Shape) -> bytes:
    threads = [[stack[::-1] for stack in shape.stacks[n :: shape.label_values]] for n in range(shape.label_values)]
    profiles = [
        {
            "type": "sampled",
            "name": f"Thread {n}",
            "unit": "seconds",
            "samples": stacks,
            "weights": [0.01] * len(stacks),
        }
        for n, stacks in enumerate(threads)
    ]
    return speedscope(shape, profiles)


def speedscope_events(shape: Shape) -> bytes:
    calls = list(nested_calls(shape))
    steps = [(start, "O", f) for _, f, start, _ in reversed(calls)] + [(end, "C", f) for _, f, _, end in calls]
    events = [{"type": kind, "frame": f, "at": at} for at, kind, f in sorted(steps, key=lambda step: step[0])]
    return speedscope(shape, [{"type": "evented", "name": "main", "unit": "microseconds", "events": events}])


def libraries(shape: Shape) -> list[Json]:
    spans = ((shape.start(n), shape.start(n + 1)) for n in range(shape.mappings))
    return [{"path": f"/nonexistent/lib{start}.so", "start": start, "end": end, "offset": 0} for start, end in spans]


def firefox(shape: Shape) -> bytes:
    nodes, leaves = call_tree(shape)
    numbers = list(range(shape.functions))
    shared = {
        "stringArray": [f"f{n}" for n in numbers],
        "resourceTable": {"lib": list(range(shape.mappings))},
        "funcTable": {"name": numbers, "resource": [n % shape.mappings for n in numbers]},
        "frameTable": {"func": numbers, "address": [16 * n for n in numbers]},
        "stackTable": {"prefix": [parent for parent, _ in nodes], "frame": [function for _, function in nodes]},
    }
    threads = []
    for n in range(shape.label_values):
        stacks = leaves[n :: shape.label_values]
        samples = {"stack": stacks, "timeDeltas": [1 + stack % 977 / 1e6 for stack in stacks]}
        samples |= {"weight": [1] * len(stacks), "threadCPUDelta": [990 + stack % 20 for stack in stacks]}
        threads.append({"name": "worker", "pid": "1", "tid": n, "samples": samples})
    meta = {"interval": 1, "version": 24, "preprocessedProfileVersion": 60, "sampleUnits": {"threadCPUDelta": "µs"}}
    return encoded({"meta": meta, "libs": libraries(shape), "shared": shared, "threads": threads})


def gecko(shape: Shape) -> bytes:
    nodes, leaves = call_tree(shape)
    rows = [[leaf, n * 1.000137, 0, 990_000 + leaf % 9000] for n, leaf in enumerate(leaves)]
    thread = {
        "samples": {"schema": {"stack": 0, "time": 1, "eventDelay": 2, "threadCPUDelta": 3}, "data": rows},
        "stackTable": {"schema": {"prefix": 0, "frame": 1}, "data": nodes},
        "frameTable": {"schema": {"location": 0}, "data": [[n] for n in range(shape.functions)]},
        "stringTable": [hex(address) for address in shape.addresses],
    }
    meta = {"interval": 1, "version": 34, "sampleUnits": {"threadCPUDelta": "ns"}}
    return encoded({"libs": libraries(shape), "meta": meta, "threads": [thread]})
