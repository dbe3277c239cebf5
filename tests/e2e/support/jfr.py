"""Writes JFR chunks, with the part of the JDK's and async-profiler's metadata that trueprof reads."""

import struct

START_NANOS, START_TICKS = 1_700_000_000 * 10**9, 5000
PRIMITIVES = "long int boolean float double java.lang.String".split()
HEAD = "startTime:long eventThread:*Thread stackTrace:*StackTrace"

# A field is NAME:TYPE. `*` marks the key of a constant, `[]` an array, and `@` the unit of a span of time.
TYPES = {
    "Symbol": "string:java.lang.String",
    "Class": "name:*Symbol modifiers:int",
    "Method": "type:*Class name:*Symbol descriptor:*Symbol modifiers:int hidden:boolean",
    "StackFrame": "method:*Method lineNumber:int",
    "StackTrace": "truncated:boolean frames:StackFrame[]",
    "Thread": "osName:java.lang.String osThreadId:long javaName:java.lang.String",
    "ThreadState": "name:java.lang.String",
    "Load": "user:float system:double cores:int[]",
    "jdk.ExecutionSample": "startTime:long sampledThread:*Thread stackTrace:*StackTrace state:*ThreadState",
    "jdk.CPUTimeSample": f"{HEAD} samplingPeriod:long@MICROSECONDS",
    "profiler.WallClockSample": f"{HEAD} state:*ThreadState samples:int",
    "jdk.ObjectAllocationSample": f"{HEAD} objectClass:*Class weight:long",
    "jdk.ObjectAllocationInNewTLAB": f"{HEAD} objectClass:*Class allocationSize:long tlabSize:long",
    "jdk.ObjectAllocationOutsideTLAB": f"{HEAD} objectClass:*Class allocationSize:long",
    "profiler.LiveObject": f"{HEAD} objectClass:*Class",
    "profiler.Malloc": f"{HEAD} size:long",
    "jdk.JavaMonitorEnter": f"{HEAD} duration:long monitorClass:*Class",
    "jdk.ThreadPark": f"{HEAD} duration:long parkedClass:*Class",
    "jdk.ActiveSetting": "id:long name:java.lang.String value:java.lang.String",
    "jdk.JVMInformation": "pid:long",
    "jdk.CPUTimeSamplesLost": "lostSamples:int",
    "jdk.DataLoss": "amount:long",
    "jdk.InitialEnvironmentVariable": "key:java.lang.String value:java.lang.String",
}


def integer(value):
    value &= 2**64 - 1
    out = bytearray()
    while value > 127 and len(out) < 8:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes([*out, value])


def framed(type_id, body):
    """An event. Its size has four bytes, as the JDK pads it."""
    size = 4 + len(integer(type_id)) + len(body)
    return (
        bytes([size & 127 | 128, size >> 7 & 127 | 128, size >> 14 & 127 | 128, size >> 21]) + integer(type_id) + body
    )


def parsed(fields):
    for field in fields.split():
        name, kind = field.split(":")
        kind, _, unit = kind.partition("@")
        yield name, kind.strip("*[]"), kind[0] == "*", kind[-1] == "]", unit


