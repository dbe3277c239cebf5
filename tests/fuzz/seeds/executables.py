"""Starting files for the readers of binaries: tiny programs from real compilers, and the unit tests' files."""

import itertools
import lzma
import re
import struct
import zipfile
from pathlib import Path

from common import HERE, ROOT, bundle, read, run
from go_program import go_programs
from mangled import random_names

SOURCE = HERE / "program.c"
LINK = "ld.lld -n -e work -Ttext=0x1000 --section-start=.bss=0x4000"
LINK_PE = "lld-link /dll /noentry /nodefaultlib /safeseh:no /ignore:longsections /filealign:16 /export:work"
CPUS = ["x86_64", "i386", "aarch64", "armv7", "riscv64", "powerpc64", "powerpc64le", "powerpc", "s390x"]
CALLER = "void other(void); static __thread int n; void call(void) { other(); n++; }"
CLASS = "namespace n { struct s { int f(); static int v; }; int s::v; inline int s::f() { return v++; } }\n"
CLASS += "int g() { return n::s().f(); }\nint h() { return n::s().f(); }\n"
RULES = """.text; .globl work; work: .cfi_startproc; .cfi_personality 0x1b, work; .cfi_lsda 0x03, work; nop
.cfi_def_cfa_offset 16; .cfi_offset 6, -16; .cfi_remember_state; .skip 12; .cfi_def_cfa_register 6; .cfi_register 3, 4
.cfi_escape 0x14, 5, 1; .skip 13; .cfi_restore_state; .cfi_restore 6; .cfi_undefined 2; .cfi_same_value 3; .skip 13
.cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22; .skip 13; .cfi_endproc
.cfi_startproc; .cfi_signal_frame; .cfi_escape 0x10, 16, 3, 0x77, 0, 0x06, 0x16, 3, 4, 0x12, 0x28, 0, 0; .skip 40
.cfi_endproc
"""


def compile_for(cpu, flags, source=SOURCE, output="a.o", system="linux-gnu"):
    relax = "-mno-relax" * (cpu == "riscv64")  # lld 14 cannot link relaxed code
    run(f"clang --target={cpu}-{system} -w -O1 -fdebug-compilation-dir=. {relax} {flags} -c {source} -o {output}")
    return read(output)


def sections(path, prefixes):
    """The ELF file's sections whose names start in one of these ways."""
    data = read(path)
    order, wide = "<>"[data[5] - 1], data[4] == 2
    start, size, count, names = struct.unpack_from(order + ("40xQ10x3H" if wide else "32xI10x3H"), data)
    rows = [struct.unpack_from(order + ("I20xQQ" if wide else "I12xII"), data, start + i * size) for i in range(count)]
    found = {data[rows[names][1] + name :].split(b"\0")[0].decode(): data[at : at + n] for name, at, n in rows}
    return {name: contents for name, contents in found.items() if name.startswith(prefixes)}


def elf_files():
    Path("caller.c").write_text(CALLER)
    for cpu in CPUS:
        yield compile_for(cpu, "-gline-tables-only -fPIC")
        if cpu != "s390x":  # lld cannot link it
            compile_for(cpu, "-fPIC", "caller.c")
            run("ld.lld -shared -z max-page-size=16 -z norelro --build-id --hash-style=both -soname=a.so a.o -o a.so")
            run("llvm-objcopy --strip-sections a.so bare.so")
            yield from map(read, ("a.so", "bare.so"))
    compile_for("x86_64", "-gline-tables-only")
    run(f"{LINK} --build-id a.o -o app && llvm-objcopy --only-keep-debug app app.debug")
    Path("mini.xz").write_bytes(lzma.compress(read("app.debug")))
    for flags in (
        "--compress-debug-sections=zlib",
        "--strip-all --add-gnu-debuglink=app.debug --add-section=.gnu_debugdata=mini.xz",
    ):
        run(f"llvm-objcopy {flags} app copy")
        yield read("copy")
    yield from (read("app.debug"), lzma.compress(read("app")))


def macho_files():
    slices = []
    for cpu in ("x86_64", "arm64"):
        yield compile_for(cpu, "-gline-tables-only", system="apple-macos11")
        run(f"lld -flavor darwin -arch {cpu} -platform_version macos 11.0 11.0 -e _work -o app a.o")
        slices.append(compile_for(cpu, "", system="apple-macos11"))
        yield read("app")
    yield compile_for("i386", "", system="apple-macos10.6")
    for magic, layout in ((0xCAFEBABE, ">5I"), (0xCAFEBABF, ">2I2Q2I")):
        header, body = struct.pack(">II", magic, len(slices)), b""
        for thin in slices:
            place = [128 + len(body), len(thin), 0] + [0] * (magic & 1)
            header += struct.pack(layout, *struct.unpack_from("<II", thin, 4), *place)
            body += thin
        yield header.ljust(128, b"\0") + body


def pe_files():
    for cpu in ("x86_64", "i686", "aarch64"):
        compile_for(cpu, "-gdwarf-4 -gline-tables-only", system="w64-windows-gnu")
        for flags in ("/debug:dwarf", "/debug:symtab", "/debug", ""):
            run(f"{LINK_PE} {flags} /out:a.dll a.o")
            yield read("a.dll")


