"""One small input of each format, and a profile of a real program, for the tests that go through them all."""

import gzip
import lzma
from pathlib import Path

from support import json_profiles, memprof
from support.legacy import TEXT_PROFILES, cpu_profile
from support.listings import symbols
from support.objects import elf_code_mapping
from support.perf_data import IN_USER, Recording
from support.proto import Frame, Location, Profile, Sample, message, varint
from support.run import run_program
from support.stacks import specimens_with_names

PERF_SCRIPT = """\
app 4100/4102 [003] 1039.975499: 250000 cpu-clock:u:
\t1185 inner+0x25 (inlined)
\t1185 outer+0x25 (/srv/app)
\t27249 [unknown] (/usr/lib/libc.so.6)

"""

BPFTRACE = "@[\n    0x1185\n    inner+3\n, \n    main+9\n, app]: 2\n@bytes[\n    main+9\n]: 64\n"
DTRACE = f"  app\n{'':14}app`inner+0x3\n{'':14}app`0x1185\n{2:17}\n"

# Every report that needs no other program. `.` matches every function.
REPORTS = [
    *(f"-{name} -format={form}" for name in "top tree peek=. traces tags".split() for form in ("text", "json", "csv")),
    *(f"-{name} -format={form}" for name in ("list=.", "explain", "paths") for form in ("text", "json")),
    *"-comments -raw -folded -dot -callgrind -proto -bundle -topproto -flamegraph".split(),
    "-flamegraph -format=svg",
    "-summary",
    "-dot -call_tree",
    "-list=. -context=1",
    "-weblist=. -output=/dev/stdout",
]


def perf_recording(*chains):
    recording = Recording()
    recording.comm("app")
    recording.mmap2("/srv/app", 0x401000, 0x100000, offset=0x1000)
    recording.fork(101)
    for chain in chains:
        recording.sample(IN_USER, *chain, pid=101)
    return recording


def memprof_dump(*stacks):
    blocks = [memprof.Block(n, stack, {"AllocCount": 1, "TotalSize": 8}, [1, 2]) for n, stack in enumerate(stacks, 1)]
    return memprof.dump(4, [memprof.Segment(0, 0x401000, 0x1000, 0x100000, "abcd")], blocks)


def labelled_profile(scale=1):
    inlined = Location((Frame("hash", "app.c", 3), Frame("work", "app.c", 8)), 0x1010)
    main = Frame("main", "app.c", 12)
    samples = [
        Sample([inlined, main], [2, 70 * scale], [("tenant", "red"), ("bytes", 64, "bytes")]),
        Sample([Frame("_ZN4cart5totalEv", "cart.cc", 5), main], [1, 20], [("tenant", "blue")]),
        Sample([main], [1, 10]),
    ]
    return Profile(samples, [("samples", "count"), ("cpu", "nanoseconds")], comments=["a comment"])


def saved_events(samples=1, kind=(2, 0, 1), sample=0, thread=1):
    """Field 1979, to follow a profile with the types samples and cpu: a thread, a kind and two events."""

    def integers(*values):
        return message(*enumerate(values, 1))

    columns = [(0, 0), (0, 2000), (10, 0), (0, sample), (thread, 0)]
    fields = [(1, 1), (2, samples), (3, integers(1, 500, 1500)), (4, integers(7, 8, 1, 2)), (5, integers(*kind))]
    return message((1979, message(*fields, *((6 + i, b"".join(map(varint, c))) for i, c in enumerate(columns)))))


def timed_profile(**faults):
    profile = Profile([Sample(["work", "main"], [2, 10])], [("samples", "count"), ("cpu", "nanoseconds")])
    return profile.encode() + saved_events(**faults)


def of_each_format():
    stacks = [0x401008, 0x401035], [0x401020, 0x401035]
    packed = perf_recording(*stacks)
    packed.compress()
    proto = labelled_profile().encode()
    return {name: text.encode() for name, text in (TEXT_PROFILES | json_profiles.SPECIMENS).items()} | {
        "proto-events": timed_profile(),
        "proto-gzip": gzip.compress(proto),
        "proto-xz": lzma.compress(proto, preset=0),
        "proto-zstd": run_program("zstd", "-c", stdin=proto).stdout,
        "cpu": cpu_profile([(1, stack) for stack in stacks]),
        "memprof": memprof_dump(*stacks),
        "perf": perf_recording(*stacks).as_file(),
        "perf-pipe-zstd": packed.as_pipe(),
        "perf-script": PERF_SCRIPT.encode(),
        "bpftrace": BPFTRACE.encode(),
        "dtrace": DTRACE.encode(),
        **specimens_with_names(),
    }


def profile_of_program(binary, step=16, path="program.pb.gz"):
    """An unnamed sample every `step` bytes of the functions that have `work` in their names."""
    mapping, bias = elf_code_mapping(Path(binary).resolve())
    addresses = [at for name, span in symbols(binary).items() if "work" in name for at in span[::step]]
    return Profile([Sample([Location((), bias + at, mapping)], [1]) for at in addresses]).write(path)
