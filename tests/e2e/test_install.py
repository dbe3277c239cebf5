"""What `cmake --install` gives: the man page and the completions have every flag."""

import re
import subprocess

import pytest
from support.run import TRUEPROF, run_program, trueprof

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", TRUEPROF.parent, "--prefix", folder], check=True, capture_output=True)
    return folder


@pytest.fixture
def flags():
    return set(re.findall(r"(?m)^  (-\w+)", trueprof("-help").err))


def test_the_programs_run(prefix):
    assert run_program(prefix / "bin/trueprof", "-version").out == trueprof("-version").out


def test_the_man_page_renders_without_warnings(prefix, flags):
    page = run_program("groff", "-man", "-ww", "-Tascii", "-P-cbou", prefix / "share/man/man1/trueprof.1")
    assert page.err == "" and flags <= set(re.findall(r"(?m)^ {7}(-\w+)", page.out))


def test_bash_completes_flags_and_values(prefix, flags):
    def complete(*words):
        script = 'source "$0"; COMP_WORDS=(trueprof "$@"); COMP_CWORD=$#; _trueprof; echo "${COMPREPLY[@]}"'
        completions = prefix / "share/bash-completion/completions/trueprof"
        return run_program("bash", "-c", script, completions, *words, status=None).out.split()

    assert {word.rstrip("=") for word in complete("-")} == flags
    assert complete("-nodec") == ["-nodecount="] and complete("-format", "=", "j") == ["json"]


def test_fish_completes_flags_and_values(prefix, flags):
    def complete(line):
        script = f"source {prefix}/share/fish/vendor_completions.d/trueprof.fish; complete -C '{line}'"
        return [row.split("\t")[0] for row in run_program("fish", "--no-config", "-c", script).out.splitlines()]

    assert {word.rstrip("=") for word in complete("trueprof -")} == flags
    assert complete("trueprof -format j") == ["json"]


def test_zsh_is_given_every_flag(prefix, flags):
    script = '_arguments() { print -rl -- "$@" }; source "$0"'
    specifications = run_program("zsh", "-fc", script, prefix / "share/zsh/vendor-completions/_trueprof").out
    assert set(re.findall(r"(?m)^(-\w+)=?\[(?:\\.|[^]\\])+\](?::value:.+)?$", specifications)) == flags
