"""`trueprof symbolize`, and trueprof under the names llvm-symbolizer and addr2line."""

import json
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest
from support.listings import Loaded, symbols, tool
from support.run import TRUEPROF, run_program
from support.symbolizer import (
    as_requests,
    code_addresses,
    compile_steps,
    link,
    llvm,
    llvm_symbolizer_path,
    steps_program,
    symbolize,
)


@pytest.fixture
def steps():
    return steps_program()


@pytest.fixture
def requests(steps):
    return as_requests([*code_addresses(steps)[::3], 0xFFF])


def without_start_files(text):
    """llvm-symbolizer loses those that GCC writes as implicit constants."""
    return re.sub(r'(StartFileName": ?|start filename: )[^,\n]*', r"\1", text)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--no-inlines",
        "--inlining=false -demangle=false",
        "--inlining --no-demangle --default-arch=x86_64",
        "-aps",
        "--pretty-print --functions=none",
        "--functions=short --no-inlines",
        "--verbose",
        "--relativenames",
        "--output-style=GNU",
        "--output-style=GNU --no-inlines -a",
        "--output-style=JSON",
        "--output-style=JSON -p --no-inlines",
    ],
)
def test_flags_give_what_llvm_gives(steps, requests, flags):
    ours, theirs = (run("-e", steps, *flags.split(), stdin=requests).out for run in (symbolize, llvm))
    assert without_start_files(ours) == without_start_files(theirs)


@pytest.mark.parametrize("style", ["LLVM", "JSON"])
def test_requests_name_their_modules(steps, style):
    shutil.copy(steps, "with space")
    main = symbols(steps)["main"].start
    requests = [f"{steps} {main:#x}", f'CODE "with space" {main}', f"'with space' 0{main:o}", f"{steps}:x86_64 {main}"]
    flag = f"--output-style={style}"
    for options in ({"stdin": "\n".join(requests)}, {}):
        arguments = [] if options else requests
        ours, theirs = (run(flag, *arguments, **options).out for run in (symbolize, llvm))
        assert without_start_files(ours) == without_start_files(theirs)


def test_data_requests(steps):
    start = int(re.search(r"(\w+) D table", tool("nm", steps))[1], 16)
    requests = f"DATA {start + 9}\nDATA 1\n"
    assert symbolize("-e", steps, stdin=requests).out == (
        f"table\n{start} 32\n{steps.parent}/main.cc:3\n\n??\n0 0\n??:?\n\n"
    )
    flags = "-e", steps, "--output-style=JSON"
    assert symbolize(*flags, stdin=requests).out == llvm(*flags, stdin=requests).out
    assert json.loads(symbolize(*flags, start).out)[0]["Symbol"][0]["Line"] == 0  # as code it has no line
    assert run_program(link("addr2line"), "-sfe", steps, f"{start:x}").out == "table\nmain.cc:3\n"


def test_a_symbol_or_an_adjusted_address_stands_for_an_address(steps):
    main = symbols(steps)["main"].start
    expected = symbolize("-e", steps, main + 4).out
    assert "main.cc" in expected
    assert symbolize("-e", steps, "main+4").out == expected
    assert symbolize("-e", steps, "--adjust-vma=0x1000", main + 0x1004).out == expected


def test_a_debug_file_directory(steps):
    build_id = re.search(r"Build ID: (\w+)", tool("readelf", "-n", steps))[1]
    debug = Path("debug/.build-id", build_id[:2], build_id[2:] + ".debug")
    debug.parent.mkdir(parents=True)
    shutil.copy(steps, debug)
    tool("strip", steps, "-o", "stripped")
    main = symbols(steps)["main"].start
    assert symbolize("-e", "stripped", main).out == "??\n??:0:0\n\n"
    assert symbolize("-e", "stripped", "--debug-file-directory=debug", main).out == symbolize("-e", steps, main).out
    for request in ([f"--build-id={build_id}", main], [f"CODE BUILDID:{build_id.upper()} {main}"]):
        assert symbolize("--debug-file-directory=debug", *request).out == symbolize("-e", steps, main).out
    debug.rename(debug.with_name("00.debug"))
    other = f"--build-id={build_id[:2]}00"
    assert "no file with the build id" in symbolize("--debug-file-directory=debug", other, main, status=1).err


def test_a_plt_stub_is_not_taken_for_init():
    Path("hello.c").write_text('#include <stdio.h>\nint main(void) { puts("hello"); }\n')
    tool("gcc", "hello.c", "-o", "hello")
    stub = re.search(r"(\w+) <puts@plt>:", tool("objdump", "-d", "hello"))[1]
    assert symbolize("-e", "hello", f"0x{stub}").out == "puts@plt\n??:0:0\n\n"


