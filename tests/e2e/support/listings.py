"""Builds small programs and profiles of them, and reads listings."""

import json
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from support.proto import Frame, Location, Mapping, Profile, Sample
from support.run import trueprof

LOAD_BIAS = 0x55550000


def tool(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **options).stdout


def write_files(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())


def symbols(binary):
    """The range of addresses of each function."""
    rows = re.findall(r"(?m)^(\w+) (\w+) [tTwWi] (.+)$", tool("nm", "-S", binary))
    return {name: range(int(start, 16), int(start, 16) + int(size, 16)) for start, size, name in rows}


def objdump(binary, span=None, program="objdump"):
    """The text of each instruction, by address."""
    limits = [f"--start-address={span.start}", f"--stop-address={span.stop}"] if span else []
    listing = tool(program, "-dz", "--no-show-raw-insn", *limits, binary)
    return {int(address, 16): text for address, text in re.findall(r"(?m)^ *([0-9a-f]+): *\t(.*)$", listing)}


class Loaded:
    """A binary as a process would map it."""

    def __init__(self, binary, with_build_id=True, has_functions=False, bias=LOAD_BIAS):
        headers = tool("readelf", "-hlnW", binary)
        self.bias = bias if re.search(r"Type: +DYN", headers) else 0
        code = re.search(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R.E", headers)
        offset, address, size = (int(number, 16) for number in code.groups())
        build_id = re.search(r"Build ID: (\w+)", headers) if with_build_id else None
        start, limit = (address & ~0xFFF) + self.bias, (address + size + 0xFFF & ~0xFFF) + self.bias
        self.mapping = Mapping(
            str(binary), start, limit, offset & ~0xFFF, build_id[1] if build_id else "", has_functions
        )

    def at(self, address, *frames):
        return Location(frames, address + self.bias, self.mapping)

    def profile(self, addresses, path="profile.pb.gz"):
        """One sample at each address."""
        return Profile([Sample([self.at(address)], [1]) for address in addresses]).write(path)


def profile_of_lines(name, file, counts, start_line=0, path="profile.pb.gz"):
    """A profile without a binary, with so many samples at each line of one function."""
    samples = [Sample([Frame(name, file, line, start_line=start_line)], [count]) for line, count in counts.items()]
    return Profile(samples).write(path)


@dataclass
class Routine:
    flat: int = 0
    cum: int = 0
    rows: dict = field(default_factory=dict)  # by address or line: flat, cum and text

    def costs(self):
        return {key: row[:2] for key, row in self.rows.items() if row[:2] != (0, 0)}


def parse_listing(text, base):
    """The routines of -disasm (base 16) or -list (base 10) by heading, for a profile of counts."""
    routines = {}
    for part in text.split("ROUTINE ======================== ")[1:]:
        heading, _, body = part.partition("\n")
        totals = re.search(r"(-?\d+) +(-?\d+) \(flat, cum\)", body)
        routine = routines[heading] = Routine(int(totals[1]), int(totals[2]))
        for *costs, key, rest in re.findall(r"(?m)^ *(\.|-?\d+) +(\.|-?\d+) +([0-9a-f]+):(.*)$", body):
            row_text = rest.partition(";")[0].strip() if base == 16 else rest
            routine.rows[int(key, base)] = (*(int(cost.replace(".", "0")) for cost in costs), row_text)
    return routines


def disasm(pattern, *args, **options):
    return parse_listing(trueprof(f"-disasm={pattern}", *args, **options).out, 16)


def listed(pattern, *args, **options):
    return parse_listing(trueprof(f"-list={pattern}", *args, **options).out, 10)


def as_json(*args, **options):
    return json.loads(trueprof("-format=json", *args, **options).out)


def only(items):
    (item,) = items.values() if isinstance(items, dict) else items
    return item


KERNELS = """\
#include <stdio.h>
#include <stdlib.h>

static inline __attribute__((always_inline)) long square(long value)
{
    return value * value; /* <b>squared</b> */
}

__attribute__((noinline)) long sum_squares(const long *values, long count)
{
    long sum = 0;
    for (long i = 0; i < count; i++)
        sum += square(values[i]);
    return sum + 0x123456789abcdef;
}

__attribute__((noinline, cold)) void complain(long value)
{
    fprintf(stderr, "%ld\\n", value);
}

long counter;

__attribute__((noinline)) long checked(long value)
{
    if (value < 0) {
        complain(value);
        complain(value + 1);
        abort();
    }
    __atomic_fetch_add(&counter, value, __ATOMIC_SEQ_CST);
    return sum_squares(&counter, value) + 1;
}

int main(int argc, char **argv)
{
    return (int)checked(argc + (argv == NULL));
}
"""


def compile_kernels(folder, *flags, source=KERNELS, compiler="gcc"):
    write_files(folder, {"kernels.c": source})
    tool(compiler, "-O2", "-g", "-Wl,--build-id", *flags, "-o", "kernels", "kernels.c", cwd=folder)
    return Path(folder, "kernels").resolve()
