"""Writes a profile of a given shape in each format that trueprof reads."""

from __future__ import annotations

import gzip
import json
import random
import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import json_inputs
from profile_proto import encode_bytes, encode_numbers, encode_varint

Stack = list[int]  # functions, leaf first


@dataclass(frozen=True)
class Shape:
    samples: int
    functions: int = 500
    depth: int = 8
    mappings: int = 1
    label_values: int = 1  # distinct ones in the profile
    label_keys: int = 1  # on each sample
    events: int = 0  # by default one for each sample
    threads: int = 8

    @cached_property
    def stacks(self) -> list[Stack]:
        rng = random.Random(1)
        return [rng.choices(range(self.functions), k=self.depth) for _ in range(self.samples)]

    def start(self, mapping: int) -> int:
        return (mapping + 1) << 28

    @cached_property
    def addresses(self) -> list[int]:
        return [self.start(n % self.mappings) + 16 * (n // self.mappings + 1) for n in range(self.functions)]

    def spelled(self, spell: Callable[[int], str], separator: str = " ") -> list[str]:
        words = [spell(n) for n in range(self.functions)]
        return [separator.join([words[n] for n in stack]) for stack in self.stacks]

    @cached_property
    def in_hex(self) -> list[str]:
        return self.spelled(lambda n: hex(self.addresses[n]))

    @cached_property
    def in_binary(self) -> list[bytes]:
        return [words(*[self.addresses[n] for n in stack]) for stack in self.stacks]

    @cached_property
    def memory_map(self) -> str:
        spans = (f"{self.start(n):x}-{self.start(n) + LIBRARY_SIZE:x}" for n in range(self.mappings))
        return "".join(f"{span} r-xp 00000000 08:01 42 {library(n)}\n" for n, span in enumerate(spans))


LIBRARY_SIZE = 1 << 24


def library(number: int) -> str:
    return f"/nonexistent/lib{number}.so"


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def text(header: str, rows: Iterable[str], trailer: str = "") -> bytes:
    return (header + "".join(rows) + trailer).encode()


def proto(shape: Shape, named: bool = True) -> bytes:
    strings = {"": 0}

    def string(value: str) -> int:
        return strings.setdefault(value, len(strings))

    def labels(value: int) -> bytes:
        pairs = ((string(f"key{key}"), string(f"value{value}")) for key in range(shape.label_keys))
        return b"".join(encode_bytes(3, encode_numbers(*pair)) for pair in pairs)

    label_sets = [labels(n) for n in range(shape.label_values)]
    ids = [encode_varint(n + 1) for n in range(shape.functions)]
    out = [encode_bytes(1, encode_numbers(string("samples"), string("count")))]
    for n, stack in enumerate(shape.stacks):
        body = encode_bytes(1, b"".join([ids[at] for at in stack])) + encode_numbers(1 + n % 7, first=2)
        out.append(encode_bytes(2, body + label_sets[n % shape.label_values]))
    for n in range(shape.mappings):
        span = shape.start(n), shape.start(n) + LIBRARY_SIZE
        out.append(encode_bytes(3, encode_numbers(n + 1, *span, 0, string(library(n)), 0, named)))
    for n, address in enumerate(shape.addresses):
        line = encode_bytes(4, encode_numbers(n + 1, 1 + n % 20)) * named
        out.append(encode_bytes(4, encode_numbers(n + 1, n % shape.mappings + 1, address) + line))
        name = string(f"f{n}")
        out.append(encode_bytes(5, encode_numbers(n + 1, name, name, string("app.c"))) * named)
    return b"".join(out + [encode_bytes(6, value.encode()) for value in strings])


def recording(shape: Shape) -> bytes:
    """As trueprof record saves one: gzipped, with events that run or wait for about a millisecond."""
    rng = random.Random(1)
    count = shape.events or shape.samples
    columns: list[list[int]] = [[] for _ in range(5)]
    lengths = [0, 0]
    for n in range(count):
        kind, length = n % 4 // 3, rng.randrange(990_000, 1_010_000)
        sample = rng.randrange(shape.samples) // (1 + (n < count // 3))  # the first third is a phase
        change, lengths[kind] = length - lengths[kind], length
        cells = kind, 2 * (length // shape.threads), 2 * abs(change) - (change < 0), sample, n % shape.threads + 1
        for column, cell in zip(columns, cells, strict=True):
            column.append(cell)
    fields = [encode_numbers(1, shape.samples)]
    fields += [encode_bytes(4, encode_numbers(1, n + 1)) for n in range(shape.threads)]
    fields += [encode_bytes(5, encode_numbers(1, 0, 0, kind, 1)) for kind in (0, 1)]
    fields += [encode_bytes(n, b"".join(map(encode_varint, column))) for n, column in enumerate(columns, 6)]
    return gzip.compress(proto(shape) + encode_bytes(1979, b"".join(fields)), 1)


def cpu(shape: Shape) -> bytes:
    records = b"".join(words(1, shape.depth) + stack for stack in shape.in_binary)
    return words(0, 3, 0, 10000, 0) + records + words(0, 1, 0) + shape.memory_map.encode()


def heap(shape: Shape) -> bytes:
    totals = f"{shape.samples}: {8 * shape.samples}"
    rows = (f"1: 8 [1: 8] @ {stack}\n" for stack in shape.in_hex)
    return text(f"heap profile: {totals} [{totals}] @ heapprofile\n", rows, f"\nMAPPED_LIBRARIES:\n{shape.memory_map}")


def symbol_section(shape: Shape) -> bytes:
    rows = (f"{at - 1:#x} f{n}\n{at:#x} f{n}\n" for n, at in enumerate(shape.addresses))
    return text("--- symbol\nbinary=app\n", rows, "---\n--- heap\n") + heap(shape)


def go_count(shape: Shape) -> bytes:
    return text(f"goroutine profile: total {shape.samples}\n", (f"1 @ {stack}\n" for stack in shape.in_hex))


def contention(shape: Shape) -> bytes:
    rows = (f"5 1 @ {stack}\n" for stack in shape.in_hex)
    return text("--- contentionz 1 ---\ncycles/second = 1000\n", rows, f"--- Memory map: ---\n{shape.memory_map}")


def threads(shape: Shape) -> bytes:
    rows = (f"--- Thread {n:x} (name: t/{n}) stack: ---\n  {stack}\n" for n, stack in enumerate(shape.in_hex))
    return text("--- threadz 1 ---\n", rows, f"--- Memory map: ---\n{shape.memory_map}")


def java(shape: Shape) -> bytes:
    rows = (f"8 1 @ {stack}\n" for stack in shape.in_hex)
    names = "".join(f" {at:#x} App.f{n} (App.java:1)\n" for n, at in enumerate(shape.addresses))
    return text("--- heapz 1 ---\nformat = java\nresolution = bytes\n", rows, names)


def jemalloc(shape: Shape) -> bytes:
    counts = "1: 8 [0: 0]\n"
    rows = (f"@ {stack}\n  t*: {counts}  t{n % shape.label_values}: {counts}" for n, stack in enumerate(shape.in_hex))
    header = f"heap_v2/1\n  t*: {shape.samples}: {8 * shape.samples} [0: 0]\n"
    return text(header, rows, f"\nMAPPED_LIBRARIES:\n{shape.memory_map}")


def folded(shape: Shape) -> bytes:
    return text("", (f"{stack} 1\n" for stack in shape.spelled(lambda n: f"f{n}", ";")))


def memprof(shape: Shape) -> bytes:
    def section(items: list[bytes]) -> bytes:
        data = words(len(items)) + b"".join(items)
        return data + bytes(-len(data) % 8)

    starts = map(shape.start, range(shape.mappings))
    block = struct.pack("<I24xQ", 1, 8).ljust(132, b"\0")  # of version 3, with one allocation of 8 bytes
    sections = [
        section([words(at, at + LIBRARY_SIZE, at, 8, at, 0, 0, 0) for at in starts]),
        section([words(n + 1) + block for n in range(shape.samples)]),
        section([words(n + 1, shape.depth) + stack for n, stack in enumerate(shape.in_binary)]),
    ]
    offsets = [48 + sum(map(len, sections[:count])) for count in range(4)]
    return b"\x81rforpm\xff" + words(3, offsets[3], *offsets[:3]) + b"".join(sections)


def perf_data(shape: Shape) -> bytes:
    """In the form for pipes. Each sample has an address, a thread and a call chain."""

    def record(kind: int, body: bytes) -> bytes:
        body += bytes(-len(body) % 8)
        return struct.pack("<IHH", kind, 2, 8 + len(body)) + body

    out = [b"PERFILE2" + words(16), record(64, struct.pack("<IIQQQ", 0, 128, 0, 1000, 0b100011).ljust(136, b"\0"))]
    for n in range(shape.mappings):
        out.append(
            record(1, struct.pack("<II", 1, 1) + words(shape.start(n), LIBRARY_SIZE, 0) + f"{library(n)}\0".encode())
        )
    for n, stack in enumerate(shape.in_binary):
        thread = struct.pack("<II", 1, 1 + n % shape.label_values)
        out.append(record(9, stack[:8] + thread + words(shape.depth + 1, 2**64 - 512) + stack))
    return b"".join(out)


def perf_script(shape: Shape) -> bytes:
    stacks = shape.spelled(lambda n: f"\t{shape.addresses[n]:x} f{n}+0x1 ({library(n % shape.mappings)})\n", "")
    return text("", (f"app {1 + n % shape.label_values} 1.000000: 1 cycles:\n{s}\n" for n, s in enumerate(stacks)))


def jfr(shape: Shape) -> bytes:
    """One chunk, with only the types and fields that a sample needs."""
    types = {
        "int": "",
        "java.lang.String": "",
        "Thread": "javaName:1 osThreadId:0",
        "Method": "name:1",
        "StackFrame": "method:*3 lineNumber:0",
        "StackTrace": "frames:4[]",
        "jdk.ExecutionSample": "startTime:0 sampledThread:*2 stackTrace:*5",
    }
    first_id = 10
    strings: dict[str, int] = {}

    def numbers(*values: int) -> bytes:
        return b"".join(map(encode_varint, values))

    def string(value: str) -> bytes:
        return numbers(3, len(value)) + value.encode()

    def event(kind: int, body: bytes) -> bytes:
        size = 5 + len(body)
        return bytes([*(size >> shift & 127 | 128 for shift in (0, 7, 14)), size >> 21, kind]) + body

    def element(tag: str, attributes: dict[str, object], children: list[bytes]) -> bytes:
        texts = [tag, *(str(word) for pair in attributes.items() for word in pair)]
        name, *rest = (strings.setdefault(word, len(strings)) for word in texts)
        return numbers(name, len(attributes), *rest, len(children)) + b"".join(children)

    def field(declared: str) -> bytes:
        name, kind = declared.split(":")
        forms = {"constantPool": str("*" in kind).lower(), "dimension": int("[]" in kind)}
        return element("field", {"name": name, "class": first_id + int(kind.strip("*[]")), **forms}, [])

    def pool(kind: int, values: list[bytes]) -> bytes:
        return numbers(first_id + kind, len(values)) + b"".join(numbers(n + 1) + v for n, v in enumerate(values))

    classes = [
        element("class", {"name": name, "id": first_id + n}, [field(declared) for declared in fields.split()])
        for n, (name, fields) in enumerate(types.items())
    ]
    root = element("root", {}, classes)
    metadata = event(0, numbers(0, 0, 0, len(strings)) + b"".join(map(string, strings)) + root)
    frames = [numbers(n + 1, 1 + n % 20) for n in range(shape.functions)]
    pools = [
        pool(2, [string(f"t{n}") + numbers(n + 1) for n in range(shape.label_values)]),
        pool(3, [string(f"f{n}") for n in range(shape.functions)]),
        pool(5, [numbers(shape.depth) + b"".join([frames[n] for n in stack]) for stack in shape.stacks]),
    ]
    samples = (event(first_id + 6, numbers(n + 1, 1 + n % shape.label_values, n + 1)) for n in range(shape.samples))
    body = metadata + event(1, numbers(0, 0, 0, 0, len(pools)) + b"".join(pools)) + b"".join(samples)
    return b"FLR\0" + struct.pack(">HH7QI", 2, 0, 68 + len(body), 68 + len(metadata), 68, 0, 0, 0, 10**9, 1) + body


def heaptrack(shape: Shape) -> bytes:
    rows = [f"s {len(library(n)):x} {library(n)}\n" for n in range(shape.mappings)]
    for n, at in enumerate(shape.addresses):
        rows.append(f"s {len(str(n)) + 1:x} f{n}\ni {at:x} {1 + n % shape.mappings:x} {shape.mappings + 1 + n:x}\n")
    for sample, stack in enumerate(shape.stacks):
        first = sample * shape.depth
        rows += [f"t {n + 1:x} {level and first + level:x}\n" for level, n in enumerate(reversed(stack))]
        rows.append(f"a 8 {first + shape.depth:x}\n+ {sample:x}\nc {sample:x}\n")
    return text("v 10400 3\nX app\n", rows, "\n# strings: 0\n# ips: 0\n")


def massif(shape: Shape) -> bytes:
    sizes = f"mem_heap_B={8 * shape.samples}\nmem_heap_extra_B=0\nmem_stacks_B=0\n"
    header = f"desc: (none)\ncmd: app\ntime_unit: i\nsnapshot=0\ntime=0\n{sizes}heap_tree=peak\n"
    rows = (
        f" n{int(level < shape.depth)}: 8 0x10: f{n} (app.c:1)\n"
        for stack in shape.stacks
        for level, n in enumerate(stack, 1)
    )
    return text(f"{header}n{shape.samples}: {8 * shape.samples} (heap allocation functions)\n", rows)


def dhat(shape: Shape) -> bytes:
    points = [{"tb": 8, "tbk": 1, "fs": stack} for stack in shape.stacks]
    frames = [f"{at:#x}: f{n} (app.c:1)" for n, at in enumerate(shape.addresses)]
    return json.dumps({"dhatFileVersion": 2, "mode": "heap", "pps": points, "ftbl": frames}).encode()


def goroutines(shape: Shape) -> bytes:
    rows = (
        f"goroutine {n + 1} [select]:\n{stack}created by main.start{n % shape.label_values}\n\tapp.go:1 +0x1\n\n"
        for n, stack in enumerate(shape.spelled(lambda n: f"main.f{n}(0x1)\n\tapp.go:1 +0x1\n", ""))
    )
    return text("", rows)


def bpftrace(shape: Shape) -> bytes:
    stacks = shape.spelled(lambda n: f"    f{n}+1\n", "")
    return text("", (f"@[\n{stack}, app{n % shape.label_values}]: 1\n" for n, stack in enumerate(stacks)))


def dtrace(shape: Shape) -> bytes:
    stacks = shape.spelled(lambda n: f"{'':14}lib{n % shape.mappings}`f{n}+0x1\n", "")
    return text("", (f"  app{n % shape.label_values}\n{stack}{1:17}\n\n" for n, stack in enumerate(stacks)))


# Each writer, and what its format can express besides samples, functions and depth.
FORMATS: dict[str, tuple[Callable[[Shape], bytes], list[str]]] = {
    "proto": (proto, ["mappings", "label values", "label keys"]),
    "cpu": (cpu, ["mappings"]),
    "heap": (heap, ["mappings"]),
    "symbol section": (symbol_section, ["mappings"]),
    "go count": (go_count, []),
    "contention": (contention, ["mappings"]),
    "threads": (threads, ["mappings"]),
    "java": (java, []),
    "jemalloc": (jemalloc, ["mappings", "label values"]),
    "folded": (folded, []),
    "bpftrace": (bpftrace, ["label values"]),
    "dtrace": (dtrace, ["mappings", "label values"]),
    "v8": (json_inputs.v8, []),
    "v8 heap": (json_inputs.v8_heap, []),
    "chrome samples": (json_inputs.chrome_samples, []),
    "chrome spans": (json_inputs.chrome_spans, ["label values"]),
    "speedscope samples": (json_inputs.speedscope_samples, ["label values"]),
    "speedscope events": (json_inputs.speedscope_events, []),
    "firefox": (json_inputs.firefox, ["mappings", "label values"]),
    "gecko": (json_inputs.gecko, ["mappings"]),
    "jfr": (jfr, ["label values"]),
    "heaptrack": (heaptrack, ["mappings"]),
    "massif": (massif, []),
    "dhat": (dhat, []),
    "goroutines": (goroutines, ["label values"]),
    "memprof": (memprof, ["mappings"]),
    "perf.data": (perf_data, ["mappings", "label values"]),
    "perf script": (perf_script, ["mappings", "label values"]),
}
