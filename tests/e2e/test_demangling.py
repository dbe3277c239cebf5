"""The names of a real C++ library, against Google's pprof."""

from pathlib import Path

import pytest
from support.proto import Profile, Sample, parse
from support.run import run_program, trueprof


@pytest.mark.parametrize("mode", ["default", "templates", "full"])
def test_libstdcxx_as_pprof_prints_it(pprof, mode):
    library = run_program("g++", "-print-file-name=libstdc++.so").out.strip()
    symbols = run_program("nm", "-D", "--defined-only", "--without-symbol-versions", library).out.splitlines()
    names = sorted({name for _, kind, name in map(str.split, symbols) if kind in "TW" and name.startswith("_Z")})
    # Extended floating-point types are newer than Debian's pprof.
    names = [name for name in names if "DF" not in name]
    profile = Profile([Sample([name], [1]) for name in names]).write()

    def demangled(tool):
        tool("-proto", "-output=out.pb.gz", f"-symbolize=demangle={mode}", profile)
        return [sample.stack[0].frames[0].name for sample in parse(Path("out.pb.gz").read_bytes()).samples]

    ours = demangled(trueprof)
    assert len(ours) > 3000 and not any(name.startswith("_Z") for name in ours)
    assert [(name, a, b) for name, a, b in zip(names, ours, demangled(pprof), strict=True) if a != b] == []
