"""Usage: make.py TARGET FOLDER SOURCE...

Writes a target's starting files to FOLDER/seeds, and the words in its parser's sources to FOLDER/dictionary.
"""

import hashlib
import os
import re
import sys
import tempfile
from pathlib import Path

import executables
import front_ends
import mangled
import profiles

LONGEST_SEED = 20000
MAKERS = {
    "proto": profiles.proto,
    "text": profiles.text,
    "json": profiles.json,
    "jfr": profiles.jfr,
    "heap": profiles.heap,
    "goroutines": profiles.goroutines,
    "perf": profiles.perf,
    "object": executables.objects,
    "dwarf": executables.dwarf,
    "unwind": executables.unwind,
    "names": executables.names,
    "commands": front_ends.commands,
    "web": front_ends.web,
}
# Numbers at the edges, which mutation is slow to spell.
EDGES = ["9223372036854775807", "-9223372036854775808", "18446744073709551615", "4294967296", "1e308", "1e-320", "nan"]
EDGES += ["ffffffffffffffff", r"\xff" * 8, r"\xff" * 8 + r"\x7f", r"\x80" * 9 + r"\x01", r"\xff" * 9 + r"\x01"]


def dictionary(target, sources):
    code = "".join(line for path in sources for line in Path(path).open() if not line.startswith("#include"))
    literals = {text.replace(r"\n", r"\x0a") for text in re.findall(r'"((?:[^"\\\n]|\\.)*)"', code)}
    words = [text for text in sorted(literals) if re.fullmatch(r"([ -$&-\[\]-~]|\\x\w\w){2,24}", text)]
    return "".join(f'"{word}"\n' for word in words + (sorted(mangled.tokens()) if target == "names" else EDGES))


def main(target, folder, *sources):
    folder = Path(folder).resolve()
    (folder / "dictionary").write_text(dictionary(target, sources))
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        seeds = {seed for seed in MAKERS[target]() if len(seed) <= LONGEST_SEED}
    (folder / "seeds").mkdir(exist_ok=True)
    for seed in seeds:
        (folder / "seeds" / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    main(*sys.argv[1:])
