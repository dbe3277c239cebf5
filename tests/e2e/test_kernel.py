"""Kernels named from kallsyms, and the vDSO."""

import re
import struct
from pathlib import Path

import pytest
from support import probes, proto
from support.run import trueprof

TEXT, SLIDE, MODULE = 0xFFFFFFFF81000000, 0x1A600000, 0xFFFFFFFFC0200000
KALLSYMS = f"""\
{TEXT:x} T _text
{TEXT + 0x100:x} T schedule
{TEXT + 0x200:x} t idle
{TEXT + 0x300:x} T _etext
{MODULE:x} t ext4_read\t[ext4]
{MODULE + 0x80:x} t ext4_write\t[ext4]
"""


def kernel_at(start, build_id="0123abcd", size=0x300):
    return proto.Mapping("[kernel.kallsyms]_text", start, start + size, start, build_id)


def names(places, *flags, **options):
    """Names (mapping, offset) pairs."""
    samples = [proto.Sample([proto.Location((), m.start + offset, m)], [1]) for m, offset in places]
    result = trueprof("-proto", *flags, proto.Profile(samples).write(), **options)
    return [key for key in proto.parse(result.stdout).stacks() if key.strip("?")], result.err


@pytest.mark.parametrize(
    "path,flags",
    [("kallsyms", []), ("store/kallsyms", []), ("store/0123abcd/kallsyms", []), ("saved", ["-kallsyms=saved"])],
)
def test_where_kallsyms_may_lie(path, flags):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(KALLSYMS)
    places = [(kernel_at(TEXT), 0x110), (proto.Mapping("[ext4]", MODULE, MODULE + 0x1000), 0x10)]
    assert names(places, *flags, env={"PPROF_BINARY_PATH": "store"}) == (["schedule", "ext4_read"], "")


def test_kallsyms_of_another_boot_name_the_kernel_but_no_module():
    Path("kallsyms").write_text(KALLSYMS)
    found, warnings = names(
        [(kernel_at(TEXT + SLIDE), 0x210), (proto.Mapping("[ext4]", MODULE, MODULE + 0x1000), 0x10)]
    )
    assert found == ["idle"] and "[ext4]: no names for the leaves of 50% of samples" in warnings


def test_another_kernel_gets_no_names_from_the_running_one():
    for build_id in ("0123abcd", ""):
        found, warnings = names([(kernel_at(TEXT, build_id), 0x110)])
        assert found == [] and "-kallsyms=" in warnings


def test_kallsyms_of_another_kernel_are_told_by_the_end_of_its_code():
    Path("kallsyms").write_text(KALLSYMS)
    places = [(kernel_at(TEXT, size=0x320), 0x110)]
    found, warnings = names(places)
    assert found == [] and "another kernel's" in warnings
    assert names(places, "-trust_binary") == (["schedule"], "")


def test_unusable_kallsyms():
    Path("kallsyms").write_text(re.sub(r"(?m)^\w+", "0" * 16, KALLSYMS))
    found, warnings = names([(kernel_at(TEXT), 0x110)])
    assert found == [] and "kptr_restrict" in warnings
    assert "absent" in trueprof("-kallsyms=absent", "-top", "profile.pb.gz", status=2).err


def test_the_running_kernel():
    try:
        notes, table = Path("/sys/kernel/notes").read_bytes(), Path("/proc/kallsyms").read_text()
    except OSError:
        pytest.skip("the kernel does not show its symbols")
    at = {name: int(address, 16) for address, name in re.findall(r"(?m)^(\w+) . (_text|schedule)$", table)}
    header = struct.pack("III", 4, 20, 3) + b"GNU\0"
    if not at.get("_text") or header not in notes:
        pytest.skip("the kernel hides its addresses")
    kernel = kernel_at(at["_text"], notes.split(header)[1][:20].hex(), 0x4000000)
    assert names([(kernel, at["schedule"] - at["_text"])]) == (["schedule"], "")


def test_the_vdso_is_named_only_if_it_is_the_same():
    found = re.search(r"(?m)^(\w+)-(\w+) .*\[vdso\]", Path("/proc/self/maps").read_text())
    if not found:
        pytest.skip("there is no vDSO")
    start, limit = int(found[1], 16), int(found[2], 16)
    with open("/proc/self/mem", "rb") as memory:
        memory.seek(start)
        Path("copy.so").write_bytes(memory.read(limit - start))
    offset = int(re.search(r"(?m)^(\w+) T __\w+_clock_getres", probes.shell("nm -D copy.so"))[1], 16)

    def name_with(build_id):
        return names([(proto.Mapping("[vdso]", 0x7000000, 0x7000000 + limit - start, 0, build_id), offset)])

    (name,), warnings = name_with(probes.build_id("copy.so"))
    assert name.endswith("clock_getres") and warnings == ""
    for build_id in ("0123abcd", ""):
        found, warnings = name_with(build_id)
        assert found == [] and "vDSO" in warnings
