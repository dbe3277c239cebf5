"""Writes and reads profile.proto, independently of the program under test."""

import gzip
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Mapping:
    file: str = ""
    start: int = 0
    limit: int = 0
    offset: int = 0
    build_id: str = ""
    has_functions: bool = False


@dataclass(frozen=True)
class Frame:
    name: str
    file: str = ""
    line: int = 0
    column: int = 0
    start_line: int = 0
    system_name: str | None = None  # by default the name


@dataclass(frozen=True)
class Location:
    frames: tuple = ()  # innermost first
    address: int = 0
    mapping: Mapping | None = None


@dataclass
class Sample:
    stack: list  # leaf first: each a Location, a Frame or a function's name
    values: list
    labels: list = field(default_factory=list)  # (key, text), (key, number) or (key, number, unit)


def varint(value):
    value &= 2**64 - 1
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes([*out, value])


def message(*fields):
    """Encodes (number, integer or bytes) pairs."""
    return b"".join(
        varint(number << 3 | 2) + varint(len(value)) + value
        if isinstance(value, bytes)
        else varint(number << 3) + varint(value)
        for number, value in fields
    )


def decode(data):
    """Splits a message into its values by field number."""
    fields, at = defaultdict(list), 0
    while at < len(data):
        key, at = read_varint(data, at)
        value, at = read_varint(data, at)
        fields[key >> 3].append(data[at : at + value] if key & 7 == 2 else value)
        at += value if key & 7 == 2 else 0
    return fields


def read_varint(data, at):
    value = shift = 0
    while True:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
        if data[at - 1] < 128:
            return value, at


def numbers(items):
    for item in items:
        at = 0
        while isinstance(item, bytes) and at < len(item):
            value, at = read_varint(item, at)
            yield value
        if isinstance(item, int):
            yield item


def signed(value):
    return value - (value >> 63 << 64)


def last(fields, number):
    return fields[number][-1] if fields[number] else 0


def as_location(entry):
    return entry if isinstance(entry, Location) else Location((entry if isinstance(entry, Frame) else Frame(entry),))


@dataclass
class Profile:
    samples: list = field(default_factory=list)
    types: list = field(default_factory=lambda: [("samples", "count")])
    mappings: list = field(default_factory=list)  # those of the locations are added
    period_type: tuple = ("cpu", "nanoseconds")
    period: int = 1
    time_nanos: int = 0
    duration_nanos: int = 0
    comments: list = field(default_factory=list)
    drop_frames: str = ""
    keep_frames: str = ""
    default_type: str = ""

    def encode(self):
        """The uncompressed bytes."""
        strings, functions, locations = {"": 0}, {}, {}
        mappings = {mapping: number for number, mapping in enumerate(self.mappings, 1)}

        def text(value):
            return strings.setdefault(value, len(strings))

        def number_in(table, key):
            return table.setdefault(key, len(table) + 1)

        def value_type(pair):
            return message((1, text(pair[0])), (2, text(pair[1])))

        def label(key, value, unit=""):
            return message((1, text(key)), (2, text(value)) if isinstance(value, str) else (3, value), (4, text(unit)))

        def line(f):
            function = (f.name, f.name if f.system_name is None else f.system_name, f.file, f.start_line)
            return message((1, number_in(functions, function)), (2, f.line), (3, f.column))

        out = [(1, value_type(pair)) for pair in self.types]
        for sample in self.samples:
            stack = b"".join(varint(number_in(locations, as_location(entry))) for entry in sample.stack)
            values = b"".join(map(varint, sample.values))
            out.append((2, message((1, stack), (2, values), *((3, label(*each)) for each in sample.labels))))
        for at, number in locations.items():
            mapping = number_in(mappings, at.mapping) if at.mapping else 0
            out.append((4, message((1, number), (2, mapping), (3, at.address), *((4, line(f)) for f in at.frames))))
        for m, number in mappings.items():
            row = (number, m.start, m.limit, m.offset, text(m.file), text(m.build_id), int(m.has_functions))
            out.append((3, message(*enumerate(row, 1))))
        for (*names, start_line), number in functions.items():
            out.append((5, message(*enumerate((number, *map(text, names), start_line), 1))))
        out += [(7, text(self.drop_frames)), (8, text(self.keep_frames)), (9, self.time_nanos)]
        out += [(10, self.duration_nanos), (11, value_type(self.period_type)), (12, self.period)]
        out += [*((13, text(comment)) for comment in self.comments), (14, text(self.default_type))]
        return message(*out, *((6, s.encode(errors="surrogateescape")) for s in strings))

    def write(self, path="profile.pb.gz"):
        Path(path).write_bytes(gzip.compress(self.encode(), 1))
        return Path(path).resolve()

    def stacks(self, column=-1):
        """Sums a column by `root;...;leaf`, inline frames included; an unnamed location is `?`."""
        totals = Counter()
        for sample in self.samples:
            names = [name for at in map(as_location, sample.stack) for name in [f.name for f in at.frames] or ["?"]]
            totals[";".join(reversed(names))] += sample.values[column]
        return dict(totals)


def parse(data):
    """Reads the bytes of a profile, gzipped or not."""
    top = decode(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)
    strings = [s.decode(errors="surrogateescape") for s in top[6]]

    def text(fields, number):
        return strings[last(fields, number)]

    def by_id(number):
        return {last(fields, 1): fields for fields in map(decode, top[number])}

    def frame(line):
        f = functions[last(line, 1)]
        system_name = None if text(f, 3) == text(f, 2) else text(f, 3)
        return Frame(text(f, 2), text(f, 4), signed(last(line, 2)), last(line, 3), last(f, 5), system_name)

    def label(x):
        if last(x, 2):
            return text(x, 1), text(x, 2)
        return (text(x, 1), signed(last(x, 3)), *([text(x, 4)] if last(x, 4) else []))

    functions = by_id(5)
    mappings = {
        n: Mapping(text(m, 5), last(m, 2), last(m, 3), last(m, 4), text(m, 6), bool(last(m, 7)))
        for n, m in by_id(3).items()
    }
    locations = {
        n: Location(tuple(frame(decode(line)) for line in at[4]), last(at, 3), mappings.get(last(at, 2)))
        for n, at in by_id(4).items()
    }
    period_type = decode(last(top, 11) or b"")
    return Profile(
        samples=[
            Sample(
                [locations[n] for n in numbers(s[1])],
                [signed(v) for v in numbers(s[2])],
                [label(decode(x)) for x in s[3]],
            )
            for s in map(decode, top[2])
        ],
        types=[(text(t, 1), text(t, 2)) for t in map(decode, top[1])],
        mappings=list(mappings.values()),
        period_type=(text(period_type, 1), text(period_type, 2)),
        period=last(top, 12),
        time_nanos=last(top, 9),
        duration_nanos=last(top, 10),
        comments=[strings[n] for n in numbers(top[13])],
        drop_frames=text(top, 7),
        keep_frames=text(top, 8),
        default_type=text(top, 14),
    )
