"""Reading and writing profile.proto, compressed in any way, whole or damaged."""

import gzip
import lzma
import random
import subprocess
from pathlib import Path

import pytest
from support.proto import Frame, Location, Mapping, Profile, Sample, message, parse, varint
from support.run import trueprof


def random_profile(seed, samples=60, locations=40):
    rng = random.Random(seed)
    mappings = [Mapping(f"/bin/m{i}", i << 24, (i + 1) << 24, 4096 * i, f"{i:040x}", True) for i in range(1, 4)]
    pool = [
        Location(
            tuple(
                Frame(f"f{rng.randrange(30)}ü", f"d/{rng.randrange(5)}.c", rng.randrange(999), rng.randrange(9))
                for _ in range(rng.randrange(4))
            ),
            rng.getrandbits(rng.choice([8, 32, 64])),
            rng.choice([*mappings, None]),
        )
        for _ in range(locations)
    ]

    def sample():
        labels = [("key", f"v{rng.randrange(3)}"), ("bytes", rng.randrange(1, 5), "kb"), ("n", -rng.randrange(1, 3))]
        values = [rng.randrange(1, 9), rng.randrange(-(2**40), 2**40), rng.randrange(200)]
        return Sample(rng.choices(pool, k=rng.choice([0, 1, 2, 3, 20, 70, 200])), values, labels[: rng.randrange(4)])

    types = [("samples", "count"), ("cpu", "nanoseconds"), ("space", "bytes")]
    return Profile(
        [sample() for _ in range(samples)],
        types,
        mappings,
        period=7,
        time_nanos=10**18,
        duration_nanos=5,
        comments=["a", "b", "c"],
    )


def rewritten(data, *flags):
    Path("input").write_bytes(data)
    return trueprof("-proto", "-symbolize=none", *flags, "input").stdout


def refusal(data, *flags):
    Path("bad.prof").write_bytes(data)
    result = trueprof("-top", *flags, "bad.prof", status=2)
    assert result.stdout == b"" and "bad.prof" in result.err
    return result.err


@pytest.mark.parametrize("seed", range(8))
def test_a_profile_survives_a_round_trip(seed):
    profile = random_profile(seed)
    once = rewritten(profile.encode())
    assert parse(once) == profile
    assert rewritten(once) == once


def test_a_large_profile_is_the_same_on_any_number_of_threads():
    profile = random_profile(1, samples=25000, locations=20000)
    data = profile.encode()
    once = rewritten(data, "-threads=1")
    assert rewritten(data, "-threads=5") == once
    assert parse(once).samples == profile.samples


def test_the_bytes_written_are_pprofs(pprof):
    # Debian's pprof drops columns and empty stacks, and renumbers, so start from what it has written.
    path = Path("theirs.pb.gz")
    path.write_bytes(pprof("-proto", "-symbolize=none", random_profile(3).write()).stdout)
    theirs = pprof("-proto", "-symbolize=none", path).stdout
    assert gzip.decompress(trueprof("-proto", "-symbolize=none", path).stdout) == gzip.decompress(theirs)


def by_hand(*, location_ids=(5,), stack=(5,), values=(3,), function=9, strings=(b"", b"cpu", b"ns", b"main"), extra=()):
    return message(
        *((4, message((1, number), (4, message((1, function))))) for number in location_ids),
        (2, message((1, b"".join(map(varint, stack))), *((2, value) for value in values))),
        (1, message((1, 1), (2, 2))),
        (5, message((1, 9), (2, 3))),
        *((6, text) for text in strings),
        *extra,
    )


def test_ids_may_be_any_numbers_in_any_order_and_unknown_fields_are_skipped():
    ids = (2**63 + 1, 2, 1, 300)
    data = by_hand(location_ids=ids, stack=ids, extra=[(99, b"future"), (100, 1)])
    assert parse(rewritten(data)).stacks() == {"main;main;main;main": 3}
    assert f"{2**63 + 1}: 0x0" in trueprof("-raw", "input").out


@pytest.mark.parametrize(
    "fault, said",
    [
        ({"location_ids": (0,)}, "location has the id 0"),
        ({"location_ids": (5, 5)}, "two locations have the id 5"),
        ({"location_ids": (1, 2), "stack": (1, 2, 3), "extra": [(6, b"x" * 99)]}, "sample 1: it refers to location 3"),
        ({"location_ids": (1, 2), "stack": (1, 0, 2), "extra": [(6, b"x" * 99)]}, "location 0"),
        ({"function": 8}, "function 8"),
        ({"values": (1, 2)}, "2 values for 1 sample types"),
        ({"strings": (b"x", b"cpu", b"ns", b"main")}, "string 0 is not empty"),
        ({"strings": (b"", b"cpu")}, "string 2 of a table of 2"),
        ({"extra": [(9, 1), (9, 2)]}, "concatenated"),
    ],
)
def test_a_malformed_profile_is_refused_with_its_fault(fault, said):
    assert said in refusal(by_hand(**fault))


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


COMPRESSORS = {"gzip": gzip.compress, "xz": lzma.compress, "zstd": zstd}


@pytest.mark.parametrize("compress", COMPRESSORS.values(), ids=COMPRESSORS)
def test_compression_changes_nothing(compress):
    data = random_profile(2).encode()
    expected = rewritten(data)
    for form in (
        compress(data),
        compress(gzip.compress(data)),
        compress(data[:500]) + compress(data[500:]),
        compress(data) + bytes(64),
    ):
        assert rewritten(form) == expected


@pytest.mark.parametrize("compress", [*COMPRESSORS.values(), bytes], ids=[*COMPRESSORS, "plain"])
def test_a_profile_that_is_cut_short_is_refused(compress):
    data = compress(random_profile(4).encode())
    for size in (len(data) // 3, len(data) * 2 // 3, len(data) - 1):
        assert "cut short" in refusal(data[:size])


def test_damage_is_told_from_truncation():
    data = bytearray(gzip.compress(random_profile(4).encode()))
    data[-6] ^= 1
    assert "damaged" in refusal(data)


@pytest.mark.parametrize("compress", COMPRESSORS.values(), ids=COMPRESSORS)
def test_input_that_inflates_past_the_limit_is_refused(compress):
    assert "-max_decompressed_size" in refusal(compress(bytes(3 << 20)), "-max_decompressed_size=1MB")


@pytest.mark.parametrize("limit, fits", [("stack_depth", 4), ("inline_depth", 3), ("name_length", 40), ("nesting", 2)])
def test_each_limit_names_the_flag_that_raises_it(limit, fits):
    profile = Profile([Sample([Location((Frame("a"), Frame("b"), Frame("c"))), "d", "e", "f" * 40], [1])])
    data = gzip.compress(gzip.compress(profile.encode()))
    assert f"-max_{limit}" in refusal(data, f"-max_{limit}={fits - 1}")
    assert parse(rewritten(data, f"-max_{limit}={fits}")).stacks() == profile.stacks()


@pytest.mark.parametrize("magic", [0x184D2A50, 0x184D2A5F])
def test_zstd_with_a_long_window_and_skippable_frames(magic):
    skipped = magic.to_bytes(4, "little") + (3).to_bytes(4, "little") + b"abc"
    frame = subprocess.run(["zstd", "-c"], input=b"main;work 3\n", capture_output=True, check=True).stdout
    assert not frame[4] & 0x20  # so the next byte is the window's size
    long = frame[:5] + bytes([(31 - 10) << 3]) + frame[6:]
    assert trueprof("-folded", "-", stdin=skipped + long + skipped).out == "main;work 3\n"
