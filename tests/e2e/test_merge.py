"""Several sources, folders and lists of them, and bases."""

import random
import shutil
from collections import Counter
from pathlib import Path

import pytest
from support.proto import Frame, Location, Mapping, Profile, Sample, parse
from support.run import trueprof


def write(path, costs, unit="count", **header):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    samples = [Sample(stack.split(";")[::-1], [value]) for stack, value in costs.items()]
    return Profile(samples, [("cost", unit)], **header).write(path)


def merged(*args, **options):
    return parse(trueprof("-proto", *args, **options).stdout)


def replica(seed):
    """One program at a new load address, with a random part of its stacks."""
    rng = random.Random(seed)
    mappings = [
        Mapping(name, start := rng.randrange(1, 999) << 20, start + 0x5000, 0, "", True) for name in ("app", "lib.so")
    ]

    def location(n):
        mapping = mappings[n % 2]
        return Location((Frame(f"f{n // 3}", "a.c", n),) * (1 + n % 3), mapping.start + 16 * n, mapping)

    samples = [
        Sample(
            [location(rng.randrange(30)) for _ in range(rng.randrange(1, 4))],
            [rng.randrange(-2, 3)],
            [("k", "v")][: rng.randrange(2)],
        )
        for _ in range(80)
    ]
    return Profile(
        samples, mappings=mappings, period=seed + 1, time_nanos=99 - seed, duration_nanos=5, comments=[f"c{seed % 2}"]
    )


@pytest.mark.parametrize("seed", range(0, 20, 4))
def test_merging_gives_what_pprof_gives(pprof, seed):
    paths = [replica(seed + i).write(f"{i}.pb.gz") for i in range(4)]
    for args in (paths, [f"-base={paths[0]}", *paths[1:]], [f"-diff_base={paths[0]}", paths[1]]):
        assert merged("-symbolize=none", *args) == parse(pprof("-proto", "-symbolize=none", *args).stdout)


def test_many_sources_add_up_whatever_the_threads():
    profiles = [replica(seed) for seed in range(40)]
    paths = [profile.write(f"{i}.pb.gz") for i, profile in enumerate(profiles)]
    expected = Counter()
    for profile in profiles:
        expected.update(profile.stacks())
    result = trueprof("-proto", "-threads=7", *paths).stdout
    assert result == trueprof("-proto", "-threads=1", *paths).stdout
    assert {k: v for k, v in parse(result).stacks().items() if v} == {k: v for k, v in expected.items() if v}


def test_only_common_types_remain_in_the_finest_unit():
    first = Profile([Sample(["f"], [1, 2, 3])], [("a", "count"), ("time", "ms"), ("space", "bytes")]).write("1.pb.gz")
    second = Profile([Sample(["f"], [1, 5])], [("space", "kb"), ("time", "us")]).write("2.pb.gz")
    result = merged(first, first, second)
    assert result.types == [("time", "us"), ("space", "bytes")]
    assert [sample.values for sample in result.samples] == [[4005, 1030]]


def test_scaling_one_column_keeps_a_sample_that_only_has_another():
    first = Profile([Sample(["f"], [7, 0])], [("a", "count"), ("time", "ms")]).write("1.pb.gz")
    second = Profile([Sample(["g"], [1, 1])], [("a", "count"), ("time", "us")]).write("2.pb.gz")
    assert merged(first, second).stacks(0) == {"f": 7, "g": 1}


def test_unlike_profiles_are_named_with_what_they_measure():
    cpu = Profile([Sample(["f"], [1])], [("cpu", "nanoseconds")]).write("cpu.pb.gz")
    heap = Profile([Sample(["f"], [1])], [("inuse_space", "bytes")]).write("heap.pb.gz")
    said = trueprof("-top", cpu, heap, status=2).err
    assert f"{cpu} measures cpu/nanoseconds" in said and f"{heap} measures inuse_space/bytes" in said


def test_columns_of_one_name_merge_only_by_their_places():
    twice = Profile([Sample(["f"], [1, 5])], [("cpu", "ns"), ("cpu", "ns")]).write("twice.pb.gz")
    once = Profile([Sample(["f"], [7])], [("cpu", "ns")]).write("once.pb.gz")
    assert [sample.values for sample in merged(twice, twice).samples] == [[2, 10]]
    for order in ([once, twice], [twice, once]):
        assert "cpu/ns, cpu/ns" in trueprof("-top", *order, status=2).err


def test_locations_that_differ_in_an_inner_column_stay_apart():
    def calling_at(column):
        location = Location((Frame("inner", "a.c", 3, column), Frame("outer", "a.c", 9, 1)))
        return Profile([Sample([location], [column])]).write(f"{column}.pb.gz")

    assert trueprof("-folded", "-lines", "-showcolumns", calling_at(4), calling_at(20)).out.splitlines() == [
        "outer a.c:9:1;inner a.c:3:20 20",
        "outer a.c:9:1;inner a.c:3:4 4",
    ]


def test_normalize_takes_a_base_in_another_unit():
    old, new = write("old.pb.gz", {"f": 1, "g": 1}, "kb"), write("new.pb.gz", {"f": 30, "g": 10}, "bytes")
    assert merged("-normalize", f"-base={old}", new).stacks() == {"f": 512, "g": -512}


def test_a_sum_that_overflows_is_an_error():
    path = write("big.pb.gz", {"f": 2**62})
    assert "64 bits" in trueprof("-top", path, path, status=2).err


def test_a_base_is_subtracted_exactly():
    old, new = write("old.pb.gz", {"f": 2**60 + 1, "g": 4}), write("new.pb.gz", {"f": 2**60 + 4, "g": 4})
    assert merged(f"-base={old}", new).stacks() == {"f": 3}


