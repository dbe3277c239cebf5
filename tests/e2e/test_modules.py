"""Which file stands for a mapping: after a rebuild, in a container or an archive, and when several compete."""

import json
import os
import platform
import re
import shutil
import signal
import socket
import struct
import subprocess
import time
import zipfile
from pathlib import Path

import pytest
from support import proto
from support.legacy import cpu_profile
from support.perf_data import KERNEL, Recording
from support.probes import build_id, shell
from support.run import built_once, run_program, trueprof
from support.users import with_own_mounts

BASE = 0x7F0000000000
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86's instructions are decoded")

# The three have one shape, so each of their addresses is at an instruction in the others too.
STEP = "__attribute__((noipa)) static void %s(void) { for (volatile long i = 0; i < 0x7fffffffff; i++) {} }\n"
STEPS = ("parse", "render", "store")


def library(order=STEPS, called=STEPS, flags="", before=""):
    source = before + "".join(STEP % name for name in order) + f"void run(void) {{ {'(); '.join(called)}(); }}\n"

    def build(folder):
        (folder / "steps.c").write_text(source)
        shell(f"gcc -O1 -g -fPIC -shared -Wl,--build-id {flags} steps.c -o libsteps.so", folder)

    return built_once("steps", build, source, flags) / "libsteps.so"


def renamed():
    names = ("decode", "draw", "save")
    return library(names, names)


def code_of(path):
    """The addresses of each function's instructions, and the return address of each call by its target."""
    instructions, returns = {}, {}
    for name, body in re.findall(r"<(\w+)>:\n(.*?)\n\n", shell(f"objdump -d --no-show-raw-insn {path}"), re.S):
        rows = re.findall(r"(?m)^ *(\w+):\t(.*)", body)
        instructions[name] = [int(at, 16) for at, _ in rows]
        calls = (re.match(r"(?:call|bl)\s.*<(\w+)>", text) for _, text in rows)
        returns |= {call[1]: after for call, after in zip(calls, instructions[name][1:], strict=False) if call}
    return instructions, returns


def code_pages(path):
    offset, address, size = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", shell(f"readelf -lW {path}")).groups()
    return int(address, 16) & -4096, (int(address, 16) + int(size, 16) + 4095) & -4096, int(offset, 16) & -4096


def gperftools(built, path="/gone/libsteps.so", callers=False, inode=7, name="cpu.prof"):
    """A profile in which the second and third instruction of each step ran."""
    instructions, returns = code_of(built)
    above = {step: [BASE + returns[step]] if callers else [] for step in STEPS}
    records = [(1, [BASE + at, *above[step]]) for step in STEPS for at in instructions[step][1:3]]
    start, limit, offset = code_pages(built)
    Path(name).write_bytes(
        cpu_profile(records, f"{BASE + start:x}-{BASE + limit:x} r-xp {offset:x} 0:0 {inode} {path}\n")
    )
    os.utime(name, (0, 0))  # as if copied, however long writing it took
    return name


def leaves(*arguments, **options):
    result = trueprof("-proto", *arguments, **options)
    frames = (sample.stack[0].frames for sample in proto.parse(result.stdout).samples)
    return {each[0].name for each in frames if each and each[0].name[:1] not in ("", "[")}, result.err


@on_x86
def test_a_sample_inside_an_instruction_needs_no_callers():
    shutil.copy(library(before='__asm__(".text; .fill 3, 1, 0x90");'), ".")
    found, warnings = leaves(gperftools(library()))
    assert not found and re.search(r"\d of \d addresses lie at no instruction", warnings)
    assert leaves(library(), "cpu.prof") == (set(STEPS), "")


def test_a_profile_proto_may_have_addresses_inside_instructions():
    instructions, _ = code_of(library())
    start, limit, offset = code_pages(library())
    mapping = proto.Mapping("/gone/libsteps.so", BASE + start, BASE + limit, offset)
    samples = [proto.Sample([proto.Location((), BASE + instructions[step][0] + 1, mapping)], [1]) for step in STEPS]
    assert leaves(library(), proto.Profile(samples).write()) == (set(STEPS), "")