def test_the_remains_of_a_discarded_copy_name_nothing(steps):
    assert symbolize("-e", steps, "1").out == "??\n??:0:0\n\n"


@pytest.mark.parametrize("linker", ["lld", "gold", "mold"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_folded_code_has_the_name_and_the_line_of_one_function(compiler, linker):
    body = "(int x) { return x * x + 3; }\n"
    Path("a.cc").write_text(
        f"__attribute__((noinline)) static int first{body}__attribute__((noinline)) static int second{body}"
        "int third(int); int main(int n, char **) { return first(n) + second(n + 1) + third(n); }"
    )
    Path("b.cc").write_text(f"\n\nint third{body}")
    tool(compiler, "-g", "-O1", "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--icf=all", "a.cc", "b.cc")
    addresses = set(re.findall(r"(\w+) . _Z(?:L5first|L6second|5third)i", tool("nm", "a.out")))
    answers = symbolize("-sp", "--output-style=GNU", "--obj=a.out", *(f"0x{each}" for each in addresses)).out
    assert len(answers.splitlines()) == len(addresses) < 3
    assert set(answers.splitlines()) <= {"first(int) at a.cc:1", "second(int) at a.cc:2", "third(int) at b.cc:3"}


@pytest.mark.parametrize("units", [["ab.c"], ["a.c", "b.c"], ["b.c", "a.c"]])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_folded_code_whose_symbol_gold_dropped_has_the_name_and_the_line_of_one_function(compiler, units):
    first, second = (
        f"static int {name}(int x) {{ return x * x + 3; }} int (*to_{name})(int) = {name};\n"
        for name in ("first", "second")
    )
    Path("a.c").write_text(first)
    Path("b.c").write_text("\n" + second)
    Path("ab.c").write_text(first + second)
    tool(compiler, "-g", "-O1", "-ffunction-sections", "-fPIC", "-shared", "-fuse-ld=gold", "-Wl,--icf=all", *units)
    (address,) = re.findall(r"(\w+) t (?:first|second)", tool("nm", "a.out"))
    answer = symbolize("-sp", "--output-style=GNU", "--obj=a.out", f"0x{address}").out
    assert re.fullmatch(r"first at \w+\.c:1\n|second at \w+\.c:2\n", answer)


@pytest.mark.parametrize("dependent", ["sr3BigIT_E5value", "sr3BigIT_EE5value"], ids=["old", "new"])
def test_both_grammars_of_a_dependent_name_are_demangled(dependent):
    Path("a.c").write_text(f"void _Z1fIiEN2IfIX{dependent}EE4typeEv(void) {{}}")
    tool("gcc", "-c", "a.c")
    assert symbolize("--obj=a.o", "0").out.splitlines()[0] == "If<Big<int>::value>::type f<int>()"


def test_every_line_gets_an_answer(steps):
    main = symbols(steps)["main"].start
    lines = ["missing 1", "", "nonsense", f"{steps} 0xzz", f"{__file__} 1", f'"{steps} 1', "DATA missing 2"]
    result = symbolize(stdin="\n".join([*lines, f"{steps} {main}"]))
    answers = result.out.split("\n\n")
    assert answers[:7] == ["??\n??:0:0"] * 6 + ["??\n0 0\n??:?"] and "main" in answers[7]
    assert result.err.count("missing: No such file") == 1 and "'nonsense': expected a file and an address" in result.err
    assert "No such file" in json.loads(symbolize("--output-style=JSON", stdin="missing 1").out)["Error"]["Message"]
    assert "Error" in json.loads(symbolize("--output-style=JSON", "--obj=missing", status=1).out)


def test_input_as_an_editor_saves_it(steps, requests):
    saved = b"\xef\xbb\xbf" + requests.replace("\n", " \r\n").encode().rstrip()
    assert symbolize("-e", steps, stdin=saved).out == symbolize("-e", steps, stdin=requests).out


def test_a_large_batch_keeps_its_order(steps, requests):
    assert symbolize("-e", steps, stdin=requests * 40).out == symbolize("-e", steps, stdin=requests).out * 40


def test_a_name_cannot_break_the_protocol(steps):
    tool("objcopy", "--strip-debug", '--redefine-sym=main=a"\n\x1b[31m\\', steps, "odd")
    main = symbols(steps)["main"].start
    assert symbolize("-e", "odd", main).out == 'a"\\x0a\\x1b[31m\\\n??:0:0\n\n'
    assert json.loads(symbolize("-e", "odd", "--output-style=JSON", main).out)[0]["Symbol"][0]["FunctionName"] == (
        'a"\n\x1b[31m\\'
    )


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("--obj=missing 1", "missing: No such file"),
        ("--output-style=XML", "--output-style=XML: wrong value"),
        ("--filter-markup", "--help lists the flags"),
    ],
)
def test_refusals(arguments, message):
    result = symbolize(*arguments.split(), status=1)
    assert message in result.err and result.out == ""


