"""Mach-O, PE, kernel modules and PLT stubs, in files made by real compilers and linkers."""

import lzma
import re
import shutil
import struct
from pathlib import Path

import pytest
from support.listings import disasm, objdump, only
from support.objects import elf_code_mapping, frames_at, function_range, image_mapping, names_at, write_profile
from support.proto import Mapping
from support.run import run_program, trueprof

SOURCE = """volatile int sink;
static inline __attribute__((always_inline)) void inner(void) { sink = 7919; }
__attribute__((noinline)) static void leaf(void) { sink++; }
static void hidden(void);
void work(void) { inner(); hidden(); sink++; }
__attribute__((noinline)) static void hidden(void) { leaf(); sink--; }
int main(void) { work(); return sink; }
void last(void) {}
"""
PE_BASE = 0x10000000


def compile_for(target, *flags, source=SOURCE, output="app.o"):
    Path("app.c").write_text(source)
    run_program("clang", f"--target={target}", "-O1", "-c", "app.c", "-o", output, *flags)


def link_macho(arch):
    compile_for(f"{arch}-apple-macos11", "-g", output=f"{arch}.o")
    flags = f"-flavor darwin -arch {arch} -platform_version macos 11.0 11.0 -o {arch} {arch}.o"
    run_program("lld", *flags.split())
    return Path(arch).resolve()


def uuid_of(binary):
    return re.search(r"uuid (\S+)", run_program("llvm-objdump", "-p", binary).out)[1].replace("-", "").lower()


@pytest.mark.parametrize("arch", ["x86_64", "arm64"])
def test_macho_symbols_then_dsym(arch):
    app = link_macho(arch)
    work, hidden = function_range(app, "work"), function_range(app, "hidden")
    where = image_mapping(app, uuid_of(app))
    assert names_at(*where, [work[0], hidden[0]]) == ["work", "hidden"]

    run_program("dsymutil", app)
    run_program("llvm-strip", "-x", app)
    stacks = [[(frame.name, frame.line) for frame in frames] for frames in frames_at(*where, work)]
    assert [("inner", 2), ("work", 5)] in stacks
    assert names_at(*where, hidden[:1]) == ["hidden"]

    shutil.rmtree(f"{app}.dSYM")
    assert names_at(*where, [work[0], hidden[0]], quiet=False) == ["work", ""]


def test_fat_macho_slice_by_uuid_and_by_name():
    slices = [link_macho("x86_64"), link_macho("arm64")]
    header, body = struct.pack(">II", 0xCAFEBABE, 2), b""
    for thin in map(Path.read_bytes, slices):
        header += struct.pack(">5I", *struct.unpack_from("<II", thin, 4), 0x4000 + len(body), len(thin), 14)
        body += thin + bytes(-len(thin) % 0x4000)
    fat = Path("fat").resolve()
    fat.write_bytes(header.ljust(0x4000, b"\0") + body)

    for thin in slices:
        address = function_range(thin, "hidden")[0]
        assert names_at(*image_mapping(fat, uuid_of(thin), headers_from=thin), [address]) == ["hidden"]
        answer = trueprof("symbolize", f"--obj={fat}", f"--default-arch={thin.name}", hex(address))
        assert answer.out.startswith("hidden\n")


def link_pe(cpu, name, *flags):
    compile_for(f"{cpu}-w64-windows-gnu", "-gdwarf-4", source=SOURCE.replace("main", "start"))
    common = f"/dll /noentry /nodefaultlib /safeseh:no /base:{PE_BASE:#x} /opt:noref /export:work /out:{name} app.o"
    run_program("lld-link", *common.split(), *flags)
    return Path(name).resolve()


@pytest.mark.parametrize("cpu", ["x86_64", "i686", "aarch64"])
def test_pe_dwarf_and_symbols(cpu):
    with_dwarf = link_pe(cpu, "dwarf.dll", "/debug:dwarf")
    assert "work;inner" in names_at(*image_mapping(with_dwarf), function_range(with_dwarf, "work")[:12])

    with_symbols = link_pe(cpu, "symbols.dll", "/debug:symtab")
    addresses = [function_range(with_symbols, name)[0] for name in ("work", "hidden")]
    assert names_at(*image_mapping(with_symbols), addresses) == ["work", "hidden"]


