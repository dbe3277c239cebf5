"""How listings find source files."""

import http.server
import os
import shutil
import threading
import urllib.parse
import zipfile
from pathlib import Path

import pytest
from support.listings import (
    KERNELS,
    Loaded,
    as_json,
    compile_kernels,
    objdump,
    only,
    profile_of_lines,
    symbols,
    tool,
    write_files,
)
from support.proto import Frame, Profile, Sample
from support.run import built_once, trueprof


def source(mark):
    return f"// {mark}\nvoid walk()\n{{\n    step();\n}}\n"


def search(recorded, files, *args, name="walk", **options):
    """The mark of the file that is listed for a path, or None, and the notes."""
    write_files(".", {path: source(path) for path in files})
    routine = only(as_json("-list=.", *args, profile_of_lines(name, recorded, {4: 1}, 2), **options)["routines"])
    mark = routine["source"] and Path(routine["source"]).read_text().splitlines()[0].removeprefix("// ")
    return mark, " ".join(routine["notes"])


def test_a_file_inside_a_search_folder_beats_a_namesake_in_an_earlier_one():
    app, library = Path("app").resolve(), Path("library").resolve()
    files = ["app/util.c", "library/util.c"]
    assert search(f"{library}/util.c", files, f"-source_path={app}:{library}")[0] == "library/util.c"


MODULE = "example.com/Acme/sums@v1.2.0/sums.go"
CACHED = "example.com/!acme/sums@v1.2.0/sums.go"
CRATE = "/ci/.cargo/registry/src/index-1/fnv-1.0.7/src/lib.rs"
RUST_SOURCES = "home/.rustup/toolchains/{}/lib/rustlib/src/rust/library/core/src/a.rs"


@pytest.mark.parametrize(
    ("recorded", "files"),  # the first file is the right one
    [
        ("/ci/app/net/util.c", ["lib/net/util.c", "disk/util.c", "util.c"]),
        ("/ci/app/net/util.c", ["net/util.c", "old/net/util.c"]),
        ("/ci/app/util.c", ["util.c", "tests/util.c"]),
        ("../net/./util.c", ["x/net/util.c", ".cache/net/util.c"]),
        ("example.com/app/pkg/a.go", ["pkg/a.go", "a.go"]),
        (MODULE, [f"home/go/pkg/mod/{CACHED}", "home/go/pkg/mod/example.com/!acme/sums@v1.3.0/sums.go", "sums.go"]),
        (f"/ci/go/pkg/mod/{CACHED}", [f"home/go/pkg/mod/{CACHED}"]),
        (MODULE, ["vendor/example.com/Acme/sums/sums.go", "sums.go"]),
        (f"/ci/go/pkg/mod/{CACHED}", ["vendor/example.com/Acme/sums/sums.go"]),
        (MODULE, ["third_party/replacement/sums.go"]),
        ("runtime/walk.go", ["home/sdk/go1.99/src/runtime/walk.go", "walk.go"]),
        ("/ci/src/go/src/runtime/walk.go", ["home/go/pkg/mod/golang.org/toolchain@v1/src/runtime/walk.go"]),
        (CRATE, ["home/.cargo/registry/src/index-2/fnv-1.0.7/src/lib.rs", "src/lib.rs"]),
        (CRATE, ["vendor/fnv/src/lib.rs", "src/lib.rs"]),
        ("/ci/.cargo/git/checkouts/fnv-1f/9e/src/lib.rs", ["home/.cargo/git/checkouts/fnv-1f/9e/src/lib.rs"]),
        ("/rustc/abc/library/core/src/a.rs", [RUST_SOURCES.format("stable"), "src/a.rs"]),
    ],
)
def test_the_best_file_is_found(recorded, files):
    assert search(recorded, files) == (files[0], "")


