"""Finds functions in object files with LLVM's tools, and asks trueprof to name their addresses."""

import re

from support.listings import Loaded
from support.proto import Location, Mapping, Profile, Sample, parse
from support.run import run_program, trueprof

LOAD_ADDRESS = 0x7F1234560000
PLACEHOLDER = re.compile(r"\[.+\+0x[0-9a-f]+\]")


def function_range(binary, name):
    """The addresses from a symbol to the next one. Mach-O's and Windows' leading underscore is optional."""
    rows = re.findall(r"(?m)^(\w+) [tT] (.+)$", run_program("llvm-nm", "-n", binary).out)
    start = next(int(address, 16) for address, found in rows if found in (name, "_" + name))
    return range(start, next(int(address, 16) for address, _ in rows if int(address, 16) > start))


def elf_code_mapping(binary):
    """The mapping that a loader would make of an ELF file's code, and its load bias."""
    loaded = Loaded(binary, with_build_id=False, bias=0x56550000)
    return loaded.mapping, loaded.bias


def image_mapping(binary, build_id="", headers_from=None):
    """The mapping of a PE image or of a Mach-O file's __TEXT, and its load bias."""
    headers = run_program("llvm-objdump", "-p", headers_from or binary).out
    found = re.search(r"(?s)ImageBase\s+(\w+).*?SizeOfImage\s+(\w+)", headers)
    found = found or re.search(r"segname __TEXT\s+vmaddr (\w+)\s+vmsize (\w+)", headers)
    base, size = (int(field, 16) for field in found.groups())
    return Mapping(str(binary), LOAD_ADDRESS, LOAD_ADDRESS + size, 0, build_id), LOAD_ADDRESS - base


def write_profile(mapping, bias, addresses):
    samples = [Sample([Location(address=bias + address, mapping=mapping)], [1]) for address in addresses]
    return Profile(samples).write()


def frames_at(mapping, bias, addresses, *flags, quiet=True):
    """The frames of each file address, innermost first."""
    result = trueprof("-proto", "-output=named.pb.gz", *flags, write_profile(mapping, bias, addresses))
    assert not quiet or result.err.startswith("Generating report"), result.err
    with open("named.pb.gz", "rb") as named:
        stacks = [sample.stack[0].frames for sample in parse(named.read()).samples]
    return [[frame for frame in frames if frame.name and not PLACEHOLDER.fullmatch(frame.name)] for frames in stacks]


def names_at(*args, **options):
    """Like frames_at, but gives `outer;inner`, or an empty text for an unnamed address."""
    return [";".join(frame.name for frame in reversed(frames)) for frames in frames_at(*args, **options)]