@on_x86
def test_functions_of_one_shape_are_told_apart_by_the_calls_to_them():
    shutil.copy(library(order=("render", "parse", "store")), ".")
    found, warnings = leaves(gperftools(library(), callers=True))
    assert not found and "2 of 3 direct calls lead to other functions" in warnings
    assert leaves(library(), "cpu.prof") == (set(STEPS), "")


@on_x86
def test_a_mapping_shorter_than_its_segment_is_of_a_smaller_build():
    shutil.copy(library(flags="-Wl,--section-start=.fini=0x1ff8"), ".")  # which then runs into the next page
    found, warnings = leaves(gperftools(library()))
    assert not found and "longer than the mapping" in warnings


class TestRebuiltInPlace:
    """The new build has the same code under other names, so only the file system can tell."""

    @pytest.fixture
    def path(self):
        return Path(shutil.copy(library(), "libsteps.so")).resolve()

    def rebuild(self, path):
        path.write_bytes(renamed().read_bytes())
        os.utime(path, (time.time() + 5, time.time() + 5))

    def test_gives_no_names(self, path):
        gperftools(library(), path, callers=True, inode=path.stat().st_ino)
        assert leaves("cpu.prof") == (set(STEPS), "")
        self.rebuild(path)
        found, warnings = leaves("cpu.prof")
        assert not found and "it was changed after the recording" in warnings
        assert not leaves("libsteps.so", "cpu.prof")[0]
        assert trueprof("-strict", "-top", "cpu.prof", status=2).out == ""
        assert leaves("-trust_binary", "cpu.prof")[0] == {"decode", "draw", "save"}

    def test_stays_refused_in_a_saved_profile_until_the_old_build_is_named(self, path):
        gperftools(library(), path, inode=path.stat().st_ino)
        self.rebuild(path)
        trueprof("-proto", "-output=saved.pb.gz", "cpu.prof")
        os.utime(path, (0, 0))
        assert not leaves("saved.pb.gz")[0]
        assert leaves(library(), "saved.pb.gz") == (set(STEPS), "")

    def test_is_told_by_the_mark_of_a_deleted_file(self, path):
        self.rebuild(path)
        os.utime(path, (0, 0))
        found, warnings = leaves(gperftools(library(), f"{path} (deleted)", inode=path.stat().st_ino))
        assert not found and "replaced after the program had loaded it" in warnings

    def test_a_copy_of_a_deleted_file_gives_names_only_if_the_user_points_at_it(self, path, monkeypatch):
        gperftools(library(), "/gone/libsteps.so (deleted)")
        found, warnings = leaves("cpu.prof")
        assert not found and "may be the successor" in warnings
        assert leaves("libsteps.so", "cpu.prof") == (set(STEPS), "")
        monkeypatch.setenv("PPROF_BINARY_PATH", str(Path.cwd()))
        assert leaves("cpu.prof") == (set(STEPS), "")

    def test_a_program_that_was_only_stripped_is_named_by_its_debug_file(self):
        Path("app.c").write_text("".join(STEP % name for name in STEPS) + "int main() { parse(); render(); store(); }")
        shell("gcc -O1 -g -pie -fPIE app.c -o app")
        path = Path("app").resolve()
        time.sleep(0.02)  # a file's times are as coarse as the kernel's tick
        gperftools(path, path, inode=path.stat().st_ino)
        os.utime(path, (time.time() + 5, time.time() + 5))
        assert not leaves("cpu.prof")[0]
        shell("objcopy --only-keep-debug app app.debug && objcopy -S --add-gnu-debuglink=app.debug app")
        os.utime(path, (time.time() + 5, time.time() + 5))
        assert leaves("cpu.prof") == (set(STEPS), "")

    def test_a_newer_copy_or_another_machine_draws_no_alarm(self, path):
        os.utime(path, (time.time() + 5, time.time() + 5))
        assert leaves(gperftools(library(), "/gone/libsteps.so", inode=path.stat().st_ino)) == (set(STEPS), "")
        assert leaves(gperftools(library(), path, inode=path.stat().st_ino + 1)) == (set(STEPS), "")

    def test_a_checkout_that_brings_both_files_draws_no_alarm(self, path):
        gperftools(library(), path, inode=path.stat().st_ino)
        born = float(shell("stat -c %.9W cpu.prof"))
        os.utime(path, (born + 0.1, born + 0.1))
        assert leaves("cpu.prof") == (set(STEPS), "")

    @pytest.mark.parametrize("with_id", [False, True])
    def test_two_builds_in_one_recording_are_two_modules(self, path, with_id):
        instructions, _ = code_of(path)
        start, limit, offset = code_pages(path)
        recording = Recording()
        if with_id:
            recording.build_id(str(path), build_id(path))
        for pid, step, inode in ((1, "parse", path.stat().st_ino + 1), (2, "store", path.stat().st_ino)):
            recording.mmap2(str(path), BASE + start, limit - start, offset, pid=pid, inode=inode)
            recording.sample(BASE + instructions[step][1], pid=pid)
        found, warnings = leaves(recording.write())
        assert found == {"store"} and "several files had this path" in warnings

    def test_a_build_id_that_perf_read_from_another_file_at_the_path_vouches_for_nothing(self, path):
        """As when an ordinary user's perf records a container."""
        path.write_bytes(renamed().read_bytes())
        status = path.stat()
        start, limit, offset = code_pages(path)
        recording = Recording()
        recording.build_id(str(path), build_id(path))
        anchor = Path(shutil.copy(library(), "anchor.so")).resolve()  # by which the machine is recognized
        for base, file, inode in ((BASE, path, status.st_ino + 1), (BASE // 2, anchor, anchor.stat().st_ino)):
            recording.mmap2(str(file), base + start, limit - start, offset, inode=inode, device=status.st_dev)
        recording.sample(BASE + code_of(library())[0]["parse"][1])
        recording.sample(BASE // 2 + code_of(library())[0]["store"][1])
        os.utime(recording.write(), (time.time() + 5, time.time() + 5))  # as if it grew under a recorder
        found, warnings = leaves("perf.data")
        assert found == {"store"} and "had mapped another file" in warnings
        assert leaves(renamed(), "perf.data")[0] == {"decode", "store"}


@on_x86
def test_explain_reports_each_input_s_own_search():
    """The other input's folder has the right file, but loading did not look there for this input."""
    for folder, built in (("a", library()), ("b", library(before='__asm__(".text; .fill 3, 1, 0x90");'))):
        os.mkdir(folder)
        shutil.copy(built, folder)
        gperftools(library(), name=f"{folder}/cpu.prof")
    files = json.loads(trueprof("-explain", "-format=json", "a/cpu.prof", "b/cpu.prof").out)["files"]
    outcomes = [
        {each["path"]: each["outcome"] for each in file["tried"] if each["outcome"] != "not-found"} for file in files
    ]
    assert outcomes == [{"a/libsteps.so": "taken"}, {"b/libsteps.so": "call-sites"}]


WORKER = """
#include <stdio.h>
void run(void);
int main(void) { puts("ready"); fflush(stdout); run(); }
"""


@pytest.mark.parametrize(("flags", "has_own_root"), [(["-z"], False), ([], False), (["-z"], True)])
def test_a_process_in_its_own_namespaces_gets_the_names_of_its_own_files(flags, has_own_root):
    shutil.copy(renamed(), ".")
    Path("app.c").write_text(WORKER)
    shell("gcc app.c -L. -lsteps -Wl,-rpath,$PWD -o app")
    script = f"mount --bind {library()} libsteps.so && exec ./app"
    if has_own_root:
        script = script.replace("exec ./app", "mkdir root && mount --rbind / root && exec unshare -R root $PWD/app")
    command = [*with_own_mounts(), "--pid", "--fork", "--kill-child", "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as outer:
        try:
            assert outer.stdout.readline() == b"ready\n"
            pid = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
            run_program(
                "perf", "record", "-N", "-e", "cpu-clock:u", "-o", "perf.data", *flags, "-p", pid, "sleep", "0.3"
            )
            os.kill(pid, signal.SIGSTOP)
            assert leaves("perf.data") == ({"parse"}, "")
            os.kill(pid, signal.SIGKILL)
            outer.wait()
        finally:
            outer.kill()
    if not has_own_root:  # else the recorded path leads nowhere, and nothing speaks against the copy
        found, warnings = leaves("perf.data")
        assert not found and "libsteps.so: no names" in warnings


def test_a_live_process_lends_a_library_that_was_upgraded():
    shutil.copy(library(), ".")
    Path("app.c").write_text(WORKER)
    shell("gcc app.c -L. -lsteps -Wl,-rpath,$PWD -o app")
    with subprocess.Popen(["./app"], stdout=subprocess.PIPE) as app:
        try:
            assert app.stdout.readline() == b"ready\n"
            os.replace(shutil.copy(renamed(), "next"), "libsteps.so")
            run_program(
                "perf", "record", "-N", "-z", "-e", "cpu-clock:u", "-o", "perf.data", "-p", app.pid, "sleep", "0.2"
            )
            app.send_signal(signal.SIGSTOP)
            may_open = any(os.access(link, os.R_OK) for link in Path(f"/proc/{app.pid}/map_files").iterdir())
            assert leaves("perf.data")[0] == ({"parse"} if may_open else set())
        finally:
            app.kill()
    assert not leaves("perf.data")[0]


class TestArchive:
    @pytest.fixture
    def profile(self):
        """Two libraries are mapped from one APK. The first ran `parse`, and the second `save`."""
        samples = []
        with zipfile.ZipFile("base.apk", "w") as archive:
            archive.writestr("classes.dex", "text" * 999, zipfile.ZIP_DEFLATED)
            for number, (built, step) in enumerate(((library(), "parse"), (renamed(), "save"))):
                member = zipfile.ZipInfo(f"lib/x86_64/lib{step}.so")
                padding = -(archive.fp.tell() + 34 + len(member.filename)) % 4096
                member.extra = struct.pack("<HH", 0xD935, padding) + bytes(padding)
                shell(f"strip {built} -o stripped")
                archive.writestr(member, Path("stripped" if step == "parse" else built).read_bytes())
                start, limit, offset = code_pages(built)
                base, place = BASE + number * 0x100000, archive.fp.tell() - member.file_size
                mapping = proto.Mapping(
                    "/data/app/base.apk", base + start, base + limit, place + offset, build_id(built)
                )
                samples.append(proto.Sample([proto.Location((), base + code_of(built)[0][step][1], mapping)], [1]))
        return proto.Profile(samples).write()

    def test_its_members_are_read_and_a_full_copy_gives_the_names_of_a_stripped_one(self, profile):
        assert leaves(profile)[0] == {"save"}
        shutil.copy(library(), "libparse.so")
        assert leaves(profile) == ({"parse", "save"}, "")

    def test_without_it_a_named_library_is_matched_by_size(self, profile):
        os.remove("base.apk")
        assert leaves(renamed(), profile)[0] == {"save"}

    def test_one_that_is_cut_short_gives_no_names(self, profile):
        os.truncate("base.apk", os.path.getsize("base.apk") - 30)
        found, warnings = leaves(profile)
        assert not found and "base.apk: no names" in warnings


def test_a_named_library_never_stands_for_the_program():
    gperftools(library(), "/gone/libsteps.so.1.0")
    content = Path("cpu.prof").read_bytes()
    Path("cpu.prof").write_bytes(content + b"400000-401000 r-xp 1000 0:0 9 /gone/app\n")
    assert leaves(library(), "cpu.prof") == (set(STEPS), "")
    assert "File: app\n" in trueprof("-top", library(), "cpu.prof").out
    found, warnings = leaves(library(), gperftools(library(), "/gone/app"))
    assert not found and "it is a library" in warnings


def test_a_debug_file_from_before_prelinking_is_shifted():
    same_id = "-Wl,--build-id=0x1122334455667788"
    moved = library(flags=f"{same_id} -Wl,-Ttext-segment=0x20000")
    shell(f"strip {moved} -o libsteps.so; objcopy --only-keep-debug {library(flags=same_id)} libsteps.so.debug")
    samples = proto.parse(trueprof("-proto", gperftools(moved)).stdout).samples
    assert {(f.name, f.line) for s in samples for f in s.stack[0].frames} == {("parse", 1), ("render", 2), ("store", 3)}


@pytest.mark.parametrize("is_running", [True, False])
def test_the_kernel_s_build_id_vouches_for_the_vdso(is_running):
    start, limit = (
        int(n, 16) for n in re.search(r"(?m)^(\w+)-(\w+) .*\[vdso\]", Path("/proc/self/maps").read_text()).groups()
    )
    with open("/proc/self/mem", "rb") as memory:
        memory.seek(start)
        Path("copy").write_bytes(memory.read(limit - start))
    offset = int(re.search(r"(?m)^(\w+) T __\w+_clock_getres", shell("nm -D copy"))[1], 16)
    recording = Recording()
    kernel_id = shell("perf buildid-list -k").strip() if is_running else "ab" * 20
    recording.build_id("[kernel.kallsyms]", kernel_id, mode=KERNEL)
    recording.mmap("[kernel.kallsyms]_text", 0xFFFFFFFF81000000, pid=-1, mode=KERNEL)
    recording.mmap2("[vdso]", BASE, limit - start, inode=0)
    recording.sample(BASE + offset)
    assert [name.endswith("clock_getres") for name in leaves(recording.write())[0]] == [True] * is_running


def missing_files(costs):
    mappings = [
        proto.Mapping(f"/gone/lib{n}.so", n << 20, (n + 1) << 20, 0, f"{n + 1:040x}") for n in range(len(costs))
    ]
    samples = [
        proto.Sample([proto.Location((), m.start + 16, m)], [cost]) for m, cost in zip(mappings, costs, strict=True)
    ]
    return proto.Profile(samples, mappings=mappings).write()


def test_files_with_little_cost_share_one_warning():
    first, second, rest = trueprof("-top", missing_files([90_000, 200, 1, 2, 3, 4, 5, 6])).err.splitlines()
    assert first.startswith("/gone/lib0.so: ") and second.startswith("/gone/lib1.so: no names for the leaves of 0.2%")
    assert rest.startswith("lib7.so, lib6.so, lib5.so, lib4.so and 2 more: ") and "under 0.1%" in rest


@pytest.mark.once
def test_a_dead_debuginfod_server_is_asked_once(tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        silent.listen(64)
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        env = {"DEBUGINFOD_URLS": url, "DEBUGINFOD_TIMEOUT": 2, "DEBUGINFOD_CACHE_PATH": tmp_path / "cache"}
        cached = tmp_path / "cache" / f"{6:040x}" / "executable"
        cached.parent.mkdir(parents=True)
        shutil.copy(library(flags=f"-Wl,--build-id=0x{6:040x}"), cached)
        result = trueprof("-explain", "-format=json", missing_files([1] * 6), env=env)
        warnings, files = result.err, json.loads(result.out)["files"]
        assert [each["path"] for each in files if each["file"]] == ["/gone/lib5.so"]
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()
    assert "is not waited for again" in warnings
    # Release 0.192 reports no progress until a server has answered.
    if int(re.search(r"0\.(\d+)", shell("debuginfod-find --version"))[1]) <= 188:
        assert "Fetching /gone/lib0.so from DEBUGINFOD_URLS" in warnings
    assert list((tmp_path / "cache").glob("*/*")) == [cached], "a file that was never asked for is cached as missing"
