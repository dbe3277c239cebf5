"""Seeded random profiles with recursion, inlining, labels, unnamed locations and several binaries."""

import random

from support.proto import Frame, Location, Mapping, Profile, Sample

NAMES = [
    "main",
    "main.(*Server).handle",
    "example.com/shop/cart.Total",
    "example.com/shop/cart.Sum.func1",
    "runtime.mallocgc",
    "store::index::Tree::insert",
    "store::index::Tree::~Tree",
    "(anonymous namespace)::scan",
    "std::vector::push_back",
    "com.shop.Order.price",
    "com.shop.Order.<init>",
    "parse_row",
    "parse_cell",
    "hash",
    "read_block",
    "write_block",
]
FILES = ["/src/app/main.c", "/src/app/./lib/../util.h", "/proc/self/cwd/rows.cc", "cart/total.go"]
MAPPINGS = [
    Mapping("/opt/bin/shop", 0x400000, 0x500000, build_id="abc123", has_functions=True),
    Mapping("/lib/libstore.so", 0x7F0000000000, 0x7F0000100000, has_functions=True),
]


def random_location(rng, functions, number):
    mapping = rng.choice(MAPPINGS)
    chosen = rng.choices(functions, k=rng.choice([0, 1, 1, 1, 1, 1, 1, 2, 2, 3, 5]))
    frames = [Frame(name, file, start + rng.randrange(6), 0, start, "sys:" + name) for name, file, start in chosen]
    return Location(tuple(frames), mapping.start + 16 * number, mapping)


def random_labels(rng):
    labels = [("tenant", rng.choice(["red", "green", "blue", "grey", "pink"]))] * (rng.random() < 0.6)
    labels += [("request_kind", rng.choice(["get", "put"]))] * (rng.random() < 0.3)
    return labels + [("bytes", rng.choice([16, 48, 512, 1024, 3000, 65536, 1 << 21]), "bytes")] * (rng.random() < 0.5)


def random_profile(seed, samples=60, signed=False):
    """Values are far apart, so that few orders hang on a tie, which pprof breaks by chance."""
    rng = random.Random(seed)
    functions = [(name, rng.choice(FILES), 10 + 20 * number) for number, name in enumerate(NAMES)]
    locations = [random_location(rng, functions, number) for number in range(30)]
    profile = Profile(types=[("events", "count"), ("space", "bytes") if seed % 2 else ("cpu", "nanoseconds")])
    profile.mappings, profile.comments = MAPPINGS, ["a comment", "#hidden"]
    profile.duration_nanos = rng.randrange(10**11)
    for _ in range(samples):
        stack = rng.choices(locations, [1 / (rank + 1) for rank in range(len(locations))], k=rng.randrange(1, 9))
        value = int(10 ** rng.uniform(5, 9)) * (rng.choice([1, 1, -1]) if signed else 1)
        profile.samples.append(Sample(stack, [rng.randrange(1, 5000), value], random_labels(rng)))
    return profile
