"""Small profiles whose every number the tests of the web UI know."""

import json
from pathlib import Path

from support.proto import Frame, Location, Mapping, Profile, Sample

MS = 1_000_000
TYPES = [("samples", "count"), ("cpu", "nanoseconds")]
SOURCE = "".join(f"statement {number};\n" for number in range(1, 41))
MARKUP = [
    "</script><script>window.hacked=1</script>",
    '<img src=x onerror="window.hacked=1">',
    "a\"b'c&amp;<!--]]>\\",
]

PROGRAM = Mapping("/srv/shop", 0x1000, 0x9000, has_functions=True)
LIBRARY = Mapping("/opt/libcodec.so", 0x10000, 0x20000)
LINES = {"main": 2, "serve": 7, "parse": 12, "render": 17, "alloc": 22, "flush": 27}


def location(name):
    if name == "?":
        return Location((), 0x10100, LIBRARY)
    line = LINES.get(name, 32)
    return Location((Frame(name, "shop.c", line, start_line=line - 1),), 0, PROGRAM)


def sample(path, ms, **labels):
    """`path` is from the root, and "?" is an unnamed frame."""
    return Sample([location(name) for name in reversed(path.split())], [ms // 10, ms * MS], list(labels.items()))


def profile_of(*samples, time_nanos=0):
    return Profile(list(samples), TYPES, [PROGRAM], period=10 * MS, time_nanos=time_nanos, duration_nanos=2000 * MS)


def shop(path="shop.pb.gz"):
    """One second in all, with its source in the working folder."""
    Path("shop.c").write_text(SOURCE)
    return profile_of(
        sample("main serve parse alloc", 300, tenant="acme", route="/buy"),
        sample("main serve parse", 200, tenant="acme", route="/list"),
        sample("main serve render alloc", 150, tenant="a,b=c|d", route="/buy"),
        sample("main serve render", 100, tenant="globex", route="/list"),
        sample("main flush ?", 200),
        sample("main", 50),
    ).write(path)


def two_runs():
    """From 2.15s to 3.90s: parse grows, render stays, flush vanishes."""
    old = profile_of(
        sample("main parse", 1000), sample("main render", 900), sample("main flush", 250), time_nanos=10**18
    )
    new = profile_of(sample("main parse", 3000), sample("main render", 900), time_nanos=10**18 + 10**10)
    return old.write("old.pb.gz"), new.write("new.pb.gz")


def noisy_runs():
    """parse triples; render's 10% are ten samples in a hundred, which chance explains."""
    old = profile_of(sample("main parse", 1000), sample("main render", 1000))
    return old.write("old.pb.gz"), profile_of(sample("main parse", 3000), sample("main render", 1100)).write(
        "new.pb.gz"
    )


def templates():
    """Two instantiations of one template."""
    frames = [Frame(f"_ZN3BoxI{code}E4fillEv", "box.h") for code in "id"]
    return Profile([Sample([frames[0], "main"], [3]), Sample([frames[1], "main"], [1])]).write("templates.pb.gz")


def markup():
    """Markup in every text that a profile has."""
    Path("page.c").write_text("\n".join(MARKUP))
    binary = Mapping(f"/bin/{MARKUP[1]}", 0x1000, 0x2000, has_functions=True)
    # A system name of its own keeps each from being taken for C++ and shortened.
    frames = [Frame(name, "page.c", line, start_line=1, system_name="x") for line, name in enumerate(MARKUP, 1)]
    stack = [Location((frame,), 0, binary) for frame in frames]
    samples = [Sample(stack[skip:], [10], [(MARKUP[0], MARKUP[1])]) for skip in range(3)]
    return Profile(samples, [(MARKUP[1], MARKUP[0])], comments=MARKUP).write("markup.pb.gz")


def phases():
    """A V8 profile: `early` runs for the first second and `late` for the next, sampled every 10 ms."""
    nodes = [
        {"id": number, "callFrame": {"functionName": name, "url": "", "lineNumber": -1}, "children": children}
        for number, name, children in [(1, "(root)", [2, 3]), (2, "early", []), (3, "late", [])]
    ]
    recording = {"nodes": nodes, "startTime": 0, "endTime": 2_000_000}
    recording |= {"samples": [2] * 100 + [3] * 100, "timeDeltas": [0] + [10_000] * 199}
    Path("phases.cpuprofile").write_text(json.dumps(recording))
    return Path("phases.cpuprofile").resolve()