def test_normalize_scales_to_the_base():
    old, new = write("old.pb.gz", {"f": 10, "g": 10}), write("new.pb.gz", {"f": 30, "g": 10})
    assert merged("-normalize", f"-base={old}", new).stacks() == {"f": 5, "g": -5}


def test_a_folder_stands_for_the_files_under_it():
    for path in ("fleet/b.pb.gz", "fleet/a/1.pb.gz", "fleet/.hidden/1.pb.gz", "fleet/.partial"):
        write(path, {"f": 1})
    result = merged("-tag_source", "fleet")
    assert [sample.labels for sample in result.samples] == [
        [("source", "fleet/a/1.pb.gz")],
        [("source", "fleet/b.pb.gz")],
    ]
    assert merged("-base=fleet/a", "fleet").stacks() == {"f": 1}


def test_a_broken_link_in_a_folder_is_a_bad_source():
    write("fleet/a", {"f": 1})
    Path("fleet/b").symlink_to("gone")
    said = trueprof("-top", "fleet").err
    assert "fleet/b: " in said and "1 source profiles out of 2" in said


def test_files_that_give_names_are_no_sources_of_a_folder():
    write("fleet/a", {"f": 1})
    shutil.copy("/bin/true", "fleet/app")
    Path("fleet/perf-12.map").write_text("1000 20 compiled 1\n")
    Path("fleet/kallsyms").write_text("ffffffff81000000 T _text\n")
    assert merged("-strict", "fleet").stacks() == {"f": 1}


def test_a_profile_is_not_taken_for_a_kernel_module_by_the_middle_of_its_name():
    write("fleet/web.ko.pb.gz", {"f": 9})
    write("fleet/web.en.pb.gz", {"f": 1})
    assert merged("fleet").stacks() == merged("fleet/web.ko.pb.gz", "fleet/web.en.pb.gz").stacks() == {"f": 10}


def test_a_folder_is_one_perf_recording_only_if_it_has_parts():
    for name in ("runs/threads/data", "runs/threads/data.0", "runs/plain/data", "runs/plain/other"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(b"PERFILE2")
    assert trueprof("-print_sources", "runs").out.split() == [
        "runs/plain/data",
        "runs/plain/other",
        "runs/threads/data",
    ]


def test_a_link_to_a_folder_is_passed_over_with_a_warning():
    for name in ("fleet/a", "fleet/sum", "elsewhere/b"):
        write(name, {"f": 1})
    Path("fleet/link").symlink_to("../elsewhere")
    said = trueprof("-proto", "-output=./fleet/sum", "fleet").err
    assert "fleet/link: a link to a folder is passed over" in said
    assert merged("fleet/sum").stacks() == {"f": 1}


def test_an_empty_folder_among_others_is_a_bad_source():
    write("hosts/a/1", {"f": 1})
    Path("hosts/b").mkdir()
    for sources in (["hosts/a", "hosts/b"], ["@-"]):
        said = trueprof("-top", *sources, stdin="hosts/a\nhosts/b\n").err
        assert "hosts/b: the folder holds no profile" in said and "1 source profiles out of 2" in said
        trueprof("-top", "-strict", *sources, stdin="hosts/a\nhosts/b\n", status=2)


def test_printed_sources_are_a_list_of_the_same_sources():
    for name in ("fleet/b", "fleet/a", "lists/beside", "#1"):
        write(name, {"f": 1})
    Path("lists/all").write_text("# the hosts\nbeside\n#1\nhttp://127.0.0.1:1/heap\n")
    listed = trueprof("-print_sources", "/bin/true", "fleet", "@lists/all", "#gone").out
    assert listed.split() == ["fleet/a", "fleet/b", "lists/beside", "./#1", "http://127.0.0.1:1/heap", "./#gone"]
    assert trueprof("-print_sources", "@-", stdin=listed).out == listed
    for name in ("two\nlines", " blank", ""):
        assert "a list cannot hold" in trueprof("-print_sources", name, status=2).err
    assert "not compatible" in trueprof("-print_sources", "-top", "fleet", status=2).err


def test_a_list_is_read_as_people_save_it():
    for name in ("here ü.pb.gz", "lists/beside.pb.gz", "fleet/1.pb.gz"):
        write(name, {"f": 1})
    Path("lists/all.txt").write_bytes("\ufeffhere ü.pb.gz\r\n\r\n  beside.pb.gz \r\nfleet".encode())
    assert merged("-strict", "@lists/all.txt").stacks() == {"f": 3}
    assert merged("@-", stdin="fleet\rfleet\r").stacks() == {"f": 2}


@pytest.mark.parametrize("source", ["empty", "@empty.txt", "@missing.txt"])
def test_a_folder_or_list_without_profiles_is_an_error(source):
    Path("empty").mkdir()
    Path("empty.txt").write_text("\n")
    assert source.lstrip("@") in trueprof("-top", source, status=2).err


def test_a_bad_source_is_named_and_counted_and_the_rest_go_on():
    for name in "acd":
        write(f"fleet/{name}", {"f": 1})
    Path("fleet/b").write_bytes(Path("fleet/a").read_bytes()[:30])
    result = trueprof("-proto", "fleet", "missing")
    assert parse(result.stdout).stacks() == {"f": 3}
    assert "fleet/b: " in result.err and "missing: " in result.err and "3 source profiles out of 5" in result.err
    strict = trueprof("-proto", "-strict", "fleet", status=2)
    assert "fleet/b: " in strict.err and strict.stdout == b""
    assert "failed to fetch any" in trueprof("-top", "fleet/b", "missing", status=2).err