@pytest.mark.parametrize("cpu", ["x86_64", "aarch64"])
def test_a_pe_export_does_not_name_the_function_after_it(cpu):
    with_symbols = link_pe(cpu, "symbols.dll", "/debug:symtab")
    addresses = [function_range(with_symbols, name)[0] for name in ("work", "hidden")]
    assert names_at(*image_mapping(link_pe(cpu, "bare.dll")), addresses, quiet=False) == ["work", ""]


@pytest.mark.parametrize("cpu", ["x86_64", "aarch64"])
def test_a_pe_export_does_not_name_a_leaf_function_after_it(cpu):
    with_symbols = link_pe(cpu, "symbols.dll", "/debug:symtab", "/export:start")
    start = function_range(with_symbols, "start")
    bare = link_pe(cpu, "bare.dll", "/export:start")
    assert names_at(*image_mapping(bare), [start[0], start.stop], quiet=False) == ["start", ""]


def disassemble(name, mapping, bias, address):
    """The instructions of a function that has one sample, at the address."""
    routine = only(disasm(f"^{name}$", write_profile(mapping, bias, [address])))
    assert routine.costs() == {address: (1, 1)}
    return routine.rows


@pytest.mark.parametrize("kind, cpu", [("macho", "x86_64"), ("macho", "arm64"), ("pe", "x86_64"), ("pe", "aarch64")])
def test_disassembly_of_macho_and_pe(kind, cpu):
    binary = link_macho(cpu) if kind == "macho" else link_pe(cpu, "symbols.dll", "/debug:symtab")
    work = function_range(binary, "work")
    expected = [address for address in objdump(binary, program="llvm-objdump") if address in work]
    rows = disassemble("work", *image_mapping(binary), expected[1])
    assert list(rows) == expected[: len(rows)] and "ret" in "".join(text for _, _, text in rows.values())
    assert any(text.endswith("<hidden>") for _, _, text in rows.values())


def test_pe_build_id_is_checked():
    library = link_pe("x86_64", "app.dll", "/debug", "/pdb:app.pdb")
    record = library.read_bytes().split(b"RSDS")[1]
    build_id = "{:08x}{:04x}{:04x}".format(*struct.unpack_from("<IHH", record)) + record[8:16].hex() + "1"
    assert names_at(*image_mapping(library, build_id), [PE_BASE + 0x1000]) == ["work"]
    assert names_at(*image_mapping(library, "ab" * 16 + "1"), [PE_BASE + 0x1000], quiet=False) == [""]


MODULE = """volatile int sink;
static inline __attribute__((always_inline)) void inner(void) { sink = 7919; }
__attribute__((section(".init.text"))) void setup(void) { sink = 1; }
__attribute__((aligned(64))) void hot(void) { sink = 2; }
__attribute__((section(".text.unlikely"), aligned(256))) void cold(void) { inner(); }
"""


