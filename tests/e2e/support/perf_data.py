"""Writes perf.data, independently of perf and of the program under test."""

import os
import struct
import subprocess
from dataclasses import dataclass
from enum import IntFlag
from pathlib import Path

KERNEL, USER, GUEST_KERNEL = 1, 2, 4
IN_KERNEL, IN_USER, DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640  # markers within a call chain


class Field(IntFlag):
    IP = 1 << 0
    TID = 1 << 1
    TIME = 1 << 2
    ADDR = 1 << 3
    READ = 1 << 4
    CALLCHAIN = 1 << 5
    ID = 1 << 6
    CPU = 1 << 7
    PERIOD = 1 << 8
    STREAM_ID = 1 << 9
    RAW = 1 << 10
    BRANCH_STACK = 1 << 11
    REGS_USER = 1 << 12
    STACK_USER = 1 << 13
    WEIGHT = 1 << 14
    IDENTIFIER = 1 << 16


USUAL = Field.IP | Field.TID | Field.TIME | Field.ID | Field.PERIOD | Field.CALLCHAIN


@dataclass(frozen=True)
class Event:
    name: str = "cycles:u"
    id: int = 11
    type: int = 0
    config: int = 0
    period: int = 1000
    by_frequency: bool = False
    inherit: bool = False
    fields: Field = USUAL
    read_format: int = 0
    branch_type: int = 0
    registers: int = 0  # a mask
    switches: bool = False  # it asks for records of switches
    monotonic: bool = False  # as with perf record -k mono
    on_exec: bool = False  # it starts when the command does


def padded(text):
    data = text.encode()
    return data + bytes(8 - len(data) % 8)


