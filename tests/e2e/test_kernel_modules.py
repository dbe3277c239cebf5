"""A module of Debian's own kernel, as it is shipped and compressed."""

import lzma
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import probes, proto
from support.probes import shell
from support.run import built_once, trueprof

pytestmark = [
    pytest.mark.once,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="other CPUs' loaders add sections"),
]

START = 0xFFFFFFFFC0A12000
SECTION = re.compile(r"\[ *(\d+)\] (\S+) +PROGBITS +\w+ \w+ (\w+) \w+ +AX +\d+ +\d+ +(\d+)")
FUNCTION = re.compile(r"(\w+) +(\w+) FUNC +\w+ +\w+ +(\d+) (\S+)")


def unpack_module(folder):
    try:
        depends = shell("apt-cache depends linux-image-cloud-amd64")
        shell(f"apt-get -qq download {re.search(r'linux-image-[0-9][^ ]+amd64', depends)[0]}", folder)
    except (subprocess.CalledProcessError, TypeError):
        pytest.skip("apt cannot download Debian's cloud kernel")
    shell("dpkg-deb --fsys-tarfile *.deb | tar -x --wildcards '*/nf_conntrack.ko*' && rm *.deb", folder)
    shipped = next(folder.rglob("nf_conntrack.ko*")).read_bytes()
    (folder / "module").write_bytes(shipped if shipped.startswith(b"\x7fELF") else lzma.decompress(shipped))


@pytest.fixture(scope="module")
def module():
    return built_once("kernel-module", unpack_module) / "module"


def load(module):
    """Places the code as the kernel does. Gives its size, and the names at the first and last byte of each function."""
    starts, size = {}, 0
    for index, name, length, alignment in SECTION.findall(shell(f"readelf -SW {module}")):
        if not name.startswith(".init"):
            starts[index] = size + -size % int(alignment)
            size = starts[index] + int(length, 16)
    names = {}
    for value, length, index, name in FUNCTION.findall(shell(f"readelf -sW {module}")):
        if index in starts and int(length, 0):
            first = START + starts[index] + int(value, 16)
            for address in (first, first + int(length, 0) - 1):
                names.setdefault(address, set()).add(name)
    assert len(starts) > 1 and len(names) > 500
    return size, names


def named(module, path, build_id):
    size, truth = load(module)
    mapping = proto.Mapping(path, START, START + size + -size % 4096, 0, build_id)
    profile = proto.Profile([proto.Sample([proto.Location((), at, mapping)], [1]) for at in truth]).write()
    result = trueprof("-proto", profile)
    leaves = [sample.stack[0] for sample in proto.parse(result.stdout).samples]
    return truth, {at.address: at.frames[0].name for at in leaves if at.frames}, result.err


@pytest.mark.parametrize(
    "path,compress",
    [
        ("/lib/modules/gone/nf_conntrack.ko", "true"),
        ("/lib/modules/gone/nf_conntrack.ko.xz", "xz -0 --check=crc32"),
        ("[nf_conntrack]", "zstd -q --rm"),
    ],
)
def test_every_function_is_named(module, path, compress):
    shutil.copy(module, "nf_conntrack.ko")
    shell(f"{compress} nf_conntrack.ko")
    truth, found, warnings = named(module, path, probes.build_id(module))
    assert [hex(at) for at, names in truth.items() if found.get(at) not in names] == [] and warnings == ""


def test_a_module_of_another_kernel_is_refused(module):
    Path("nf_conntrack.ko").symlink_to(module)
    _, found, warnings = named(module, "[nf_conntrack]", "ab" * 20)
    assert found == {} and "build id mismatch" in warnings