def archives():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("text", "text" * 20, zipfile.ZIP_DEFLATED)
        archive.writestr("lib/a.so", bytes(400))
    yield read("a.zip")


def objects():
    Path("kept").mkdir()
    for test in ("object", "symbols", "go_table"):
        run(f"TRUEPROF_KEEP_OBJECTS=$PWD/kept {ROOT}/build/tests/unit/{test}_test >/dev/null 2>&1")
    yield from map(read, Path("kept").iterdir())
    for files in (elf_files, macho_files, pe_files, go_programs, archives):
        yield from files()


def debug_sections(*paths, supplementary=None):
    parts = {name: data for path in paths for name, data in sections(path, ".debug_").items()}
    if supplementary:
        parts |= {"sup" + name: data for name, data in sections(supplementary, ".debug_").items()}
    header = read(paths[0])
    for unread in (".debug_frame", ".debug_loc", ".debug_loclists", ".debug_gnu_pubnames", ".debug_gnu_pubtypes"):
        parts.pop(unread, None)
    return bundle(bytes([(header[4] == 1) | (header[5] == 2) << 1, 2]), parts)


def dwarf():
    Path("class.cc").write_text(CLASS)
    forms = ["-gdwarf-2", "-gdwarf-3", "-gdwarf-4", "-gdwarf-5 -gembed-source", "-gdwarf-5 -gdwarf64 -gdwarf-aranges"]
    for cpu, flags in [("x86_64", f) for f in forms] + [("i386", "-gdwarf-4"), ("powerpc64", "-gdwarf-5")]:
        compile_for(cpu, f"{flags} -ffunction-sections")
        compile_for(cpu, f"{flags} -ffunction-sections", "class.cc", "b.o")
        for inputs in ("a.o", "--icf=all -e _Z1gv b.o", "a.o b.o"):
            run(f"{LINK} {inputs} -o app")
            yield debug_sections("app")
    for version in (4, 5):
        for compiler in ("clang -ffunction-sections", "gcc"):
            run(f"{compiler} -O2 -gdwarf-{version} -gsplit-dwarf -fdebug-prefix-map=$PWD=. -c {SOURCE} -o a.o")
            run(f"{LINK} a.o -o app")
            yield debug_sections("app", "a.dwo")
            if compiler != "gcc":
                run("llvm-dwp a.dwo -o app.dwp")
                yield debug_sections("app", "app.dwp")
        run(f"gcc -O2 -gdwarf-{version} -c {SOURCE} -o a.o && g++ -O2 -gdwarf-{version} -c class.cc -o b.o")
        run(f"{LINK} a.o b.o -o app")
        yield debug_sections("app")
        run(f"cp app twin && dwz -m shared {'--dwarf-5' * (version == 5)} app twin")
        yield debug_sections("app", supplementary="shared")


def expressions():
    """Each operation on operands at the edges, as the rule for the return address in a .debug_frame."""
    common = struct.pack("<IIBBBBB3s", 12, 2**32 - 1, 1, 0, 1, 0x78, 16, b"\x0c\x07\x08")
    for operation, (a, b) in itertools.product(range(0x03, 0x31), [(1, 0), (-(2**63), -1), (0x8000, 64)]):
        code = struct.pack("<BqBqBqB", 0x0F, 1, 0x0F, a, 0x0F, b, operation) + b"\x31" * (operation < 0x12) * 8
        entry = struct.pack("<IQQBBB", 0, 0x1000, 0x100, 0x16, 16, len(code)) + code
        yield bundle(bytes(17), {".debug_frame": common + struct.pack("<I", len(entry)) + entry})


def unwind():
    yield from expressions()
    Path("rules.s").write_text(RULES)
    places = "--eh-frame-hdr --section-start=.eh_frame_hdr=0x2000 --section-start=.eh_frame=0x3000"
    programs = [(number, cpu, SOURCE) for number, cpu in enumerate(CPUS[:5])] + [(0, "x86_64", "rules.s")]
    for number, cpu, source in programs:
        stack = struct.pack("<8" + "QI"[cpu in ("i386", "armv7")], *[0x8010, 0x1005, 0x8020, 0x1035] * 2)
        for flags in ("-fasynchronous-unwind-tables", "-gdwarf-5 -fno-asynchronous-unwind-tables"):
            compile_for(cpu, flags, source)
            run(f"{LINK} --unresolved-symbols=ignore-all {places} a.o -o app")
            for kinds in ((".eh_frame", ".debug_frame"), (".eh_frame",)):
                parts = sections("app", kinds)
                yield bundle(bytes([number]) + stack, parts)
                parts.pop(".eh_frame_hdr", None)
                yield bundle(bytes([number]) + stack, parts)


def names():
    yield from random_names(5000)
    for test in ("demangle", "symbols"):
        for literal in re.findall(r'"((?:[^"\\\n]|\\.){8,})"', (ROOT / f"tests/unit/{test}_test.c").read_text()):
            yield literal.replace("\\n", "\n").replace("\\t", "\t").encode()
    yield b"ffffffff81000000 T _stext\nffffffff81000010 t f.cold\nffffffff81000040 D d\nffffffffc0000000 t g\t[ext4]\n"
