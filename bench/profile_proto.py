"""Reads and writes just enough of profile.proto to generate inputs and to compare outputs."""

from __future__ import annotations

import gzip
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple


class Function(NamedTuple):
    name: str
    file: str
    start_line: int


class Mapping(NamedTuple):
    file: str
    build_id: str
    start: int
    limit: int
    offset: int
    symbolized: bool


class Location(NamedTuple):
    address: int
    lines: tuple[tuple[Function, int], ...] = ()  # innermost inlined frame first
    mapping: Mapping | None = None  # of a profile that was read


class Sample(NamedTuple):
    stack: Sequence[int]  # keys of Profile.locations, leaf first
    values: Sequence[int]
    labels: tuple[tuple[str, str | int], ...] = ()


@dataclass
class Profile:
    locations: dict[int, Location]
    samples: Iterable[Sample]


def _varints(data: bytes) -> Iterator[int]:
    value = shift = 0
    for byte in data:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield value
            value = shift = 0


def _message(data: bytes) -> dict[int, list[Any]]:
    """Groups a message's varint and length-delimited fields by field number."""
    fields: dict[int, list[Any]] = {}
    at = 0

    def varint() -> int:
        nonlocal at
        start = at
        while data[at] > 127:
            at += 1
        at += 1
        return next(_varints(data[start:at]))

    while at < len(data):
        tag, value = varint(), varint()
        if tag & 7 == 0:
            fields.setdefault(tag >> 3, []).append(value)
        elif tag & 7 == 2:
            fields.setdefault(tag >> 3, []).append(data[at : at + value])
            at += value
        else:
            raise ValueError(f"unexpected wire type {tag & 7}")
    return fields


def _scalar(fields: dict[int, list[Any]], number: int) -> int:
    return int(fields.get(number, [0])[-1])


def _repeated(fields: dict[int, list[Any]], number: int) -> list[int]:
    values: list[int] = []
    for item in fields.get(number, []):
        values.extend(_varints(item) if isinstance(item, bytes) else [item])
    return values


def decode(data: bytes) -> Profile:
    """Reads a gzipped profile; its samples are decoded lazily, in one pass."""
    top = _message(gzip.decompress(data))
    strings = [text.decode(errors="replace") for text in top[6]]
    functions = {
        _scalar(f, 1): Function(strings[_scalar(f, 2)], strings[_scalar(f, 4)], _scalar(f, 5))
        for f in map(_message, top.get(5, []))
    }
    mappings = {
        _scalar(m, 1): Mapping(
            file=strings[_scalar(m, 5)],
            build_id=strings[_scalar(m, 6)],
            start=_scalar(m, 2),
            limit=_scalar(m, 3),
            offset=_scalar(m, 4),
            symbolized=bool(_scalar(m, 7)),
        )
        for m in map(_message, top.get(3, []))
    }
    locations = {}
    for location in map(_message, top.get(4, [])):
        lines = tuple((functions[_scalar(x, 1)], _scalar(x, 2)) for x in map(_message, location.get(4, [])))
        locations[_scalar(location, 1)] = Location(_scalar(location, 3), lines, mappings.get(_scalar(location, 2)))

    @cache
    def label(data: bytes) -> tuple[str, str | int]:
        fields = _message(data)
        return strings[_scalar(fields, 1)], strings[_scalar(fields, 2)] or _scalar(fields, 3)

    samples = (
        Sample(_repeated(s, 1), _repeated(s, 2), tuple(map(label, s.get(3, [])))) for s in map(_message, top.get(2, []))
    )
    return Profile(locations, samples)


def stacks(data: bytes) -> list[tuple[list[Location], Sequence[int]]]:
    """Each sample of a gzipped profile, as its locations from the leaf on and its values."""
    profile = decode(data)
    return [([profile.locations[key] for key in stack], values) for stack, values, _ in profile.samples]


def digest(path: Path) -> int:
    """Hashes what a profile says, whatever its ids, sample order or grouping of equal stacks."""

    def hashed(data: bytes) -> bytes:
        return hashlib.blake2b(data, digest_size=8).digest()

    profile = decode(path.read_bytes())
    frames = {
        key: hashed(repr((location.address, location.lines)).encode()) for key, location in profile.locations.items()
    }
    total = 0
    for stack, values, labels in profile.samples:
        identity = b"".join(frames[key] for key in stack) + repr(sorted(map(repr, labels))).encode()
        for column, value in enumerate(values):
            total += value * int.from_bytes(hashed(identity + bytes([column])), "little")
    return total % 2**64


@cache
def encode_varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + encode_varint(value >> 7)


def zigzag(value: int) -> int:
    return value << 1 ^ value >> 63


def encode_bytes(number: int, data: bytes) -> bytes:
    return encode_varint(number << 3 | 2) + encode_varint(len(data)) + data


def encode_numbers(*values: int, first: int = 1) -> bytes:
    """Encodes consecutively numbered varint fields, leaving out zeros."""
    return b"".join([encode_varint(n << 3) + encode_varint(v) for n, v in enumerate(values, first) if v])


def encode_cpu(profile: Profile, mapping: Mapping, period_ns: int) -> bytes:
    """Encodes a gzipped CPU profile, numbering everything in order of first use as profilers do."""
    strings = {"": 0}
    function_ids: dict[Function, int] = {}
    location_ids: dict[int, bytes] = {}

    def string(text: str) -> int:
        return strings.setdefault(text, len(strings))

    @cache
    def label(key: str, value: str | int) -> bytes:
        if isinstance(value, str):
            return encode_bytes(3, encode_numbers(string(key), string(value)))
        return encode_bytes(3, encode_numbers(string(key), 0, value))

    cpu = encode_numbers(string("cpu"), string("nanoseconds"))
    out = [encode_bytes(1, encode_numbers(string("samples"), string("count"))), encode_bytes(1, cpu)]
    for stack, values, labels in profile.samples:
        for key in stack:
            if key not in location_ids:
                location_ids[key] = encode_varint(len(location_ids) + 1)
        body = encode_bytes(1, b"".join([location_ids[key] for key in stack]))
        body += encode_bytes(2, b"".join(map(encode_varint, values))) + b"".join([label(*pair) for pair in labels])
        out.append(encode_bytes(2, body))

    names = string(mapping.file), string(mapping.build_id)
    flags = [mapping.symbolized] * 4
    out.append(encode_bytes(3, encode_numbers(1, mapping.start, mapping.limit, mapping.offset, *names, *flags)))
    for number, key in enumerate(location_ids, 1):
        address, lines, _ = profile.locations[key]
        body = encode_numbers(number, 1, address)
        for function, line in lines:
            body += encode_bytes(4, encode_numbers(function_ids.setdefault(function, len(function_ids) + 1), line))
        out.append(encode_bytes(4, body))
    for (name, file, start_line), number in function_ids.items():
        out.append(encode_bytes(5, encode_numbers(number, string(name), string(name), string(file), start_line)))
    out += [encode_bytes(6, text.encode()) for text in strings]
    out += [
        encode_numbers(1_700_000_000 * 10**9, 30 * 10**9, first=9),
        encode_bytes(11, cpu),
        encode_numbers(period_ns, first=12),
    ]
    return gzip.compress(b"".join(out), compresslevel=1, mtime=0)