@pytest.mark.parametrize(
    ("recorded", "files"),
    [
        (CRATE, ["src/lib.rs", "vendor/fnv-1.0.6/src/lib.rs"]),
        ("/rustc/abc/library/core/src/a.rs", ["src/a.rs"]),
        (MODULE, ["cache/example.com/!acme/sums@v1.3.0/sums.go"]),
        ("/usr/include/no/such/util.h", ["util.h"]),
    ],
)
def test_a_namesake_does_not_stand_in_for_a_dependency(recorded, files):
    assert search(recorded, files)[0] is None


def test_a_namesake_without_the_function_is_passed_over():
    mark, notes = search("/ci/libc/util.c", ["src/util.c"], name="strlen")
    assert mark is None and "src/util.c is another file of that name" in notes


def test_equally_good_files_are_named_and_none_is_picked():
    mark, notes = search("/ci/app/net/util.c", ["a/net/util.c", "b/net/util.c", "util.c"])
    assert mark is None
    assert f"could be any of {Path.cwd()}/a/net/util.c, {Path.cwd()}/b/net/util.c" in notes
    assert search("/ci/app/net/util.c", [], "-source_path=b")[0] == "b/net/util.c"


def test_the_working_tree_is_the_whole_checkout():
    write_files(".", {".git/HEAD": "", "build/empty": ""})
    assert search("/ci/app/net/util.c", ["net/util.c"], cwd="build")[0] == "net/util.c"


def test_go_settings_name_the_folders():
    write_files(".", {"home/.config/go/env": f"GOMODCACHE={Path.cwd()}/.modules\n"})
    assert search(MODULE, [f".modules/{CACHED}"])[0] == f".modules/{CACHED}"
    assert (
        search("os/walk.go", [".go/src/os/walk.go"], env={"GOROOT": Path(".go").resolve()})[0] == ".go/src/os/walk.go"
    )


def test_another_release_of_a_standard_library_is_not_shown():
    write_files(".", {".go/src/os/walk.go": "\n" + source("moved")})
    mark, notes = search("os/walk.go", [], env={"GOROOT": Path(".go").resolve()})
    assert mark is None and "is of another version" in notes

    library = "home/.rustup/toolchains/{}/lib/rustlib/x86_64/lib/libstd-1.rlib"
    write_files(".", {library.format("a"): "/rustc/111/library", library.format("b"): "/rustc/222/library"})
    files = [RUST_SOURCES.format("a"), RUST_SOURCES.format("b")]
    assert search("/rustc/222/library/core/src/a.rs", files)[0] == files[1]
    assert search("/rustc/333/library/core/src/a.rs", files)[0] is None


def go_sources(functions, *args):
    """What is listed for `walk`, in a profile of these (name, file, start line) functions: source and notes."""
    samples = [Sample([Frame(name, file, start + 1, start_line=start)], [1]) for name, file, start in functions]
    profile = Profile(samples).write("profile.pb.gz")
    routine = only(as_json("-list=walk", *args, profile, env={"GOROOT": Path(".go").resolve()})["routines"])
    return routine["source"], " ".join(routine["notes"])


@pytest.mark.parametrize("is_exact", [False, True])
def test_a_go_library_is_judged_by_all_of_its_functions(is_exact):
    text = "package own\nfunc walk() {\n}\nfunc run() {\n}\n"
    write_files(".go/src/own", {"a.go": text, "b.go": text, "walk.s": "\nTEXT ·walk(SB)\nRET\n"})
    folder = f"{Path('.go/src').resolve()}/own" if is_exact else "own"
    for file, other in [("a.go", "a.go"), ("a.go", "b.go"), ("walk.s", "b.go")]:
        walk = ("own.walk", f"{folder}/{file}", 2)
        found, notes = go_sources([walk, ("own.run", f"{folder}/{other}", 4), ("own.run.func1", f"{folder}/a.go", 1)])
        assert found and not notes
        found, notes = go_sources([walk, ("own.run", f"{folder}/{other}", 3)])
        assert bool(found) == is_exact and "of another version" in notes


def test_a_stray_line_of_another_go_function_casts_no_doubt():
    write_files(".", {"a.go": "package own\nfunc walk() {\n}\n"})
    found, notes = go_sources([("own.walk", "a.go", 2), ("own.caller", "a.go", 90)])
    assert found and not notes