class Recording:
    """Each method named after a record appends one. A record without a time comes just after the latest."""

    def __init__(self, *events, order="<", arch="x86_64"):
        self.events = events or (Event(),)
        self.order = order
        self.arch = arch
        self.records = []
        self.build_ids = []
        self.now = 1000

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def framed(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body=b"", misc=0):
        self.records.append(self.framed(kind, body, misc))

    def tick(self, time):
        time = self.now + 1 if time is None else time
        self.now = max(self.now, time)
        return time

    def select(self, event, parts):
        return b"".join(data for field, data in parts if field in event.fields)

    def add_timed(self, kind, body, misc=0, time=None, pid=0, tid=0):
        event = self.events[0]
        identity = [
            (Field.TID, self.pack("II", pid, tid)),
            (Field.TIME, self.pack("Q", self.tick(time))),
            (Field.ID, self.pack("Q", event.id)),
            (Field.STREAM_ID, self.pack("Q", 77)),
            (Field.CPU, self.pack("II", 3, 0)),
            (Field.IDENTIFIER, self.pack("Q", event.id)),
        ]
        self.add(kind, body + self.select(event, identity), misc)

    def comm(self, name, pid=100, tid=None, is_exec=False, time=None):
        self.add_timed(3, self.pack("II", pid, tid or pid) + padded(name), is_exec << 13, time)

    def fork(self, pid, parent=100, tid=None, made_up=False):
        self.add_timed(7, self.pack("IIIIQ", pid, parent, tid or pid, parent, 0), made_up << 13)

    def exit(self, pid=100, tid=None, time=None):
        self.add_timed(4, self.pack("IIIIQ", pid, 1, tid or pid, 1, 0), time=time)

    def switch(self, time, out=False, preempted=False, pid=100, tid=None):
        self.add_timed(14, b"", out << 13 | preempted << 14, time, pid, tid or pid)

    def mmap(self, path, start, size=0x1000, offset=0, pid=100, mode=USER, time=None):
        self.add_timed(1, self.pack("iiQQQ", pid, pid, start, size, offset) + padded(path), mode, time)

    def mmap2(self, path, start, size=0x1000, offset=0, pid=100, build_id="", executable=True, time=None, **file):
        """`file` may have an `inode`, its `generation` and its `device`."""
        identity = self.pack("B3x20s", len(build_id) // 2, bytes.fromhex(build_id))
        if not build_id:
            device = file.get("device", os.makedev(8, 1))
            identity = self.pack(
                "IIQQ", os.major(device), os.minor(device), file.get("inode", 8), file.get("generation", 0)
            )
        body = self.pack("IIQQQ", pid, pid, start, size, offset) + identity + self.pack("II", 1 + 4 * executable, 2)
        self.add_timed(10, body + padded(path), USER | (not executable) << 13 | bool(build_id) << 14, time)

    def build_id(self, path, build_id, mode=USER, states_size=True):
        body = self.pack("i20sB3x", -1, bytes.fromhex(build_id), len(build_id) // 2 * states_size) + padded(path)
        self.build_ids.append(self.framed(67, body, mode | states_size << 15))

    def end_round(self):
        self.add(68)

    def sample(self, *chain, pid=100, tid=None, time=None, period=1, event=None, mode=USER, **more):
        """`more` may have the words of `read`, the sources of `branches`, `registers` with their `abi`, a `stack`,
        the bytes of `raw`, the words of `simd`, and a `cpu`."""
        event = event or self.events[0]
        branches, stack = more.get("branches", []), more.get("stack", b"")
        index = [5] * (event.branch_type >> 17 & 1)
        counters = [6] * (event.branch_type >> 19 & 1) * len(branches)
        entries = [word for source in branches for word in (source, 0xBAD, 0)]
        registers = [more.get("abi", 2), *more["registers"], *more.get("simd", [])] if "registers" in more else [0]
        raw = more.get("raw", b"raw and pad.")
        raw += bytes((4 - len(raw)) % 8)
        copy = stack + b"\xee" * (64 - len(stack) % 8)
        parts = [
            (Field.IDENTIFIER, self.pack("Q", event.id)),
            (Field.IP, self.pack("Q", next((entry for entry in chain if entry < 2**64 - 4095), more.get("ip", 0)))),
            (Field.TID, self.pack("II", pid, pid if tid is None else tid)),
            (Field.TIME, self.pack("Q", self.tick(time))),
            (Field.ADDR, self.pack("Q", 0xDA7A)),
            (Field.ID, self.pack("Q", event.id)),
            (Field.STREAM_ID, self.pack("Q", 77)),
            (Field.CPU, self.pack("II", more.get("cpu", 3), 0)),
            (Field.PERIOD, self.pack("Q", period)),
            (Field.READ, self.words(more.get("read", []))),
            (Field.CALLCHAIN, self.words([len(chain), *chain])),
            (Field.RAW, self.pack("I", len(raw)) + raw),
            (Field.BRANCH_STACK, self.words([len(branches), *index, *entries, *counters])),
            (Field.REGS_USER, self.words(registers)),
            (Field.STACK_USER, self.pack("Q", len(copy)) + copy + self.pack("Q", len(stack)) if stack else bytes(8)),
            (Field.WEIGHT, self.pack("Q", 9)),
        ]
        self.add(9, self.select(event, parts), mode)

    def compress(self, kind=81, piece_size=37):
        """Packs all records into one zstd stream, cut into compressed records without regard to their ends."""
        stream = subprocess.run(["zstd", "-c"], input=b"".join(self.records), capture_output=True, check=True).stdout
        self.records = []
        for at in range(0, len(stream), piece_size):
            piece = stream[at : at + piece_size]
            self.add(kind, piece if kind == 81 else self.pack("Q", len(piece)) + piece + bytes(-len(piece) % 8))

    def attribute(self, event):
        bits = [18] + [10] * event.by_frequency + [1] * event.inherit
        bits += [12] * event.on_exec + [25] * event.monotonic + [26] * event.switches
        flags = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in bits)
        head = self.pack("IIQQQQQ", event.type, 128, event.config, event.period, event.fields, event.read_format, flags)
        tail = self.pack("QQII", event.branch_type, event.registers, 0, event.monotonic)
        return (head + bytes(24) + tail).ljust(128, b"\0")

    def string(self, text):
        return self.pack("I", len(padded(text))) + padded(text)

    def features(self):
        names = [self.attribute(e) + self.pack("I", 1) + self.string(e.name) + self.words([e.id]) for e in self.events]
        return {
            3: self.string("host"),
            6: self.string(self.arch),
            12: self.pack("II", len(names), 128) + b"".join(names),
        }

    def magic(self):
        return b"PERFILE2" if self.order == "<" else b"2ELIFREP"

    def as_pipe(self):
        attributes = [self.framed(64, self.attribute(e) + self.pack("Q", e.id)) for e in self.events]
        features = [self.framed(80, self.pack("Q", number) + data) for number, data in self.features().items()]
        return self.magic() + self.pack("Q", 16) + b"".join(attributes + features + self.build_ids + self.records)

    def as_file(self, finished=True, long_size=8, more_features=None):
        ids = self.words([e.id for e in self.events])
        attributes = b"".join(self.attribute(e) + self.pack("QQ", 104 + 8 * i, 8) for i, e in enumerate(self.events))
        records = b"".join(self.records)
        features = dict(sorted(({2: b"".join(self.build_ids)} | self.features() | (more_features or {})).items()))
        start = 104 + len(ids) + len(attributes)
        header = self.magic() + self.words([104, 144, 104 + len(ids), len(attributes), start, len(records) * finished])
        header += bytes(16) + self.pack("Q24x" if long_size == 8 else "I28x", sum(1 << number for number in features))
        sections, at = b"", start + len(records) + 16 * len(features)
        for data in features.values():
            sections, at = sections + self.pack("QQ", at, len(data)), at + len(data)
        return header + ids + attributes + records + (sections + b"".join(features.values()) if finished else b"")

    def write(self, path="perf.data"):
        Path(path).write_bytes(self.as_file())
        return path


class Jitdump:
    """Each method appends a record."""

    def __init__(self, order="<", of_v8=False):
        self.order = order
        self.line_shift = 0x40 * of_v8
        self.data = struct.pack(order + "6IQQ", 0x4A695444, 1, 40, 62, 0xDEADBEEF * of_v8, 100, 0, 0)
        self.count = 0

    def add(self, kind, time, layout, *values, tail=b""):
        body = struct.pack(self.order + layout, *values) + tail
        self.data += struct.pack(self.order + "IIQ", kind, 16 + len(body), time) + body

    def load(self, time, name, start, size=0x20, lines=()):
        """Each line is an offset, a number and the bytes of a file's name. Returns the code's number."""
        table = [struct.pack(self.order + "QII", start + self.line_shift + at, n, 0) + f + b"\0" for at, n, f in lines]
        if table:
            self.add(2, time, "QQ", start, len(table), tail=b"".join(table))
        self.count += 1
        self.add(0, time, "IIQQQQ", 100, 100, start, start, size, self.count, tail=name.encode() + bytes(1 + size))
        return self.count

    def move(self, time, number, old, new, size=0x20):
        self.add(1, time, "IIQQQQQ", 100, 100, new, old, new, size, number)