@pytest.mark.parametrize("cpu", "x86_64 i686 aarch64 armv7 powerpc powerpc64le riscv64 s390x".split())
def test_kernel_module(cpu):
    as_the_kernel_does = ["-fno-pic", *["-mno-relax"] * (cpu == "riscv64")]
    compile_for(f"{cpu}-linux-gnu", "-g", *as_the_kernel_does, source=MODULE, output="driver.o")
    module = Path("driver.ko.xz").resolve()
    module.write_bytes(lzma.compress(Path("driver.o").read_bytes(), preset=0))
    start = 0xFFFFFFFFC0120000
    found = frames_at(Mapping(str(module), start, start + 0x1000), start, range(0, 0x120, 2), quiet=False)
    stacks = [[(frame.name, frame.line) for frame in frames] for frames in found]
    assert [name for name, _ in stacks[0]] == ["hot"]
    assert stacks[8 // 2] == [("hot", 4)]  # past PowerPC's global entry, to which clang 19 gives no line
    assert stacks[0xF0 // 2] == []
    assert [("inner", 2), ("cold", 5)] in stacks[0x100 // 2 :]
    assert not any(name == "setup" for stack in stacks for name, _ in stack)


def test_code_that_the_loader_moves_past_a_module_s_stubs_has_no_name():
    source = MODULE.replace(
        '__attribute__((section(".text.unl',
        '__attribute__((section(".plt"))) void stub(void) {}\n__attribute__((section(".text.unl',
    )
    compile_for("aarch64-linux-gnu", "-g", "-fno-pic", source=source, output="driver.ko")
    start = 0xFFFFFFFFC0120000
    mapping = Mapping(str(Path("driver.ko").resolve()), start, start + 0x1000)
    assert names_at(mapping, start, [0, 0x100], quiet=False) == ["hot", ""]


@pytest.mark.parametrize("tools", [[], ["-tools=objdump:/usr/bin"]])
def test_disassembly_of_a_kernel_module(tools):
    source = MODULE.replace("{ inner(); }", "{ void printk(void); printk(); inner(); }")
    compile_for("x86_64-linux-gnu", "-g", "-fno-pic", source=source, output="driver.ko")
    start = 0xFFFFFFFFC0120000
    profile = write_profile(Mapping(str(Path("driver.ko").resolve()), start, start + 0x1000), start, [0x101])
    routine = only(disasm("^cold$", *tools, profile))
    assert routine.costs() == {0x101: (1, 1)} and list(routine.rows)[0] == 0x100
    call = routine.rows[0x101][2]
    assert call.startswith("call") and "<cold" not in call  # its target is not linked yet


CALLER = """void first(void), second(void);
void (*volatile kept)(void);
static void chosen(void) {}
__attribute__((used)) static void *pick(void) { return kept ? kept : chosen; } // a constant would be called directly
#ifdef __i386__
void indirect(void); // here a call to a hidden function bypasses the PLT
#else
__attribute__((visibility("hidden"), ifunc("pick"))) void indirect(void);
#endif
void caller(void) { second(); first(); indirect(); kept = first; }
"""


@pytest.mark.parametrize(
    "cpu, linker",
    [
        ("x86_64", "ld.bfd"),
        ("x86_64", "ld.bfd -z ibtplt"),
        ("x86_64", "ld.gold"),
        ("x86_64", "mold"),
        ("x86_64", "ld.lld"),
        ("x86_64", "ld.lld -z force-ibt"),
        ("x86_64", "ld.lld -z retpolineplt"),
        ("i686", "ld.bfd -m elf_i386"),
        ("i686", "ld.lld"),
        ("i686", "mold -m elf_i386"),
        ("aarch64", "ld.lld"),
        ("aarch64", "ld.lld -z force-bti -z pac-plt"),
        ("armv7", "ld.lld"),
        ("riscv64", "ld.lld"),
        ("powerpc64le", "ld.lld"),
    ],
)
def test_plt_stubs_are_named_after_the_function_called(cpu, linker):
    compile_for(f"{cpu}-linux-gnu", "-fPIC", *["-mno-relax"] * (cpu == "riscv64"), source=CALLER)
    run_program(*linker.split(), "-shared", "app.o", "-o", "lib.so")
    code = run_program("llvm-objdump", "-d", "--no-show-raw-insn", "--section=.text", "lib.so").out
    targets = [int(target, 16) for target in re.findall(r"\s(?:call[lq]?|bl)\s+(0x\w+)", code)]
    for address, upper, lower in re.findall(r"(\w+):\s+auipc\s+ra, (\w+)\n.*jalr\s+(-?\w+)\(ra\)", code):
        targets.append((int(address, 16) + (int(upper, 0) << 12) + int(lower, 0)) % 2**32)
    for target in (targets[-3:], [address + 4 for address in targets[-3:]]):
        names = names_at(*elf_code_mapping(Path("lib.so").resolve()), target)
        assert names == ["second@plt", "first@plt", "indirect@plt"]