def test_a_go_file_whose_function_has_moved_is_doubted():
    write_files(".", {"walk.go": "\n" + source("moved")})
    assert "walk.go has changed or is of another version" in search("walk.go", [])[1]


def test_a_c_file_whose_function_has_moved_is_doubted():
    binary = compile_kernels(".")
    profile = Loaded(binary).profile([symbols(binary)["sum_squares"].start])
    assert trueprof("-list=sum_squares", profile).err == ""
    Path("kernels.c").write_text("// A new first line.\n" + KERNELS)
    assert "kernels.c has changed" in trueprof("-list=sum_squares", profile).err


def test_a_function_that_a_macro_defines_has_not_moved():
    source = "#define GETTER(n) int get_##n(void) { return 1; }\nGETTER(x)\nint get_x(void);\nint main(void) {}\n"
    binary = compile_kernels(".", source=source)
    assert trueprof("-list=get_x", Loaded(binary).profile([symbols(binary)["get_x"].start])).err == ""


def test_only_regular_text_files_of_bounded_size_are_read():
    os.mkfifo("pipe.c")
    Path("binary.c").write_bytes(b"\0\1\2\n" * 9)
    Path("huge.c").write_text(source("huge") * 200)
    os.truncate("huge.c", 65 << 20)
    reasons = {
        "pipe.c": "regular",
        "/dev/zero": "regular",
        "home": "regular|folder",
        "binary.c": "not a text",
        "huge.c": "larger than",
    }
    for path, reason in reasons.items():
        mark, notes = search(str(Path(path).resolve()), [], timeout=20)
        assert mark is None and any(word in notes for word in reason.split("|"))


def listing_of_sum_squares(binary, *args, **options):
    profile = Loaded(binary).profile(objdump(binary, symbols(binary)["sum_squares"]))
    return trueprof("-list=sum_squares", *args, profile, **options)


def test_a_checksum_picks_among_candidates_and_shows_a_change():
    binary = compile_kernels("built", "-gdwarf-5", compiler="clang")
    write_files(".", {"built/kernels.c": KERNELS.replace("long sum = 0", "long sum = 1")})
    result = listing_of_sum_squares(binary)
    assert "long sum = 1" in result.out and "has changed since it was compiled" in result.err
    assert listing_of_sum_squares(binary, "-strict", status=2).out == ""

    write_files(".", {"a/kernels.c": KERNELS + "\n", "b/kernels.c": KERNELS})
    result = listing_of_sum_squares(binary)
    assert "long sum = 0" in result.out and "changed" not in result.err


def test_source_embedded_in_the_debug_information():
    binary = compile_kernels("built", "-gdwarf-5", "-gembed-source", compiler="clang")
    Path("built/kernels.c").unlink()
    assert "sum += square(values[i]);" in listing_of_sum_squares(binary).out


def test_source_from_debuginfod():
    binary = compile_kernels("built")
    Path("built/kernels.c").unlink()
    wanted = f"/buildid/{Loaded(binary).mapping.build_id}/source{binary}.c"

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = KERNELS.encode() if urllib.parse.unquote(self.path) == wanted else b""
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        result = listing_of_sum_squares(binary, env={"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}"})
        server.shutdown()
    assert "sum += square(values[i]);" in result.out


def texts_with_samples(folder, binary, functions, **options):
    """Lists functions from the root of a checkout, with a sample at each of their instructions."""
    spans = [span for name, span in symbols(binary).items() if any(part in name for part in functions)]
    profile = Loaded(binary).profile(address for span in spans for address in objdump(binary, span))
    routines = as_json(f"-list={'|'.join(functions)}", profile, cwd=folder, **options)["routines"]
    return {(line["text"] or "").strip() for routine in routines for line in routine["lines"] if line["cum"]}


def moved_checkout(name, files, build):
    """Builds in one folder, which then goes; returns a copy elsewhere and the folder of what was built."""

    def build_and_move(folder):
        write_files(folder / "ci/job", files)
        build(folder / "ci/job", folder)
        shutil.rmtree(folder / "ci")

    write_files("checkout", files)
    return "checkout", built_once(name, build_and_move, files, build.__code__.co_consts)


