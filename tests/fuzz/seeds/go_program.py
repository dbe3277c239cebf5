"""The least that passes for a program of Go 1.18 or later: a real one is too large to fuzz."""

import itertools
from pathlib import Path

from common import read, run

# One function with an inlined call, and the runtime's record of the table (moduledata).
PROGRAM = """
.text; .globl work; work: .skip 0x40
.section {section}, "aw"; .balign 8
table: .long {magic}; .byte 0, 0, 1, 8; .quad 1, 1, 0, names - table, units - table, files - table, pcs - table
.quad directory - table
names: .asciz "main.outer"; inner: .asciz "main.inner"
units: .long 0
files: .asciz "main.go"
pcs: .byte 0, 2, 0x20, 0, 0x16, 0x10, 0x0d, 0x10, 0, 0, 0x10, 2, 0x10, 0
.balign 4
directory: .long 0, function - directory, 0x40
function: .long 0, 0, 0, 0, 0, 1, 4, 3, 0 {start_line}; .byte 0, 0, 0, 4; .long 0, 0, 9, -1, -1, -1, 0
.balign 8
tree: .long {call}
parts: .quad 0, 0x20, work, 0x20, 0x40, work + 0x20
.section .noptrdata, "aw"; .balign 8
.quad table, names; .skip 8 * 18; .quad work, 0, work; .skip 8 * 15; .quad tree, parts, 2, 2
.section .note.go.buildid, "a", @note; .balign 4; .long 4, 4, 4; .ascii "Go\\0\\0a/bc"
"""
RELEASES = [
    {"magic": 0xFFFFFFF0, "start_line": "", "call": "-1, 0, 10, inner - names, 4"},
    {"magic": 0xFFFFFFF1, "start_line": ", 9", "call": "0, inner - names, 4, 2"},
]


def go_programs():
    for release, section, flags in itertools.product(RELEASES, (".gopclntab", ".data"), ("", "-pie")):
        Path("go.s").write_text(PROGRAM.format(section=section, **release))
        run(f"clang --target=x86_64-linux-gnu -c go.s && ld.lld -n -s -z norelro -e work {flags} go.o -o go")
        yield read("go")
