"""Writes a recording with threads, waits and times, in the form that trueprof record saves."""

from pathlib import Path

from support.proto import Frame, Profile, Sample, decode, message, varint

MS = 1_000_000
RUNNING, BLOCKED, RUNNABLE = range(3)


def zigzag(number):
    return number << 1 if number >= 0 else (-number << 1) - 1


class Timed:
    """Times are in milliseconds. A stack is like "main > serve", and a name with a dot is a library's."""

    def __init__(self, duration):
        self.duration, self.samples, self.threads, self.events = duration, {}, {}, []

    def add(self, kind, start, length, stack, tid, name, pid):
        sample = self.samples.setdefault((stack, kind, tid, name), (len(self.samples), [0, 0, 0, 0]))
        for column, value in ((0, kind == RUNNING), (1 if kind == RUNNING else 2, length * MS), (3, length * MS)):
            sample[1][column] += value
        thread = self.threads.setdefault((pid, tid, name), len(self.threads) + 1)
        self.events.append((kind, start * MS, length * MS, sample[0], thread))

    def run(self, start, end, *stacks, every=1, tid=1, name="app", pid=1):
        """Samples of one millisecond, which take the stacks in turn."""
        for n, at in enumerate(range(start, end, every)):
            self.add(RUNNING, at, 1, stacks[n % len(stacks)], tid, name, pid)
        return self

    def wait(self, start, end, stack, kind=BLOCKED, tid=1, name="app", pid=1):
        self.add(kind, start, end - start, stack, tid, name, pid)
        return self

    def encode(self):
        def frames(stack):
            names = reversed(stack.split(" > "))
            return [Frame(n.strip("."), "/usr/include/bits/x.h" if "." in n else "app.c", len(n)) for n in names]

        def labels(kind, tid, name):
            return [("comm", name), *([("state", ["blocked", "runnable"][kind - 1])] if kind else []), ("tid", tid)]

        samples = [Sample(frames(key[0]), values, labels(*key[1:])) for key, (_, values) in self.samples.items()]
        types = [("samples", "count"), *((name, "nanoseconds") for name in ("cpu", "off_cpu", "wall"))]
        body = Profile(samples, types, period=MS, duration_nanos=self.duration * MS, default_type="cpu").encode()
        first_name = len(decode(body)[6])
        names = [(6, name.encode()) for _, _, name in self.threads]
        fields = [(1, 1), (2, len(samples)), (3, message((3, self.duration * MS)))]
        for n, (pid, tid, _) in enumerate(self.threads):
            fields.append((4, message((1, pid), (2, tid), (4, first_name + n))))
        kinds = [(2, 4, 1, RUNNING, 0), (3, 4, 0, BLOCKED, 1), (3, 4, 0, RUNNABLE, 1)]
        fields += [(5, message(*enumerate(kind, 1))) for kind in kinds]
        columns, time, values = [[] for _ in range(5)], 0, [0, 0, 0]
        for kind, start, value, sample, thread in self.events:
            for column, cell in zip(
                columns, (kind, zigzag(start - time), zigzag(value - values[kind]), sample, thread), strict=True
            ):
                column.append(varint(cell))
            time, values[kind] = start, value
        fields += [(number, b"".join(column)) for number, column in enumerate(columns, 6)]
        return body + message(*names, (1979, message(*fields)))

    def write(self, path="timed.pb"):
        Path(path).write_bytes(self.encode())
        return path