def test_a_cmake_project_that_has_moved():
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(app CXX)\ninclude_directories(include)\n"
        "add_executable(app src/main.cc src/net/util.cc src/disk/util.cc)\n",
        "include/app/mix.h": "inline int mix(int x) {\n  return x * 31 + 7;\n}\n",
        "src/net/util.cc": '#include "app/mix.h"\nint send_all(int x) {\n  return mix(x) / 3;\n}\n',
        "src/disk/util.cc": "int write_all(int x) {\n  return x / 5;\n}\n",
        "src/main.cc": "int send_all(int), write_all(int);\n"
        "int main(int c, char **) { return send_all(c) + write_all(c); }\n",
    }

    def build(job, out):
        tool("cmake", "-S", job, "-B", job / "build", "-DCMAKE_BUILD_TYPE=RelWithDebInfo")
        tool("cmake", "--build", job / "build")
        shutil.copy(job / "build/app", out)

    checkout, built = moved_checkout("listing-cmake", files, build)
    texts = texts_with_samples(checkout, built / "app", ["send_all", "write_all", "mix"])
    assert {"return mix(x) / 3;", "return x / 5;", "return x * 31 + 7;"} <= texts


def test_a_go_trimpath_build_with_a_dependency():
    module = "example.com/Acme/sums"
    files = {
        "go.mod": f"module example.com/app\n\ngo 1.19\n\nrequire {module} v1.2.0\n",
        "main.go": f'package main\n\nimport (\n\t"os"\n\t"strings"\n\n\t"{module}"\n)\n\n'
        "func main() {\n\tos.Exit(sums.Add(len(strings.Fields(os.Args[0]))))\n}\n",
    }

    def build(job, out):
        versions = job.parent / "proxy/example.com/!acme/sums/@v"
        write_files(versions, {"v1.2.0.mod": f"module {module}\n", "v1.2.0.info": '{"Version":"v1.2.0"}'})
        with zipfile.ZipFile(versions / "v1.2.0.zip", "w") as archive:
            archive.writestr(
                f"{module}@v1.2.0/sums.go",
                "package sums\n\n//go:noinline\nfunc Add(n int) int {\n\treturn n * n / 7\n}\n",
            )
        env = {"PATH": os.environ["PATH"], "HOME": str(out), "GOPROXY": f"file://{job.parent}/proxy", "GOSUMDB": "off"}
        env |= {
            "GOFLAGS": "-mod=mod -modcacherw -buildvcs=false",
            "CGO_ENABLED": "0",
            "GOCACHE": str(out.parent / "go"),
        }
        tool("go", "build", "-trimpath", "-o", out / "app", cwd=job, env=env)

    checkout, built = moved_checkout("listing-go", files, build)
    shutil.copytree(built / "go", "home/go")
    texts = texts_with_samples(checkout, built / "app", ["main.main", "sums.Add", "strings.Fields"])
    assert {
        "os.Exit(sums.Add(len(strings.Fields(os.Args[0]))))",
        "return n * n / 7",
        "func Fields(s string) []string {",
    } <= texts


def test_a_rust_program_that_has_moved():
    files = {
        "src/main.rs": "mod text;\nfn main() {\n"
        "    std::process::exit(text::weigh(std::env::args().count()) as i32);\n}\n",
        "src/text/mod.rs": "#[inline(never)]\npub fn weigh(n: usize) -> usize {\n    (n / 7).rotate_left(5) ^ n\n}\n",
    }

    def build(job, out):
        tool("/usr/bin/rustc", "-g", "-Copt-level=1", "-Cprefer-dynamic", "-o", out / "app", "src/main.rs", cwd=job)

    checkout, built = moved_checkout("listing-rust", files, build)
    assert "(n / 7).rotate_left(5) ^ n" in texts_with_samples(checkout, built / "app", ["weigh"])