def test_limits_name_their_flags(steps, requests):
    assert "max_inline_depth" in symbolize("-e", steps, "--max_inline_depth=2", stdin=requests, status=1).err


def test_a_full_disk_is_an_error(steps):
    with open("/dev/full", "w") as full:
        done = subprocess.run([TRUEPROF, "symbolize", "-e", steps, "1"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "No space left" in done.stderr


def test_answers_a_caller_who_waits(steps):
    command = [TRUEPROF, "symbolize", "--output-style=JSON"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        for address in code_addresses(steps)[:20]:
            process.stdin.write(f"{steps} ".encode())
            process.stdin.write(f"{address}\n".encode())
            assert select.select([process.stdout], [], [], 60)[0]
            assert json.loads(process.stdout.readline())["Address"] == hex(address)
        process.stdin.close()
        assert process.wait() == 0


@pytest.mark.parametrize("flags", ["", "-f", "-aif", "-Cfips", "--addresses --functions --inlines --demangle=gnu-v3"])
def test_as_addr2line(flags):
    """With DWARF 4 and without a lambda, where GNU addr2line is itself right."""
    binary = compile_steps(".", "g++", "-gdwarf-4")
    spans = [span for name, span in symbols(binary).items() if "work_other" in name or "work_unused" in name]
    requests = "".join(f"{address:x}\n" for span in spans for address in span) + "0x1\nffffffffffffffff\n,\n"
    ours, theirs = (
        re.sub(r" \(discriminator \d+\)", "", run_program(program, *flags.split(), "-e", binary, stdin=requests).out)
        for program in (link("addr2line"), "/usr/bin/addr2line")
    )
    assert ours == theirs


def test_addr2line_counts_from_a_section_of_a_out(steps):
    shutil.copy(steps, "a.out")
    text = int(re.search(r"\.text +\w+ +(\w+)", tool("readelf", "-SW", steps))[1], 16)
    offset = symbols(steps)["_Z10work_otheri"].start - text
    addr2line = link("x86_64-linux-gnu-addr2line")
    assert run_program(addr2line, "-fij", ".text", f"{offset:x}").out.splitlines()[-2] == "_Z10work_otheri"
    assert "no section .none" in run_program(addr2line, "-j", ".none", "0", status=1).err


@pytest.mark.once
@pytest.mark.parametrize("name", ["llvm-symbolizer", "addr2line"])
def test_serves_google_pprof(pprof, steps, name):
    """With nothing else on its path, pprof can get frames only through the link."""
    profile = Loaded(steps).profile(symbols(steps)["_Z10work_otheri"])
    tools = {"llvm": Path(llvm_symbolizer_path()).parent, "ours": link(name).parent}
    found = {key: pprof("-traces", "-lines", profile, env={"PATH": folder}).out for key, folder in tools.items()}
    assert "steps::Step::apply" in found["llvm"] and "(inline)" in found["llvm"]
    assert found["ours"] == found["llvm"]


OVERFLOW = """\
namespace crash {
int values[4];
__attribute__((always_inline)) inline int peek(int at) { return values[at]; }
__attribute__((noinline)) int sum(int count) { return peek(0) + peek(count + 3); }
}
int main(int count, char **) { return crash::sum(count); }
"""


@pytest.mark.parametrize("name", ["llvm-symbolizer", "addr2line"])
def test_serves_address_sanitizer(name):
    Path("crash.cc").write_text(OVERFLOW)
    tool(
        "clang++",
        "-O1",
        "-g",
        "-fno-optimize-sibling-calls",
        "-fsanitize=address",
        "-no-pie",
        "crash.cc",
        "-o",
        "crash",
    )

    def frames(symbolizer):
        env = {"ASAN_SYMBOLIZER_PATH": symbolizer, "ASAN_OPTIONS": "allow_addr2line=1"}
        # This sanitizer's runtime predates kernels that randomize more address bits.
        report = run_program("setarch", "-R", "./crash", env=env, status=1).err
        found = re.findall(r"#\d+ \w+ in (.*crash\.cc:[\d:]+)", report)
        return found if name == "llvm-symbolizer" else [re.sub(r"(cc:\d+):\d+", r"\1", frame) for frame in found]

    expected = frames(llvm_symbolizer_path())
    assert [frame.split()[0] for frame in expected] == ["crash::peek(int)", "crash::sum(int)", "main"]
    assert frames(link(name)) == expected
