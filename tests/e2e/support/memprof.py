"""Writes LLVM MemProf raw profiles of versions 1 to 5."""

import struct
from dataclasses import dataclass, field

FIELDS = {  # name and struct code, in the order of the file
    **{"AllocCount": "I", "TotalAccessCount": "Q", "MinAccessCount": "Q", "MaxAccessCount": "Q"},
    **{"TotalSize": "Q", "MinSize": "I", "MaxSize": "I", "AllocTimestamp": "I", "DeallocTimestamp": "I"},
    **{"TotalLifetime": "Q", "MinLifetime": "I", "MaxLifetime": "I", "AllocCpuId": "I", "DeallocCpuId": "I"},
    **{"NumMigratedCpu": "I", "NumLifetimeOverlaps": "I", "NumSameAllocCpu": "I", "NumSameDeallocCpu": "I"},
    **{"DataTypeId": "Q", "TotalAccessDensity": "Q", "MinAccessDensity": "I", "MaxAccessDensity": "I"},
    **{"TotalLifetimeAccessDensity": "Q", "MinLifetimeAccessDensity": "I", "MaxLifetimeAccessDensity": "I"},
    **{"AccessHistogramSize": "I", "AccessHistogram": "Q"},
}


def field_names(version):
    return list(FIELDS)[: {1: 19, 2: 25, 3: 25}.get(version, 27)]


@dataclass
class Segment:
    """An executable PT_LOAD of a loaded file."""

    bias: int
    address: int
    offset: int
    size: int
    build_id: str

    def encode(self, version):
        start, build_id = self.bias + self.address, bytes.fromhex(self.build_id)
        if version >= 3:
            return struct.pack("<4Q32s", start, start + self.size, self.bias, len(build_id), build_id)
        return struct.pack("<3Q32x", start & -4096, (start + self.size + 4095) & -4096, self.offset & -4096)


@dataclass
class Block:
    stack_id: int
    stack: list  # leaf first
    fields: dict
    histogram: list = field(default_factory=list)  # in version 5, already packed

    def encode(self, version):
        values = self.fields | {"AccessHistogramSize": len(self.histogram)}
        parts = [struct.pack("<" + FIELDS[name], values.get(name, 0)) for name in field_names(version)]
        if version >= 4:
            parts += [struct.pack("<Q" if version == 4 else "<H", count) for count in self.histogram]
        return struct.pack("<Q", self.stack_id) + b"".join(parts)


def section(items):
    data = struct.pack("<Q", len(items)) + b"".join(items)
    return data + bytes(-len(data) % 8)


def dump(version, segments, blocks):
    parts = [
        section([segment.encode(version) for segment in segments]),
        section([block.encode(version) for block in blocks]),
        section([struct.pack(f"<{2 + len(b.stack)}Q", b.stack_id, len(b.stack), *b.stack) for b in blocks]),
    ]
    offsets = [48 + sum(map(len, parts[:count])) for count in range(4)]
    return b"\x81rforpm\xff" + struct.pack("<5Q", version, offsets[3], *offsets[:3]) + b"".join(parts)