class Chunk:
    def __init__(self, types=TYPES, first_id=20, encoding="utf-8", ticks_per_second=10**9, start=START_NANOS):
        self.types, self.encoding, self.ticks_per_second, self.start = types, encoding, ticks_per_second, start
        self.ids = {name: first_id + n for n, name in enumerate([*PRIMITIVES, *types])}
        self.pools, self.events = {}, []
        self.start_ticks = START_TICKS

    def string(self, text, encoding=None):
        encoding = encoding or self.encoding
        if not text:
            return b"\1"
        if encoding == "pool":
            return b"\2" + self.key("java.lang.String", self.string(text, "utf-8"))
        if encoding == "utf-16":
            units = [unit for (unit,) in struct.iter_unpack("<H", text.encode("utf-16-le"))]
            return b"\4" + integer(len(units)) + b"".join(map(integer, units))
        data = text.encode(encoding)
        return (b"\3" if encoding == "utf-8" else b"\5") + integer(len(data)) + data

    def key(self, kind, data):
        pool = self.pools.setdefault(kind, {})
        return integer(pool.setdefault(data, len(pool) + 1))

    def value(self, kind, given):
        if kind == "java.lang.String":
            return self.string(given)
        if kind in ("float", "double"):
            return struct.pack(f">{kind[0]}", given or 0)
        if kind in PRIMITIVES:
            return integer(given or 0)
        if isinstance(given, str):  # a struct that is known by its name
            given = {"name": given, "string": given}
        return b"".join(self.field(given.get(name), *rest) for name, *rest, _ in parsed(self.types[kind]))

    def field(self, given, kind, is_key, is_array):
        if is_array:
            return integer(len(given or [])) + b"".join(self.value(kind, item) for item in given or [])
        if is_key:
            return b"\0" if given is None else self.key(kind, self.value(kind, given))
        return self.value(kind, given or ({} if kind in self.types else None))

    def event(self, kind, stack=None, ticks=0, truncated=False, thread=("main", 7), **fields):
        """`stack` is "CLASS.METHOD:LINE ...", leaf first. A native function is "LIBRARY!FUNCTION".

        A descriptor may follow a method, and "^" before its class marks a bridge.
        """
        frames = []
        for frame in (stack or "").split():
            name, _, line = frame.partition(":")
            name, _, rest = name.partition("(") if "!" not in name else (name, "", ")L;")
            owner, _, method = name.removeprefix("^").rpartition("!" if "!" in name else ".")
            method = {"type": owner, "name": method, "descriptor": f"({rest or ')V'}", "modifiers": 64 * ("^" in name)}
            frames.append({"method": method if name != "?" else None, "lineNumber": int(line or -1)})
        thread = thread and {"javaName": thread[0], "osName": "system's name", "osThreadId": thread[1]}
        fields |= {"startTime": self.start_ticks + ticks, "eventThread": thread, "sampledThread": thread}
        fields["stackTrace"] = stack and {"truncated": truncated, "frames": frames}
        self.events.append(framed(self.ids[kind], self.value(kind, fields)))
        return self

    def settings(self, **values):
        for name, value in values.items():
            self.event("jdk.ActiveSetting", id=self.ids["jdk.ExecutionSample"], name=name, value=str(value))
        return self

    def metadata(self):
        strings = {}

        def element(tag, children=(), **attributes):
            words = [tag, *(str(word) for pair in attributes.items() for word in pair)]
            first, *rest = (integer(strings.setdefault(word, len(strings))) for word in words)
            return b"".join([first, integer(len(attributes)), *rest, integer(len(children)), *children])

        def field(name, kind, is_key, is_array, unit):
            more = {"class": self.ids.get(kind, 9999)}
            more |= {"constantPool": "true"} if is_key else {"dimension": 1} if is_array else {}
            return element("field", [element("annotation", value=unit)] if unit else [], name=name, **more)

        classes = [
            element("class", [field(*parts) for parts in parsed(self.types.get(name, ""))], name=name, id=number)
            for name, number in self.ids.items()
        ]
        root = element("root", [element("metadata", classes)])
        table = b"".join(self.string(text, "utf-8") for text in strings)
        return framed(0, bytes(3) + integer(len(strings)) + table + root)

    def encode(self, version=2, state=0, flags=1):
        pools = [
            integer(self.ids[kind]) + integer(len(pool)) + b"".join(integer(key) + data for data, key in pool.items())
            for kind, pool in self.pools.items()
        ]
        events, constants = b"".join(self.events), framed(1, bytes(4) + integer(len(pools)) + b"".join(pools))
        body = events + constants + self.metadata()
        offsets = 68 + len(body), 68 + len(events), 68 + len(events) + len(constants)
        times = self.start, 10**10, self.start_ticks, self.ticks_per_second
        return b"FLR\0" + struct.pack(">HH7QI", version, 0, *offsets, *times, state << 24 | flags) + body
